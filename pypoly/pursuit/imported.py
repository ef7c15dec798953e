"""A fit that R saved. Its file has the training rows' projections, but not the rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pypoly._core.types import Floats
from pypoly.errors import UnavailableError
from pypoly.io.schema import record
from pypoly.pursuit.results import PPRResults


@record("ppr-imported")
@dataclass(frozen=True, eq=False, repr=False)
class ImportedResults(PPRResults):
    """The results of R's ``ppr``. What needs the data asks for ``update(data=...)`` first."""

    projections: Floats  # terms × rows
    fitted: Floats  # rows × responses
    residuals: Floats
    weighted: bool  # by weights that the file lacks

    _DIRECTION_UNITS = "in the predictors' own units"

    def __post_init__(self) -> None:
        super().__post_init__()
        n, q = self.model.responses.shape
        shapes = self.projections.shape, self.fitted.shape, self.residuals.shape
        if shapes != ((self.nterms, n), (n, q), (n, q)):
            raise ValueError("the fitted values do not match the terms")

    def predict(
        self,
        new: Any = None,
        type: str = "response",
        *,
        offset: Any = None,
        context: Mapping[str, Any] | None = None,
    ) -> Any:
        """Predict, as `PPRResults.predict` does."""
        if new is not None or offset is not None:
            return super().predict(new, type, offset=offset, context=context)
        if self._checked_type(type) != "terms":
            return self.fittedvalues
        pairs = zip(self.fit.terms, self.projections, strict=True)
        curves = np.reshape([term.curve(own) for term, own in pairs], self.projections.shape)
        return self._as_terms(curves.T[:, None] * self._betas, self.model.data)

    @property
    def _fitted(self) -> Floats:
        return self.fitted

    @property
    def _residuals(self) -> Floats:
        return self.residuals.copy()

    @property
    def _projections(self) -> Floats:
        return self.projections

    @property
    def _standard(self) -> pd.DataFrame:
        return self.params.to_frame("coef").assign(se=0.0)

    def _mean_square(self, residuals: Floats) -> float:
        if self.weighted:
            raise UnavailableError("R does not save a fit's weights; gof is its sum of squares")
        return super()._mean_square(residuals)
