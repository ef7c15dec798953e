# ppr on real data, across its options.
set.seed(1)

problem <- function(name, formula) {
  frame <- model.frame(formula, dataset(name))
  x <- model.matrix(update(formula(terms(frame)), . ~ . - 1), frame)
  x <- matrix(as.double(x), nrow(x))
  y <- as.matrix(model.response(frame)) + 0
  # New rows between the old ones, and beyond them.
  pick <- function() x[sample(nrow(x), 12, replace = TRUE), , drop = FALSE]
  share <- seq(-1.5, 2.5, length.out = 12)
  list(x = x, y = unname(y), new = share * pick() + (1 - share) * pick(),
       weights = round(runif(nrow(x), 0.2, 3), 2))
}

problems <- list(
  rock = problem("rock", log(perm) ~ area + peri + shape),
  Boston = problem("Boston", medv ~ .),
  cpus = problem("cpus", log10(perf) ~ syct + mmin + mmax + cach + chmin + chmax),
  swiss = problem("swiss", Fertility ~ .),
  iris = problem("iris", Sepal.Length ~ .),
  warpbreaks = problem("warpbreaks", breaks ~ wool + tension),
  mtcars = problem("mtcars", mpg ~ wt + hp + qsec + disp),
  trees = problem("trees", Volume ~ Girth + Height),
  airquality = problem("airquality", Ozone ~ Solar.R + Wind + Temp),
  cars = problem("cars", dist ~ speed),
  mcycle = problem("mcycle", accel ~ times),
  mtcars_two = problem("mtcars", cbind(mpg, qsec) ~ wt + hp + disp),
  iris_two = problem("iris", cbind(Sepal.Length, Sepal.Width) ~ Petal.Length + Petal.Width),
  crabs_three = problem("crabs", cbind(FL, RW, BD) ~ CL + CW + index)
)

smoothers <- list(
  list(), list(bass = 5), list(bass = 9.5), list(span = 0.3),
  list(sm_method = "spline"), list(sm_method = "spl", df = 3.5),
  list(sm_method = "gcvspline"), list(sm_method = "gcv", gcvpen = 2)
)
sizes <- list(
  list(nterms = 1L), list(nterms = 3L, optlevel = 0L),
  list(nterms = 2L, max_terms = 3L, optlevel = 1L), list(nterms = 2L, max_terms = 5L),
  list(nterms = 1L, max_terms = 4L, optlevel = 3L)
)

# A fit is stable if last-bit changes to the response and the weights leave it where it was.
is_stable <- function(data, options, result) {
  jitter <- function(v) v * (1 + sample(-2:2, length(v), replace = TRUE) * 2^-52)
  all(replicate(6, {
    options$weights <- jitter(if (is.null(options$weights)) rep(1, nrow(data$x)) else data$weights)
    isTRUE(all.equal(record_ppr(data$x, jitter(data$y), data$new, options), result,
                     tolerance = 1e-11))
  }))
}

fits <- list()
for (name in names(problems)) for (smoother in smoothers) for (size in sizes) {
  data <- problems[[name]]
  # Six distinct rows pile up the spline's knots, where R breaks down.
  if (name == "warpbreaks" && !is.null(smoother$sm_method)) next
  options <- c(size, smoother)
  weighted <- runif(1) < 0.3
  if (ncol(data$y) > 1 && runif(1) < 0.5) options$ww <- round(runif(ncol(data$y), 0.3, 4), 1)
  call <- c(options, if (weighted) data["weights"])
  result <- record_ppr(data$x, data$y, data$new, call)
  if (is.null(result$failure)) {
    fits[[length(fits) + 1]] <- list(problem = name, options = options, weighted = weighted,
                                     stable = is_stable(data, call, result), result = result)
  }
}

# Where pypoly departs from R, it gives what R gives for a repaired input.
rock <- problems$rock
kept <- seq_len(48) %% 5 != 0
repaired <- list(
  small_weights = record_ppr(rock$x, rock$y, rock$new,
                             list(nterms = 2, weights = rep(1e-6 * 2^20, 48))),
  zero_weights = record_ppr(rock$x[kept, ], rock$y[kept, ], rock$x,
                            list(nterms = 2, weights = rock$weights[kept]))
)
write_reference("ppr", list(problems = problems, fits = fits, repaired = repaired))
