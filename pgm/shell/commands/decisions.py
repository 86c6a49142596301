"""The commands for what comes after a posterior: what to do, what to find out next, and why."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from pgm.api import reports
from pgm.api.comparing import compare
from pgm.api.functions import draw
from pgm.api.model import Model
from pgm.language.queries import Evidence
from pgm.results.display import Result
from pgm.shell.commands.define import command
from pgm.shell.commands.inputs.arguments import model_argument, model_pair, names_in
from pgm.shell.commands.inputs.options import (
    chart_options,
    exact_option,
    given_option,
    look_options,
    memory_option,
    output_option,
    plot_option,
    timeout_option,
)
from pgm.shell.output import emit


def _question_options(action: Callable[..., Any]) -> Callable[..., Any]:
    return given_option(exact_option(memory_option(timeout_option(action))))


@command("decide")
@model_argument
@plot_option
@look_options
@_question_options
def decide(model: Model, plot: Path | None, given: Evidence, exact: bool, **look: Any) -> Result:
    """Find the best rule for each decision.

    It comes with the expected utility of every option.

    What is given is known from the start, and a decision that is given has been taken.

    Example: pgm decide umbrella_decision
    """
    policy = model.decide(given, exact=exact)
    if plot is not None:
        draw(model, given=given, policy=True, **look).save(plot)
    return policy


@command("voi")
@model_argument
@click.argument("names", metavar="[VAR]...", nargs=-1)
@click.option("--target", metavar="VAR", help="Measure in bits, about this variable.")
@chart_options
@_question_options
def voi(model: Model, names: tuple[str, ...], target: str | None, **options: Any) -> Result:
    """Say what each variable is worth knowing, in utility or bits.

    Example: pgm voi chest_clinic --target Cancer --given Dyspnoea
    """
    targets = names_in(model, [target] if target else [])
    if len(targets) > 1:
        raise click.BadParameter("name one variable.", param_hint="--target")
    about = targets[0] if targets else None
    return model.value_of_information(*names_in(model, names), target=about, **options)


@command("sensitivity")
@model_argument
@click.argument("query", nargs=-1, required=True, metavar="QUERY")
@click.option("--to", metavar="P", help="Find the changes that bring the answer to this.")
@click.option("--vary", metavar="NAME[=LOW..HIGH]", help="Sweep a parameter.")
@click.option("--points", metavar="N", type=int, default=21, help="For --vary.  [default: 21]")
@click.option("--top", metavar="N", type=click.IntRange(1), default=12, help="[default: 12 rows]")
@click.option("--spread", metavar="SHARE", default="10%", help="For the tornado.  [default: 10%]")
@output_option("Write every row as CSV.", holds="table")
@chart_options
@_question_options
def sensitivity(
    model: Model, query: tuple[str, ...], output: Path | None, **options: Any
) -> Result:
    """Say which of the model's numbers a probability rests on.

    They are ranked by its derivatives.

    Example: pgm sensitivity rusty_robot 'P(Rains=T | Wet=F)' --to 1/2
    """
    found = reports.sensitivity(model, " ".join(query), **options)
    if output is not None:
        emit([found.contents()], output)
    return found


@command("why")
@model_argument
@click.argument("query")
@chart_options
@_question_options
def why(model: Model, query: str, **options: Any) -> Result:
    """Say which findings drive a probability, and which oppose it.

    It also says whether they conflict.

    Example: pgm why chest_clinic 'P(Cancer=T | Smoker=T, XRay=F)'
    """
    return model.why(query, **options)


@command("compare")
@model_pair
@plot_option
@look_options
@memory_option
@timeout_option
def compare_(a: Model, b: Model, plot: Path | None, **look: Any) -> Result:
    """Compare two models: arcs, tables and the KL divergence.

    It says how the second differs from the first.

    In the REPL, one file is compared with the current model, which counts as the first.

    Example: pgm compare rusty_robot learned.bn
    """
    comparison = compare(a, b)
    if plot is not None:
        draw(b, since=a, **look).save(plot)
    return comparison
