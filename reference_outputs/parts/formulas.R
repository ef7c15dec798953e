# The design matrices that R's ppr builds from formulas, and whole fits through them.

# Formulas on R's own data sets.
classic <- list(
  rock = c(
    "perm ~ area + peri + shape",
    "log(perm) ~ area + peri + shape",
    "log10(perm) ~ .",
    "cbind(perm, shape) ~ .",
    "log(perm) ~ I(area/10000) + I(peri/10000) + shape"
  ),
  mtcars = c(
    "mpg ~ .",
    "mpg ~ . - cyl - am",
    "cbind(mpg, qsec) ~ wt + hp",
    "cbind(log(mpg), qsec) ~ wt + hp",
    "cbind(a = log(mpg), b = qsec) ~ wt + hp",
    "mpg + qsec ~ wt + hp",
    "100/mpg ~ wt + hp",
    "mpg ~ wt + I(wt^2)",
    "mpg ~ hp + wt^2",
    "mpg ~ (wt + hp + qsec)^2",
    "mpg ~ (wt + hp + qsec + drat)^3",
    "mpg ~ wt * hp",
    "mpg ~ wt * hp * qsec",
    "mpg ~ hp:wt + wt + qsec",
    "mpg ~ 0 + wt + hp",
    "mpg ~ poly(wt, 2) + hp",
    "mpg ~ poly(wt, 2, raw = TRUE) + hp",
    "mpg ~ poly(wt, degree = 3, raw = T) + hp",
    "mpg ~ poly(wt, hp, degree = 2)",
    "mpg ~ scale(wt) + scale(hp)",
    "mpg ~ scale(wt, center = FALSE) + hp",
    "mpg ~ bs(wt, df = 5) + hp",
    "mpg ~ bs(wt, knots = c(2.5, 3.5)) + hp",
    "mpg ~ ns(wt, df = 3) + hp",
    "mpg ~ splines::ns(wt, 3) + hp",
    "mpg ~ wt + factor(cyl) + factor(gear)",
    "mpg ~ as.factor(cyl) + wt",
    "mpg ~ hp + cut(wt, c(1, 3, 4, 6))",
    "mpg ~ factor(am) + ordered(cyl) + wt",
    "mpg ~ I(hp > 120) + wt",
    "mpg ~ I(am == 1) + factor(cyl) + wt",
    "mpg ~ factor(cyl) + I(am == 1) + wt",
    "mpg ~ wt + (hp > 120)",
    "mpg ~ wt + I(hp > 120 & am == 1)",
    "mpg ~ wt + I(cyl %in% c(4, 6))",
    "mpg ~ wt + ifelse(hp > 120, 1, 0)",
    "mpg ~ wt + ifelse(hp > 120, TRUE, FALSE)",
    "sqrt(mpg) ~ sqrt(hp) + abs(wt - 3) + sin(pi * drat) + pmin(disp, 300)",
    "mpg ~ log(hp, 2) + wt",
    "mpg ~ wt + hp + offset(qsec)"
  ),
  trees = c(
    "Volume ~ . + log(Girth)",
    "Volume ~ .^2",
    "Volume/Height ~ Girth + Height",
    "Volume^(1/3) ~ Girth + Height",
    "Volume ~ Girth + Height + Volume",
    "trees$Volume ~ trees$Girth + trees$Height"
  ),
  iris = c(
    "Sepal.Length ~ .",
    "log(Sepal.Length) ~ .",
    "Sepal.Length ~ Sepal.Width + Petal.Length",
    "Sepal.Length ~ log(Sepal.Width) + Petal.Length"
  ),
  Boston = c(
    "medv ~ lstat + rad + I(rad^2)",
    "medv ~ lstat + I(rad^2 + chas)"
  ),
  airquality = c(
    "Temp ~ Wind + I(Day %% 7) + I(Day %/% 7)",
    "Ozone ~ Solar.R + Wind + Temp",
    "Temp ~ Wind + Month",
    "Temp ~ . - Ozone",
    "Temp ~ Wind + log(Day - 5.5)",
    "Ozone ~ scale(Solar.R) + scale(Wind)",
    "Ozone ~ poly(Wind, 2) + Temp",
    "Temp ~ Wind + I(Ozone > 30)",
    "Temp ~ Wind + ifelse(Ozone > 30, 1, 0)",
    "Temp ~ scale(Ozone) + Wind"
  ),
  warpbreaks = c(
    "breaks ~ wool * tension",
    "breaks ~ wool:tension",
    "breaks ~ tension:wool + wool",
    "breaks ~ wool/tension",
    "breaks ~ tension %in% wool",
    "breaks ~ wool + tension %in% wool",
    "breaks ~ wool + tension",
    "breaks ~ tension + wool",
    "breaks ~ wool + tension - 1",
    "breaks ~ 1 + wool + tension",
    'breaks ~ wool + relevel(tension, ref = "H")',
    "breaks ~ as.numeric(tension) + wool",
    "breaks ~ wool + C(tension, contr.sum)"
  ),
  ToothGrowth = c(
    "len ~ dose:supp",
    "len ~ dose + dose:supp"
  ),
  whiteside = c(
    "Gas ~ Temp * Insul",
    "Gas ~ Insul/Temp - 1"
  ),
  npk = c(
    "yield ~ N:P + N:K",
    "yield ~ block + N:P",
    "yield ~ block + N",
    "log(yield) ~ block + N"
  ),
  crabs = c(
    "BD ~ FL + sp + sex"
  ),
  esoph = c(
    "ncases ~ agegp + ncontrols",
    "ncases ~ agegp + alcgp + tobgp"
  ),
  Cars93 = c(
    "Price ~ Horsepower + as.character(AirBags)",
    "Price ~ Horsepower + as.character(Origin)",
    "Price ~ Horsepower + cut(Weight, c(0, 1000, 3000, 5000))"
  ),
  survey = c(
    "Pulse ~ Age + Sex + Smoke"
  ),
  state.x77 = c(
    "`Life Exp` ~ Murder + `HS Grad`",
    "`Life Exp` ~ Murder + log(`HS Grad`)",
    "Murder ~ ."
  ),
  biopsy = c(
    "V1 ~ V2 + V3 + class"
  ),
  cars = c(
    "dist ~ speed"
  )
)

