# Linear factor analysis by maximum likelihood, with varimax taken to convergence.

analysed <- function(data, factors) {
  frame <- Filter(is.numeric, dataset(data))
  fit <- factanal(frame, factors,
                  control = list(rotate = list(eps = 1e-14), opt = list(factr = 1e3)))
  loadings <- unname(unclass(fit$loadings))
  list(data = data, factors = factors, uniquenesses = unname(fit$uniquenesses), loadings = loadings,
       scores = unname(scale(frame) %*% solve(cor(frame), loadings)),
       objective = unname(fit$criteria["objective"]))
}

write_reference("factanal", unname(Map(
  analysed,
  c("mtcars", "mtcars", "mtcars", "mtcars", "USArrests", "iris", "rock", "cpus", "cpus", "cpus"),
  c(1L, 2L, 3L, 4L, 1L, 1L, 1L, 1L, 2L, 3L)
)))
