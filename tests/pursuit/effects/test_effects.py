"""get_margeff() and effect(): their values, their coverage and their pictures."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.special import expit

from pypoly import PypolyWarning, ppr
from pypoly.errors import ArgumentError

LIMITS = ["simultaneous_lower", "mean_ci_lower", "mean", "mean_ci_upper", "simultaneous_upper"]


def joint(formula, d, **options):
    return ppr(formula, d, method="joint", **options)


@pytest.fixture(scope="module")
def d():
    random = np.random.default_rng(0)
    d = pd.DataFrame(random.normal(size=(400, 3)), columns=["a", "b", "noise"])
    d["size"], d["f"] = np.exp(random.normal(size=400)), random.choice(["u", "v", "$w"], 400)
    eta = d["a"] - d["b"] / 2
    d["y"] = np.sin(d["a"]) + np.log(d["size"]) + 2 * (d["f"] == "v") + d["noise"] / 5
    d["yes"], d["count"] = random.binomial(1, expit(eta)), random.poisson(np.exp(eta / 2))
    d["kind"] = np.argmax(np.c_[eta, d["b"], 0 * eta] + random.gumbel(size=(400, 3)), axis=1)
    return d


@pytest.fixture(scope="module")
def fit(d):
    return joint("y ~ a + b + log(size) + f", d)


@pytest.mark.parametrize("at", ["overall", "mean", "median"])
@pytest.mark.parametrize(("y", "family"), [("yes", "binomial"), ("count", "poisson")])
def test_straight_terms_give_statsmodels_effects(d, y, family, at):
    ours = joint(f"{y} ~ linear(a, b)", d, family=family).get_margeff(at)
    theirs = {"yes": smf.logit, "count": smf.poisson}[y](f"{y} ~ a + b", d).fit(disp=0)
    theirs = theirs.get_margeff(at)
    np.testing.assert_allclose(ours.margeff, theirs.margeff, rtol=1e-5)
    np.testing.assert_allclose(ours.margeff_se, theirs.margeff_se, rtol=0.1)


def test_classes_give_statsmodels_effects_which_sum_to_0(d):
    ours = joint("factor(kind) ~ linear(a, b)", d).get_margeff()
    theirs = sm.MNLogit(d["kind"], sm.add_constant(d[["a", "b"]])).fit(disp=0).get_margeff()
    np.testing.assert_allclose(ours.margeff.unstack().T, theirs.margeff, atol=1e-5)
    np.testing.assert_allclose(ours.margeff_se.unstack().T, theirs.margeff_se, rtol=0.15)
    searched = joint("factor(kind) ~ a + b", d)
    np.testing.assert_allclose(searched.get_margeff().margeff.unstack().sum(), 0, atol=1e-8)
    np.testing.assert_allclose(searched.effect("a").frame.groupby("a")["mean"].sum(), 1)


@pytest.mark.parametrize(
    "options",
    [{"method": "joint"}, {"method": "joint", "average": 2}, {"nterms": 3}],
    ids=["joint", "average", "stagewise"],
)
def test_slopes_go_through_transforms_and_levels_are_contrasts(d, options):
    fit = ppr("y ~ a + b + log(size) + f", d, **options)
    margins = fit.get_margeff(**({"bootstrap": 20} if "nterms" in options else {}))
    truth = {
        "a": np.cos(d["a"]).mean(),
        "b": 0,
        "size": (1 / d["size"]).mean(),
        "f[u]": 0,
        "f[v]": 2,
    }
    assert list(margins.margeff.index) == list(truth)
    assert (abs(margins.margeff - pd.Series(truth)) < 3.5 * margins.margeff_se).all()
    assert margins.margeff_se.between(0.005, 0.15).all()


def test_effects_are_in_the_variables_own_units(d, fit):
    other = joint("y ~ a + b + log(size) + f", d.assign(a=1e5 - 100 * d["a"], y=d["y"] * 1e-80))
    before, after = fit.get_margeff(), other.get_margeff()
    np.testing.assert_allclose(
        after.margeff, before.margeff * 1e-80 * np.r_[-0.01, 1, 1, 1, 1], rtol=1e-4
    )
    np.testing.assert_allclose(after.pvalues, before.pvalues, rtol=1e-3, atol=1e-20)
    turned = other.effect("a").frame[LIMITS].iloc[::-1]
    np.testing.assert_allclose(turned * 1e80, fit.effect("a").frame[LIMITS], atol=0.005)


def test_steps_roots_gaps_and_matrices_have_sensible_slopes(d):
    e = d.assign(
        whole=np.rint(3 * d["a"]), root=np.maximum(d["b"], 0), gappy=d["size"].mask(d["b"] > 1)
    )
    e["y"] = (
        (e["whole"] > 0) + np.sqrt(e["root"]) + 2 * d["size"].where(d["b"] <= 1, 0) + 3 * d["yes"]
    )
    fit = joint("y ~ linear(I(whole > 0), sqrt(root), gappy, yes)", e, na_action="keep")
    found = fit.get_margeff().margeff
    np.testing.assert_allclose(found[["gappy", "yes"]], [2, 3], rtol=1e-5)
    assert 0.05 < found["whole"] < 0.2
    assert 1 < found["root"] < 2
    matrix = {"m": d[["a", "b"]].to_numpy(), "y": (d["a"] - 4 * d["b"]).to_numpy()}
    assert joint("y ~ linear(m)", matrix).get_margeff().margeff.to_dict() == pytest.approx(
        {"m[1]": 1, "m[2]": -4}
    )


def test_a_variable_that_repeats_another_has_no_precise_effect(d):
    with pytest.warns(PypolyWarning, match="collinear"):
        errors = joint("y ~ a + copy + size", d.assign(copy=d["a"])).get_margeff().margeff_se
    assert errors["a"] > 100 * errors["size"]


def test_limits_cover_an_effect_that_the_search_dropped():
    random, hits = np.random.default_rng(1), []
    for _ in range(120):
        x = random.normal(size=(120, 2))
        fit = ppr(x, 0.4 * x[:, 0] + random.normal(size=120), method="joint", nterms=0)
        frame = fit.effect("x1", values=np.linspace(-1.5, 1.5, 7), alpha=0.2).frame
        low, near_low, _, near_high, high = (frame[LIMITS].T - 0.4 * frame["x1"]).to_numpy()
        lower, upper = fit.get_margeff().conf_int(0.2).loc["x1"]
        hits.append([lower < 0.4 < upper, np.mean(near_low * near_high < 0), all(low * high < 0)])
    np.testing.assert_allclose(np.mean(hits, axis=0), 0.8, atol=0.09)


def test_a_class_with_no_events_is_not_known_exactly(d):
    rare = d.assign(rare=np.arange(400) < 8, yes=np.where(np.arange(400) < 8, 0, d["yes"]))
    frame = joint("yes ~ a + rare", rare, family="binomial").effect("rare").frame
    assert list(frame["rare"]) == ["FALSE", "TRUE"]
    assert frame["mean_ci_upper"][1] > 0.25
    assert frame[LIMITS].stack().between(0, 1).all()


def test_a_clusters_own_level_is_not_known_exactly(d):
    e = d.assign(firm=np.arange(400) % 20)
    errors = joint("noise ~ linear(factor(firm))", e, groups="firm").get_margeff().margeff_se
    assert errors.between(0.6 * np.sqrt(2 / 20), np.sqrt(2 / 20)).all()


def test_an_effect_is_the_average_prediction_with_nested_limits(d, fit):
    frame = fit.effect("size").frame
    expected = [fit.predict(d.assign(size=value)).mean() for value in frame["size"][::13]]
    np.testing.assert_allclose(frame["fitted"][::13], expected)
    assert (frame[LIMITS].diff(axis=1).iloc[:, 1:] > 0).all(axis=None)
    truth = np.log(frame["size"]) + (np.sin(d["a"]) + 2 * (d["f"] == "v")).mean()
    assert truth.between(frame["simultaneous_lower"], frame["simultaneous_upper"]).all()
    assert frame["mean_se"].max() < 0.2


def test_an_effect_keeps_a_given_shape_and_the_offset(d):
    fit = joint("count ~ s(noise, shape='increasing') + a + offset(log(size))", d, family="poisson")
    frame = fit.effect("noise").frame
    assert (np.diff(frame["mean"]) > -1e-9).all()
    assert frame["mean"][5] == pytest.approx(fit.predict(d.assign(noise=frame["noise"][5])).mean())


def test_a_surface_shows_an_interaction(d):
    fit = joint("y ~ a + b", d.assign(y=d["a"] * d["b"] + d["noise"] / 5))
    frame = fit.effect("a", "b", values=([-1, 1], [-1, 0, 1])).frame
    np.testing.assert_allclose(frame["mean"], frame["a"] * frame["b"], atol=0.2)
    assert list(frame["b"]) == [-1, 0, 1] * 2


def test_a_stagewise_fit_without_resamples_has_effects_but_no_errors(d):
    fit = ppr("y ~ a + log(size)", d, nterms=1)
    bare, full = (fit.effect("a", values=[-1, 1], bootstrap=count) for count in (0, 10))
    pd.testing.assert_series_equal(bare.frame["mean"], full.frame["mean"])
    assert bare.frame["mean_ci_lower"].isna().all()
    assert bare.plot().axes[0].get_legend() is None
    assert fit.get_margeff(bootstrap=0).margeff_se.isna().all()


def test_bad_requests_name_their_cause(fit):
    for arguments, options, cause in [
        (["log(size)"], {}, "'size'"),
        (["a", "a"], {}, "two different"),
        (["a"], {"values": [np.nan]}, "finite"),
        (["a"], {"values": np.arange(3000)}, "2,500"),
        (["a", "b"], {"values": [1, 2, 3]}, "pair"),
        (["f"], {"values": ["z"]}, "levels of 'f'"),
        (["a"], {"alpha": 95}, "alpha"),
    ]:
        with pytest.raises(ArgumentError, match=cause):
            fit.effect(*arguments, **options)
    with pytest.raises(ArgumentError, match="no value"), pytest.warns(PypolyWarning, match="log"):
        fit.effect("size", values=[-1])
    with pytest.raises(ArgumentError, match="overall"):
        fit.get_margeff("zero")


def test_the_summary_has_the_frames_numbers(fit):
    margins = fit.get_margeff()
    line = next(row.split()[1:] for row in str(margins.summary()).splitlines() if row[:4] == "f[v]")
    np.testing.assert_allclose(
        np.array(line, float), margins.summary_frame().loc["f[v]"], rtol=5e-3, atol=1e-3
    )


def test_plots_draw_the_frame_on_the_callers_axes(d, fit):
    figure, (curve, levels, both, surface) = plt.subplots(1, 4)
    effect = fit.effect("a")
    assert effect.plot(ax=curve) is figure
    np.testing.assert_array_equal(curve.lines[0].get_xydata(), effect.frame[["a", "mean"]])
    assert (
        curve.collections[0].get_paths()[0].vertices[:, 1].max() == effect.frame[LIMITS[-1]].max()
    )
    fit.effect("f").plot(ax=levels)
    assert [text.get_text() for text in levels.get_xticklabels()] == ["$w", "u", "v"]
    fit.effect("f", "a").plot(ax=both)
    assert (both.get_xlabel(), len(both.lines)) == ("a", 3)
    fit.effect("a", "b", values=([-1, -0.5, 0, 0.5, 1], None)).plot(ax=surface)
    assert (surface.get_xlim(), surface.get_ylabel()) == ((-1, 1), "b")
    panels = joint("factor(kind) ~ linear(a)", d).effect("a").plot().axes
    assert [ax.get_ylabel() for ax in panels] == [f"probability of {k}" for k in range(3)]
