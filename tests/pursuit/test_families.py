"""Every family through `ppr`, as a user meets it."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

from pypoly import PypolyError, PypolyWarning, load, ppr
from reference_outputs.exchange import dataset

RESPONSES = {
    "gaussian": "level",
    "student_t": "wild",
    "binomial": "answer",
    "poisson": "count",
    "negative_binomial": "burst",
    "gamma": "cost",
    "multinomial": "grade",
}


def joint(*data, **arguments):
    return ppr(*data, method="joint", **arguments)


@pytest.fixture(scope="module")
def frame():
    """One ridge, `eta`, behind a response of each kind."""
    random, n = np.random.default_rng(0), 400
    table = pd.DataFrame(random.normal(size=(n, 3)), range(1000, 1000 + n), ["a", "b", "junk"])
    eta = 1.5 * np.tanh(table["a"] + table["b"])
    years, wins = random.uniform(1, 5, n), random.binomial(8, 1 / (1 + np.exp(-eta)))
    utilities = np.outer(eta, [-1, 0, 1]) + random.gumbel(size=(n, 3))
    return table.assign(
        eta=eta,
        years=years,
        level=eta + random.normal(size=n),
        wild=eta + random.standard_t(2, n) / 2,
        answer=np.where(eta + random.logistic(size=n) > 0, "yes", "no"),
        count=random.poisson(np.exp(eta)),
        burst=random.poisson(np.exp(eta) * random.gamma(2, 0.5, n)),
        cost=np.exp(eta) * random.gamma(4, 0.25, n),
        grade=pd.Categorical.from_codes(utilities.argmax(axis=1), ["low", "mid", "high"]),
        visits=random.poisson(years * np.exp(eta)),
        wins=wins,
        losses=8 - wins,
    )


@pytest.fixture(scope="module", params=RESPONSES)
def fit(request, frame):
    return joint(f"{RESPONSES[request.param]} ~ a + b + junk", frame, family=request.param)


def last(values):
    """The only response, or the last class."""
    return values.iloc[:, -1] if values.ndim == 2 else values


def test_the_link_is_the_sum_of_the_terms_and_finds_the_truth(fit, frame):
    link, terms = last(fit.predict(frame, type="link")), fit.predict(frame, type="terms")
    terms = terms["high"] if terms.columns.nlevels > 1 else terms
    np.testing.assert_allclose(terms.sum(axis=1) + np.ravel(fit.yb)[-1], link, atol=1e-9)
    assert link.corr(frame["eta"]) > 0.9
    np.testing.assert_array_equal(fit.predict(frame), fit.fittedvalues)
    np.testing.assert_allclose(fit.fittedvalues + fit.resid, fit.model.endog, atol=1e-12)


def test_the_criteria_prefer_the_fit_to_a_constant(fit):
    constant = fit.update(nterms=0)
    assert (constant.nterms, constant.alpha.shape) == (0, (3, 0))
    assert constant.deviance == pytest.approx(constant.null_deviance, rel=1e-3)
    assert fit.deviance == pytest.approx((fit.resid_deviance**2).sum())
    assert fit.aic < fit.bic < constant.aic
    assert "no terms" in str(constant.summary())


def test_cross_validation_uses_the_familys_deviance(fit):
    validation = fit.cross_validate([0, 1, None], folds=3)
    errors = validation.table["mse" if fit.fit.family.name == "gaussian" else "deviance"]
    assert errors[0] == pytest.approx(fit.null_deviance / fit.nobs, rel=0.03)
    assert errors["search"] == pytest.approx(fit.deviance / fit.nobs, rel=0.2)
    assert validation.best in (1, None)


def test_a_searched_fit_is_cross_validated_beside_the_fixed_sizes(frame):
    validation = joint("junk ~ a + b", frame, max_terms=1).cross_validate(folds=2)
    assert list(validation.table.index) == [0, 1, 2, 3, "search"]
    assert validation.best in (0, None)


def test_folds_share_out_a_rare_class(frame):
    rare = frame.assign(event=np.arange(400) % 100 == 0)
    table = joint("event ~ linear(a)", rare, nterms=0).cross_validate(folds=4).table
    assert table.loc[0, "se"] < 0.02  # a fold with none, or with two, would be off by 0.09


def test_a_saved_fit_concludes_the_same(fit, frame, tmp_path):
    fit.save(tmp_path / "fit")
    for copy in (load(tmp_path / "fit"), pickle.loads(pickle.dumps(fit))):
        assert copy.predict(frame).equals(fit.predict(frame))
        assert str(copy.summary()) == str(fit.summary())


def test_an_average_predicts_and_concludes(fit, frame):
    average = fit.update(average=2)
    assert average.deviance == pytest.approx(fit.deviance, rel=0.1)
    table = average.get_prediction(frame.head(20)).summary_frame()
    table = table["high"] if table.columns.nlevels > 1 else table
    np.testing.assert_allclose(table["mean"], last(average.predict(frame.head(20))))
    assert table["mean"].between(table["mean_ci_lower"], table["mean_ci_upper"], "neither").all()
    assert list(average.anova()["pvalue"] < 1e-3) == [True, True, False]
    assert "Variables" in str(average.summary())


def test_the_bootstrap_is_on_the_responses_scale(fit, frame):
    ours = fit.bootstrap(8).predict(frame), fit.get_prediction(frame).summary_frame()
    drawn, exact = (table["high"] if table.columns.nlevels > 1 else table for table in ours)
    np.testing.assert_allclose(drawn["mean"], exact["mean"])
    assert 0.5 < (drawn["mean_se"] / exact["mean_se"]).median() < 2


def test_quantile_residuals_are_standard_normal(fit):
    ax = fit.plot("residuals").axes[-1]
    if fit.fit.family.has_units:
        np.testing.assert_allclose(ax.collections[0].get_offsets()[:, 1], fit.resid)
    else:
        values = ax.collections[0].get_offsets()[:, 1]
        assert (values.mean(), values.std()) == pytest.approx((0, 1), abs=0.12)


def test_the_calibration_plot_averages_to_the_data(fit):
    fitted, observed = fit.plot("calibration").axes[-1].lines[1].get_xydata().T
    assert observed.mean() == pytest.approx(fit.model.responses[:, -1].mean(), abs=0.02)
    assert np.corrcoef(fitted, observed)[0, 1] > 0.9


@pytest.mark.parametrize(
    ("ours", "theirs", "family"),
    [
        ("level", "level", sm.families.Gaussian()),
        ("cbind(wins, losses)", "wins + losses", sm.families.Binomial()),
        ("answer", "I(1 * (answer == 'yes'))", sm.families.Binomial(sm.families.links.Probit())),
        ("visits", "visits", sm.families.Poisson()),
        ("burst", "burst", sm.families.NegativeBinomial(alpha=0.5)),
        ("cost", "cost", sm.families.Gamma(sm.families.links.Log())),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_linear_terms_give_statsmodels_statistics(frame, ours, theirs, family):
    offset = np.log(frame["years"])
    fit = joint(f"{ours} ~ linear(a, b)", frame, family=family, offset=offset)
    glm = smf.glm(f"{theirs} ~ a + b", frame, family=family, offset=offset).fit(tol=1e-12)
    for name in ["deviance", "null_deviance", "llf", "aic", "df_resid", "scale", "fittedvalues"]:
        np.testing.assert_allclose(getattr(fit, name), getattr(glm, name), 1e-5, err_msg=name)
    for name in ["resid_pearson", "resid_deviance"]:
        np.testing.assert_allclose(getattr(fit, name), getattr(glm, name), atol=1e-4, err_msg=name)
    assert fit.bic == pytest.approx(glm.bic_llf, rel=1e-5)
    np.testing.assert_allclose(fit.linear_coefficients()["coef"], glm.params[1:], rtol=1e-4)
    assert f"{glm.params['b']:#.4g}" in str(fit.summary()).split("Linear coef")[1]


def test_linear_coefficients_compare_classes_with_the_first(frame):
    fit = joint("grade ~ linear(a, b)", frame)
    logit = sm.MNLogit(frame["grade"].cat.codes, sm.add_constant(frame[["a", "b"]]))
    logit = logit.fit(disp=0, cov_type="HC0")
    table = fit.linear_coefficients()
    assert list(table.index) == [("mid", "a"), ("mid", "b"), ("high", "a"), ("high", "b")]
    np.testing.assert_allclose(table["coef"], logit.params[1:].T.stack(), rtol=1e-4)
    np.testing.assert_allclose(table["se"], logit.bse[1:].T.stack(), rtol=0.15)
    assert "high against low" in str(fit.summary())


def test_classes_pick_their_family_and_numbers_stay_gaussian(frame):
    frame = frame.assign(flag=frame["answer"] == "yes", number=(frame["answer"] == "yes") * 1)
    text, flag, number, grade = (
        joint(f"{name} ~ linear(a, b)", frame) for name in ("answer", "flag", "number", "grade")
    )
    assert text.fittedvalues.mean() == pytest.approx(frame["flag"].mean())
    assert "answer = yes" in str(text.summary())
    assert text.fittedvalues.equals(flag.fittedvalues)
    assert number.update(family="binomial").fittedvalues.equals(flag.fittedvalues)
    assert number.deviance == pytest.approx(number.ssr)
    shares = frame["grade"].value_counts(normalize=True, sort=False)
    assert list(grade.predict(frame)) == grade.model.endog_names == ["low", "mid", "high"]
    np.testing.assert_allclose(grade.fittedvalues.mean(), shares, atol=1e-5)


@pytest.fixture(scope="module", params=["answer", "count"])
def rows_and_table(request, frame):
    """Fits to the rows, and to a table that counts them."""
    rows = frame.assign(high=frame["a"] > 0, y=frame[request.param])[["y", "high"]]
    family = {"answer": "binomial", "count": "poisson"}[request.param]
    whole = joint("y ~ linear(high)", rows, family=family)
    return whole, whole.update(data=rows.value_counts().reset_index(), weights="count")


def test_a_table_of_counts_concludes_as_its_rows_do(rows_and_table):
    new = {"high": [False, True], "count": [50, 50]}
    whole, table = (fit.get_prediction(new).summary_frame() for fit in rows_and_table)
    pd.testing.assert_frame_equal(table, whole, rtol=0.01)
    whole, table = ((fit.aic, fit.bic, fit.df_resid) for fit in rows_and_table)
    assert table == pytest.approx(whole)
    assert re.search(r"Sum of Frequencies: +400\b", str(rows_and_table[1].summary()))


def test_a_table_of_counts_is_resampled_as_its_rows_are(rows_and_table):
    whole, table = (fit.cross_validate().table["deviance"].item() for fit in rows_and_table)
    assert table == pytest.approx(whole, rel=0.02)
    fit = rows_and_table[1]
    drawn = fit.bootstrap(100).predict()["mean_se"]
    np.testing.assert_allclose(drawn, fit.get_prediction().se_mean, rtol=0.35)


def test_a_table_of_counts_is_plotted_as_its_rows_are(rows_and_table):
    def drawn(fit):
        residuals, calibration = fit.plot(["residuals", "calibration"]).axes
        values = residuals.collections[0].get_offsets()[:, 1]
        return (len(values), values.mean(), values.std()), calibration.collections[0].get_segments()

    whole, table = map(drawn, rows_and_table)
    assert table[0] == pytest.approx(whole[0], abs=0.1)
    np.testing.assert_allclose(table[1], whole[1], rtol=1e-4)


@pytest.mark.parametrize(
    ("formula", "family"), [("y ~ a", "gaussian"), ("y ~ a + offset(b)", "poisson")]
)
def test_a_constant_response_is_called_so(frame, formula, family):
    with pytest.warns(PypolyWarning, match="response is constant"):
        text = str(joint(formula, frame.assign(y=0), family=family).summary())
    assert "The response is constant" in text
    assert "AIC" not in text


def test_every_way_to_give_an_offset_agrees(frame):
    log, poisson = np.log(frame["years"]), {"family": "poisson", "nterms": 1}
    inside = joint("visits ~ a + b + offset(log(years))", frame, **poisson)
    named = joint("visits ~ a + b", frame, offset="log(years)", **poisson)
    given = joint(frame[["a", "b"]], frame["visits"], offset=log, **poisson)
    twice = frame.assign(years=2 * frame["years"])
    np.testing.assert_allclose(inside.predict(twice), 2 * inside.fittedvalues)
    np.testing.assert_allclose(named.predict(twice), inside.predict(twice))
    np.testing.assert_allclose(given.predict(frame, offset=log + np.log(2)), inside.predict(twice))
    np.testing.assert_allclose(inside.predict(twice, "link"), np.log(inside.predict(twice)))
    np.testing.assert_allclose(given.predict(frame, "terms"), inside.predict(type="terms"))
    errors = inside.cross_validate(1).table["deviance"]
    assert errors[1] == pytest.approx(inside.deviance / 400, rel=0.1)
    for ask in (given.predict, given.get_prediction, given.bootstrap(2).predict):
        with pytest.raises(PypolyError, match="offset"):
            ask(frame)
    with pytest.raises(PypolyError, match="years"):
        inside.predict(frame[["a", "b"]])


def test_rows_with_missing_predictors_can_be_kept():
    air = dataset("airquality")
    fit = joint("Ozone ~ Solar.R + Wind + Temp", air, family="gamma", na_action="keep")
    assert fit.nobs == air["Ozone"].count()
    assert (fit.predict(air.assign(Wind=air["Wind"].mask(air["Day"] == 1))) > 0).all()
    assert list(fit.anova().index) == ["Solar.R", "Wind", "Temp"]


def test_a_bootstrap_repeats_a_search_that_found_curves():
    random = np.random.default_rng(0)
    x = random.uniform(-2, 2, (300, 3))
    fit = joint(
        x, np.sin(2 * x[:, 0]) + x[:, 1] ** 2 + np.abs(x[:, 2]) + random.normal(0, 0.3, 300)
    )
    assert fit.fit.kinds.count("curve") == 3
    boot = fit.bootstrap(3)
    assert all("curve" in refit.kinds for refit in boot.refits)
    curves = np.repeat(np.array(fit.fit.kinds) == "curve", 3)
    np.testing.assert_allclose(boot.params.loc[:, curves].mean(), fit.params[curves], atol=1e-9)


@pytest.mark.parametrize(
    ("formula", "arguments", "cause"),
    [
        ("level ~ a", {"family": "poisson"}, "'level' has the value -"),
        ("count ~ a", {"family": "binomial"}, "'count' has the value"),
        ("count ~ a", {"family": "gamma"}, "'count' has the value 0"),
        ("grade ~ a", {"family": "binomial"}, "multinomial"),
        ("answer ~ a", {"family": "poisson"}, "'answer' is categories"),
        ("count ~ a", {"family": "poison"}, "family must be one of"),
        ("grade ~ a", {"ww": [1, 2, 3]}, "ww is not used"),
        ("level ~ a", {"cov_type": "cluster"}, "needs groups"),
        ("level ~ a", {"groups": np.ones(400)}, "two different labels"),
        ("level ~ a", {"cov_type": "HC0"}, "cov_type must be"),
        ("level ~ a", {"maxlags": 3}, "maxlags is not used"),
    ],
)
def test_errors_name_their_cause(frame, formula, arguments, cause):
    with pytest.raises(PypolyError, match=cause):
        joint(formula, frame, **arguments)


@pytest.mark.parametrize(
    ("formula", "arguments"),
    [
        ("count ~ a", {"family": "poisson"}),
        ("answer ~ a", {}),
        ("level ~ s(a)", {}),
        ("level ~ a", {"offset": "b"}),
        ("level ~ a", {"cov_type": "HAC"}),
        ("level ~ a", {"na_action": "keep"}),
        ("level ~ a", {"nterms": 0}),
    ],
)
def test_rs_method_points_to_the_joint_one(frame, formula, arguments):
    with pytest.raises(PypolyError, match="joint"):
        ppr(formula, frame, **{"nterms": 1} | arguments)


@pytest.mark.parametrize("formula", ["answer ~ a", "level ~ s(a)", "level ~ a + offset(b)"])
def test_an_update_cannot_smuggle_them_into_rs_method(frame, formula):
    with pytest.raises(PypolyError, match="joint"):
        joint(formula, frame).update(method="stagewise", nterms=1)
