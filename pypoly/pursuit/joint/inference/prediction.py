"""Intervals for the mean of new rows, and for the rows themselves."""

import numpy as np

from pypoly._core.types import Floats
from pypoly.pursuit.joint.families import Family
from pypoly.pursuit.joint.families.links import LINKS, Link
from pypoly.pursuit.joint.fit import JointFit
from pypoly.pursuit.joint.inference.freedom import posterior_of

_SIDES = np.array([-1.0, 1.0])[:, None, None]


def open_scale(family: Family) -> Link:
    """A scale on which each of the family's means has no bounds."""
    return LINKS["logit" if family.categorical else "log" if family.bounded else "identity"]


def intervals(
    fit: JointFit, x: Floats, offset: Floats | None, weights: Floats, df: float, alpha: float
) -> Floats:
    """Rows × responses × the mean, its standard error, its limits, and those of an observation."""
    from scipy.special import stdtrit

    table = np.full((len(x), len(fit.yb), 6), np.nan)
    eta = fit.predict(x) + (0 if offset is None else offset[:, None])
    if not (known := ~np.isnan(eta).any(axis=1)).any():
        return table
    x, eta, w = (part if known.all() else part[known] for part in (x, eta, weights))
    family, posterior, quantile = fit.family, posterior_of(fit), -stdtrit(max(df, 1.0), alpha / 2)
    mean, link = family.mean(eta), LINKS[family.link_name]._replace(mean=family.mean)
    if family.link_name == "softmax":  # each class against the rest
        link, rest = LINKS["logit"], np.maximum(1 - mean, 1e-15)
        eta, error = np.log(mean / rest), posterior.mean_error(x, mean) / rest
    else:
        error = posterior.mean_error(x)
    error = error * np.sign(slope := link.slope(eta))  # a link may fall
    limits = link.mean(eta + _SIDES * quantile * error)
    if family.has_units and not family.learns:
        noise = posterior.noise_deviation(x)
        with np.errstate(divide="ignore"):  # a row of weight 0 could be anywhere
            np.divide(noise, np.sqrt(w)[:, None], out=noise, where=noise > 0)
        observed = mean + _SIDES * quantile * np.hypot(error, noise)
    else:
        observed = _observed(family, posterior.dispersion, w, link, eta, error, quantile)
    table[known] = np.stack([mean, error * slope, *limits, *observed], axis=-1)
    return table


def _observed(
    family: Family,
    dispersion: float,
    w: Floats,
    link: Link,
    eta: Floats,
    error: Floats,
    quantile: float,
) -> Floats:
    """Quantiles of the family's distribution, at a mean that has been moved for its own error.

    The two share the normal `quantile` in proportion to their sizes, as in a sum of normal errors.
    So the limits are values that the response can take.
    """
    from scipy.special import ndtr

    positive, dispersion = np.where(w > 0, w, 1.0), max(dispersion, 1e-20)
    trials = np.maximum(np.rint(w), 1)[:, None] if family.categorical else 1.0
    noise = family.distribution(link.mean(eta), positive, dispersion).std() / trials
    angle = np.arctan2(error * link.slope(eta), noise)
    tail = np.maximum(ndtr(-quantile * np.cos(angle)), 1e-12)
    low, high = link.mean(eta + _SIDES * quantile * np.sin(angle) * error)
    lower = family.distribution(low, positive, dispersion).ppf(tail)
    upper = family.distribution(high, positive, dispersion).isf(tail)
    if family.scaled:
        lower[w == 0], upper[w == 0] = 0 if family.bounded else -np.inf, np.inf
    return np.array([lower, upper]) / trials
