import errno
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pypoly import load, polypca, ppr
from pypoly.errors import LoadError
from pypoly.io import container
from reference_outputs.exchange import dataset

RELEASED = Path(__file__).parent / "saved"
FORMULA = "mpg ~ poly(wt, 2) + log(hp) + factor(cyl) + I(qsec > cutoff)"
CARS = dataset("mtcars")
MODELS = {
    "stagewise": lambda: ppr(FORMULA, CARS, nterms=2, weights="gear", context={"cutoff": 18}),
    "arrays": lambda: ppr(CARS[["wt", "hp"]], CARS[["mpg", "qsec"]], nterms=1, sm_method="spline"),
    "joint": lambda: ppr("mpg ~ splines::ns(wt, 2) + scale(hp)", CARS, method="joint"),
    "averaged": lambda: ppr("mpg ~ wt + hp", CARS, method="joint", average=3),
    "components": lambda: polypca("~ mpg + wt + hp", CARS, pattern="x1 + x1^2", scale=True),
    "least-squares": lambda: polypca(CARS[["mpg", "wt", "hp"]], "x1", method="least_squares"),
    "counts": lambda: ppr(
        "carb ~ linear(am) + s(hp, shape='increasing') + ridge(wt, qsec) + offset(log(gear))",
        CARS,
        method="joint",
        family="negative_binomial",
    ),
    "classes": lambda: ppr("factor(gear) ~ wt + drat", CARS, method="joint", groups="carb"),
}


def output(model):
    return model.transform(CARS) if hasattr(model, "transform") else model.predict(CARS)


@pytest.fixture
def saved(tmp_path):
    MODELS["stagewise"]().save(path := tmp_path / "model.pypoly")
    return path


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


@pytest.mark.parametrize("kind", MODELS)
def test_a_loaded_model_is_whole(kind, tmp_path):
    model = MODELS[kind]()
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert output(loaded).equals(output(model))
    assert loaded.resid.equals(model.resid)
    assert str(loaded.summary()) == str(model.summary())


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*.pypoly")), ids=lambda path: path.stem)
def test_a_released_file_still_opens(path):
    """These files are never regenerated; each holds the data that it was fitted to."""
    model, recorded = load(path), pd.read_csv(path.with_suffix(".csv"), index_col=0)
    np.testing.assert_allclose(pd.DataFrame(output(model)), recorded, rtol=1e-6, atol=1e-8)
    assert "32" in str(model.summary())


@pytest.mark.parametrize(
    ("kind", "unneeded"), [("stagewise", "pypoly.components"), ("components", "pypoly.pursuit")]
)
def test_loading_imports_only_what_the_file_needs(kind, unneeded):
    code = "import sys, pypoly; pypoly.load(sys.argv[1]); print(*sys.modules)"
    command = [sys.executable, "-c", code, RELEASED / f"format1-{kind}.pypoly"]
    loaded = subprocess.check_output(command, cwd=RELEASED.parents[1], text=True).split()
    assert not {unneeded, "rdata", "statsmodels", "matplotlib"} & set(loaded)


def test_a_failed_save_leaves_the_old_file_whole(saved, monkeypatch):
    def full_disk(*arguments, **keywords):
        raise OSError(28, "No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr(np, "save", full_disk)
    with pytest.raises(OSError, match=r"No space.*model\.pypoly"):
        MODELS["arrays"]().save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_a_newer_file_says_so(saved):
    def newer(members):
        members["model.json"] = json.dumps(json.loads(members["model.json"]) | {"version": 99})

    rewrite(saved, newer)
    with pytest.raises(LoadError, match="newer pypoly"):
        load(saved)


def test_a_pickled_array_is_refused(tmp_path, monkeypatch):
    save = np.save
    monkeypatch.setattr(np, "save", lambda file, *_, **__: save(file, np.array([{}])))
    MODELS["arrays"]().save(tmp_path / "model")
    with pytest.raises(LoadError, match="pickle"):
        load(tmp_path / "model")


def test_damage_is_refused_or_harmless(saved):
    whole, expected, random = saved.read_bytes(), output(load(saved)), np.random.default_rng(0)
    refused = 0
    for place in random.integers(len(whole), size=200):
        flipped = (
            whole[:place] + bytes([whole[place] ^ 1 << random.integers(8)]) + whole[place + 1 :]
        )
        for content in (flipped, whole[:place]):
            saved.write_bytes(content)
            try:
                assert output(load(saved)).equals(expected)
            except LoadError:
                refused += 1
    assert refused > 300


@pytest.mark.parametrize(
    "edit",
    [
        lambda members: {"0.npy": members["1.npy"], "1.npy": members["0.npy"]},
        lambda members: {"model.json": members["model.json"].replace(b"log(hp)", b"exp(hp)")},
    ],
)
def test_an_edited_file_is_refused(saved, edit):
    rewrite(saved, lambda members: members.update(edit(members)))
    with pytest.raises(LoadError, match="changed after it was saved"):
        load(saved)


@pytest.mark.parametrize("trouble", [MemoryError(), OSError(errno.EIO, "Input/output error")])
def test_the_machines_trouble_is_not_called_damage(saved, trouble, monkeypatch):
    def fail(*arguments, **keywords):
        raise trouble

    monkeypatch.setattr(np, "load", fail)
    with pytest.raises(type(trouble)):
        load(saved)


def test_a_record_that_is_no_model_is_refused(tmp_path):
    container.write(tmp_path / "fit", MODELS["arrays"]().fit)
    with pytest.raises(LoadError, match="does not hold a pypoly model"):
        load(tmp_path / "fit")
