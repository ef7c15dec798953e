"""The degrees of freedom that a fit has used."""

from pypoly.errors import UnavailableError
from pypoly.pursuit.joint.fit import JointFit
from pypoly.pursuit.joint.inference.posterior import Posterior


def posterior_of(fit: JointFit) -> Posterior:
    """The fit's posterior, which averages that were saved in format 1 lack."""
    if fit.posterior is None:
        raise UnavailableError("this fit was saved without its standard errors: update() refits it")
    return fit.posterior


def model_df(fit: JointFit) -> float:
    """For each response, with the intercept and the search, and without the dispersion."""
    return posterior_of(fit).edf
