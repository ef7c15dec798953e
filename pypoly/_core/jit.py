"""The one way that pypoly compiles: exact arithmetic, no GIL, a cache, and a working Ctrl-C."""

import contextlib
import gc
import signal
import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar, cast

import numba
from numba._dispatcher import compute_fingerprint
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from pypoly._core.cache import KernelCache
from pypoly._core.compilers import KernelCompiler, PartCompiler

Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")

# There is no fastmath, so numba neither fuses nor reorders, and explicit loops keep R's bits.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, on first use, and cache it on disk.

    It may return numbers, arrays and plain tuples of them.
    """
    return cast(Function, _AllocatingKernel(function))


def inplace_kernel(function: Function) -> Function:
    """A `kernel` that allocates nothing and returns only numbers, and so is cheaper to call."""
    return cast(Function, _Kernel(function, _nrt=False))


def entry(function: Callable[..., Result], *arguments: Any) -> Callable[..., Result]:
    """An `inplace_kernel` for arguments of exactly these types, which it does not check again."""
    return cast(_Kernel, function).entry_for(arguments)


def bound(function: Callable[..., Result], *arguments: Any) -> Callable[[], Result]:
    """An `entry` with its arguments."""
    return partial(entry(function, *arguments), *arguments)


def subkernel(function: Function, forceinline: bool = False, **options: bool) -> Function:
    """Compile a function that only kernels call. It is cached inside them, and builds faster."""
    register = numba.extending.register_jitable(
        no_cpython_wrapper=True,
        pipeline_class=PartCompiler,
        forceinline=forceinline,
        **_OPTIONS,
        **options,
    )
    return cast(Function, register(function))


def inlined(function: Function) -> Function:
    """A `subkernel` that becomes part of its caller's loop."""
    return subkernel(function, forceinline=True)


class _Kernel(CPUDispatcher):
    def __init__(self, function: Callable[..., Any], **options: bool) -> None:
        options = {"nopython": True, "nogil": True, **cast(Any, _OPTIONS), **options}
        super().__init__(function, targetoptions=options, pipeline_class=KernelCompiler)
        self._entries: dict[bytes, Any] = {}
        # With no source to read, or no folder to write to, every process compiles for itself.
        with contextlib.suppress(Exception):
            self._cache = KernelCache(function)

    def entry_for(self, arguments: tuple[Any, ...]) -> Any:
        key = compute_fingerprint(arguments)
        if key not in self._entries:
            self._entries[key] = self.compile(tuple(map(numba.typeof, arguments)))
        return self._entries[key]

    def compile(self, sig: Any) -> Any:
        with global_compiler_lock, _interrupt_deferred(), _compiler_settings():
            return super().compile(sig)

    def add_overload(self, cres: Any) -> None:
        if _has_named_tuple(cres.signature.return_type):
            raise TypeError(f"{self.__name__} returns a named tuple, which crashes on Ctrl-C")
        super().add_overload(cres)


class _AllocatingKernel(_Kernel):
    def __call__(self, *arguments: Any, **named: Any) -> Any:
        # Numba runs Python code to hand back an array, and so any signal handler that is due. It
        # does not look for the handler's exception, which Python then wraps in SystemErrors.
        try:
            return super().__call__(*arguments, **named)
        except SystemError as error:
            cause: BaseException = error
            while isinstance(cause, SystemError) and cause.__cause__:
                cause = cause.__cause__
            raise cause from None


def _has_named_tuple(kind: Any) -> bool:
    members = kind if isinstance(kind, numba.types.BaseTuple) else ()
    return isinstance(kind, numba.types.BaseNamedTuple) or any(map(_has_named_tuple, members))


@contextlib.contextmanager
def _interrupt_deferred() -> Iterator[None]:
    """Hold Ctrl-C back while LLVM works: raised in one of its callbacks, it would be lost."""
    handler, caught = signal.getsignal(signal.SIGINT), []
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, lambda *arguments: caught.append(arguments))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if caught:
            handler(*caught[0])


@contextlib.contextmanager
def _compiler_settings() -> Iterator[None]:
    """Set NUMBA_DISABLE_JIT aside, since SIMD lanes and LAPACK calls exist only in compiled code.

    Pause the garbage collector too, which would scan the compiler's objects over and over.
    """
    disabled, collecting = numba.config.DISABLE_JIT, gc.isenabled()
    numba.config.DISABLE_JIT = False
    gc.disable()
    try:
        yield
    finally:
        numba.config.DISABLE_JIT = disabled
        if collecting:
            gc.enable()
