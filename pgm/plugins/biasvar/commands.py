"""The commands `biasvar`, `crossval` and `effect`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd

import pgm
from pgm import plugins
from pgm.plugins import Report, biasvar
from pgm.plugins.biasvar.effects import with_interval
from pgm.plugins.biasvar.learners import require_rows
from pgm.plugins.biasvar.noise import NOISES
from pgm.plugins.biasvar.resampling import check_level
from pgm.plugins.biasvar.showing import plots, reports
from pgm.plugins.biasvar.truth import long_enough

PRIORS = (0, 0.5, 1, 2, 5, 10, 20, 50)
"""The priors that `--vary prior` compares, along with the one that `--prior` gives."""

_FILE = click.Path(dir_okay=False, path_type=Path)
_FOR_TARGET = ("noise", "unlabelled", "vary", "members")
"""The options that mean nothing without `--target`."""


@plugins.command("biasvar")
@plugins.model_or_flag(
    "--arcs", "Take no MODEL, and say how surely DATA show each arc.", needs_data=False
)
@click.option("--query", metavar="QUERY", help="Put an error bar on this answer.")
@click.option("--target", metavar="VAR", help="Decompose the error of predicting this variable.")
@click.option("--truth", metavar="MODEL", help="Also measure against data drawn from this model.")
@click.option("--rows", metavar="N", type=click.IntRange(1), help="With no DATA, draw this many.")
@click.option("--noise", type=click.Choice(NOISES), help="How to estimate it.  [default: auto]")
@click.option("--unlabelled", metavar="DATA", help="More rows to measure variance on.")
@click.option("--vary", type=click.Choice(["prior", "size", "ensemble"]), help="Compare several.")
@click.option("--members", metavar="N", type=int, help="Of an ensemble.  [default: 20]")
@click.option("--prior", metavar="A", type=float, default=0, help="A pseudo-count for each cell.")
@click.option("--bdeu", metavar="N", type=float, default=0, help="N pseudo-rows for each table.")
@click.option("--replicates", metavar="B", type=int, default=200, show_default=True)
@click.option("--level", metavar="P", type=float, default=0.95, show_default=True)
@click.option("--plot", metavar="FILE", type=_FILE, help="Draw it: .svg, .png or .pdf.")
@click.option("--theme", type=click.Choice(["light", "dark", "print"]), default="light")
@plugins.output_option("Write every row as CSV.", holds="table")
@plugins.given_option
@plugins.sequence_options
@plugins.counts_option
@plugins.hidden_option
@plugins.seed_option
@plugins.memory_option
@plugins.parallel_options
@plugins.discovery_options
def biasvar_command(
    model: pgm.Model | None, data: Any, arcs: bool, search: dict[str, Any], **options: Any
) -> Report:
    """Put error bars on what is learned from data.

    That may be each number, a query's answer, a prediction, or the arcs.

    With --arcs, the options from --method on say how graphs are found, as they do for discover.

    Example: pgm biasvar rusty_robot robots.csv --query 'P(Rains=T | Wet=F)'
    """
    if arcs:
        return _arcs(data, search, **options)
    if model is None:
        raise click.UsageError("Give MODEL and DATA; or DATA and --arcs.")
    _refuse(search, "needs --arcs")
    return _error_bars(model, data, **options)


def _refuse(names: Iterable[str], fault: str) -> None:
    """Raise an error if the user has typed any of these options."""
    context = click.get_current_context()
    for name in names:
        if context.get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE:
            raise click.UsageError(f"--{name.replace('_', '-')} {fault}.")


def _arcs(
    data: Any,
    search: dict[str, Any],
    replicates: int,
    seed: int | None,
    target: str | None,
    counts: str | None,
    plot: Path | None,
    theme: str,
    output: Path | None,
    **others: Any,
) -> Report:
    """Report the strengths, and draw them on the graph that is found on all the rows."""
    _refuse(others, "does not go with --arcs")
    if plot and plot.suffix.lower() not in (".svg", ".png", ".pdf", ".tikz", ".tex", ".dot"):
        raise pgm.Error(f"{plot} must end in .svg, .png, .pdf, .tikz, .tex or .dot.")
    search = search | {"target": target, "counts": counts}
    table = biasvar.arcs(data, replicates, seed=1 if seed is None else seed, **search)
    if output:
        plugins.emit([plugins.to_csv(table)], output)
    if plot:
        discoverer = plugins.Discoverer(data, **search)
        found = discoverer.search().model
        known = discoverer.known(found)
        pgm.draw(found, graph="cpdag", known=known, strengths=table, theme=theme).save(plot)
    return reports.of_arcs(table, replicates)


def _error_bars(
    model: pgm.Model,
    data: Any,
    query: str | None,
    given: plugins.Evidence,
    target: str | None,
    rows: int | None,
    plot: Path | None,
    theme: str,
    output: Path | None,
    **options: Any,
) -> Report:
    """Report on the model's cells, or on a query, or on its predictions of a target."""
    options = {name: value for name, value in options.items() if value is not None}
    if query and target:
        raise click.UsageError("Give --query or --target, not both.")
    if not target and (misplaced := set(_FOR_TARGET).intersection(options)):
        raise click.UsageError(f"--{misplaced.pop()} needs --target.")
    if target:
        require_rows(model)
    if (target or rows) and {"sequence", "time"}.intersection(options):
        raise click.UsageError("--sequence and --time name columns of DATA, and take no --target.")
    if bool(data) == bool(rows) or (rows and "truth" not in options):
        raise click.UsageError("Give DATA; or --truth and --rows, to draw some.")
    if plot and plot.suffix.lower() not in (".svg", ".png", ".pdf"):
        raise pgm.Error(f"{plot} must end in .svg, .png or .pdf.")
    if "truth" in options:
        options["truth"] = pgm.load(options["truth"])
    if rows:
        data = _drawn(model, options["truth"], rows, options.get("seed", 1))
    if given and not query:
        plugins.note("The evidence is ignored: it applies only to --query.")
    level = options["level"]
    if target:
        table, report = _predictions(model, data, target, plot, theme, **options)
    elif query:
        spread = biasvar.query(model, data, query, given=given, **options)
        query = spread.query or query
        frame = reports.spread_frame(spread, query)
        table = frame.reset_index(names="of").assign(identified=spread.identified)
        report = reports.of_query(
            frame, query, level, identified=spread.identified, sequences=spread.sequences
        )
        title = query if spread.identified else f"Not identified: {query}"
        if plot and np.ndim(spread.estimate):
            plots.intervals(frame, level, plot, theme, title)
        elif plot:
            plots.distribution(spread, title, level, plot, theme)
    else:
        table = biasvar.parameters(model, data, **options)
        report = reports.of_cells(table, level)
        if plot:
            plots.intervals(reports.labelled(table), level, plot, theme)
    if output:
        plugins.emit([plugins.to_csv(table)], output)
    return report


