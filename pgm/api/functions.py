"""The public functions."""

import logging
import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pgm.api.model import (
    Model,
    Names,
    asking,
    claim_of,
    engine_of,
    forward_pass,
    in_worlds,
    numbers_of,
    question_of,
    working,
)
from pgm.api.pickling.pickles import register_classes
from pgm.drawing.output import Drawing
from pgm.drawing.scenes.themes import theme_named
from pgm.editing.opening import model_in_file, model_in_text
from pgm.formats.files import extension, locate, writer_for
from pgm.inference.conditions import Condition, Given, read_given
from pgm.networks.building import from_python
from pgm.networks.building.builder import build, uncollected
from pgm.storage.reading import input_path, inputs_at, read_source
from pgm.storage.writing import write_file
from pgm.text.errors import Error, Source, choose
from pgm_solvers.runtime import jobs
from pgm_solvers.runtime import limits as budget

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from pgm.api.pictures import Strengths
    from pgm.explanations.explanation import Explanation

_TRIANGULATED = ("induced", "junction")
"""The graphs that depend on an order of elimination."""

register_classes()  # The library and the program both import this module before any model.


@uncollected()
def load(model: str | os.PathLike[str], *, let: Mapping[str, object] | None = None) -> Model:
    """Read a model from a file, or one of the bundled models.

    Parameters
    ----------
    model : str or path
        A file in .bn, BIF, XMLBIF, NET, XDSL, DNE, DSC, UAI, DIMACS or dagitty format, which may
        be gzipped; or the name of a bundled model.
    let : mapping, optional
        Other values for some of its parameters, by name: numbers, or text such as "1/3".

    Returns
    -------
    Model

    Raises
    ------
    Error
        If the file cannot be read or has faults, which `problems` lists one by one.

    Examples
    --------
    >>> import pgm
    >>> pgm.load("rusty_robot")
    <pgm.Model of 5 variables: Metal, Rains, Outside, Wet, Rusty>
    """
    if not isinstance(model, str | os.PathLike):
        raise Error(f"load takes a path or the name of a bundled model, not {model!r}.")
    return Model(*model_in_file(locate(model), let))


def load_evidence(path: str | os.PathLike[str]) -> dict[str, str]:
    """Read a UAI evidence file.

    Parameters
    ----------
    path : str or path
        The file, which holds a count and then that many pairs of a variable and its state.

    Returns
    -------
    dict of str to str
        The state of each observed variable, to pass as `given`.

    Examples
    --------
    >>> import pathlib, tempfile, pgm
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "case.evid")
    ...     _ = path.write_text("2  0 1  3 0")
    ...     pgm.load_evidence(path)
    {'0': '1', '3': '0'}
    """
    from pgm.formats.uai import read_evidence

    return read_evidence(read_source(input_path(path)))


