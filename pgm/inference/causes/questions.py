"""Read a question about an effect, and find its variables. Their states may yet come from data."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from pgm.inference.causes.counterfactuals import supposed_in
from pgm.inference.conditions import Given, Weighting, condition_of, items_of, with_equations
from pgm.language.queries import (
    Intervention,
    Item,
    Likelihood,
    ProbabilityQuery,
    is_at_random,
    is_calculation,
    read_query,
    single_items,
)
from pgm.language.syntax import Operation, Word
from pgm.networks.network import Network, require_distinct
from pgm.text.errors import Error
from pgm_solvers.graphs.identification import Query

_TESTS = ("=", "!=", "<", "<=", ">", ">=", "in")
_EXAMPLE = "as in P(Y | do(X))"


class EffectQuestion(NamedTuple):
    """The query P(outcomes | do(treatments), given), with what it says of each of its variables.

    A variable of which it says nothing ranges over its states.
    """

    query: Query
    items: Mapping[int, Sequence[Item]]

    @property
    def at_random(self) -> list[int]:
        """The treatments that are set at random."""
        return [variable for variable, items in self.items.items() if any(map(is_at_random, items))]


def require_causal(network: Network) -> None:
    """Raise an error unless the network is a directed graph, whose arcs can be read as causes."""
    if not network.is_bayesian:
        raise Error(
            "a question about causes needs a directed graph: arcs or a P(…) for each variable, "
            "and no link, factor or constraint."
        )


def require_seen(network: Network, variables: Iterable[int], fault: str) -> None:
    """Raise an error if any of these variables is latent. The `fault` says what follows."""
    for variable in variables:
        if variable in network.latent:
            raise Error(f"{network.shown(variable)} is latent: data never show it, so {fault}.")


def require_apart(network: Network, query: Query) -> None:
    """Raise an error unless the variables are observed, and each has one part in the query."""
    for variable in query.treatments:
        name = network.shown(variable)
        if variable in query.outcomes:
            raise Error(f"{name} is among its own outcomes. Ask for its effect on other variables.")
        if variable in query.given:
            raise Error(f"{name} is both set and given. Keep one.")
    for variable in (variable for variable in query.outcomes if variable in query.given):
        raise Error(f"{network.shown(variable)} is an outcome, and so cannot be given or observed.")
    require_distinct(network, query.variables)
    require_seen(network, query.variables, "they can say nothing of this effect")


def read_effect(network: Network, text: str | None, given: Given) -> EffectQuestion:
    """Read one P(…), and add the evidence in `given`. With no text, go by the model's marks."""
    if text is None:
        exposures, outcomes = (
            [Word(network.variables.names[variable]) for variable in network.marked(mark)]
            for mark in ("exposure", "outcome")
        )
        if not (exposures and outcomes):
            raise Error(f"name an effect, {_EXAMPLE}: the model marks no exposure and outcome.")
        marked = ProbabilityQuery([*outcomes], [*map(Intervention, exposures)])
        return effect_question(network, marked, given)
    if not isinstance(text, str):
        raise Error(f"an effect is a query, {_EXAMPLE}; not {text!r}.")
    query = None if is_calculation(text) else read_query(text)
    if not isinstance(query, ProbabilityQuery):
        raise Error(f"this takes one P(…), {_EXAMPLE}.")
    return effect_question(network, query, given)


def effect_question(network: Network, query: ProbabilityQuery, given: Given) -> EffectQuestion:
    """Find the variables of a parsed query, and check them."""
    require_causal(network)
    evidence = list(single_items(items_of(given)))
    if any(supposed_in([*query.events, *query.given, *evidence])):
        raise Error(f"a counterfactual is for ask, with tables. Write an effect {_EXAMPLE}.")
    if any(isinstance(item, Intervention | Likelihood) for item in query.events):
        raise Error("do(…) and likelihood(…) belong after the bar.")
    before, after = (list(_parts(network, side)) for side in query)
    after += [(_variable_of(network, item), item, False) for item in evidence]
    treatments = [variable for variable, item, _ in after if isinstance(item, Intervention)]
    if not treatments:
        raise Error(f"there is no do(…) in this query. Ask for an effect {_EXAMPLE}.")
    seen = [variable for variable, item, _ in after if not isinstance(item, Intervention)]
    outcomes = list(dict.fromkeys(variable for variable, _, _ in before))
    variables = Query(outcomes, treatments, list(dict.fromkeys(seen)))
    require_apart(network, variables)
    items: dict[int, list[Item]] = {}
    for variable, item, is_alone in (*before, *after):
        if not is_alone:
            items.setdefault(variable, []).append(item)
    return EffectQuestion(variables, items)


def _parts(network: Network, items: Iterable[Item]) -> Iterator[tuple[int, Item, bool]]:
    """Yield each variable of one side of the bar, with its item and whether it stands alone."""
    for item in (with_equations(network, item) for item in items):
        word = item.setting if isinstance(item, Intervention) and item.chances is None else item
        if isinstance(word, Word) and not word.literal:
            yield network.variables.find(word.text, word.place), item, True
        else:
            yield from ((_variable_of(network, each), each, False) for each in single_items([item]))


def _variable_of(network: Network, item: Item) -> int:
    """Return the one variable that an item is about. Its state is checked if it has states yet."""
    match item.setting if isinstance(item, Intervention) else item:
        case Operation(operator, (Word(name), *_)) if operator in _TESTS:
            if (variable := network.variables.numbers.get(name)) in network.open:
                return variable
        case Word(name):
            if (variable := network.variables.numbers.get(name)) in network.open:
                return variable
    condition = condition_of(network, item)
    if isinstance(condition, Weighting):
        raise Error(f"an effect is about the states of single variables, and {condition} is not.")
    return condition.variable
