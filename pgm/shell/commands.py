"""The commands that work in the shell, in the REPL and in scripts alike."""

from collections.abc import Iterator

import click

from pgm import api
from pgm.errors import Error, nearest, plural, printable
from pgm.formats.files import bundled, read_source
from pgm.inference.summary import summary
from pgm.language.queries import read_names
from pgm.model import Model, engine_of, respond
from pgm.results.display import Report, Result, columns
from pgm.shell.define import command, exact_option, given_option, memory_option, model_argument
from pgm.shell.output import complain


def names_in(model: Model, arguments: tuple[str, ...]) -> list[str]:
    """Each argument is a variable's name as it stands, or a list in the language: A, X[1..3]."""
    known = engine_of(model).network.variables.numbers
    return [name for text in arguments for name in ([text] if text in known else read_names(text))]


@command("ask")
@model_argument
@click.argument("queries", metavar="QUERY...", nargs=-1, required=True)
@given_option
@exact_option
@memory_option
def ask(model: Model, queries: tuple[str, ...], given: str, exact: bool) -> Iterator[Result]:
    """Answer queries.

    Example: pgm ask rusty_robot 'P(Rains | Wet=F)'
    """
    return (respond(model, query, given, exact=exact) for query in queries)


@command("marginals")
@model_argument
@given_option
@exact_option
@memory_option
def marginals(model: Model, given: str, exact: bool) -> Result:
    """Show every variable's posterior.

    Example: pgm marginals rusty_robot --given Wet=F
    """
    return model.marginals(given, exact=exact)


@command("mpe")
@model_argument
@given_option
@exact_option
@memory_option
def mpe(model: Model, given: str, exact: bool) -> Result:
    """Find the most probable state of all the variables together.

    Example: pgm mpe rusty_robot --given Rusty
    """
    return model.mpe(given, exact=exact)


@command("map")
@model_argument
@click.argument("names", metavar="VAR...", nargs=-1, required=True)
@given_option
@exact_option
@memory_option
def map_(model: Model, names: tuple[str, ...], given: str, exact: bool) -> Result:
    """Find the most probable states of some variables, summing out the rest.

    Example: pgm map rusty_robot Rains Outside --given Rusty
    """
    return model.map(*names_in(model, names), given=given, exact=exact)


@command("info")
@model_argument
def info(model: Model) -> Result:
    """Show a model's size, and what it costs to solve.

    Example: pgm info rusty_robot
    """
    return summary(engine_of(model))


@command("check")
@click.argument("paths", metavar="MODEL...", nargs=-1, required=True)
def check(paths: tuple[str, ...]) -> Iterator[Result]:
    """Report every error in model files.

    Example: pgm check rusty_robot sprinkler
    """
    failed = False
    for path in paths:
        try:
            verdict = f"ok, {plural(len(api.load(path).variables), 'variable')}"
            problems = []
        except Error as error:
            complain(error)
            failed, problems = True, [problem.to_json() for problem in error.problems]
            verdict = plural(len(problems), "error")
        data = {"file": path, "ok": not problems, "errors": problems}
        yield Report(f"{printable(path)}: {verdict}", data)
    if failed:
        raise click.exceptions.Exit(1)


@command("examples")
@click.argument("name", required=False)
def examples(name: str | None) -> Result:
    """List the bundled models, or print one.

    Example: pgm examples rusty_robot
    """
    texts = {stem: read_source(path).text for stem, path in bundled().items()}
    if name is None:
        about = {stem: text.partition("\n")[0][1:].strip() for stem, text in texts.items()}
        return Report("\n".join(columns(list(about.items()), indent="")), {"examples": about})
    if name not in texts:
        guess = nearest(name, texts)
        mend = f"Did you mean {guess}?" if guess else "Leave out the name to list them."
        raise Error(f"no bundled model named {name}. {mend}")
    return Report(texts[name].rstrip(), {"name": name, "text": texts[name]})
