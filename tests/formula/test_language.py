"""What R itself cannot confirm: Python spellings, errors, limits, and arbitrary text."""

import random
import time
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from pypoly.errors import FormulaError, PypolyError
from pypoly.formula import from_formula
from pypoly.formula.functions import BUILTINS


@pytest.mark.parametrize(
    ("python", "r"),
    [
        ("np.log(b) + I(a**3) + np.power(b, 2)", "log(b) + I(a^3) + I(b^2)"),
        ("(a + b + c)**2", "(a + b + c)^2"),
        ('Q("a b") + C(k)', "`a b` + factor(k)"),
        ("g + C(f, Sum)", "g + C(f, contr.sum)"),
        ("g + C(f, Treatment(reference='u'))", "g + C(f, base = 2)"),
        ("bs(b, knots=[1, 2], intercept=True)", "bs(b, knots = c(1, 2), intercept = TRUE)"),
    ],
)
def test_statsmodels_spellings(mixed, python, r):
    assert_array_equal(from_formula(f"y ~ {python}", mixed).x, from_formula(f"y ~ {r}", mixed).x)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y + a", "needs a '~'"),
        ("~ a", "needs a response"),
        ("y ~ 1", "no predictors"),
        ("y ~ a +", "ends too soon"),
        ("y ~ a b", "backticks"),
        ("y ~ a/2", r"inside I\(\)"),
        ("y ~ b^0.5", r"inside I\(\)"),
        ("y ~ Log(b)", "unknown function Log.*did you mean log"),
        ("y ~ __import__('os')", "unknown function"),
        ("y ~ log(b, foo = 2)", "cannot use the argument foo"),
        ("y ~ as.Date(k)", "numbers need an origin"),
        ("y ~ log(f)", "'f' holds categories"),
        ("y ~ bs(b, df = 4, foo = 2)", "takes x, df, knots, degree, intercept, Boundary.knots$"),
        ("y ~ I(a * c(1, 2))", "lengths 2 and 24"),
        ("y ~ poly(m, 2)", "missing values"),
        ("f ~ a", "response 'f' is a factor"),
    ],
)
def test_errors_name_the_cause(mixed, formula, message):
    with pytest.raises(PypolyError, match=message):
        from_formula(formula, mixed)


WIDE = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 60))).add_prefix("v")


@pytest.mark.parametrize(
    "right",
    [
        ".^9",
        "*".join(WIDE.columns[1:]),
        "(" * 5000 + "v1" + ")" * 5000,
        "I(" + "-" * 5000 + "v1)",
        "v1" + "[1]" * 5000,
        "v1 + " * 50_000 + "v1",
        "factor(v1):factor(v2):factor(v3)",
        "poly(v1, v2, v3, degree = 100)",
        "bs(v1, df = 1e9)",
        "cut(v1, 1e9)",
        "I(1:1e12)",
    ],
    ids=lambda right: right[:20],
)
def test_limits_refuse_at_once(right):
    start = time.process_time()
    with pytest.raises(FormulaError, match="limit"):
        from_formula(f"v0 ~ {right}", WIDE)
    assert time.process_time() - start < 1


def test_a_long_sum_is_not_deep():
    data = {f"v{i}": np.full(2, i) for i in range(3000)}
    made = from_formula("~ " + " + ".join(data), data, response=False)
    assert_array_equal(made.x[0], np.arange(3000))


ATOMS = [*"yabckmfghols.", "`a b`", "0", "1", "2", "3", "-1", "0.5", "1e300", "NA", "Inf", "TRUE"]
ATOMS += ["NULL", '"u"', "''", "", "sum", "1:3", "cbind(a, b)", "a[FALSE]", "s[FALSE]", "d", "day"]
SIGNS = [*"+-*/:^<&|$~=,", "==", "%in%", "%%", "%*%", "&&", "::"]
KEYWORDS = ["degree", "df", "knots", "labels", "levels", "na.rm", "raw", "base", "drop", "length"]
KEYWORDS += ["exclude", "coefs", "shape", "units", "format"]
METHODS = [{}, {"joint": True}, {"joint": True, "na_action": "keep"}]


def expression(rng, depth):
    if depth == 0 or rng.random() < 0.2:
        return rng.choice(ATOMS)
    parts = [expression(rng, depth - 1) for _ in range(rng.choice([1, 1, 2, 2, 3]))]
    if rng.random() < 0.2:
        parts[-1] = f"{rng.choice(KEYWORDS)} = {parts[-1]}"
    call = f"{rng.choice(sorted(BUILTINS))}({', '.join(parts)})"
    shaping = rng.choice(["poly", "bs", "ns", "cut", "factor", "C", "ifelse", "scale", "cbind"])
    shaping = rng.choice(["s", "linear", "ridge", "offset"]) if rng.random() < 0.2 else shaping
    return rng.choice(
        [
            call,
            f"{shaping}({', '.join(parts)})",
            f"I({rng.choice(SIGNS).join(parts)})",
            rng.choice(SIGNS).join(parts),
            f"{rng.choice(ATOMS)}[{', '.join(parts)}]",
        ]
    )


def random_formula(rng):
    left = expression(rng, 1) if rng.random() < 0.1 else "y"
    text = f"{left} ~ {expression(rng, rng.randint(1, 2))}"
    if rng.random() < 0.1:
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice("()[]`'\"\\#%!é²\0\n{") + text[at + 1 :]
    return text


def test_any_text_gives_a_design_or_our_own_error(mixed):
    rng, built = random.Random(0), 0
    mixed["day"] = pd.date_range("2020", periods=24)
    context = {"d": mixed[["a", "b"]]}
    for _ in range(4000):
        formula = random_formula(rng)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", category=UserWarning)
            try:
                made = from_formula(formula, mixed, context=context, **rng.choice(METHODS))
            except PypolyError:
                continue
            built += 1
            assert np.isfinite(made.x).all(), formula
            assert_array_equal(made.design.replay(made.inputs).x, made.x, formula)
            assert len(made.frame()) == len(made.x), formula
            if made.labelled and not made.n_dropped:  # its rows are the data's, unlike 1:3 ~ I(1:3)
                assert_array_equal(made.design.replay(mixed, context).x, made.x, formula)
    assert built > 200
