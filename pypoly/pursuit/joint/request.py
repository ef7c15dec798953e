"""What is asked of the joint method, and the limits of what it will try."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from pypoly.errors import ArgumentError, DataError
from pypoly.pursuit.joint.families import Family
from pypoly.pursuit.terms import Sample

MOST_PREDICTORS = 500
_MOST_RIDGES = 8  # unless more are asked for
_OVERSHOOT = 2  # ridges fitted beyond a given number, and then pruned
_MOST_RESPONSES = 100
_MOST_PARAMETERS = 5000  # each step factorises a matrix of about this order


class Fixed(Protocol):
    """A term that the formula fixes."""

    @property
    def kind(self) -> str: ...
    @property
    def columns(self) -> tuple[int, ...]: ...
    @property
    def shape(self) -> str | None: ...
    @property
    def label(self) -> str: ...


@dataclass(frozen=True)
class Request:
    """See `fit_joint`."""

    family: Family
    fixed: Sequence[Fixed]
    free: tuple[int, ...]
    nterms: int | None
    max_terms: int | None
    average: int | None
    seed: int
    n_jobs: int | None
    progress: bool | None
    cov_type: str
    maxlags: int | None
    inference: bool

    @property
    def searches(self) -> bool:
        return bool(self.free) and self.nterms != 0

    @property
    def most_ridges(self) -> int:
        return most_terms(self.nterms, self.max_terms)

    def check(self, sample: Sample) -> None:
        """Refuse what cannot be fitted, before any work is done."""
        (n, p), q = sample.x.shape, sample.y.shape[1]
        check_size(n, p, q)
        if self.nterms and not self.free:
            raise ArgumentError(
                f"nterms={self.nterms} counts the terms to search for, but the formula has no bare "
                "predictors to search"
            )
        for term in self.fixed:
            if term.shape and q > 1:
                raise ArgumentError(f"the shape of {term.label} needs a single response")
        if self.fixed and len(self.free) > MOST_PREDICTORS:
            raise DataError(
                f"a formula with fixed terms takes at most {MOST_PREDICTORS} predictors"
            )
        given = sum(
            len(t.columns) * q if t.kind == "linear" else len(t.columns) + q + 15
            for t in self.fixed
        )
        if given > _MOST_PARAMETERS:
            raise DataError(
                f"the fixed terms have {given:,} parameters; the limit is {_MOST_PARAMETERS:,}"
            )
        allowed = (_MOST_PARAMETERS - given) // (min(len(self.free), n - 1) + q + 15)
        if self.searches and self.most_ridges > allowed:
            raise DataError(
                f'method="joint" can fit at most {allowed} terms to so many predictors and '
                f"responses, but the search would go to {self.most_ridges}: "
                "lower nterms or max_terms"
            )


def most_terms(nterms: int | None, max_terms: int | None) -> int:
    """The number of ridges beyond which the search does not go."""
    return max_terms or (_MOST_RIDGES if nterms is None else nterms + _OVERSHOOT)


def check_size(rows: int, predictors: int, responses: int) -> None:
    """Refuse a design that is too large."""
    if min(predictors, rows - 1) > MOST_PREDICTORS:
        raise DataError(
            f'method="joint" takes at most {MOST_PREDICTORS} predictors, unless there are no more '
            f"rows than that, but there are {predictors:,}"
        )
    if responses > _MOST_RESPONSES:
        raise DataError(
            f'method="joint" takes at most {_MOST_RESPONSES} responses, not {responses:,}'
        )
