"""Data in every container, and as people save them, give the same numbers or a clear error."""

import io
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from pypoly.data import as_numbers, from_arrays
from pypoly.errors import ArgumentError, DataError, FormulaError, PypolyError, PypolyWarning
from pypoly.formula import from_formula

COLUMNS = {
    "y": [1.5, 2.0, 3.0, 4.0, 5.0, 6.0],
    "k": [1, None, 3, 4, 5, 6],
    "s": ["b", "a", None, "a", "b", "a"],
    "l": [True, False, True, None, False, True],
}
CONTAINERS = {
    "mapping": dict,
    "pandas": pd.DataFrame,
    "objects": lambda columns: pd.DataFrame(columns, dtype=object),
    "nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "arrow-backed": lambda columns: pd.DataFrame(columns).convert_dtypes(dtype_backend="pyarrow"),
    "categorical": lambda columns: pd.DataFrame(columns).astype({"s": "category"}),
    "polars": pl.DataFrame,
    "polars enum": lambda columns: pl.DataFrame(columns).cast({"s": pl.Enum(["a", "b"])}),
    "polars categorical": lambda columns: pl.DataFrame(columns).cast({"s": pl.Categorical}),
    "arrow": pa.table,
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_containers_agree(container):
    data = CONTAINERS[container](COLUMNS)
    made = from_formula("y ~ .", data)
    assert made.design.x_names == ("k", "sa", "sb", "lTRUE")
    assert_array_equal(made.x, [[1, 0, 1, 1], [5, 0, 1, 0], [6, 1, 0, 1]])
    assert (list(made.index), made.n_dropped) == ([0, 4, 5], 3)
    assert made.labelled == (container != "mapping")
    assert_array_equal(made.design.replay(data).x[2], [3, np.nan, np.nan, 1])


@pytest.mark.parametrize(
    "value",
    [
        [1, None, Decimal(3)],
        np.ma.array([1, 2, 3], mask=[0, 1, 0]),
        pd.Series([1, None, 3], dtype="Int64"),
        pd.Series([1, None, 3], dtype="float32[pyarrow]"),
        pl.Series([1, None, 3]),
        pa.array([1, None, 3]),
    ],
)
def test_as_numbers(value):
    assert_array_equal(as_numbers(value, "v"), np.array([1, np.nan, 3]), strict=True)


@pytest.mark.parametrize(
    "value", [["a", 1], [1j], [[1, 2], [3]], pd.date_range("2020", periods=2), None, {1, 2}, "12"]
)
def test_as_numbers_names_what_it_refuses(value):
    with pytest.raises(DataError, match="ww"):
        as_numbers(value, "ww")


def test_arrays_are_copied_once_into_column_order():
    x = np.arange(12.0).reshape(4, 3)
    made = from_arrays(x, x[:, 0])
    assert_array_equal(made.x, x)
    assert made.x.flags.f_contiguous and not np.shares_memory(made.y, x)
    assert (made.design.x_names, made.design.y_names) == (("x1", "x2", "x3"), ("y",))
    assert as_numbers(x, "x") is x


def test_series_align_by_index(mixed):
    back = mixed[::-1]
    arrays = from_arrays(mixed[["a", "b"]], back.y, weights=back.b, subset=back.l)
    formula = from_formula("z ~ a + b", mixed, weights=back.b, subset=back.l, context={"z": back.y})
    for made in (arrays, formula):
        assert_array_equal(made.y[:, 0], mixed.y[mixed.l])
        assert_array_equal(made.weights, mixed.b[mixed.l])
    with pytest.raises(DataError, match="no row 0"):
        from_arrays(mixed[["a"]], mixed.y[1:])


def test_exclude_pads_even_with_a_duplicate_index(mixed):
    mixed.index = [7] * 24
    made = from_formula("y ~ m", mixed, weights=mixed.b, na_action="exclude")
    pd.testing.assert_series_equal(made.wrap(made.x[:, 0]), mixed.m, check_names=False)


def test_variables_may_all_come_from_the_context():
    x = np.arange(10.0).reshape(5, 2)
    made = from_formula("y[-1] ~ X[-1, ]", context={"X": x, "y": x[:, 0]})
    assert made.design.x_names == ("X[-1, ]1", "X[-1, ]2")
    assert_array_equal(made.x, x[1:])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"na_action": "fail"}, DataError, "'m' is missing in row 2"),
        ({"na_action": "pass"}, ArgumentError, "na_action"),
        ({"weights": "a"}, ArgumentError, "not negative"),
        ({"weights": np.zeros(24)}, ArgumentError, "all zero"),
        ({"weights": [1, 2]}, ArgumentError, "24 rows"),
        ({"weights": "wt"}, FormulaError, "in weights: 'wt'"),
        ({"subset": [1, 2]}, ArgumentError, "ambiguous"),
        ({"subset": "b < 0"}, DataError, "no rows"),
        ({"contrasts": {"F": "contr.sum"}}, ArgumentError, "not a factor"),
        ({"contrasts": {"f": np.eye(2)}}, ArgumentError, "3 rows"),
    ],
)
def test_bad_options(mixed, options, error, message):
    with pytest.raises(error, match=message):
        from_formula("y ~ m + f", mixed, **options)


