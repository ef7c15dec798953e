"""How a Python function becomes a formula function, with R's matching of arguments.

Parameters have R's names in R's order, with ``_`` for ``.``. A parameter's annotation says what
the argument is checked to be and converted to: see `_CONVERTERS`. ``*args`` is R's ``...``.
Three keyword-only parameters are supplied, not matched: `memory`, where a function keeps what it
learns from the training data; `call`, its own syntax tree; and `evaluate`, for `Node` arguments.
"""

import functools
import inspect
import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from pypoly._core.types import Floats
from pypoly.data import times
from pypoly.data.table import suggestion
from pypoly.data.vector import Vector
from pypoly.errors import FormulaError
from pypoly.formula.syntax import Node

Memory = dict[str, Any]
Evaluate = Callable[[Node], Vector]
Function = TypeVar("Function", bound=Callable[..., Vector])

BUILTINS: dict[str, "Builtin"] = {}
_R_NAMES = {"boundary_knots": "Boundary.knots", "ordered_result": "ordered_result"}
_PACKAGES = ("base", "stats", "splines")
_SUPPLIED = ("memory", "call", "evaluate")


def builtin(
    *names: str, summary: bool = False, keeps_unit: bool = False
) -> Callable[[Function], Function]:
    """Register a function under each of `names`.

    A `summary` keeps its training value. One that `keeps_unit` gives dates when it gets them.
    """

    def register(function: Function) -> Function:
        learns = "memory" in inspect.signature(function).parameters
        BUILTINS.update(dict.fromkeys(names, Builtin(function, summary, learns, keeps_unit)))
        return function

    return register


@dataclass(frozen=True, eq=False)
class Builtin:
    """A function that formulas may call."""

    function: Callable[..., Vector]
    summary: bool
    learns: bool  # whether it has a memory
    keeps_unit: bool

    def prepare(
        self, call: Node, evaluate: Evaluate, memory: Memory | None
    ) -> Callable[[], Vector]:
        """Evaluate the arguments of `call`, and return the work that remains."""
        matched, supplied = _match(self, call)
        values: list[Any] = [
            node if p.annotation in _UNEVALUATED else evaluate(node) for p, node in matched
        ]
        unit = ""
        if self.keeps_unit and any(value.unit for value in values):
            values = list(times.on_one_scale(values))
            unit = next(value.unit for value in values if value.unit)

        def run() -> Vector:
            rest, named = [], {}
            for (parameter, _), value in zip(matched, values, strict=True):
                argument = _CONVERTERS[parameter.annotation](value, _r_name(parameter.name))
                if parameter.kind is parameter.VAR_POSITIONAL:
                    rest.append(argument)
                else:
                    named[parameter.name] = argument
            for name in supplied:
                named[name] = memory if name == "memory" else call if name == "call" else evaluate
            result = self.function(*rest, **named)
            return replace(result, unit=unit) if unit else result

        return run


@functools.lru_cache(maxsize=1024)
def find_builtin(call: Node) -> Builtin:
    """The function that a call names."""
    package, _, name = call.value.rpartition("::")
    name = name if package in _PACKAGES else call.value.replace("numpy.", "np.")
    if name not in BUILTINS:
        known = suggestion(name, [*BUILTINS, "linear", "ridge"], list_all=False)
        raise FormulaError(
            f"unknown function {call.value}(); pass your own as "
            f"context={{{call.value!r}: function}}{known}"
        )
    return BUILTINS[name]


def matched_arguments(call: Node) -> dict[str, Node]:
    """A call's arguments by the names of their parameters."""
    return {parameter.name: node for parameter, node in _match(find_builtin(call), call)[0]}


@functools.lru_cache(maxsize=1024)
def _match(builtin: Builtin, call: Node) -> tuple[list[tuple[inspect.Parameter, Node]], list[str]]:
    """Arguments paired with parameters: by name or its start, and the rest by position."""
    declared = inspect.signature(builtin.function).parameters
    free = {name: p for name, p in declared.items() if name not in _SUPPLIED}
    dots = next((free.pop(p.name) for p in declared.values() if p.kind is p.VAR_POSITIONAL), None)
    # cbind(a = x) and c(a = 1) name their parts; in other functions a name is a parameter's.
    keywords = call.keywords if free or not dots else (None,) * len(call.keywords)
    matched, unnamed, options = [], [], list(free)
    for keyword, node in zip(keywords, call.children, strict=True):
        if keyword:
            matched.append((free.pop(_parameter_named(keyword, free, options, call)), node))
        else:
            unnamed.append(node)
    for node in unnamed:
        name = next((name for name, p in free.items() if p.kind is not p.KEYWORD_ONLY), None)
        parameter = free.pop(name) if name else dots
        if parameter is None:
            raise FormulaError(f"in {call.label}: too many arguments")
        matched.append((parameter, node))
    given = [(p, node) for p, node in matched if node.text and not _is_null(p, node)]
    for parameter in (p for name, p in declared.items() if name not in _SUPPLIED):
        if parameter.default is parameter.empty and all(p is not parameter for p, _ in given):
            raise FormulaError(
                f"in {call.label}: the argument {_r_name(parameter.name)} is missing"
            )
    return given, [name for name in _SUPPLIED if name in declared]


def _is_null(parameter: inspect.Parameter, node: Node) -> bool:
    """NULL stands for the default, except to a function that reads the argument's syntax."""
    return node.text == "NULL" and parameter.annotation not in _UNEVALUATED


def _parameter_named(keyword: str, free: Collection[str], options: list[str], call: Node) -> str:
    wanted = keyword.replace(".", "_").lower()
    candidates = [wanted] if wanted in free else [name for name in free if name.startswith(wanted)]
    if len(candidates) != 1:
        known = f"; it takes {', '.join(map(_r_name, options))}" if options else ""
        raise FormulaError(f"in {call.label}: cannot use the argument {keyword}{known}")
    return candidates[0]


def _r_name(parameter: str) -> str:
    return _R_NAMES.get(parameter) or parameter.rstrip("_").replace("_", ".")


def _number(value: Vector, name: str) -> float:
    if value.is_coded or value.data.size != 1 or not math.isfinite(value.data.item()):
        raise FormulaError(f"{name} must be one finite number")
    return value.data.item()


def _whole(value: Vector, name: str) -> int:
    number = _number(value, name)
    if not number.is_integer():
        raise FormulaError(f"{name} must be a whole number")
    return int(number)


def _flag(value: Vector, name: str) -> bool:
    if value.is_coded or value.data.size != 1 or value.data.item() not in (0, 1):
        raise FormulaError(f"{name} must be TRUE or FALSE")
    return bool(value.data.item())


def _string(value: Vector, name: str) -> str:
    if value.data.size != 1 or value.missing().any():
        raise FormulaError(f"{name} must be one string")
    text = value.as_text()
    return text.labels[text.data[0]]


def _column(value: Vector, name: str) -> Floats:
    if value.width != 1:
        raise FormulaError(f"{name} must be one column, not a matrix")
    return value.numbers().reshape(-1)


def _as_is(value: Any, name: str) -> Any:
    return value


_CONVERTERS: dict[Any, Callable[[Any, str], Any]] = {
    float: _number,
    int: _whole,
    bool: _flag,
    str: _string,
    Floats: _column,
    Vector: _as_is,
    Node: _as_is,
}
_CONVERTERS |= {annotation | None: converter for annotation, converter in _CONVERTERS.items()}
_UNEVALUATED = (Node, Node | None)
