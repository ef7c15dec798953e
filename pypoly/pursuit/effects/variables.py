"""A model's raw variables, and its rows with some of them changed."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pypoly._core import checks
from pypoly._core.types import Floats
from pypoly.data import Design
from pypoly.pursuit.averages import Setting
from pypoly.pursuit.model import PPRModel


@dataclass(frozen=True, eq=False)
class Variable:
    """A factor, a number, or one column of a matrix, at the rows that carry weight."""

    name: str
    source: str  # its name among the inputs
    part: int | None  # its column, if the source is a matrix
    columns: tuple[int, ...]  # those of x that depend on it
    values: Any  # a Categorical, or floats with NaN where they are missing

    @property
    def is_factor(self) -> bool:
        """Whether it has levels."""
        return isinstance(self.values, pd.Categorical)

    @property
    def known(self) -> Floats:
        """The numbers that are not missing."""
        return self.values[~np.isnan(self.values)]


class Population:
    """The rows that effects are averaged over: as they are, or with numbers at a typical value."""

    def __init__(self, model: PPRModel, at: str = "overall") -> None:
        self.design, self.sample = model.data.design, model.sample
        self._inputs, used = model.data.inputs, model.case_weights > 0
        if not used.all():
            self._inputs = {name: values[used] for name, values in self._inputs.items()}
        self.variables = {each.name: each for each in self._variables()}
        self.w = self.sample.w / self.sample.w.max()
        self.flexible = flexible_columns(self.design)
        self._x, self._offset = self.sample.x, self.sample.offset
        if checks.choice("at", at, ("overall", "mean", "median")) != "overall":
            self._inputs = {name: self._typical(v, at) for name, v in self._inputs.items()}
            rows = self.design.replay(self._inputs)
            self._x, self._offset = rows.x, rows.offset

    def find(self, name: Any) -> Variable:
        """The variable of that name."""
        return self.variables[checks.choice("variable", name, self.variables)]

    def current(self, variable: Variable) -> Floats:
        """A number's values in these rows."""
        values = self._inputs[variable.source]
        return values if variable.part is None else values[:, variable.part]

    def setting(self, changes: Mapping[Variable, Any], factor: Floats | float = 1.0) -> Setting:
        """The rows with each variable set to one value, or to one for each row."""
        factors = np.broadcast_to(factor, len(self.w))
        if self._offset is None and all(map(self.is_bare, changes)):
            x = self._x.copy(order="F")
            for variable, value in changes.items():
                x[:, variable.columns[0]] = value
            return Setting(x, None, factors)
        inputs = dict(self._inputs)
        for variable, value in changes.items():
            if variable.is_factor:
                codes = np.full(len(factors), variable.values.categories.get_loc(value))
                inputs[variable.source] = pd.Categorical.from_codes(
                    codes, dtype=variable.values.dtype
                )
            else:
                changed = inputs[variable.source] = inputs[variable.source].copy()
                changed[slice(None) if variable.part is None else np.s_[:, variable.part]] = value
        rows = self.design.replay(inputs)
        return Setting(rows.x, rows.offset, factors)

    def is_bare(self, variable: Variable) -> bool:
        """Whether the variable is a column of x, and enters no other."""
        names = [self.design.x_names[j] for j in variable.columns]
        return names == [variable.source] and not variable.is_factor

    def _variables(self) -> list[Variable]:
        found = []
        for name, columns in self.design.sources.items():
            values = self._inputs[name]
            if isinstance(values, pd.Categorical):
                found.append(Variable(name, name, None, columns, values.remove_unused_categories()))
            elif values.ndim == 1:
                found.append(Variable(name, name, None, columns, values))
            else:
                for j, part in enumerate(values.T):
                    found.append(Variable(f"{name}[{j + 1}]", name, j, columns, part))
        return found

    def _typical(self, values: Any, at: str) -> Any:
        if isinstance(values, pd.Categorical):
            return values
        table = values.reshape(len(values), -1)
        centres = []
        for column in table.T:
            known, w = column[~np.isnan(column)], self.w[~np.isnan(column)]
            centres.append(
                np.average(known, weights=w) if at == "mean" else quantiles(known, w, 0.5)
            )
        return np.broadcast_to(centres, table.shape).reshape(values.shape)


def flexible_columns(design: Design) -> set[int]:
    """The columns that the formula lets bend."""
    curved = (j for term in design.fixed if term.kind != "linear" for j in term.columns)
    return {*design.free, *curved}


def quantiles(values: Floats, w: Floats, levels: Any) -> Floats:
    """Weighted quantiles, which change sign with the values."""
    order = np.argsort(values)
    return np.interp(levels, (np.cumsum(w[order]) - w[order] / 2) / w.sum(), values[order])
