# Three whole analyses from CSV files, step by step, as a user's script would run them.
steps <- function(fits, new) lapply(fits, function(fit) {
  list(labels = I(fit$xnames), alpha = fit$alpha, gof = fit$gof, fitted = fitted(fit),
       resid = residuals(fit), predicted = predict(fit, new))
})
read <- function(name) {
  file <- tempfile()
  write.csv(dataset(name), file, row.names = FALSE)
  read.csv(file)
}

rock <- transform(read("rock"), area1 = area / 10000, peri1 = peri / 10000)
first <- ppr(log(perm) ~ area1 + peri1 + shape, data = rock, nterms = 2, max.terms = 5)
rock_steps <- steps(list(
  first, update(first, bass = 5), update(first, sm.method = "spline"),
  update(first, sm.method = "gcv", gcvpen = 2)
), transform(rock, shape = median(shape)))

cpus <- read("cpus")
first <- ppr(log10(perf) ~ syct + mmin + mmax + cach + chmin + chmax, data = cpus,
             nterms = 2, max.terms = 6, sm.method = "spline")
cutoff <- 32
cpus_steps <- steps(list(
  first, update(first, . ~ . - chmin, nterms = 1),
  ppr(log10(perf) ~ log(mmax) + I(cach > cutoff), data = cpus, nterms = 1)
), cpus[1:3, ])

survey <- read("survey")
first <- ppr(Pulse ~ Sex + Exer + Height + log(Age), data = survey, nterms = 1,
             subset = Age < 40, na.action = na.exclude)
survey_steps <- steps(list(
  first, update(first, . ~ . + Smoke + Sex:Height, nterms = 2), update(first, weights = Age)
), na.omit(survey)[1:10, ])

write_reference("analyses", list(rock = rock_steps, cpus = cpus_steps, survey = survey_steps))
