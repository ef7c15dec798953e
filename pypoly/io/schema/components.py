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
        "rotation",
        "latent",
    ),
    "components.latent": (
        "powers",
        "coef",
        "noise",
        "doubt",
        "heavy",
        "exact",
        "unique",
        "precisions",
        "origin",
        "units",
        "turn",
        "to_scores",
    ),
}

MIGRATIONS: dict[tuple[int, str], Migration] = {
    # Format 1 knew only least squares, which has no latent model.
    (1, "components.results"): lambda old: old.with_fields(rotation=None, latent=None),
}
