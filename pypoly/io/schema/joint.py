"""The records of the joint method."""

from pypoly.io.stored import Migration

_FAMILY = "link_name", "theta", "learns"

RECORDS: dict[str, tuple[str, ...]] = {
    "rescaled-fit": ("terms", "yb", "ys", "gofn"),
    "family-gaussian": _FAMILY,
    "family-student": (*_FAMILY, "spread"),
    "family-gamma": _FAMILY,
    "family-tweedie": _FAMILY,
    "family-poisson": _FAMILY,
    "family-negative-binomial": _FAMILY,
    "family-binomial": _FAMILY,
    "family-multinomial": _FAMILY,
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
