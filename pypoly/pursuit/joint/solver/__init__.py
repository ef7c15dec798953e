"""Penalised Gauss–Newton for given terms, and the search for the terms."""
