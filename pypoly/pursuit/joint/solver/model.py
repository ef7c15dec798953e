"""Terms that have been fitted together."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from pypoly._core.types import Floats
from pypoly.pursuit.joint.families import Family
from pypoly.pursuit.joint.layout import Layout
from pypoly.pursuit.joint.solver.problem import Panel, Pass, Problem
from pypoly.pursuit.joint.terms.base import SEARCHED, Piece

Result = TypeVar("Result")

VOUCHED = 10.0  # rows' worth of belief that counts are not overdispersed
_EXACT = 1e-7  # a residual variance, relative to the response's, that leaves nothing to explain


@dataclass(frozen=True, eq=False)
class Model:
    """The terms, the intercept first, and the normal approximation at their parameters."""

    problem: Problem
    pieces: tuple[Piece, ...]
    family: Family
    constant: float  # what the family adds to −2 log-likelihood, beyond deviance over dispersion
    state: Pass
    precision: Floats  # of each parameter's prior
    inverse: Floats  # of the penalised Hessian
    determined: Floats  # how far each parameter is set by the data, and not by its prior
    edf: float
    dispersion: float
    misfit: float  # the deviance plus the penalties
    occam: float  # what −2 log marginal likelihood charges for the parameters

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.pieces)

    @property
    def criterion(self) -> float:
        """−2 log penalised likelihood, if the family itself sets the dispersion."""
        return self.constant + self.misfit / self.dispersion

    @property
    def exact(self) -> bool:
        return self.family.has_units and self.state.deviance < _EXACT * len(self.problem)

    @property
    def information(self) -> float:
        """That of an average row, on the scale of the penalties."""
        return self.state.information / self.problem.observations

    @cached_property
    def root(self) -> Floats:
        """The root of the information in each row."""
        return self._root(slice(None))

    def searched(self, *kinds: str) -> list[Piece]:
        """The terms that the search chose: all of them, or those of some kinds."""
        kinds = kinds or ("linear", "curve", "ridge")
        return [piece for piece in self.pieces if piece.origin == SEARCHED and piece.kind in kinds]

    def over_blocks(self, work: Callable[[slice, Floats, Floats], Result]) -> Iterable[Result]:
        """``work(rows, features, root of the information)`` for each block of rows."""
        problem, layout = self.problem, self.layout

        def block(rows: slice) -> Result:
            return work(rows, Panel(problem, rows, layout).features(layout.theta), self._root(rows))

        return problem.map(block, problem.blocks)

    def _root(self, rows: slice) -> Floats:
        root = self.family.working(self.problem.y[rows], self.state.link[rows]).root
        return self.problem.weigh(root, rows)
