"""The commands that make sense only in the REPL and in scripts."""

from collections.abc import Callable
from pathlib import Path

import click

from pgm.editing.opening import Let
from pgm.results.display import columns
from pgm.shell.commands.inputs.options import let_option, script_options
from pgm.shell.output import note, page_last, say
from pgm.shell.repl.expecting import RunLine, check
from pgm.shell.repl.help import explained, overview
from pgm.shell.repl.session import Session
from pgm.text.errors import Error, plural

_group = click.Group()

WHOLE_LINE = ("observe", "expect")
"""The commands whose one argument is the rest of the line."""


def _load(session: Session, name: str | Path | None, let: Let | None = None) -> None:
    """Load a model, or with no name start an empty one, and say what is left behind."""
    workspace = session.workspace
    unsaved, before = workspace.changes, workspace.path
    if name is None:
        workspace.clear()
    else:
        model = session.load(name, let)
        count = plural(len(model.series or model.variables), "variable")
        note(f"Loaded {workspace.name}: {count}{' a step' if model.series else ''}.")
    session.waiting = None
    if unsaved:
        note(f"The model before had {plural(unsaved, 'unsaved change')}; undo brings it back.")
    if name is None or workspace.path != before:
        session.drop_facts(session.facts)


@_group.command()
@click.argument("path", metavar="MODEL")
@let_option
@click.pass_obj
def load(session: Session, path: str, let: Let) -> None:
    """Make a file or a bundled model the current one. Edits to the file are picked up.

    Example: load rusty_robot
    """
    _load(session, path, let)


@_group.command()
@click.pass_obj
def new(session: Session) -> None:
    """Start an empty model.

    Example: new
    """
    _load(session, None)


@_group.command()
@click.pass_obj
def reload(session: Session) -> None:
    """Go back to the model as its file has it.

    Example: reload
    """
    if session.workspace.path is None:
        raise Error("no file is loaded.")
    _load(session, session.workspace.path)


@_group.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path), required=False)
@click.pass_obj
def save(session: Session, file: Path | None) -> None:
    """Write the model in the format that the file's name asks for.

    In a .bn file only the statements that were changed are written anew. All else stays as it was.

    Example: save my_robot.bn
    """
    path, backup = session.workspace.save(file)
    note(f"Wrote {file or path}." + (f" What it held is in {backup.name}." if backup else ""))


@_group.command()
@click.pass_obj
def undo(session: Session) -> None:
    """Take back the last change to the model.

    Example: undo
    """
    note(f"Took back: {session.workspace.undo()}")
    session.waiting = None


@_group.command(context_settings={"ignore_unknown_options": True})
@click.argument("evidence", required=False)
@click.pass_obj
def observe(session: Session, evidence: str | None) -> None:
    """Add to the evidence that every query is given, or list it.

    Example: observe Wet=F, Outside
    """
    if evidence:
        session.observe(evidence)
    else:
        say(session.in_view or "Nothing is observed.")


@_group.command()
@click.argument("names", metavar="[VAR]...", nargs=-1)
@click.pass_obj
def forget(session: Session, names: tuple[str, ...]) -> None:
    """Drop the evidence about some variables, or all of it.

    Example: forget Wet
    """
    session.forget(names)


@_group.command("set", context_settings={"ignore_unknown_options": True})
@click.argument("words", metavar="[SETTING [VALUE]]", nargs=-1)
@click.pass_obj
def set_(session: Session, words: tuple[str, ...]) -> None:
    """Change a setting; or with none, list them.

    They are exact (on or off), digits (1 to 15), seed (a number, or off) and memory (as in 512M).

    Example: set exact on
    """
    if parts := " ".join(words).replace("=", " ").split(maxsplit=1):
        session.set(parts[0], " ".join(parts[1:]))
        return
    settings = session.settings | {"memory": session.settings["memory"] or "the default"}
    shown = {"True": "on", "False": "off", "None": "off"}
    rows = [[name, shown.get(str(value), str(value))] for name, value in settings.items()]
    say("\n".join(columns(rows)))


@_group.command()
def more() -> None:
    """Page through all of the last output that was cut short.

    Example: more
    """
    page_last()


@_group.command("help", context_settings={"ignore_unknown_options": True})
@click.argument("name", metavar="[COMMAND|TOPIC|WORD]", required=False)
@click.pass_obj
def help_(session: Session, name: str | None) -> None:
    """List the commands, or explain one.

    For an option or one of its choices, such as bp, it lists the commands that take it.

    Example: help language
    """
    say(overview(session.commands) if name is None else explained(name, session.commands))


@_group.command("quit")
@click.pass_obj
def quit_(session: Session) -> None:
    """Leave. So do exit and Ctrl-D.

    Example: quit
    """
    session.ended = True


def session_commands(
    run_line: RunLine, run_script: Callable[..., bool]
) -> dict[str, click.Command]:
    """Return all these commands by name. Two of them run other lines, by the functions given.

    `run_script` takes a script's name, `echo` and `let`, and says whether the script went well.
    """

    @click.command(context_settings={"ignore_unknown_options": True})
    @click.argument("claim", metavar="QUERY == VALUE")
    def expect(claim: str) -> None:
        """Check an answer, so that a script can be an answer key.

        A fraction or an integer must be exact, and a decimal right to the digits written, or within
        a margin: 0.66 +- 0.01. A table takes a list, or its states by name: {T: 0.7, F: 0.3}. A
        verdict takes its kind. For the query may stand count, or FIELD of COMMAND, which is a field
        of that command's JSON.

        Example: expect P(Rains=T | Wet=F) == 259/394
        """
        check(claim, run_line)

    @click.command()
    @script_options
    def run(script: str, echo: bool, let: Let) -> None:
        """Run a file of lines as if they were typed here.

        It stops at the first error.

        Example: run graphical_models --echo
        """
        if not run_script(script, echo=echo, let=let):
            raise click.exceptions.Exit(1)

    return {**_group.commands, "expect": expect, "run": run, "exit": quit_}
