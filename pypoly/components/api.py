"""`polypca`: check the arguments, standardise the data, and call the solver."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from pypoly._core import checks
from pypoly._core.parallel import one_blas_thread
from pypoly._core.types import Floats, Ints
from pypoly.components.least_squares import solver
from pypoly.components.least_squares.search import Plan
from pypoly.components.least_squares.unique import identified_factors
from pypoly.components.linalg import polar, sum_of_squares
from pypoly.components.paper.loss import as_scores
from pypoly.components.paper.patterns import Pattern, PatternLike, as_pattern, exponents
from pypoly.components.results import PolyPCAResults
from pypoly.components.tables import check_rows
from pypoly.errors import ArgumentError, DataError, warn
from pypoly.formula import ModelData, from_arrays, from_formula

MAX_UNKNOWNS = 1500
MAX_UNIQUE_VARIABLES = 500
_STARTS, _MAX_STARTS = 32, 10_000


def polypca(
    y: Any = None,
    data: Any = None,
    *,
    formula: str | None = None,
    pattern: "PatternLike | None" = None,
    intercept: bool = True,
    unique: bool = False,
    scale: bool = False,
    start: Any = None,
    n_starts: int | None = None,
    ridge: float = 0.0,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
    subset: Any = None,
    na_action: str = "omit",
    contrasts: Mapping[str, Any] | None = None,
    context: Mapping[str, Any] | None = None,
) -> "PolyPCAResults":
    """Fit polynomial components: minimise SSQ(Y − P(X)B′) over loadings B and scores X′X = I.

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
        unless the pattern is linear.
    intercept : bool, default True
        Whether each variable has an intercept.
    unique : bool, default False
        Whether each variable also has a unique factor, for up to 500 variables.
    scale : bool, default False
        Whether to standardise the variables first, as R's ``scale`` does. Without an intercept
        they are divided by their root mean squares, and not centred.
    start : array-like of shape (n, p) or (n * p,), optional
        Scores to try first, for the rows in use.
    n_starts : int, optional
        The most starts to try: 32 by default, or 1 if `start` is given. The search ends early at
        a perfect fit, and a linear pattern needs none.
    ridge : float, default 0
        A penalty on the loadings of unit-variance scores, per row. About 1e-4 tames a degenerate
        solution, at a price in loss. Not with `unique`.
    seed : int, default 0
        Seeds the starts. The result does not depend on `n_jobs`.
    n_jobs : int, optional
        How many starts to run at once; -1 uses all cores.
    progress : bool, optional
        Whether to show a progress bar. By default, a long search on a terminal does.
    subset : array-like or str, optional
        The rows to use; with a formula, it can be an R expression.
    na_action : {"omit", "exclude", "fail"}, default "omit"
        Drop rows with missing values, drop them but keep their places as NaN, or refuse them.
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
    pattern, intercept = as_pattern(pattern), checks.flag("intercept", intercept)
    unique, scale = checks.flag("unique", unique), checks.flag("scale", scale)
    ridge = checks.number("ridge", ridge, 0, 1000)
    if ridge and unique:
        raise ArgumentError("ridge is not used with unique=True")
    if formula is not None:
        rows = from_formula(
            formula, data, response=False, subset=subset, na_action=na_action,
            contrasts=contrasts, context=context,
        )  # fmt: skip
    else:
        rows = from_arrays(y, subset=subset, na_action=na_action, x_name="y")

    powers = exponents(pattern, pattern.n_components, intercept)
    _check_size(rows.x, powers, unique)
    plan = _plan(_start(start, len(rows.x), powers, unique), n_starts, seed, n_jobs, progress)
    with one_blas_thread():
        results = _fit(rows, pattern, powers, plan, scale=scale, ridge=ridge, unique=unique)
    _warn_about(results)
    return results


def _fit(
    rows: ModelData,
    pattern: Pattern,
    powers: Ints,
    plan: Plan,
    *,
    scale: bool,
    ridge: float,
    unique: bool,
) -> PolyPCAResults:
    intercept = len(powers) > len(pattern)
    y, center, spread, size = _standardise(rows, intercept, scale)
    fit, loss, d, converged, degenerate = solver.solve(y, powers, plan, ridge, unique)
    coef = fit.coef * size
    if not scale:  # then the centring was only for precision, and belongs to the intercepts
        coef[0] += center
        center = np.zeros_like(center)
    return PolyPCAResults(
        data=rows,
        pattern=pattern,
        standard_scores=fit.x,
        standard_coef=coef,
        center=center,
        scale=spread,
        unique_sizes=None if d is None else d * size,
        loss=loss * size * size,
        ridge=ridge,
        converged=converged,
        degenerate=degenerate,
    )


