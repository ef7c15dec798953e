import datetime
import decimal
import zoneinfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from dateutil import tz
from hypothesis import given, settings
from hypothesis import strategies as st

from pypoly import load, ppr
from pypoly.errors import DataError
from pypoly.io import container, labels

N = 8
DAYS = pd.date_range("2024-03-27", periods=N)
DATA = pd.DataFrame({"y": [1, 3, 2, 5, 4, 7, 6, 9], "a": [2, 1, 4, 3, 6, 5, 8, 7]})
HOUR = datetime.timedelta(hours=1)
KEPT_ZONES = [
    datetime.UTC,
    datetime.timezone(-3 * HOUR),
    datetime.timezone(HOUR, "Office time"),
    datetime.timezone(5 * HOUR, "CET"),
    zoneinfo.ZoneInfo("Europe/Paris"),
    zoneinfo.ZoneInfo("Etc/GMT+5"),
    tz.gettz("America/New_York"),
]
ZONES = st.sampled_from([*KEPT_ZONES, tz.tzutc(), tz.tzoffset("X", 90), tz.tzlocal()])


def arrow(values, dtype):
    return pd.Index(pd.arrays.ArrowExtensionArray(pa.array(values * (N // len(values)), dtype)))


EXACT = [
    pd.RangeIndex(5, 21, 2, name="row"),
    pd.Index([7] * N, name=("a", 1)),
    pd.Index([None, 1.5, "a", (1, "b")] * 2, tupleize_cols=False),
    pd.Index([2**62 + 1, None] * 4, dtype="Int64"),
    pd.Index(["é", None] * 4, dtype="string"),
    pd.Index([datetime.date(2024, 1, 1), np.timedelta64(1, "ns")] * 4),
    DAYS,
    *map(DAYS.tz_localize, KEPT_ZONES),
    DAYS - DAYS[0],
    DAYS.to_period("M"),
    pd.CategoricalIndex(pd.cut(DATA["a"], 3)),
    pd.MultiIndex.from_arrays([[1, None] * 4, DAYS], names=["car", None]),
    arrow([decimal.Decimal("1.50"), None], pa.decimal128(5, 2)),
    arrow(["u", "v"], pa.dictionary(pa.int8(), pa.string())),
    arrow(["u", None], pa.string()),
    arrow([10**18 + 1, None], pa.timestamp("ns", "Europe/Paris")),
    arrow([b"\xff", None], pa.binary()),
]
MOMENTS = st.datetimes(datetime.datetime(1950, 1, 1), datetime.datetime(2030, 1, 1))
SCALARS = [
    st.integers(),
    st.floats(),
    st.booleans(),
    st.text(max_size=4),
    st.binary(max_size=4),
    st.decimals(-100, 100, places=2),
    st.fractions(),
    st.complex_numbers(allow_nan=False),
    st.uuids(),
    st.dates(),
    st.times(),
    st.datetimes(),
    st.timedeltas(-(10**6) * HOUR, 10**6 * HOUR),
    st.builds(pd.Timestamp.tz_convert, MOMENTS.map(lambda t: pd.Timestamp(t, tz="UTC")), ZONES),
    st.builds(pd.Period, MOMENTS, st.sampled_from(["Y", "Q-MAR", "W", "2D", "min"])),
    st.integers(0, 9).map(lambda left: pd.Interval(left, left + 1)),
]
ANY = st.one_of(*SCALARS, st.sampled_from([None, pd.NA, pd.NaT]))
ANY |= st.tuples(ANY, ANY) | st.frozensets(st.integers(), max_size=2)
FORMS = {
    "inferred": lambda values: pd.Index(values, tupleize_cols=False),
    "objects": lambda values: pd.Index(values, dtype=object, tupleize_cols=False),
    "nullable": lambda values: pd.Index(pd.array(values)),
    "categories": lambda values: pd.CategoricalIndex(values),
    "sparse": lambda values: pd.Index(pd.arrays.SparseArray(values)),
    "levels": lambda values: pd.MultiIndex.from_arrays([values, range(N)]),
    "arrow": lambda values: arrow(values, None),
    "encoded": lambda v: pd.Index(pd.arrays.ArrowExtensionArray(pa.array(v).dictionary_encode())),
}


@st.composite
def indexes(draw):
    pool = draw(st.lists(draw(st.sampled_from([*SCALARS, ANY])), min_size=1, max_size=3))
    values = ((pool + draw(st.sampled_from([[], [None]]))) * N)[:N]
    try:
        index = FORMS[draw(st.sampled_from(list(FORMS)))](values)
        index.tolist()
    except Exception:  # pandas or Arrow has no such index
        index = FORMS["objects"](values)
    return index.set_names([draw(ANY) for _ in index.names])


def same(ours, theirs):
    if isinstance(theirs, tuple | list):
        return len(ours) == len(theirs) and all(map(same, ours, theirs))
    if pd.isna(theirs) or pd.isna(ours):
        return pd.isna(theirs) and pd.isna(ours)
    return ours == theirs


@pytest.fixture(scope="module")
def reloaded(tmp_path_factory):
    path = tmp_path_factory.mktemp("labels") / "model"
    return lambda fit: (fit.save(path), load(path))[1]


@pytest.mark.parametrize("index", EXACT, ids=lambda index: str(index.dtype)[:40])
def test_an_index_is_kept_with_its_type(index, reloaded):
    loaded = reloaded(ppr("y ~ a", DATA.set_axis(index), nterms=1)).resid.index
    assert getattr(loaded, "freq", None) == getattr(index, "freq", None)
    pd.testing.assert_index_equal(loaded, index, exact=True)


@given(indexes())
@settings(max_examples=80)
def test_any_index_loads_with_its_labels(reloaded, index):
    fit = ppr("y ~ a", DATA.set_axis(index), nterms=1)
    loaded = reloaded(fit)
    assert same(loaded.resid.index.tolist(), index.tolist())
    assert same(list(loaded.resid.index.names), list(index.names))
    assert loaded.predict(DATA + 0.5).equals(fit.predict(DATA + 0.5))


@given(
    st.sampled_from(
        [st.text(), st.integers(-9, 10**9), st.floats(-9, 9, width=16), st.dates()]
    ).flatmap(lambda label: st.lists(label, min_size=2, max_size=2, unique=True))
)
@settings(max_examples=40)
@pytest.mark.filterwarnings("ignore::pypoly.errors.PypolyWarning")
def test_any_names_and_levels_predict_after_loading(reloaded, pair):
    by_level = DATA.assign(f=pd.Categorical(pair * 4))
    by_name = pd.DataFrame({pair[0]: DATA["a"], pair[1]: DATA["a"] % 3})
    for fit, new in [
        (ppr("y ~ a + f", by_level, nterms=1), by_level[::-1].assign(a=3.5)),
        (ppr(by_name, DATA["y"], nterms=1), by_name.iloc[::-1, ::-1] + 0.5),
    ]:
        assert reloaded(fit).predict(new).equals(fit.predict(new))


def test_a_label_that_cannot_be_kept_is_refused_before_writing(tmp_path):
    with pytest.raises(DataError, match="reset_index"):
        container.write(tmp_path / "model", pd.Index([object()]))
    assert not list(tmp_path.iterdir())


def test_labels_outlast_a_zone_or_a_type_that_is_unknown_here():
    """Format 1 wrote such names for dateutil zones and Arrow decimals."""
    for zone in "Mars/Olympus", "tzoffset('X', 90)", "tzfile('/etc/localtime')":
        assert labels.put_together("zoned", [DAYS, zone]).equals(DAYS.tz_localize("UTC"))
    values = [decimal.Decimal("1.50")]
    assert labels.put_together("index", [values, "decimal128(5, 2)[pyarrow]", 1]).tolist() == values
