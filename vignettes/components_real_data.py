# %% [markdown]
# # Polynomial components and unique factors on real data
#
# Linear PCA passes a line or a plane through the data. Polynomial components let it bend, so
# that fewer scores can describe a row. The data are R's `USArrests` (McNeil, 1977) and `mtcars`
# (Henderson and Velleman, 1981).

# %%
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from pypoly import full_polynomial, polynomial_one, polypca

DATA = Path(__file__).parent / "data"
arrests = pd.read_csv(DATA / "USArrests.csv", index_col=0)
cars = pd.read_csv(DATA / "mtcars.csv", index_col=0)

# %% [markdown]
# ## One curved component
#
# The variables have different units, so we standardise them. The summary sets each variable's
# fit beside what one linear component gives it. A single start bends the first principal
# component to the nearest optimum; the next section shows what a wider search does.

# %%
fit = polypca("~ mpg + disp + wt", cars, pattern=polynomial_one(2), scale=True, n_starts=1)
print(fit.summary())
fit.plot()

# %% [markdown]
# The scores keep the data's labels. `transform` scores a new row by finding its nearest point
# on the curve, and `inverse_transform` gives that point in the data's units.

# %%
print(fit.scores["x1"].sort_values().iloc[[0, 1, -2, -1]])
new = pd.DataFrame({"mpg": 25, "disp": 150, "wt": 2.8}, index=["new car"])
print(fit.inverse_transform(fit.transform(new)).round(1))

# %% [markdown]
# ## How much bending is real?
#
# A higher degree fits better, but beware: each row chooses its own score, so a curve that winds
# through the cloud comes near to every point without describing anything. New rows are near it
# too, so holding rows out does not expose it. Look at the curve.

# %%
figure, panels = plt.subplots(1, 3, figsize=(10, 3.4), sharey=True, layout="constrained")
for degree, axes in enumerate(panels, 1):
    fit = polypca(arrests, polynomial_one(degree), scale=True)
    grid = np.linspace(fit.scores["x1"].min(), fit.scores["x1"].max(), 200)
    curve = fit.inverse_transform(pd.DataFrame({"x1": grid}))
    axes.scatter(arrests["Assault"], arrests["UrbanPop"], s=14, color="0.45")
    axes.plot(curve["Assault"], curve["UrbanPop"], color="C3")
    axes.set(title=f"degree {degree}: R² = {fit.rsquared:.2f}", xlabel="Assault")
panels[0].set_ylabel("UrbanPop")

# %% [markdown]
# These data have two dimensions, crime and urban population, and the curve doubles back to cover
# both. Two linear components say it more simply:

# %%
print(polypca(arrests, full_polynomial(2, 1), scale=True))

# %% [markdown]
# The loss has many local minima, so `polypca` tries several starts. If another seed gives a
# very different loss, raise `n_starts`. A small `ridge` holds the loadings down, at a price.

# %%
for options in {"n_starts": 1}, {}, {"seed": 1}, {"ridge": 1e-3}:
    fit = polypca(arrests, polynomial_one(3), scale=True, **options)
    print(f"{options!s:18} loss {fit.loss:.2f}")

# %% [markdown]
# ## Unique factors
#
# Components treat all variables as equally noisy. With `unique=True` each variable has a factor
# of its own, whose variance is its uniqueness, and the components explain only what the
# variables share. With a linear pattern this is matrix decomposition factor analysis.

# %%
patterns = {"one linear factor": "x1", "one quadratic factor": "x1 + x1^2"}
fits = {name: polypca(cars, text, scale=True, unique=True) for name, text in patterns.items()}
uniquenesses = pd.DataFrame({name: fit.uniquenesses for name, fit in fits.items()})
print(uniquenesses.round(2))
uniquenesses.plot.barh(xlabel="unique share of the variance", figsize=(6, 4.5))

# %% [markdown]
# Read the uniquenesses, and be wary of the scores. As in any factor analysis, many sets of
# scores fit equally well. That freedom also lets x1² act much as a second factor would, so the
# fall in uniqueness is not by itself evidence of a curve:

# %%
two_factors = polypca(cars, "x1 + x2", scale=True, unique=True)
print(f"quadratic: {fits['one quadratic factor'].loss:.4f}; two linear: {two_factors.loss:.4f}")
plt.show()
