import dataclasses
import functools
import pickle
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

from pypoly import components, load
from pypoly.components import (
    Pattern,
    expand,
    full_polynomial,
    full_quadratic,
    make_initial,
    polyfit,
    polynomial_one,
    procrustes,
)
from pypoly.errors import PypolyError, PypolyWarning
from reference_outputs.exchange import dataset

polypca = functools.partial(components.polypca, method="least_squares")
CUBIC, QUARTIC, QUADRATIC = polynomial_one(3), polynomial_one(4), full_quadratic(2)
BINDING = ["x1 + x2 + x1^2*x2", "x1 + x2 + x1*x2", "x1 + x2 + x1^2 + x2^2", "x1 + x2 + x1^2"]


def curved(pattern, m, seed, n=100, noise=0.0, intercept=True):
    """Data from scores of unit variance and standard normal loadings, and those scores."""
    pattern, rng = Pattern(pattern), np.random.default_rng(seed)
    x = procrustes(rng.normal(size=(n, pattern.n_components))) * np.sqrt(n)
    y = expand(x, pattern, intercept) @ rng.normal(size=(len(pattern) + intercept, m))
    return y + noise * rng.normal(size=y.shape), x


def is_perfect(y, pattern, **options):
    """Judged by `polyfit` at the plain call's scores, not by the solver's own word."""
    loss = polyfit(components.polypca(y, pattern, **options).scores, y, pattern)
    return loss < 1e-20 * np.sum((y - y.mean(axis=0)) ** 2)


@pytest.fixture(scope="module")
def arrests():
    return dataset("USArrests")


@pytest.fixture(scope="module")
def fit(arrests):
    return polypca(arrests, CUBIC, scale=True, n_starts=6)


@pytest.mark.parametrize(
    ("pattern", "p", "count"),
    [(QUARTIC, 1, 100), (QUADRATIC, 2, 100), *((b, 2, 10) for b in BINDING)],
)
def test_simulated_data_are_fitted_perfectly(pattern, p, count):
    for seed in [54321, 12345, *range(count - 2)]:
        assert is_perfect(make_initial(100, 4, p, pattern, seed).y, pattern), seed


@pytest.mark.parametrize(
    ("pattern", "m"),
    [(QUARTIC, 4), (QUADRATIC, 8), (full_polynomial(2, 3), 9), (full_quadratic(3), 9)],
)
def test_the_algebraic_start_alone_fits_curved_data(pattern, m):
    assert all(is_perfect(curved(pattern, m, seed)[0], pattern, n_starts=1) for seed in range(50))


@pytest.mark.filterwarnings("ignore::pypoly.errors.PypolyWarning")
def test_curved_data_with_fewer_variables_than_monomials():
    assert sum(is_perfect(curved(QUADRATIC, 4, seed)[0], QUADRATIC) for seed in range(50)) >= 47


@pytest.mark.parametrize("pattern", BINDING)
def test_curved_data_for_patterns_that_no_rotation_keeps(pattern):
    assert all(is_perfect(curved(pattern, 4, seed)[0], pattern) for seed in range(5))


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("pattern", [CUBIC, QUADRATIC, *BINDING], ids=str)
def test_a_noisy_fit_is_a_stationary_point_of_polyfit(pattern, intercept):
    y = curved(pattern, 6, 1, noise=0.1, intercept=intercept)[0]
    fit = polypca(y, pattern, intercept=intercept, n_starts=4)
    loss = polyfit(fit.scores, y, pattern, intercept)
    assert_allclose(fit.scores.T @ fit.scores, np.eye(fit.scores.shape[1]), atol=1e-12)
    assert_allclose([loss, np.sum(fit.resid**2)], fit.loss, rtol=1e-9)
    assert np.abs(loss.gradient).max() < 1e-4 * loss
    assert_allclose(fit.intercepts + expand(fit.scores, pattern) @ fit.loadings.T, fit.fittedvalues)


@pytest.mark.parametrize("pattern", [CUBIC, QUADRATIC, *BINDING], ids=str)
def test_the_convention_does_not_depend_on_row_order_or_seed(pattern):
    y = curved(pattern, 6, 2, noise=0.01)[0]
    one, other = polypca(y, pattern, n_starts=6), polypca(y[::-1], pattern, n_starts=6, seed=9)
    assert_allclose(one.scores, other.scores[::-1], atol=1e-5)


