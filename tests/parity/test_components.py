"""Polynomial components against R's output, from reference_outputs/parts/components.R."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pypoly.components import full_polynomial, make_initial, polyfit, polypca
from pypoly.r.random import RStream
from reference_outputs.exchange import dataset, reference

R = reference("components")
FACTANAL = reference("factanal")


def standardised(name):
    frame = dataset(name).select_dtypes("number")
    return ((frame - frame.mean()) / frame.std()).to_numpy()


def signed_like(ours, theirs):
    return ours * np.sign(np.sum(ours * theirs, axis=0))


@pytest.mark.parametrize("case", R["simulations"], ids=lambda case: case["name"])
def test_make_initial_and_polyfit_give_rs_numbers(case):
    arguments = case["arguments"]
    ini = make_initial(**arguments)
    assert_array_equal(ini.b, case["b"])
    x = ini.x if arguments["random"] else signed_like(ini.x, case["x"])
    for ours, name in (x, "x"), (ini.px, "px"), (ini.y, "y"):
        assert_allclose(ours, case[name], rtol=0, atol=1e-11)
    loss = polyfit(x, ini.y, arguments["pattern"], arguments["intercept"])
    assert_allclose(loss, case["loss"], rtol=1e-12)


def test_a_long_sample_uses_two_chunks_for_an_index():
    case = R["long_sample"]
    stream = RStream(case["seed"])
    assert stream.sample(case["size"])[:: case["every"]].tolist() == case["values"]
    assert_array_equal(stream.runif(1), case["after"])


@pytest.mark.parametrize("case", R["at_scores"], ids=lambda case: case["data"])
def test_polyfit_on_real_data(case):
    y = standardised(case["data"])
    loss = polyfit(case["z"], y, case["pattern"], case["intercept"])
    assert_allclose(loss, case["loss"], rtol=1e-12)
    coef = np.vstack([loss.intercepts, loss.loadings.T])[1 - case["intercept"] :]
    assert_allclose(coef, case["coef"], rtol=1e-9, atol=1e-11)

    unique = polyfit(case["z"], y, case["pattern"], case["intercept"], unique=True)
    assert_allclose(unique, case["unique"]["loss"], rtol=1e-11)
    assert_allclose(unique.uniquenesses * (len(y) - 1), case["unique"]["d"] ** 2, rtol=1e-5)


@pytest.mark.parametrize("case", R["real_fits"], ids=lambda c: f"{c['data']}-{len(c['pattern'])}")
def test_polypca_beats_optimx_with_a_sound_fit(case):
    y = standardised(case["data"])
    fit = polypca(y, case["pattern"], method="least_squares")
    assert fit.loss < 0.97 * case["loss"][0]
    assert fit.converged and not fit.degenerate
    assert_allclose(polyfit(fit.scores, y, case["pattern"]), fit.loss, rtol=1e-10)
    assert_allclose(fit.transform(y), fit.scores, atol=1e-6)


@pytest.mark.parametrize("p", [1, 2, 3])
def test_the_linear_pattern_is_prcomp(p):
    fit = polypca(dataset("USArrests"), full_polynomial(p, 1), scale=True, method="least_squares")
    lengths = R["prcomp"]["sdev"] * np.sqrt(49)
    scores, axes = R["prcomp"]["x"][:, :p], R["prcomp"]["rotation"][:, :p]
    assert_allclose(signed_like(fit.scores.to_numpy(), scores) * lengths[:p], scores, atol=1e-11)
    assert_allclose(signed_like(fit.loadings.to_numpy(), axes) / lengths[:p], axes, atol=1e-12)
    assert_allclose(fit.loss, np.sum(lengths[p:] ** 2), rtol=1e-12)


@pytest.mark.parametrize("p", [1, 2, 3])
def test_the_linear_pattern_with_unique_factors_is_mdfa(p):
    fit = polypca(
        standardised("mtcars"), full_polynomial(p, 1), unique=True, method="least_squares"
    )
    theirs = R["mdfa"][p - 1]
    assert_allclose(fit.loss, theirs["loss"], rtol=0, atol=1e-9)
    assert_allclose(fit.uniquenesses, theirs["d"] ** 2 / 31, atol=1e-6)
    assert_allclose(fit.loadings @ fit.loadings.T, theirs["a"] @ theirs["a"].T, atol=1e-4)


@pytest.mark.parametrize("case", FACTANAL, ids=lambda case: f"{case['data']}-{case['factors']}")
def test_a_linear_pattern_by_likelihood_is_factanal(case):
    pattern, y = full_polynomial(case["factors"], 1), dataset(case["data"]).select_dtypes("number")
    rotation = "varimax" if case["factors"] > 1 else None
    fit = polypca(y.to_numpy(float), pattern, unique=True, scale=True, rotation=rotation)
    assert_allclose(fit.uniquenesses, case["uniquenesses"], atol=2e-4)
    assert_allclose(signed_like(fit.std_loadings, case["loadings"]), case["loadings"], atol=1e-3)
    assert_allclose(signed_like(fit.std_scores, case["scores"]), case["scores"], atol=1e-2)
    n, m = y.shape
    saturated = -n / 2 * (np.linalg.slogdet(2 * np.pi * y.cov(ddof=0))[1] + m)
    assert_allclose(2 * (saturated - fit.llf) / n, case["objective"], atol=1e-5)
