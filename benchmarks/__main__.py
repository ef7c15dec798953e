"""Run the parts named on the command line, or all of them, and print Markdown tables."""

import importlib
import os
import platform
import sys

import numba
import numpy

from reference_outputs.exchange import run_r

PARTS = (
    "stagewise",
    "shapes",
    "interfaces",
    "scale",
    "components",
    "components_accuracy",
    "joint",
    "arena",
    "inference",
    "r_files",
    "peers",
)

chosen = sys.argv[1:] or PARTS
if not set(chosen) <= set(PARTS):
    sys.exit(f"the parts are: {', '.join(PARTS)}")
print(
    f"{platform.machine()}, {os.cpu_count()} cores; Python {platform.python_version()}, "
    f"NumPy {numpy.__version__}, numba {numba.__version__}; {run_r('R.version.string')}"
)
for part in chosen:
    importlib.import_module(f"benchmarks.{part}").main()
