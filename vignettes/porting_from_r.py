# %% [markdown]
# # Porting an R script
#
# Each cell shows lines of R, then the Python that gives the same numbers. Formulas are pasted
# unchanged, between quotes. Arguments keep their names, with `_` for `.`.
#
# ```r
# cpus <- read.csv("data/cpus.csv")
# fit <- ppr(log10(perf) ~ syct + mmin + mmax + cach + chmin + chmax, data = cpus,
#            nterms = 2, max.terms = 6, sm.method = "spline")
# fit
# ```

# %%
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from pypoly import ppr, supsmu

data = Path(__file__).parent / "data"
cpus = pd.read_csv(data / "cpus.csv")
formula = "log10(perf) ~ syct + mmin + mmax + cach + chmin + chmax"
fit = ppr(formula, cpus, nterms=2, max_terms=6, sm_method="spline")
print(fit)

# %% [markdown]
# R's fields keep their names. Its generic functions become attributes and methods.
#
# ```r
# fit$alpha; fit$gofn; head(residuals(fit))
# predict(fit, cpus[1:3, ])
# smaller <- update(fit, . ~ . - chmin, nterms = 1)
# plot(fit)
# ```

# %%
print(fit.alpha, fit.gofn, fit.resid.head(), sep="\n")
print(fit.predict(cpus.iloc[:3]))
smaller = fit.update(". ~ . - chmin", nterms=1)
fit.plot()

# %% [markdown]
# ## Factors and missing values
#
# Text columns become factors, coded and labelled as in R. One trap lies outside pypoly: pandas
# reads the word `None` as missing, and here it is a level of `Exer`. Tell it to read as R does.
#
# ```r
# survey <- read.csv("data/survey.csv")
# pulse <- ppr(Pulse ~ Sex + Exer + Height + log(Age), data = survey, nterms = 1,
#              subset = Age < 40, na.action = na.exclude)
# pulse$alpha; sum(is.na(fitted(pulse)))
# ```

# %%
survey = pd.read_csv(data / "survey.csv", keep_default_na=False, na_values="NA")
pulse = ppr(
    "Pulse ~ Sex + Exer + Height + log(Age)",
    survey,
    nterms=1,
    subset="Age < 40",
    na_action="exclude",
)
print(pulse.alpha, pulse.fittedvalues.isna().sum(), sep="\n")

# %% [markdown]
# ## Variables from outside the data
#
# R looks them up in the caller's environment. pypoly uses only what you hand it in `context`.
#
# ```r
# cutoff <- 32
# cached <- ppr(log10(perf) ~ log(mmax) + I(cach > cutoff), data = cpus, nterms = 1)
# ```

# %%
cached = ppr("log10(perf) ~ log(mmax) + I(cach > cutoff)", cpus, nterms=1, context={"cutoff": 32})
print(cached.alpha)

# %% [markdown]
# ## The super smoother on its own
#
# ```r
# plot(log(cpus$mmax), cpus$perf); lines(supsmu(log(cpus$mmax), cpus$perf, bass = 7))
# ```

# %%
memory = np.log(cpus["mmax"])
plt.figure()
plt.scatter(memory, cpus["perf"], s=10, color="grey")
plt.plot(*supsmu(memory, cpus["perf"], bass=7))
plt.show()
