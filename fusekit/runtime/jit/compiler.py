"""All use of Numba. This module is imported only when a kernel must be compiled."""

import gc
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.intrinsics import INTR_MATH
from numba.core.registry import cpu_target
from numba.core.targetconfig import ConfigStack
from numba.extending import overload

import fusekit.runtime.jit.lane_code  # noqa: F401
from fusekit.runtime.jit.extrema import with_quick_extrema
from fusekit.runtime.jit.linking import MachineCode

Function = Callable[..., Any]

_callees: dict[tuple[Function, str], Any] = {}


@contextmanager
def session() -> Iterator[None]:
    """Have Numba to ourselves."""
    with global_compiler_lock:
        yield


def compile_for(
    function: Function, options: Mapping[str, Any], args: tuple[Any, ...]
) -> tuple[Function, MachineCode | None]:
    """The function for the types of `args`, and its code if another process could use that."""
    signature = tuple(map(numba.typeof, args))
    dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, **options)(
        with_quick_extrema(function)
    )
    with session(), _sparing_passes(), _sparing_collections():
        return dispatcher.compile(signature), _machine_code(dispatcher.overloads[signature])


def callee_type(function: Function, options: Mapping[str, Any]) -> Any:
    """The Numba type of a kernel, for the kernel that is being compiled and calls it.

    A callee inherits some of its caller's options. So each set of them has its own dispatcher, or
    a result would depend on which caller came first.
    """
    caller = ConfigStack.top_or_none()
    key = function, repr((sorted(caller.fastmath.flags) if caller.fastmath else [], caller.nrt))
    if key not in _callees:
        _callees[key] = numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **options)(
            with_quick_extrema(function)
        )
    return numba.typeof(_callees[key])


def overloaded_type(choose: Function, options: Mapping[str, Any]) -> Any:
    overload(choose, jit_options=dict(options), strict=False)(choose)
    cpu_target.typing_context.refresh()
    return cpu_target.typing_context.resolve_value_type(choose)


def _machine_code(compiled: Any) -> MachineCode | None:
    library, description = compiled.library, compiled.fndesc
    if library.has_dynamic_globals:
        # It holds addresses in this process.
        return None
    symbols = *library._final_module.functions, *library._final_module.global_variables
    declared = {symbol.name for symbol in symbols if symbol.is_declaration}
    # LLVM turns its own intrinsics into instructions, or into calls of C's mathematics.
    imports = {name for name in declared if not name.startswith("llvm.")} | INTR_MATH
    return MachineCode(
        library._get_compiled_object(),
        sorted(imports),
        description.llvm_cpython_wrapper_name,
        description.env_name,
        list(compiled.environment.consts),
    )


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        """Numba optimises each function alone, and then again as part of the whole module."""
        module.data_layout = self._codegen._data_layout


@contextmanager
def _sparing_passes() -> Iterator[None]:
    codegen = cpu_target.target_context.codegen()
    usual, codegen._library_class = codegen._library_class, _Library
    try:
        yield
    finally:
        codegen._library_class = usual


@contextmanager
def _sparing_collections() -> Iterator[None]:
    """Compiling makes millions of objects, which the collector would walk again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
