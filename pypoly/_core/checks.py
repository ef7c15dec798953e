"""Checks of scalar arguments, with one wording for every entry point."""

import difflib
import math
import os
import reprlib
import sys
from collections.abc import Collection
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np

from pypoly.errors import ArgumentError, UnknownArgumentError


def integer(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> int:
    """A whole number in ``[low, high]``. ``2.0`` counts, as it does in R."""
    whole = isinstance(value, Integral) or (_is_number(value) and value == int(value))
    if isinstance(value, bool) or not (whole and low <= int(value) <= high):
        raise invalid(name, f"a whole number{_span(low, high)}", value)
    return int(value)


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """A finite number in ``[low, high]``."""
    if not (_is_number(value) and low <= value <= high):
        raise invalid(name, f"a finite number{_span(low, high)}", value)
    return float(value)


def workers(name: str, value: Any) -> int | None:
    """joblib's ``n_jobs``."""
    if value is not None and (value := integer(name, value)) == 0:
        raise invalid(name, "a number of workers, or -1 for all cores", value)
    return value


def significance(name: str, value: Any) -> float:
    """One minus the level of an interval."""
    if not 0 < number(name, value) < 1:
        raise invalid(name, "between 0 and 1", value)
    return float(value)


def flag(name: str, value: Any) -> bool:
    """True or False, and nothing merely truthy such as ``"FALSE"``."""
    if not isinstance(value, bool | np.bool_):
        raise invalid(name, "True or False", value)
    return bool(value)


def choice(name: str, value: Any, options: Collection[str], *, abbreviated: bool = False) -> str:
    """One of `options` or, if `abbreviated`, a prefix of exactly one, as in R."""
    if isinstance(value, str):
        if value in options:
            return value
        matches = [option for option in options if abbreviated and option.startswith(value)]
        if len(matches) == 1:
            return matches[0]
    raise invalid(name, "one of " + ", ".join(map(repr, options)), value)


def path(name: str, value: Any) -> Path:
    """A file's name, with ``~`` expanded."""
    if not isinstance(value, str | os.PathLike):
        raise invalid(name, "a file name", value)
    return Path(value).expanduser()


def known(names: Collection[str], allowed: Collection[str]) -> None:
    """Refuse a misspelt keyword, and suggest the one that was meant."""
    for name in names:
        if name not in allowed:
            near = difflib.get_close_matches(name, list(allowed), n=1)
            hint = f"; did you mean {near[0]}?" if near else ""
            raise UnknownArgumentError(f"unknown argument {name!r}{hint}")


def invalid(name: str, expected: str, value: Any) -> ArgumentError:
    """The error for an argument that is not what it must be."""
    return ArgumentError(f"{name} must be {expected}, not {reprlib.repr(value)}")


def _is_number(value: Any) -> bool:
    if isinstance(value, int):
        return not isinstance(value, bool) and abs(value) <= sys.float_info.max
    return isinstance(value, (float, Real)) and math.isfinite(value)


def _span(low: float, high: float) -> str:
    if high < math.inf:
        return f" from {low:,} to {high:,}"
    return f" of at least {low:,}" if low > -math.inf else ""
