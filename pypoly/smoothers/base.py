"""The interface that every smoother has."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pypoly._core.types import Floats
from pypoly.smoothers.sums import total

Rows = NDArray[np.uint32]  # unsigned, so that numba does not test for a negative index

OVERHANG = 32  # how far the sort reads past either end


class Points(NamedTuple):
    """Points in increasing order of `v`, with room for their fit. A search reuses one set."""

    v: Floats
    y: Floats
    w: Floats  # positive
    fit: Floats
    # Eight rows somewhat longer than the data. Anyone may overwrite them, the first ones by choice:
    # a row takes no memory until it is written.
    scratch: Floats
    integers: Rows  # the same rows

    @classmethod
    def around(cls, v: Floats, y: Floats, w: Floats) -> "Points":
        """Add the workspace to sorted points."""
        scratch = np.empty((8, len(v) + 2 * OVERHANG))
        return cls(v, y, w, np.empty(len(v)), scratch, scratch.view(np.uint32))

    def fit_mean(self) -> float:
        """Stand in for any smoother where `v` is constant."""
        self.fit.fill(total(self.w * self.y) / total(self.w.copy()))
        return 0.0


class Smoother(ABC):
    """A smoother is a dataclass whose fields are its arguments to `ppr`."""

    fewest_points: ClassVar[int] = 4
    gives_slopes: ClassVar[bool] = False  # whether it leaves them in the first scratch row

    @abstractmethod
    def bind(self, points: Points) -> Callable[[], float]:
        """A function that fills ``points.fit`` from the points as they then are.

        It returns the equivalent degrees of freedom, or 0 if the smoother has none. Between
        calls the weights may change only their order. It is not called where `v` is constant.
        """
