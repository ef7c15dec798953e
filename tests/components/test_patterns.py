import contextlib
import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pypoly.components import Pattern, full_polynomial, full_quadratic, polynomial_one
from pypoly.errors import ArgumentError

monomials = st.dictionaries(st.integers(1, 5), st.integers(1, 4), min_size=1, max_size=4)
patterns = st.lists(
    monomials.map(lambda factors: tuple(sorted(factors.items()))), min_size=1, unique=True
)


def test_the_papers_patterns_have_its_order():
    assert str(polynomial_one(3)) == "x1 + x1^2 + x1^3"
    assert str(full_quadratic(1)) == "x1 + x1^2"
    assert full_quadratic(4).names[8:] == ["x1*x2", "x1*x3", "x2*x3", "x1*x4", "x2*x4", "x3*x4"]


@pytest.mark.parametrize(("p", "degree"), [(1, 20), (2, 5), (4, 3), (100, 1)])
def test_a_full_polynomial_has_every_monomial(p, degree):
    pattern = full_polynomial(p, degree)
    assert len(pattern) == math.comb(p + degree, p) - 1
    assert (pattern.n_components, pattern.degree) == (p, degree)


def test_every_spelling_is_the_same_pattern():
    matrices = [np.array([[3.0, 1.0]]), np.array([[3, 3], [2, 2]])]
    assert Pattern(matrices) == Pattern("x3+x2 ** 2 * x3^3") == Pattern("x3 + x3^3*x2^2")


@given(patterns)
def test_patterns_survive_text_matrices_and_pickle(matrices):
    pattern = Pattern(matrices)
    assert pattern.monomials == tuple(matrices)
    assert Pattern(str(pattern)) == Pattern(list(pattern)) == pickle.loads(pickle.dumps(pattern))


@given(st.text("x0123 +*^-.()٣\n", max_size=14) | st.text(max_size=8))
def test_any_text_is_read_faithfully_or_refused(text):
    with contextlib.suppress(ArgumentError):
        pattern = Pattern(text)
        assert len(pattern) == text.count("+") + 1
        assert Pattern(str(pattern)) == pattern


@given(st.recursive(st.none() | st.integers(-1, 3) | st.floats() | st.text(max_size=2), st.lists))
def test_any_nesting_is_read_faithfully_or_refused(value):
    with contextlib.suppress(ArgumentError):
        assert Pattern(str(Pattern(value))) == Pattern(value)


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("", "1 to 500 monomials"),
        ("x1 +", "cannot read"),
        ("1 + x1", "intercept"),
        ("x0", "component of monomial 1"),
        ("x1^0", "power in monomial 1"),
        ("x1^1.5", "cannot read"),
        ("x1^999999999", "from 1 to 20"),
        ("x1^15*x2^15", "degree of monomial 1"),
        ("x1*x1", "twice"),
        ("x1*x2 + x2*x1", r"x1\*x2 is repeated"),
        ("x1+" * 1000 + "x1", "not 1,001"),
        ([[1, 2]], "matrix whose rows"),
        ([[[1, 2, 3]]], "matrix whose rows"),
        ([[[1, 0.5]]], "whole number"),
        (3, "text or a list"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_patterns_name_their_fault(pattern, message):
    with pytest.raises(ArgumentError, match=message):
        Pattern(pattern)


def test_a_vast_full_polynomial_is_refused_before_it_is_built():
    with pytest.raises(ArgumentError, match="1 to 500 monomials"):
        full_polynomial(100, 20)