# A small frame with every type of column, and a second one to predict on.
set.seed(1)
make_mixed <- function(n, spread) {
  data.frame(
    y = rnorm(n), a = spread * rnorm(n), b = spread * runif(n, 0.1, 3), c = round(rnorm(n, 5, 2), 2),
    k = sample(rep_len(1:4, n)), m = replace(runif(n), c(3, 11), NA),
    f = factor(sample(rep_len(c("u", "v", "w"), n)), c("w", "u", "v")),
    g = factor(sample(rep_len(c("p", "q"), n))),
    h = factor(replace(sample(rep_len(c("lo", "hi"), n)), 7, NA)),
    o = ordered(sample(rep_len(c("S", "M", "L"), n)), c("S", "M", "L")),
    l = sample(rep_len(c(TRUE, FALSE), n)), s = sample(rep_len(c("b", "B", "a"), n)),
    `a b` = runif(n), check.names = FALSE
  )
}
mixed <<- make_mixed(24, 1)
mixed_new <<- make_mixed(12, 2)
numbers <<- data.frame(
  y = rnorm(200), u = runif(200), x = rnorm(200) * 10^runif(200, -2, 2.5), d = round(rnorm(200), 3),
  i = sample(c(1e5L, 2e5L, 150000L), 200, TRUE)
)
edges <<- expand.grid(
  x = c(-Inf, -2, -1, -0.5, 0, 0.5, 1, 3, Inf, NA), z = c(-Inf, -3, -0.5, 0, 1, 2, Inf, NA)
)
invisible(lapply(c("mixed_new", "edges"), dataset))

