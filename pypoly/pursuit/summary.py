"""What the summary of a fit says."""

import contextlib
import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pypoly._core.types import Floats
from pypoly.errors import UnavailableError
from pypoly.pursuit.fitted import FittedModel
from pypoly.pursuit.joint.results import JointStatistics
from pypoly.report.summary import Summary, formatted

Tables = dict[str, pd.DataFrame]

TITLE = "Projection Pursuit Regression Results"
_WIDTH = 78
_MOST_VARIABLES = 25
_MOST_ENTRIES = 12  # of a direction
_MOST_COLUMNS = 6
_LEAST_PVALUE = 1e-16
_ROUNDING = 1e-12
_FEW_DEGREES = 5.0  # of freedom left, below which the summary doubts its own intervals
_NOUNS = {"linear": "line", "curve": "curve", "ridge": "ridge"}
_TEST_COLUMNS = {
    "coef": "#.4g", "std err": "#.3g", "t": ".2f", "P>|t|": ".3f",
    "[0.025": "#.3g", "0.975]": "#.3g",
}  # fmt: skip
_TESTS = "A variable's test is that it has no effect at all; it allows for the search."
_AVERAGE = "An average's terms have no meaning one by one."
_DIRECTIONS = "A direction's tests take its term as real, and a factor's first level as 0."
_ROUGH = "Few degrees of freedom are left, so the intervals are rough."
_RESCALED = (
    "This is not R's fit: the weights or columns were rescaled, because R's own left over twice "
    "the residual sum of squares."
)


def of_stagewise(results: FittedModel) -> Summary:
    """All that R's summary holds, under a statsmodels header."""
    model, options, terms = results.model, results.model.options, results._term_names
    unknown = set(model.call.others)  # a script in R may have given them as variables
    settings = [
        f"{name}={'?' if name in unknown else format(value, 'g')}"
        for name, value in options.smoother_arguments.items()
        if value or name in unknown
    ]
    facts: dict[str, Any] = {
        "Smoother": "?" if "sm_method" in unknown else " ".join([options.sm_method, *settings]),
        "Opt. level": "?" if "optlevel" in unknown else options.optlevel,
        "No. Observations": results.nobs,
        "No. Terms": results.nterms,
    }
    with contextlib.suppress(UnavailableError):
        facts |= {"R-squared": f"{results.rsquared:.3f}", "Residual SS": results.ssr}
    alpha = pd.DataFrame(results._directions.T, model.exog_names, terms)
    beta = pd.DataFrame(results._betas, model.response_names, terms)
    tables = {
        "Goodness of fit": _across(results.gofn.rename("{} terms".format).to_frame("gof")),
        "Projection direction vectors (alpha)": alpha,
        "Coefficients of ridge terms (beta)": beta,
    }
    if any(edf := [term.edf for term in results.fit.terms]):
        tables["Equivalent df for ridge terms"] = pd.DataFrame([edf], ["edf"], terms)
    return _assemble(results, facts, tables, [_RESCALED] if results.fit.rescaled else [])


def of_joint(results: JointStatistics, variables: pd.DataFrame | None) -> Summary:
    """The family, the size and its reason, the `variables`' tests, and then the terms."""
    family, average = results._family, results.model.options.average
    facts: dict[str, Any] = {"Family": f"{family.name} ({family.link_name})"}
    facts |= {name.capitalize(): f"{value:.4g}" for name, value in family.parameters.items()}
    facts |= {"Averaged fits": average} if average else {"No. Terms": results.nterms}
    facts["No. Observations"] = results.nobs
    if results.model.copies is not None:
        facts["Sum of Frequencies"] = f"{results._observations:.0f}"
    if variables is None:
        constant = ["The response is constant."] * results.model.is_constant
        return _assemble(results, facts | {"R-squared": f"{results.rsquared:.3f}"}, {}, constant)
    tables, notes = _variables(variables), [_TESTS, _AVERAGE] if average else [_TESTS]
    if not average:
        directions = _directions(results)
        tables = _size(results) | tables | _coefficients(results) | _terms(results) | directions
        notes += [_DIRECTIONS] * bool(directions) + [_ROUGH] * (results._df_tests < _FEW_DEGREES)
    return _assemble(results, facts | _fit_facts(results), tables, notes)


def _assemble(
    results: FittedModel, facts: Mapping[str, Any], tables: Tables, notes: Sequence[str]
) -> Summary:
    model = results.model
    header = {"Dep. Variable": model.response_title, "Method": model.options.method, **facts}
    remarks = [f"Call: {textwrap.shorten(str(model), 6 * _WIDTH, placeholder=' ...')}", *notes]
    if model.data.n_dropped:
        remarks.append(f"{model.data.n_dropped} rows with missing values were dropped.")
    lines = [line for remark in remarks for line in textwrap.wrap(remark, _WIDTH)]
    return Summary(TITLE, header, tables, lines)


