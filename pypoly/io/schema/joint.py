"""The records of the joint method."""

from pypoly.io.stored import Migration

RECORDS: dict[str, tuple[str, ...]] = {
    "spline-curve": ("coefficients", "span", "seen"),
    "joint-noise": ("chosen", "coefficients"),
    "joint-posterior": (
        "centre",
        "basis",
        "colouring",
        "working",
        "covariance",
        "edf",
        "unevenness",
        "noise",
    ),
    "joint-fit": ("terms", "yb", "ys", "gofn", "posterior"),
    "joint-results": ("model", "fit"),
}

MIGRATIONS: dict[tuple[int, str], Migration] = {}
