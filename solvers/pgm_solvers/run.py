"""Run a tape on a graph's tables, in the arithmetic and the tier that suit it."""

import os
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cache
from math import prod
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from pgm_solvers.arithmetic import Array, Flags, Floats, Ints, Weights, Wide, to_integers
from pgm_solvers.flat import Flat
from pgm_solvers.ir import Table
from pgm_solvers.jit import tier
from pgm_solvers.kernels import arrays, compiled, loading
from pgm_solvers.limits import OverBudget, check_time, limits, require_memory
from pgm_solvers.progress import track
from pgm_solvers.schedule import TRACEABLE, Tape

if TYPE_CHECKING:
    from concurrent.futures import Executor

_LONG = 3e8  # products, which take a fraction of a second
_PIECES = 8
_MOST_KEPT = 2**29  # bytes

_NO_POWERS, _NOTHING = np.empty(0, np.int64), np.empty(0)
_kept = threading.local()


class Runnable(Protocol):
    """A tape with its arguments."""

    @property
    def tape(self) -> Tape: ...

    @property
    def delicate(self) -> bool:
        """Whether some entries are negative or beyond the range of floats."""

    def given(self, *, exact: bool) -> Iterator[Array]:
        """The entries of each given table, in the tape's order."""

    def load(self, store: compiled.Store) -> None:
        """Put those entries, and the constant 1, into a store."""


class Job(NamedTuple):
    """A tape that runs on the allowed entries of a graph's tables."""

    tape: Tape
    flat: Flat
    tables: Sequence[Table]  # all of the graph's
    used: Ints  # which of them the tape takes
    allowed: Flags  # the states that it runs over

    def states(self, variable: int) -> Ints:
        first, last = self.flat.first_state[variable : variable + 2]
        return np.flatnonzero(self.allowed[first:last])

    @property
    def delicate(self) -> bool:
        return bool(np.count_nonzero(self.flat.delicate.take(self.used)))

    def given(self, *, exact: bool) -> Iterator[Array]:
        for index, table in enumerate(self.used):
            scope, cells, _ = self.tables[table]
            assert cells is not None
            order = [scope.index(v) for v in self.tape.variables[self.tape.scopes.at(index)]]
            values = cells.fractions if exact or self.flat.delicate[table] else cells.floats
            yield arrays.select(values, [self.states(v) for v in scope], order).ravel()

    def load(self, store: compiled.Store) -> None:
        loading.load.compiled(self.tape, self.flat, self.used, self.allowed, store)


class Outcome(NamedTuple):
    """The last table, and the buffer: its tables are right up to a constant factor each.

    Unless the tape is for a traceback, this thread's next run may overwrite the buffer.
    """

    result: Weights
    values: Array
    powers: Ints  # of two, for each value; empty if there is no need of them


def run(job: Runnable, *, exact: bool = False) -> Outcome:
    if job.tape.total > limits.get().work:
        raise OverBudget(job.tape.largest, 8 * job.tape.length)
    if exact:
        return _run_exact(job)
    if not tier.compiled:
        tier.expect(1e-4 * len(job.tape.work) + 4e-8 * job.tape.total)
    scaled = _run_scaled(job) if tier.compiled and not job.delicate else None
    return scaled or _run_wide(job)


def last_table(job: Runnable, *, exact: bool = False) -> Weights:
    result = run(job, exact=exact).result
    return result if exact else Wide(result.mantissa.copy(), result.exponent.copy())  # not a view


def run_modulo(job: Runnable, prime: int) -> int:
    """Z modulo a prime below 2**27, for tables of zeros and ones."""
    store = _run_compiled(job, prime)
    assert store is not None
    return int(_last_table(job.tape, store.buffer).item())


def _run_scaled(job: Runnable) -> Outcome | None:
    if (store := _run_compiled(job, 0)) is None:
        return None
    last, shift = _last_table(job.tape, store.buffer), int(store.shifts[job.tape.result])
    result = Wide.one(last.item(), shift) if len(last) == 1 else Wide.of(last, shift)
    return Outcome(result, store.buffer, _NO_POWERS)


def _run_compiled(job: Runnable, modulus: int) -> compiled.Store | None:
    """None if one exponent for each table is not enough."""
    tape, count, budget = job.tape, len(job.tape.cells), limits.get()
    threads = budget.threads if tape.largest >= compiled.SHARED else 1
    require_memory(tape.largest, forecast(tape))
    panel = _panel(tape)
    buffer = _buffer(tape.length + 3 * panel * threads, reuse=tape.purpose != TRACEABLE)
    shifts, magnitudes = np.zeros(count, np.int64), np.zeros((count, 2))
    job.load(store := compiled.Store(buffer, shifts, magnitudes, float(modulus), panel))
    turns = _turns(tape, store, threads)
    for step in _percentages(tape, turns) if tape.total > _LONG else turns:
        if step < 0:
            return None
    return store


