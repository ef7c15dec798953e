"""`ppr`, the way in to projection pursuit regression."""

from collections.abc import Mapping
from typing import Any

from pypoly.errors import ArgumentError
from pypoly.pursuit.model import PPRModel
from pypoly.pursuit.results import JointResults, PPRResults, fit_model

__all__ = ["JointResults", "PPRResults", "ppr"]


def ppr(
    x: Any = None,
    y: Any = None,
    *,
    formula: str | None = None,
    data: Any = None,
    nterms: int | None = None,
    max_terms: int | None = None,
    weights: Any = None,
    ww: Any = None,
    offset: Any = None,
    groups: Any = None,
    subset: Any = None,
    na_action: str = "omit",
    contrasts: Mapping[str, Any] | None = None,
    context: Mapping[str, Any] | None = None,
    optlevel: int = 2,
    sm_method: str = "supsmu",
    bass: float = 0,
    span: float = 0,
    df: float = 5,
    gcvpen: float = 1,
    trace: bool = False,
    method: str = "stagewise",
    family: Any = None,
    cov_type: str | None = None,
    maxlags: int | None = None,
    average: int | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **unknown: Any,
) -> PPRResults:
    """Fit a projection pursuit regression: a sum of smooth functions of linear combinations.

    Call it as ``ppr(formula, data, ...)`` or ``ppr(x, y, ...)``. The default method gives R's
    numbers. Setting an argument that the chosen method or smoother does not use is an error.

    Parameters
    ----------
    x, y : array-like
        Predictors (rows × columns) and one or several responses.
    formula : str
        An R formula, such as ``"log(perm) ~ ."`` or ``"cbind(mpg, qsec) ~ wt * hp"``. The joint
        method also takes ``offset(x)`` and the fixed terms ``linear(a, b)``, ``s(x)`` and
        ``ridge(a, b, c)``; the last two take a ``shape``.
    data : DataFrame or mapping
        The formula's variables, in pandas, polars or a dict of columns.
    nterms : int
        Terms in the final model. The joint method chooses them unless it is given; there it
        counts the ridges beside any fixed terms, and may be 0.
    max_terms : int, optional
        Terms to fit before the least important are dropped. Stagewise, it defaults to `nterms`.
    weights : array-like or str, optional
        Case weights, or the name of their column. Rows of weight 0 are predicted, not fitted.
    ww : array-like, optional
        A weight for each response. A Series is matched by name.
    offset : array-like or str, optional
        For "joint", a known part of the linear predictor, or its column or expression.
    groups : array-like or str, optional
        A label for each row's cluster, or the name of their column. Resampling keeps a cluster
        together, and the joint method's choice of terms and its errors allow for it.
    subset : array-like or str, optional
        The rows to use: a mask, or an R expression such as ``"Month > 5"``.
    na_action : {"omit", "exclude", "fail", "keep"}, default "omit"
        Drop incomplete rows; drop them but pad fitted values and residuals with NaN; raise; or,
        for "joint", fit and predict rows with missing predictors too.
    contrasts : mapping, optional
        A coding for each factor named, such as ``{"tension": "contr.sum"}``.
    context : mapping, optional
        Other variables and functions that the formula uses.
    optlevel : {0, 1, 2, 3}, default 2
        How hard to refit the other terms: not at all (0), their curves (1), their directions by
        one step (2), or their directions in full (3).
    sm_method : {"supsmu", "spline", "gcvspline", "loclin"}, default "supsmu"
        The smoother; any unambiguous prefix will do. R lacks "loclin".
    bass : float, default 0
        For "supsmu", from 0 to 10: larger values give smoother curves.
    span : float, default 0
        For "supsmu", the share of the points in a window. For "loclin", the kernel's standard
        deviation in interquartile ranges. At most 1; 0 chooses it from the data.
    df : float, default 5
        For "spline", the equivalent degrees of freedom of each curve.
    gcvpen : float, default 1
        For "gcvspline", the cost of a degree of freedom.
    trace : bool, default False
        Print each step of the stagewise search.
    method : {"stagewise", "joint"}, default "stagewise"
        R's method, or penalised splines fitted all at once, which are usually more accurate and
        have standard errors.
    family : str or statsmodels family, optional
        For "joint": "gaussian", "binomial", "poisson", "negative_binomial", "gamma", "student_t"
        or "multinomial". By default numbers are Gaussian, and text, categories and logical values
        are binomial or multinomial.
    cov_type : {"HC3", "cluster", "HAC"}, optional
        For "joint", errors for independent rows, for `groups`, or for rows in order of time. By
        default "cluster" if there are groups, and otherwise "HC3".
    maxlags : int, optional
        For "HAC", the most rows apart that noise is correlated; by default it grows with the rows.
    average : int, optional
        For "joint", average this many fits to subsamples.
    seed : int, default 0
        For "joint", the seed of its random starts and subsamples.
    n_jobs : int, optional
        For "joint", joblib workers for the averaged fits; -1 means all cores.
    progress : bool, optional
        For "joint", show a progress bar. By default, slow averages show one.

    Returns
    -------
    PPRResults

    Raises
    ------
    PypolyError
        If an argument, the formula or the data cannot be used; the message names the cause.

    Examples
    --------
    >>> import numpy as np
    >>> x = np.random.default_rng(0).normal(size=(200, 2))
    >>> fit = ppr(x, np.tanh(3 * x[:, 0] + 4 * x[:, 1]), nterms=1)
    >>> fit.alpha[:, 0].round(2)
    array([0.6, 0.8])
    """
    arguments = dict(locals())
    arguments |= arguments.pop("unknown")
    if isinstance(x, str):
        if formula is not None or (y is not None and data is not None):
            raise ArgumentError("the formula or its data were given twice")
        arguments |= {"formula": x, "data": data if y is None else y, "x": None, "y": None}
    return fit_model(PPRModel.of(arguments))
