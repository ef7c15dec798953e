"""Polynomial component analysis (De Leeuw and Sorenson, 2012)."""

from pypoly.components.api import polypca
from pypoly.components.loss import Loss, expand, polyfit, procrustes
from pypoly.components.patterns import Pattern, full_polynomial, full_quadratic, polynomial_one
from pypoly.components.results import PolyPCAResults
from pypoly.components.simulate import InitialData, make_initial

__all__ = [
    "InitialData",
    "Loss",
    "Pattern",
    "PolyPCAResults",
    "expand",
    "full_polynomial",
    "full_quadratic",
    "make_initial",
    "polyfit",
    "polynomial_one",
    "polypca",
    "procrustes",
]
