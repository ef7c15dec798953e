"""Tables, arrays and their labels in; row selection. Knows no formula."""

from pypoly.data.arrays import array_design, from_arrays
from pypoly.data.design import Design, FixedTerm, ModelData, NewRows
from pypoly.data.table import as_numbers, first_index

__all__ = [
    "Design",
    "FixedTerm",
    "ModelData",
    "NewRows",
    "array_design",
    "as_numbers",
    "first_index",
    "from_arrays",
]
