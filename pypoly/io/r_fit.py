"""A ``ppr`` fit that R saved, as pypoly's results."""

from typing import Any

import numpy as np
import pandas as pd

from pypoly._core.types import Floats, Ints
from pypoly.data import Design, ModelData, array_design
from pypoly.data.labels import numbered
from pypoly.errors import ArgumentError, LoadError
from pypoly.formula import design_from_r
from pypoly.pursuit.imported import ImportedResults
from pypoly.pursuit.model import Call, PPRModel
from pypoly.pursuit.options import Options
from pypoly.pursuit.stagewise.curve import PointCurve
from pypoly.pursuit.terms import Fit, Term
from pypoly.r.language import deparse, literal
from pypoly.r.objects import RValue, describe, saved_objects

_SETTINGS = ("sm_method", "optlevel", "bass", "span", "gcvpen", "df", "ww")
_NA_ACTIONS = ("omit", "exclude", "fail")

Parts = dict[Any, RValue]


def read_fit(content: bytes) -> ImportedResults:
    """The one fit in a file from ``saveRDS`` or ``save``."""
    objects = saved_objects(content)
    fits = [value for value in objects.values() if "ppr" in value.classes]
    if len(fits) != 1:
        frames = any("data.frame" in value.classes for value in objects.values())
        hint = "save one with saveRDS" if fits else "pypoly.r.read_rds reads data frames" * frames
        raise LoadError(f"it holds {describe(objects)}, not one ppr fit{'; ' * bool(hint)}{hint}")
    parts = dict(fits[0].items())
    fit, projections = _terms(parts)
    shape = projections.shape[1], len(fit.yb)
    fitted, residuals = (
        parts[name].numbers().reshape(shape, order="F") for name in ("fitted.values", "residuals")
    )
    design, response = _design(parts, shape[1])
    index, padding = _rows(parts, shape[0])
    data = ModelData(
        np.empty((shape[0], 0)),
        fitted + residuals,
        None,
        index,
        design.formula is not None or design.named or not isinstance(index, pd.RangeIndex),
        design,
        len(_dropped(parts)),
        response,
        padding,
    )
    options, call = _call(parts, design.formula)
    weighted = bool({"weights", "ww"} & {*call.text, *call.others})
    model = PPRModel(data, options, call)
    return ImportedResults(model, fit, projections, fitted, residuals, weighted)


def _terms(parts: Parts) -> tuple[Fit, Floats]:
    """The model in ``$smod``, and its projections of the training rows."""
    smod = parts["smod"].numbers()
    m, p, q, n, used = map(int, smod[:5])
    if used > m:
        raise LoadError("R left out terms that this fit needs, as optlevel = 0 cannot drop any")
    ends = np.cumsum([5, q, 1, m * p, m * q, m * n, m * n])
    _, yb, ys, *blocks, _ = np.split(smod, ends)
    if not np.isfinite(smod[: ends[-1]]).all():
        raise LoadError("the fit has missing or infinite values")
    alpha, b, f, t = (block.reshape(m, -1)[:used] for block in blocks)
    terms = []
    for k, edf in enumerate(parts["edf"].numbers()[:used].tolist()):
        order = np.argsort(t[k], kind="stable")
        terms.append(Term(alpha[k], b[k], PointCurve(t[k, order], f[k, order]), edf))
    gofn = {size: gof for size, gof in enumerate(parts["gofn"].numbers().tolist(), 1) if gof}
    gofn = dict(sorted((gofn | {used: parts["gof"].numbers().item()}).items()))
    return Fit(tuple(terms), yb, ys.item(), gofn), t


def _design(parts: Parts, q: int) -> tuple[Design, str | None]:
    """The way from new data to the predictors, and a formula's response."""
    x_names, y_names = tuple(parts["xnames"].strings()), tuple(parts["ynames"].strings())
    y_names = y_names if _are_distinct(y_names, q) else numbered(q, "Y")
    if "terms" not in parts:
        plain = numbered(int(parts["p"].numbers().item()), "X")
        named = _are_distinct(x_names, len(plain)) and x_names != plain
        return array_design(x_names if named else plain, y_names, named), None
    response = parts["terms"].attributes["dataClasses"].labels()[0]
    xlevels, contrasts = (parts[n].items() if n in parts else [] for n in ("xlevels", "contrasts"))
    design = design_from_r(
        *_formula(parts["terms"]),
        {str(name): levels.strings() for name, levels in xlevels},
        {str(name): _contrast(contrast) for name, contrast in contrasts},
        x_names,
        y_names if q > 1 else [response],
    )
    return design, response


