"""The commands that work in the shell, in the REPL and in scripts alike."""

from collections.abc import Iterator
from itertools import chain

import click

from pgm import api
from pgm.errors import Error, TimedOut, nearest, plural, printable
from pgm.formats.files import bundled, read_source
from pgm.inference import counting
from pgm.inference.conditions import read_given
from pgm.inference.summary import summary
from pgm.language.queries import read_items, read_names, read_query
from pgm.language.statements import formula_model
from pgm.model import Model, engine_of, respond
from pgm.results.display import Report, Result, columns
from pgm.shell.define import (
    Subject,
    command,
    exact_option,
    given_option,
    memory_option,
    model_argument,
    subject_argument,
    timeout_option,
)
from pgm.shell.output import complain
from pgm.structure.builder import build
from pgm.structure.statements import Operation, Word


def names_in(model: Model, arguments: tuple[str, ...]) -> list[str]:
    """Each argument is a variable's name as it stands, or a list in the language: A, X[1..3]."""
    known = engine_of(model).network.variables.numbers
    return [name for text in arguments for name in ([text] if text in known else read_names(text))]


@command("ask")
@subject_argument("[MODEL] QUERY...")
@given_option
@exact_option
@memory_option
def ask(subject: Subject, given: str, exact: bool) -> Iterator[Result]:
    """Answer queries. With no model, their variables are fair coins.

    Example: pgm ask rusty_robot 'P(Rains | Wet=F)'
    """
    if not subject.words:
        raise click.UsageError("Missing argument 'QUERY...'.")
    for query in subject.words:
        yield respond(subject.model or coins(query, given), query, given, exact=exact)


def coins(query: str, given: str) -> Model:
    """The model that a query stands on when there is none."""
    items = [*chain.from_iterable(read_query(query)), *read_items(given)]
    formulas = [item for item in items if isinstance(item, Word | Operation)]
    click.echo("There is no model, so each variable is a fair coin.", err=True)
    return Model(build(formula_model(formulas, hold=False)))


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


@command("count")
@subject_argument()
@click.option("--over", metavar="VAR,...", multiple=True, help="Count states of these alone.")
@click.option("--competition", is_flag=True, help="Print the Model Counting Competition's lines.")
@given_option
@exact_option
@memory_option
@timeout_option
def count(
    subject: Subject, over: tuple[str, ...], competition: bool, given: str, exact: bool
) -> Result:
    """Count the solutions exactly, or add up their weights.

    Example: pgm count four_clauses --over x,y
    """
    model, given = subject.with_formula(given)
    engine = engine_of(model)
    shown = [engine.network.variables.find(n) for n in names_in(model, over)] if over else None
    try:
        found = counting.count(engine, read_given(engine.network, given), shown, exact=exact)
    except TimedOut:
        click.echo("s UNKNOWN\n" * competition, nl=False)
        raise
    if not competition:
        return found
    satisfiable = bool(found.value or (found.is_weighted and model.sat(given)))
    return Report(found.for_competition(satisfiable=satisfiable), found.to_json())


@command("sat")
@subject_argument()
@given_option
@memory_option
@timeout_option
def sat(subject: Subject, given: str) -> Result:
    """Say whether anything satisfies a model or a formula, with a witness.

    Example: pgm sat colouring
    """
    model, given = subject.with_formula(given)
    return model.sat(given)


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
