import gzip
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pypoly import PypolyError, PypolyWarning, r
from pypoly._core.numerals import read_number
from pypoly.errors import ArgumentError, DataError
from reference_outputs.exchange import reference

ROWS = [f"{name},{i + 0.5},{i * i}" for i, name in enumerate(["None", "é", *"uvwxyz"])]
LINES = ["name,Life Exp,n", *ROWS]
CLEAN = "\n".join(LINES) + "\n"
FRAME = pd.DataFrame(
    {"name": ["None", "é", *"uvwxyz"], "Life.Exp": np.arange(8) + 0.5, "n": np.arange(8) ** 2}
)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("csv")

    def read(content, name="table.csv", **options):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return r.read_csv(folder / name, **options)

    return read


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("\ufeff" + CLEAN, {}),
        (CLEAN.replace("\n", "\r\n"), {}),
        (CLEAN.replace("\n", "\r"), {}),
        (CLEAN.rstrip(), {}),
        ("\n" + CLEAN.replace("\n", "\n\n"), {}),
        ("\n".join('"' + line.replace(",", '","') + '"' for line in LINES), {}),
        (CLEAN.replace(",", ", "), {}),
        (CLEAN.replace(",", ";").replace(".", ","), {"sep": ";", "dec": ","}),
        ('A "title\n,,\n' + CLEAN, {"skip": 2}),
        (CLEAN.encode("utf-16"), {"file_encoding": "utf-16"}),
        (CLEAN.encode("cp1252"), {"file_encoding": "cp1252"}),
        (gzip.compress(CLEAN.encode()), {"name": "table.csv.gz"}),
    ],
    ids=range(12),
)
def test_a_file_as_it_is_really_saved_gives_the_clean_frame(read, content, options):
    pd.testing.assert_frame_equal(read(content, **options), FRAME)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("\nu", "\n,,\n \nu") + ",,\n,,", "empty rows"),
        (CLEAN.replace("\n", ",,\n"), "2 empty column"),
        ("\n".join([LINES[0], *(row + "," for row in ROWS)]), "1 empty column"),
    ],
    ids=range(3),
)
def test_empty_rows_and_columns_are_left_out_with_a_warning(read, content, cause):
    with pytest.warns(PypolyWarning, match=cause):
        pd.testing.assert_frame_equal(read(content), FRAME)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (
            CLEAN.replace("n\n", "n\n-,years,count\n"),
            "'Life.Exp' is text because line 2 has 'years'",
        ),
        (CLEAN + CLEAN, "line 10 has 'Life Exp'"),
        (CLEAN + 'a,"1,234.5",1\n', "line 10 has '1,234.5'; pass dec="),
        (CLEAN + "a,(2.5),1\n", r"line 10 has '\(2.5\)'"),
        (CLEAN + "a,2.5-,1\n", "line 10 has '2.5-'"),
        (CLEAN + "a, NA, 1\n", "line 10 has ' NA'"),
        (CLEAN + "Total,,140\n\n", "line 10 holds totals"),
        (CLEAN + "All,32,140\n", "line 10 holds totals"),
    ],
    ids=range(8),
)
def test_what_r_misreads_in_silence_gets_a_warning(read, content, cause):
    with pytest.warns(PypolyWarning, match=cause):
        assert len(read(content)) > len(FRAME)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace(",", ";"), "one column.*sep=';'$"),
        (CLEAN.replace(",", ";").replace(".", ","), "sep=';', dec=','"),
        (CLEAN.replace(",", "\t"), r"sep='\\t'"),
        (CLEAN.replace(",", "  "), "sep=''"),
        ("Lives\n\n" + CLEAN, "line 3.*skip=2"),
        ("Lives,,\n,,\n" + CLEAN, "skip=2"),
        ("Lives, 2020\n" + CLEAN, "skip=1"),
        ("Lives\nx,y\n1,2\n3,4\n", "skip=1"),
        (CLEAN.replace("\nu", "\nu,2"), "line 4 has 4 fields, but there are 3"),
        (CLEAN.replace("\nu", '\n"u\nu"').replace("z", "z,2"), "line 10 has 4 fields"),
        (CLEAN.replace("\ny", '\n"y'), "quote opens on line 8"),
        (CLEAN.replace("\ny", '\n"y') + "1,2,3\n" * 30_000, "line 8.*quote"),
        ("a\nr,1\nr,2\n", "row name is 'r' twice"),
        (CLEAN.encode("cp1252"), "file_encoding"),
        (CLEAN.encode("utf-16-le").replace(b"\xe9", b"e"), "utf-16"),
        ("\n\n", "empty"),
    ],
    ids=range(16),
)
def test_a_file_that_is_no_table_gets_its_cause(read, content, cause):
    with pytest.raises(DataError, match=rf"table\.csv.*{cause}"):
        read(content)


