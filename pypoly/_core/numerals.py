"""Numerals as R reads them on x86-64, to the last bit and on any machine.

R gathers the digits, and scales them by a power of ten, in floats of 64 bits' precision, rounding
at each step and once more to a double. Here such a float is three integers, ``(high * 2**32 + low)
* 2**exponent``. No step passes 63 bits, so the same code runs inside kernels, and as plain Python
for a lone numeral, which then waits for no compiler.
"""

import math
from typing import Any

from pypoly._core.jit import inlined, subkernel

Extended = tuple[int, int, int]

BLANK, INTEGER, DOUBLE, TEXT = range(4)  # what a field holds
_LOW = 2**32 - 1
_PLUS, _MINUS, _POINT, _ZERO, _A, _E, _P, _X, _CAPITAL_A = b"+-.0aepxA"
_LOWER = 32  # the bit that makes a letter lower case
_INFINITY, _NAN = tuple(b"infinity"), tuple(b"nan")
_TENS = tuple(10**power for power in range(19))


def read_number(text: str) -> float:
    """R's value of a numeral; NaN if the text is none."""
    encoded = text.encode(errors="replace")
    return read_field(encoded, 0, len(encoded), _POINT)[1]


@subkernel
def read_field(text: Any, start: int, stop: int, point: int) -> tuple[int, float]:
    """The kind and the value of ``text[start:stop]``, bytes whose decimal mark is `point`."""
    while start < stop and _is_space(text[start]):
        start += 1
    if start == stop:
        return BLANK, math.nan
    padded = _is_space(text[stop - 1])
    while _is_space(text[stop - 1]):
        stop -= 1
    negative = text[start] == _MINUS
    start += negative or text[start] == _PLUS
    kind, value = _unsigned(text, start, stop, point)
    if kind == INTEGER and (padded or value >= 2**31):
        kind = DOUBLE
    return kind, -value if negative else value


@inlined
def _unsigned(text: Any, at: int, stop: int, point: int) -> tuple[int, float]:
    start, base = at, 10
    if at + 2 < stop and text[at] == _ZERO and text[at + 1] | _LOWER == _X:
        at, base = at + 2, 16
    number, digits, whole_digits = (0, 0, 0), 0, -1
    while at < stop:
        digit = _digit(int(text[at]))
        if digit < base:
            number, digits = _with_digit(number, base, digit), digits + 1
        elif text[at] == point and whole_digits < 0:
            whole_digits = digits
        else:
            break
        at += 1
    if not digits:
        return _word(text, start, stop)
    kind = INTEGER if digits == stop - start else DOUBLE
    decimals, power = 0 if whole_digits < 0 else digits - whole_digits, 0
    if at < stop and text[at] | _LOWER == (_E if base == 10 else _P):
        power, at = _exponent(text, at + 1, stop)
    if at < stop:
        return TEXT, math.nan
    high, low, exponent = number
    if not high and not (low and (decimals or power)):
        return kind, float(low)
    if base == 10 and high < 2**21 and 0 < decimals - power < len(_TENS):
        quotient, certain = _divided(float((high << 32) + low), float(_TENS[decimals - power]))
        if certain:
            return kind, quotient
    if base == 16:
        return kind, _double(_rounded(high, low, exponent + power - 4 * decimals))
    return kind, _double(_scaled(_rounded(high, low, exponent), digits, power - decimals))


@inlined
def _is_space(byte: int) -> bool:
    return byte == 32 or 9 <= byte <= 13


@inlined
def _digit(byte: int) -> int:
    """The value of a digit up to base 16, and more for any other byte."""
    if _ZERO <= byte < _ZERO + 10:
        return byte - _ZERO
    return (byte | _LOWER) - _A + 10 if byte >= _CAPITAL_A else 16


@inlined
def _exponent(text: Any, at: int, stop: int) -> tuple[int, int]:
    """A signed integer, which may have no digits, and where it ends."""
    power, negative = 0, at < stop and text[at] == _MINUS
    at += negative or (at < stop and text[at] == _PLUS)
    while at < stop and _digit(int(text[at])) < 10:
        power, at = min(10 * power + _digit(int(text[at])), 99_999), at + 1
    return -power if negative else power, at


@inlined
def _word(text: Any, start: int, stop: int) -> tuple[int, float]:
    """Inf, Infinity or NaN in any case, except that R takes a leading NA for its own."""
    length = stop - start
    infinite = length == 3 or length == len(_INFINITY)
    undefined = length == 3 and text[start + 1] != _CAPITAL_A
    for i in range(length if infinite else 0):
        infinite = infinite and text[start + i] | _LOWER == _INFINITY[i]
        undefined = undefined and text[start + i] | _LOWER == _NAN[i]
    return DOUBLE if infinite or undefined else TEXT, math.inf if infinite else math.nan


