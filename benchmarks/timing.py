"""One way to time both sides, and to print the result."""

import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from reference_outputs.exchange import run_r

SEED = int(os.environ.get("PYPOLY_BENCH_SEED", "0"))
BUDGET = 0.4  # seconds of repeats, for each side and round
ROUNDS = 3  # the sides take turns, so that a slow spell of the machine hits both

R_TIMER = """
best <- Inf; began <- Sys.time()
repeat {{
  start <- Sys.time(); result <- {call}; now <- Sys.time()
  best <- min(best, as.numeric(now) - as.numeric(start))
  if (as.numeric(now) - as.numeric(began) > {budget}) break
}}
list(seconds = best, value = {value})
"""


def best_time(call: Callable[[], Any]) -> float:
    """The shortest of as many runs as fit the budget."""
    best, began = np.inf, time.perf_counter()
    while time.perf_counter() - began < BUDGET:
        start = time.perf_counter()
        call()
        best = min(best, time.perf_counter() - start)
    return best


def race(
    ours: Callable[[], Any],
    call: str,
    value: str,
    setup: str = "",
    agree: Callable[..., bool] = np.array_equal,
    **inputs: Any,
) -> tuple[float, float]:
    """R's time for `call`, and ours. Stops unless R's `value` and ours `agree`."""
    answer, r_times, our_times = np.ravel(ours()), [], []
    for _ in range(ROUNDS):
        r = run_r(setup + R_TIMER.format(call=call, value=value, budget=BUDGET), **inputs)
        if not agree(answer, np.ravel(r["value"])):
            raise SystemExit(f"pypoly and R disagree on {call}")
        r_times.append(r["seconds"].item())
        our_times.append(best_time(ours))
    return min(r_times), min(our_times)


def peak_memory() -> int:
    """This process's most bytes in memory, on Linux. rusage's figure can be its parent's."""
    return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


def problem(n: int, p: int, q: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Normal predictors, and three ridge functions of them plus noise."""
    random = np.random.default_rng([SEED, n, p])
    x = random.normal(size=(n, p))
    z = x @ random.normal(size=(p, 3)) / np.sqrt(p)
    ridges = np.column_stack([np.sin(2 * z[:, 0]), z[:, 1] ** 2 / 2, np.tanh(2 * z[:, 2])])
    y = ridges @ random.uniform(0.5, 1.5, (3, q)) + 0.3 * random.normal(size=(n, q))
    return x, y[:, 0] if q == 1 else y


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def durations(calls: list[Callable[[], Any]]) -> list[str]:
    """Each call's time, once it has imported and compiled what it needs."""
    for call in calls:
        call()
    return [duration(best_time(call)) for call in calls]


def table(title: str, headers: list[str], rows: Iterable[Iterable[Any]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(headers)} |\n|{'---|' * len(headers)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def ratio_table(title: str, races: Iterable[tuple[str, float, tuple[float, float]]]) -> list[float]:
    """Print each race's label, times, ratio and target. Returns the ratios."""
    ratios = []

    def rows() -> Iterable[list[Any]]:
        for label, target, (r_time, our_time) in races:
            ratios.append(r_time / our_time)
            yield [label, duration(r_time), duration(our_time), f"{ratios[-1]:.1f}", target]

    table(title, ["Work", "R", "pypoly", "R / pypoly", "Target"], rows())
    return ratios
