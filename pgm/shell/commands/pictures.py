"""The `draw` command."""

from pathlib import Path
from typing import Any

import click

from pgm.api.functions import draw
from pgm.drawing.output import Drawing
from pgm.drawing.web_page import WebPage
from pgm.language.queries import Evidence
from pgm.shell.commands.define import command
from pgm.shell.commands.inputs.arguments import Subject, names_in, subject_argument
from pgm.shell.commands.inputs.options import (
    given_option,
    look_options,
    memory_option,
    output_option,
)
from pgm.shell.commands.inputs.watching import watch_option


@command("draw", json=False)
@subject_argument()
@output_option(
    "The picture: .svg, .png, .pdf, .dot, .tikz or .tex; or .html, an interactive page.",
    holds="picture",
)
@click.option("--cpts", is_flag=True, help="Show each table.")
@click.option("--posteriors", is_flag=True, help="Show each posterior as bars.")
@click.option("--policy", is_flag=True, help="Show each decision's best rule.")
@click.option(
    "--path", nargs=2, metavar="X Y", help="Show why X and Y are independent, or are not."
)
@click.option("--query", metavar="QUERY", help="Mark a P(...) query, with its answer.")
@click.option(
    "--graph",
    type=click.Choice(["dag", "factor", "moral", "cpdag", "induced", "junction"]),
    help="Which graph of the model to draw.",
)
@click.option("--order", metavar="VAR,...", multiple=True, help="Eliminate these first, in order.")
@click.option("--around", metavar="VAR", help="Show only this variable's Markov blanket.")
@click.option("--blanket", metavar="VAR", help="Mark its Markov blanket in the whole graph.")
@click.option("--observed", metavar="VAR,...", multiple=True, help="Shade these, with no value.")
@click.option("--plates", is_flag=True, help="Draw loops as plates, and chains with dots.")
@click.option("--no-caption", is_flag=True, help="Leave out the legend and the caption.")
@click.option("--subtitle", metavar="TEXT", help="A line under the heading; $...$ is mathematics.")
@click.option(
    "--direction", type=click.Choice(["right", "down", "left", "up"]), help="Of the arcs."
)
@click.option(
    "--page",
    "as_page",
    is_flag=True,
    help="Show a page to click in a notebook. Elsewhere, use -o FILE.html.",
)
@look_options
@given_option
@memory_option
@watch_option
def draw_(
    subject: Subject,
    output: Path | None,
    given: Evidence,
    path: tuple[str, str] | None,
    around: str | None,
    blanket: str | None,
    observed: tuple[str, ...],
    order: tuple[str, ...],
    as_page: bool,
    **rest: Any,
) -> Drawing | WebPage | None:
    """Draw a diagram, or a web page that can be clicked.

    Example: pgm draw rusty_robot -o dry.png --posteriors --given Wet=F
    """
    model, given = subject.with_formula(given)
    ends = None if path is None else (names_in(model, path[:1]), names_in(model, path[1:]))
    around, blanket = (name and ", ".join(names_in(model, [name])) for name in (around, blanket))
    shaded = names_in(model, observed)
    rest["order"] = names_in(model, order)
    drawing = draw(
        model, given=given, path=ends, around=around, blanket=blanket, observed=shaded, **rest
    )
    picture = drawing.page() if as_page else drawing
    if output is None:
        return picture
    picture.save(output)
    return None