def _standardise(
    rows: ModelData, intercept: bool, scale: bool
) -> tuple[Floats, Floats, Floats, float]:
    """Return y, with a sum of squares of 1 per row, where data = center + spread * size * y."""
    data, (n, m) = rows.x, rows.x.shape
    if np.abs(data).max() > (1e300 if scale else 1e140):
        raise DataError("the data are too large for their squares to be summed; rescale them")
    center, spread = np.zeros(m), np.ones(m)
    if intercept:  # by way of the first row, so that a constant column becomes exactly 0
        center = data[0] + (data - data[0]).mean(axis=0)
    y = np.subtract(data, center, order="C")
    peaks = np.abs(y).max(axis=0)
    if not peaks.any():
        raise DataError("every variable is constant, so there is nothing to fit")
    if scale:
        if not peaks.all():
            name = rows.design.x_names[peaks.argmin()]
            raise DataError(f"{name!r} is constant, so scale=True cannot standardise it")
        spread = peaks * np.linalg.norm(y / peaks, axis=0) / math.sqrt(n - 1)
        y /= spread
    peak = float((peaks / spread).max())
    y /= peak
    size = math.sqrt(sum_of_squares(y) / n)
    y /= size
    return y, center, spread, peak * size


def _check_size(y: Floats, powers: Ints, unique: bool) -> None:
    (n, m), (q, p) = y.shape, powers.shape
    if not powers.any(axis=0).all():
        raise ArgumentError(f"the pattern uses x{p} but not x{powers.any(axis=0).argmin() + 1}")
    if m <= p:
        raise DataError(
            f"the model needs more variables than components, but m = {m} and p = {p}: "
            "with m <= p it is not identified"
        )
    check_rows(n, m, q, unique)
    if unique and m > MAX_UNIQUE_VARIABLES:
        raise DataError(f"unique=True takes up to {MAX_UNIQUE_VARIABLES} variables, not {m:,}")
    if solver.is_linear(powers):
        return
    if min(m, q) * q > MAX_UNKNOWNS:
        raise ArgumentError(
            f"the pattern is too large: {q} terms for {m:,} variables make {min(m, q) * q:,} "
            f"unknowns in each step, and the limit is {MAX_UNKNOWNS:,}"
        )
    if len(np.unique(y[:, 0])) < q and (distinct := len(np.unique(y, axis=0))) < q:
        raise DataError(f"too few distinct rows: {q} terms need {q}, but there are {distinct}")


def _start(start: Any, n: int, powers: Ints, unique: bool) -> Floats | None:
    if start is None:
        return None
    if solver.is_linear(powers) and not unique:
        raise ArgumentError("start is not used with a linear pattern, which is solved exactly")
    x, p = as_scores(start, n, "start"), powers.shape[1]
    if x.shape[1] != p:
        raise DataError(f"start has {x.shape[1]} components, but the pattern has {p}")
    if not polar(x).full_rank:
        raise DataError("start is rank-deficient: its columns must be linearly independent")
    return x / np.abs(x).max(axis=0)


def _plan(start: Floats | None, n_starts: Any, seed: Any, n_jobs: Any, progress: Any) -> Plan:
    if n_starts is None:
        n_starts = _STARTS if start is None else 1
    return Plan(
        checks.integer("n_starts", n_starts, 1, _MAX_STARTS),
        checks.integer("seed", seed, 0),
        start,
        checks.workers("n_jobs", n_jobs),
        None if progress is None else checks.flag("progress", progress),
    )


def _warn_about(results: PolyPCAResults) -> None:
    m, factors = len(results.center), len(results.pattern)
    if results.degenerate:
        remedy = "fewer monomials" + (", or ridge=1e-4" if results.unique_sizes is None else "")
        warn(
            "the search found only degenerate solutions near the lowest loss: a term serves one "
            f"row alone, or the loadings are huge. Look for outliers, or try {remedy}"
        )
    elif not results.converged:
        warn("the fit stopped before it converged; pass its scores as start to go on")
    if results.unique_sizes is not None and factors > identified_factors(m):
        warn(
            f"the uniquenesses are not identified: {m} variables determine them for up to "
            f"{identified_factors(m)} monomials, and the pattern has {factors}"
        )
