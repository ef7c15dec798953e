"""Run a task in this checkout's own environment, which is set up on first use.

python run.py demo      the summary of the classic rock fit
python run.py test      the tests; further arguments go to pytest
python run.py lint      ruff and mypy
python run.py bench     timings beside R; needs Rscript
python run.py compare   random problems against live R; needs Rscript
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
HOME = ROOT / ".venv"
PYTHON = HOME / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TASKS = {  # the extra that a task needs, and its commands
    "demo": ("", [["vignettes.demo"]]),
    "test": ("[test]", [["pytest", "-q", "-n", "auto", "--maxprocesses=4"]]),
    "lint": ("[lint]", [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"]]),
    "bench": ("[bench]", [["benchmarks"]]),
    "compare": ("", [["reference_outputs.differential"], ["reference_outputs.r_files"]]),
}


def run(*module: str) -> None:
    if status := subprocess.call([PYTHON, "-m", *module], cwd=ROOT):
        sys.exit(status)


def install(extra: str) -> None:
    """Install the checkout, unless that was done for this very pyproject.toml."""
    stamp, project = HOME / f"installed{extra}", (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == project:
        return
    print(f"Installing pypoly{extra} into {HOME} ...", file=sys.stderr)
    venv.create(HOME, with_pip=True)
    run("pip", "install", "--quiet", "--editable", f".{extra}")
    stamp.write_bytes(project)


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    extra, commands = TASKS[sys.argv[1]]
    install(extra)
    for command in commands:
        run(*command, *sys.argv[2:])
