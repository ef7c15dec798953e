"""The value of an expression, found by walking its tree. Nothing here runs a user's text."""

import math
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from pypoly._core.numerals import read_number
from pypoly.data import times
from pypoly.data.convert import to_python, to_vector
from pypoly.data.labels import is_plain_number
from pypoly.data.table import Table, as_column, as_table, has_index, suggestion
from pypoly.data.vector import MOMENTS, Vector, logical, numeric
from pypoly.errors import DataError, FormulaError, PypolyError
from pypoly.formula.functions import Memory, elementwise, factors, find_builtin, vectors
from pypoly.formula.syntax import Node
from pypoly.io.schema import record

_TRUE, _FALSE = logical(np.array([True])), logical(np.array([False]))
_KEYWORDS = {"TRUE": _TRUE, "FALSE": _FALSE, "NA": logical(np.array([math.nan]))}
_KEYWORDS |= dict.fromkeys(["NaN", "NA_real_", "NA_integer_"], numeric(math.nan))
_KEYWORDS |= {"Inf": numeric(math.inf), "NA_character_": Vector("text", np.array([-1]))}
_CONSTANTS = {"T": _TRUE, "True": _TRUE, "F": _FALSE, "False": _FALSE}
_CONSTANTS |= {"pi": numeric(math.pi), "np.pi": numeric(math.pi), "np.e": numeric(math.e)}
_CONSTANTS |= {"np.nan": _KEYWORDS["NaN"], "np.inf": _KEYWORDS["Inf"]}
_FORGOTTEN = "the model does not hold what this was in its training data; fit it again"
_NO_ROWS = np.empty(0)
_TRUTHS = {"TRUE": True, "FALSE": False}
_OPERATORS = elementwise.BINARY | {":": lambda a, b: _colon(a, b), "%*%": vectors.matrix_product}


@record("formula.lessons")
@dataclass(frozen=True, eq=False)
class Lessons:
    """What evaluating on the training data taught, each under the text of its expression."""

    constants: dict[str, Vector] = field(default_factory=dict)  # summaries, and small context
    # Levels, knots and centres; None for a call whose arguments hold all that matters.
    memories: dict[str, Memory | None] = field(default_factory=dict)
    inputs: dict[str, Vector] = field(default_factory=dict)  # each column's type, with no rows
    functions: list[str] = field(default_factory=list)  # those that came from the context


