"""R's formula language: users' input in, checked matrices out."""

from pypoly.formula.design import Design, ModelData, Rows, update_formula
from pypoly.formula.intake import from_arrays, from_formula

__all__ = [
    "Design",
    "ModelData",
    "Rows",
    "from_arrays",
    "from_formula",
    "update_formula",
]
