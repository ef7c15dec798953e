"""The raw variables behind a formula's variables: ``area`` behind ``log(area)``."""

from collections.abc import Container, Iterable

import numpy as np
import pandas as pd

from pypoly._core.types import Ints
from pypoly.data.table import row_label
from pypoly.data.vector import Vector
from pypoly.errors import warn
from pypoly.formula.syntax import Node

# A row of their result depends on other rows, so they cannot be computed again from fewer.
_WHOLE_COLUMN = {"c", "rep", "rank", "cumsum"}
_FACTOR_MAKERS = {"factor", "as.factor", "ordered", "as.ordered", "C", "interaction", "addNA"}
_FACTOR_MAKERS |= {"as.character", "droplevels"}


def raw_nodes(variable: Node, constants: Container[str], inputs: Container[str]) -> list[Node]:
    """The innermost expressions of which each row of `variable` is a function."""

    def inside(node: Node) -> list[Node]:
        if node.text in constants:
            return []
        if node.kind == "name":
            return [node] if node.text in inputs else []
        if node.kind == "index" and (node.text in inputs or inside(node.children[0])):
            return [node]
        found = [raw for child in node.children for raw in inside(child)]
        return [node] if found and node.kind == "call" and node.value in _WHOLE_COLUMN else found

    return list({node.text: node for node in inside(variable)}.values()) or [variable]


def categorical(variables: Iterable[Node]) -> set[str]:
    """The titles of the expressions that are made into factors, even if they are numbers."""
    calls = (node for variable in variables for node in variable.walk() if node.kind == "call")
    return {
        child.title for call in calls if call.value in _FACTOR_MAKERS for child in call.children
    }


def warn_of_new_gaps(
    node: Node, value: Vector, raw: Iterable[Vector], rows: Ints | None, index: pd.Index | None
) -> None:
    """Warn if a transform has no value in some of `rows` although its `raw` variables have."""
    if node.kind == "name" or value.is_clean() or any(map(_means_gaps, node.walk())):
        return
    made = value.missing_rows()
    for part in raw:
        made = made & ~part.missing_rows() if len(part) in (1, len(value)) else made
    lost = np.flatnonzero(made) if rows is None else rows[made[rows]]
    if len(lost):
        count = f"{len(lost):,} rows" if len(lost) > 1 else "1 row"
        warn(
            f"{node.label} has no value in {count} whose data are present, first in row "
            f"{lost[0] if index is None else row_label(index, lost[0])}; it counts as missing"
        )


def _means_gaps(node: Node) -> bool:
    spelled = node.kind == "keyword" and node.value.startswith(("NA", "NaN"))
    return spelled or "exclude" in node.keywords
