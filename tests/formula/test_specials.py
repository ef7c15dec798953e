"""What the joint method's formulas add: fixed terms, offsets, groups, classes and kept gaps."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from pypoly.data import from_arrays
from pypoly.errors import ArgumentError, DataError, FormulaError, PypolyError
from pypoly.formula import from_formula, update_formula


def joint(formula, data, **options):
    return from_formula(formula, data, joint=True, **options)


def described(design):
    names = np.array(design.x_names)
    fixed = [(term.kind, list(names[list(term.columns)]), term.shape) for term in design.fixed]
    return fixed, list(names[list(design.free)])


@pytest.mark.parametrize(
    ("right", "fixed", "free"),
    [
        (
            "linear(a, f) + s(log(b), shape='convex') + ridge(c, k, g) + a",
            [
                ("linear", ["a", "fu", "fv"], None),
                ("s", ["log(b)"], "convex"),
                ("ridge", ["c", "k", "gq"], None),
            ],
            ["a"],
        ),
        ("g + linear(f)", [("linear", ["fu", "fv"], None)], ["gp", "gq"]),
        ("f + linear(f)", [("linear", ["fu", "fv"], None)], ["fu", "fv"]),
        (
            "linear(a) + linear(a:g)",
            [("linear", ["a"], None), ("linear", ["a:gq"], None)],
            [],
        ),
        ("(s(a) + s(b)) - s(b) + c", [("s", ["a"], None)], ["c"]),
        (". + s(a)", [("s", ["a"], None)], ["b", "c"]),
        (". + s(a) + a", [("s", ["a"], None)], ["b", "c", "a"]),
        (". + offset(log(b))", [], ["a", "c"]),
        ("linear(.) + s(c)", [("linear", ["a", "b"], None), ("s", ["c"], None)], []),
        ("linear(.) - b", [("linear", ["a", "c"], None)], []),
        ("linear(. - b + I(a^2))", [("linear", ["a", "c", "I(a^2)"], None)], []),
        (".^2 + linear(c)", [("linear", ["c"], None)], ["a", "b", "a:b"]),
    ],
)
def test_specials_fix_terms(mixed, right, fixed, free):
    data = mixed[["y", "a", "b", "c"]] if "." in right else mixed
    design = joint(f"y ~ {right}", data).design
    assert described(design) == (fixed, free)
    assert len(set(design.x_names)) == len(design.x_names)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ s(a):b", r"s\(a\) cannot be part of an interaction"),
        ("y ~ (linear(a) + b)^2", r"linear\(a\) cannot be part of an interaction"),
        ("y ~ b * offset(a)", r"offset\(a\) cannot be part of an interaction"),
        ("y ~ log(s(b))", r"s\(b\) cannot be inside log"),
        ("y ~ ridge(s(a), b)", r"s\(a\) cannot be inside ridge"),
        ("y ~ a + I(2 * offset(b))", r"offset\(b\) cannot be inside"),
        ("s(y) ~ a", r"s\(y\) cannot be in the response"),
        ("y ~ linear(y, a)", "has the response"),
        ("y ~ s(f)", r"s\(f\) needs one numeric column.*levels"),
        ("y ~ s(l)", r"s\(l\) needs one numeric column"),
        ("y ~ s(poly(a, 2))", "has 2 columns"),
        ("y ~ s(a, b)", r"s\(a, b\) has more than one variable"),
        ("y ~ s(a^2)", r"s\(I\(a\^2\)\)"),
        ("y ~ s()", "a variable is missing"),
        ("y ~ linear(1)", r"linear\(1\) has no predictors"),
        ("y ~ linear(a/2)", r"in linear\(a/2\).*inside I\(\)"),
        ("y ~ s(a, k = 5)", "no argument k"),
        ("y ~ s(a, shap = 'convex')", "no argument shap"),
        ("y ~ s(a, shape = 'increase')", 'did you mean "increasing"'),
        ("y ~ s(a, 'convex')", 'write shape = "convex"'),
        ("y ~ linear(a, shape = 'convex')", r"a shape goes on s\(\) or ridge\(\)"),
        ("y ~ s(a) + s(a, shape = 'convex')", "fit the same variable"),
        ("y ~ linar(a)", "did you mean linear"),
        ("y ~ a + offset(b, c)", "one expression"),
        ("y ~ a + offset(f)", "'f' holds categories"),
        ("y ~ a + offset(log(k - 1))", r"'offset\(log\(k - 1\)\)' is infinite in row"),
        ("y ~ a + (1 | g)", "random effect"),
        ("y ~ a + (1 + a | g)", "random effect"),
        ("y ~ a + (a | g)", "random effect"),
    ],
)
def test_a_special_used_wrongly_is_named(mixed, formula, message):
    with pytest.raises(PypolyError, match=message):
        joint(formula, mixed)


@pytest.mark.parametrize("formula", ["y ~ s(a)", "y ~ linear(a)", "y ~ a + offset(b)", "f ~ a"])
def test_other_methods_point_to_the_joint_one(mixed, formula):
    with pytest.raises(PypolyError, match='method="joint"'):
        from_formula(formula, mixed)


@pytest.mark.parametrize("is_joint", [False, True])
def test_a_users_function_hides_a_special(mixed, is_joint):
    context = {"s": lambda x: 2 * x, "ridge": np.add}
    made = from_formula("y ~ s(a):b + ridge(a, b)", mixed, context=context, joint=is_joint)
    assert_array_equal(made.x, np.column_stack([mixed.a + mixed.b, 2 * mixed.a * mixed.b]))
    assert_array_equal(made.design.replay(mixed).x, made.x)
    assert update_formula(made.design, ". ~ . - ridge(a, b)") == "y ~ s(a):b"


@pytest.mark.parametrize(
    ("old", "change", "new"),
    [
        ("y ~ .", ". ~ . + s(a)", "y ~ b + c + s(a)"),
        ("y ~ . + s(a)", ". ~ . - s(a) + linear(a)", "y ~ b + c + linear(a)"),
        ("y ~ a + offset(b)", ". ~ . + c", "y ~ a + offset(b) + c"),
        ("y ~ a + offset(b)", ". ~ . - offset(b)", "y ~ a"),
        ("y ~ a + b", ". ~ linear(.)", "y ~ linear(a + b)"),
        ("y ~ a + s(a)", ". ~ . - a", "y ~ s(a)"),
        ("y ~ ridge(., shape='convex')", "k ~ .", 'k ~ ridge(a + b + c, shape = "convex")'),
    ],
)
def test_update(mixed, old, change, new):
    assert update_formula(joint(old, mixed[["y", "a", "b", "c"]]).design, change) == new


def test_update_does_not_pretend_to_reach_into_a_special(mixed):
    with pytest.raises(FormulaError, match=r"a is inside linear\(a, b\)"):
        update_formula(joint("y ~ linear(a, b) + c", mixed).design, ". ~ . - a")


def test_offsets_add_up_and_are_replayed(mixed):
    made = joint("y ~ a + offset(log(b))", mixed, offset="m - mean(c)")
    expected = np.log(mixed.b) + mixed.m - mixed.c.mean()
    assert made.offset == pytest.approx(expected.dropna().to_numpy())
    assert made.design.replay(mixed[:4]).offset == pytest.approx(expected[:4].values, nan_ok=True)
    assert made.design.replay({"a": 0, "b": 1}, offset=3).offset == [3]
    assert made.design.replay({"a": 0}, offset=False).offset is None
    with pytest.raises(DataError, match=r"offset\(log\(b\)\).*no column 'b'"):
        made.design.replay(mixed.drop(columns="b"))


def test_an_offset_array_is_needed_again(mixed):
    offset = mixed.b[::-1]
    for made in (
        joint("y ~ a", mixed, offset=offset),
        from_arrays(mixed[["a"]], mixed.y, offset=offset),
    ):
        assert_array_equal(made.offset, mixed.b)
        assert_array_equal(made.design.replay(mixed, offset=offset).offset, mixed.b)
        assert_array_equal(made.design.replay(made.inputs | {"a": 1}).offset, mixed.b)
        with pytest.raises(ArgumentError, match="offset="):
            made.design.replay(mixed)
    with pytest.raises(ArgumentError, match="not fitted with offset="):
        joint("y ~ a + offset(b)", mixed).design.replay(mixed, offset=offset)


def test_groups_are_codes_whatever_the_order_of_the_rows(mixed):
    made = joint("y ~ a", mixed.astype({"h": str}).where(mixed.notna()), groups="h")
    assert_array_equal(made.groups, (mixed.h.dropna() == "lo").astype(np.int64), strict=True)
    assert_array_equal(from_arrays(mixed[["a"]], mixed.y, groups=mixed.k[::-1]).groups, mixed.k - 1)


@pytest.mark.parametrize(
    ("values", "levels", "codes"),
    [
        (["no", "yes", None, "Maybe"], ("Maybe", "no", "yes"), [1, 2, 0]),
        (pd.Categorical(["v", "u", None, "u"], ["w", "v", "u"]), ("v", "u"), [0, 1, 1]),
        ([True, False, None, True], ("FALSE", "TRUE"), [1, 0, 1]),
    ],
)
def test_a_categorical_response_is_coded(values, levels, codes):
    x = [1.0, 2.0, 3.0, 5.0]
    for made in (joint("y ~ x", {"y": values, "x": x}), from_arrays(x, values, joint=True)):
        assert (made.design.y_levels, made.y[:, 0].tolist()) == (levels, codes)
        assert list(made.frame()["y"]) == [levels[code] for code in codes]


GAPS = pd.DataFrame(
    {
        "y": [1, 2, 3, 4, None, 6],
        "u": [1, None, 3, 10, 100, 2],
        "v": [5, 6, 7, 8, 9, 20],
        "f": ["p", "q", None, "q", "p", "q"],
    }
)


def test_kept_gaps_are_filled_and_flagged():
    made = joint("y ~ u + v + linear(f)", GAPS, na_action="keep")
    assert described(made.design) == (
        [("linear", ["fq"], None), ("linear", ["is.na(f)"], None)],
        ["u", "v", "is.na(u)"],
    )
    assert made.x.tolist()[1:3] == [[2.5, 6, 1, 1, 0], [3, 7, 1, 0, 1]]
    assert made.design.replay(dict.fromkeys("uvf")).x.tolist() == [[2.5, 7, 1, 1, 1]]
    assert made.design.sources == {"u": (0, 3), "v": (1,), "f": (2, 4)}
    assert_array_equal(made.design.replay(made.inputs).x, made.x)


def test_kept_gaps_in_arrays():
    x = GAPS[["u", "v"]].to_numpy()
    made = from_arrays(x, GAPS.y.to_numpy(), na_action="keep", joint=True)
    assert (made.design.x_names, made.x[1].tolist()) == (("x1", "x2", "is.na(x1)"), [2.5, 6, 1])
    assert made.design.replay([[np.nan, np.nan], [0, 0]]).x.tolist() == [[2.5, 7, 1], [0, 0, 0]]
    assert_array_equal(made.design.replay(made.inputs).x, made.x)
    assert np.isnan(x[1, 0])


def test_gaps_stay_without_a_response_and_are_refused_by_rs_method():
    for made in (
        from_formula("~ u + v", GAPS, response=False, na_action="keep"),
        from_arrays(GAPS[["u", "v"]], na_action="keep"),
    ):
        assert_array_equal(made.x, GAPS[["u", "v"]])
    with pytest.raises(ArgumentError, match='method="joint"'):
        from_formula("y ~ u", GAPS, na_action="keep")
