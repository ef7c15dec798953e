"""The saved format: which records there are, their fields, and the way up from older formats.

Each module here has `RECORDS`, the fields of each tag, and `MIGRATIONS`, which takes a format and
a tag to the function that makes that record one of the next format. A field holds JSON scalars,
tuples, lists, dicts, numeric arrays, pandas indexes or records.
"""

import dataclasses
from collections.abc import Callable
from typing import Any, TypeVar

from pypoly.io.schema import components, data, joint, pursuit
from pypoly.io.stored import Stored, rewrite

FORMAT_VERSION = 2

_PARTS = data, pursuit, joint, components
_RECORDS = {tag: fields for part in _PARTS for tag, fields in part.RECORDS.items()}
_MIGRATIONS = {key: step for part in _PARTS for key, step in part.MIGRATIONS.items()}
_BY_TAG: dict[str, tuple[type, dict[str, str]]] = {}
_BY_CLASS: dict[type, tuple[str, dict[str, str]]] = {}

Record = TypeVar("Record", bound=type)


def record(tag: str, **renamed: str) -> Callable[[Record], Record]:
    """Bind a dataclass to a tag. `renamed` takes a stored field to an attribute of another name.

    Loading calls the class, so ``__post_init__`` can refuse fields that do not fit together.
    """
    attributes = {name: renamed.get(name, name) for name in _RECORDS[tag]}

    def bind(cls: Record) -> Record:
        own = {field.name for field in dataclasses.fields(cls) if field.init}
        if unmatched := own ^ set(attributes.values()):
            raise TypeError(f"{cls.__name__} and the schema of {tag!r} differ in {unmatched}")
        _BY_TAG[tag], _BY_CLASS[cls] = (cls, attributes), (tag, attributes)
        return cls

    return bind


def store(value: Any) -> Stored | None:
    """The stored form of `value`, one level deep; None if it is not a record."""
    if type(value) not in _BY_CLASS:
        return None
    tag, attributes = _BY_CLASS[type(value)]
    return Stored(tag, {name: getattr(value, own) for name, own in attributes.items()})


def migrate(model: Any, version: int) -> Any:
    """A stored model of format `version`, in today's format."""
    for old in range(version, FORMAT_VERSION):
        model = _migrate(model, old)
    return model


def parts(model: Any) -> set[str]:
    """The names of the modules here whose records a stored model holds."""
    tags: set[str] = set()
    rewrite(model, lambda stored: tags.add(stored.tag))
    return {part.__name__.rpartition(".")[2] for part in _PARTS if tags & part.RECORDS.keys()}


def build(model: Any) -> Any:
    """The objects that a stored model stands for. Their classes must have been imported."""
    return rewrite(model, _build)


def _migrate(model: Any, old: int) -> Any:
    return rewrite(model, lambda stored: _MIGRATIONS.get((old, stored.tag), _same)(stored))


def _same(stored: Stored) -> Stored:
    return stored


def _build(stored: Stored) -> Any:
    cls, attributes = _BY_TAG[stored.tag]
    if unmatched := stored.fields.keys() ^ attributes.keys():
        raise ValueError(f"the record {stored.tag!r} does not match its schema in {unmatched}")
    return cls(**{attributes[name]: value for name, value in stored.fields.items()})
