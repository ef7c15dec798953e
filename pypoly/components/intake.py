"""Whether the data can bear a pattern, and the scale on which they are fitted."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pypoly._core.types import Floats, Ints
from pypoly.components.basis import basis_of
from pypoly.components.least_squares.solver import is_linear
from pypoly.components.likelihood.quadrature import MAX_COMPONENTS
from pypoly.components.tables import check_rows
from pypoly.data import ModelData
from pypoly.errors import ArgumentError, DataError

MAX_UNKNOWNS = 1500
MAX_UNIQUE_VARIABLES = 500
MAX_DEGREE, MAX_MONOMIALS, MAX_LOADINGS = 10, 1000, 10_000  # of a curved likelihood fit


class Standardised(NamedTuple):
    """data = center + spread * size * y, where y has a sum of squares of 1 per complete row."""

    y: Floats
    center: Floats
    spread: Floats
    size: float


def counted(rows: ModelData) -> Floats | None:
    """How many times each row counts. Weights that average under 1 are relative ones."""
    if rows.weights is None:
        return None
    shares = rows.weights / rows.weights.max()
    weights = np.maximum(rows.weights, shares / shares[shares > 0].mean())
    if weights.max() > 1e12:
        raise ArgumentError("weights count rows, and may be up to 1e12; divide them by their mean")
    return weights


def standardise(
    data: Floats, weights: Floats | None, names: Sequence[str], intercept: bool, each: str | None
) -> Standardised:
    """Centre and scale the data. `each` names the option that scales each variable apart."""
    (n, m), seen = data.shape, ~np.isnan(data)
    w, complete = np.ones(n) if weights is None else weights, bool(seen.all())
    seen &= (w > 0)[:, None]
    if max(np.fmax.reduce(data, None), -np.fmin.reduce(data, None)) > (1e300 if each else 1e140):
        raise DataError("the data are too large for their squares to be summed; rescale them")
    shares = w / w.sum()
    observed = np.ones(m) if complete else shares @ seen
    # By way of an observed value, so that a constant column becomes exactly 0.
    center = data[seen.argmax(axis=0), np.arange(m)] * intercept
    y = np.subtract(data, center, order="C", out=np.zeros((n, m)), where=seen)
    if intercept:
        mean = shares @ y / observed
        center += mean
        np.subtract(y, mean, out=y, where=seen)
    peaks = np.maximum(y.max(axis=0), -y.min(axis=0))
    if not peaks.any():
        raise DataError("every variable is constant, so there is nothing to fit")
    if each and not peaks.all():
        raise DataError(f"{names[peaks.argmin()]!r} is constant, so {each} cannot standardise it")
    y /= np.where(peaks > 0, peaks, 1.0)
    sizes = peaks * np.sqrt(np.einsum("i,ij,ij->j", shares, y, y) / observed)
    counts = observed * w.sum()
    spread = sizes * np.sqrt(counts / np.maximum(counts - 1, counts / 2)) if each else np.ones(m)
    size = math.hypot(*(sizes / spread))
    np.subtract(data, center, out=y)
    y /= spread * size
    return Standardised(y, center, spread, size)


def check_cells(rows: ModelData) -> None:
    """Refuse a row or a column with nothing in it."""
    seen = ~np.isnan(rows.x)
    counts = (seen if rows.weights is None else seen[rows.weights > 0]).sum(axis=0)
    if counts.min() < 2 <= len(seen):
        name, cells = rows.design.x_names[counts.argmin()], ("no", "only one")[counts.min()]
        raise DataError(f"{name!r} has {cells} observed cell in the rows that count; leave it out")
    check_filled(seen, rows.index)


def check_filled(seen: np.ndarray, labels: Sequence[object]) -> None:
    """Refuse a row with no observed cell."""
    empty = np.flatnonzero(~seen.any(axis=1))
    if len(empty):
        others = f", nor have {len(empty) - 1:,} more" if len(empty) > 1 else ""
        row = list(labels[empty[0] : empty[0] + 1])[0]  # noqa: RUF015
        raise DataError(f"row {row!r} has no observed cell{others}; leave such rows out")


def check_size(y: Floats, powers: Ints, unique: bool, likelihood: bool) -> None:
    """Refuse a model that the rows `y` cannot determine, or that is past a limit."""
    (n, m), (q, p) = y.shape, powers.shape
    if not powers.any(axis=0).all():
        raise ArgumentError(f"the pattern uses x{p} but not x{powers.any(axis=0).argmin() + 1}")
    if m <= p:
        raise DataError(
            f"the model needs more variables than components, but m = {m} and p = {p}: "
            "with m <= p it is not identified"
        )
    check_rows(n, m, q, unique and not likelihood)
    if unique and m > MAX_UNIQUE_VARIABLES:
        raise DataError(f"unique=True takes up to {MAX_UNIQUE_VARIABLES} variables, not {m:,}")
    if is_linear(powers):
        return
    if min(m, q) * q > MAX_UNKNOWNS:
        raise ArgumentError(
            f"the pattern is too large: {q} terms for {m:,} variables make {min(m, q) * q:,} "
            f"unknowns in each step, and the limit is {MAX_UNKNOWNS:,}"
        )
    if likelihood:
        _check_integrable(m, powers)
    if len(np.unique(y[:, 0])) < q and (distinct := len(np.unique(np.nan_to_num(y), axis=0))) < q:
        raise DataError(f"too few distinct rows: {q} terms need {q}, but there are {distinct}")


def _check_integrable(m: int, powers: Ints) -> None:
    basis, (q, p) = basis_of(powers), powers.shape

    def limit(what: str, size: int, most: int) -> None:
        if size > most:
            raise ArgumentError(
                f"the pattern is too large for the likelihood: {what} is {size:,}, and the limit "
                f'is {most:,}; method="least_squares" takes more'
            )

    limit("the number of components of a curved pattern", p, MAX_COMPONENTS)
    limit("its degree", int(basis.degrees.max()), MAX_DEGREE)
    limit("the number of terms times the number of variables", q * m, MAX_LOADINGS)
    products = np.unique((powers[:, None] + powers) @ (2 * MAX_DEGREE + 1) ** np.arange(p))
    limit("the number of distinct products of two terms", len(products), MAX_MONOMIALS)
