"""Whole R scripts, ported line by line and compared at each step."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pypoly import ppr
from reference_outputs.exchange import reference

DATA = Path(__file__).parents[2] / "vignettes" / "data"


def rock():
    frame = pd.read_csv(DATA / "rock.csv")
    frame = frame.assign(area1=frame["area"] / 10000, peri1=frame["peri"] / 10000)
    first = ppr("log(perm) ~ area1 + peri1 + shape", data=frame, nterms=2, max_terms=5)
    changes = [{"bass": 5}, {"sm_method": "spline"}, {"sm_method": "gcv", "gcvpen": 2}]
    fits = [first, *(first.update(**change) for change in changes)]
    return fits, frame.assign(shape=frame["shape"].median())


def cpus():
    frame = pd.read_csv(DATA / "cpus.csv")
    formula = "log10(perf) ~ syct + mmin + mmax + cach + chmin + chmax"
    first = ppr(formula, frame, nterms=2, max_terms=6, sm_method="spline")
    cached = "log10(perf) ~ log(mmax) + I(cach > cutoff)"
    last = ppr(cached, frame, nterms=1, context={"cutoff": 32})
    return [first, first.update(". ~ . - chmin", nterms=1), last], frame.head(3)


def survey():
    frame = pd.read_csv(DATA / "survey.csv", keep_default_na=False, na_values="NA")
    formula = "Pulse ~ Sex + Exer + Height + log(Age)"
    first = ppr(formula, frame, nterms=1, subset="Age < 40", na_action="exclude")
    wider = first.update(". ~ . + Smoke + Sex:Height", nterms=2)
    return [first, wider, first.update(weights="Age")], frame.dropna().head(10)


@pytest.mark.parametrize("analysis", [rock, cpus, survey])
def test_each_step_equals_r(analysis, agrees_with_r):
    agree = agrees_with_r(stable=False)
    fits, new = analysis()
    for fit, expected in zip(fits, reference("analyses")[analysis.__name__], strict=True):
        assert list(fit.alpha.index) == expected["labels"]
        ours = {"alpha": fit.alpha, "gof": fit.gof, "predicted": fit.predict(new)}
        for name, values in (ours | {"fitted": fit.fittedvalues, "resid": fit.resid}).items():
            assert agree(np.ravel(values), expected[name].ravel(), equal_nan=True), name
