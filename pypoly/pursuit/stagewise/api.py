"""R's fit of a sample; or, where the sample's units defeat R, the same method in better ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pypoly._core.moments import weighted_mean
from pypoly._core.types import Floats, Ints
from pypoly.errors import DataError
from pypoly.pursuit.projection import as_columns
from pypoly.pursuit.stagewise.curve import PointCurve
from pypoly.pursuit.stagewise.fitting import Size, pursue
from pypoly.pursuit.terms import Fit, RescaledFit, Sample, Term
from pypoly.smoothers.base import Smoother
from pypoly.smoothers.scaling import FAR_BETTER, lifted_weights, tame_exponent, usable_weights

_RESPONSE_RANGE = 1e-140, 1e140  # sums of squares must be numbers
_DWARFED = 1e-6  # a range under this part of another column's size can defeat R's search


def fit_stagewise(
    sample: Sample, smoother: Smoother, *, nterms: int, max_terms: int, optlevel: int, trace: bool
) -> Fit:
    """Fit as R does. There are fewer than `nterms` terms if more gain nothing."""
    sizes = [(nterms, max_terms)]
    return fit_stagewise_sizes(sample, smoother, sizes, optlevel=optlevel, trace=trace)[0]


def fit_stagewise_sizes(
    sample: Sample, smoother: Smoother, sizes: Sequence[Size], *, optlevel: int, trace: bool = False
) -> list[Fit]:
    """`fit_stagewise` for each pair of `nterms` and `max_terms`, doing their common work once."""
    if not response_varies(sample):
        return [Fit((), weighted_mean(sample.y, sample.w), 0.0, {0: 0.0})] * len(sizes)
    x, w = as_columns(sample.x).T, usable_weights(sample.w)
    low, high = x.min(axis=0), x.max(axis=0)

    def fitted(units: _Units | None, weights: Floats) -> list[Fit]:
        rows = Sample(x if units is None else units.convert(x), sample.y, weights, sample.ww)
        fits = pursue(rows, smoother, sizes, optlevel, trace)
        return fits if units is None else [units.restore(fit) for fit in fits]

    def squares(fit: Fit) -> float:
        return float(w @ (sample.y - fit.predict(x)) ** 2 @ sample.ww)

    tame, level, lifted = _tame_units(low, high), _level_units(low, high), lifted_weights(w)
    fits = fitted(tame, w)
    if level is not None or lifted is not None:
        for i, other in enumerate(fitted(level or tame, w if lifted is None else lifted)):
            if squares(other) < FAR_BETTER * squares(fits[i]):
                fits[i] = RescaledFit(other.terms, other.yb, other.ys, other.gofn)
    return fits


@dataclass(frozen=True)
class _Units:
    """Other units for the predictors: ``(x - origin) * 2**exponents``."""

    origin: Floats
    exponents: Ints

    def convert(self, x: Floats) -> Floats:
        return np.ldexp(x - self.origin, self.exponents)

    def restore(self, fit: Fit) -> Fit:
        """A fit to converted predictors, as one to the predictors themselves."""
        return replace(fit, terms=tuple(map(self._restore_term, fit.terms)))

    def _restore_term(self, term: Term) -> Term:
        top = self.exponents.max()
        direction = np.ldexp(term.direction, self.exponents - top)
        length = math.hypot(*direction) if self.exponents.min() < top else 1.0
        direction /= length
        x = np.ldexp(term.curve.x / length, -top) + self.origin @ direction
        return replace(term, direction=direction, curve=PointCurve(x, term.curve.y))


def _tame_units(low: Floats, high: Floats) -> _Units | None:
    """For predictors whose squares would overflow, units that change no bit of the fit."""
    shift = tame_exponent(max(-low.min(), high.max()))
    return _Units(np.zeros(len(low)), np.full(len(low), shift)) if shift else None


def _level_units(low: Floats, high: Floats) -> _Units | None:
    """If one column dwarfs another's range, units in which all are centred and about as wide.

    R's step multiplies each column by the curve's slope, so a far origin harms it as a scale does.
    """
    reach = high / 2 - low / 2
    varies = reach > 0
    least = _DWARFED / 2 * np.maximum(-low, high).max()
    if varies.sum() < 2 or reach[varies].min() >= least:
        return None
    exponents = -np.frexp(np.where(varies, reach, reach.max()))[1]
    return _Units(low + reach, exponents.astype(np.int64))


def response_varies(sample: Sample) -> bool:
    least, most = _RESPONSE_RANGE
    widest = 0.0
    for y, weight in zip(sample.y.T, sample.ww, strict=True):
        low, high = y.min(), y.max()
        if max(-low, high) > most:
            raise DataError(f"the response has values beyond {most:g}: rescale it")
        widest = max(widest, high - low if weight else 0.0)
    if 0 < widest < least:
        raise DataError(f"the response varies by less than {least:g}: rescale it")
    return widest > 0