class Scope:
    """Evaluates expressions on training data, and writes down its `lessons`."""

    def __init__(self, table: Table | None, context: Mapping[str, Any]) -> None:
        self.table = table
        self.context = context
        self.index = None if table is None else table.index
        self.lessons = Lessons()
        self.borrowed: dict[str, Vector] = {}  # values from outside a data frame
        self._values: dict[str, Vector | Table] = {}

    def evaluate(self, node: Node) -> Vector:
        """The value of an expression; a whole table counts as a matrix."""
        value = self._value(node)
        if isinstance(value, Table):
            return self._input(node, _explained(node, value.matrix))
        return value

    def keep_constants(self, n: int) -> None:
        """Store what was borrowed and is shorter than the data: it belongs to the model."""
        for text, vector in self.borrowed.items():
            if len(vector) < n:
                self.lessons.constants[text] = vector.copy()

    def _value(self, node: Node) -> Vector | Table:
        text = node.text
        if text not in self._values:
            known = self.lessons.constants.get(text)
            value = self._compute(node) if known is None else known
            if node.kind in ("binary", "unary", "group"):  # cheap to redo, and large to hold
                return value
            self._values[text] = value
        return self._values[text]

    def _compute(self, node: Node) -> Vector | Table:
        match node.kind:
            case "name":
                return self._variable(node)
            case "number":
                return numeric(node.value)
            case "string":
                return Vector("text", np.zeros(1, int), (node.value,))
            case "group":
                return self._value(node.children[0])
            case "call":
                return self._call(node)
            case "index":
                return self._subscript(node)
            case "unary" if node.value != "~":
                operand = self.evaluate(node.children[0])
                return _explained(node, elementwise.UNARY[node.value], operand)
            case "binary":
                return self._operate(node)
            case "keyword" if node.value != "NULL":
                return _KEYWORDS[node.value]
        raise FormulaError(f"{node.label or 'an empty argument'} has no value here")

    def _operate(self, node: Node) -> Vector:
        value = self.evaluate(node.children[0])
        for sign, operand in zip(node.value, node.children[1:], strict=True):
            if sign not in _OPERATORS:
                hint = f"; use {sign[0]} for whole columns" if sign in ("&&", "||") else ""
                raise FormulaError(f"in {node.label}: {sign} is not supported{hint}")
            value = _explained(node, _OPERATORS[sign], value, self.evaluate(operand))
        return value

    def _variable(self, node: Node) -> Vector | Table:
        name, table = node.value, self.table
        if table is not None and name in table:
            if table.is_frame:
                return self._input(node, table.column(table.position(name)), borrowed=False)
            return self._adopt(node, table.fetch(table.position(name)))
        if name in self.context and not callable(self.context[name]):
            return self._adopt(node, self.context[name])
        return self._constant(node)

    def _constant(self, node: Node) -> Vector:
        name = node.value
        if name in _CONSTANTS:
            return self._input(node, _CONSTANTS[name])
        if name == ".":
            raise FormulaError("'.' stands for the other columns only as a term, not in a call")
        known = [*(self.table.names if self.table else ()), *map(str, self.context)]
        raise FormulaError(
            f"{name!r} is not a column of the data, nor in context={suggestion(name, known)}"
        )

    def _adopt(self, node: Node, value: Any) -> Vector | Table:
        """A Python value from a mapping, in the order of the data's index if it has labels."""
        if self.index is None and has_index(value):
            self.index = value.index
        aligned = self.index if has_index(value) and _is_per_row(value.index, self.index) else None
        table = as_table(value)
        if table is not None:
            return table if aligned is None else table.aligned(aligned, node.value)
        return self._input(node, as_column(value, node.value, aligned))

    def _input(self, node: Node, vector: Vector, borrowed: bool = True) -> Vector:
        """Every value that comes from outside the formula passes through here."""
        levels = () if vector.kind == "text" else vector.labels
        empty = _NO_ROWS if vector.data.ndim == 1 else np.empty((0, vector.width))
        self.lessons.inputs[node.text] = Vector(
            vector.kind, empty, levels, vector.name, None, vector.integer, vector.unit
        )
        if borrowed:
            self.borrowed[node.text] = vector
        return vector

    def _subscript(self, node: Node) -> Vector | Table:
        owner = self._value(node.children[0])
        if node.value == "$":
            if not isinstance(owner, Table):
                raise FormulaError(f"in {node.label}: $ needs a data frame or a mapping")
            position = _explained(node, owner.position, node.children[1].value)
            return self._input(node, owner.column(position))
        if any(node.keywords):
            raise FormulaError(f"in {node.label}: subscripts cannot be named")
        chosen = [None if s.kind == "empty" else self.evaluate(s) for s in node.children[1:]]
        if isinstance(owner, Vector):
            return _explained(node, vectors.subscript, owner, chosen)
        part = _explained(node, _part_of_table, owner, chosen)
        return part if isinstance(part, Table) else self._input(node, part)

    def _call(self, node: Node) -> Vector:
        function = self._own_function(node.value)
        if function is not None:
            return self._call_own(function, node)
        builtin = find_builtin(node)
        memory = self._memory(node) if builtin.learns or builtin.summary else None
        value = _explained(node, builtin.prepare(node, self.evaluate, memory))
        if builtin.summary:
            self.lessons.constants[node.text] = value
        return value

    def _memory(self, node: Node) -> Memory:
        """Where a call keeps what it learns."""
        memory: Memory = {}
        if find_builtin(node).learns:
            self.lessons.memories[node.text] = memory
        return memory

    def _own_function(self, name: str) -> Callable[..., Any] | None:
        function = self.context.get(name)
        if not callable(function):
            return None
        if name not in self.lessons.functions:
            self.lessons.functions.append(name)
        return function

    def _call_own(self, function: Callable[..., Any], node: Node) -> Vector:
        values = [
            _to_python(self.evaluate(child), self._is_fixed(child)) for child in node.children
        ]
        pairs = list(zip(node.keywords, values, strict=True))
        try:
            result = function(*(v for key, v in pairs if not key), **{k: v for k, v in pairs if k})
        except Exception as error:
            raise FormulaError(f"in {node.label}: {type(error).__name__}: {error}") from error
        return self._input(node, as_column(result, node.label), borrowed=False)

    def _is_fixed(self, node: Node) -> bool:
        """Whether a value of length 1 is a scalar, and not a column of one row."""
        return True


