"""How the methods that can always do better share out their time."""

import math
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from pgm_solvers.runtime.limits import limits

DEFAULT_SECONDS = 10.0
"""The time that bounds and the search for the best assignment take, unless a limit is set."""

_SHARE_OF_LIMIT = 0.95  # The rest is for handing over the answer.
_SECONDS_PER_PRODUCT = 1.5e-9
_GROWTH = 4
_FEWEST_CELLS = 16


def stopping_time() -> float:
    """Return when to stop, on the clock of `time.monotonic`."""
    left = limits.get().deadline - time.monotonic()
    return time.monotonic() + _SHARE_OF_LIMIT * (DEFAULT_SECONDS if left == math.inf else left)


def part_way(stop: float, share: float) -> float:
    """Return the moment at which this share of the time from now until `stop` has passed."""
    now = time.monotonic()
    return now + share * (stop - now)


@contextmanager
def unhurried() -> Iterator[None]:
    """Lift the limits for a first answer, whose cost is in proportion to the size of the model."""
    token = limits.set(limits.get()._replace(memory=sys.maxsize, deadline=math.inf))
    try:
        yield
    finally:
        limits.reset(token)


def products_until(stop: float) -> float:
    """Return the multiplications that the exact engine can be trusted to make by then."""
    return max(stop - time.monotonic(), 0) / _SECONDS_PER_PRODUCT


def ever_larger(stop: float) -> Iterator[int]:
    """Yield limits on the cells of a table, for as long as there should be time for the next."""
    cells = _FEWEST_CELLS
    while (began := time.monotonic()) < stop:
        yield cells
        now = time.monotonic()
        if now + _GROWTH / 2 * (now - began) > stop:
            return
        cells *= _GROWTH
