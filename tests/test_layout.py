"""Imports run one way, and heavy libraries stay behind their one door."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "pypoly"
MAY_IMPORT = {  # besides itself, the errors and `_core`
    "data": {"io"},
    "formula": {"data", "io"},
    "smoothers": {"data"},
    "report": set(),
    "r": {"data", "formula"},
    "pursuit": {"data", "formula", "io", "smoothers", "report"},
    "components": {"data", "formula", "io", "r", "report"},
    "io": {"pursuit", "components", "r"},
    "sklearn": {"pursuit", "components"},
}
DOORS = {
    "formulaic": "formula",
    "statsmodels": "report",
    "matplotlib": "report",
    "sklearn": "sklearn",
}
NUMERIC = ("smoothers/", "pursuit/stagewise/", "pursuit/joint/")


def imports(node):
    """The dotted names that a module imports at run time."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imports(child)


@pytest.mark.parametrize(
    "path", sorted(p.relative_to(PACKAGE) for p in PACKAGE.rglob("*.py")), ids=str
)
def test_a_module_imports_only_what_it_may(path):
    home = path.parts[0].removesuffix(".py")
    for name in imports(ast.parse((PACKAGE / path).read_text("utf-8"))):
        library, part, *_ = (*name.split("."), "")
        assert DOORS.get(library, home) == home, name
        if library == "pypoly" and part != "errors" and not part.startswith("_"):
            assert part in {home} | MAY_IMPORT.get(home, set()), name
        if path.as_posix().startswith(NUMERIC) and path.stem not in ("results", "supsmu"):
            assert library != "pandas", name
            assert not name.startswith(("pypoly.formula", "pypoly.report")), name


def test_a_plain_fit_loads_no_heavy_library():
    code = """
import sys, pypoly
assert "numba" not in sys.modules
pypoly.ppr("y ~ x", {"x": [1, 2, 3, 4, 5], "y": [1, 3, 2, 5, 4]}, nterms=1).fittedvalues
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=PACKAGE.parent, text=True)
    assert set(loaded.split()) & {*DOORS, "joblib", "scipy.stats"} == set()
