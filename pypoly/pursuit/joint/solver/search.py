"""Choose the terms. Ridges are grown on an additive model, and also from nothing."""

from dataclasses import dataclass

import numpy as np

from pypoly._core.types import Floats, Ints
from pypoly.pursuit.joint.solver import additive
from pypoly.pursuit.joint.solver.evidence import Judged, best
from pypoly.pursuit.joint.solver.model import Model
from pypoly.pursuit.joint.solver.revise import enriched, refit, with_ridge

_MOST_SLOPES = 2400  # in the straight terms; beyond it, only ridges are tried
_FEW_COLUMNS = 5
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
            found += self._additive(base, brief.columns, resumed)
            found += self._grow(found[-1], 1)[1:] if turns else []
        if turns and not base.searched():
            found += self._grow(start, 2, best(found))[1:]
        if best(found) is start and not resumed and len(few := self._strongest(start)):
            found += self._additive(base, few, resumed)
        return [one for one in found if len(one.model.searched()) <= (brief.terms or np.inf)]

    def choose(self, found: list[Judged]) -> Judged:
        """The model of the wanted size, or else the best."""
        wanted = [one for one in found if len(one.model.searched()) == self.brief.wanted]
        return best(wanted or found)

    def _additive(self, base: Model, columns: Ints, screen: bool) -> list[Judged]:
        """The model with slopes for some columns, and then with the curves that pay too."""
        lined = additive.with_lines(base, columns, self.brief.loadings)
        if lined.exact or not self.brief.curves:
            return [Judged(lined)]
        curved = additive.with_curves(lined, columns, self.brief.loadings[0], screen)
        return [Judged(lined), enriched(self._pruned(curved))]

    def _strongest(self, start: Judged) -> Ints:
        """Columns whose slopes pay for having been picked, each in its turn.

        Among many useless columns, or rare levels, a few clear ones can be lost in the crowd.
        """
        columns, last, picked = self.brief.columns, start, np.zeros(0, np.int64)
        while len(picked) < min(_FEW_COLUMNS, len(columns) - 1):
            pull = np.linalg.norm(start.model.problem.z[columns] @ last.model.state.score, axis=1)
            more = np.union1d(picked, columns[pull.argmax()])
            model = Judged(additive.with_lines(start.model, more, self.brief.loadings))
            if model.gain(last) < 2 * np.log(len(columns)):
                break
            last, picked = model, more
        return picked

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
