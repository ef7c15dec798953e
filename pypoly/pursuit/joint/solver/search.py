"""Choose the terms. Ridges are grown on an additive model, and also from nothing."""

from dataclasses import dataclass

import numpy as np

from pypoly._core.types import Floats, Ints
from pypoly.pursuit.joint.solver import additive
from pypoly.pursuit.joint.solver.evidence import Judged, best
from pypoly.pursuit.joint.solver.model import Model
from pypoly.pursuit.joint.solver.revise import enriched, refit, with_ridge

_MOST_SLOPES = 2400  # in the straight terms; beyond it, only ridges are tried
_CATCH_UP = 4  # ridges alone are given up when so many more like the last would not win


@dataclass(frozen=True)
class Brief:
    """What is left to the search."""

    columns: Ints  # for straight terms and curves
    ridge_columns: Ints
    loadings: Floats  # a straight term is tried along each
    curves: bool  # whether the columns are predictors, and so may have curves
    wanted: int | None  # the number of ridges, if it is given
    ridges: int  # the most to try
    terms: int | None  # the most of all kinds


class TermSearch:
    """Fits models around the best one."""

    def __init__(self, brief: Brief, rng: np.random.Generator) -> None:
        self.brief, self.rng = brief, rng

    def run(self, base: Model, resumed: bool = False) -> list[Judged]:
        """The models to choose from. `base` has the fixed terms, and any that are `resumed`."""
        brief, start = self.brief, Judged(base)
        if not len(brief.columns) or (base.exact and not brief.wanted):
            return [start]
        if brief.wanted:
            return [one for one in self._grow(start, 0) if one.model.searched()]
        found, turns = [start], len(brief.ridge_columns) > 1
        if len(brief.columns) * len(brief.loadings) <= _MOST_SLOPES:
            found.append(Judged(model := additive.with_lines(base, brief.columns, brief.loadings)))
            if brief.curves and not model.exact:
                model = additive.with_curves(model, brief.columns, brief.loadings[0], resumed)
                found.append(enriched(self._pruned(model)))
            found += self._grow(found[-1], 1)[1:] if turns else []
        if turns and not base.searched():
            found += self._grow(start, 2, best(found))[1:]
        return [one for one in found if len(one.model.searched()) <= (brief.terms or np.inf)]

    def choose(self, found: list[Judged]) -> Judged:
        """The model of the wanted size, or else the best."""
        wanted = [one for one in found if len(one.model.searched()) == self.brief.wanted]
        return best(wanted or found)

    def _grow(self, start: Judged, patience: int, rival: Judged | None = None) -> list[Judged]:
        """Add ridges until `patience` of them bring no gain, then take the weakest out again."""
        wanted, last = self.brief.wanted, start
        first = top = size = len(start.model.searched("ridge"))
        path = {size: start}
        while size < self.brief.ridges and (
            wanted or (size < top + patience and not last.model.exact)
        ):
            size, before = size + 1, last
            grown = with_ridge(last.model, self.brief.ridge_columns, self.rng)
            last = path[size] = self._pruned(grown)
            if last.gain(path[top]) > 0:
                last = path[top := size] = enriched(last)
            if rival and size > 1 and rival.gain(last) > _CATCH_UP * max(last.gain(before), 3):
                return list(path.values())
        while size > max(wanted or top - 1, first, 1):
            size, pruned = size - 1, self._drop_ridge(last.model)
            last = path[size] = pruned if pruned.gain(path[size]) > 0 else path[size]
            top = size if last.gain(path[top]) > 0 else top
        return list(path.values())

    def _drop_ridge(self, model: Model) -> Judged:
        quick = [
            refit(model, [piece for piece in model.pieces if piece is not ridge], steps=1, held=1)
            for ridge in model.searched("ridge")
        ]
        return self._pruned(refit(model, min(quick, key=lambda one: one.misfit).pieces))

    def _pruned(self, model: Model) -> Judged:
        """The model without the curves and straight terms that do not pay."""
        judged, terms = Judged(model), self.brief.terms
        keep = None if terms is None else max(terms - len(model.searched("ridge", "linear")), 0)
        for _ in range(3):
            if not (weak := judged.weak(keep)):
                break
            judged = Judged(additive.without(judged.model, weak))
        return judged
