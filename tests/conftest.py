import platform

import matplotlib
import numpy as np
import pytest
from hypothesis import settings

from reference_outputs.exchange import dataset

matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

EXACT = (platform.system(), platform.machine(), platform.libc_ver()[0]) == (
    "Linux",
    "x86_64",
    "glibc",
)


def pytest_terminal_summary(terminalreporter):
    if not EXACT:
        terminalreporter.write_line(
            "Not x86-64 Linux with glibc: only fits that are stable in R were compared, to 1e-8."
        )


@pytest.fixture
def agrees_with_r():
    """The comparison for a case: every bit on R's platform; elsewhere 1e-8, if it is stable."""

    def comparison(stable=True):
        if EXACT:
            return np.array_equal
        if not stable:
            pytest.skip("chaotic in R, and this platform's pow and log may differ in the last bit")
        return lambda ours, theirs: np.allclose(ours, theirs, rtol=1e-8, atol=1e-8)

    return comparison


@pytest.fixture
def rock():
    frame = dataset("rock")
    return frame.assign(area1=frame["area"] / 10000, peri1=frame["peri"] / 10000)


@pytest.fixture
def two_ridges():
    """Rows, a noisy response, and the directions that made it."""
    random = np.random.default_rng(11)
    directions = np.array([[0.8, 0.6, 0.0], [0.0, 0.6, -0.8]]).T
    x = random.normal(size=(300, 3))
    first, second = (x @ directions).T
    return x, 3 * np.tanh(first) + second**2 + 0.2 * random.normal(size=300), directions


@pytest.fixture(autouse=True)
def close_figures():
    yield
    if hasattr(matplotlib, "pyplot"):
        matplotlib.pyplot.close("all")
