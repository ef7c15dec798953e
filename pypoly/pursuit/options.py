"""The arguments of `ppr` that shape a fit, checked."""

import dataclasses
import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from pypoly._core import checks
from pypoly.data import as_numbers
from pypoly.errors import ArgumentError
from pypoly.io.schema import record
from pypoly.pursuit.joint.families import Family, family_of
from pypoly.smoothers.base import Smoother
from pypoly.smoothers.loclin import LocalLinear
from pypoly.smoothers.spline import MOST_COEFFICIENTS, GCVSpline, Spline
from pypoly.smoothers.supersmoother import SuperSmoother

MOST_TERMS = 100
SMOOTHERS: dict[str, Any] = {
    "supsmu": SuperSmoother,
    "spline": Spline,
    "gcvspline": GCVSpline,
    "loclin": LocalLinear,
}
_COMMON = {"method", "nterms", "max_terms", "ww"}
_BY_METHOD = {
    "stagewise": {"optlevel", "sm_method", "trace"},
    "joint": {"family", "cov_type", "maxlags", "average", "seed", "n_jobs", "progress"},
}


@record("ppr-options")
@dataclass(frozen=True)
class Options:
    """See `pypoly.ppr`. Build one with `checked`."""

    method: str = "stagewise"
    nterms: int | None = None
    max_terms: int | None = None
    ww: tuple[float, ...] | None = None
    optlevel: int = 2
    sm_method: str = "supsmu"
    bass: float = 0.0
    span: float = 0.0
    df: float = 5.0
    gcvpen: float = 1.0
    trace: bool = False
    average: int | None = None
    seed: int = 0
    n_jobs: int | None = None
    progress: bool | None = None
    family: Family | None = None  # None leaves it to the response
    cov_type: str | None = None  # None leaves it to whether there are groups
    maxlags: int | None = None

    @classmethod
    def checked(cls, **given: Any) -> "Options":
        """Options from a user's arguments, or an error that names the one at fault."""
        options = cls(**_cleaned(given))
        for name in options._unused():
            raise ArgumentError(f"{name} is not used by {options._choice_against(name)}")
        options._check_sizes()
        return options

    def changed(self, **changes: Any) -> "Options":
        """These options with `changes`, less the old ones that the new method has no use for."""
        stale = dataclasses.replace(self, **_cleaned(changes))._unused()
        kept = {name: value for name, value in vars(self).items() if name not in stale}
        return self.checked(**kept | changes)

    @classmethod
    def used_among(cls, given: dict[str, Any]) -> dict[str, Any]:
        """The arguments, less those that their own choice of method has no use for."""
        unused = cls(**_cleaned(given))._unused()
        return {name: value for name, value in given.items() if name not in unused}

    def for_refit(self, nterms: int | None) -> "Options":
        """The options of one silent job among many, with `nterms` terms."""
        grows = self.max_terms is not None and self.optlevel > 0
        max_terms = max(self.max_terms or 0, nterms or 0) if grows else None
        return dataclasses.replace(
            self, nterms=nterms, max_terms=max_terms, trace=False, n_jobs=1, progress=False
        )

    @property
    def smoother_arguments(self) -> dict[str, float]:
        """The options that the chosen smoother reads."""
        return {name: getattr(self, name) for name in _smoother_names(SMOOTHERS[self.sm_method])}

    def smoother(self) -> Smoother:
        """The stagewise method's smoother."""
        return SMOOTHERS[self.sm_method](**self.smoother_arguments)

    def _unused(self) -> list[str]:
        """Options that differ from their defaults, though nothing would read them."""
        used = _COMMON | _BY_METHOD[self.method]
        if self.method == "stagewise":
            used |= self.smoother_arguments.keys()
        if self.cov_type != "HAC":
            used -= {"maxlags"}
        return [
            name
            for name, value in vars(self).items()
            if value != DEFAULTS[name] and name not in used
        ]

    def _choice_against(self, name: str) -> str:
        """The choice that leaves the option `name` unused."""
        if self.method == "joint":
            return 'any cov_type but "HAC"' if name == "maxlags" else "method='joint'"
        if name in _BY_METHOD["joint"]:
            return "method='stagewise'; it belongs to method='joint'"
        return f"sm_method={self.sm_method!r}"

    def _check_sizes(self) -> None:
        if self.nterms is None:
            if self.method == "stagewise":
                raise ArgumentError('nterms is needed, unless method="joint" is to choose it')
        elif self.nterms == 0 and self.method == "stagewise":
            raise checks.invalid("nterms", 'at least 1, unless method="joint"', 0)
        elif self.max_terms is not None and self.nterms > self.max_terms:
            raise ArgumentError(f"nterms={self.nterms} is more than max_terms={self.max_terms}")
        elif self.optlevel == 0 and self.max_terms not in (None, self.nterms):
            raise ArgumentError("optlevel=0 cannot drop terms, so max_terms must equal nterms")


DEFAULTS = vars(Options())


def _cleaned(given: dict[str, Any]) -> dict[str, Any]:
    """Each value checked; None stands for the default."""
    return {
        name: DEFAULTS[name]
        if value is None or value is DEFAULTS[name]
        else _CLEAN[name](name, value)
        for name, value in given.items()
    }


@functools.cache
def _smoother_names(smoother: type) -> tuple[str, ...]:
    return tuple(field.name for field in dataclasses.fields(smoother) if field.name in DEFAULTS)


def _response_weights(name: str, value: Any) -> tuple[float, ...]:
    ww = np.atleast_1d(as_numbers(value, name))
    if not (ww.ndim == 1 and np.isfinite(ww).all() and (ww >= 0).all() and ww.any()):
        raise checks.invalid(name, "finite weights that are neither negative nor all 0", value)
    if not 1e-100 <= ww.max() <= 1e100:
        raise checks.invalid(name, "rescaled so that the largest is nearer 1", value)
    return tuple(ww.tolist())


def _degrees_of_freedom(name: str, value: Any) -> float:
    if not 1 < checks.number(name, value) <= MOST_COEFFICIENTS:
        raise checks.invalid(name, f"above 1 and at most {MOST_COEFFICIENTS}", value)
    return float(value)


_CLEAN: dict[str, Any] = {
    "method": lambda name, value: checks.choice(name, value, _BY_METHOD),
    "nterms": lambda name, value: checks.integer(name, value, 0, MOST_TERMS),
    "max_terms": lambda name, value: checks.integer(name, value, 1, MOST_TERMS),
    "ww": _response_weights,
    "optlevel": lambda name, value: checks.integer(name, value, 0, 3),
    "sm_method": lambda name, value: checks.choice(name, value, SMOOTHERS, abbreviated=True),
    "bass": lambda name, value: checks.number(name, value, 0, 10),
    "span": lambda name, value: checks.number(name, value, 0, 1),
    "df": _degrees_of_freedom,
    "gcvpen": lambda name, value: checks.number(name, value, 0),
    "trace": checks.flag,
    "average": lambda name, value: checks.integer(name, value, 2, 1000),
    "seed": lambda name, value: checks.integer(name, value, 0),
    "n_jobs": checks.workers,
    "progress": checks.flag,
    "family": lambda name, value: family_of(value),
    "cov_type": lambda name, value: checks.choice(name, value, ("HC3", "cluster", "HAC")),
    "maxlags": lambda name, value: checks.integer(name, value, 0),
}
