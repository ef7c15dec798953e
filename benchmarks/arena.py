"""The joint method against the linear model, LightGBM and EBM, on raw real data of any family.

The peers' losses are stored in `data/arena/index.csv`; those that it lacks are measured and added.
"""

import functools
import time
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.stats import gmean

from benchmarks import arena_data
from benchmarks.arena_data import FOLDER, FOLDS, UNSEEN
from benchmarks.timing import duration, table
from pypoly import ppr

PEERS = {"linear": arena_data.linear, "lightgbm": arena_data.lightgbm, "ebm": arena_data.ebm}
Method = Callable[[pd.DataFrame, pd.DataFrame, str], np.ndarray]


def score(name: str, family: str, method: Method, folds: int = FOLDS) -> tuple[float, float]:
    """The mean held-out loss, and the median CPU seconds of one fit and prediction."""
    data = arena_data.read(name)
    fold, losses, seconds = data.pop("fold"), [], []
    for k in range(1, folds + 1):
        train, test = data[fold != k], data[fold == k]
        start = time.process_time()
        with warnings.catch_warnings(action="ignore"):
            guess = np.asarray(method(train, test.drop(columns="y"), family), float)
        seconds.append(time.process_time() - start)
        losses.append(arena_data.loss(family, test["y"].to_numpy(), guess, np.unique(train["y"])))
    return float(np.concatenate(losses).mean()), float(np.median(seconds))


def joint(train: pd.DataFrame, test: pd.DataFrame, family: str, **options: int) -> np.ndarray:
    return ppr("y ~ .", train, method="joint", family=family, **options).predict(test)


def peers() -> pd.DataFrame:
    index = pd.read_csv(FOLDER / "index.csv", index_col="dataset")
    for name, (family, package, response, _) in UNSEEN.items():
        if name not in index.index:
            losses = [float(f"{score(name, family, peer)[0]:.6g}") for peer in PEERS.values()]
            index.loc[name] = [family, f"{package}::{name}", response, *losses]
            index.to_csv(FOLDER / "index.csv")
    return index


def contest(name: str, family: str) -> dict[str, float]:
    one, seconds = score(name, family, joint)
    ten, longer = score(name, family, functools.partial(joint, average=10, progress=False))
    boosting = score(name, family, arena_data.lightgbm, folds=1)[1]
    return {"one": one, "ten": ten, "one_s": seconds, "ten_s": longer, "lightgbm_s": boosting}


def ratios(sets: pd.DataFrame) -> list[list[str]]:
    def row(label: str, part: pd.DataFrame, peer: pd.Series, summary: Callable) -> list[str]:
        return [label, *(f"{summary(part[fit] / peer):.3f}" for fit in ("one", "ten"))]

    rows = [row("over the best peer's", sets, sets[list(PEERS)].min(axis=1), gmean)]
    for family, part in sets.groupby("family", sort=False):
        rows.append(row(f"over LightGBM's, {family}", part, part["lightgbm"], gmean))
    rows.append(row("worst set, over the linear model's", sets, sets["linear"], max))
    times = (sets[fit].median() / sets["lightgbm_s"].median() for fit in ("one_s", "ten_s"))
    return [*rows, ["median time, over LightGBM's", *(f"{ratio:.2f}" for ratio in times)]]


def main() -> None:
    sets = peers()
    score("quakes", "poisson", joint, folds=1)  # compiles
    sets = sets.join(pd.DataFrame(map(contest, sets.index, sets["family"]), sets.index))
    unseen = sets.index.isin(UNSEEN)
    for title, part in (("tuned to", sets[~unseen]), ("never tuned to", sets[unseen])):
        table(f"Any response: sets {title}", ["Loss", "One fit", "Average of 10"], ratios(part))
    losses, times = ["lightgbm", "ebm", "one", "ten"], ["lightgbm_s", "one_s", "ten_s"]
    table(
        "Any response: loss over the linear model's, and time",
        [
            "Data",
            "Family",
            "LightGBM",
            "EBM",
            "One fit",
            "Average",
            "LightGBM",
            "One fit",
            "Average",
        ],
        (
            [name, row["family"], *(row[losses] / row["linear"]).map("{:.3f}".format)]
            + [duration(row[column]) for column in times]
            for name, row in sets.iterrows()
        ),
    )