@inlined
def _with_digit(number: Extended, base: int, digit: int) -> Extended:
    """``base * number + digit``, each operation rounded. It is exact while it fits 64 bits."""
    high, low, exponent = number
    if high < 2**27:
        low = base * low + digit
        return base * high + (low >> 32), low & _LOW, 0
    high, low, exponent = _rounded(base * high, base * low, exponent)
    if exponent > 4:  # the digit is under half of the last place
        return high, low, exponent
    up, down = max(exponent, 0), min(exponent, 0)
    return _rounded(high << up, (low << up) + (digit << -down), down)


@inlined
def _divided(whole: float, scale: float) -> tuple[float, bool]:
    """The quotient of two doubles, and whether it is so far from a tie that R's must equal it."""
    quotient = whole / scale
    if scale <= 1e4:  # such a fraction is a tie, or at least 1/625 of half a place from one
        return quotient, True
    (q, q_rest), (s, s_rest) = _halves(quotient), _halves(scale)
    left_over = whole - q * s - q * s_rest - q_rest * s - q_rest * s_rest
    return quotient, quotient + 1.002 * left_over / scale == quotient


@inlined
def _halves(value: float) -> tuple[float, float]:
    """Two parts of 26 bits each, whose products are exact (Dekker's split)."""
    spread = (2**27 + 1) * value
    leading = spread - (spread - value)
    return leading, value - leading


@inlined
def _scaled(number: Extended, digits: int, power: int) -> Extended:
    """``number * 10**power``, by R's steps."""
    if power + digits < -300:
        for _ in range(digits):
            number = _quotient(number, _rounded(0, 10, 0))
        power += digits
    # Square and multiply, low bit first. The first four bits give an exact product.
    bits, scale = abs(power) >> 4, _rounded(0, _TENS[abs(power) & 15], 0)
    square = _rounded(0, _TENS[16], 0) if bits else scale
    while bits:
        if bits & 1:
            scale = _product(scale, square)
        bits >>= 1
        if bits:
            square = _product(square, square)
    return _quotient(number, scale) if power < 0 else _product(number, scale)


@subkernel
def _rounded(high: int, low: int, exponent: int) -> Extended:
    """A positive number with exactly 64 bits, ties to even. `low` may hold a carry."""
    high, low = high + (low >> 32), low & _LOW
    if not high:
        high, low, exponent = low, 0, exponent - 32
    excess = math.frexp(float(high))[1] - 32
    if excess <= 0:
        low <<= -excess
        return (high << -excess) + (low >> 32), low & _LOW, exponent + excess
    low = _halved(low + ((high & ((1 << excess) - 1)) << 32), excess)
    high = (high >> excess) + (low >> 32)
    carry = high >> 32  # rounded up to a power of two
    return high >> carry, low & _LOW, exponent + excess + carry


@inlined
def _halved(value: int, times: int) -> int:
    """``value / 2**times`` to the nearest integer, ties to even."""
    return (value + (1 << (times - 1)) - 1 + ((value >> times) & 1)) >> times


@subkernel
def _product(left: Extended, right: Extended) -> Extended:
    high = low = lost = 0
    for i in range(4):  # by 16 bits at a time; the lowest 48 of the product count only if not 0
        piece = ((right[1] if i < 2 else right[0]) >> (16 * (i & 1))) & 0xFFFF
        lost |= low & 0xFFFF
        low = (low >> 16) + ((high & 0xFFFF) << 16) + left[1] * piece
        high = (high >> 16) + left[0] * piece
    return _rounded(high, low | (lost > 0), left[2] + right[2] + 48)


@subkernel
def _quotient(left: Extended, right: Extended) -> Extended:
    high, low, whole, last = left[0], left[1], 0, 0
    for _ in range(3):  # long division by 24 bits at a time; a guess is at most 1 too small
        guess = (high << 24) // (right[0] + 1)
        high, low = (high << 24) - guess * right[0], (low << 24) - guess * right[1]
        high, low = high + (low >> 32), low & _LOW
        if high > right[0] or (high == right[0] and low >= right[1]):
            guess, high, low = guess + 1, high - right[0], low - right[1]
            high, low = high + (low >> 32), low & _LOW
        whole, last = (whole << 24) + last, guess
    last += (whole & 0xFF) << 24
    return _rounded(whole >> 8, last | ((high | low) > 0), left[2] - right[2] - 72)


@inlined
def _double(number: Extended) -> float:
    """The nearest double; anything above the largest is infinite."""
    high, low, exponent = number
    mantissa, exponent = (high << 30) + (low >> 2) | (low & 3 > 0), exponent + 2
    dropped = max(9, -1074 - exponent)
    if dropped > 62:
        return 0.0
    if exponent > 962 or (exponent == 962 and mantissa > 2**62 - 2**9):
        return math.inf
    return math.ldexp(float(_halved(mantissa, dropped)), exponent + dropped)
