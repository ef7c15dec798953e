"""Patterns: which monomials of the component scores a model uses."""

import functools
import itertools
import math
import re
import reprlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from pypoly._core import checks
from pypoly._core.types import Ints
from pypoly.errors import ArgumentError
from pypoly.io.schema import record

MAX_COMPONENTS = 100
MAX_DEGREE = 20
MAX_MONOMIALS = 500

Monomial: TypeAlias = tuple[tuple[int, int], ...]  # (component counted from 1, power) pairs
PatternLike: TypeAlias = "Pattern | str | Sequence[Any]"

_FACTOR = re.compile(r"\s*x(\d{1,9})\s*(?:\^\s*(\d{1,9})\s*)?", re.ASCII)


@record("components.Pattern")
@dataclass(frozen=True, init=False, repr=False)
class Pattern:
    """The monomials of a polynomial component model, in order. The intercept is not one.

    Every function that takes a pattern also takes anything that this class takes.

    Parameters
    ----------
    monomials : str or sequence of array-like
        Text such as ``"x1 + x2 + x1^2*x2"``, or one two-column matrix for each monomial, whose
        rows hold a component (counted from 1) and its power. There can be up to 500 monomials,
        of degree up to 20, in up to 100 components.

    Examples
    --------
    >>> pattern = Pattern([[[1, 1]], [[2, 1]], [[1, 2], [2, 1]]])
    >>> pattern
    Pattern('x1 + x2 + x1^2*x2')
    >>> len(pattern), pattern.n_components, pattern.degree
    (3, 2, 3)
    >>> pattern[2].tolist()
    [[1, 2], [2, 1]]
    """

    monomials: tuple[Monomial, ...]

    def __init__(self, monomials: PatternLike) -> None:
        if isinstance(monomials, str):
            matrices: Any = _parse(monomials)
        elif isinstance(monomials, Pattern | list | tuple) or np.ndim(monomials) == 3:
            matrices = monomials
        else:
            raise checks.invalid("pattern", "text or a list of two-column matrices", monomials)
        _check_count(len(matrices))
        read = tuple(_read_monomial(matrix, place) for place, matrix in enumerate(matrices, 1))
        _check_distinct(read)
        object.__setattr__(self, "monomials", read)

    @functools.cached_property
    def n_components(self) -> int:
        """The number of the last component that a monomial uses."""
        return max(component for monomial in self.monomials for component, _ in monomial)

    @property
    def degree(self) -> int:
        """The highest total power of a monomial."""
        return max(sum(power for _, power in monomial) for monomial in self.monomials)

    @property
    def names(self) -> list[str]:
        """The monomials as text."""
        return [_name(monomial) for monomial in self.monomials]

    def __len__(self) -> int:
        return len(self.monomials)

    def __getitem__(self, place: int) -> Ints:
        return np.array(self.monomials[place])

    def __iter__(self) -> Iterator[Ints]:
        return map(np.array, self.monomials)

    def __str__(self) -> str:
        return " + ".join(self.names)

    def __repr__(self) -> str:
        return f"Pattern({str(self)!r})"


def polynomial_one(p: int) -> Pattern:
    """The powers 1 to `p` of a single component.

    Parameters
    ----------
    p : int
        The degree.

    Returns
    -------
    Pattern

    Examples
    --------
    >>> polynomial_one(3)
    Pattern('x1 + x1^2 + x1^3')
    """
    return full_polynomial(1, checks.integer("p", p, 1, MAX_DEGREE))


def full_quadratic(p: int) -> Pattern:
    """Every monomial of degree 1 or 2 in `p` components: linear terms, squares, then products.

    Parameters
    ----------
    p : int
        The number of components.

    Returns
    -------
    Pattern

    Examples
    --------
    >>> full_quadratic(2)
    Pattern('x1 + x2 + x1^2 + x2^2 + x1*x2')
    """
    return full_polynomial(p, 2)


