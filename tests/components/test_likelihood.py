import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy import stats
from scipy.special import logsumexp

from pypoly import Pattern, expand, full_polynomial, full_quadratic, load, polynomial_one, polypca
from pypoly.errors import PypolyError, PypolyWarning
from reference_outputs.exchange import dataset

BENT, QUADRATIC = "x1 + x1^2", full_quadratic(2)
LOADINGS = np.array([[1, 0.9, 0.8, 0.7, 0.6, 0.5], [0.4, -0.4, 0, 0.3, 0, -0.3]]).T


def drawn(seed, n=300, noise=0.6, pattern=BENT, loadings=LOADINGS):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, Pattern(pattern).n_components))
    return expand(x, pattern) @ loadings.T + noise * rng.normal(size=(n, len(loadings))), x


def surface_data(seed, pattern=QUADRATIC, m=8, **options):
    pattern = Pattern(pattern)
    sizes = [0.4 ** (monomial[:, 1].sum() - 1) for monomial in pattern]
    loadings = np.random.default_rng(seed + 100).normal(size=(m, len(pattern))) * sizes
    return drawn(seed, pattern=pattern, loadings=loadings, **options)


def holed(y, share=0.15):
    hidden = np.random.default_rng(1).random(y.shape) < share
    hidden[hidden.all(axis=1), 0] = False
    return np.where(hidden, np.nan, y)


def agreement(scores, x):
    """The least canonical correlation."""
    planes = [np.linalg.qr(each - each.mean(axis=0))[0] for each in (scores, x)]
    return np.linalg.svd(planes[0].T @ planes[1])[1].min()


@pytest.fixture(scope="module")
def frame():
    return pd.DataFrame(holed(drawn(0)[0]), range(5, 305), list("abcdef"))


@pytest.fixture(scope="module")
def fit(frame):
    return polypca(frame, BENT, unique=True, na_action="keep")


@pytest.mark.parametrize("degree", [2, 4])
def test_a_curved_pattern_finds_a_linear_factor(degree):
    for seed in range(3):
        y, x = drawn(seed, loadings=np.full((6, 2), [0.7, 0]), noise=0.7)
        scores, line = (polypca(y, p).scores for p in (polynomial_one(degree), "x1"))
        assert agreement(scores, x) > agreement(line, x) - 0.005 > 0.88


@pytest.mark.parametrize(("degree", "unique"), [(2, False), (3, True)])
def test_a_curve_does_not_fold_along_the_ends_of_a_scale(degree, unique):
    y, x = drawn(0, n=500, loadings=np.full((5, 2), [0.8, 0]))
    answers = 1.0 * (y > 0.2)
    fit, line = (polypca(answers, p, unique=unique) for p in (polynomial_one(degree), "x1"))
    assert agreement(fit.scores, x) > agreement(line.scores, x) - 0.04


def test_passing_through_a_few_distinct_rows_is_degenerate():
    answers = 1.0 * (drawn(0, n=500, loadings=np.full((3, 2), [0.8, 0]))[0] > 0.2)
    with pytest.warns(PypolyWarning, match="every distinct row"):
        assert polypca(answers, QUADRATIC).degenerate


def test_a_variable_seen_in_few_of_many_rows_is_fitted():
    y, x = drawn(1, n=2000)
    y[4:, 2] = np.nan
    assert agreement(polypca(y, BENT, na_action="keep", n_starts=2).scores, x) > 0.93


@pytest.mark.parametrize("noise", [1e-7, 1e-3, 0.1, 1])
@pytest.mark.parametrize("pattern", [BENT, QUADRATIC], ids=str)
def test_a_curve_is_found_at_any_noise(pattern, noise):
    y, x = surface_data(1, pattern, noise=noise)
    pca = polypca(y, full_polynomial(x.shape[1], 1), method="least_squares")
    assert agreement(polypca(y, pattern).scores, x) > max(agreement(pca.scores, x), 1 - noise)


def test_with_little_noise_the_fit_is_that_of_least_squares():
    y = drawn(2, noise=1e-3)[0]
    ours, theirs = polypca(y, BENT), polypca(y, BENT, method="least_squares")
    assert_allclose(ours.fittedvalues, theirs.fittedvalues, atol=1e-4)
    assert ours.loss == pytest.approx(theirs.loss, rel=1e-4)


