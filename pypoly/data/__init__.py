"""Tables, arrays and their labels in; row selection. Knows no formula."""

from pypoly.data.table import as_numbers

__all__ = ["as_numbers"]
