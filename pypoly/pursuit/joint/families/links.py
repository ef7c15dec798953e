"""Link functions. Each mean is held inside its range, so that no likelihood is infinite."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pypoly._core.types import Floats

Map = Callable[[Floats], Floats]

_EDGE = 1e-15  # a probability keeps this far from 0 and 1
_LARGEST_LOG = 340.0  # the square of its exponential is a number


class Link(NamedTuple):
    """From the mean to the linear predictor, back again, and the slope of the way back."""

    link: Map
    mean: Map
    slope: Map


def _exp(eta: Floats) -> Floats:
    return np.exp(np.clip(eta, -_LARGEST_LOG, _LARGEST_LOG))


def _probability(link: Map, mean: Map, slope: Map) -> Link:
    return Link(
        link,
        lambda eta: np.clip(mean(eta), _EDGE, 1 - _EDGE),
        lambda eta: np.maximum(slope(eta), _EDGE),
    )


def _normal(name: str) -> Map:
    def function(values: Floats) -> Floats:
        import scipy.special  # late: it takes longer to import than a small fit takes

        return getattr(scipy.special, name)(values)

    return function


def _power(power: float) -> Link:
    least = 1e-30  # a linear predictor below this has no mean
    return Link(
        lambda mu: mu**power,
        lambda eta: np.maximum(eta, least) ** (1 / power),
        lambda eta: np.maximum(eta, least) ** (1 / power - 1) / power,
    )


def _softmax(eta: Floats) -> Floats:
    odds = np.exp(np.maximum(eta - eta.max(axis=-1, keepdims=True), np.log(_EDGE)))
    return odds / odds.sum(axis=-1, keepdims=True)


def _centred_log(mu: Floats) -> Floats:
    return np.log(mu) - np.log(mu).mean(axis=-1, keepdims=True)


# By the lower-case names of statsmodels' classes.
LINKS = {
    "identity": Link(lambda mu: mu, lambda eta: eta, np.ones_like),
    "log": Link(np.log, _exp, _exp),
    "sqrt": _power(0.5),
    "inversepower": _power(-1.0),
    "inversesquared": _power(-2.0),
    "logit": _probability(
        lambda mu: np.log(mu / (1 - mu)),
        lambda eta: 1 / (1 + _exp(-eta)),
        lambda eta: (odds := _exp(eta)) / (1 + odds) ** 2,
    ),
    "probit": _probability(
        _normal("ndtri"), _normal("ndtr"), lambda eta: _exp(-eta * eta / 2) / np.sqrt(2 * np.pi)
    ),
    "cloglog": _probability(
        lambda mu: np.log(-np.log1p(-mu)),
        lambda eta: -np.expm1(-_exp(eta)),
        lambda eta: _exp(eta - _exp(eta)),
    ),
    "loglog": _probability(
        lambda mu: -np.log(-np.log(mu)),
        lambda eta: _exp(-_exp(-eta)),
        lambda eta: _exp(-eta - _exp(-eta)),
    ),
    "cauchy": _probability(
        lambda mu: np.tan(np.pi * (mu - 0.5)),
        lambda eta: 0.5 + np.arctan(eta) / np.pi,
        lambda eta: 1 / (np.pi * (1 + eta * eta)),
    ),
    # Its slope is the diagonal of the Jacobian, which is diag(mu) - mu mu′.
    "softmax": Link(_centred_log, _softmax, lambda eta: (mu := _softmax(eta)) * (1 - mu)),
}
