"""Summary tables of polynomial component analysis."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pypoly._core.types import Floats
from pypoly.report.summary import Summary

_COLUMNS = 4  # of loadings in one table, so that it fits a terminal


def summarise_fit(
    title: str, estimates: Any, y: Floats, resid: Floats, facts: Mapping[str, Any]
) -> Summary:
    """The loadings, and the fit to the data `y` beside that of as many linear components."""
    p = len(estimates.components)
    centred = y - y.mean(axis=0) * estimates.intercept
    size = np.abs(centred).max() or 1.0
    left, values, right = np.linalg.svd(centred / size, full_matrices=False)
    linear = centred / size - (left[:, :p] * values[:p]) @ right[:p]
    total, ours, pca = (np.sum(part**2, axis=0) for part in (centred / size, resid / size, linear))
    by_variable = pd.DataFrame(
        {
            "Residual SS": ours * size * size,
            "R-squared": _explained(ours, total),
            "Linear PCA": _explained(pca, total),
        },
        index=estimates.names,
    )
    notes = [f"Pattern: {estimates.pattern}", "The loadings are for scores with X'X = I."]
    if estimates.d is not None:
        by_variable["Uniqueness"] = np.asarray(estimates.uniquenesses)
        notes.append("Residual SS and R-squared count the unique factors as unexplained.")
    header = {
        "No. observations": len(y),
        "Variables": y.shape[1],
        "Components": p,
        "Monomials": len(estimates.pattern),
        "R-squared": float(_explained(ours.sum(), total.sum())),
        "Linear PCA R-squared": float(_explained(pca.sum(), total.sum())),
        **facts,
    }
    tables = _loadings(estimates.coef, estimates.pattern.names, estimates.names)
    return Summary(title, header, tables | {"Fit by variable": by_variable}, notes)


def summarise_simulation(data: Any) -> Summary:
    """The true loadings of simulated data, and the variables that they make."""
    n, m = data.y.shape
    names = pd.Index([f"y{j + 1}" for j in range(m)])
    header = {"No. observations": n, "Variables": m, "Components": data.px.shape[1]}
    header |= {"Monomials": len(data.pattern), "Intercept": data.intercept, "Seed": data.seed}
    variables = pd.DataFrame(data.y, columns=names).agg(["mean", "std", "min", "max"]).T
    tables = _loadings(data.b.astype(int), data.pattern.names, names) | {"Variables": variables}
    return Summary("Data with a Perfect Fit", header, tables, [f"Pattern: {data.pattern}"])


def _loadings(coef: np.ndarray, monomials: list[str], names: pd.Index) -> dict[str, pd.DataFrame]:
    terms = ["Intercept"] * (len(coef) - len(monomials)) + monomials
    table = pd.DataFrame(coef.T, names, terms)
    if len(terms) <= _COLUMNS:
        return {"Loadings": table}
    parts = np.array_split(np.arange(len(terms)), -(-len(terms) // _COLUMNS))
    return {
        f"Loadings ({number} of {len(parts)})": table.iloc[:, part]
        for number, part in enumerate(parts, 1)
    }


def _explained(residual: Floats, total: Floats) -> Floats:
    """R-squared; NaN, which prints as a blank, for a constant variable."""
    return 1 - residual / np.where(total > 0, total, np.nan)
