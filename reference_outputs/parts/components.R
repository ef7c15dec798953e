# Polynomial components: simulated data, losses, and the fits that R reaches. Needs optimx.

source("R/components.R", local = TRUE)

mixed <- list(monomial(1, 1), monomial(2, 1), monomial(1, 2, 2, 1))
as_rows <- function(pattern) lapply(pattern, function(factors) array(as.integer(factors), dim(factors)))

simulated <- function(name, n, m, p, pattern, seed, intercept = TRUE, random = TRUE,
                      sample_kind = "rejection") {
  suppressWarnings(RNGkind(sample.kind = if (sample_kind == "rounding") "Rounding" else "Rejection"))
  on.exit(RNGkind(sample.kind = "Rejection"))
  data <- perfect_data(n, m, p, pattern, seed, intercept, random)
  arguments <- list(n = n, m = m, p = p, pattern = as_rows(pattern), seed = seed,
                    intercept = intercept, random = random, sample_kind = sample_kind)
  c(list(name = name, arguments = arguments,
         loss = component_loss(data$x, data$y, pattern, intercept)), data)
}

simulations <- list(
  simulated("example 5", 100L, 4L, 1L, powers_of_one(4), 54321L),
  simulated("example 6", 100L, 4L, 2L, quadratic_in(2), 12345L, random = FALSE),
  simulated("example 5, rounding", 100L, 4L, 1L, powers_of_one(4), 54321L, sample_kind = "rounding"),
  simulated("unequal powers, no intercept", 20L, 5L, 2L, mixed, 7L, intercept = FALSE),
  simulated("four components", 40L, 9L, 4L, quadratic_in(4), 2147483647L),
  simulated("negative seed", 15L, 3L, 1L, powers_of_one(2), -99L),
  simulated("seed zero, spare component", 12L, 4L, 3L, mixed, 0L),
  simulated("many draws", 350L, 2L, 1L, powers_of_one(3), 1L)
)

# Past 2^15 items an index takes two chunks of 16 bits.
set.seed(5)
long_sample <- list(seed = 5L, size = 70000L, every = 500L,
                    values = sample.int(70000)[seq(1, 70000, by = 500)], after = runif(1))

standardised <- list(USArrests = scale(dataset("USArrests")), mtcars = scale(dataset("mtcars")),
                     iris = scale(dataset("iris")[1:4]))

real_fit <- function(data, p, pattern) {
  y <- standardised[[data]]
  list(data = data, pattern = as_rows(pattern), total = sum(y^2),
       loss = fit_by_bfgs(svd(y)$u[, seq_len(p)], y, pattern))
}

at_scores <- function(data, p, pattern, intercept) {
  y <- standardised[[data]]
  set.seed(1)
  z <- svd(y)$u[, seq_len(p), drop = FALSE] + rnorm(nrow(y) * p, sd = 0.05)
  list(data = data, pattern = as_rows(pattern), intercept = intercept, z = z,
       loss = component_loss(z, y, pattern, intercept),
       coef = unname(qr.coef(qr(terms_of(orthonormal(z), pattern, intercept)), y)),
       unique = unique_loss(z, y, pattern, intercept))
}

principal <- prcomp(standardised$USArrests)

write_reference("components", list(
  simulations = simulations,
  long_sample = long_sample,
  real_fits = list(real_fit("USArrests", 1, powers_of_one(3)), real_fit("mtcars", 1, powers_of_one(3)),
                   real_fit("iris", 1, powers_of_one(3)), real_fit("mtcars", 2, quadratic_in(2)),
                   real_fit("USArrests", 2, quadratic_in(2))),
  at_scores = list(at_scores("mtcars", 2, quadratic_in(2), TRUE),
                   at_scores("USArrests", 2, mixed, FALSE),
                   at_scores("iris", 1, powers_of_one(3), TRUE)),
  prcomp = list(sdev = principal$sdev, rotation = principal$rotation, x = principal$x),
  mdfa = lapply(1:3, function(k) mdfa(standardised$mtcars, k))
))
