# %% [markdown]
# # Porting an R script
#
# One whole analysis, in R and in Python: read a file, split it by a seed, choose the number of
# terms, fit, predict, and measure the error. Both end in the same number, to the last bit.
#
# ## Read
#
# `ppr` follows the last bit of its input, so read the file as R does, not with pandas.
#
# ```r
# cpus <- read.csv("data/cpus.csv")
# ```

# %%
import math
from pathlib import Path
from statistics import mean

import matplotlib.pyplot as plt
import numpy as np

from pypoly import ppr, r

cpus = r.read_csv(Path(__file__).parent / "data" / "cpus.csv")

# %% [markdown]
# ## Split
#
# The same seed gives the same draws. `sample` counts from 1, as in R, and `iloc` from 0.
#
# ```r
# set.seed(1)
# rows <- sample(nrow(cpus), 0.7 * nrow(cpus))
# train <- cpus[rows, ]
# test <- cpus[-rows, ]
# fold <- sample(rep(1:5, length.out = nrow(train)))
# ```

# %%
rng = r.set_seed(1)
rows = rng.sample(len(cpus), 0.7 * len(cpus)) - 1
train = cpus.iloc[rows]
test = cpus.drop(train.index)
fold = rng.sample(np.resize([1, 2, 3, 4, 5], len(train)))

# %% [markdown]
# ## Choose the number of terms
#
# The formula is pasted unchanged, and arguments keep their names, with `_` for `.`. Leave `log10`
# inside the formula, where it has R's bits. Outside it, `math.log10` has them and `np.log10` may
# not. R's `mean` adds in extended precision, which `statistics.mean` matches better than NumPy.
#
# ```r
# fit_to <- function(data, nterms) {
#   ppr(log10(perf) ~ syct + mmin + mmax + cach + chmin + chmax, data = data,
#       nterms = nterms, max.terms = 6, sm.method = "spline")
# }
# error <- function(fit, data) mean((log10(data$perf) - predict(fit, data))^2)
# cv <- sapply(1:4, function(nterms) {
#   mean(sapply(1:5, function(k) error(fit_to(train[fold != k, ], nterms), train[fold == k, ])))
# })
# best <- which.min(cv)
# ```


# %%
def fit_to(data, nterms):
    formula = "log10(perf) ~ syct + mmin + mmax + cach + chmin + chmax"
    return ppr(formula, data, nterms=nterms, max_terms=6, sm_method="spline")


def error(fit, data):
    return mean((data["perf"].map(math.log10) - fit.predict(data)) ** 2)


cv = {
    nterms: mean(error(fit_to(train[fold != k], nterms), train[fold == k]) for k in range(1, 6))
    for nterms in range(1, 5)
}
best = min(cv, key=cv.get)
print(cv, best)

# %% [markdown]
# ## Fit and look
#
# R's fields keep their names. Its generic functions become attributes and methods.
#
# ```r
# fit <- fit_to(train, best)
# fit; fit$alpha; head(residuals(fit))
# ```

# %%
fit = fit_to(train, best)
print(fit, fit.alpha, fit.resid.head(), sep="\n")
fit.plot()
plt.show()

# %% [markdown]
# ## Test
#
# ```r
# sprintf("%.17g", error(fit, test))
# ```

# %%
print(f"{error(fit, test):.17g}")
