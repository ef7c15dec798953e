import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import polar
from scipy.optimize import minimize

from pypoly.components import expand, make_initial, polyfit, polynomial_one, procrustes
from pypoly.errors import PypolyError, UnavailableError

MIXED = "x1 + x2 + x1^2*x2"
RNG = np.random.default_rng(3)
Z, Y = RNG.normal(size=(25, 2)), RNG.normal(size=(25, 6))


def test_the_loss_is_a_float_that_explains_itself():
    loss = polyfit(Z, Y, MIXED)
    assert isinstance(loss, float)
    assert_allclose(loss.scores, polar(Z)[0], atol=1e-14)
    assert_allclose(procrustes(Z), polar(Z)[0], atol=1e-14)
    fitted = loss.intercepts + expand(loss.scores, MIXED) @ loss.loadings.T
    assert_allclose(np.sum((Y - fitted) ** 2), loss)
    assert polyfit(Z.ravel("F").tolist(), Y.tolist(), MIXED) == loss
    assert_array_equal(pickle.loads(pickle.dumps(loss)).gradient, loss.gradient)
    assert "x1^2*x2" in str(loss.summary())
    with pytest.raises(UnavailableError, match="unique=True"):
        _ = loss.uniquenesses


def test_the_loss_neither_changes_nor_follows_the_callers_arrays():
    z, y = np.asfortranarray(Z), np.asfortranarray(Y)
    loss = polyfit(z, y, MIXED)
    assert_array_equal(z, Z)
    assert_array_equal(y, Y)
    z[:], y[:] = 0, 0
    assert_array_equal(loss.gradient, polyfit(Z, np.asfortranarray(Y), MIXED).gradient)


@pytest.mark.parametrize("unique", [False, True])
@pytest.mark.parametrize("intercept", [False, True])
def test_the_gradient_is_the_derivative(intercept, unique):
    def loss(z):
        return polyfit(z, Y, MIXED, intercept, unique)

    z = Z.ravel("F")
    for direction in np.random.default_rng(0).normal(size=(3, z.size)):
        slope = (loss(z + 1e-5 * direction) - loss(z - 1e-5 * direction)) / 2e-5
        assert_allclose(loss(z).gradient @ direction, slope, rtol=1e-4, atol=1e-6)
    assert_array_equal(loss(Z).gradient.ravel("F"), loss(z).gradient)


def test_the_literal_port_runs():
    ini = make_initial(20, 4, 1, polynomial_one(2))
    arguments = (ini.y, ini.pattern)
    result = minimize(polyfit, ini.x.ravel(), arguments, method="BFGS", options={"maxiter": 60})
    assert result.fun < 0.05 * polyfit(ini.x, *arguments)


def test_high_powers_of_small_scores_keep_their_loadings():
    ini = make_initial(10_000, 2, 1, polynomial_one(8))
    truth = np.arange(1.0, 17).reshape(8, 2) * 100.0 ** np.arange(1, 9)[:, None]
    loss = polyfit(ini.px, expand(ini.px, ini.pattern) @ truth, ini.pattern)
    assert_allclose(loss.loadings.T, truth, rtol=1e-7)


def test_labels_are_kept():
    frame = pd.DataFrame(Y, index=range(100, 125), columns=list("abcdef"))
    loss = polyfit(Z, frame, MIXED, unique=True)
    assert loss.scores.index.equals(frame.index)
    assert loss.loadings.index.equals(frame.columns)
    assert list(expand(loss.scores, MIXED, intercept=True)) == ["Intercept", *loss.loadings]


def test_simulated_data_have_a_summary_and_spare_numpys_stream():
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    assert "x1^2*x2" in str(make_initial(10, 3, 2, MIXED).summary())
    assert_array_equal(np.random.get_state()[1], before)  # noqa: NPY002


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: polyfit(Z[:, [0, 0]], Y, MIXED), "x is rank-deficient"),
        (lambda: polyfit(np.sign(Z[:, 0]), Y, polynomial_one(3)), "monomials .* rank-deficient"),
        (lambda: polyfit(Z[:, 0], Y, MIXED), "uses x2"),
        (lambda: polyfit(Z.ravel()[1:], Y, MIXED), "25 rows"),
        (lambda: polyfit(Z.T, Y, MIXED), "25 rows"),
        (lambda: polyfit(Z[:4], Y[:4], MIXED), "too few rows"),
        (lambda: polyfit(Z[:9], Y[:9], MIXED, unique=True), "at least 10"),
        (lambda: polyfit(Z * np.nan, Y, MIXED), "x has missing"),
        (lambda: polyfit(Z, Y * np.inf, MIXED), "y has missing or infinite"),
        (lambda: polyfit(Z, Y * 1e200, MIXED), "overflows"),
        (lambda: polyfit(Z, Y, MIXED, "FALSE"), "True or False"),
        (lambda: procrustes(Z.T), "rank-deficient"),
        (lambda: expand(Z * 1e200, MIXED), "overflow"),
        (lambda: make_initial(1, 4, 2, MIXED), "n must be"),
        (lambda: make_initial(10**9, 4, 2, MIXED), "n must be"),
        (lambda: make_initial(10, 4, 1, MIXED), "uses x2"),
        (lambda: make_initial(10, 4, 2, MIXED, seed=2**31), "seed"),
        (lambda: make_initial(10, 1, 2, MIXED, random=False), "random=False"),
    ],
)
def test_bad_input_names_its_fault(call, message):
    with pytest.raises(PypolyError, match=message):
        call()


def test_frames_are_aligned_by_their_index():
    x, y = pd.DataFrame(Z), pd.DataFrame(Y)
    assert polyfit(x[::-1], y, MIXED) == pytest.approx(polyfit(Z, Y, MIXED))
    with pytest.raises(PypolyError, match="has no row 0"):
        polyfit(x.set_axis(range(1, 26)), y, MIXED)
