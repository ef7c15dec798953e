"""The interface that every smoother has."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pypoly._core.types import Floats
from pypoly.smoothers.slopes import pooled_slopes
from pypoly.smoothers.sums import weighted_mean


@dataclass(frozen=True)
class Points:
    """Points in increasing order of `v`, with room for their fit. A search reuses one set."""

    v: Floats
    y: Floats
    w: Floats  # positive
    unweighted: bool  # whether every weight is 1
    fit: Floats
    scratch: Floats  # rows somewhat longer than the data; anyone may overwrite them

    @classmethod
    def around(cls, v: Floats, y: Floats, w: Floats, *, periodic: bool = False) -> "Points":
        """Add the workspace to sorted points."""
        n = len(v)
        margin = (n if periodic else n // 10) + 24  # the super smoother and the sort overhang
        return cls(v, y, w, not np.count_nonzero(w != 1), np.empty(n), np.empty((8, n + margin)))


class Smoother(ABC):
    """A smoother is a dataclass whose fields are its arguments to `ppr`."""

    fewest_points: ClassVar[int] = 4

    def smooth(self, points: Points) -> float:
        """Fill ``points.fit``; return its equivalent degrees of freedom, or 0 if it has none."""
        if points.v[0] < points.v[-1]:
            return self._smooth(points)
        points.fit.fill(weighted_mean(points.y, points.w))
        points.scratch[0] = 0.0
        return 0.0

    @abstractmethod
    def _smooth(self, points: Points) -> float:
        """`smooth`, given that `v` is not constant."""

    def slopes(self, points: Points) -> Floats:
        """The slopes of the fit that `smooth` has just made, in the first scratch row."""
        pooled_slopes(points.v, points.fit, points.w, points.scratch)
        return points.scratch[0]
