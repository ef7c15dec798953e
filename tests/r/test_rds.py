import numpy as np
import pandas as pd
import pytest

from pypoly import r
from pypoly.errors import DataError
from reference_outputs.exchange import dataset

TIMES = ["2020-07-01 12:00:00.25", None, "1969-12-31 23:59:59.00"]
FRAME = pd.DataFrame(
    {
        "x": [0.1, np.nan, -np.inf],
        "down": [3, 2, 1],
        "gaps": pd.array([1, None, 3], "Int64"),
        "l": pd.array([True, None, False], "boolean"),
        "text": ["é", np.nan, "日本"],
        "made": ["1e+05", np.nan, "0.333333333333333"],
        "f": pd.Categorical(["b", None, "a"], ["b", "a", "unused"]),
        "o": pd.Categorical(["2", "1", "2"], ordered=True),
        "with_na": pd.Categorical(["u", "<NA>", "u"], ["u", "<NA>"]),
        "sorted": [1.0, 2.0, 3.0],
        "day": np.array(["2020-01-31", "NaT", "1500-03-01"], "M8[s]"),
        "time": pd.DatetimeIndex(TIMES, tz="Europe/Paris").as_unit("us"),
        "wait": np.array([90, "NaT", -120], "m8[m]").astype("m8[us]"),
        "m.u": [1, 2, 3],
        "m.v": [4, 5, 6],
        "scaled": [-1.0, 0.0, 1.0],
        "nested.z": [7, 8, 9],
    },
    index=["p", "q", "r"],
)


@pytest.mark.parametrize("form", ["gzip", "bzip2", "xz", "plain", "ascii", "version2", "workspace"])
def test_every_type_of_column_in_every_form_of_file(from_r, form):
    frame = r.read_rds(from_r(form))
    assert [v if v is None else list(v) for v in frame.pop("lists")] == [[1, 2], None, ["a"]]
    pd.testing.assert_frame_equal(frame, FRAME, check_exact=True)


def test_rows_keep_rs_names_or_are_numbered_from_0(from_r):
    assert r.read_rds(from_r("subset"))["dist"].to_dict() == {5: 16, 2: 10}
    assert r.read_rds(from_r("empty")).shape == (0, 2)
    pd.testing.assert_frame_equal(r.read_rds(from_r("several"), "trees"), dataset("trees"))


@pytest.mark.parametrize(
    ("file", "name", "cause"),
    [
        ("several", None, "name=, one of .'cars', 'trees'"),
        ("several", "car", r"cars \(data.frame\).*named 'car'"),
        ("lm", None, "class 'lm', not a data frame"),
        ("ozone", None, "pypoly.load"),
    ],
)
def test_something_else_is_named(from_r, file, name, cause):
    with pytest.raises(DataError, match=cause):
        r.read_rds(from_r(file), name)


@pytest.mark.parametrize("form", ["gzip", "plain", "ascii"])
def test_a_file_cut_short_is_refused(from_r, form):
    whole = (path := from_r(form)).read_bytes()
    for length in [*range(0, len(whole) - 1, 37), len(whole) - 2]:
        path.write_bytes(whole[:length])
        with pytest.raises(DataError, match="saveRDS"):
            r.read_rds(path)
