# Exact exchange of data with Python, as JSON. exchange.py is the other half.
# A double vector or matrix travels as {"f8": base64 of its little-endian bytes, "dim": its shape},
# in column-major order. Other vectors of length 1 become scalars, unless wrapped in I().

encode <- function(x) {
  if (is.double(x)) {
    bytes <- writeBin(as.vector(x), raw(), endian = "little")
    shape <- if (is.null(dim(x))) length(x) else dim(x)
    list(f8 = gsub("\n", "", jsonlite::base64_enc(bytes), fixed = TRUE), dim = I(shape))
  } else if (is.list(x)) {
    lapply(x, encode)
  } else {
    x
  }
}

decode <- function(x) {
  if (!is.list(x)) return(x)
  if (!identical(names(x), c("f8", "dim"))) return(lapply(x, decode))
  shape <- unlist(x$dim)
  values <- readBin(jsonlite::base64_dec(x$f8), "double", prod(shape), endian = "little")
  if (length(shape) > 1) array(values, shape) else values
}

write_exact <- function(x, path) {
  file <- if (endsWith(path, ".xz")) xzfile(path, "wb") else file(path, "wb")
  on.exit(close(file))
  json <- jsonlite::toJSON(encode(x), auto_unbox = TRUE, null = "null", na = "null")
  writeLines(json, file, useBytes = TRUE)
}

read_exact <- function(path) decode(jsonlite::read_json(path))
