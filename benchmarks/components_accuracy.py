"""Polynomial components by likelihood: recovery, coverage, choice of pattern, and real data.

Nothing here is timed. Name tables on this module's own command line to run only those.
"""

import sys
import warnings

import numpy as np

from benchmarks import components_data
from benchmarks.components_data import bent_loadings, latent
from benchmarks.timing import SEED, table
from pypoly import Pattern, full_polynomial, full_quadratic, polynomial_one, polypca

CURVES = {polynomial_one(2): 6, polynomial_one(3): 6, full_quadratic(2): 10}  # with their m
BEND = 0.35


def main(*chosen: str) -> None:
    tables = linear, curved, errors, choice, imputation, stability
    with warnings.catch_warnings(action="ignore"):
        for each in tables:
            if each.__name__ in chosen or not chosen:
                each()


def linear() -> None:
    rows = []
    for degree, unique in (2, False), (2, True), (3, True), (4, False):
        shortfalls = []
        for rng in _streams(100, 1, degree, unique):
            y, x = _one_factor(rng)
            ours = _r2(polypca(y, polynomial_one(degree), unique=unique), x)
            shortfalls.append([_r2(polypca(y, "x1", unique=u), x) - ours for u in (True, unique)])
        within, (largest, alike) = (
            np.sum(np.array(shortfalls)[:, 0] <= 0.02),
            np.max(shortfalls, axis=0),
        )
        rows.append([degree, unique, f"{within}/100", f"{largest:.4f}", f"{alike:.4f}"])
    header = ["Degree", "`unique`", "r² within 0.02 of factor analysis's", "Largest shortfall"]
    table(
        "One linear factor, n = 300, m = 6", [*header, "From a line with the same `unique`"], rows
    )


def curved() -> None:
    rows = []
    for pattern, m in CURVES.items():
        for noise in 0, 0.001, 0.03, 0.3, 0.6, 1:
            pairs = []
            for rng in _streams(20, 2, len(pattern), int(1000 * noise)):
                y, x = latent(rng, 300, pattern, bent_loadings(rng, m, pattern, BEND), noise)
                pca = polypca(y, full_polynomial(x.shape[1], 1), method="least_squares")
                pairs.append([_r2(polypca(y, pattern), x), _r2(pca, x)])
            ours, theirs = np.transpose(pairs)
            figures = ours.mean(), theirs.mean(), np.min(ours - theirs)
            rows.append([f"`{pattern}`", noise, *(f"{figure:.3f}" for figure in figures)])
    header = ["Pattern", "Noise / signal", "Mean r²", "PCA's", "Least gain in 20 runs"]
    table("A curved truth, n = 300", header, rows)


def errors() -> None:
    rows = []
    for pattern, m in CURVES.items():
        for noise, n in (0.03, 300), (0.3, 300), (1, 300), (0.6, 300), (0.6, 1200), (0.6, 4800):
            runs = 100 if pattern.n_components == 1 and n == 300 else 60
            draws = [
                _errors(rng, n, m, pattern, noise)
                for rng in _streams(runs, 3, n, len(pattern), int(100 * noise))
            ]
            error, loadings, scores = np.mean(draws, axis=0)
            figures = np.sqrt(error), np.sqrt(error * n), loadings, scores
            rows.append([f"`{pattern}`", noise, n, runs, *(f"{figure:.3f}" for figure in figures)])
    header = ["Pattern", "Noise / signal", "n", "Runs", "RMS error", "× √n", "Loadings", "Scores"]
    table("Errors of the loadings, and coverage of 95% intervals", header, rows)


def _errors(rng: np.random.Generator, n: int, m: int, pattern: Pattern, noise: float) -> list:
    loadings = bent_loadings(rng, m, pattern, BEND)
    if pattern.n_components == 2:  # in the reported rotation, with axes that can be told apart
        loadings[:, :2] = np.linalg.qr(loadings[:, :2])[0] * [3.0, 2.0]
    y, x = latent(rng, n, pattern, loadings, noise)
    fit = polypca(y, pattern)
    signs = np.sign(np.sum(fit.std_scores * x, axis=0))
    flips = [np.prod(signs[monomial[:, 0] - 1] ** monomial[:, 1]) for monomial in pattern]
    error, missed = fit.std_loadings * flips - loadings, fit.std_scores * signs - x
    covered = np.abs(error) < 1.96 * fit.bse, np.abs(missed) < 1.96 * fit.scores_se
    return [np.mean(error**2), *map(np.mean, covered)]


