"""`polypca`: check the arguments, standardise the data, and call the chosen method."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from pypoly._core import checks
from pypoly._core.parallel import one_blas_thread
from pypoly._core.types import Floats, Ints
from pypoly.components import intake
from pypoly.components.basis import basis_of
from pypoly.components.latent import LatentModel, task_of
from pypoly.components.least_squares import solver
from pypoly.components.least_squares.search import Plan
from pypoly.components.least_squares.unique import identified_factors
from pypoly.components.likelihood import search
from pypoly.components.likelihood.exact import interpolates
from pypoly.components.likelihood.posterior import Cells
from pypoly.components.linalg import polar
from pypoly.components.paper.loss import as_scores
from pypoly.components.paper.patterns import Pattern, PatternLike, as_pattern, exponents
from pypoly.components.results import PolyPCAResults
from pypoly.components.rotation import ROTATIONS, allows_rotation, conventional
from pypoly.components.symmetry import Symmetry
from pypoly.data import ModelData, from_arrays
from pypoly.errors import ArgumentError, DataError, warn
from pypoly.formula import from_formula

METHODS = ("likelihood", "least_squares")
_MAX_STARTS = 10_000


class _Request(NamedTuple):
    """The checked arguments that say which model is wanted."""

    pattern: Pattern
    intercept: bool
    unique: bool
    scale: bool
    ridge: float
    rotation: str | None

    @property
    def powers(self) -> Ints:
        return exponents(self.pattern, self.pattern.n_components, self.intercept)


def polypca(
    y: Any = None,
    data: Any = None,
    *,
    formula: str | None = None,
    pattern: "PatternLike | None" = None,
    method: str = "likelihood",
    intercept: bool = True,
    unique: bool = False,
    scale: bool = False,
    rotation: str | None = None,
    start: Any = None,
    n_starts: int | None = None,
    ridge: float = 0.0,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
    weights: Any = None,
    subset: Any = None,
    na_action: str = "omit",
    contrasts: Mapping[str, Any] | None = None,
    context: Mapping[str, Any] | None = None,
) -> "PolyPCAResults":
    """Fit polynomial components: each variable is a polynomial in a few scores, plus noise.

    Call it as ``polypca(y, pattern)`` or as ``polypca(formula, data, pattern=pattern)``.

    Parameters
    ----------
    y : array-like of shape (n, m)
        The data.
    formula : str
        In place of `y`, a one-sided R formula such as ``"~ a + log(b)"``.
    data : DataFrame or mapping
        The formula's variables. Without a formula, this place takes the pattern.
    pattern : Pattern, str or sequence of array-like
        The R monomials, in p < m components. ``min(m, R + 1) * (R + 1)`` may be up to 1,500,
        unless the pattern is linear. The likelihood takes curved patterns of up to 8 components
        and degree 10, with ``m * (R + 1)`` up to 10,000.
    method : {"likelihood", "least_squares"}, default "likelihood"
        Integrate out standard normal scores, or give each row free scores as the paper does. On
        noisy data least squares bends the surface to fit the noise.
    intercept : bool, default True
        Whether each variable has an intercept.
    unique : bool, default False
        Whether each variable has a noise variance of its own, for up to 500 variables.
    scale : bool, default False
        Whether to standardise the variables first, as R's ``scale`` does. Without an intercept
        they are divided by their root mean squares, and not centred.
    rotation : {"varimax", "oblimin"}, optional
        Turn the components to simple linear loadings, if the pattern is the same in any rotation.
    start : array-like of shape (n, p) or (n * p,), optional
        Scores to try first, for the rows in use. pandas rows are matched by their index.
    n_starts : int, optional
        The most starts to try: by default 12 for the likelihood and 32 for least squares, or 1 if
        `start` is given. A perfect fit ends the search, and a linear pattern needs none.
    ridge : float, default 0
        A penalty on the loadings of unit-variance scores, per row. About 1e-4 tames a degenerate
        least-squares solution, at a price in loss; that method takes none with `unique`.
    seed : int, default 0
        Seeds the random starts, of which the likelihood's first 12 have none.
    n_jobs : int, optional
        How many starts to run at once; -1 uses all cores. The result does not depend on it.
    progress : bool, optional
        Whether to show a progress bar. By default, a long search on a terminal does.
    weights : array-like or str, optional
        How many times each row counts in the likelihood. Weights that average under 1 are scaled
        up to average 1. With a formula, it can be an R expression.
    subset : array-like or str, optional
        The rows to use; with a formula, it can be an R expression.
    na_action : {"omit", "exclude", "fail", "keep"}, default "omit"
        Drop rows with missing values, drop them but keep their places as NaN, refuse them, or
        (by likelihood) use the cells that they have.
    contrasts, context : mapping, optional
        With a formula: factors' contrasts, and further values or functions that it may name.

    Returns
    -------
    PolyPCAResults

    Warns
    -----
    PypolyWarning
        If the solution is degenerate or has not converged, or if the variables are too few to
        determine the uniquenesses.

    Examples
    --------
    >>> from pypoly import full_quadratic, make_initial
    >>> ini = make_initial(100, 4, 2, full_quadratic(2))
    >>> polypca(ini.y, full_quadratic(2)).loss < 1e-20
    True
    """
    if (y is None) == (formula is None):
        raise ArgumentError("polypca needs either y or a formula")
    if formula is None and isinstance(y, str):
        formula = y
    if formula is None:
        if data is not None and pattern is not None:
            raise ArgumentError("the pattern is given twice; data goes only with a formula")
        if contrasts is not None or context is not None:
            raise ArgumentError("contrasts and context are used only with a formula")
        pattern = data if pattern is None else pattern
    if pattern is None:
        raise ArgumentError("polypca needs a pattern, such as pattern=polynomial_one(3)")
    likelihood = checks.choice("method", method, METHODS) == "likelihood"
    request = _request(pattern, intercept, unique, scale, ridge, rotation)
    if not likelihood:
        _check_least_squares(request, weights, na_action)
    chosen = {"weights": weights, "subset": subset, "na_action": na_action}
    if formula is not None:
        rows = from_formula(
            formula, data, response=False, contrasts=contrasts, context=context, **chosen
        )
    else:
        rows = from_arrays(y, x_name="y", **chosen)

    if na_action == "keep":
        intake.check_cells(rows)
    used = rows.x if rows.weights is None else rows.x[rows.weights > 0]
    intake.check_size(used, request.powers, request.unique, likelihood)
    plan = _plan(_start(start, rows, request), n_starts, seed, n_jobs, progress)
    with one_blas_thread():
        results = (_by_likelihood if likelihood else _by_least_squares)(rows, request, plan)
    _warn_about(results)
    return results


def _request(
    pattern: Any, intercept: Any, unique: Any, scale: Any, ridge: Any, rotation: Any
) -> _Request:
    request = _Request(
        as_pattern(pattern),
        checks.flag("intercept", intercept),
        checks.flag("unique", unique),
        checks.flag("scale", scale),
        checks.number("ridge", ridge, 0, 1000),
        None if rotation is None else checks.choice("rotation", rotation, ROTATIONS),
    )
    if rotation is not None and not allows_rotation(request.powers):
        raise ArgumentError(
            "rotation needs two or more components with linear terms, in a pattern that is the "
            f"same in any rotation, such as full_quadratic(2); {request.pattern} is not"
        )
    return request


def _check_least_squares(request: _Request, weights: Any, na_action: Any) -> None:
    if request.ridge and request.unique:
        raise ArgumentError("ridge is not used with unique=True by least squares")
    for name, given in ("weights", weights is not None), ('na_action="keep"', na_action == "keep"):
        if given:
            raise ArgumentError(
                f'{name} is not used by least squares; it needs method="likelihood"'
            )


def _by_least_squares(rows: ModelData, request: _Request, plan: Plan) -> PolyPCAResults:
    y, center, spread, size = _standardised(rows, request, "scale=True" if request.scale else None)
    found = solver.solve(y, request.powers, plan, request.ridge, request.unique)
    x, coef = found.fit.x, found.fit.coef * size
    if request.rotation is not None:
        basis = basis_of(request.powers)
        turn = conventional(basis, x, coef, request.rotation)
        x, coef = x @ turn, basis.rewritten(coef, turn)
    return _results(
        rows, request, center, spread, coef, standard_scores=x, loss=found.loss * size * size,
        unique_sizes=None if found.d is None else found.d * size, converged=found.converged,
        degenerate=found.degenerate, latent=None,
    )  # fmt: skip


def _by_likelihood(rows: ModelData, request: _Request, plan: Plan) -> PolyPCAResults:
    each = "scale=True" if request.scale else "unique=True" if request.unique else None
    y, center, spread, size = _standardised(rows, request, each)
    root_m = math.sqrt(y.shape[1])
    y *= root_m
    cells, units = Cells.of(y, intake.counted(rows)), spread * size / root_m
    del y
    if not request.scale:
        spread = np.ones_like(spread)
    sizes = units / spread
    if sizes.max() > 1e140:
        raise DataError("the data are too large for their squares to be summed; rescale them")
    task = task_of(cells, request.powers, request.unique, request.ridge)
    surface, prior, means, converged, exact = search.fit(task, plan)

    turn = conventional(task.basis, means, surface.coef * sizes, request.rotation)
    to_scores = turn @ _normalising(task.basis.symmetry, means @ turn, request.rotation)
    latent = LatentModel(
        request.powers, surface.coef, surface.noise, surface.doubt, surface.heavy, exact,
        request.unique, prior.precisions, center, units, turn, to_scores,
    )  # fmt: skip
    resid = task.basis.at(means) @ surface.coef
    resid -= cells.y
    resid *= cells.seen
    resid *= sizes
    loss = float(cells.weights @ np.einsum("ij,ij->i", resid, resid))
    degenerate = not exact and interpolates(cells.y, surface)
    total, n = cells.weights.sum(), len(means)
    unique_sizes = np.sqrt(latent.variances * (n - 1) * total / (total - 1)) * sizes
    return _results(
        rows, request, center, spread, task.basis.rewritten(surface.coef, to_scores) * sizes,
        standard_scores=means @ to_scores, loss=loss,
        unique_sizes=unique_sizes if request.unique else None, converged=converged,
        degenerate=degenerate, latent=latent,
    )  # fmt: skip


def _standardised(rows: ModelData, request: _Request, each: str | None) -> intake.Standardised:
    names, weights = rows.design.x_names, intake.counted(rows)
    return intake.standardise(rows.x, weights, names, request.intercept, each)


def _normalising(symmetry: Symmetry, x: Floats, rotation: str | None) -> Floats:
    """The map to columns of mean square 1: orthogonal ones, unless they are meant to correlate."""
    if rotation == "oblimin":
        return np.diag(np.sqrt(len(x)) / np.linalg.norm(x, axis=0))
    return symmetry.decorrelation(x)


def _results(
    rows: ModelData, request: _Request, center: Floats, spread: Floats, coef: Floats, **fitted: Any
) -> PolyPCAResults:
    if not request.scale:  # then the centring was only for precision, and belongs to the intercepts
        coef[0] += center
        center = np.zeros_like(center)
    return PolyPCAResults(
        data=rows, pattern=request.pattern, standard_coef=coef, center=center, scale=spread,
        ridge=request.ridge, rotation=request.rotation, **fitted,
    )  # fmt: skip


def _start(start: Any, rows: ModelData, request: _Request) -> Floats | None:
    if start is None:
        return None
    if request.pattern.degree == 1 and not request.unique:
        raise ArgumentError("start is not used with a linear pattern, which is solved exactly")
    x = as_scores(start, len(rows.x), "start", rows.index if rows.labelled else None)
    p = request.pattern.n_components
    if x.shape[1] != p:
        raise DataError(f"start has {x.shape[1]} components, but the pattern has {p}")
    if not polar(x).full_rank:
        raise DataError("start is rank-deficient: its columns must be linearly independent")
    return x / np.abs(x).max(axis=0)


def _plan(start: Floats | None, n_starts: Any, seed: Any, n_jobs: Any, progress: Any) -> Plan:
    return Plan(
        None if n_starts is None else checks.integer("n_starts", n_starts, 1, _MAX_STARTS),
        checks.integer("seed", seed, 0),
        start,
        checks.workers("n_jobs", n_jobs),
        None if progress is None else checks.flag("progress", progress),
    )


def _warn_about(results: PolyPCAResults) -> None:
    if results.degenerate and results.latent is not None:
        warn("the surface passes through every distinct row, as they are so few; use fewer terms")
    elif results.degenerate:
        remedy = "fewer monomials" + (", or ridge=1e-4" if results.unique_sizes is None else "")
        warn(
            "the search found only degenerate solutions near the lowest loss: a term serves one "
            f"row alone, or the loadings are huge. Look for outliers, or try {remedy}"
        )
    elif not results.converged:
        warn("the fit stopped before it converged; pass its scores as start to go on")
    # Free scores let each monomial act as a factor. Normal ones leave only the components.
    m, factors, what = len(results.center), len(results.pattern), "monomials"
    if results.latent is not None:
        factors, what = results.pattern.n_components * (not results.latent.exact), "components"
    if results.unique_sizes is not None and factors > identified_factors(m):
        warn(
            f"the uniquenesses are not identified: {m} variables determine them for up to "
            f"{identified_factors(m)} {what}, and the pattern has {factors}"
        )
