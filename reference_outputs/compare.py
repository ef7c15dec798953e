"""Setting a pypoly fit beside what R/record.R kept of R's."""

from collections.abc import Callable
from typing import Any

import numpy as np


def differences(
    fit: Any, new: Any, expected: dict[str, Any], agree: Callable[..., bool] = np.array_equal
) -> list[str]:
    """The fields in which `fit` is not R's, leaving aside R's padding and its unfilled slots."""
    m, q = fit.nterms, np.size(fit.yb)
    r_beta = expected["beta"].reshape(q, -1, order="F")
    pairs = {
        "nterms": (np.zeros_like(r_beta[:, m:]), r_beta[:, m:]),
        "alpha": (fit.alpha, expected["alpha"].reshape(len(fit.alpha), -1, order="F")[:, :m]),
        "beta": (fit.beta, r_beta[:, :m]),
        "gof": (fit.gof, expected["gof"]),
        "yb": (fit.yb, expected["yb"]),
        "ys": (fit.ys, expected["ys"]),
        "fitted": (fit.fittedvalues, expected["fitted"]),
        "predicted": (fit.predict(new), expected["predicted"]),
    }
    if fit.model.options.optlevel > 0:
        sizes = range(1, len(expected["gofn"]) + 1)
        pairs["gofn"] = fit.gofn.reindex(sizes, fill_value=0.0), expected["gofn"]
        pairs["edf"] = fit.edf, expected["edf"][:m]
    return [name for name, pair in pairs.items() if not agree(*map(np.ravel, pair))]
