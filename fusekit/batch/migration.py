"""Records from fusekit 0.1.0, which do not name their frames."""

import itertools
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomli_w

from fusekit.batch.state import ResultRecord, key_of
from fusekit.recipes.recipe import Recipe

_VERSION = "0.1.0"
# The keys of a recipe, in the order in which that version gave them to the TOML writer.
_KEYS = (
    *("format", "name", "description", "noise", "max_memory", "cells"),
    *("prepare", "activity", "unary", "prior", "solver", "composer"),
)


def was_made_from(
    record: ResultRecord, output: Path, files: Sequence[Path], recipe: Recipe, channel: str | None
) -> bool:
    """Whether the record's key covers these files.

    The key also covers the recipe, which the result holds, and a few options, which are guessed.
    """
    from fusekit.io.stored_recipe import stored_recipe

    image, *labels = (output / name for name in record.outputs)
    texts = set[str]()
    # That version had no recipe with choices, nor any that is end to end.
    if not (recipe.choices or recipe.method):
        texts.add(_as_keyed(recipe.to_toml(), recipe))
    for path in (image, *labels):
        # It may be gone, have no place for a recipe (BMP), or have been saved by another program.
        with suppress(Exception):
            texts.add(_as_keyed(stored_recipe(path), recipe))
    methods = itertools.product(texts, (None, image.suffix), [bool(labels)], {None, channel})
    return any(
        key_of(_VERSION, method, private_exif, files) == record.key
        for method, private_exif in itertools.product(methods, (False, True))
    )


def _as_keyed(stored: str, recipe: Recipe) -> str:
    """A result's recipe has file names where the key had absolute paths. `recipe` supplies them."""
    paths = {path.name: str(path) for path in recipe.files() if path.is_absolute()}

    def restored(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: restored(item) for key, item in value.items()}
        if isinstance(value, list):
            return [restored(item) for item in value]
        return paths.get(value, value)

    document = tomllib.loads(stored) | {"format": 1}
    return tomli_w.dumps({key: restored(document[key]) for key in _KEYS})
