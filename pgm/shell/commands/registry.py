"""Every command: those that are built in, and those that plug-ins register."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module

import click

from pgm.shell.commands.define import COMMANDS, LATER, Command
from pgm.shell.output import note

_MODULES = (
    "questions",
    "models",
    "reasoning",
    "pictures",
    "learning",
    "sequences",
    "discovery",
    "causes",
    "decisions",
    "marking",
)
"""The modules of the built-in commands, with the most used first."""


def built_in_commands() -> Iterator[tuple[str, click.Command]]:
    """Yield each built-in command with its name, and import its module only on reaching it."""
    for module in _MODULES:
        for value in vars(import_module(f"pgm.shell.commands.{module}")).values():
            if isinstance(value, Command):
                yield str(value.name), value


def find_command(name: str) -> click.Command | None:
    """Find a command, and import no more than it takes to find it, to keep start-up short."""
    found = (command for its_name, command in built_in_commands() if its_name == name)
    return (None if name in LATER else next(found, None)) or all_commands().get(name)


def all_commands() -> dict[str, click.Command]:
    """Return every command by name. A plug-in cannot replace one of the first release."""
    built_in = dict(built_in_commands())
    _load_plug_ins()
    return built_in | COMMANDS | {name: built_in[name] for name in built_in.keys() - LATER}


@cache
def _load_plug_ins() -> None:
    from importlib.metadata import entry_points

    for entry in sorted(entry_points(group="pgm.plugins"), key=lambda entry: entry.name):
        try:
            entry.load()
        except (Exception, SystemExit) as error:
            cause = f"{type(error).__name__}: {error}"
            note(f"warning: the plug-in {entry.name} is broken ({cause}).")
