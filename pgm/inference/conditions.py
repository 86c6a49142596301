"""Events and evidence, looked up in a model."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pgm.inference.bare_states import spelled_out
from pgm.language.formula import Interpreter, show
from pgm.language.names import Variables, spell
from pgm.language.queries import (
    Evidence,
    Intervention,
    Item,
    Likelihood,
    is_at_random,
    read_items,
    single_items,
)
from pgm.language.syntax import Formula, Operation, Value, Word
from pgm.networks import transforms
from pgm.networks.building.tables import TOLERANCE
from pgm.networks.building.values import distribution, probability
from pgm.networks.network import Network
from pgm.results.display import BEST_POLICY, exactly
from pgm.text.errors import Error
from pgm_solvers.ir.factors import AnyFactor, Cells, Table
from pgm_solvers.ir.terms import constraint, total


class Observation(NamedTuple):
    """A variable is in one of some states. Where that is not one state, `text` says which."""

    names: Variables
    variable: int
    states: tuple[int, ...]
    text: str = ""

    def __str__(self) -> str:
        return self.text or self.names.equation(self.variable, self.states[0])


class Weighting(NamedTuple):
    """One more factor, for a formula that must hold or for virtual evidence (Pearl, 1988)."""

    factor: AnyFactor
    text: str

    def __str__(self) -> str:
        return self.text

    @property
    def likelihood(self) -> tuple[Fraction, ...] | None:
        """The exact weight of each state, or None if this is a formula."""
        if isinstance(self.factor, Table) and self.factor.cells is not None:
            return tuple(self.factor.cells.fractions)
        return None

    @property
    def key(self) -> Hashable:
        """A value that two weightings share only if their factors are the same."""
        return self.factor.scope, self.likelihood or self.factor


class Setting(NamedTuple):
    """The intervention do(X=x), or one at random, or else do(X) for each of the states in turn."""

    names: Variables
    variable: int
    value: transforms.Value

    @property
    def state(self) -> int | None:
        """The one state that the variable is set to, if there is one."""
        return self.value if isinstance(self.value, int) else None

    @property
    def chances(self) -> tuple[Fraction, ...] | None:
        """The chance of each state, if the variable is set at random."""
        return self.value if isinstance(self.value, tuple) else None

    @property
    def ranges(self) -> bool:
        """Whether the variable is set to each of its states in turn."""
        return self.value is None

    def __str__(self) -> str:
        names, variable, state, chances = self.names, self.variable, self.state, self.chances
        if chances:
            return f"do({names.shown(variable)}: [{', '.join(map(_as_typed, chances))}])"
        return f"do({names.shown(variable) if state is None else names.equation(variable, state)})"

    @property
    def key(self) -> Hashable:
        """A value that two settings share only if they do the same."""
        return self.variable, self.value


Condition: TypeAlias = Observation | Weighting | Setting
Given: TypeAlias = Mapping[str, Any] | str | Evidence | None
"""Evidence is states by variable, or what may follow the bar of a query, as text or parsed."""


class Observations(Sequence[Condition]):
    """One state for each of some distinct variables, which is the commonest kind of evidence.

    The engine takes the numbers as they are. Each becomes an `Observation` only when it is read.
    """

    __slots__ = ("names", "states", "variables")

    def __init__(self, names: Variables, variables: tuple[int, ...], states: list[int]) -> None:
        self.names, self.variables, self.states = names, variables, states

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)

    def __len__(self) -> int:
        return len(self.variables)

    def __iter__(self) -> Iterator[Condition]:
        for variable, state in zip(self.variables, self.states, strict=True):
            yield Observation(self.names, variable, (state,))

    def __getitem__(self, index: Any) -> Any:
        return list(self)[index]


def read_given(network: Network, given: Given) -> Sequence[Condition]:
    """Look up evidence that stands on its own, in which a lone Boolean is true."""
    found = read_event(network, given)
    return _with_decisions_set(network, found) if network.decisions else found


def split_given(
    network: Network, items: Iterable[Item], *, in_turn: bool = True
) -> tuple[list[int], list[Condition]]:
    """Do as `split_items` does, after the bar. A lone decision is set to its states `in_turn`."""
    alone, rest = split_items(network, items)
    if not network.decisions:
        return alone, rest
    lone = [variable for variable in alone if in_turn and variable in network.decisions]
    settings = (Setting(network.variables, variable, None) for variable in lone)
    return alone, [*(s for s in settings if s not in rest), *_with_decisions_set(network, rest)]


def _with_decisions_set(network: Network, given: Iterable[Condition]) -> list[Condition]:
    """Read D=d as do(D=d) if D is a decision: a choice is made, and is no sign of anything."""
    return [
        Setting(each.names, each.variable, each.states[0])
        if isinstance(each, Observation)
        and len(each.states) == 1
        and each.variable in network.decisions
        else each
        for each in given
    ]


def with_assumptions(network: Network, given: Sequence[Condition]) -> Sequence[Any]:
    """Return all that an answer is to show after its bar, which may include the best policy."""
    if not network.follows_policy:
        return given
    set_to = {each.variable for each in given if isinstance(each, Setting)}
    return given if set_to.issuperset(network.decisions) else [*given, BEST_POLICY]


def read_event(network: Network, given: Given) -> Sequence[Condition]:
    """Look up what is said to be so, in which a lone Boolean is true."""
    if given is None:
        return Observations(network.variables, (), [])
    if isinstance(given, str):
        return conditions(network, read_items(given))
    if isinstance(given, Evidence):
        return conditions(network, given)
    if not hasattr(given, "items"):
        raise Error(f"evidence is a mapping from names to states, or text; not {given!r}.")
    names, variables, states = network.variables, [], []
    numbers, domains = names.numbers, names.domains
    for name, state in given.items():
        # Names and states that are spelt just as they were declared need no search.
        variable = numbers[name] if name in numbers else names.find(name)
        number = domains[variable].numbers.get(state) if type(state) is str else None
        variables.append(variable)
        states.append(_state_number(names, variable, state) if number is None else number)
    found = Observations(names, tuple(variables), states)
    return found if len(set(variables)) == len(variables) else list(found)


def items_of(given: Given) -> Iterable[Item]:
    """Return evidence in any of its forms as items, whose states are not yet looked up."""
    if given is None or isinstance(given, Evidence):
        return given or ()
    if isinstance(given, str):
        return read_items(given)
    if not hasattr(given, "items"):
        raise Error(f"evidence is a mapping from names to states, or text; not {given!r}.")
    pairs = ((Word(name), Word(spell(state), literal=True)) for name, state in given.items())
    return [Operation("=", pair) for pair in pairs]


def _state_number(names: Variables, variable: int, state: object) -> int:
    """Look up a state. A missing value is not taken for a misspelling of one."""
    text = spell(state)
    if text in ("None", "nan", "<NA>") and names.domains[variable].get(text) is None:
        shown = names.shown(variable)
        raise Error(
            f"{shown} has no state {text}. If it is not known, leave it out of the evidence."
        )
    return names.state(variable, text)


def variables_in(given: Iterable[Condition]) -> list[int]:
    """Return the variables that the conditions mention."""
    scopes = (c.factor.scope if isinstance(c, Weighting) else [c.variable] for c in given)
    return [variable for scope in scopes for variable in scope]


def split_items(network: Network, items: Iterable[Item]) -> tuple[list[int], list[Condition]]:
    """Split one side of a query's bar into the variables that stand alone, and the rest."""
    alone: list[int] = []
    rest: list[Condition] = []
    for item in (with_equations(network, item) for item in items):
        word = item.setting if isinstance(item, Intervention) else item
        if not isinstance(word, Word) or word.literal or is_at_random(item):
            rest += conditions(network, [item])
            continue
        alone.append(network.variables.find(word.text, word.place))
        if isinstance(item, Intervention):
            rest.append(_setting(network, alone[-1], None, word))
    return alone, rest


