"""The degrees of freedom that a fit has used."""

from pypoly.errors import UnavailableError
from pypoly.pursuit.joint.fit import JointFit
from pypoly.pursuit.joint.inference.posterior import Posterior
from pypoly.pursuit.joint.terms.base import SEARCHED

# What choosing a term and its penalties adds to the covariance of the fit with the noise.
_CHOICE = {"linear": 0.5, "curve": 1.0, "ridge": 1.0}


def posterior_of(fit: JointFit) -> Posterior:
    """The fit's posterior, which averages that were saved in format 1 lack."""
    if fit.posterior is None:
        raise UnavailableError("this fit was saved without its standard errors: update() refits it")
    return fit.posterior


def model_df(fit: JointFit) -> float:
    """For each response, with the intercept and the search, and without the dispersion."""
    posterior = posterior_of(fit)
    found = [piece for piece in posterior.pieces if piece.origin == SEARCHED and piece.theta.any()]
    responses = max(len(fit.yb) - fit.family.categorical, 1)
    return posterior.edf + sum(_CHOICE.get(piece.kind, 0.0) for piece in found) / responses
