"""The priors of all terms together, and their estimation by marginal likelihood."""

import numpy as np

from pypoly._core.types import Floats
from pypoly.pursuit.joint.layout import Layout
from pypoly.pursuit.joint.solver.problem import Problem
from pypoly.pursuit.joint.terms.base import Piece, Pool, Prior
from pypoly.pursuit.joint.tune import T

_STIFFNESS = 1e3  # of the spring that holds a length, relative to all else that acts on it
_LARGEST_CHANGE = 10.0  # of a penalty in one update
_LEAST_ODDS_PRECISION = 0.01  # keeps the log-odds of separated classes finite


class Priors:
    """The penalties on the parameters of a layout. `update` changes them."""

    def __init__(self, layout: Layout, problem: Problem, bounded: bool) -> None:
        priors = [piece.prior for piece in layout.pieces if piece.prior is not None]
        self.layout, self._counts = layout, [len(prior.weight) for prior in priors]
        self.roughness, self.weight, pool = Prior.joined(*priors)
        self.pool = pool
        self.penalised = self.roughness.any(axis=0)
        self.spheres = [
            (slice(place.start + own.start, place.start + own.stop), metric)
            for piece, place in layout.moving
            for own, metric in piece.spheres(problem.correlation)
        ]
        self.hyperprior = 0.0  # −2 log prior of the pooled penalties
        owner = np.repeat(np.arange(len(priors)), self._counts)
        self._pool, self._held = pool + owner * (pool == Pool.DIRECTION), pool == Pool.HELD
        # The observations' worth of belief that a pool's members share one variance.
        self._belief = np.array([0, 0, T.nu_slope, T.nu_curve, T.nu_dir])[pool]
        self._floor = self.roughness[~self._held].any(axis=0) * (
            _LEAST_ODDS_PRECISION if bounded else 0
        )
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

    def determined(self, inverse: Floats) -> Floats:
        """How far each parameter is set by the data or a spring, and not by its prior."""
        return np.maximum(1 - self.precision * inverse.diagonal(), 0.0)

    def update(self, theta: Floats, determined: Floats, dispersion: float, total: float) -> None:
        """Take a Fellner–Schall step, given `total`, the information in all the rows."""
        pool, belief = self._pool, self._belief
        count = self.weight * (self.roughness @ (determined / np.maximum(self.precision, 1e-300)))
        squares = self.roughness @ theta**2
        common = (np.bincount(pool, squares + 1e-100) / (np.bincount(pool, count) + 1e-100))[pool]
        variance = (squares + belief * common + 1e-200) / (count + belief + 1e-100)
        if T.harm:
            hp = (pool == Pool.CURVES) | ((pool == Pool.SLOPES) & (T.harm > 1)) | (T.harm > 2)
            for _ in range(2):
                common = np.where(
                    hp,
                    np.exp(
                        np.bincount(pool, np.log(dispersion / self.weight if _ == 0 else variance))
                        / np.maximum(np.bincount(pool), 1)
                    )[pool],
                    common,
                )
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
