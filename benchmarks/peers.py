"""The Python packages that do similar work: their time, and their error on held-out rows."""

from collections.abc import Callable, Iterator

import numpy as np
import skpp
import supersmoother

from benchmarks.timing import SEED, best_time, duration, problem, table
from pypoly import ppr, supsmu


def row(size: str, name: str, estimate: Callable[[], np.ndarray], truth: np.ndarray) -> list[str]:
    error = np.mean((estimate() - truth) ** 2)
    return [size, name, duration(best_time(estimate)), f"{error:.3g}"]


def regressions(n: int, p: int) -> Iterator[list[str]]:
    x, y = problem(n + 5000, p)
    fits = {
        "pypoly": lambda: ppr(x[:n], y[:n], nterms=3, max_terms=5),
        "pypoly, joint": lambda: ppr(x[:n], y[:n], method="joint"),
        "projection-pursuit": lambda: skpp.ProjectionPursuitRegressor(r=3).fit(x[:n], y[:n]),
    }
    for name, fit in fits.items():
        yield row(f"{n:,} × {p}", name, lambda fit=fit: fit().predict(x[n:]), y[n:])


def smooths(n: int) -> Iterator[list[str]]:
    random = np.random.default_rng(SEED)
    x = np.sort(random.random(n))
    truth = np.sin(2 * np.pi * (1 - x) ** 2)
    y = truth + x * random.normal(size=n)
    peer = supersmoother.SuperSmoother()
    yield row(f"{n:,}", "pypoly", lambda: supsmu(x, y).y, truth)
    yield row(f"{n:,}", "supersmoother", lambda: peer.fit(x, y, 1.0).predict(x), truth)


def main() -> None:
    headers = ["Data", "Package", "Fit and predict", "Test MSE (noise: 0.09)"]
    table("Regression peers", headers, [*regressions(500, 5), *regressions(5000, 10)])
    headers = ["Points", "Package", "Time", "MSE against the true curve"]
    table("Smoothing peers", headers, [*smooths(1000), *smooths(100_000)])
