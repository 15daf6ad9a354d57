"""Options that several commands share."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from fusekit.errors import RecipeError
from fusekit.prepare import Step
from fusekit.prepare.align import Align
from fusekit.prepare.crop import Crop
from fusekit.prepare.order import Order
from fusekit.recipes.dust import with_dust_map
from fusekit.recipes.recipe import DEFAULT_RECIPE, Recipe
from fusekit.recipes.specs import updated


def _checked_bits(bits: int | None) -> int | None:
    if bits not in (None, 16):
        raise typer.BadParameter("it takes only 16. For 8 bits, write a .jpg.")
    return bits


JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
OverwriteFlag = Annotated[
    bool, typer.Option("--overwrite", help="Replace earlier results, but never an original.")
]
SolverOption = Annotated[
    str | None, typer.Option("--solver", metavar="NAME", help="See `fusekit list solvers`.")
]
SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="SLOT.PARAM=VALUE",
        help="Change a parameter, or with SLOT=NAME a component.",
    ),
]
BitsOption = Annotated[
    int | None,
    typer.Option(
        metavar="16", callback=_checked_bits, help="Save the blend of 8-bit frames in 16 bits."
    ),
]
NoiseOption = Annotated[
    str | None,
    typer.Option(
        "--noise",
        metavar="SIGMA|auto",
        help="The noise's standard deviation, in the frames' own values.",
    ),
]
NoEditsFlag = Annotated[
    bool, typer.Option("--no-edits", help="Leave out the edits that lie beside the frames.")
]
PrivateExifFlag = Annotated[
    bool,
    typer.Option(
        "--private-exif", help="Also copy the GPS position, serial numbers, places and names."
    ),
]


def split_setting(setting: str) -> tuple[str, str]:
    key, equals, value = setting.partition("=")
    if not equals:
        raise RecipeError(f"--set takes SLOT.PARAM=VALUE, but got '{setting}'.")
    return key.strip(), value.strip()


@dataclass(frozen=True)
class Stacking:
    """How a stack is read and fused. Each field is an option of `run`, `batch` and `edit`."""

    recipe: Annotated[
        str,
        typer.Option(
            "--recipe", metavar="NAME|FILE", help="The method; see `fusekit list recipes`."
        ),
    ] = DEFAULT_RECIPE
    solver: SolverOption = None
    settings: SetOption = None
    noise: NoiseOption = None
    nearest: Annotated[
        str | None,
        typer.Option(
            metavar="first|last", help="The end of the stack that is nearest to the camera."
        ),
    ] = None
    align: Annotated[
        bool, typer.Option("--align", help="Align optical sections too, which changes values.")
    ] = False
    no_align: Annotated[
        bool,
        typer.Option("--no-align", help="Take the frames as registered."),
    ] = False
    order: Annotated[
        str | None,
        typer.Option(
            metavar="HOW",
            help="auto (by name, checked by content), name, given, time, distance or reversed.",
        ),
    ] = None
    reverse: Annotated[
        bool,
        typer.Option("--reverse", help="Reverse the order of the frames."),
    ] = False
    frame_range: Annotated[
        str | None,
        typer.Option(
            "--range", metavar="A:B", help="Fuse only frames A to B, both included, from 0."
        ),
    ] = None
    background: Annotated[
        str | None,
        typer.Option(
            metavar="FRAME",
            help="Take whatever is never sharp from this frame: a name, a number, first or last.",
        ),
    ] = None
    dust_map: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Remove the dust that this shot of a blank wall shows."),
    ] = None
    crop: Annotated[
        bool, typer.Option("--crop", help="Keep only what every aligned frame shows.")
    ] = False
    perspective: Annotated[
        bool, typer.Option("--perspective", help="Align with no local flow.")
    ] = False
    max_memory: Annotated[
        str | None,
        typer.Option(
            metavar="SIZE", help="The memory budget of one stack, such as 1.5GB. Default: 2GB."
        ),
    ] = None
    channel: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|N", help="The one channel that decides the labels; N is from 0."
        ),
    ] = None
    per_channel: Annotated[
        list[str] | None,
        typer.Option(metavar="CHANNEL=RECIPE", help="Fuse a channel by a recipe of its own."),
    ] = None
    delta_z: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="Take the maximum within N sections of the surface."),
    ] = None
    pattern: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="What file names mean, as in '{well}_{channel}_z{z}'."),
    ] = None
    time_as_focus: Annotated[
        bool,
        typer.Option("--time-as-focus", help="Fuse the time points of a file that has no Z axis."),
    ] = False

    def resolved_recipe(self) -> Recipe:
        """The recipe that the options describe together."""
        if self.no_align and (self.crop or self.perspective):
            raise RecipeError("--crop and --perspective are part of alignment; drop --no-align.")
        if self.no_align and self.align:
            raise RecipeError("Give either --align or --no-align.")
        if self.nearest not in (None, "first", "last"):
            raise RecipeError(f"--nearest takes first or last, but got '{self.nearest}'.")
        recipe = Recipe.load(self.recipe)
        # The subject chooses among the recipes that all other settings change.
        for key, value in map(split_setting, self.settings or ()):
            recipe = recipe.set(key, value) if key == "subject" else recipe
        return recipe.each(self._changed)

    def _changed(self, recipe: Recipe) -> Recipe:
        if self.nearest is not None:
            recipe = recipe.replace(nearest=self.nearest)
        if self.solver is not None:
            recipe = recipe.replace(solver=self.solver)
        if self.noise is not None:
            recipe = recipe.replace(noise=self.noise)
        if self.max_memory is not None:
            recipe = recipe.replace(max_memory=self.max_memory)
        if self.frame_range is not None:
            recipe = recipe.replace(range=self.frame_range)
        if self.background is not None:
            recipe = recipe.replace(background=self.background)
        if self.per_channel:
            recipe = recipe.replace(channels=dict(recipe.channels) | _by_channel(self.per_channel))
        if self.delta_z is not None:
            recipe = recipe.replace(composer={"name": "slab", "reach": self.delta_z})
        order, reverse = self.order, self.reverse
        if order == "reversed":
            order, reverse = None, True
        # An option goes to the steps that the settings leave, and a setting of its parameter wins.
        changes = [split_setting(setting) for setting in self.settings or ()]
        last = max((at + 1 for at, (key, _) in enumerate(changes) if key == "prepare"), default=0)
        for key, value in changes[:last]:
            recipe = recipe.set(key, value)
        if order:
            recipe = _adjust(recipe, "--order", "orders", Order(), by=order)
        if reverse:
            recipe = _adjust(recipe, "--reverse", "orders", Order(), reverse=True)
        if self.align:
            recipe = _adjust(recipe, "--align", "aligns", Align())
        if self.perspective:
            recipe = _adjust(recipe, "--perspective", "aligns", Align(), motion="perspective")
        if self.crop:
            recipe = _adjust(recipe, "--crop", "aligns", Align())
            if not any(step.crops for step in recipe.prepare):
                recipe = recipe.replace(prepare=[*recipe.prepare, Crop()])
        if self.dust_map is not None:
            recipe = with_dust_map(recipe, self.dust_map)
        for key, value in changes[last:]:
            recipe = recipe.set(key, value, align=not self.no_align)
        blank = Recipe()
        bare = (recipe.unary, recipe.composer) == (blank.unary, blank.composer)
        if bare and not (recipe.activity or recipe.method):
            raise RecipeError(
                f"{self.recipe}: the recipe has no `activity`, so nothing measures sharpness. "
                f'Name one, or begin the file with extends = "{DEFAULT_RECIPE}".'
            )
        return recipe.unaligned() if self.no_align else recipe


def with_stacking(command: Callable[..., None]) -> Callable[..., None]:
    """Put the fields of `Stacking` in the place of the command's parameter `stacking`."""
    signature, shared = inspect.signature(command), inspect.signature(Stacking).parameters

    @wraps(command)
    def gathering(**given: Any) -> None:
        stacking = Stacking(**{name: given.pop(name) for name in shared})
        command(stacking=stacking, **given)

    parameters = [
        each.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for own in signature.parameters.values()
        for each in (shared.values() if own.name == "stacking" else [own])
    ]
    vars(gathering)["__signature__"] = signature.replace(parameters=parameters)
    return gathering


def _by_channel(given: list[str]) -> dict[str, str]:
    for text in given:
        if not all(text.rpartition("=")):
            raise RecipeError(f"--per-channel takes CHANNEL=RECIPE, but got '{text}'.")
    return dict(text.rpartition("=")[::2] for text in given)


def _adjust(recipe: Recipe, option: str, trait: str, default: Step, **parameters: object) -> Recipe:
    """Set parameters of the first step with this trait, adding `default` if there is none."""
    steps = list(recipe.prepare)
    if not any(getattr(step, trait) for step in steps):
        steps.append(default)
    at, step = next((at, step) for at, step in enumerate(steps) if getattr(step, trait))
    if lacking := set(parameters) - set(type(step).model_fields):
        raise RecipeError(f"{option} sets '{min(lacking)}', which the step '{step.name}' lacks.")
    steps[at] = updated(step, parameters)
    return recipe.replace(prepare=steps)
