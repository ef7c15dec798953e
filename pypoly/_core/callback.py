"""Calling Python from a kernel, which is also how a long kernel hears Ctrl-C."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


@intrinsic
def call_back(typing_context: Any, address: Any) -> Any:
    """Call the Python function whose `id` is `address`, and return its result as a float.

    The caller of the kernel keeps the function alive. Its exception, or that of a signal handler,
    ends the kernel and goes on from there.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        python, value = (
            context.get_python_api(builder),
            cgutils.alloca_once(builder, ir.DoubleType()),
        )
        lock = python.gil_ensure()
        result = python.call_function_objargs(builder.inttoptr(arguments[0], python.pyobj), ())
        with cgutils.if_likely(builder, cgutils.is_not_null(builder, result)):
            builder.store(python.float_as_double(result), value)
            python.decref(result)
            kind = ir.FunctionType(ir.IntType(32), [])
            builder.call(
                cgutils.get_or_insert_function(builder.module, kind, "PyErr_CheckSignals"), []
            )
        failed = python.c_api_error()
        python.gil_release(lock)
        with cgutils.if_unlikely(builder, failed):
            context.call_conv.return_exc(builder)
        return builder.load(value)

    return types.float64(types.uint64), emit
