"""Formulas give the matrices that R's ppr builds: the same columns, labels, rows and bits."""

import re
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pypoly import ppr
from pypoly.data.table import as_table
from pypoly.errors import FormulaError, PypolyWarning
from pypoly.formula import from_formula, update_formula
from pypoly.formula.evaluate import Scope
from pypoly.formula.syntax import parse
from reference_outputs.exchange import dataset, reference

R = reference("formulas")

# R finds these columns by QR decomposition, or by other arithmetic than scipy's B-splines.
ROUNDED = re.compile(r"polym?\((?![^)]*raw = T)|\b[bn]s\(|\.[LQC]\b|\^[4-9]$")


def cases(*groups):
    chosen = [case for group in groups for case in R[group] if "offset" not in case["formula"]]
    return pytest.mark.parametrize("case", chosen, ids=lambda case: case["formula"][:60])


def build(case):
    data = dataset(case["data"]).reset_index(drop=True)
    options = {name: case[name] for name in ("subset", "weights", "contrasts")}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "the response .* is also a term|.*almost alike")
        warnings.filterwarnings("ignore", ".*has no value in")
        return data, from_formula(case["formula"], data, context={case["data"]: data}, **options)


def assert_same_columns(ours, theirs, names):
    assert ours.shape == theirs.shape
    for name, mine, expected in zip(names, ours.T, theirs.T, strict=True):
        if ROUNDED.search(name):
            assert_allclose(mine, expected, rtol=1e-11, atol=1e-13, err_msg=name)
        else:
            assert_array_equal(mine, expected, err_msg=name)


def test_the_cases_are_all_there():
    assert (len(R["classic"]), len(R["random"])) == (100, 500)


@cases("classic", "functions", "arguments", "random")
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
    if case["subset"] is None:
        assert_array_equal(ours.design.replay(data).x[rows], ours.x)


@cases("replayed")
def test_new_data_are_coded_as_in_r(case):
    x = build(case)[1].design.replay(dataset("mixed_new")).x
    assert_same_columns(x, case["new_x"], case["columns"])


@cases("fits")
@pytest.mark.filterwarnings("ignore::pypoly.errors.PypolyWarning")
def test_whole_fits_have_rs_bits(case, agrees_with_r):
    agree = agrees_with_r()
    data = dataset(case["data"])
    options = {name.replace(".", "_"): value for name, value in case["options"].items()}
    fit = ppr(case["formula"], data, **options)
    assert agree(np.ravel(fit.alpha), case["alpha"].ravel())
    assert agree(fit.gofn, case["gofn"][fit.gofn.index - 1])
    assert agree(fit.fittedvalues, case["fitted"])
    assert agree(fit.predict(data.dropna()[:10]), case["predicted"])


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