@pytest.mark.parametrize(
    ("pattern", "noise", "count"),
    [(BENT, 0.02, 6001), (BENT, 0.7, 601), (QUADRATIC, 0.25, 201), (QUADRATIC, 1.0, 101)],
    ids=str,
)
def test_the_likelihood_and_scores_are_those_of_a_plain_sum(pattern, noise, count):
    y = surface_data(2, pattern, noise=noise, n=120)[0]
    fit = polypca(y, pattern, unique=True, n_starts=3)
    line, p, shrink = np.linspace(-6, 6, count), fit.scores.shape[1], 1 - 1 / len(y)
    grid = np.stack(np.meshgrid(*[line] * p), axis=-1).reshape(-1, p)
    means = fit.intercepts + expand(grid * np.sqrt(shrink), pattern) @ fit.std_loadings.T
    spread = np.sqrt(fit.uniquenesses * shrink)
    z, means = y / spread, means / spread
    joint = z @ means.T - np.sum(means**2, axis=1) / 2 + stats.norm.logpdf(grid).sum(axis=1)
    rows = logsumexp(joint, axis=1) + stats.norm.logpdf(y, scale=spread).sum(axis=1)
    assert fit.llf == pytest.approx(np.sum(rows + p * np.log(line[1] - line[0])), abs=0.3)
    posterior = np.exp(joint - logsumexp(joint, axis=1, keepdims=True))
    assert np.median(np.abs(fit.std_scores - posterior @ grid)) < 0.02
    free = y.shape[1] * (len(Pattern(pattern)) + 2) - (p - 1)
    assert fit.bic == pytest.approx(free * np.log(len(y)) - 2 * fit.llf)


@pytest.mark.parametrize(
    ("pattern", "options"),
    [
        (polynomial_one(3), {"scale": True}),
        (QUADRATIC, {"rotation": "varimax", "unique": True}),
        ("x1 + x2 + x1^2", {"ridge": 1e-3}),
        ("x2 + x1", {"intercept": False}),
        (full_quadratic(3), {}),
        ("x1 + x2 + x3 + x4 + x5 + x1^2", {}),
    ],
    ids=str,
)
def test_the_results_fit_together(pattern, options):
    y, x = surface_data(3, pattern, m=10, n=150, noise=0.2)
    fit = polypca(y, pattern, n_starts=4, **options)
    assert_allclose(fit.scores.T @ fit.scores, np.eye(x.shape[1]), atol=1e-10)
    assert_allclose(fit.transform(y), fit.scores, atol=1e-10)
    assert_allclose(fit.inverse_transform(fit.scores), fit.fittedvalues)
    for scores, loadings in (fit.scores, fit.loadings), (fit.std_scores, fit.std_loadings):
        analysed = fit.intercepts + expand(scores, pattern) @ loadings.T
        assert_allclose(fit.center + fit.scale * analysed, fit.fittedvalues, atol=1e-9)
    assert fit.loss == pytest.approx(np.sum((fit.resid / fit.scale) ** 2))
    assert fit.rsquared > 0.9


def test_workers_seeds_and_row_order_change_nothing(capsys):
    iris = dataset("iris").select_dtypes("number")
    fit = polypca(iris, QUADRATIC, scale=True)
    assert np.abs(fit.std_loadings).max(axis=None) < 2
    again = polypca(iris, QUADRATIC, scale=True, seed=5, n_jobs=2, progress=True)
    assert_frame_equal(again.scores, fit.scores, check_exact=True)
    assert "polypca starts" in capsys.readouterr().err
    assert agreement(polypca(iris[::-1], QUADRATIC, scale=True).scores[::-1], fit.scores) > 0.999
    resumed = polypca(iris, QUADRATIC, scale=True, start=fit.scores[::-1])
    assert agreement(resumed.scores, fit.scores) > 0.999


def test_units_change_nothing_with_unique_variances():
    y, units = drawn(4)[0], np.array([1e-100, 1, 1e6, 1, 3, 1e100])
    plain, scaled = (polypca(each, BENT, unique=True) for each in (y, y * units))
    assert_allclose(np.abs(scaled.scores), np.abs(plain.scores), atol=1e-6)
    assert_allclose(scaled.bse, plain.bse * units[:, None], rtol=0.1)
    assert scaled.llf == pytest.approx(plain.llf - len(y) * np.log(units).sum())