def conditions(network: Network, items: Iterable[Item]) -> list[Condition]:
    return [condition_of(network, item) for item in single_items(items)]


def with_equations(network: Network, item: Item) -> Item:
    """Return the item with each bare state, such as g1, written as an equation: Grade=g1."""
    if is_at_random(item):
        return item
    if isinstance(item, Intervention):
        return Intervention(spelled_out(item.setting, network.variables))
    return item if isinstance(item, Likelihood) else spelled_out(item, network.variables)


def condition_of(network: Network, item: Item) -> Condition:
    """Look up an item that has no outermost "and"."""
    item = with_equations(network, item)
    if isinstance(item, Likelihood):
        return _likelihood(network.variables, item)
    if not isinstance(item, Intervention):
        return _condition(network.variables, item)
    if item.chances is not None:
        assert isinstance(item.setting, Word)
        return _at_random(network, item.setting, item.chances)
    match _condition(network.variables, item.setting):
        case Observation(_, variable, (state,)):
            return _setting(network, variable, state, item.setting)
    raise Error(
        "do(…) sets a variable to one state, do(X=x), or at random, do(X: [0.5, 0.5]).",
        item.setting.place,
    )


def observed(given: Sequence[Condition]) -> dict[int, tuple[int, ...]]:
    """Return the states that each observed or set variable may still take."""
    states: dict[int, tuple[int, ...]] = {}
    for condition in given:
        if isinstance(condition, Observation):
            new = condition.states
        elif isinstance(condition, Setting) and condition.state is not None:
            new = (condition.state,)
        else:
            continue
        old = states.get(condition.variable)
        states[condition.variable] = new if old is None else tuple(sorted({*old} & {*new}))
    return states


