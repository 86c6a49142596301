"""Tables laid end to end in a few arrays, which is the form that kernels read."""

import math
from collections.abc import Iterable, Sequence
from itertools import accumulate, chain
from typing import Any, NamedTuple

import numpy as np

from pgm_solvers.ir.arithmetic import Flags, Floats, Ints
from pgm_solvers.ir.factors import FLOAT_RANGE, Evidence, Table
from pgm_solvers.runtime.jit import Kernel, compiled_form_of, tier

_NO_CELLS = np.empty(0)


class Lists(NamedTuple):
    """Lists of integers: list i is `items[start[i]:start[i + 1]]`."""

    start: Ints
    items: Ints

    @staticmethod
    def of(lists: Sequence[Sequence[int]]) -> "Lists":
        items = np.fromiter(chain.from_iterable(lists), np.int64)
        return Lists(starts(map(len, lists)), items)

    def at(self, index: int) -> list[int]:
        items: list[int] = self.items[self.start[index] : self.start[index + 1]].tolist()
        return items

    def take(self, indices: Ints) -> "Lists":
        """Return the lists at these indices."""
        lengths = np.diff(self.start)[indices]
        return Lists(array_starts(lengths), self.items[runs(self.start[indices], lengths)])


def starts(lengths: Iterable[int]) -> Ints:
    """Return where each run begins when they are laid end to end, and where the last one ends."""
    return np.fromiter(accumulate(lengths, initial=0), np.int64)


def array_starts(lengths: Ints) -> Ints:
    """Do as `starts` does, for lengths that are in an array already."""
    return np.append(0, lengths.cumsum())


def runs(firsts: Ints, lengths: Ints) -> Ints:
    """Return runs of consecutive integers, end to end.

    >>> runs(np.array([7, 2]), np.array([2, 3])).tolist()
    [7, 8, 2, 3, 4]
    """
    return np.repeat(firsts - array_starts(lengths)[:-1], lengths) + np.arange(lengths.sum())


class Flat(NamedTuple):
    """A graph's variables and tables, as arrays of numbers."""

    # These fields describe each variable.
    sizes: Ints
    first_state: Ints  # where its states begin, in an array over all states
    cpd_table: Ints  # the table that is normalised over it, or -1
    holders: Lists  # the tables that mention it
    # These fields describe each table.
    scopes: Lists
    first_cell: Ints  # where its entries begin in `values`; an unknown table has none
    conditional: Flags
    has_zeros: Flags
    needs_wide_floats: Flags  # it has entries that are negative or beyond the range of floats
    magnitudes: Floats  # (table, 2): bounds on log2 of its entries other than 0
    values: Floats


def flatten(sizes: Sequence[int], tables: Sequence[Table]) -> Flat:
    """Lay the tables end to end, and index them by variable."""
    arrays: list[Any] = [_NO_CELLS if t.cells is None else t.cells.floats for t in tables]
    first_cell = starts([array.size for array in arrays])
    values = np.frombuffer(bytearray().join(arrays))  # for small arrays, far quicker than NumPy
    children = np.array([-1 if t.child is None else t.child for t in tables], np.int64)
    tier.expect(1e-5 * len(tables) + 1e-8 * len(values))
    scopes = Lists.of([table.scope for table in tables])
    return _build_flat(np.array(sizes, np.int64), scopes, children, first_cell, values)


def flat_of(sizes: Ints, scopes: Lists, values: Floats) -> Flat:
    """Return the flat form of tables that lie end to end already. None counts as conditional."""
    count = len(scopes.start) - 1
    cells = np.ones(count, np.int64)
    np.multiply.at(cells, np.repeat(np.arange(count), np.diff(scopes.start)), sizes[scopes.items])
    tier.expect(1e-5 * count + 1e-8 * len(values))
    return _build_flat(sizes, scopes, np.full(count, -1), array_starts(cells), values)


