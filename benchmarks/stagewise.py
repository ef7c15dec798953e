"""ppr on arrays, beside R's. Both sides' times include the fitted values."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.stats import gmean

from benchmarks.timing import SEED, problem, race, ratio_table
from pypoly import ppr

FITS = [  # smoother, rows, columns, whether tied, target
    ("supsmu", 500, 5, False, 2),
    ("supsmu", 500, 4, True, 2),
    ("supsmu", 10_000, 4, True, 2),
    ("supsmu", 100_000, 4, True, 2),
    ("supsmu", 10_000, 5, False, 3),
    ("supsmu", 10_000, 20, False, 6),
    ("supsmu", 100_000, 10, False, 6),
    ("supsmu", 10_000, 50, False, 8),
    *[
        (smoother, n, p, False, 6)
        for smoother in ("spline", "gcvspline")
        for n, p in [(500, 5), (10_000, 10), (100_000, 10)]
    ],
]


def race_fit(x: np.ndarray, y: np.ndarray, **options: Any) -> tuple[float, float]:
    options = {"nterms": 2, "max_terms": 4} | options
    arguments = ", ".join(f"{name.replace('_', '.')} = {name}" for name in options)
    call, inputs = f"ppr(x, y, {arguments})", {"x": x, "y": y, **options}
    return race(lambda: ppr(**inputs).fittedvalues, call, "fitted(result)", **inputs)


def fit(smoother: str, n: int, p: int, tied: bool, target: float) -> tuple[Any, ...]:
    x, y = problem(n, p)
    label = f"{smoother}, {n:,} × {p}" + (", tied" if tied else "")
    return label, target, race_fit(x.round() if tied else x, y, sm_method=smoother)


def variations() -> Iterator[tuple[Any, ...]]:
    for n in (1000, 10_000):
        x, y = problem(n, 8)
        weights = np.random.default_rng(SEED).uniform(0.5, 2, n)
        yield f"three responses, {n:,} × 8", 2.5, race_fit(*problem(n, 8, 3))
        yield f"weights, {n:,} × 8", 2.5, race_fit(x, y, weights=weights)
        yield f"optlevel=3, {n:,} × 8", 2.5, race_fit(x, y, optlevel=3)


def main() -> None:
    ratios = ratio_table("Fits to arrays", (fit(*row) for row in FITS))
    print(f"\nGeometric mean: **{gmean(ratios):.1f}** (target 5).")
    ratio_table("Options", variations())
