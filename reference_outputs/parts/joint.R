# What the joint method must reduce to: glm for linear() alone, and mgcv's gam for s() alone.
exactly <- glm.control(epsilon = 1e-14, maxit = 100)
linear <- function(data, response, terms, family, link = NULL, offset = NULL) {
  formula <- reformulate(c(terms, offset), response)
  fit <- if (family == "negative_binomial") {
    glm.nb(formula, dataset(data), control = glm.control(epsilon = 1e-12, maxit = 100))
  } else {
    make <- get(switch(family, gamma = "Gamma", family))
    glm(formula, if (is.null(link)) make() else make(link), dataset(data), control = exactly)
  }
  list(data = data, family = family, link = link, fitted = unname(fitted(fit)),
       formula = paste(c(sprintf("%s ~ linear(%s)", response, toString(terms)), offset),
                       collapse = " + "),
       deviance = deviance(fit), null_deviance = fit$null.deviance,
       loglik = as.numeric(logLik(fit)), theta = fit$theta)
}
smooth <- function(data, formula, family = "gaussian") {
  make <- switch(family, gamma = Gamma("log"), get(family))
  fit <- mgcv::gam(as.formula(formula), make, dataset(data), method = "REML")
  list(data = data, formula = formula, family = family, deviance = deviance(fit))
}

write_reference("joint", list(
  linear = list(
    linear("swiss", "Fertility", c("Agriculture", "Education", "Catholic"), "gaussian"),
    linear("mtcars", "am", c("hp", "wt"), "binomial"),
    linear("mtcars", "vs", c("mpg", "disp"), "binomial", "probit"),
    linear("biopsy", "class", c("V1", "V3", "V7"), "binomial", "cloglog"),
    linear("esoph", "cbind(ncases, ncontrols)", c("agegp", "alcgp"), "binomial"),
    linear("warpbreaks", "breaks", c("wool", "tension"), "poisson"),
    linear("warpbreaks", "breaks", c("wool", "tension"), "poisson", "sqrt"),
    linear("esoph", "ncases", "tobgp", "poisson", offset = "offset(log(ncases + ncontrols))"),
    linear("warpbreaks", "breaks", c("wool", "tension"), "negative_binomial"),
    linear("trees", "Volume", c("log(Girth)", "Height"), "gamma", "log"),
    linear("trees", "Volume", c("Girth", "Height"), "gamma", "inverse"),
    linear("cars", "dist", "speed", "gaussian", "log")
  ),
  smooth = list(
    smooth("mcycle", "accel ~ s(times)"),
    smooth("cars", "dist ~ s(speed)"),
    smooth("Boston", "medv ~ s(lstat) + s(rm)"),
    smooth("Boston", "nox ~ s(dis)"),
    smooth("airquality", "Ozone ~ s(Solar.R) + s(Wind) + s(Temp)"),
    smooth("airquality", "Ozone ~ s(Wind) + s(Temp)", "gamma"),
    smooth("trees", "Volume ~ s(Girth) + s(Height)", "gamma"),
    smooth("biopsy", "class ~ s(V1) + s(V7)", "binomial"),
    smooth("mtcars", "carb ~ s(hp)", "poisson")
  )
))
