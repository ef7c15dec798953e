import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from sklearn.model_selection import LeaveOneGroupOut, TimeSeriesSplit

from pypoly import PypolyError, ppr
from reference_outputs.exchange import dataset

METHODS = [{"sm_method": "gcv", "max_terms": 3, "optlevel": 3}, {"method": "joint", "max_terms": 2}]


@pytest.fixture(params=METHODS, ids=["stagewise", "joint"])
def fit(request, two_ridges):
    return ppr(*two_ridges[:2], nterms=2, **request.param)


def test_cross_validation_equals_refitting_by_hand(two_ridges):
    x, y, _ = two_ridges
    folds, w = np.arange(300) % 4, np.random.default_rng(0).uniform(1, 3, 300)
    errors = np.empty(300)
    for held_out in (folds == fold for fold in range(4)):
        part = ppr(x, y, nterms=2, max_terms=3, weights=w, subset=~held_out)
        errors[held_out] = (y[held_out] - part.predict(x[held_out])) ** 2
    table = ppr(x, y, nterms=1, max_terms=3, weights=w).cross_validate(folds=folds).table
    assert list(table.index) == [1, 2, 3]
    assert table.loc[2, "mse"] == pytest.approx(np.average(errors, weights=w))


def test_cross_validation_prefers_two_terms_to_one(fit):
    validation = fit.cross_validate([1, 2], folds=3)
    assert validation.best == 2
    assert np.array_equal(validation.plot().axes[0].lines[0].get_ydata(), validation.table["mse"])


def test_bootstrap_aligns_terms_and_signs_and_holds_the_true_mean(fit, two_ridges):
    boot = fit.bootstrap(60)
    intervals = boot.conf_int()
    assert ((intervals["lower"] < fit.params) & (fit.params < intervals["upper"])).all()
    assert (boot.params - fit.params).abs().median().max() < 0.05
    x, _, directions = two_ridges
    first, second = (x @ directions).T
    truth, table = 3 * np.tanh(first) + second**2, boot.predict(x, alpha=0.01)
    assert np.array_equal(table["mean"], fit.fittedvalues)
    assert ((table["mean_ci_lower"] < truth) & (truth < table["mean_ci_upper"])).mean() > 0.95
    assert table["mean_se"].median() < 0.1


def test_bootstrap_does_not_drift_along_the_sum_of_the_dummies():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=200), "b": np.arange(200) % 2})
    frame["f"] = frame["b"].map({0: "a", 1: "b"})
    frame["y"] = np.tanh(frame["x"] / 3 + frame["b"]) + 0.1 * random.normal(size=200)
    fits = [ppr(f"y ~ {name} + x", frame, nterms=1, sm_method="spline") for name in "fb"]
    full, coded = (fit.bootstrap(40).params["term 1"] for fit in fits)
    np.testing.assert_allclose(full["fa"] + full["fb"], fits[0].alpha.iloc[:2, 0].sum())
    ratios = (full["fb"] - full["fa"]) / full["x"], coded["b"] / coded["x"]
    assert ratios[0].median() == pytest.approx(3, rel=0.15)
    assert ratios[0].std() == pytest.approx(ratios[1].std(), rel=0.3)
    assert full.std().max() < 0.05


def test_a_level_that_a_resample_lacks_has_no_entry():
    frame = dataset("mtcars").assign(rare=["yes"] + ["no"] * 31)
    params = ppr("mpg ~ wt + hp + rare", frame, nterms=1).bootstrap(30).params["term 1"]
    assert 5 < params["rareyes"].isna().sum() < 18  # a row is left out of 36% of resamples
    assert params["wt"].notna().all()


def test_bootstrap_keeps_labels_for_several_responses():
    cars = dataset("mtcars")
    fit = ppr("cbind(mpg, qsec) ~ wt + hp", cars, nterms=1)
    table = fit.bootstrap(5).predict(cars.head(3))
    assert table["qsec", "mean"].to_dict() == fit.fittedvalues["qsec"].head(3).to_dict()


def test_a_refit_of_many_rows_stays_small():
    x = np.random.default_rng(0).normal(size=(20_000, 2))
    fit = ppr(x, np.tanh(x.sum(axis=1)), nterms=1)
    refit = fit.bootstrap(2).refits[0]
    assert len(refit.terms[0].curve.x) <= 1000
    np.testing.assert_allclose(refit.predict(x)[:, 0], fit.fittedvalues, atol=0.02)


def resampled(fit, **arguments):
    return fit.bootstrap(4, **arguments).params, fit.cross_validate(2, folds=2, **arguments).table


def assert_same(first, second):
    for ours, theirs in zip(first, second, strict=True):
        pd.testing.assert_frame_equal(ours, theirs, check_exact=True)


def test_only_the_seed_decides_the_answer(fit):
    serial = resampled(fit, seed=3)
    assert_same(serial, resampled(fit, seed=3, n_jobs=2))
    assert not any(map(pd.DataFrame.equals, serial, resampled(fit, seed=4)))


