"""The joint method's tests and effects: level, power and coverage by simulation, and their time.

``python -m benchmarks.inference PART...`` runs some of `PARTS`.
"""

import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.signal import lfilter
from scipy.special import expit, ndtr

from benchmarks.timing import SEED, duration, problem, table
from pypoly import ppr
from reference_outputs.exchange import run_r

RUNS = 400
NULLS = ["near", "square", "loud", "skewed", "kind"]
FORMULA = "y ~ curve + line + " + " + ".join(NULLS)
MEANS: dict[str, Callable[[Any], Any]] = {
    "gaussian": lambda eta: eta,
    "binomial": lambda eta: expit(eta - 0.5),
    "poisson": lambda eta: np.exp(0.7 + eta / 2),
    "negative_binomial": lambda eta: np.exp(0.7 + eta / 2),
}
GLMS = {
    "gaussian": sm.families.Gaussian(),
    "binomial": sm.families.Binomial(),
    "poisson": sm.families.Poisson(),
    "negative_binomial": sm.families.NegativeBinomial(alpha=0.5),
}
CLUSTERS = 40

R_ADDITIVE = """
suppressMessages(library(mgcv))
sapply(seq_len(ncol(y)), function(run) {
  d <- data.frame(y = y[, run], a = a[, run], b = b[, run], c = c[, run], e = e[, run])
  summary(gam(y ~ s(a) + s(b) + s(c) + s(e), get(family), d, method = "REML"))$s.pv[1]
})
"""


class Study(NamedTuple):
    """A curve, a weak line and five null variables. Counts are negative binomial, with theta 2.

    `near` has a correlation of 0.8 with `curve`, and `square` is its square plus noise. Uneven
    noise grows with `loud`. `kind` has four levels, one of them rare. In clusters, `loud` and
    `kind` belong to the cluster; in time, the numbers and the noise are AR(1) at 0.6.
    """

    family: str
    n: int
    rows: str = "even"  # or "uneven", "clustered", "in time"
    truth: str = "curved"  # or "straight", "pure noise"
    average: int | None = None

    def __str__(self) -> str:
        notes = [self.rows] * (self.rows != "even") + [self.truth] * (self.truth != "curved")
        notes += [f"average of {self.average}"] * bool(self.average)
        return ", ".join([self.family, f"n = {self.n:,}", *notes])

    @property
    def signal(self) -> bool:
        return self.truth != "pure noise"

    def mean(self, d: pd.DataFrame) -> np.ndarray:
        """The slope of `line` gives a GLM a power of about 0.6."""
        slope = {"gaussian": 2.4, "binomial": 5.6}.get(self.family, 4.8) / np.sqrt(self.n)
        slope *= 1.4 if self.rows == "in time" else 1
        curve = d["curve"]
        if self.truth == "curved":
            curve = np.sin(1.5 * curve) + 0.3 * (curve**2 - 1)
        return np.asarray(MEANS[self.family](self.signal * (curve + slope * d["line"])))

    def draw(self, random: np.random.Generator) -> pd.DataFrame:
        n, z = self.n, random.normal(size=(8, self.n))
        kind = random.permutation(np.repeat(list("abcd"), [14, 14, 8, 4]))
        group = random.integers(CLUSTERS, size=n)
        if self.rows == "in time":
            z = lfilter([0.8], [1, -0.6], z)
        if self.rows == "clustered":
            z[4], z[6] = z[4, group], (z[6] + z[7, group]) / np.sqrt(2)
        d = pd.DataFrame({"curve": z[0], "line": 0.3 * z[0] + 0.95 * z[1], "group": group})
        d["near"], d["square"] = 0.8 * z[0] + 0.6 * z[2], z[0] ** 2 + z[3]
        d["loud"], d["skewed"], d["kind"] = z[4], np.exp(z[5]), kind[group]
        mean = self.mean(d)
        if self.family == "gaussian":
            d["y"] = mean + z[6] * (np.exp(z[4] / 2 - 0.25) if self.rows == "uneven" else 1)
        elif self.family == "binomial":
            d["y"] = (ndtr(z[6]) < mean).astype(float)
        else:
            d["y"] = random.poisson(mean * random.gamma(2, 0.5, n)).astype(float)
        return d

    def fit(self, d: pd.DataFrame) -> Any:
        errors = {"clustered": {"groups": "group"}, "in time": {"cov_type": "HAC"}}
        options = {"family": self.family, "average": self.average, **errors.get(self.rows, {})}
        return ppr(FORMULA, d, method="joint", **options)

    def glm_pvalues(self, d: pd.DataFrame) -> pd.Series:
        """The tests of a GLM with a slope for each column."""
        x = pd.get_dummies(d[["curve", "line", *NULLS]], drop_first=True, dtype=float)
        model = sm.GLM(d["y"], x.assign(one=1.0), GLMS[self.family])
        options = {
            "even": {} if self.family == "binomial" else {"scale": "X2"},
            "uneven": {"scale": "X2"},  # it does not depend on `line`
            "clustered": {"cov_type": "cluster", "cov_kwds": {"groups": d["group"]}},
            "in time": {"cov_type": "HAC", "cov_kwds": {"maxlags": 10, "use_correction": True}},
        }
        return model.fit(use_t=True, **options[self.rows]).pvalues

    def margins(self, d: pd.DataFrame, labels: pd.Index) -> pd.Series:
        """The true marginal effects, over these rows."""
        truth = pd.Series(0.0, labels)
        for name in ("curve", "line"):
            above, below = (self.mean(d.assign(**{name: d[name] + h})) for h in (1e-4, -1e-4))
            truth[name] = np.mean(above - below) / 2e-4
        return truth

    def along(self, d: pd.DataFrame, name: str, grid: Any) -> np.ndarray:
        """The true effect of a variable, over these rows."""
        rows = {key: d[key].to_numpy() for key in ("curve", "line")}
        values = self.mean(rows | {name: np.asarray(grid)[:, None]})
        return np.broadcast_to(values.mean(axis=-1), len(grid))


