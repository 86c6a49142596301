"""The sum-product messages of a factor graph (Kschischang, Frey and Loeliger, 2001).

Only the messages from tables to variables are kept, as logarithms. A variable's message to a table
is then the sum of all that it has received, less what came from that table.

Zeros need no special case. Every state that they rule out has been removed, and then no message is
ever 0. A table whose products would underflow is worked again in logarithms.
"""

import math
from typing import NamedTuple

import numpy as np

from pgm_solvers.ir.arithmetic import Floats, Ints
from pgm_solvers.ir.flat import Flat, Lists, array_starts, runs
from pgm_solvers.runtime.jit import inner

_TINY = 1e-250  # A sum as small as this may have lost terms to underflow.
_LOWEST = -1e6  # Round a loop of constraints a logarithm can fall for ever, so it stops here.


class Messages(NamedTuple):
    """A graph with its messages. Each place in `scopes.items` is an edge, with a slot a state."""

    sizes: Ints
    first_state: Ints
    scopes: Lists
    first_cell: Ints
    values: Floats  # the tables, each divided by its largest entry
    logs: Floats  # their logarithms
    first_slot: Ints  # for each edge
    state_of_slot: Ints  # in an array over all states
    sent: Floats  # for each slot, the logarithm of the message to the variable
    totals: Floats  # for each state, the sum of those
    incoming: Floats  # for each slot, the message to the table, as it was last read
    fresh: Floats  # for each slot, the logarithm of the message that the table would now send
    before: Floats  # room for the products of a table's first few incoming messages
    after: Floats  # room for the table with its last few variables summed out


def uniform_messages(flat: Flat, logs: Floats) -> tuple[Messages, float]:
    """Return messages that say nothing yet, and ln of what the tables were divided by."""
    lengths, cells = flat.sizes[flat.scopes.items], np.diff(flat.first_cell)
    tops = np.maximum.reduceat(flat.values, flat.first_cell[:-1])
    slots, room = lengths.sum(), cells.max(initial=1)
    messages = Messages(
        flat.sizes, flat.first_state, flat.scopes, flat.first_cell,
        flat.values / np.repeat(tops, cells), logs - np.repeat(np.log(tops), cells),
        array_starts(lengths),
        runs(flat.first_state[flat.scopes.items], lengths), np.zeros(slots),
        np.zeros(flat.first_state[-1]), np.empty(slots), np.empty(slots), np.empty(room),
        np.empty(room),
    )  # fmt: skip
    return messages, float(np.log(tops).sum())


@inner
def work_out(graph: Messages, table: int) -> float:
    """Put a table's messages in `fresh`, and return ln Σ (the table × its incoming messages).

    The message along one axis needs the incoming messages of the axes before it, whose products are
    built up first, and of those after it, which are summed out one by one from the last.
    """
    first_edge, last_edge = graph.scopes.start[table], graph.scopes.start[table + 1]
    incoming, before, after = graph.incoming, graph.before, graph.after
    scale, level, rows = 0.0, 0, 1
    before[0] = 1.0
    for edge in range(first_edge, last_edge):
        scale += _read_incoming(graph, edge)
        slot, size = graph.first_slot[edge], graph.sizes[graph.scopes.items[edge]]
        if edge < last_edge - 1:
            for row in range(rows):
                for state in range(size):
                    product = before[level + row] * incoming[slot + state]
                    before[level + rows + row * size + state] = product
            level, rows = level + rows, rows * size
    cells = graph.values[graph.first_cell[table] :]
    for edge in range(last_edge - 1, first_edge - 1, -1):
        slot, size = graph.first_slot[edge], graph.sizes[graph.scopes.items[edge]]
        for state in range(size):
            graph.fresh[slot + state] = 0.0
        for row in range(rows):
            total = 0.0
            for state in range(size):
                graph.fresh[slot + state] += before[level + row] * cells[row * size + state]
                total += incoming[slot + state] * cells[row * size + state]
            after[row] = total
        cells = after
        if edge > first_edge:
            rows //= graph.sizes[graph.scopes.items[edge - 1]]
            level -= rows
    for slot in range(graph.first_slot[first_edge], graph.first_slot[last_edge]):
        if graph.fresh[slot] < _TINY:
            return _work_out_in_logarithms(graph, table)
        graph.fresh[slot] = math.log(graph.fresh[slot])
    return scale + math.log(cells[0])


@inner
def _work_out_in_logarithms(graph: Messages, table: int) -> float:
    """Do as `work_out` does, slowly, for numbers of any size."""
    edges = range(graph.scopes.start[table], graph.scopes.start[table + 1])
    first, joint = graph.first_cell[table], graph.before
    count = stride = graph.first_cell[table + 1] - first
    for cell in range(count):
        joint[cell] = graph.logs[first + cell]
    for edge in edges:
        size = graph.sizes[graph.scopes.items[edge]]
        stride //= size
        for cell in range(count):
            joint[cell] += _to_table(graph, graph.first_slot[edge] + cell // stride % size)
    stride, total = count, -np.inf
    for edge in edges:
        slot, size = graph.first_slot[edge], graph.sizes[graph.scopes.items[edge]]
        stride //= size
        for state in range(size):
            graph.fresh[slot + state] = -np.inf
        for cell in range(count):
            at = slot + cell // stride % size
            graph.fresh[at] = _log_of_sum(graph.fresh[at], joint[cell] - _to_table(graph, at))
    for cell in range(count):
        total = _log_of_sum(total, joint[cell])
    return total


@inner
def _log_of_sum(one: float, other: float) -> float:
    low, high = min(one, other), max(one, other)
    return high if low == -np.inf else high + math.log1p(math.exp(low - high))


@inner
def _to_table(graph: Messages, slot: int) -> float:
    """Return the logarithm of one entry of a variable's message to a table."""
    message: float = graph.totals[graph.state_of_slot[slot]] - graph.sent[slot]
    return message


@inner
def _read_incoming(graph: Messages, edge: int) -> float:
    """Set a variable's message to a table, scaled to a top of 1. Return ln of the divisor."""
    top, slots = -np.inf, range(graph.first_slot[edge], graph.first_slot[edge + 1])
    for slot in slots:
        graph.incoming[slot] = _to_table(graph, slot)
        top = max(top, graph.incoming[slot])
    for slot in slots:
        below = graph.incoming[slot] - top
        graph.incoming[slot] = math.exp(below) if below < 0 else 1.0
    return top


@inner
def send(graph: Messages, edge: int, damping: float) -> float:
    """Move a message towards the fresh one, and keep the share `damping` of its logarithm.

    Return about how far the fresh message alone would move any of the variable's probabilities.
    """
    slots = range(graph.first_slot[edge], graph.first_slot[edge + 1])
    top = highest = highest_fresh = -np.inf
    for slot in slots:
        top = max(top, graph.fresh[slot])
    for slot in slots:
        graph.fresh[slot] = max(graph.fresh[slot] - top, _LOWEST)
        total = graph.totals[graph.state_of_slot[slot]]
        highest = max(highest, total)
        highest_fresh = max(highest_fresh, total + graph.fresh[slot] - graph.sent[slot])
    residual = 0.0
    for slot in slots:
        state, change = graph.state_of_slot[slot], graph.fresh[slot] - graph.sent[slot]
        # A state that is all but ruled out, both before and after, may fall for ever.
        chance = max(graph.totals[state] - highest, graph.totals[state] + change - highest_fresh)
        if abs(change) > residual:
            residual = max(residual, abs(change) * math.exp(chance))
        graph.sent[slot] += (1 - damping) * change
        graph.totals[state] += (1 - damping) * change
    return residual
