"""The compiled cache, threads, forks and Ctrl-C."""

import contextlib
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from pypoly import ppr

ROOT = Path(__file__).parents[1]
POSIX = pytest.mark.skipif(os.name != "posix", reason="needs terminals, forks and signals")
CALLEE = "from pypoly._core.jit import subkernel\n@subkernel\ndef answer():\n    return {}\n"
CALLER = """from pypoly._core.jit import kernel
from pypoly.callee import answer
@kernel
def ask():
    return answer()
"""
ASK = "from pypoly.caller import ask; print(ask(), len(ask.stats.cache_hits))"


@pytest.fixture
def installed(tmp_path):
    """A copy of the package, with a kernel whose callee is in another file."""
    shutil.copytree(ROOT / "pypoly", tmp_path / "pypoly", ignore=shutil.ignore_patterns("__pyc*"))
    (tmp_path / "pypoly" / "caller.py").write_text(CALLER)
    (tmp_path / "pypoly" / "callee.py").write_text(CALLEE.format(1))
    return tmp_path


def ask(folder, stderr=None, **environment):
    """The kernel's answer in a new process, and whether it came from the cache."""
    environment = os.environ | {"NUMBA_CACHE_DIR": "", "PYTHONDONTWRITEBYTECODE": "1"} | environment
    command = [sys.executable, "-c", ASK]
    printed = subprocess.check_output(command, cwd=folder, env=environment, stderr=stderr)
    return tuple(map(int, printed.split()))


def test_an_upgrade_of_a_callee_invalidates_its_caller(installed):
    assert [ask(installed), ask(installed)] == [(1, 0), (1, 1)]
    (installed / "pypoly" / "callee.py").write_text(CALLEE.format(2))
    assert ask(installed) == (2, 0)


@pytest.mark.skipif(sys.platform != "linux", reason="moves the user's cache by XDG_CACHE_HOME")
def test_unwritable_folders_do_not_stop_a_run(installed):
    blocked = installed / "pypoly" / "__pycache__"
    blocked.touch()  # a file in the folder's place stops even root
    user_cache = {"XDG_CACHE_HOME": str(installed / "cache")}
    assert [ask(installed, **user_cache), ask(installed, **user_cache)] == [(1, 0), (1, 1)]
    assert ask(installed, XDG_CACHE_HOME=str(blocked)) == (1, 0)


@POSIX
def test_compiling_is_announced_once_on_a_terminal(installed):
    reader, terminal = os.openpty()
    ask(installed, terminal)
    ask(installed, terminal)
    os.set_blocking(reader, False)
    (line,) = os.read(reader, 4096).decode().splitlines()
    assert "compiling" in line
    os.close(reader)
    os.close(terminal)


def fitted(seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=(3000, 4)).round(seed)
    y = x[:, 0] * x[:, 1] + random.normal(size=3000)
    return ppr(x, y, nterms=2, sm_method=["supsmu", "gcv"][seed % 2]).fittedvalues


def test_threads_give_the_same_bits():
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(fitted, range(8))), list(map(fitted, range(8))))


@POSIX
@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_forked_workers_give_the_same_bits():
    serial = list(map(fitted, range(4)))
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert np.array_equal(pool.map_async(fitted, range(4)).get(120), serial)


@POSIX
def test_ctrl_c_stops_a_long_fit():
    code = """
import signal, numpy as np, pypoly
signal.signal(signal.SIGINT, signal.default_int_handler)
x = np.random.default_rng(0).normal(size=(400_000, 30))
y = np.sin(3 * x)
pypoly.ppr(x[:500], y[:500], nterms=1)
print(flush=True)
pypoly.ppr(x, y, nterms=30, optlevel=3)
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with contextlib.ExitStack() as stack:
        process = stack.enter_context(
            subprocess.Popen([sys.executable, "-c", code], cwd=ROOT, **pipes)
        )
        stack.callback(process.kill)
        process.stdout.readline()
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in process.communicate(timeout=20)[1]
