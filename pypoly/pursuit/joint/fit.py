"""What the joint method returns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pypoly._core.types import Floats
from pypoly.io.schema import record
from pypoly.pursuit.joint import splines
from pypoly.pursuit.joint.families import Family
from pypoly.pursuit.joint.inference.posterior import Posterior
from pypoly.pursuit.terms import Fit, Term


@record("ranked-term")
@dataclass(frozen=True)
class RankedTerm(Term):
    """A term of an average whose direction is in the predictors' smoothed ranks."""


@record("joint-fit")
@dataclass(frozen=True)
class JointFit(Fit):
    """A fit by the joint method. `predict` is on the scale of the link, without the offset."""

    family: Family
    kinds: tuple[str, ...]  # of each term: "linear", "curve" or "ridge"
    origins: tuple[int, ...]  # which fixed term of the formula each is, or -1
    criteria: dict[int, float]  # by number of terms: how much worse than the chosen model
    ranks: tuple[Floats, ...]  # each predictor's breaks, for ranked terms; see `smoothed_ranks`
    posterior: Posterior | None  # of an average, that of a single fit to all the rows

    def __post_init__(self) -> None:
        super().__post_init__()
        if not len(self.terms) == len(self.kinds) == len(self.origins):
            raise ValueError("each term needs a kind and an origin")
        if self.posterior and self.terms:
            found = self.posterior.centre.shape, self.posterior.shift.shape
            if found != (self.terms[0].direction.shape, self.yb.shape):
                raise ValueError("the posterior does not match the terms")

    def mean(self, x: Floats, offset: Floats | None = None) -> Floats:
        return self.family.mean(super().mean(x, offset))

    def projections(self, x: Floats) -> Floats:
        projections = super().projections(x)
        if ranked := [m for m, term in enumerate(self.terms) if isinstance(term, RankedTerm)]:
            ranks = np.array(list(map(smoothed_ranks, x.T, self.ranks)))
            projections[ranked] = np.array([self.terms[m].direction for m in ranked]) @ ranks
        return projections

    def only(self, terms: Sequence[int]) -> Self:
        """The fit with just the terms at some positions."""
        return replace(
            self,
            terms=tuple(self.terms[m] for m in terms),
            kinds=tuple(self.kinds[m] for m in terms),
            origins=tuple(self.origins[m] for m in terms),
        )


def smoothed_ranks(values: Floats, breaks: Floats) -> Floats:
    """Values on a scale from 0 to 1 on which the breaks are even. With none, the values."""
    if not len(breaks):
        return values
    return splines.place(np.clip(values, breaks[0], breaks[-1]), breaks, 4)[0]
