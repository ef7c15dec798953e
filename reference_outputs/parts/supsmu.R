# supsmu on real data, with and without ties, across its options.
set.seed(2)
points <- list(
  cars = dataset("cars"), mcycle = dataset("mcycle"), rock = dataset("rock")[c("area", "perm")],
  Boston = dataset("Boston")[c("lstat", "medv")], iris = dataset("iris")[1:2],
  trees = dataset("trees")[c(1, 8, 20, 25, 31), c("Girth", "Volume")]
)
points <- lapply(points, function(frame) {
  list(x = frame[[1]] / max(frame[[1]]), y = frame[[2]] + 0,
       wt = round(runif(nrow(frame), 0.2, 3), 2))
})

smooths <- list()
for (name in names(points)) for (periodic in c(FALSE, TRUE)) for (weighted in c(FALSE, TRUE)) {
  for (options in list(list(), list(bass = 7), list(bass = 10), list(span = 0.1), list(span = 0.6))) {
    options$periodic <- periodic
    result <- do.call(supsmu, c(points[[name]][c("x", "y", if (weighted) "wt")], options))
    smooths[[length(smooths) + 1]] <- list(points = name, weighted = weighted, options = options,
                                           x = result$x, y = result$y)
  }
}
write_reference("supsmu", list(points = points, smooths = smooths))
