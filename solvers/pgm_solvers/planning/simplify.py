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
    (start, items), holders = flat.scopes, flat.holders
    idle = by_element(np.zeros(len(flat.has_zeros), np.bool_))  # has been visited, is not queued
    queue = [table for table in tables if flat.has_zeros[table]]
    supported = by_element(np.empty(len(allowed), np.bool_))
    current = by_element(np.empty(len(flat.sizes), np.int64))
    candidates = by_element(np.empty(len(allowed), np.int64))
    done = 0
    while done < len(queue):
        table = queue[done]
        done += 1
        if not _mark_support(flat, table, allowed, supported, current, candidates):
            return False
        for at in range(start[table], start[table + 1]):
            variable, has_lost = items[at], False
            for state in range(flat.first_state[variable], flat.first_state[variable + 1]):
                if allowed[state] and not supported[state]:
                    allowed[state], has_lost = False, True
            if has_lost:
                for use in range(holders.start[variable], holders.start[variable + 1]):
                    if idle[holders.items[use]]:
                        idle[holders.items[use]] = False
                        queue.append(holders.items[use])
        idle[table] = True
    return True


@inner
def _mark_support(
    flat: Flat, table: int, allowed: Flags, supported: Flags, current: Ints, candidates: Ints
) -> bool:
    """Mark the states that have an allowed entry other than 0 in a table, and say if any has.

    The table is swept row by row, where a row runs along its last variable. The states of the
    others, which are kept in `current`, turn like the wheels of an odometer.
    """
    (start, items), first_state = flat.scopes, flat.first_state
    begin, last_at, row = start[table], start[table + 1] - 1, flat.first_cell[table]
    if last_at < begin:
        return bool(flat.values[row] != 0)
    first, size, count = first_state[items[last_at]], flat.sizes[items[last_at]], 0
    for state in range(size):
        supported[first + state] = False
        if allowed[first + state]:
            candidates[count] = state
            count += 1
    # A row that sums to 1 supports its parents' states, so only the child's are left to look for.
    rows_sum_to_one = flat.conditional[table] and count == size
    stride = size
    for at in range(last_at - 1, begin - 1, -1):
        variable = items[at]
        for state in range(first_state[variable], first_state[variable + 1]):
            supported[state] = rows_sum_to_one
        current[variable] = _next_allowed(allowed, first_state[variable] - 1, first_state, variable)
        row += stride * (current[variable] - first_state[variable])
        stride *= flat.sizes[variable]

    has_any, is_swept = False, False
    while count and not is_swept:
        is_found = False
        for index in range(count - 1, -1, -1):
            if flat.values[row + candidates[index]] != 0:
                supported[first + candidates[index]] = is_found = has_any = True
                if rows_sum_to_one:
                    count -= 1
                    candidates[index] = candidates[count]
        if is_found and not rows_sum_to_one:
            for at in range(begin, last_at):
                supported[current[items[at]]] = True
        stride, is_swept = size, True
        for at in range(last_at - 1, begin - 1, -1):
            variable, before = items[at], current[items[at]]
            current[variable] = _next_allowed(allowed, before, first_state, variable)
            row += stride * (current[variable] - before)
            if current[variable] > before:
                is_swept = False
                break
            stride *= flat.sizes[variable]
    return has_any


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
