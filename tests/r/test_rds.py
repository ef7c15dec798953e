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


def integers(*values):
    return np.array(values, ">i4").tobytes()


def characters(strings):
    """R's form of a character vector, from each string's flags and bytes."""
    cells = (integers(9 | gp << 12, -1 if s is None else len(s)) + (s or b"") for gp, s in strings)
    return integers(16, len(strings)) + b"".join(cells)


def frame_of_text(strings):
    attributes = {
        b"names": characters([(64, b"text")]),
        b"class": characters([(64, b"data.frame")]),
        b"row.names": integers(13, 2, -(2**31), -len(strings)),
    }
    tagged = (integers(0x402, 1, 9, len(key)) + key + value for key, value in attributes.items())
    head = b"X\n" + integers(2, 0x40202, 0x20300, 0x313, 1)
    return head + characters(strings) + b"".join(tagged) + integers(254)


@pytest.mark.parametrize("n", [40, 40_000])
def test_text_that_repeats_or_not_in_mixed_encodings(tmp_path, n):
    cells = {(8, b"\xc3\xa9"): "é", (4, b"\xc3\xa9"): "Ã©", (0, None): np.nan, (64, b""): ""}
    cells |= {(64, b"NA"): "NA", (64, b"x" * 300): "x" * 300}
    drawn = [list(cells)[i] for i in np.random.default_rng(0).integers(len(cells), size=n)]
    cells |= {(64, b"id%d" % i): f"id{i}" for i in range(n)}
    strings = [*drawn, *cells, *drawn]
    content = frame_of_text(strings)
    (file := tmp_path / "text.rds").write_bytes(content)
    expected = pd.DataFrame({"text": [cells[string] for string in strings]})
    pd.testing.assert_frame_equal(r.read_rds(file), expected)
    for damaged in content[: len(content) * 9 // 10], content.replace(b"id7", b"i\x007"):
        file.write_bytes(damaged)
        with pytest.raises(DataError, match="damaged"):
            r.read_rds(file)
