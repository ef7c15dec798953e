"""Standardised rows, and one pass over them: the likelihood to second order."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pypoly._core.types import Floats, Ints
from pypoly.pursuit.joint import layout as jacobian
from pypoly.pursuit.joint.families import Family
from pypoly.pursuit.joint.layout import Layout

_BLOCK = 4096  # rows whose features stay in the cache
_KEPT_CELLS = 1 << 23  # features are kept from pass to pass if there are no more
Mapper = Callable[..., Iterable[Any]]


@dataclass(frozen=True)
class Problem:
    """What the terms are fitted to."""

    z: Floats  # predictors × rows; perhaps in single precision
    y: Floats  # rows × responses, whose noise is taken as independent
    weight: Floats
    offset: Floats | None
    groups: Ints | None
    copies: bool  # whether a row of weight 2 is two independent rows
    dispersed: bool  # whether the dispersion is estimated
    correlation: Floats  # of the predictors; a direction w is held at w′Cw = 1
    responses: float  # how many independent responses `y` is worth
    map: Mapper = map  # runs blocks of rows, perhaps in threads

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Any) -> "Problem":
        """Some of the rows."""
        return replace(
            self,
            z=np.ascontiguousarray(self.z[:, rows]),
            y=self.y[rows],
            weight=self.weight[rows],
            offset=None if self.offset is None else self.offset[rows],
            groups=None if self.groups is None else self.groups[rows],
        )

    def weigh(self, root: Floats, rows: slice) -> Floats:
        """A family's root of the information in some rows, times that of their weights."""
        weight = np.sqrt(self.weight[rows])
        return root * (weight if root.ndim == 1 else weight[:, None])

    def thinned(self, most: int) -> "Problem":
        """At most so many rows, evenly spaced."""
        step = -(-len(self) // most)
        return self if step == 1 else self.take(slice(step // 2, None, step))

    def covering(self, most: int) -> "Problem":
        """About so many rows: evenly spaced ones, and those at which a predictor is extreme.

        So a rare category is among them, and knots that are placed on them span all the rows.
        """
        if len(self) <= most:
            return self
        kept, step = np.zeros(len(self), bool), -(-len(self) // most)
        kept[step // 2 :: step] = kept[self._extremes] = True
        return self.take(kept)

    @cached_property
    def _extremes(self) -> Ints:
        return np.r_[self.z.argmin(axis=1), self.z.argmax(axis=1), self.y.argmax(axis=0)]

    @cached_property
    def observations(self) -> float:
        return (float(self.weight.sum()) if self.copies else len(self)) * self.responses

    @cached_property
    def blocks(self) -> list[slice]:
        count = -(-len(self) // _BLOCK)
        return [slice(len(self) * k // count, len(self) * (k + 1) // count) for k in range(count)]


class Pass(NamedTuple):
    """The weighted likelihood at some parameters."""

    deviance: float
    pearson: float
    gradient: Floats  # of minus half the deviance
    gram: Floats
    link: Floats  # rows × responses, with the offset
    score: Floats  # rows × responses

    @property
    def information(self) -> float:
        """That about the intercepts, which are the first parameters."""
        return float(self.gram.diagonal()[: self.link.shape[1]].sum())


class Panel:
    """The features of some terms at a block of rows. It can keep what does not change."""

    def __init__(self, problem: Problem, rows: slice, layout: Layout, keep: bool = False) -> None:
        self.problem, self.rows, self.layout = problem, rows, layout
        self.keeps = keep and len(problem) * layout.size <= _KEPT_CELLS
        self._features: Floats | None = None
        self._root = self._gram = np.empty(0)

    def features(self, theta: Floats) -> Floats:
        z = self.problem.z[:, self.rows].astype(float, copy=False)
        features = self.layout.features(z, theta, self._features)
        self._features = features if self.keeps else None
        return features

    def sweep(self, family: Family, theta: Floats, shares: Floats, bar: float) -> Pass | None:
        """The pass over these rows; None if their deviance is above `bar`."""
        problem, rows, features = self.problem, self.rows, self.features(theta)
        link, weight = self.layout.link(features, theta, shares), problem.weight[rows]
        if problem.offset is not None:
            link += problem.offset[rows, None]
        deviance, score, root = family.working(problem.y[rows], link)
        if not (total := float(weight @ deviance)) <= bar:
            return None
        pearson = weight @ (score[:, 0] / root) ** 2 if score.shape[1] == 1 else total
        score = score * weight[:, None]
        gradient = np.sum(features @ score * shares, axis=1)
        gram = self._information(features, shares, problem.weigh(root, rows))
        return Pass(total, float(pearson), gradient, gram, link, score)

    def _information(self, features: Floats, shares: Floats, root: Floats) -> Floats:
        still = self.layout.still
        if 2 * still > len(shares) and shares.shape[1] == 1 and np.array_equal(root, self._root):
            gram = self._gram.copy()
            gram[still:] = (features[still:] * root**2) @ features.T
            gram[:, still:] = gram[still:].T
            return gram
        gram = jacobian.gram(features, shares, root)
        if self.keeps:
            self._root, self._gram = root, gram
        return gram


def sweep(panels: list[Panel], family: Family, theta: Floats, bar: float = np.inf) -> Pass | None:
    """The pass over all rows; None if their deviance is above `bar`."""
    shares = panels[0].layout.shares(theta)
    if len(panels) == 1:
        return panels[0].sweep(family, theta, shares, bar)
    sums: list[Any] = [0.0] * 4
    links, scores = [], []
    for part in panels[0].problem.map(
        lambda panel: panel.sweep(family, theta, shares, bar), panels
    ):
        if part is None:
            return None
        sums = [total + more for total, more in zip(sums, part, strict=False)]
        links.append(part.link)
        scores.append(part.score)
    return Pass._make([*sums, np.vstack(links), np.vstack(scores)]) if sums[0] <= bar else None