def test_many_rows_give_the_true_loadings():
    fit = polypca(drawn(5, n=30_000)[0], BENT)
    assert_allclose(fit.std_loadings, LOADINGS, atol=0.02)


def test_wide_data_are_fitted():
    y, x = surface_data(6, BENT, m=700, n=40, noise=1.0)
    fit = polypca(y, BENT, n_starts=3)
    assert agreement(fit.scores, x) > 0.99
    with pytest.raises(PypolyError, match="use bootstrap"):
        _ = fit.bse


def test_outlying_rows_get_heavy_tails():
    y, x = drawn(7)
    assert not polypca(y, BENT).heavy_tails
    y[:10] += 5 * np.random.default_rng(0).normal(size=(10, 6))
    fit = polypca(y, BENT)
    assert fit.heavy_tails
    assert_allclose(fit.std_loadings, LOADINGS, atol=0.2)
    assert_allclose(fit.transform(y), fit.scores, atol=1e-10)
    assert agreement(fit.scores[10:], x[10:]) > 0.94


def test_missing_cells_are_used_and_filled(frame, fit):
    y, missing = drawn(0)[0], frame.isna().to_numpy()
    filled = fit.impute()
    assert fit.nobs == 300
    assert_frame_equal(filled.where(~missing), frame)
    assert_frame_equal(fit.impute(frame[frame.columns[::-1]]), filled)
    assert_frame_equal(fit.transform(frame), fit.scores, atol=1e-10)
    assert_array_equal(fit.resid.isna(), missing)
    line = polypca("~ .", frame, pattern="x1", unique=True, na_action="keep").impute()
    assert np.sum((filled.to_numpy() - y) ** 2) < 0.9 * np.sum((line.to_numpy() - y) ** 2)
    assert fit.transform(frame[:1] * np.nan).isna().all(axis=None)
    with pytest.raises(PypolyError, match="row 5 has no observed cell"):
        fit.impute(frame[:1] * np.nan)


def test_a_linear_fit_with_gaps_maximises_the_normal_likelihood():
    y = holed(surface_data(8, "x1 + x2", n=80)[0])
    fit = polypca(y, "x1 + x2", unique=True, na_action="keep")

    def normal(mean, loadings, noise):
        covariance, total, filled = (loadings @ loadings.T + np.diag(noise)) * 79 / 80, 0, y.copy()
        for row, seen in zip(filled, ~np.isnan(y), strict=True):
            known, resid = covariance[np.ix_(seen, seen)], (row - mean)[seen]
            total += stats.multivariate_normal.logpdf(resid, cov=known)
            row[~seen] = (mean + covariance[:, seen] @ np.linalg.solve(known, resid))[~seen]
        return total, filled

    best = fit.intercepts, fit.std_loadings, fit.uniquenesses
    llf, filled = normal(*best)
    assert fit.llf == pytest.approx(llf)
    assert_allclose(fit.impute(), filled)
    for size in -1e-3, 1e-3:
        for k in range(3):
            assert normal(*(part * (1 + size * (k == j)) for j, part in enumerate(best)))[0] < llf


def test_data_without_noise_are_imputed_exactly():
    y = drawn(9, noise=0)[0]
    gaps = holed(y, 0.1)
    assert_allclose(polypca(gaps, BENT, na_action="keep").impute(), y, atol=1e-4)
    assert_allclose(polypca(y, BENT).impute(gaps), y, atol=1e-6)


@pytest.mark.parametrize(("pattern", "tolerance"), [("x1", 1e-6), (BENT, 0.01)])
def test_weights_count_rows(pattern, tolerance):
    y, weights = drawn(10, n=150)[0], np.arange(150) % 3
    weighted = polypca(y, pattern, weights=weights, unique=True, scale=True)
    repeated = polypca(y.repeat(weights, axis=0), pattern, unique=True, scale=True)
    for name in "std_loadings", "uniquenesses", "rsquared":
        assert_allclose(getattr(weighted, name), getattr(repeated, name), atol=tolerance)
    assert_allclose(
        weighted.std_scores.repeat(weights, axis=0), repeated.std_scores, atol=5 * tolerance
    )
    assert_allclose([weighted.bic, weighted.loss], [repeated.bic, repeated.loss], rtol=tolerance)
    assert_allclose(weighted.bse, repeated.bse, rtol=0.1)
    shares = polypca(y, pattern, weights=np.full(150, 1e-9))
    assert_allclose(shares.std_loadings, polypca(y, pattern).std_loadings, atol=tolerance)


