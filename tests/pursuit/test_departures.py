"""Each way in which pypoly departs from R; docs/from-r.md lists them."""

import itertools

import numpy as np
import pandas as pd
import pytest

from pypoly import PypolyError, PypolyWarning, ppr
from reference_outputs.exchange import dataset, reference

ROCK, REPAIRED = reference("ppr")["problems"]["rock"], reference("ppr")["repaired"]
X, Y = ROCK["x"], ROCK["y"][:, 0]
SMOOTHERS = ["supsmu", "spline", "gcvspline", "loclin"]


def test_a_missing_value_predicts_nan_in_its_row_only(rock):
    fit = ppr("log(perm) ~ area1 + peri1 + shape", rock, nterms=2)
    new = rock.iloc[[7, 3, 5]].assign(shape=lambda frame: frame["shape"].mask(frame.index == 3))
    expected = fit.fittedvalues[[7, 3, 5]].mask(new.index == 3)
    pd.testing.assert_series_equal(fit.predict(new), expected)


def test_named_columns_are_matched_by_name(rock):
    x = rock[["area1", "peri1", "shape"]]
    fit = ppr(x, Y, nterms=2)
    assert np.array_equal(fit.predict(x.iloc[:, ::-1]), fit.fittedvalues)
    with pytest.raises(PypolyError, match="peri1"):
        fit.predict(x.drop(columns="peri1"))


@pytest.mark.parametrize("sm_method", SMOOTHERS)
def test_a_factor_of_two_levels_gives_the_group_means(sm_method):
    breaks = dataset("warpbreaks")
    fit = ppr("breaks ~ wool", breaks, nterms=1, sm_method=sm_method)
    means = breaks.groupby("wool", observed=True)["breaks"].transform("mean")
    np.testing.assert_allclose(fit.fittedvalues, means, rtol=0.05)


@pytest.mark.parametrize("sm_method", SMOOTHERS)
def test_balanced_xor_is_fitted(sm_method):
    x = np.array(list(itertools.product([-1.0, 1.0], repeat=2)) * 16)
    assert ppr(x, x[:, 0] * x[:, 1], nterms=1, sm_method=sm_method).rsquared > 0.95


def test_responses_that_cancel_in_rs_start_are_fitted(two_ridges):
    x, y, _ = two_ridges
    for responses in ([y, y, -y], [y, np.ones(300)]):
        assert ppr(x, np.column_stack(responses), nterms=2, max_terms=3).rsquared > 0.95


def test_extreme_weights_give_rs_answer_for_rescaled_ones(agrees_with_r):
    fit = ppr(X, Y, nterms=2, weights=np.full(48, 1e-6 * 2.0**-200))
    assert agrees_with_r(False)(fit.fittedvalues, REPAIRED["small_weights"]["fitted"].ravel())
    assert fit.ssr * 2.0**200 == pytest.approx(1e-6 * (fit.resid**2).sum())


def test_zero_weights_give_rs_answer_without_those_rows(agrees_with_r):
    fit = ppr(X, Y, nterms=2, weights=ROCK["weights"] * (np.arange(1, 49) % 5 != 0))
    assert agrees_with_r(False)(fit.fittedvalues, REPAIRED["zero_weights"]["predicted"].ravel())
    assert fit.nobs == 39


def test_optlevel_0_fills_gofn_and_edf():
    fit = ppr(X, Y, nterms=3, optlevel=0, sm_method="spline")
    sizes = [ppr(X, Y, nterms=m, optlevel=0, sm_method="spline").ssr for m in (1, 2, 3)]
    np.testing.assert_allclose(fit.gofn, sizes)
    np.testing.assert_allclose(fit.edf, 5, atol=0.2)


def test_an_early_stop_keeps_only_the_fitted_terms():
    with pytest.warns(PypolyWarning, match="only 2 of nterms=6"):
        fit = ppr("dist ~ speed", dataset("cars"), nterms=6, span=1)
    assert (fit.nterms, fit.alpha.shape, list(fit.gofn.index)) == (2, (1, 2), [2])
    assert fit.gof > 0


@pytest.mark.parametrize("sm_method", ["spline", "gcvspline"])
@pytest.mark.parametrize("distinct", [2, 4, 9, 30])
def test_splines_fit_heavy_ties(sm_method, distinct):
    x = np.concatenate([np.zeros(300), np.repeat(np.arange(1.0, distinct), 4)])
    truth = np.sin(3 * x / distinct)
    y = truth + np.random.default_rng(0).normal(size=len(x)) / 100
    np.testing.assert_allclose(
        ppr(x, y, nterms=1, sm_method=sm_method).fittedvalues, truth, atol=0.1
    )


def test_a_spline_of_two_df_on_few_values_is_the_line():
    x = np.repeat([0.0, 1.0, 2.0, 5.0], 5)
    fit = ppr(x, x**2, nterms=1, sm_method="spline", df=2)
    np.testing.assert_allclose(fit.fittedvalues, np.polyval(np.polyfit(x, x**2, 1), x))


def test_a_constant_response_gives_the_constant_model():
    with pytest.warns(PypolyWarning, match="constant"):
        fit = ppr(X, np.full(48, 0.1), nterms=2)
    assert (fit.nterms, fit.ssr, fit.gof) == (0, 0, 0)
    assert np.array_equal(fit.predict([X[0], X[1] * np.nan]), [0.1, np.nan], equal_nan=True)
    assert "No. Terms" in str(fit.summary())


