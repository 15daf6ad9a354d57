"""The tables of docs/reference that come from the code: `reference TABLE`.

A test fails while a page differs from them. `python -m benchmarks reference` brings it up to date.
"""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import typer

from fusekit.cli.commands import app
from fusekit.cli.listing import brief
from fusekit.recipes.catalogue import catalogue
from fusekit.registry.discovery import OWN_PACKAGE, installed

# The heading of each kind of component, and where a user names one.
KINDS = {
    "step": ("Steps", "The slot `prepare`"),
    "estimator": ("Estimators", "The slot `activity`"),
    "unary": ("Unary builders", "The slot `unary`"),
    "prior": ("Priors", "The slot `prior`"),
    "solver": ("Solvers", "The slot `solver`"),
    "composer": ("Composers", "The slot `composer`"),
    "method": ("Methods", "The slot `method`"),
    "problem": ("Problems", "`bench --problem`"),
}
# The commands whose common options are listed once.
FUSING = ("run", "batch", "watch", "edit")


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(row) + " |" for row in [headings, *rows]]
    return "\n".join([lines[0], "|---" * len(headings) + "|", *lines[1:]])


def built_in(kind: str) -> list[dict[str, Any]]:
    return [record for record in catalogue(kind) if record["package"] == OWN_PACKAGE]


def option_row(option: Any) -> tuple[str, str]:
    """A bar between choices would end the cell."""
    names = [*option.opts, *option.secondary_opts] if option.param_type_name == "option" else []
    values = option.metavar.split("|") if option.metavar else []
    words = [", ".join(f"`{name}`" for name in names), " or ".join(f"`{each}`" for each in values)]
    text = option.help or ""
    if option.required:
        text += " Required."
    elif option.default is not None and option.default is not False and "Default" not in text:
        text += f" Default: {option.opts[0] if option.default is True else option.default}."
    if option.multiple:
        text += " May be repeated."
    return " ".join(filter(None, words)) or f"`{option.name.upper()}`", text.replace("|", "\\|")


def commands() -> Iterator[str]:
    group: Any = typer.main.get_command(app)
    found = {name: group.get_command(None, name) for name in group.list_commands(None)}
    rows = {name: list(map(option_row, command.params)) for name, command in found.items()}
    users = Counter(row for name in FUSING for row in rows[name])
    common = [row for row, count in users.items() if count == len(FUSING)]
    for name, command in found.items():
        more = " It also takes the [common options](#common-options)." * (name in FUSING)
        yield f"## {name}\n\n{command.help}{more}"
        if own := [row for row in rows[name] if name not in FUSING or row not in common]:
            yield table(["Option", "Meaning"], own)
    yield f"## Common options\n\nThese belong to {', '.join(f'`{name}`' for name in FUSING)}."
    yield table(["Option", "Meaning"], common)


def parameter_text(parameter: dict[str, Any]) -> str:
    choices = ", ".join(f"`{each}`" for each in parameter["choices"] or ())
    text = f"`{parameter['name']}` = {brief(parameter['default']).replace('+', ', ')}: "
    return text + parameter["help"] + (f" One of {choices}." if choices else "")


def components() -> Iterator[str]:
    for kind, (heading, place) in KINDS.items():
        yield f"## {heading}\n\n{place} takes these."
        rows = [
            (
                f"`{each['name']}`",
                each["summary"],
                "<br>".join(map(parameter_text, each["parameters"])),
            )
            for each in built_in(kind)
        ]
        yield table(["Name", "Does", "Parameters"], rows)


def recipes() -> Iterator[str]:
    def slots(recipe: dict[str, Any]) -> str:
        held = {slot: brief(value) for slot, value in recipe["slots"].items()}
        return " ".join(f"`{slot}={names}`" for slot, names in held.items() if names != "none")

    rows = [(f"`{each['name']}`", each["summary"], slots(each)) for each in built_in("recipe")]
    yield table(["Recipe", "Is", "Slots"], rows)


def formats() -> Iterator[str]:
    def suffixes(kind: str, name: str) -> str:
        entry = installed().entries[kind].get(name)
        return " ".join(f"`{suffix}`" for suffix in entry.offer.suffixes) if entry else "No"

    # Where a format has both, the reader describes it.
    found = {each["name"]: each["summary"] for each in built_in("writer") + built_in("reader")}
    rows = [
        (f"`{name}`", summary, suffixes("reader", name), suffixes("writer", name))
        for name, summary in sorted(found.items())
    ]
    yield table(["Name", "Is", "Read", "Written"], rows)


TABLES = {make.__name__: make for make in (commands, components, recipes, formats)}


def text(name: str) -> str:
    return "\n\n".join(TABLES[name]())


if __name__ == "__main__":
    print(text(sys.argv[1]))
