"""Functions that are compiled on demand. Numba is imported only when one must be compiled."""

import inspect
import threading
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property, update_wrapper
from typing import Any, NamedTuple, cast

from fusekit.runtime import deadline, progress
from fusekit.runtime.jit import cache, keys, ordinary
from fusekit.runtime.notices import notify


class FirstCall(NamedTuple):
    """A process's first call of a kernel with arguments of these types."""

    kernel: "Kernel"
    args: tuple[Any, ...]
    # Whether it is compiled now, to be linked by later runs.
    compiles: bool


_observer: ContextVar[Callable[[FirstCall], None] | None] = ContextVar("observer", default=None)
# Set once the linker has failed where Numba's ordinary compilation worked.
_unlinkable = threading.Event()
_giving_up = threading.Lock()


@contextmanager
def observing(observe: Callable[[FirstCall], None]) -> Iterator[None]:
    """Tell `observe` of the enclosed work's first calls, before each is made."""
    token = _observer.set(observe)
    try:
        yield
    finally:
        _observer.reset(token)


def _give_up_linking(cause: Exception) -> None:
    import numba

    with _giving_up:
        if not _unlinkable.is_set():
            _unlinkable.set()
            text = (
                f"Starting is slower with Numba {numba.__version__}, as fusekit cannot load its "
                "compiled code directly. A newer fusekit or an older Numba may mend that."
            )
            notify("cache", text, cause=repr(cause))


class _Compilable:
    """What a kernel can call. Numba looks for `py_func`, `targetoptions` and `_numba_type_`."""

    def __init__(self, function: Callable[..., Any], options: Mapping[str, Any]) -> None:
        update_wrapper(cast(Any, self), function)
        self.py_func, self.targetoptions = function, options


class Kernel(_Compilable):
    """Has one compiled version for each combination of argument types."""

    def __init__(self, function: Callable[..., Any], options: Mapping[str, Any]) -> None:
        super().__init__(function, options)
        self._arity = function.__code__.co_argcount
        self._versions: dict[Hashable, Callable[..., Any]] = {}
        self._lock = threading.Lock()

    def __call__(self, *args: Any, **named: Any) -> Any:
        if named or len(args) != self._arity:
            bound = inspect.signature(self.py_func).bind(*args, **named)
            bound.apply_defaults()
            args = bound.args
        types = keys.type_of(args)
        if types not in self._versions:
            with self._lock:
                if types not in self._versions:
                    self._versions[types] = self._version(types, args)
        return self._versions[types](*args)

    def __reduce__(self) -> str:
        return self.py_func.__qualname__

    def save_unless_claimed(self, args: tuple[Any, ...]) -> None:
        """Compile for arguments like these, unless another process has done so or is doing so."""
        name = self._name(keys.type_of(args))
        with cache.claim(name, patience=0) as is_ours:
            if is_ours and not cache.load(name):
                self._compiled(name, args)

    def _version(self, types: Hashable, args: tuple[Any, ...]) -> Callable[..., Any]:
        name = self._name(types)
        if _unlinkable.is_set():
            return self._ordinary(name, args)
        try:
            return self._own(name, args)
        except Exception as error:
            # The linker and its compiler use Numba's internals, which any release may change, and
            # so can fail in any way. If the fault is the kernel's, this raises it again.
            function = self._ordinary(name, args)
            _give_up_linking(error)
            return function

    def _ordinary(self, name: str, args: tuple[Any, ...]) -> Callable[..., Any]:
        self._announce(args, compiles=False)
        with progress.step("Loading or compiling"), deadline.clock_stopped():
            return ordinary.compile_for(self.py_func, self.targetoptions, args, name)

    def _announce(self, args: tuple[Any, ...], compiles: bool) -> None:
        if observe := _observer.get():
            observe(FirstCall(self, args, compiles))

    def _own(self, name: str, args: tuple[Any, ...]) -> Callable[..., Any]:
        linked = self._linked(name)
        self._announce(args, compiles=not linked)
        if linked:
            return linked
        with progress.step("Compiling (first run only)"), deadline.clock_stopped():
            from fusekit.runtime.jit import compiler

            # A bench's clock stops during a session, and so also while we wait for the claim.
            with compiler.session(), cache.claim(name):
                return self._linked(name) or self._compiled(name, args)

    def _name(self, types: Hashable) -> str:
        return f"{self.py_func.__name__}-{keys.digest(self, types)}"

    def _linked(self, name: str) -> Callable[..., Any] | None:
        code = cache.load(name)
        return code.link(self.py_func) if code else None

    def _compiled(self, name: str, args: tuple[Any, ...]) -> Callable[..., Any]:
        from fusekit.runtime.jit.compiler import compile_for

        function, code = compile_for(self.py_func, self.targetoptions, args)
        if code:
            cache.save(name, code)
            if not code.link(self.py_func):
                raise LookupError(f"{name} cannot be linked, so every run would compile it.")
        return function

    @property
    def _numba_type_(self) -> Any:
        if ordinary.is_compiling():
            return ordinary.callee_type(self.py_func, self.targetoptions)
        from fusekit.runtime.jit.compiler import callee_type

        return callee_type(self.py_func, self.targetoptions)


class Overloaded(_Compilable):
    """Its function takes the Numba types of the arguments, and returns the body to compile."""

    def __call__(self, *_: Any) -> Any:
        raise TypeError("Only kernels can call this.")

    @property
    def _numba_type_(self) -> Any:
        if ordinary.is_compiling():
            return ordinary.overloaded_type(self.py_func, self.targetoptions)
        return self._own_type

    @cached_property
    def _own_type(self) -> Any:
        from fusekit.runtime.jit.compiler import overloaded_type

        return overloaded_type(self.py_func, self.targetoptions)
