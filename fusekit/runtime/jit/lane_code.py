"""The operations of `lanes` as LLVM's vectors, which it fits to the registers of any processor.

Importing this module teaches them to Numba, through its public interface for extensions.
"""

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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


def _intrinsic(name: str, context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind, name = ir.FunctionType(_VECTOR, [_VECTOR]), f"llvm.{name}.v{LANES}f32"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


_define(abs, _LANES, _ONE)(partial(_intrinsic, "fabs"))
_define(lanes.root, _LANES, _ONE)(partial(_intrinsic, "sqrt"))


@_define(lanes.summed, types.float32, _ONE)
def _summed(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    total, half = args[0], LANES
    while half := half // 2:
        turned = _INDICES([item ^ half for item in range(LANES)])
        total = builder.fadd(
            total, builder.shuffle_vector(total, total, turned), flags=["contract"]
        )
    return builder.extract_element(total, ir.IntType(32)(0))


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

    def has(self, count: int) -> Any:
        return self._builder.icmp_signed(">=", self.left, self.left.type(count))

    @contextmanager
    def each(self, step: int) -> Iterator[tuple[Any, Any]]:
        """The body of a loop over the lanes that lie inside the row, with each one's item."""
        builder, number = self._builder, self.left.type
        count = builder.sdiv(builder.add(self.left, number(step - 1)), number(step))
        count = builder.select(self.has(LANES * step), number(LANES), count)
        with cgutils.for_range(builder, count) as loop:
            yield loop.index, builder.gep(self._first, [builder.mul(loop.index, number(step))])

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
@_define(lanes.load_every, _LANES, (*_LOAD, types.BaseTuple))
def _load_part(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    place, step = (
        _Place(context, builder, signature, args),
        len(signature.args[2]) if args[2:] else 1,
    )
    items = cgutils.alloca_once(builder, place.type)
    # Longer steps would waste more than they gain.
    at_once = place.has(LANES * step) if step <= 4 else cgutils.false_bit
    with builder.if_else(at_once, likely=True) as (whole, part):
        with whole:
            span = ir.VectorType(place.type.element, LANES * step).as_pointer()
            read = builder.load(builder.bitcast(place.pointer, span), align=1)
            order = _INDICES([*range(0, LANES * step, step)])
            builder.store(builder.shuffle_vector(read, read, order), items)
        with part:
            builder.store(place.type(None), items)
            with place.each(step) as (lane, item):
                value = builder.load(item, align=1)
                builder.store(builder.insert_element(builder.load(items), value, lane), items)
    return place.converted(builder.load(items), to_lanes=True)


@_define(lanes.store_part, types.none, _STORE)
def _store_part(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    place = _Place(context, builder, signature, args)
    items = place.converted(args[2], to_lanes=False)
    with builder.if_else(place.has(LANES), likely=True) as (whole, part):
        with whole:
            builder.store(items, place.pointer, align=1)
        with part, place.each(1) as (lane, item):
            builder.store(builder.extract_element(items, lane), item, align=1)
    return context.get_dummy_value()