class ReplayScope(Scope):
    """Evaluates the same expressions on new data, by the lessons of the training data."""

    def __init__(
        self, table: Table, context: Mapping[str, Any], lessons: Lessons, given: Container[str] = ()
    ) -> None:
        """`given` are the expressions that are read from a column of their name, not computed."""
        super().__init__(table, context)
        self.lessons = lessons
        self.given = given

    def _compute(self, node: Node) -> Vector | Table:
        if node.text in self.given:
            assert self.table is not None
            return self._input(node, self.table.column(self.table.position(node.title)))
        return super()._compute(node)

    def _memory(self, node: Node) -> Memory:
        if node.text not in self.lessons.memories:
            raise FormulaError(f"in {node.label}: {_FORGOTTEN}")
        memory = self.lessons.memories[node.text]
        return {} if memory is None else _Recalled(memory)

    def _constant(self, node: Node) -> Vector:
        assert self.table is not None
        if node.value in _CONSTANTS and node.text not in self.lessons.inputs:
            return _CONSTANTS[node.value]
        raise DataError(
            f"the new data have no column {node.value!r}, and it is not in context="
            + suggestion(node.value, self.table.names)
        )

    def _input(self, node: Node, vector: Vector, borrowed: bool = True) -> Vector:
        trained = self.lessons.inputs.get(node.text)
        return vector if trained is None else _conform(vector, trained, node.title)

    def _subscript(self, node: Node) -> Vector | Table:
        """``trees$Girth`` also reads the new data's own Girth, if nothing else could mean it."""
        owner, table = node.children[0], self.table
        if node.value == "$" and table is not None and owner.value not in table:
            member = node.children[1]
            rivals = [text for text in self.lessons.inputs if text.split("$")[-1] == member.text]
            if member.value in table and len(rivals) == 1:
                return self._input(node, table.column(table.position(member.value)))
        return super()._subscript(node)

    def _own_function(self, name: str) -> Callable[..., Any] | None:
        if name not in self.lessons.functions:
            return None
        if not callable(self.context.get(name)):
            raise FormulaError(
                f"the formula calls your function {name}(), which is not saved with a model; "
                f"pass it again, as context={{{name!r}: function}}"
            )
        return self.context[name]

    def _is_fixed(self, node: Node) -> bool:
        if node.text in self.lessons.constants:
            return True
        return node.text not in self.lessons.inputs and all(map(self._is_fixed, node.children))


class _Recalled(dict[str, Any]):
    """A memory on new data, from which nothing may be learnt."""

    def __init__(self, memory: Memory) -> None:
        super().__init__({k: _Recalled(v) if type(v) is dict else v for k, v in memory.items()})

    def __missing__(self, key: str) -> NoReturn:
        raise FormulaError(_FORGOTTEN)

    def __setitem__(self, key: str, value: Any) -> None:
        self[key]

    def setdefault(self, key: str, default: Any = None) -> Any:
        return self[key]


