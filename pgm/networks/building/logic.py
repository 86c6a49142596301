"""Turn definitions into the factors that stand for them."""

from collections.abc import Sequence

import numpy as np

from pgm.language.formula import Interpreter, words
from pgm.language.names import BOOLEAN, Domain, Variables, quote
from pgm.language.syntax import MAX_STATES, Definition, Formula, Word
from pgm.text.errors import Mismatch, Place, TooLarge, listing
from pgm_solvers.ir.factors import Gate, Lookup
from pgm_solvers.ir.terms import scope_of

MAX_PAIRS = 2**24
"""The most pairs of a running total and the next variable's state that a sum may combine."""


def inputs(formula: Formula, variables: Variables) -> tuple[int, ...]:
    """Return the variables that the formula may read. Their states need not be known yet."""
    found = (variables.numbers.get(word.text) for word in words(formula))
    return tuple(dict.fromkeys(variable for variable in found if variable is not None))


def define(
    definition: Definition, variables: Variables, declared: Domain | None
) -> tuple[Gate, Domain]:
    """Return the gate for a definition, and the states of the variable that it sets."""
    name, formula = definition
    child, interpreter = variables.numbers[name.text], Interpreter(variables)
    if not interpreter.is_sum(formula):
        test, domain = interpreter.test(formula), declared or BOOLEAN
        if domain.true is None:
            message = f"{quote(name.text)} is defined as true or false, so it must be Boolean."
            raise Mismatch(f"{message} {domain.described}.", name.place)
        totals: tuple[int, ...] = (1, 0) if domain.true == 0 else (0, 1)
        return Gate((*scope_of([test]), child), (test,), totals, child), domain
    parts, constant = interpreter.sum(formula)
    reached = [total + constant for total in _reachable(parts, name.place)]
    domain = declared or Domain(list(map(str, reached)))
    totals = tuple(state - constant for state in _covering(domain, reached, name))
    return Gate((*scope_of(parts), child), parts, totals, child), domain


def _reachable(parts: Sequence[Lookup], place: Place | None) -> list[int]:
    """Return every total that the parts can add up to, in ascending order."""
    totals = np.zeros(1, np.int64)
    for part in parts:
        if len(totals) * len(part.values) > MAX_PAIRS:
            raise TooLarge(f"each + or - may combine at most {MAX_PAIRS:,} pairs of values.", place)
        totals = np.unique(np.add.outer(totals, part.values))
        if len(totals) > MAX_STATES:
            raise TooLarge(f"a sum may take at most {MAX_STATES:,} values.", place)
    return list(map(int, totals))


def _covering(domain: Domain, reached: Sequence[int], name: Word) -> tuple[int, ...]:
    """Return the states as integers, and check that each value reached has exactly one."""
    states, shown = domain.integers, quote(name.text)
    if states is None or len(set(states)) < len(states):
        message = f"{shown} is defined as a sum, so its states must be different whole numbers."
        raise Mismatch(f"{message} {domain.described}.", name.place)
    if missing := sorted(set(reached) - set(states)):
        raise Mismatch(
            f"{shown} can be {listing(list(map(str, missing)), 'or')}, which its states leave out. "
            f"Write var {shown} in {{{reached[0]}..{reached[-1]}}}, or do not declare them.",
            name.place,
        )
    return states
