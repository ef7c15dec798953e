"""Summary tables of polynomial component analysis."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pypoly._core.types import Floats
from pypoly.report.summary import Summary

_COLUMNS = 4  # of loadings in one table, so that it fits a terminal
_CLEAR, _WORTHWHILE = 2.0, 0.005  # a gain's least multiple of its error, and least share


class Tabulated(NamedTuple):
    """The estimates of either method."""

    coef: Floats  # terms × variables, with any intercepts first
    monomials: list[str]
    names: pd.Index
    uniquenesses: Floats | None
    nobs: int
    components: int


class HeldOut(NamedTuple):
    """Errors on held-out cells as shares of the variance: the linear model's, then any other's."""

    mse: Floats
    by_variable: Floats
    se: float  # of the difference


class LatentReport(NamedTuple):
    """A likelihood fit, for components of variance 1."""

    estimates: Tabulated
    errors: Floats | None
    correlations: Floats | None
    total: Floats  # sums of squares by variable
    left: Floats
    held_out: HeldOut | None


def summarise_least_squares(
    title: str,
    estimates: Tabulated,
    total: Floats,
    left: Floats,
    pca: Floats,
    size: float,
    facts: Mapping[str, Any],
) -> Summary:
    """The loadings, and each variable's sums of squares (in units of `size`) beside PCA's."""
    columns = {
        "Residual SS": left * size * size,
        "R-squared": _explained(left, total),
        "Linear PCA": _explained(pca, total),
    }
    notes = [_pattern(estimates.monomials), "The loadings are for scores of length 1."]
    if estimates.uniquenesses is not None:
        notes.append("Residual SS and R-squared count the unique factors as unexplained.")
    if len(estimates.monomials) > estimates.components:
        notes.append("With free scores a curve beats PCA even on linear data: that is no evidence.")
    header = _header(estimates, total, left)
    header["Linear PCA R-squared"] = float(_explained(pca.sum(), total.sum()))
    tables = _by_term("Loadings", estimates.coef, estimates.monomials, estimates.names)
    return Summary(title, header | dict(facts), tables | _by_variable(estimates, columns), notes)


def summarise_latent(title: str, report: LatentReport, facts: Mapping[str, Any]) -> Summary:
    """The standardised loadings with their errors, and the verdict of the held-out cells."""
    estimates, held_out = report.estimates, report.held_out
    labels = estimates.monomials, estimates.names
    tables = _by_term("Standardised loadings", estimates.coef, *labels)
    if report.errors is not None:
        tables |= _by_term("Standard errors", report.errors, *labels)
    if report.correlations is not None:
        names = [f"x{a + 1}" for a in range(estimates.components)]
        tables["Correlations of the components"] = pd.DataFrame(report.correlations, names, names)
    header = _header(estimates, report.total, report.left)
    columns = {"R-squared": _explained(report.left, report.total)}
    notes = [_pattern(estimates.monomials), "The loadings are for components of variance 1."]
    if held_out is None:
        notes.append("There are too few rows or cells to hold any out.")
    else:
        for label, mse, shares in zip(
            ["Held-out", "Linear held-out"],
            held_out.mse[::-1],
            held_out.by_variable[::-1],
            strict=False,
        ):
            header[f"{label} R-squared"], columns[label] = float(1 - mse), 1 - shares
        notes.append("Held-out R-squared is for cells predicted from the rest of an unseen row.")
        notes += _verdict(held_out)
    return Summary(title, header | dict(facts), tables | _by_variable(estimates, columns), notes)


def summarise_simulation(y: Floats, b: Floats, monomials: list[str], p: int, seed: int) -> Summary:
    """The true loadings `b` of simulated data, and the variables `y` that they make."""
    n, m = y.shape
    names = pd.Index([f"y{j + 1}" for j in range(m)])
    header = {"No. observations": n, "Variables": m, "Components": p}
    header |= {"Monomials": len(monomials), "Intercept": len(b) > len(monomials), "Seed": seed}
    variables = pd.DataFrame(y, columns=names).agg(["mean", "std", "min", "max"]).T
    tables = _by_term("Loadings", b.astype(int), monomials, names) | {"Variables": variables}
    return Summary("Data with a Perfect Fit", header, tables, [_pattern(monomials)])


def _verdict(held_out: HeldOut) -> list[str]:
    if len(held_out.mse) == 1:
        return []
    linear, curved = np.maximum(held_out.mse, 1e-9)
    ratio = f"its held-out error is {curved / linear:.3f} of the linear"
    figures = [f"model's, with a standard error of {held_out.se / linear:.3f}."]
    if linear - curved > max(_CLEAR * held_out.se, _WORTHWHILE * linear):
        advice = "A further linear component may do as well: compare with cross_validate()."
        return [f"The curvature is real: {ratio}", *figures, advice]
    return [f"No clear evidence of curvature: {ratio}", *figures]


def _header(estimates: Tabulated, total: Floats, left: Floats) -> dict[str, Any]:
    return {
        "No. observations": estimates.nobs,
        "Variables": len(estimates.names),
        "Components": estimates.components,
        "Monomials": len(estimates.monomials),
        "R-squared": float(_explained(left.sum(), total.sum())),
    }


def _pattern(monomials: list[str]) -> str:
    return "Pattern: " + " + ".join(monomials)


def _by_variable(estimates: Tabulated, columns: dict[str, Floats]) -> dict[str, pd.DataFrame]:
    if estimates.uniquenesses is not None:
        columns = columns | {"Uniqueness": estimates.uniquenesses}
    return {"Fit by variable": pd.DataFrame(columns, estimates.names)}


def _by_term(
    title: str, coef: np.ndarray, monomials: list[str], names: pd.Index
) -> dict[str, pd.DataFrame]:
    terms = ["Intercept"] * (len(coef) - len(monomials)) + monomials
    table = pd.DataFrame(coef.T, names, terms)
    if len(terms) <= _COLUMNS:
        return {title: table}
    parts = np.array_split(np.arange(len(terms)), -(-len(terms) // _COLUMNS))
    return {
        f"{title} ({number} of {len(parts)})": table.iloc[:, part]
        for number, part in enumerate(parts, 1)
    }


def _explained(residual: Floats, total: Floats) -> Floats:
    """R-squared; NaN, which prints as a blank, for a constant variable."""
    return 1 - residual / np.where(total > 0, total, np.nan)
