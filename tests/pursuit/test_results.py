import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from pypoly import PypolyError, ppr
from reference_outputs.exchange import dataset

FORMULA = "log(perm) ~ area1 + peri1 + shape"


@pytest.fixture
def fit(rock):
    return ppr(FORMULA, rock.set_axis(range(100, 148)), nterms=2, max_terms=5)


@pytest.fixture
def several():
    return ppr("cbind(mpg, qsec) ~ wt + hp + disp", dataset("mtcars"), nterms=2, ww=[1, 4])


def test_the_classic_fit_prints_as_in_r(fit):
    assert repr(fit).splitlines() == [
        "Call:",
        f"ppr({FORMULA!r}, nterms=2, max_terms=5)",
        "",
        "Goodness of fit:",
        " 2 terms  3 terms  4 terms  5 terms",
        "8.737806 5.289517 4.745799 4.490378",
    ]


def test_fields_are_labelled(fit):
    assert list(fit.alpha.index) == fit.model.exog_names == ["area1", "peri1", "shape"]
    assert list(fit.alpha) == list(fit.beta.index) == list(fit.edf.index) == ["term 1", "term 2"]
    assert fit.params["term 2", "peri1"] == fit.alpha.loc["peri1", "term 2"]
    assert (fit.nobs, fit.nterms, fit.max_terms, fit.model.endog_names) == (48, 2, 5, "log(perm)")
    assert list(fit.resid.index) == list(range(100, 148))
    np.testing.assert_allclose(fit.fittedvalues + fit.resid, fit.model.endog)


def test_the_model_is_the_sum_of_its_ridges(fit):
    projections = fit.model.exog @ fit.alpha.to_numpy()
    terms = np.column_stack([fit.ridge(m)(projections[:, m - 1]) for m in (1, 2)]) * fit.beta.values
    np.testing.assert_allclose(fit.predict(type="terms"), terms, atol=1e-9)
    np.testing.assert_allclose(fit.yb + terms.sum(axis=1), fit.fittedvalues)


def test_a_ridge_is_flat_outside_and_has_the_true_slope_inside():
    x = np.linspace(0, 3, 500)
    fit = ppr(x, np.sin(x), nterms=1, sm_method="gcv")
    ridge, sign, inside = fit.ridge(1), fit.alpha[0, 0], np.linspace(0.3, 2.7, 9)
    slopes = sign * fit.beta[0] * ridge.derivative(sign * inside)
    np.testing.assert_allclose(slopes, np.cos(inside), atol=0.05)
    assert (ridge(-99), ridge(99), ridge.derivative(99)) == (ridge.y[0], ridge.y[-1], 0)
    with pytest.raises(PypolyError, match="from 1 to 1"):
        fit.ridge(0)


def test_several_responses_are_labelled_and_weighted(several):
    assert list(several.beta.index) == list(several.yb.index) == ["mpg", "qsec"]
    terms = several.predict(dataset("mtcars"), type="terms")
    np.testing.assert_allclose(
        terms["qsec"].sum(axis=1) + several.yb["qsec"], several.fittedvalues["qsec"]
    )
    assert several.ssr == pytest.approx((several.resid**2).sum() @ [1, 4])


def test_response_weights_with_names_are_matched_by_them(several):
    assert several.update(ww=pd.Series({"qsec": 4, "mpg": 1})).gof == several.gof
    with pytest.raises(PypolyError, match="ww is indexed by"):
        several.update(ww=pd.Series({"qsec": 4, "hp": 1}))


def test_arrays_give_arrays_and_are_not_touched(two_ridges):
    x, y, _ = two_ridges
    x = np.asfortranarray(x)
    x.flags.writeable = y.flags.writeable = False
    fit = ppr(x, y, nterms=2)
    assert isinstance(fit.resid, np.ndarray)
    assert not np.shares_memory(fit.model.exog, x)
    fit.fittedvalues[:] = 0
    assert np.array_equal(fit.predict(x), fit.fittedvalues)
    assert fit.predict(x[:0]).shape == (0,)


