"""Each kind of column, from each library, gives the right numbers or a message that says why."""

import datetime
import io
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from pypoly.data import as_numbers, first_index, from_arrays
from pypoly.errors import DataError, FormulaError, PypolyWarning
from pypoly.formula import from_formula

pytestmark = pytest.mark.filterwarnings("error")


def design_of(right, **columns):
    return from_formula(f"~ {right}", columns, response=False)


BIG = [2**53 + 1, 2**53, 2**63 - 1, -(2**53) - 1]


@pytest.mark.parametrize(
    "column",
    [
        np.array(BIG),
        np.array(BIG, dtype=object),
        pd.Series([*BIG, None], dtype="Int64"),
        pd.Series([*BIG, None], dtype="int64[pyarrow]"),
        pl.Series([*BIG, None]),
        pl.Series(BIG, dtype=pl.Int128),
        pa.array([*BIG, None]),
    ],
)
def test_large_integers_stay_apart_as_levels_and_groups(column):
    made = design_of("factor(id)", id=column)
    assert made.design.x_names == tuple(f"factor(id){value}" for value in sorted(BIG))
    assert made.x.argmax(axis=1).tolist() == [2, 1, 3, 0]
    assert_array_equal(made.design.replay({"id": BIG}).x, made.x)
    assert_array_equal(made.design.replay(made.inputs).x, made.x)
    assert design_of("id", id=column).x[:, 0].tolist() == list(map(float, BIG))
    assert len(set(from_arrays(np.ones(len(column)), groups=column).groups)) == 4


@pytest.mark.parametrize("right", ["factor(z)", "as.character(z)", "interaction(z, z)"])
@pytest.mark.parametrize("kinds", [(int, float), (float, int)])
def test_a_whole_number_is_one_level_as_integer_or_float(right, kinds):
    made = design_of(right, z=np.array([500000, 7], kinds[0]))
    for new in (np.array([500000, 7], kinds[1]), pd.Categorical(np.array([500000, 7], kinds[1]))):
        assert_array_equal(made.design.replay({"z": new}).x, made.x)
    categorical = design_of("z", z=pd.Categorical(np.array([500000, 7], kinds[0]))).design
    assert categorical.replay({"z": kinds[1](500000)}).x.tolist() == [[0, 1]]


def test_an_ordered_arrow_dictionary_keeps_its_order():
    array = pa.DictionaryArray.from_arrays([2, 0, 1, 0], ["S", "M", "L"], ordered=True)
    expected = design_of("g + o", g=list("aabb"), o=array.to_pandas())
    assert expected.design.x_names == ("ga", "gb", "o.L", "o.Q")
    table = pa.table({"g": list("aabb"), "o": array})
    for data in (table, table.to_pandas(types_mapper=pd.ArrowDtype), {"g": table[0], "o": array}):
        assert_array_equal(from_formula("~ g + o", data, response=False).x, expected.x)


def test_subclasses_of_polars_frames():
    class Survey(pl.DataFrame):
        pass

    assert from_formula("y ~ x", Survey({"y": [1, 2], "x": [3, 4]})).x.tolist() == [[3], [4]]


@pytest.mark.parametrize("labels", [[0, 1, 2], [2, 0, 1], [10, 20, 30]])
def test_integer_column_labels_are_matched(labels):
    frame = pd.DataFrame(np.arange(6.0).reshape(2, 3), columns=labels)
    design = from_arrays(frame).design
    for new in (frame[labels[::-1]], frame[sorted(labels)], frame.to_numpy()):
        assert_array_equal(design.replay(new).x, frame)
    assert_array_equal(design.replay(frame.iloc[1][labels[::-1]]).x, frame[1:])
    with pytest.raises(DataError, match=f"no column '{labels[0]}'"):
        design.replay(frame.rename(columns={labels[0]: 99}))


def test_series_and_frames_are_aligned_by_one_rule():
    x, y = pd.Series([1, 2, 3], list("abc")), pd.DataFrame({"v": [30, 10, 20]}, list("cab"))
    index = first_index([0, 0, 0], x, y)
    assert as_numbers(y, "y", index).tolist() == [[10], [20], [30]]
    with pytest.raises(DataError, match="no row 'c'"):
        as_numbers(y.v[1:], "y", index)


DAYS = pd.Series(pd.to_datetime(["2020-01-01", "2020-01-03", None]))


@pytest.mark.parametrize(
    ("column", "values"),
    [
        (DAYS, [18262, 18264]),
        (DAYS.dt.date, [18262, 18264]),
        (DAYS.dt.to_period("D"), [18262, 18264]),
        (pl.Series(DAYS).cast(pl.Date), [18262, 18264]),
        (pa.array(DAYS), [18262, 18264]),
        (DAYS + pd.Timedelta("1.5s"), [1577836801.5, 1578009601.5]),
        (DAYS.dt.tz_localize("UTC"), [1577836800, 1578009600]),
        (DAYS.dt.tz_localize("Europe/Paris"), [1577833200, 1578006000]),
        (DAYS.dt.tz_localize("Europe/Paris").astype(object), [1577833200, 1578006000]),
        (pl.Series(DAYS.dt.tz_localize("Europe/Paris")), [1577833200, 1578006000]),
        (DAYS - DAYS[0], [0, 2]),
        (pl.Series((DAYS - DAYS[0]) / 4), [0, 43200]),
        ([datetime.timedelta(minutes=1), datetime.timedelta(days=1), None], [60, 86400]),
        ([datetime.time(0, 1), datetime.time(2), None], [60, 7200]),
    ],
)
def test_dates_and_durations_are_rs_numbers(column, values):
    for made in (design_of("t", t=column), from_arrays({"t": column})):
        assert (made.x[:, 0].tolist(), made.n_dropped) == (values, 1)
        assert_array_equal(made.design.replay({"t": column}).x[:, 0], [*values, np.nan])
        assert_array_equal(made.design.replay(made.frame()).x, made.x)


