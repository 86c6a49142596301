"""Search for the best assignment of a model that is too wide for max-product elimination.

Three things close in on it. Max-product messages and mini-buckets lower a bound on the best weight,
and suggest assignments. Local search improves the best of those. And toulbar2, if it is installed,
runs branch and bound beside them. The best is proved once the bound comes down to its weight.
"""

import math
import time
from contextlib import suppress

import numpy as np

from pgm_solvers.approximate import effort
from pgm_solvers.approximate.best import max_product, toulbar2
from pgm_solvers.approximate.best.local_search import LocalSearch
from pgm_solvers.approximate.mini_buckets import (
    best_guess,
    order_for,
    plan_mini_buckets,
    upper_bound,
)
from pgm_solvers.approximate.restricted import Restricted
from pgm_solvers.counting.sat import satisfy
from pgm_solvers.ir.arithmetic import Floats, Ints
from pgm_solvers.ir.factors import FactorGraph
from pgm_solvers.runtime.limits import (
    OutOfTime,
    OverBudget,
    ZeroWeight,
    require_memory,
    within,
)

TOLERANCE = 1e-7
"""An assignment is proved best once no other can be heavier by more than this share."""

_SHARE_FOR_MESSAGES = 0.2
_GUESS_CELLS = 256


class Incumbent:
    """The best assignment so far, if any is known to be possible, and a bound on all of them."""

    def __init__(self, model: Restricted) -> None:
        self._model = model
        self.states: Ints | None = None
        self.log_weight, self.log_bound = -math.inf, math.inf

    @property
    def is_proved(self) -> bool:
        return self.log_bound <= self.log_weight + TOLERANCE + 2 * self._model.margin

    def offer(self, states: Ints) -> None:
        """Keep the assignment if it is possible, and no worse than the best."""
        log_weight = self._model.log_weight(states)
        if log_weight > -math.inf and log_weight >= self.log_weight:
            self.states, self.log_weight = states, log_weight

    def limit(self, log_bound: float) -> None:
        """Note that no assignment is heavier than this. Raise ZeroWeight if none is possible."""
        if log_bound == -math.inf:
            raise ZeroWeight
        self.log_bound = min(self.log_bound, log_bound + self._model.margin)


def search(model: Restricted, stop: float) -> Incumbent:
    """Return the best assignment that can be found by then. Raise OutOfTime if none is."""
    best, order = Incumbent(model), order_for(model.flat)
    logs = _first_guess(model, order, best, effort.part_way(stop, _SHARE_FOR_MESSAGES))
    with suppress(OutOfTime), within(deadline=stop):
        if best.states is None:
            best.offer(_any_possible(model))
        if not best.is_proved:
            with toulbar2.solving(model, best.log_weight, TOLERANCE, stop) as solver:
                _close_in(model, order, logs, best, solver, stop)
    if best.states is None:
        raise OutOfTime
    return best


def good_assignment(model: Restricted, order: Ints, soon: float, stop: float) -> Ints | None:
    """Return a possible assignment that is quick to find, or None if none is found by `stop`."""
    best = Incumbent(model)
    _first_guess(model, order, best, soon)
    with suppress(OutOfTime), within(deadline=effort.part_way(stop, 0.5)):
        return _any_possible(model) if best.states is None else best.states
    return None


def _first_guess(model: Restricted, order: Ints, best: Incumbent, stop: float) -> Floats:
    """Balance the tables, and run small mini-buckets on them, whatever the time. Return them.

    The first guess goes outwards from a root, so that each variable has a neighbour to agree with.
    That settles ties, which a better order would break one way here and the other way there.
    """
    logs = max_product.balanced(model, stop)
    with effort.unhurried(), suppress(OverBudget):
        with effort.roomy():
            _guess(model, model.outwards[::-1].copy(), logs, effort.FEWEST_CELLS, best)
        if not best.is_proved:
            _guess(model, order, logs, _GUESS_CELLS, best)
    return logs


def _guess(model: Restricted, order: Ints, logs: Floats, cells: int, best: Incumbent) -> None:
    """Run mini-buckets with tables of so many cells, for their bound and for their assignment."""
    plan = plan_mini_buckets(model.flat, order, cells, keep=True)
    require_memory(cells, plan.memory)
    bound, buffer = upper_bound(plan, logs, maximise=True)
    best.limit(bound)
    best.offer(best_guess(plan, buffer))


def _close_in(
    model: Restricted,
    order: Ints,
    logs: Floats,
    best: Incumbent,
    solver: toulbar2.Solver,
    stop: float,
) -> None:
    """Give equal turns to larger mini-buckets and to local search, until the best is proved."""
    local, cells = LocalSearch(model), _GUESS_CELLS
    while not best.is_proved and time.monotonic() < stop:
        began = time.monotonic()
        try:
            _guess(model, order, logs, cells := 2 * cells, best)
            turn_ends = 2 * time.monotonic() - began
        except OverBudget:
            turn_ends = stop
        if time.monotonic() + 4 * (turn_ends - time.monotonic()) > stop:
            turn_ends = stop  # There would be no time for the next mini-buckets.
        while not best.is_proved and time.monotonic() < turn_ends:
            assert best.states is not None
            best.offer(local.move(best.states))
            if outcome := solver.outcome():
                best.limit(outcome.log_bound)
                if outcome.states is not None:
                    best.offer(outcome.states)


def _any_possible(model: Restricted) -> Ints:
    """Return an assignment that meets no zero, by a SAT solver. Raise ZeroWeight if none does."""
    tables = model.graph_tables()
    with_zeros = tuple(tables[table] for table in np.flatnonzero(model.flat.has_zeros).tolist())
    with effort.roomy():
        states = satisfy(FactorGraph(tuple(model.flat.sizes.tolist()), with_zeros), {}).states
    if states is None:
        raise ZeroWeight
    return np.array(states, np.int64)
