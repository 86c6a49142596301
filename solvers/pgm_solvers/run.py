"""Run a tape on a graph's tables, in the arithmetic and the tier that suit it."""

from collections.abc import Sequence
from fractions import Fraction
from math import prod
from typing import NamedTuple

import numpy as np

from pgm_solvers.arithmetic import Array, Flags, Ints, Weights, Wide, to_integers
from pgm_solvers.flat import Flat
from pgm_solvers.ir import Table
from pgm_solvers.jit import tier
from pgm_solvers.kernels import arrays, compiled
from pgm_solvers.limits import OverBudget, check_time, limits, require_memory
from pgm_solvers.schedule import Tape

_NO_POWERS = np.empty(0, np.int64)


class Job(NamedTuple):
    """A tape with its arguments."""

    tape: Tape
    flat: Flat
    tables: Sequence[Table]  # all of the graph's
    used: Ints  # which of them the tape takes
    allowed: Flags  # the states that it runs over

    def states(self, variable: int) -> Ints:
        first, last = self.flat.first_state[variable : variable + 2]
        return np.flatnonzero(self.allowed[first:last])


class Outcome(NamedTuple):
    """The last table, and the buffer: its tables are right up to a constant factor each."""

    result: Weights
    values: Array
    powers: Ints  # of two, for each value; empty if there is no need of them


def run(job: Job, *, exact: bool = False) -> Outcome:
    if job.tape.work.sum() > limits.get().work:
        raise OverBudget(job.tape.work.max(initial=1), 8 * job.tape.length)
    if exact:
        return _run_exact(job)
    if not tier.compiled:
        tier.expect(1e-4 * len(job.tape.work) + 4e-8 * job.tape.work.sum())
    scaled = _run_scaled(job) if tier.compiled and not job.flat.delicate[job.used].any() else None
    return scaled or _run_wide(job)


def run_modulo(job: Job, prime: int) -> int:
    """Z modulo a prime below 2**27, for tables of zeros and ones."""
    store = _run_compiled(job, prime)
    assert store is not None
    return int(_last_table(job.tape, store.buffer).item())


def _run_scaled(job: Job) -> Outcome | None:
    if (store := _run_compiled(job, 0)) is None:
        return None
    result = Wide.of(_last_table(job.tape, store.buffer), int(store.shifts[job.tape.result]))
    return Outcome(result, store.buffer, _NO_POWERS)


def _run_compiled(job: Job, modulus: int) -> compiled.Store | None:
    """None if one exponent for each table is not enough."""
    tape, count = job.tape, len(job.tape.cells)
    length = tape.length + 3 * int(tape.sizes.max(initial=compiled.TILE))
    require_memory(tape.work.max(initial=1), 8 * length)
    shifts, magnitudes = np.zeros(count, np.int64), np.zeros((count, 2))
    store = compiled.Store(np.empty(length), shifts, magnitudes, float(modulus))
    compiled.load.compiled(tape, job.flat, job.used, job.allowed, store)
    step = 0
    while 0 <= step < len(tape.steps):
        check_time()
        step = compiled.run_stretch.compiled(tape, store, step)
    return store if step >= 0 else None


def _run_wide(job: Job) -> Outcome:
    tape = job.tape
    largest = tape.work.max(initial=1)
    require_memory(largest, 16 * tape.length + 48 * largest)  # NumPy makes each product in full
    buffer = Wide(np.empty(tape.length), np.empty(tape.length, np.int64))
    tables = [_given(job, i, exact=job.flat.delicate[table]) for i, table in enumerate(job.used)]
    arrays.run_steps(tape, buffer, map(Wide.of, [*tables, np.ones(1)]))
    return Outcome(_last_table(tape, buffer), buffer.mantissa, buffer.exponent)


def _run_exact(job: Job) -> Outcome:
    tape = job.tape
    largest = tape.work.max(initial=1)
    require_memory(largest, 40 * (tape.length + largest))
    given = [to_integers(_given(job, index, exact=True)) for index in range(tape.one)]
    tables = [numerators for numerators, _ in given]
    # No entry has more digits than the product of the tables that it is made from.
    bits = [int(abs(table).max()).bit_length() for table in tables] + [0]
    for a, b, _, _ in tape.steps.tolist():
        bits.append(bits[a] + bits[b])
    weight = np.array(bits) / 7 + 40
    biggest = (weight[tape.steps[:, 2]] * tape.work).max(initial=0)
    require_memory(largest, biggest + min(weight @ tape.cells, weight.max() * tape.length))
    buffer = np.zeros(tape.length, object)
    arrays.run_steps(tape, buffer, [*tables, np.ones(1, object)])
    scale = Fraction(1, prod(denominator for _, denominator in given))
    return Outcome(np.asarray(_last_table(tape, buffer) * scale), buffer, _NO_POWERS)


def _given(job: Job, index: int, *, exact: bool) -> Array:
    """The allowed entries of one of the tape's given tables, in the tape's axis order."""
    scope, cells, _ = job.tables[job.used[index]]
    assert cells is not None
    order = [scope.index(v) for v in job.tape.variables[job.tape.scopes.at(index)]]
    states = [job.states(variable) for variable in scope]
    return arrays.select(cells.fractions if exact else cells.floats, states, order).ravel()


def _last_table(tape: Tape, buffer: Weights) -> Weights:
    offset = tape.offsets[tape.result]
    return buffer[offset : offset + tape.cells[tape.result]]