def test_the_unit_of_time_is_frozen_with_the_fit():
    noon = pd.Timestamp("2020-01-01 12:00")
    for read in (lambda t: design_of("t", t=t), lambda t: from_arrays({"t": t})):
        days, seconds = read(DAYS).design, read([noon, noon]).design
        assert days.replay({"t": [noon]}).x.tolist() == [[18262.5]]
        assert days.replay({"t": "2020-01-02"}).x.tolist() == [[18263]]
        assert seconds.replay({"t": datetime.date(2020, 1, 1)}).x.tolist() == [[1577836800]]
        assert read(DAYS - noon).design.replay({"t": pd.Timedelta("1D")}).x.tolist() == [[86400]]
        with pytest.raises(DataError, match="holds durations, not dates"):
            days.replay({"t": DAYS - noon})
        with pytest.raises(DataError, match="'01/02/2020', which is not a date"):
            days.replay({"t": "01/02/2020"})
        with pytest.raises(DataError, match="holds dates, not numbers"):
            read([1, 2]).design.replay({"t": DAYS})


def test_days_and_seconds_are_never_mixed():
    later = DAYS + pd.Timedelta("1h")
    made = design_of("I(end - start) + I(end - min(start, na.rm = TRUE))", start=DAYS, end=later)
    assert made.x.tolist() == [[3600, 3600], [3600, 176400]]


@pytest.mark.parametrize(
    "form",
    [
        *("{}000 KB", "{}°C", "-{}.5 °F", "USD {}", "{} km/h", "{}m2", "1h {}m", "5'{}\"", "{}%"),
        *("1:{}", "10:{}:05 PM", "2020-01-{}", "{}/01/2020", "Jan {}, 2020", "{}-Jan-20"),
        *("2020-01-{} 10:30:00", "2020-01-{}T10:30:00Z"),
    ],
)
@pytest.mark.parametrize("right", ["x", "I(x)", "ifelse(k > 11, x, NA)"])
def test_text_that_is_numbers_is_refused(form, right):
    columns = {"x": [form.format(k) for k in range(10, 16)], "k": np.arange(10, 16)}
    with pytest.raises(DataError, match=r"looks like numbers.*write factor\("):
        design_of(right, **columns)
    assert design_of("factor(x)", **columns).x.shape == (6, 6)


@pytest.mark.parametrize(
    "levels",
    [
        ["site 1", "site 2", "site 3"],
        ["T1", "T2", "T3"],
        ["1st", "2nd", "3rd"],
        ["18-24", "25-34", "35-44"],
        ["5 mg", "10 mg", "20 mg"] * 2,
        ["AA", "Aa", "aa"],
    ],
)
def test_categories_with_digits_are_categories(levels):
    assert design_of("x", x=levels).x.shape == (len(levels), 3)


@pytest.mark.parametrize("right", ["s", "factor(s)", "C(s)", "f", "relevel(f, 'z')"])
@pytest.mark.parametrize("twins", [["No", "no"], ["M", "m"]])
def test_twin_levels_get_a_warning_however_they_become_a_factor(right, twins):
    with pytest.warns(PypolyWarning, match="almost alike"):
        design_of(right, s=[*twins, "z"], f=pd.Categorical([*twins, "z"]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",y,x\n1,5,2\n2,7,1\n3,6,4", "'Unnamed: 0', a column with no header"),
        ("y,x,y\n5,2,5\n,1,\n6,4,6", "'y.1', a copy of the response 'y'"),
    ],
)
def test_columns_that_came_along_get_a_warning(text, message):
    data = pd.read_csv(io.StringIO(text))
    with pytest.warns(PypolyWarning, match=message):
        from_formula("log(y) ~ .", data)
    with pytest.warns(PypolyWarning, match=message):
        from_arrays(data.drop(columns="y"), data.y)
    assert from_formula("y ~ x", data).design.x_names == ("x",)


@pytest.mark.parametrize("options", [{}, {"joint": True, "na_action": "keep"}])
def test_trailing_commas(options):
    data = pd.read_csv(io.StringIO("y,x,\n1,2,\n3,5,"))
    with pytest.raises(DataError, match="'Unnamed: 2' is an empty column"):
        from_formula("y ~ .", data, **options)
    with pytest.raises(DataError, match="'Unnamed: 2' is an empty column"):
        from_arrays(data.drop(columns="y"), data.y, **options)
    with pytest.raises(FormulaError, match="there are 'y', 'x'"):
        from_formula("y ~ other", data)
    with pytest.raises(DataError, match="index_col=False"):
        from_formula("y ~ x", pd.read_csv(io.StringIO("y,x\n1,2,\n3,5,")), **options)


def test_a_callers_limit_is_checked_before_the_matrix_is_built():
    def at_most_2000(rows, columns, responses):
        if columns > 2000:
            raise DataError(f"{rows} by {columns} for {responses}")

    data = {"y": np.ones(100_000), "id": np.arange(100_000) % 9000}
    tracemalloc.start()
    with pytest.raises(DataError, match=r"100000 by 9000 for 1; 'factor\(id\)' has 9,000 levels"):
        from_formula("y ~ factor(id)", data, check_size=at_most_2000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
    with pytest.raises(DataError, match="2 by 2001 for 1"):
        from_arrays(np.ones((2, 2001)), [1, 2], check_size=at_most_2000)
