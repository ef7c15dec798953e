"""Projection pursuit regression."""
