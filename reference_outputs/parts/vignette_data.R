# The data sets that the vignettes and the docs read, as plain CSV.
for (name in c("rock", "cpus", "airquality", "iris", "USArrests", "mtcars", "survey")) {
  write.csv(dataset(name), file.path("..", "vignettes", "data", paste0(name, ".csv")),
            row.names = name %in% c("USArrests", "mtcars"))
}
