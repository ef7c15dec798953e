"""What the joint method finds, what it ignores, and how it meets awkward data."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pypoly import PypolyWarning, ppr
from pypoly.errors import ArgumentError, DataError

DIRECTION = np.array([0.4, 0.8, 0.0, -0.4, 0.2])


def joint(x, y, **options):
    return ppr(x, y, method="joint", **options)


def wave(x):
    return np.sin(1.5 * x @ DIRECTION) + x @ DIRECTION / 2


def single_index(seed=0, n=200, noise=0.3):
    random = np.random.default_rng(seed)
    x = random.normal(size=(n, 5))
    return x, wave(x) + noise * random.normal(size=n)


def error(fit, truth=wave):
    new = np.random.default_rng(99).normal(size=(500, 5)).clip(-1.5, 1.5)  # in range
    return np.mean((fit.predict(new) - truth(new)) ** 2)


def test_finds_two_ridges_and_their_number(two_ridges):
    x, y, directions = two_ridges
    fit = joint(x, y)
    assert fit.nterms == 2
    np.testing.assert_allclose(np.abs(np.diag(directions.T @ np.asarray(fit.alpha))), 1, atol=1e-3)
    assert fit.scale == pytest.approx(0.04, rel=0.2)


def test_terms_have_the_form_of_rs(two_ridges):
    x, y, _ = two_ridges
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    fit = joint(x, y, weights=weights)
    alpha = np.asarray(fit.alpha)
    curves = np.array([fit.ridge(m + 1)(x @ alpha[:, m]) for m in range(fit.nterms)])
    np.testing.assert_allclose(np.linalg.norm(alpha, axis=0), 1)
    np.testing.assert_allclose(np.average(curves, axis=1, weights=weights), 0, atol=1e-6)
    np.testing.assert_allclose(np.average(curves**2, axis=1, weights=weights), 1, atol=1e-6)
    np.testing.assert_allclose(fit.yb + np.asarray(fit.beta) @ curves, fit.fittedvalues)
    assert (np.diff(fit.beta) <= 0).all()
    assert fit.beta.min() > 0
    assert fit.gof == pytest.approx(weights @ fit.resid**2)
    assert fit.gofn[1] > 5 * fit.gofn[2] > 2 * fit.gofn[3]


@pytest.mark.parametrize(
    ("options", "sizes"),
    [
        ({"nterms": 1}, [1, 2, 3]),
        ({"nterms": 3, "max_terms": 4}, [1, 2, 3, 4]),
        ({"max_terms": 1}, [0, 1]),
    ],
)
def test_sizes_are_obeyed(two_ridges, options, sizes):
    fit = joint(*two_ridges[:2], **options)
    assert (fit.nterms, list(fit.gofn.index)) == (options.get("nterms", 1), sizes)


@settings(max_examples=12)
@given(st.integers(0, 10**6), st.booleans(), st.sampled_from([None, 2]))
def test_order_origin_and_units_do_not_matter(seed, tied, average):
    random = np.random.default_rng(seed)
    x = random.normal(size=(90, 4))
    y = (
        np.sin(x[:, 0] + x[:, 1])
        + x[:, 2] * x[:, 3]
        + np.exp(x[:, 0] / 2) * random.normal(size=90) / 4
    )
    if tied:
        x, y = np.column_stack([x[:, :2] > 0, x[:, 2:].round()]), (y > 0).astype(float)
    weights, rows, columns = (
        random.integers(1, 3, 90),
        random.permutation(90),
        random.permutation(4),
    )
    units = random.choice([-1, 1], 4) * 10 ** random.uniform(-6, 6, 4)
    other = ((x + random.normal(0, 30, 4)) * units)[:, columns]
    fit = joint(x, y, weights=weights, average=average)
    again = joint(other[rows], 7 * y[rows] - 3, weights=weights[rows] / 3, average=average)
    np.testing.assert_allclose(again.predict(other), 7 * fit.predict(x) - 3, atol=1e-7)


def test_uneven_noise_buys_no_terms_and_costs_little_more_than_even_noise():
    uneven, even = [], []
    for seed in range(20):
        x, y = single_index(seed)
        size = np.exp(0.6 * x[:, 0])
        uneven.append(joint(x, wave(x) + size * (y - wave(x))))
        even.append(joint(x, wave(x) + np.sqrt(np.mean(size**2)) * (y - wave(x))))
    assert sum(fit.nterms == 1 for fit in uneven) >= 18
    assert sum(map(error, uneven)) < 1.3 * sum(map(error, even))


def test_weights_silence_noisy_rows():
    x, y = single_index(n=300, noise=0.1)
    y[::2] += 3 * np.random.default_rng(1).normal(size=150)
    weights = np.tile([1 / 9, 100], 150)
    assert error(joint(x, y, weights=weights)) < error(joint(x, y)) / 20
    np.testing.assert_array_equal(
        joint(x, y, weights=weights > 1).predict(x), joint(x[1::2], y[1::2]).predict(x)
    )


def test_responses_share_terms_whatever_their_units():
    x, y = single_index(n=300)
    noise = 0.3 * np.random.default_rng(1).normal(size=(300, 2))
    both = np.column_stack([y, x[:, 2] ** 2 + noise[:, 0], wave(x) - x[:, 2] ** 2 + noise[:, 1]])
    fit, units = joint(x, both), np.array([1e-6, 1.0, 1e6])
    assert fit.nterms == 2
    np.testing.assert_allclose(fit.scale, 0.09, rtol=0.25)
    np.testing.assert_allclose(joint(x, both * units).predict(x) / units, fit.predict(x), atol=1e-8)


def test_ww_chooses_the_response_that_a_term_serves():
    x, y = single_index()
    both = np.column_stack([y, x[:, 2] ** 2 + (y - wave(x))[::-1]])
    first, second = (
        np.asarray(joint(x, both, nterms=1, ww=ww).alpha)[:, 0] for ww in ([1, 0], [0, 1])
    )
    assert abs(first @ DIRECTION) > 0.99
    assert abs(second[2]) > 0.99


def test_a_repeated_response_is_no_new_evidence():
    x, y = single_index()
    fit = joint(x, np.column_stack([y, 2 * y, -y, np.full(len(y), 5.0)]))
    assert fit.nterms == 1
    np.testing.assert_allclose(fit.bse, joint(x, y).bse, rtol=0.15)
    np.testing.assert_array_equal(fit.fittedvalues[:, 3], 5.0)


def test_averaging_helps_where_no_few_ridges_are_right():
    def bump(x):
        return 3 * np.exp(-np.sum(x[:, :3] ** 2, axis=1) / 2)

    x, y = single_index(n=150)
    y += bump(x) - wave(x)
    assert error(joint(x, y, average=10), bump) < 0.9 * error(joint(x, y), bump)


def test_an_average_depends_on_its_seed_but_not_on_its_workers():
    x, y = single_index(n=100)
    one, two, other = (
        joint(x, y, average=4, seed=seed, n_jobs=jobs).predict(x)
        for seed, jobs in [(0, 1), (0, 2), (1, 1)]
    )
    np.testing.assert_array_equal(one, two)
    assert np.abs(one - other).max() > 1e-3


def test_a_large_sample_finds_a_term_too_weak_for_its_first_search():
    def truth(x):
        return wave(x) + 0.05 * x[:, 2] ** 2

    x, y = single_index(n=40_000, noise=1.0)
    fit = joint(x, y + truth(x) - wave(x))
    assert fit.nterms == 2
    assert error(fit, truth) < 0.001


@pytest.mark.parametrize(
    ("truth", "nterms"),
    [(lambda x: x @ DIRECTION, 1), (wave, 1), (lambda x: x[:, 0] * x[:, 1], 2)],
)
def test_exact_data_are_fitted_exactly(truth, nterms):
    x, _ = single_index()
    fit = joint(x, truth(x))
    assert fit.nterms == nterms
    assert np.abs(fit.resid).max() < 1e-3


def test_one_predictor_is_a_smoothing_spline():
    x = np.linspace(0, 6, 150)
    fit = joint(x[:, None], np.sin(x) + 0.2 * np.random.default_rng(0).normal(size=150))
    assert (fit.nterms, abs(fit.params.item())) == (1, 1.0)
    assert np.abs(fit.fittedvalues - np.sin(x)).max() < 0.15
    assert fit.bse.item() == 0


@pytest.mark.parametrize("units", [1e-200, 1e200, [1e-100, 1, 1e100, 1e5, -1]])
def test_extreme_units_give_the_same_fit(units):
    x, y = single_index()
    frames = [
        joint(x * factor, y).get_prediction().summary_frame().drop(columns="extrapolated")
        for factor in (1.0, np.array(units))
    ]
    np.testing.assert_allclose(*frames, atol=1e-9)


def test_a_full_set_of_dummies_changes_neither_fit_nor_errors():
    x, y = single_index(n=300)
    dummies = np.eye(3)[np.arange(300) % 3]
    x[:, 0] -= 2 * dummies[:, 0]
    full, reduced = (joint(np.hstack([x, dummies[:, first:]]), y) for first in (0, 1))
    np.testing.assert_allclose(full.fittedvalues, reduced.fittedvalues, atol=0.05)
    assert full.bse.max() < 0.05
    assert full.params.iloc[5:].sum() == pytest.approx(0, abs=1e-6)


def test_a_constant_predictor_is_left_out():
    x, y = single_index()
    with pytest.warns(PypolyWarning, match="constant columns"):
        fit = joint(np.column_stack([x, np.full(200, 0.1)]), y)
    np.testing.assert_allclose(fit.fittedvalues, joint(x, y).fittedvalues, atol=1e-12)
    assert fit.params.iloc[-1] == 0


@pytest.mark.filterwarnings("ignore::pypoly.errors.PypolyWarning")
@pytest.mark.parametrize("options", [{}, {"nterms": 3}, {"average": 2}], ids=str)
@pytest.mark.parametrize(
    "spoil",
    [
        lambda x, y: (x[:4], y[:4]),
        lambda x, y: (np.cos(x[:20] @ np.arange(3000.0).reshape(5, -1)), y[:20]),
        lambda x, y: (x[:, :1] * [1, 2, -3], y),
        lambda x, y: (x > 0, y > 0),
        lambda x, y: (np.eye(200)[:, :1], y),
        lambda x, y: (x, np.eye(200)[0]),
        lambda x, y: (1 / x**3, y),
        lambda x, y: (np.array([[0.0], [0], [1], [1]]), np.array([0.0, 1, 0, 1])),
    ],
    ids=["tiny", "wide", "one line", "binary", "rare", "spike", "outliers", "orthogonal"],
)
def test_awkward_data_give_numbers_no_worse_than_the_mean(spoil, options):
    x, y = (np.asarray(part, float) for part in spoil(*single_index()))
    fit = joint(x, y, **options)
    assert fit.ssr <= (1.3 if "average" in options else 1.001) * len(y) * y.var()
    if "average" not in options:
        assert np.isfinite(fit.conf_int()).all(axis=None)
        assert np.isfinite(fit.get_prediction().summary_frame().astype(float)).all(axis=None)


def test_an_average_survives_a_subsample_in_which_no_predictor_varies():
    x = np.eye(20)[:, :1]
    y = 10 * x[:, 0] + np.cos(np.arange(20.0)) / 10
    fit = joint(x, y, average=5, nterms=1)
    assert np.diff(fit.predict([[0.0], [1.0]])) == pytest.approx(8, abs=0.2)  # 4 of 5 saw that row
    assert fit.fittedvalues.mean() == pytest.approx(y.mean())


def test_a_fit_that_could_interpolate_does_not_claim_certainty():
    random = np.random.default_rng(0)
    x, new = random.normal(size=(2, 30, 100))
    fit = joint(x, x[:, 0] + 0.5 * random.normal(size=30))
    frame = fit.get_prediction(new).summary_frame()
    assert (
        (frame["mean_ci_lower"] < new[:, 0]) & (new[:, 0] < frame["mean_ci_upper"])
    ).mean() > 0.8


def test_what_cannot_be_fitted_is_refused():
    x, y = single_index()
    many = np.random.default_rng(0).normal(size=(600, 501))
    for cause, data, options in [
        ("at most 500 predictors", (many, many[:, 0]), {}),
        ("at most 100 responses", (many[:, :2], many[:, :101]), {}),
        ("lower nterms", (many[:, :400], many[:, 0]), {"nterms": 50}),
        ("rescale", (x * [1e-200, 1, 1, 1, 1e200], y), {}),
        ("rounding error", (1 + (x > 0) * 2.0**-52, y), {}),
        ("fewer than 4 rows", (x, y), {"weights": np.r_[1e30, np.ones(199)]}),
    ]:
        with pytest.raises(DataError, match=cause):
            joint(*data, **options)
    with pytest.raises(ArgumentError, match="average"):
        joint(x, y, average=1)
