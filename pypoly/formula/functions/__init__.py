"""The functions and operators that a formula may use. Importing a module registers its own."""

from pypoly.formula.functions import (
    bases,
    contrasts,
    dates,
    elementwise,
    factors,
    summaries,
    vectors,
)
from pypoly.formula.functions.registry import BUILTINS, Builtin, Memory, find_builtin

__all__ = [
    "BUILTINS",
    "Builtin",
    "Memory",
    "bases",
    "contrasts",
    "dates",
    "elementwise",
    "factors",
    "find_builtin",
    "summaries",
    "vectors",
]