STUDIES = [
    Study("gaussian", 100),
    Study("gaussian", 2000),
    Study("gaussian", 100, "uneven"),
    Study("binomial", 100),
    Study("binomial", 500),
    Study("poisson", 100),
    Study("poisson", 500),
    Study("negative_binomial", 200),
    Study("gaussian", 400, "clustered"),
    Study("binomial", 400, "clustered"),
    Study("gaussian", 300, "in time"),
    Study("gaussian", 150, average=3),
    Study("gaussian", 100, truth="pure noise"),
    Study("binomial", 100, truth="pure noise"),
    Study("poisson", 100, truth="pure noise"),
    Study("binomial", 2000, truth="pure noise"),
    Study("gaussian", 100, truth="straight"),
    Study("binomial", 100, truth="straight"),
    Study("poisson", 100, truth="straight"),
]


def trial(study: Study, d: pd.DataFrame, fit: Any) -> dict[str, Any]:
    """The p-values of one fit, and whether its intervals hold the truth."""
    glm = study.glm_pvalues(d)
    found = dict(fit.anova()["pvalue"], glm=glm["line"], glm_null=np.mean(glm[NULLS[:-1]] < 0.05))
    limits = fit.get_margeff().conf_int()
    held = study.margins(d, limits.index).between(limits["lower"], limits["upper"])
    found |= {f"margin {name}": value for name, value in held.items()}
    for name in ("curve", "line", "near") if study.signal else ("line",):
        frame = fit.effect(name, values=np.linspace(*d[name].quantile([0.01, 0.99]), 12)).frame
        truth = pd.Series(study.along(d, name, frame[name]))
        for kind, summary in [("mean_ci", np.mean), ("simultaneous", np.all)]:
            inside = truth.between(frame[f"{kind}_lower"], frame[f"{kind}_upper"])
            found[f"{kind} {name}"] = summary(inside)
    return found


def simulate(study: Study, runs: int = RUNS) -> pd.DataFrame:
    random = np.random.default_rng([SEED, STUDIES.index(study)])
    samples = (study.draw(random) for _ in range(runs))
    return pd.DataFrame([trial(study, d, study.fit(d)) for d in samples], dtype=float)