def test_intervals_cover_the_loadings_and_the_scores():
    loadings, scores = [], []
    for seed in range(25):
        y, x = drawn(seed, n=200)
        fit = polypca(y, BENT, n_starts=2)
        loadings.append(np.abs(fit.std_loadings - LOADINGS) < 1.96 * fit.bse)
        scores.append(np.abs(fit.std_scores - x) < 1.96 * fit.scores_se)
    assert 0.92 < np.mean(loadings) < 0.98
    assert 0.93 < np.mean(scores) < 0.97


@pytest.mark.parametrize("rotation", [None, "varimax", "oblimin"])
def test_the_bootstrap_agrees_with_the_standard_errors(rotation):
    loadings = np.kron([[1, 0.3], [0.2, 0.7]], np.ones((4, 1)))
    y = drawn(11, n=600, pattern="x1 + x2", loadings=loadings)[0]
    fit = polypca(y, "x1 + x2", unique=True, rotation=rotation)
    boot = fit.bootstrap(80)
    assert_allclose(boot.bse, fit.bse, rtol=0.3)
    limits, estimates = boot.conf_int(), fit.std_loadings.ravel()
    assert ((limits["lower"] < estimates) & (estimates < limits["upper"])).all()


def test_a_curve_is_bootstrapped_by_any_number_of_workers(fit):
    boot = fit.bootstrap(12)
    assert 0.7 < np.mean(boot.bse / fit.bse) < 1.4
    assert_frame_equal(fit.bootstrap(3, n_jobs=2).params, boot.params[:3], check_exact=True)


def test_oblimin_finds_correlated_factors():
    simple, root = (
        np.kron(np.eye(2), np.full((4, 1), 0.8)),
        np.linalg.cholesky([[1, 0.5], [0.5, 1]]),
    )
    y = drawn(12, n=4000, pattern="x1 + x2", loadings=simple * [1.2, 1] @ root)[0]
    fit = polypca(y, "x1 + x2", rotation="oblimin")
    assert_allclose(fit.std_loadings, simple * [1.2, 1], atol=0.04)
    assert fit.component_corr[0, 1] == pytest.approx(0.5, abs=0.04)
    assert_allclose(fit.fittedvalues, polypca(y, "x1 + x2").fittedvalues, atol=1e-9)
    assert_allclose(np.linalg.norm(fit.scores, axis=0), 1)
    assert "Correlations of the components" in str(fit.summary())


def test_held_out_cells_tell_a_curve_from_a_line(fit):
    patterns = ["x1 + x2", BENT, "x1"]
    choice = fit.cross_validate(patterns)
    assert choice.best == BENT
    assert list(choice.table.index) == patterns
    text = str(fit.summary())
    assert "The curvature is real" in text
    assert f"{fit.bse.iloc[0, 1]:#.7g}" in text
    straight = polypca(drawn(0, loadings=LOADINGS * [1, 0])[0], BENT)
    assert straight.cross_validate(patterns).best == "x1"
    assert "No clear evidence" in str(straight.summary())


def test_pure_noise_is_not_predicted():
    fit = polypca(np.random.default_rng(0).normal(size=(150, 5)), BENT, unique=True)
    assert fit.cross_validate([BENT]).table["mse"].item() > 0.98


def test_far_rows_get_numbers_or_an_error(frame, fit):
    for factor in 1e3, 1e7, 1e11:
        assert np.isfinite(fit.impute(frame[:40] * factor)).all(axis=None)
    with pytest.raises(PypolyError, match="too far"):
        fit.transform(frame * 1e20)


