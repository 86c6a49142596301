"""The commands about causes that need no error bar. The plug-in biasvar has `effect`."""

from pathlib import Path
from typing import Any

import click

from pgm.api import reports
from pgm.api.causes import falsify
from pgm.api.functions import draw
from pgm.api.model import Model
from pgm.language.queries import Evidence
from pgm.results.display import FileText, Result
from pgm.shell.commands.define import command
from pgm.shell.commands.inputs.arguments import model_argument, names_in
from pgm.shell.commands.inputs.options import (
    bins_option,
    counts_option,
    given_option,
    hidden_option,
    look_options,
    memory_option,
    plot_option,
    timeout_option,
)


@command("adjust")
@model_argument
@click.argument("exposure", metavar="[X]", required=False)
@click.argument("outcome", metavar="[Y]", required=False)
@click.option("--direct", is_flag=True, help="For the direct effect, and not the total one.")
@click.option(
    "--check",
    metavar="VAR,...",
    multiple=True,
    help="Say why this set serves or fails; {} is empty.",
)
@click.option(
    "--limit", metavar="N", type=click.IntRange(1, 100_000), default=50, help="[default: 50 sets]"
)
@plot_option
@look_options
@timeout_option
def adjust(
    model: Model,
    exposure: str | None,
    outcome: str | None,
    direct: bool,
    check: tuple[str, ...],
    limit: int,
    plot: Path | None,
    **look: Any,
) -> Result:
    """Say what to adjust for, to get the effect of X on Y.

    It lists the minimal sets, and any instruments. X and Y may be left out if the model marks an
    exposure and an outcome, as a file from dagitty does.

    Example: pgm adjust kidney_stones Cure Well
    """
    x, y = (None if each is None else names_in(model, each) for each in (exposure, outcome))
    members = names_in(model, [each.strip().strip("{}") for each in check]) if check else None
    if members is None:
        answer = reports.adjust(model, x, y, direct=direct, limit=limit)
    else:
        answer = model.check_adjustment(x, y, members, direct=direct)
    if plot is not None:
        draw(model, adjust=(x, y), adjusted=members, direct=direct, **look).save(plot)
    return answer


@command("identify")
@model_argument
@click.argument("query", required=False)
@click.option("--format", "form", type=click.Choice(["text", "latex"]), default="text")
@plot_option
@look_options
@given_option
@timeout_option
def identify(
    model: Model, query: str | None, form: str, plot: Path | None, given: Evidence, **look: Any
) -> Result:
    """Find the formula for an effect, or the obstacle to any.

    The query may be left out if the model marks an exposure and an outcome.

    Example: pgm identify smoking 'P(Cancer | do(Smokes))'
    """
    estimand = model.identify(query, given)
    if plot is not None:
        draw(model, identify=query or True, given=given, **look).save(plot)
    return FileText(estimand.to_latex(), estimand.to_json()) if form == "latex" else estimand


@command("falsify")
@model_argument
@click.argument("data")
@click.option("--alpha", metavar="P", type=float, default=0.05, show_default=True)
@bins_option
@counts_option
@hidden_option
@memory_option
@timeout_option
def falsify_(model: Model, data: str, hidden: tuple[str, ...], **options: Any) -> Result:
    """Test on data each independence that the graph implies.

    The worst comes first.

    Example: pgm falsify rusty_robot robots.csv
    """
    return falsify(model, data, hidden=names_in(model, hidden), **options)
