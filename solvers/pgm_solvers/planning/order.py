"""Search for an elimination order whose tables are small in total."""

import math
import time
from collections.abc import Callable, Iterator
from functools import partial

from pgm_solvers.ir.arithmetic import Ints
from pgm_solvers.ir.flat import Lists
from pgm_solvers.planning.greedy import FILL, KEEP, PRICE_OF_LARGEST, Attempt, greedy_order
from pgm_solvers.runtime.jit import tier
from pgm_solvers.runtime.limits import OverBudget, limits

__all__ = ["CELLS_PER_STEP", "KEEP", "MAX_CELLS", "MAX_STEPS", "Attempt", "find_order"]

MAX_CELLS = 2.0**64
"""A search gives up once its tables have more cells than this."""

CELLS_PER_STEP = 100
"""The number of cells of work that take about as long as one step of the search."""

_SEARCH_SHARE = 1 / 3
"""The share of a job's time, as measured, that it pays to spend on the search."""

MAX_STEPS = 30_000_000
"""The most steps that the search for a better order is given, however costly the job."""

_HOPELESS, _MOST_TO_GAIN = 2.0**50, 256
"""A cost that no long search would bring within reach; and the most by which one divides a cost."""

_NARROW = 128
"""The cells in the largest table of an order that is too narrow for a view of the whole to help."""

_LONG_SEARCH, _LONG_SEARCH_TRIES = 300_000, 8
"""The steps and the greedy searches after which more of those are no longer the best bet."""

_PATIENCE, _GAIN = 4_000_000, 0.8
"""A search ends after so many steps in which no order has cut the price to this share."""

_PLAIN_SECONDS_PER_STEP = 5e-7
_STEPS_TO_LAYER = 5000  # for each pair of breadth-first searches, besides one for each axis
_LOCAL_ROUNDS = 3  # for each greedy search of the whole


def find_order(
    sizes: Ints,
    scopes: Lists,
    stages: Ints,
    *,
    search_budget: float = math.inf,
    tries: int = 1,
    runs: int = 1,
    any_width: bool = False,
) -> Attempt:
    """Return the best of several orders, with the steps that they all took.

    The effort is a share of the cost of some `runs` of the best so far, and at most `search_budget`
    cells for each; but there are at least so many greedy `tries`. It is counted in steps, so the
    same input always gives the same order, unless a deadline cuts a long search short. Unless
    `any_width` will do, the search raises OverBudget if it finds no order within `MAX_CELLS`.
    """
    tier.expect(1e-5 * len(scopes.items))
    bound = math.inf if any_width else (1 + PRICE_OF_LARGEST) * MAX_CELLS
    search = _Search(sizes, scopes, stages, bound)
    now, deadline = time.monotonic(), limits.get().deadline
    stop = now + _SEARCH_SHARE * (deadline - now)
    for improve in search.ways_to_improve():
        step_budget = min(
            runs * min(_SEARCH_SHARE * search.best.cost, search_budget) / CELLS_PER_STEP, MAX_STEPS
        )
        if search.tried >= tries and search.steps + search.first_steps > step_budget:
            break
        if search.tried >= max(tries, _LONG_SEARCH_TRIES) and time.monotonic() > stop:
            break
        if search.tried == 1:
            tier.expect(_PLAIN_SECONDS_PER_STEP * max(step_budget, tries * search.first_steps))
        improve()
    if not search.best.finished:
        raise OverBudget(MAX_CELLS, 8 * MAX_CELLS, at_least=True)
    return search.best._replace(steps=search.steps)


class _Search:
    """The best order so far, and the effort that has gone into finding it."""

    def __init__(self, sizes: Ints, scopes: Lists, stages: Ints, bound: float) -> None:
        self._problem, self._bound = (sizes, scopes, stages), bound
        self.best = greedy_order(sizes, scopes, stages, 0, bound)
        self.first_steps = self.steps = self._steps_at_gain = self.best.steps
        self.tried = 1
        """The number of greedy searches so far, which is the seed of the next."""

    def ways_to_improve(self) -> Iterator[Callable[[], None]]:
        """Yield one search after another, with those first that most often repay their cost.

        A noisy greedy search is abandoned once it costs as much as the best so far, as in Kask,
        Gelfand, Otten and Dechter (2011).
        """
        yield from (self._greedily, self._greedily, partial(self._in_layers, seed=0))
        while self._has_hope and (self.steps < _LONG_SEARCH or self.tried < _LONG_SEARCH_TRIES):
            yield self._greedily
        yield partial(self._in_layers, seed=1)
        yield partial(self._in_layers, seed=0, dissections=1)
        yield partial(self._in_layers, seed=1, dissections=2)
        while self._has_hope and self.steps < self._steps_at_gain + _PATIENCE:
            yield from [self._locally] * _LOCAL_ROUNDS
            yield self._greedily

    @property
    def _has_hope(self) -> bool:
        return self.best.finished and self.best.cost < min(
            _HOPELESS, _MOST_TO_GAIN * limits.get().work
        )

    def _greedily(self) -> None:
        self._consider(greedy_order(*self._problem, self.tried, self._to_beat))
        self.tried += 1

    def _in_layers(self, seed: int, dissections: int = 0) -> None:
        """Try a sweep, or else a dissection that is nested so deep."""
        if self.best.finished and self.best.largest <= _NARROW:
            return
        from pgm_solvers.planning.layers import Incidence, dissection, sweep

        sizes, scopes, _ = self._problem
        graph = Incidence.of(len(sizes), scopes)
        layers = dissection(graph, seed, dissections) if dissections else sweep(graph, seed)
        self.steps += (1 + dissections) * (_STEPS_TO_LAYER + len(scopes.items))
        self._consider(greedy_order(*self._problem, FILL, self._to_beat, layers))

    def _locally(self) -> None:
        """Rework parts of the best order, for as long as a greedy search of the whole takes."""
        from pgm_solvers.planning.reordering import reordered

        self._consider(reordered(*self._problem, self.best, self.first_steps, seed=self.steps))

    @property
    def _to_beat(self) -> float:
        return self.best.price if self.best.finished else self._bound

    def _consider(self, attempt: Attempt) -> None:
        self.steps += attempt.steps
        if attempt.finished:
            if attempt.price < _GAIN * self._to_beat:
                self._steps_at_gain = self.steps
            self.best = attempt
