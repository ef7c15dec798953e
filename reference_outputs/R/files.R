# Cases for pypoly.r and for loading R's fits, each with R's answer. They follow the current seed.
# parts/r_files.R stores some; `python -m reference_outputs.r_files` draws new ones.
library(splines)

one_of <- function(...) { choices <- list(...); choices[[sample.int(length(choices), 1)]] }

# The bytes that `write` puts in a file, as base64.
file_content <- function(write) {
  write(file <- tempfile())
  gsub("\n", "", jsonlite::base64_enc(readBin(file, "raw", file.size(file))), fixed = TRUE)
}

describe_frame <- function(frame) {
  column <- function(x) list(
    type = class(x)[1], levels = if (is.factor(x)) I(levels(x)),
    values = if (is.double(x)) as.vector(x) else I(if (is.factor(x)) as.integer(x) else x)
  )
  list(names = I(names(frame)), columns = unname(lapply(frame, column)),
       rows = if (.row_names_info(frame) > 0) I(attr(frame, "row.names")))
}

csv_case <- function(text, ...) {
  options <- list(...)
  writeBin(charToRaw(enc2utf8(text)), file <- tempfile())
  frame <- suppressWarnings(do.call(read.csv, c(file, options)))
  names(options) <- tolower(gsub("\\.|(?=[A-Z])(?<=[a-z])", "_", names(options), perl = TRUE))
  list(text = text, options = options, frame = describe_frame(frame))
}

random_numerals <- function(n) {
  formats <- c("%.6f", "%.4g", "%.15g", "%.17g", "%.18e", "%.3E", "%.24e", "%.40f")
  sprintf(sample(formats, n, TRUE), rnorm(n) * 10^sample(c(-9:9, -9:9, -320, -305, -40, 40, 300), n, TRUE))
}

random_csv <- function() {
  marks <- one_of(c(",", "."), c(",", "."), c(";", ","), c("\t", "."), c("|", "."))
  sep <- marks[1]
  n <- one_of(0, 1, 4, 12)
  pools <- list(
    sprintf(c("%d", "%+d", "%03d", " %d", '"%d"'), sample(-50:50, 5)),
    chartr(".", marks[2], random_numerals(12)),
    c("Inf", "-inf", "NaN", "1e", "0x1F", "1e400", "5 ", "-0", "2147483648", "-2147483647"),
    c("T", "F", "TRUE", "FALSE", one_of("T", "T", "true")),
    c("None", "null", "u", "V", "é", " v", '"p""q"', 'say "hi"', '"l1\nl2"', "#c", "it's", "1L",
      sprintf(c('"a%sb"', ' "x%s y"'), sep), strrep("x", 40), paste0(strrep("1", 40), "x"))
  )
  column <- function(i) {
    cells <- sample(unlist(sample(pools, one_of(1, 1, 1, 2))), n, TRUE)
    ifelse(runif(n) < 0.15, sample(c("NA", "", " ", '"NA"', '""', "-99"), n, TRUE), cells)
  }
  p <- one_of(1, 2, 4)
  names <- c("a", "a", "a.1", "Life Exp", "1x", "_u", "NA", "if", ".5", "é%", " p ", "X", "日本")
  header <- c("id", sprintf(sample(c("%s", '"%s"'), p, TRUE), sample(names, p, TRUE)))
  rows <- do.call(paste, c(list(seq_len(n)), lapply(seq_len(p), column), sep = sep))
  named <- one_of(TRUE, TRUE, TRUE, FALSE)
  skip <- one_of(0L, 0L, 2L)
  if (n > 4 && runif(1) < 0.4) header <- header[-1]
  if (n && runif(1) < 0.2) header[1] <- ""
  lines <- c(rep("a title", skip), if (named || !n) paste(header, collapse = sep), rows)
  csv_case(paste0(lines, one_of("\n", "\r\n"), collapse = ""), sep = sep, dec = marks[2],
           header = named, skip = skip, check.names = runif(1) < 0.8,
           stringsAsFactors = runif(1) < 0.3, na.strings = one_of("NA", "NA", c("-99", "")))
}