def test_infinite_values_are_named_unless_their_rows_are_left_out(mixed):
    mixed.loc[5, "a"] = np.inf
    with pytest.raises(DataError, match="'a' is infinite in row 5"):
        from_formula("y ~ b + a", mixed)
    with pytest.raises(DataError, match="'a' is infinite in row 5"):
        from_arrays(mixed[["b", "a"]], mixed.y)
    assert len(from_formula("y ~ a", mixed, subset="is.finite(a)").x) == 23


def test_arrays_point_to_formulas_for_categories(mixed):
    with pytest.raises(DataError, match=r"'f' holds categories.*formula"):
        from_arrays(mixed[["a", "f"]], mixed.y)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y,x\n1,2\n2,?\n3,4", r"'x' looks like numbers.*'\?'"),
        ('y,x\n1,"2,5"\n2,"3,5"', "'x' looks like numbers.*'2,5'"),
        ('y,x\n"1,200.5",1\n7,2', "'y' looks like numbers.*'1,200.5'"),
        ("y,x\n1,5%\n2,7%", "'5%'"),
        ("y;x\n1;2\n3;4", "sep="),
        ("y, x\n1,2\n3,4", "did you mean ` x`"),
        ("Y,x\n1,2\n3,4", "did you mean Y"),
        ("Title,,\ny,x,z\n1,2,3", "lines above its header"),
        ("y,x\n1,\n2,", "'x' is missing in 2 of 2"),
    ],
)
def test_csv_files_read_with_defaults(text, message):
    with pytest.raises(PypolyError, match=message):
        from_formula("y ~ x", pd.read_csv(io.StringIO(text)))


@pytest.mark.parametrize("twin", ["café ", "CAFÉ", "café.", "cafe\u0301", "café\u200b"])
def test_levels_spelled_almost_alike_get_a_warning(twin):
    with pytest.warns(PypolyWarning, match="almost alike") as caught:
        made = from_formula("y ~ s", {"y": [1, 2, 3], "s": ["café", twin, "tea"]})
    assert (made.x.shape, caught[0].filename) == ((3, 3), __file__)


def test_a_saved_index_under_the_dot_gets_a_warning():
    data = pd.read_csv(io.StringIO(",y,s\n1,1,a\n2,2,a\n3,5,b"))
    with pytest.warns(PypolyWarning, match="index_col=0"):
        from_formula("y ~ . - s", data)


def test_excel_files(tmp_path):
    cells = {"y": [1, 2, 3], "x": [0.5, "n.d.", 2], "day": pd.date_range("2020", periods=3)}
    pd.DataFrame(cells | {2020: [4, 5, 6]}).to_excel(tmp_path / "book.xlsx", index=False)
    data = pd.read_excel(tmp_path / "book.xlsx")
    with pytest.raises(DataError, match=r"'x' looks like numbers.*'n\.d\.'"):
        from_formula("y ~ x", data)
    assert from_formula("y ~ day", data).x[:, 0].tolist() == [18262, 18263, 18264]
    made = from_formula("y ~ . - x - day", data)
    assert (made.design.x_names, made.x[:, 0].tolist()) == (("`2020`",), [4, 5, 6])
