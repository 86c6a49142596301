"""Shrink a question before planning it: rule out the states that evidence and zeros forbid."""

import numpy as np

from pgm_solvers.ir.arithmetic import Flags, Ints
from pgm_solvers.ir.flat import Flat, Lists
from pgm_solvers.runtime.jit import Kernel, by_element, helper, inner

ANY_STATE = -1
"""The state of a variable that will be observed, in a plan that is to serve whatever is seen."""


@Kernel
def simplify(
    flat: Flat, tables: Ints, allowed: Flags, observed: Ints, states: Ints
) -> tuple[bool, Ints]:
    """Narrow `allowed` to the observed states, and then to those that the tables' zeros leave.

    Return whether the evidence may be possible, and how many states each variable has left. An
    observed variable counts as having one.
    """
    flat, tables, allowed = by_element(flat), by_element(tables), by_element(allowed)
    for index, variable in enumerate(observed):
        if states[index] != ANY_STATE:
            for state in range(flat.sizes[variable]):
                allowed[flat.first_state[variable] + state] = state == states[index]
    is_possible = _rule_out_states(flat, tables, allowed)
    sizes = np.zeros(len(flat.sizes), np.int64)
    for variable in range(len(sizes)):
        count = 0
        for state in range(flat.first_state[variable], flat.first_state[variable + 1]):
            count += allowed[state]
        sizes[variable] = count
    for variable in observed:
        sizes[variable] = 1
    return is_possible, sizes


@helper
def _rule_out_states(flat: Flat, tables: Ints, allowed: Flags) -> bool:
    """Clear from `allowed` each state that some table gives only zeros, to a fixed point.

    This is arc consistency by AC-3 (Mackworth, 1977), generalised to tables of any number of
    variables. Return False if a table has only zeros left.
    """
    start, items = flat.scopes
    idle = by_element(np.zeros(len(flat.has_zeros), np.bool_))  # has been visited, is not queued
    queue = [table for table in tables if flat.has_zeros[table]]
    # For each state, the last visit on which a table had an entry other than 0 for it.
    supported_on = by_element(np.full(len(allowed), -1))
    current = by_element(np.empty(len(flat.sizes), np.int64))
    visit = 0
    while visit < len(queue):
        table = queue[visit]
        scope = items[start[table] : start[table + 1]]
        if not len(scope) and flat.values[flat.first_cell[table]] == 0:
            return False
        for variable in scope:
            is_left = False
            for state in range(flat.first_state[variable], flat.first_state[variable + 1]):
                if not allowed[state]:
                    continue
                if supported_on[state] == visit:
                    is_left = True
                elif _find_support(flat, table, allowed, variable, state, current):
                    is_left = True
                    for other in scope:
                        supported_on[current[other]] = visit
                else:
                    allowed[state] = False
                    holders = flat.holders
                    for use in range(holders.start[variable], holders.start[variable + 1]):
                        if idle[holders.items[use]]:
                            idle[holders.items[use]] = False
                            queue.append(holders.items[use])
            if not is_left:
                return False
        idle[table] = True
        visit += 1
    return True


@inner
def _find_support(
    flat: Flat, table: int, allowed: Flags, fixed: int, state: int, current: Ints
) -> bool:
    """Search a table for an entry other than 0, among the allowed ones with `fixed` in `state`.

    The states of that entry are left in `current`. They turn like the wheels of an odometer.
    """
    start, items = flat.scopes
    first_state = flat.first_state
    cell, stride = flat.first_cell[table], 1
    for at in range(start[table + 1] - 1, start[table] - 1, -1):
        variable = items[at]
        current[variable] = state if variable == fixed else first_state[variable]
        while not allowed[current[variable]]:
            current[variable] += 1
        cell += stride * (current[variable] - first_state[variable])
        stride *= flat.sizes[variable]
    while flat.values[cell] == 0:
        at, stride, carries = start[table + 1], 1, True
        while carries:
            at -= 1
            if at < start[table]:
                return False
            variable = items[at]
            if variable != fixed:
                before = current[variable]
                after = _next_allowed(allowed, before, first_state, variable)
                current[variable], carries = after, after <= before
                cell += stride * (after - before)
            stride *= flat.sizes[variable]
    return True


@inner
def _next_allowed(allowed: Flags, state: int, first_state: Ints, variable: int) -> int:
    """Return the variable's next allowed state. After the last comes the first."""
    while True:
        state += 1
        if state == first_state[variable + 1]:
            state = first_state[variable]
        if allowed[state]:
            return state


@Kernel
def reduced_scopes(flat: Flat, tables: Ints, sizes: Ints) -> Lists:
    """Return the scopes of `tables`, less the variables that have one state left."""
    scopes, sizes = by_element(flat.scopes), by_element(sizes)
    start = np.zeros(len(tables) + 1, np.int64)
    items = np.empty(len(scopes.items), np.int64)
    count = 0
    for index, table in enumerate(tables):
        for at in range(scopes.start[table], scopes.start[table + 1]):
            if sizes[scopes.items[at]] > 1:
                items[count] = scopes.items[at]
                count += 1
        start[index + 1] = count
    return Lists(start, items[:count])