# Terms that follow y ~ g + ..., so that factors get their contrasts.
terms_on_mixed <- c(
  "a + y:b", "-a + b", "b - (a - b) + c", "b:1 + a", "b * 1", "1 * b + c", "1/b + c", "b %in% 1",
  "(a + b + c)^2.5", "TRUE + b + NULL", "a:b + a:f + b:f:o", "f:l + l:o + f:o", "(f + l)/b", ".:a",
  "!l", "b %% 2", "(a | l)", "I(f) + I(o)", "I(f:g)", "poly(b, 1)", "poly(b, 2):f",
  "poly(a, b, degree = 3, raw = TRUE)", "poly(cbind(a, b), degree = 2)", "polym(a, b, c, degree = 2)",
  "cbind(a, b)", "cbind(a)", "cbind(a, z = b^2, c^2)", "cbind(a^2, b^2)", "cbind(a, f, l)",
  "I(cbind(a, b)^2 / c)", "cbind(a, b)[, 2]", 'cbind(a, b, c)[, c("c", "a")]', "cbind(a, b, c)[, -1]",
  "scale(cbind(a, m))", "scale(a, 1, 2)", "scale(a, scale = FALSE)", "scale(b, FALSE)",
  "C(f)", "C(o)", "C(f, sum)", "C(f, helmert)", "C(f, SAS)", "C(f, poly)", "C(o, treatment)",
  "C(f, contr.treatment)", "C(f, contr.SAS)", "C(f, contr.poly)", 'C(f, "contr.treatment")',
  'C(f, "contr.sum")', "C(f, treatment, base = 2)", "C(f, base = 3)", "C(o, poly, 1)",
  "C(f, contr.helmert, how.many = 1)", "C(f, contr.treatment(3, base = 2))", "C(f, contr.sum(3))",
  "C(f, cbind(one = c(1, 0, -1), two = c(1, -2, 1)))", "C(f, treatment, 1)",
  "interaction(f, l)", 'interaction(s, k, drop = TRUE, sep = "_")', "interaction(h, o, lex.order = TRUE)",
  "factor(k, levels = c(3, 1, 2))", 'factor(k, labels = c("w", "x", "x", "z"))', 'factor(s, lab = "L")',
  'factor(s, c("a", "b"), c("one", "two"))', "factor(k, 4:1, ordered = TRUE)", "factor(o)", "factor(l)",
  "factor(k/3)", "factor(k * 1e5)", "as.ordered(k)", "as.character(k * 5)", "droplevels(f)",
  'factor(f, levels = c("u", "v", "w", "x"))', "relevel(f, 3)", 'relevel(factor(k), ref = "2")',
  "cut(b, 3)", "cut(c, 4, dig.lab = 2)", "cut(b, 3, labels = FALSE)", "cut(a, c(-Inf, 0, Inf))",
  "cut(k, 1:4)", "cut(k, 1:4, include.lowest = TRUE)", "cut(k, 1:4, right = FALSE)",
  "cut(k, 1:4, right = FALSE, include.lowest = TRUE)", "cut(m, seq(0, 1, by = 0.25))",
  'cut(b, c(0, 1, 2, 3), c("lo", "mid", "hi"), ordered_result = TRUE)', "cut(b, c(0, 1.0001, 1.0002, 3))",
  "cut(b, quantile(b), include.lowest = TRUE)", "cut(b, seq(0, 3, length.out = 4))",
  'I(f == "u")', 'I(s != "a")', 'I(s < "B")', 'I(o >= "M")', 'I(h %in% c("lo", NA))', "I(k %in% 2:3)",
  'I(k == "2")', "I(m > 0.5 | l)", "I(m > 0.5 & l)", "xor(l, m > 0.5)", "is.na(m) + is.na(h)",
  "I(!a > 0 & l)", "I(-a^2 + 2^-b - -c)", "I(2^b^0.5)", "I(a - b - c)", "I(a/b/c * k)", "I(l + l)",
  'ifelse(l, "yes", "no")', 'ifelse(m > 0.5, s, "z")', "ifelse(is.na(m), 0, m)", "ifelse(l, f, 0)",
  "ifelse(a > 1, NA, a)", "ifelse(b > 0, l, 2)", "pmax(a, m, 0.2)", "pmin(a, m, na.rm = TRUE)",
  "as.integer(c) + as.numeric(l) + as.integer(o)", "as.numeric(as.character(factor(c)))",
  "as.logical(k - 1)", "as.vector(scale(a))", "I(m - mean(m, na.rm = TRUE))", "I(a/max(a, b) - min(c))",
  "I(1:24)", "rep(c(1, 5, 2), each = 4, times = 2)", "c(10, 20, 40, 80)[k]", "a[24:1]",
  "I(1e5 * a + 100000 * b + 0.0001 * c + 123456 + 2L + 0x10 + .5 + 1e-15)", "base::log(b)",
  "bs(b)", "bs(b, 4, degree = 1)", "bs(m, df = 6, intercept = TRUE)", "ns(b)", "ns(m, 4)",
  "ns(b, df = 3, intercept = TRUE)", "ns(b, knots = c(1, 2), Boundary.knots = c(0.5, 2.5))",
  "bs(b, df = 5, Boundary.knots = c(0.5, 2.5))",
  "addNA(h)", "addNA(f)", "addNA(f, ifany = TRUE)", "addNA(h):a", "factor(h, exclude = NULL)",
  "addNA(cut(m, c(0, 0.5, 1)))", "factor(round(m), exclude = NULL)", "factor(f, exclude = NULL)",
  'factor(h, exclude = "lo")', 'factor(f, exclude = c("u", NA))', "ordered(h, exclude = NULL)",
  'factor(h, levels = c(NA, "lo", "hi"), exclude = NULL)', 'factor(h, levels = c("lo", NA, "hi"))',
  "rank(k) + rank(m) + rank(s) + rank(o)", 'rank(k, ties.method = "min") + rank(k, ties.method = "first")',
  "cumsum(a) + cumsum(l)", "cbind(a, b, c) %*% c(1, -2, 0.5)",
  "I(cbind(k, l) %*% cbind(u = c(1, 2), v = c(3, -1)))", "I(a/as.numeric(k %*% k))"
)