def test_a_saved_or_pickled_fit_is_the_same(frame, fit, tmp_path):
    fit.save(tmp_path / "fit")
    for copy in load(tmp_path / "fit"), pickle.loads(pickle.dumps(fit)):
        assert_frame_equal(copy.transform(frame), fit.transform(frame), check_exact=True)
        assert_frame_equal(copy.impute(), fit.impute(), check_exact=True)
        assert_frame_equal(copy.bse, fit.bse, check_exact=True)
        assert copy.llf == fit.llf


def test_plots_have_bands_and_arrows(fit):
    figure, axes = plt.subplots(1, 2)
    assert fit.plot(variables=["a", "b"], ax=axes) is figure
    band, curve = axes[0].collections[1].get_paths()[0].vertices, axes[0].lines[0].get_xydata()
    middle = curve[np.abs(curve[:, 0]).argmin()]
    low, high = np.sort(band[band[:, 0] == middle[0], 1])
    assert (low + high) / 2 == pytest.approx(middle[1])
    assert 0.05 < (high - low) / 2 < 0.25
    labels = [text.get_text().strip() for text in fit.plot("biplot").axes[0].texts]
    assert [label for label in labels if label] == list("abcdef")


AWKWARD = {
    "tiny": lambda y: y[:6],
    "a constant column": lambda y: np.column_stack([y, np.full(len(y), 0.1)]),
    "a repeated column": lambda y: y[:, [0, 1, 2, 3, 3]],
    "collinear": lambda y: y[:, :2] @ np.arange(8.0).reshape(2, 4),
    "on a line": lambda y: np.outer(y[:, 0], [1, 2, 3]),
    "binary": lambda y: np.sign(y - np.median(y, axis=0)),
    "mostly one row": lambda y: np.vstack([np.zeros((500, 6)), y[:8]]),
    "badly scaled": lambda y: y * [1e-9, 1, 1e4, 1e9, 1, 1],
    "an outlier": lambda y: np.vstack([y, np.full(6, 1e7)]),
    "nearly empty": lambda y: holed(y, 0.7),
}


@pytest.mark.filterwarnings("ignore::pypoly.errors.PypolyWarning")
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_data_give_numbers(name):
    y = AWKWARD[name](drawn(0, n=60)[0])
    before = y.copy()
    fit = polypca(y, polynomial_one(3), n_starts=3, na_action="keep")
    for values in fit.transform(y), fit.impute(), fit.bse, fit.scores_se, fit.bic:
        assert np.isfinite(values).all()
    assert 0.3 < fit.rsquared <= 1
    assert_array_equal(y, before)


Y = drawn(0, n=30)[0]
KEEP = {"na_action": "keep"}


@pytest.mark.parametrize(
    ("y", "pattern", "options", "message"),
    [
        (Y * [1, np.nan, 1, 1, 1, 1], BENT, KEEP, "'y2' is missing in 30 of 30"),
        (np.where(np.arange(30)[:, None] * [0, 1, 0, 0, 0, 0], np.nan, Y), BENT, KEEP, "only one"),
        (np.vstack([Y, Y[:2] * np.nan]), BENT, KEEP, "row 30 has no observed cell, nor have 1"),
        (Y[:3], BENT, {}, "too few rows"),
        (Y, BENT, {"weights": np.arange(30) // 28}, "too few rows"),
        (Y, BENT, {"weights": -np.ones(30)}, "not negative"),
        (Y * [1, 0, 1, 1, 1, 1], BENT, {"unique": True}, "'y2' is constant"),
        (Y, polynomial_one(11), {}, "degree is 11, and the limit is 10"),
        (np.tile(Y, 2), f"{full_polynomial(9, 1)} + x1^2", {}, "limit is 8"),
        (np.tile(Y, 600), BENT, {}, "limit is 10,000"),
        (Y, "x1 + x2^2", {}, "change sign"),
        (Y, BENT, {"rotation": "varimax"}, "two or more components"),
        (Y, "x1 + x2 + x1^2", {"rotation": "oblimin"}, "same in any rotation"),
        (Y, QUADRATIC, {"rotation": "promax"}, "rotation must be one of"),
        (Y, BENT, {"method": "ml"}, "method must be one of"),
    ],
)
def test_bad_input_names_its_fault(y, pattern, options, message):
    with pytest.raises(PypolyError, match=message):
        polypca(y, pattern, **options)
