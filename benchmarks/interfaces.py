"""Formulas, prediction and supsmu beside R's; and the results' methods on their own."""

import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.timing import durations, problem, race, ratio_table, table
from pypoly import load, ppr, supsmu
from reference_outputs.exchange import dataset

R_DATA = "library(MASS); rock <- transform(rock, area1 = area / 10000, peri1 = peri / 10000)\n"


def formula_call(name: str, formula: str, target: float) -> tuple[Any, ...]:
    frame = dataset(name)
    if name == "rock":
        frame = frame.assign(area1=frame["area"] / 10000, peri1=frame["peri"] / 10000)
    times = race(
        lambda: ppr(formula, frame, nterms=2, max_terms=5).fittedvalues,
        f"ppr({formula}, data = {name}, nterms = 2, max.terms = 5)",
        "fitted(result)",
        R_DATA,
    )
    return f"formula call on {name}", target, times


def prediction(n: int, target: float) -> tuple[Any, ...]:
    formula, names = "y ~ a + b + c + d + log(abs(e))", list("abcde")
    x, y = problem(2000, 5)
    fit = ppr(formula, pd.DataFrame(x, columns=names).assign(y=y), nterms=3)
    new = pd.DataFrame(problem(n, 5)[0], columns=names)
    setup = f"""
        colnames(x) <- colnames(new) <- letters[1:5]; new <- as.data.frame(new)
        fit <- ppr({formula}, data = data.frame(x, y), nterms = 3)
    """
    times = race(lambda: fit.predict(new), "predict(fit, new)", "result", setup, x=x, y=y, new=new)
    return f"predict through a formula, n = {n:,}", target, times


def smooth(n: int, digits: int | None = None) -> tuple[Any, ...]:
    x, y = problem(n, 1)
    x = x[:, 0] if digits is None else x[:, 0].round(digits)
    times = race(lambda: supsmu(x, y).y, "supsmu(x, y)", "result$y", x=x, y=y)
    return f"supsmu, n = {n:,}" + ("" if digits is None else ", tied"), 2, times


def methods(n: int, path: Path) -> list[str]:
    x, y = problem(n, 8)
    fit = ppr(x, y, nterms=3)
    calls = [
        lambda: ppr(x, y, nterms=3),
        lambda: ppr(x, y, nterms=3, sm_method="loclin"),
        lambda: fit.predict(x),
        lambda: str(fit.summary()),
        lambda: fit.save(path),
        lambda: load(path),
    ]
    return [f"{n:,} × 8", *durations(calls)]


def main() -> None:
    races = [
        formula_call("rock", "log(perm) ~ area1 + peri1 + shape", 1.5),
        formula_call("Boston", "medv ~ .", 3),
        prediction(1, 1),
        prediction(1_000_000, 3),
        *map(smooth, (100, 1000, 10_000, 1_000_000)),
        smooth(100, 1),
        smooth(100_000, 2),
    ]
    ratio_table("Formulas, prediction and supsmu", races)
    with tempfile.TemporaryDirectory() as folder:
        rows = [methods(n, Path(folder) / "fit.pypoly") for n in (1000, 10_000)]
    table("Methods", ["Data", "ppr", "with loclin", "predict", "summary", "save", "load"], rows)