# Dates, times and durations.
timed <<- with(mixed, data.frame(
  y, a, day = as.Date("2020-01-01") + round(20 * c), end = as.Date("2020-09-01") + k,
  moment = as.POSIXct("2020-01-01", tz = "UTC") + round(4e6 * b) / 4,
  wait = as.difftime(3 * k, units = "days"), lap = as.difftime(round(100 * b), units = "secs")
))
timed$text <- format(timed$day)
timed$european <- format(timed$day, "%d/%m/%Y")
timed <<- timed
terms_on_timed <- c(
  "day", "as.numeric(day)", "moment", "wait + lap", "I(end - day)", "I(day - min(day))", "factor(end)",
  'I(day - as.Date("2020-03-01"))', 'I(day > "2020-04-10")',
  "as.Date(text)", 'as.Date(european, "%d/%m/%Y")', "as.Date(moment)", "I(day + wait > end - 130)",
  'as.Date(round(10 * a), origin = "2000-02-28")', 'difftime(moment, day, units = "hours")',
  'difftime(end, day, units = "weeks")', "pmin(day, end - 150)", "scale(as.numeric(moment))",
  "ns(day, 3)", "day:a"
)

# Each is a column of one matrix, to be matched bit for bit.
terms_on_numbers <- c(
  paste0(c("log", "log2", "log10", "log1p", "sqrt", "asin", "acos", "atanh"), "(u)"),
  paste0(c("exp", "expm1", "sinh", "cosh", "tanh", "asinh"), "(d)"), "acosh(1 + u)",
  paste0(c("sin", "cos", "tan", "atan", "floor", "ceiling", "trunc", "sign", "round"), "(x)"),
  "log(u, 10) + log(u, 2) + log(u, base = 3)", "I(x^2) + I(x^3) + I(x^-1) + I(u^0.5) + I(u^d)",
  "I(x %% d) + I(d %% 0.1) + I(x %/% d) + I(round(x, 1) %/% 0.1)",
  "round(d, 2) + round(x, -1) + round(x, 15) + round(d * 1000 + 0.5)",
  "scale(x) + I((x - mean(x))/sd(x)) + I(u/sum(u)) + I(d * var(x)) + I(x - median(x))",
  "I(x - quantile(x, 0.37))", "I(u * 0.3162277660168379 + 8.41e21 * 0.0002877)", "factor(i)",
  "signif(x) + signif(x, 2) + signif(d, 1) + signif(x * 1e9, 3) + signif(u/1e9, 11) + signif(d, 15)",
  "cumsum(x)"
)
on_edges <- c("x^z", "x %% z", "x %/% z", "x & z", "x | z", "!x", "x <= z", "x %in% z[1:30]", "log(x)",
              "pmin(x, z)", "round(x, 1)", "ifelse(x, z, 7)", "sign(x)", "log1p(x)", "is.finite(x)",
              "signif(x, 1)")