def _condition(names: Variables, formula: Formula) -> Condition:
    interpreter = Interpreter(names)
    gate = constraint(interpreter.test(formula))
    formula = interpreter.with_ranges_named(formula)
    if len(gate.scope) != 1:
        return Weighting(gate, show(formula))
    states = tuple(np.flatnonzero(total(gate.parts, gate.scope)).tolist())
    return Observation(names, gate.scope[0], states, "" if len(states) == 1 else show(formula))


def _setting(network: Network, variable: int, value: transforms.Value, written: Formula) -> Setting:
    if not network.is_bayesian:
        raise Error(
            "do(…) needs a Bayesian network: a P(…) for each variable, no factor or constraint.",
            written.place,
        )
    if variable in network.utilities:
        message = f"{network.shown(variable)} is a utility, so it cannot be set."
        raise Error(f"{message} Set one of its variables.", written.place)
    return Setting(network.variables, variable, value)


def _at_random(network: Network, name: Word, value: Value) -> Setting:
    variable = network.variables.find(name.text, name.place)
    written = distribution(value, network.variables, variable, name.place)
    chances = [probability(number, name.place) for number in written]
    whole = sum(chances, Fraction(0))
    if abs(float(whole) - 1) > TOLERANCE:
        message = f"the chances for {network.shown(variable)} sum to {float(whole):g}, not 1."
        raise Error(message, name.place)
    return _setting(network, variable, tuple(chance / whole for chance in chances), name)


def _as_typed(number: Fraction) -> str:
    """Return a decimal where a short one is exact, and otherwise a fraction."""
    decimal = f"{float(number):g}"
    return decimal if Fraction(decimal) == number else exactly(number)


def _likelihood(names: Variables, item: Likelihood) -> Weighting:
    variable = names.find(item.variable.text, item.variable.place)
    weights = distribution(item.weights, names, variable, item.place)
    if min(weights) < 0:
        raise Error("a likelihood cannot be negative.", item.place)
    shown = (exactly(w) if isinstance(w, Fraction) else repr(w).removesuffix(".0") for w in weights)
    text = f"likelihood({names.shown(variable)}: [{', '.join(shown)}])"
    return Weighting(Table((variable,), Cells(np.array(weights))), text)


def fixed_by(given: Sequence[Condition]) -> set[int]:
    """Return the variables that the evidence leaves only one state."""
    return {variable for variable, states in observed(given).items() if len(states) == 1}