def test_a_dask_cluster_takes_the_jobs(two_ridges):
    x, y, _ = two_ridges
    random, grade = np.random.default_rng(0), np.digitize(y + x[:, 2], [0, 2])
    counts = random.poisson(np.exp(np.tanh(y)) * (years := random.uniform(1, 3, 300)))
    joint = {"method": "joint", "nterms": 1, "max_terms": 1}
    fits = [
        ppr(x, y, nterms=2),
        *(ppr(x, y, family=family, **joint) for family in ("gaussian", "student_t")),
        ppr(x, grade > 0, groups=np.arange(300) // 10, **joint),
        ppr(x, grade, family="multinomial", **joint),
        ppr(x, counts, family="poisson", offset=np.log(years), **joint),
        ppr(x, counts, family="negative_binomial", **joint),
        ppr(x, counts + 0.5, family="gamma", **joint),
    ]

    def everything():
        tables = [fit.cross_validate([fit.nterms], folds=2).table for fit in fits]
        average = pd.DataFrame(fits[3].update(average=2).fittedvalues)
        return [*tables, *(fit.bootstrap(2).params for fit in fits), average]

    serial = everything()
    cluster = {"n_workers": 1, "threads_per_worker": 2, "host": "127.0.0.1"}
    with Client(**cluster, dashboard_address=None) as client, joblib.parallel_config("dask"):
        assert_same(serial, everything())
        executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(executed.values()) >= len(serial)


def test_progress_is_shown_on_request(rock, capsys):
    fit = ppr("log(perm) ~ area + peri", rock, nterms=1)
    resampled(fit, progress=False)
    assert capsys.readouterr().err == ""
    resampled(fit, progress=True)
    shown = capsys.readouterr().err
    assert "bootstrap" in shown
    assert "cross-validation" in shown


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda fit: fit.bootstrap(1), "n_boot"),
        (lambda fit: fit.bootstrap(seed=-1), "seed"),
        (lambda fit: fit.bootstrap(n_jobs=0), "n_jobs"),
        (lambda fit: fit.bootstrap(2).conf_int(95), "alpha"),
        (lambda fit: fit.cross_validate([]), "nterms"),
        (lambda fit: fit.cross_validate(folds=[([0], [48])]), "among the 48 training rows"),
        (lambda fit: fit.cross_validate(groups=np.arange(48) % 3), "with 3 groups"),
        (lambda fit: pickle.loads(pickle.dumps(fit)).bootstrap(groups="perm"), "as labels"),
        (lambda fit: fit.cross_validate(folds="core"), "folds"),
        (lambda fit: fit.bootstrap(groups=[1, 2]), "groups"),
        (lambda fit: fit.cross_validate(folds=49), "folds"),
        (lambda fit: fit.cross_validate(folds=[1, 2]), "folds"),
        (lambda fit: fit.cross_validate(folds=[1] * 48), "two different"),
        (lambda fit: fit.cross_validate(folds=[1] * 46 + [2, 2]), "without one of the folds"),
    ],
)
def test_bad_arguments_name_their_cause(rock, call, cause):
    with pytest.raises(PypolyError, match=cause):
        call(ppr("log(perm) ~ area + peri", rock, nterms=1))


@pytest.fixture
def clustered():
    """Twenty clusters of ten rows, which share their predictor and nearly all of their noise."""
    random, firm = np.random.default_rng(0), np.arange(200) // 10
    x = random.normal(size=20)[firm] + 0.01 * random.normal(size=200)
    y = x + random.normal(size=20)[firm] + 0.05 * random.normal(size=200)
    return pd.DataFrame({"x": x, "y": y, "firm": firm.astype(str)}, index=range(500, 700))


def test_groups_are_held_out_together(clustered):
    leaky = ppr("y ~ x", clustered, nterms=1, span=0.05)
    honest = leaky.update(groups="firm").cross_validate(1).table
    assert honest.loc[1, "mse"] > 2 * leaky.cross_validate(1).table.loc[1, "mse"]
    for groups in ("firm", clustered["firm"][::-1], clustered["firm"].to_numpy()):
        pd.testing.assert_frame_equal(leaky.cross_validate(1, groups=groups).table, honest)


def test_groups_are_drawn_together(clustered):
    fit = ppr("y ~ x", clustered, nterms=1, sm_method="spline", df=2)
    rows, firms = (fit.bootstrap(60, groups=by).predict()["mean_se"] for by in (None, "firm"))
    assert (firms / rows).median() == pytest.approx(np.sqrt(10), rel=0.3)


def test_folds_can_come_from_a_splitter(clustered):
    fit = ppr("y ~ x", clustered, nterms=1, groups="firm")
    by_label = fit.cross_validate(1, folds=clustered["firm"]).table
    pd.testing.assert_frame_equal(fit.cross_validate(1, folds=LeaveOneGroupOut()).table, by_label)
    errors = [
        ppr("y ~ x", clustered.iloc[past], nterms=1).predict(later := clustered.iloc[future])
        - later["y"]
        for past, future in TimeSeriesSplit(3).split(clustered)
    ]
    table = fit.update(groups=None).cross_validate(1, folds=TimeSeriesSplit(3)).table
    assert table.loc[1, "mse"] == pytest.approx((pd.concat(errors) ** 2).mean())
    pairs = TimeSeriesSplit(3).split(clustered)
    pd.testing.assert_frame_equal(fit.cross_validate(1, folds=pairs).table, table)
