"""Polynomial components: speed beside live R, how often the fit is perfect, and scaling."""

import json
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from benchmarks.components_data import curved
from benchmarks.timing import SEED, best_time, duration, peak_memory, table
from pypoly import load
from pypoly.components import (
    Pattern,
    expand,
    full_polynomial,
    full_quadratic,
    make_initial,
    polyfit,
    polynomial_one,
    polypca,
)
from reference_outputs.exchange import HERE, dataset, reference, run_r

QUARTIC, QUADRATIC = polynomial_one(4), full_quadratic(2)
least_squares = partial(polypca, method="least_squares")
EXAMPLES = {
    "5": ({"p": 1, "pattern": QUARTIC, "seed": 54321}, "1, powers_of_one(4), 54321"),
    "6": ({"p": 2, "pattern": QUADRATIC, "random": False}, "2, quadratic_in(2), random = FALSE"),
}
R_EXAMPLE = """
source({source}); loadNamespace("optimx")
data <- perfect_data(100, 4, {arguments})
pattern <- list({arguments})[[2]]
start <- as.vector(data$x)
calls <- function() for (i in 1:1000) component_loss(start, data$y, pattern)
call <- min(replicate(5, system.time(calls())[[3]]))
fit <- system.time(loss <- suppressWarnings(fit_by_bfgs(start, data$y, pattern)))[[3]]
c(call / 1000, fit, loss)
"""


def main() -> None:
    polypca(make_initial(100, 4, 2, QUADRATIC).y, QUADRATIC)  # compiles, if need be
    polypca(curved(100, 6, QUADRATIC, 0, noise=0.3), QUADRATIC)
    polyfit(np.arange(9.0), np.eye(9), "x1")
    with warnings.catch_warnings(action="ignore"):
        _examples()
        _perfect_fits()
        _real_data()
        _operations()
        _little_curvature()
        _scaling()


def _examples() -> None:
    fits, calls = [], []
    for name, (arguments, in_r) in EXAMPLES.items():
        ini = make_initial(100, 4, **arguments)
        source = json.dumps(str(HERE / "R" / "components.R"))
        r_call, r_fit, r_loss = run_r(R_EXAMPLE.format(source=source, arguments=in_r))
        start, data = ini.x.ravel("F"), (ini.y, ini.pattern)
        fit = best_time(partial(polypca, *data))
        call = best_time(partial(_thousand_calls, start, *data)) / 1000  # as in R
        began = time.perf_counter()
        literal = minimize(polyfit, start, data, method="BFGS", options={"maxiter": 1500})
        port = time.perf_counter() - began
        total = _total(ini.y)
        fits += [
            [name, "R, `optimx`", f"{r_fit:.2f} s", "1×", f"{r_loss / total:.1e}"],
            [name, "`minimize(polyfit)`", f"{port:.2f} s", f"{r_fit / port:.1f}×",
             f"{literal.fun / total:.1e}"],
            [name, "`polypca`", f"{fit * 1e3:.1f} ms", f"{r_fit / fit:,.0f}×",
             f"{polypca(*data).loss / total:.1e}"],
        ]  # fmt: skip
        calls += [[name, f"{r_call * 1e6:.0f} µs", f"{call * 1e6:.0f} µs", f"{r_call / call:.1f}×"]]
    table("The paper's examples", ["Example", "Method", "Time", "Speed", "Relative loss"], fits)
    table("One evaluation of the loss", ["Example", "R", "`polyfit`", "Speed"], calls)


def _thousand_calls(x: np.ndarray, y: np.ndarray, pattern: Pattern) -> None:
    for _ in range(1000):
        polyfit(x, y, pattern)


def _perfect_fits() -> None:
    mixed, product = Pattern("x1 + x2 + x1^2*x2"), Pattern("x1 + x2 + x1*x2")
    cases = [
        ("`make_initial`", pattern, 4, 100) for pattern in (QUARTIC, QUADRATIC, mixed, product)
    ] + [
        ("curved", pattern, m, 50)
        for pattern, m in [(QUARTIC, 4), (QUADRATIC, 8), (QUADRATIC, 4), (mixed, 4), (product, 4)]
    ]
    rows = []
    for kind, pattern, m, count in cases:
        perfect, times = 0, []
        for seed in range(1000 * (SEED + 1), 1000 * (SEED + 1) + count):
            if kind == "curved":
                y = curved(100, m, pattern, seed)
            else:
                y = make_initial(100, m, pattern.n_components, pattern, seed).y
            began = time.perf_counter()
            perfect += polypca(y, pattern).loss < 1e-20 * _total(y)
            times.append(time.perf_counter() - began)
        rows += [
            [kind, f"`{pattern}`", m, f"{perfect}/{count}", f"{np.median(times) * 1e3:.1f} ms"]
        ]
    table("Perfect fits, n = 100", ["Data", "Pattern", "m", "Perfect", "Median time"], rows)


