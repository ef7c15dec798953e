"""Reading R's files and drawing R's random numbers, beside R."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import SEED, race, ratio_table
from pypoly import r
from reference_outputs.exchange import run_r

TABLES = {
    "doubles": "data.frame(x = rnorm(n), y = rnorm(n), z = rexp(n))",
    "mixed": """data.frame(x = round(rnorm(n), 3), count = rpois(n, 40), flag = runif(n) < 0.5,
        group = sample(state.name, n, TRUE),
        gaps = ifelse(runif(n) < 0.1, NA, round(runif(n), 2)))""",
}
Race = tuple[str, float, tuple[float, float]]


def files(folder: Path) -> Iterator[Race]:
    csv, rds = folder / "table.csv", folder / "table.rds"
    for n, kind, target in (10**6, "doubles", 2), (10**6, "mixed", 2), (1000, "mixed", 1):
        paths = {"csv": str(csv), "rds": str(rds)}
        write = "write.csv(d, csv, row.names = FALSE); saveRDS(d, rds)"
        run_r(f"set.seed(seed); d <- {TABLES[kind]}; {write}", n=n, seed=SEED, **paths)
        times = race(lambda: r.read_csv(csv)["x"], "read.csv(csv)", "result$x", **paths)
        yield f"`read_csv`, {n:,} rows, {kind}", target, times
        if n > 1000:
            times = race(lambda: r.read_rds(rds)["x"], "readRDS(rds)", "result$x", **paths)
            yield f"`read_rds`, {n:,} rows, {kind}", 1, times


def draws() -> Iterator[Race]:
    for name in "runif", "rnorm", "sample":
        call = f"{{set.seed({SEED}); {name}(1e6)}}"
        times = race(lambda f=name: getattr(r.set_seed(SEED), f)(10**6), call, "as.double(result)")
        yield f"`{name}`, a million", 1, times


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        ratio_table("R's files and random stream", [*files(Path(folder)), *draws()])
