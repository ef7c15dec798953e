"""The kinds of term, as the solver and the inference see them."""
