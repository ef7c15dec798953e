"""Formulas give the matrices that R's ppr builds: the same columns, labels, rows and bits."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pypoly import ppr
from pypoly.data.table import as_table
from pypoly.errors import FormulaError, PypolyWarning
from pypoly.formula import design_from_r, from_formula, update_formula
from pypoly.formula.evaluate import Scope
from pypoly.formula.syntax import parse
from pypoly.io import container
from reference_outputs.exchange import dataset, reference

pytestmark = pytest.mark.filterwarnings("ignore:.*(is also a term|almost alike|has no value in)")

R = reference("formulas")

# R finds these columns by QR decomposition, or by other arithmetic than scipy's B-splines.
ROUNDED = re.compile(r"polym?\((?![^)]*raw = T)|\b[bn]s\(|\.[LQC]\b|\^[4-9]$")
# These go through the platform's long double, in R too. The references have x86's 64 bits.
EXTENDED = re.compile(r"\b(?:scale|mean|sd|var|sum|cumsum|median)\(|%[%/]")
NARROW = np.finfo(np.longdouble).nmant != 63


def cases(*groups):
    chosen = [case for group in groups for case in R[group] if "offset" not in case["formula"]]
    return pytest.mark.parametrize("case", chosen, ids=lambda case: case["formula"][:60])


def build(case):
    data = dataset(case["data"]).reset_index(drop=True)
    if case["data"] == "timed":
        for name, unit in (("day", "D"), ("end", "D"), ("moment", "s")):
            data[name] = pd.to_datetime(data[name], unit=unit)
        for name, unit in (("wait", "D"), ("lap", "s")):
            data[name] = pd.to_timedelta(data[name], unit=unit)
    options = {name: case[name] for name in ("subset", "weights", "contrasts")}
    return data, from_formula(case["formula"], data, context={case["data"]: data}, **options)


def assert_same_columns(ours, theirs, names):
    assert ours.shape == theirs.shape
    for name, mine, expected in zip(names, ours.T, theirs.T, strict=True):
        if NARROW and re.search(r"%/?%(?:d|0\.1)", name):
            continue  # next to a multiple of the divisor, one bit moves the result by a whole step
        if ROUNDED.search(name) or (NARROW and EXTENDED.search(name)):
            assert_allclose(mine, expected, rtol=1e-11, atol=1e-13, err_msg=name)
        else:
            assert_array_equal(mine, expected, err_msg=name)


def test_the_cases_are_all_there():
    assert (len(R["classic"]), len(R["random"])) == (100, 500)


@cases("classic", "functions", "arguments", "timed", "random")
def test_design_is_rs(case):
    data, ours = build(case)
    rows = np.array(case["rows"]) - 1
    assert list(ours.design.x_names) == case["columns"]
    assert_array_equal(ours.index, rows)
    assert_same_columns(ours.x, case["x"], case["columns"])
    assert_array_equal(ours.y, case["y"].reshape(len(rows), -1))
    assert_array_equal(ours.weights, case["w"])
    if case["responses"]:
        assert list(ours.design.y_names) == case["responses"]
    assert_array_equal(ours.design.replay(ours.inputs).x, ours.x)
    if len(rows) == len(data):
        assert_array_equal(ours.design.replay(data).x, ours.x)


@cases("replayed")
def test_new_data_are_coded_as_in_r(case):
    x = build(case)[1].design.replay(dataset("mixed_new")).x
    assert_same_columns(x, case["new_x"], case["columns"])


@cases("fits")
@pytest.mark.filterwarnings("ignore::pypoly.errors.PypolyWarning")
def test_whole_fits_have_rs_bits(case, agrees_with_r):
    if NARROW and EXTENDED.search(case["formula"]):
        pytest.skip("the columns differ in the last bit, and the search is chaotic")
    agree = agrees_with_r()
    data = dataset(case["data"])
    options = {name.replace(".", "_"): value for name, value in case["options"].items()}
    fit = ppr(case["formula"], data, **options)
    assert agree(np.ravel(fit.alpha), case["alpha"].ravel())
    assert agree(fit.gofn, case["gofn"][fit.gofn.index - 1])
    assert agree(fit.fittedvalues, case["fitted"])
    assert agree(fit.predict(data.dropna()[:10]), case["predicted"])


@pytest.mark.parametrize("formula", R["small"])
@pytest.mark.parametrize("kind", ["datetime64[s]", "date objects", "date32[pyarrow]"])
def test_dates_missing_levels_and_a_logical_response(formula, kind, agrees_with_r):
    days = pd.Series(np.datetime64("2020-01-01") + np.array([0, 9, 3, 20, 5, 31, 14, 40]))
    data = {"y": [1, 3, 2, 5, 4, 7, 6, 9], "a": [2, 1, 4, 3, 6, 5, 8, 7]}
    data["t"] = days.dt.date if kind == "date objects" else days.astype(kind)
    data["f"] = ["u", None, "v", "u", None, "v", "u", "v"]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=PypolyWarning)  # so few rows saturate the fit
        assert agrees_with_r()([ppr(formula, data, nterms=1).gof], R["small"][formula])


@pytest.mark.parametrize("case", R["linear"], ids=lambda case: case["right"])
def test_linear_terms_are_coded_as_by_glm(case):
    formula = f"y ~ linear({case['right']})"
    ours = from_formula(formula, dataset("mixed"), subset="f != 'w'", joint=True)
    assert list(ours.design.x_names) == case["columns"]
    assert_same_columns(ours.x, case["x"], case["columns"])


@pytest.mark.parametrize("case", R["saved"], ids=lambda case: case["formula"][:60])
def test_the_design_of_a_fit_saved_by_r(case, tmp_path):
    kept = {key: value or {} for key, value in case.items() if key != "new_x"}
    container.write(tmp_path / "design", design_from_r(**kept, y_names=["y"]))
    design, new = container.read(tmp_path / "design"), dataset("mixed_new")
    rounded = ["bs(" if re.search(r"[bn]s\(|\.[LQ]", name) else "" for name in case["x_names"]]
    assert_same_columns(design.replay(new).x, case["new_x"], rounded)
    if "labels" not in case["formula"]:  # as in R, that call needs every level among the new rows
        assert_same_columns(design.replay(new[3:4]).x, case["new_x"][3:4], rounded)


@pytest.mark.parametrize(
    ("variable", "message"),
    [
        ("I(a - mean(a))", r"does not hold what mean\(a\) was"),
        ("I(scale(a)^2)", r"does not hold what scale\(a\) was"),
        ("as.numeric(factor(s))", r"does not hold what factor\(s\) was"),
        ("cut(a, 3, labels = FALSE)", "does not hold what cut"),
        ("besselJ(a, 0)", r"unknown function besselJ\(\)"),
    ],
)
def test_a_saved_fit_that_cannot_be_replayed_is_refused_at_once(variable, message):
    with pytest.raises(FormulaError, match=message):
        design_from_r(f"y ~ {variable}", [variable], [variable], ["numeric"], {}, {}, ["x"], ["y"])


def test_an_offset_is_refused():
    (case,) = (case for case in R["classic"] if "offset" in case["formula"])
    with pytest.raises(FormulaError, match="ignores offsets"):
        build(case)


def test_a_response_among_the_terms_is_left_out_with_a_warning():
    with pytest.warns(PypolyWarning, match="Volume is also a term"):
        from_formula("Volume ~ Girth + Volume", dataset("trees"))


@pytest.mark.parametrize("text", R["edges"])
def test_infinite_and_missing_operands(text):
    with np.errstate(all="ignore"):
        value = Scope(as_table(dataset("edges")), {}).evaluate(parse(text))
    assert_array_equal(value.data, R["edges"][text])


@pytest.mark.parametrize("case", R["updates"], ids=lambda case: f"{case['old']} | {case['change']}")
def test_update(case):
    old = from_formula(case["old"], dataset("mixed"), response=not case["old"].startswith("~"))
    assert update_formula(old.design, case["change"]) == case["new"]


def test_text_sorts_as_in_an_english_locale():
    words = R["sorted_words"]
    with pytest.warns(PypolyWarning, match="almost alike"):
        design = from_formula("~ s", {"s": sorted(words)}, response=False).design
    assert [name[1:] for name in design.x_names] == words