def test_statistics_come_from_the_residuals_even_where_gof_does_not():
    gaps = []
    for name in ("swiss", "iris", "warpbreaks", "cpus"):
        x, y = (reference("ppr")["problems"][name][part] for part in "xy")
        fit = ppr(x[:, :4], y, nterms=3)
        gaps.append(abs(fit.gof / fit.ssr - 1))
        assert fit.ssr == pytest.approx(((y[:, 0] - fit.fittedvalues) ** 2).sum())
        assert fit.rsquared == pytest.approx(1 - fit.ssr / (len(y) * y.var()))
    assert max(gaps) > 1e-4


def test_many_rows_are_fitted():
    x = np.random.default_rng(1).normal(size=(600_000, 2))
    fit = ppr(x, np.tanh(x @ [0.6, 0.8]), nterms=1)
    np.testing.assert_allclose(np.asarray(fit.alpha)[:, 0], [0.6, 0.8], atol=1e-3)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"weights": -np.ones(48)}, "weights"),
        ({"weights": np.full(48, np.inf)}, "weights"),
        ({"weights": np.zeros(48)}, "weights"),
        ({"weights": np.ones(47)}, "weights"),
        ({"ww": [-1]}, "ww"),
        ({"ww": [np.inf]}, "ww"),
        ({"ww": [0]}, "ww"),
        ({"ww": [1e-300]}, "ww"),
        ({"ww": [1, 2]}, "ww"),
        ({"nterms": None}, "nterms is needed"),
        ({"nterms": 0}, "nterms"),
        ({"nterms": 1.5}, "nterms"),
        ({"nterms": True}, "nterms"),
        ({"nterms": 10**400}, "nterms"),
        ({"max_terms": 1}, "max_terms"),
        ({"optlevel": 4}, "optlevel"),
        ({"optlevel": 0, "max_terms": 3}, "cannot drop terms"),
        ({"bass": 11}, "bass"),
        ({"bass": 10**400}, "bass"),
        ({"span": 1.1}, "span"),
        ({"span": np.nan}, "span"),
        ({"sm_method": "s"}, "sm_method"),
        ({"sm_method": "spline", "df": 1}, "df"),
        ({"sm_method": "spline", "df": 16}, "df"),
        ({"sm_method": "spline", "df": 9, "x": X[:8], "y": Y[:8]}, "df"),
        ({"sm_method": "gcv", "gcvpen": -1}, "gcvpen"),
        ({"sm_method": "spline", "bass": 3}, "bass is not used by sm_method='spline'"),
        ({"df": 3}, "df is not used"),
        ({"average": 10}, "average is not used by method='stagewise'"),
        ({"method": "joint", "optlevel": 3}, "optlevel is not used by method='joint'"),
        ({"contrasts": {"a": "contr.sum"}}, "contrasts is not used"),
        ({"max.terms": 3}, "did you mean max_terms"),
        ({"y": None}, "x and y"),
        ({"x": np.where(X[4, 1] == X, np.inf, X)}, "x2"),
        ({"x": X[:3], "y": Y[:3]}, "at least 4"),
        ({"x": X[:5], "y": Y[:5], "sm_method": "spline"}, "at least 6"),
        ({"x": np.ones((48, 2))}, "no predictor varies"),
        ({"x": np.ones((48, 2001))}, "limit"),
        ({"y": Y * 1e200}, "rescale"),
        ({"y": Y * 1e-200}, "rescale"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    with pytest.raises(PypolyError, match=cause):
        ppr(**{"x": X, "y": Y, "nterms": 2} | arguments)


def test_an_offset_is_refused(rock):
    with pytest.raises(PypolyError, match="offset"):
        ppr("perm ~ area + offset(peri)", rock, nterms=1)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (np.random.default_rng(2).normal(size=(48, 47)), "saturated"),
        (np.column_stack([X, np.full(48, 0.1)]), "constant columns.*: x4$"),
        (np.column_stack([X, 1.8 * X[:, 0] + 32]), "collinear columns.*: x1, x4$"),
        (np.column_stack([X * [1e200, 1, 1], X[:, 0] * 1e-200]), "collinear columns.*: x1, x4$"),
    ],
)
def test_an_unidentified_fit_warns_at_the_callers_line(x, message):
    with pytest.warns(PypolyWarning, match=message) as caught:
        ppr(x, Y, nterms=1)
    assert caught[0].filename == __file__


def test_a_first_factor_is_not_blamed_for_other_collinear_columns():
    breaks = dataset("warpbreaks").assign(a=np.arange(54.0), b=np.arange(54.0) * 3)
    with pytest.warns(PypolyWarning, match="collinear columns.*: a, b$"):
        ppr("breaks ~ tension + a + b", breaks, nterms=1)


def test_sound_joint_fits_give_no_warning(recwarn):
    x = np.random.default_rng(3).normal(size=(30, 32))
    y = x[:, 0] + x[:, -1] / 10
    assert ppr(x[:, :-1] * 10.0 ** (np.arange(31) % 9), y, method="joint").rsquared > 0.9
    x[::5, 1:3] = np.nan  # missing together, so their indicators are equal
    assert ppr(x[:, :4], y, method="joint", na_action="keep").rsquared > 0.9
    assert not recwarn.list


@pytest.mark.parametrize("power", [-700, 700])
def test_extreme_units_of_x_change_no_bit(power):
    scaled = ppr(X * 2.0**power, Y, nterms=2)
    assert np.array_equal(scaled.fittedvalues, ppr(X, Y, nterms=2).fittedvalues)
