"""A projection pursuit model before it is fitted: data, options, and the call that gave them."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from pypoly._core import checks
from pypoly._core.moments import weighted_mean
from pypoly._core.types import Floats
from pypoly.errors import ArgumentError
from pypoly.formula import ModelData, Rows, from_arrays, from_formula, update_formula
from pypoly.io.schema import record
from pypoly.pursuit import options as fit_options
from pypoly.pursuit.methods import make_sample
from pypoly.pursuit.options import Options
from pypoly.pursuit.terms import Sample

_FORMULA_ONLY = ("formula", "data", "contrasts", "context")
_DATA_ARGUMENTS = frozenset({*_FORMULA_ONLY, "x", "y", "weights", "subset", "na_action"})


@record("ppr-call")
@dataclass(frozen=True)
class Call:
    """The arguments that chose the data. Only those that are text are saved or pickled."""

    text: dict[str, str]
    others: tuple[str, ...]
    objects: dict[str, Any] = field(init=False, default_factory=dict)

    @classmethod
    def of(cls, arguments: dict[str, Any]) -> "Call":
        text = {name: value for name, value in arguments.items() if isinstance(value, str)}
        objects = {k: v for k, v in arguments.items() if v is not None and k not in text}
        call = cls(text, tuple(objects))
        call.objects.update(objects)
        return call

    def __reduce__(self) -> tuple[Any, ...]:
        return Call, (self.text, self.others)

    def changed(self, changes: dict[str, Any]) -> "Call":
        if lost := [name for name in self.others if name not in self.objects | changes]:
            again = ", ".join(f"{name}=" for name in lost)
            raise ArgumentError(f"a saved model does not keep its inputs: pass {again} again")
        return self.of(self.text | self.objects | changes)

    def read(self) -> ModelData:
        arguments: dict[str, Any] = self.text | self.objects
        if "formula" in arguments and not arguments.keys() & {"x", "y"}:
            return from_formula(**arguments)
        if not arguments.keys() >= {"x", "y"}:
            raise ArgumentError("ppr needs either a formula and its data, or x and y")
        for name in _FORMULA_ONLY:
            if name in arguments:
                raise ArgumentError(f"{name} is not used with x and y")
        return from_arrays(**arguments)


@record("ppr-model")
@dataclass(frozen=True, eq=False, repr=False)
class PPRModel:
    """What was fitted.

    Attributes
    ----------
    exog : ndarray
        The design matrix, rows × predictors.
    endog : ndarray
        The response; rows × responses if there are several.
    exog_names : list of str
        R's labels of the design's columns.
    endog_names : str or list of str
        The name of the response, or of each.
    weights : ndarray or None
        The case weights.
    formula : str or None
        None for a fit to arrays.
    """

    data: ModelData
    options: Options
    call: Call

    @classmethod
    def of(cls, arguments: dict[str, Any]) -> "PPRModel":
        """The model that these arguments of `ppr` describe."""
        of_data, of_fit = _split(arguments)
        options, call = Options.checked(**of_fit), Call.of(of_data)
        return cls(call.read(), options, call)._with_named(of_fit.get("ww"))

    def changed(self, changes: dict[str, Any]) -> "PPRModel":
        """This model with some arguments changed. The data are read again only if need be."""
        of_data, of_fit = _split(changes)
        model = dataclasses.replace(self, options=self.options.changed(**of_fit))
        if "formula" in of_data:
            of_data["formula"] = update_formula(self.data.design, of_data["formula"])
        if of_data:
            call = self.call.changed(of_data)
            model = PPRModel(call.read(), model.options, call)
        return model._with_named(of_fit.get("ww"))

    def _with_named(self, ww: Any) -> "PPRModel":
        """This model, with response weights that have names matched to the responses by them."""
        if not isinstance(ww, pd.Series) or isinstance(ww.index, pd.RangeIndex):
            return self
        names = list(self.data.design.y_names)
        if sorted(map(str, ww.index)) != sorted(names):
            raise ArgumentError(f"ww is indexed by {list(ww.index)}, but the responses are {names}")
        return dataclasses.replace(self, options=self.options.changed(ww=ww.rename(str)[names]))

    @property
    def exog(self) -> Floats:
        return self.data.x

    @property
    def responses(self) -> Floats:
        """The response, always as rows × responses."""
        assert self.data.y is not None
        return self.data.y

    @property
    def endog(self) -> Floats:
        return self.responses[:, 0] if self.responses.shape[1] == 1 else self.responses

    @property
    def exog_names(self) -> list[str]:
        return list(self.data.design.x_names)

    @property
    def endog_names(self) -> str | list[str]:
        names = self.data.design.y_names
        return list(names) if self.responses.shape[1] > 1 else self.data.response or names[0]

    @property
    def response_names(self) -> list[str]:
        """A name for each column of `responses`."""
        names = self.endog_names
        return [names] if isinstance(names, str) else names

    @property
    def sample(self) -> Sample:
        """The rows that carry weight."""
        return make_sample(self.exog, self.responses, self.weights, self.options)

    @property
    def weights(self) -> Floats | None:
        return self.data.weights

    @property
    def case_weights(self) -> Floats:
        """`weights`, or ones if none were given."""
        return np.ones(len(self.exog)) if self.weights is None else self.weights

    @property
    def relative_weights(self) -> Floats:
        """The case weights over the largest, so that their sums cannot overflow."""
        weights = self.case_weights
        return weights / weights.max()

    @property
    def formula(self) -> str | None:
        return self.data.design.formula

    def rows(self, new: Any, context: Mapping[str, Any] | None = None) -> ModelData | Rows:
        """The design at new rows, or at the training rows if `new` is None."""
        return self.data if new is None else self.data.design.replay(new, context)

    def by_response(self, values: Floats, rows: ModelData | Rows | None = None) -> Any:
        """Rows × responses in the form that the user gave: labelled, and flat for one response."""
        wrap = (self.data if rows is None else rows).wrap
        return wrap(values[:, 0]) if values.shape[1] == 1 else wrap(values, self.endog_names)

    def tabulate(self, values: Floats, labels: list[str], rows: ModelData | Rows) -> pd.DataFrame:
        """Rows × responses × `labels` as a frame; several responses get a level of columns."""
        columns: Any = labels
        if values.shape[1] > 1:
            columns = pd.MultiIndex.from_product([self.endog_names, labels])
        frame = pd.DataFrame(rows.wrap(values.reshape(len(values), len(columns))))
        return frame.set_axis(columns, axis=1)

    def row_errors(self, residuals: Floats) -> Floats:
        """Each row's squared residuals, summed over the responses with weights `ww`."""
        return (residuals * residuals * (self.options.ww or 1.0)).sum(axis=1)

    def mean_square(self, residuals: Floats) -> float:
        """The mean of `row_errors` under the case weights."""
        return float(weighted_mean(self.row_errors(residuals), self.case_weights))

    def __repr__(self) -> str:
        """The call, as far as it can be written down."""
        given = self.call.text | vars(self.options)
        defaults = vars(Options()) | {"na_action": "omit", "formula": self.formula}
        shown = [f"{k}={v!r}" for k, v in given.items() if v != defaults.get(k)]
        shown += [f"{name}=..." for name in self.call.others if name not in ("x", "y", "data")]
        return f"ppr({', '.join(['x, y' if self.formula is None else repr(self.formula), *shown])})"


def _split(arguments: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The arguments that choose the data, and those that shape the fit."""
    checks.known(arguments, _DATA_ARGUMENTS | fit_options.NAMES)
    of_data = {name: value for name, value in arguments.items() if name in _DATA_ARGUMENTS}
    return of_data, {name: value for name, value in arguments.items() if name not in of_data}
