import numpy as np
import pandas as pd
import pytest

from pypoly import r
from pypoly.errors import ArgumentError


def test_items_are_drawn_by_position():
    items = pd.Series(list("abcdefghij"), index=range(10, 0, -1))
    assert r.set_seed(1).sample(items, 4).tolist() == list("idga")
    assert r.set_seed(1).sample([7]).tolist() == [7]


def test_the_callers_weights_are_not_changed():
    prob = np.array([1.0, 3.0, 2.0])
    r.set_seed(1).sample(3, prob=prob)
    assert prob.tolist() == [1, 3, 2]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda rng: r.set_seed(2**31), "seed"),
        (lambda rng: r.set_seed(1, "round"), "sample_kind"),
        (lambda rng: rng.runif(-1), "n must"),
        (lambda rng: rng.runif(1, 2, 1), "min"),
        (lambda rng: rng.rnorm(1, sd=-1), "sd"),
        (lambda rng: rng.rnorm(1, np.nan), "mean"),
        (lambda rng: rng.sample(3, 4), "replace=True"),
        (lambda rng: rng.sample([], 1, True), "1 of 0"),
        (lambda rng: rng.sample(2.5), "whole"),
        (lambda rng: rng.sample(pd.DataFrame({"a": [1]})), r"len\(data\)"),
        (lambda rng: rng.sample(3, 2, prob=[1, 0, 0]), "at least 2 above 0"),
        (lambda rng: rng.sample(3, prob=[1, 1]), "2 weights"),
    ],
)
def test_a_wrong_call_is_refused_and_draws_nothing(call, cause):
    rng = r.set_seed(1)
    with pytest.raises(ArgumentError, match=cause):
        call(rng)
    assert rng.runif(1) == r.set_seed(1).runif(1)
