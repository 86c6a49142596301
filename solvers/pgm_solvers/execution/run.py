"""Run a tape on a graph's tables, in the arithmetic and the tier that suit it."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import chain
from math import prod
from typing import NamedTuple, Protocol

import numpy as np

from pgm_solvers.execution.drive import new_buffer, run_tape
from pgm_solvers.execution.kernels import arrays, compiled, loading
from pgm_solvers.ir.arithmetic import Array, Flags, Floats, Ints, Weights, Wide, to_integers
from pgm_solvers.ir.factors import Table
from pgm_solvers.ir.flat import Flat
from pgm_solvers.planning.schedule import Tape
from pgm_solvers.runtime.jit import tier
from pgm_solvers.runtime.limits import OverBudget, limits, require_memory

_NO_POWERS = np.empty(0, np.int64)


class Runnable(Protocol):
    """A tape with its arguments."""

    @property
    def tape(self) -> Tape: ...

    @property
    def fits_scaled_floats(self) -> bool:
        """Whether no entry is negative or beyond the range of floats."""

    def given(self, *, exact: bool) -> Iterator[Array]:
        """Yield the entries of each given table, in the tape's order."""

    def magnitudes(self) -> Floats:
        """Return bounds on log2 of each given table's entries other than 0, as (table, 2)."""

    def load(self, store: compiled.Store) -> None:
        """Put those entries, and the constant 1, into a store."""


class Job(NamedTuple):
    """A tape that runs on the allowed entries of a graph's tables."""

    tape: Tape
    flat: Flat
    tables: Sequence[Table]  # all of the graph's tables
    used: Ints  # the positions in `tables` of those that the tape takes
    allowed: Flags  # the states that it runs over

    def states(self, variable: int) -> Ints:
        """Return the allowed states of a variable."""
        first, last = self.flat.first_state[variable : variable + 2]
        return np.flatnonzero(self.allowed[first:last])

    @property
    def fits_scaled_floats(self) -> bool:
        return not np.count_nonzero(self.flat.needs_wide_floats.take(self.used))

    def given(self, *, exact: bool) -> Iterator[Array]:
        flat, tape = self.flat, self.tape
        counts = np.add.reduceat(self.allowed, flat.first_state[:-1], dtype=np.int64)
        narrowed = {v: self.states(v) for v in np.flatnonzero(counts < flat.sizes).tolist()}
        start, on_tape = tape.scopes.start.tolist(), tape.variables[tape.scopes.items].tolist()
        for index, table in enumerate(self.used.tolist()):
            scope, cells, _ = self.tables[table]
            assert cells is not None
            values = cells.fractions if exact or flat.needs_wide_floats[table] else cells.floats
            for axis, variable in enumerate(scope):
                if variable in narrowed:
                    values = values.take(narrowed[variable], axis)
            order = [scope.index(v) for v in on_tape[start[index] : start[index + 1]]]
            fixed = [axis for axis in range(len(scope)) if axis not in order]
            yield values.transpose(order + fixed).ravel()

    def magnitudes(self) -> Floats:
        return self.flat.magnitudes.take(self.used, axis=0)

    def load(self, store: compiled.Store) -> None:
        tape, flat, _, used, allowed = self
        copy = loading.copy_tables.compiled
        copy(flat, used, allowed, tape.scopes, tape.variables, tape.offsets, store.buffer)
        store.buffer[tape.offsets[tape.one]] = 1.0
        store.magnitudes[: tape.one] = self.magnitudes()


class Outcome(NamedTuple):
    """The last table, and the buffer: its tables are right up to a constant factor each.

    Unless the tape is for a traceback, this thread's next run may overwrite the buffer.
    """

    result: Weights
    values: Array
    powers: Ints  # each value's exponent of two; empty if the values need none


def run(job: Runnable, *, exact: bool = False) -> Outcome:
    """Run the job in exact numbers if asked, and otherwise in the quickest floats that hold it."""
    if job.tape.total > limits.get().work:
        raise OverBudget(job.tape.largest, 8 * job.tape.length)
    if exact:
        return _run_exact(job)
    if not tier.compiled:
        tier.expect(plain_seconds(job.tape))
    if job.fits_scaled_floats:
        outcome = _run_compiled(job) if tier.compiled else _run_scaled(job)
        if outcome is not None:
            return outcome
    return _run_wide(job)


