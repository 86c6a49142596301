"""The `pgm` program."""

import io
import sys
from typing import Any

import click

from pgm.errors import Error
from pgm.shell import commands, pictures, reasoning  # noqa: F401 (registers them)
from pgm.shell.define import COMMANDS
from pgm.shell.output import OUT_OF_MEMORY, complain, plain_warnings


class _Program(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            with plain_warnings():
                return super().invoke(ctx)
        except Error as error:
            complain(error)
        except MemoryError:
            complain(OUT_OF_MEMORY)
        except KeyboardInterrupt:
            ctx.exit(130)
        raise click.exceptions.Exit(1)


@click.group(
    "pgm",
    cls=_Program,
    commands=dict(COMMANDS),
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="pgm-dsl")
@click.pass_context
def program(ctx: click.Context) -> None:
    """Write a probabilistic graphical model, ask a question, get the exact answer.

    MODEL is a file or the name of a bundled model. With no command, pgm starts the REPL.
    """
    if ctx.invoked_subcommand is None:
        ctx.invoke(repl)


@program.command()
@click.argument("model", required=False)
@click.pass_context
def repl(ctx: click.Context, model: str | None) -> None:
    """Type queries, commands and model statements, or pipe them in.

    Example: pgm repl rusty_robot
    """
    from pgm.shell.repl import converse

    ctx.exit(0 if converse(model) else 1)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    program(prog_name="pgm")
