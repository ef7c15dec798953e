"""Contrast matrices: the default ones, those of ``contrasts=``, and ``C()``."""

from dataclasses import replace

import numpy as np

from pypoly.data.labels import numbered
from pypoly.data.vector import Vector, numeric
from pypoly.errors import FormulaError
from pypoly.formula import limits
from pypoly.formula.functions.factors import as_factor, level_position
from pypoly.formula.functions.registry import Evaluate, Memory, builtin
from pypoly.formula.syntax import Node

_FAMILIES = ("treatment", "SAS", "sum", "helmert", "poly")
_MAX_POLYNOMIAL_LEVELS = 95  # R's limit


def named_contrast(name: str, levels: tuple[str, ...], base: int | None = None) -> Vector:
    """One of R's ``contr.*`` matrices. `base` is the level that treatment coding leaves out."""
    family, count = name.removeprefix("contr."), len(levels)
    if family not in _FAMILIES:
        known = ", ".join(f"contr.{family}" for family in _FAMILIES)
        raise FormulaError(f"unknown contrast {name!r}; there are {known}")
    if count < 2:
        raise FormulaError("contrasts need at least 2 levels")
    if base is not None and family != "treatment":
        raise FormulaError("only treatment contrasts have a base level")
    limits.check_matrix(count, count)
    if family in ("treatment", "SAS"):
        base = count - 1 if family == "SAS" else base or 0
        return numeric(np.delete(np.eye(count), base, axis=1), levels[:base] + levels[base + 1 :])
    if family == "poly":
        limits.check(count, _MAX_POLYNOMIAL_LEVELS, "levels for polynomial contrasts")
    from formulaic.transforms.contrasts import ContrastsRegistry

    coding = getattr(ContrastsRegistry, family)().get_coding_matrix(list(range(count)))
    return numeric(coding.to_numpy(dtype=float), list(coding.columns) if family == "poly" else ())


def given_contrast(matrix: Vector, levels: tuple[str, ...]) -> Vector:
    """A private copy of a user's matrix, checked against the levels."""
    values = np.array(matrix.numbers()).reshape(len(matrix), matrix.width)
    if len(values) != len(levels) or not 0 < matrix.width < len(levels):
        raise FormulaError(
            f"a contrast matrix for {len(levels)} levels needs {len(levels)} rows and fewer "
            f"columns, not {len(values)} by {matrix.width}"
        )
    if not np.isfinite(values).all():
        raise FormulaError("a contrast matrix must be finite")
    return numeric(values, matrix.labels)


def _register(name: str) -> None:
    @builtin(name)
    def contrast(n: int, base: Vector | None = None) -> Vector:
        limits.check(n, limits.MAX_COLUMNS, "levels")
        levels = numbered(n)
        return named_contrast(name, levels, None if base is None else level_position(base, levels))


for _family in _FAMILIES:
    _register(f"contr.{_family}")


@builtin("C")
def with_contrast(
    object: Vector,
    contr: Node | None = None,
    how_many: int | None = None,
    *,
    base: Vector | None = None,
    memory: Memory,
    evaluate: Evaluate,
) -> Vector:
    factor = as_factor(object, memory=memory.setdefault("factor", {}))
    if "contrast" not in memory:
        contrast = _requested(contr, factor, base, how_many is not None, evaluate)
        wanted = len(factor.labels) - 1 if how_many is None else how_many
        if not 0 < wanted <= contrast.width:
            raise FormulaError(
                f"how.many must be from 1 to the contrast's {contrast.width} columns"
            )
        memory["contrast"] = numeric(contrast.data[:, :wanted], contrast.labels[:wanted])
    return replace(factor, contrast=memory["contrast"])


def _requested(
    spec: Node | None, factor: Vector, base: Vector | None, trimmed: bool, evaluate: Evaluate
) -> Vector:
    """The matrix that C's second argument asks for, in R's words or in statsmodels'."""
    levels, spec = factor.labels, None if spec is None or spec.text == "NULL" else spec
    name = "poly" if factor.kind == "ordered" else "treatment"
    if spec is not None:
        name = spec.value if spec.kind in ("name", "string", "call") else ""
    if name in ("Treatment", "Sum", "Helmert", "Poly") and spec is not None:
        return named_contrast(name.lower(), levels, _reference(spec, levels, evaluate))
    if spec is not None and (spec.kind == "call" or name.removeprefix("contr.") not in _FAMILIES):
        if spec.kind == "string":
            return named_contrast(name, levels)
        return given_contrast(evaluate(spec), levels)
    # R's columns are numbered whenever it has to call the function itself.
    called = (
        trimmed
        or base is not None
        or (spec is not None and spec.kind == "name" and name not in _FAMILIES)
    )
    position = None if base is None else level_position(base, numbered(len(levels)))
    return named_contrast(name, numbered(len(levels)) if called else levels, position)


def _reference(spec: Node, levels: tuple[str, ...], evaluate: Evaluate) -> int | None:
    """The level in ``Treatment(reference=...)``: a level itself, or else a position from 0."""
    if not spec.children:
        return None
    if spec.keywords not in ((None,), ("reference",)):
        raise FormulaError(f"{spec.label} can take only a reference level")
    value = evaluate(spec.children[0])
    code = value.with_levels(levels).data
    if code.size == 1 and code.item() >= 0:
        return code.item()
    return level_position(value if value.is_coded else numeric(value.data + 1), levels)
