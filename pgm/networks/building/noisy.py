"""Check the causes of a noisy-OR or a noisy-MAX, and make the factor that stands for them."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from pgm.language.arithmetic import Rounded
from pgm.language.formula import Interpreter, show, with_numbers
from pgm.language.names import Domain, Variables, quote, quote_state
from pgm.language.syntax import Causes, Formula, Levels, Named, Operation, Row, Value, Word
from pgm.networks.building.tables import TableReader
from pgm.networks.building.values import distribution, probability
from pgm.text.errors import Error, Mismatch, Place, listing
from pgm_solvers.ir.factors import Cause, Cells, NoisyMax, NoisyOr
from pgm_solvers.ir.noisy import no_effect
from pgm_solvers.ir.terms import scope_of, total


def noisy_or(causes: Causes, scope: tuple[int, ...], variables: Variables) -> NoisyOr:
    """Check the causes and return their noisy-OR. The `scope` is the parents and then the child.

    Each true parent makes the child true with its own probability, independently of the others
    (Pearl, 1988). The leak is one more cause, which is always present (Henrion, 1989).
    """
    *parents, child = scope
    strengths: dict[int | None, Fraction] = {}
    for word, number, place in causes.entries:
        cause = None if word.literal else variables.find(word.text, word.place)
        if cause in strengths:
            raise Error(f"{word.text} is listed twice.", word.place)
        if cause is not None and cause not in parents:
            raise _not_a_parent(cause, child, variables, word.place)
        strengths[cause] = probability(number, place)
    if missing := [variables.shown(parent) for parent in parents if parent not in strengths]:
        message = (
            f"noisy_or needs a probability for each parent, and has none for {listing(missing)}"
        )
        raise Error(f"{message}.", causes.place)
    true = tuple(_true_state(variable, variables, causes.place) for variable in scope)
    leak = strengths.get(None, Fraction(0))
    return NoisyOr(scope, true, tuple(strengths[parent] for parent in parents), leak, child)


def _true_state(variable: int, variables: Variables, place: Place | None) -> int:
    """Return the number of the variable's true state, or raise an error if it is not Boolean."""
    domain = variables.domains[variable]
    if domain.true is None:
        message = f"noisy_or is for Booleans, and {variables.shown(variable)} is not one."
        raise Mismatch(f"{message} {domain.described}. For others, use noisy_max.", place)
    return domain.true


def _not_a_parent(cause: int, child: int, variables: Variables, place: Place | None) -> Error:
    message = f"{variables.shown(cause)} is not a parent of {variables.shown(child)}."
    mend = "Remove it here." if cause == child else "Add it after the bar, or remove it here."
    return Error(f"{message} {mend}", place)


def noisy_max(levels: Levels, scope: tuple[int, ...], variables: Variables) -> NoisyMax:
    """Check the causes and return their noisy-MAX. The `scope` is the parents and then the child.

    Each listed state of a parent draws a level independently of the others, as does the leak, and
    the child takes the highest (Henrion, 1989; Díez, 1993).
    """
    *parents, child = scope
    causes: dict[int, list[Cause]] = {parent: [] for parent in parents}
    listed: set[tuple[int, int]] = set()  # each parent and state that some cause covers
    leak = None
    for formula, value, place in levels.entries:
        if formula is None:
            if leak is not None:
                raise Error("leak is listed twice.", place)
            leak = _chances(value, child, variables, place)
            continue
        parent, states = _tested(formula, variables)
        if parent not in causes:
            raise _not_a_parent(parent, child, variables, formula.place)
        for state in states:
            if (parent, state) in listed:
                message = f"{variables.equation(parent, state)} is listed twice."
                raise Error(f"{message} Give each state one row.", formula.place)
            listed.add((parent, state))
        causes[parent].append(Cause(states, _chances(value, child, variables, place)))
    if missing := [variables.shown(parent) for parent in parents if not causes[parent]]:
        raise Error(
            f"noisy_max needs a cause for each parent, and has none for {listing(missing)}. "
            "Add one, or remove the parent after the bar.",
            levels.place,
        )
    order = lowest_first(variables.domains[child])
    by_parent = tuple(map(tuple, causes.values()))
    return NoisyMax(scope, by_parent, leak or no_effect(len(order)), order, child)


