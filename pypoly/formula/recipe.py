"""How a formula became columns, kept so that new data become the same ones."""

import dataclasses
import functools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from pypoly._core import checks
from pypoly._core.types import Floats
from pypoly.data import gaps
from pypoly.data.convert import to_input
from pypoly.data.design import OFFSET, Context, Design, NewRows
from pypoly.data.rows import refuse_infinite, total_offset
from pypoly.data.table import Table, as_column, as_new_table
from pypoly.data.vector import Vector
from pypoly.errors import ArgumentError, DataError, FormulaError, PypolyError, UnavailableError
from pypoly.formula import limits, matrix, sources, specials, terms
from pypoly.formula.evaluate import Lessons, ReplayScope, Scope
from pypoly.formula.syntax import Node, parse
from pypoly.io.schema import record


@record("formula.recipe", variables="order")
@dataclass(frozen=True, eq=False)
class FormulaRecipe:
    """The way from data to the columns of x. Variables go by their positions in `model`.

    Functions from ``context`` stay with the recipe in memory, but are neither saved nor pickled.
    """

    formula: str
    dot: tuple[str, ...]  # the columns that ``.`` stood for
    layout: matrix.Layout
    lessons: Lessons
    stored: tuple[str, ...] = ()  # the raw variables that the fit keeps apart from x
    absent: dict[int, tuple[int, ...]] = field(default_factory=dict)  # levels with no rows
    fills: dict[int, Floats] | None = None  # what stands in for a missing value
    flagged: tuple[int, ...] = ()  # the variables that have an is.na() column
    offset: str | None = None  # the text of the offset argument
    order: tuple[str, ...] = ()  # for a fit made in R: its variables in its order,
    predvars: tuple[str, ...] = ()  # and what it computes for each of them on new data
    functions: dict[str, Callable[..., Any]] = field(default_factory=dict, init=False)

    named: ClassVar[bool] = True

    def __reduce__(self) -> tuple[Any, ...]:
        fields = dataclasses.fields(self)
        return FormulaRecipe, tuple(getattr(self, f.name) for f in fields if f.init)

    @functools.cached_property
    def model(self) -> terms.ExpandedFormula:
        """The formula's variables and terms."""
        own = own_specials(self.lessons.functions)
        return terms.expand(self.formula, self.dot, own, self.order)

    @functools.cached_property
    def _nodes(self) -> dict[int, Node]:
        """What to evaluate for each variable of the predictors."""
        nodes = dict(enumerate(self.model.variables))
        nodes |= dict(enumerate(map(parse, self.predvars), self.model.has_response))
        return {i: nodes[i] for i in self.model.used}

    @functools.cached_property
    def _offsets(self) -> list[Node]:
        """The offset terms, and then the argument."""
        nodes = [self.model.variables[i] for i in self.model.offsets]
        return nodes if self.offset is None else [*nodes, parse(self.offset)]

    @functools.cached_property
    def _blocks(self) -> dict[int, matrix.Block]:
        return {block.variable: block for term in self.layout for block in term}

    def replay(self, new: Any, context: Context, offset: Any) -> NewRows:
        scope = self._scope(new, context)
        assert scope.table is not None
        values = {i: scope.evaluate(node) for i, node in self._nodes.items()}
        n = _count_rows(scope.table, values.values())
        index = scope.index if scope.index is not None and len(scope.index) == n else None
        for i, value in values.items():
            values[i] = self._as_trained(i, value, n, scope.table)
            if (node := self._nodes[i]).kind != "name" and node.text not in scope.given:
                raw = map(scope.evaluate, self._raw[i])
                sources.warn_of_new_gaps(self.model.variables[i], value, raw, None, index)
        x = self.build(values, None, n, index)
        return NewRows(x, index, None if offset is False else self._offset(scope, offset, n, index))

    def build(
        self, values: dict[int, Vector], rows: np.ndarray | None, n: int, index: pd.Index | None
    ) -> Floats:
        """The matrix of the variables' `values` in `n` of their `rows`, labelled by `index`."""
        # Infinity times 0 would pass for a missing value.
        for i in {block.variable for term in self.layout if term[1:] for block in term}:
            names = [self.model.variables[i].title] * values[i].width
            refuse_infinite(values[i].take(rows).data, names, index)
        flags, fills = self.flags(), self.fills
        width = matrix.spans(self.layout)[-1].stop + len(flags)
        limits.check_matrix(n, width)
        x = np.empty((n, width), order="F")
        if fills is None:
            matrix.fill(self.layout, values.__getitem__, rows, x)
        else:
            matrix.fill(self.layout, lambda i: gaps.filled(values[i], fills[i]), rows, x)
        for column, i in flags.items():
            x[:, column] = values[i].take(rows).missing_rows()
        return x

    def flags(self) -> dict[int, int]:
        """The variable of each is.na() column."""
        return dict(enumerate(self.flagged, matrix.spans(self.layout)[-1].stop))

    def _scope(self, new: Any, context: Context) -> ReplayScope:
        table = as_new_table(new, self.lessons.inputs)
        if table is None:
            raise DataError(
                "a model fitted with a formula predicts from a data frame or a mapping of "
                f"columns, not from {type(new).__name__}"
            )
        given = {
            text
            for text, (title, raw) in self._expressions.items()
            if title in table and not (raw and all(name in table for name in raw))
        }
        return ReplayScope(table, {**self.functions, **(context or {})}, self.lessons, given)

    @functools.cached_property
    def _expressions(self) -> dict[str, tuple[str, list[str]]]:
        """What new data may hold ready-made: its column's name, and the raw variables inside."""
        found = {}
        for i, node in self._nodes.items():
            raw = [n.title for n in self._raw_nodes(node) if n is not node]
            found[node.text] = self.model.variables[i].title, raw
        for node in (*self._nodes.values(), *self._offsets):
            found |= {raw.text: (raw.title, []) for raw in self._raw_nodes(node)}
        return {text: entry for text, entry in found.items() if parse(text).kind != "name"}

    def _as_trained(self, i: int, value: Vector, n: int, table: Table) -> Vector:
        """A variable of the new data, as the numbers or the factor that its block expects."""
        block, name = self._blocks[i], self.model.variables[i].title
        if len(value) == 1 and n != 1 and not table.is_frame:
            value = value.take(np.zeros(n, int))
        if len(value) != n:
            raise DataError(f"{name!r} has {len(value):,} values, but the new data have {n:,} rows")
        if block.levels:
            value = value if value.name == name else dataclasses.replace(value, name=name)
            value = value.with_known_levels(block.levels)
            if absent := self.absent.get(i):
                seen = [level for code, level in enumerate(block.levels) if code not in absent]
                value.refuse_unseen(np.isin(value.data, absent), seen)
        elif value.is_coded or value.width != block.width:
            value.numbers()
            raise DataError(f"{name!r} is not the {block.width} columns that it was in the fit")
        return value

    def _offset(self, scope: Scope, given: Any, n: int, index: pd.Index | None) -> Floats | None:
        nodes, parts = self._offsets, {}
        if given is not None:
            if self.offset is None:
                why = f"{nodes[0].label} is read from the new data" if nodes else "it has none"
                raise ArgumentError(f"the model was not fitted with offset=; {why}")
            nodes = nodes[:-1]
            assert scope.table is not None
            parts["offset"] = argument("offset", given, Scope(scope.table, scope.context), index)
        for node in nodes:
            if node.title == OFFSET and OFFSET not in (scope.table or ()):
                raise ArgumentError(
                    "the model was fitted with an offset; pass the new rows' offset="
                )
            try:
                parts[node.title] = scope.evaluate(node)
            except PypolyError as error:
                raise type(error)(f"the offset {node.label} cannot be computed: {error}") from None
        return total_offset(parts, n, index) if parts else None

    def column(self, new: Any, text: str, context: Context) -> Floats:
        known = self._scope(new, context)
        scope = Scope(known.table, known.context)
        return argument(repr(text), text, scope, scope.index).numbers().ravel()

    def _raw_nodes(self, node: Node) -> list[Node]:
        names = node.names() if self.predvars else self.lessons.inputs
        return sources.raw_nodes(node, self.lessons.constants, names)

    @functools.cached_property
    def _main_effects(self) -> dict[str, tuple[matrix.Block, range]]:
        pairs = zip(self.layout, matrix.spans(self.layout), strict=True)
        return {self.model.variables[b[0].variable].title: (b[0], s) for b, s in pairs if not b[1:]}

    @functools.cached_property
    def _raw(self) -> dict[int, list[Node]]:
        return {i: self._raw_nodes(node) for i, node in self._nodes.items()}

    @functools.cached_property
    def _held(self) -> dict[int, list[str]]:
        """The names of each variable's raw ones; or its own, if the fit was saved without them."""
        found = {}
        for i, nodes in self._raw.items():
            raw = [node.title for node in nodes]
            is_held = all(name in self.stored or name in self._main_effects for name in raw)
            found[i] = raw if is_held or self.predvars else [self.model.variables[i].title]
        return found

    def sources(self) -> dict[str, tuple[int, ...]]:
        columns: dict[str, set[int]] = {name: set() for raw in self._held.values() for name in raw}
        parts: list[tuple[Iterable[int], Iterable[int]]] = [
            *zip(self.model.predictors, matrix.spans(self.layout), strict=True),
            *(([i], [column]) for column, i in self.flags().items()),
        ]
        for variables, span in parts:
            for name in {name for i in variables for name in self._held[i]}:
                columns[name].update(span)
        return {name: tuple(sorted(found)) for name, found in columns.items()}

    def inputs(self, x: Floats, raw: Mapping[str, Vector]) -> dict[str, Any]:
        names = dict.fromkeys([*(name for names in self._held.values() for name in names), *raw])
        factors = sources.categorical(self._nodes.values())
        values = {name: raw[name] if name in raw else self._read_back(name, x) for name in names}
        return {name: to_input(value, name in factors) for name, value in values.items()}

    def _read_back(self, name: str, x: Floats) -> Vector:
        if name in self._main_effects:
            block, span = self._main_effects[name]
            columns = x[:, span.start : span.stop]
            for flag, i in self.flags().items():
                columns = (
                    np.where(x[:, [flag]], np.nan, columns) if i == block.variable else columns
                )
            if (value := matrix.read_back(block, columns)) is not None:
                return value
        raise UnavailableError(f"this model was saved without the values of {name}; fit it again")

    def variables(self, inputs: dict[str, Any], context: Context) -> dict[str, Vector]:
        scope = self._scope(inputs, context)
        nodes = self._nodes | {i: self.model.variables[i] for i in self.model.offsets}
        values = {self.model.variables[i].title: scope.evaluate(nodes[i]) for i in sorted(nodes)}
        if self.offset is not None:
            values[OFFSET] = scope.evaluate(parse(self.offset))
        return values


