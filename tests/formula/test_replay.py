"""New data become the training columns, before and after saving."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from pypoly.errors import DataError, FormulaError
from pypoly.formula import from_arrays, from_formula
from pypoly.io import container

STATEFUL = (
    "y ~ poly(a, 2) + bs(b, knots = knots) + ns(c, 3) + I(scale(a)^2) + I(b - mean(b)) + cut(c, 3)"
    " + as.numeric(f) + as.numeric(factor(s)) + C(k, sum):l + o + I(a * rate) + interaction(s, g)"
)


@pytest.fixture(params=["kept", "pickled", "saved"])
def revive(request, tmp_path):
    def save(design):
        container.write(tmp_path / "design", design)
        return container.read(tmp_path / "design")

    return {"kept": lambda d: d, "pickled": lambda d: pickle.loads(pickle.dumps(d)), "saved": save}[
        request.param
    ]


@pytest.mark.filterwarnings("ignore:.*almost alike")
def test_each_row_alone_gets_its_training_values(mixed, revive):
    knots = np.array([1.0, 2.0])
    made = from_formula(STATEFUL, mixed, context={"knots": knots, "rate": 2.5})
    knots[:] = 0
    design = revive(made.design)
    for row in (0, 5, 23):
        for new in (mixed[row : row + 1], mixed.iloc[row], mixed.iloc[row].to_dict()):
            assert_array_equal(design.replay(new).x[0], made.x[row])
    assert design.replay(mixed[:0]).x.shape == (0, made.x.shape[1])


def test_own_functions_are_kept_in_memory_only(mixed):
    context = {"times": lambda x, by: x * by}
    made = from_formula("y ~ times(a, by = 2)", mixed, context=context)
    assert_array_equal(made.design.replay(mixed[:1]).x, [[mixed.a[0] * 2]])
    loaded = pickle.loads(pickle.dumps(made.design))
    with pytest.raises(FormulaError, match=r"times\(\).*context="):
        loaded.replay(mixed)
    assert_array_equal(loaded.replay(mixed, context).x, made.x)


def test_training_rows_from_the_context_are_never_reused(mixed):
    design = from_formula("y ~ a + z", mixed, context={"z": np.arange(24)}).design
    with pytest.raises(DataError, match="no column 'z'"):
        design.replay(mixed)
    design = from_formula("d$y ~ d$a", context={"d": mixed}).design
    assert_array_equal(design.replay(pd.DataFrame({"a": [9.0]})).x, [[9]])


@pytest.mark.parametrize(
    ("formula", "new", "message"),
    [
        ("y ~ f", {"f": "z"}, "'f' has the level 'z'"),
        ("y ~ as.character(f)", {"f": "z"}, "has the level 'z'"),
        ("y ~ factor(k)", {"k": 9}, "'k' has the level '9'"),
        ("y ~ a", {"A": 1}, "did you mean A"),
        ("y ~ a", {"a": "high"}, "'a' holds text"),
        ("y ~ l", {"l": 2}, "True or False"),
        ("y ~ log(b)", {"b": [1, 0]}, r"'log\(b\)' is infinite in row 1"),
        ("y ~ a:b", {"a": np.inf, "b": 0}, "infinite in row 0"),
        ("y ~ a + b", {"a": [1, 2], "b": [1, 2, 3]}, "3 values"),
        ("y ~ a", np.ones((2, 1)), "data frame"),
    ],
)
def test_new_data_that_cannot_be_used(mixed, formula, new, message):
    with pytest.raises(DataError, match=message):
        from_formula(formula, mixed).design.replay(new)


def test_named_arrays_match_by_name(mixed, revive):
    design = revive(from_arrays(mixed[["a", "b"]], mixed.y).design)
    for new in ({"b": 2, "a": 1}, pd.Series({"b": 2, "s": "x", "a": 1}), [1, 2], [[1, 2]]):
        assert_array_equal(design.replay(new).x, [[1, 2]])
    rows = design.replay(mixed[5:7])
    assert list(rows.wrap(rows.x[:, 0]).index) == [5, 6]
    with pytest.raises(DataError, match="no column 'b'"):
        design.replay(mixed[["a", "c"]])
    with pytest.raises(DataError, match="3 columns"):
        design.replay(np.ones((4, 3)))