@Kernel
def _build_flat(
    sizes: Ints, scopes: Lists, children: Ints, first_cell: Ints, values: Floats
) -> Flat:
    """Find the tables that mention each variable, and the range of each table's entries."""
    count = len(children)
    first_state, cpd_table = np.zeros(len(sizes) + 1, np.int64), np.full(len(sizes), -1)
    first_use, uses = np.zeros(len(sizes) + 1, np.int64), np.empty(len(scopes.items), np.int64)
    # This is a counting sort. `first_use` counts each variable's tables, then marks the end of its
    # list, and moves back to the beginning as the list is filled.
    for variable in scopes.items:
        first_use[variable] += 1
    for variable in range(len(sizes)):
        first_state[variable + 1] = first_state[variable] + sizes[variable]
        first_use[variable + 1] += first_use[variable]
    has_zeros, needs_wide_floats = np.empty(count, np.bool_), np.empty(count, np.bool_)
    magnitudes = np.empty((count, 2))
    for table in range(count - 1, -1, -1):
        for variable in scopes.items[scopes.start[table] : scopes.start[table + 1]]:
            first_use[variable] -= 1
            uses[first_use[variable]] = table
        if children[table] >= 0:
            cpd_table[children[table]] = table
        least, low, high = _extremes(values[first_cell[table] : first_cell[table + 1]])
        has_zeros[table] = least <= 0
        needs_wide_floats[table] = least < 0 or low < 1 / FLOAT_RANGE or high > FLOAT_RANGE
        magnitudes[table, 0], magnitudes[table, 1] = math.log2(low), math.log2(high)
    return Flat(
        sizes, first_state, cpd_table, Lists(first_use, uses),
        scopes, first_cell, children >= 0, has_zeros, needs_wide_floats, magnitudes, values,
    )  # fmt: skip


def _extremes(values: Floats) -> tuple[float, float, float]:
    """Return the least value, and the least and greatest magnitudes other than 0.

    All three are taken as if 1 were among the values.
    """
    magnitudes = abs(values[values != 0])
    return values.min(initial=1.0), magnitudes.min(initial=1.0), magnitudes.max(initial=1.0)


@compiled_form_of(_extremes, reorder=True)
def _extremes_in_one_pass(values: Floats) -> tuple[float, float, float]:
    least = low = high = 1.0
    for cell in range(len(values)):
        value = values[cell]
        least, high = min(least, value), max(high, abs(value))
        low = min(low, abs(value) if value else 1.0)
    return least, low, high


def states_within(flat: Flat, evidence: Evidence) -> Flags:
    """Mark the states of all the variables that the evidence leaves open."""
    allowed = np.ones(flat.first_state[-1], np.bool_)
    for variable, states in evidence.items():
        own = allowed[flat.first_state[variable] : flat.first_state[variable + 1]]
        own[:] = False
        own[list(states)] = True
    return allowed


def with_last_tables(flat: Flat, tables: Sequence[Table]) -> Flat:
    """Return the flat form with other numbers in its last tables, whose scopes stay the same."""
    tail, kept = flatten(flat.sizes.tolist(), tables), len(flat.has_zeros) - len(tables)
    return flat._replace(
        has_zeros=np.concatenate([flat.has_zeros[:kept], tail.has_zeros]),
        needs_wide_floats=np.concatenate([flat.needs_wide_floats[:kept], tail.needs_wide_floats]),
        magnitudes=np.concatenate([flat.magnitudes[:kept], tail.magnitudes]),
        values=np.concatenate([flat.values[: flat.first_cell[kept]], tail.values]),
    )


def add_multiple(places: Ints, stride: int, states: Ints) -> None:
    """Move each of many places in a table along one axis, to its own state."""
    places += stride * states


@compiled_form_of(add_multiple)
def _add_one_by_one(places: Ints, stride: int, states: Ints) -> None:
    for index in range(len(places)):
        places[index] += stride * states[index]
