"""The records of data and formulas."""

from pypoly.io.stored import Migration

RECORDS: dict[str, tuple[str, ...]] = {
    "formula.vector": ("kind", "data", "labels", "name", "contrast", "integer"),
    "formula.block": ("variable", "width", "levels", "contrast"),
    "formula.lessons": ("constants", "memories", "inputs", "functions"),
    "formula.recipe": ("dot", "layout", "lessons"),
    "formula.design": ("formula", "x_names", "y_names", "recipe", "named"),
    "formula.data": (
        "x",
        "y",
        "weights",
        "index",
        "labelled",
        "design",
        "n_dropped",
        "response",
        "padding",
    ),
}

MIGRATIONS: dict[tuple[int, str], Migration] = {}
