"""R's formula language, and all intake of data: users' input in, checked matrices out."""

from pypoly.formula.design import Design, ModelData, Rows, update_formula
from pypoly.formula.intake import from_arrays, from_formula
from pypoly.formula.table import as_numbers

__all__ = [
    "Design",
    "ModelData",
    "Rows",
    "as_numbers",
    "from_arrays",
    "from_formula",
    "update_formula",
]
