"""Saving and opening models."""
