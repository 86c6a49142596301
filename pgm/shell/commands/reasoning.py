"""The commands that show reasons: `explain` and `independencies`."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click

from pgm.api import reports
from pgm.api.functions import draw, explain
from pgm.api.model import Model
from pgm.drawing.output import FORMATS
from pgm.explanations.explanation import Explanation
from pgm.language.queries import Evidence
from pgm.results.display import FileText, Result
from pgm.shell.commands.define import command
from pgm.shell.commands.inputs.arguments import Subject, model_argument, names_in, subject_argument
from pgm.shell.commands.inputs.options import (
    exact_option,
    given_option,
    look_options,
    memory_option,
    output_option,
)
from pgm.shell.output import note
from pgm.storage.writing import write_whole
from pgm.text.errors import choose

_WRITERS: dict[str, Callable[[Explanation], str]] = {
    ".txt": lambda explanation: f"{explanation}\n",
    ".md": lambda explanation: explanation.to_markdown(),
    ".tex": lambda explanation: explanation.to_latex(),
    ".json": lambda explanation: json.dumps(explanation.to_json()) + "\n",
}
_FORMATS = {"text": ".txt", "markdown": ".md", "latex": ".tex"}


@command("explain")
@subject_argument("MODEL|FORMULA [QUERY]")
@click.option("--order", metavar="VAR,...", multiple=True, help="Sum these out first, in order.")
@click.option("--keep-barren", is_flag=True, help="Give a step to each sum that is 1, too.")
@click.option("--forward", is_flag=True, help="Work a dynamic network's forward pass.")
@click.option("--messages", is_flag=True, help="Build a junction tree, and pass its messages.")
@click.option("--format", "form", type=click.Choice(list(_FORMATS)), default="text")
@output_option("Write a document (.txt, .md, .tex, .json) or a build (.pdf, .svg, .png, .tikz).")
@look_options
@given_option
@exact_option
@memory_option
def explain_(
    subject: Subject,
    order: tuple[str, ...],
    keep_barren: bool,
    forward: bool,
    messages: bool,
    form: str,
    output: Path | None,
    given: Evidence,
    exact: bool,
    **look: Any,
) -> Result | None:
    """Show the working of a P(...) query, a count or a policy.

    It goes step by step, and can also pass messages on a junction tree.

    Example: pgm explain four_clauses --order w,v,u
    """
    subject, query = subject.split_query()
    if query and not subject.words:
        model = subject.model_for(query, given)
    else:
        model, given = subject.with_formula(given)
    first = names_in(model, order)
    way = {"keep_barren": keep_barren, "forward": forward, "messages": messages}
    explanation = explain(model, query, given, order=first, exact=exact, **way)
    if output is None and form == "text":
        return explanation
    if output is None:
        return FileText(_WRITERS[_FORMATS[form]](explanation).rstrip(), explanation.to_json())
    builds = [f".{form}" for form in (*FORMATS, "tikz")]
    suffix = choose("format", output.suffix.lower(), [*_WRITERS, *builds])
    if suffix in _WRITERS:
        write_whole(output, [_WRITERS[suffix](explanation)])
    else:
        draw(explanation, **look).save(output)
    return None


@command("independencies")
@model_argument
@click.option("--pairs", is_flag=True, help="List every pair that has a separator, with one.")
def independencies(model: Model, pairs: bool) -> Iterator[Result]:
    """List the independences that the graph implies.

    Example: pgm independencies rusty_robot
    """
    found = False
    for statement in reports.independencies(model, pairs=pairs):
        found = True
        yield statement
    if not found:
        note("The graph implies no independence.")
