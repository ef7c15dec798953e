"""Making dates, and measuring the time between them."""

import numpy as np

from pypoly.data import times
from pypoly.data.vector import MOMENTS, SECONDS, Vector, numeric
from pypoly.errors import FormulaError
from pypoly.formula.functions.elementwise import combine
from pypoly.formula.functions.registry import builtin

_SECONDS_IN = {"secs": 1, "mins": 60, "hours": 3600, "days": 86400, "weeks": 604800}


@builtin("as.Date")
def as_date(x: Vector, format: str = "ISO8601", *, origin: Vector | None = None) -> Vector:
    """Times fall on their day in UTC, and numbers count days from `origin`."""
    x = times.parsed(x, format) if x.is_coded else x
    if x.unit:
        days = combine(np.floor, times.in_unit(x, "date"))
    elif origin is None:
        raise FormulaError('numbers need an origin, such as origin = "1899-12-30" for Excel\'s')
    else:
        days = combine(np.add, x, as_date(origin))
    return Vector("numeric", days.data, unit="date")


@builtin("difftime")
def difftime(time1: Vector, time2: Vector, *, units: str) -> Vector:
    """`units` has no default: R's depends on the data, and would change at prediction."""
    if units not in _SECONDS_IN:
        raise FormulaError(f"units must be one of {', '.join(_SECONDS_IN)}")
    ends = [times.parsed(time) if time.is_coded else time for time in (time1, time2)]
    if any(end.unit not in MOMENTS for end in ends):
        raise FormulaError("time1 and time2 must be dates or times")
    seconds = combine(np.subtract, *(numeric(end.data * SECONDS[end.unit]) for end in ends))
    return numeric(seconds.data / _SECONDS_IN[units])
