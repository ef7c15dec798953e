"""The compiled cache, threads, forks and Ctrl-C."""

import collections
import contextlib
import ctypes
import multiprocessing
import os
import platform
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numba
import numpy as np
import pytest

from pypoly import ppr, supsmu
from pypoly._core.callback import call_back
from pypoly._core.jit import inplace_kernel, kernel

ROOT = Path(__file__).parents[1]
POSIX = pytest.mark.skipif(os.name != "posix", reason="needs terminals, forks and signals")
CALLEE = """from pypoly._core.jit import subkernel
from pypoly.constant import (
    ANSWER,
)
@subkernel
def answer():
    return ANSWER
"""
CALLER = """from pypoly._core.jit import kernel
from pypoly.callee import answer
@kernel
def ask():
    return answer()
"""
ASK = "from pypoly.caller import ask; print(ask(), len(ask.stats.cache_hits))"


@pytest.fixture
def installed(tmp_path):
    """The package's core, with a kernel whose callee reads a constant from a third file."""
    core, cached = Path("pypoly", "_core"), shutil.ignore_patterns("__pyc*")
    shutil.copytree(ROOT / core, tmp_path / core, ignore=cached)
    (tmp_path / "pypoly" / "__init__.py").touch()
    (tmp_path / "pypoly" / "caller.py").write_text(CALLER)
    (tmp_path / "pypoly" / "callee.py").write_text(CALLEE)
    (tmp_path / "pypoly" / "constant.py").write_text("ANSWER = 1")
    return tmp_path


def ask(folder, stderr=None, **environment):
    """The kernel's answer in a new process, and whether it came from the cache."""
    environment = os.environ | {"NUMBA_CACHE_DIR": "", "PYTHONDONTWRITEBYTECODE": "1"} | environment
    command = [sys.executable, "-c", ASK]
    printed = subprocess.check_output(command, cwd=folder, env=environment, stderr=stderr)
    return tuple(map(int, printed.split()))


def cached(folder):
    return sorted(folder.rglob("*.nb[ci]"))


def test_a_kernel_is_compiled_again_only_if_what_it_embeds_changes(installed):
    assert ask(installed) == (1, 0)
    (installed / "pypoly" / "other.py").write_text(CALLER)
    assert ask(installed) == (1, 1)
    (installed / "pypoly" / "__pycache__" / "caller.ask-3.py311.nbi").touch()  # numba's own name
    (installed / "pypoly" / "constant.py").write_text("ANSWER = 2")
    assert ask(installed) == (2, 0)
    assert len(cached(installed)) == 1


def test_a_damaged_file_or_another_processor_is_a_miss(installed):
    ask(installed)
    (file,) = cached(installed)
    whole = file.read_bytes()
    file.write_bytes(whole[:900] + bytes(8) + whole[908:-1])
    assert ask(installed) == (1, 0)
    assert ask(installed, NUMBA_CPU_NAME="generic") == (1, 0)
    assert len(cached(installed)) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="moves the user's cache by XDG_CACHE_HOME")
def test_an_upgraded_zip_is_compiled_again(installed):
    elsewhere, answers = installed / "elsewhere", []
    elsewhere.mkdir()
    for answer in (1, 1, 2):
        (installed / "pypoly" / "constant.py").write_text(f"ANSWER = {answer}")
        archive = shutil.make_archive(elsewhere / "package", "zip", installed, "pypoly")
        answers.append(ask(elsewhere, PYTHONPATH=archive, XDG_CACHE_HOME=str(elsewhere)))
    assert answers == [(1, 0), (1, 1), (2, 0)]


def test_kernels_are_compiled_even_if_numba_is_told_not_to(installed):
    lanes = "from pypoly._core.lanes import repeat\n" + CALLEE
    lanes = lanes.replace("return ANSWER", "return int(max(repeat(7.0)[1], ANSWER))")
    (installed / "pypoly" / "callee.py").write_text(lanes)
    assert ask(installed, NUMBA_DISABLE_JIT="1") == (7, 0)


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


@contextlib.contextmanager
def interrupted_soon():
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.005)
        yield
    signal.signal(signal.SIGVTALRM, previous)


@POSIX
def test_ctrl_c_in_a_kernel_that_returns_arrays_is_a_keyboard_interrupt():
    @kernel
    def slow(n):
        total = 0.0
        for i in range(n):
            total += np.sin(i)
        return np.empty(2), total, np.empty(2)

    slow(1)
    with interrupted_soon():
        slow(10_000_000)


def test_a_kernel_may_not_return_a_named_tuple():
    pair = collections.namedtuple("pair", "a b")
    with pytest.raises(TypeError, match="named tuple"):
        kernel(lambda: (1, pair(2, 3)))()


@POSIX
def test_ctrl_c_in_a_callback_of_the_compiler_is_not_lost():
    @numba.extending.intrinsic
    def interrupted(context):
        ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGINT))()  # swallows errors
        return numba.int64(), lambda context, *_: context.get_constant(numba.int64, 1)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    one = kernel(lambda: interrupted())
    with pytest.raises(KeyboardInterrupt):
        one()
    assert signal.signal(signal.SIGINT, previous) is signal.default_int_handler
    assert one() == 1


def test_a_kernel_calls_python_back_and_passes_its_errors_on():
    doubled = inplace_kernel(lambda address: 2 * call_back(address))
    works, fails = partial(float, "1.5"), partial(float, "text")
    assert doubled(id(works)) == 3
    with pytest.raises(ValueError, match="text"):
        doubled(id(fails))


@POSIX
def test_a_signal_stops_a_kernel_that_calls_back():
    @inplace_kernel
    def count(address, calls):
        for _ in range(100_000_000):
            calls[0] += 1 + call_back(address)

    calls = np.zeros(1)
    with pytest.raises(TypeError):
        count(id(len), calls)
    with interrupted_soon():
        count(id(float), calls)  # runs no bytecode, so Python itself would not look for signals
    assert calls[0] < 50_000_000


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names an x86 processor")
def test_a_plain_processor_gets_the_same_bits_and_does_not_emulate_fma(tmp_path):
    code = """
import numpy as np
from pypoly import supsmu
from pypoly._core.jit import kernel
from pypoly._core.lanes import repeat
from pypoly.smoothers.window import divide
quotient = kernel(lambda a, b: divide(repeat(a), repeat(b), None)[0])
assert quotient(5.0, 7.0) == 5 / 7
print(*quotient.inspect_llvm().values())
print(supsmu(np.arange(300) ** 2 // 500, np.arange(300) ** 2 % 11).y.tobytes().hex())
"""
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    compiled = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, env=environment)
    here = supsmu(np.arange(300) ** 2 // 500, np.arange(300) ** 2 % 11).y
    assert compiled.split()[-1].decode() == here.tobytes().hex()
    assert b"fdiv" in compiled
    assert b"llvm.fma" not in compiled


def test_cached_kernels_load_without_the_compiler():
    fit = "ppr(x := np.random.default_rng(0).random((30, 2)), x[:, 0], nterms=1)"
    code = f"import sys, numpy as np; from pypoly import ppr; {fit}; print(*sys.modules)"
    ppr(x := np.random.default_rng(0).random((30, 2)), x[:, 0], nterms=1)
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT).split()
    assert b"pypoly.pursuit.stagewise.sweep" in loaded
    assert b"numba.np.linalg" not in loaded
