"""What a job may cost, and the ways in which the engine declines one."""

import math
import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

STARTED = time.time()
"""The time at which this process began to import the solvers."""


def _available_cores() -> int:
    """Count the cores that this process may use, or else all those of the machine."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Limits(NamedTuple):
    """The budgets of memory, time, work and threads that a job runs under."""

    memory: int = 4 * 2**30
    """The most bytes that the tables of one job may take."""
    deadline: float = math.inf
    """The time at which to give up, on the clock of `time.monotonic`."""
    work: float = math.inf
    """The most multiplications that one job may take."""
    threads: int = min(_available_cores(), 8)
    """The number of threads that share a large step. More than a few would only wait for memory."""


limits: ContextVar[Limits] = ContextVar("limits", default=Limits())  # noqa: B039 (immutable)


@contextmanager
def under(others: Limits) -> Iterator[None]:
    """Put other limits in force until the block ends."""
    token = limits.set(others)
    try:
        yield
    finally:
        limits.reset(token)


def within(**lower: float) -> AbstractContextManager[None]:
    """Lower some of the limits until the block ends."""
    current = limits.get()
    changes: dict[str, Any] = {k: min(v, getattr(current, k)) for k, v in lower.items()}
    return under(current._replace(**changes))


class OverBudget(Exception):
    """A plan needs too much memory. With `at_least`, planning stopped before the worst table.

    `seconds` is the least time that it would take in slices, where that was worked out.
    """

    def __init__(
        self, cells: float, memory: float, *, at_least: bool = False, seconds: float = 0
    ) -> None:
        super().__init__(cells, memory)  # so that it pickles
        self.seconds = seconds
        self.cells = cells
        self.memory = memory
        self.at_least = at_least


class TooMany(OverBudget):
    """The plan fits in the budget, but so long a list of its answers would not."""


class OutOfTime(Exception):
    """The deadline has passed."""


class CounterFailed(Exception):
    """Ganak gave no answer. The argument says why."""


class OutOfRange(Exception):
    """An approximate method has met a number that is no float, or a projected variable."""


class ZeroWeight(Exception):
    """No assignment agrees with the evidence."""


class ImpossibleStep(ZeroWeight):
    """The observations of a sequence first have probability 0 at this step. Both count from 0."""

    def __init__(self, sequence: int, step: int) -> None:
        self.sequence, self.step = sequence, step


class MissingTable(Exception):
    """The question needs a table that has no numbers. An undirected factor's `child` is None."""

    def __init__(self, scope: tuple[int, ...], child: int | None) -> None:
        self.scope, self.child = scope, child


def require_memory(cells: float, memory: float) -> None:
    """Raise OverBudget if `memory` bytes are over the limit. `cells` sizes the largest table."""
    if memory > limits.get().memory:
        raise OverBudget(cells, memory)


def check_time() -> None:
    """Raise OutOfTime if the deadline has passed."""
    if time.monotonic() > limits.get().deadline:
        raise OutOfTime
