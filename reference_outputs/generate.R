# Regenerates everything in this folder:  Rscript reference_outputs/generate.R [part ...]
# A part is a script in parts/; by default all run. Needs MASS, mgcv, jsonlite and optimx.

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
setwd(dirname(normalizePath(script)))
suppressMessages({ library(MASS); library(splines) })
source("R/exchange.R")
source("R/record.R")
if (Sys.setlocale("LC_COLLATE", "en_US.UTF-8") == "") stop("the en_US.UTF-8 locale is needed")

write_reference <- function(name, x) write_exact(x, paste0(name, ".json.xz"))

# One of R's data sets as a data frame, stored in data/ for the tests as a side effect.
dataset <- function(name) {
  frame <- as.data.frame(get(name))
  columns <- lapply(frame, function(column) {
    if (is.factor(column)) {
      list(type = if (is.ordered(column)) "ordered" else "factor",
           values = I(as.integer(column)), levels = I(levels(column)))
    } else {
      list(type = typeof(column), values = I(column))
    }
  })
  rows <- if (.row_names_info(frame) > 0) I(rownames(frame))
  write_reference(file.path("data", name), list(columns = columns, rows = rows))
  frame
}

dir.create("data", showWarnings = FALSE)
parts <- commandArgs(trailingOnly = TRUE)
if (!length(parts)) parts <- sub("\\.R$", "", list.files("parts"))
for (part in parts) source(file.path("parts", paste0(part, ".R")), local = new.env())
source("R/manifest.R")
