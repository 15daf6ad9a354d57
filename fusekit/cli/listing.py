"""`fusekit list`."""

from itertools import groupby
from typing import Annotated, Any

import typer
from rich.padding import Padding
from rich.text import Text

from fusekit.cli.console import stdout
from fusekit.cli.options import JsonFlag
from fusekit.cli.terminal import print_json
from fusekit.recipes.catalogue import catalogue
from fusekit.registry.discovery import KINDS


def list_components(
    kind: Annotated[str | None, typer.Argument(help=f"One of: {', '.join(KINDS)}.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the installed components and recipes, with their packages and parameters."""
    records = catalogue(kind)
    if as_json:
        print_json(records)
        return
    for each, group in groupby(records, key=lambda record: record["kind"]):
        stdout.print(each, style="bold underline")
        for record in group:
            stdout.print(Text.assemble((f"  {record['name']}", "bold"), f"  ({record['package']})"))
            stdout.print(Padding(_details(record), (0, 0, 0, 6), expand=False))
        stdout.print()


def _details(record: dict[str, Any]) -> Text:
    text = Text(record["summary"])
    for parameter in record["parameters"]:
        choices = f" ({', '.join(map(str, parameter['choices']))})" if parameter["choices"] else ""
        value = " (required)" if parameter["required"] else f"={brief(parameter['default'])}"
        text.append(f"\n{parameter['name']}{value}", "cyan")
        text.append(f"  {parameter['help']}{choices}", "dim")
    if slots := record.get("slots"):
        text.append(
            "\n" + " ".join(f"{slot}={brief(held)}" for slot, held in slots.items()), "cyan"
        )
    return text


def brief(value: Any) -> str:
    if value is None or value == []:
        return "none"
    if isinstance(value, list) and isinstance(value[0], dict):
        return "+".join(map(brief, value))
    return str(value.get("name", value) if isinstance(value, dict) else value)
