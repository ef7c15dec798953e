import os
import stat
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from pypoly import load, ppr
from pypoly.io.files import replacing

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs modes and pipes")


@pytest.fixture
def target(tmp_path):
    umask = os.umask(0o022)
    yield tmp_path / "model"
    os.umask(umask)


@pytest.fixture
def fit(rock):
    return ppr("perm ~ area1 + shape", rock, nterms=1)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("old", [0o600, 0o640, 0o666])
def test_a_draft_is_never_more_open_than_the_old_file(target, old, monkeypatch):
    target.touch()
    target.chmod(old)
    modes, fchmod = [], os.fchmod
    monkeypatch.setattr(os, "fchmod", lambda *a: (modes.append(os.stat(a[0]).st_mode), fchmod(*a)))
    with replacing(target) as file:
        modes.append(os.fstat(file.fileno()).st_mode)
    assert [*map(stat.S_IMODE, modes), mode(target)] == [0o600, old, old]


def test_a_new_file_follows_the_umask(target, fit):
    fit.save(target)
    assert mode(target) == 0o644


def test_a_file_that_may_not_be_written_is_kept(target, fit, monkeypatch):
    target.write_text("old")
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may write anything
    with pytest.raises(PermissionError, match="model"):
        fit.save(target)
    assert target.read_text() == "old"


def test_the_file_is_synced_before_it_is_named_and_the_folder_after(target, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda fd: synced.append((os.stat(fd), target.exists())))
    with replacing(target):
        pass
    expected = [(target.stat().st_ino, False), (target.parent.stat().st_ino, True)]
    assert [(status.st_ino, named) for status, named in synced] == expected


def test_a_link_stays_a_link(target, fit):
    (link := target.with_name("link")).symlink_to(target)
    fit.save(link)
    assert link.is_symlink()
    assert load(target).gof == fit.gof


def test_a_pipe_is_written_to_and_read_from(target, fit):
    os.mkfifo(target)
    with pytest.raises(OSError, match="model"):  # no reader, and no waiting for one
        fit.save(target)
    reader = os.open(target, os.O_RDONLY | os.O_NONBLOCK)
    fit.save(target)
    with ThreadPoolExecutor(1) as pool:
        content = os.read(reader, 1 << 16)
        os.close(reader)
        pool.submit(target.write_bytes, content)
        assert np.array_equal(load(target).resid, fit.resid)
    assert target.is_fifo()


def test_a_folder_is_refused(tmp_path, fit):
    with pytest.raises(IsADirectoryError):
        fit.save(tmp_path)
