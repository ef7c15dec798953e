import numpy as np
import pytest

from pypoly.pursuit.stagewise.sorting import Sorter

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


@pytest.mark.parametrize("values", SAMPLES.values(), ids=SAMPLES)
def test_any_sample_is_sorted_whatever_came_before(values):
    rows = np.arange(len(values), dtype=float)
    sorter = Sorter(values[None], rows + 1)
    points, order = sorter.sort(np.ones(1), rows), sorter.order.copy()
    assert np.array_equal(points.v, np.sort(values))
    assert np.array_equal(np.sort(order), rows)
    assert np.array_equal([points.v, points.y, points.w], [values[order], order, order + 1])
    sorter.sort(np.zeros(1), rows)  # after ties it starts with the quicksort
    sorter.sort(np.ones(1), rows)
    assert np.array_equal(sorter.order, order)
