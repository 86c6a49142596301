"""Drive the compiled kernels through a tape: their buffer, their threads and their progress."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import repeat
from typing import TYPE_CHECKING

import numpy as np

from pgm_solvers.execution.kernels import compiled
from pgm_solvers.ir.arithmetic import Floats, Ints
from pgm_solvers.planning.schedule import TRACEABLE, Tape
from pgm_solvers.runtime.limits import check_time, limits, require_memory
from pgm_solvers.runtime.progress import track

if TYPE_CHECKING:
    from concurrent.futures import Executor

Stretch = Callable[[compiled.Store, int], tuple[int, bool]]
"""A kernel that runs from a step, and returns the next step and whether threads share it."""

_LONG_WORK = 3e8  # this many products take a fraction of a second
_TARGET_PIECES = 8  # pieces to aim for, when threads share a step
_MAX_KEPT_BYTES = 2**29  # bytes in the largest buffer that a thread keeps

_NO_BUFFER = np.empty(0)
_kept = threading.local()


def run_tape(
    tape: Tape, load: Callable[[compiled.Store], None], modulus: int = 0
) -> compiled.Store | None:
    """Run every step of the tape on the tables that `load` puts in a store, and return the store.

    Return None if one exponent for each table is not enough.
    """
    require_memory(tape.largest, forecast(tape))
    count = len(tape.cells)
    store = new_store(tape, np.zeros(count, np.int64), np.zeros((count, 2)), modulus)
    load(store)
    return store if drive(tape, store, partial(compiled.run_stretch.compiled, tape)) else None


def new_store(tape: Tape, shifts: Ints, magnitudes: Floats, modulus: int = 0) -> compiled.Store:
    """Return a store for the tape, whose buffer is not yet filled."""
    panel = panel_cells(tape)
    buffer = new_buffer(tape, scratch=3 * panel * _threads(tape))
    return compiled.Store(buffer, shifts, magnitudes, float(modulus), panel)


def drive(tape: Tape, store: compiled.Store, stretch: Stretch) -> bool:
    """Run the tape a stretch at a time, and return whether one exponent for each table sufficed."""
    if tape.total < compiled.SHARED:  # It all runs in one stretch.
        check_time()
        return stretch(store, 0)[0] >= 0
    steps_reached = _run_stretches(tape, store, stretch)
    if tape.total > _LONG_WORK:
        steps_reached = _with_progress(tape, steps_reached)
    return all(step >= 0 for step in steps_reached)


def _run_stretches(tape: Tape, store: compiled.Store, stretch: Stretch) -> Iterator[int]:
    """Run the tape, and yield the next step at each return from compiled code.

    A step of -1 says that the run has failed.
    """
    step, is_shared = 0, True
    while is_shared or 0 <= step < len(tape.steps):
        check_time()
        step, is_shared = stretch(store, step)
        if is_shared:
            _run_in_threads(tape, store, step, _threads(tape))
            step += 1
        yield step


def _threads(tape: Tape) -> int:
    return limits.get().threads if tape.largest >= compiled.SHARED else 1


def _with_progress(tape: Tape, steps_reached: Iterator[int]) -> Iterator[int]:
    """Yield the step reached, once for each hundredth of the work, and report that as progress.

    The -1 that ends a failed run is passed on too.
    """
    done = np.append(0, tape.work.cumsum()) * (100 / tape.total)

    def ticks() -> Iterator[int]:
        shown = 0
        for step in steps_reached:
            percent = int(done[step])
            if step < 0:
                yield step
            else:
                yield from repeat(step, percent - shown)
            shown = percent

    return track(ticks(), 100, "Eliminating")


def forecast(tape: Tape) -> int:
    """Return the bytes that a compiled run takes: its tables, and one thread's scratch space."""
    return 8 * (tape.length + 5 * panel_cells(tape))


def panel_cells(tape: Tape) -> int:
    """Return the number of cells of scratch space for each of a step's tables."""
    if tape.largest <= compiled.PANEL:
        return int(tape.largest)
    return max(compiled.PANEL, int(tape.sizes.max()))


def new_buffer(tape: Tape, scratch: int = 0) -> Floats:
    """Return an uninitialised buffer, which may be this thread's last one unless it is traced.

    Each thread keeps its last large buffer, because fresh memory is slower to touch than to fill.
    That buffer has room to spare, which takes no memory until it is touched. Without it, a slightly
    larger job would need a new buffer while the allocator still held on to the old one.
    """
    length = tape.length + scratch
    if tape.purpose == TRACEABLE or length < compiled.PANEL:
        return np.empty(length)
    kept: Floats = vars(_kept).pop("buffer", _NO_BUFFER)
    cells_in_budget = limits.get().memory // 8
    if not length <= len(kept) <= cells_in_budget:
        del kept  # free the old buffer before the new one is made
        with_room = min(length + length // 4, cells_in_budget, _MAX_KEPT_BYTES // 8)
        kept = np.empty(max(length, with_room))
    if kept.nbytes <= _MAX_KEPT_BYTES:
        _kept.buffer = kept
    return kept[:length]


def _run_in_threads(tape: Tape, store: compiled.Store, step: int, threads: int) -> None:
    """Run one step in pieces, each thread taking the next piece until none is left.

    Ctrl-C is seen between pieces.
    """
    count = _count_pieces(tape, step)
    waiting = deque(range(count))

    def work(thread: int) -> None:
        with suppress(IndexError):  # raised when no piece is waiting
            while True:
                compiled.run_piece.compiled(tape, store, step, waiting.popleft(), count, thread)
                check_time()

    others = [_thread_pool(os.getpid()).submit(work, n) for n in range(1, min(threads, count))]
    try:
        work(0)
        for other in others:
            other.result()
    except BaseException:
        waiting.clear()
        vars(_kept).clear()  # the other threads may still be writing to it
        raise


def _count_pieces(tape: Tape, step: int) -> int:
    """Return the number of pieces to cut a step into, which does not depend on the threads.

    A step is cut along its output's first axes. A cut along an axis that the larger input lacks
    reads that input twice, so it is made only when it is needed.
    """
    a, b, c, _ = tape.steps[step].tolist()
    work, count = tape.work[step], 1
    larger = tape.scopes.at(a if tape.cells[a] > tape.cells[b] else b)
    for axis in tape.scopes.at(c):
        size = int(tape.sizes[axis])
        is_cheap = tape.cells[c] >= compiled.PANEL and (axis in larger or count == 1)
        is_wanted = (
            count < min(work / compiled.SHARED + 1, _TARGET_PIECES)
            and count * size <= 16 * _TARGET_PIECES
        )
        if not (work / count > _LONG_WORK or (is_cheap and is_wanted)):
            break
        count *= size
    return count


@cache
def _thread_pool(_process: int) -> "Executor":
    """Return one thread pool for each process id, since a forked process needs its own."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(thread_name_prefix="pgm")