def choice() -> None:
    patterns, rows = ["x1", "x1 + x1^2", "x1 + x1^2 + x1^3", "x1 + x2"], []
    for truth in patterns[:2]:
        right = real = 0
        for rng in _streams(30, 4, len(truth)):
            y, bent = _one_factor(rng)[0], Pattern(truth)
            if bent.degree > 1:
                y = latent(rng, 300, bent, bent_loadings(rng, 6, bent, BEND), 0.7)[0]
            fit = polypca(y, patterns[1])
            right += fit.cross_validate(patterns).best == truth
            real += "The curvature is real" in str(fit.summary())
        rows.append([f"`{truth}`", f"{right}/30", f"{real}/30"])
    header = ["Truth", "`cross_validate` is right", "The summary calls the curvature real"]
    table("Choice among " + ", ".join(f"`{each}`" for each in patterns), header, rows)


def imputation() -> None:
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer, KNNImputer

    for p, degrees in (1, (1, 2, 3, 5)), (2, (1, 2)):
        patterns, rows = [full_polynomial(p, degree) for degree in degrees], {}
        for name, y in _standardised():
            sums = np.zeros(len(patterns) + 3)
            for rng in _streams(int(np.clip(4000 // y.size, 2, 6)), 5, len(y)):
                hidden = rng.random(y.shape) < 0.1
                hidden[hidden.all(axis=1), 0] = False
                holed = np.where(hidden, np.nan, y)
                fits = [polypca(holed, each, unique=True, na_action="keep") for each in patterns]
                fits.append(fits[patterns.index(fits[0].cross_validate(patterns).best)])
                filled = [fit.impute() for fit in fits]
                filled += [each.fit_transform(holed) for each in (KNNImputer(), IterativeImputer())]
                sums += [np.sum((each - y) ** 2) for each in filled]
            rows[name] = sums[1:] / sums[0]
        ratios = list(rows.values())
        rows["**geometric mean**"] = np.exp(np.log(ratios).mean(axis=0))
        rows["**largest**"] = np.max(ratios, axis=0)
        header = ["Data", *(f"Degree {degree}" for degree in degrees[1:]), "`cross_validate`'s"]
        cells = ([name, *(f"{ratio:.2f}" for ratio in row)] for name, row in rows.items())
        title = f"MSE of 10% hidden cells over linear factor analysis's, p = {p}"
        table(title, [*header, "`KNNImputer`", "`IterativeImputer`"], cells)


def stability() -> None:
    rows = []
    for pattern in polynomial_one(3), full_quadratic(2):
        same = []
        for _, y in _standardised():
            order = np.random.default_rng(SEED).permutation(len(y))
            first = polypca(y, pattern, unique=True).scores
            others = [
                polypca(y, pattern, unique=True, seed=1).scores,
                polypca(y[order], pattern, unique=True).scores[order.argsort()],
                polypca(y, pattern, unique=True, seed=1, n_starts=40).scores,
            ]
            same.append([np.linalg.svd(first.T @ other)[1].min() > 0.99 for other in others])
        rows.append([f"`{pattern}`", *(f"{count}/{len(same)}" for count in np.sum(same, axis=0))])
    header = ["Pattern", "Another seed", "Shuffled rows", "Another seed and 40 starts"]
    table("Real sets with the same solution (canonical correlations over 0.99)", header, rows)


def _standardised() -> list[tuple[str, np.ndarray]]:
    frames = {name: components_data.real(name) for name in components_data.REAL}
    return [(name, ((f - f.mean()) / f.std()).to_numpy()) for name, f in frames.items()]


def _streams(count: int, *key: int) -> list[np.random.Generator]:
    return np.random.default_rng([SEED, *key]).spawn(count)


def _one_factor(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    x, loadings = rng.normal(size=(300, 1)), rng.uniform(0.6, 0.8, 6)
    return x * loadings + np.sqrt(1 - loadings**2) * rng.normal(size=(300, 6)), x


def _r2(fit, x: np.ndarray) -> float:
    """The mean squared canonical correlation of the scores with the true ones."""
    planes = [np.linalg.qr(each - each.mean(axis=0))[0] for each in (fit.scores, x)]
    return float(np.mean(np.linalg.svd(planes[0].T @ planes[1])[1] ** 2))


if __name__ == "__main__":
    main(*sys.argv[1:])
