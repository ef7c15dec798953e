"""How large a formula and its design may be. Each limit is checked before the work it bounds."""

from pypoly.errors import FormulaError

MAX_LENGTH = 200_000  # characters of formula text
MAX_DEPTH = 100  # brackets, calls and operators inside one another
MAX_COLUMNS = 10_000  # of a design; also its terms, and the levels that a function may make
MAX_CELLS = 1_000_000_000  # rows times columns of a design
MAX_CROSSINGS = 1_000_000  # pairs of terms combined in expanding one formula
MAX_SEQUENCE = 10_000_000  # values made by ``:``, seq() or rep()
MAX_DEGREE = 100  # of a polynomial or spline, and of ``^`` between terms


def check(size: float, limit: int, what: str) -> None:
    """Refuse a `size` above its `limit`; `what` is the plural thing counted."""
    if size > limit:
        raise FormulaError(f"the formula goes past the limit of {limit:,} {what}")


def check_matrix(rows: int, columns: int) -> None:
    """Refuse a matrix that is too large to build."""
    check(columns, MAX_COLUMNS, "columns")
    check(rows * columns, MAX_CELLS, "cells (rows times columns)")
