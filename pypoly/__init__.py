"""Projection pursuit regression with R's exact numbers, and polynomial component analysis."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pypoly.errors import PypolyError, PypolyWarning

if TYPE_CHECKING:
    from pypoly.loading import load
    from pypoly.pursuit.api import ppr
    from pypoly.pursuit.results import PPRResults
    from pypoly.smoothing import supsmu

__version__ = "0.1.0"
__all__ = ["PPRResults", "PypolyError", "PypolyWarning", "load", "ppr", "supsmu"]

# A name's module is imported on first use, so a program pays only for what it calls.
_HOMES = {
    "PPRResults": "pursuit.results",
    "load": "loading",
    "ppr": "pursuit.api",
    "supsmu": "smoothing",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'pypoly' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"pypoly.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
