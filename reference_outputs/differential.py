"""pypoly against live R on random problems: python -m reference_outputs.differential [N [SEED]]"""

import sys
import warnings
from collections import Counter
from typing import Any
from unittest import mock

import numpy as np
from tqdm import tqdm

from pypoly import PypolyWarning, ppr, supsmu
from pypoly.smoothers.spline import _PenalisedSpline
from reference_outputs.compare import differences
from reference_outputs.exchange import RECORDER, run_r

BATCH = 50
R_CODE = """
source(recorder)
lapply(problems, function(p) {
  p$options$ww <- unlist(p$options$ww)
  list(ppr = record_ppr(p$x, p$y, p$new, p$options), supsmu = do.call(supsmu, p$supsmu))
})
"""


def random_predictors(random: np.random.Generator, n: int, p: int) -> np.ndarray:
    draw = [random.normal, random.uniform, random.lognormal, random.standard_cauchy]
    x = draw[random.choice(4, p=[0.5, 0.25, 0.2, 0.05])](size=(n, p))
    ties = random.choice(["none", "rounded", "coarse", "repeated"], p=[0.5, 0.2, 0.15, 0.15])
    if ties == "repeated":
        x = x[random.integers(n, size=n)]
    elif ties != "none":
        x = np.round(x * (10 if ties == "rounded" else 3))
    return x * 10.0 ** random.integers(-2, 3, p) if random.random() < 0.3 else x


def random_options(random: np.random.Generator, n: int, q: int) -> dict[str, Any]:
    nterms, optlevel = int(random.integers(1, 4)), int(random.integers(4))
    max_terms = nterms + int(random.integers(4) if optlevel else 0)
    options: dict[str, Any] = {"nterms": nterms, "max_terms": max_terms, "optlevel": optlevel}
    options |= [
        {},
        {},
        {"bass": random.uniform(0, 10)},
        {"span": random.uniform(0.02, 1)},
        {"sm_method": "spline", "df": random.uniform(2, min(n, 10))},
        {"sm_method": "gcvspline", "gcvpen": random.choice([1, 1.4, 2])},
    ][random.integers(6)]
    if random.random() < 0.4:
        options["weights"] = random.uniform(0.1, 5, n) * random.choice([1, 1, 1, 1 / n])
    if q > 1 and random.random() < 0.5:
        options["ww"] = random.uniform(0.2, 3, q)
    # Numbers travel as arrays, which keep every bit.
    return {k: np.array(v) if isinstance(v, float) else v for k, v in options.items()}


def random_problem(random: np.random.Generator) -> dict[str, Any]:
    n = int(np.exp(random.uniform(np.log(8), np.log(3000))))
    p, q = int(random.choice([1, 2, 3, 4, 5, 7, 8, 9, 17])), int(random.choice([1, 1, 1, 2, 4]))
    x = random_predictors(random, n, p)
    z = x / (x.std(axis=0) + 1e-9) @ random.normal(size=(p, 3)) / np.sqrt(p)
    ridges = np.column_stack([np.sin(2 * z[:, 0]), np.abs(z[:, 1]), np.tanh(z[:, 2])])
    y = ridges @ random.normal(size=(3, q)) + random.uniform(0.02, 1) * random.normal(size=(n, q))
    y = y.round(1) if random.random() < 0.2 else y
    options = random_options(random, n, q)
    periodic = bool(random.random() < 0.3)
    smooth = {"x": x[:, 0] / 7 % 1 if periodic else x[:, 0], "y": y[:, 0], "periodic": periodic}
    smooth |= {"wt": options["weights"]} if "weights" in options else {}
    smooth |= {"bass": options["bass"]} if "bass" in options else {}
    smooth |= {"span": np.array(options["span"] * 0.8)} if "span" in options else {}
    new = 1.5 * x[:10] - 0.5 * x[::-1][:10]
    return {"x": x, "y": y, "new": new, "options": options, "supsmu": smooth}


def plain(arguments: dict[str, Any]) -> dict[str, Any]:
    return {k: v[()] if isinstance(v, np.ndarray) else v for k, v in arguments.items()}


def squares(problem: dict[str, Any], fitted: np.ndarray) -> float:
    y, options = problem["y"], problem["options"]
    by_row = ((y - np.reshape(fitted, y.shape)) ** 2 * options.get("ww", 1.0)).sum(axis=1)
    return float((by_row * options.get("weights", 1.0)).sum())


def verdict(problem: dict[str, Any], expected: dict[str, Any]) -> str:
    """How one problem came out. pypoly must fit it even where R fails."""
    with mock.patch(
        "pypoly.smoothers.supsmu.FAR_BETTER", 0.0
    ):  # R's own, however small the weights
        ours = supsmu(**plain(problem["supsmu"])).y
    if not np.array_equal(ours, expected["supsmu"]["y"]):
        return "MISMATCH in supsmu"
    edfs, fit_spline = [], _PenalisedSpline._fit

    def watched(*arguments: Any) -> float:
        edfs.append(fit_spline(*arguments))
        return edfs[-1]

    with mock.patch.object(_PenalisedSpline, "_fit", watched):
        fit = ppr(problem["x"], problem["y"], **plain(problem["options"]))
    if not np.isfinite(fit.fittedvalues).all():
        return "MISMATCH: not finite"
    if "failure" in expected["ppr"]:
        return f"R fails ({expected['ppr']['failure'].split('=')[0].strip()[:40]})"
    if not (fields := differences(fit, problem["new"], expected["ppr"])):
        return "equal in every bit"
    if (
        squares(problem, fit.fittedvalues) < squares(problem, expected["ppr"]["fitted"]) / 2
        and fit.fit.rescaled
    ):
        return "R's fit is ruined by the units, and ours leaves under half its squares"
    if np.isnan(edfs).any():
        return "R's spline breaks down on ties"
    return "MISMATCH in " + ", ".join(fields)


def main(count: int = 1000, seed: int = 0) -> int:
    warnings.simplefilter("ignore", PypolyWarning)
    tally: Counter[str] = Counter()
    for start in tqdm(range(0, count, BATCH), disable=None):
        numbers = range(start, min(start + BATCH, count))
        problems = [random_problem(np.random.default_rng([seed, number])) for number in numbers]
        answers = run_r(R_CODE, problems=problems, recorder=RECORDER)
        for number, problem, expected in zip(numbers, problems, answers, strict=True):
            tally[outcome := verdict(problem, expected)] += 1
            if outcome.startswith("MISMATCH"):
                print(f"problem {number}: {outcome}")
    for outcome, times in tally.most_common():
        print(f"{times:6}  {outcome}")
    return int(any(outcome.startswith("MISMATCH") for outcome in tally))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
