"""The raw variables behind a formula's variables: ``area`` behind ``log(area)``."""

from collections.abc import Container, Iterable

from pypoly.formula.syntax import Node

# A row of their result depends on other rows, so they cannot be computed again from fewer.
_WHOLE_COLUMN = {"c", "rep", "rank", "cumsum"}
_FACTOR_MAKERS = {"factor", "as.factor", "ordered", "as.ordered", "C", "interaction", "addNA"}
_FACTOR_MAKERS |= {"as.character"}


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


def writes_missing(variable: Node) -> bool:
    """Whether an expression spells out NA, so that any gaps it makes are meant."""
    return any(n.kind == "keyword" and n.value.startswith(("NA", "NaN")) for n in variable.walk())
