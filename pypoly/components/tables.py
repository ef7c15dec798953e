"""The estimates that `polyfit` and `polypca` share, with their labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pypoly._core.types import Floats, Ints
from pypoly.components.paper.patterns import Pattern
from pypoly.errors import DataError, UnavailableError

if TYPE_CHECKING:
    from pypoly.report.components import Tabulated
    from pypoly.report.summary import Summary


@dataclass(frozen=True, eq=False)
class LabelledCoef:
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
        return self.by_monomial(self.coef)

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

    @property
    def tabulated(self) -> "Tabulated":
        from pypoly.report.components import Tabulated

        unique = None if self.d is None else np.asarray(self.uniquenesses)
        shape = self.nobs, self.powers.shape[1]
        return Tabulated(self.coef, self.pattern.names, self.names, unique, *shape)

    def by_monomial(self, coef: Floats) -> Any:
        """Values by term and variable, laid out as the loadings are."""
        values = coef[int(self.intercept) :].T.copy()
        return pd.DataFrame(values, self.names, self.pattern.names) if self.labelled else values

    def summary(self, title: str, y: Floats, resid: Floats, facts: Mapping[str, Any]) -> "Summary":
        """The loadings, and the fit to the data `y` beside that of as many principal components."""
        from pypoly.report.components import summarise_least_squares

        total, ours, size = sums_of_squares(y, resid, self.intercept)
        centred = (y - y.mean(axis=0) * self.intercept) / size
        _, values, axes = np.linalg.svd(centred, full_matrices=False)
        p = self.powers.shape[1]
        pca = values[p:] ** 2 @ axes[p:] ** 2
        return summarise_least_squares(title, self.tabulated, total, ours, pca, size, facts)

    def _by_variable(self, values: Floats) -> Any:
        return pd.Series(values, self.names) if self.labelled else values


def sums_of_squares(
    y: Floats, resid: Floats, centred: bool, weights: Floats | None = None
) -> tuple[Floats, Floats, float]:
    """Each variable's total and residual ones over its observed cells, in units of the third."""
    weights = ~np.isnan(y) * (1.0 if weights is None else weights[:, None])
    y, resid = np.nan_to_num(y), np.nan_to_num(resid)
    y = (y - centred * np.average(y, axis=0, weights=weights)) * (weights > 0)
    size = float(np.abs(y).max()) or 1.0
    total, left = (np.sum(weights * (part / size) ** 2, axis=0) for part in (y, resid))
    return total, left, size


def check_rows(n: int, m: int, terms: int, unique: bool) -> None:
    """Refuse data with too few rows to leave a residual, or to hold the unique factors."""
    needed = terms + (m if unique else 1)
    if n < needed:
        model = f"{terms} terms" + (f" and {m:,} unique factors" if unique else "")
        raise DataError(f"too few rows: {model} need at least {needed:,}, but there are {n:,}")