def test_the_fields_of_a_fit_to_bare_arrays_are_arrays(two_ridges):
    x, y, directions = two_ridges
    fit, named = (ppr(rows, y, nterms=2) for rows in (x, pd.DataFrame(x, columns=list("abc"))))
    assert abs(fit.alpha[:, 0] @ directions).max() > 0.99
    assert (fit.beta[0], fit.edf[1]) == (named.beta["term 1"], named.edf["term 2"])
    both = ppr(x, np.column_stack([y, -y]), nterms=1)
    assert both.beta[0, 0] == -both.beta[1, 0]
    assert both.yb[1] == pytest.approx(-y.mean())


def test_exclude_pads_with_nan():
    air = dataset("airquality")
    fit = ppr("Ozone ~ Solar.R + Wind + Temp", air, nterms=1, na_action="exclude")
    assert fit.nobs == 111
    assert fit.resid.isna().equals(air.isna().any(axis=1))


def test_update_changes_arguments_and_formulas(fit, rock):
    def same(updated, formula=FORMULA, **arguments):
        return updated.alpha.equals(ppr(formula, rock, nterms=2, max_terms=5, **arguments).alpha)

    assert same(fit.update(bass=5), bass=5)
    assert same(fit.update(bass=5).update(sm_method="gcv", gcvpen=2), sm_method="gcv", gcvpen=2)
    assert same(fit.update(". ~ . - shape"), "log(perm) ~ area1 + peri1")
    assert same(fit.update(subset="shape > 0.12").update(span=0.5), subset="shape > 0.12", span=0.5)
    with pytest.raises(PypolyError, match="df is not used"):
        fit.update(df=3)
    with pytest.raises(PypolyError, match="did you mean bass"):
        fit.update(bas=3)


def test_a_pickled_fit_predicts_and_asks_for_the_inputs_it_lacks(rock):
    fit = ppr(FORMULA, rock, nterms=2, weights=np.arange(1.0, 49))
    copy = pickle.loads(pickle.dumps(fit))
    pd.testing.assert_series_equal(copy.predict(rock), fit.predict(rock), check_exact=True)
    assert copy.update(bass=3).gof == fit.update(bass=3).gof
    with pytest.raises(PypolyError, match="pass weights= again"):
        copy.update(". ~ . - shape", data=rock)


def test_standard_errors_point_to_the_alternatives(fit):
    for ask in (lambda: fit.bse, fit.conf_int, fit.cov_params, fit.get_prediction):
        with pytest.raises(PypolyError, match=r"bootstrap\(\).*cross_validate\(\).*joint"):
            ask()


def test_trace_prints_and_changes_nothing(fit, capsys):
    assert fit.update(trace=True).gof == fit.gof
    assert capsys.readouterr().out.endswith("2 in the model, goodness of fit 8.737806\n")


def test_rsquared_is_about_the_mean_where_the_joint_method_has_another_yb():
    air = dataset("airquality").dropna()
    fit = ppr("Ozone ~ Solar.R + Wind + Temp", air, method="joint")
    assert fit.yb != pytest.approx(air["Ozone"].mean())
    assert fit.rsquared == pytest.approx(1 - fit.ssr / (111 * air["Ozone"].var(ddof=0)))


@pytest.mark.parametrize("method", ["stagewise", "joint"])
def test_too_many_predictors_are_refused_before_their_matrix_is_built(method):
    frame = pd.DataFrame(
        {"y": np.arange(100_000.0), "id": pd.Categorical(np.arange(100_000) % 9000)}
    )
    tracemalloc.start()
    with pytest.raises(PypolyError, match=r"9,000 predictors; the limit is 2,000.*'id'"):
        ppr("y ~ id", frame, nterms=1, method=method)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


def test_the_model_frame_holds_the_formulas_variables(fit, rock):
    frame = fit.model.frame
    assert list(frame) == ["log(perm)", "area1", "peri1", "shape"]
    assert frame.index.equals(fit.resid.index)
    np.testing.assert_allclose(frame["log(perm)"], np.log(rock["perm"]))
