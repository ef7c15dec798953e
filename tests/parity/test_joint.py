"""With only linear() the joint method is R's glm, and with only s() it is near mgcv's gam."""

import numpy as np
import pytest
from statsmodels.genmod import families

from pypoly import ppr
from reference_outputs.exchange import dataset, reference

LINKS = {
    "probit": families.links.Probit,
    "cloglog": families.links.CLogLog,
    "sqrt": families.links.Sqrt,
    "log": families.links.Log,
    "inverse": families.links.InversePower,
}


def cases(kind):
    return pytest.mark.parametrize(
        "case", reference("joint")[kind], ids=lambda case: f"{case['formula']}, {case['family']}"
    )


def fitted(case):
    family = case["family"]
    if case.get("link"):
        family = getattr(families, family.capitalize())(LINKS[case["link"]]())
    return ppr(case["formula"], dataset(case["data"]), method="joint", family=family)


@cases("linear")
@pytest.mark.filterwarnings("ignore:The InversePower link")
def test_linear_terms_are_glm(case):
    fit = fitted(case)
    np.testing.assert_allclose(fit.fittedvalues, case["fitted"], rtol=1e-6, atol=1e-9)
    assert fit.deviance == pytest.approx(case["deviance"].item(), rel=1e-6)
    assert fit.null_deviance == pytest.approx(case["null_deviance"].item(), rel=1e-6)
    if case["family"] != "gamma":  # whose dispersion R takes from the deviance
        assert fit.llf == pytest.approx(case["loglik"].item(), rel=1e-6)
    if case["family"] == "negative_binomial":
        assert fit.fit.family.theta == pytest.approx(case["theta"].item(), rel=1e-6)


@cases("smooth")
def test_splines_are_within_two_percent_of_mgcv(case):
    assert fitted(case).deviance == pytest.approx(case["deviance"].item(), rel=0.02)