def test_workers_and_the_progress_bar_change_nothing(arrests, fit, capsys):
    again = polypca(arrests, CUBIC, scale=True, n_starts=6, n_jobs=2, progress=True)
    assert_frame_equal(again.scores, fit.scores, check_exact=True)
    assert "polypca starts" in capsys.readouterr().err


def test_a_start_is_where_the_search_begins(arrests):
    fit = polypca(arrests, CUBIC, scale=True)
    resumed = polypca(arrests, CUBIC, scale=True, start=-fit.scores)
    assert_allclose(resumed.scores, fit.scores, atol=1e-7)
    assert polypca(arrests, CUBIC, scale=True, n_starts=1).loss > 1.01 * fit.loss


def test_many_rows_are_fitted_in_bounded_memory():
    y, x = curved(QUADRATIC, 8, 0, n=20_000, noise=0.1)
    polypca(y[:50], QUADRATIC, n_starts=2, ridge=1e-4)  # loads the libraries
    tracemalloc.start()
    fit = polypca(y, QUADRATIC, n_starts=3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30 * y.nbytes
    assert fit.loss / (len(y) * (8 - 2)) == pytest.approx(0.01, rel=0.05)
    assert np.linalg.svd(procrustes(x).T @ fit.scores)[1].min() > 0.99


def test_many_rows_are_fitted_perfectly_where_the_constraint_binds():
    assert is_perfect(curved(BINDING[0], 5, 0, n=2000)[0], BINDING[0])


def test_a_sampled_search_shows_progress_and_keeps_a_given_optimum(capsys):
    y = curved(QUADRATIC, 6, 0, n=1000, noise=0.3)[0]
    fit = polypca(y, QUADRATIC, n_starts=4, progress=True)
    assert "all rows" in capsys.readouterr().err
    assert polypca(y, QUADRATIC, start=fit.scores).loss <= fit.loss * (1 + 1e-12)
    assert_allclose(fit.transform(y), fit.scores, atol=1e-6)


def test_a_degenerate_fit_warns_and_a_ridge_tames_it(arrests):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        starts = np.random.default_rng(0).normal(size=(12, 50))
        fits = [polypca(arrests, CUBIC, scale=True, start=start) for start in starts]
    wild = max(fits, key=lambda fit: np.abs(fit.standard_coef).max())
    assert wild.degenerate
    assert any("degenerate" in str(warning.message) for warning in caught)
    tamed = polypca(arrests, CUBIC, scale=True, start=wild.scores, ridge=1e-4)
    assert np.abs(tamed.standard_coef).max() < 20 < np.abs(wild.standard_coef).max()
    preferred = polypca(arrests, CUBIC, scale=True, start=wild.scores, n_starts=2)
    assert not preferred.degenerate


def test_unique_factors_recover_unequal_noise():
    rng = np.random.default_rng(4)
    noise = np.linspace(0.3, 1.2, 9)
    y, x = curved("x1 + x1^2", 9, 4, n=1500)
    y += noise * rng.normal(size=y.shape)
    fit = polypca(y, "x1 + x1^2", unique=True, n_starts=3)
    assert_allclose(np.sqrt(fit.uniquenesses), noise, rtol=0.15)
    assert_allclose(polyfit(fit.scores, y, "x1 + x1^2", unique=True), fit.loss, rtol=1e-6)
    assert abs(np.corrcoef(fit.transform(y)[:, 0], x[:, 0])[0, 1]) > 0.9


def test_unidentified_uniquenesses_warn(arrests):
    with pytest.warns(PypolyWarning, match="not identified"):
        polypca(arrests, CUBIC, scale=True, unique=True, n_starts=2)


def test_new_rows_on_the_surface_get_their_scores():
    y = curved(QUADRATIC, 6, 5, n=400)[0]
    fit = polypca(y[:100], QUADRATIC)
    assert_allclose(fit.inverse_transform(fit.transform(y[100:])), y[100:], atol=1e-8)
    assert_allclose(fit.transform(y[100]), fit.transform(y[100:])[:1], atol=1e-12)
    assert fit.transform(y[:0]).shape == (0, 2)


def test_a_formula_missing_values_and_labels(arrests):
    holed = arrests.astype(float)
    holed.loc["Ohio", "Rape"] = np.nan
    formula = "~ log(Murder) + Assault + Rape"
    options = {"pattern": "x1 + x1^2", "scale": True, "n_starts": 2}
    fit = polypca(formula, holed, na_action="exclude", **options)
    assert fit.nobs == 49
    assert list(fit.loadings.index) == ["log(Murder)", "Assault", "Rape"]
    assert fit.scores.loc["Ohio"].isna().all()
    assert_frame_equal(fit.transform(holed), fit.scores, atol=1e-7)
    assert_frame_equal(fit.inverse_transform(fit.scores), fit.fittedvalues)
    assert_allclose((fit.fittedvalues + fit.resid)["Rape"], holed["Rape"])
    assert "Ohio" not in polypca(formula, holed, **options).scores.index
    with pytest.raises(PypolyError, match="missing"):
        polypca(formula, holed, na_action="fail", **options)


@pytest.mark.parametrize("factor", [1e-200, 1e-8, 1e100])
def test_the_units_of_the_data_do_not_matter(factor):
    y = curved(CUBIC, 4, 0, noise=0.1)[0]
    plain, scaled = (polypca(data, CUBIC, n_starts=2) for data in (y, y * factor))
    assert_allclose(scaled.scores, plain.scores, atol=1e-7)
    assert_allclose(scaled.transform(y * factor), plain.scores, atol=1e-7)
    assert scaled.rsquared == pytest.approx(plain.rsquared)


def test_standardising_undoes_wild_scales_and_offsets():
    y = curved(CUBIC, 4, 0, noise=0.1)[0]
    wild = y * [1e-150, 1, 1e150, 1] + [0, 1e6, 0, 0]
    plain, scaled = (polypca(data, CUBIC, scale=True, n_starts=2) for data in (y, wild))
    assert_allclose(scaled.scores, plain.scores, atol=1e-6)


AWKWARD = {
    "tiny": lambda y: y[:6],
    "wide": lambda y: np.tile(y[:12], 300) + np.sin(np.arange(12 * 1200.0) ** 2).reshape(12, -1),
    "a constant column": lambda y: np.column_stack([y, np.full(len(y), 0.1)]),
    "collinear": lambda y: y[:, :2] @ np.arange(8.0).reshape(2, 4),
    "on a line": lambda y: np.outer(y[:, 0], [1, 2, 3]),
    "tied": lambda y: np.sign(y - np.median(y, axis=0)),
    "mostly one row": lambda y: np.vstack([np.zeros((2000, 4)), y[:8]]),
    "badly scaled": lambda y: y * [1e-9, 1, 1e4, 1e9],
    "an outlier": lambda y: np.vstack([y, np.full(4, 1e7)]),
}


@pytest.mark.filterwarnings("ignore::pypoly.errors.PypolyWarning")
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_data_fit_at_least_as_well_as_pca(name):
    y = AWKWARD[name](curved(CUBIC, 4, 0, noise=0.3)[0])
    before = y.copy()
    fit = polypca(y, CUBIC, n_starts=4)
    assert polypca(y, "x1").rsquared - 1e-12 <= fit.rsquared <= 1
    assert np.isfinite(fit.transform(y)).all()
    assert "nan" not in str(fit.summary())
    assert_array_equal(y, before)


Y = curved(CUBIC, 4, 0, n=30, noise=0.1)[0]


@pytest.mark.parametrize(
    ("y", "pattern", "options", "message"),
    [
        (Y, None, {}, "needs a pattern"),
        (Y, CUBIC, {"pattern": CUBIC}, "given twice"),
        (Y, "x1 + x3", {}, "but not x2"),
        (Y[:, :2], QUADRATIC, {}, "m <= p"),
        (Y[:4], CUBIC, {}, "too few rows"),
        (Y[:7], CUBIC, {"unique": True}, "at least 8"),
        (np.tile(Y[:3], (9, 1)), CUBIC, {}, "too few distinct rows"),
        (np.ones((9, 3)), "x1", {}, "constant"),
        (Y * [1, 0, 1, 1], CUBIC, {"scale": True}, "'y2' is constant"),
        (np.outer(Y[:, 0], [1, 2, 4]), QUADRATIC, {}, "rank 1"),
        (Y * [1, np.inf, 1, 1], CUBIC, {}, "infinite"),
        (Y * 1e200, CUBIC, {}, "too large"),
        (np.eye(99), full_quadratic(9), {}, "limit is 1,500"),
        (Y, QUADRATIC, {"start": Y[:, [0, 0]]}, "rank-deficient"),
        (Y, QUADRATIC, {"start": Y[:, 0]}, "1 components"),
        (Y, "x1", {"start": Y[:, 0]}, "not used"),
        (Y, CUBIC, {"unique": True, "ridge": 0.1}, "not used"),
        (Y, CUBIC, {"weights": np.ones(30)}, "weights is not used"),
        (Y, CUBIC, {"na_action": "keep"}, "needs method=.likelihood"),
        (Y, CUBIC, {"context": {}}, "only with a formula"),
        (Y, CUBIC, {"n_starts": 0}, "n_starts"),
        (Y, CUBIC, {"n_jobs": 0}, "n_jobs"),
        (Y, CUBIC, {"ridge": -1}, "ridge"),
    ],
)
def test_bad_input_names_its_fault(y, pattern, options, message):
    with pytest.raises(PypolyError, match=message):
        polypca(y, pattern, **options)


def test_a_saved_or_pickled_fit_is_the_same(arrests, fit, tmp_path):
    fit.save(tmp_path / "fit")
    for copy in load(tmp_path / "fit"), pickle.loads(pickle.dumps(fit)):
        assert_frame_equal(copy.transform(arrests), fit.transform(arrests), check_exact=True)
        assert str(copy.summary()) == str(fit.summary())
    with pytest.raises(PypolyError, match="do not fit together"):
        dataclasses.replace(fit, standard_coef=np.ones((9, 4)))


def test_the_summary_compares_with_pca(arrests, fit):
    text = str(fit.summary())
    for expected in fit.loss, polypca(arrests, "x1", scale=True).rsquared, fit.loadings.iloc[0, 2]:
        assert f"{expected:#.7g}" in text


def test_plots_show_the_data_and_the_fit(arrests):
    named = arrests.rename(columns={"Rape": r"$\bad{$"})
    fit = polypca(named, CUBIC, scale=True, n_starts=1)
    figure = fit.plot()
    figure.canvas.draw()
    assert [axes.get_title() for axes in figure.axes] == list(named)
    curve = figure.axes[1].lines[0].get_xydata()
    assert_allclose(curve[:, 1], fit.inverse_transform(curve[:, 0])[:, 1])

    fit = polypca(named, QUADRATIC, scale=True, n_starts=6)
    assert_allclose(fit.plot("scores").axes[0].collections[0].get_offsets(), fit.scores)
    assert fit.plot(variables="Murder").axes[0].get_title() == "Murder"
    with pytest.raises(PypolyError, match="a variable must be one of"):
        fit.plot(variables=["murder"])


def test_the_data_and_the_formula_can_be_named():
    arrests, options = dataset("USArrests"), {"pattern": "x1", "scale": True}
    scores = polypca(y=arrests, **options).scores
    assert polypca("~ .", data=arrests, **options).scores.equals(scores)
    assert polypca(formula="~ .", data=arrests, **options).scores.equals(scores)
    with pytest.raises(ValueError, match="either y or a formula"):
        polypca(arrests, formula="~ .", **options)


def test_what_needs_a_likelihood_says_so(fit):
    for name in "llf", "bic", "bse", "scores_se", "impute", "bootstrap":
        with pytest.raises(PypolyError, match=f"no {name}; fit with method=.likelihood"):
            getattr(fit, name)()


def test_standardised_loadings_of_a_line_are_correlations(arrests):
    fit = polypca(arrests, "x1 + x2", scale=True, rotation="varimax")
    assert_allclose(fit.std_scores.cov(), np.eye(2), atol=1e-12)
    assert_allclose(fit.std_loadings["x2"], arrests.corrwith(fit.std_scores["x2"]))
    assert_allclose(fit.fittedvalues, polypca(arrests, "x1 + x2", scale=True).fittedvalues)


def test_a_file_of_format_1_is_a_least_squares_fit():
    assert (
        load(Path(__file__).parents[1] / "saved/format1-components.pypoly").method
        == "least_squares"
    )
