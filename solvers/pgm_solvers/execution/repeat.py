"""Run a specialised job for new values, in one compiled call."""

from collections.abc import Sequence
from functools import partial
from time import monotonic
from typing import NamedTuple

import numpy as np

from pgm_solvers.execution.drive import drive, forecast, new_store, panel_cells
from pgm_solvers.execution.kernels.compiled import SHARED, Store
from pgm_solvers.execution.kernels.repeating import repeat_stretch
from pgm_solvers.execution.run import scaled_result
from pgm_solvers.execution.specialise import Program
from pgm_solvers.ir.arithmetic import Floats, Ints, Wide
from pgm_solvers.ir.factors import FLOAT_RANGE, Table
from pgm_solvers.planning.schedule import Tape
from pgm_solvers.runtime.cache import bytes_in
from pgm_solvers.runtime.limits import limits

_NO_WEIGHTS = np.empty(0)


class Repeat(NamedTuple):
    """One run of a repeater. This thread's next run may overwrite its store."""

    tape: Tape
    store: Store
    posteriors: Floats  # those of the targets, which mean nothing unless the values are possible

    def is_possible(self) -> bool:
        """Return whether the total weight is above 0, for a tape that keeps no variable."""
        return bool(self.store.buffer[self.tape.offsets[self.tape.result]])

    def result(self) -> Wide:
        """Return the last table of the forward pass."""
        return scaled_result(self.tape, self.store.buffer, int(self.store.shifts[self.tape.result]))


class Repeater:
    """A program bound to its machine code. It never changes, so threads may share it."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.nbytes = bytes_in(program)
        tape = program.tape
        self.is_small = tape.total < SHARED
        """Whether it runs in one stretch, on one thread."""
        self._run_bytes, self._panel = forecast(tape), panel_cells(tape)
        self._length, self._result = tape.length + 3 * self._panel, int(tape.offsets[tape.result])
        fixed = (tape, program.inputs, program.products, program.outputs)
        store = Store(_NO_WEIGHTS, program.shifts, program.magnitudes, 0.0, 0)
        examples = (np.empty(0, np.int64), _NO_WEIGHTS, _NO_WEIGHTS, store, 0)
        self._stretch = partial(repeat_stretch.compiled_for(*fixed, *examples), *fixed)

    def run(self, states: Ints, likelihoods: Sequence[Table]) -> Repeat | None:
        """Run the program for these states of its observed variables, and these likelihoods.

        Return None if the job has to run in another way, because of the limits or of its numbers.
        """
        program = self.program
        weights = _weights(likelihoods) if likelihoods else _NO_WEIGHTS
        if weights is None or not self._is_within_limits():
            return None
        store = new_store(program.tape, program.shifts.copy(), program.magnitudes.copy())
        posteriors = np.empty(len(program.outputs.places))
        is_done = drive(program.tape, store, partial(self._stretch, states, weights, posteriors))
        return Repeat(program.tape, store, posteriors) if is_done else None

    def run_at_once(self, states: list[int]) -> Floats | None:
        """Return the posteriors of a small program with no likelihoods, or None if there are none.

        This is `run` with nothing that such a program can do without.
        """
        if not self._is_within_limits():
            return None
        _, _, _, outputs, shifts, magnitudes, _ = self.program
        buffer, posteriors = np.empty(self._length), np.empty(len(outputs.places))
        store = Store(buffer, shifts.copy(), magnitudes.copy(), 0.0, self._panel)
        step, _ = self._stretch(np.array(states, np.int64), _NO_WEIGHTS, posteriors, store, 0)
        return posteriors if step >= 0 and buffer[self._result] else None

    def _is_within_limits(self) -> bool:
        memory, deadline, work, _ = limits.get()
        return (
            self._run_bytes <= memory
            and self.program.tape.total <= work
            and monotonic() <= deadline
        )


def _weights(likelihoods: Sequence[Table]) -> Floats | None:
    """Return the likelihoods' numbers end to end, or None if floats cannot hold them."""
    weights = np.concatenate([table.cells.floats for table in likelihoods if table.cells])
    is_in_range = all(w == 0 or 1 / FLOAT_RANGE <= w <= FLOAT_RANGE for w in weights.tolist())
    return weights if is_in_range else None
