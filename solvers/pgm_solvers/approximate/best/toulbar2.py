"""Prove the best assignment with toulbar2 (Hurley et al., 2016), if it is installed.

It minimises a sum of whole costs by branch and bound. An entry's cost is how far its logarithm is
below its table's greatest, rounded down, so that a bound on the costs holds for the weights too.
"""

import logging
import math
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pgm_solvers.approximate import effort
from pgm_solvers.approximate.restricted import Restricted
from pgm_solvers.ir.arithmetic import Ints
from pgm_solvers.runtime.children import Child, ChildFailed, child
from pgm_solvers.runtime.limits import limits

_GREATEST_COST = 1e15  # Costs reach it as floats, which hold whole numbers up to 9e15.
_SHARE_OF_TIME = 0.8  # It counts processor time, and is slow to stop.
_BYTES_PER_ENTRY = 100  # as Python's numbers on the way there, and then as its own


class Outcome(NamedTuple):
    """A better assignment if one was found, and a bound on the logarithm of every weight."""

    states: Ints | None
    log_bound: float


def is_installed() -> bool:
    return find_spec("pytoulbar2") is not None and hasattr(os, "fork")


class Solver:
    """A run of toulbar2 in the background, or none."""

    def __init__(self) -> None:
        self._child: Child | None = None
        self._top = self._scale = 0.0

    def start(
        self, stack: ExitStack, model: Restricted, to_beat: float, tolerance: float, stop: float
    ) -> None:
        """Look for an assignment whose log weight is above `to_beat`, until the stack is closed."""
        flat = model.flat
        tops = np.maximum.reduceat(model.logs, flat.first_cell[:-1])
        losses = np.repeat(tops, np.diff(flat.first_cell)) - model.logs
        self._top = math.fsum(tops.tolist())
        gap = self._top - to_beat
        self._scale = min(4 * len(tops) / tolerance, _GREATEST_COST / max(gap, 1))
        # One that gains less than the rounding is not worth finding.
        limit = max(math.floor(gap * self._scale) - len(tops), 1)
        costs = np.minimum(np.floor(losses * self._scale), limit).tolist()
        tables = [
            (flat.scopes.at(table), costs[begin:end])
            for table, (begin, end) in enumerate(pairwise(flat.first_cell.tolist()))
            if end > begin + 1
        ]
        script = os.path.join(os.path.dirname(__file__), "toulbar2_child.py")
        until = effort.part_way(stop, _SHARE_OF_TIME)
        self._child = stack.enter_context(
            child(script, flat.sizes.tolist(), tables, float(limit), limits.get().memory, until)
        )

    def outcome(self) -> Outcome | None:
        """Return what it found, the first time that this is asked after it has finished."""
        if self._child is None or not self._child.is_done():
            return None
        finished, self._child = self._child, None
        try:
            states, least = finished.answer()
        except ChildFailed as failure:
            _report(failure)
            return None
        found = None if states is None else np.array(states, np.int64)
        return Outcome(found, self._top - least / self._scale)


@contextmanager
def solving(model: Restricted, to_beat: float, tolerance: float, stop: float) -> Iterator[Solver]:
    """Run toulbar2 during the block, if it is installed and the tables fit in the memory budget."""
    solver = Solver()
    with ExitStack() as stack:
        if is_installed() and _BYTES_PER_ENTRY * len(model.logs) <= limits.get().memory:
            try:
                solver.start(stack, model, to_beat, tolerance, stop)
            except ChildFailed as failure:
                _report(failure)
        yield solver


def _report(failure: ChildFailed) -> None:
    logging.getLogger("pgm").warning(f"toulbar2 {failure}. The search goes on without it.")
