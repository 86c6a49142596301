"""What is left of a graph under some evidence: smaller tables, over the states still possible."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pgm_solvers.approximate import effort
from pgm_solvers.exact.costs import checked_schedule
from pgm_solvers.exact.layout import Planner
from pgm_solvers.exact.prepare import narrowed
from pgm_solvers.execution.drive import forecast
from pgm_solvers.execution.run import Job
from pgm_solvers.ir.arithmetic import Flags, Floats, Ints
from pgm_solvers.ir.factors import Cells, Evidence, Table
from pgm_solvers.ir.flat import Flat, Lists, flat_of, runs
from pgm_solvers.planning.layers import Incidence, breadth_first
from pgm_solvers.planning.plan import Staging, plan_elimination
from pgm_solvers.planning.schedule import Tape
from pgm_solvers.planning.simplify import reduced_scopes
from pgm_solvers.runtime.jit import tier
from pgm_solvers.runtime.limits import OutOfRange, require_memory

ROUNDING = 1e-13
"""What rounding may do to a sum of logarithms, as a share of all their sizes."""


class Restricted:
    """Tables in which every state of every variable has some entry that is not 0.

    A variable's states are numbered among those that are left. If only one is, it is in no table.
    """

    def __init__(self, flat: Flat, first_state: Ints, allowed: Flags) -> None:
        self.flat = flat
        self.first_state, self.allowed = first_state, allowed
        """Where each variable's original states begin, and which of them are left."""

    @cached_property
    def logs(self) -> Floats:
        """The logarithm of each entry."""
        with np.errstate(divide="ignore"):
            return np.log(self.flat.values)

    @cached_property
    def variables(self) -> Ints:
        """The variables that are in some table."""
        return np.flatnonzero(np.diff(self.flat.holders.start))

    @cached_property
    def outwards(self) -> Ints:
        """The same variables, in the order of a breadth-first search from a root in each part."""
        graph = Incidence(self.flat.scopes, self.flat.holders)
        return breadth_first(graph, np.ones(len(self.flat.sizes), np.bool_), self.variables).visited

    @cached_property
    def margin(self) -> float:
        """How far rounding may move ln Z, or the logarithm of an assignment's weight."""
        sizes = math.log(2) * np.abs(self.flat.magnitudes).sum() + np.log(self.flat.sizes).sum()
        return float(ROUNDING * (sizes + len(self.flat.magnitudes)))

    def log_weight(self, states: Ints) -> float:
        """Return the logarithm of the product of the tables at an assignment."""
        cells, stride = self.flat.first_cell[:-1].copy(), np.ones(len(self.flat.magnitudes), int)
        for tables, variables in _from_the_last(self.flat.scopes):
            cells[tables] += stride[tables] * states[variables]
            stride[tables] *= self.flat.sizes[variables]
        return math.fsum(self.logs[cells].tolist())

    def original_states(self, states: Ints) -> Ints:
        """Return the states that these are, as they were numbered before any was ruled out."""
        places = np.flatnonzero(self.allowed)[self.flat.first_state[:-1] + states]
        return np.asarray(places - self.first_state[:-1])

    def graph_tables(self) -> Sequence[Table]:
        """Return the tables one by one."""
        return _TablesOf(self.flat)


def restricted(
    planner: Planner, evidence: Evidence, needed: Iterable[int] | None = None
) -> Restricted:
    """Return the tables that bear on the evidence and the `needed` variables, or else them all.

    Raise ZeroWeight if the evidence is plainly impossible, and OutOfRange if floats will not do.
    """
    relevant = planner.relevant(None if needed is None else {*needed, *evidence})
    with effort.roomy():
        layout, used = planner.lay_out(relevant, in_full=True)
    whole = layout.flat
    if planner.graph.projected or whole.needs_wide_floats[used].any():
        raise OutOfRange
    tier.expect(2e-5 * len(used))
    allowed, sizes = narrowed(whole, used, evidence)
    cells = runs(whole.first_cell[used], np.diff(whole.first_cell)[used])
    is_left = np.ones(len(cells), np.bool_)
    if not allowed.all():
        for entries, variables, states in axes_of(whole, used):
            is_left[entries] &= allowed[whole.first_state[variables] + states]
    flat = flat_of(sizes, reduced_scopes(whole, used, sizes), whole.values[cells[is_left]])
    return Restricted(flat, whole.first_state, allowed)


class Axis(NamedTuple):
    """For some entries of some tables, a variable of each entry's table and its state there."""

    entries: Ints
    variables: Ints
    states: Ints


def axes_of(flat: Flat, tables: Ints) -> Iterator[Axis]:
    """Yield the last axis of all these tables, then the last but one of those that have it, etc.

    Entries are numbered as if only these tables were laid end to end.
    """
    counts = np.diff(flat.first_cell)[tables]
    firsts, rest = counts.cumsum() - counts, runs(np.zeros_like(counts), counts)
    for have_it, variable_of in _from_the_last(flat.scopes.take(tables)):
        entries = runs(firsts[have_it], counts[have_it])
        variables = np.repeat(variable_of, counts[have_it])
        rest[entries], states = np.divmod(rest[entries], flat.sizes[variables])
        yield Axis(entries, variables, states)


def _from_the_last(scopes: Lists) -> Iterator[tuple[Ints, Ints]]:
    """Yield the scopes that have a last variable, with those; then a last but one, and so on."""
    lengths = np.diff(scopes.start)
    for depth in range(1, lengths.max(initial=0) + 1):
        long_enough = np.flatnonzero(lengths >= depth)
        yield long_enough, scopes.items[scopes.start[long_enough + 1] - depth]


def tape_along(order: Ints, sizes: Ints, scopes: Lists, operator: int, purpose: int) -> Tape:
    """Return the tape that eliminates in this order. Raise OverBudget if it would not fit."""
    staging = Staging.of(len(sizes))
    staging.operators[:] = operator
    tier.expect(4e-5 * len(scopes.start))
    tape = checked_schedule(plan_elimination(sizes, scopes, staging, order, order[:0]), purpose)
    require_memory(tape.largest, forecast(tape))
    return tape


def job_on(tape: Tape, flat: Flat, allowed: Flags) -> Job:
    """Return the job that runs a tape on all these tables."""
    return Job(tape, flat, _TablesOf(flat), np.arange(len(flat.magnitudes)), allowed)


class _TablesOf(Sequence[Table]):
    """The tables of a flat form, each made only when it is asked for."""

    def __init__(self, flat: Flat) -> None:
        self._flat = flat

    def __len__(self) -> int:
        return len(self._flat.magnitudes)

    def __getitem__(self, table: Any) -> Any:
        flat = self._flat
        scope = flat.scopes.at(table)
        values = flat.values[flat.first_cell[table] : flat.first_cell[table + 1]]
        return Table(tuple(scope), Cells(values.reshape(flat.sizes[scope])))