# Calls of runif, rnorm and sample in a random order, after one set.seed.
random_script <- function(length = 6) {
  continuous <- function() {
    low <- rnorm(k <- one_of(1, 3))
    width <- rexp(k) * (runif(k) > 0.2)
    one_of(list("runif", one_of(0, 1, 9), low, low + width), list("rnorm", one_of(1, 99), low, width))
  }
  discrete <- function() {
    n <- one_of(1, 2, 10, 64, 65, 200, 201, 300, 32768, 65537, 1e7 + 1, 2^31 - 1)
    prob <- if (n <= 300) one_of(NULL, rep(1, n), c(1, sample(0:3, n - 1, TRUE)), rexp(n)^4)
    replace <- runif(1) < 0.5
    most <- if (replace) 60 else min(60, if (is.null(prob)) n else sum(prob > 0))
    list("sample", n, one_of(1, most, 0.7 * most), replace, prob)
  }
  calls <- replicate(length, one_of(continuous, discrete, discrete)(), simplify = FALSE)
  seed <- sample.int(2^31 - 1, 1) * one_of(1L, -1L)
  kind <- one_of("Rejection", "Rejection", "Rounding")
  state <- .Random.seed
  on.exit(assign(".Random.seed", state, globalenv()))
  suppressWarnings(set.seed(seed, sample.kind = kind))
  values <- lapply(calls, function(call) as.double(suppressWarnings(do.call(call[[1]], call[-1]))))
  list(seed = seed, kind = kind, calls = calls, values = values)
}

fit_case <- function(fit, new, exact = TRUE, ...) {
  list(file = file_content(function(file) saveRDS(fit, file, ...)), exact = exact,
       new = if (is.matrix(new)) new else file_content(function(file) saveRDS(new, file)),
       predicted = predict(fit, new), fitted = fitted(fit), resid = residuals(fit),
       alpha = fit$alpha, beta = fit$beta, gof = fit$gof, smod = fit$smod, names = I(fit$xnames))
}

random_rows <- function(n) {
  data.frame(a = rnorm(n), b = rexp(n) + 0.1, c = round(runif(n), 1), `d e` = rnorm(n),
             f = factor(rep_len(c("u", "V", "w"), n)), g = sample(rep_len(c("é", "no"), n)),
             o = ordered(sample(rep_len(1:4, n))), l = runif(n) < 0.5,
             k = sample(rep_len(c(2L, 5L, 9L), n)), w = sample(3, n, TRUE), check.names = FALSE)
}

# Made inside a function with an argument that is never used, so the file holds its environment.
random_fit <- function(unused = stop()) {
  d <- random_rows(40)
  d$y <- sin(d$a) + d$b * d$c + as.integer(d$f) + rnorm(40, sd = 0.2)
  exact <- c("log(b)", "c", "`d e`", "f", "g", "l", "factor(k)", "I(a^2 - 0.002877 * b)", "f:c",
             "g * b", "scale(b)", "I(k > 2)", "poly(b, 2)", "poly(a, b, degree = 2)", "sqrt(b):l",
             "cut(c, c(-1, 0.5, 2))", "ifelse(g == 'no', -a, 1e-3)", "relevel(f, 'w')")
  near <- c("ns(b, 3)", "ns(c, 1)", "bs(b, df = 5)", "splines::bs(a, degree = 2)", "o", "o:a")
  terms <- c("a", sample(exact, one_of(1, 2, 3)), rounded <- sample(near, one_of(0, 0, 1)))
  call <- call("ppr", reformulate(sample(terms), one_of("y", "exp(y / 4)", "cbind(y, z = y * a)")),
               quote(d), nterms = one_of(1, 2), max.terms = one_of(2, 3))
  call[[2]] <- str2lang(deparse1(call[[2]]))
  call$sm.method <- one_of(NULL, NULL, "spline", "gcv")
  call$weights <- one_of(NULL, NULL, quote(w), quote(w - 1))
  call$subset <- one_of(NULL, NULL, quote(w + a < 3.5))
  if ("f" %in% terms) call$contrasts <- one_of(NULL, list(f = "contr.sum"), list(f = cbind(1:3)))
  if (!any(grepl("poly", terms))) d$a[3] <- NA
  call$na.action <- one_of(NULL, quote(na.exclude))
  new <- random_rows(12)
  isolated(tryCatch(suppressWarnings(fit_case(
    eval(call), new, !length(rounded), compress = one_of(TRUE, FALSE, "xz", "bzip2"), version = one_of(2, 3)
  )), error = function(error) NULL))
}

random_cases <- function(csvs, scripts, fits) {
  drawn <- function(count, draw) Filter(length, lapply(seq_len(count), function(i) draw()))
  list(csvs = drawn(csvs, random_csv), scripts = drawn(scripts, random_script),
       fits = drawn(fits, random_fit))
}
