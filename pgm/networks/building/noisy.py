"""Check the causes of a noisy-OR or a noisy-MAX, and make the factor that stands for them."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from pgm.language.arithmetic import Rounded, leaves
from pgm.language.formula import Interpreter, show, with_numbers, words
from pgm.language.names import Domain, Variables, quote, quote_state
from pgm.language.syntax import (
    Causes,
    Computed,
    Formula,
    Levels,
    Named,
    Operation,
    Row,
    Value,
    Word,
)
from pgm.networks.building.tables import TableReader
from pgm.networks.building.values import probability
from pgm.text.errors import Error, Mismatch, Place, listing, warn
from pgm_solvers.ir.arithmetic import Ints
from pgm_solvers.ir.factors import Cause, Cells, NoisyMax, NoisyOr
from pgm_solvers.ir.noisy import no_effect
from pgm_solvers.ir.terms import scope_of, total


def factor_of(
    body: Causes | Levels, scope: tuple[int, ...], variables: Variables
) -> tuple[NoisyOr | NoisyMax, bool]:
    """Return the factor, and whether any of its numbers is not exact, as exp(1) is not.

    The `scope` is the parents and then the child.
    """
    if isinstance(body, Causes):
        is_rounded = any(isinstance(number, Rounded) for _, number, _ in body.entries)
        return _noisy_or(body, scope, variables), is_rounded
    rows = _LevelReader(scope[-1], variables)
    return _noisy_max(body, scope, rows), rows.is_rounded


def _noisy_or(causes: Causes, scope: tuple[int, ...], variables: Variables) -> NoisyOr:
    """Check the causes and return their noisy-OR.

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


def lowest_first(domain: Domain) -> tuple[int, ...]:
    """Return the states from lowest to highest: as declared, except that true is above false."""
    return (1, 0) if domain.true == 0 else tuple(range(len(domain)))


def _doubt_order(child: int, variables: Variables, place: Place | None) -> None:
    """Warn if the child's states are numbers that do not rise, so that its highest is not."""
    domain = variables.domains[child]
    numbers = domain.values if domain.true is None else None
    if numbers and list(numbers) != sorted(numbers):
        warn(
            f"noisy_max takes the last state of {variables.shown(child)} for the highest, but its "
            "numbers do not rise. Declare them from lowest to highest.",
            place,
        )


class _LevelReader:
    """A reader of the values in a noisy-MAX, which checks them as the rows of a table."""

    def __init__(self, child: int, variables: Variables) -> None:
        self.child, self.variables = child, variables
        self.domain = variables.domains[child]
        self.levels = lowest_first(self.domain)
        self.is_rounded = False

    def causes(self, parent: int, states: tuple[int, ...], row: Row) -> list[Cause]:
        """Return one cause for these states, or one for each if the value uses the parent."""
        layout = np.full(len(self.variables.domains[parent]), -1)
        layout[list(states)] = 0
        rows = self._chances(row, (parent,), layout)
        groups = [states] if len(rows) == 1 else [(state,) for state in states]
        return [Cause(group, chances) for group, chances in zip(groups, rows, strict=True)]

    def leak(self, row: Row) -> tuple[Fraction, ...]:
        """Return the chance that the leak draws each level."""
        return self._chances(row, (), np.array(0))[0]

    def _chances(
        self, row: Row, parents: tuple[int, ...], layout: Ints
    ) -> list[tuple[Fraction, ...]]:
        """Return the chance of each level from the lowest up, for each row that this one makes."""
        self._require_own_parent(row.value, parents)
        faults: list[Error] = []
        reader = TableReader(self.variables, parents, self.child, faults.append)
        rows, layout = reader.cases.worked_out([row], layout)
        self._require_clear_order(rows[0])
        numbers = reader.values(rows, layout, rounded=False)
        if faults:
            raise faults[0]
        self.is_rounded |= reader.is_rounded
        return list(map(tuple, Cells(numbers, rows=True).fractions[:, list(self.levels)]))

    def _require_own_parent(self, value: Value, parents: tuple[int, ...]) -> None:
        """Raise an error if the value uses a variable other than the one that its cause tests."""
        terms = value.terms if isinstance(value, Computed) else ()
        for word in (word for term in terms for leaf in leaves(term) for word in words(leaf)):
            if self.variables.numbers.get(word.text) not in (None, *parents):
                message = f"each cause acts by itself, so this value cannot use {quote(word.text)}."
                raise Error(f"{message} For causes that act together, write rows.", word.place)

    def _require_clear_order(self, row: Row) -> None:
        """Raise an error for a list whose declared order is not that from lowest to highest."""
        if self.domain.true == 0 and isinstance(row.value, list) and len(row.value) == 2:
            name = self.variables.shown(self.child)
            true, false = map(quote_state, self.domain.names)
            raise Mismatch(
                f"this list could be read in either order: {name} has {true} first, but noisy_max "
                f"goes from lowest to highest. Write one number, the chance of {true}, or declare "
                f"var {name} in {{{false}, {true}}} and give {false}'s number first.",
                row.place,
            )


