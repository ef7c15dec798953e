"""The joint method: accuracy beside R's cross-validated ppr, coverage, and scale."""

import tempfile
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.stats import gmean

from benchmarks import joint_data
from benchmarks.joint_data import Split, Study
from benchmarks.scale import run
from benchmarks.timing import SEED, duration, durations, problem, table
from pypoly import load, ppr
from reference_outputs.exchange import RECORDER, run_r

RUNS = 400  # of each coverage study

R_SEARCH = """
source(recorder); set.seed(1)
grid <- expand.grid(nterms = 1:5, smoother = c("supsmu", "spline", "gcvspline"),
                    stringsAsFactors = FALSE)
fit <- function(rows, k) ppr(x[rows, , drop = FALSE], y[rows], nterms = grid$nterms[k],
                             max.terms = grid$nterms[k] + 2, sm.method = grid$smoother[k])
fold <- sample(rep_len(1:5, length(y)))
held_out <- function(f, k) sum((predict(fit(fold != f, k), x[fold == f, ]) - y[fold == f])^2)
tried <- function(expression) isolated(tryCatch(expression, error = function(e) NA))
errors <- sapply(seq_len(nrow(grid)), function(k) tried(sum(sapply(1:5, held_out, k = k))))
for (k in order(errors)) {
  predicted <- tried(as.vector(predict(fit(TRUE, k), new)))
  if (all(is.finite(predicted))) break
}
list(predicted = predicted)
"""
R_BAM = """
read <- function(path) readBin(path, "double", file.size(path) / 8)
d <- as.data.frame(matrix(read(x), ncol = 20, byrow = TRUE))
formula <- reformulate(sprintf("s(%s)", names(d)), "y"); d$y <- read(y)
list(seconds = system.time(mgcv::bam(formula, get(family), d, discrete = TRUE))[["elapsed"]])
"""
LARGE = """
import time, numpy as np
from benchmarks.timing import peak_memory
from pypoly import ppr
x, y = np.fromfile({x!r}).reshape(-1, 20), np.fromfile({y!r})
ppr(x[:300], y[:300], method="joint", family={family!r})
start = time.perf_counter()
fit = ppr(x, y, method="joint", family={family!r}, n_jobs={jobs})
print(time.perf_counter() - start, peak_memory(), fit.gof)
"""


def contest(split: Split) -> list[float]:
    """The test MSE of R, of one joint fit and of an average of ten."""
    r = run_r(R_SEARCH, x=split.x, y=split.y, new=split.new, recorder=RECORDER)
    fits = [ppr(split.x, split.y, method="joint", average=k, progress=False) for k in (None, 10)]
    guesses = [r["predicted"], *(fit.predict(split.new) for fit in fits)]
    return [np.mean((guess - split.target) ** 2) for guess in guesses]


def accuracy() -> None:
    groups = {
        "simulated": (joint_data.STORED, joint_data.stored_splits),
        "real": (joint_data.REAL, joint_data.real_splits),
        "simulated anew": (joint_data.SIMULATED, joint_data.simulated_splits),
        "real, unseen": (joint_data.UNSEEN, joint_data.real_splits),
    }
    rows = []
    for group, (names, splits) in groups.items():
        errors = np.array([np.mean([*map(contest, splits(name))], axis=0) for name in names])
        ratios = errors[:, 1:] / errors[:, :1]
        figures = *gmean(ratios), *ratios.max(axis=0)
        rows.append([group, len(names), *(f"{figure:.3f}" for figure in figures)])
    headers = ["Sets", "Number", "One fit", "Average of 10", "Worst, one fit", "Worst, average"]
    table("Joint method: test MSE over that of R's cross-validated ppr", headers, rows)


def trial(study: Study, random: np.random.Generator) -> list[float]:
    """The shares of directions' entries, means and new observations that 95% intervals cover."""
    fit = ppr(*study.draw(random, study.n), method="joint")
    new, observed = study.draw(random, 200)
    frame, truth = fit.get_prediction(new).summary_frame(), study.truth(new)
    directions = joint_data.DIRECTIONS[: len(study.curves)]
    cosines = directions @ np.asarray(fit.alpha)
    bounds, covered = fit.conf_int().to_numpy().reshape(fit.nterms, -1, 2), 0
    for m, match in zip(*linear_sum_assignment(-np.abs(cosines)), strict=True):
        true = np.sign(cosines[m, match]) * directions[m]
        covered += np.sum((bounds[match, :, 0] <= true) & (true <= bounds[match, :, 1]))
    return [
        covered / directions.size,
        np.mean((frame["mean_ci_lower"] <= truth) & (truth <= frame["mean_ci_upper"])),
        np.mean((frame["obs_ci_lower"] <= observed) & (observed <= frame["obs_ci_upper"])),
        fit.nterms == len(directions),
    ]


def coverage() -> None:
    rows = []
    for name, study in joint_data.STUDIES.items():
        random = np.random.default_rng([SEED, study.n])
        shares = np.mean([trial(study, random) for _ in range(RUNS)], axis=0)
        rows.append([f"{name}, n = {study.n}", *(f"{share:.3f}" for share in shares)])
    rows.append(["Target", "0.93 to 0.97", "0.93 to 0.97", "0.93 to 0.97", "0.80"])
    headers = ["Simulation", "Directions", "Mean response", "New observations", "Right nterms"]
    table(f"Joint method: coverage of 95% intervals in {RUNS} runs", headers, rows)


def large(family: str, folder: Path) -> list[str]:
    x, y = problem(1_000_000, 20)
    if family == "binomial":
        y = 1.0 * (2 * (y - y.mean()) > np.random.default_rng(SEED).logistic(size=len(y)))
    files = {"x": str(folder / "x.bin"), "y": str(folder / "y.bin")}
    x.tofile(files["x"])
    y.tofile(files["y"])
    one, two = (run(LARGE.format(**files, family=family, jobs=jobs)) for jobs in (1, 2))
    if one[2] != two[2]:
        raise SystemExit("the fit depends on n_jobs")
    bam = run_r(R_BAM, **files, family=family)["seconds"].item()
    ratios = bam / one[0], one[0] / two[0], one[1] / (x.nbytes + y.nbytes)
    return [family, duration(bam), duration(one[0]), *(f"{ratio:.2f}" for ratio in ratios)]


def scale() -> None:
    ppr(*problem(100, 3), method="joint")  # so that the compiler's memory is not counted
    with tempfile.TemporaryDirectory() as folder:
        rows = [large(family, Path(folder)) for family in ("gaussian", "binomial")]
    headers = ["Family", "bam", "pypoly", "bam / pypoly", "Speed-up on two cores", "Memory / data"]
    table("Joint method: 1,000,000 × 20", headers, [*rows, ["Target", "", "", 2, 1.6, 4]])


def method_times(n: int, path: Path) -> list[str]:
    x, y = problem(n, 8)
    fit = ppr(x, y, method="joint")
    calls = [
        lambda: ppr(x, y, method="joint"),
        lambda: fit.get_prediction(x).summary_frame(),
        lambda: str(fit.summary()),
        lambda: fit.save(path),
        lambda: load(path),
    ]
    return [f"{n:,} × 8", *durations(calls)]


def methods() -> None:
    with tempfile.TemporaryDirectory() as folder:
        rows = [method_times(n, Path(folder) / "fit.pypoly") for n in (1000, 10_000)]
    headers = ["Data", "ppr", "get_prediction", "summary", "save", "load"]
    table("Joint method: its results' methods", headers, rows)


def main() -> None:
    accuracy()
    coverage()
    scale()
    methods()
