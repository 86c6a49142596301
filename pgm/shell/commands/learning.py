"""The commands that read rows of data."""

import math
from pathlib import Path
from typing import Any

import click

from pgm.api import reports
from pgm.api.data import encode
from pgm.api.model import Model
from pgm.results.display import FileText, Report, Result
from pgm.shell.commands.define import command
from pgm.shell.commands.host import adopt
from pgm.shell.commands.inputs.arguments import model_argument, names_in
from pgm.shell.commands.inputs.options import (
    bins_option,
    counts_option,
    hidden_option,
    memory_option,
    output_option,
    parallel_options,
    seed_option,
    sequence_options,
)
from pgm.shell.output import emit
from pgm.text.errors import printable
from pgm.text.spreadsheets import to_csv


@command("learn")
@model_argument
@click.argument("data")
@output_option("Write the fitted model to a file.", holds="model")
@click.option("--prior", metavar="A", type=float, default=0, help="A pseudo-count for each cell.")
@click.option("--bdeu", metavar="N", type=float, default=0, help="N pseudo-rows for each table.")
@click.option(
    "--trust",
    metavar="N",
    type=float,
    default=0,
    help="The model's numbers count as N rows a line.",
)
@click.option("--keep", metavar="VAR,...", multiple=True, help="Do not refit these tables.")
@bins_option
@counts_option
@sequence_options
@hidden_option
@click.option(
    "--restarts", metavar="N", type=click.IntRange(1), help="Of EM, at random.  [default: 8]"
)
@click.option(
    "--iterations", metavar="N", type=click.IntRange(1), help="Take just N plain steps of EM."
)
@seed_option
@memory_option
def learn(
    model: Model,
    data: str,
    output: Path | None,
    prior: float,
    bdeu: float,
    trust: float,
    keep: tuple[str, ...],
    bins: dict[str, Any] | None,
    counts: str | None,
    sequence: str | None,
    time: str | None,
    hidden: tuple[str, ...],
    restarts: int | None,
    iterations: int | None,
    seed: int | None,
) -> Result:
    """Fit the tables to data.

    The model may be only arcs, as in arcs Class -> Survived <- Sex. In the REPL, the fitted model
    becomes the current one.

    Example: pgm learn rusty_robot robots.csv --prior 1 -o fitted.bn
    """
    also_kept = tuple(click.get_current_context().args)
    if also_kept and not keep:
        raise click.UsageError(f"Got unexpected extra argument ({' '.join(also_kept)})")
    unseen, kept = names_in(model, hidden), names_in(model, keep + also_kept)
    rows = encode(
        model,
        data,
        counts=counts,
        hidden=unseen,
        seed=seed or 0,
        sequence=sequence,
        time=time,
        bins=bins,
    )
    fitted = rows.learn(
        prior, bdeu=bdeu, restarts=restarts, iterations=iterations, trust=trust, keep=kept
    )
    summary = reports.learn(fitted, rows, trust=trust)
    adopt(fitted, output)
    if output is not None:
        return Report(f"{summary}\nWrote {printable(str(output))}.", summary.to_json())
    text = fitted.to_text()
    return FileText(f"# {summary}\n{text}".rstrip(), summary.to_json() | {"model": text})


learn.allow_extra_args = True  # They are the later words of --keep A B C.


@command("predict")
@model_argument
@click.argument("data")
@click.option("--target", metavar="VAR", required=True, help="The variable to predict.")
@output_option("Write the CSV to a file.", holds="table")
@memory_option
@parallel_options
def predict(model: Model, data: str, target: str, output: Path | None) -> Result | None:
    """Give a variable's posterior for every row of a CSV file.

    Example: pgm predict rusty_robot robots.csv --target Rusty
    """
    frame = model.predict(data, ", ".join(names_in(model, (target,))))
    if output is None and click.get_current_context().params["as_json"]:
        rows = [None if math.isnan(row[0]) else row for row in frame.to_numpy().tolist()]
        return Report("", {"target": frame.columns.name, "states": list(frame), "rows": rows})
    emit([to_csv(frame)], output)
    return None


@command("score")
@model_argument
@click.argument("data")
@click.option(
    "--score",
    type=click.Choice(["loglik", "bic", "aic", "bdeu", "k2"], case_sensitive=False),
    help="Score the graph, with its tables refitted.",
)
@click.option("--size", metavar="N", type=float, default=1, help="For bdeu.  [default: 1]")
@hidden_option
@counts_option
@sequence_options
@memory_option
@parallel_options
def score(model: Model, data: str, hidden: tuple[str, ...], **options: Any) -> Result:
    """Give the log-likelihood of data, or a score of the graph.

    Example: pgm score rusty_robot robots.csv
    """
    return reports.score(model, data, hidden=names_in(model, hidden), **options)
