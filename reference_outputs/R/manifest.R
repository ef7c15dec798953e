# Records what made the references, and whose data they hold.
credits <- c(
  airquality = "datasets: New York State Department of Conservation; National Weather Service",
  biopsy = "MASS: the UCI Repository of machine learning databases (Murphy and Aha, 1992)",
  Boston = "MASS: Harrison and Rubinfeld (1978)",
  cars = "datasets: Ezekiel (1930)",
  Cars93 = "MASS: Lock (1993)",
  cpus = "MASS: Ein-Dor and Feldmesser (1987)",
  crabs = "MASS: Campbell and Mahon (1974)",
  esoph = "datasets: Breslow and Day (1980)",
  iris = "datasets: Anderson (1935); Fisher (1936)",
  mcycle = "MASS: Silverman (1985)",
  mtcars = "datasets: Henderson and Velleman (1981)",
  npk = "datasets: Imperial College, London",
  rock = "datasets: BP Research; image analysis by Ronit Katz, University of Oxford",
  state.x77 = "datasets: U.S. Bureau of the Census (1977)",
  survey = "MASS: Venables and Ripley (2002)",
  swiss = "datasets: Mosteller and Tukey (1977)",
  ToothGrowth = "datasets: Crampton (1947); Bliss (1952)",
  trees = "datasets: Ryan, Joiner and Ryan (1976)",
  USArrests = "datasets: World Almanac (1975); Statistical Abstracts of the United States (1975)",
  warpbreaks = "datasets: Tippett (1950)",
  whiteside = "MASS: Derek Whiteside, UK Building Research Station"
)
credits[c("edges", "mixed", "mixed_new", "timed", "numbers")] <- "synthetic, from parts/formulas.R"
stopifnot(setequal(paste0(names(credits), ".json.xz"), list.files("data")))

files <- list.files(pattern = "\\.json\\.xz$", recursive = TRUE)
jsonlite::write_json(auto_unbox = TRUE, pretty = TRUE, path = "manifest.json", list(
  r_version = R.version.string,
  platform = R.version$platform,
  mass_version = as.character(packageVersion("MASS")),
  data_credits = as.list(credits),
  md5 = as.list(tools::md5sum(files))
))
