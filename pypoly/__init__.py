"""Projection pursuit regression and polynomial component analysis."""
