"""The distributions that a response can have."""

from dataclasses import replace
from typing import Any

from pypoly._core import checks
from pypoly.errors import ArgumentError
from pypoly.pursuit.joint.families.base import Family
from pypoly.pursuit.joint.families.continuous import Gamma, Gaussian, StudentT, Tweedie
from pypoly.pursuit.joint.families.discrete import Binomial, Multinomial, NegativeBinomial, Poisson

__all__ = ["FAMILIES", "GAUSSIAN", "Family", "family_of"]

FAMILIES: dict[str, Family] = {
    kind.name: kind(kind.links[0])
    for kind in (Gaussian, Binomial, Poisson, NegativeBinomial, Gamma, StudentT, Multinomial)
}
GAUSSIAN = FAMILIES["gaussian"]
_BY_POWER: dict[float, Family] = {0: GAUSSIAN, 1: FAMILIES["poisson"], 2: FAMILIES["gamma"]}


def family_of(given: Any) -> Family:
    """The family of a name, or the equal of a statsmodels family with its link."""
    if isinstance(given, Family):
        return given
    if not type(given).__module__.startswith("statsmodels.genmod.families"):
        return FAMILIES[checks.choice("family", given, FAMILIES)]
    kind, link = type(given).__name__, type(given.link).__name__.lower().replace("_", "")
    if kind == "NegativeBinomial":
        family: Family = NegativeBinomial("log", 1 / float(given.alpha), learns=False)
    elif kind in ("Tweedie", "InverseGaussian"):
        power = float(getattr(given, "var_power", 3))
        if power not in _BY_POWER and power < 1:
            raise checks.invalid("var_power", "0, or at least 1", power)
        family = _BY_POWER.get(power, Tweedie("log", power))
    else:
        family = FAMILIES[checks.choice("family", kind.lower(), FAMILIES)]
    if link not in family.links:
        raise ArgumentError(f"{family} takes the links {', '.join(family.links)}; not {link}")
    return replace(family, link_name=link)
