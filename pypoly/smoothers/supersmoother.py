"""Friedman's super smoother: running lines whose span is chosen locally by cross-validation."""

from dataclasses import dataclass

import numpy as np

from pypoly._jit import inplace_kernel
from pypoly._types import Floats
from pypoly.smoothers.base import Points, Smoother
from pypoly.smoothers.lines import Triple, half_width, running_lines

# R holds these constants in single precision.
TWEETER, MIDRANGE, WOOFER = (float(np.float32(span)) for span in (0.05, 0.2, 0.5))
_LEAST_RATIO = float(np.float32(1e-7))
_NO_ERRORS = (np.empty(0),) * 3


@dataclass(frozen=True)
class SuperSmoother(Smoother):
    """`span` fixes the window's share of the points, if positive; `bass` favours wide ones."""

    span: float = 0.0
    bass: float = 0.0
    periodic: bool = False

    def _smooth(self, points: Points) -> float:
        n = len(points.v)
        if self.span > 0:
            self._lines(points, points.y, half_width(self.span, n), points.fit)
            return 0.0
        v, w, y, rows = points.v, points.w, points.y, points.scratch
        narrow, middle, _ = halves = tuple(half_width(s, n) for s in (TWEETER, MIDRANGE, WOOFER))
        fits = rows[0, :n], rows[1, :n], rows[2, :n]
        # The smoothed errors overwrite the raw ones from far enough behind not to meet the window.
        errors = rows[3, -n:], rows[4, -n:], rows[5, -n:]
        scores = rows[3, :n], rows[4, :n], rows[5, :n]
        running_lines(v, w, (y, y, y), halves, self.periodic, fits, errors)
        running_lines(v, w, errors, (middle,) * 3, self.periodic, scores, _NO_ERRORS)
        best, spans, _ = scores
        _best_spans(scores, self.bass, best)
        self._lines(points, best, middle, spans)
        _blend(fits, spans)
        self._lines(points, spans, narrow, points.fit)
        return 0.0

    def _lines(self, points: Points, y: Floats, half: int, fit: Floats) -> None:
        running_lines(
            points.v, points.w, (y,) * 3, (half,) * 3, self.periodic, (fit,) * 3, _NO_ERRORS
        )


@inplace_kernel
def _best_spans(scores: Triple, bass: float, best: Floats) -> None:
    """At each point the span of least error, moved towards the woofer by `bass`."""
    for j in range(len(best)):
        least, middle, widest = scores[0][j], scores[1][j], scores[2][j]
        span = TWEETER
        if middle < least:
            least, span = middle, MIDRANGE
        if widest < least:
            least, span = widest, WOOFER
        if bass > 0 and 0 < least < widest:
            span += (WOOFER - span) * max(_LEAST_RATIO, least / widest) ** (10 - bass)
        best[j] = span


@inplace_kernel
def _blend(fits: Triple, spans: Floats) -> None:
    """Replace each span by the fit interpolated between the two spans around it."""
    tweeter, midrange, woofer = fits
    for j in range(len(spans)):
        excess = min(max(spans[j], TWEETER), WOOFER) - MIDRANGE
        wide = excess >= 0
        share = abs(excess) / (WOOFER - MIDRANGE if wide else MIDRANGE - TWEETER)
        spans[j] = (1 - share) * midrange[j] + share * (woofer[j] if wide else tweeter[j])
