"""A fit keeps its raw variables, and gives R's model frame."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import pypoly
from pypoly.data import from_arrays
from pypoly.errors import UnavailableError
from pypoly.formula import from_formula
from pypoly.io import container


def test_raw_variables_rebuild_the_design(mixed, tmp_path):
    formula = "y ~ a + log(b):f + factor(k) + I(c - mean(a)) + l + m + d$z + rank(c) + X"
    context = {"d": {"z": mixed.b}, "X": mixed[["b", "c"]].to_numpy()}
    made = from_formula(formula, mixed, context=context, subset="a < 1")
    container.write(tmp_path / "data", made)
    for data in (made, container.read(tmp_path / "data")):
        inputs, names = data.inputs, np.array(data.design.x_names)
        sources = {name: list(names[list(at)]) for name, at in data.design.sources.items()}
        assert list(sources) == ["a", "b", "f", "k", "c", "l", "m", "d$z", "rank(c)", "X"]
        assert sources["b"] == ["log(b):fw", "log(b):fu", "log(b):fv"]
        assert (sources["a"], sources["X"]) == (["a"], ["X1", "X2"])
        assert_array_equal(inputs["b"], mixed.b[made.index])
        assert list(inputs["k"].categories) == ["1", "2", "3", "4"]
        assert_array_equal(data.design.replay(inputs).x, made.x)
        changed = data.design.replay(inputs | {"b": 1, "l": "TRUE", "k": "1"}).x
        assert not changed[:, data.design.sources["b"]].any()
        assert changed[:, data.design.sources["l"]].all()


def test_bare_numbers_are_not_stored_twice(mixed):
    for made in (
        from_formula("y ~ a * b + I(a^2)", mixed),
        from_arrays(mixed[["a", "b"]], mixed.y),
    ):
        assert made.raw == {}
        assert np.shares_memory(made.inputs["b"], made.x) and not made.inputs["b"].flags.writeable


def test_inputs_do_not_follow_later_changes_to_the_data():
    x = np.array([1.0, 2, 3])
    made = from_formula("y ~ log(x)", {"y": [1, 0, 1], "x": x})
    x[:] = 0
    assert made.inputs["x"].tolist() == [1, 2, 3]


def test_the_model_frame(mixed):
    frame = from_formula("abs(y) ~ sqrt(b) + h + l + cbind(a, c)", mixed, weights="k").frame()
    rows = mixed[mixed.h.notna()]
    expected = {"abs(y)": abs(rows.y), "sqrt(b)": np.sqrt(rows.b), "h": rows.h, "l": rows.l}
    expected |= {"cbind(a, c).a": rows.a, "cbind(a, c).c": rows.c, "(weights)": rows.k * 1.0}
    pd.testing.assert_frame_equal(frame, pd.DataFrame(expected))


def as_format_1(made):
    """The same fit without the raw variables, which that format lacked."""
    object.__setattr__(made, "raw", {})
    object.__setattr__(made.design.recipe, "stored", ())
    return made


def test_without_raw_variables_those_of_the_formula_stand_in(mixed):
    made = as_format_1(from_formula("y ~ a + I(a^2) + log(b) * f + o", mixed))
    assert list(made.design.sources) == ["a", "log(b)", "f", "o"]
    assert list(made.inputs["o"]) == list(mixed.o)
    assert_array_equal(made.design.replay(made.inputs).x, made.x)
    with pytest.raises(UnavailableError, match="without the values of b"):
        as_format_1(from_formula("y ~ a + a:b", mixed)).frame()


@pytest.mark.parametrize("name", ["arrays", "stagewise", "joint"])
def test_files_of_format_1_have_inputs(name):
    data = pypoly.load(Path(__file__).parents[1] / "saved" / f"format1-{name}.pypoly").model.data
    assert_array_equal(data.design.replay(data.inputs).x, data.x)
    assert data.frame().index.equals(data.index)


def test_columns_of_one_name_stay_apart():
    made = from_arrays(pd.DataFrame([[1, 2], [3, 4]], columns=["a", "a"]))
    assert made.design.sources == {"a (1)": (0,), "a (2)": (1,)}
    assert made.design.replay(made.inputs | {"a (2)": 0}).x.tolist() == [[1, 0], [3, 0]]
