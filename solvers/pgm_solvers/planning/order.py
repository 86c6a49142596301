"""Search for an elimination order whose tables are small in total."""

import math
import time
from collections.abc import Callable, Iterator
from functools import partial

from pgm_solvers.ir.arithmetic import Ints
from pgm_solvers.ir.flat import Lists
from pgm_solvers.planning.greedy import FILL, Attempt, greedy_order
from pgm_solvers.runtime.jit import tier
from pgm_solvers.runtime.limits import OverBudget, check_time, limits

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

_SHORT_SEARCH = 150_000
"""The steps of greedy search after which a sweep adds little to the time."""

_LONG_SEARCH, _LONG_SEARCH_TRIES = 300_000, 8
"""The steps and the greedy searches after which more of those are no longer the best bet."""

_PATIENCE, _GAIN = 4_000_000, 0.8
"""A search ends after so many steps in which no order has cut the price to this share."""

_PLAIN_SECONDS_PER_STEP = 5e-7
_HEURISTICS = 3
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
    `any_width` will do, the search raises OverBudget if it finds no order within `MAX_CELLS`,
    or none that is anywhere near the limit on work.
    """
    tier.expect(1e-5 * len(scopes.items))
    current, began = limits.get(), time.monotonic()
    bound = math.inf if any_width else min(MAX_CELLS, _MOST_TO_GAIN * current.work)

    def step_budget(best: Attempt) -> float:
        cells = min(_SEARCH_SHARE * best.cost, search_budget)
        return min(runs * cells / CELLS_PER_STEP, MAX_STEPS)

    first = greedy_order(sizes, scopes, stages, 0, bound)
    if first.finished and tries == 1 and 2 * first.steps > step_budget(first):
        return first  # Most jobs are too small to repay a second search.
    tier.expect(_PLAIN_SECONDS_PER_STEP * max(step_budget(first), tries * first.steps))
    search = _Search((sizes, scopes, stages), first, bound)
    stop = began + _SEARCH_SHARE * (current.deadline - began)
    for improve in search.ways_to_improve(is_thorough=tries > _HEURISTICS):
        is_spent = search.steps + first.steps > step_budget(search.best) or time.monotonic() > stop
        if is_spent and search.tried >= tries:
            break
        improve()
    if not search.best.finished:
        check_time()
        raise OverBudget(bound, 8 * bound, at_least=True)
    return search.best._replace(steps=search.steps)


class _Search:
    """The best order so far, and the effort that has gone into finding it.

    Greedy orders are compared by their cost. A sweep often costs about as much, with a far smaller
    largest table. So it is compared by its price, and so is any order that would replace it.
    """

    def __init__(self, problem: tuple[Ints, Lists, Ints], first: Attempt, bound: float) -> None:
        self._problem, self._bound = problem, bound
        self.best, self._is_by_price = first, False
        self._first_steps = self.steps = self._steps_at_gain = first.steps
        self.tried = 1
        """The number of greedy searches so far, which is the seed of the next."""

    def ways_to_improve(self, *, is_thorough: bool) -> Iterator[Callable[[], None]]:
        """Yield one search after another, with those first that most often repay their cost.

        A noisy greedy search is abandoned once it costs as much as the best so far, as in Kask,
        Gelfand, Otten and Dechter (2011).
        """
        yield from [self._greedily] * (_HEURISTICS - 1)
        while self._has_hope and self.steps < _SHORT_SEARCH and not is_thorough:
            yield self._greedily
        yield partial(self._in_layers, seed=0)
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
        return self.best.finished and self.best.cost < _HOPELESS

    def _greedily(self) -> None:
        by_price = self._is_by_price
        bound = self._to_beat(by_price=by_price)
        self._consider(greedy_order(*self._problem, self.tried, bound, by_price=by_price))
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
        bound = self._to_beat(by_price=True)
        attempt = greedy_order(*self._problem, FILL, bound, layers, by_price=self.best.finished)
        self._is_by_price |= attempt.finished
        self._consider(attempt)

    def _locally(self) -> None:
        """Rework parts of the best order, for as long as a greedy search of the whole takes."""
        from pgm_solvers.planning.reordering import reordered

        self._consider(reordered(*self._problem, self.best, self._first_steps, seed=self.steps))

    def _to_beat(self, *, by_price: bool) -> float:
        if not self.best.finished:
            return self._bound
        return self.best.price if by_price else self.best.cost

    def _consider(self, attempt: Attempt) -> None:
        self.steps += attempt.steps
        if attempt.finished:
            if attempt.price < _GAIN * self.best.price:
                self._steps_at_gain = self.steps
            self.best = attempt
