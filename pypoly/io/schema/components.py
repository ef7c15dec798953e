"""The records of `polypca`."""

from pypoly.io.stored import Migration

RECORDS: dict[str, tuple[str, ...]] = {
    "components.Pattern": ("monomials",),
    "components.results": (
        "data",
        "pattern",
        "standard_scores",
        "standard_coef",
        "center",
        "scale",
        "unique_sizes",
        "loss",
        "ridge",
        "converged",
        "degenerate",
    ),
}

MIGRATIONS: dict[tuple[int, str], Migration] = {}