# R's side of a fit, up to the numbers that its Fortran gets.
design <- function(text, data, subset = NULL, weights = NULL, contrasts = NULL, new = NULL) {
  frame <- dataset(data)
  arguments <- list(as.formula(text), frame)
  if (!is.null(subset)) arguments$subset <- str2lang(subset)
  if (!is.null(weights)) arguments$weights <- str2lang(weights)
  model <- suppressWarnings(do.call(model.frame, arguments))
  terms <- attr(model, "terms")
  attr(terms, "intercept") <- 0L
  x <- suppressWarnings(model.matrix(terms, model, contrasts))
  y <- model.response(model)
  storage.mode(y) <- "double"
  case <- list(
    formula = text, data = data, subset = subset, weights = weights, contrasts = contrasts,
    columns = I(colnames(x)), responses = I(as.character(colnames(y))), x = x, y = y,
    w = model.weights(model), rows = I(match(sub("\\.[0-9]$", "", rownames(x)), rownames(frame)))
  )
  if (!is.null(new)) {
    terms <- delete.response(terms)
    case$new_x <- model.matrix(terms, suppressWarnings(model.frame(terms, new, na.action = na.pass)))
  }
  # ppr itself confirms that this is its matrix, wherever it can fit at all.
  agrees <- isolated(tryCatch({
    fit <- suppressWarnings(do.call(ppr, c(arguments, list(nterms = 1, contrasts = contrasts))))
    w <- if (is.null(case$w)) rep(1, nrow(x)) else case$w
    identical(fit$xnames, colnames(x)) && identical(fit$alpha, ppr(x, y, w, nterms = 1)$alpha)
  }, error = function(e) NA))
  stopifnot(is.na(agrees) || agrees)
  case
}

random_side <- function(depth) {
  if (depth == 0) {
    atoms <- c("a", "b", "c", "m", "f", "g", "h", "o", "l", "s", "`a b`", "log(b)", "I(a^2)",
               "factor(k)", "I(c > 5)", "poly(c, 2, raw = TRUE)", "C(f, sum)", "1", "0")
    return(sample(atoms, 1, prob = c(rep(3, 10), rep(1, 8), 0.3)))
  }
  operator <- sample(c("+", "-", "*", ":", "/", "%in%", "^"), 1, prob = c(8, 1.5, 3, 3, 1.5, 1, 1.5))
  left <- random_side(sample(depth, 1, prob = seq_len(depth)) - 1)
  if (operator == "^") return(sprintf("(%s + %s)^%d", left, random_side(0), sample(2:3, 1)))
  text <- paste(left, operator, random_side(sample(depth, 1) - 1))
  if (runif(1) < 0.4) paste0("(", text, ")") else text
}

random_cases <- list()
while (length(random_cases) < 500) {
  left <- sample(c("y", "log(b)", "cbind(y, c)", "y + m"), 1, prob = c(6, 1, 1, 1))
  text <- paste(left, "~", if (runif(1) < 0.06) ". +", random_side(sample(2:4, 1)))
  width <- ncol(suppressWarnings(model.matrix(as.formula(text), mixed)))
  if (width >= 3 && width <= 40) random_cases[[text]] <- design(text, "mixed")
}

whole_fit <- function(text, data, ...) {
  frame <- dataset(data)
  fit <- ppr(as.formula(text), frame, ...)
  list(formula = text, data = data, options = list(...), alpha = fit$alpha, gofn = fit$gofn,
       fitted = fitted(fit), predicted = predict(fit, na.omit(frame)[1:10, ]))
}

