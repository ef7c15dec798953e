"""ppr beside R's on shapes drawn at random, so that none was tuned to; and cross-validation."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.stats import gmean

from benchmarks.stagewise import fit
from benchmarks.timing import SEED, problem, race, ratio_table
from pypoly import ppr

SMOOTHERS = ["supsmu", "spline", "supsmu", "gcvspline"] * 4
R_LOOP = """
loop <- function() sapply(1:5, function(m) {
  squares <- numeric(length(y))
  for (k in unique(folds)) {
    out <- folds == k
    fit <- ppr(x[!out, ], y[!out], nterms = m, max.terms = max(m, most), sm.method = smoother)
    squares[out] <- (y[out] - predict(fit, x[out, ]))^2
  }
  mean(squares)
})
"""


def drawn_fits() -> Iterator[tuple[Any, ...]]:
    random = np.random.default_rng([SEED, 1])
    for smoother in SMOOTHERS:
        n, p = np.exp(random.uniform(np.log([500, 2]), np.log([30_000, 40]))).round().astype(int)
        tied, weighted, several = map(bool, random.random(3) < [0.25, 0.25, 0.15])
        # R's splines break down on heavy ties.
        yield fit(smoother, int(n), int(p), tied and smoother == "supsmu", weighted, 1 + several)


def cross_validation(smoother: str, n: int, p: int, most: int | None, jobs: int) -> tuple[Any, ...]:
    (x, y), folds = problem(n, p), np.arange(n) % 5
    model = ppr(x, y, nterms=1, max_terms=most, sm_method=smoother)
    times = race(
        lambda: model.cross_validate(5, folds=folds, n_jobs=jobs, progress=False).table["mse"],
        "loop()",
        "result",
        R_LOOP,
        agree=lambda ours, theirs: np.allclose(ours, theirs, rtol=1e-12, atol=0),
        **{"x": x, "y": y, "folds": folds, "most": most or 0, "smoother": smoother},
    )
    notes = [f"max_terms={most or 'nterms'}", f"n_jobs={jobs}"]
    return ", ".join([smoother, f"{n:,} × {p}", *notes]), 15, times


def main() -> None:
    ratios = np.array(ratio_table("Shapes drawn at random", drawn_fits()))
    default = np.array(SMOOTHERS) == "supsmu"
    print(
        f"\nGeometric mean: **{gmean(ratios):.1f}** (target 8); {gmean(ratios[default]):.1f} with "
        f"the super smoother and {gmean(ratios[~default]):.1f} with the splines."
    )
    cases = [
        ("supsmu", 2000, 8, 5, 1),
        ("supsmu", 2000, 8, None, 1),
        ("supsmu", 2000, 8, None, 2),
        ("spline", 1000, 8, None, 1),
    ]
    ratio_table("Five-fold cross-validation of 1 to 5 terms", (cross_validation(*c) for c in cases))
