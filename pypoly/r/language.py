"""R's saved calls, as the trees that formulas are parsed to."""

import math
from typing import Any

from pypoly.errors import FormulaError
from pypoly.formula.syntax import Node
from pypoly.r.objects import RValue

_VECTORS = ("logical", "integer", "numeric", "character")

Arguments = list[tuple[str | None, RValue]]


def deparse(value: RValue) -> str:
    """The text of a call, a name or a constant, with every digit of its numbers."""
    return _node(value).text


def literal(value: RValue) -> Any:
    """The Python value of a constant, or of ``c()`` of constants; None for anything else."""
    if value.kind == "call":
        function, arguments = _split(value)
        items = [literal(item) for _, item in arguments]
        return items if function == "c" and None not in items else None
    items = _elements(value) if value.kind in _VECTORS else [None]
    return items[0] if len(items) == 1 else items


def _node(value: RValue) -> Node:
    match value.kind:
        case "call":
            return _call(value)
        case "name":
            return Node("name", value.name)
        case "missing":
            return Node("empty")
        case "list":
            return _applied("list", value.items())
        case kind if kind == "NULL" or kind in _VECTORS:
            parts = [] if kind == "NULL" else [_constant(item) for item in _elements(value)]
            if len(parts) > 1:
                return Node("call", "c", tuple(parts), (None,) * len(parts))
            return parts[0] if parts else Node("keyword", "NULL")
    raise FormulaError(f"the formula holds an object of class {value.classes[0]!r}")


def _call(call: RValue) -> Node:
    function, arguments = _split(call)
    if _binding(function, arguments):
        return _run(call, _binding(function, arguments))
    if function in ("function", "if", "{"):
        raise FormulaError(f"the formula uses R's {function!r}, which pypoly does not run")
    if function in ("-", "+", "!", "~"):
        operand = _node(arguments[0][1])
        return Node("unary", function, (_bound(operand, Node("unary", function).precedence),))
    node = _applied(function, arguments)
    if function in ("$", "[", "[["):
        return Node("index", function, node.children, node.keywords[1:])
    return Node("group", None, node.children) if function == "(" else node


def _split(call: RValue) -> tuple[str, Arguments]:
    """The function's name, with any package, and the arguments."""
    (_, function), *arguments = call.items()
    if function.kind == "name":
        return function.name, arguments
    if function.kind != "call" or _split(function)[0] not in ("::", ":::"):
        raise FormulaError("the formula calls a function that has no name")
    return "::".join(part.name for _, part in function.items()[1:]), arguments


def _applied(function: str, arguments: Arguments) -> Node:
    children = tuple(_node(argument) for _, argument in arguments)
    return Node("call", function, children, tuple(keyword or None for keyword, _ in arguments))


def _binding(function: str, arguments: Arguments) -> int:
    """How tightly a binary operator binds; 0 for any other call."""
    return Node("binary", (function,)).precedence if len(arguments) == 2 else 0


def _run(value: RValue, binding: int) -> Node:
    """``a + b - c`` and so on, in a loop, since R nests it one level for each term."""
    signs: list[str] = []
    operands = []
    while (
        value.kind == "call" and "^" not in signs and _binding(*(call := _split(value))) == binding
    ):
        sign, ((_, value), (_, second)) = call
        right = _node(second)
        operands.append(right if right.kind == "unary" else _bound(right, binding + (sign != "^")))
        signs.append(sign)
    operands.append(_bound(_node(value), binding + 1))
    return Node("binary", tuple(signs[::-1]), tuple(operands[::-1]))


def _bound(node: Node, binding: int) -> Node:
    """In parentheses if it binds looser than this; a call that a program built may lack them."""
    return node if node.precedence >= binding else Node("group", None, (node,))


def _elements(vector: RValue) -> list[Any]:
    """With None for NA."""
    if vector.kind == "character":
        return vector.strings()
    values, missing = vector.array()
    return [None if gap else item for item, gap in zip(values.tolist(), missing, strict=True)]


def _constant(item: Any) -> Node:
    if isinstance(item, str):
        return Node("string", item)
    if item is None or isinstance(item, bool) or math.isnan(item):
        return Node("keyword", {True: "TRUE", False: "FALSE"}.get(item, "NA"))
    number = Node("number", abs(float(item)))
    return Node("unary", "-", (number,)) if item < 0 else number