def _fit_facts(results: JointStatistics) -> dict[str, Any]:
    model, family = results.model, results._family
    facts: dict[str, Any] = {"Covariance Type": model.cov_type}
    if model.group_count:
        facts["No. Groups"] = model.group_count
    if family.name == "gaussian" and model.offset is None:
        facts |= {"R-squared": f"{results.rsquared:.3f}", "Residual SS": results.ssr}
    else:
        explained = 1 - results.deviance / results.null_deviance if results.null_deviance else 0.0
        facts |= {
            "Dev. explained": f"{round(explained, 3) + 0.0:.3f}",
            "Deviance": results.deviance,
        }
    if model.options.average:
        return facts
    facts["Df Residuals"] = f"{results.df_resid:.1f}"
    if len(results.fit.yb) == 1 and not (model.has_labels or family.has_units):
        facts["Dispersion"] = f"{results._dispersion[0]:.4g}"
    criteria = {"Log-Likelihood": results.llf, "AIC": results.aic, "BIC": results.bic}
    return facts | {name: f"{value:.1f}" for name, value in criteria.items()}


def _size(results: JointStatistics) -> Tables:
    """The terms by kind, over the nearest of the sizes that were compared."""
    counts = Counter(results._kinds)
    found = ", ".join(_count(counts[kind], noun) for kind, noun in _NOUNS.items() if counts[kind])
    searched = results.model.options.nterms is None and results.model.data.design.free
    if searched and results.fit.criteria:
        row = pd.Series(results.fit.criteria, name="criterion").sort_index().map("{:+.1f}".format)
        reason = "where the search's criterion is least"
    else:
        row = results.gofn.rename("deviance").map("{:#.5g}".format)
        reason = "chosen by the search" if searched else "as asked for"
    nearest = np.argsort(np.abs(row.index - results.nterms), kind="stable")[:_MOST_COLUMNS]
    table = row.iloc[np.sort(nearest)].rename(lambda size: _count(size, "term")).to_frame().T
    return {f"Size: {found or 'no terms'}, {reason}": table}


def _variables(variables: pd.DataFrame) -> Tables:
    order = variables.sort_values(["importance", "pvalue"], ascending=[False, True], kind="stable")
    shown = order.head(_MOST_VARIABLES)
    table = formatted(
        shown, {"importance": ".3f", "df": ".3g", "statistic": ".2f", "pvalue": ".2g"}
    )
    table["pvalue"] = table["pvalue"].mask(shown["pvalue"] < _LEAST_PVALUE, f"<{_LEAST_PVALUE:g}")
    return {"Variables" + _among(_MOST_VARIABLES, len(order), "most important"): table}


def _coefficients(results: JointStatistics) -> Tables:
    """What a GLM reports of the terms that ``linear()`` fixed."""
    if all(term.kind != "linear" for term in results.model.data.design.fixed):
        return {}
    table, family = results.linear_coefficients(), results._family
    title = "Linear coefficients"
    if table.index.nlevels == 1:
        return {title + f" ({family.link_name})" * (family.link_name != "identity"): _tests(table)}
    against = f" against {results.model.response_names[0]} (log-odds)" * family.categorical
    return {
        f"{title}: {name}{against}": _tests(own.droplevel(0))
        for name, own in table.groupby(level=0, sort=False)
    }


def _terms(results: JointStatistics) -> Tables:
    betas, names = results._betas, results.model.response_names
    if not results.nterms:
        return {}
    table = pd.DataFrame(
        {
            "kind": [_NOUNS[kind] for kind in results._kinds],
            "of": [_predictors(results, direction) for direction in results._directions],
            "beta": betas[0] if len(names) == 1 else np.linalg.norm(betas, axis=0),
            "edf": [term.edf for term in results.fit.terms],
        },
        results._term_names,
    )
    tables = {"Terms": formatted(table, {"beta": "#.4g", "edf": ".1f"})}
    if 1 < len(names) <= _MOST_COLUMNS:
        real = np.abs(betas) > _ROUNDING * np.abs(betas).max(axis=1, keepdims=True)
        each = pd.DataFrame(np.where(real, betas, 0.0).T, results._term_names, names)
        tables["Coefficients of the terms (beta)"] = each.map("{:#.4g}".format)
    return tables


def _predictors(results: JointStatistics, direction: Floats) -> str:
    names = [results.model.exog_names[j] for j in np.flatnonzero(direction)]
    text = ", ".join(names)
    return text if len(text) <= 40 or len(names) == 1 else f"{len(names)} predictors"


def _directions(results: JointStatistics) -> Tables:
    tables = {}
    for term, kind, origin in zip(
        results._term_names, results._kinds, results.fit.origins, strict=True
    ):
        entries = results._standard.loc[term]
        entries = entries[entries["se"] > 0]
        if len(entries) > 1 and not (kind == "linear" and origin >= 0):
            largest = entries["coef"].abs().rank(ascending=False, method="first") <= _MOST_ENTRIES
            title = f"Direction of {term}, in standard units"
            title += _among(_MOST_ENTRIES, len(entries), "largest")
            tables[title] = _tests(results._tests(entries[largest]))
    return tables


def _tests(table: pd.DataFrame) -> pd.DataFrame:
    """Estimates with their tests and intervals, as statsmodels heads and rounds them."""
    return formatted(table.set_axis(list(_TEST_COLUMNS), axis=1), _TEST_COLUMNS)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _among(most: int, count: int, superlative: str) -> str:
    return f" (the {most} {superlative} of {count})" if count > most else ""


def _across(column: pd.DataFrame) -> pd.DataFrame:
    """A column as a row, if that fits the page."""
    return column.T if len(column) <= _MOST_COLUMNS else column
