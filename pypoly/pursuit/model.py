"""A projection pursuit model before it is fitted: data, options, and the call that gave them."""

import dataclasses
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from pypoly._core import checks
from pypoly._core.types import Floats, Ints
from pypoly.data import ModelData, NewRows, from_arrays
from pypoly.data.labels import number_label
from pypoly.errors import ArgumentError, UnavailableError
from pypoly.formula import from_formula, update_formula
from pypoly.io.schema import record
from pypoly.pursuit.joint.families import FAMILIES, GAUSSIAN, Family
from pypoly.pursuit.joint.inference.dependence import frequencies
from pypoly.pursuit.methods import FitPlan, check_size
from pypoly.pursuit.options import DEFAULTS, Options
from pypoly.pursuit.terms import Sample

_FORMULA_ONLY = ("formula", "data", "contrasts", "context")
_DATA_ARGUMENTS = frozenset(
    {*_FORMULA_ONLY, "x", "y", "weights", "offset", "groups", "subset", "na_action"}
)
_ARGUMENTS = _DATA_ARGUMENTS | DEFAULTS.keys()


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

    def changed(self, changes: dict[str, Any], options: Collection[str]) -> "Call":
        """This call with `changes`. The `options` that are given too may be ones that it lost."""
        if lost := [
            name for name in self.others if name not in {*self.objects, *changes, *options}
        ]:
            again = ", ".join(f"{name}=" for name in lost)
            raise ArgumentError(f"a saved model does not keep its inputs: pass {again} again")
        return self.of(self.text | self.objects | changes)

    def read(self, method: str) -> ModelData:
        arguments: dict[str, Any] = self.text | self.objects
        arguments |= {"joint": method == "joint", "check_size": partial(check_size, method)}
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
        The response as it is fitted: rows × responses if there are several, a proportion for the
        binomial family, and a column for each class for the multinomial.
    exog_names : list of str
        R's labels of the design's columns.
    endog_names : str or list of str
        The name of the response, or of each.
    weights : ndarray or None
        The case weights.
    offset, groups : ndarray or None
        The sum of the offsets, and a code for each row's group.
    frame : DataFrame
        R's model frame: each variable of the formula at the rows that were used.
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
        return cls(call.read(options.method), options, call)._with_named(of_fit.get("ww"))

    def changed(self, changes: dict[str, Any]) -> "PPRModel":
        """This model with some arguments changed. The data are read again only if need be."""
        of_data, of_fit = _split(changes)
        model = dataclasses.replace(self, options=self.options.changed(**of_fit))
        if "formula" in of_data:
            of_data["formula"] = update_formula(self.data.design, of_data["formula"])
        if of_data or (model.options.method == "stagewise" and self._is_joint_only):
            call = self.call.changed(of_data, of_fit)
            model = PPRModel(call.read(model.options.method), model.options, call)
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
    def _is_joint_only(self) -> bool:
        """Whether the data were read in a way that only the joint method allows."""
        design, keeps = self.data.design, self.call.text.get("na_action") == "keep"
        return bool(design.fixed or design.y_levels or keeps or self.offset is not None)

    @property
    def exog(self) -> Floats:
        return self._whole_data.x

    @property
    def frame(self) -> pd.DataFrame:
        return self._whole_data.frame()

    @property
    def _whole_data(self) -> ModelData:
        if self.data.x.shape[1] < len(self.data.design.x_names):
            again = "x=..., y=..." if self.formula is None else "data=..."
            raise UnavailableError(f"R does not save a fit's data: refit with update({again})")
        return self.data

    @property
    def family(self) -> Family:
        """The family asked for, or else that of the response; the fit's has its estimates."""
        levels = len(self.data.design.y_levels)
        natural = FAMILIES["multinomial" if levels > 2 else "binomial"] if levels else GAUSSIAN
        return self.options.family or natural

    @property
    def has_labels(self) -> bool:
        """Whether each row is of one class, and not shares of several trials."""
        return self.family.categorical and bool(np.isin(self.responses, (0, 1)).all())

    @cached_property
    def copies(self) -> Floats | None:
        """The weights that are not 0, if each counts the observations that its row stands for."""
        return None if self.family.scaled else frequencies(self.sample, self.family)

    @property
    def is_constant(self) -> bool:
        """Whether the response leaves nothing to fit, even against an offset."""
        y = self.sample.y
        at_bound = self.has_labels or (self.family.bounded and not y.any())
        return bool((y == y[0]).all()) and (self.offset is None or at_bound)

    @property
    def cov_type(self) -> str:
        return self.options.cov_type or ("HC3" if self.groups is None else "cluster")

    @property
    def responses(self) -> Floats:
        """`endog`, always as rows × responses."""
        return self._prepared[0]

    @property
    def case_weights(self) -> Floats:
        """The rows' weights as they are fitted: ones by default, and times any number of trials."""
        return self._prepared[1]

    @cached_property
    def _prepared(self) -> tuple[Floats, Floats]:
        data = self.data
        assert data.y is not None
        y, w = self.family.prepare(data.y, data.weights, data.design.y_levels, data.response or "y")
        return y, np.ones(len(y)) if w is None else w

    @property
    def endog(self) -> Floats:
        return self.responses[:, 0] if self.responses.shape[1] == 1 else self.responses

    @property
    def exog_names(self) -> list[str]:
        return list(self.data.design.x_names)

    @property
    def endog_names(self) -> str | list[str]:
        names = self.response_names
        return names if len(names) > 1 else names[0]

    @property
    def response_names(self) -> list[str]:
        """A name for each column of `responses`."""
        data, design = self.data, self.data.design
        if self.responses.shape[1] == 1:
            return [data.response or design.y_names[0]]
        if len(design.y_names) > 1:
            return list(design.y_names)
        assert data.y is not None
        return list(design.y_levels or map(number_label, np.unique(data.y).tolist()))

    @property
    def response_title(self) -> str:
        """The response's name; for the binomial family, with the level that is modelled."""
        name, levels = self.data.response or "y", self.data.design.y_levels
        return f"{name} = {levels[1]}" if levels and self.family.name == "binomial" else name

    @property
    def response_weights(self) -> Floats:
        """``ww``, or ones."""
        q, ww = self.responses.shape[1], self.options.ww
        if ww is not None and self.family.name != "gaussian":
            raise ArgumentError(f"ww is not used by {self.family}")
        if ww is not None and len(ww) != q:
            raise ArgumentError(f"ww has {len(ww)} weights, but the number of responses is {q}")
        return np.ones(q) if ww is None else np.array(ww)

    @property
    def plan(self) -> FitPlan:
        """The arrays and settled options of a fit."""
        options, design = self.options, self.data.design
        if options.method == "joint":
            if self.cov_type == "cluster" and self.groups is None:
                raise ArgumentError('cov_type="cluster" needs groups, which label the clusters')
            if self.group_count == 1:
                raise ArgumentError("groups must have at least two different labels")
            options = dataclasses.replace(options, family=self.family, cov_type=self.cov_type)
        elif self.offset is not None:
            raise ArgumentError('an offset needs method="joint"')
        y, w = self._prepared
        rows = Sample(self.exog, y, w, self.response_weights, self.offset, self.groups)
        return FitPlan(rows, options, design.fixed, design.free)

    @property
    def sample(self) -> Sample:
        """The rows that carry weight."""
        return self.plan.sample()

    @property
    def weights(self) -> Floats | None:
        return self.data.weights

    @property
    def offset(self) -> Floats | None:
        return self.data.offset

    @property
    def groups(self) -> Ints | None:
        return self.data.groups

    @cached_property
    def group_count(self) -> int:
        """The number of groups that have weight; 0 if the rows have no groups."""
        return 0 if self.groups is None else len(np.unique(self.groups[self.case_weights > 0]))

    @property
    def formula(self) -> str | None:
        return self.data.design.formula

    def rows(
        self, new: Any, context: Mapping[str, Any] | None = None, offset: Any = None
    ) -> ModelData | NewRows:
        """The design at new rows, or at the training rows if `new` is None."""
        if new is not None:
            return self.data.design.replay(new, context, offset)
        if offset is not None and offset is not False:
            raise ArgumentError("offset goes with new rows; the training rows have their own")
        return self._whole_data

    def by_response(self, values: Floats, rows: ModelData | NewRows | None = None) -> Any:
        """Rows × responses in the form that the user gave: labelled, and flat for one response."""
        wrap = (self.data if rows is None else rows).wrap
        return wrap(values[:, 0]) if values.shape[1] == 1 else wrap(values, self.endog_names)

    def tabulate(
        self, values: Floats, labels: list[str], rows: ModelData | NewRows
    ) -> pd.DataFrame:
        """Rows × responses × `labels` as a frame; several responses get a level of columns."""
        columns: Any = labels
        if values.shape[1] > 1:
            columns = pd.MultiIndex.from_product([self.endog_names, labels])
        frame = pd.DataFrame(rows.wrap(values.reshape(len(values), len(columns))))
        return frame.set_axis(columns, axis=1)

    def __repr__(self) -> str:
        """The call, as far as it can be written down."""
        given = self.call.text | vars(self.options)
        defaults = DEFAULTS | {"na_action": "omit", "formula": self.formula}
        shown = [
            str(value) if isinstance(value, Family) else f"{name}={value!r}"
            for name, value in given.items()
            if value != defaults.get(name)
        ]
        shown += [f"{name}=..." for name in self.call.others if name not in ("x", "y", "data")]
        return f"ppr({', '.join(['x, y' if self.formula is None else repr(self.formula), *shown])})"


def _split(arguments: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The arguments that choose the data, and those that shape the fit."""
    checks.known(arguments, _ARGUMENTS)
    of_data = {name: value for name, value in arguments.items() if name in _DATA_ARGUMENTS}
    return of_data, {name: value for name, value in arguments.items() if name not in of_data}
