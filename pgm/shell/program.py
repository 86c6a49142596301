"""The `pgm` program as a group of commands."""

import io
import sys
from typing import Any

import click

from pgm.shell.commands.define import LATER
from pgm.shell.commands.inputs.options import let_option, script_options
from pgm.shell.commands.registry import all_commands, find_command
from pgm.shell.output import OUT_OF_MEMORY, complain, plain_warnings, use_plain_symbols
from pgm.storage.reading import STANDARD_INPUT, note_input, one_command
from pgm.text.errors import Error, nearest


class _Program(click.Group):
    """The group of all commands, which reports our errors without a traceback."""

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in LATER:  # A plug-in keeps its name against a newer door.
            return find_command(cmd_name) or self.commands.get(cmd_name)
        return self.commands.get(cmd_name) or find_command(cmd_name)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*self.commands, *all_commands()})

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from pgm.shell.commands.groups import write_groups

        write_groups(all_commands() | dict(self.commands), formatter)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if self.get_command(ctx, args[0]) is None and (
            guess := nearest(args[0], self.list_commands(ctx))
        ):
            ctx.fail(f"No such command {args[0]!r}. Did you mean {guess}?")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with plain_warnings(), one_command():
                return super().invoke(ctx)
        except Error as error:
            complain(error)
        except MemoryError:
            complain(OUT_OF_MEMORY)
        except BrokenPipeError:  # click ends the program quietly.
            raise
        except OSError as error:  # such as a full disk behind standard output
            complain(Error(f"{error.filename or 'input or output'} failed: {error.strerror}."))
        except KeyboardInterrupt:
            ctx.exit(130)
        raise click.exceptions.Exit(1)


@click.group(
    "pgm",
    cls=_Program,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="pgm-dsl")
@click.pass_context
def program(ctx: click.Context) -> None:
    """Write a probabilistic graphical model, ask a question, get the exact answer.

    MODEL is a file or the name of a bundled model. With no command, pgm starts the REPL.
    pgm COMMAND --help explains a command.
    """
    if ctx.invoked_subcommand is None:
        ctx.invoke(repl, let={})


@program.command()
@click.argument("model", required=False)
@let_option
@click.pass_context
def repl(ctx: click.Context, model: str | None, let: dict[str, str]) -> None:
    """Type queries, commands and statements, or pipe them in.

    Example: pgm repl rusty_robot
    """
    from pgm.shell.repl.loop import Repl

    session = Repl()
    if model is not None:
        session.load(model, let)
    elif let:
        raise Error("--let sets a parameter of a model, and no model is given.")
    if sys.stdin is not None and sys.stdin.isatty():
        from pgm.shell.repl.terminal import converse

        converse(session)
        return
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")
    note_input(STANDARD_INPUT)
    ctx.exit(0 if session.feed(sys.stdin or ()) else 1)


@program.command()
@script_options
@click.pass_context
def run(ctx: click.Context, script: str, echo: bool, let: dict[str, str]) -> None:
    """Run a file of REPL lines, and stop at the first error.

    Example: pgm run graphical_models --echo
    """
    from pgm.shell.repl.loop import Repl

    ctx.exit(0 if Repl().run(script, echo=echo, let=let) else 1)


@program.command()
@click.option("--stdio", is_flag=True, help="Changes nothing. Some editors pass it.")
def lsp(stdio: bool) -> None:
    """Help an editor with .bn files, as a language server.

    The editor starts it, and talks to it on standard input and output.

    Example: pgm lsp --stdio
    """
    try:
        from pgm.shell.server.protocol import serve
    except ImportError as error:
        if not (error.name or "").startswith(("pygls", "lsprotocol")):
            raise
        raise Error("pgm lsp needs pygls 2 or later. Install pgm-dsl[editor].") from None
    serve()


def run_program() -> None:
    """Run the command that the arguments of this process name, and exit."""
    use_plain_symbols()
    # On Windows, click would take the formula ~A for a user's folder, and expand * in a query.
    program(prog_name="pgm", windows_expand_args=False)