def update_formula(old: Design, change: str) -> str:
    """R's ``update.formula``: `change`, in which ``.`` is that side of the old formula."""
    recipe = old.recipe
    if not isinstance(recipe, FormulaRecipe):
        raise ArgumentError("this model was fitted on arrays, so it has no formula to change")
    own = own_specials([*recipe.lessons.functions, *recipe.functions])
    return terms.update(recipe.formula, recipe.dot, own, checked_formula(change))


def checked_formula(formula: Any) -> str:
    """The argument, if it is text."""
    if not isinstance(formula, str):
        raise checks.invalid("formula", "a string such as 'y ~ a + b'", formula)
    return formula


def own_specials(functions: Iterable[str]) -> tuple[str, ...]:
    """The specials that are hidden by the user's functions of these names."""
    return tuple(name for name in specials.TERMS if name in functions)


def argument_node(name: str, text: str, table: Table | None) -> Node:
    """What a string given for ``weights=`` or the like means: a column, or else an expression."""
    try:
        return Node("name", text) if table is not None and text in table else parse(text)
    except FormulaError as error:
        raise FormulaError(f"in {name}: {error}") from None


def argument(name: str, value: Any, scope: Scope, index: pd.Index | None) -> Vector:
    """The value of ``weights=`` or the like, in the order of `index`."""
    if not isinstance(value, str):
        return as_column(value, name, index)
    node = argument_node(name, value, scope.table)
    try:
        return scope.evaluate(node)
    except FormulaError as error:
        raise FormulaError(f"in {name}: {error}") from None


def _count_rows(table: Table, values: Iterable[Vector]) -> int:
    if table.is_frame and table.index is not None:
        return len(table.index)
    return next((len(value) for value in values if len(value) != 1), 1)
