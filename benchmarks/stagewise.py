"""ppr on arrays, beside R's. Both sides' times include the fitted values."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.timing import SEED, problem, race, ratio_table
from pypoly import ppr

FITS = [  # smoother, rows, columns, whether tied
    ("supsmu", 500, 1, False),
    ("supsmu", 500, 2, False),
    ("supsmu", 500, 5, False),
    ("supsmu", 500, 4, True),
    ("supsmu", 10_000, 4, True),
    ("supsmu", 10_000, 5, False),
    ("supsmu", 10_000, 50, False),
    ("supsmu", 100_000, 10, False),
    ("spline", 500, 5, False),
    ("spline", 10_000, 10, False),
    ("gcvspline", 500, 5, False),
    ("gcvspline", 10_000, 10, False),
]
LEAST = 3  # the target for any fit of 500 rows or more


def race_fit(x: np.ndarray, y: np.ndarray, **options: Any) -> tuple[float, float]:
    options = {"nterms": 2, "max_terms": 4} | options
    arguments = ", ".join(f"{name.replace('_', '.')} = {name}" for name in options)
    call, inputs = f"ppr(x, y, {arguments})", {"x": x, "y": y, **options}
    return race(lambda: ppr(**inputs).fittedvalues, call, "fitted(result)", **inputs)


def fit(
    smoother: str, n: int, p: int, tied: bool = False, weighted: bool = False, q: int = 1
) -> tuple[Any, ...]:
    x, y = problem(n, p, q)
    options = {"weights": np.random.default_rng(SEED).uniform(0.5, 2, n)} if weighted else {}
    notes = ["tied"] * tied + ["weights"] * weighted + [f"{q} responses"] * (q > 1)
    label = ", ".join([smoother, f"{n:,} × {p}", *notes])
    return label, LEAST, race_fit(x.round() if tied else x, y, sm_method=smoother, **options)


def variations() -> Iterator[tuple[Any, ...]]:
    yield fit("supsmu", 500, 3, tied=True, weighted=True)
    yield fit("supsmu", 1000, 8, weighted=True)
    yield fit("supsmu", 1000, 8, q=3)
    for name, value in {"optlevel": 3, "bass": 5, "span": 0.25}.items():
        yield (
            f"supsmu, 1,000 × 8, {name}={value}",
            LEAST,
            race_fit(*problem(1000, 8), **{name: value}),
        )


def main() -> None:
    ratio_table("Fits to arrays", [fit(*row) for row in FITS] + list(variations()))
