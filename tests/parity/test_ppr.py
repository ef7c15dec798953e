import numpy as np
import pytest

from pypoly import ppr, supsmu
from reference_outputs.compare import differences
from reference_outputs.exchange import reference

PPR, SUPSMU = reference("ppr"), reference("supsmu")


def arguments(case):
    """Stored numbers are arrays; all but `ww` are scalars."""
    return {
        name: value.item() if isinstance(value, np.ndarray) and name != "ww" else value
        for name, value in case["options"].items()
    }


def label(case):
    options = (f"{name}={value}" for name, value in arguments(case).items() if name != "ww")
    return "-".join([case.get("problem") or case["points"], *options])


@pytest.mark.filterwarnings("ignore::pypoly.PypolyWarning")
@pytest.mark.parametrize("case", PPR["fits"], ids=label)
def test_ppr_equals_r(case, agrees_with_r):
    agree = agrees_with_r(case["stable"])
    problem = PPR["problems"][case["problem"]]
    weights = problem["weights"] if case["weighted"] else None
    fit = ppr(problem["x"], problem["y"], weights=weights, **arguments(case))
    assert differences(fit, problem["new"], case["result"], agree) == []


def test_the_references_are_broad():
    assert len(PPR["fits"]) >= 400
    assert 100 < sum(case["stable"] for case in PPR["fits"]) < len(PPR["fits"])


def test_the_comparison_sees_one_ulp():
    case = next(case for case in PPR["fits"] if case["problem"] == "Boston")
    problem = PPR["problems"]["Boston"]
    weights = problem["weights"] if case["weighted"] else None
    y = np.nextafter(problem["y"], np.inf)
    fit = ppr(problem["x"], y, weights=weights, **arguments(case))
    assert "fitted" in differences(fit, problem["new"], case["result"])


@pytest.mark.parametrize("case", SUPSMU["smooths"], ids=label)
def test_supsmu_equals_r(case, agrees_with_r):
    points = SUPSMU["points"][case["points"]]
    wt = points["wt"] if case["weighted"] else None
    smooth = supsmu(points["x"], points["y"], wt, **arguments(case))
    assert np.array_equal(smooth.x, case["x"])
    assert agrees_with_r()(smooth.y, case["y"])
