import csv
import io
import xml.etree.ElementTree as ET

import matplotlib.pyplot as plt
import numpy as np
import pytest
from statsmodels.iolib.summary import Summary

from pypoly import PypolyError, ppr

NAMES = ["<script>&", r"50% \input{x} $a_b^$ ~#", '=cmd,"x"\nnext']


@pytest.fixture
def fit(rock):
    return ppr("log(perm) ~ area1 + peri1 + shape", rock, nterms=2, max_terms=5)


@pytest.fixture(params=["stagewise", "joint"])
def oddly_named(request, rock):
    x = rock[["area1", "peri1", "shape"]].set_axis(NAMES, axis=1)
    return ppr(x, np.log(rock["perm"]).rename("<b>$^$"), nterms=1, method=request.param)


def test_the_summary_holds_what_rs_does(fit):
    summary = fit.summary()
    assert isinstance(summary, Summary)
    for figure in ["8.737806", "5.289517", "4.745799", "4.490378", "log(perm)", "supsmu", "48"]:
        assert figure in str(summary)
    for figure in [*fit.alpha.to_numpy().ravel(), *fit.beta]:
        assert f"{figure:#.7g}" in str(summary)
    assert "Equivalent df" not in str(summary)
    assert "Equivalent df" in str(fit.update(sm_method="spline").summary())


def test_html_keeps_names_as_text(oddly_named):
    page = ET.fromstring(f"<div>{oddly_named.summary()._repr_html_()}</div>")
    tags = {element.tag for element in page.iter()}
    assert tags <= {"div", "table", "caption", "tr", "th", "td", "p"}
    assert NAMES[0] in "".join(page.itertext())


def test_latex_keeps_names_as_text(oddly_named):
    latex = oddly_named.summary().as_latex()
    assert r"50\% \textbackslash{}input\{x\} \textdollar{}a\_b\textasciicircum{}" in latex
    assert r"\input" not in latex


def test_csv_keeps_names_as_text_and_numbers_as_numbers(oddly_named):
    cells = [
        cell for row in csv.reader(io.StringIO(oddly_named.summary().as_csv())) for cell in row
    ]
    assert any(cell.endswith('=cmd,"x" next') for cell in cells)
    assert not any(cell.startswith("=") for cell in cells)
    assert any(cell.startswith("-0.") for cell in cells)


def test_ridges_are_drawn_over_their_partial_residuals(fit):
    ax = fit.plot().axes[1]
    assert np.array_equal(ax.lines[0].get_xydata().T, [fit.ridge(2).x, fit.ridge(2).y])
    partial = (fit.predict(type="terms")["term 2"] + fit.resid) / fit.beta["term 2"]
    np.testing.assert_allclose(ax.collections[0].get_offsets()[:, 1], partial)


def test_other_plots_come_on_request(fit):
    first, _, gof, residuals = fit.plot(["directions", "gof", "residuals"]).axes
    standard = fit.alpha["term 1"] * fit.model.exog.std(axis=0)
    widths = [bar.get_width() for bar in first.patches]
    np.testing.assert_allclose(widths, standard / np.linalg.norm(standard))
    assert np.array_equal(gof.lines[0].get_ydata(), fit.gofn)
    assert np.array_equal(residuals.collections[0].get_offsets().T, [fit.fittedvalues, fit.resid])
    with pytest.raises(PypolyError, match="which"):
        fit.plot("pie")


def test_a_line_of_one_predictor_has_no_direction_to_draw(rock):
    fit = ppr("log(perm) ~ linear(shape) + ridge(area, peri)", rock, method="joint")
    assert [ax.get_title() for ax in fit.plot("directions").axes] == ["direction of term 2"]


def test_names_are_not_read_as_mathematics(oddly_named):
    figure = oddly_named.plot("all")
    figure.canvas.draw()
    assert [label.get_text() for label in figure.axes[1].get_yticklabels()] == NAMES


def test_plots_go_on_the_axes_given(fit):
    figure, axes = plt.subplots(2, 2)
    assert fit.plot(ax=axes[0]) is fit.plot("gof", ax=axes[1, 0]) is figure
    assert fit.cross_validate(2).plot(ax=axes[1, 1]) is figure
    assert all(ax.lines for ax in axes.flat)
    assert plt.get_fignums() == [figure.number]
    with pytest.raises(PypolyError, match="ax must be 2 matplotlib Axes"):
        fit.plot(ax=axes[0, 0])


def test_extra_text_reaches_every_format(fit):
    summary = fit.summary()
    summary.add_extra_txt(["Cores are <i>clustered"])
    for text in (summary.as_text(), summary.as_html(), summary.as_latex(), summary.as_csv()):
        assert "Cores are" in text
        assert "Call:" in text
    assert "<i>" not in summary.as_html()
