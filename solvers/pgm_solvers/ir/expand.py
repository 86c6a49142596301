"""Turn clauses, gates and noisy causes into tables, with auxiliary variables to keep them small."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from typing import cast

import numpy as np

from pgm_solvers.ir import noisy
from pgm_solvers.ir.arithmetic import Ints
from pgm_solvers.ir.factors import (
    AnyFactor,
    Cells,
    Clause,
    FactorGraph,
    Gate,
    Lookup,
    NoisyMax,
    NoisyOr,
    Table,
    Tally,
    Term,
)
from pgm_solvers.ir.terms import constraint, scope_of, total
from pgm_solvers.runtime.limits import require_memory

SMALL = 256
"""A factor with at most this many cells becomes one table."""

_MAX_AXES = 16  # variables with one state add axes but no cells
_BYTES_PER_CELL = 48  # the peak, while the tables are made and laid end to end
_BYTES_PER_FRACTION = 160


def tabulate(factor: AnyFactor, sizes: Sequence[int]) -> Table:
    """Return the factor as one table, however large."""
    if isinstance(factor, Table):
        return factor
    if isinstance(factor, Clause) and len(factor.literals) <= 8:
        return Table(factor.scope, _clause_cells(tuple(lit > 0 for lit in factor.literals)))
    shape = [sizes[variable] for variable in factor.scope]
    require_memory(math.prod(shape), _BYTES_PER_CELL * math.prod(shape))
    if isinstance(factor, NoisyOr | NoisyMax):
        require_memory(math.prod(shape), _BYTES_PER_FRACTION * math.prod(shape))
        cells = Cells(noisy.full_table(noisy.as_noisy_max(factor), sizes))
        return Table(factor.scope, cells, factor.child)
    gate = _as_gate(factor) if isinstance(factor, Clause) else factor
    sums = total(gate.parts, gate.scope)
    fits = np.isin(sums, gate.totals) if gate.child is None else sums == gate.totals
    return Table(gate.scope, Cells(np.broadcast_to(fits, shape).astype(np.float64)), gate.child)


@cache
def _clause_cells(signs: tuple[bool, ...]) -> Cells:
    """Return a table of ones, with a 0 for the one assignment that makes every literal false."""
    values = np.ones([2] * len(signs))
    values[tuple(map(int, signs))] = 0
    return Cells(values)


def _as_gate(clause: Clause) -> Gate:
    literals = (Lookup(abs(lit) - 1, (1, 0) if lit > 0 else (0, 1)) for lit in clause.literals)
    return constraint(Tally(tuple(literals), 1))


class Expansion:
    """A graph of tables alone. Its auxiliary variables are numbered after the original ones."""

    def __init__(self, sizes: Sequence[int]) -> None:
        self.sizes = list(sizes)
        self.tables: list[Table] = []
        self.origins: list[AnyFactor] = []
        """The factor that each table is, or is part of."""
        self.first_table: Sequence[int] = ()
        """Where the tables of each factor begin, and where those of the last one end."""
        self.determined: dict[int, tuple[int, ...]] = {}
        """The auxiliary variables that are functions of others, and those others."""
        self._cells = 0

    def add(self, factor: AnyFactor) -> None:
        """Add the factor as one table if it is small, and otherwise as a chain of tables."""
        if isinstance(factor, Table):
            self.tables.append(factor)
            self.origins.append(factor)
            return
        if self._is_small(factor.scope):
            self.tables.append(tabulate(factor, self.sizes))
        elif isinstance(factor, NoisyOr | NoisyMax):
            self._add_noisy(noisy.as_noisy_max(factor))
        else:
            gate = _as_gate(factor) if isinstance(factor, Clause) else factor
            if len(gate.parts) == 1:
                parts: tuple[Term, ...] = (self._shrink(gate.parts[0]),)
            else:
                parts = self._chain(Tally(gate.parts, None), exactly=True)
            self._add_gate(parts, gate.totals, gate.child)
        self.origins += [factor] * (len(self.tables) - len(self.origins))

    def _is_small(self, scope: Sequence[int]) -> bool:
        return len(scope) <= _MAX_AXES and math.prod(self.sizes[v] for v in scope) <= SMALL

    def _new_variable(self, size: int) -> int:
        self.sizes.append(size)
        return len(self.sizes) - 1

    def _add_gate(
        self, parts: tuple[Term, ...], totals: tuple[int, ...], child: int | None
    ) -> None:
        scope = scope_of(parts) if child is None else (*scope_of(parts), child)
        self._reserve(scope)
        self.tables.append(tabulate(Gate(scope, parts, totals, child), self.sizes))

    def _reserve(self, scope: Sequence[int]) -> None:
        """Count a table over `scope` against the memory budget, before it is made."""
        cells = math.prod(self.sizes[variable] for variable in scope)
        self._cells += cells
        require_memory(cells, _BYTES_PER_CELL * self._cells)

    def _add_noisy(self, factor: NoisyMax) -> None:
        """Add a noisy-MAX as a chain with one link for each parent, unless its table is smaller.

        Each link is the higher of the link before and its own parent's draw, and the first is the
        leak's draw. This is the temporal decomposition of Heckerman (1993).
        """
        *parents, child = factor.scope
        count, sizes = len(factor.levels), [self.sizes[parent] for parent in parents]
        if not parents or (len(parents) < _MAX_AXES and math.prod(sizes) <= count * sum(sizes)):
            self.tables.append(tabulate(factor, self.sizes))
            return
        # A link's states run from the highest level down, as a Boolean's run from true to false.
        downwards = range(count)[::-1]
        previous = self._new_variable(count)
        leak = noisy.by_state(np.array(factor.leak), downwards)
        self.tables.append(Table((previous,), Cells(leak), previous))
        for parent, matrix in zip(parents, noisy.draws(factor, self.sizes), strict=True):
            is_last = parent == parents[-1]
            link = child if is_last else self._new_variable(count)
            self._reserve(scope := (previous, parent, link))
            table = noisy.link_table(matrix)[::-1]
            cells = Cells(noisy.by_state(table, factor.levels if is_last else downwards))
            self.tables.append(Table(scope, cells, link))
            previous = link

    def _shrink(self, term: Term) -> Term:
        """Return the same test, over few enough variables for one table."""
        if isinstance(term, Lookup) or self._is_small(scope_of([term])):
            return term
        return term._replace(parts=self._chain(term, exactly=False))

    def _chain(self, tally: Tally, *, exactly: bool) -> tuple[Lookup, ...]:
        """Fold the parts into a running total, and return that and the last part.

        Unless the total is wanted `exactly`, values that must end in one verdict are merged.
        """
        parts = [self._as_lookup(part) for part in tally.parts]
        # The parts from i onwards add up to between least[i] and most[i].
        least = list(accumulate((min(part.values) for part in reversed(parts)), initial=0))[::-1]
        most = list(accumulate((max(part.values) for part in reversed(parts)), initial=0))[::-1]
        running = parts[0]
        for i in range(1, len(parts) - 1):
            scope = scope_of([running, parts[i]])
            self._reserve(scope)
            sums = total([running, parts[i]], scope)
            if tally.parity:
                sums %= 2
            elif not exactly:
                sums = np.clip(sums, *_deciding_bounds(tally, least[i + 1], most[i + 1]))
            running = self._add_deterministic(scope, sums)
        return (running, parts[-1]) if len(parts) > 1 else (running,)

    def _as_lookup(self, term: Term) -> Lookup:
        """Return the term as a lookup, adding a variable for it if it is a tally."""
        if isinstance(term, Lookup):
            return term
        small = self._shrink(term)
        self._reserve(scope := scope_of([small]))
        return self._add_deterministic(scope, total([small], scope))

    def _add_deterministic(self, scope: tuple[int, ...], values: Ints) -> Lookup:
        """Add a variable with these values as a function of `scope`, and return its lookup."""
        distinct = np.unique(values)
        variable = self._new_variable(len(distinct))
        self._reserve((*scope, variable))
        cells = Cells((values[..., None] == distinct).astype(np.float64))
        self.tables.append(Table((*scope, variable), cells, variable))
        self.determined[variable] = scope
        return Lookup(variable, tuple(distinct.tolist()))


def _deciding_bounds(tally: Tally, least: int, most: int) -> tuple[int, int]:
    """Return the bounds past which a running total gives the same verdict as the bound does.

    That holds whatever the remaining parts add, from `least` to `most`.
    """
    lowest = tally.high if tally.low is None else tally.low - 1
    highest = tally.low if tally.high is None else tally.high + 1
    assert lowest is not None
    assert highest is not None
    return lowest - most, highest - least


def expand(graph: FactorGraph) -> Expansion:
    """Return the graph as tables alone, with auxiliary variables where they are needed."""
    expansion = Expansion(graph.sizes)
    if set(map(type, graph.factors)) == {Table}:  # as in most networks: nothing to expand
        expansion.origins += graph.factors
        expansion.tables += cast(Sequence[Table], graph.factors)
        expansion.first_table = range(len(graph.factors) + 1)
        return expansion
    expansion.first_table = first_table = [0]
    for factor in graph.factors:
        expansion.add(factor)
        first_table.append(len(expansion.tables))
    return expansion
