# R's files and random stream: random cases, and those that chance would not draw.
source("R/files.R")
set.seed(14)
cases <- random_cases(csvs = 120, scripts = 40, fits = 24)

edges <- c("0.002877", "1.7976931348623157e308", "1.7976931348623158e308", "2.5e-324", "2.4e-324",
           "0e9999", "1e-9999", "1e+", "0x1.8p-2", "-Infinity", "nan", "18446744073709551617",
           strrep("9", 400), paste0("0.", strrep("1", 400)))
cases$csvs <- c(cases$csvs, list(
  csv_case(paste0(c("x", edges, random_numerals(4000)), "\n", collapse = "")),
  csv_case(',a,a.1,a,a b,a-b,a.b,X,...,²,a\u0301,٣,हिंदी\n1,2,3,4,5,6,7,8,9,1,2,3,4\n'),
  csv_case("a,b,c\n1,NAN,true\n2\n3,1\n"),
  csv_case('a  b\n 1\t"x y" \n2 z\n', sep = ""),
  csv_case("a,b\n01,x\n2.50,y\n", row.names = 1L),
  csv_case(",b\n7,x\n5,y\n", row.names = "X"),
  csv_case("a,b\n1,x\n2,y\n", row.names = c("p", "q")),
  csv_case("1,2\n3,4,5\n", header = FALSE)
))

# Fitted at the top level, as scripts do; a formula's environment is saved with it.
top <- function(call) eval(substitute(call), globalenv())
x <- as.matrix(mtcars[c("wt", "hp", "qsec")])
wide <- as.data.frame(matrix(rnorm(20 * 400), 20))
cases$fits <- c(cases$fits, list(
  fit_case(ppr(x, mtcars$mpg, nterms = 2, max.terms = 3), x * 1.1),
  fit_case(ppr(unname(x), cbind(mtcars$mpg, mtcars$disp), nterms = 1, ww = c(9, 1)), x * 0.9),
  fit_case(ppr(x, mtcars$mpg, nterms = 2, optlevel = 0), x * 1.1),
  fit_case(top(ppr(mpg ~ . - cyl, mtcars, nterms = 1)), mtcars * 1.1, ascii = NA),
  fit_case(top(ppr(mpg ~ offset(qsec) + wt + offset(am) + hp, mtcars, nterms = 1)), mtcars),
  fit_case(eval(bquote(ppr(mpg ~ I(.(-2)^2 * wt^.(-1)) + I(.(quote(hp - am)) / 3), mtcars, nterms = 1)),
                globalenv()), mtcars),
  fit_case(do.call(ppr, list(top(V1 ~ .), round(wide, 1), nterms = 1)), round(wide[1:3, ] / 2, 1))
))

saved <- function(x, ...) file_content(function(file) saveRDS(x, file, ...))
frame <- data.frame(
  x = c(0.1, NA, -Inf), down = 3:1, gaps = c(1L, NA, 3L), l = c(TRUE, NA, FALSE),
  text = c(iconv("é", to = "latin1"), NA, "日本"), made = as.character(c(1e5, NA, 1 / 3)),
  f = factor(c("b", NA, "a"), c("b", "a", "unused")), o = ordered(c(2, 1, 2)),
  with_na = addNA(c("u", NA, "u")), sorted = sort(c(3, 1, 2)),
  day = as.Date(c("2020-01-31", NA, "1500-03-01")),
  time = as.POSIXct(c("2020-07-01 12:00:00.25", NA, "1969-12-31 23:59:59"), "Europe/Paris"),
  wait = as.difftime(c(1.5, NA, -2), units = "hours"), row.names = c("p", "q", "r")
)
frame$m <- cbind(u = 1:3, v = 4:6)
frame$scaled <- scale(1:3)
frame$nested <- data.frame(z = 7:9)
frame$lists <- list(1:2, NULL, "a")
method <- "spline"
cases$files <- list(
  gzip = saved(frame), bzip2 = saved(frame, compress = "bzip2"), xz = saved(frame, compress = "xz"),
  plain = saved(frame, compress = FALSE), ascii = saved(frame, ascii = TRUE),
  version2 = saved(frame, version = 2),
  workspace = file_content(function(file) {
    bytes <- as.raw(1:3); helper <- compiler::cmpfun(top(function(a = 1) c(a, "b"))); base <- mean
    save(bytes, helper, base, frame, file = file)
  }),
  several = file_content(function(file) save(cars, trees, file = file, envir = globalenv())),
  subset = saved(cars[c(5, 2), ]), empty = saved(cars[0, ]), lm = saved(top(lm(dist ~ speed, cars))),
  pulse = saved(top(ppr(Pulse ~ Sex + Exer + log(Age), MASS::survey, nterms = 1, max.terms = 2, weights = Age,
                        subset = Age < 40, na.action = na.exclude, sm = "spline", df = 4, bass = 2))),
  ozone = saved(top(ppr(Ozone ~ Wind + Temp, airquality, nterms = 1))),
  fit_in_workspace = file_content(function(file) {
    fit <- top(ppr(dist ~ speed, cars, nterms = 1)); save(fit, method, file = file)
  }),
  by_variable = saved(eval(quote(ppr(mpg ~ wt + I(hp > k), mtcars, nterms = 1, sm.method = method)),
                           list(method = method, k = 120), globalenv())),
  unknown_function = saved(top(ppr(mpg ~ wt + besselJ(hp, 0), mtcars, nterms = 1))),
  relearned = saved(top(ppr(mpg ~ hp + I(wt - mean(wt)), mtcars, nterms = 1))),
  lost_terms = saved(ppr(x, mtcars$mpg, nterms = 1, max.terms = 2, optlevel = 0))
)

# The porting vignette's R script, run as it is printed there.
vignette <- sub("^# ?", "", readLines("../vignettes/porting_from_r.py"))
script <- vignette[cumsum(vignette == "```r") > cumsum(vignette == "```") & vignette != "```r"]
cases$vignette <- local({
  home <- setwd("../vignettes")
  on.exit(setwd(home))
  eval(parse(text = script))
})

write_reference("r_files", cases)
