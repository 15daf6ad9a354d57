"""The ways in which papers score results against the truth."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from fusekit.errors import RecipeError, suggest


class Protocol(NamedTuple):
    """By default, images are scored as they are."""

    name: str | None = None
    # For the title of a table.
    summary: str = ""
    # Whether every image is first reduced to its luma, in 8 bits.
    gray: bool = False
    # By metric: what it gets in place of its defaults.
    parameters: Mapping[str, Mapping[str, Any]] = {}


PROTOCOLS = {
    "gray": Protocol("gray", "in gray", gray=True),
    "stackmff": Protocol(
        "stackmff",
        "in gray, with SSIM on 7×7 uniform windows, as StackMFF does",
        gray=True,
        parameters={"ssim": {"window": "uniform"}},
    ),
}


def protocol_named(name: str | None) -> Protocol:
    if name is None:
        return Protocol()
    if name.lower() not in PROTOCOLS:
        raise RecipeError(f"Unknown protocol '{name}'. {suggest(name, PROTOCOLS)}")
    return PROTOCOLS[name.lower()]
