"""Choose the terms. Ridges are grown from nothing, and from a straight term with curves."""

from dataclasses import dataclass, replace

import numpy as np

from pypoly._core.types import Floats, Ints
from pypoly.pursuit.joint.solver.evidence import Judged
from pypoly.pursuit.joint.solver.newton import Model, refine
from pypoly.pursuit.joint.solver.revise import enriched, refit, with_ridge
from pypoly.pursuit.joint.terms import making
from pypoly.pursuit.joint.terms.base import SEARCHED, Piece, Prior
from pypoly.pursuit.joint.terms.smooth import Smooth
from pypoly.pursuit.joint.terms.straight import Straight
from pypoly.pursuit.joint.tune import T

_ADDITIVE_PARAMETERS = 600  # at most, in the straight terms and curves that the search starts from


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
    lenient: bool = False


def searched(model: Model, *kinds: str) -> list[Piece]:
    """The terms that the search chose: all of them, or those of some kinds."""
    kinds = kinds or ("linear", "curve", "ridge")
    return [piece for piece in model.pieces if piece.origin == SEARCHED and piece.kind in kinds]


def best(models: list[Judged]) -> Judged:
    """The winner, when each model in turn challenges the best of the simpler ones."""
    winner, *rest = sorted(models, key=lambda judged: judged.model.edf)
    for challenger in rest:
        if challenger.gain(winner) > 0:
            winner = challenger
    return winner


class Search:
    """Fits models around the best one, from a `base` that has the formula's fixed terms."""

    def __init__(self, brief: Brief, rng: np.random.Generator) -> None:
        self.brief, self.rng = brief, rng

    def run(self, base: Model) -> list[Judged]:
        """Every model that was worth keeping."""
        brief, start = self.brief, Judged(base)
        if not len(brief.columns) or brief.wanted == 0 or base.exact and not brief.wanted:
            return [start]
        if brief.wanted:
            return self.grow(start, 0)[1:] or [start]
        found, fresh = [start], not searched(base)
        if T.pathB and len(brief.columns) * len(brief.loadings) <= 4 * _ADDITIVE_PARAMETERS:
            found += self._additive(base)
            if len(brief.ridge_columns) > 1:
                found += self.grow(found[-1], T.patB)[1:]
        if T.pathA and fresh and len(brief.ridge_columns) > 1:
            found += self.grow(start, T.patA, best(found))[1:]
        return [one for one in found if len(searched(one.model)) <= (brief.terms or np.inf)]

    def choose(self, found: list[Judged]) -> Judged:
        """The model of the wanted size, or else the best."""
        wanted = self.brief.wanted
        if wanted and len(self.brief.columns):
            found = [one for one in found if len(searched(one.model)) == wanted]
        return best(found)

    def grow(self, start: Judged, patience: int, rival: Judged | None = None) -> list[Judged]:
        """Add ridges until `patience` of them bring no gain, and then take the weakest out again."""
        brief, last = self.brief, start
        path = {(size := len(searched(start.model, "ridge"))): start}
        first = top = size
        while size < brief.ridges and (brief.wanted or size < top + patience):
            if last.model.exact and not brief.wanted:
                break
            before = last
            last = path[size := size + 1] = self._tidy(self._add_ridge(last.model))
            if (gain := last.gain(path[top])) > 0:
                top = size
            elif gain < -T.giveup and not brief.wanted:
                break
            if rival and size > 1 and rival.gain(last) > T.rival * max(last.gain(before), 3):
                return list(path.values())
        while size > max(brief.wanted or (top - T.back), first, 1):
            size, last = size - 1, self._drop_ridge(last.model)
            if last.gain(path[size]) > 0:
                path[size] = last
            last = path[size]
            if not brief.wanted and last is not path[top] and last.gain(path[top]) > 0:
                top = size
        return list(path.values())

    def _additive(self, base: Model) -> list[Judged]:
        """The model with straight terms, and then with the curves that it needs too."""
        brief, z = self.brief, base.problem.z
        curved = [piece.columns[0] for piece in searched(base, "curve")]
        plain = np.setdiff1d(brief.columns, curved)
        columns = plain if len(brief.loadings) == 1 else brief.columns
        lines = [making.straight(columns, way, base.information) for way in brief.loadings]
        others = [piece for piece in base.pieces if piece not in searched(base, "linear")]
        linear = Judged(refit(base, others + lines * bool(len(columns))))
        model, room = linear.model, _ADDITIVE_PARAMETERS // (T.count + 2 * len(brief.loadings))
        bendy = [j for j in plain.tolist() if ((z[j] > z[j].min()) & (z[j] < z[j].max())).any()]
        if not (bendy and brief.curves) or model.exact:
            return [linear]
        curves = [making.curve(z, j, brief.loadings[0], model.information, T.count) for j in bendy]
        if len(curves) > room or len(brief.loadings) > 1:
            curves = _aimed(model, curves)[:room]
        pieces = _with_curves(model, curves)
        return [linear, self._tidy(refit(model, pieces, held=int(len(brief.loadings) > 1)))]

    def _add_ridge(self, model: Model) -> Model:
        return with_ridge(model, self.brief.ridge_columns, self.rng)

    def _drop_ridge(self, model: Model) -> Judged:
        fields = [
            [piece for piece in model.pieces if piece is not ridge]
            for ridge in searched(model, "ridge")
        ]
        quick = [refit(model, pieces, steps=1, held=1) for pieces in fields]
        return self._tidy(refit(model, min(quick, key=lambda one: one.misfit).pieces))

    def _tidy(self, model: Model) -> Judged:
        """Take out the curves and straight terms that do not pay; refine those that are cramped."""
        judged, terms = Judged(model), self.brief.terms
        keep = None if terms is None else max(terms - len(searched(model, "ridge", "linear")), 0)
        for _ in range(3):
            if not searched(judged.model, "curve", "linear") or not (weak := judged.weak(keep)):
                break
            judged = Judged(refit(model, _without(judged.model, weak)))
        return enriched(judged)


