"""R's default random stream: ``runif``, ``rnorm`` and ``sample`` after ``set.seed``."""

import math
from typing import Any

import numpy as np

from pypoly._core import checks
from pypoly._core.types import Floats, Ints
from pypoly.errors import ArgumentError
from pypoly.r import sampling, twister

_LARGEST = 2**31 - 1  # R's largest integer
_FEWEST_FOR_ALIASES = 201  # likely items, from which R draws by the alias method
_MOST_TO_SHUFFLE = 10**7  # beyond this, R draws a small sample by redrawing repeats
_NONE = np.empty(0)


class RStream:
    """What `set_seed` returns. Its methods share one stream, as R's functions do."""

    def __init__(self, seed: int, sample_kind: str = "rejection") -> None:
        self._state = twister.seeded(checks.integer("seed", seed, -_LARGEST, _LARGEST))
        kind = sample_kind.lower() if isinstance(sample_kind, str) else sample_kind
        self._rounding = checks.choice("sample_kind", kind, ["rejection", "rounding"]) == "rounding"

    def runif(self, n: int, min: Any = 0.0, max: Any = 1.0) -> Floats:
        """Draw uniform numbers.

        Parameters
        ----------
        n : int
            How many.
        min, max : float or array-like, default 0 and 1
            The limits, recycled to length `n`.

        Returns
        -------
        ndarray
        """
        n = _count("n", n)
        low = _recycled("min", min, n)
        width = _recycled("max", max, n) - low
        if (width < 0).any():
            raise ArgumentError("min must not be above max")
        return self._scaled(twister.uniforms, n, low, width)

    def rnorm(self, n: int, mean: Any = 0.0, sd: Any = 1.0) -> Floats:
        """Draw normal numbers. R fills a matrix by columns: ``reshape(rows, -1, order="F")``.

        Parameters
        ----------
        n : int
            How many.
        mean, sd : float or array-like, default 0 and 1
            The mean and the standard deviation, recycled to length `n`.

        Returns
        -------
        ndarray
        """
        n = _count("n", n)
        centre, spread = _recycled("mean", mean, n), _recycled("sd", sd, n)
        if (spread < 0).any():
            raise checks.invalid("sd", "at least 0", sd)
        return self._scaled(twister.normals, n, centre, spread)

    def sample(
        self, x: Any, size: float | None = None, replace: bool = False, prob: Any = None
    ) -> np.ndarray:
        """Draw items at random.

        Parameters
        ----------
        x : int or array-like
            The items. A number stands for 1 to `x`, so subtract 1 for positions in Python.
        size : float, optional
            How many, by default all. A fraction is cut off, as in ``sample(n, 0.7 * n)``.
        replace : bool, default False
            Whether an item can be drawn again.
        prob : array-like, optional
            A weight for each item.

        Returns
        -------
        ndarray
        """
        items = np.asarray(x)
        if items.ndim > 1:
            raise checks.invalid("x", "a count, such as len(data), or one column of items", x)
        n = len(items) if items.ndim else checks.integer("x", items.item(), 0, _LARGEST)
        size, replace = n if size is None else _count("size", size), checks.flag("replace", replace)
        if size > n and not (replace and n):
            hint = " without replace=True" if n else ""
            raise ArgumentError(f"cannot draw {size:,} of {n:,} items{hint}")
        if prob is None:
            drawn = self._evenly(n, size, replace)
        else:
            drawn = self._by_chance(_chances(prob, n, 1 if replace else size), size, replace)
        return items[drawn] if items.ndim else drawn + 1

    def _scaled(self, fill: Any, n: int, shift: Floats, scale: Floats) -> Floats:
        """``shift + scale * draws``. Where the scale is 0, R draws nothing."""
        wanted = np.broadcast_to(scale > 0, n)
        draws = np.empty(np.count_nonzero(wanted))
        fill(self._state, draws)
        if len(draws) < n:
            some, draws = draws, np.zeros(n)
            draws[wanted] = some
        draws *= scale
        draws += shift
        return draws

    def _evenly(self, n: int, size: int, replace: bool) -> Ints:
        if replace or size < 2:
            return self._indexes(n, size)
        if n <= _MOST_TO_SHUFFLE or size > n / 2:
            drawn = self._indexes(n, size, shrinking=True)
            sampling.take_in_turn(np.arange(n), drawn)
            return drawn
        drawn = np.empty(0, np.int64)
        while len(drawn) < size:
            drawn = np.append(drawn, self._indexes(n, size - len(drawn)))
            drawn = drawn[np.sort(np.unique(drawn, return_index=True)[1])]
        return drawn

    def _indexes(self, n: int, size: int, shrinking: bool = False, after: Floats = _NONE) -> Ints:
        drawn = np.empty(size, np.int64)
        twister.indexes(self._state, n, shrinking, self._rounding, drawn, after)
        return drawn

    def _by_chance(self, chances: Floats, size: int, replace: bool) -> Ints:
        n = len(chances)
        if replace and np.count_nonzero(n * chances > 0.1) >= _FEWEST_FOR_ALIASES:
            return self._by_alias(*sampling.alias_table(chances), size)
        order = sampling.likeliest_first(chances)
        if replace:
            return order[np.searchsorted(np.cumsum(chances[order])[:-1], self.runif(size))]
        drawn = np.empty(size, np.int64)
        sampling.take_by_chance(order, chances[order], self.runif(size), drawn)
        return drawn

    def _by_alias(self, shares: Floats, aliases: Ints, size: int) -> Ints:
        if self._rounding:  # one uniform gives both the cell and the place in it
            points = len(shares) * self.runif(size)
            cells = points.astype(np.int64)
            return np.where(points < shares[cells] + cells, cells, aliases[cells])
        cells = self._indexes(len(shares), size, after=(places := np.empty(size)))
        return np.where(places < shares[cells], cells, aliases[cells])


def set_seed(seed: int, sample_kind: str = "rejection") -> RStream:
    """Start R's random stream, as ``set.seed`` does.

    Parameters
    ----------
    seed : int
        R's seed.
    sample_kind : {"rejection", "rounding"}, default "rejection"
        R's ``sample.kind``. Before version 3.6, R used ``"rounding"``.

    Returns
    -------
    RStream
        With ``runif``, ``rnorm`` and ``sample``, which give R's values in any order of calls.

    Examples
    --------
    >>> set_seed(1).sample(10, 4).tolist()
    [9, 4, 7, 1]
    """
    return RStream(seed, sample_kind)


def _count(name: str, value: Any) -> int:
    return math.floor(checks.number(name, value, 0, _LARGEST))


def _finite(name: str, value: Any) -> Floats:
    values = np.asarray(value)
    if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
        raise checks.invalid(name, "finite numbers", value)
    return values.astype(float).ravel("F")


def _recycled(name: str, value: Any, n: int) -> Floats:
    values = _finite(name, value)
    if n and not len(values):
        raise checks.invalid(name, "at least one number", value)
    return values if len(values) == 1 else np.resize(values, n)


def _chances(prob: Any, n: int, needed: int) -> Floats:
    """The weights over their sum, which R takes from left to right."""
    weights = _finite("prob", prob)
    if len(weights) != n:
        raise ArgumentError(f"prob has {len(weights):,} weights, but there are {n:,} items")
    if (weights < 0).any() or np.count_nonzero(weights) < (needed := max(needed, 1)):
        raise checks.invalid("prob", f"weights from 0 up, with at least {needed:,} above 0", prob)
    return weights / np.cumsum(weights)[-1]
