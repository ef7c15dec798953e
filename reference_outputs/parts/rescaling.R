# R's fits under small weights and badly scaled columns: some are sound, and some are ruined.
set.seed(2)

x <- matrix(rnorm(600), 200)
y <- sin(x[, 1] + x[, 2]) + (x[, 2] - x[, 3])^2 / 4 + rnorm(200) / 20
w <- runif(200, 1, 2)
fit <- function(x, weights) {
  record_ppr(x, y, x[1:5, ], list(nterms = 2, max_terms = 3, weights = weights))
}
u <- runif(200)
noise <- rnorm(200)
wide <- x * rep(c(1, 1, 2^30), each = 200)

write_reference("rescaling", list(
  x = x, y = y, w = w, u = u,
  plain = fit(x, w),
  small = fit(x, w / 2^7),
  tiny = fit(x, w / 2^40),
  noise = noise, dwarfed = record_ppr(wide, noise, wide[1:5, ], list(nterms = 1)),
  smooths = lapply(list(plain = 0, tiny = 40), function(k) {
    list(line = supsmu(u, 3 * u, w / 2^k)$y, noisy = supsmu(u, u + y, w / 2^k)$y)
  })
))
