"""Standard errors, tests and intervals for a joint fit, from arrays."""
