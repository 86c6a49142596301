"""Search for an elimination order whose tables are small in total."""

import heapq
import math
from typing import NamedTuple

import numpy as np

from pgm_solvers.ir.arithmetic import Ints
from pgm_solvers.ir.flat import Lists
from pgm_solvers.planning.interactions import (
    empty_graph,
    has_room,
    join_all,
    neighbours_left,
    note_change,
    remove,
    take_changes,
)
from pgm_solvers.runtime.jit import Kernel, by_element, tier
from pgm_solvers.runtime.limits import OverBudget

KEEP = 2**40
"""The stage of a variable that is not eliminated. Lower stages go first."""

MAX_CELLS = 2.0**64
"""A search gives up at a table with more cells than this."""

CELLS_PER_STEP = 100
"""The number of cells of work that take about as long as one step of the search."""

_SEARCH_SHARE = 1 / 3
"""The share of a job's time, as measured, that it pays to spend on the search."""

MAX_STEPS = 30_000_000
"""The most steps that the search for a better order is given, however costly the job."""

_PLAIN_SECONDS_PER_STEP = 5e-7
_WEIGHTED_FILL, _FILL, _TABLE_SIZE = range(3)
_OUT_OF_ROOM = -1  # the steps of a search that has to begin again


class Attempt(NamedTuple):
    """The result of a greedy search, whose order is incomplete unless it `finished`."""

    order: Ints
    cost: float  # cells in all its tables so far
    finished: bool
    steps: int


def find_order(
    sizes: Ints,
    scopes: Lists,
    stages: Ints,
    *,
    search_budget: float = math.inf,
    tries: int = 1,
    runs: int = 1,
) -> Attempt:
    """Return the best of several greedy orders, with the steps that they all took.

    The greedy search is repeated with random noise, and abandoned once it costs as much as the best
    so far, as in Kask, Gelfand, Otten and Dechter (2011).

    The effort is a share of the cost of some `runs` of the best so far, and at most `search_budget`
    cells for each. It is counted in steps, so the same input always gives the same order.
    """
    tier.expect(1e-5 * len(scopes.items))
    best = _attempt(sizes, scopes, stages, 0, MAX_CELLS)
    steps, tried = best.steps, 1
    while True:
        step_budget = min(
            runs * min(_SEARCH_SHARE * best.cost, search_budget) / CELLS_PER_STEP, MAX_STEPS
        )
        give_up = not best.finished and tried >= 3
        if give_up or (tried >= tries and steps + best.steps > step_budget):
            break
        if tried == 1:
            tier.expect(_PLAIN_SECONDS_PER_STEP * max(step_budget, tries * best.steps))
        attempt = _attempt(sizes, scopes, stages, tried, min(best.cost, MAX_CELLS))
        steps, tried = steps + attempt.steps, tried + 1
        if attempt.finished:
            best = attempt
    if not best.finished:
        raise OverBudget(MAX_CELLS, 8 * MAX_CELLS, at_least=True)
    return Attempt(best.order, best.cost, True, steps)


def _attempt(sizes: Ints, scopes: Lists, stages: Ints, seed: int, bound: float) -> Attempt:
    """Run one greedy search, and begin it again if its graph outgrows the room for edges."""
    room = 4 * len(scopes.items) + 64
    while (attempt := _greedy(sizes, scopes, stages, seed, bound, room)).steps == _OUT_OF_ROOM:
        room *= 8
    return attempt


@Kernel
def _greedy(
    sizes: Ints, scopes: Lists, stages: Ints, seed: int, bound: float, room: int
) -> Attempt:
    """Eliminate the cheapest variable again and again, until the cost reaches `bound`.

    The seed picks the heuristic: weighted min-fill (Koller and Friedman, 2009), min-fill, or the
    smallest table, also called min-weight (Kjærulff, 1990). Seeds after the first three add noise
    to the scores. Within a stage, variables that need no fill edges go first.
    """
    count, heuristic = len(sizes), seed % 3
    graph = by_element(empty_graph(sizes, heuristic == _WEIGHTED_FILL, room))
    sizes, scopes, stages = by_element(sizes), by_element(scopes), by_element(stages)
    order = np.empty(count, np.int64)
    steps = 100 + count
    for table in range(len(scopes.start) - 1):
        scope = scopes.items[scopes.start[table] : scopes.start[table + 1]]
        if not has_room(graph, len(scope), room):
            return Attempt(order[:0], 0.0, False, _OUT_OF_ROOM)
        steps += join_all(graph, scope)
    for v in scopes.items:
        note_change(graph, v)

    noise_factor = by_element(np.ones(count))
    random_state = seed
    # The first three seeds skip this loop. It is a linear congruential generator, which gives the
    # same numbers in both tiers.
    for v in range(count if seed >= 3 else 0):
        random_state = (random_state * 1103515245 + 12345) % 2**31
        noise_factor[v] += (
            random_state / 2**31 * (1 + seed // 3 % 4) * (0.05 if heuristic == _TABLE_SIZE else 0.3)
        )

    scores = by_element(np.full(count, -1.0))
    heap = [(KEEP, 0.0, -1)]  # (stage, score, variable); this sentinel comes out last
    clique = by_element(np.empty(count, np.int64))
    done, cost = 0, 0.0
    while True:
        for v in graph.changed[: take_changes(graph)]:
            # The size of the table breaks ties.
            score = graph.table_bits[v] * 1e-6
            if graph.fill[v] > 0:
                score += noise_factor[v] * (
                    graph.table_bits[v] if heuristic == _TABLE_SIZE else graph.fill[v]
                )
            if score != scores[v] and graph.weight[v] > 0 and stages[v] != KEEP:
                scores[v] = score
                heapq.heappush(heap, (stages[v], score, v))
                steps += 4
        _, score, v = heapq.heappop(heap)
        if v < 0:
            return Attempt(order[:done], cost, True, steps)
        if score != scores[v] or graph.weight[v] == 0:
            continue  # the heap's entry is out of date
        degree, cells = neighbours_left(graph, v, clique), float(sizes[v])
        for other in clique[:degree]:
            cells = min(cells * sizes[other], MAX_CELLS)
        cost += cells
        if cost >= bound:
            return Attempt(order[:done], cost, False, steps)
        if graph.fill[v] > 0:
            if not has_room(graph, degree, room):
                return Attempt(order[:0], 0.0, False, _OUT_OF_ROOM)
            steps += join_all(graph, clique[:degree])
        remove(graph, v, clique[:degree])
        order[done] = v
        done += 1
