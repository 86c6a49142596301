"""The `discover` command, and the options of any command that searches data for a graph."""

import functools
from pathlib import Path
from typing import Any

import click

from pgm.api.discovery import Discoverer
from pgm.api.functions import draw, load
from pgm.api.model import Model
from pgm.drawing.output import format_of
from pgm.formats.files import is_path
from pgm.results.display import FileText, Report, Result
from pgm.shell.commands.define import Action, command
from pgm.shell.commands.host import adopt, current_host
from pgm.shell.commands.options import (
    bins_option,
    counts_option,
    memory_option,
    output_option,
    parallel_options,
    seed_option,
    timeout_option,
)
from pgm.shell.output import note
from pgm.storage.writing import require_writable
from pgm.text.errors import Error, printable

_METHODS = click.Choice(["search", "exact", "pc", "tree", "tan", "naive"])
_SCORES = click.Choice(["bic", "aic", "bdeu", "k2", "loglik"], case_sensitive=False)


def _start(_: click.Context, __: click.Parameter, text: str | None) -> Model | str | None:
    return load(text) if text and is_path(text) and "->" not in text else text


_OPTIONS = {
    "method": click.option("--method", type=_METHODS, help="[default: search]"),
    "score": click.option("--score", type=_SCORES, help="[default: bic]"),
    "require": click.option("--require", metavar="ARCS", multiple=True, help="As in 'A -> B'."),
    "forbid": click.option("--forbid", metavar="ARCS", multiple=True, help="As in '* -> Age'."),
    "tiers": click.option(
        "--tiers", metavar="ORDER", multiple=True, help="Earliest first, as in 'Age, Sex < Job'."
    ),
    "max_parents": click.option("--max-parents", metavar="N", type=click.IntRange(0)),
    "start": click.option("--start", metavar="MODEL", callback=_start, help="Begin from its arcs."),
    "ignore": click.option(
        "--ignore", metavar="COLUMN,...", multiple=True, help="Leave these out."
    ),
    "bins": bins_option,
    "alpha": click.option("--alpha", metavar="P", type=float, help="For pc.  [default: 0.05]"),
    "size": click.option("--size", metavar="N", type=float, help="For bdeu.  [default: 1]"),
    "restarts": click.option(
        "--restarts", metavar="N", type=click.IntRange(0), help="How hard to search."
    ),
}


def discovery_options(action: Action) -> Action:
    """Add `--method`, `--require` and the other options that say how a graph is found.

    Parameters
    ----------
    action : callable
        A command's function. It gets those that were given as `search`: keywords for `Discoverer`.

    Returns
    -------
    callable
        The function that the command is to be made from.

    Examples
    --------
    >>> @click.command()
    ... @discovery_options
    ... def how(search):
    ...     print(search)
    >>> how(["--method", "tree", "--bins", "3"], standalone_mode=False)
    {'method': 'tree', 'bins': {'*': 3}}
    """

    @functools.wraps(action)
    def with_search(**arguments: Any) -> Any:
        given = {name: arguments.pop(name) for name in _OPTIONS}
        search = {name: value for name, value in given.items() if value not in (None, ())}
        return action(search=search, **arguments)

    made: Action = with_search
    for option in reversed(_OPTIONS.values()):
        made = option(made)
    return made


class _Discovery(FileText):
    """A report that a pipe gets as comments, followed by the model."""

    def contents(self) -> str:
        report = str(self).removesuffix(_UNSAVED)
        return (
            "".join(f"# {line}\n" for line in report.split("\n")) + f"\n{self.to_json()['model']}"
        )


_UNSAVED = "\nAdd -o FILE.bn to save the model."


@command("discover")
@click.argument("data")
@output_option("Write the fitted model to a file.", holds="model")
@discovery_options
@click.option("--target", metavar="COLUMN", help="The class, for tan and naive.")
@click.option("--prior", metavar="A", type=float, default=0, help="A pseudo-count for each cell.")
@click.option(
    "--plot",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Draw the graph, with the arcs that the data direct.",
)
@counts_option
@seed_option
@timeout_option
@memory_option
@parallel_options
def discover(
    data: str,
    output: Path | None,
    search: dict[str, Any],
    prior: float,
    plot: Path | None,
    **options: Any,
) -> Result:
    """Find a Bayesian network for a raw table, and fit it.

    It says what it did with each column, and which arcs the data do not direct. Ctrl-C or --timeout
    gives the best graph so far. In the REPL, the model becomes the current one.

    Example: pgm discover robots.csv --forbid 'Rusty -> *' --prior 1 -o found.bn
    """
    if plot is not None:
        format_of(plot)
        require_writable(plot, None)
    discoverer = Discoverer(data, **search, **options)
    model, report = discoverer.report(prior)
    try:
        adopt(model, output, afresh=True)
    except Error:  # The file's format may refuse a name, and the report says which column has it.
        for line in str(report).split("\n"):
            note(line)
        raise
    if plot is not None:
        draw(model, graph="cpdag", known=discoverer.known(model)).save(plot)
    if output is not None:
        return Report(f"{report}\nWrote {printable(str(output))}.", report.to_json())
    facts = report.to_json() | {"model": model.to_text()}
    return (
        Report(str(report), facts) if current_host() else _Discovery(f"{report}{_UNSAVED}", facts)
    )
