"""The calls that are not variables but instructions to the joint method, and their arguments."""

import difflib
from collections.abc import Iterable

from pypoly.errors import FormulaError
from pypoly.formula.syntax import Node

TERMS = ("linear", "s", "ridge")
SHAPES = ("increasing", "decreasing", "convex", "concave")
_OFFSETS = ("offset", "stats::offset")


def is_special(node: Node, own: tuple[str, ...]) -> bool:
    """Whether `node` calls a special. The user's `own` function of that name is not one."""
    return node.kind == "call" and node.value in TERMS + _OFFSETS and node.value not in own


def refuse_within(nodes: Iterable[Node], own: tuple[str, ...], place: str) -> None:
    """Raise for any special among or inside `nodes`."""
    for node in nodes:
        for part in node.walk():
            if is_special(part, own):
                raise FormulaError(
                    f"{part.label} cannot be {place}; it is a term of its own, added after the '~'"
                )


def arguments(call: Node) -> tuple[list[Node], str | None]:
    """The variables of a special, and its shape."""
    variables, shape = [], None
    for keyword, node in zip(call.keywords, call.children, strict=True):
        if keyword is None:
            variables.append(node)
        elif keyword == "shape" and call.value in ("s", "ridge") and shape is None:
            shape = _shape(call, node)
        else:
            raise FormulaError(f"in {call.label}: {_unwanted(call.value, keyword)}")
    for node in variables:
        if node.kind == "string":
            hint = f"shape = {node.label}" if node.value in SHAPES else "names without quotes"
            raise FormulaError(f"in {call.label}: {node.label} is not a variable; write {hint}")
    if not variables or any(node.kind == "empty" for node in variables):
        raise FormulaError(f"in {call.label}: a variable is missing")
    if call.value in _OFFSETS and len(variables) > 1:
        raise FormulaError(f"{call.label} takes one expression; add them, as in offset(a + b)")
    if call.value == "s":
        _check_curve(call, variables)
    return variables, shape


def _shape(call: Node, node: Node) -> str:
    if node.kind == "string" and node.value in SHAPES:
        return node.value
    near = difflib.get_close_matches(str(node.value).lower(), SHAPES, n=1)
    hint = f'; did you mean "{near[0]}"?' if near else ""
    options = ", ".join(f'"{shape}"' for shape in SHAPES)
    raise FormulaError(f"in {call.label}: shape must be one of {options}{hint}")


def _unwanted(name: str, keyword: str) -> str:
    if name not in ("s", "ridge"):
        hint = "; a shape goes on s() or ridge()" if keyword == "shape" else ""
        return f"{name}() takes only variables, and no argument {keyword}{hint}"
    if keyword == "shape":
        return "shape is given twice"
    return (
        f"{name}() has no argument {keyword}; it takes only shape, and chooses its own smoothness"
    )


def _check_curve(call: Node, variables: list[Node]) -> None:
    node = variables[0]
    while node.kind == "group":
        node = node.children[0]
    if len(variables) > 1 or node.text == ".":
        raise FormulaError(
            f"{call.label} has more than one variable; write s(a) + s(b) for a curve of each, or "
            "ridge(a, b) for a curve of their combination"
        )
    if node.kind in ("binary", "unary"):
        raise FormulaError(
            f"{call.label} must have one variable; arithmetic goes inside I(), as in "
            f"s(I({node.label})), and ridge(a, b) is a curve of several"
        )
