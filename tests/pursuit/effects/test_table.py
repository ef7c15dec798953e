"""anova(): its level, its power, and what importance measures."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.signal import lfilter
from scipy.special import expit
from scipy.stats import chi2
from statsmodels.stats.anova import anova_lm

from pypoly import PypolyWarning, load, ppr
from reference_outputs.exchange import dataset


def normal(seed, n, names):
    random = np.random.default_rng(seed)
    return random, pd.DataFrame(random.normal(size=(n, len(names))), columns=list(names))


def joint(formula, d, **options):
    return ppr(formula, d, method="joint", **options)


def assert_uniform(pvalues):
    pvalues = np.ravel(pvalues)
    spread = np.sqrt(0.05 * 0.95 / len(pvalues))
    assert np.mean(pvalues < 0.05) < 0.05 + 3 * spread
    assert 0.4 < np.mean(pvalues) < 0.68
    assert pvalues.min() > 1e-4


RESPONSES = {
    "gaussian": lambda random, d, eta: eta + random.normal(size=len(d)) * np.exp(d["b"] / 2),
    "binomial": lambda random, d, eta: random.binomial(1, expit(2 * eta - 1)),
    "poisson": lambda random, d, eta: random.poisson(np.exp(eta) * random.gamma(2, 0.5, len(d))),
}


@pytest.mark.parametrize("family", RESPONSES)
def test_null_variables_that_go_with_a_curved_one_keep_the_level(family):
    found = []
    for seed in range(12):
        random, d = normal(seed, 200, "abcdefghijk")
        d["c"], d["d"] = d["a"] + d["c"] / 2, d["a"] ** 2 + d["d"] / 2
        d["e"] = random.random(200) < 0.06
        d["y"] = RESPONSES[family](random, d, np.sin(1.5 * d["a"]) + d["a"] ** 2 / 4)
        found.append(joint("y ~ .", d, family=family).anova()["pvalue"])
    found = pd.DataFrame(found)
    assert_uniform(found.drop(columns="a"))
    assert (found[["c", "d", "e"]] < 0.05).sum().max() <= 2
    assert found["a"].median() < 0.05


def test_terms_that_were_forced_on_noise_are_no_evidence():
    samples = (normal(seed, 100, "abcdefghy")[1] for seed in range(10))
    assert_uniform([joint("y ~ .", d, nterms=2).anova()["pvalue"] for d in samples])


@pytest.mark.parametrize("cov_type", ["cluster", "HAC"])
def test_dependent_rows_keep_the_level_only_if_they_are_declared(cov_type):
    found, formula = [], "y ~ linear(a, b, c, d, e, f)"
    for seed in range(25):
        d, group = normal(seed, 400, "abcdefy")[1], np.arange(400) // 10
        if cov_type == "cluster":
            d, options = (
                d.iloc[group].reset_index().assign(y=d["y"] + d["y"].to_numpy()[group]),
                {"groups": group},
            )
        else:
            d[:], options = lfilter([1], [1, -0.7], d, axis=0), {"cov_type": "HAC"}
        found.append([joint(formula, d, **each).anova()["pvalue"] for each in (options, {})])
    declared, ignored = np.transpose(found, (1, 0, 2))
    assert_uniform(declared)
    assert np.mean(ignored < 0.05) > 0.15


def test_a_straight_effect_is_about_as_clear_as_in_least_squares():
    random, d = normal(1, 1000, "abc")
    d["y"] = d["a"] + 0.1 * d["b"] + random.normal(size=1000)
    table, linear = joint("y ~ .", d).anova(), smf.ols("y ~ a + b + c", d).fit()
    assert table["statistic"]["b"] == pytest.approx(linear.tvalues["b"] ** 2, rel=0.15)
    np.testing.assert_allclose(chi2.sf(table["statistic"], table["df"]), table["pvalue"])


@pytest.mark.parametrize(
    "truth",
    [
        lambda d: d["a"] * d["b"],
        lambda d: 2 * np.cos(2.5 * (d["a"] + d["b"])),
        lambda d: d["a"] ** 2 + 3 * np.cos(d["c"] + d["d"] + d["b"] / 4),
    ],
    ids=["product", "wave", "small part of a ridge"],
)
def test_effects_with_no_trend_are_found(truth):
    random, d = normal(2, 400, "abcde")
    pvalues = joint("y ~ .", d.assign(y=truth(d) + random.normal(size=400))).anova()["pvalue"]
    assert pvalues[["a", "b"]].max() < 1e-4
    assert pvalues["e"] > 0.01


def test_the_tests_do_not_need_the_fit_to_have_found_anything():
    random, d = normal(3, 400, "abcd")
    d["y"] = 0.5 * (d["a"] * d["b"] + d["c"] ** 2) + random.normal(size=400)
    table = joint("y ~ .", d, nterms=0).anova()
    assert list(table["pvalue"] < 0.01) == [True, True, True, False]
    assert not table["importance"].any()


def test_importance_is_the_share_of_variance_with_interactions():
    _, d = normal(4, 1200, "abcd")
    d["y"] = 2 * d["a"] + d["b"] * d["c"]
    expected = np.array([4, 1, 1, 0]) / 6
    for fit in joint("y ~ .", d), ppr("y ~ .", d, nterms=3, max_terms=4):
        np.testing.assert_allclose(fit.anova()["importance"], expected, atol=0.05)


@pytest.fixture(scope="module")
def mixed():
    random, d = normal(5, 200, "abc")
    d["f"] = random.choice(list("uvw"), 200)
    d["y"] = np.sin(d["a"] + d["b"]) + (d["f"] == "v") + random.normal(size=200) / 2
    return d


@pytest.mark.parametrize("options", [{}, {"average": 2}], ids=str)
def test_units_origins_signs_and_order_change_nothing(mixed, options):
    other = mixed.assign(a=1e4 - 7 * mixed["a"], c=mixed["c"] * 1e-90, y=mixed["y"] * 1e30)
    first, second = (joint("y ~ .", d, **options).anova() for d in (mixed, other.iloc[::-1]))
    pd.testing.assert_frame_equal(first, second, rtol=1e-4)
    assert list(first["df"]) == [1, 1, 1, 2]


def test_a_variable_is_one_row_however_many_columns_it_has(mixed, tmp_path):
    fit = joint("y ~ a + I(a^2) + twice(b) + f + a:f", mixed, context={"twice": lambda v: 2 * v})
    assert fit.anova()["df"].to_dict() == {"a": 4, "b": 1, "f": 4}
    fit.save(tmp_path / "fit")
    pd.testing.assert_frame_equal(load(tmp_path / "fit").anova(), fit.anova())


def test_a_variable_that_the_others_determine_has_no_test(mixed):
    with pytest.warns(PypolyWarning, match="no identified direction"):
        table = joint("y ~ .", mixed.assign(copy=3 * mixed["a"], same=1.0)).anova()
    assert list(table.index[table["pvalue"].isna()]) == ["a", "copy", "same"]
    assert list(table.index[table["df"] == 0]) == ["a", "copy", "same"]


def test_a_lone_or_balanced_variable_is_tested():
    d = pd.DataFrame({"a": [0, 1] * 40, "b": [0, 0, 1, 1] * 20})
    d["y"] = d["a"] + np.random.default_rng(6).normal(size=80) / 2
    assert joint("y ~ a", d).anova()["pvalue"].item() < 1e-8
    assert list(joint("y ~ a + b", d).anova()["pvalue"] < 1e-3) == [True, False]


def test_frequencies_count_as_rows(mixed):
    d = mixed.assign(y=mixed["y"] > 0.3, high=mixed["a"] > 0)
    counts = d.value_counts(["y", "f", "high"]).reset_index()
    formula = "y ~ linear(f, high)"
    rows, cells = joint(formula, d), joint(formula, counts, weights="count")
    np.testing.assert_allclose(cells.anova()["statistic"], rows.anova()["statistic"], rtol=0.05)
    pd.testing.assert_frame_equal(
        *(f.get_margeff().summary_frame() for f in (cells, rows)), rtol=0.01, atol=1e-4
    )


def test_an_offset_is_no_effect_and_rows_of_weight_0_are_none():
    random, d = normal(7, 300, "ab")
    d["years"] = np.exp(d["a"])
    d["y"] = random.poisson(d["years"] * np.exp(1 + d["b"] / 3))
    formula = "y ~ a + b + offset(log(years))"
    table = joint(formula, d, family="poisson").anova()
    assert list(table["pvalue"] < 0.01) == [False, True]
    more, weights = pd.concat([d, d.assign(y=99)]), np.repeat([1, 0], 300)
    pd.testing.assert_frame_equal(
        joint(formula, more, family="poisson", weights=weights).anova(), table
    )


def test_several_responses_and_classes_are_tested_together():
    random, d = normal(8, 300, "abcuv")
    d["u"], d["v"] = d["u"] + d["a"], 1e6 * (d["v"] + d["b"] ** 2)
    d["kind"] = np.argmax(2 * d[["a", "b"]].assign(c=0) + random.gumbel(size=(300, 3)), axis=1)
    for left in "cbind(u, v)", "factor(kind)":
        table = joint(f"{left} ~ a + b + c", d).anova()
        assert list(table["pvalue"] < 1e-3) == [True, True, False]
        assert list(table["df"]) == [2, 2, 2]


def test_more_predictors_than_rows():
    random = np.random.default_rng(9)
    x = lfilter([1], [1, -0.7], random.normal(size=(60, 80)))
    pvalues = ppr(x, 3 * x[:, 0] + random.normal(size=60), method="joint").anova()["pvalue"]
    assert pvalues.iloc[0] < 1e-3
    assert pvalues.iloc[1] > 0.01
    assert_uniform(pvalues.iloc[1:])


def test_a_small_table_gets_the_classical_tests():
    random = np.random.default_rng(10)
    d = pd.DataFrame({"f": list("uvw") * 4, "a": random.normal(size=12)})
    d["y"] = d["a"] + (d["f"] == "u") + random.normal(size=12) / 3
    ours, theirs = joint("y ~ linear(a, f)", d), smf.ols("y ~ a + f", d).fit()
    ratio = ours.anova()["pvalue"] / anova_lm(theirs, typ=2)["PR(>F)"][["a", "f"]]
    assert ratio.between(1, 1.16).all()  # the other comparisons have a share of the level
    np.testing.assert_allclose(
        ours.get_margeff().conf_int().loc["a"], theirs.conf_int().loc["a"], rtol=1e-4
    )


def test_a_large_effect_is_clear_even_if_few_rows_carry_the_weight():
    random, d = normal(11, 100, "ab")
    w = np.exp(2 * random.normal(size=100))
    d["y"] = d["a"] + random.normal(size=100) / np.sqrt(w) / 2
    assert joint("y ~ .", d, weights=w, nterms=0).anova()["pvalue"]["a"] < 1e-12


def test_straight_terms_in_a_small_sample_are_as_clear_as_in_least_squares():
    d = dataset("mtcars")
    ours, theirs = joint("mpg ~ linear(wt, hp, am)", d), smf.ols("mpg ~ wt + hp + am", d).fit()
    assert (ours.anova()["pvalue"] < 1.16 * theirs.pvalues[1:]).all()