def _noisy_max(levels: Levels, scope: tuple[int, ...], rows: _LevelReader) -> NoisyMax:
    """Check the causes and return their noisy-MAX.

    Each listed state of a parent draws a level independently of the others, as does the leak, and
    the child takes the highest (Henrion, 1989; Díez, 1993).
    """
    *parents, child = scope
    variables = rows.variables
    _doubt_order(child, variables, levels.place)
    causes: dict[int, list[Cause]] = {parent: [] for parent in parents}
    listed: set[tuple[int, int]] = set()  # each parent and state that some cause covers
    leak = None
    for formula, value, place in levels.entries:
        if formula is None:
            if leak is not None:
                raise Error("leak is listed twice.", place)
            leak = rows.leak(Row((), value, place))
            continue
        parent, states = _tested(formula, variables)
        if parent not in causes:
            raise _not_a_parent(parent, child, variables, formula.place)
        for state in states:
            if (parent, state) in listed:
                message = f"{variables.equation(parent, state)} is listed twice."
                raise Error(f"{message} Give each state one row.", formula.place)
            listed.add((parent, state))
        causes[parent] += rows.causes(parent, states, Row((), value, place))
    if missing := [variables.shown(parent) for parent in parents if not causes[parent]]:
        raise Error(
            f"noisy_max needs a cause for each parent, and has none for {listing(missing)}. "
            "Add one, or remove the parent after the bar.",
            levels.place,
        )
    by_parent = tuple(map(tuple, causes.values()))
    return NoisyMax(scope, by_parent, leak or no_effect(len(rows.levels)), rows.levels, child)


def _tested(cause: Formula, variables: Variables) -> tuple[int, tuple[int, ...]]:
    """Return the one variable that a cause tests, and the states in which the test holds."""
    cause = with_numbers(cause, variables)
    test = Interpreter(variables).test(cause)
    scope = scope_of([test])
    if len(scope) != 1:
        tested = listing([variables.shown(variable) for variable in scope]) or "none"
        mend = " Give each its own row, or define one variable for them." if scope else ""
        raise Error(f"a cause tests one parent, and this tests {tested}.{mend}", cause.place)
    if not (states := tuple(np.flatnonzero(total([test], scope)).tolist())):
        message = f"{show(cause)} holds in no state of {variables.shown(scope[0])}."
        raise Mismatch(f"{message} {variables.domains[scope[0]].described}.", cause.place)
    return scope[0], states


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
    tested = [Word(name, literal=quote_state(name) != quote(name)) for name in names]
    # After =, a state that is also the name of a variable would be ambiguous.
    is_plain = len(names) == 1 and names[0] not in variables.numbers
    return Operation("=" if is_plain else "in", (Word(variables.names[parent]), *tested))
