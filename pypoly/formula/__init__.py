"""R's formula language: a formula and its data in, checked matrices out."""

from pypoly.formula.intake import from_formula
from pypoly.formula.ported import design_from_r
from pypoly.formula.recipe import update_formula

__all__ = ["design_from_r", "from_formula", "update_formula"]
