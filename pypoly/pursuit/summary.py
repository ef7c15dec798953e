"""What the summary of a fit says."""

import contextlib
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from pypoly.errors import UnavailableError
from pypoly.pursuit.fitted import FittedModel
from pypoly.pursuit.joint.results import JointStatistics
from pypoly.report.summary import Summary

TITLE = "Projection Pursuit Regression Results"
_RESCALED = (
    "This is not R's fit: the weights or columns were rescaled, because R's own left over twice "
    "the residual sum of squares."
)
_FEW_DEGREES = 5.0  # of freedom left, below which the summary doubts its own intervals


def summarise(results: FittedModel) -> Summary:
    """All that R's summary holds, under a statsmodels header."""
    if isinstance(results, JointStatistics):
        return _joint(results)
    options = results.model.options
    unknown = set(results.model.call.others)  # a script in R may have given them as variables
    settings = [
        f"{name}={'?' if name in unknown else format(value, 'g')}"
        for name, value in options.smoother_arguments.items()
        if value or name in unknown
    ]
    facts = {
        "Smoother": "?" if "sm_method" in unknown else " ".join([options.sm_method, *settings]),
        "Opt. level": "?" if "optlevel" in unknown else options.optlevel,
    }
    notes = [_RESCALED] if results.fit.rescaled else []
    alpha = pd.DataFrame(results._directions.T, results.model.exog_names, results._term_names)
    return _assemble(
        results,
        facts,
        {"Projection direction vectors (alpha)": alpha} | _term_tables(results),
        notes,
    )


def _joint(results: JointStatistics) -> Summary:
    if average := results.model.options.average:
        note = "An average is for prediction: its terms have no meaning one by one."
        return _assemble(results, {"Averaged fits": average}, {}, [note])
    if not results.nterms:
        return _assemble(results, {}, {}, ["The response is constant."])
    facts = {
        "Df Residuals": f"{results.df_resid:.1f}",
        "AIC": f"{results.aic:.1f}",
        "Noise": "uneven" if len(results._posterior.unevenness.chosen) else "even",
        "Covariance Type": "sandwich",
    }
    notes = ["Directions are in standard units. Intervals take the number of terms as known."]
    if results.df_resid < _FEW_DEGREES:
        notes.append("The model nearly interpolates the data, so its intervals are rough.")
    table = results._standard.set_axis(["coef", "std err"], axis=1)
    table["t"], table["P>|t|"] = results.tvalues, results.pvalues
    tables = {f"Direction of {term}": table.loc[term] for term in results._term_names}
    return _assemble(results, facts, tables | _term_tables(results), notes)


def _assemble(
    results: FittedModel,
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
    }
    with contextlib.suppress(UnavailableError):
        header |= {"R-squared": f"{results.rsquared:.3f}", "Residual SS": results.ssr}
    gofn = results.gofn.rename(lambda size: f"{size} terms").to_frame("gof")
    gofn = gofn.T if len(gofn) <= 6 else gofn
    remarks = [f"Call: {model}", *notes]
    if model.data.n_dropped:
        remarks.append(f"{model.data.n_dropped} rows with missing values were dropped.")
    lines = [line for remark in remarks for line in textwrap.wrap(remark, 78)]
    return Summary(TITLE, header, {"Goodness of fit": gofn, **tables}, lines)


def _term_tables(results: FittedModel) -> dict[str, pd.DataFrame]:
    """The coefficients, and the degrees of freedom if the smoother has any."""
    terms, edf = results._term_names, [term.edf for term in results.fit.terms]
    beta = pd.DataFrame(results._betas, results.model.response_names, terms)
    tables = {"Coefficients of ridge terms (beta)": beta}
    if any(edf):
        tables["Equivalent df for ridge terms"] = pd.DataFrame([edf], ["edf"], terms)
    return tables