# The columns of glm, which linear() must have.
glm_design <- function(right) {
  fit <- glm(as.formula(paste("y ~", right)), data = mixed, subset = f != "w" | k > 4)
  x <- model.matrix(fit)[, -1, drop = FALSE]
  list(right = right, columns = I(colnames(x)), x = x)
}

# What a saved fit keeps of its formula, and the columns that R then makes of new data.
saved_design <- function(right) {
  fit <- ppr(as.formula(paste("y ~", right)), mixed, nterms = 1)
  terms <- delete.response(fit$terms)
  texts <- function(name) I(vapply(as.list(attr(terms, name))[-1], deparse1, "", backtick = TRUE, control = c(
    "keepNA", "niceNames", "digits17"
  )))
  model <- suppressWarnings(model.frame(terms, mixed_new, na.action = na.pass, xlev = fit$xlevels))
  list(
    formula = paste("y ~", paste(attr(terms, "term.labels"), collapse = " + ")),
    variables = texts("variables"), predvars = texts("predvars"),
    classes = I(unname(attr(fit$terms, "dataClasses")[-1])), xlevels = fit$xlevels,
    contrasts = fit$contrasts, x_names = I(fit$xnames), new_x = model.matrix(terms, model, fit$contrasts)
  )
}

small <- data.frame(
  y = c(1, 3, 2, 5, 4, 7, 6, 9), a = c(2, 1, 4, 3, 6, 5, 8, 7),
  t = as.Date("2020-01-01") + c(0, 9, 3, 20, 5, 31, 14, 40), f = c("u", NA, "v", "u", NA, "v", "u", "v")
)
on_small <- c("y ~ t + a", "y ~ as.numeric(t) + a", "y ~ addNA(f) + a", "y ~ factor(f, exclude = NULL) + a",
              "y > 3 ~ t + a")

changes <- list(
  c("y ~ a + b", "~ . - a"), c("y ~ a * b", "log(.) ~ . + c"), c("y ~ a + b - 1", ". ~ .^2"),
  c("y ~ a + b", ". ~ . - a - b"), c("y ~ a + b", ". ~ log(.)"), c("y ~ a + b", ". ~ .:c"),
  c("y + 1 ~ a", ". * 2 ~ ."), c("y + 1 ~ a", ". + 2 ~ ."), c("y ~ b:a + a", ". ~ . - zz"),
  c("y ~ .", ". ~ . - a - f"), c("log(b) ~ . - c", "y ~ . + I(c^2)"), c("y ~ a + I(c > 5)", ". ~ . * g"),
  c("y ~ 0 + a", ". ~ . + 1 + b"), c("y ~ f/a", "cbind(., c) ~ b + ."), c("~ a + b", "~ . + c"),
  c("~ a + b", "y ~ .")
)

words <- c(
  intToUtf8(c(32:64, 91:96, 123:126), TRUE), "", "a", "A", "b", "B", "_x", "-x", "10", "9", " z", "a b",
  "ab", "a_b", "a-b", "a.b", "aB", "Ab", "AB", "a1", "<5", ">5", "5+", "non-USA", "USA", "Z", "e", "E",
  "\u00e9", "\u00c9", "\u00e8", "\u00ea", "\u00eb", "ef", "\u00df", "ss", "st", "\u00f8", "\u00f6", "o", "p",
  "\u00e6", "ae", "af", "\u00f1", "n", "c\u00f4te", "cot\u00e9", "\u0141\u00f3d\u017a", "Lund", "\u00e5",
  "\u00e4", "\u03b1", "\u0392", "\u044f", "\u2264 5", "\u20ac", "1\u20132", "1-2", "\u00b0C"
)

