"""Tell which cells of a table an entry is about, however its heading is spelt."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from pgm.language.formula import Interpreter, show, subject_of, with_numbers
from pgm.language.names import BOOLEAN, Domain, Variables
from pgm.language.syntax import Declaration, Entry, Formula, Statement, Word, is_one_value
from pgm.networks.building.entries import owners_of_states, spelt_out
from pgm.text.errors import Error
from pgm_solvers.ir.terms import total

States = frozenset[Hashable]
"""Some states of a variable, by name."""


class Heading(NamedTuple):
    """Some `states` of a `child`, in the `case` that its parents are in some states of theirs."""

    child: str
    states: States
    case: frozenset[tuple[str, States]]


class Events:
    """The meanings of headings among some statements, which need not make a model yet."""

    def __init__(self, statements: Sequence[Statement]) -> None:
        self._owners = owners_of_states(statements)
        self._declared = {
            each.name.text: each.states
            for each in statements
            if isinstance(each, Declaration) and each.states
        }
        self._domains: dict[str, Domain] = {}
        self._headings: dict[int, Heading] = {}

    def domain(self, name: str) -> Domain:
        """Return the states with which a variable was last declared."""
        if name in self._declared and name not in self._domains:
            self._domains[name] = Domain([word.text for word in self._declared[name]])
        return self._domains.get(name, BOOLEAN)

    def of(self, entry: Entry) -> Heading:
        """Return an entry's heading, in which Wet, Wet=T and Wet=yes all come to the same."""
        if id(entry) not in self._headings:
            outcome, given, rows = spelt_out(entry, self._owners)
            is_one_case = is_one_value(rows)
            case: dict[str, States] = {}
            for event in given:
                parent, states = self._states(event, alone_is_true=is_one_case)
                case[parent] = case.get(parent, states) & states
            is_number = not isinstance(rows[0].value, list | tuple) and rows[0].labels is not None
            child, states = self._states(outcome, alone_is_true=is_number)
            self._headings[id(entry)] = Heading(child, states, frozenset(case.items()))
        return self._headings[id(entry)]

    def _states(self, event: Formula, *, alone_is_true: bool) -> tuple[str, States]:
        """Return the variable that an event is about, and the states in which it holds."""
        name = subject_of(event).text
        domain = self.domain(name)
        if isinstance(event, Word) and (domain.true is None or not alone_is_true):
            return name, frozenset(domain.names)
        variables = Variables([name], [domain])
        try:
            term = Interpreter(variables).test(with_numbers(event, variables))
        except Error:  # Its states may be yet to come, and until then it goes by its spelling.
            return name, frozenset([show(with_numbers(event, variables))])
        return name, frozenset(domain.names[state] for state in np.flatnonzero(total([term], [0])))
