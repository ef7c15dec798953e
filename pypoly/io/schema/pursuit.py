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
    ),
    "ppr-call": ("text", "others"),
    "ppr-model": ("data", "options", "call"),
    "point-curve": ("x", "y"),
    "ppr-results": ("model", "fit"),
}

MIGRATIONS: dict[tuple[int, str], Migration] = {}
