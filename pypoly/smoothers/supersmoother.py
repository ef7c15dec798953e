"""Friedman's super smoother: running lines whose span is chosen locally by cross-validation."""

from dataclasses import dataclass

import numpy as np

from pypoly._core.jit import inplace_kernel, subkernel
from pypoly._core.types import Floats
from pypoly.smoothers.base import Points, Smoother
from pypoly.smoothers.lines import three_series, three_spans
from pypoly.smoothers.window import Triple

# R holds these constants in single precision.
TWEETER, MIDRANGE, WOOFER = (float(np.float32(span)) for span in (0.05, 0.2, 0.5))
_LEAST_RATIO = float(np.float32(1e-7))


@dataclass(frozen=True)
class SuperSmoother(Smoother):
    """`span` fixes the window's share of the points, if positive; `bass` favours wide ones."""

    span: float = 0.0
    bass: float = 0.0
    period: float | None = None

    def _smooth(self, points: Points) -> float:
        v, y, w = points.v, points.y, None if points.unweighted else points.w
        _smooth(v, y, w, self.span, self.bass, self.period, points.fit, points.scratch)
        return 0.0


@subkernel
def half_width(span: float, n: int) -> int:
    """How many points a window reaches to either side."""
    return max(2, int(0.5 * span * n + 0.5))


@inplace_kernel
def _smooth(
    v: Floats,
    y: Floats,
    w: Floats | None,
    span: float,
    bass: float,
    period: float | None,
    fit: Floats,
    rows: Floats,
) -> None:
    n = len(v)
    if span > 0:
        three_series(v, w, (y, y, y), half_width(span, n), period, (fit, fit, fit))
        return
    narrow, middle, wide = half_width(TWEETER, n), half_width(MIDRANGE, n), half_width(WOOFER, n)
    fits = fit, rows[0, :n], rows[1, :n]
    # The smoothed errors overwrite the raw ones, from far enough behind not to meet the window.
    errors = rows[2, -n:], rows[3, -n:], rows[4, -n:]
    scores = best, spans, _ = rows[2, :n], rows[3, :n], rows[4, :n]
    three_spans(v, w, y, (narrow, middle, wide), period, fits, errors)
    three_series(v, w, errors, middle, period, scores)
    _best_spans(scores, bass, best)
    three_series(v, w, (best, best, best), middle, period, (spans, spans, spans))
    _blend(fits, spans)
    three_series(v, w, (spans, spans, spans), narrow, period, (fit, fit, fit))


@subkernel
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


@subkernel
def _blend(fits: Triple, spans: Floats) -> None:
    """Replace each span by the fit interpolated between the two spans around it."""
    tweeter, midrange, woofer = fits
    for j in range(len(spans)):
        excess = min(max(spans[j], TWEETER), WOOFER) - MIDRANGE
        wide = excess >= 0
        share = abs(excess) / (WOOFER - MIDRANGE if wide else MIDRANGE - TWEETER)
        spans[j] = (1 - share) * midrange[j] + share * (woofer[j] if wide else tweeter[j])
