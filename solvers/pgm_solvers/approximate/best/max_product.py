"""Max-product message passing that never raises its bound, and so converges.

No assignment weighs more than the product of each table's largest entry. Moving a message out of
one table and into another that shares its variable changes no assignment's weight, but it can lower
that bound. This is dual decomposition (Globerson and Jaakkola, 2007), with Kolmogorov's sequential
schedule (2015): a sweep carries all that it knows onwards, and the next sweep goes the other way.
"""

import time

import numpy as np

from pgm_solvers.approximate.restricted import Restricted
from pgm_solvers.ir.arithmetic import Floats, Ints
from pgm_solvers.ir.flat import Flat
from pgm_solvers.runtime.jit import Kernel, by_element, inner, tier

_MOST_SWEEPS = 400
_LEAST_GAIN = 1e-11  # for each table, in nats; a sweep that gains less is the last


def balanced(model: Restricted, stop: float) -> Floats:
    """Return logarithms that give each assignment the same total, and whose maxima agree better."""
    flat, logs = model.flat, model.logs.copy()
    if not len(model.variables):
        return logs
    tier.expect(_MOST_SWEEPS * 1e-6 * len(logs))
    order, bound = model.outwards, np.inf
    for _ in range(_MOST_SWEEPS):
        if time.monotonic() > stop:
            break
        _sweep(flat, logs, order)
        order = order[::-1].copy()
        before, bound = bound, np.maximum.reduceat(logs, flat.first_cell[:-1]).sum()
        if before - bound < _LEAST_GAIN * len(flat.magnitudes):
            break
    return logs


@Kernel
def _sweep(flat: Flat, logs: Floats, order: Ints) -> None:
    """Take each variable's message from all its tables, and share their sum among those to come."""
    flat, logs = by_element(flat), by_element(logs)
    scopes, holders = flat.scopes, flat.holders
    unvisited = by_element(np.zeros(len(flat.first_cell), np.int64))  # of each table's variables
    for table in holders.items:
        unvisited[table] += 1
    total, message = by_element(np.empty(max(flat.sizes))), by_element(np.empty(max(flat.sizes)))
    for variable in by_element(order):
        tables = holders.items[holders.start[variable] : holders.start[variable + 1]]
        size, to_come = flat.sizes[variable], 0
        for state in range(size):
            total[state] = 0.0
        for table in tables:
            unvisited[table] -= 1
            to_come += unvisited[table] > 0
            first, last = flat.first_cell[table], flat.first_cell[table + 1]
            stride = _stride(scopes.items[: scopes.start[table + 1]], flat.sizes, variable)
            for state in range(size):
                message[state] = -np.inf
            for cell in range(first, last):
                state = (cell - first) // stride % size
                message[state] = max(message[state], logs[cell])
            for cell in range(first, last):
                logs[cell] -= message[(cell - first) // stride % size]
            for state in range(size):
                total[state] += message[state]
        for table in tables:
            if unvisited[table] > 0 or to_come == 0:
                first, last = flat.first_cell[table], flat.first_cell[table + 1]
                stride = _stride(scopes.items[: scopes.start[table + 1]], flat.sizes, variable)
                share = 1 / (to_come if to_come else len(tables))
                for cell in range(first, last):
                    logs[cell] += share * total[(cell - first) // stride % size]


@inner
def _stride(scope: Ints, sizes: Ints, variable: int) -> int:
    """Return the cells from one state of a variable to the next, in a table whose scope ends so."""
    stride, at = 1, len(scope) - 1
    while scope[at] != variable:
        stride *= sizes[scope[at]]
        at -= 1
    return stride
