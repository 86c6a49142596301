"""Evidence that outlives one question. It is kept by name, since edits renumber a model."""

from collections.abc import Iterator
from typing import NamedTuple

from pgm.inference.conditions import Observation, Setting, Weighting, condition_of, with_equations
from pgm.language.formula import show
from pgm.language.names import quote_state
from pgm.language.queries import Evidence, Intervention, Item, Likelihood, single_items
from pgm.language.syntax import Operation, Word
from pgm.networks.network import Network


class Fact(NamedTuple):
    """One thing that has been observed, set or weighted."""

    item: Item
    shown: str
    """The fact as the user sees it, such as Wet=F."""
    unambiguous: str
    """The same, written so that no state can be taken for a variable: Wet in {F}."""
    names: frozenset[str]
    """The variables that it mentions."""
    is_replaceable: bool
    """Whether a later fact about the same variable takes its place."""


def facts_in(network: Network, evidence: Evidence) -> Iterator[Fact]:
    """Check the evidence against a network, and yield each fact in it."""
    names = network.variables
    # A bare state is written out, since a later variable may have that state too.
    for item in single_items(with_equations(network, item) for item in evidence):
        condition = condition_of(network, item)
        shown = str(condition)
        if isinstance(condition, Weighting):
            mentioned = frozenset(names.names[variable] for variable in condition.factor.scope)
            yield Fact(item, shown, shown, mentioned, isinstance(item, Likelihood))
            continue
        name = names.names[condition.variable]
        match condition:
            case Observation(states=(state,)) | Setting(state=int(state)):
                # "X in {x}" names a state even if a variable called x is added later.
                label = names.domains[condition.variable].names[state]
                place = item.setting.place if isinstance(item, Intervention) else item.place
                words = Word(name, place), Word(label, place, literal=quote_state(label) == label)
                membership = Operation("in", words)
                if isinstance(condition, Setting):
                    item, text = Intervention(membership), f"do({show(membership)})"
                else:
                    item, text = membership, show(membership)
                yield Fact(item, shown, text, frozenset([name]), True)
            case _:
                yield Fact(item, shown, shown, frozenset([name]), True)
