"""Summaries of a column, ``rank`` and ``scale``, which keep their training values; and ``cumsum``.

R adds in long double and in row order, and doing the same here gives its bits.
"""

import math

import numpy as np
import pandas as pd

from pypoly._core.types import Floats
from pypoly.data.vector import Vector, numeric
from pypoly.errors import DataError, FormulaError
from pypoly.formula.functions.elementwise import level_numbers
from pypoly.formula.functions.factors import as_factor
from pypoly.formula.functions.registry import Memory, builtin


def quantiles(values: Floats, probabilities: Floats) -> Floats:
    """Hyndman and Fan's seventh definition, of values with none missing."""
    if not len(values):
        return np.full(len(probabilities), np.nan)
    ordered = np.sort(values)
    place = 1 + (len(values) - 1) * probabilities
    low, high = ordered[np.floor(place).astype(int) - 1], ordered[np.ceil(place).astype(int) - 1]
    share = place - np.floor(place)
    return np.where(low == high, low, (1 - share) * low + share * high)


def _total(values: np.ndarray) -> np.longdouble:
    return np.cumsum(values, dtype=np.longdouble)[-1] if len(values) else np.longdouble(0)


def _mean(values: Floats) -> float:
    first = _total(values) / len(values)
    if not np.isfinite(first):
        return float(first)
    return float(first + _total(values.astype(np.longdouble) - first) / len(values))


def _values(vectors: tuple[Vector, ...], na_rm: bool) -> Floats:
    values = np.concatenate([vector.numbers().ravel("F") for vector in vectors])
    return values[~np.isnan(values)] if na_rm else values


@builtin("sum", summary=True)
def sum_(*x: Vector, na_rm: bool = False) -> Vector:
    return numeric(sum(float(_total(_values((part,), na_rm))) for part in x))


@builtin("cumsum")
def cumsum(x: Floats) -> Vector:
    return numeric(np.cumsum(x, dtype=np.longdouble).astype(float))


@builtin("mean", summary=True, keeps_unit=True)
def mean(x: Vector, *, na_rm: bool = False) -> Vector:
    return numeric(_mean(_values((x,), na_rm)))


@builtin("var", summary=True)
def var(x: Floats, *, na_rm: bool = False) -> Vector:
    values = _values((numeric(x),), na_rm)
    if len(values) < 2:
        return numeric(math.nan)
    deviations = values.astype(np.longdouble) - _mean(values)
    return numeric(float(_total(deviations * deviations) / (len(values) - 1)))


@builtin("sd", summary=True)
def sd(x: Floats, na_rm: bool = False) -> Vector:
    return numeric(np.sqrt(var(x, na_rm=na_rm).data))


@builtin("min", summary=True, keeps_unit=True)
def min_(*x: Vector, na_rm: bool = False) -> Vector:
    return numeric(_values(x, na_rm).min(initial=math.inf))


@builtin("max", summary=True, keeps_unit=True)
def max_(*x: Vector, na_rm: bool = False) -> Vector:
    return numeric(_values(x, na_rm).max(initial=-math.inf))


@builtin("range", summary=True, keeps_unit=True)
def range_(*x: Vector, na_rm: bool = False) -> Vector:
    return numeric(np.concatenate([min_(*x, na_rm=na_rm).data, max_(*x, na_rm=na_rm).data]))


@builtin("median", summary=True, keeps_unit=True)
def median(x: Vector, na_rm: bool = False) -> Vector:
    values = np.sort(_values((x,), na_rm))
    if not len(values) or np.isnan(values[-1]):
        return numeric(math.nan)
    return numeric(_mean(values[(len(values) - 1) // 2 : len(values) // 2 + 1]))


@builtin("quantile", summary=True, keeps_unit=True)
def quantile(x: Vector, probs: Floats | None = None, na_rm: bool = False) -> Vector:
    values = _values((x,), na_rm)
    probs = np.linspace(0, 1, 5) if probs is None else probs
    if np.isnan(values).any():
        raise DataError("there are missing values; add na.rm = TRUE")
    if not ((probs >= 0) & (probs <= 1)).all():
        raise FormulaError("probs must be from 0 to 1")
    return numeric(quantiles(values, probs))


@builtin("length", summary=True)
def length(x: Vector) -> Vector:
    return numeric(x.data.size)


@builtin("rank")
def rank(x: Vector, *, ties_method: str = "average", memory: Memory) -> Vector:
    """Each value's place among the training values. As in R, missing ones come last, in turn."""
    if x.is_coded:
        x = level_numbers(as_factor(x, memory=memory))
    values = x.numbers().ravel("F")
    if "sorted" not in memory:
        memory["sorted"] = np.sort(values)
    before = np.searchsorted(memory["sorted"], values, "left")
    through = np.searchsorted(memory["sorted"], values, "right")
    in_turn = before + 1 + pd.Series(values).groupby(values, dropna=False).cumcount().to_numpy()
    ranks = {"average": (before + 1 + through) / 2, "min": before + 1, "max": through}
    ranks["first"] = in_turn
    if ties_method not in ranks:
        raise FormulaError(f"ties.method must be one of {', '.join(ranks)}")
    return numeric(np.where(np.isnan(values), in_turn, ranks[ties_method]))


@builtin("scale", "standardize")
def scale(
    x: Vector, center: Vector | None = None, scale: Vector | None = None, *, memory: Memory
) -> Vector:
    values = x.numbers().reshape(len(x), x.width)
    if not memory:
        present = [column[~np.isnan(column)] for column in values.T]
        means = np.array([_total(column) / len(column) for column in present], float)
        centers = _chosen(center, means, 0, "center")
        squares = [np.square(column - at) for column, at in zip(present, centers, strict=True)]
        spreads = np.sqrt([float(_total(part)) / max(len(part) - 1, 1) for part in squares])
        memory["center"], memory["scale"] = centers, _chosen(scale, spreads, 1, "scale")
        if not memory["scale"].all():
            raise DataError("a constant column cannot be scaled")
    if x.width != len(memory["center"]):
        raise DataError(f"the model was fitted on {len(memory['center'])} columns, not {x.width}")
    return numeric((values - memory["center"]) / memory["scale"], x.labels)


@builtin("center")
def center(x: Vector, *, memory: Memory) -> Vector:
    return scale(x, scale=numeric(np.ones(x.width)), memory=memory)


def _chosen(argument: Vector | None, estimates: Floats, neutral: float, name: str) -> Floats:
    """The numbers that TRUE, FALSE or a vector stands for."""
    if argument is None:
        return estimates
    if argument.kind == "logical" and argument.data.size == 1:
        return estimates if argument.data.item() else np.full(len(estimates), float(neutral))
    if argument.data.size != len(estimates):
        raise FormulaError(f"{name} must be TRUE, FALSE or one number for each column")
    return argument.numbers().flatten()
