"""Run independent jobs, here or on an executor. Their results come back in order either way."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, TypeVar

from pgm_solvers.runtime.jit import tier
from pgm_solvers.runtime.limits import Limits, check_time, limits, under
from pgm_solvers.runtime.progress import track

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

T = TypeVar("T")
R = TypeVar("R")

executor: "ContextVar[Executor | None]" = ContextVar("executor", default=None)

_MAX_PENDING = 64  # jobs that may be waiting, running or unread at once


def run_jobs(function: Callable[[T], R], items: Sequence[T], label: str) -> Iterator[R]:
    """Map a function over items on the current executor, and report the progress.

    Parameters
    ----------
    function : callable
        The job. To run in another process, it and the items must pickle.
    items : sequence
        The argument of each job.
    label : str
        What the progress bar calls the jobs.

    Returns
    -------
    iterator
        The results, in the order of the items.

    Examples
    --------
    >>> list(run_jobs(sum, [(1, 2), (3, 4)], "Sums"))
    [3, 7]
    """
    pool = executor.get()
    if len(items) > 1:
        # The tiers round differently, so if the kernels are ready, all the jobs are to use them.
        tier.load()
    if pool and len(items) > 1:
        results = _map_on_executor(pool, function, items)
    else:
        results = map(function, items)
    return track(results, len(items), label)


def _map_on_executor(
    pool: "Executor", function: Callable[[T], R], items: Sequence[T]
) -> Iterator[R]:
    """Yield the results in order, with only a bounded number of jobs submitted ahead."""
    # The deadline is not sent, because it is a time on this process's clock.
    budget = Limits(memory=limits.get().memory, threads=1)
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(_run_on_worker, budget, tier.settled, function, item))
            if len(pending) >= _MAX_PENDING:
                yield _oldest_result(pending)
        while pending:
            yield _oldest_result(pending)
    finally:
        for future in pending:
            future.cancel()


def _oldest_result(pending: "deque[Future[R]]") -> R:
    """Wait for the oldest job, checking the deadline meanwhile, and return its result."""
    from concurrent.futures import wait

    while not wait([pending[0]], timeout=0.1).done:
        check_time()
    return pending.popleft().result()


def _run_on_worker(budget: Limits, tier_name: str | None, function: Callable[[T], R], item: T) -> R:
    """Run one job on a worker, with the limits and the tier of whoever sent it."""
    with under(budget), tier.using(tier_name):
        return function(item)
