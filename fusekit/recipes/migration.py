"""Reading what earlier releases wrote, where a component or parameter has since been replaced."""

from collections.abc import Mapping
from typing import Any

from fusekit.recipes.specs import ORIGIN
from fusekit.registry.component import Component

# `spill` with its default charge of 0.2 becomes `reblur` with its default strength of 3.
STRENGTH_PER_CHARGE = 15
# What format 1 did on optical sections without saying so, unless `scientific` was true.
SECTIONS_UNARY = {"occlusion": False, "movement": False, "clipping": False, "spots": True}
SECTIONS_COMPOSER = {"levels": 0, "spread": 0.1, "leak": 1e-5, "denoise": 0.0}


def migrated(document: Mapping[str, Any], version: int | None) -> dict[str, Any]:
    """A file's keys in today's terms. A file that states no format may be of any."""
    surface: dict[str, Any] = _without_scientific(dict(document))
    if version != 1:
        return surface if version is None else dict(document)
    if surface.get("extends") == "stack":
        return surface | {"extends": "auto"}
    sections = surface | _on_sections(document)
    if sections == surface:
        return surface
    own = {key: surface[key] for key in ("name", "description") if key in surface}
    return own | {"choices": {"surface": surface, "sections": sections}}


def successors(name: str) -> tuple[str, ...]:
    """The names of the recipes that do today what this one of format 1 did."""
    return ("stack", "sections") if name == "stack" else (name,)


def _on_sections(document: Mapping[str, Any]) -> dict[str, Any]:
    """The slots of a recipe of format 1 that acted otherwise on optical sections, as they acted."""
    slots: dict[str, Any] = {}
    if unary := _named(document.get("unary"), "reblur", "spill"):
        slots["unary"] = unary | SECTIONS_UNARY
    if (composer := _named(document.get("composer"), "pyramid")) and not composer.get("scientific"):
        slots["composer"] = composer | SECTIONS_COMPOSER
    if isinstance(steps := document.get("prepare"), list):
        idle = [
            each
            for each in steps
            if (own := _named(each, "exposure")) and not own.get("scientific")
        ]
        slots["prepare"] = [each for each in steps if each not in idle]
    return dict(_without_scientific(slots))


def _named(spec: Any, *names: str) -> dict[str, Any]:
    """The table of a built-in component of one of these names, or else an empty one."""
    table = dict(spec) if isinstance(spec, Mapping) else {"name": spec}
    return table if table.get("name") in names and ORIGIN not in table else {}


def _without_scientific(document: dict[str, Any]) -> dict[str, Any]:
    """`exposure` and `pyramid` had this parameter. They now always act as they did with it."""

    def cleaned(spec: Any) -> Any:
        if isinstance(spec, list):
            return list(map(cleaned, spec))
        if not isinstance(spec, Mapping) or (
            "name" in spec and not _named(spec, "exposure", "pyramid")
        ):
            return spec
        return {key: cleaned(value) for key, value in spec.items() if key != "scientific"}

    return document | {
        slot: cleaned(document[slot]) for slot in ("prepare", "composer") if slot in document
    }


def migrated_unary(spec: Any, held: Component) -> Any:
    """A file's value for the slot `unary`, in today's terms. A nameless table adjusts `held`."""
    if spec == "spill":
        return "reblur"
    if not isinstance(spec, Mapping) or ORIGIN in spec:
        return spec
    table = dict(spec)
    if "name" in table:
        if table["name"] != "spill":
            return spec
        table["name"] = "reblur"
    elif held.name != "reblur":
        return spec
    elif isinstance(table.get("spill"), Mapping):
        table |= table.pop("spill")
    if isinstance(table.get("charge"), int | float):
        table["strength"] = STRENGTH_PER_CHARGE * table.pop("charge")
    return table
