"""The summary of a projection pursuit regression."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from pypoly.report.summary import Summary

if TYPE_CHECKING:
    from pypoly.pursuit.results import PPRResults

TITLE = "Projection Pursuit Regression Results"


def summarise(results: PPRResults) -> Summary:
    """All that R's summary holds, under a statsmodels header."""
    options = results.model.options
    settings = [f"{name}={value:g}" for name, value in options.smoother_arguments.items() if value]
    smoother = " ".join([options.sm_method, *settings])
    return assemble(
        results,
        {"Smoother": smoother, "Opt. level": options.optlevel},
        {"Projection direction vectors (alpha)": results.alpha} | term_tables(results),
    )


def assemble(
    results: PPRResults,
    facts: Mapping[str, Any],
    tables: Mapping[str, pd.DataFrame],
    notes: Sequence[str] = (),
) -> Summary:
    """What every method reports, around its own facts, tables and notes."""
    model = results.model
    header = {
        "Dep. Variable": model.data.response,
        "Method": model.options.method,
        **facts,
        "No. Observations": results.nobs,
        "No. Terms": results.nterms,
        "R-squared": f"{results.rsquared:.3f}",
        "Residual SS": results.ssr,
    }
    gofn = results.gofn.rename(lambda size: f"{size} terms").to_frame("gof")
    gofn = gofn.T if len(gofn) <= 6 else gofn
    remarks = [f"Call: {model}", *notes]
    if model.data.n_dropped:
        remarks.append(f"{model.data.n_dropped} rows with missing values were dropped.")
    lines = [line for remark in remarks for line in textwrap.wrap(remark, 78)]
    return Summary(TITLE, header, {"Goodness of fit": gofn, **tables}, lines)


def term_tables(results: PPRResults) -> dict[str, pd.DataFrame]:
    """The coefficients, and the degrees of freedom if the smoother has any."""
    beta = results.beta
    if isinstance(beta, pd.Series):
        beta = beta.to_frame(results.model.data.response).T
    tables = {"Coefficients of ridge terms (beta)": beta}
    if results.edf.any():
        tables["Equivalent df for ridge terms"] = results.edf.to_frame().T
    return tables
