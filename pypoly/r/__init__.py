"""R's files and R's random stream, so that a ported script starts from R's very numbers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pypoly.r.csv import read_csv
    from pypoly.r.random import RStream, set_seed
    from pypoly.r.rds import read_rds

__all__ = ["RStream", "read_csv", "read_rds", "set_seed"]

# A name's module is imported on first use, so a program pays only for what it calls.
_HOMES = {"RStream": "random", "read_csv": "csv", "read_rds": "rds", "set_seed": "random"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pypoly.r' has no attribute {name!r}")
    return getattr(import_module(f"pypoly.r.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
