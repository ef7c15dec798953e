"""Refits to other rows: the bootstrap and cross-validation."""
