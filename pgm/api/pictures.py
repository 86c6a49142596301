"""Look up what a picture shows: how many steps, which question, what is shaded, how thick."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any, TypeAlias

from pgm.api.model import Model, Names, adjuster_of, engine_of, numbers_of, reaching
from pgm.drawing.draw import Story, dots_of
from pgm.drawing.scenes.models import Request
from pgm.inference.conditions import Given, read_given
from pgm.inference.engine import Engine
from pgm.inference.mentions import last_needed
from pgm.language.queries import Evidence, read_names
from pgm.language.syntax import Word
from pgm.networks.network import Network
from pgm.results.policies import Policy
from pgm.text.errors import Error

if TYPE_CHECKING:
    import pandas as pd

Strengths: TypeAlias = "pd.DataFrame | Mapping[tuple[str, str], float]"


def with_dots(
    model: Model, mentions: Sequence[object], centres: Sequence[str | None], *, compact: bool
) -> tuple[Model, dict[int, int]]:
    """Unroll a dynamic network one step further than a picture needs, which is drawn as dots.

    Return it, and the variable before each of those dots. `centres` need their children shown.
    """
    time = engine_of(model).network.time
    if time is None:
        return model, {}
    network = engine_of(model).network
    least = time.last if compact else time.last + 1
    shown = (
        last_needed(network, mentions, usual=least),
        last_needed(network, centres, time.lag, least),
    )
    model = model.unroll(max(least, *shown) + 1)
    return model, dots_of(engine_of(model).network, len(time.series))


def causal_story(
    model: Model,
    ends: tuple[Names | None, Names | None] | None,
    adjusted: Names | None,
    direct: bool,
    effect: str | bool,
    given: Given,
) -> tuple[Model, Story]:
    """Return the story of adjusting between two `ends`, or else that of identifying an effect."""
    from pgm.drawing.stories.causes import adjustment_scene, estimand_scene
    from pgm.inference.causes.questions import read_effect

    if engine_of(model).network.time:
        model = reaching(model, ends, adjusted, effect, given)
    if not ends:
        text = None if isinstance(effect, bool) else effect
        question = read_effect(engine_of(model).network, text, given)
        return model, partial(estimand_scene, question=question)
    if isinstance(ends, str) or len(ends) != 2:
        raise Error(f"adjust takes an exposure and an outcome, as in ('X', 'Y'); not {ends!r}.")
    members = None if adjusted is None else numbers_of(model, adjusted)
    adjuster = adjuster_of(model, *ends, direct=direct)
    return model, partial(adjustment_scene, adjuster=adjuster, members=members)


def triangulated_story(
    model: Model, graph: str, order: Names, given: Given, observed: Names, *, has_key: bool
) -> tuple[Engine, Request, Story]:
    """Return what draws the junction tree of an order, or else the graph that the order induces."""
    from pgm.drawing.stories.junctions import induced_scene, junction_scene
    from pgm.explanations.messages.passing import tree_for

    observed = observed if isinstance(observed, str) else list(observed)
    if engine_of(model).network.time:
        model = reaching(model, order, given, observed)
    engine = engine_of(model)
    given, alone = without_values(engine.network, given)
    evidence = read_given(engine.network, given)
    request = Request(evidence, "moral", observed=[*shaded(engine.network, observed), *alone])
    tree = tree_for(engine, evidence, numbers_of(model, order))
    if graph == "induced":
        return engine, request, partial(induced_scene, tree=tree)
    return engine, request, partial(junction_scene, tree=tree, has_key=has_key)


def comparison_story(a: Model, b: Model, *, cpts: bool) -> tuple[Engine, Request, Story]:
    """Return what draws the second model, with its differences from the first."""
    from pgm.api.comparing import compare, over_same_steps
    from pgm.drawing.stories.comparisons import comparison_scene

    a, b = over_same_steps(a, b)
    are_directed = all(engine_of(model).network.is_bayesian for model in (a, b))
    request = Request(graph="dag" if are_directed else "moral", cpts=cpts)
    return engine_of(b), request, partial(comparison_scene, comparison=compare(a, b))


def policy_to_show(
    model: Model, given: Given, *, is_asked: bool, has_numbers: bool
) -> Policy | None:
    """Return the policy for what is given, or if only the tables are asked for, the model's own."""
    if not is_asked:
        with suppress(Error):  # A diagram with no numbers yet still shows the tables that it has.
            return None if given else model.decide()
        return None
    if given and has_numbers:
        raise Error(
            "a policy knows what is given from the start, and posteriors are for one that does "
            "not. Draw one or the other."
        )
    return model.decide(given)


def shaded(network: Network, names: Names) -> list[int]:
    """Return the variables with these names. The name of a family stands for all its members."""
    variables = network.variables
    found: list[int] = []
    if isinstance(names, str):
        names = [names] if names in variables.numbers else read_names(names)
    for name in names:
        found += variables.find_all(name)
    return found


def without_values(network: Network, given: Given) -> tuple[Given, list[int]]:
    """Take from the evidence each name that stands alone and is no Boolean, which would be true."""
    if not isinstance(given, str | Evidence):
        return given, []
    variables, rest, alone = network.variables, [], []
    for item in Evidence.read(given) if isinstance(given, str) else given:
        name = item.text if isinstance(item, Word) and not item.literal else None
        if name in variables.numbers and variables.domains[variables.numbers[name]].true is None:
            alone.append(variables.numbers[name])
        else:
            rest.append(item)
    return Evidence(rest), alone


def strengths_of(network: Network, strengths: Any) -> dict[frozenset[int], float]:
    """Return the strength of each arc by its ends, or nothing if no strengths are given."""
    if strengths is None:
        return {}
    if not isinstance(strengths, Mapping):
        if not {"parent", "child", "strength"}.issubset(getattr(strengths, "columns", ())):
            raise Error("strengths are what biasvar.arcs gives, or numbers by pairs of names.")
        pairs = zip(strengths["parent"], strengths["child"], strict=True)
        strengths = dict(zip(pairs, strengths["strength"], strict=True))
    found = {frozenset((p, child)): 0.0 for child in network.cpds for p in network.parents(child)}
    for pair, strength in strengths.items():
        is_share = isinstance(strength, Real) and 0 <= float(strength) <= 1
        if not (isinstance(pair, tuple) and len(pair) == 2 and is_share):
            raise Error(f"a pair of names has a strength from 0 to 1; not {pair!r}: {strength!r}.")
        found[frozenset(map(network.variables.find, pair))] = float(strength)
    return found
