"""The classic fit of rock permeability, with R's figures."""

from pathlib import Path

import pandas as pd

from pypoly import ppr

rock = pd.read_csv(Path(__file__).parent / "data" / "rock.csv")
rock = rock.assign(area1=rock["area"] / 10000, peri1=rock["peri"] / 10000)
print(ppr("log(perm) ~ area1 + peri1 + shape", rock, nterms=2, max_terms=5).summary())
