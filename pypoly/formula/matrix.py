"""R's model matrix without an intercept, as ``ppr`` builds it: its coding, labels and numbers."""

import functools
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pypoly._core.types import Floats
from pypoly.data.labels import NA_LEVEL, numbered
from pypoly.data.suspects import warn_of_twins
from pypoly.data.table import as_column, copy_rows
from pypoly.data.vector import Kind, Vector, listing
from pypoly.errors import ArgumentError, DataError, FormulaError
from pypoly.formula import limits
from pypoly.formula.functions.contrasts import given_contrast, named_contrast
from pypoly.formula.syntax import Node
from pypoly.formula.terms import ExpandedFormula, Term
from pypoly.io.schema import record


@record("formula.block")
@dataclass(frozen=True, eq=False, slots=True)
class Block:
    """The columns that one variable brings to one term.

    A numeric variable has no `levels`. A factor with no `contrast` has an indicator for each of
    its last `width` levels: all of them, or all but the first.
    """

    variable: int
    width: int
    levels: tuple[str, ...] = ()
    contrast: Floats | None = None


Layout = tuple[tuple[Block, ...], ...]  # for each term, the blocks whose product it is


def as_model_variable(vector: Vector, node: Node, rows: np.ndarray | None, trim: bool) -> Vector:
    """Numbers or a factor. Text has only the levels in the rows kept; so has a factor if `trim`."""
    if vector.kind == "numeric":
        return vector
    if vector.kind == "logical":
        return vector.with_levels(("FALSE", "TRUE"))
    levels = vector.take(rows).levels_in_use()
    warn_of_twins(levels, node.title)
    if not vector.is_factor:
        vector = vector.with_levels(levels)
    elif trim and vector.contrast is None:
        vector = vector.with_levels(levels, vector.kind)
    if len(vector.labels) < 2:
        raise DataError(
            f"{node.title!r} needs at least 2 levels to be a predictor; it has "
            f"{listing(vector.labels) or 'none'}"
        )
    if len(vector.labels) > limits.MAX_COLUMNS:
        raise FormulaError(
            f"{node.title!r} has {len(vector.labels):,} levels, past the limit of "
            f"{limits.MAX_COLUMNS:,} columns; is it an identifier?"
        )
    return vector


def plan(
    model: ExpandedFormula, variables: Mapping[int, Vector], contrasts: Mapping[str, Any]
) -> tuple[Layout, tuple[str, ...]]:
    """The blocks of each term, and the labels of all the columns."""
    if matrices := _chosen_contrasts(model, variables, contrasts):
        return _plan(model, variables, matrices)
    return _usual_plan(model, tuple([(v.kind, v.width, v.labels) for v in variables.values()]))


@functools.lru_cache(maxsize=32)
def _usual_plan(
    model: ExpandedFormula, types: tuple[tuple[Kind, int, tuple[str, ...]], ...]
) -> tuple[Layout, tuple[str, ...]]:
    """With the default contrasts, only the types of the variables count."""
    empty = (Vector(kind, np.empty((0, width)), labels) for kind, width, labels in types)
    return _plan(model, dict(zip(model.used, empty, strict=True)), {})


def _plan(
    model: ExpandedFormula, variables: Mapping[int, Vector], matrices: dict[int, Vector]
) -> tuple[Layout, tuple[str, ...]]:
    reductions = _reductions(model, {i for i, vector in variables.items() if vector.is_factor})
    layout, suffixes, width = [], [], 0
    for term in model.predictors:
        coded = [_block(i, variables[i], i in reductions.get(term, ()), matrices) for i in term]
        layout.append(tuple(block for block, _ in coded))
        suffixes.append([labels for _, labels in coded])
        width += math.prod(block.width for block in layout[-1])
        limits.check(width, limits.MAX_COLUMNS, "columns")
    names: list[str] = []
    for term, labels in zip(model.predictors, suffixes, strict=True):
        parts = [
            [model.variables[i].label + s.replace(NA_LEVEL, "NA") for s in own]
            for i, own in zip(term, labels, strict=True)
        ]
        names += (":".join(reversed(each)) for each in itertools.product(*reversed(parts)))
    return tuple(layout), tuple(names)


@functools.lru_cache(maxsize=32)
def spans(layout: Layout) -> tuple[range, ...]:
    """The columns of each term."""
    widths = (math.prod(block.width for block in blocks) for blocks in layout)
    ends = itertools.accumulate(widths, initial=0)
    return tuple(itertools.starmap(range, itertools.pairwise(ends)))


def _reductions(model: ExpandedFormula, factors: set[int]) -> dict[Term, set[int]]:
    """For each term, the factors that are coded by contrasts rather than by all their levels.

    Fixed terms are coded as beside an intercept, all the linear ones as one model. Bare terms have
    no intercept to stand for a base level, so their very first factor keeps all its levels.
    """
    if not factors:
        return {}
    reductions = _beside_intercept(model.terms, factors)
    bare = (term for term in model.predictors if term in reductions)
    if first := next((term for term in bare if factors.intersection(term)), None):
        reductions[first].discard(min(factors.intersection(first)))
    linear = [term for s in model.specials if s.node.value == "linear" for term in s.terms]
    for terms in (*(special.terms for special in model.specials), sorted(linear, key=len)):
        reductions |= _beside_intercept(terms, factors)
    return reductions


