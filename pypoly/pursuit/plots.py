"""What the plots of a fit show."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from pypoly._core import checks
from pypoly.errors import UnavailableError
from pypoly.pursuit.fitted import FittedModel
from pypoly.report import grid, pursuit_plots

Panel = Callable[[Any], None]


def plot(results: FittedModel, which: str | Sequence[str] | None, ax: Any) -> Any:
    """See `PPRResults.plot`."""
    kinds = _KINDS if not results.model.options.average else {"residuals": _residuals}
    which = next(iter(kinds)) if which is None else which
    asked = list(which) if isinstance(which, list | tuple) and which else [which]
    names = [checks.choice("which", name, [*_KINDS, "all"], abbreviated=True) for name in asked]
    if not {*names} <= {*kinds, "all"}:
        raise UnavailableError(
            'an averaged model can draw only "residuals": its terms have no meaning one by one'
        )
    panels = [
        each for name in (kinds if "all" in names else names) for each in kinds[name](results)
    ]
    if not panels:
        raise UnavailableError("the model has no terms to draw")
    figure, axes = grid.panels(
        len(panels), ax, results.nterms if results.nterms in (2, 3, 4) else None
    )
    for panel, each in zip(panels, axes, strict=True):
        panel(each)
    return figure


def _ridges(results: FittedModel) -> list[Panel]:
    return [partial(_ridge, results, m) for m in range(results.nterms)]


def _ridge(results: FittedModel, m: int, ax: Any) -> None:
    model, curve = results.model, results.fit.terms[m].curve
    rows, beta = model.case_weights > 0, results._betas[:, m]
    projection, points = results._projections[m, rows], None
    # The residuals in the curve's units: their regression on the term's coefficients.
    weighted = beta * (model.options.ww or 1.0)
    if size := weighted @ beta:
        points = projection, curve(projection) + results._residuals[rows] @ weighted / size
    at = np.linspace(curve.x[0], curve.x[-1], 200)
    margin = results._band(m + 1, at)
    band = None if margin is None else (at, curve(at) - margin, curve(at) + margin)
    title = f"term {m + 1}" + (f" (beta = {beta[0]:.3g})" if len(beta) == 1 else "")
    pursuit_plots.ridge(ax, title, "projection", (curve.x, curve.y), points, band)


def _directions(results: FittedModel) -> list[Panel]:
    return [
        partial(
            pursuit_plots.direction,
            units=results._DIRECTION_UNITS,
            title=f"direction of {term}",
            entries=results._standard["coef"][term],
            margins=None,
        )
        for term in results._term_names
    ]


def _goodness(results: FittedModel) -> list[Panel]:
    return [
        partial(pursuit_plots.by_size, title="goodness of fit", values=results.gofn, quantity="gof")
    ]


def _residuals(results: FittedModel) -> list[Panel]:
    rows = results.model.case_weights > 0
    return [
        partial(
            pursuit_plots.residuals,
            title=name,
            fitted=results._fitted[rows, k],
            values=results._residuals[rows, k],
            quantity="residual",
        )
        for k, name in enumerate(results.model.response_names)
    ]


_KINDS: dict[str, Callable[[FittedModel], list[Panel]]] = {
    "ridge": _ridges,
    "directions": _directions,
    "gof": _goodness,
    "residuals": _residuals,
}
