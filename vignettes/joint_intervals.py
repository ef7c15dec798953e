# %% [markdown]
# # The joint method and its intervals
#
# R's `ppr` asks you for the number of terms and gives no standard errors. `method="joint"` fits
# the same model by penalised likelihood, which supplies both. We first try it where the answer is
# known, and then on New York's ozone readings of 1973.

# %%
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from pypoly import ppr

random = np.random.default_rng(1)
made = pd.DataFrame(random.normal(size=(400, 4)), columns=list("abcd"))
wave, bowl = 0.8 * made["a"] + 0.6 * made["b"], 0.6 * made["b"] - 0.8 * made["c"]
made["y"] = 2 * np.sin(1.5 * wave) + bowl**2 / 2 + 0.4 * random.normal(size=400)

fit = ppr("y ~ .", made, method="joint")
print(fit.summary())

# %% [markdown]
# It found two terms. Compare their intervals with the truth, (0.8, 0.6, 0, 0) and, up to sign,
# (0, 0.6, -0.8, 0); one in twenty should miss. A third term would lower the sum of squares a
# little, as any term would, but not by enough to pay for its parameters. The bands are widest
# where the rows are few.

# %%
fit.plot()

# %% [markdown]
# ## Real data
#
# A direction has length 1 in the predictors' own units, so standardise them if you mean to compare
# its entries. That is only for reading: unlike R's fit, this one does not depend on the units.

# %%
air = pd.read_csv(Path(__file__).parent / "data" / "airquality.csv").dropna()
ozone = ppr("Ozone ~ Solar.R + Wind + Temp", air, method="joint")
scaled = ozone.update("Ozone ~ scale(Solar.R) + scale(Wind) + scale(Temp)")
print(scaled.summary())
print("Same fit:", np.allclose(scaled.fittedvalues, ozone.fittedvalues))

# %% [markdown]
# One index is enough: ozone is high on hot, still, sunny days. The summary also says that the noise
# is uneven. The fit has noticed that high readings scatter more, and has leant on the others.
#
# ## Two kinds of interval
#
# The confidence interval is for the mean ozone of all such days. The prediction interval is for one
# day, so it adds the noise, and widens where the noise does. It assumes that the noise is normal,
# which is why it can dip below 0.

# %%
days = pd.DataFrame({"Solar.R": 200, "Wind": 8, "Temp": np.arange(55, 106)})
frame = ozone.get_prediction(days).summary_frame()
print(frame.set_axis(days["Temp"]).iloc[::10].round(1).to_string())

figure, ax = plt.subplots(layout="constrained")
for kind, opacity, label in [("obs", 0.15, "one day"), ("mean", 0.35, "the mean")]:
    bounds = frame[f"{kind}_ci_lower"], frame[f"{kind}_ci_upper"]
    ax.fill_between(
        days["Temp"], *bounds, color="C0", alpha=opacity, lw=0, label=f"95% for {label}"
    )
ax.plot(days["Temp"], frame["mean"])
outside = frame["extrapolated"]
ax.plot(days["Temp"][outside], frame["mean"][outside], "x", color="C3", label="extrapolated")
ax.set(xlabel="temperature (°F), at 8 mph and 200 langleys", ylabel="ozone (ppb)")
ax.legend(frameon=False)

# %% [markdown]
# The crosses mark weather that the data never saw. There the intervals are not to be trusted.
#
# ## When only the predictions matter
#
# Real data are seldom a sum of a few ridges, and then many fits are about equally good. Their
# average usually predicts better than any one. Here each fifth of the days is predicted from the
# rest. With 111 days, the order of the two single fits is mostly luck.

# %%
fold = random.permutation(len(air)) % 5
contenders = {
    "R's method, two terms": {"nterms": 2, "max_terms": 5},
    "joint": {"method": "joint"},
    "joint, average of 10": {"method": "joint", "average": 10},
}
for name, options in contenders.items():
    errors = pd.concat(
        air["Ozone"][fold == k]
        - ppr("Ozone ~ .", air[fold != k], **options).predict(air[fold == k])
        for k in range(5)
    )
    print(f"{name:22} held-out mean squared error {np.mean(errors**2):.0f}")

# %% [markdown]
# The price is the story: an average has dozens of terms that mean nothing one by one, so it refuses
# to give standard errors. Its `bootstrap().predict()` still gives intervals for predictions.

# %%
plt.show()