write_reference("formulas", list(
  classic = unlist(unname(Map(lapply, classic, list(design), names(classic))), recursive = FALSE),
  functions = c(
    lapply(paste("y ~ g +", terms_on_mixed), design, "mixed"),
    list(design(paste("y ~", paste(terms_on_numbers, collapse = " + ")), "numbers"))
  ),
  arguments = list(
    design("y ~ a + f + s + factor(k)", "mixed", subset = 'f != "u" & s != "a" & k < 4'),
    design("y ~ scale(a) + poly(b, 2)", "mixed", subset = "m > 0.3"),
    design("y ~ a + b", "mixed", subset = "c(3, 3, 12:5)"),
    design("y ~ a + m", "mixed", subset = "-(1:4)", weights = "1/b^2"),
    design("y ~ a + b", "mixed", weights = "m"),
    design("y ~ .", "mixed", weights = "b"),
    design("y ~ g + f * a + l + o + s + factor(k)", "mixed", contrasts = list(
      g = "contr.sum", f = "contr.helmert", l = "contr.sum", o = "contr.treatment", s = "contr.SAS",
      `factor(k)` = "contr.poly"
    )),
    design("y ~ g + f + s", "mixed", contrasts = list(f = cbind(c(1, 0, -1)), s = contr.sum(3) / 2))
  ),
  replayed = lapply(design, data = "mixed", new = mixed_new, X = c(
    "y ~ poly(a, 3) + scale(b) + poly(a, b, degree = 2)", "y ~ bs(a, df = 5) + ns(b, df = 4) + ns(m, 2)",
    "y ~ f * o + log(b):l + s + m:h"
  )),
  timed = lapply(paste("y ~ a +", terms_on_timed), design, "timed"),
  linear = lapply(c("a + f + o + l + s", "g * a", "a:f + b", "g/o", "g:l + a", "poly(b, 2) + factor(k)"), glm_design),
  saved = lapply(X = c(
    "poly(a, 3) + poly(a, b, degree = 2) + scale(b) + scale(cbind(a, c), scale = FALSE)",
    "bs(a, df = 5) + ns(b, df = 4) + ns(c) + bs(b) + poly(c, 2, raw = TRUE)",
    "b:a + l:f + o + s + I(a * pi > 1) + factor(k) + addNA(h)",
    'a + g + relevel(f, "v") + C(o, sum) + interaction(g, l) + cut(c, c(-Inf, 5, Inf)) + offset(b)',
    'a + factor(k, labels = c("w", "x", "y", "z")) + as.numeric(o) + `a b`'
  ), saved_design),
  small = sapply(on_small, function(text) {
    response <- if (startsWith(text, "y >")) sub("y > 3", "as.numeric(y > 3)", text) else text
    ppr(as.formula(response), small, nterms = 1)$gof
  }, simplify = FALSE),
  random = unname(random_cases),
  edges = sapply(on_edges, function(text) {
    as.double(suppressWarnings(eval(str2lang(text), edges)))
  }, simplify = FALSE),
  fits = list(
    whole_fit("log(perm) ~ I(area/10000) + I(peri/10000) + shape", "rock", nterms = 2L, max.terms = 5L),
    whole_fit("log10(perm) ~ .^2", "rock", nterms = 2L, sm.method = "gcvspline"),
    whole_fit("Volume^(1/3) ~ log(Girth) * sqrt(Height)", "trees", nterms = 1L, max.terms = 2L),
    whole_fit("Sepal.Length ~ .", "iris", nterms = 2L, max.terms = 3L),
    whole_fit("Ozone ~ scale(Solar.R) + scale(Wind) + factor(Month)", "airquality", nterms = 2L),
    whole_fit("Pulse ~ Age + Height * Sex + Smoke", "survey", nterms = 2L, sm.method = "spline"),
    whole_fit("cbind(log(mpg), qsec) ~ poly(wt, 3, raw = TRUE) + I(hp > 120)", "mtcars", nterms = 2L),
    whole_fit("medv ~ . + log(lstat) + I(rm^2) + exp(-dis) - age", "Boston", nterms = 3L, max.terms = 4L)
  ),
  updates = lapply(changes, function(pair) {
    old <- formula(terms(as.formula(pair[[1]]), data = mixed))
    list(old = pair[[1]], change = pair[[2]], new = deparse1(update(old, as.formula(pair[[2]]))))
  }),
  sorted_words = sort(unique(words))
))
