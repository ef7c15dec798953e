"""R's arithmetic, comparisons and logic, in which a missing value gives a missing result."""

import functools
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pypoly._core.types import Floats
from pypoly.data import times
from pypoly.data.labels import collation_key
from pypoly.data.vector import MOMENTS, Vector, logical, numeric
from pypoly.errors import FormulaError
from pypoly.formula.functions import libm
from pypoly.formula.functions.registry import builtin

Operator = Callable[[Vector, Vector], Vector]

_POWERS_OF_TEN = np.array([float(10**power) for power in range(309)])


def common_length(*vectors: Vector) -> int:
    """The length that these share. Only a single value is repeated to fit; R repeats any."""
    lengths = {len(vector) for vector in vectors if vector.data.size != 1}
    if len(lengths) > 1:
        raise FormulaError(f"the lengths {min(lengths):,} and {max(lengths):,} do not match")
    return lengths.pop() if lengths else 1


def combine(function: Callable[..., Floats], *vectors: Vector) -> Vector:
    """A function of numeric arrays, applied with R's shapes: a column runs down a matrix."""
    arrays = [vector.numbers() for vector in vectors]
    common_length(*vectors)
    matrices = [vector for vector in vectors if vector.data.ndim == 2]
    if not matrices:
        return Vector("numeric", function(*arrays))
    if len({matrix.width for matrix in matrices}) > 1:
        raise FormulaError("the matrices have different numbers of columns")
    result = function(*(array[:, None] if array.ndim == 1 else array for array in arrays))
    return numeric(result, next((matrix.labels for matrix in matrices if matrix.labels), ()))


def _as_logical(vector: Vector) -> Vector:
    return Vector("logical", vector.data, vector.labels)


