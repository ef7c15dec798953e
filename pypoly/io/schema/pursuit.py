"""The records of `ppr`."""

from pypoly.io.stored import Migration

RECORDS: dict[str, tuple[str, ...]] = {
    "term": ("direction", "coefficients", "curve", "edf"),
    "fit": ("terms", "yb", "ys", "gofn"),
    "ppr-options": (
        "method",
        "nterms",
        "max_terms",
        "ww",
        "optlevel",
        "sm_method",
        "bass",
        "span",
        "df",
        "gcvpen",
        "trace",
        "average",
        "seed",
        "n_jobs",
        "progress",
        "family",
        "cov_type",
        "maxlags",
    ),
    "ppr-call": ("text", "others"),
    "ppr-model": ("data", "options", "call"),
    "point-curve": ("x", "y"),
    "ppr-results": ("model", "fit"),
    "ppr-imported": ("model", "fit", "projections", "fitted", "residuals", "weighted"),
}

MIGRATIONS: dict[tuple[int, str], Migration] = {
    (1, "ppr-options"): lambda old: old.with_fields(family=None, cov_type=None, maxlags=None),
}
