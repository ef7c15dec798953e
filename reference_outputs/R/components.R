# Polynomial component analysis in plain R, written from the definitions in De Leeuw and Sorenson
# (2012). It gives the references for pypoly's tests, and the times that the benchmark compares.

# A pattern is a list of two-column matrices: (component, power) in each row.
monomial <- function(...) matrix(c(...), ncol = 2, byrow = TRUE)

powers_of_one <- function(degree) lapply(seq_len(degree), function(k) monomial(1, k))

quadratic_in <- function(p) {
  pairs <- which(upper.tri(diag(p)), arr.ind = TRUE)
  c(lapply(seq_len(p), function(a) monomial(a, 1)),
    lapply(seq_len(p), function(a) monomial(a, 2)),
    lapply(seq_len(nrow(pairs)), function(k) monomial(pairs[k, 1], 1, pairs[k, 2], 1)))
}

orthonormal <- function(z) {
  parts <- svd(z)
  parts$u %*% t(parts$v)
}

terms_of <- function(scores, pattern, intercept = TRUE) {
  terms <- matrix(1, nrow(scores), length(pattern) + intercept)
  column <- intercept
  for (factors in pattern) {
    column <- column + 1
    for (k in seq_len(nrow(factors))) {
      terms[, column] <- terms[, column] * scores[, factors[k, 1]]^factors[k, 2]
    }
  }
  terms
}

residual_at <- function(z, y, pattern, intercept = TRUE) {
  qr.resid(qr(terms_of(orthonormal(matrix(z, nrow(y))), pattern, intercept)), y)
}

component_loss <- function(z, y, pattern, intercept = TRUE) {
  sum(residual_at(z, y, pattern, intercept)^2)
}

# Data with a perfect fit. The order of the draws is the paper's: scores, loadings, start.
perfect_data <- function(n, m, p, pattern, seed = 12345, intercept = TRUE, random = TRUE) {
  draw_scores <- function() qr.Q(qr(matrix(rnorm(n * p), n)))
  set.seed(seed)
  truth <- draw_scores()
  terms <- terms_of(truth, pattern, intercept)
  loadings <- matrix(as.double(sample.int(ncol(terms) * m)), ncol = m)
  y <- terms %*% loadings
  start <- if (random) draw_scores() else svd(y)$u[, seq_len(p), drop = FALSE]
  list(x = start, px = truth, b = loadings, y = y)
}

# The paper's way to fit: BFGS through optimx, with numerical derivatives. Returns the loss.
fit_by_bfgs <- function(start, y, pattern) {
  optimx::optimx(as.vector(start), component_loss, method = "BFGS",
                 control = list(maxit = 1500), y = y, pattern = pattern)$value
}

# The loss with unique factors at given scores, by alternating between U and D.
unique_loss <- function(z, y, pattern, intercept = TRUE) {
  e <- residual_at(z, y, pattern, intercept)
  d <- sqrt(colSums(e^2))
  for (sweep in 1:20000) {
    u <- orthonormal(e %*% diag(d))
    before <- d
    d <- colSums(u * e)
    if (max(abs(d - before)) < 1e-14 * max(d)) break
  }
  list(loss = sum((e - u %*% diag(d))^2), d = d)
}

# Matrix decomposition factor analysis of centred y, by alternating least squares.
mdfa <- function(y, k) {
  m <- ncol(y)
  axes <- svd(y, nu = 0, nv = k)
  a <- axes$v %*% diag(axes$d[seq_len(k)], k)
  d <- sqrt(colSums(y^2) - rowSums(a^2))
  for (sweep in 1:200000) {
    parts <- svd(y %*% cbind(a, diag(d)), nu = m, nv = m)
    cross <- crossprod(y, parts$u) %*% t(parts$v)
    before <- c(a, d)
    a <- cross[, seq_len(k), drop = FALSE]
    d <- diag(cross[, k + seq_len(m)])
    if (max(abs(c(a, d) - before)) < 1e-12) break
  }
  list(loss = sum(y^2) - sum(a^2) - sum(d^2), d = d, a = a)
}
