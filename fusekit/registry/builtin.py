"""fusekit's own plugin: it offers the components that each folder's public modules define."""

import importlib
import inspect
import pkgutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from fusekit.registry.component import Component, hookimpl


def _components(*folders: str) -> Iterator[type[Component]]:
    for folder in folders:
        package = importlib.import_module(f"fusekit.{folder}")
        # Subpackages and private modules hold kernels, and importing those would load Numba.
        for found in pkgutil.iter_modules(package.__path__):
            if found.ispkg or found.name.startswith("_"):
                continue
            module = importlib.import_module(f"{package.__name__}.{found.name}")
            for name, cls in inspect.getmembers(module, inspect.isclass):
                public = cls.__module__ == module.__name__ and not name.startswith("_")
                if public and issubclass(cls, Component) and not inspect.isabstract(cls):
                    yield cls


@hookimpl
def fusekit_steps() -> Iterable[type[Component]]:
    return _components("prepare")


@hookimpl
def fusekit_estimators() -> Iterable[type[Component]]:
    return _components("activity")


@hookimpl
def fusekit_unary_builders() -> Iterable[type[Component]]:
    return _components("unary")


@hookimpl
def fusekit_priors() -> Iterable[type[Component]]:
    return _components("priors")


@hookimpl
def fusekit_solvers() -> Iterable[type[Component]]:
    return _components(
        "solvers", "solvers.cuts", "solvers.moves", "solvers.messages", "solvers.cliques"
    )


@hookimpl
def fusekit_composers() -> Iterable[type[Component]]:
    return _components("composers")


@hookimpl
def fusekit_methods() -> Iterable[type[Component]]:
    return _components("methods")


@hookimpl
def fusekit_metrics() -> Iterable[type[Component]]:
    return _components("metrics")


@hookimpl
def fusekit_problems() -> Iterable[type[Component]]:
    return _components("problems")


@hookimpl
def fusekit_readers() -> Iterable[type[Component]]:
    return (cls for cls in _components("io.formats") if cls.kind == "reader")


@hookimpl
def fusekit_writers() -> Iterable[type[Component]]:
    return (cls for cls in _components("io.formats") if cls.kind == "writer")


@hookimpl
def fusekit_recipes() -> Iterable[Path]:
    return sorted((Path(__file__).parents[1] / "recipes").glob("*.toml"))
