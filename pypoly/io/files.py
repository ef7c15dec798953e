"""Writing a file so that a failure, a crash or an onlooker never meets half of it."""

import contextlib
import errno
import os
import stat
import uuid
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

_POSIX = os.name == "posix"


def replacing(path: Path) -> contextlib.AbstractContextManager[BinaryIO]:
    """A file whose content reaches `path` only if the block ends well."""
    old = path.stat() if path.exists() else None
    if old is None or stat.S_ISREG(old.st_mode):
        return _by_draft(path.resolve(), old)
    return _in_place(path)


@contextlib.contextmanager
def _by_draft(target: Path, old: os.stat_result | None) -> Iterator[BinaryIO]:
    if old is not None and not os.access(target, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    draft = target.with_name(f".pypoly-{uuid.uuid4().hex}.tmp")
    mode = 0o666 if old is None else 0o600  # private until it has the old file's group
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if old is not None and _POSIX:
                for owner in (-1, old.st_gid), (old.st_uid, -1):
                    with contextlib.suppress(OSError):  # not ours to give
                        os.fchown(file.fileno(), *owner)
                os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    _sync(target.parent)


@contextlib.contextmanager
def _in_place(path: Path) -> Iterator[BinaryIO]:
    """A pipe or a device is written to, not replaced. A pipe with no reader is an error."""
    content = BytesIO()
    yield content
    waitless = os.O_NONBLOCK if _POSIX else 0
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags | waitless)) as file:
        if waitless:
            os.set_blocking(file.fileno(), True)
        file.write(content.getbuffer())


def _sync(folder: Path) -> None:
    """Make the new name outlast a power cut, where the system can sync a folder."""
    with contextlib.suppress(OSError):  # the file is in place, so the save has not failed
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
