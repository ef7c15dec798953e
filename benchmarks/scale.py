"""Millions of rows, start-up, and threads. Sizes and start-up are timed in new processes."""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

from benchmarks.timing import best_time, duration, problem, table
from pypoly import ppr

LARGE = """
import time, numpy as np
from benchmarks.timing import peak_memory
from pypoly import ppr
random = np.random.default_rng(0)
x = random.normal(size=({n}, 10))
y = np.sin(x[:, 0] + x[:, 1]) + (x[:, 2] - x[:, 3]) ** 2 / 4 + 0.3 * random.normal(size={n})
ppr(x[:100], y[:100], nterms=1).fittedvalues
start = time.perf_counter()
ppr(x, y, nterms=2, max_terms=3).fittedvalues
print(time.perf_counter() - start, peak_memory(), x.nbytes + y.nbytes)
"""
IMPORT = """
import time, pandas
start = time.perf_counter()
{line}
print(time.perf_counter() - start)
"""
FIRST_FIT = """
import time
start = time.perf_counter()
import pandas, pypoly
rock = pandas.read_csv("vignettes/data/rock.csv")
pypoly.ppr("log(perm) ~ .", rock, nterms=2, max_terms=5).fittedvalues
print(time.perf_counter() - start)
"""


def run(code: str, **environment: str) -> list[float]:
    command = [sys.executable, "-c", code]
    return list(map(float, subprocess.check_output(command, env=os.environ | environment).split()))


def large(n: int) -> list[str]:
    seconds, peak, data = run(LARGE.format(n=n))
    return [f"{n:,} × 10", duration(seconds), f"{peak / 1e6:,.0f} MB", f"{peak / data:.2f}"]


def start_up() -> list[tuple[str, str, str]]:
    with tempfile.TemporaryDirectory() as cache:
        cold, *warm = (run(FIRST_FIT, NUMBA_CACHE_DIR=cache)[0] for _ in range(4))
    rows = [
        (f"`{line}`, after pandas", min(run(IMPORT.format(line=line))[0] for _ in range(3)), 0.3)
        for line in ("import pypoly", "from pypoly import ppr")
    ]
    rows += [("new process to first fit", min(warm), 2), ("the same with no cache", cold, 4.35)]
    return [(label, duration(seconds), f"{target} s") for label, seconds, target in rows]


def threads(n: int) -> list[str]:
    x, y = problem(n, 10)

    def fits(workers: int) -> float:
        with ThreadPoolExecutor(workers) as pool:
            return best_time(lambda: list(pool.map(lambda _: ppr(x, y, nterms=3), range(4))))

    one, two = (min(fits(workers) for _ in range(3)) for workers in (1, 2))
    return [f"{n:,} × 10", duration(one), duration(two), f"{one / two:.2f}"]


def main() -> None:
    run(LARGE.format(n=1000))  # so that the compiler's memory is not counted
    headers = ["Data", "Time", "Peak memory of the process", "Peak / data"]
    table("Millions of rows", headers, map(large, (1_000_000, 5_000_000)))
    table("Start-up", ["Step", "Time", "Target"], start_up())
    headers = ["Data", "One thread", "Two threads", "Speed-up"]
    table("Four fits in threads", headers, map(threads, (2000, 50_000)))