def level_row(study: Study, runs: pd.DataFrame) -> list[str]:
    nulls = runs[NULLS + ([] if study.signal else ["curve", "line"])]
    rejected, ours, glm = (nulls < 0.05).mean(), *(runs[["line", "glm"]] < 0.05).mean()
    power = [f"{ours:.3f}", f"{glm:.3f}", f"{ours / glm:.2f}"] if study.signal else [""] * 3
    worst = f"{rejected.max():.3f} ({rejected.idxmax()})"
    return [
        f"{rejected.mean():.3f}",
        worst,
        f"{np.mean(nulls.to_numpy() < 0.001):.4f}",
        *power,
        f"{runs['glm_null'].mean():.3f}",
    ]


def coverage_row(runs: pd.DataFrame) -> list[str]:
    shares = runs.mean()
    margins = shares.filter(like="margin ")
    real = margins[["margin curve", "margin line"]]
    bands = [shares.get(f"simultaneous {name}", np.nan) for name in ("curve", "line", "near")]
    figures = [*real, margins.drop(real.index).mean(), shares.filter(like="mean_ci").mean(), *bands]
    return ["" if np.isnan(figure) else f"{figure:.3f}" for figure in figures]


def studies() -> None:
    report({study: simulate(study) for study in STUDIES})


def report(results: dict[Study, pd.DataFrame]) -> None:
    rows = [[study, *level_row(study, runs)] for study, runs in results.items()]
    rows.append(["Target", "0.07", "", "0.005", "", "", "0.85", ""])
    headers = [
        "Nulls at 5%",
        "The worst",
        "Nulls at 0.1%",
        "Power",
        "GLM's",
        "Ratio",
        "GLM's nulls",
    ]
    table(f"anova(): shares rejected in {RUNS} runs", ["Simulation", *headers], rows)
    rows = [[study, *coverage_row(runs)] for study, runs in results.items()]
    rows.append(["Target", *["0.92 to 0.98"] * 7])
    headers = ["Slope: curve", "line", "nulls", "Pointwise", "Simultaneous: curve", "line", "null"]
    table(f"Effects: coverage of 95% limits in {RUNS} runs", ["Simulation", *headers], rows)


def interaction() -> None:
    rows = []
    for family, n, size in [("gaussian", 100, 0.7), ("binomial", 300, 1.0)]:
        random = np.random.default_rng([SEED, n])
        x = random.normal(size=(4, n, RUNS))
        mean = MEANS[family](size * x[0] * x[1])
        y = (
            mean + random.normal(size=mean.shape)
            if family == "gaussian"
            else random.binomial(1, mean)
        )
        fits = (ppr(x[..., k].T, y[:, k], method="joint", family=family) for k in range(RUNS))
        ours = np.array([fit.anova()["pvalue"] for fit in fits]) < 0.05
        theirs = run_r(R_ADDITIVE, y=y * 1.0, family=family, **dict(zip("abce", x, strict=True)))
        shares = ours[:, 0].mean(), np.mean(theirs < 0.05), ours[:, 2:].mean()
        rows.append([f"{family}, n = {n}, {size:g} a b", *(f"{share:.3f}" for share in shares)])
    headers = ["Simulation", "a, by anova()", "a, by mgcv's additive fit", "Two null variables"]
    table(f"A pure interaction: shares rejected at 5% in {RUNS} runs", headers, rows)


def times() -> None:
    def steps(n: int, p: int) -> list[float]:
        x, y = problem(n, p)
        marks = [time.perf_counter()]
        fit = ppr(x, y, method="joint")
        for call in (list, lambda: str(fit.summary()), fit.get_margeff, lambda: fit.effect("x1")):
            call()
            marks.append(time.perf_counter())
        return list(np.diff(marks))

    steps(100, 3)  # compiles and imports
    rows = []
    for n, p, repeats in [(1000, 10, 5), (100_000, 20, 1), (2000, 200, 1)]:
        took = np.min([steps(n, p) for _ in range(repeats)], axis=0)
        rows.append([f"{n:,} × {p}", *map(duration, took), f"{took[1] / took[0]:.2f}", 3])
    headers = ["Data", "ppr", "summary", "get_margeff", "effect", "summary / ppr", "Target"]
    table("The time of tests and effects", headers, rows)


PARTS = {"times": times, "interaction": interaction, "studies": studies}


def main(parts: Any = PARTS) -> None:
    for part in parts:
        PARTS[part]()


if __name__ == "__main__":
    main(sys.argv[1:] or PARTS)
