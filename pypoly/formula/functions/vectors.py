"""Building, converting and subscripting vectors and matrices."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pypoly._core.numerals import read_number
from pypoly._core.types import Floats, Ints
from pypoly.data.labels import is_plain_number
from pypoly.data.table import side_by_side, suggestion
from pypoly.data.vector import Vector, coded, listing, logical, numeric
from pypoly.errors import FormulaError, warn
from pypoly.formula import limits
from pypoly.formula.functions.elementwise import combine, common_length, level_numbers
from pypoly.formula.functions.registry import builtin
from pypoly.formula.syntax import Node


@builtin("I", "identity", "as.matrix", "offset")
def identity(x: Vector) -> Vector:
    return x


@builtin("c", keeps_unit=True)
def concatenate(*parts: Vector) -> Vector:
    limits.check(sum(part.data.size for part in parts), limits.MAX_CELLS, "values")
    if any(part.is_factor for part in parts):
        raise FormulaError("factors cannot be joined; use as.character() or as.numeric()")
    if not any(part.is_coded for part in parts):
        values = np.concatenate([part.data.ravel("F") for part in parts])
        return Vector("logical" if {p.kind for p in parts} == {"logical"} else "numeric", values)
    codes, labels = [], list[str]()
    for text in map(Vector.as_text, parts):
        codes.append(np.where(text.data < 0, -1, text.data.astype(int) + len(labels)))
        labels += text.labels
    return coded("text", np.concatenate(codes), labels)


@builtin("cbind")
def cbind(*parts: Vector, call: Node) -> Vector:
    limits.check_matrix(common_length(*parts), sum(part.width for part in parts))
    if len(parts) < len(call.children) or 0 == min(map(len, parts)) < max(map(len, parts)):
        raise FormulaError("an argument is empty")
    labels: list[str] = []
    for part, node, keyword in zip(parts, call.children, call.keywords, strict=True):
        if part.data.ndim == 2:
            labels += part.labels or [""] * part.width
        else:
            labels.append(keyword or (node.value if node.kind == "name" else ""))
    blocks = [level_numbers(part) if part.is_factor else part for part in parts]
    values = side_by_side(blocks)
    kind = parts[0].kind if {part.kind for part in parts} == {"logical"} else "numeric"
    return Vector(kind, values, tuple(labels) if any(labels) else ())


@builtin("ifelse", "np.where", keeps_unit=True)
def ifelse(test: Floats, yes: Vector, no: Vector) -> Vector:
    if common_length(numeric(test), yes, no) != len(test) or yes.width * no.width != 1:
        raise FormulaError("yes and no must each be one value, or as long as the test")
    # As in R, a factor loses its labels, and a branch that is never taken has no say in the type.
    yes, no = (level_numbers(part) if part.is_factor else part for part in (yes, no))
    takes_yes, takes_no = np.abs(test) > 0, test == 0
    nothing = logical(np.array([np.nan]))
    yes, no = (yes if takes_yes.any() else nothing), (no if takes_no.any() else nothing)
    pool = concatenate(yes, no, nothing)
    rows = np.arange(len(test))
    from_no = np.where(takes_no, len(yes) + rows % max(len(no), 1), len(pool) - 1)
    return pool.take(np.where(takes_yes, rows % max(len(yes), 1), from_no))


@builtin("as.numeric", "as.double")
def as_numeric(x: Vector) -> Vector:
    if x.is_factor:
        return level_numbers(x)
    if x.kind != "text":
        return numeric(x.numbers().ravel("F"))
    words = [label for label in x.levels_in_use() if not is_plain_number(label)]
    if words:
        warn(f"as.numeric() takes {listing(words)} for missing values")
    values = (read_number(label) if is_plain_number(label) else math.nan for label in x.labels)
    return numeric(np.array([*values, math.nan])[x.data])


@builtin("as.integer")
def as_integer(x: Vector) -> Vector:
    whole = combine(lambda v: np.where(abs(v) < 2**31, np.trunc(v) + 0.0, np.nan), as_numeric(x))
    return replace(whole, integer=True)


@builtin("as.logical")
def as_logical(x: Floats) -> Vector:
    return logical(x != 0, np.isnan(x))


@builtin("as.character")
def as_character(x: Vector) -> Vector:
    return x.as_text()


@builtin("numeric")
def zeros(length: int = 0) -> Vector:
    limits.check(length, limits.MAX_SEQUENCE, "values in a sequence")
    return numeric(np.zeros(max(length, 0)))


@builtin("as.vector")
def as_vector(x: Vector) -> Vector:
    return x.as_text() if x.is_coded else Vector(x.kind, x.data.ravel("F"))


def matrix_product(left: Vector, right: Vector) -> Vector:
    """``left %*% right``, summed in order so that no row depends on the others."""
    a, b = left.numbers(), right.numbers()
    a = a if a.ndim == 2 else a[None, :] if len(a) == len(b) else a[:, None]
    b = b if b.ndim == 2 else b[:, None] if len(b) == a.shape[1] else b[None, :]
    if a.shape[1] != len(b):
        raise FormulaError(f"{a.shape[1]:,} columns cannot be multiplied by {len(b):,} rows")
    limits.check_matrix(len(a), b.shape[1])
    limits.check(a.size * b.shape[1], 10 * limits.MAX_CELLS, "products in %*%")
    product = np.zeros((len(a), b.shape[1]), order="F")
    for column, row in zip(a.T, b, strict=True):
        product += column[:, None] * row
    return numeric(product, right.labels)


def colon(start: Vector, stop: Vector) -> Vector:
    """``start:stop``."""
    if start.data.size != 1 or stop.data.size != 1:
        raise FormulaError("inside a call ':' joins two numbers or two factors; '*' multiplies")
    first, last = start.numbers().item(), stop.numbers().item()
    if not math.isfinite(last - first):
        raise FormulaError("a sequence needs finite ends")
    return _progression(first, math.copysign(1, last - first), abs(last - first) + 1e-10)


def _progression(start: float, step: float, steps: float) -> Vector:
    limits.check(steps, limits.MAX_SEQUENCE, "values in a sequence")
    return numeric(start + np.arange(int(steps) + 1) * step)


@builtin("seq")
def seq(from_: float, to: float, by: float | None = None, length_out: int | None = None) -> Vector:
    if length_out is not None:
        if by is not None or length_out < 2:
            raise FormulaError("length.out must be 2 or more, and cannot go with by")
        inner = _progression(from_, (to - from_) / (length_out - 1), length_out - 2)
        return numeric(np.append(inner.data, to))
    if by is None:
        return colon(numeric(from_), numeric(to))
    if by == 0 or (to - from_) / by < 0:
        raise FormulaError("by must lead from the start to the end")
    values = _progression(from_, by, (to - from_) / by + 1e-10).data
    return numeric(np.minimum(values, to) if by > 0 else np.maximum(values, to))


@builtin("rep")
def rep(x: Vector, times: int = 1, *, each: int = 1) -> Vector:
    if min(times, each) < 1 or x.data.ndim != 1:
        raise FormulaError("x must be a vector, and times and each at least 1")
    limits.check(max(len(x), 1) * times * each, limits.MAX_SEQUENCE, "values in a sequence")
    return x.take(np.tile(np.repeat(np.arange(len(x)), each), times))


def subscript(x: Vector, subscripts: Sequence[Vector | None]) -> Vector:
    """``x[rows]`` or ``x[rows, columns]``; None stands for all."""
    if len(subscripts) == 1 and x.width == 1:
        x = x if x.data.ndim == 1 else Vector(x.kind, x.data[:, 0])
        return x.take(positions(subscripts[0], len(x)))
    if len(subscripts) != x.data.ndim:
        raise FormulaError("a vector takes one subscript, and a matrix two, as in x[, 1]")
    rows, columns = positions(subscripts[0], len(x)), positions(subscripts[1], x.width, x.labels)
    limits.check_matrix(len(rows), len(columns))
    if len(columns) == 1:
        return Vector(x.kind, x.data[rows, columns[0]])
    labels = tuple(x.labels[column] for column in columns) if x.labels else ()
    return Vector(x.kind, x.data[np.ix_(rows, columns)], labels)


def positions(chosen: Vector | None, size: int, names: Sequence[str] = ()) -> Ints:
    """Zero-based positions for an R subscript: a mask, names, numbers from 1, or minus those."""
    if chosen is None:
        return np.arange(size)
    if chosen.missing().any():
        raise FormulaError("a subscript has missing values")
    if chosen.kind == "text":
        wanted = [chosen.labels[code] for code in chosen.data]
        for name in set(wanted).difference(names):
            raise FormulaError(f"there is no column {name!r}{suggestion(name, names)}")
        return np.array([names.index(name) for name in wanted], int)
    values = np.trunc(chosen.numbers().ravel())
    if chosen.kind == "logical":
        if len(values) not in (1, size):
            raise FormulaError(f"a mask has {len(values):,} values for {size:,} rows or columns")
        return np.flatnonzero(np.broadcast_to(values, size))
    if not (((values >= 1) & (values <= size)).all() or ((values <= -1) & (values >= -size)).all()):
        raise FormulaError(f"subscripts count from 1 to {size:,}, or are all negative to leave out")
    picked = np.abs(values).astype(int) - 1
    return np.delete(np.arange(size), picked) if (values < 0).any() else picked
