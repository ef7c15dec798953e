"""Where the search begins: a fixed order of starts, the informed ones first."""

from typing import NamedTuple

import numpy as np

from pypoly._core.types import Floats
from pypoly.components.least_squares import algebraic
from pypoly.components.least_squares.descent import ScoreProblem
from pypoly.components.linalg import polar

_NEIGHBOURS = 7
_LANDMARKS = 55
_TURNS = 24


class Start(NamedTuple):
    """Rough scores, and the data to fit them to before the real ones, if any."""

    scores: Floats
    rehearsal: Floats | None = None


class Starts:
    """The starts for one problem. Each depends only on its number and on `seed`."""

    def __init__(self, problem: ScoreProblem, seed: int, given: Floats | None = None) -> None:
        self.problem, self.seed = problem, seed
        (q, self.p), y = problem.powers.shape, problem.y
        intercept = not problem.powers[0].any()
        left, values, _ = polar(y - y.mean(axis=0) * intercept)
        rank = max(self.p, min(q - intercept, np.count_nonzero(values > 1e-13 * values[0])))
        self.whitened, self.sizes = left[:, :rank] * np.sqrt(len(y)), values[:rank]
        self.given = [] if given is None else [Start(given)]
        self.informed = [self._principal, self._whitened_geodesic, self._geodesic]
        if algebraic.applies(self.whitened.shape, problem.powers):
            self.informed.insert(0, self._algebraic)

    def make(self, number: int) -> Start:
        if number < len(self.given):
            return self.given[number]
        number -= len(self.given)
        rng = np.random.default_rng([self.seed, number])
        start = (
            self.informed[number]() if number < len(self.informed) else self._random(number, rng)
        )
        return self._turned(start, rng)

    def turned(self, scores: Floats) -> Floats:
        """Other rough scores, in the rotation that suits the pattern."""
        return self._turned(Start(scores), np.random.default_rng(self.seed)).scores

    def _algebraic(self) -> Start:
        return Start(algebraic.algebraic_scores(self.whitened, self.problem.powers))

    def _principal(self) -> Start:
        return Start(self.whitened[:, : self.p])

    def _geodesic(self) -> Start:
        return Start(_isomap(self.problem.y, self.p, _NEIGHBOURS))

    def _whitened_geodesic(self, neighbours: int = _NEIGHBOURS) -> Start:
        return Start(_isomap(self.whitened, self.p, neighbours), self._rehearsal())

    def _random(self, number: int, rng: np.random.Generator) -> Start:
        if number % 5 == 0:
            return self._whitened_geodesic(int(rng.integers(3, 3 * _NEIGHBOURS)))
        mixture = rng.standard_normal((len(self.sizes), self.p))
        if number % 2:
            return Start(self.whitened @ mixture, self._rehearsal())
        return Start(self.whitened @ (mixture * np.sqrt(self.sizes)[:, None]))

    def _rehearsal(self) -> Floats:
        """The data with every direction equally long, which opens up tight folds."""
        return self.whitened / np.sqrt(len(self.sizes))

    def _turned(self, start: Start, rng: np.random.Generator) -> Start:
        """The best of several rotations, for a pattern that tells them apart."""
        if self.problem.symmetry.rotates:
            return start
        problem = self.problem if start.rehearsal is None else self.problem.on(start.rehearsal)
        scores = polar(start.scores).orthonormal
        turns = [np.eye(self.p), *np.linalg.qr(rng.standard_normal((_TURNS, self.p, self.p)))[0]]
        fits = filter(None, (problem.at(scores @ turn) for turn in turns))
        best = min(fits, key=lambda fit: fit.loss, default=None)
        return start if best is None else start._replace(scores=best.x)


def _isomap(y: Floats, p: int, neighbours: int) -> Floats:
    """Isomap: classical scaling of the distances to some rows, along a graph of neighbours."""
    from scipy.sparse import csgraph, csr_array
    from scipy.spatial.distance import cdist

    n, count = len(y), min(neighbours + 1, len(y))
    distances = cdist(y, y) + 1e-12  # to csgraph, a distance of 0 is no edge
    linked = np.zeros((n, n), dtype=bool)
    linked[np.arange(n)[:, None], distances.argpartition(count - 1, axis=1)[:, :count]] = True
    if csgraph.connected_components(csr_array(linked), directed=False)[0] > 1:
        linked |= csgraph.minimum_spanning_tree(csr_array(distances)).toarray() > 0
    landmarks = np.arange(0, n, max(1, n // max(_LANDMARKS, 4 * p)))
    graph = csr_array(distances * linked)
    squares = csgraph.dijkstra(graph, directed=False, indices=landmarks).T ** 2
    squares -= squares.mean(axis=1, keepdims=True)
    squares -= squares[landmarks].mean(axis=0)
    return -squares @ np.linalg.eigh(squares[landmarks])[1][:, :p]
