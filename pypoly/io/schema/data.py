"""The records of data and formulas."""

from pypoly.io.stored import Migration, Stored

RECORDS: dict[str, tuple[str, ...]] = {
    "formula.vector": ("kind", "data", "labels", "name", "contrast", "integer", "unit", "excess"),
    "formula.block": ("variable", "width", "levels", "contrast"),
    "formula.lessons": ("constants", "memories", "inputs", "functions"),
    "formula.recipe": (
        *("formula", "dot", "layout", "lessons", "stored", "absent", "fills", "flagged", "offset"),
        *("variables", "predvars"),
    ),
    "data.columns": ("names", "named", "numbered", "units", "fills", "flagged", "has_offset"),
    "data.fixed-term": ("kind", "columns", "shape", "label"),
    "formula.design": ("formula", "x_names", "y_names", "recipe", "y_levels", "fixed", "reserved"),
    "formula.data": (
        *("x", "y", "weights", "index", "labelled", "design", "n_dropped", "response", "padding"),
        *("offset", "groups", "raw"),
    ),
}


def _design_from_1(design: Stored) -> Stored:
    fields = dict(design.fields)
    named, recipe = fields.pop("named"), fields["recipe"]
    if recipe is None:
        recipe = Stored("data.columns", {"names": fields["x_names"], "named": named})
        recipe = recipe.with_fields(numbered=False, units={}, has_offset=False)
    else:
        recipe = recipe.with_fields(formula=fields["formula"], stored=(), absent={}, offset=None)
        recipe = recipe.with_fields(variables=(), predvars=())
    recipe = recipe.with_fields(fills=None, flagged=())
    return Stored(design.tag, fields).with_fields(recipe=recipe, y_levels=(), fixed=(), reserved=())


MIGRATIONS: dict[tuple[int, str], Migration] = {
    (1, "formula.vector"): lambda vector: vector.with_fields(unit="", excess=None),
    (1, "formula.design"): _design_from_1,
    (1, "formula.data"): lambda data: data.with_fields(offset=None, groups=None, raw={}),
}
