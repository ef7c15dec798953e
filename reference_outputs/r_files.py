"""Compare `pypoly.r` and loaded fits with live R:  python -m reference_outputs.r_files [seed]

The tests make the same comparisons on stored cases.
"""

import base64
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal

from pypoly import PypolyWarning, load, r
from reference_outputs.exchange import HERE, run_r

_TYPES = {"f": "numeric", "i": "integer", "b": "logical", "O": "character"}


def written(content: str, folder: Path) -> Path:
    """A file that R sent as base64."""
    (path := folder / "from_r.rds").write_bytes(base64.b64decode(content))
    return path


def check_csv(case: dict[str, Any], folder: Path) -> None:
    (path := folder / "table.csv").write_bytes(case["text"].encode())
    with warnings.catch_warnings(action="ignore", category=PypolyWarning):
        frame, expected = r.read_csv(path, **dict(case["options"])), case["frame"]
    assert list(frame) == expected["names"]
    assert list(frame.index) == (expected["rows"] or list(range(len(frame))))
    for (_, column), theirs in zip(frame.items(), expected["columns"], strict=True):
        if theirs["type"] == "factor":
            assert list(column.cat.categories) == theirs["levels"]
            assert [code + 1 or None for code in column.cat.codes] == theirs["values"]
            continue
        assert column.dtype != "category"
        assert _TYPES[column.dtype.kind] == theirs["type"]
        if theirs["type"] == "numeric":
            assert list(map(float.hex, column)) == list(map(float.hex, theirs["values"]))
        else:
            assert [None if pd.isna(value) else value for value in column] == theirs["values"]


def check_script(case: dict[str, Any], folder: Path, tolerance: float = 0) -> None:
    stream = r.set_seed(case["seed"], case["kind"])
    for (name, count, *rest), expected in zip(case["calls"], case["values"], strict=True):
        if name == "sample":
            rest[0] = rest[0].item()
        assert_allclose(getattr(stream, name)(count.item(), *rest), expected, rtol=tolerance)


def check_fit(case: dict[str, Any], folder: Path, tolerance: float = 0) -> None:
    new = r.read_rds(written(case["new"], folder)) if isinstance(case["new"], str) else case["new"]
    fit = load(written(case["file"], folder))
    fit.save(folder / "model")
    for model in fit, load(folder / "model"):
        predicted = np.asarray(model.predict(new)).reshape(case["predicted"].shape)
        assert_allclose(predicted, case["predicted"], rtol=tolerance if case["exact"] else 1e-7)
        assert model.model.exog_names == case["names"]
        for ours, name in (model.fittedvalues, "fitted"), (model.resid, "resid"):
            assert_array_equal(ours, case[name])
        for name in "alpha", "beta", "gof", "smod":
            assert_array_equal(np.ravel(getattr(model, name), "F"), case[name].ravel("F"), name)


def main(seed: int) -> bool:
    code = "for (file in files) source(file); set.seed(seed); random_cases(1500, 300, 200)"
    cases = run_r(code, seed=seed, files=[str(HERE / "R" / f) for f in ("record.R", "files.R")])
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        for kind, check in ("csvs", check_csv), ("scripts", check_script), ("fits", check_fit):
            before = failures
            for number, case in enumerate(cases[kind]):
                try:
                    check(case, Path(folder))
                except (AssertionError, ValueError) as error:
                    failures += 1
                    print(kind, number, case.get("names") or repr(case.get("text")), error)
            print(f"{kind}: {len(cases[kind]) - failures + before} of {len(cases[kind])} agree")
    return not failures


if __name__ == "__main__":
    sys.exit(not main(int(sys.argv[1]) if sys.argv[1:] else 1))
