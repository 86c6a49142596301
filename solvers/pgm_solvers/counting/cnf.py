"""Formulas in conjunctive normal form, and any factor graph as one."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import combinations
from typing import NamedTuple

import numpy as np

from pgm_solvers.ir.expand import Expansion
from pgm_solvers.ir.factors import (
    Clause,
    Evidence,
    FactorGraph,
    Table,
)
from pgm_solvers.runtime.limits import MissingTable, require_memory

_MAX_PAIRWISE_STATES = 30
"""The most states for which "at most one holds" is written as a clause for each pair."""

_BYTES_PER_CELL = 1000
"""The memory that is forecast for the clauses of one entry of a table."""


class Cnf(NamedTuple):
    """A set of clauses over the variables 1..`variables`, with literals as in DIMACS."""

    variables: int
    clauses: Sequence[tuple[int, ...]]
    weights: Mapping[int, tuple[Fraction, Fraction]]  # of true and false; both 1 if not listed
    hidden: frozenset[int] = frozenset()


class Encoding(NamedTuple):
    """A formula, and the literals in it that stand for the states of a graph's variables."""

    formula: Cnf
    literals: list[tuple[int, ...]]  # for each variable of the graph, one for each state


def encode(graph: FactorGraph, evidence: Evidence, *, weighted: bool = True) -> Encoding:
    """Return a formula whose weighted model count is the graph's (Chavira and Darwiche, 2008).

    If `weighted` is false, the formula has no weights and only keeps the possible assignments.
    The graph's variable v is the formula's v + 1 if it has two states. No weight is 0.
    """
    expansion = Expansion(graph.sizes)
    for factor in graph.factors:
        if not isinstance(factor, Clause):
            expansion.add(factor)
    hidden = graph.projected
    if hidden:
        hidden = hidden | expansion.determined.keys()
    encoder = _Encoder(expansion.sizes, hidden)
    encoder.clauses += (f.literals for f in graph.factors if isinstance(f, Clause))
    for table in expansion.tables:
        encoder.add_table(table, weighted=weighted)
    for variable, states in evidence.items():
        excluded = (x for s, x in enumerate(encoder.literals[variable]) if s not in states)
        encoder.clauses += ((-literal,) for literal in excluded)
    formula = Cnf(encoder.variables, encoder.clauses, encoder.weights, frozenset(encoder.hidden))
    return Encoding(formula, encoder.literals[: len(graph.sizes)])


class _Encoder:
    """A formula under construction, with an indicator literal for each state of each variable."""

    def __init__(self, sizes: Sequence[int], hidden: frozenset[int]) -> None:
        self.variables = len(sizes)
        self.clauses: list[tuple[int, ...]] = []
        self.weights: dict[int, tuple[Fraction, Fraction]] = {}
        self.hidden = {variable + 1 for variable in hidden}
        self.literals = [self._indicators(v + 1, size) for v, size in enumerate(sizes)]
        self._cells = 0

    def _new_variable(self) -> int:
        self.variables += 1
        return self.variables

    def _indicators(self, first: int, size: int) -> tuple[int, ...]:
        """Return a literal for each state, and add clauses so that exactly one of them holds.

        With many states, "at most one" takes the ladder encoding (Gent and Nightingale, 2004),
        which needs a number of clauses that is only linear in theirs.
        """
        if size == 2:
            return first, -first
        before = self.variables
        states = (first, *(self._new_variable() for _ in range(size - 1)))
        self.clauses.append(states)
        if size <= _MAX_PAIRWISE_STATES:
            self.clauses += ((-a, -b) for a, b in combinations(states, 2))
        else:
            earlier = first  # true if and only if one of the states so far is
            for state in states[1:]:
                so_far = self._new_variable()
                self.clauses += [(-earlier, -state), (-so_far, earlier, state)]
                self.clauses += [(so_far, -earlier), (so_far, -state)]
                earlier = so_far
        if first in self.hidden:
            self.hidden.update(range(before + 1, self.variables + 1))
        return states

    def add_table(self, table: Table, *, weighted: bool) -> None:
        """Add a clause against each entry that is 0, and a weighted literal for each other but 1.

        That literal is true exactly when the table's variables are in the entry's states.
        """
        if table.cells is None:
            raise MissingTable(table.scope, table.child)
        floats = table.cells.floats
        if weighted and floats.shape == (2,) and floats.all() and table.cells.is_weighted:
            self._weigh(table.scope[0] + 1, *table.cells.fractions)  # as in a weighted formula
            return
        values = table.cells.fractions if weighted and table.cells.is_weighted else floats != 0
        cells = np.argwhere(values != 1)
        self._cells += len(cells)
        require_memory(floats.size, _BYTES_PER_CELL * self._cells)
        for cell in cells.tolist():
            holds = [self.literals[v][state] for v, state in zip(table.scope, cell, strict=True)]
            negated = tuple(-literal for literal in holds)
            if not (weight := values[tuple(cell)]):
                self.clauses.append(negated)
                continue
            if len(holds) != 1:
                parameter = self._new_variable()
                self.clauses += [(parameter, *negated), *((-parameter, x) for x in holds)]
                holds = [parameter]
            [literal] = holds
            pair = (weight, Fraction(1)) if literal > 0 else (Fraction(1), weight)
            self._weigh(abs(literal), *pair)

    def _weigh(self, variable: int, if_true: Fraction, if_false: Fraction) -> None:
        """Multiply the variable's weights by these."""
        if old := self.weights.get(variable):
            if_true, if_false = if_true * old[0], if_false * old[1]
        self.weights[variable] = if_true, if_false
