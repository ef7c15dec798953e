"""Compiled kernels on disk. A file's name says all that it was built from, so none is stale."""

import contextlib
import functools
import hashlib
import os
import pickle
import re
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

_IMPORT = re.compile(r"^(?:from (pypoly[\w.]*) import (\([^)]*\)|.*)|import (pypoly[\w.]*))", re.M)
_CHECKSUM = hashlib.sha256().digest_size


class KernelCache(FunctionCache):
    """Numba's choice of folder and of contents, with no index. Any failure is a miss.

    A kernel embeds the functions and constants that it uses, so its files are named after the
    source of its module and of every module of the package that this imports, however indirectly.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._module = function.__module__.rpartition(".")[2]
        self._prefix = f"{self._module}.{_source_digest(function.__module__)}."

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would import its whole compiler here, and SciPy's BLAS, which takes longer than the
        # rest of a first fit. Compiled code needs only the runtime.
        rtsys.initialize(target_context)
        with contextlib.suppress(Exception):
            stored = self._path(sig, target_context.codegen()).read_bytes()
            checksum, payload = stored[:_CHECKSUM], stored[_CHECKSUM:]
            if checksum == hashlib.sha256(payload).digest():
                return self._impl.rebuild(target_context, pickle.loads(payload))
        _announce_compiling()
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(Exception):
            if self._impl.check_cachable(data):
                path, payload = self._path(sig, data.codegen), dumps(self._impl.reduce(data))
                self._impl.locator.ensure_cache_path()
                _write(path, hashlib.sha256(payload).digest() + payload)
                for old in path.parent.glob(f"{self._module}.*.nb[ci]"):
                    if not old.name.startswith(self._prefix):
                        old.unlink()

    def _path(self, sig: Any, codegen: Any) -> Path:
        # Numba's key has the argument types, the processor and its features, and any closure.
        key = self._index_key(sig, codegen), sys.version, numba.config.BOUNDSCHECK
        name = f"{self._prefix}{self._py_func.__name__}.{_digest(self._py_func.__qualname__, key)}"
        return Path(self.cache_path, f"{name}.nbc")


def _write(path: Path, contents: bytes) -> None:
    draft = path.with_suffix(f".{uuid.uuid4().hex[:8]}.nbc")
    try:
        draft.write_bytes(contents)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


@functools.cache
def _source_digest(module: str) -> str:
    reached, waiting = {}, [module]
    while waiting:
        if (name := waiting.pop()) not in reached:
            reached[name], imported = _read(name)
            waiting += imported
    return _digest(sorted(reached.items()), numba.__version__, llvmlite.__version__)


@functools.cache
def _read(module: str) -> tuple[str, list[str]]:
    """The digest of a module's source, and the package's modules that it imports at its top."""
    spec: Any = sys.modules[module].__spec__
    source, names = spec.loader.get_source(module), []
    for parent, members, plain in _IMPORT.findall(source):
        names += [parent or plain, *(f"{parent}.{name}" for name in re.findall(r"\w+", members))]
    return _digest(source), [name for name in names if name in sys.modules]


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@functools.cache
def _announce_compiling() -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print("pypoly: compiling for this machine; later runs use the cache.", file=sys.stderr)
