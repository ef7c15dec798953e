"""What is resampled as one: a row, a copy of one, a group of rows, or a stretch of a series."""

from typing import Any

import numpy as np
import pandas as pd

from pypoly._core.types import Ints
from pypoly.errors import ArgumentError
from pypoly.pursuit.model import PPRModel


def group_codes(model: PPRModel, groups: Any) -> Ints | None:
    """The group of each row that has weight, from the argument or else from the fit."""
    if isinstance(groups, str):
        if not model.call.objects:
            raise ArgumentError("a saved model does not keep its data: give groups as labels")
        data = model.changed({"groups": groups}).data
        if len(data.index) < len(model.data.index):
            raise ArgumentError(f"groups={groups!r} is missing in some of the training rows")
        groups = data.groups
    groups = model.groups if groups is None else groups
    return None if groups is None else label_codes("groups", groups, model)


def label_codes(name: str, labels: Any, model: PPRModel) -> Ints:
    """An argument that labels the training rows, as codes from 0 for those that have weight."""
    used = model.case_weights > 0
    if isinstance(labels, pd.Series) and labels.index.is_unique:
        labels = labels.reindex(model.data.index)
    if np.shape(labels) != used.shape or pd.isna(np.asarray(labels)).any():
        raise ArgumentError(f"{name} must have a label for each of the {len(used)} training rows")
    codes = pd.factorize(np.asarray(labels)[used])[0]
    if codes.max() < 1:
        raise ArgumentError(f"{name} must have at least two different labels")
    return codes


def counts(model: PPRModel) -> Ints | None:
    """How many observations each training row stands for, if the weights are frequencies."""
    countable = model.copies is not None and model.copies.sum() < 2**63
    return model.case_weights.astype(np.int64) if countable else None


def stretches(n: int, count: int) -> Ints:
    """Codes that cut `n` rows, in their order, into `count` runs of nearly one length."""
    return np.arange(n) * count // n