def _divide_down(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Floored quotient and remainder. R's remainder is ``x - floor(x/y)*y`` in long double."""
    quotient = np.floor(x / y)
    remainder = x - quotient * y.astype(np.longdouble)
    carry = np.floor(remainder / y)
    ordinary = np.abs(quotient) < 2.0**63
    ordinary &= np.isfinite(y)
    return (
        np.where(ordinary, quotient + carry, np.where(np.isinf(y), x // y, x / y)).astype(float),
        np.where(ordinary, remainder - carry * y, x % y).astype(float),
    )


def _comparison(test: np.ufunc) -> Operator:
    def on_numbers(x: Floats, y: Floats) -> Floats:
        return np.where(np.isnan(x) | np.isnan(y), np.nan, test(x, y))

    def compare(left: Vector, right: Vector) -> Vector:
        if left.unit or right.unit:
            left, right = times.on_one_scale([_dated(left, right), _dated(right, left)])
        if left.is_coded or right.is_coded:
            left, right = _ranks(left, right, test not in (np.equal, np.not_equal))
        return _as_logical(combine(on_numbers, left, right))

    return compare


def _dated(operand: Vector, other: Vector) -> Vector:
    """Text as the dates that it spells, if it stands beside dates."""
    return times.parsed(operand) if operand.kind == "text" and other.unit in MOMENTS else operand


def _arithmetic(sign: str, function: Callable[[Floats, Floats], Floats]) -> Operator:
    def operate(left: Vector, right: Vector) -> Vector:
        if not (left.unit or right.unit):
            return combine(function, left, right)
        left, right = times.on_one_scale([left, right])
        return replace(combine(function, left, right), unit=times.unit_of(sign, left, right))

    return operate


def _ranks(left: Vector, right: Vector, by_order: bool) -> tuple[Vector, Vector]:
    """Text and factors as numbers that compare as they do."""
    kinds = {left.kind, right.kind}
    if by_order and "factor" in kinds:
        raise FormulaError("a factor's levels have no order; use ordered() or as.numeric()")
    if by_order and "ordered" in kinds:
        levels = (left if left.kind == "ordered" else right).labels
    else:
        if "numeric" in kinds and "text" in kinds:
            text = left if left.kind == "text" else right
            if by_order:
                text.numbers()
            if text.name:  # a column; k == "2" is fine
                text.refuse_disguised_numbers()
        found = {*left.as_text().labels, *right.as_text().labels}
        levels = tuple(sorted(found, key=collation_key if by_order else None))
    return level_numbers(left.with_known_levels(levels)), level_numbers(
        right.with_known_levels(levels)
    )


def level_numbers(factor: Vector) -> Vector:
    """A factor's codes, counted from 1."""
    return numeric(np.where(factor.data < 0, np.nan, factor.data + 1.0))


def _connective(decisive: bool) -> Operator:
    """``|`` is settled by one TRUE and ``&`` by one FALSE, even beside a missing value."""

    def on_numbers(x: Floats, y: Floats) -> Floats:
        settled = (abs(x) > 0) | (abs(y) > 0) if decisive else (x == 0) | (y == 0)
        unknown = np.isnan(x) | np.isnan(y)
        return np.where(settled, decisive, np.where(unknown, np.nan, not decisive))

    return lambda left, right: _as_logical(combine(on_numbers, left, right))


def _is_in(x: Vector, table: Vector) -> Vector:
    x, table = times.on_one_scale([_dated(x, table), _dated(table, x)])
    if x.is_coded or table.is_coded:
        if x.kind == "text" and table.kind == "numeric":
            x.refuse_disguised_numbers()
        found = ~x.with_levels(table.levels_in_use()).missing()
    else:
        found = np.isin(x.data, table.data)
    return logical(found | (x.missing() & table.missing().any()).reshape(found.shape))


_ARITHMETIC: dict[str, Callable[[Floats, Floats], Floats]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": libm.power,
    "%/%": lambda x, y: _divide_down(x, y)[0],
    "%%": lambda x, y: _divide_down(x, y)[1],
}
_COMPARISONS: dict[str, np.ufunc] = {"<": np.less, "<=": np.less_equal, "==": np.equal}
_COMPARISONS |= {">": np.greater, ">=": np.greater_equal, "!=": np.not_equal}

BINARY: dict[str, Operator] = {"&": _connective(False), "|": _connective(True), "%in%": _is_in}
BINARY |= {sign: _arithmetic(sign, function) for sign, function in _ARITHMETIC.items()}
BINARY |= {sign: _comparison(test) for sign, test in _COMPARISONS.items()}
UNARY: dict[str, Callable[[Vector], Vector]] = {
    "+": functools.partial(combine, np.asarray),
    "-": functools.partial(combine, np.negative),
    "!": lambda x: BINARY["=="](combine(np.asarray, x), numeric(0)),
}


def _register(function: Callable[[Floats], Floats], *names: str) -> None:
    @builtin(*names)
    def of_each(x: Vector) -> Vector:
        return combine(function, x)


for _name in (
    "exp",
    "expm1",
    "log10",
    "log2",
    "log1p",
    "sin",
    "cos",
    "tan",
    "sinh",
    "cosh",
    "tanh",
):
    _register(functools.partial(libm.apply, _name), _name, f"np.{_name}")
for _name in ("sin", "cos", "tan", "sinh", "cosh", "tanh"):
    _register(functools.partial(libm.apply, f"a{_name}"), f"a{_name}", f"np.arc{_name}")
for _name in ("sqrt", "abs", "sign", "floor", "trunc"):  # exact in any implementation
    _register(getattr(np, _name), _name, f"np.{_name}")
_register(np.ceil, "ceiling", "np.ceil")
_register(np.square, "np.square")


@builtin("log", "np.log")
def log(x: Vector, base: float | None = None) -> Vector:
    if base in (None, 2, 10):
        return combine(functools.partial(libm.apply, f"log{base:.0f}" if base else "log"), x)
    return combine(np.divide, log(x), log(numeric(base)))


@builtin("np.power")
def power(x1: Vector, x2: Vector) -> Vector:
    return combine(libm.power, x1, x2)


@builtin("round")
def round_(x: Vector, digits: int = 0) -> Vector:
    """The nearer of the two neighbouring decimals as doubles; the even one if they tie."""
    if abs(digits) > 22:
        raise FormulaError("digits must be from -22 to 22")

    def nearest(values: Floats) -> Floats:
        size, scale = np.abs(values), _ten_to(digits)
        steps = np.floor(size * scale)
        low, high = steps / scale, np.ceil(size * scale) / scale
        down = (size - low < high - size) | ((size - low == high - size) & (steps % 2 == 0))
        already = digits + (np.frexp(size)[1] - 0.5) * np.log10(2) > 15
        return np.where(already, values, np.copysign(np.where(down, low, high), values))

    return combine(nearest if digits else np.rint, x)


@builtin("signif")
def signif(x: Vector, digits: int = 6) -> Vector:
    def nearest(values: Floats) -> Floats:
        places = max(digits, 1) - 1 - np.floor(libm.apply("log10", np.abs(values)))
        ordinary = np.abs(places) <= 308
        scale = _POWERS_OF_TEN[np.where(ordinary, np.abs(places), 0).astype(int)]
        rounded = np.where(
            places > 0, np.rint(values * scale) / scale, np.rint(values / scale) * scale
        )
        return np.where(ordinary, rounded, values)

    return combine(nearest if digits <= 22 else np.asarray, x)


def _ten_to(exponent: int) -> float:
    return float(10**exponent) if exponent >= 0 else 1 / 10**-exponent


@builtin("pmin", "np.minimum", keeps_unit=True)
def pmin(*x: Vector, na_rm: bool = False) -> Vector:
    return combine(lambda *a: functools.reduce(np.fmin if na_rm else np.minimum, a), *x)


@builtin("pmax", "np.maximum", keeps_unit=True)
def pmax(*x: Vector, na_rm: bool = False) -> Vector:
    return combine(lambda *a: functools.reduce(np.fmax if na_rm else np.maximum, a), *x)


@builtin("is.na", "np.isnan")
def is_na(x: Vector) -> Vector:
    return Vector("logical", x.missing().astype(float), () if x.is_coded else x.labels)


@builtin("is.finite", "np.isfinite")
def is_finite(x: Vector) -> Vector:
    return _as_logical(combine(lambda values: np.isfinite(values).astype(float), x))


@builtin("xor")
def xor(x: Vector, y: Vector) -> Vector:
    return BINARY["!="](UNARY["!"](x), UNARY["!"](y))
