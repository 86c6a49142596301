"""Results go to standard output; errors and warnings to standard error."""

import io
import logging
import os
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import TypeAlias

import click

from pgm.drawing.output import Drawing
from pgm.drawing.web_page import WebPage
from pgm.results.display import FileText, Result, json_number
from pgm.shell.progress import clear_progress
from pgm.storage.writing import write_whole
from pgm.text.errors import Error, InputWarning, plural, printable, printable_lines
from pgm.text.symbols import PLAIN_SYMBOLS

Answer: TypeAlias = Result | Drawing | WebPage
"""What a command can return."""

OUT_OF_MEMORY = Error("this machine ran out of memory. Set a lower budget with --memory.")
MAX_LINES = 200
"""The most lines that one command prints at a terminal."""

_last_long_output: list[str] = []  # the lines of the last output that was cut short


def say(text: str) -> None:
    """Print to standard output."""
    clear_progress()
    # The stream is named, or click would write UTF-8 to an ASCII terminal.
    click.echo(text, sys.stdout)


def note(text: str) -> None:
    """Tell the user something that is not a result, on standard error.

    Parameters
    ----------
    text : str
        The remark. Characters that could steer a terminal are escaped.

    Examples
    --------
    >>> note("The graph implies no independence.")
    """
    clear_progress()
    click.echo(printable_lines(text), sys.stderr)


def show(answers: Iterable[Answer], *, as_json: bool, in_repl: bool) -> None:
    """Print each answer as it comes. At a terminal, long output is cut short."""
    lines: list[str] = []
    for answer in answers:
        if as_json and not isinstance(answer, Drawing | WebPage):
            import json

            say(json.dumps(answer.to_json(), allow_nan=False, default=_as_json))
        elif isinstance(answer, FileText) and not sys.stdout.isatty():
            emit([answer.contents()], None)
        elif not sys.stdout.isatty():
            say(str(answer))
        else:
            shown = len(lines)
            lines += str(answer).split("\n")
            if shown < MAX_LINES:
                say("\n".join(lines[shown:MAX_LINES]))
    if len(lines) > MAX_LINES:
        _last_long_output[:] = lines
        mend = "Type more" if in_repl else "Pipe this to a pager or a file"
        say(f"… and {plural(len(lines) - MAX_LINES, 'more line')}. {mend} to see it all.")


def _as_json(value: object) -> object:
    """Return a plug-in's fraction or NumPy number in a form that JSON has."""
    if isinstance(value, Fraction | Decimal):
        return json_number(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise Error(f"this result holds a {type(value).__name__}, which JSON cannot.")


def page_last() -> None:
    """Page through all of the last output that was cut short."""
    if not _last_long_output:
        raise Error("no output has been cut short.")
    click.echo_via_pager("\n".join(_last_long_output))


def emit(chunks: Iterable[str], path: Path | None) -> None:
    r"""Stream text that may be too long to hold, to a file or to standard output.

    Parameters
    ----------
    chunks : iterable of str
        The pieces of the text, with their own line ends.
    path : pathlib.Path or None
        The file, which is written whole or not at all. None or "-" is standard output, where
        characters that could steer a terminal are escaped. A pipe gets UTF-8, as a file does.

    Examples
    --------
    >>> emit(["A,B\n", "T,F\n"], None)
    A,B
    T,F
    """
    if path is not None and os.fspath(path) != "-":
        write_whole(path, chunks)
        return
    for chunk in chunks:
        text = printable_lines(chunk)
        if sys.stdout.isatty():
            clear_progress()
        if sys.stdout.isatty() or not hasattr(sys.stdout, "buffer"):
            click.echo(text, sys.stdout, nl=False)
        else:
            click.echo(text.encode(), sys.stdout, nl=False)


def complain(error: Error, label: str = "error", where: str = "") -> None:
    """Print each of an error's faults on standard error, for a command that goes on after it.

    Parameters
    ----------
    error : pgm.Error
        What went wrong.
    label : str, default "error"
        The word that comes before each message.
    where : str, optional
        What goes before a fault that has no file of its own, such as a script's name and line.

    Examples
    --------
    >>> complain(Error("this file holds no model."))
    """
    clear_progress()
    label = f"{label}:" if os.environ.get("NO_COLOR") else click.style(f"{label}:", "red")
    for problem in error.problems:
        has_file = problem.place is not None and problem.place.source.name is not None
        prefix = "" if has_file else printable(where)
        click.echo(prefix + problem.describe(f"{label} "), sys.stderr)


class _Notes(logging.Handler):
    """Prints what the engine logs, as notes."""

    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Show warnings as one line each, with no Python source."""
    logger, handler = logging.getLogger("pgm"), _Notes()
    logger.addHandler(handler)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", InputWarning)
            warnings.showwarning = lambda message, *_, **__: note(f"warning: {message}")
            yield
    finally:
        logger.removeHandler(handler)


def use_plain_symbols() -> None:
    """Write in ASCII any of our symbols that the terminal lacks, and escape other such text."""
    if sys.stdout is None:  # It is closed, or there is no console.
        sys.stdout = open(os.devnull, "w")  # noqa: SIM115 (for as long as the program runs)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=PLAIN_SYMBOLS)
