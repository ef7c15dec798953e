import numpy as np
import pandas as pd
import pytest

from pypoly import PypolyError, PypolyWarning, supsmu
from pypoly._core.jit import kernel
from pypoly._core.lanes import repeat
from pypoly.smoothers.window import divide

RANDOM = np.random.default_rng(5)
X = RANDOM.random(80)
Y = np.sin(6 * X) + RANDOM.normal(size=80) / 5
W = RANDOM.uniform(1, 2, 80)


def test_a_line_is_reproduced():
    smooth = supsmu(X, 2 * X + 1)
    np.testing.assert_allclose(smooth.y, 2 * np.sort(X) + 1)


@pytest.mark.parametrize("n", [1, 2, 3])
def test_tiny_inputs_get_their_line(n):
    np.testing.assert_allclose(supsmu(X[:n], 3 * X[:n]).y, 3 * np.sort(X[:n]))


def test_constant_x_gives_the_weighted_mean():
    assert supsmu([2] * 3, [1, 2, 6], [1, 1, 2]).y.tolist() == [3.75]


def test_rows_that_are_not_finite_are_dropped():
    with pytest.warns(PypolyWarning, match="2 rows"):
        smooth = supsmu([*X, np.nan, 0.5], [*Y, 1, np.inf])
    assert np.array_equal(smooth.y, supsmu(X, Y).y)


def test_rows_of_zero_weight_are_left_out_and_interpolated():
    used = np.arange(80) % 3 > 0
    full, part = supsmu(X, Y, W * used), supsmu(X[used], Y[used], W[used])
    assert np.array_equal(full.y, np.interp(np.sort(X), *part))


@pytest.mark.parametrize("power", [-900, 900])
def test_extreme_units_change_no_bit(power):
    scale = 2.0**power
    assert np.array_equal(supsmu(X * scale, Y * scale, W * scale).y / scale, supsmu(X, Y, W).y)


def test_series_align_by_index():
    assert np.array_equal(supsmu(pd.Series(X), pd.Series(Y)[::-1]).y, supsmu(X, Y).y)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"span": 1.5}, "span"),
        ({"span": "auto"}, "span"),
        ({"bass": 11}, "bass"),
        ({"periodic": "FALSE"}, "periodic"),
        ({"periodic": True, "x": X + 1}, "between 0 and 1"),
        ({"periodic": True, "span": 1}, "longer than the data"),
        ({"wt": -W}, "wt"),
        ({"wt": 0 * W}, "wt"),
        ({"wt": W[1:]}, "wt has 79"),
        ({"y": np.ones((80, 2))}, "y must be one column"),
        ({"y": np.full(80, np.nan)}, "no row"),
        ({"x": ["a"] * 80}, "x"),
        ({"x": pd.Series(X), "y": pd.Series(Y, range(1, 81))}, "index"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    with pytest.raises(PypolyError, match=cause):
        supsmu(**{"x": X, "y": Y} | arguments)


def test_dividing_by_a_count_is_correctly_rounded():
    @kernel
    def quotients(values, counts):
        return [divide(repeat(values[i]), repeat(counts[i]), None)[0] for i in range(len(values))]

    counts = np.floor(2 ** RANDOM.uniform(0, 32, 200_000))
    # Quotients as near as can be to the middle between two doubles.
    middles = RANDOM.uniform(1, 2, len(counts)).astype(np.longdouble) + 2.0**-53
    values = (middles * counts).astype(float)
    assert np.array_equal(quotients(values, counts), values / counts)
