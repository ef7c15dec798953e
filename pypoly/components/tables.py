"""The estimates that `polyfit` and `polypca` share, with their labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pypoly._core.types import Floats, Ints
from pypoly.components.paper.patterns import Pattern
from pypoly.errors import DataError, UnavailableError


@dataclass(frozen=True, eq=False)
class Estimates:
    """Coefficients (terms × variables) for scores with X′X = I, and the diagonal of any D."""

    pattern: Pattern
    powers: Ints
    coef: Floats
    d: Floats | None
    nobs: int
    names: pd.Index
    labelled: bool

    @property
    def intercept(self) -> bool:
        return len(self.coef) > len(self.pattern)

    @property
    def components(self) -> list[str]:
        return [f"x{a + 1}" for a in range(self.powers.shape[1])]

    @property
    def loadings(self) -> Any:
        values = self.coef[int(self.intercept) :].T.copy()
        return pd.DataFrame(values, self.names, self.pattern.names) if self.labelled else values

    @property
    def intercepts(self) -> Any:
        return self._by_variable(
            self.coef[0].copy() if self.intercept else np.zeros(len(self.names))
        )

    @property
    def uniquenesses(self) -> Any:
        if self.d is None:
            raise UnavailableError("there are uniquenesses only with unique=True")
        return self._by_variable(self.d**2 / (self.nobs - 1))

    def _by_variable(self, values: Floats) -> Any:
        return pd.Series(values, self.names) if self.labelled else values


def check_rows(n: int, m: int, terms: int, unique: bool) -> None:
    """Refuse data with too few rows to leave a residual, or to hold the unique factors."""
    needed = terms + (m if unique else 1)
    if n < needed:
        model = f"{terms} terms" + (f" and {m:,} unique factors" if unique else "")
        raise DataError(f"too few rows: {model} need at least {needed:,}, but there are {n:,}")
