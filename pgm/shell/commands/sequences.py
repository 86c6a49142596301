"""The commands for dynamic networks."""

from pathlib import Path
from typing import Any

import click

from pgm.api import reports
from pgm.api.model import Model
from pgm.language.queries import Evidence
from pgm.results.display import Report, Result
from pgm.shell.commands.define import command
from pgm.shell.commands.inputs.arguments import model_argument, names_in
from pgm.shell.commands.inputs.options import (
    chart_options,
    exact_option,
    given_option,
    hidden_option,
    memory_option,
    output_option,
    sequence_options,
    timeout_option,
)
from pgm.shell.output import emit
from pgm.text.errors import Error, printable


@command("track")
@model_argument
@click.argument("data", required=False)
@click.argument("names", metavar="[VAR]...", nargs=-1)
@click.option(
    "--method",
    type=click.Choice(["smooth", "filter", "best"]),
    default="smooth",
    help="Given all the steps, given those so far, or the best path.  [default: smooth]",
)
@click.option("--top", metavar="K", type=click.IntRange(1), help="Give the K best paths.")
@sequence_options
@hidden_option
@click.option("--steps", metavar="N", type=int, help="Forecast through step N.")
@click.option(
    "--ahead", metavar="N", type=click.IntRange(0), default=0, help="Forecast N steps further."
)
@output_option("Write the CSV to a file.", holds="table")
@chart_options
@memory_option
@timeout_option
def track(
    model: Model,
    data: str | None,
    names: tuple[str, ...],
    hidden: tuple[str, ...],
    output: Path | None,
    **options: Any,
) -> Result | None:
    """Follow variables through a CSV file, a step a row.

    With no VAR, it follows those that the file does not show. With no DATA, it forecasts
    through --steps N from the model alone.

    Example: pgm track umbrella_world umbrellas.csv Rain --method filter
    """
    source = click.get_current_context().get_parameter_source("method")
    if options["top"] and source is click.core.ParameterSource.DEFAULT:
        options["method"] = "best"
    if data in model.series and not Path(str(data)).is_file():
        data, names = None, (str(data), *names)
    if files := [name for name in names if name.lower().endswith(".csv")]:
        raise Error(f"track takes one file, before any variable. Move {printable(files[0])}.")
    found = reports.track(
        model, data, *names_in(model, names), hidden=names_in(model, hidden), **options
    )
    if output is not None:
        emit([found.contents()], output)
    if click.get_current_context().params["as_json"] or not (output or options["plot"]):
        return found
    return Report(f"Wrote {printable(str(options['plot']))}.", {}) if not output else None


@command("stationary")
@model_argument
@click.argument("names", metavar="[VAR]...", nargs=-1)
@given_option
@exact_option
@memory_option
@timeout_option
def stationary(model: Model, names: tuple[str, ...], given: Evidence, exact: bool) -> Result:
    """Find a dynamic network's distribution in the long run.

    Example: pgm stationary umbrella_world --exact
    """
    return model.stationary(*names_in(model, names), given=given, exact=exact)
