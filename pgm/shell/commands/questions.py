"""The commands that put a question to a model."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from pgm.api import reports
from pgm.api.model import Model
from pgm.language.queries import Evidence
from pgm.results.display import Result
from pgm.shell.commands.define import command
from pgm.shell.commands.inputs.arguments import Subject, model_argument, names_in, subject_argument
from pgm.shell.commands.inputs.options import (
    chart_options,
    estimate_options,
    exact_option,
    given_option,
    memory_option,
    output_option,
    parallel_options,
    seed_option,
    timeout_option,
)
from pgm.shell.output import emit
from pgm.text.errors import TimedOut


@command("ask")
@subject_argument("[MODEL] QUERY...")
@given_option
@exact_option
@memory_option
@timeout_option
@parallel_options
@estimate_options
@chart_options
@click.option(
    "--traces",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Plot what each Gibbs chain does.",
)
def ask(
    subject: Subject, given: Evidence, exact: bool, sampler: dict[str, Any], **chart: Any
) -> Iterator[Result]:
    """Answer queries. With no model, their variables are fair coins.

    Example: pgm ask rusty_robot 'P(Rains | Wet=F)'
    """
    if not subject.words:
        raise click.UsageError("Missing argument 'QUERY...'.")
    queries = _queries(subject.words)
    if chart["plot"] or chart["traces"]:
        if not sampler or len(queries) > 1:
            raise click.UsageError("A plot follows one query, and needs a --method that samples.")
        model, methods = subject.model_for(queries[0], given), sampler.pop("method").split(",")
        yield from model.estimates(queries[0], given, methods=methods, **sampler, **chart)
        return
    for query in queries:
        for options in _for_each_method(sampler):
            yield reports.ask(subject.model_for(query, given), query, given, exact=exact, **options)


def _for_each_method(sampler: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield the keywords of each method that is asked for, or none for the exact answer."""
    if not sampler:
        yield {}
        return
    for method in sampler["method"].split(","):
        names = sampler if method == "bp" else ("samples", "seed")
        yield {name: sampler[name] for name in names} | {"method": method}


def _queries(words: Sequence[str]) -> list[str]:
    """Join again the arithmetic that the REPL parts at its spaces, as in `ask 1 - P(A=T)`."""
    queries: list[str] = []
    for word in words:
        awaits_operand = queries and re.search(r"[-+*/^×·⋅÷]$", queries[-1])
        if awaits_operand or (queries and re.match(r"[+*/^×·⋅÷]|-$", word)):
            queries[-1] += f" {word}"
        else:
            queries.append(word)
    return queries


@command("marginals")
@model_argument
@click.argument("names", metavar="[VAR]...", nargs=-1)
@given_option
@exact_option
@memory_option
@timeout_option
@parallel_options
@estimate_options
def marginals(
    model: Model, names: tuple[str, ...], given: Evidence, exact: bool, sampler: dict[str, Any]
) -> Iterator[Result]:
    """Show the posterior of every variable, or of those named.

    Example: pgm marginals rusty_robot --given Wet=F
    """
    for options in _for_each_method(sampler):
        yield reports.marginals(model, *names_in(model, names), given=given, exact=exact, **options)


@command("sample", json=False)
@model_argument
@click.option(
    "-n",
    "count",
    metavar="N",
    type=click.IntRange(0),
    default=10,
    help="How many draws. [default: 10]",
)
@output_option("Write the CSV to a file.", holds="table")
@given_option
@seed_option
@memory_option
@timeout_option
def sample(
    model: Model, count: int, output: Path | None, given: Evidence, seed: int | None
) -> None:
    """Draw exactly from the model, given the evidence, as CSV.

    Example: pgm sample rusty_robot -n 5 --given Rusty --seed 1
    """
    emit(reports.sample(model, count, given, seed), output)


_top_option = click.option(
    "--top", metavar="K", type=click.IntRange(1), help="List the K most probable."
)


@command("mpe")
@model_argument
@_top_option
@click.option("--best-effort", is_flag=True, help="Give the best found, even if it is not proved.")
@given_option
@exact_option
@memory_option
@timeout_option
def mpe(model: Model, top: int | None, best_effort: bool, given: Evidence, exact: bool) -> Result:
    """Find the most probable state of all the variables together.

    A model too wide to eliminate is searched, for 10 seconds or until --timeout.

    Example: pgm mpe rusty_robot --given Rusty
    """
    if top is not None and best_effort:
        raise click.UsageError("--top needs elimination, and so cannot go with --best-effort.")
    if top is not None:
        return reports.most_probable(model, top, given, exact=exact)
    return model.mpe(given, exact=exact, best_effort=best_effort)


@command("map")
@model_argument
@click.argument("names", metavar="VAR...", nargs=-1, required=True)
@_top_option
@given_option
@exact_option
@memory_option
def map_(
    model: Model, names: tuple[str, ...], top: int | None, given: Evidence, exact: bool
) -> Result:
    """Find the most probable states of some of the variables.

    The rest are summed out.

    Example: pgm map rusty_robot Rains Outside --given Rusty
    """
    if top is not None:
        return reports.most_probable(model, top, given, over=names_in(model, names), exact=exact)
    return model.map(*names_in(model, names), given=given, exact=exact)


@command("count")
@subject_argument()
@click.option("--over", metavar="VAR,...", multiple=True, help="Count states of these alone.")
@click.option("--competition", is_flag=True, help="Print the Model Counting Competition's lines.")
@given_option
@exact_option
@memory_option
@timeout_option
@parallel_options
def count(
    subject: Subject, over: tuple[str, ...], competition: bool, given: Evidence, exact: bool
) -> Result:
    """Count the solutions exactly, or add up their weights.

    Example: pgm count four_clauses --over x,y
    """
    model, given = subject.with_formula(given)
    shown = names_in(model, over) if over else None
    try:
        return reports.count(model, given, shown, exact=exact, competition=competition)
    except TimedOut:
        if competition:
            click.echo("s UNKNOWN")
        raise


@command("bounds")
@model_argument
@given_option
@memory_option
@timeout_option
def bounds(model: Model, given: Evidence) -> Result:
    """Bound ln Z or ln P(evidence) for certain, at any width.

    The bounds tighten until the memory is full, for 10 seconds or until --timeout.

    Example: pgm bounds ising --let n=40 --memory 1M
    """
    return model.bounds(given)


@command("sat")
@subject_argument()
@given_option
@memory_option
@timeout_option
def sat(subject: Subject, given: Evidence) -> Result:
    """Say whether anything satisfies a model or a formula.

    If so, it gives a witness.

    Example: pgm sat colouring
    """
    model, given = subject.with_formula(given)
    return model.sat(given)
