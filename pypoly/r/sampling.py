"""From random numbers to the items that R's ``sample`` picks with them."""

import numpy as np

from pypoly._core.jit import inplace_kernel, subkernel
from pypoly._core.types import Floats, Ints


@inplace_kernel
def take_in_turn(items: Ints, places: Ints) -> None:
    """Turn each place into the item there, whose gap the last item left then fills."""
    for i in range(len(places)):
        place = places[i]
        places[i], items[place] = items[place], items[len(items) - 1 - i]


def likeliest_first(chances: Floats) -> Ints:
    """The items by falling chance. Equal ones come as a heapsort leaves them, as in R."""
    order = np.arange(len(chances))
    _heapsort(chances, order)
    return order


@inplace_kernel
def _heapsort(chances: Floats, order: Ints) -> None:
    for top in range(len(order) // 2 - 1, -1, -1):
        _sift(chances, order, top, len(order))
    for end in range(len(order) - 1, 0, -1):
        order[0], order[end] = order[end], order[0]
        _sift(chances, order, 0, end)


@subkernel
def _sift(chances: Floats, order: Ints, at: int, end: int) -> None:
    """Sink an item in a heap that has the least chance on top."""
    while 2 * at + 1 < end:
        child = 2 * at + 1
        if child + 1 < end and chances[order[child + 1]] < chances[order[child]]:
            child += 1
        if chances[order[at]] <= chances[order[child]]:
            return
        order[at], order[child] = order[child], order[at]
        at = child


@inplace_kernel
def take_by_chance(items: Ints, chances: Floats, uniforms: Floats, drawn: Ints) -> None:
    """Draw without replacement. The running sums are taken afresh, since their bits decide."""
    total = 1.0
    for first in range(len(uniforms)):
        point, at, reached = total * uniforms[first], first, chances[first]
        while reached < point and at < len(items) - 1:
            at += 1
            reached += chances[at]
        drawn[first], total = items[at], total - chances[at]
        for i in range(at, first, -1):
            items[i], chances[i] = items[i - 1], chances[i - 1]


def alias_table(chances: Floats) -> tuple[Floats, Ints]:
    """Walker's table: the share of each equal cell that is its own item's, and who has the rest."""
    cells = np.arange(len(chances))
    shares, aliases = chances * len(chances), cells.copy()
    small, large = cells[shares < 1], cells[shares >= 1]
    _top_up(shares, np.concatenate([small, large[::-1]]), len(small), aliases)
    return shares, aliases


@inplace_kernel
def _top_up(shares: Floats, queue: Ints, donor: int, aliases: Ints) -> None:
    """Fill each small cell from the first large one, until that is small too."""
    for turn in range(len(queue) - 1):
        if not 0 < donor < len(queue):
            return
        small, large = queue[turn], queue[donor]
        aliases[small] = large
        shares[large] += shares[small] - 1
        donor += shares[large] < 1
