"""Put a counterfactual question to a network of several worlds, if the tables fix its answer."""

import math
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction

from pgm.inference.answer import Question
from pgm.inference.causes.causation import tian_pearl_bounds
from pgm.inference.causes.guesswork import guessed_for_worlds
from pgm.inference.conditions import (
    Condition,
    Given,
    Setting,
    items_of,
    observed,
    split_given,
    variables_in,
)
from pgm.inference.engine import Engine, undecided
from pgm.language.names import Supposed
from pgm.language.queries import (
    IndependenceQuery,
    Intervention,
    Item,
    ProbabilityQuery,
    is_calculation,
    is_query,
    read_query,
    single_items,
    words_in,
)
from pgm.language.syntax import Operation, Word
from pgm.networks.network import Network
from pgm.networks.worlds import Worlds
from pgm.results.display import show_alone
from pgm.text.errors import Error, Undetermined, listing, warn
from pgm_solvers.ir.arithmetic import Number


def supposed_in(items: Iterable[Item]) -> Iterator[Supposed]:
    """Yield the counterfactual variables that the items mention."""
    for item in items:
        for name, place, _ in words_in(item):
            if isinstance(name, Supposed):
                if isinstance(item, Intervention):
                    raise Error("do(…) sets a variable itself, and no counterfactual.", place)
                yield name


def worlds_for(
    engine: Engine, names: Iterable[Supposed], certain: Sequence[Item], given: Sequence[Condition]
) -> Worlds:
    """Return the worlds that have these variables, where the `certain` items and `given` hold."""
    network = engine.network
    with engine.answering():
        if not network.is_bayesian:
            raise Error(
                "a counterfactual needs a Bayesian network: a P(…) or a definition for each "
                "variable, and no factor or constraint."
            )
    if network.is_undecided:  # Every world needs the same rules.
        raise undecided(network, network.decisions[0])
    actual = [item for item in _taken_apart(certain) if not any(supposed_in([item]))]
    conditions = [*split_given(network, actual)[1], *given]
    known = {v: states[0] for v, states in observed(conditions).items() if len(states) == 1}
    worlds = Worlds(network, known, {c.variable for c in conditions if isinstance(c, Setting)})
    for name in names:
        worlds.add(name)
    if unseen := guessed_for_worlds(worlds.network):
        warn(
            f"the tables were fitted with {listing(network.in_brief(unseen), most=5)} never seen, "
            "so this counterfactual is not identified: others may fit as well and answer otherwise."
        )
    return worlds


def _taken_apart(items: Iterable[Item]) -> Iterator[Item]:
    """Split each "and". A Boolean in it stays an event, and does not range over its states."""
    for item in items:
        if isinstance(item, Operation):
            yield from map(as_event, single_items([item]))
        else:
            yield item


def as_event(item: Item) -> Item:
    """Return an item of evidence as one of a query, where a Boolean on its own is not "true"."""
    if isinstance(item, Intervention) and item.chances is None:
        return Intervention(Operation("and", (item.setting,), item.setting.place))
    return Operation("and", (item,), item.place) if isinstance(item, Word) else item


def network_to_ask(engine: Engine, asked: Given, given: Given, *, exact: bool) -> Network:
    """Return the network for a query or an event. If one world will do, it is the engine's own."""
    if isinstance(asked, str) and is_calculation(asked):  # Each operand has worlds of its own.
        return engine.network
    query = read_query(asked) if isinstance(asked, str) and is_query(asked) else None
    if isinstance(query, IndependenceQuery):
        return engine.network
    events, evidence = (
        list(map(as_event, items_of(each))) for each in (None if query else asked, given)
    )
    if query:
        events, evidence = query.events, query.given + evidence
    if not any(supposed_in([*events, *evidence])):
        return engine.network
    return network_for(engine, ProbabilityQuery(events, evidence), [], exact=exact)


def network_for(
    engine: Engine, query: ProbabilityQuery, given: Sequence[Condition], *, exact: bool
) -> Network:
    """Return the network in which a counterfactual query is an ordinary one.

    Raise `Undetermined` if the tables do not fix the answer.
    """
    names = list(dict.fromkeys(supposed_in([*query.events, *query.given])))
    # The events hold in the numerator, and the denominator needs no other world unless it says so.
    certain = query.given if any(supposed_in(query.given)) else [*query.events, *query.given]
    worlds = worlds_for(engine, names, certain, given)
    question = Question.of(worlds.network, query, given)
    needed = [*question.scope, *variables_in([*question.events, *question.given])]
    if not (culprits := worlds.undetermined(needed)):
        return worlds.network
    bounds = list(tian_pearl_bounds(engine, question, names, exact=exact))
    entries = math.prod(worlds.network.graph.sizes[variable] for variable in question.scope)
    meet = (a == b if exact else math.isclose(a, b, rel_tol=1e-13) for _, a, b in bounds)
    if len(bounds) == entries and all(meet):
        # However the draws go together, the answer is the same. So any one way will give it.
        return worlds.tied_to_actual(names)
    ranges = [
        f"{title if question.scope else 'it'} lies between {_shown(low)} and {_shown(high)}"
        for title, low, high in bounds
    ]
    known = f" By the bounds of Tian and Pearl, {listing(ranges, most=4)}." if bounds else ""
    error = undetermined(engine.network, str(question.title), culprits, known)
    error.bounds = bounds[0][1:] if bounds and not question.scope else None
    raise error


def undetermined(
    network: Network, asked: str, culprits: list[int], known: str = ""
) -> Undetermined:
    """Return the error for a question that needs to know how these variables' draws go together."""
    needed, first = listing(network.in_brief(culprits), most=5), culprits[0]
    return Undetermined(
        f"the tables do not fix {asked}.{known} It needs {needed} in two worlds, and "
        f"{network.heading(first)} does not say how those go together. For one number, define "
        f"{network.shown(first)} from its parents and from variables that stand for its chance."
    )


def _shown(number: Number) -> str:
    """Return a bound as text: 0 or 1 as they are, and a fraction with its decimal beside it."""
    if number in (0, 1):
        return str(int(number))
    decimal = show_alone(float(number))
    return f"{show_alone(number)} ({decimal})" if isinstance(number, Fraction) else decimal
