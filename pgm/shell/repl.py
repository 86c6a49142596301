"""The REPL: each entry is a query, a command or a model statement."""

import io
import re
import sys
from collections.abc import Iterable
from pathlib import Path

import click

from pgm.errors import Error, Source, nearest, plural
from pgm.language.queries import read_query
from pgm.language.statements import read_statements
from pgm.shell.define import CURRENT, is_query
from pgm.shell.lines import Entry, entries, is_row, is_statement, split_command, without_comment
from pgm.shell.output import OUT_OF_MEMORY, complain
from pgm.shell.registry import all_commands
from pgm.shell.workspace import Workspace

_QUERY_WITH_OPTIONS = re.compile(r"\s*P\((?:[^()]|\([^()]*\))*\)(\s+--|\s*\|)")

_INTRODUCTION = """\
Type a query, a model statement or a command.

  P(Rains | Wet=F)      a query
  P(Rains) = 0.7        a statement, which extends the model or replaces a part of it
  marginals | Wet=F     a command; what follows the bar is evidence
"""


class Repl:
    def __init__(self) -> None:
        self.workspace = Workspace()
        self.commands = {**all_commands(), **self._own_commands()}
        self.ended = False
        self._waiting: Error | None = None

    def feed(self, lines: Iterable[str]) -> bool:
        """Carry out every entry, and say whether they all went well."""
        fine = True
        for entry in entries(lines):
            try:
                self.execute(entry)
            except Error as error:
                complain(error)
                fine = False
            except MemoryError:
                complain(OUT_OF_MEMORY)
                fine = False
            except click.ClickException as error:
                complain(Error(error.format_message()))
                fine = False
            except click.exceptions.Exit as ended:
                fine &= ended.exit_code == 0
            if self.ended:
                break
        if self._waiting is not None:
            complain(self._waiting, "waiting")
            click.echo(
                "The model is incomplete until that is mended; undo takes it back.", err=True
            )
            fine, self._waiting = False, None
        return fine

    def execute(self, entry: Entry) -> None:
        text = entry.text.rstrip()
        first = re.match(r"\s*([\w-]*)", text)[1]  # type: ignore[index]
        try:
            read_query(text)
        except Error:
            if first in self.commands:
                self._command(*split_command(text))
            elif _QUERY_WITH_OPTIONS.match(text):
                self._command(*split_command(f"ask {text}"))
            elif is_statement(text) and (first != "P" or re.search(r"\)\s*=|\)[^)]*:", text)):
                statements = read_statements(Source(text, None, entry.line))
                self._waiting = self.workspace.extend(statements)
            elif is_row(text):
                raise Error(
                    "this row has no table. End the line before with =, as in P(B | A) ="
                ) from None
            elif "(" in text or is_query(text):
                raise
            else:
                raise self._no_command(first or text.strip()) from None
        else:
            self._command(["ask", "--", without_comment(text)], "")

    def _no_command(self, word: str) -> Error:
        guess = nearest(word, self.commands)
        mend = (
            f"Did you mean {guess}?" if guess else "A query is written P(…); help lists the rest."
        )
        return Error(f"no command named {word}. {mend}")

    def _command(self, words: list[str], evidence: str) -> None:
        name, *arguments = words
        command = self.commands.get(name)
        if command is None:
            raise self._no_command(name)
        if "--help" in arguments:
            click.echo(self._help(name))
            return
        takes = [parameter.name for parameter in command.params]
        if evidence and "given" not in takes:
            raise Error(f"{name} takes no evidence.")
        current = "model" in takes or ("subject" in takes and not self.workspace.is_empty)
        front = [CURRENT] * current + ["--given", evidence] * bool(evidence)
        with command.make_context(name, [*front, *arguments], obj=self.workspace.model) as context:
            command.invoke(context)

    def load(self, name: str | Path) -> None:
        discarded = self.workspace.changes
        model, self._waiting = self.workspace.load(name), None
        note = (
            f" It replaces the model that had {plural(discarded, 'change')}." if discarded else ""
        )
        count = plural(len(model.variables), "variable")
        click.echo(f"Loaded {self.workspace.name}: {count}.{note}", err=True)

    def _own_commands(self) -> dict[str, click.Command]:
        group = click.Group()

        @group.command()
        @click.argument("path", metavar="MODEL")
        def load(path: str) -> None:
            """Make a file or a bundled model the current one.

            Example: load rusty_robot
            """
            self.load(path.strip('"'))

        @group.command()
        def reload() -> None:
            """Read the current model's file again."""
            if self.workspace.path is None:
                raise Error("no file is loaded.")
            self.load(self.workspace.path)

        @group.command()
        def undo() -> None:
            """Take back the last model statement."""
            self.workspace.undo()
            self._waiting = None

        @group.command("help")
        @click.argument("name", metavar="[COMMAND]", required=False)
        def help_(name: str | None) -> None:
            """List the commands, or explain one."""
            click.echo(self._help(name))

        @group.command("quit")
        def quit_() -> None:
            """Leave. So do exit and Ctrl-D."""
            self.ended = True

        return {**group.commands, "exit": quit_}

    def _help(self, name: str | None) -> str:
        if name is None:
            listed = {command.name: command for command in self.commands.values()}
            lines = (f"  {key:<16}{c.get_short_help_str(80)}" for key, c in listed.items())
            return "\n".join([_INTRODUCTION, *lines])
        if name not in self.commands:
            raise self._no_command(name)
        text = self.commands[name].get_help(click.Context(self.commands[name], info_name=name))
        # The model is the current one here, so it leaves the usage and the example.
        if any(parameter.name in ("model", "subject") for parameter in self.commands[name].params):
            text = re.sub(rf" \[?MODEL\b\]?(?!\|)|MODEL\||(?<=pgm {name}) \S+", "", text, count=2)
        return text.replace("Example: pgm ", "Example: ")


def converse(model: str | None) -> bool:
    """Run the REPL to its end. Returns False if piped input held an error."""
    repl = Repl()
    if model is not None:
        repl.workspace.load(model)
    if sys.stdin is None:  # it was closed, so there is nothing to read
        return True
    if not sys.stdin.isatty():
        if isinstance(sys.stdin, io.TextIOWrapper):
            sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")
        return repl.feed(sys.stdin)
    from pgm.shell.terminal import typed

    for text in typed(repl.workspace):
        try:
            repl.feed(text.split("\n"))
        except KeyboardInterrupt:
            click.echo("\nStopped.", err=True)
        if repl.ended:
            break
    return True
