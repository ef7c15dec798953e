"""Exact exchange of data with R: stored references, and live runs. R/exchange.R is its twin."""

import base64
import functools
import json
import lzma
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

HERE = Path(__file__).resolve().parent
RECORDER = str(HERE / "R" / "record.R")


@functools.cache
def reference(name: str) -> Any:
    """What ``write_reference(name, ...)`` stored. Doubles arrive as arrays, even single ones."""
    return json.loads(lzma.decompress((HERE / f"{name}.json.xz").read_bytes()), object_hook=_decode)


def dataset(name: str) -> pd.DataFrame:
    """One of R's data sets, with R's bits, factor levels and row names."""
    stored = reference(f"data/{name}")
    columns = {label: _column(**column) for label, column in stored["columns"].items()}
    return pd.DataFrame(columns, index=stored["rows"])


def run_r(code: str, **inputs: Any) -> Any:
    """Run R code, with `inputs` as its variables, and return the value of its last expression."""
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        (work / "in.json").write_text(json.dumps(inputs, default=_encode))
        (work / "code.R").write_text(code, encoding="utf-8")
        driver = (
            "source(commandArgs(TRUE)); inputs <- list2env(read_exact('in.json'));"
            "write_exact(source('code.R', local = inputs)$value, 'out.json')"
        )
        command = ["Rscript", "-e", driver, str(HERE / "R" / "exchange.R")]
        subprocess.run(command, cwd=work, check=True, stdout=subprocess.DEVNULL)
        return json.loads((work / "out.json").read_bytes(), object_hook=_decode)


def _column(type: str, values: Any, levels: list[str] | None = None) -> Any:
    if levels is not None:
        codes = [-1 if code is None else code - 1 for code in values]
        return pd.Categorical.from_codes(codes, levels, ordered=type == "ordered")
    if type == "integer" and None in values:
        return np.array(values, dtype=float)
    return values


def _encode(array: Any) -> dict[str, Any]:
    array = np.asarray(array, dtype="<f8")
    return {"f8": base64.b64encode(array.tobytes("F")).decode(), "dim": list(array.shape) or [1]}


def _decode(node: dict[str, Any]) -> Any:
    if node.keys() != {"f8", "dim"}:
        return node
    values = np.frombuffer(base64.b64decode(node["f8"]), "<f8").reshape(node["dim"], order="F")
    return np.where(np.isnan(values), np.nan, values)  # R's NA is a signalling NaN
