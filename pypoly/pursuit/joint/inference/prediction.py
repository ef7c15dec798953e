"""Intervals for the mean of new rows, and for the rows themselves."""

from typing import Any

import numpy as np

from pypoly._core.types import Floats
from pypoly.pursuit.joint.families import Family
from pypoly.pursuit.joint.families.links import LINKS, Link
from pypoly.pursuit.joint.fit import JointFit
from pypoly.pursuit.joint.inference.freedom import posterior_of

_UNKNOWN = 30.0  # the error of a link that has run off towards infinity
_COUNTS = 1e-10, 1e12  # means, beyond which SciPy's search for a quantile may not end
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
    limits = _moved(family, link, eta, error, quantile)
    if not family.scaled:  # no events in all the rows would still allow this much
        least = -np.expm1(np.log(alpha / 2) / max(df, 1.0))
        limits[1] = np.where(error > _UNKNOWN, np.maximum(limits[1], least), limits[1])
        if family.categorical:
            limits[0] = np.where(error > _UNKNOWN, np.minimum(limits[0], 1 - least), limits[0])
    if family.has_units and not family.learns:
        noise = posterior.noise_deviation(x)
        with np.errstate(divide="ignore"):  # a row of weight 0 could be anywhere
            np.divide(noise, np.sqrt(w)[:, None], out=noise, where=noise > 0)
        observed = mean + _SIDES * quantile * np.hypot(error, noise)
    else:
        observed = _observed(family, posterior.dispersion, w, link, eta, error, quantile)
    table[known] = np.stack([mean, error * slope, *limits, *observed], axis=-1)
    return table


def _moved(family: Family, link: Link, eta: Floats, error: Floats, quantile: Any) -> Floats:
    """The mean, so many standard errors down and up.

    An error of a log or a logit is worth 1 / error² events. Where those are next to none, Wald's
    limit is astronomical, and the exact one for a Poisson count takes over.
    """
    from scipy.special import gammainccinv, ndtr

    moves = quantile * error * np.ones_like(_SIDES)
    if not family.scaled and family.link_name in ("log", "logit", "softmax"):
        events = 1 / np.clip(error, 1, 1e150) ** 2
        exact = np.log(gammainccinv(events + 1, np.maximum(ndtr(-quantile), 1e-300)) / events)
        inwards = np.array([eta > 0, eta < 0]) if family.categorical else _SIDES > 0
        moves = np.where(inwards & (error > 1), np.minimum(moves, np.maximum(exact, 0)), moves)
    return link.mean(eta + _SIDES * moves)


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
    means = (-np.inf, np.inf) if family.scaled else _COUNTS
    with np.errstate(divide="ignore"):  # older SciPy also works out a skewness, which may have none
        noise = family.distribution(np.clip(link.mean(eta), *means), positive, dispersion).std()
    noise = noise / trials
    angle = np.arctan2(error * link.slope(eta), noise)
    tail = np.maximum(ndtr(-quantile * np.cos(angle)), 1e-12)
    low, high = np.clip(_moved(family, link, eta, error, quantile * np.sin(angle)), *means)
    lower = family.distribution(low, positive, dispersion).ppf(tail)
    upper = family.distribution(high, positive, dispersion).isf(tail)
    if family.scaled:
        lower[w == 0], upper[w == 0] = 0 if family.bounded else -np.inf, np.inf
    return np.array([lower, upper]) / trials
