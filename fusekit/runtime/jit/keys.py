"""The name of a kernel's machine code: a digest of all that the code depends on.

Code that is out of date is therefore never found. Numba's own cache looks only at the time of the
kernel's file, and so misses a change in a constant or a kernel that comes from another file.
"""

import hashlib
import os
import sys
from collections.abc import Hashable
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_C_ORDER, _F_ORDER, _ALIGNED, _WRITEABLE = 0x1, 0x2, 0x100, 0x400
# The modules that decide what is saved, and in what form.
_CODE_MAKERS = ("compiler", "extrema", "lane_code", "linking", "cache")


def type_of(value: Any) -> Hashable:
    """Two arguments for which this is equal have the same Numba type."""
    if isinstance(value, np.ndarray):
        flags = value.flags.num
        order = flags & _C_ORDER or flags & _F_ORDER
        return value.dtype, value.ndim, order | flags & (_ALIGNED | _WRITEABLE)
    if isinstance(value, tuple):
        return type(value), *map(type_of, value)
    return _scalar_type(type(value))  # type: ignore[arg-type]


@cache
def _scalar_type(cls: type) -> str:
    if (dtype := np.dtype(cls)).kind not in "biufc" and cls is not type(None):
        raise TypeError(f"A kernel takes numbers, arrays and tuples of them, not {cls.__name__}.")
    return dtype.str


def digest(kernel: Any, types: Hashable) -> str:
    package = kernel.__module__.partition(".")[0]
    description = _Description(package)
    description.add((_toolchain(), kernel, types))
    return hashlib.sha256("\n".join(description.lines).encode()).hexdigest()[:32]


@cache
def _toolchain() -> str:
    """The compiler, its settings and the processor."""
    from importlib.metadata import version

    import llvmlite
    from llvmlite import binding as llvm

    settings = {name: text for name, text in os.environ.items() if name.startswith("NUMBA_")}
    settings.pop("NUMBA_CACHE_DIR", None)
    versions = sys.version, np.__version__, version("numba"), llvmlite.__version__
    processor = llvm.get_process_triple(), llvm.get_host_cpu_name(), _processor_features()
    sources = [Path(__file__).with_name(f"{name}.py").read_bytes() for name in _CODE_MAKERS]
    parts = repr((versions, sorted(settings.items()), processor, sources))
    return hashlib.sha256(parts.encode()).hexdigest()


def _processor_features() -> str:
    from llvmlite import binding as llvm

    try:
        return str(llvm.get_host_cpu_features().flatten())
    except RuntimeError:
        # LLVM cannot tell on every system, and Numba then assumes none.
        return ""


class _Description:
    """Spells out a value, and all that the functions of `package` within it refer to."""

    def __init__(self, package: str) -> None:
        self.lines: list[str] = []
        self._package = package
        self._functions: list[FunctionType] = []

    def add(self, value: Any) -> None:
        if hasattr(value, "py_func"):
            self.add((value.py_func, value.targetoptions))
        elif isinstance(value, FunctionType) and self._is_own(value.__module__):
            self._add_function(value)
        elif isinstance(value, CodeType):
            self.lines.append(
                repr((value.co_code, value.co_names, value.co_varnames, value.co_argcount))
            )
            self.add(value.co_consts)
        elif isinstance(value, np.ndarray):
            self.lines.append(repr((value.dtype, value.shape, value.tobytes())))
        elif isinstance(value, tuple):
            self.add(type(value))
            self.lines.append(str(len(value)))
            for item in value:
                self.add(item)
        elif isinstance(value, dict):
            self.add(tuple(value.items()))
        elif isinstance(value, set | frozenset):
            self.lines.append(repr(sorted(map(repr, value))))
        elif isinstance(value, ModuleType) or callable(value):
            names = "__module__", "__name__", "_fields", "_field_defaults"
            self.lines.append(repr([getattr(value, name, None) for name in names]))
        else:
            self.lines.append(repr(value))

    def _add_function(self, function: FunctionType) -> None:
        if function in self._functions:
            self.lines.append(f"function {self._functions.index(function)}")
            return
        self._functions.append(function)
        enclosed = tuple(cell.cell_contents for cell in function.__closure__ or ())
        self.add((function.__code__, function.__defaults__, enclosed))
        self._add_names(sorted(_names_in(function.__code__)), function.__globals__)

    def _add_names(self, names: list[str], scope: dict[str, Any]) -> None:
        for name in filter(scope.__contains__, names):
            self.add((name, value := scope[name]))
            if isinstance(value, ModuleType) and self._is_own(value.__name__):
                self._add_names([each for each in names if each != name], vars(value))

    def _is_own(self, module: str) -> bool:
        return module.partition(".")[0] == self._package


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)
