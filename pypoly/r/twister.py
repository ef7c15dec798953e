"""The Mersenne Twister as R seeds it, and R's uniforms, normals and indexes from it."""

import math

import numpy as np

from pypoly._core.jit import inlined, inplace_kernel, subkernel
from pypoly._core.types import Floats, Ints

_WORDS, _REACH = 624, 397  # the state is these words, and then the position of the next
_DROPPED = 51  # of the congruential sequence that fills it
_INSTEAD_OF_ZERO = 0.5 * 2.328306437080797e-10

# The normal quantile's numerators and denominators: Wichura (1988), algorithm AS 241.
_CENTRE = (
    (2509.0809287301227, 33430.57558358813, 67265.7709270087, 45921.95393154987,
     13731.69376550946, 1971.5909503065513, 133.14166789178438, 3.3871328727963665),
    (5226.495278852854, 28729.085735721943, 39307.89580009271, 21213.794301586597,
     5394.196021424751, 687.1870074920579, 42.31333070160091, 1.0),
)  # fmt: skip
_TAIL = (
    (0.0007745450142783414, 0.022723844989269184, 0.2417807251774506, 1.2704582524523684,
     3.6478483247632045, 5.769497221460691, 4.630337846156546, 1.4234371107496835),
    (1.0507500716444169e-09, 0.0005475938084995345, 0.015198666563616457, 0.14810397642748008,
     0.6897673349851, 1.6763848301838038, 2.053191626637759, 1.0),
)  # fmt: skip
_FAR_TAIL = (
    (2.0103343992922881e-07, 2.7115555687434876e-05, 0.0012426609473880784, 0.026532189526576124,
     0.29656057182850487, 1.7848265399172913, 5.463784911164114, 6.657904643501103),
    (2.0442631033899397e-15, 1.421511758316446e-07, 1.8463183175100548e-05, 0.0007868691311456133,
     0.014875361290850615, 0.1369298809227358, 0.599832206555888, 1.0),
)  # fmt: skip


def seeded(seed: int) -> Ints:
    """The state after ``set.seed(seed)``."""
    words = []
    for _ in range(_DROPPED + _WORDS):
        seed = (69069 * seed + 1) % 2**32
        words.append(seed)
    return np.array([*words[_DROPPED:], _WORDS], dtype=np.int64)


@inplace_kernel
def uniforms(state: Ints, out: Floats) -> None:
    """Fill `out` as ``runif`` would."""
    for i in range(len(out)):
        out[i] = _uniform(state)


@inplace_kernel
def normals(state: Ints, out: Floats) -> None:
    """Fill `out` as ``rnorm`` would: by inversion, of a probability made from two uniforms."""
    for i in range(len(out)):
        coarse = int(2**27 * _uniform(state))
        out[i] = _normal_quantile((coarse + _uniform(state)) / 2**27)


@inplace_kernel
def indexes(state: Ints, n: int, shrinking: bool, rounding: bool, out: Ints, after: Floats) -> None:
    """Fill `out` with indexes below `n`; if `shrinking`, the next is below ``n - 1``, and so on.

    `after`, unless it is empty, gets a uniform that is drawn after each index.
    """
    bits = 31
    for i in range(len(out)):
        limit = n - i * shrinking
        while bits and 1 << (bits - 1) >= limit:
            bits -= 1
        index = int(limit * _uniform(state)) if rounding else limit
        while index >= limit:  # the low bits of 16-bit chunks, redrawn until they are in range
            index = 0
            for _ in range(bits // 16 + 1):
                index = index << 16 | _word(state) >> 16
            index &= (1 << bits) - 1
        out[i] = index
        if len(after):
            after[i] = _uniform(state)


@inlined
def _uniform(state: Ints) -> float:
    word = _word(state)
    return word * 2.0**-32 if word else _INSTEAD_OF_ZERO


@inlined
def _word(state: Ints) -> int:
    if state[_WORDS] == _WORDS:
        _twist(state)
    word = state[state[_WORDS]]
    state[_WORDS] += 1
    word ^= word >> 11
    word ^= word << 7 & 0x9D2C5680
    word ^= word << 15 & 0xEFC60000
    return word ^ word >> 18


@subkernel
def _twist(state: Ints) -> None:
    for i in range(_WORDS):
        mixed = state[i] & 0x80000000 | state[(i + 1) % _WORDS] & 0x7FFFFFFF
        state[i] = state[(i + _REACH) % _WORDS] ^ mixed >> 1 ^ (mixed & 1) * 0x9908B0DF
    state[_WORDS] = 0


@inlined
def _normal_quantile(p: float) -> float:
    q = p - 0.5
    if abs(q) <= 0.425:
        r = 0.180625 - q * q
        return q * _polynomial(_CENTRE[0], r) / _polynomial(_CENTRE[1], r)
    r = math.sqrt(-math.log(min(p, 1 - p)))
    (above, below), r = (_TAIL, r - 1.6) if r <= 5 else (_FAR_TAIL, r - 5)
    return math.copysign(_polynomial(above, r) / _polynomial(below, r), q)


@inlined
def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    value = 0.0
    for coefficient in coefficients:
        value = value * x + coefficient
    return value
