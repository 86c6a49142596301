"""The `mark` command."""

from pathlib import Path

import click

from pgm.api.marking.marking import mark
from pgm.results.display import FileText, Report, Result
from pgm.shell.commands.define import command
from pgm.shell.commands.inputs.options import output_option


# `command` would take options called timeout, memory and jobs as limits on the whole run.
@command("mark")
@click.argument("script")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@output_option("Write the marks to a .csv file, with a row for each FILE.", holds="table")
@click.option(
    "--timeout",
    "seconds",
    metavar="SECONDS",
    type=click.FloatRange(0, min_open=True),
    default=10,
    help="The time that each file may take.  [default: 10]",
)
@click.option(
    "--memory",
    "size",
    metavar="SIZE",
    default="1G",
    help="The memory that each file may take.  [default: 1G]",
)
@click.option(
    "--jobs",
    "at_once",
    metavar="N",
    type=click.IntRange(1, 1024),
    help="Mark this many files at once.  [default: one a core, up to 8]",
)
def mark_(
    script: str,
    files: tuple[str, ...],
    output: Path | None,
    seconds: float,
    size: str,
    at_once: int | None,
) -> Result:
    """Run a script's expect lines on each student's file.

    A file that is broken, too slow or too large fails alone, with the reason. If the script loads
    your solution, each file takes its place. Lines that only show or write something are skipped.

    Example: pgm mark key.pgm class/*.bn -o marks.csv
    """
    is_piped = output == Path("-")
    file = None if is_piped else output
    marks = mark(script, files, output=file, timeout=seconds, memory=size, jobs=at_once)
    if is_piped:
        return FileText(marks.to_csv().removesuffix("\n"), marks.to_json())
    return marks if output is None else Report(marks.summary(), marks.to_json())
