"""Projection pursuit regression with R's exact numbers, and polynomial component analysis."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pypoly.errors import PypolyError, PypolyWarning

if TYPE_CHECKING:
    from pypoly import r
    from pypoly.components import (
        InitialData,
        Loss,
        Pattern,
        PolyPCAResults,
        expand,
        full_polynomial,
        full_quadratic,
        make_initial,
        polyfit,
        polynomial_one,
        polypca,
        procrustes,
    )
    from pypoly.io.load import load
    from pypoly.pursuit.api import JointResults, PPRResults, ppr
    from pypoly.smoothers.supsmu import supsmu

__version__ = "0.2.0"
__all__ = [
    "InitialData",
    "JointResults",
    "Loss",
    "PPRResults",
    "Pattern",
    "PolyPCAResults",
    "PypolyError",
    "PypolyWarning",
    "expand",
    "full_polynomial",
    "full_quadratic",
    "load",
    "make_initial",
    "polyfit",
    "polynomial_one",
    "polypca",
    "ppr",
    "procrustes",
    "r",
    "supsmu",
]

# A name's module is imported on first use, so a program pays only for what it calls.
# The names not listed here live in `components`.
_HOMES = {
    "JointResults": "pursuit.api",
    "PPRResults": "pursuit.api",
    "load": "io.load",
    "ppr": "pursuit.api",
    "supsmu": "smoothers.supsmu",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'pypoly' has no attribute {name!r}")
    if name == "r":
        return import_module("pypoly.r")
    home = import_module(f"pypoly.{_HOMES.get(name, 'components')}")
    value = globals()[name] = getattr(home, name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
