"""The `fusekit` command, and its subcommands."""

from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from fusekit import __version__

# The module in this package, and the function in it, of each command.
_COMMANDS = {
    "run": ("run", "run"),
    "edit": ("edit", "edit"),
    "batch": ("batch", "batch"),
    "watch": ("watch", "watch"),
    "shortcut": ("shortcut", "shortcut"),
    "bench": ("bench", "bench"),
    "fit": ("fit", "fit"),
    "score": ("score", "score"),
    "solve": ("solve", "solve"),
    "list": ("listing", "list_components"),
    "learn-ica": ("learn_ica", "learn_ica"),
    "learn-patterns": ("learn_patterns", "learn_patterns"),
}


class _Commands(TyperGroup):
    """Imports only the command that is asked for."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        # An unknown name gets its suggestions from all of them.
        for name in [cmd_name] if cmd_name in _COMMANDS else _COMMANDS:
            self.commands[name] = _load(name)
        return self.commands.get(cmd_name)


def _load(name: str) -> Any:
    from fusekit.cli.terminal import reporting

    module, function = _COMMANDS[name]
    alone = typer.Typer(add_completion=False, rich_markup_mode=None)
    alone.command(name)(reporting(getattr(import_module(f"fusekit.cli.{module}"), function)))
    return typer.main.get_command(alone)


app = typer.Typer(
    cls=_Commands,
    help="Fuse differently focused photographs into one sharp image.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback(invoke_without_command=True)
def _options(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if version:
        print(f"fusekit {__version__}")
        raise typer.Exit