def _drawn(model: pgm.Model, truth: pgm.Model, rows: int, seed: int) -> pd.DataFrame:
    """Draw data from the truth. If they are sequences, one of the models must say how long."""
    if model.series and truth.series:
        raise pgm.Error(
            "--rows cannot tell how long the sequences are, since the truth's loop has no end. "
            f"Draw some with `pgm sample TRUTH --steps N -n {rows} -o FILE.csv`, and give that as "
            "DATA; or unroll both models with --steps N."
        )
    return long_enough(truth, model.variables).sample(rows, seed=seed)


def _predictions(
    model: pgm.Model, data: Any, target: str, plot: Path | None, theme: str, **options: Any
) -> tuple[pd.DataFrame, Report]:
    """Return the table and the report for `--target`, and draw the plot if one is asked for."""
    vary = options.pop("vary", "prior" if plot else None)  # A plot needs something to vary.
    noise = options.get("noise", "auto")
    if not vary:
        found = biasvar.predictions(model, data, target, **options)
        return found.rows, reports.of_decomposition(found, target, noise)
    if vary == "ensemble":
        table = biasvar.ensembles(model, data, target, **options)
    elif vary == "prior":
        priors = sorted({*PRIORS, options.pop("prior")})
        table = biasvar.trade_off(model, data, target, priors=priors, **options)
    else:
        rows = pgm.encode(model, data, counts=options.get("counts"), hidden=options["hidden"])
        sizes = sorted({max(int(rows.weights.sum()) // 2**halvings, 1) for halvings in range(6)})
        table = biasvar.trade_off(model, data, target, sizes=sizes, **options)
    if plot:
        plots.parts(table, target, plot, theme, has_noise_in_bias=noise == "zero")
    return table.reset_index(), reports.of_series(table, target, noise)


@plugins.command("crossval")
@plugins.model_or_flag("--discover", "Take no MODEL, and find one afresh inside each fold.")
@click.option("--target", metavar="VAR", required=True, help="The variable to predict.")
@click.option("--folds", metavar="K", type=int, default=10, show_default=True)
@click.option("--leave-one-out", is_flag=True, help="Make each row a fold.")
@click.option("--prior", metavar="A", type=float, multiple=True, help="Repeat it to compare.")
@click.option("--against", metavar="MODEL", multiple=True, help="Another structure to compare.")
@plugins.counts_option
@plugins.hidden_option
@plugins.seed_option
@plugins.memory_option
@plugins.parallel_options
@plugins.discovery_options
def crossval_command(
    model: pgm.Model | None,
    data: str,
    discover: bool,
    search: dict[str, Any],
    target: str,
    folds: int,
    leave_one_out: bool,
    prior: tuple[float, ...],
    against: tuple[str, ...],
    seed: int | None,
    **options: Any,
) -> Report:
    """Cross-validate predictions, and compare priors or graphs.

    With --discover, the options from --method on say how graphs are found, and the prior is 1
    unless you give another.

    Example: pgm crossval rusty_robot robots.csv --target Rusty --prior 1 --prior 5
    """
    options |= {"folds": None if leave_one_out else folds, "seed": 1 if seed is None else seed}
    if model is None:
        _refuse(["against", "hidden"], "needs a MODEL")
        if len(prior) > 1:
            raise click.UsageError("Comparing priors needs a MODEL.")
        del options["hidden"]
        [chosen] = prior or [1]
        found = biasvar.cross_validate_discovery(data, target, prior=chosen, **options, **search)
    else:
        _refuse(search, "needs --discover, and DATA with no MODEL")
        models = {"the model": model} | {path: pgm.load(path) for path in against}
        found = biasvar.compare(models, data, target, priors=prior or (0,), **options)
    return reports.of_comparison(found, target, options["folds"], searched=model is None)


@plugins.command("effect")
@plugins.model_argument
@click.argument("data")
@click.argument("query", metavar="[QUERY]", nargs=-1)
@click.option("--level", metavar="P", type=float, default=0.95, show_default=True)
@plugins.given_option
@plugins.bins_option
@plugins.counts_option
@plugins.hidden_option
@plugins.exact_option
@plugins.seed_option
@plugins.memory_option
@plugins.timeout_option
@plugins.parallel_options
def effect_command(
    model: pgm.Model,
    data: str,
    query: tuple[str, ...],
    level: float,
    hidden: tuple[str, ...],
    exact: bool,
    seed: int | None,
    **options: Any,
) -> pgm.Effect:
    """Estimate an effect from data, or bound it.

    It comes with an interval and the naive answer.

    The query is one P(...) with a do(...), or the difference of two. Only the graph of the model is
    used, and none of its tables. The query may be left out if it marks an exposure and an outcome.

    Example: pgm effect kidney_stones kidney_stones.csv 'P(Well=T | do(Cure))' --counts n
    """
    check_level(level)
    unseen = plugins.names_in(model, hidden)
    # The REPL parts a difference at its spaces.
    study = plugins.EffectStudy(model, data, " ".join(query) or None, hidden=unseen, **options)
    if (study.weights != study.weights.round()).any():
        plugins.note("There is no interval, since the counts are not whole numbers of rows.")
        return study.effect(exact=exact)
    found, _, _ = with_interval(study, level, 1 if seed is None else seed, exact=exact)
    return found
