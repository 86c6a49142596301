"""The commands about models themselves, their files, and the installation."""

from collections.abc import Iterator
from pathlib import Path

import click

from pgm.api import reports
from pgm.api.functions import load, save
from pgm.api.model import Model
from pgm.results.display import Report, Result
from pgm.shell.commands.define import command
from pgm.shell.commands.inputs.arguments import model_argument, names_in
from pgm.shell.commands.inputs.options import let_option
from pgm.shell.output import complain
from pgm.storage.reading import matching_files
from pgm.text.errors import Error, plural, printable


@command("info")
@model_argument
@click.argument("names", metavar="[VAR]...", nargs=-1)
@click.option("--cpdag", is_flag=True, help="Say which arcs data could direct.")
def info(model: Model, names: tuple[str, ...], cpdag: bool) -> Result | Iterator[Result]:
    """Show a model's size and cost, or a variable's neighbours.

    Example: pgm info rusty_robot Wet
    """
    if cpdag and names:
        raise click.UsageError("--cpdag is about the whole graph, and takes no variables.")
    return model.cpdag() if cpdag else reports.info(model, *names_in(model, names))


@command("show")
@model_argument
@click.argument("names", metavar="[VAR]...", nargs=-1)
def show(model: Model, names: tuple[str, ...]) -> Iterator[Result]:
    """List the variables and their states, or print their tables.

    A table is printed as it is typed, whatever is observed.

    Example: pgm show rusty_robot Wet
    """
    return reports.show(model, *names_in(model, names))


@command("check")
@click.argument("paths", metavar="MODEL...", nargs=-1, required=True)
@let_option
def check(paths: tuple[str, ...], let: dict[str, str]) -> Iterator[Result]:
    """Report every error in model files.

    Example: pgm check rusty_robot sprinkler
    """
    failed = False
    for path in (match for pattern in paths for match in matching_files(pattern)):
        try:
            model = load(path, let=let)
            size = plural(len(model.series or model.variables), "variable")
            verdict = f"ok, {size} a step" if model.series else f"ok, {size}"
            problems = []
        except Error as error:
            complain(error)
            failed, problems = True, [problem.to_json() for problem in error.problems]
            verdict = plural(len(problems), "error")
        data = {"file": path, "ok": not problems, "errors": problems}
        yield Report(f"{printable(path)}: {verdict}", data)
    if failed:
        raise click.exceptions.Exit(1)


@command("convert", json=False)
@model_argument
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def convert(model: Model, file: Path) -> None:
    """Write the model in the format that the file's name asks for.

    Example: pgm convert rusty_robot robot.bif
    """
    save(model, file)


@command("examples")
@click.argument("name", required=False)
def examples(name: str | None) -> Result:
    """List the bundled models, scripts and data, or print one.

    Example: pgm examples rusty_robot
    """
    return reports.examples(name)


@command("compile")
def compile_() -> Result:
    """Compile the engine now, as for a container image.

    Otherwise that is done in the background, once a job is large enough to gain from it.

    Example: pgm compile --json
    """
    return reports.compile()
