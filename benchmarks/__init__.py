"""Timings and accuracy beside real R. Run ``python run.py bench [part ...]``."""