def _real_data() -> None:
    rows = []
    for case in reference("components")["real_fits"]:
        frame, pattern = dataset(case["data"]).select_dtypes("number"), Pattern(case["pattern"])
        began = time.perf_counter()
        fit = least_squares(frame, pattern, scale=True)
        took = time.perf_counter() - began
        pca = least_squares(frame, pattern.monomials[: pattern.n_components], scale=True)
        losses = [f"{loss / case['total'][0]:.4f}" for loss in (pca.loss, *case["loss"], fit.loss)]
        rows.append([case["data"], f"`{pattern}`", *losses, f"{took:.2f} s"])
    header = ["Data", "Pattern", "PCA", "R, `optimx` (stored)", "Least squares", "Time"]
    table("Relative loss on standardised data", header, rows)


def _operations() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "fit"
        for n, noise in (1000, 0.3), (1000, 1.5), (10_000, 0.3):
            y = curved(n, 10, QUADRATIC, SEED, noise)
            fit = polypca(y, QUADRATIC)
            fit.save(path)
            calls = [
                partial(polypca, y, QUADRATIC),
                partial(least_squares, y, QUADRATIC),
                partial(fit.transform, y),
                lambda: load(path).bse,  # a fit keeps what it has worked out
                lambda: load(path).summary(),
            ]
            rows.append([f"{n:,}", noise, *(duration(best_time(call)) for call in calls)])
    header = ["n", "Noise", "Likelihood", "Least squares", "`transform`", "`bse`", "`summary`"]
    table("Noisy quadratic, m = 10, p = 2", header, rows)


def _little_curvature() -> None:
    rows, rng = [], np.random.default_rng([SEED, 1])
    cases = (
        (polynomial_one(3), 6),
        (QUADRATIC, 10),
        (full_quadratic(3), 20),
        (full_polynomial(2, 3), 12),
    )
    for pattern, m in cases:
        p = pattern.n_components
        loadings = rng.normal(size=(len(pattern), m))
        loadings[p:] *= 0.03
        y = expand(rng.normal(size=(20_000, p)), pattern) @ loadings
        y += 0.5 * rng.normal(size=y.shape)
        times = [best_time(partial(fit, y, pattern)) for fit in (least_squares, polypca)]
        rows.append([p, pattern.degree, m, *map(duration, times)])
    header = ["p", "Degree", "m", "Least squares", "Likelihood"]
    table("20,000 rows with little curvature", header, rows)


def _scaling() -> None:
    rows = []
    for n, p in (100_000, 2), (400_000, 2), (100_000, 3):
        for method in "likelihood", "least_squares":
            code = f"from benchmarks.components import _large_fit; _large_fit({n}, {p}, {method!r})"
            output = subprocess.check_output([sys.executable, "-c", code], cwd=HERE.parent)
            took, megabytes, variance = json.loads(output)
            figures = f"{took:.1f} s", f"{megabytes:.0f} MB", f"{variance:.4f}"
            rows.append([f"{n:,}", p, f"`{method}`", *figures])
    header = ["n", "p", "Method", "Time", "Peak memory", "Residual variance (true 0.09)"]
    table("Noisy quadratic, m = 20", header, rows)


def _large_fit(n: int, p: int, method: str) -> None:
    """One fit, in a process of its own."""
    y = curved(n, 20, full_quadratic(p), SEED, noise=0.3)
    polypca(y[:100], full_quadratic(p), method=method, n_starts=4)  # loads the libraries
    began = time.perf_counter()
    loss = polypca(y, full_quadratic(p), method=method).loss
    took = time.perf_counter() - began
    print(json.dumps([took, peak_memory() / 1e6, loss / (n * (20 - p))]))


def _total(y: np.ndarray) -> float:
    return float(np.sum((y - y.mean(axis=0)) ** 2))
