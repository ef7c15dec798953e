# %% [markdown]
# # A curved trait in real data
#
# Do four daily measurements reflect one thing, "smog weather", and do they follow it in straight
# lines? We choose a pattern, fit it, read the loadings, and fill the gaps. The data are R's
# `airquality` (New York, 1973; Chambers, Cleveland, Kleiner and Tukey, 1983) and `mtcars`
# (Henderson and Velleman, 1981).

# %%
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

from pypoly import polypca

DATA = Path(__file__).parent / "data"
air = pd.read_csv(DATA / "airquality.csv")[["Ozone", "Solar.R", "Wind", "Temp"]]
print(air.isna().sum())

# %% [markdown]
# ## Choose the pattern
#
# The variables have different units and are not equally reliable, so we standardise them and give
# each its own noise. A quarter of the days lack a value; `na_action="keep"` uses what they have.
#
# A longer curve always comes nearer to the rows. The fair test is whether it predicts a cell that
# it has not seen, from the rest of the row. A second linear component is in the list because a
# curve can stand in for one.

# %%
options = {"scale": True, "unique": True, "na_action": "keep"}
line = polypca(air, "x1", **options)
choice = line.cross_validate(["x1", "x1 + x1^2", "x1 + x1^2 + x1^3", "x1 + x2"])
print(choice)

# %% [markdown]
# The quadratic has about 4% less error than the line. A cubic adds nothing, and neither does a
# second component. With 153 days that gain is only one or two standard errors, and the summary
# does not call it proven.
#
# ## Fit it, and read the loadings

# %%
fit = polypca(air, choice.best, **options)
print(fit.summary())
fit.plot()

# %% [markdown]
# High scores are hot, still days with much ozone. The loadings on `x1^2` are the bends: ozone
# rises ever faster, while temperature levels off. The other two are within about a standard error
# of straight, and sunshine is mostly noise, with a uniqueness of 0.85.
#
# Read the held-out R², and not the plain one. A day's score is worked out from its own ozone, so
# the points hug that curve more closely than any prediction could.
#
# The standard errors lean on the model. The bootstrap does not; use 200 refits or more in earnest.

# %%
print(fit.bootstrap(40).conf_int().xs("x1^2", level="monomial").round(2))

# %% [markdown]
# ## Fill the gaps
#
# The line predicts a negative concentration on a cold, windy day. The curve does not.
# Days without an ozone reading also get less certain scores.

# %%
missing = air["Ozone"].isna()
filled = pd.DataFrame({"line": line.impute()["Ozone"], "curve": fit.impute()["Ozone"]})
print(filled[missing].describe().round(1))
print(fit.scores_se["x1"].groupby(missing.rename("ozone is missing")).mean().round(2))

# %% [markdown]
# ## When a curve is a second factor in disguise
#
# For the cars a curve beats one linear factor. But two linear factors do at least as well. With 32
# rows the two cannot be told apart, so `best` names the one with fewer components, and the choice
# is ours. The factors are easier to read: one is for size and gearing, and one for power.

# %%
cars = pd.read_csv(DATA / "mtcars.csv", index_col=0)
two = polypca(cars, "x1 + x2", scale=True, unique=True, rotation="varimax")
print(two.cross_validate(["x1", "x1 + x1^2", "x1 + x2"]))
print(two.std_loadings.round(2))
two.plot("biplot")
plt.show()
