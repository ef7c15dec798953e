# %% [markdown]
# # Which weather brings ozone?
#
# From May to September 1973, New York measured ozone (ppb), sunlight (langleys), wind (mph) and
# temperature (°F) each day. Which of them matter, by how much, and how surely? And does the month
# say anything once the weather is known? We use the 111 days with no reading missing.

# %%
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

from pypoly import ppr

air = pd.read_csv(Path(__file__).parent / "data" / "airquality.csv").dropna()
formula = "Ozone ~ Solar.R + Wind + Temp + factor(Month)"

# %% [markdown]
# ## A model
#
# Ozone is positive, and high readings scatter more than low ones. The gamma family says so, and
# `aic` prefers it to the Gaussian by a wide margin.

# %%
fit = ppr(formula, air, method="joint", family="gamma")
print(f"AIC: gamma {fit.aic:.0f}, Gaussian {fit.update(family='gaussian').aic:.0f}")

# %% [markdown]
# ## What matters
#
# `anova` tests that a variable has no effect of any shape, given the others. The p-values allow for
# the search that chose the terms. Neighbouring days share their weather, so we also test with
# errors that may run in spells: if a conclusion needs independent days, we should not draw it.

# %%
in_spells = fit.update(cov_type="HAC")
print(fit.anova().assign(pvalue_hac=in_spells.anova()["pvalue"]).round(4))

# %% [markdown]
# Temperature has the largest share of the fit. All three kinds of weather pass both tests, and the
# month passes neither.
#
# ## By how much
#
# `get_margeff` gives the slope in ppb for one unit of each variable, averaged over the days.

# %%
print(in_spells.get_margeff().summary())

# %% [markdown]
# Sunlight matters, and yet its average slope cannot be told from 0. The two do not conflict: an
# average hides a curve that rises and then levels off. `effect` draws the mean ozone that the
# summer would have had with every day given one value of a variable. The dark band holds at each
# value, and the light one along the whole curve.

# %%
figure, axes = plt.subplots(1, 3, figsize=(12, 3.6), sharey=True, layout="constrained")
for name, ax in zip(["Temp", "Wind", "Solar.R"], axes, strict=True):
    fit.effect(name).plot(ax=ax)
axes[0].set_ylim(0, 140)

# %% [markdown]
# ## A day to warn of
#
# The confidence interval is for the mean of all such days. The prediction interval is for one day,
# so it adds the gamma noise, which is skewed and grows with the mean. `extrapolated` would mark
# weather that the data never saw.

# %%
days = pd.DataFrame(
    {"Solar.R": 220, "Wind": [14, 10, 5], "Temp": [68, 79, 90], "Month": 8},
    index=["cool and windy", "typical", "hot and still"],
)
print(fit.get_prediction(days).summary_frame().round(0).to_string())

# %% [markdown]
# ## Conclusion
#
# Heat and still air bring ozone. Other things equal, a degree more adds about 1.4 ppb (0.5 to 2.2),
# and one mph more of wind takes away about 3.6 (0.7 to 6.5), mostly on calm days. Sunlight matters
# at the low end: dull days are clean, but past about 200 langleys more sun adds nothing that we can
# see. There is no clear sign of a season beyond its weather. A hot, still day averages around 110
# ppb, five times a cool and windy one, though one such day may have a third of that, or twice it.
#
# These are one summer's associations. Nobody set the weather, so anything that goes with it, such
# as the wind's direction, is part of these effects.

# %%
plt.show()
