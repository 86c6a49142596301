"""Walk a tape backwards, choosing each eliminated variable's state given the later ones."""

import math

import numpy as np

from pgm_solvers.arithmetic import Array, Ints
from pgm_solvers.jit import Kernel, helper, tier
from pgm_solvers.run import Job, Outcome
from pgm_solvers.schedule import Tape


def best_states(job: Job, outcome: Outcome) -> Ints:
    """A state for every variable. Those that were maximised are jointly the best."""
    tape = job.tape
    tier.expect(1e-5 * len(tape.steps))
    trace = _trace.plain if outcome.values.dtype == object else _trace
    weights = np.empty(tape.sizes.max(initial=1), outcome.values.dtype)
    choices = np.zeros(len(job.flat.sizes), np.int64)
    choices[tape.variables] = trace(tape, outcome.values, outcome.powers, weights)
    allowed = np.flatnonzero(job.allowed)
    first = job.flat.first_state[:-1]
    return np.asarray(allowed[np.searchsorted(allowed, first) + choices] - first)


@Kernel
def _trace(tape: Tape, values: Array, powers: Ints, weights: Array) -> Ints:
    start, items = tape.scopes
    chosen = np.zeros(len(tape.sizes), np.int64)
    for step in range(len(tape.steps) - 1, -1, -1):
        a, b, c = tape.steps[step, 0], tape.steps[step, 1], tape.steps[step, 2]
        if tape.work[step] == tape.cells[c]:
            continue
        # Every table in a bucket has that bucket's variable as its first axis.
        axis = items[start[a]]
        size = tape.sizes[axis]
        i, j = _offset(tape, a, chosen), _offset(tape, b, chosen)
        di, dj = tape.cells[a] // size, tape.cells[b] // size
        for state in range(size):
            weights[state] = values[i + state * di] * values[j + state * dj]
        if len(powers):
            top = -(2**62)
            for state in range(size):
                top = max(top, powers[i + state * di] + powers[j + state * dj])
            for state in range(size):
                power = powers[i + state * di] + powers[j + state * dj] - top
                weights[state] = math.ldexp(weights[state], int(max(power, -2000)))
        chosen[axis] = np.argmax(weights[:size])
    return chosen


@helper
def _offset(tape: Tape, table: int, chosen: Ints) -> int:
    """Where a table's entry for the chosen states lies, with its first axis at 0."""
    offset = 0
    for at in range(tape.scopes.start[table] + 1, tape.scopes.start[table + 1]):
        axis = tape.scopes.items[at]
        offset = offset * tape.sizes[axis] + chosen[axis]
    return int(tape.offsets[table] + offset)
