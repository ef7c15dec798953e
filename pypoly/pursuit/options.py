"""The arguments of `ppr` that shape a fit, checked."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

from pypoly._core import checks
from pypoly.data import as_numbers
from pypoly.errors import ArgumentError
from pypoly.io.schema import record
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
    "joint": {"average", "seed", "n_jobs", "progress"},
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

    @classmethod
    def checked(cls, **given: Any) -> "Options":
        """Options from a user's arguments, or an error that names the one at fault."""
        options = cls(**_cleaned(given))
        for name in options._unused():
            chosen = f"method={options.method!r}"
            if options.method == "stagewise" and name not in _BY_METHOD["joint"]:
                chosen = f"sm_method={options.sm_method!r}"
            raise ArgumentError(f"{name} is not used by {chosen}")
        options._check_sizes()
        return options

    def changed(self, **changes: Any) -> "Options":
        """These options with `changes`, less the old ones that the new method has no use for."""
        stale = dataclasses.replace(self, **_cleaned(changes))._unused()
        kept = {name: value for name, value in vars(self).items() if name not in stale}
        return self.checked(**kept | changes)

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
        fields = dataclasses.fields(SMOOTHERS[self.sm_method])
        return {field.name: getattr(self, field.name) for field in fields if field.name in _CLEAN}

    def smoother(self) -> Smoother:
        """The stagewise method's smoother."""
        return SMOOTHERS[self.sm_method](**self.smoother_arguments)

    def _unused(self) -> list[str]:
        """Options that differ from their defaults, though nothing would read them."""
        used = _COMMON | _BY_METHOD[self.method]
        if self.method == "stagewise":
            used |= self.smoother_arguments.keys()
        return [
            name
            for name, value in vars(self).items()
            if name not in used and value != getattr(Options, name)
        ]

    def _check_sizes(self) -> None:
        if self.nterms is None:
            if self.method == "stagewise":
                raise ArgumentError('nterms is needed, unless method="joint" is to choose it')
        elif self.max_terms is not None and self.nterms > self.max_terms:
            raise ArgumentError(f"nterms={self.nterms} is more than max_terms={self.max_terms}")
        elif self.optlevel == 0 and self.max_terms not in (None, self.nterms):
            raise ArgumentError("optlevel=0 cannot drop terms, so max_terms must equal nterms")


def _cleaned(given: dict[str, Any]) -> dict[str, Any]:
    """Each value checked; None stands for the default."""
    return {
        name: getattr(Options, name) if value is None else _CLEAN[name](name, value)
        for name, value in given.items()
    }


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
    "nterms": lambda name, value: checks.integer(name, value, 1, MOST_TERMS),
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
}
NAMES = frozenset(_CLEAN)