@uncollected()
def parse(text: str, *, let: Mapping[str, object] | None = None) -> Model:
    """Read a model from text in the language of .bn files.

    Parameters
    ----------
    text : str
        The statements of the model.
    let : mapping, optional
        Other values for some of its parameters, by name: numbers, or text such as "1/3".

    Returns
    -------
    Model

    Raises
    ------
    Error
        If the text has faults, which `problems` lists one by one.

    Examples
    --------
    >>> import pgm
    >>> pgm.parse("P(A) = 1/4  P(B | A) = T: 0.9  F: 0.2").probability("B", exact=True)
    Fraction(3, 8)
    """
    if not isinstance(text, str):
        raise Error(f"parse takes the text of a model, not {text!r}. For a file, use load.")
    source = Source(text.removeprefix("\ufeff"), "<text>")
    return Model(*model_in_text(source, let))


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Write a model to a file, whole or not at all.

    Parameters
    ----------
    model : Model
        The model to write.
    path : str or path
        The file. Its suffix chooses the format: .bn, .bif, .xml (XMLBIF), .xdsl, .net, .uai,
        .cnf or .dag (dagitty). A further .gz compresses it.

    Raises
    ------
    Error
        If the format cannot hold the model, or the file is read-only. The file is then unchanged.

    Examples
    --------
    >>> import pathlib, tempfile, pgm
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "robot.bif")
    ...     pgm.save(pgm.load("rusty_robot"), path)
    ...     pgm.load(path).parents("Wet")
    ('Rains', 'Outside')
    """
    file = Path(path)
    text = writer_for(file)(engine_of(model).network)
    # A command may replace the model that it has read, and then keeps a copy of it.
    if backup := write_file(file, text, extension(file), keep_copy=bool(inputs_at(file))):
        logging.getLogger("pgm").warning(f"What {path} held is in {backup.name}.")


def network(
    arcs: Any = (),
    states: Mapping[str, Iterable[object]] | None = None,
    tables: Mapping[str, Any] | None = None,
) -> Model:
    """Make a Bayesian network from Python values.

    Parameters
    ----------
    arcs : iterable of pairs, or a NetworkX DiGraph
        Each pair is a parent and its child.
    states : mapping, optional
        The states of each variable. One that has a table and no states is Boolean.
    tables : mapping, optional
        The table of each variable: a row (P(true), a list, or a mapping by state), a mapping from
        its parents' states to rows, or an array with an axis for each parent, in the order of the
        arcs, and then its own. A variable with no table is left to be learned.

    Returns
    -------
    Model

    Examples
    --------
    >>> import pgm
    >>> pgm.network([("A", "B")], tables={"A": 0.5, "B": {"T": 0.9, "F": 0.2}}).probability("B")
    0.55
    """
    given = ({} if mapping is None else mapping for mapping in (states, tables))
    return Model(build(list(from_python.statements(arcs, *given))))


def explain(
    model: Model,
    query: str | None = None,
    given: Given = None,
    *,
    order: Names = (),
    exact: bool = False,
    keep_barren: bool = False,
    forward: bool = False,
    messages: bool = False,
) -> "Explanation":
    """Show the working of a query: its algebra, and each step of variable elimination.

    Parameters
    ----------
    model : Model
        The model that is asked.
    query : str, optional
        A P(…) query. Without one, the count is explained, or an influence diagram's best policy.
    given : mapping or str, optional
        The evidence, as states by name or as text such as "Wet=F, not Rains".
    order : str or iterable of str, optional
        The variables to sum out first, in this order.
    exact : bool, default False
        Whether to compute in fractions, with no rounding.
    keep_barren : bool, default False
        Whether a sum that is 1 gets a step, with its table of ones. Otherwise it is struck out.
    forward : bool, default False
        Whether to work a dynamic network's forward pass instead, one step of time after another.
    messages : bool, default False
        Whether to pass messages on a junction tree instead. No query means every marginal.

    Returns
    -------
    Explanation
        It prints as text, and can be written as Markdown or LaTeX, or drawn.

    Examples
    --------
    >>> import pgm
    >>> robot = pgm.load("rusty_robot")
    >>> "259/394" in str(pgm.explain(robot, "P(Rains=T | Wet=F)", exact=True))
    True
    """
    from pgm.explanations.explanation import (
        explanation_of,
        explanation_of_pass,
        explanation_of_policy,
    )

    if messages and (forward or keep_barren):
        raise Error("messages pass through every table, so they take no forward or keep_barren.")
    if messages:
        return _explain_messages(model, query, given, order, exact=exact)
    if forward and (order or keep_barren):
        raise Error("the forward pass goes in order of time, so it takes no order or keep_barren.")
    if query is None and not forward and (engine := engine_of(model)).network.is_influence_diagram:
        if order or keep_barren:
            raise Error(
                "decisions are settled from the last back, so give no order or keep_barren."
            )
        engine.warn_of_rounding(exact=exact)
        return explanation_of_policy(engine, question_of(model, None, given), exact=exact)
    if forward:
        return explanation_of_pass(forward_pass(model, query, given, exact=exact))
    return explanation_of(working(model, query, given, order, exact=exact, keep_barren=keep_barren))


@asking
def _explain_messages(
    model: Model, query: str | None, given: Given, order: Names, *, exact: bool
) -> "Explanation":
    from pgm.explanations.explanation import explanation_of_messages

    engine_of(model).warn_of_rounding(exact=exact)
    model = in_worlds(model, query, given, exact=exact)
    question, first = question_of(model, query, given), numbers_of(model, order)
    return explanation_of_messages(engine_of(model), question, first, exact=exact)


def draw(
    model: "Model | Explanation",
    *,
    given: Given = None,
    cpts: bool = False,
    posteriors: bool = False,
    path: tuple[Names, Names] | None = None,
    query: str | None = None,
    graph: str | None = None,
    around: str | None = None,
    blanket: str | None = None,
    observed: Names = (),
    plates: bool = False,
    title: str | None = None,
    subtitle: str | None = None,
    no_caption: bool = False,
    direction: str | None = None,
    theme: str = "light",
    slide: bool = False,
    transparent: bool = False,
    known: Iterable[Sequence[str]] = (),
    strengths: "Strengths | None" = None,
    adjust: tuple[Names | None, Names | None] | None = None,
    adjusted: Names | None = None,
    direct: bool = False,
    identify: str | bool = False,
    policy: bool = False,
    since: Model | None = None,
    order: Names = (),
) -> Drawing:
    """Draw a model, or an explanation as one frame for each stage of its elimination.

    Parameters
    ----------
    model : Model or Explanation
        What to draw. An explanation takes only `title` and the arguments after it.
    given : mapping or str, optional
        The evidence, whose variables are shaded. One that is not Boolean needs no value.
    cpts : bool, default False
        Whether to show each variable's table.
    posteriors : bool, default False
        Whether to show each variable's posterior as bars.
    path : pair of names, optional
        Show a shortest active path between these, or what blocks the paths.
    query : str, optional
        A P(…) query, whose variables and answer are shown.
    graph : {"dag", "factor", "moral", "cpdag", "induced", "junction"}, optional
        Which graph to draw. The default is the DAG, or with no arcs the factor graph. The induced
        graph is the moral one with an order's fill-in, and the junction tree joins its cliques.
    around : str, optional
        Show only this variable and its Markov blanket.
    blanket : str, optional
        Mark this variable and its Markov blanket in the whole graph.
    observed : str or iterable of str, optional
        Variables, or whole families, to shade as observed without giving them values.
    plates : bool, default False
        Whether to draw loops as plates, and a chain as its first passes, dots and its last.
    title : str, optional
        A heading.
    subtitle : str, optional
        The line under the heading, in which $…$ is mathematics.
    no_caption : bool, default False
        Whether to leave out the legend, and every caption that was not asked for.
    direction : {"right", "down", "left", "up"}, optional
        The way that the arcs point, or that a ladder runs. The default is whichever of the first
        two gives larger text.
    theme : {"light", "dark", "print"}, default "light"
        The colours.
    slide : bool, default False
        Whether to fill a 16:9 page. Otherwise the picture is cropped.
    transparent : bool, default False
        Whether to leave out the background.
    known : iterable of pairs, optional
        For a CPDAG, the arcs whose direction is known on other grounds, as in `Model.cpdag`.
    strengths : DataFrame or mapping, optional
        What `biasvar.arcs` gives, or a number from 0 to 1 for each pair of names. It sets the
        thickness of each arc, and one that is not listed has the strength 0.
    adjust : pair of names, optional
        Show a minimal adjustment set for this exposure and outcome, or why there is none.
    adjusted : str or iterable of str, optional
        With `adjust`, show why this set serves or fails.
    direct : bool, default False
        With `adjust`, whether the direct effect is meant.
    identify : str or bool, optional
        Show this effect's formula, or the obstacle. True is the effect that the model marks.
    policy : bool, default False
        Whether to show each decision's best rule and each utility's table, as `cpts` does too.
    since : Model, optional
        Mark the arcs that have been added, lost and turned since this other model.
    order : str or iterable of str, optional
        For the induced graph or the junction tree, the variables to eliminate first, in this order.

    Returns
    -------
    Drawing
        It shows itself in a notebook, and its `save` writes SVG, PNG, PDF, DOT, TikZ or HTML.

    Examples
    --------
    >>> import pgm
    >>> robot = pgm.load("rusty_robot")
    >>> pgm.draw(robot, given="Wet=F", posteriors=True)
    <pgm.Drawing of 1 page>
    """
    from pgm.api.pictures import (
        causal_story,
        comparison_story,
        policy_to_show,
        shaded,
        strengths_of,
        triangulated_story,
        with_dots,
        without_values,
    )
    from pgm.drawing.draw import draw_build, draw_model
    from pgm.drawing.layout.figure import Look
    from pgm.drawing.scenes.models import GRAPHS, ModelPicture, Request
    from pgm.drawing.stories.paths import path_scene
    from pgm.explanations.explanation import Explanation, working_of

    look = Look(theme_named(theme), title, direction, slide, transparent, subtitle, no_caption)
    order = order if isinstance(order, str) else list(order)
    if graph:
        choose("graph", graph, (*GRAPHS, *_TRIANGULATED))
    if order and graph not in _TRIANGULATED:
        raise Error("an order is for the graphs induced and junction, or for explain.")
    if isinstance(model, Explanation):
        shown = (given, cpts, posteriors, path, query, graph, around, blanket, observed, plates)
        if any(shown) or known or strengths is not None or adjust or identify or policy or since:
            raise Error("a build shows what was explained. It takes only options for its look.")
        return draw_build(working_of(model), look)
    if known and graph != "cpdag":
        raise Error("known arcs are for the graph cpdag.")
    if path and graph == "cpdag":
        raise Error("a path needs every arc's direction, and a CPDAG lacks some.")
    if (adjusted is not None or direct) and not adjust:
        raise Error("adjusted and direct go with adjust, which names the exposure and the outcome.")
    if graph in _TRIANGULATED:
        marks = (cpts, posteriors, path, query, around, blanket, plates, adjust, identify, policy)
        if any(marks) or strengths is not None or since is not None:
            raise Error(
                f"the graph {graph} takes only an order, evidence and options for its look."
            )
        drawn = triangulated_story(model, graph, order, given, observed, has_key=not no_caption)
        return draw_model(*drawn, look)
    if since is not None:
        asked = (given, path, query, posteriors, around, blanket, adjust, identify, policy, graph)
        if any(asked) or plates or observed or strengths is not None:
            raise Error("a picture answers one question. Leave out the others, and any evidence.")
        return draw_model(*comparison_story(since, model, cpts=cpts), look)
    if adjust or identify:
        others = (policy, path, query, posteriors, around, blanket, observed, strengths is not None)
        if (adjust and (identify or given)) or any(others):
            raise Error("a picture answers one question. Leave out the others, and any evidence.")
        model, story = causal_story(model, adjust, adjusted, direct, identify, given)
        return draw_model(
            engine_of(model), Request(graph=graph, cpts=cpts, plates=plates), story, look
        )
    observed = observed if isinstance(observed, str) else list(observed)
    model, dots = with_dots(model, [given, path, query, observed], [around, blanket], compact=cpts)
    model = in_worlds(model, query, given) if query else model
    engine = engine_of(model)
    network, unvalued = engine.network, shaded(engine.network, observed)
    if not (posteriors or path or query):
        given, alone = without_values(network, given)
        unvalued += alone
    elif unvalued:
        raise Error("an answer cannot use what is observed with no value. Make it evidence.")
    claim = claim_of(model, path, given) if path else None
    evidence: Sequence[Condition] = claim.context if claim else read_given(network, given)
    question = question_of(model, query, None if claim else given) if query else None
    if question and question.conditions:
        raise Error("in a drawn query, give each variable after the bar a state.")
    centre, focus = (None if v is None else network.variables.find(v) for v in (around, blanket))
    evidence = question.given if question and not claim else evidence
    request = Request(
        evidence, graph, cpts, posteriors, centre, question, unvalued, focus, plates, dots,
        list(known), strengths_of(network, strengths),
        policy_to_show(model, given, is_asked=policy, has_numbers=bool(posteriors or query))
        if policy or (cpts and network.decisions) else None,
    )  # fmt: skip
    story = partial(path_scene, claim=claim) if claim else ModelPicture.scene
    return draw_model(engine, request, story, look)


@contextmanager
def limits(*, memory: int | str | None = None, timeout: float | None = None) -> Iterator[None]:
    """Limit the memory and the time of the work within a `with` block.

    Parameters
    ----------
    memory : int or str, optional
        What the tables of one job may take, in bytes or as a size such as "512M". A larger job
        runs in slices, or raises `TooLarge`.
    timeout : float, optional
        Work that is still running this many seconds after the block began raises `TimedOut`.

    Examples
    --------
    >>> import pgm
    >>> robot = pgm.load("rusty_robot")
    >>> with pgm.limits(memory="512M", timeout=60):
    ...     robot.probability("Wet", exact=True)
    Fraction(53, 250)
    """
    current = budget.limits.get()
    if memory is not None:
        current = current._replace(memory=size(memory))
    if timeout is not None:
        current = current._replace(deadline=min(current.deadline, time.monotonic() + timeout))
    with budget.under(current):
        yield


@contextmanager
def parallel(executor: "Executor") -> Iterator[None]:
    """Run independent jobs on an executor, within a `with` block.

    Those jobs are slices, bootstrap replicates, restarts of a search and batches of rows. Their
    results do not depend on where they run.

    Parameters
    ----------
    executor : concurrent.futures.Executor
        A pool of threads or processes, or the executor of a Dask client.

    Examples
    --------
    >>> import pgm
    >>> robot = pgm.load("rusty_robot")
    >>> from concurrent.futures import ThreadPoolExecutor
    >>> with ThreadPoolExecutor(2) as pool, pgm.parallel(pool):
    ...     robot.probability("Wet", exact=True)
    Fraction(53, 250)
    """
    token = jobs.executor.set(executor)
    try:
        yield
    finally:
        jobs.executor.reset(token)


def size(memory: int | str) -> int:
    """Return a size of memory in bytes.

    >>> size("2K"), size(100)
    (2048, 100)
    """
    found = re.fullmatch(r"([0-9]{1,20}(?:\.[0-9]*)?) *([KMGT]?)(?:I?B)?", str(memory).upper())
    if found is None:
        raise Error(f"{memory} is not a size. Write it as 512M or 4G.")
    return int(float(found[1]) * 1024 ** " KMGT".index(found[2] or " "))
