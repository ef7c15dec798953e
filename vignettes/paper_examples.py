# %% [markdown]
# # The paper's examples, literally and with `polypca`
#
# De Leeuw and Sorenson (2012) model each row of a data matrix as a polynomial in a few unknown
# scores: Y ≈ P(X)B′, with X′X = I. They test the idea on data that fit perfectly, so the right
# answer is known: a loss of 0.

# %%
import matplotlib.pyplot as plt
import numpy as np
from scipy.optimize import minimize

from pypoly import expand, full_quadratic, make_initial, polyfit, polynomial_one, polypca

# %% [markdown]
# ## Example 5: a quartic in one component
#
# A pattern lists the monomials. `make_initial` draws what R draws for the same seed: true scores
# `px`, loadings `b`, data `y`, and a random start `x`.

# %%
pattern = polynomial_one(4)
ini = make_initial(100, 4, 1, pattern, seed=54321)
print(ini.summary())
print("loss at the start:", polyfit(ini.x, ini.y, pattern))

# %% [markdown]
# `polyfit` returns a float, so the paper's call of `optimx` becomes a call of `minimize`. With
# numerical derivatives each step costs 101 evaluations; we stop after 150 steps.

# %%
literal = minimize(
    polyfit, ini.x.ravel(), args=(ini.y, pattern), method="BFGS", options={"maxiter": 150}
)
at_the_end = polyfit(literal.x, ini.y, pattern)
print(f"BFGS: loss {at_the_end:.3g} after {literal.nfev:,} evaluations")
print(at_the_end.summary())

# %% [markdown]
# `polypca` uses the structure of the problem, and reaches the perfect fit. (Without noise, its
# default likelihood fit is the paper's; `method="least_squares"` asks for that on any data.) A low
# loss is not enough to recover the scores: the plot shows where BFGS left them.

# %%
fit = polypca(ini.y, pattern)
print(f"polypca: loss {fit.loss:.3g}")

figure, panels = plt.subplots(1, 2, figsize=(8, 3.6), layout="constrained")
for axes, title, result in zip(panels, ["BFGS", "polypca"], [at_the_end, fit], strict=True):
    axes.scatter(ini.px, result.scores, s=14)
    axes.set(title=title, xlabel="true score", ylabel="fitted score")

# %% [markdown]
# A polynomial in x is also a polynomial in a + bx, so the scores are determined only up to such
# a map, and `polypca` centres them. Undo the map, and the true loadings come back.

# %%
line = expand(fit.scores, "x1", intercept=True)
aligned = line @ np.linalg.lstsq(line, ini.px)[0]
loadings = np.linalg.lstsq(expand(aligned, pattern, intercept=True), ini.y)[0]
print(loadings.round(6))
print("largest error:", np.abs(loadings - ini.b).max())

# %% [markdown]
# ## Example 6: a quadratic in two components
#
# The start is now the data's leading singular vectors. R's `as.vector` goes down the columns,
# which is `ravel("F")`. The loss also carries its exact gradient, which makes each step of a
# general optimiser cost one evaluation in place of 201.

# %%
pattern = full_quadratic(2)
ini = make_initial(100, 4, 2, pattern, random=False)
start = ini.x.ravel("F")
literal = minimize(polyfit, start, args=(ini.y, pattern), method="BFGS", options={"maxiter": 50})
print(f"BFGS: loss {literal.fun:.3g} after {literal.nfev:,} evaluations")


def loss_and_gradient(x):
    loss = polyfit(x, ini.y, pattern)
    return loss, loss.gradient


analytic = minimize(
    loss_and_gradient, start, jac=True, method="L-BFGS-B", options={"maxiter": 1000}
)
print(f"L-BFGS with the gradient: loss {analytic.fun:.3g} after {analytic.nfev:,} evaluations")

fit = polypca(ini.y, pattern)
print(f"polypca: loss {fit.loss:.3g}")

# %% [markdown]
# The fitted scores span the same plane as the centred true ones: both canonical correlations
# are 1. Each panel shows a variable, as colour, on its fitted surface.

# %%
truth = np.linalg.qr(ini.px - ini.px.mean(axis=0))[0]
print("canonical correlations:", np.linalg.svd(truth.T @ fit.scores)[1])
fit.plot()
plt.show()
