"""The errors and warnings that pypoly raises."""

import sys
import warnings
from types import FrameType


class PypolyError(ValueError):
    """The root of every error that pypoly raises on purpose."""


class ArgumentError(PypolyError):
    """An argument has a value that the call cannot use."""


class UnknownArgumentError(ArgumentError, TypeError):
    """The call has no argument of that name."""


class DataError(PypolyError):
    """The data cannot be fitted or predicted as they stand."""


class FormulaError(PypolyError):
    """A formula is malformed, too large, or names something unknown."""


class LoadError(PypolyError):
    """A file is not a saved model, is damaged, or comes from a newer pypoly."""


class UnavailableError(PypolyError, AttributeError):
    """This kind of fit cannot honestly give the statistic that was asked for."""


class PypolyWarning(UserWarning):
    """The result is valid, but something about it deserves a look."""


def warn(message: str) -> None:
    """Issue a `PypolyWarning` that points at the first caller outside the package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "pypoly":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, PypolyWarning, stacklevel=level)
