"""From arrays and options to a fit, by whichever method the options name."""

import numpy as np

from pypoly._core.types import Floats
from pypoly.errors import ArgumentError, DataError
from pypoly.pursuit.joint import fit_joint
from pypoly.pursuit.options import Options
from pypoly.pursuit.stagewise.api import fit_stagewise
from pypoly.pursuit.terms import Fit, Sample

MOST_PREDICTORS = 2000  # a step costs p³
_RESPONSE_RANGE = 1e-140, 1e140  # sums of squares must be numbers


def make_sample(x: Floats, y: Floats, w: Floats | None, options: Options) -> Sample:
    """The rows that carry weight, or an error if they cannot be fitted."""
    if w is not None and not w.all():
        x, y, w = x.T.compress(w > 0, axis=1).T, y[w > 0], w[w > 0]
    (n, p), q = x.shape, y.shape[1]
    ww = np.ones(q) if options.ww is None else np.array(options.ww)
    fewest = options.smoother().fewest_points
    if len(ww) != q:
        raise ArgumentError(f"ww has {len(ww)} weights, but the number of responses is {q}")
    if p > MOST_PREDICTORS:
        raise DataError(f"there are {p:,} predictors; the limit is {MOST_PREDICTORS:,}")
    if n < fewest:
        raise DataError(f"at least {fewest} usable rows are needed, but there are {n}")
    if options.sm_method == "spline" and options.df > n:
        raise ArgumentError(f"df={options.df:g} is more than the spline's {n} coefficients")
    if not any(column.min() < column.max() for column in x.T):
        raise DataError("no predictor varies")
    return Sample(x, y, np.ones(n) if w is None else w, ww)


def fit_sample(sample: Sample, options: Options) -> Fit:
    """Fit the model. It has no terms if the response is constant."""
    if options.method == "joint":
        _response_varies(sample)
        return fit_joint(
            sample,
            nterms=options.nterms,
            max_terms=options.max_terms,
            average=options.average,
            seed=options.seed,
            n_jobs=options.n_jobs,
            progress=options.progress,
        )
    assert options.nterms is not None
    return fit_stagewise(
        sample,
        options.smoother(),
        nterms=options.nterms,
        max_terms=options.max_terms or options.nterms,
        optlevel=options.optlevel,
        trace=options.trace,
    )


def _response_varies(sample: Sample) -> bool:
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
