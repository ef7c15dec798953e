"""The design of a fit that R made and saved, from what R keeps of its formula."""

from collections.abc import Mapping, Sequence

import numpy as np

from pypoly._core.types import Floats
from pypoly.data.design import Design
from pypoly.data.labels import NA_LEVEL
from pypoly.data.vector import Kind, Vector
from pypoly.errors import FormulaError
from pypoly.formula import matrix, specials, terms
from pypoly.formula.evaluate import Lessons
from pypoly.formula.functions import find_builtin
from pypoly.formula.functions.registry import matched_arguments
from pypoly.formula.recipe import FormulaRecipe
from pypoly.formula.syntax import Node, parse

_KINDS: dict[str, Kind] = {"factor": "factor", "character": "factor", "ordered": "ordered"}
# R's levels and contrasts say all that these do to their first argument.
_RECODERS = {"as_factor", "as_ordered", "droplevels", "relevel", "with_contrast"}
_FACTOR_MAKERS = _RECODERS | {"factor", "ordered", "interaction", "add_na"}


def design_from_r(
    formula: str,
    variables: Sequence[str],
    predvars: Sequence[str],
    classes: Sequence[str],
    xlevels: Mapping[str, Sequence[str | None]],
    contrasts: Mapping[str, str | Floats],
    x_names: Sequence[str],
    y_names: Sequence[str],
) -> Design:
    """A design that codes new data as R's ``predict`` would.

    `formula` has its ``.`` expanded. `variables`, `predvars` and `classes` are the attributes of
    R's terms as text, in R's order and without the response. `xlevels` and `contrasts` go by
    R's labels of the variables; None is the level of missing values.
    """
    order = tuple(variables)
    model = terms.expand(formula, (), specials.TERMS, order)  # R's ppr has no specials
    if len(model.variables) != len(order) + model.has_response:
        raise FormulaError(f"the saved variables are not those of the formula {formula[:80]!r}")
    lessons, texts, used = Lessons(), list(predvars), {}
    for i in model.used:
        at, title = i - model.has_response, model.variables[i].title
        used[i] = _empty_variable(classes[at], xlevels.get(title, ()))
        node = _without_recoders(parse(texts[at])) if used[i].is_factor else parse(texts[at])
        lessons.memories.update(dict.fromkeys(_learners(node, used[i].is_factor)))
        if node.kind == "name" and classes[at] in ("numeric", "logical"):
            lessons.inputs[node.text] = Vector(_input_kind(classes[at]), np.empty(0))
        texts[at] = node.text
    factors = {model.variables[i].title for i, vector in used.items() if vector.is_factor}
    chosen = {name: contrast for name, contrast in contrasts.items() if name in factors}
    layout, names = matrix.plan(model, used, chosen) if used else ((), ())
    if len(names) != len(x_names) or not names:
        raise FormulaError(
            f"the formula gives {len(names)} columns, but the fit has {len(x_names)}"
        )
    recipe = FormulaRecipe(formula, (), layout, lessons, order=order, predvars=tuple(texts))
    return Design(formula, tuple(x_names), tuple(y_names), recipe)


def _input_kind(r_class: str) -> Kind:
    return "logical" if r_class == "logical" else "numeric"


def _empty_variable(r_class: str, levels: Sequence[str | None]) -> Vector:
    """A variable of no rows, which is all that coding needs."""
    if r_class == "logical":
        return Vector("factor", np.empty(0, int), ("FALSE", "TRUE"))
    if r_class in _KINDS:
        labels = tuple(NA_LEVEL if level is None else level for level in levels)
        return Vector(_KINDS[r_class], np.empty(0, int), labels)
    width = r_class.removeprefix("nmatrix.")
    return Vector("numeric", np.empty((0, int(width) if width.isdecimal() else 1)))


def _name(call: Node) -> str:
    return find_builtin(call).function.__name__


def _without_recoders(node: Node) -> Node:
    """``relevel(factor(k), "2")`` as ``k``, which needs no other levels among the new rows."""
    while node.kind == "call":
        arguments = matched_arguments(node)
        is_plain = _name(node) in ("factor", "ordered") and arguments.keys() <= {"x", "ordered"}
        if not (is_plain or _name(node) in _RECODERS):
            break
        node = arguments["object" if "object" in arguments else "x"]
    return node


def _learners(variable: Node, is_factor: bool) -> list[str]:
    """The calls that learn from data, if what they would learn from new rows does no harm."""
    found = []
    for call in _calls(variable):
        builtin, arguments = find_builtin(call), matched_arguments(call)
        if builtin.learns or builtin.summary:
            if not _is_settled(_name(call), arguments, is_factor):
                raise FormulaError(
                    f"R's fit does not hold what {call.label} was in its training data; compute "
                    "that beforehand and fit again"
                )
            found.append(call.text)
    return found


def _calls(node: Node) -> list[Node]:
    """The calls in an expression, but for the ``list`` that holds a polynomial's constants."""
    keywords = node.keywords if node.kind == "call" else (None,) * len(node.children)
    inner = (part for part, key in zip(node.children, keywords, strict=True) if key != "coefs")
    return [node] * (node.kind == "call") + [call for part in inner for call in _calls(part)]


def _is_settled(name: str, given: Mapping[str, Node], is_factor: bool) -> bool:
    match name:
        case "poly":
            return "coefs" in given or ("raw" in given and given["raw"].text in ("TRUE", "T"))
        case "bs" | "ns":
            return "boundary_knots" in given and "df" not in given
        case "scale":
            texts = [given[key].text if key in given else "TRUE" for key in ("center", "scale")]
            return not {"TRUE", "T"}.intersection(texts)
        case "cut":
            return given["breaks"].kind != "number"
    return name in _FACTOR_MAKERS and (is_factor or "levels" in given)
