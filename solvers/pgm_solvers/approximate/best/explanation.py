"""The most probable explanation of any graph, as far as it can be found and proved in time."""

import math
from contextlib import suppress
from typing import NamedTuple

from pgm_solvers.approximate import effort
from pgm_solvers.approximate.best.noisy_chains import for_maximum
from pgm_solvers.approximate.best.search import TOLERANCE, search
from pgm_solvers.approximate.restricted import restricted
from pgm_solvers.exact.layout import Planner
from pgm_solvers.exact.prepare import Findings
from pgm_solvers.exact.ranking import best_assignments
from pgm_solvers.exact.solve import sum_product
from pgm_solvers.ir.arithmetic import Ints, Weights, log
from pgm_solvers.ir.factors import Evidence
from pgm_solvers.runtime.limits import OutOfTime, OverBudget, ZeroWeight, limits

_SHARE_FOR_RANKING = 0.7
_MOST_CANDIDATES = 10_000
_BYTES_PER_CANDIDATE_STATE = 512


class Explanation(NamedTuple):
    """States for all the variables, their weight, and a bound on the logarithm of every weight."""

    states: Ints
    weight: Weights
    log_bound: float
    is_proved: bool

    @property
    def log_weight(self) -> float:
        return log(self.weight.item())


def explain(planner: Planner, evidence: Evidence, stop: float) -> Explanation:
    """Return the best assignment found by then. Raise OutOfTime if no possible one is found.

    It has states for the variables that are projected away, too.
    """
    graph = planner.graph._replace(projected=frozenset())
    planner = Planner(graph) if planner.graph.projected else planner
    relaxed = Planner(for_maximum(graph, evidence))
    ranked = None
    if len(relaxed.graph.sizes) > len(graph.sizes):
        ranked = _by_ranking(planner, relaxed, evidence, effort.part_way(stop, _SHARE_FOR_RANKING))
    if ranked is not None:
        return ranked
    model = restricted(relaxed, evidence)
    best = search(model, stop)
    assert best.states is not None
    states = model.original_states(best.states)[: len(graph.sizes)]
    found = _weighed(planner, states, best.log_bound, TOLERANCE + 4 * model.margin)
    if found.log_weight == -math.inf:
        raise OutOfTime
    return found


def _by_ranking(
    planner: Planner, relaxed: Planner, evidence: Evidence, stop: float
) -> Explanation | None:
    """Go down the best assignments of a graph whose weights are too high, if it can be eliminated.

    Once they weigh less than the true weight of one before, that one is proved best.
    """
    sizes, best = relaxed.graph.sizes, None
    most = min(_MOST_CANDIDATES, limits.get().memory // (_BYTES_PER_CANDIDATE_STATE * sum(sizes)))
    findings, everything = Findings.of(sizes, evidence), tuple(range(len(sizes)))
    with suppress(OverBudget, OutOfTime), effort.by(stop):
        candidates = best_assignments(relaxed, findings, everything, max(most, 1))
        for rank, (states, too_high) in enumerate(candidates, 1):
            bound = log(too_high.item())
            found = _weighed(planner, states[: len(planner.graph.sizes)], bound, TOLERANCE)
            if best is None or found.log_weight > best.log_weight:
                best = found
            best = _bounded(best, bound, TOLERANCE)
            if best.is_proved or rank >= most:
                break
        else:  # There are no others.
            assert best is not None
            if best.log_weight == -math.inf:
                raise ZeroWeight
            best = _bounded(best, best.log_weight, TOLERANCE)
    return best if best is not None and best.log_weight > -math.inf else None


def _weighed(planner: Planner, states: Ints, log_bound: float, tolerance: float) -> Explanation:
    """Return an assignment with the weight that the graph itself gives it."""
    with effort.unhurried(), effort.roomy():
        weight = sum_product(planner, Findings(tuple(range(len(states))), states.tolist()))
    return _bounded(Explanation(states, weight, math.inf, False), log_bound, tolerance)


def _bounded(best: Explanation, log_bound: float, tolerance: float) -> Explanation:
    is_proved = log_bound <= best.log_weight + tolerance
    return best._replace(log_bound=best.log_weight if is_proved else log_bound, is_proved=is_proved)