def _formula(terms: RValue) -> tuple[str, list[str], list[str], list[str]]:
    """The formula; and each predictor as written, as replayed, and its class."""
    formula, about = deparse(terms), terms.attributes
    written, replayed = (
        [deparse(variable) for _, variable in about[name].items()[1:]]  # the arguments of list()
        for name in ("variables", "predvars")
    )
    offsets = about["offset"].array()[0] - 1 if "offset" in about else ()
    for i in offsets:  # R's ppr ignores them
        formula = formula.replace(f" + {written[i]}", "").replace(f"~ {written[i]} +", "~")
    kept, classes = [i for i in range(1, len(written)) if i not in offsets], about["dataClasses"]
    variables, predvars, kinds = (
        [of[i] for i in kept] for of in (written, replayed, classes.strings())
    )
    return formula, variables, predvars, kinds


def _are_distinct(names: tuple[str, ...], count: int) -> bool:
    return len({*names} - {"", None}) == count


def _contrast(contrast: RValue) -> str | Floats:
    if contrast.kind == "character":
        return contrast.strings()[0]
    return contrast.numbers().reshape(contrast.shape, order="F")


def _dropped(parts: Parts) -> Ints:
    """The positions of the rows that had missing values."""
    positions = parts["na.action"].numbers() if "na.action" in parts else np.empty(0)
    return positions.astype(np.int64) - 1


def _rows(parts: Parts, n: int) -> tuple[pd.Index, tuple[pd.Index, Ints] | None]:
    """The labels of the fitted rows; and for ``na.exclude``, all labels and the rows kept.

    Rows that R numbered 1 to n are numbered from 0, as `pypoly.r` reads them.
    """
    fitted, dropped = parts["fitted.values"], _dropped(parts)
    kept = np.delete(np.arange(n + len(dropped)), dropped)
    index: pd.Index = pd.RangeIndex(n + len(dropped))
    if names := fitted.labels() or fitted.dimnames(0):
        labels = np.empty(len(index), object)
        labels[kept] = names
        if len(dropped):
            labels[dropped] = parts["na.action"].labels()
        if tuple(labels) != numbered(len(labels)):
            index = pd.Index(labels.tolist())
    padded = len(dropped) and "exclude" in parts["na.action"].classes
    return index[kept] if len(dropped) else index, (index, kept) if padded else None


def _call(parts: Parts, formula: str | None) -> tuple[Options, Call]:
    """What the call says outright. What it left to R's variables must be given again to refit."""
    given = {name.replace(".", "_"): value for name, value in parts["call"].items() if name}
    options, unknown = _options(parts, given)
    if formula is None:
        return options, Call({}, ("x", "y", *({"weights"} & given.keys()), *unknown))
    text, others = {"formula": formula}, ["data", *({"contrasts"} & given.keys())]
    for name in sorted(given.keys() & {"weights", "subset", "na_action"}):
        if given[name].kind in ("name", "call"):
            text[name] = deparse(given[name])
        elif given[name].kind != "NULL":
            others.append(name)
    if (action := text.pop("na_action", "").rpartition("na.")[2]) in _NA_ACTIONS:
        text["na_action"] = action
    return options, Call(text, (*others, *unknown))


def _options(parts: Parts, given: Parts) -> tuple[Options, list[str]]:
    """The settings, and the names of those that are unknown, or that pypoly would refuse."""
    nterms, max_terms = (int(parts[name].numbers().item()) for name in ("mu", "ml"))
    chosen: dict[str, Any] = {"nterms": nterms} | (
        {"max_terms": max_terms} if max_terms > nterms else {}
    )
    unknown: list[str] = []
    for name in _SETTINGS:
        for value in (given[spelling] for spelling in given if name.startswith(spelling)):
            setting = literal(parts["df"] if name == "df" else value)
            try:
                trial = Options.used_among(chosen | {name: setting})
                Options.checked(**trial)
            except ArgumentError:
                unknown.append(name)
                continue
            if setting is None or ("sm_method" in unknown and name not in trial):
                unknown.append(name)
            else:
                chosen = trial
    return Options.checked(**chosen), unknown
