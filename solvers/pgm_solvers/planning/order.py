"""Search for an elimination order whose tables are small in total."""

import heapq
import math
from typing import NamedTuple

import numpy as np

from pgm_solvers.ir.arithmetic import Ints
from pgm_solvers.ir.flat import Lists
from pgm_solvers.runtime.jit import Kernel, by_element, helper, tier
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
_UNITS_PER_BIT = 1024  # table sizes are kept as integer logarithms, so both tiers agree exactly
_WEIGHTED_FILL, _FILL, _TABLE_SIZE = range(3)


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
    bits = np.rint(np.log2(sizes) * _UNITS_PER_BIT).astype(np.int64)
    best = _greedy(sizes, bits, scopes, stages, 0, MAX_CELLS)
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
        attempt = _greedy(sizes, bits, scopes, stages, tried, min(best.cost, MAX_CELLS))
        steps, tried = steps + attempt.steps, tried + 1
        if attempt.finished:
            best = attempt
    if not best.finished:
        raise OverBudget(MAX_CELLS, 8 * MAX_CELLS, at_least=True)
    return best._replace(steps=steps)


class _Graph(NamedTuple):
    """The interaction graph, with what eliminating each variable would cost.

    Two variables are neighbours if they share a table.
    """

    neighbours: list[list[int]]  # may still list variables that are gone
    edges: set[int]
    weight: Ints  # 0 once the variable is gone
    neighbour_weight: Ints  # the total weight of its neighbours
    fill: Ints  # weight × weight, summed over the pairs of its neighbours that are not joined
    bits: Ints  # the logarithm of its number of states
    table_bits: Ints  # the logarithm of the cells in the product that eliminating it would make
    changed: list[int]  # the variables whose scores are out of date


@Kernel
def _greedy(
    sizes: Ints, bits: Ints, scopes: Lists, stages: Ints, seed: int, bound: float
) -> Attempt:
    """Eliminate the cheapest variable again and again, until the cost reaches `bound`.

    The seed picks the heuristic: weighted min-fill (Koller and Friedman, 2009), min-fill, or the
    smallest table, also called min-weight (Kjærulff, 1990). Seeds after the first three add noise
    to the scores. Within a stage, variables that need no fill edges go first.
    """
    count = len(sizes)
    heuristic = seed % 3
    graph = _Graph(
        [[0][:0] for _ in range(count)],
        {-1},
        by_element(sizes.copy() if heuristic == _WEIGHTED_FILL else np.ones(count, np.int64)),
        by_element(np.zeros(count, np.int64)),
        by_element(np.zeros(count, np.int64)),
        by_element(bits),
        by_element(bits.copy()),
        list(by_element(scopes.items)),
    )
    sizes, scopes, stages = by_element(sizes), by_element(scopes), by_element(stages)
    steps = 100 + count
    for table in range(len(scopes.start) - 1):
        steps += _join_all(graph, scopes.items[scopes.start[table] : scopes.start[table + 1]])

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
    order = np.empty(count, np.int64)
    clique = by_element(np.empty(count, np.int64))
    done, cost = 0, 0.0
    while True:
        while graph.changed:
            v = graph.changed.pop()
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
        degree, cells = 0, float(sizes[v])
        for other in graph.neighbours[v]:
            if graph.weight[other] > 0:
                clique[degree] = other
                degree += 1
                cells = min(cells * sizes[other], MAX_CELLS)
        cost += cells
        if cost >= bound:
            return Attempt(order[:done], cost, False, steps)
        if graph.fill[v] > 0:
            steps += _join_all(graph, clique[:degree])
        _remove(graph, v, clique[:degree])
        order[done] = v
        done += 1


@helper
def _edge(a: int, b: int) -> int:
    """Return the integer that stands for the undirected edge between `a` and `b`."""
    # The odd multiplier spreads edges over the low bits, which are all that a set's hash reads.
    return a * 2654435761 + b if a < b else b * 2654435761 + a


@helper
def _join_all(graph: _Graph, variables: Ints) -> int:
    """Make the variables neighbours of each other, and return the steps taken."""
    neighbours, edges, weight, neighbour_weight, fill, bits, table_bits, changed = graph
    steps = 0
    for i in range(len(variables)):
        steps += i
        for j in range(i):
            a, b = variables[i], variables[j]
            if _edge(a, b) in edges:
                continue
            if len(neighbours[a]) > len(neighbours[b]):
                a, b = b, a
            common_weight = 0
            for common in neighbours[a]:
                if weight[common] > 0 and _edge(common, b) in edges:
                    common_weight += weight[common]
                    fill[common] -= weight[a] * weight[b]
                    changed.append(common)
            steps += 4 + len(neighbours[a])
            edges.add(_edge(a, b))
            for one, two in ((a, b), (b, a)):
                fill[one] += weight[two] * (neighbour_weight[one] - common_weight)
                neighbour_weight[one] += weight[two]
                table_bits[one] += bits[two]
                neighbours[one].append(two)
    return steps


@helper
def _remove(graph: _Graph, v: int, clique: Ints) -> None:
    """Take out a variable whose neighbours are all joined."""
    weight, neighbour_weight = graph.weight, graph.neighbour_weight
    for other in clique:
        unjoined_weight = (
            neighbour_weight[other] - weight[v] - (neighbour_weight[v] - weight[other])
        )
        graph.fill[other] -= weight[v] * unjoined_weight
        neighbour_weight[other] -= weight[v]
        graph.table_bits[other] -= graph.bits[v]
        graph.changed.append(other)
    weight[v] = 0
