"""What a fit that R saved can do. Its numbers are compared in parity/test_r_files.py."""

import numpy as np
import pytest

from pypoly import PypolyError, load
from pypoly.errors import ArgumentError, LoadError, UnavailableError
from reference_outputs.exchange import dataset


def test_it_prints_summarises_and_plots(from_r):
    fit = load(from_r("pulse"))
    assert "'Pulse ~ Sex + Exer + log(Age)'" in repr(fit)
    assert "sm_method='spline', df=4.0" in repr(fit)
    assert "ExerSome" in str(fit.summary())
    assert len(fit.plot("all").axes) >= 4


@pytest.mark.parametrize(("file", "data"), [("pulse", "survey"), ("ozone", "airquality")])
def test_given_its_data_it_refits_to_the_same_model(from_r, file, data, agrees_with_r):
    fit = load(from_r(file))
    with pytest.raises(UnavailableError, match=r"update\(data="):
        fit.bootstrap()
    refit = fit.update(data=dataset(data))
    assert agrees_with_r(stable=False)(refit.smod, fit.smod)
    assert refit.gofn.equals(fit.gofn)
    assert np.array_equal(refit.resid.isna(), fit.resid.isna())


def test_rows_line_up_with_the_frame_that_pypoly_reads(from_r):
    fit, rows = load(from_r("ozone")), dataset("airquality")
    observed = rows["Ozone"].dropna()
    assert fit.resid.index.equals(observed.index)
    np.testing.assert_allclose(fit.fittedvalues + fit.resid, observed)


def test_what_rs_variables_held_must_be_given_again(from_r):
    fit, cars = load(from_r("by_variable")), dataset("mtcars")
    with pytest.raises(PypolyError, match=r"'k'.*context="):
        fit.predict(cars)
    np.testing.assert_allclose(fit.predict(cars, context={"k": 120}), fit.fittedvalues)
    with pytest.raises(ArgumentError, match="sm_method="):
        fit.update(data=cars, context={"k": 120})


def test_the_one_fit_of_a_workspace_opens(from_r):
    assert load(from_r("fit_in_workspace")).model.formula == "dist ~ speed"


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        ("lm", "class 'lm', not one ppr fit"),
        ("gzip", "data.frame.*read_rds"),
        ("unknown_function", "besselJ"),
        ("relearned", r"mean\(wt\)"),
        ("lost_terms", "optlevel = 0"),
    ],
)
def test_what_cannot_be_opened_is_named(from_r, file, cause):
    with pytest.raises(LoadError, match=cause):
        load(from_r(file))


def test_a_damaged_fit_is_refused(from_r):
    whole = (path := from_r("ozone")).read_bytes()
    for place in range(20, len(whole), 211):
        for content in (
            whole[:place],
            whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :],
        ):
            path.write_bytes(content)
            with pytest.raises(LoadError, match="damaged"):
                load(path)
