"""What the results conclude, through their methods, tables and plots."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

from pypoly import PypolyError, PypolyWarning, ppr
from pypoly.pursuit import effects

FORMULA = "y ~ f + a + b + junk"


@pytest.fixture(scope="module")
def frame():
    """Level "q" is like "p", and "r" is worth one unit of `a`."""
    random, n = np.random.default_rng(0), 300
    table = pd.DataFrame(random.normal(size=(n, 3)), columns=["a", "b", "junk"])
    table["f"], table["w"] = random.choice(list("pqr"), n), random.uniform(1, 9, n)
    index = table["a"] - table["b"] + (table["f"] == "r")
    return table.assign(y=np.sin(index) + index + random.normal(size=n) / np.sqrt(table["w"]) / 2)


@pytest.fixture(scope="module")
def fit(frame):
    return ppr(FORMULA, frame, method="joint", nterms=1, weights="w")


def bars(results):
    return [bar.get_width() for bar in results.plot("directions").axes[0].patches]


def test_no_conclusion_depends_on_units(fit, frame):
    other = fit.update(data=frame.assign(a=frame["a"] * 1e4 + 7, junk=frame["junk"] / 100))
    pd.testing.assert_series_equal(other.tvalues, fit.tvalues, rtol=1e-4)
    pd.testing.assert_series_equal(other.pvalues, fit.pvalues, atol=1e-5)
    pd.testing.assert_frame_equal(other.anova(), fit.anova(), rtol=1e-4)
    np.testing.assert_allclose(bars(other), bars(fit), atol=1e-6)
    assert str(other.summary()) == str(fit.summary())


def test_the_first_factor_is_tested_by_its_differences(fit):
    pvalues = fit.pvalues["term 1"]
    assert np.isnan(pvalues["fp"])
    assert pvalues["fq"] > 0.05
    assert pvalues["fr"] < 1e-10
    coded = fit.update("y ~ I(1 * (f == 'q')) + I(1 * (f == 'r')) + a + b + junk")
    assert coded.tvalues.iloc[1] == pytest.approx(fit.tvalues["term 1", "fr"], rel=0.1)


def test_an_entry_that_dominates_is_no_surer_than_its_term():
    random = np.random.default_rng(0)
    x = random.normal(size=(2000, 3)) @ [[1, 0.6, 0], [0, 0.8, 0], [0, 0, 1e-3]]
    y = 0.2 * x[:, 0] + random.normal(size=2000)
    fit = ppr("y ~ linear(a, b, c)", dict(zip("abcy", [*x.T, y], strict=True)), method="joint")
    np.testing.assert_allclose(fit.tvalues, sm.OLS(y, sm.add_constant(x)).fit().tvalues[1:], 0.05)


def test_tests_are_computed_once(frame, monkeypatch):
    calls, original = [], effects.anova
    monkeypatch.setattr(effects, "anova", lambda *given: calls.append(1) or original(*given))
    fit = ppr(FORMULA, frame, method="joint", nterms=1)
    table = fit.anova()
    table["pvalue"] = 2.0
    fit.summary()
    assert fit.anova()["pvalue"].max() <= 1
    assert len(calls) == 1


def test_statsmodels_cannot_make_an_f_test_of_two_fits(fit):
    with pytest.raises(PypolyError, match=r"not valid.*anova\(\)"):
        sm.stats.anova_lm(fit.update(". ~ . - junk"), fit)


def test_statsmodels_can_make_an_f_test_of_linear_fits(frame):
    sides = "a, b", "a, b, f"
    ours = [ppr(f"y ~ linear({side})", frame, method="joint") for side in sides]
    theirs = [smf.ols(f"y ~ {side.replace(',', '+')}", frame).fit() for side in sides]
    np.testing.assert_allclose(sm.stats.anova_lm(*ours), sm.stats.anova_lm(*theirs), rtol=1e-3)
    with pytest.raises(PypolyError, match="not valid"):
        sm.stats.anova_lm(ours[0], ours[1].update(". ~ . + junk"))


def test_linear_coefficients_are_those_of_least_squares(frame):
    frame = frame.assign(b=frame["b"] * 1e4, z=frame["junk"] + frame["w"])
    fit = ppr("cbind(y, z) ~ linear(f) + linear(a, b)", frame, method="joint")
    table = fit.linear_coefficients(alpha=0.1)
    for name in "yz":
        ols = smf.ols(f"{name} ~ f + a + b", frame).fit(cov_type="HC3", use_t=True)
        assert list(table.loc[name].index) == ["fq", "fr", "a", "b"]
        np.testing.assert_allclose(table.loc[name, "coef"], ols.params[1:], rtol=1e-5)
        np.testing.assert_allclose(table.loc[name, "se"], ols.bse[1:], rtol=0.1)
        np.testing.assert_allclose(table.loc[name, "pvalue"], ols.pvalues[1:], atol=0.03)
    np.testing.assert_allclose(table["upper"] - table["lower"], 2 * 1.65 * table["se"], rtol=1e-3)


def test_a_dependent_column_has_no_linear_coefficient(frame):
    with pytest.warns(PypolyWarning, match="no identified direction"):
        fit = ppr("y ~ linear(a, one, b, I(3 * a - b))", frame.assign(one=1), method="joint")
    table, plain = fit.linear_coefficients(), fit.update("y ~ linear(a, b)").linear_coefficients()
    assert table.loc[["one", "I(3 * a - b)"]].isna().all(axis=None)
    np.testing.assert_allclose(table.loc[["a", "b"], ["coef", "se"]], plain[["coef", "se"]], 1e-3)


def test_only_a_single_fit_with_linear_terms_has_their_coefficients(fit):
    with pytest.raises(PypolyError, match="no linear"):
        fit.linear_coefficients()
    with pytest.raises(PypolyError, match="averaged"):
        fit.update("y ~ linear(a) + b", average=2).linear_coefficients()


def test_prediction_intervals_honour_the_weights_column(fit, frame):
    def upper(*new, **weights):
        return fit.get_prediction(*new, **weights).summary_frame()["obs_ci_upper"]

    pd.testing.assert_series_equal(upper(frame), upper())
    pd.testing.assert_series_equal(upper(frame, weights=frame["w"][::-1]), upper())
    pd.testing.assert_series_equal(upper(frame.assign(v=frame["w"], w=1), weights="v"), upper())
    pd.testing.assert_series_equal(upper(frame.drop(columns="w")), upper(frame, weights=1))
    assert (upper(frame, weights=1) > upper()).all()
    assert list(upper(frame.head(2).assign(w=[np.nan, 1])).isna()) == [True, False]


def test_groups_make_the_errors_clustered():
    random, firm = np.random.default_rng(1), np.arange(400) // 10
    frame = pd.DataFrame({"x": random.normal(size=40)[firm], "firm": firm})
    frame["y"] = frame["x"] + random.normal(size=40)[firm] + 0.1 * random.normal(size=400)
    rows = ppr("y ~ linear(x)", frame, method="joint")
    firms, series = rows.update(groups="firm"), rows.update(cov_type="HAC", maxlags=15)
    errors = [each.get_margeff().margeff_se.item() for each in (rows, firms, series)]
    assert errors[1] / errors[0] == pytest.approx(np.sqrt(10), rel=0.2)
    assert errors[2] / errors[0] == pytest.approx(np.sqrt(10), rel=0.35)
    assert "cluster" in str(firms.summary())
    drawn = [each.bootstrap(30).predict()["mean_se"].mean() for each in (rows, firms, series)]
    assert min(drawn[1:]) > 2 * drawn[0]


def test_a_stagewise_fit_takes_its_intervals_from_the_bootstrap(fit):
    stagewise = fit.update(method="stagewise", sm_method="gcv")
    boot = stagewise.bootstrap(30)
    ours, joint = stagewise.get_margeff(bootstrap=boot), fit.get_margeff()
    np.testing.assert_allclose(ours.margeff, joint.margeff, atol=0.05)
    assert ours.margeff_se.equals(stagewise.get_margeff(bootstrap=30).margeff_se)
    table = stagewise.anova(bootstrap=boot)
    assert table["importance"].idxmin() == "junk"
    assert (table["importance_lower"] < table["importance_upper"]).all()
    assert stagewise.effect("a", bootstrap=boot).frame["mean"].diff().mean() > 0
    with pytest.raises(PypolyError, match="another fit"):
        stagewise.update(gcvpen=2).anova(bootstrap=boot)
    with pytest.raises(PypolyError, match="bootstrap is not used"):
        fit.anova(bootstrap=10)


def test_the_summary_leads_with_what_matters(fit):
    text = str(fit.summary())
    places = [text.index(part) for part in ("Family:", "Size: 1 ridge", "Variables", "Direction")]
    assert places == sorted(places)


def test_the_summary_stays_short_with_many_predictors():
    random = np.random.default_rng(0)
    x = random.normal(size=(500, 200))
    fit = ppr(
        x,
        np.tanh(x[:, 150] + x[:, 7]) + 0.2 * random.normal(size=500),
        method="joint",
        nterms=1,
        max_terms=1,
    )
    lines = str(fit.summary()).splitlines()
    assert len(lines) < 90
    assert max(map(len, lines)) <= 80
    first = next(i for i, line in enumerate(lines) if "25 most important of 200" in line) + 4
    assert {line.split()[0] for line in lines[first : first + 2]} == {"x8", "x151"}