def _beside_intercept(terms: Sequence[Term], factors: set[int]) -> dict[Term, set[int]]:
    """A factor gets contrasts if the term without it lies within an earlier term."""
    covered: set[Term] = {()}
    reductions = {}
    for term in terms:
        margins = {i: tuple(other for other in term if other != i) for i in term}
        reductions[term] = {i for i in factors.intersection(term) if margins[i] in covered}
        covered.update([term, *margins.values()])  # terms come in order of size
    return reductions


def _chosen_contrasts(
    model: ExpandedFormula, variables: Mapping[int, Vector], contrasts: Mapping[str, Any]
) -> dict[int, Vector]:
    matrices = {i: v.contrast for i, v in variables.items() if v.contrast is not None}
    factors = {
        model.variables[i].title: i for i in variables if contrasts and variables[i].is_factor
    }
    for name, choice in contrasts.items():
        if name not in factors:
            raise ArgumentError(
                f"contrasts names {name!r}, which is not a factor of the model; the factors are "
                f"{listing(list(factors)) or 'none'}"
            )
        levels = variables[factors[name]].labels
        try:
            if isinstance(choice, str):
                matrices[factors[name]] = named_contrast(choice, levels)
            else:
                matrices[factors[name]] = given_contrast(as_column(choice, name), levels)
        except (FormulaError, DataError) as error:
            raise ArgumentError(f"contrasts for {name!r}: {error}") from None
    return matrices


def _block(
    variable: int, vector: Vector, reduced: bool, contrasts: dict[int, Vector]
) -> tuple[Block, Sequence[str]]:
    """A variable's block, and what its columns add to its label."""
    if not vector.is_factor:
        labels = ("",) if vector.width == 1 else vector.labels or numbered(vector.width)
        return Block(variable, vector.width), labels
    if reduced and variable not in contrasts and vector.kind == "ordered":
        contrasts[variable] = named_contrast("poly", vector.labels)
    if reduced and variable in contrasts:
        contrast = contrasts[variable]
        block = Block(variable, contrast.width, vector.labels, contrast.data)
        return block, contrast.labels or numbered(contrast.width)
    return Block(variable, len(vector.labels) - reduced, vector.labels), vector.labels[reduced:]


def fill(
    layout: Layout, variable: Callable[[int], Vector], rows: np.ndarray | None, x: Floats
) -> None:
    """Write the terms' columns into `x`, with NaN in those that a missing value feeds."""
    for blocks, span in zip(layout, spans(layout), strict=True):
        out = x[:, span.start : span.stop]
        if len(blocks) == 1:
            _fill_block(blocks[0], variable(blocks[0].variable), rows, out)
        else:
            _fill_product(blocks, variable, rows, out)


def read_back(block: Block, columns: Floats) -> Vector | None:
    """The variable that a main effect's columns were built from; None if they do not say."""
    if not block.levels:
        return Vector("numeric", columns if block.width > 1 else columns[:, 0])
    coding = (
        np.eye(len(block.levels))[:, -block.width :] if block.contrast is None else block.contrast
    )
    if len(np.unique(coding, axis=0)) < len(coding):
        return None
    nearest = (2 * columns @ coding.T - np.square(coding).sum(axis=1)).argmax(axis=1)
    return Vector("factor", nearest, block.levels)


def _fill_product(
    blocks: Sequence[Block], variable: Callable[[int], Vector], rows: np.ndarray | None, out: Floats
) -> None:
    """Products of the blocks' columns, taken from the left; the first block varies fastest."""
    width = blocks[0].width
    _fill_block(blocks[0], variable(blocks[0].variable), rows, out[:, :width])
    for block in blocks[1:]:
        factor = np.empty((len(out), block.width), order="F")
        _fill_block(block, variable(block.variable), rows, factor)
        for j in reversed(range(block.width)):  # the product so far is overwritten last
            np.multiply(out[:, :width], factor[:, j, None], out=out[:, j * width : (j + 1) * width])
        width *= block.width


def _fill_block(block: Block, vector: Vector, rows: np.ndarray | None, out: Floats) -> None:
    if not block.levels:
        copy_rows(vector.data, rows, out)
        return
    factor = vector.take(rows)
    if block.contrast is None:
        wanted = np.arange(len(block.levels) - block.width, len(block.levels))
        np.equal(
            factor.data, wanted.astype(factor.data.dtype)[:, None], out=out.T, casting="unsafe"
        )
    else:
        np.take(block.contrast.T, factor.data, axis=1, out=out.T, mode="clip")
    if not factor.is_clean():
        out[factor.missing()] = np.nan
