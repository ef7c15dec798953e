import numpy as np
import pytest

from pypoly._core.jit import inplace_kernel
from pypoly.pursuit.stagewise.sorting import _sort_along, last_in_order, remember, rows_of
from pypoly.smoothers.base import Points

REMEMBER = inplace_kernel(remember)
RANDOM = np.random.default_rng(6)
SAMPLES = {
    "one": np.array([3.0]),
    "normal": RANDOM.normal(size=1000),
    "beyond the cache": RANDOM.normal(size=300_000),
    "heavy tails": RANDOM.standard_cauchy(50_000) ** 3,
    "every exponent": RANDOM.permutation(2.0 ** np.arange(-1070, 1000)),
    "range overflows": np.array([1e308, 0.0, -1e308, 5.0]),
    "reversed": np.arange(5000.0)[::-1].copy(),
    "one tie": np.append(RANDOM.normal(size=999), [0.5, 0.5]),
    "few values": RANDOM.integers(3, size=20_000).astype(float),
    "constant": np.zeros(500),
}


def sort(values, known=None, tied=False):
    points = Points.around(np.empty(len(values)), values, values)
    order, noted = np.empty((2, len(values)), np.uint32)
    known = noted[:0] if known is None else known
    _sort_along(values[None], np.ones(1), known, points, order, tied)
    REMEMBER(points.v, order, noted)
    return points.v, order, noted


@pytest.mark.parametrize("values", SAMPLES.values(), ids=SAMPLES)
def test_any_sample_is_sorted_whatever_came_before(values):
    v, order, noted = sort(values)
    assert np.array_equal(v, np.sort(values))
    assert np.array_equal(np.sort(order), np.arange(len(values)))
    assert np.array_equal([v, rows_of(noted)], [values[order], order])
    assert np.array_equal(sort(values, tied=True)[1], order)
    assert np.array_equal(sort(values, noted)[1], order)


def test_a_known_order_is_not_used_if_the_ties_have_changed():
    tied = SAMPLES["few values"]
    order = np.lexsort((RANDOM.random(len(tied)), tied))
    distinct = np.empty_like(tied)
    distinct[order] = np.arange(len(tied))
    assert np.array_equal(sort(tied, sort(distinct)[2])[1], sort(tied)[1])
    assert np.array_equal(sort(distinct, sort(tied)[2])[1], order)


def test_the_last_of_tied_largest_values_is_the_sorts():
    values = SAMPLES["few values"][:30].copy()
    assert last_in_order(values) == sort(values)[1][-1] != values.argmax()
