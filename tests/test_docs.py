"""The vignettes, the docs' examples and the docstrings all run."""

import doctest
import inspect
import re
import runpy
from pathlib import Path

import pytest

import pypoly
import pypoly.sklearn

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"```python\n(.*?)```(?:\s*```text\n(.*?)```)?", re.DOTALL)
PUBLIC = {name: getattr(pypoly, name) for name in pypoly.__all__} | {
    name: getattr(pypoly.sklearn, name) for name in pypoly.sklearn.__all__
}


def name(path):
    return path.name


@pytest.mark.parametrize("script", sorted((ROOT / "vignettes").glob("*.py")), ids=name)
@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
def test_a_vignette_runs(script, capsys):
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out


@pytest.mark.parametrize(
    "page", [p for p in PAGES if EXAMPLE.search(p.read_text("utf-8"))], ids=name
)
def test_examples_run_and_print_what_the_page_shows(page, tmp_path, monkeypatch, capsys):
    (tmp_path / "vignettes").symlink_to(ROOT / "vignettes")
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for code, shown in EXAMPLE.findall(page.read_text("utf-8")):
        exec(compile(code, page.name, "exec"), namespace)
        printed = capsys.readouterr().out
        assert not shown or printed.split() == shown.split()


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#\s]+\.\w+)[)#]", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("label", PUBLIC)
def test_a_public_name_is_documented(label):
    item = PUBLIC[label]
    assert label in (ROOT / "docs" / "api.md").read_text("utf-8")
    assert inspect.getdoc(item)
    if inspect.isfunction(item):
        for argument in inspect.signature(item).parameters.values():
            if argument.kind is not argument.VAR_KEYWORD:
                assert re.search(rf"^(\w+, )*{argument.name}(, \w+)* :", inspect.getdoc(item), re.M)
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE)
    for test in doctest.DocTestFinder().find(item, label, globs=dict(PUBLIC)):
        assert runner.run(test).failed == 0
