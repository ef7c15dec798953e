"""Scatterplot smoothers: sorted points in, a fit out."""
