"""Polynomial component analysis (De Leeuw and Sorenson, 2012)."""

from pypoly.components.api import polypca
from pypoly.components.paper.loss import Loss, expand, polyfit, procrustes
from pypoly.components.paper.patterns import (
    Pattern,
    full_polynomial,
    full_quadratic,
    polynomial_one,
)
from pypoly.components.paper.simulate import InitialData, make_initial
from pypoly.components.results import PolyPCAResults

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