def is_rounded(body: Causes | Levels, child: int, variables: Variables) -> bool:
    """Return whether any number of a noisy-OR or a noisy-MAX is not exact, as exp(1) is not."""
    values = (value for _, value, _ in body.entries if not isinstance(value, float))
    rows = (distribution(value, variables, child, None, lambda *_: None) for value in values)
    return any(Rounded in map(type, row) for row in rows)


def lowest_first(domain: Domain) -> tuple[int, ...]:
    """Return the states from lowest to highest: as declared, except that true is above false."""
    return (1, 0) if domain.true == 0 else tuple(range(len(domain)))


def _tested(cause: Formula, variables: Variables) -> tuple[int, tuple[int, ...]]:
    """Return the one variable that a cause tests, and the states in which the test holds."""
    test = Interpreter(variables).test(cause := with_numbers(cause, variables))
    scope = scope_of([test])
    if len(scope) != 1:
        tested = listing([variables.shown(variable) for variable in scope]) or "none"
        mend = " Give each its own row, or define one variable for them." if scope else ""
        raise Error(f"a cause tests one parent, and this tests {tested}.{mend}", cause.place)
    if not (states := tuple(np.flatnonzero(total([test], scope)).tolist())):
        message = f"{show(cause)} holds in no state of {variables.shown(scope[0])}."
        raise Mismatch(f"{message} {variables.domains[scope[0]].described}.", cause.place)
    return scope[0], states


def _chances(
    value: Value, child: int, variables: Variables, place: Place | None
) -> tuple[Fraction, ...]:
    """Return the chance of each level from the lowest up, checked as any row of a table is."""
    domain = variables.domains[child]
    if domain.true == 0 and isinstance(value, list) and len(value) == 2:
        name, (true, false) = variables.shown(child), map(quote_state, domain.names)
        raise Mismatch(
            f"this list could be read in either order: {name} has {true} first, but noisy_max "
            f"goes from lowest to highest. Write one number, the chance of {true}, or declare "
            f"var {name} in {{{false}, {true}}} and give {false}'s number first.",
            place,
        )
    faults: list[Error] = []
    reader = TableReader(variables, (), child, faults.append)
    numbers = reader.values([Row((), value, place)], np.array(-1), rounded=False)
    if faults:
        raise faults[0]
    return tuple(Cells(numbers, rows=True).fractions[0, list(lowest_first(domain))])


def listed_causes(
    factor: NoisyMax, variables: Variables
) -> list[tuple[Formula | None, tuple[Fraction, ...]]]:
    """Return each cause as one would write it, with its chances. The leak, if any, is None."""
    causes = [
        (_test_for(parent, cause.states, variables), cause.chances)
        for parent, own in zip(factor.scope[:-1], factor.causes, strict=True)
        for cause in own
    ]
    return [*causes, (None, factor.leak)] if factor.has_leak or not causes else [*causes]


def levels_of(factor: NoisyMax, variables: Variables) -> Levels:
    """Return the body of the statement that builds this noisy-MAX again.

    Its numbers go by the names of the states, so they stay put if those get another order.
    """
    levels = [Word(variables.domains[factor.child].names[state]) for state in factor.levels]
    entries = [
        (test, Named(tuple(zip(levels, chances, strict=True))), None)
        for test, chances in listed_causes(factor, variables)
    ]
    return Levels(entries, None)


def _test_for(parent: int, states: Sequence[int], variables: Variables) -> Formula:
    """Return the formula that holds where the parent is in one of these states."""
    names = [variables.domains[parent].names[state] for state in states]
    words = [Word(name, literal=quote_state(name) != quote(name)) for name in names]
    # After =, a state that is also the name of a variable would be ambiguous.
    is_plain = len(names) == 1 and names[0] not in variables.numbers
    return Operation("=" if is_plain else "in", (Word(variables.names[parent]), *words))