def _turns(tape: Tape, store: compiled.Store, threads: int) -> Iterator[int]:
    """Run the tape, and give the next step at each return from compiled code."""
    step = 0
    while 0 <= step < len(tape.steps):
        check_time()
        step, is_shared = compiled.run_stretch.compiled(tape, store, step)
        if is_shared:
            _share(tape, store, step, threads)
            step += 1
        yield step


def _percentages(tape: Tape, turns: Iterator[int]) -> Iterator[int]:
    """The step reached, once for each hundredth of the work; and at the end, the last."""
    done = np.append(0, tape.work.cumsum()) * (100 / tape.total)

    def ticks() -> Iterator[int]:
        shown = 0
        for step in turns:
            yield from [step] * (int(done[step]) - shown if step >= 0 else 1)
            shown = int(done[step])

    return track(ticks(), 100, "Eliminating")


def forecast(tape: Tape) -> int:
    """The bytes that a compiled run takes: its tables, and one thread's scratch space."""
    return 8 * (tape.length + 5 * _panel(tape))


def _panel(tape: Tape) -> int:
    if tape.largest <= compiled.PANEL:
        return int(tape.largest)
    return max(compiled.PANEL, int(tape.sizes.max()))


def _buffer(length: int, *, reuse: bool) -> Floats:
    """Each thread keeps its last large buffer: fresh memory is slower to touch than to fill."""
    if not reuse or length < compiled.PANEL:
        return np.empty(length)
    kept: Floats = vars(_kept).pop("buffer", _NOTHING)
    if not length <= len(kept) <= limits.get().memory // 8:
        del kept
        kept = np.empty(length)
    if kept.nbytes <= _MOST_KEPT:
        _kept.buffer = kept
    return kept[:length]


def _share(tape: Tape, store: compiled.Store, step: int, threads: int) -> None:
    """Each thread takes the next piece until none is left. Ctrl-C is seen between them."""
    count = _pieces(tape, step)
    waiting = deque(range(count))

    def work(thread: int) -> None:
        with suppress(IndexError):
            while True:
                compiled.run_piece.compiled(tape, store, step, waiting.popleft(), count, thread)
                check_time()

    others = [_helpers(os.getpid()).submit(work, n) for n in range(1, min(threads, count))]
    try:
        work(0)
        for other in others:
            other.result()
    except BaseException:
        waiting.clear()
        vars(_kept).clear()  # the other threads may still be writing to it
        raise


def _pieces(tape: Tape, step: int) -> int:
    """A step is cut along its output's first axes, in the same way whatever the threads.

    A cut along an axis that the larger input lacks reads that input twice, so it must be needed.
    """
    (a, b, c, _), work, count = tape.steps[step].tolist(), tape.work[step], 1
    larger = tape.scopes.at(a if tape.cells[a] > tape.cells[b] else b)
    for axis in tape.scopes.at(c):
        size = int(tape.sizes[axis])
        is_cheap = tape.cells[c] >= compiled.PANEL and (axis in larger or count == 1)
        is_wanted = (
            count < min(work / compiled.SHARED + 1, _PIECES) and count * size <= 16 * _PIECES
        )
        if not (work / count > _LONG or (is_cheap and is_wanted)):
            break
        count *= size
    return count


@cache
def _helpers(_process: int) -> "Executor":
    """A forked process needs threads of its own."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(thread_name_prefix="pgm")


def _run_wide(job: Runnable) -> Outcome:
    tape = job.tape
    largest = tape.largest
    require_memory(largest, 16 * tape.length + 48 * largest)  # NumPy makes each product in full
    buffer = Wide(np.empty(tape.length), np.empty(tape.length, np.int64))
    arrays.run_steps(tape, buffer, map(Wide.of, [*job.given(exact=False), np.ones(1)]))
    return Outcome(_last_table(tape, buffer), buffer.mantissa, buffer.exponent)


def _run_exact(job: Runnable) -> Outcome:
    tape = job.tape
    largest = tape.largest
    require_memory(largest, 40 * (tape.length + largest))
    given = list(map(to_integers, job.given(exact=True)))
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


def _last_table(tape: Tape, buffer: Weights) -> Weights:
    offset = tape.offsets[tape.result]
    return buffer[offset : offset + tape.cells[tape.result]]
