"""Certain bounds on ln Z, as tight as the limits of memory and time allow."""

import math
from contextlib import nullcontext, suppress
from functools import lru_cache
from typing import NamedTuple

from pgm_solvers.approximate import effort, mean_field
from pgm_solvers.approximate.best.search import good_assignment
from pgm_solvers.approximate.blocks import Blocks
from pgm_solvers.approximate.mini_buckets import (
    MiniBuckets,
    order_for,
    plan_mini_buckets,
    upper_bound,
)
from pgm_solvers.approximate.restricted import ROUNDING, Restricted, restricted
from pgm_solvers.exact.layout import Planner
from pgm_solvers.exact.prepare import Task, job_for
from pgm_solvers.execution.run import last_table
from pgm_solvers.ir.arithmetic import Ints, log
from pgm_solvers.ir.factors import Evidence
from pgm_solvers.runtime.limits import (
    OutOfTime,
    OverBudget,
    ZeroWeight,
    limits,
    require_memory,
    within,
)

_SHARE_FOR_EXACT, _SHARE_FOR_START, _SHARE_FOR_HIGH = 0.7, 0.1, 0.6  # each of the time then left
_CHEAP_CELLS = 4096  # Smaller tables than this save little time.


class Bounds(NamedTuple):
    """Two bounds, and which limit kept them apart: "memory", "time", or None if they meet."""

    low: float
    high: float
    limit: str | None


def bounds(planner: Planner, evidence: Evidence) -> Bounds:
    """Return ln Z twice if elimination fits in both limits, and otherwise a bound on each side."""
    stop = effort.stopping_time()
    try:
        with suppress(OverBudget, OutOfTime):
            exact = _eliminated(planner, evidence, effort.part_way(stop, _SHARE_FOR_EXACT))
            return Bounds(exact, exact, None)
        model = restricted(planner, evidence, needed=())
        order = order_for(model.flat)
        start = good_assignment(model, order, effort.part_way(stop, _SHARE_FOR_START), stop)
        high, limit = _from_above(model, order, effort.part_way(stop, _SHARE_FOR_HIGH))
    except ZeroWeight:
        return Bounds(-math.inf, -math.inf, None)
    if limit is None:
        return Bounds(high, high, None)
    low = _from_below(model, start, stop)
    return Bounds(low - model.margin, min(high + model.margin, _ceiling(planner)), limit)


def _eliminated(planner: Planner, evidence: Evidence, stop: float) -> float:
    """Return ln Z by elimination, with no slices. Raise OverBudget unless it can be done soon."""
    with effort.by(stop):
        return log(last_table(job_for(planner, Task(), evidence)).item())


def _from_above(model: Restricted, order: Ints, stop: float) -> tuple[float, str | None]:
    """Return the least bound of ever larger mini-buckets, and the limit that ended them.

    The first have tiny tables, and run whatever the limits are.
    """

    @lru_cache(maxsize=1)  # The first that is found to fit is the next to run.
    def plan_for(cells: int) -> MiniBuckets:
        return plan_mini_buckets(model.flat, order, cells, keep=False)

    with effort.unhurried():
        best = upper_bound(plan_for(effort.FEWEST_CELLS), model.logs, maximise=False)[0]
    if best == -math.inf:
        raise ZeroWeight
    try:
        with within(deadline=stop):
            first = _CHEAP_CELLS
            while first > effort.FEWEST_CELLS and plan_for(first).memory > limits.get().memory:
                first //= 4
            for cells in effort.ever_larger(stop, first):
                plan = plan_for(cells)
                require_memory(cells, plan.memory)
                found = upper_bound(plan, model.logs, maximise=False)[0]
                if plan.is_exact or found == -math.inf:
                    return found, None
                best = min(best, found)
    except OverBudget:
        return best, "memory"
    except OutOfTime:
        pass
    return best, "time"


def _from_below(model: Restricted, start: Ints | None, stop: float) -> float:
    """Return the greatest bound of mean field on ever larger blocks, or else the start's weight.

    Mean field finds only a local optimum. So where no zero forbids it, it also starts from the
    uniform distribution, which does better if the tables are weak.
    """
    if start is None:
        return -math.inf
    best = model.log_weight(start)
    starts = [start] if model.flat.has_zeros.any() else [start, None]
    with suppress(OverBudget, OutOfTime), within(deadline=stop):
        blocks = Blocks(model.flat)
        for cells in effort.ever_larger(stop):
            partition = blocks.partition(cells)
            with effort.roomy() if cells == effort.FEWEST_CELLS else nullcontext():
                for value in mean_field.lower_bounds(model, partition, starts):
                    best = max(best, value)
            if len(partition) <= 1:
                break
    return best


def _ceiling(planner: Planner) -> float:
    """Return the bound that holds because conditional tables sum to 1. If all are, it is 0."""
    layout = planner.whole
    tops = [t.cells.floats.max() for t in layout.tables if t.child is None and t.cells]
    terms = [*map(math.log, [*tops, *layout.flat.sizes[layout.flat.cpd_table < 0].tolist()])]
    return math.fsum(terms) + ROUNDING * sum(map(abs, terms))
