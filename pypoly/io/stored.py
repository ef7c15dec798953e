"""A record as a file holds it, free of any class."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Stored:
    """A tag of the schema, and its fields by name."""

    tag: str
    fields: dict[str, Any]

    def with_fields(self, **fields: Any) -> "Stored":
        """This record with some fields added or replaced."""
        return Stored(self.tag, self.fields | fields)


Migration = Callable[[Stored], Any]


def rewrite(value: Any, change: Migration) -> Any:
    """`value` with each record replaced by what `change` makes of it, the innermost first."""
    if isinstance(value, Stored):
        return change(Stored(value.tag, rewrite(value.fields, change)))
    if isinstance(value, dict):
        return {key: rewrite(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(rewrite(item, change) for item in value)
    return value