def last_table(job: Runnable, *, exact: bool = False) -> Weights:
    """Run the job, and return its last table in memory that no later run overwrites."""
    result = run(job, exact=exact).result
    return result if exact else Wide(result.mantissa.copy(), result.exponent.copy())  # not a view


def run_modulo(job: Runnable, prime: int) -> int:
    """Return Z modulo a prime below 2**27, for tables of zeros and ones."""
    store = run_tape(job.tape, job.load, prime)
    assert store is not None
    return int(_read_result(job.tape, store.buffer).item())


def plain_seconds(tape: Tape) -> float:
    """Return the forecast for running the tape in the NumPy tier."""
    return 2e-4 + 1.2e-5 * len(tape.steps) + 1.5e-9 * tape.total


def scaled_result(tape: Tape, buffer: Floats, shift: int) -> Wide:
    """Return the last table of a run on scaled floats, given its power of two."""
    last = _read_result(tape, buffer)
    return Wide.one(last.item(), shift) if len(last) == 1 else Wide.of(last, shift)


def _run_compiled(job: Runnable) -> Outcome | None:
    """Run compiled, with one exponent for each table, or return None if that is not enough."""
    if (store := run_tape(job.tape, job.load)) is None:
        return None
    result = scaled_result(job.tape, store.buffer, int(store.shifts[job.tape.result]))
    return Outcome(result, store.buffer, _NO_POWERS)


def _run_scaled(job: Runnable) -> Outcome | None:
    """Run in NumPy, with one exponent for each table, or return None if that is not enough."""
    tape = job.tape
    require_memory(tape.largest, 8 * (tape.length + 2 * min(tape.largest, arrays.BLOCK)))
    buffer = new_buffer(tape)
    arrays.put_tables(tape, buffer, chain(job.given(exact=False), [np.ones(1)]))
    magnitudes = job.magnitudes().tolist()
    magnitudes += [[0.0, 0.0]] * (len(tape.cells) - len(magnitudes))
    if (shift := arrays.run_scaled(tape, buffer, magnitudes)) is None:
        return None
    return Outcome(scaled_result(tape, buffer, shift), buffer, _NO_POWERS)


def _run_wide(job: Runnable) -> Outcome:
    """Run in NumPy, with an exponent for each entry."""
    tape = job.tape
    largest = tape.largest
    require_memory(largest, 16 * tape.length + 48 * largest)  # NumPy makes each product in full
    buffer = Wide(np.empty(tape.length), np.empty(tape.length, np.int64))
    arrays.put_tables(tape, buffer, map(Wide.of, [*job.given(exact=False), np.ones(1)]))
    arrays.run_steps(tape, buffer)
    return Outcome(_read_result(tape, buffer), buffer.mantissa, buffer.exponent)


def _run_exact(job: Runnable) -> Outcome:
    """Run on Python's integers, and divide by the tables' denominators at the end."""
    tape = job.tape
    largest = tape.largest
    require_memory(largest, 40 * (tape.length + largest))
    given = list(map(to_integers, job.given(exact=True)))
    tables = [numerators for numerators, _ in given]
    # No entry has more digits than the product of the tables that it is made from.
    bits = [int(abs(table).max()).bit_length() for table in tables] + [0]
    for a, b, _, _ in tape.steps.tolist():
        bits.append(bits[a] + bits[b])
    cell_bytes = np.array(bits) / 7 + 40
    product_bytes = (cell_bytes[tape.steps[:, 2]] * tape.work).max(initial=0)
    require_memory(
        largest, product_bytes + min(cell_bytes @ tape.cells, cell_bytes.max() * tape.length)
    )
    buffer = np.zeros(tape.length, object)
    arrays.put_tables(tape, buffer, [*tables, np.ones(1, object)])
    arrays.run_steps(tape, buffer)
    scale = Fraction(1, prod(denominator for _, denominator in given))
    return Outcome(np.asarray(_read_result(tape, buffer) * scale), buffer, _NO_POWERS)


def _read_result(tape: Tape, buffer: Weights) -> Weights:
    offset = tape.offsets[tape.result]
    return buffer[offset : offset + tape.cells[tape.result]]
