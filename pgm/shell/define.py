"""What every command is made from. A command returns its results, and is told nothing of where."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import click

from pgm import api
from pgm.errors import Error
from pgm.model import Model
from pgm.results.display import Result
from pgm.shell.output import show

Action = Callable[..., Result | Iterator[Result] | None]

CURRENT = "\0"
"""Stands for the REPL's model, in the place of a path."""

COMMANDS: dict[str, click.Command] = {}


class _ModelType(click.ParamType[Model, str]):
    name = "model"

    def convert(
        self, value: str, param: click.Parameter | None, ctx: click.Context | None
    ) -> Model:
        if value == CURRENT and ctx is not None:
            current: Callable[[], Model] = ctx.obj
            return current()
        return api.load(value)


def _memory(_: click.Context, __: click.Parameter, value: str | None) -> int | None:
    try:
        return None if value is None else api.size(value)
    except Error as error:
        raise click.BadParameter(error.message) from None


model_argument = click.argument("model", type=_ModelType())
given_option = click.option(
    "--given",
    metavar="EVIDENCE",
    multiple=True,
    callback=lambda _, __, parts: ", ".join(part for part in parts if part.strip()),
    help="What is known, as in 'Wet=F, not Rains'.",
)
exact_option = click.option("--exact", is_flag=True, help="Compute in fractions.")
memory_option = click.option(
    "--memory",
    metavar="SIZE",
    callback=_memory,
    help="What a job's tables may take.  [default: 4G]",
)


def command(name: str) -> Callable[[Action], click.Command]:
    """Register a command. It gains `--json`, and runs within the limits that its options set."""

    def register(action: Action) -> click.Command:
        @functools.wraps(action)
        def run(*, as_json: bool, memory: int | None = None, **arguments: Any) -> None:
            with api.limits(memory=memory):
                results = action(**arguments)
                for result in [results] if isinstance(results, Result) else results or ():
                    show(result, as_json=as_json)

        made = click.command(name)(run)
        made.params.append(click.Option(["--json", "as_json"], is_flag=True, help="Print JSON."))
        COMMANDS[name] = made
        return made

    return register
