"""Draw variables from their own tables, parents first, and weigh the draws."""

import math
from collections.abc import Sequence

import numpy as np
from numpy import uint64

from pgm_solvers.graphs.topological import parents_first
from pgm_solvers.ir.arithmetic import Flags, Floats, Ints
from pgm_solvers.ir.factors import Table
from pgm_solvers.ir.flat import Flat, add_multiple
from pgm_solvers.runtime.jit import Kernel, by_element, compiled_form_of, helper
from pgm_solvers.runtime.limits import MissingTable

_ALMOST_ONE = 1 - 2.0**-40
"""The factor that shrinks each uniform number.

A row's sum may round to just under 1, and a 0 at the end of that row must not be drawn.
"""


def in_drawing_order(tables: Sequence[Table], chosen: Ints) -> Ints:
    """Return the chosen tables in order: the conditional ones, parents first, and then the rest."""
    table_of, rest = {}, []
    for index in chosen.tolist():
        scope, cells, child = tables[index]
        if cells is None:
            raise MissingTable(scope, child)
        if child is None:
            rest.append(index)
        else:
            table_of[child] = index
    order = parents_first({v: tables[index].scope[:-1] for v, index in table_of.items()})
    return np.array([*(table_of[variable] for variable in order), *rest], np.int64)


def barren_tables(tables: Sequence[Table], used: Ints) -> Ints:
    """Return in drawing order the tables that a job leaves out, since they sum to 1."""
    return in_drawing_order(tables, np.setdiff1d(np.arange(len(tables)), used, assume_unique=True))


@Kernel
def draw_forward(flat: Flat, tables: Ints, uniforms: Floats, states: Ints) -> None:
    """Draw the child of each table given its parents, by forward sampling (Henrion, 1988).

    The draws are written to `states`. Like `uniforms`, it has a row for each variable and a column
    for each draw.
    """
    rows = np.empty(states.shape[1], np.int64)
    for table in tables:
        child = _locate_rows(flat, table, states, rows)
        _draw_from_rows(flat.values, rows, flat.sizes[child], uniforms[child], states[child])


def _draw_from_rows(values: Floats, rows: Ints, size: int, uniforms: Floats, drawn: Ints) -> None:
    """Draw a state from each of the rows, which are runs of `size` probabilities in `values`."""
    remaining = uniforms * _ALMOST_ONE
    drawn[:] = 0
    for state in range(size - 1):
        remaining -= values[rows + state]
        drawn += remaining >= 0


@compiled_form_of(_draw_from_rows)
def _draw_one_by_one(values: Floats, rows: Ints, size: int, uniforms: Floats, drawn: Ints) -> None:
    for draw in range(len(rows)):
        remaining, state = uniforms[draw] * _ALMOST_ONE, 0
        for cell in range(rows[draw], rows[draw] + size - 1):
            remaining -= values[uint64(cell)]
            state += remaining >= 0
        drawn[draw] = state


@Kernel
def draw_weighted(
    flat: Flat, tables: Ints, allowed: Flags, uniforms: Floats, states: Ints
) -> Floats:
    """Draw among the allowed states only, and return the logarithm of each draw's weight.

    A conditional table multiplies the weight by the total probability of its allowed states. Any
    other table multiplies it by its entry.
    """
    rows = np.empty(states.shape[1], np.int64)
    logs = np.zeros(len(rows))
    for table in tables:
        last = _locate_rows(flat, table, states, rows)
        mask = allowed[flat.first_state[last] : flat.first_state[last + 1]]
        is_unobserved = flat.conditional[table] and mask.all()
        mask, values, firsts = by_element(mask), by_element(flat.values), by_element(rows)
        for draw in range(len(rows)):
            if flat.conditional[table]:
                weight = 0.0
                for state in range(len(mask)):
                    weight += mask[state] * values[firsts[draw] + state]
                remaining, choice = uniforms[last, draw] * weight * _ALMOST_ONE, 0
                for state in range(len(mask) - 1):
                    remaining -= mask[state] * values[firsts[draw] + state]
                    choice += remaining >= 0
                states[last, draw] = choice
            else:
                weight = values[firsts[draw] + states[last, draw]]
            if not is_unobserved:
                logs[draw] += math.log(weight) if weight > 0 else -np.inf
    return logs


@helper
def _locate_rows(flat: Flat, table: int, states: Ints, rows: Ints) -> int:
    """Find each draw's run of entries along the table's last variable, and return that variable."""
    start, items = flat.scopes
    last: int = items[start[table + 1] - 1]
    rows[:] = flat.first_cell[table]
    stride = flat.sizes[last]
    for at in range(start[table + 1] - 2, start[table] - 1, -1):
        add_multiple(rows, stride, states[items[at]])
        stride *= flat.sizes[items[at]]
    return last
