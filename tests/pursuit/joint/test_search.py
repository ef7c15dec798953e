"""Which terms the search chooses, and which it refuses."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from pypoly import ppr
from reference_outputs.exchange import dataset


def kinds(x, y, **options):
    return sorted(ppr(x, y, method="joint", **options).fit.kinds)


NOISE = {
    "even": ("gaussian", lambda random, x: random.normal(size=len(x))),
    "uneven": ("gaussian", lambda random, x: random.normal(0, np.exp(x[:, 0] / 2))),
    "binary": ("binomial", lambda random, x: random.random(len(x)) < 0.3),
    "overdispersed": ("poisson", lambda random, x: random.negative_binomial(1, 0.2, len(x))),
}


@pytest.mark.parametrize(("family", "draw"), NOISE.values(), ids=NOISE)
def test_pure_noise_gives_no_terms(family, draw):
    random = np.random.default_rng(0)
    samples = random.normal(size=(40, 120, 4))
    assert sum(not kinds(x, draw(random, x), family=family) for x in samples) >= 36


def test_clusters_buy_no_terms_once_they_are_named():
    random, groups = np.random.default_rng(0), np.arange(300) // 10
    found = []
    for _ in range(10):
        x, y = random.normal(size=(30, 2))[groups], random.normal(size=30)[groups]
        y += random.normal(size=300)
        found.append([bool(kinds(x, y)), bool(kinds(x, y, groups=groups))])
    ignored, named = np.sum(found, axis=0)
    assert ignored >= 8
    assert named <= 2


def test_each_part_of_the_truth_gets_its_kind_of_term():
    random = np.random.default_rng(1)
    x, noise = random.normal(size=(600, 7)), 0.3 * random.normal(size=600)
    line, curves = x[:, 0] - x[:, 1] + x[:, 2] / 2, np.sin(2 * x[:, 3]) + np.abs(x[:, 4])
    assert kinds(x, line + noise) == ["linear"]
    assert kinds(x, line + curves + noise) == ["curve", "curve", "linear"]
    assert len(kinds(x, line + curves + noise, max_terms=2)) <= 2
    fit = ppr(x, line + curves + noise, method="joint")
    parts = [fit.beta[m] * fit.ridge(m + 1)(x @ fit.alpha[:, m]) for m in range(fit.nterms)]
    np.testing.assert_allclose(fit.predict(type="terms"), np.transpose(parts), atol=1e-12)
    np.testing.assert_allclose(fit.yb + sum(parts), fit.fittedvalues, atol=1e-12)


@pytest.mark.parametrize("options", [{}, {"nterms": 1}, {"average": 3}], ids=str)
def test_a_straight_line_goes_on(options):
    random = np.random.default_rng(2)
    x = random.random((200, 2))
    fit = ppr(x, x @ [2, 1] + 0.05 * random.normal(size=200), method="joint", **options)
    assert fit.predict([[5.0, 5.0], [-3.0, 0.0]]) == pytest.approx([15, -6], rel=0.1)


def test_a_bend_is_not_extrapolated():
    x = np.linspace(-2, 2, 200)[:, None]
    fit = ppr(x, x[:, 0] ** 2 + np.cos(97 * x[:, 0]) / 10, method="joint")
    assert fit.predict([[-50.0], [50.0]]).max() < 7


def test_a_mistyped_response_buys_no_term():
    random = np.random.default_rng(3)
    x = random.lognormal(size=(200, 6))
    y = x[:, :3].sum(axis=1) + 0.3 * random.normal(size=200)
    y[x[:, 4].argmax()] += 30
    assert kinds(x, y) == ["linear"]


def test_a_skewed_predictor_needs_no_logarithm():
    random = np.random.default_rng(4)
    logs = random.normal(size=(1000, 3)) * [3, 1, 1]
    x, truth = np.c_[np.exp(logs[:, 0]), logs[:, 1:]], logs[:, 0] / 2 + logs[:, 1]
    x[0, 2] = 1e9
    fit = ppr(x[:500], truth[:500] + 0.3 * random.normal(size=500), method="joint")
    assert np.mean((fit.predict(x[500:]) - truth[500:]) ** 2) < 0.03


@pytest.mark.parametrize("average", [None, 3])
def test_the_mean_is_estimated_whatever_the_noise_does(average):
    random, group = np.random.default_rng(5), np.arange(600) % 3
    y = random.exponential(np.array([2.0, 8.0, 30.0])[group])
    frame = pd.DataFrame({"y": y, "f": pd.Categorical(group), "x": random.normal(size=600)})
    fitted = ppr("y ~ f + x", frame, method="joint", average=average).fittedvalues
    assert fitted.mean() == pytest.approx(y.mean(), rel=1e-6)
    np.testing.assert_allclose(fitted.groupby(group).mean(), frame.y.groupby(group).mean(), atol=1)


@pytest.mark.parametrize("formula", ["y ~ a + b", "y ~ linear(a, b)", "y ~ s(a) + linear(b)"])
def test_separation_gives_sensible_probabilities(formula):
    frame = pd.DataFrame(np.random.default_rng(6).normal(size=(60, 2)), columns=["a", "b"])
    fit = ppr(formula, frame.assign(y=frame.a > 0), method="joint", family="binomial")
    far, near = fit.predict({"a": [1.5, 0.0], "b": [0.0, 0.0]})
    assert 0.95 < far < 1 - 1e-9
    assert 0.1 < near < 0.9
    assert fit.get_prediction().summary_frame()["mean_se"].max() < 0.5


@pytest.mark.parametrize(
    ("shape", "order", "sign"),
    [("increasing", 1, 1), ("decreasing", 1, -1), ("convex", 2, 1), ("concave", 2, -1)],
)
@pytest.mark.parametrize("term", ["s(a, shape='{}')", "ridge(a, b, shape='{}')"])
def test_shapes_hold_everywhere_and_cost_little(term, shape, order, sign):
    random = np.random.default_rng(7)
    a, b = random.normal(size=(2, 300))
    index = a + b if "ridge" in term else a
    truth = sign * np.maximum(index, 0) * 2
    frame = {"a": a, "b": b, "y": truth + 0.5 * random.normal(size=300)}
    fit = ppr("y ~ " + term.format(shape), frame, method="joint")
    assert (sign * np.diff(fit.ridge(1)(np.linspace(-20, 20, 2001)), order)).min() > -1e-9
    assert np.mean((fit.fittedvalues - truth) ** 2) < 0.02


def test_fixed_terms_recover_a_partially_linear_index_model():
    random = np.random.default_rng(8)
    frame = pd.DataFrame(random.normal(size=(3000, 4)), columns=["a", "b", "c", "age"])
    frame["t"] = 1.0 * (random.random(3000) < expit(frame.a))
    link = frame.t + 2 * np.tanh(0.6 * frame.a + 0.8 * frame.b) + frame.age**2 / 2 - 1
    frame["y"] = random.random(3000) < expit(link)
    fit = ppr("y ~ linear(t) + s(age) + ridge(a, b, c)", frame, method="joint", family="binomial")
    assert fit.fit.kinds == ("linear", "curve", "ridge")
    assert np.ptp(fit.predict(type="terms").iloc[:, 0]) == pytest.approx(1, abs=0.2)
    np.testing.assert_allclose(fit.alpha.loc[["a", "b", "c"], "term 3"], [0.6, 0.8, 0], atol=0.1)


def test_frequency_weights_count_as_rows():
    table = pd.DataFrame({"x": [0, 0, 1, 1, 2, 2], "y": [0, 1] * 3, "n": [90, 10, 70, 30, 40, 60]})
    rows = table.loc[table.index.repeat(table.n)]
    counted = ppr("y ~ x", table, weights="n", method="joint", family="binomial")
    listed = ppr("y ~ x", rows, method="joint", family="binomial")
    np.testing.assert_allclose(counted.predict(table), listed.predict(table), atol=0.01)
    assert np.ptp(counted.fittedvalues) > 0.4


def test_a_small_table_of_large_counts_keeps_its_effect():
    table = pd.DataFrame({"f": list("aabbccddee"), "yes": [62, 70, 60, 65, 35, 33, 25, 28, 6, 7]})
    fit = ppr("cbind(10 * yes, 1000 - 10 * yes) ~ f", table, method="joint", family="binomial")
    np.testing.assert_allclose(
        fit.fittedvalues, table.groupby("f").yes.transform("mean") / 100, atol=0.02
    )


def test_one_large_slope_is_found_among_more_predictors_than_rows():
    random = np.random.default_rng(1)
    x, new = random.normal(size=(30, 60)), random.normal(size=(500, 60))
    fit = ppr(x, 2 * x[:, 0] + 0.5 * random.normal(size=30), method="joint")
    assert np.mean((fit.predict(new) - 2 * new[:, 0]) ** 2) < 0.3


def test_a_given_ridge_is_not_bent_by_noise():
    random, edf = np.random.default_rng(12), []
    for _ in range(10):
        frame = pd.DataFrame(random.normal(size=(150, 5)), columns=list("abcdy"))
        edf.append(ppr("y ~ ridge(a, b, c, d)", frame, method="joint").edf.item())
    assert np.sum(np.array(edf) > 2) <= 1


def test_rare_levels_do_not_hide_a_clear_effect():
    fit = ppr("Price ~ Manufacturer + Horsepower", dataset("Cars93"), method="joint")
    assert fit.rsquared > 0.6


def test_overdispersion_buys_no_term_beside_a_real_one():
    random, found = np.random.default_rng(13), []
    for x in random.normal(size=(20, 300, 5)):
        y = random.negative_binomial(1, 1 / (1 + np.exp(1 + 0.4 * x[:, :3].sum(axis=1))))
        found.append(kinds(x, y, family="poisson"))
    assert found.count(["linear"]) >= 18


def test_an_average_leans_on_ranks_only_where_they_fit():
    random = np.random.default_rng(14)
    logs, new = random.normal(size=(2, 300, 3))
    y = np.sin(2 * logs[:, 0] + logs[:, 1]) + 0.1 * random.normal(size=300)
    truth = np.sin(2 * new[:, 0] + new[:, 1])

    def error(shown, average):
        fit = ppr(shown(logs), y, method="joint", average=average)
        return np.mean((fit.predict(shown(new)) - truth) ** 2)

    assert error(np.array, 4) < 2.5 * error(np.array, None)
    assert error(np.exp, 4) < 0.8 * error(np.exp, None)


def test_student_t_ignores_gross_outliers():
    random = np.random.default_rng(9)
    x = random.normal(size=(300, 3))
    truth = np.sin(x[:, 0] + x[:, 1])
    y = truth + 0.2 * random.normal(size=300)
    y[:15] = 1e6
    fit = ppr(x, y, method="joint", family="student_t")
    assert np.mean((fit.fittedvalues - truth) ** 2) < 0.01


@pytest.mark.parametrize("family", ["binomial", "poisson", "gamma", "multinomial"])
def test_other_families_ignore_order_and_units(family):
    random = np.random.default_rng(10)
    x = random.normal(size=(150, 3))
    mean = np.exp(np.tanh(x[:, 0] + x[:, 1]) + x[:, 2] / 2)
    counts = random.poisson(mean)
    y = {"binomial": counts > 0, "gamma": random.gamma(4, mean), "multinomial": counts.clip(0, 2)}
    y, rows, other = (
        y.get(family, counts),
        random.permutation(150),
        x[:, ::-1] * [-1e3, 1, 1e-4] + 7,
    )
    unit = 1000 if family == "gamma" else 1
    fit = ppr(x, y, method="joint", family=family)
    again = ppr(other[rows], unit * y[rows], method="joint", family=family)
    assert fit.nterms > 0
    np.testing.assert_allclose(again.predict(other), unit * fit.predict(x), rtol=1e-6)


def test_threads_change_no_bit_of_a_large_fit():
    random = np.random.default_rng(11)
    x = random.normal(size=(60_000, 3))
    y = np.sin(x[:, 0] + x[:, 1]) + random.normal(size=60_000)
    one, two = (ppr(x, y, method="joint", n_jobs=jobs) for jobs in (1, 2))
    np.testing.assert_array_equal(one.fittedvalues, two.fittedvalues)
    np.testing.assert_array_equal(one.bse, two.bse)
    assert one.gof == pytest.approx(one.ssr, rel=1e-6)
