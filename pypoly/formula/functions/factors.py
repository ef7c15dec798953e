"""Making and rearranging factors. Levels found in the training data are kept for prediction."""

import itertools
import math

import numpy as np

from pypoly._core.types import Floats
from pypoly.data.labels import NA_LEVEL, numbered
from pypoly.data.vector import Kind, Vector, coded, listing
from pypoly.errors import DataError, FormulaError
from pypoly.formula import limits
from pypoly.formula.functions.elementwise import common_length, level_numbers
from pypoly.formula.functions.registry import Evaluate, Memory, builtin
from pypoly.formula.syntax import Node


@builtin("factor")
def factor(
    x: Vector,
    levels: Vector | None = None,
    labels: Vector | None = None,
    exclude: Node | None = None,
    ordered: bool | None = None,
    *,
    memory: Memory,
    evaluate: Evaluate,
) -> Vector:
    """Unless `exclude` has NA, as it does by default, missing values are a level."""
    kind: Kind = "ordered" if (x.kind == "ordered" if ordered is None else ordered) else "factor"
    unwanted = {NA_LEVEL}
    if exclude is not None:
        unwanted = (
            set() if exclude.text == "NULL" else set(_strings(_named_gaps(evaluate(exclude))))
        )
    if NA_LEVEL not in unwanted:
        x = _named_gaps(x.with_levels(x.levels_in_use()))
    if levels is None:
        x = _in_use(x, kind, memory)
    names = x.labels if levels is None else _distinct(_strings(_named_gaps(levels)))
    result = x.with_levels(tuple(name for name in names if name not in unwanted), kind)
    return result if labels is None else _relabelled(result, _strings(labels))


def _in_use(x: Vector, kind: Kind, memory: Memory) -> Vector:
    """A factor of the levels that the training data have."""
    if "levels" not in memory:
        memory["levels"] = x.levels_in_use()
    return x.with_known_levels(memory["levels"], kind)


def _named_gaps(x: Vector) -> Vector:
    """`x` with one more label, the last, for its missing values."""
    x = x if x.is_factor else x.as_text()
    codes = np.where(x.data < 0, len(x.labels), x.data.astype(int))
    return coded(x.kind, codes, (*x.labels, NA_LEVEL), x.name)


@builtin("addNA")
def add_na(x: Vector, ifany: bool = False, *, memory: Memory) -> Vector:
    x = as_factor(x, memory=memory)
    if "added" not in memory:
        memory["added"] = not (ifany and x.is_clean())
    return _named_gaps(x) if memory["added"] else x


@builtin("ordered")
def ordered(
    x: Vector,
    levels: Vector | None = None,
    labels: Vector | None = None,
    exclude: Node | None = None,
    *,
    memory: Memory,
    evaluate: Evaluate,
) -> Vector:
    return factor(x, levels, labels, exclude, True, memory=memory, evaluate=evaluate)


@builtin("as.factor")
def as_factor(x: Vector, *, memory: Memory) -> Vector:
    return x if x.is_factor else _in_use(x, "factor", memory)


@builtin("as.ordered")
def as_ordered(x: Vector, *, memory: Memory) -> Vector:
    return x if x.kind == "ordered" else _in_use(x, "ordered", memory)


@builtin("droplevels")
def droplevels(x: Vector, *, memory: Memory) -> Vector:
    return _in_use(x, "ordered" if x.kind == "ordered" else "factor", memory)


@builtin("relevel")
def relevel(x: Vector, ref: Vector, *, memory: Memory) -> Vector:
    if x.kind not in ("factor", "text"):  # text is what pandas reads where R once read a factor
        raise FormulaError("x must be a factor that is not ordered")
    x = as_factor(x, memory=memory)
    first = x.labels[level_position(ref, x.labels)]
    return x.with_levels((first, *(level for level in x.labels if level != first)))


def level_position(chosen: Vector, levels: tuple[str, ...]) -> int:
    """The position of one level, given by name or by its number from 1."""
    if chosen.data.size == 1:
        if chosen.is_coded and (name := _strings(chosen)[0]) in levels:
            return levels.index(name)
        if chosen.kind == "numeric" and chosen.data.item() in range(1, len(levels) + 1):
            return int(chosen.data.item()) - 1
    raise FormulaError(f"the level must be one of {listing(levels)}, or its number from 1")


