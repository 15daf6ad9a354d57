"""Kernels through Numba's documented interface alone, for releases on which `linking` fails."""

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from functools import cache, partial
from types import FunctionType
from typing import Any, cast

Function = Callable[..., Any]

# While a kernel is compiled: the dispatchers of its callees. They inherit its arithmetic, so they
# serve no other kernel.
_callees: ContextVar[dict[Function, Any] | None] = ContextVar("callees", default=None)


def is_compiling() -> bool:
    return _callees.get() is not None


def compile_for(
    function: Function, options: Mapping[str, Any], args: tuple[Any, ...], name: str
) -> Function:
    """The function for the types of `args`, from Numba's own cache if it is there.

    That cache watches only the function's file. So it is given the function under `name`, which
    changes with all that the code depends on.
    """
    import numba

    import fusekit.runtime.jit.lane_code  # noqa: F401

    assert isinstance(function, FunctionType)
    named = FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
    )
    named.__qualname__ = name.replace("-", "_")
    jit = partial(numba.njit, named, nogil=True, **_documented(options))
    try:
        dispatcher = jit(cache=True)
    except RuntimeError:
        # Numba has no folder that it can write to.
        dispatcher = jit()
    token = _callees.set({})
    try:
        dispatcher.compile(tuple(map(numba.typeof, args)))
    finally:
        _callees.reset(token)
    return cast(Function, dispatcher)


def callee_type(function: Function, options: Mapping[str, Any]) -> Any:
    import numba

    callees = _callees.get()
    assert callees is not None
    if function not in callees:
        callees[function] = numba.njit(**_documented(options))(function)
    return numba.typeof(callees[function])


def overloaded_type(choose: Function, options: Mapping[str, Any]) -> Any:
    return callee_type(_calling_choice(choose, tuple(_documented(options).items())), options)


@cache
def _calling_choice(choose: Function, options: tuple[tuple[str, Any], ...]) -> Function:
    from numba.extending import overload

    def chosen(*_: Any) -> Any:
        """Stands for the body that `choose` picks."""

    overload(chosen, jit_options=dict(options), strict=False)(choose)
    return lambda *args: chosen(*args)


def _documented(options: Mapping[str, Any]) -> dict[str, Any]:
    """The others change only the speed."""
    return {name: value for name, value in options.items() if not name.startswith("_")}
