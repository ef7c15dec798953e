"""The paper's own functions: patterns, its loss, and its simulated data."""
