"""How the methods that can always do better share out their time."""

import math
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager

from pgm_solvers.runtime.limits import Limits, limits, under, within

DEFAULT_SECONDS = 10.0
"""The time that bounds and the search for the best assignment take, unless a limit is set."""

_SHARE_OF_LIMIT = 0.95  # The rest is for handing over the answer.
_SECONDS_PER_PRODUCT = 1.5e-9
_GROWTH = 4
FEWEST_CELLS = 16


def stopping_time() -> float:
    """Return when to stop, on the clock of `time.monotonic`."""
    left = limits.get().deadline - time.monotonic()
    return time.monotonic() + _SHARE_OF_LIMIT * (DEFAULT_SECONDS if left == math.inf else left)


def part_way(stop: float, share: float) -> float:
    """Return the moment at which this share of the time from now until `stop` has passed."""
    now = time.monotonic()
    return now + share * (stop - now)


def unhurried() -> AbstractContextManager[None]:
    """Return a context with no deadline, for work in proportion to the size of the model."""
    return under(limits.get()._replace(deadline=math.inf, work=math.inf))


def roomy() -> AbstractContextManager[None]:
    """Return a context with at least the usual budget, for tables like the model's own."""
    return under(limits.get()._replace(memory=max(limits.get().memory, Limits().memory)))


def by(stop: float) -> AbstractContextManager[None]:
    """Return a context in which the exact engine takes on only what it should finish by then."""
    products = max((stop - time.monotonic()) / _SECONDS_PER_PRODUCT, 1)
    # Plans are kept by their limit, so it is rounded to one that will come again.
    return within(deadline=stop, work=2.0 ** round(math.log2(products)))


def ever_larger(stop: float, cells: int = FEWEST_CELLS) -> Iterator[int]:
    """Yield limits on the cells of a table, for as long as there should be time for the next."""
    while (began := time.monotonic()) < stop:
        yield cells
        now = time.monotonic()
        if now + _GROWTH / 2 * (now - began) > stop:
            return
        cells *= _GROWTH
