"""Which numbers of a full table P(outcomes | do(treatments), given) a question asks for."""

from collections.abc import Sequence
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

import numpy as np

from pgm.inference.causes.questions import EffectQuestion, effect_question, read_effect
from pgm.inference.conditions import Condition, Given, Setting, conditions, observed
from pgm.language.arithmetic import Calculation
from pgm.language.queries import ProbabilityQuery, is_calculation
from pgm.networks.network import Network
from pgm.results.tables import Name, Title
from pgm.text.errors import Error
from pgm_solvers.effects.evaluation import Range
from pgm_solvers.exact.costs import require_table
from pgm_solvers.ir.arithmetic import Array

_DIFFERENCE = "P(Y=T | do(X=T)) - P(Y=T | do(X=F))"


def read_effects(network: Network, text: str | None, given: Given) -> list[EffectQuestion]:
    """Read one effect, or the two of a difference."""
    if not isinstance(text, str) or not is_calculation(text):
        return [read_effect(network, text, given)]
    from pgm.language.reading.quantities import Measure, read_calculation

    match read_calculation(text):
        case Calculation("+", (Measure("P") as one, Calculation("-", (Measure("P") as other,)))):
            queries = (ProbabilityQuery(each.subjects[0], each.given) for each in (one, other))
            first, second = (effect_question(network, query, given) for query in queries)
            if list(map(set, first.query)) == list(map(set, second.query)):
                return [first, second._replace(query=first.query)]
    raise Error(f"an effect is one P(…), or a difference on the same variables: {_DIFFERENCE}.")


class _Term(NamedTuple):
    """One P(…), looked up. Its matrices have a row for each entry, and a column for each cell."""

    contexts: Array
    events: Array
    title: Title
    seeing: Title  # the same, with each do(…) read as evidence


class Entries:
    """The entries of an answer, each a weighted sum of cells of the full table.

    That table has an axis for the joint states of what follows the bar, the *contexts*, and then
    one for those of the outcomes.
    """

    def __init__(self, network: Network, questions: Sequence[EffectQuestion]) -> None:
        outcomes, treatments, given = questions[0].query
        self.context = [*treatments, *given]
        self.conditions = [v for v in self.context if v not in questions[0].items]
        self.scope = [*self.conditions, *(v for v in outcomes if v not in questions[0].items)]
        """The variables that range over their states, with those after the bar first."""
        first, *others = terms = [_term(network, question) for question in questions]
        self.titles, self.seeing = [t.title for t in terms], [t.seeing for t in terms]
        self.contexts, self.events = first.contexts, first.events
        for other in others:
            shapes = {len(matrix) for term in terms for matrix in term[:2]}
            if shapes != {1} or (first.events != other.events).any():
                message = "a difference is of one outcome, and gives each variable a state"
                raise Error(f"{message}: {_DIFFERENCE}.")
            self.contexts = first.contexts - other.contexts
        used = np.flatnonzero((self.contexts != 0).any(axis=0))
        states = np.unravel_index(used, [network.graph.sizes[v] for v in self.context])
        self.asked = {
            variable: tuple(np.unique(own).tolist())
            for variable, own in zip(self.context, states, strict=True)
        }
        """The states that the entries need, of each variable after the bar."""

    def of_events(self, cells: Array) -> Array:
        """Add up the outcomes' cells, along the last axis, for each event."""
        return np.asarray(cells @ self.events.T.astype(cells.dtype))

    def of_table(self, table: Range) -> Range:
        """Return the entries, from ranges for the outcomes' cells in each context."""
        low, high = map(self.of_events, table)
        if table.low is not table.high:  # The other outcomes take at least their own least.
            high = np.maximum(
                np.minimum(high, 1 - table.low.sum(axis=-1, keepdims=True) + low), low
            )
        return self.of_contexts(Range(low, high))

    def of_contexts(self, events: Range) -> Range:
        """Return the entries for each weighting, from ranges for the events in each context."""
        weights = self.contexts.astype(events.low.dtype)
        added, taken = weights * (weights > 0), weights * (weights < 0)
        low, high = (
            added @ events.low + taken @ events.high,
            added @ events.high + taken @ events.low,
        )
        return Range(low.reshape(len(low), -1), high.reshape(len(low), -1))


def _term(network: Network, question: EffectQuestion) -> _Term:
    (outcomes, treatments, given), names = question.query, network.variables
    said = {v: conditions(network, items) for v, items in question.items.items()}

    def matrix(variables: Sequence[int]) -> Array:
        sizes = [network.graph.sizes[variable] for variable in variables]
        require_table([*sizes, *(network.graph.sizes[v] for v in variables if v not in said)], 64)
        return reduce(np.kron, (_rows(network, v, said.get(v), v in given) for v in variables))

    def shown(variables: Sequence[int]) -> list[object]:
        return [each for v in variables for each in said.get(v, [Name(names.names[v])])]

    doing = [each for v in treatments for each in said.get(v, [Setting(names, v, None)])]
    seeing = [str(each).removeprefix("do(").removesuffix(")") for each in doing]
    return _Term(
        matrix([*treatments, *given]),
        matrix(outcomes),
        Title(list(map(str, shown(outcomes))), list(map(str, [*doing, *shown(given)]))),
        Title(list(map(str, shown(outcomes))), [*seeing, *map(str, shown(given))]),
    )


def _rows(
    network: Network, variable: int, said: Sequence[Condition] | None, is_given: bool
) -> Array:
    """Return a weight for each state of a variable; or if it ranges, a row for each state."""
    size = network.graph.sizes[variable]
    if said is None:
        return np.eye(size, dtype=int).astype(object)
    if isinstance(said[0], Setting) and said[0].chances:
        return np.array([said[0].chances])
    states = observed(said)[variable]
    if is_given and len(states) != 1:
        text = " and ".join(map(str, said))
        raise Error(f"what is given for an effect is one state of a variable, and {text} is not.")
    return np.array([[Fraction(state in states) for state in range(size)]])