def _aimed(model: Model, curves: list[Smooth]) -> list[Smooth]:
    """The curves with the loadings that the residuals favour, the most promising first."""
    ranked = []
    for curve in curves:
        features = curve.basis.features(curve.project(model.problem.z))[curve.basis.sloped :]
        pull = features @ model.state.score / np.arange(1, len(features) + 1)[:, None] ** 0.5
        _, sizes, loadings = np.linalg.svd(pull, full_matrices=False)
        theta = np.r_[curve.theta[: curve.linear], loadings[0]][: len(curve.theta)]
        ranked.append((-sizes[0], len(ranked), replace(curve, theta=theta)))
    return [curve for *_, curve in sorted(ranked)]


def _with_curves(model: Model, curves: list[Smooth]) -> list[Piece]:
    """The model's terms and the curves, which take their slopes over from the straight term."""
    if not curves[0].basis.sloped:
        return [*model.pieces, *curves]
    (line,), pieces = searched(model, "linear"), []
    where = {column: k for k, column in enumerate(line.columns.tolist())}
    for curve in curves:
        k = where.pop(int(curve.columns[0]))
        theta, weight = curve.theta.copy(), curve.prior.weight.copy()
        theta[0], weight[0] = line.theta[k], line.prior.weight[k]
        pieces.append(curve.with_state(theta, weight))
    rest = list(where.values())
    others = [piece for piece in model.pieces if piece is not line]
    return [*others, *_line(line.columns[rest], line.theta[rest], line.prior.weight[rest]), *pieces]


def _without(model: Model, weak: list[Piece]) -> list[Piece]:
    """The model's other terms. A curve leaves its slope to the straight term."""
    kept = [piece for piece in model.pieces if piece not in weak]
    sloped = [piece for piece in weak if isinstance(piece, Smooth) and piece.basis.sloped]
    if not sloped:
        return kept
    lines = searched(model, "linear")
    parts = [
        (p.columns, p.theta[: len(p.columns)], p.prior.weight[: len(p.columns)])
        for p in lines + sloped
    ]
    return [p for p in kept if p not in lines] + _line(
        *map(np.concatenate, zip(*parts, strict=True))
    )


def _line(columns: Ints, theta: Floats, weight: Floats) -> list[Piece]:
    if not len(columns):
        return []
    return [making.straight(columns, np.ones(1), 1.0).with_state(theta, weight)]