@builtin("interaction")
def interaction(
    *x: Vector, drop: bool = False, sep: str = ".", lex_order: bool = False, memory: Memory
) -> Vector:
    factors = [as_factor(part, memory=memory.setdefault(str(i), {})) for i, part in enumerate(x)]
    crossed = cross(factors, sep, lex_order)
    return _in_use(crossed, "factor", memory) if drop else crossed


def cross(factors: list[Vector], separator: str, first_slowest: bool) -> Vector:
    """The factor whose levels are all the combinations of these factors' levels."""
    limits.check(math.prod(len(f.labels) or 1 for f in factors), limits.MAX_COLUMNS, "levels")
    step = 1 if first_slowest else -1
    codes = np.zeros(common_length(*factors), int)
    for part in factors[::step]:
        codes = np.where((codes < 0) | (part.data < 0), -1, codes * len(part.labels) + part.data)
    combinations = itertools.product(*(part.labels for part in factors[::step]))
    return coded("factor", codes, [separator.join(levels[::step]) for levels in combinations])


@builtin("cut")
def cut(
    x: Floats,
    breaks: Floats,
    labels: Vector | None = None,
    include_lowest: bool = False,
    right: bool = True,
    dig_lab: int = 3,
    ordered_result: bool = False,
    *,
    memory: Memory,
) -> Vector:
    if not memory:
        memory["breaks"] = _even_breaks(x, breaks[0]) if len(breaks) == 1 else np.sort(breaks)
    breaks = memory["breaks"]
    limits.check(len(breaks) - 1, limits.MAX_COLUMNS, "levels")
    if len(breaks) < 2 or not (breaks[:-1] < breaks[1:]).all():
        raise FormulaError("the breaks must be distinct numbers")
    codes = np.searchsorted(breaks, x, "left" if right else "right") - 1
    codes[codes == len(breaks) - 1] = -1
    if include_lowest:
        codes[x == breaks[0 if right else -1]] = 0 if right else len(breaks) - 2
    names = _interval_names(breaks, right, include_lowest, dig_lab)
    result = Vector("ordered" if ordered_result else "factor", codes, names)
    if labels is not None and labels.kind == "logical" and labels.data.tolist() == [0]:
        return level_numbers(result)
    if labels is not None and len(labels) != len(names):
        raise FormulaError(f"there are {len(labels)} labels for {len(names)} intervals")
    return result if labels is None else _relabelled(result, _strings(labels))


def _even_breaks(x: Floats, count: float) -> Floats:
    """Equal intervals over the range, whose ends move out by a thousandth of it."""
    if not count >= 2:
        raise FormulaError("there must be at least 2 intervals")
    limits.check(count, limits.MAX_COLUMNS, "levels")
    low, high = np.fmin.reduce(x, initial=np.inf), np.fmax.reduce(x, initial=-np.inf)
    if not 0 < high - low < math.inf:
        raise DataError("x must vary, and be finite, to be cut into equal intervals")
    breaks = low + np.arange(int(count) + 1) * ((high - low) / int(count))
    breaks[[0, -1]] = low - (high - low) / 1000, high + (high - low) / 1000
    return breaks


def _interval_names(breaks: Floats, right: bool, closed: bool, digits: int) -> tuple[str, ...]:
    for precision in range(min(max(digits, 1), 17), 18):
        ends = [f"{end + 0.0:.{precision}g}".replace("inf", "Inf") for end in breaks.tolist()]
        if len(set(ends)) == len(ends):
            break
    ends = [" Inf" if end == "Inf" else end for end in ends]
    names = [f"({a},{b}]" if right else f"[{a},{b})" for a, b in itertools.pairwise(ends)]
    if closed and right:
        names[0] = "[" + names[0][1:]
    elif closed:
        names[-1] = names[-1][:-1] + "]"
    return tuple(names)


def _strings(vector: Vector) -> tuple[str, ...]:
    text = vector.as_text()
    if text.missing().any():
        raise FormulaError("a level or label is missing")
    return tuple(text.labels[code] for code in text.data)


def _distinct(levels: tuple[str, ...]) -> tuple[str, ...]:
    if len(set(levels)) < len(levels):
        raise FormulaError("a level is repeated")
    return levels


def _relabelled(factor: Vector, labels: tuple[str, ...]) -> Vector:
    count = len(factor.labels)
    if len(labels) == 1 and count > 1:
        labels = numbered(count, labels[0])
    if len(labels) != count:
        raise FormulaError(f"there are {len(labels)} labels for {count} levels")
    return coded(factor.kind, factor.data, labels, factor.name)
