"""New data become the training columns, before and after saving."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from pypoly.data import from_arrays
from pypoly.errors import DataError, FormulaError, PypolyWarning
from pypoly.formula import from_formula
from pypoly.io import container
from reference_outputs.exchange import dataset

STATEFUL = (
    "y ~ poly(a, 2) + bs(b, knots = knots) + ns(c, 3) + I(scale(a)^2) + I(b - mean(b)) + cut(c, 3)"
    " + as.numeric(f) + as.numeric(factor(s)) + C(k, sum):l + o + I(a * rate) + interaction(s, g)"
    " + rank(k) + rank(s) + addNA(h) + signif(c, 2) + cbind(a, b) %*% knots"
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


@pytest.mark.parametrize("right", ["f", "f:a", "C(f, sum)", "factor(f)", "as.ordered(f)"])
def test_a_category_with_no_training_row_is_unseen(mixed, revive, right):
    design = revive(from_formula(f"y ~ g + {right}", mixed, subset="f != 'u'").design)
    assert len(design.replay(mixed[mixed.f != "u"]).x) == 16
    with pytest.raises(DataError, match=r"level 'u', which the model has not seen.* 'w', 'v'$"):
        design.replay(mixed)


@pytest.mark.parametrize(
    "right",
    ["scale(a)", "I(a - mean(a))", "poly(a, 2)", "ns(a, 2)", "cut(a, 3)", "C(k)", "factor(k)"],
)
@pytest.mark.parametrize("damage", ["lost", "emptied"])
def test_nothing_is_learnt_again_from_new_data(mixed, right, damage):
    design = from_formula(f"y ~ {right}", mixed).design
    lessons = design.recipe.lessons
    lessons.constants.clear()
    for store in lessons.memories.values() if damage == "emptied" else [lessons.memories]:
        store.clear()
    with pytest.raises(FormulaError, match="does not hold what this was in its training data"):
        design.replay(mixed)


def test_gaps_that_a_transform_makes_get_a_warning():
    air = dataset("airquality")
    with pytest.warns(PypolyWarning, match=r"sqrt\(Temp - 80\) has no value in 80 rows"):
        assert len(from_formula("sqrt(Temp - 80) ~ Wind", air).x) == 73
    from_formula("sqrt(Temp - 80) ~ Wind", air, subset="Temp >= 80")
    design = from_formula("Temp ~ log(Ozone) + ifelse(Wind > 15, NA, Wind)", air).design
    design.replay(air)
    with pytest.warns(PypolyWarning, match=r"log\(Ozone\) has no value in 1 row"):
        assert np.isnan(design.replay({"Ozone": -1, "Wind": 1}).x[0, 0])


def test_an_expression_in_new_data(mixed):
    design = from_formula("y ~ a", mixed).design
    assert_array_equal(design.column(mixed, "1/b"), 1 / mixed.b)
    assert_array_equal(design.column(mixed, "a b"), mixed["a b"])
