import runpy

import pytest

from reference_outputs.exchange import HERE, reference
from reference_outputs.r_files import check_csv, check_fit, check_script

R = reference("r_files")


@pytest.fixture
def tolerance(agrees_with_r):
    """0 on R's platform. Elsewhere the C library's log may differ in the last bit."""
    return 1e-8 if agrees_with_r()(1.0, 1.0 + 1e-12) else 0


def test_read_csv_gives_rs_frame(tmp_path):
    for case in R["csvs"]:
        check_csv(case, tmp_path)


def test_draws_in_any_order_are_rs(tmp_path, tolerance):
    for case in R["scripts"]:
        check_script(case, tmp_path, tolerance)


@pytest.mark.parametrize("case", R["fits"], ids=lambda case: " ".join(case["names"])[:60])
def test_a_fit_from_r_has_rs_fields_and_predictions(case, tmp_path, tolerance):
    check_fit(case, tmp_path, tolerance)


@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
def test_the_ported_script_ends_in_rs_number(capsys, agrees_with_r):
    agrees = agrees_with_r(stable=False)
    runpy.run_path(str(HERE.parent / "vignettes" / "porting_from_r.py"))
    assert agrees(float(capsys.readouterr().out.split()[-1]), float(R["vignette"]))
