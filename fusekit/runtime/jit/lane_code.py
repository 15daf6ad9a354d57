"""The operations of `lanes` as LLVM's vectors, which it fits to the registers of any processor.

Importing this module teaches them to Numba, through its public interface for extensions.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from fusekit.runtime.jit import lanes
from fusekit.runtime.jit.lanes import LANES

_VECTOR, _INDICES = (ir.VectorType(item, LANES) for item in (ir.FloatType(), ir.IntType(32)))


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_LANES = _LanesType()
_PAIR = types.UniTuple(_LANES, 2)


def _define(function: Any, result: Any, *forms: tuple[Any, ...]) -> Callable[[Any], Any]:
    """Compile `function`, for arguments of these classes of types, with what is decorated."""

    def typed(*given: Any) -> Any:
        fits = any(all(map(isinstance, given, form)) for form in forms)
        rows = (each for each in given if isinstance(each, types.Array))
        return result if fits and all(row.ndim == 1 and row.layout == "C" for row in rows) else None

    # Numba reads the number of arguments from the signature.
    typers = [lambda a: typed(a), lambda a, b: typed(a, b), lambda a, b, c: typed(a, b, c)]
    type_callable(function)(lambda _: typers[len(forms[0]) - 1])

    def define(build: Any) -> Any:
        for form in forms:
            lower_builtin(function, *form)(build)
        return build

    return define


def _repeated(builder: Any, value: Any) -> Any:
    empty = ir.VectorType(value.type, LANES)(ir.Undefined)
    first = builder.insert_element(empty, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, _INDICES([0] * LANES))


def _operands(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    """With each number in every lane."""
    return [
        arg if kind == _LANES else _repeated(builder, context.cast(builder, arg, kind, types.f4))
        for arg, kind in zip(args, signature.args, strict=True)
    ]


def _arithmetic(instruction: str, context: Any, builder: Any, *call: Any) -> Any:
    # A product and a sum may be fused. The order of sums stays as it is written.
    return getattr(builder, instruction)(*_operands(context, builder, *call), flags=["contract"])


_ONE, _TWO = (_LanesType,), (_LanesType, _LanesType)
for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _operator in (getattr(operator, _name), getattr(operator, f"i{_name}")):
        _forms = _TWO, (_LanesType, types.Number), (types.Number, _LanesType)
        _define(_operator, _LANES, *_forms)(partial(_arithmetic, _instruction))


@_define(lanes.filled, _LANES, (types.Number,))
def _filled(*call: Any) -> Any:
    return _operands(*call)[0]


@_define(abs, _LANES, _ONE)
def _absolute(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR])
    name = f"llvm.fabs.v{LANES}f32"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


@_define(lanes.lesser, _LANES, _TWO)
def _lesser(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", *args), *args)


@_define(lanes.greater, _LANES, _TWO)
def _greater(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", *args), *args)


@_define(lanes.cut_below, _LANES, _TWO)
def _cut_below(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">=", *args), args[0], _VECTOR(None))


def _shuffled(order: list[int], context: Any, builder: Any, signature: Any, args: Any) -> Any:
    halves = (_INDICES(half) for half in (order[:LANES], order[LANES:]))
    return context.make_tuple(builder, _PAIR, [builder.shuffle_vector(*args, h) for h in halves])


_WOVEN = [item + half for item in range(LANES) for half in (0, LANES)]
_define(lanes.weave, _PAIR, _TWO)(partial(_shuffled, _WOVEN))
_define(lanes.unweave, _PAIR, _TWO)(partial(_shuffled, [*map(_WOVEN.index, range(2 * LANES))]))


class _Place:
    """The items of a row from an index on."""

    def __init__(self, context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind, self._builder = signature.args[0], builder
        row = context.make_array(kind)(context, builder, args[0])
        index = context.cast(builder, args[1], signature.args[1], types.intp)
        self._dtype, self._first = kind.dtype, builder.gep(row.data, [index])
        self.type = ir.VectorType(context.get_data_type(kind.dtype), LANES)
        self.pointer = builder.bitcast(self._first, self.type.as_pointer())
        self.left = builder.sub(builder.extract_value(row.shape, 0), index)

    def is_whole(self) -> Any:
        return self._builder.icmp_signed(">=", self.left, self.left.type(LANES))

    def copy_part(self, buffer: Any, to_buffer: bool) -> None:
        builder, none = self._builder, self.left.type(0)
        count = builder.select(builder.icmp_signed(">", self.left, none), self.left, none)
        ends = (buffer, self._first) if to_buffer else (self._first, buffer)
        cgutils.raw_memcpy(builder, *ends, count, self._dtype.bitwidth // 8)

    def converted(self, items: Any, to_lanes: bool) -> Any:
        builder, target = self._builder, _VECTOR if to_lanes else self.type
        if self._dtype == types.float32:
            return items
        if self._dtype == types.float64:
            return (builder.fptrunc if to_lanes else builder.fpext)(items, target)
        if self._dtype.signed:
            return (builder.sitofp if to_lanes else builder.fptosi)(items, target)
        return (builder.uitofp if to_lanes else builder.fptoui)(items, target)


_LOAD, _STORE = (types.Array, types.Integer), (types.Array, types.Integer, _LanesType)


@_define(lanes.load, _LANES, _LOAD)
def _load(context: Any, builder: Any, *call: Any) -> Any:
    place = _Place(context, builder, *call)
    return place.converted(builder.load(place.pointer, align=1), to_lanes=True)


@_define(lanes.store, types.none, _STORE)
def _store(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    place = _Place(context, builder, signature, args)
    builder.store(place.converted(args[2], to_lanes=False), place.pointer, align=1)
    return context.get_dummy_value()


@_define(lanes.load_part, _LANES, _LOAD)
def _load_part(context: Any, builder: Any, *call: Any) -> Any:
    place = _Place(context, builder, *call)
    items, buffer = (cgutils.alloca_once(builder, place.type) for _ in range(2))
    with builder.if_else(place.is_whole(), likely=True) as (whole, part):
        with whole:
            builder.store(builder.load(place.pointer, align=1), items)
        with part:
            builder.store(place.type(None), buffer)
            place.copy_part(buffer, to_buffer=True)
            builder.store(builder.load(buffer), items)
    return place.converted(builder.load(items), to_lanes=True)


@_define(lanes.store_part, types.none, _STORE)
def _store_part(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    place = _Place(context, builder, signature, args)
    items = place.converted(args[2], to_lanes=False)
    buffer = cgutils.alloca_once(builder, place.type)
    with builder.if_else(place.is_whole(), likely=True) as (whole, part):
        with whole:
            builder.store(items, place.pointer, align=1)
        with part:
            builder.store(items, buffer)
            place.copy_part(buffer, to_buffer=False)
    return context.get_dummy_value()
