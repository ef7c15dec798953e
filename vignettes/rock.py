# %% [markdown]
# # Projection pursuit on the rock data
#
# Twelve cores from a petroleum reservoir were each cut four times. For every slice we know the
# area, perimeter and shape of its pores, and the core's permeability. Projection pursuit models
# the response as a sum of smooth curves, each along its own direction through the predictors.

# %%
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

from pypoly import ppr

rock = pd.read_csv(Path(__file__).parent / "data" / "rock.csv")
# R's search depends on the predictors' units, so bring them to similar sizes first.
rock = rock.assign(area1=rock["area"] / 10000, peri1=rock["peri"] / 10000)

# %% [markdown]
# ## A first fit
#
# The search is greedy, so it pays to overshoot: grow five terms, then drop back to two. The
# goodness of fit is the residual sum of squares at each size on the way down.

# %%
fit = ppr("log(perm) ~ area1 + peri1 + shape", rock, nterms=2, max_terms=5)
print(fit.summary())

# %% [markdown]
# The first direction sets area against perimeter: large pores with short walls let oil through.
# Every curve has variance 1, so `beta` says how much its term matters.

# %%
fit.plot(["ridge", "directions"])

# %% [markdown]
# ## Smoothers
#
# The super smoother adapts its span from point to point, and on 48 rows it chases noise. `bass`
# calms it. A spline fixes the flexibility with `df`, or chooses it by GCV; `gcvpen=2` charges
# double for each degree of freedom, since the direction was fitted to the same data.

# %%
fits = {
    "supsmu": fit,
    "supsmu, bass=5": fit.update(bass=5),
    "spline, df=5": fit.update(sm_method="spline"),
    "gcvspline, gcvpen=2": fit.update(sm_method="gcv", gcvpen=2),
}
figure, axes = plt.subplots(2, 4, figsize=(12, 5), layout="constrained")
for column, (title, each) in zip(axes.T, fits.items(), strict=True):
    column[0].set_title(title)
    for m, ax in enumerate(column, start=1):
        ax.plot(each.ridge(m).x, each.ridge(m).y)
        ax.set_xlabel(f"term {m}")

# %% [markdown]
# The first term survives every choice. The second does not, which should make us doubt it.
#
# ## How many terms?
#
# The goodness of fit keeps falling as terms are added, so it cannot say. Held-out error can. The
# four slices of a core share one permeability, so they must be held out together.

# %%
core = rock.index // 4
validation = fits["spline, df=5"].cross_validate(4, folds=core)
print(validation)
validation.plot()

# %% [markdown]
# The differences are far smaller than their standard errors, so one term is enough.
#
# ## How firm is the direction?
#
# R's method has no standard errors, but it can be bootstrapped. Here too the cores, and not their
# slices, are what was sampled.

# %%
single = fit.update(nterms=1, max_terms=1, sm_method="spline", df=3)
print(single.bootstrap(200, groups=core))
plt.show()
