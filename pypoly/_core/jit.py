"""The one way that pypoly compiles: exact arithmetic, no GIL, and a cache that is never stale."""

import contextlib
import functools
import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

# There is no fastmath, so numba neither fuses nor reorders, and explicit loops keep R's bits.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function, **options: bool) -> Function:
    """Compile a function that Python calls, on first use, and cache it on disk.

    A constant that compiled code reads must live in a module that imports this one.
    """
    dispatcher = numba.njit(nogil=True, **_OPTIONS, **options)(function)
    # With no writable cache folder numba raises; every process then compiles for itself.
    with contextlib.suppress(RuntimeError):
        dispatcher._cache = _PackageCache(function)
    return cast(Function, dispatcher)


def inplace_kernel(function: Function) -> Function:
    """A `kernel` that allocates nothing, and so is spared the cost of reference counts."""
    return kernel(function, _nrt=False)


def subkernel(function: Function, **options: bool) -> Function:
    """Compile a function that only kernels call. It is cached inside them, and builds faster."""
    register = numba.extending.register_jitable(no_cpython_wrapper=True, **_OPTIONS, **options)
    return cast(Function, register(function))


def inlined(function: Function) -> Function:
    """A `subkernel` that becomes part of its caller's loop."""
    return subkernel(function, forceinline=True)


class _PackageCache(FunctionCache):
    """Numba's cache, keyed on all kernel sources, since a kernel embeds those that it calls."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = _source_digest()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        compiled = super().load_overload(sig, target_context)
        if compiled is None:
            _announce_compiling()
        return compiled


@functools.cache
def _source_digest() -> bytes:
    sources = (path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    return hashlib.sha256(b"".join(text for text in sources if b"_core.jit" in text)).digest()


@functools.cache
def _announce_compiling() -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print("pypoly: compiling for this machine; later runs use the cache.", file=sys.stderr)
