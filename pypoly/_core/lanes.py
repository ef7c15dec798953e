"""A SIMD vector of doubles for kernels.

Parity forbids reordering a sum, so the only parallelism left is to run *independent* sums side
by side, which a compiler does not find by itself. Each lane sees exactly the IEEE operations of
scalar code. Lanes have ``+ - * /``, ``abs``, ``>`` and indexing; a float or a narrower
operand is repeated across them, and masks have ``&``. LLVM splits them to suit any processor.
"""

import operator
import platform
from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.extending import lower_builtin, models, register_model, type_callable

from pypoly._core.jit import Function

Lanes = Any  # exists only in compiled code
WIDTH = 8  # lanes that `load` reads

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
# Without the instruction, `multiply_add` is a slow call into the C library.
HAS_FMA = "+fma" in _FEATURES.split(",") or platform.machine().lower() in ("arm64", "aarch64")
HAS_AVX512 = "+avx512f" in _FEATURES.split(",")


class _Vector(types.Type):
    def __init__(self, width: int, mask: bool = False) -> None:
        self.width, self.mask = width, mask
        super().__init__(f"{'Mask' if mask else 'Lanes'}{width}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        element = ir.IntType(1) if kind.mask else ir.DoubleType()
        super().__init__(manager, kind, ir.VectorType(element, kind.width))


def _primitive(
    result: Callable[..., Any], emit: Callable[..., Any], *signatures: tuple[Any, ...]
) -> Callable[[Function], Function]:
    """Teach numba a function: `result` maps its argument types, `emit` writes its LLVM code."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        width = max((getattr(kind, "width", 0) for kind in signature.args), default=0)
        values = []
        for kind, value in zip(signature.args, arguments, strict=True):
            if isinstance(kind, types.Array):
                value = context.make_array(kind)(context, builder, value).data
            elif width and isinstance(kind, types.Float):
                value = _pack(builder, *[value] * width)
            elif isinstance(kind, _Vector) and kind.width < width:
                lanes = [lane % kind.width for lane in range(width)]
                order = ir.VectorType(ir.IntType(32), width)(lanes)
                value = builder.shuffle_vector(value, value, order)
            values.append(value)
        return emit(builder, *values)

    def register(function: Function) -> Function:
        type_callable(function)(lambda context: result)
        for signature in signatures:
            lower_builtin(function, *signature)(lower)
        return function

    return register


def _pack(builder: Any, *values: Any) -> Any:
    vector = ir.VectorType(ir.DoubleType(), len(values))(None)
    for lane, value in enumerate(values):
        vector = builder.insert_element(vector, value, ir.IntType(32)(lane))
    return vector


def _mask(builder: Any, bits: Any) -> Any:
    return builder.bitcast(builder.trunc(bits, ir.IntType(8)), ir.VectorType(ir.IntType(1), 8))


def _bits(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(mask.type.count)), ir.IntType(64))


def _address(builder: Any, data: Any, offset: Any, width: int) -> Any:
    vector = ir.VectorType(ir.DoubleType(), width)
    return builder.bitcast(builder.gep(data, [offset]), vector.as_pointer())


def _load(builder: Any, data: Any, offset: Any) -> Any:
    return builder.load(_address(builder, data, offset, WIDTH), align=8)


def _store(builder: Any, data: Any, offset: Any, vector: Any) -> Any:
    builder.store(vector, _address(builder, data, offset, vector.type.count), align=8)
    return cgutils.voidptr_t(None)


def _intrinsic(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *vectors: Any) -> Any:
        vector = vectors[0].type
        kind, symbol = ir.FunctionType(vector, [vector] * len(vectors)), f"v{vector.count}f64"
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.{symbol}")
        return builder.call(function, vectors)

    return emit


def _either(left: Any, right: Any) -> Any:
    vectors = (kind for kind in (left, right) if isinstance(kind, _Vector))
    return max(vectors, key=lambda kind: kind.width, default=None)


_MIXED = (_Vector, _Vector), (_Vector, types.Float), (types.Float, _Vector)
for _operator, _instruction in {
    operator.add: ir.IRBuilder.fadd,
    operator.iadd: ir.IRBuilder.fadd,
    operator.sub: ir.IRBuilder.fsub,
    operator.mul: ir.IRBuilder.fmul,
    operator.truediv: ir.IRBuilder.fdiv,
}.items():
    _primitive(_either, _instruction, *_MIXED)(cast(Any, _operator))
_primitive(
    lambda left, right: (
        _Vector(kind.width, mask=True) if (kind := _either(left, right)) is not None else None
    ),
    lambda builder, left, right: builder.fcmp_ordered(">", left, right),
    *_MIXED,
)(operator.gt)
_primitive(_either, ir.IRBuilder.and_, (_Vector, _Vector))(operator.and_)
_primitive(
    lambda vector, lane: types.float64 if isinstance(vector, _Vector) else None,
    ir.IRBuilder.extract_element,
    (_Vector, types.Integer),
)(operator.getitem)
_primitive(lambda vector: _either(vector, None), _intrinsic("fabs"), (_Vector,))(abs)


@_primitive(lambda a, b, c, d: _Vector(4), _pack, (types.Float,) * 4)
def four(a: float, b: float, c: float, d: float) -> Lanes:
    """Four numbers as lanes."""


@_primitive(lambda a, b, c, d, e, f, g, h: _Vector(8), _pack, (types.Float,) * 8)
def eight(a: float, b: float, c: float, d: float, e: float, f: float, g: float, h: float) -> Lanes:
    """Eight numbers as lanes."""


@_primitive(lambda: _Vector(8), lambda builder: ir.VectorType(ir.DoubleType(), 8)(None), ())
def zeros() -> Lanes:
    """Eight lanes of 0."""


@_primitive(lambda bits: _Vector(8, mask=True), _mask, (types.Integer,))
def chosen(bits: int) -> Lanes:
    """The mask of eight lanes that has those whose bits are set."""


@_primitive(lambda mask: types.int64, _bits, (_Vector,))
def bits_of(mask: Lanes) -> Any:
    """A bit for each lane of a mask, from the lowest."""


@_primitive(lambda a: _Vector(4), lambda builder, a: _pack(builder, a, a, a, a), (types.Float,))
def repeat(a: float) -> Lanes:
    """One number in four lanes."""


@_primitive(
    lambda mask, taken, otherwise: _Vector(_either(mask, taken).width),
    ir.IRBuilder.select,
    (_Vector, types.Any, types.Any),
)
def where(mask: Lanes, taken: Lanes, otherwise: Lanes) -> Lanes:
    """Choose lane by lane."""


@_primitive(lambda a, b, c: a, _intrinsic("fma"), (_Vector, types.Any, types.Any))
def multiply_add(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    """``a * b + c`` with a single rounding."""


@_primitive(lambda array, offset: _Vector(WIDTH), _load, (types.Array, types.Integer))
def load(array: Any, offset: int) -> Lanes:
    """`WIDTH` neighbours of a contiguous array, from a flat offset."""


@_primitive(lambda array, offset, vector: types.none, _store, (types.Array, types.Integer, _Vector))
def store(array: Any, offset: int, vector: Lanes) -> None:
    """Write lanes to a contiguous array, from a flat offset."""
