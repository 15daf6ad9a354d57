"""Methods from a Python file that is in no package."""

import importlib.util
import inspect
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any

from fusekit.arrays import Image
from fusekit.errors import RecipeError
from fusekit.methods import Method
from fusekit.recipes.recipe import Recipe, RecipeSpec
from fusekit.registry import discovery
from fusekit.registry.blame import explain
from fusekit.registry.component import Component


def load_recipes(source: RecipeSpec) -> list[Recipe]:
    """What `Recipe.load` gives; or a Python file's recipes, or else its methods or its `fuse`.

    The file's components are registered, so that settings and later recipes can name them.
    """
    if not (isinstance(source, str | Path) and Path(source).suffix.lower() == ".py"):
        return [Recipe.load(source)]
    path = Path(source)
    names = _run(path)
    own = [each for each in names.values() if getattr(each, "__module__", 0) == names["__name__"]]
    classes = [c for c in own if inspect.isclass(c) and issubclass(c, Component)]
    complete = [discovery.register(cls) for cls in classes if not inspect.isabstract(cls)]
    methods = [cls for cls in complete if issubclass(cls, Method)]
    if not methods and inspect.isfunction(function := names.get("fuse")) and function in own:
        methods = [_as_method(function, path.stem)]
    recipes = [each for each in names.values() if isinstance(each, Recipe)]
    if not (recipes := recipes or list(map(Recipe.load, methods))):
        raise RecipeError(
            f"{path}: it defines no method. Give it a function fuse(frames), a subclass of "
            "fusekit.Method that has fuse(), or a fusekit.Recipe."
        )
    return [replace(recipe, sources=(*recipe.sources, path.resolve())) for recipe in recipes]


def _run(path: Path) -> dict[str, Any]:
    """The file's global names. As in any script, it can import the modules beside it."""
    if not path.is_file():
        raise RecipeError(f"{path}: no such file.")
    # No import can find this name, so workers are sent the code itself.
    spec = importlib.util.spec_from_file_location(f"fusekit-script-{path.stem}", path.resolve())
    assert spec
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)
    try:
        with redirect_stdout(sys.stderr):
            # Not through its loader, which could take stale bytecode for a file just edited.
            exec(compile(path.read_bytes(), path.resolve(), "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise RecipeError(f"{path}: {explain(error)}") from error
    return vars(module)


def _as_method(function: Callable[[list[Image]], Any], stem: str) -> type[Method]:
    def fuse(self: Method, frames: list[Image]) -> Any:
        return function(frames)

    members = {"name": stem, "fuse": fuse, "__module__": function.__module__}
    return type("Function", (Method,), members | {"__doc__": function.__doc__})
