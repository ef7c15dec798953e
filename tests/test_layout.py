"""Imports run one way, names are used once, and heavy libraries stay behind their one door."""

import ast
import functools
import graphlib
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "pypoly"
MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in sorted(PACKAGE.rglob("*.py"))
}
MAY_IMPORT = {  # besides itself, the errors and `_core`
    "data": {"io"},
    "formula": {"data", "io"},
    "smoothers": {"data"},
    "r": {"data", "formula"},
    "pursuit": {"data", "formula", "io", "smoothers", "report"},
    "components": {"data", "formula", "io", "r", "report"},
    "sklearn": {"pursuit", "components"},
}
LOADERS = {"pypoly", "pypoly.io.load", "pypoly.io.r_fit"}  # they sit above everything
DOORS = {
    "formulaic": ("pypoly.formula",),
    "statsmodels": ("pypoly.report",),
    "matplotlib": ("pypoly.report",),
    "rdata": ("pypoly.r.",),
    "sklearn": ("pypoly.sklearn", "pypoly.components.estimator"),
}
ANNOTATIONS = {"matplotlib.axes", "matplotlib.figure"}  # the last test sees that they are no more
NUMERIC = tuple(
    f"pypoly.{name}"
    for name in (
        *("_core", "smoothers", "pursuit.stagewise", "pursuit.joint"),
        *("components.least_squares", "components.likelihood"),
    )
)
LABELLED = ("results", "supsmu", "estimators")  # the modules among those that face the user


@functools.cache
def nodes(module):
    return list(ast.walk(ast.parse(MODULES[module].read_text("utf-8"))))


def imports(module):
    """All that a module imports: at its top, late, or only for annotations."""
    for node in nodes(module):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in names)


@pytest.mark.parametrize("module", MODULES)
def test_a_module_imports_only_what_it_may(module):
    home = (*module.split("."), "")[1]
    for name in imports(module):
        library, part, *_ = (*name.split("."), "")
        assert name in ANNOTATIONS or module.startswith(DOORS.get(library, "")), name
        if library == "pypoly" and module not in LOADERS:
            assert part in {home, "errors", "_core"} | MAY_IMPORT.get(home, set()), name
        if module.startswith(NUMERIC) and not module.endswith(LABELLED):
            assert library != "pandas", name
            assert not name.startswith(("pypoly.data", "pypoly.formula", "pypoly.report")), name


def test_imports_have_no_cycle():
    graph = {module: set(imports(module)) & MODULES.keys() for module in MODULES}
    order = list(graphlib.TopologicalSorter(graph).static_order())  # raises, naming a cycle
    assert order.index("pypoly.report.summary") < order.index("pypoly.pursuit.results")


def test_a_class_name_is_used_once():
    classes = (node for module in MODULES for node in nodes(module))
    counts = Counter(node.name for node in classes if isinstance(node, ast.ClassDef))
    assert [name for name, count in counts.items() if count > 1] == []


def test_a_plain_fit_loads_no_heavy_library():
    code = """
import sys, pypoly
assert "numba" not in sys.modules
pypoly.polypca
pypoly.ppr("y ~ x", {"x": [1, 2, 3, 4, 5], "y": [1, 3, 2, 5, 4]}, nterms=1).fittedvalues
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=PACKAGE.parent, text=True)
    assert set(loaded.split()) & {*DOORS, "joblib", "scipy.stats"} == set()
