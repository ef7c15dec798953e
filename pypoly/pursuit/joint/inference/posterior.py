"""What a fit keeps so that it can give standard errors, for any rows and after loading."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pypoly._core.moments import weighted_mean
from pypoly._core.types import Bools, Floats, Ints
from pypoly.io.schema import record
from pypoly.pursuit.joint.inference.noise import Unevenness
from pypoly.pursuit.joint.layout import Layout
from pypoly.pursuit.joint.terms.base import Piece
from pypoly.pursuit.joint.terms.smooth import Smooth
from pypoly.pursuit.joint.terms.straight import Straight

_CELLS = 1 << 20  # of a Jacobian held at a time
_SINGULAR = 1e-12  # an eigenvalue of the correlation matrix


@record("joint-posterior")
@dataclass(frozen=True, eq=False)
class Posterior:
    """The model as it was fitted, with the covariance of its parameters.

    The pieces take ``(x - centre) @ basis`` to a working link, and ``shift + working @ colouring``
    is the link itself. The noise of several Gaussian responses is independent in the working one.
    """

    centre: Floats
    basis: Floats
    correlation: Floats  # of the standardised predictors
    shift: Floats
    colouring: Floats
    pieces: tuple[Piece, ...]  # the intercept comes first
    published: Ints  # which piece each term of the fit is
    frames: Floats  # for each term, the shift, stretch and size of `SplineCurve.transformed`
    penalty: Floats  # what the priors add to J′WJ, with the sample's own weights in W
    covariance: Floats
    edf: float  # of the whole model, for each response
    dispersion: float  # at the sample's own weights
    unevenness: Unevenness
    noise: Floats  # each response's standard deviation, at unit weight and unit unevenness

    def __post_init__(self) -> None:
        (p, r), q, size = self.basis.shape, len(self.shift), self.layout.size
        parts = self.centre, self.correlation, self.colouring, self.covariance, self.penalty
        expected = (p,), (r, r), (q, q), (size, size), (size, size)
        if tuple(part.shape for part in parts) != expected or self.noise.shape != (q,):
            raise ValueError("the covariance does not match the terms")
        self.noise_deviation(self.centre[None])  # fails if it names a feature that is not there

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.pieces)

    @cached_property
    def shares(self) -> Floats:
        """Parameters × responses: d link[i, k] / d parameter a = features[i, a] * shares[a, k]."""
        return self.layout.shares(self.layout.theta) @ self.colouring

    @property
    def turning(self) -> Bools:
        """Which parameters are entries of ridges' directions."""
        mask = np.zeros(self.layout.size, bool)
        for piece, place in self.layout:
            if isinstance(piece, Smooth):
                mask[place][piece.turning] = True
        return mask

    @property
    def uneven(self) -> bool:
        """Whether the noise's size was found to vary."""
        return bool(len(self.unevenness.chosen))

    def features(self, x: Floats) -> Floats:
        """Rows × parameters; see `shares`."""
        return self.layout.features(self._standardise(x), self.layout.theta).T

    def link(self, x: Floats) -> Floats:
        """The linear predictor without the offset, within the range of the fitted rows."""
        layout = self.layout
        parts = (
            layout.link(self.features(part).T, layout.theta, self.shares) for part in self._parts(x)
        )
        return self.shift + np.vstack(list(parts))

    def mean_error(self, x: Floats, mix: Floats | None = None) -> Floats:
        """The standard error of the link at the rows of `x`, as rows × responses.

        With `mix`, rows × responses, it is that of each response's link less that mix of them all.
        """
        size = np.abs(self.shares).max(axis=0) if mix is None else np.ones(len(self.shift))
        shares, variances = self.shares / np.where(size > 0, size, 1.0), []
        common = np.zeros((len(x), len(size))) if mix is None else mix
        for part, mixed in zip(self._parts(x), self._parts(common), strict=True):
            features, less = self.features(part), 0 if mix is None else mixed @ shares.T
            blocks = (features * (share - less) for share in shares.T)
            variances.append([_quadratic_forms(block, self.covariance) for block in blocks])
        return size * np.sqrt(np.maximum(np.hstack(variances).T, 0))

    def noise_deviation(self, x: Floats) -> Floats:
        """The standard deviation of an observation of unit weight, as rows × responses."""
        variances = [
            self.unevenness.variance(noise_features(self.layout, self._standardise(part)))
            for part in self._parts(x)
        ]
        return np.outer(np.sqrt(np.concatenate(variances)), self.noise)

    def direction_root(self) -> Floats:
        """A matrix R such that R R′ is the covariance of all unit directions' entries.

        A root stays a number when predictors' units are so far apart that a variance would not.
        """
        blocks = [np.empty((0, self.layout.size))]
        for m, (_, stretch, _) in enumerate(self.frames):
            piece, change = self._term(m)[0], self._lifted_root(m) * stretch
            unit = lift(self.basis, self.correlation, piece.columns) @ piece.direction * stretch
            blocks.append(change - np.outer(unit, unit @ change))
        return np.vstack(blocks)

    def slope_root(self, m: int) -> Floats:
        """For each response, a root of the covariance of straight term `m`'s slopes."""
        return np.multiply.outer(self._term(m)[0].loading @ self.colouring, self._lifted_root(m))

    def curve_error(self, m: int, points: Floats, fitted: Floats, weights: Floats) -> Floats:
        """The standard error of term `m`'s curve, centred over the projections `fitted`."""
        (piece, place), (shift, stretch, size) = self._term(m), self.frames[m]
        points, fitted = ((values - shift) / stretch for values in (points, fitted))
        if isinstance(piece, Smooth):
            centre = weighted_mean(piece.basis.features(fitted).T, weights)
            rows = piece.basis.features(points).T - centre
        else:
            normal = self.correlation[np.ix_(piece.columns, piece.columns)] @ piece.theta
            rows = np.outer(
                points - weighted_mean(fitted, weights), normal / (normal @ piece.theta)
            )
        own = slice(place.start, place.start + piece.linear)
        return np.sqrt(np.maximum(_quadratic_forms(rows, self.covariance[own, own]), 0)) / abs(size)

    @cached_property
    def _root(self) -> Floats:
        return square_root(self.covariance)

    def _lifted_root(self, m: int) -> Floats:
        """A root of the covariance of a term's direction, in the predictors' own units."""
        piece, place = self._term(m)
        root = self._root[place][piece.turning] if isinstance(piece, Smooth) else self._root[place]
        if not len(root):
            return np.zeros((len(self.centre), self.layout.size))
        return lift(self.basis, self.correlation, piece.columns) @ root

    def _term(self, m: int) -> tuple[Smooth | Straight, slice]:
        piece = self.pieces[self.published[m]]
        assert isinstance(piece, Smooth | Straight)
        return piece, self.layout.places[self.published[m]]

    def _standardise(self, x: Floats) -> Floats:
        return self.basis.T @ (x - self.centre).T

    def _parts(self, x: Floats) -> list[Floats]:
        return np.array_split(x, len(x) * self.layout.size // _CELLS + 1)


def lift(basis: Floats, correlation: Floats, columns: Ints) -> Floats:
    """Takes a direction in some standardised columns to one in the predictors' own units.

    Of those with the same projections it gives the shortest in standard units, so that collinear
    predictors, such as a full set of dummies, have definite estimates and errors.
    """
    values, vectors = np.linalg.eigh(correlation[np.ix_(columns, columns)])
    null = vectors[:, values < _SINGULAR]
    return basis[:, columns] @ (np.eye(len(columns)) - null @ null.T)


def square_root(matrix: Floats) -> Floats:
    """A matrix R with R R′ the given covariance, however far apart its variances are."""
    deviations = np.sqrt(np.maximum(matrix.diagonal(), 1e-300))
    values, vectors = np.linalg.eigh(matrix / deviations / deviations[:, None])
    return deviations[:, None] * vectors * np.sqrt(np.maximum(values, 0))


def noise_features(layout: Layout, z: Floats) -> Floats:
    """What the noise's size may follow: the working link, the ridges' projections, and `z`."""
    theta = layout.theta
    link = layout.link(layout.features(z, theta), theta, layout.shares(theta))
    ridges = [p.project(z) for p in layout.pieces if isinstance(p, Smooth) and p.axis is None]
    return np.vstack([link.T, *ridges, z]).T


def _quadratic_forms(block: Floats, matrix: Floats) -> Floats:
    """``row @ matrix @ row`` for each row of the block."""
    return np.einsum("ij,ij->i", block @ matrix, block)
