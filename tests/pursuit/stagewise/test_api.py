"""The second fit in better units, and sizes fitted together."""

import numpy as np
import pytest

from pypoly import supsmu
from pypoly.pursuit.stagewise.api import fit_stagewise, fit_stagewise_sizes
from pypoly.pursuit.terms import Sample
from pypoly.smoothers.spline import Spline
from pypoly.smoothers.supersmoother import SuperSmoother
from reference_outputs.exchange import reference

R = reference("rescaling")
X, Y, W = R["x"], R["y"], R["w"]


def fit(x, y=Y, w=W, nterms=2, max_terms=3):
    sample, sizes = Sample(x, y[:, None], w, np.ones(1)), {"nterms": nterms, "max_terms": max_terms}
    model = fit_stagewise(sample, SuperSmoother(), **sizes, optlevel=2, trace=False)
    return model, model.predict(x)[:, 0]


def squares(fitted):
    return W @ (Y - fitted.ravel()) ** 2


def test_small_weights_keep_rs_fit_where_it_is_sound(agrees_with_r):
    model, fitted = fit(X, w=W / 2**7)
    assert not model.rescaled
    assert agrees_with_r(False)(fitted, R["small"]["fitted"].ravel())


def test_weights_that_ruin_rs_fit_give_its_fit_for_larger_ones(agrees_with_r):
    assert squares(R["tiny"]["fitted"]) > 2 * squares(R["plain"]["fitted"])
    model, fitted = fit(X, w=W / 2**40)
    assert model.rescaled
    assert agrees_with_r(False)(fitted, R["plain"]["fitted"].ravel())


def test_a_dwarfed_column_keeps_rs_fit_where_no_other_is_far_better(agrees_with_r):
    model, fitted = fit(X * [1, 1, 2**30], R["noise"], np.ones(200), 1, 1)
    assert not model.rescaled
    assert agrees_with_r(False)(fitted, R["dwarfed"]["fitted"].ravel())


@pytest.mark.parametrize(
    ("scales", "origin", "weight"),
    [([1e-5, 1, 1e7], 0, 1), ([1e-150, 1, 1e150], 0, 1), ([1e-3, 1e3, 1], [0, 1e12, 0], 1e-9)],
)
def test_columns_of_any_size_are_fitted_well(scales, origin, weight):
    x = X * scales + origin
    model, fitted = fit(x, w=W * weight)
    assert model.rescaled
    assert squares(fitted) < 1.5 * squares(R["plain"]["fitted"])
    for term, projection in zip(model.terms, model.projections(x), strict=True):
        assert np.linalg.norm(term.direction) == pytest.approx(1)
        np.testing.assert_allclose(term.curve.x, np.sort(projection), rtol=1e-9)


def test_supsmu_leaves_rs_smooth_only_for_a_far_better_one(agrees_with_r):
    u, plain, tiny = R["u"], R["smooths"]["plain"], R["smooths"]["tiny"]
    assert not np.allclose(tiny["line"], plain["line"], atol=0.01)
    assert agrees_with_r()(supsmu(u, 3 * u, W / 2**40).y, plain["line"])
    assert agrees_with_r()(supsmu(u, u + Y, W / 2**40).y, tiny["noisy"])


@pytest.mark.parametrize("smoother", [SuperSmoother(), SuperSmoother(span=1), Spline()], ids=repr)
@pytest.mark.parametrize(("responses", "optlevel"), [(1, 0), (1, 2), (2, 1), (1, 3)])
def test_sizes_fitted_together_equal_separate_fits(smoother, responses, optlevel):
    y = np.column_stack([Y, R["noise"]])[:, :responses]
    sample = Sample(X.round(1), y, W, np.ones(responses))
    sizes = [(m, m) for m in (3, 1, 2, 7, 6)] + [(1, 3), (2, 3), (2, 7), (2, 3)] * (optlevel > 0)
    together = fit_stagewise_sizes(sample, smoother, sizes, optlevel=optlevel)
    for (nterms, max_terms), ours in zip(sizes, together, strict=True):
        options = {"nterms": nterms, "max_terms": max_terms, "optlevel": optlevel, "trace": False}
        alone = fit_stagewise(sample, smoother, **options)
        assert np.array_equal(ours.predict(X), alone.predict(X))
        assert ours.gofn == alone.gofn
        assert [term.edf for term in ours.terms] == [term.edf for term in alone.terms]
