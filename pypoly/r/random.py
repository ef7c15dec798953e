"""R's default random stream: Mersenne Twister, normals by inversion, and ``sample``."""

import numpy as np

from pypoly._core.types import Floats, Ints

_DROPPED, _KEY_LENGTH = 51, 624


class RStream:
    """The draws that follow ``set.seed(seed)`` in R."""

    def __init__(self, seed: int) -> None:
        values = []
        for _ in range(_DROPPED + _KEY_LENGTH):
            seed = (69069 * seed + 1) % 2**32
            values.append(seed)
        self._bits = np.random.MT19937(0)
        self._bits.state = {
            "bit_generator": "MT19937",
            "state": {"key": np.array(values[_DROPPED:], dtype=np.uint32), "pos": _KEY_LENGTH},
        }

    def uniform(self, count: int) -> Floats:
        """``runif(count)``."""
        return np.maximum(self._bits.random_raw(count), 0.5) * 2.0**-32

    def normal(self, rows: int, columns: int) -> Floats:
        """``matrix(rnorm(rows * columns), rows)``, to within a few units in the last place."""
        from scipy.special import ndtri

        coarse, fine = self.uniform(2 * rows * columns).reshape(-1, 2).T
        return ndtri((np.floor(2**27 * coarse) + fine) / 2**27).reshape(columns, rows).T

    def permutation(self, size: int, rounding: bool) -> Ints:
        """``sample(size)``; with `rounding`, as before R 3.6."""
        left, drawn = list(range(1, size + 1)), []
        while left:
            index = int(len(left) * self.uniform(1)[0]) if rounding else self._below(len(left))
            drawn.append(left[index])
            left[index] = left[-1]
            left.pop()
        return np.array(drawn)

    def _below(self, limit: int) -> int:
        """An unbiased index: the low bits of 16-bit chunks, redrawn until they are in range."""
        bits = (limit - 1).bit_length()
        while True:
            value = 0
            for _ in range(bits // 16 + 1):
                value = value << 16 | self._bits.random_raw() >> 16
            value &= (1 << bits) - 1
            if value < limit:
                return value