def full_polynomial(p: int, degree: int) -> Pattern:
    """Every monomial up to a degree in `p` components.

    Parameters
    ----------
    p : int
        The number of components.
    degree : int
        The highest total power. Degree 1 is linear PCA, and degree 2 is `full_quadratic`.

    Returns
    -------
    Pattern
        Ordered by degree and, within a degree, by the number of components in the monomial.

    Examples
    --------
    >>> full_polynomial(2, 3)
    Pattern('x1 + x2 + x1^2 + x2^2 + x1*x2 + x1^3 + x2^3 + x1^2*x2 + x1*x2^2')
    """
    p = checks.integer("p", p, 1, MAX_COMPONENTS)
    degree = checks.integer("degree", degree, 1, MAX_DEGREE)
    _check_count(math.comb(p + degree, p) - 1)
    products = [
        product
        for total in range(1, degree + 1)
        for product in itertools.combinations_with_replacement(range(1, p + 1), total)
    ]
    products.sort(key=lambda product: (len(product), len(set(product)), product[::-1]))
    return Pattern([[(c, product.count(c)) for c in set(product)] for product in products])


def as_pattern(pattern: PatternLike) -> Pattern:
    """`pattern` itself if it is a `Pattern`. Text is parsed once, since optimisers repeat it."""
    if isinstance(pattern, Pattern):
        return pattern
    return _from_text(pattern) if isinstance(pattern, str) else Pattern(pattern)


@functools.lru_cache(maxsize=64)
def exponents(pattern: Pattern, p: int, intercept: bool) -> Ints:
    """The power of each of `p` components (columns) in each term (rows, the intercept first)."""
    if pattern.n_components > p:
        raise ArgumentError(
            f"the pattern uses x{pattern.n_components}, but there "
            + ("is only 1 component" if p == 1 else f"are only {p} components")
        )
    powers = np.zeros((intercept + len(pattern), p), dtype=np.int64)
    for row, monomial in enumerate(pattern.monomials, intercept):
        for component, power in monomial:
            powers[row, component - 1] = power
    powers.flags.writeable = False
    return powers


_from_text = functools.lru_cache(maxsize=64)(Pattern)


def _parse(text: str) -> list[list[tuple[int, int]]]:
    terms = text.replace("**", "^").split("+") if text.strip() else []
    _check_count(len(terms))
    return [[_parse_factor(factor, term) for factor in term.split("*")] for term in terms]


def _parse_factor(factor: str, term: str) -> tuple[int, int]:
    if match := _FACTOR.fullmatch(factor):
        return int(match[1]), int(match[2] or 1)
    raise ArgumentError(
        f"cannot read the monomial {reprlib.repr(term.strip())}: a pattern is written like "
        "'x1 + x2 + x1^2*x2', and the intercept has its own argument"
    )


def _read_monomial(matrix: Any, place: int) -> Monomial:
    """Check one monomial's matrix, and put its factors in order."""
    name = f"monomial {place}"
    rows = matrix.tolist() if isinstance(matrix, np.ndarray) else matrix
    if not (isinstance(rows, list | tuple) and rows and all(map(_is_pair, rows))):
        raise checks.invalid(name, "a matrix whose rows are (component, power)", matrix)
    factors = {
        checks.integer(f"a component of {name}", component, 1, MAX_COMPONENTS): checks.integer(
            f"a power in {name}", power, 1, MAX_DEGREE
        )
        for component, power in rows
    }
    if len(factors) < len(rows):
        raise ArgumentError(f"{name} names a component twice; give it once, with its whole power")
    checks.integer(f"the degree of {name}", sum(factors.values()), 1, MAX_DEGREE)
    return tuple(sorted(factors.items()))


def _is_pair(row: Any) -> bool:
    if isinstance(row, np.ndarray):
        return row.shape == (2,)
    return isinstance(row, list | tuple) and len(row) == 2


def _check_count(count: int) -> None:
    if not 1 <= count <= MAX_MONOMIALS:
        raise ArgumentError(f"a pattern must have 1 to {MAX_MONOMIALS} monomials, not {count:,}")


def _check_distinct(monomials: Iterable[Monomial]) -> None:
    seen = set()
    for monomial in monomials:
        if monomial in seen:
            raise ArgumentError(f"the monomial {_name(monomial)} is repeated in the pattern")
        seen.add(monomial)


def _name(monomial: Monomial) -> str:
    return "*".join(f"x{c}^{power}" if power > 1 else f"x{c}" for c, power in monomial)