def _explained(node: Node, function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function, saying in any error which expression it was working on."""
    try:
        return function(*arguments)
    except PypolyError as error:
        raise type(error)(f"in {node.label[:200]}: {error}") from None


def _colon(left: Vector, right: Vector) -> Vector:
    if left.is_factor and right.is_factor:
        return factors.cross([left, right], ":", first_slowest=True)
    return vectors.colon(left, right)


def _is_per_row(labels: pd.Index, index: pd.Index | None) -> bool:
    """Whether a Series describes the data's rows, rather than being, say, a few knots."""
    if index is None or len(labels) < len(index):
        return False
    return len(labels) == len(index) or (
        labels.nlevels == index.nlevels and bool(index.isin(labels).all())
    )


def _part_of_table(table: Table, chosen: list[Vector | None]) -> Vector | Table:
    if len(chosen) not in (1, 2):
        raise FormulaError("a table takes one or two subscripts, as in d[, 1]")
    part = table.select(vectors.positions(chosen[-1], len(table.names), table.names).tolist())
    rows = chosen[0] if len(chosen) == 2 else None
    if len(part.names) != 1 and rows is None:
        return part
    vector = part.column(0) if len(part.names) == 1 else part.matrix()
    return vector if rows is None else vector.take(vectors.positions(rows, len(vector)))


def _to_python(vector: Vector, may_be_scalar: bool) -> Any:
    """An argument for the user's function: a scalar, a Categorical or an array of its own."""
    if vector.is_factor or (vector.unit and vector.width == 1):
        return to_python(vector)
    if vector.is_coded:
        array = to_python(vector)
    else:
        array = vector.data.astype(
            bool if vector.kind == "logical" and vector.is_clean() else float
        )
    if not (may_be_scalar and array.shape == (1,)):
        return array
    value = array.item()
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _conform(vector: Vector, trained: Vector, name: str) -> Vector:
    """A new column as the type that the model was fitted on."""
    is_numbers = vector.kind == trained.kind == "numeric" and vector.unit == trained.unit
    if (
        is_numbers
        and vector.data.ndim == trained.data.ndim == 1
        and vector.integer == trained.integer
    ):
        return vector
    if vector.width != trained.width or trained.data.ndim == 2:
        return _conform_matrix(vector, trained, name)
    if vector.data.ndim == 2:
        vector = replace(vector, data=vector.data[:, 0], labels=())
    if trained.is_factor:
        return replace(vector, name=name).with_known_levels(trained.labels, trained.kind)
    if trained.is_coded:
        return vector if trained.kind == "other" else vector.as_text()
    if vector.is_coded:
        vector = _decoded(vector, trained)
    vector = times.in_unit(vector, trained.unit)
    if trained.kind == "logical" and not (np.isin(vector.data, (0, 1)) | vector.missing()).all():
        raise DataError(f"{name!r} must be True or False, as it was when the model was fitted")
    # Whole numbers are spelled as they were in the fit, for any levels that are made of them.
    integer = trained.integer and not np.nan_to_num(vector.data % 1).any()
    return replace(vector, kind=trained.kind, integer=integer or vector.excess is not None)


def _decoded(vector: Vector, trained: Vector) -> Vector:
    """Categories that spell numbers, truth values or dates as what they spell."""
    if vector.missing().all():
        return numeric(np.full(len(vector), np.nan))
    if trained.unit in MOMENTS and vector.kind != "other":
        return times.parsed(vector)
    values: list[Any] = []
    if trained.kind == "logical" and all(label.upper() in _TRUTHS for label in vector.labels):
        values = [_TRUTHS[label.upper()] for label in vector.labels]
    elif all(map(is_plain_number, vector.labels)):
        values = [
            int(v) if v.removeprefix("-").isdigit() and len(v) < 40 else read_number(v)
            for v in vector.labels
        ]
    else:
        vector.numbers()
    return to_vector([*values, None], vector.name).take(vector.data)


def _conform_matrix(vector: Vector, trained: Vector, name: str) -> Vector:
    values = vector.numbers()
    if values.ndim == 1 and len(values) == trained.width:
        values = values[None, :]
    values = values[:, None] if values.ndim == 1 else values
    if vector.labels and trained.labels and vector.labels != trained.labels:
        wanted = Vector("text", np.arange(trained.width), trained.labels)
        values = values[:, vectors.positions(wanted, vector.width, vector.labels)]
    if values.shape[1] != trained.width:
        raise DataError(
            f"{name!r} has {values.shape[1]} columns, but the model was fitted on {trained.width}"
        )
    return Vector(trained.kind, values if trained.data.ndim == 2 else values[:, 0], trained.labels)
