# %% [markdown]
# # A yes/no outcome with a confounder
#
# In the early 1970s a survey in Whickham, in the north of England, asked 1,314 women whether they
# smoked. Twenty years later it recorded who was still alive. Does smoking go with dying sooner?
#
# The rows are the `Whickham` data of R's mosaicData package, which were synthesised from the tables
# of Appleton, French and Vanderpump (1996).

# %%
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

from pypoly import ppr

women = pd.read_csv(Path(__file__).parent / "data" / "whickham.csv")

# %% [markdown]
# ## The crude answer
#
# The outcome is text with two levels, so the family is binomial and the model is of the second,
# "Dead". `linear()` alone is a logistic regression, and `get_margeff` puts its answer on the scale
# of probability.

# %%
crude = ppr("outcome ~ linear(smoker)", women, method="joint")
print(crude.get_margeff().summary())

# %% [markdown]
# Smokers were less likely to die, by 7.5 points. But few of the oldest women smoked:

# %%
ages = pd.cut(women["age"], [17, 44, 64, 84])
print((women[["smoker", "outcome"]] == ["Yes", "Dead"]).groupby(ages, observed=True).mean())

# %% [markdown]
# ## Comparing women of one age
#
# Age must be in the model, and in the right form: what a straight line misses of it would be put
# down to smoking. `s()` lets the data draw the curve, and we know that it cannot fall.

# %%
fit = crude.update("outcome ~ linear(smoker) + s(age, shape='increasing')")
print(fit.summary())
print(fit.get_margeff().summary())

# %% [markdown]
# The sign turns over. `effect` shows the risk along age, and the calibration plot checks that
# women who were given a risk of 30% did die at about that rate.

# %%
figure, axes = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
fit.effect("age").plot(ax=axes[0])
fit.plot("calibration", ax=axes[1])

two = pd.DataFrame({"smoker": ["No", "Yes"], "age": 55}, index=["never", "smoker"])
print(fit.get_prediction(two).summary_frame()[["mean", "mean_ci_lower", "mean_ci_upper"]])

# %% [markdown]
# ## Did we impose too much?
#
# With bare predictors the search is free to let smoking act differently at each age. Held-out
# deviance says whether that freedom buys anything.

# %%
free = crude.update("outcome ~ smoker + age")
for name, each in {"crude": crude, "adjusted": fit, "free": free}.items():
    deviance = each.cross_validate([None]).table["deviance"].item()
    print(f"{name:>8}: AIC {each.aic:6.1f}, held-out deviance {deviance:.3f}")

# %% [markdown]
# It does not. The apparent benefit of smoking is the smokers' youth. Among women of one age their
# risk is a little higher, though the interval reaches below zero: this survey cannot settle it.

# %%
plt.show()
