"""The priors of all terms together, and their estimation by marginal likelihood."""

import numpy as np

from pypoly._core.types import Floats
from pypoly.pursuit.joint.layout import Layout
from pypoly.pursuit.joint.solver.problem import Problem
from pypoly.pursuit.joint.terms.base import Piece, Pool, Prior

_STIFFNESS = 1e3  # of the spring that holds a length, relative to all else that acts on it
_LARGEST_CHANGE = 10.0  # of a penalty in one update
# The observations' worth of belief that a pool's members share one variance.
_BELIEF = {Pool.HELD: 0.0, Pool.NONE: 0.0, Pool.SLOPES: 1.0, Pool.CURVES: 0.3, Pool.DIRECTION: 1.0}
# A precision that every parameter of log-odds has at least, so that separated classes keep finite
# ones. It grows with the square of the number of contrasts, since small classes separate by chance.
_ODDS_PRECISION, _MOST_ODDS_PRECISION = 0.025, 0.6


class Priors:
    """The penalties on the parameters of a layout. `update` changes them."""

    def __init__(self, layout: Layout, problem: Problem, categorical: bool) -> None:
        priors = [piece.prior for piece in layout.pieces if piece.prior is not None]
        self.layout, self._counts = layout, [len(prior.weight) for prior in priors]
        self.roughness, self.weight, pool = Prior.joined(*priors)
        self.penalised = self.roughness.any(axis=0)
        self.spheres = [
            (slice(place.start + own.start, place.start + own.stop), metric)
            for piece, place in layout.moving
            for own, metric in piece.spheres(problem.correlation)
        ]
        self.hyperprior = 0.0  # −2 log prior of the pooled penalties
        owner = np.repeat(np.arange(len(priors)), self._counts)
        self._pool, self._held = pool + owner * (pool == Pool.DIRECTION), pool == Pool.HELD
        self._belief = np.array([_BELIEF[kind] for kind in Pool])[pool]
        self._members = np.bincount(self._pool)[self._pool]
        least = min(_ODDS_PRECISION * problem.responses**2, _MOST_ODDS_PRECISION) * categorical
        self._floor = least * self.roughness[~self._held].any(axis=0)
        self.precision = self.weight @ self.roughness + self._floor

    def matrix(self, gram: Floats, theta: Floats) -> tuple[Floats, float]:
        """The Gram matrix plus the penalties and springs; and the log determinant of those."""
        hessian, diagonal = gram.copy(), gram.diagonal()
        # Collinear parameters may have nothing else. It slows their steps, but biases nothing.
        precision = np.maximum(self.precision, 1e-12 * diagonal + 1e-16 * diagonal[0])
        hessian.flat[:: len(theta) + 1] += precision
        log_determinant = np.log(precision[self.penalised]).sum()
        for place, metric in self.spheres:
            normal = metric @ theta[place]
            stiffness = _STIFFNESS * hessian.diagonal()[place].sum()
            hessian[place, place] += stiffness * normal * normal[:, None]
            log_determinant += np.log1p(stiffness * (normal / precision[place]) @ normal)
        return hessian, float(log_determinant)

    def normalised(self, theta: Floats) -> Floats:
        """`theta`, overwritten with its fixed lengths restored."""
        for place, metric in self.spheres:
            theta[place] /= np.sqrt(theta[place] @ metric @ theta[place])
        return theta

    def penalty(self, theta: Floats) -> float:
        return float(self.precision @ theta**2)

    def update(self, theta: Floats, determined: Floats, dispersion: float, total: float) -> None:
        """Take a Fellner–Schall step, given `total`, the information in all the rows.

        Pooled variances are drawn to their harmonic mean, which a few large ones hardly move.
        """
        pool, belief = self._pool, self._belief
        count = self.weight * (self.roughness @ (determined / np.maximum(self.precision, 1e-300)))
        squares, variance = self.roughness @ theta**2, dispersion / self.weight
        for _ in range(2):
            common = self._members / np.bincount(pool, 1 / variance)[pool]
            variance = (squares + belief * common + 1e-200) / (count + belief + 1e-100)
        ratio = common / variance
        self.hyperprior = float(belief @ (ratio - 1 - np.log(ratio + 1e-300)))
        change = np.clip(dispersion / variance / self.weight, 1 / _LARGEST_CHANGE, _LARGEST_CHANGE)
        weight = np.clip(self.weight * change, 1e-11 * total, 1e7 * total)
        self.weight = np.where(self._held, self.weight, weight)
        self.precision = self.weight @ self.roughness + self._floor

    def pieces(self, theta: Floats) -> tuple[Piece, ...]:
        """The layout's terms, at `theta` and with these penalties."""
        weights = np.split(self.weight, np.cumsum(self._counts)[:-1])
        return tuple(
            piece.with_state(theta[place], weight)
            for (piece, place), weight in zip(self.layout, weights, strict=True)
        )