def test_a_lone_quote_is_a_character_and_loses_no_row(read):
    assert read('a,b\n5" pipe,1\nrod,2\n7" pipe,3\n')["a"].tolist() == ['5" pipe', "rod", '7" pipe']


def test_row_names_false_numbers_the_rows(read):
    frame = read("a\n01,1\n02,2\n", row_names=False)
    assert frame.to_dict() == {"row.names": {0: "01", 1: "02"}, "a": {0: 1, 1: 2}}


def test_a_column_may_change_after_its_first_rows(read):
    frame = read("a,b,c,d\n" + "1,1,T,\n" * 99 + f"{2**100},1 or more,TRUE then not,F\n")
    assert frame.iloc[-1].tolist() == [2.0**100, "1 or more", "TRUE then not", False]
    assert frame.iloc[0, :3].tolist() == [1.0, "1", "T"]


def test_a_long_missing_word_is_matched_whole(read):
    word = "the respondent declined to answer this"
    assert read(f"a\n1.5\n{word}\n", na_strings=word)["a"].isna().tolist() == [False, True]


@pytest.mark.parametrize(
    "wrong",
    [
        {"sep": ", "},
        {"dec": "e"},
        {"skip": -1},
        {"header": 0},
        {"na_strings": [-99]},
        {"row_names": 0},
        {"row_names": "Name"},
        {"row_names": ["a"]},
        {"file_encoding": "utf-9"},
    ],
    ids=str,
)
def test_a_wrong_argument_is_named(read, wrong):
    with pytest.raises(ArgumentError, match=next(iter(wrong))):
        read(CLEAN, **wrong)


@given(st.text(',,,\n\n\r"" ;\t01.ae-', max_size=30), st.sampled_from([",", ";", " ", ""]))
@pytest.mark.filterwarnings("ignore::pypoly.errors.PypolyWarning")
def test_any_text_gives_a_frame_or_our_error(read, text, sep):
    try:
        assert read(text, sep=sep).shape[1] <= len(text) + 1
    except PypolyError as error:
        assert "cannot read" in str(error)


def test_a_lone_numeral_has_rs_bits_too():
    (case,) = (case for case in reference("r_files")["csvs"] if len(case["text"]) > 10_000)
    numerals, expected = case["text"].split()[1:], case["frame"]["columns"][0]["values"]
    np.testing.assert_array_equal(list(map(read_number, numerals)), expected)
    assert read_number("0.002877") != float(Fraction("0.002877"))


def test_importing_is_light():
    code = "import sys; from pypoly import r; print(*sys.modules)"
    root = Path(__file__).parents[2]
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True).split()
    assert not {"numba", "pandas", "rdata"} & set(loaded)


def test_a_long_file_reads_as_its_repeated_rows_do(read):
    rows = ["b,1,T,0.5,07\n", '"a, é",NA,F,,x\n', "NA,-3,NA,1e-3,x\n", ",4\n", "b,5,T,2,NA\n"]
    header, times = "group,n,flag,x,code\n", 10_000
    short = read(header + "".join(rows))
    assert short["group"].fillna("?").tolist() == ["b", "a, é", "?", "", "b"]
    long = read(header + "".join(rows) * times)
    pd.testing.assert_frame_equal(long, short.iloc[[*range(5)] * times].reset_index(drop=True))
