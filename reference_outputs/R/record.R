# A ppr call that stops with an error changes later fits in its process, so any that might is forked.
isolated <- function(expression) {
  parallel::mccollect(parallel::mcparallel(expression, mc.set.seed = FALSE))[[1]]
}

# Runs ppr and keeps what pypoly is compared with. `options` use pypoly's argument names.
# Returns list(failure = reason) where R stops, or reports that its spline has broken down.
record_ppr <- function(x, y, new, options) {
  arguments <- list(x, y, new, options)
  isolated(do.call(fit_and_record, arguments))
}

fit_and_record <- function(x, y, new, options) {
  names(options) <- chartr("_", ".", names(options))
  complaints <- capture.output(type = "message", printed <- capture.output(
    fit <- tryCatch(do.call(ppr, c(list(x, y), options)), error = conditionMessage)
  ))
  noise <- c(printed, complaints)
  if (is.character(fit)) return(list(failure = fit))
  if (length(noise)) return(list(failure = noise[1]))
  list(alpha = as.matrix(fit$alpha), beta = fit$beta, gof = fit$gof, gofn = fit$gofn,
       edf = fit$edf, yb = fit$yb, ys = fit$ys, fitted = fitted(fit), predicted = predict(fit, new))
}
