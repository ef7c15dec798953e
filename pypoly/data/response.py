"""The response of a fit: numbers or, for the joint method, categories."""

from pypoly._core.types import Ints
from pypoly.data.suspects import warn_of_twins
from pypoly.data.vector import Vector, listing
from pypoly.errors import DataError


def coded_response(
    value: Vector, name: str, rows: Ints | None, joint: bool
) -> tuple[Vector, tuple[str, ...]]:
    """The response as numbers, and the levels that they count from 0 if it has any."""
    if value.kind == "logical" and joint and value.width == 1:
        return value, ("FALSE", "TRUE")
    if value.kind in ("numeric", "logical", "other"):
        value.numbers()
        return value, ()
    if value.kind == "text":
        value.refuse_disguised_numbers("; if they are classes, make it a factor or Categorical")
    levels = value.take(rows).levels_in_use()
    if not joint:
        raise DataError(
            f"the response {name!r} is {'a factor' if value.is_factor else 'text'} "
            f'({listing(levels, 3)}), not numbers; method="joint" fits classes'
        )
    if len(levels) < 2:
        raise DataError(f"the response {name!r} has only one class, {listing(levels)}")
    warn_of_twins(levels, name)
    return Vector("numeric", value.with_levels(levels).data.astype(float), (), name), levels
