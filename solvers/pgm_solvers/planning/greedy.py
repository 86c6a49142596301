"""One greedy search for an elimination order."""

import heapq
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
from pgm_solvers.runtime.jit import Kernel, by_element

KEEP = 2**40
"""The stage of a variable that is not eliminated. Lower stages go first."""

WEIGHTED_FILL, FILL, TABLE_SIZE = range(3)
"""The heuristics, which are also the seeds that ask for them with no noise."""

_PRICE_OF_LARGEST = 8
"""The products that a cell of the largest table is worth, since that decides what fits."""

_MOST_EXTRA_LAYERS = 16
_LAST_TURN = 2**62
_NEARLY_INFINITE = 1e290
_OUT_OF_ROOM = -1  # the steps of a search that has to begin again


class Attempt(NamedTuple):
    """The result of a search, whose order is incomplete unless it `finished`."""

    order: Ints
    cost: float  # cells in all its tables so far
    largest: float  # cells in the largest of them
    finished: bool
    steps: int

    @property
    def price(self) -> float:
        """The cost, with a charge for the size of the largest table."""
        return self.cost + _PRICE_OF_LARGEST * self.largest


def greedy_order(
    sizes: Ints,
    scopes: Lists,
    stages: Ints,
    seed: int,
    bound: float,
    layers: Ints | None = None,
    *,
    by_price: bool = False,
) -> Attempt:
    """Run one greedy search, until its cost or else its price reaches `bound`."""
    layers = np.zeros(len(sizes), np.int64) if layers is None else layers
    charge, room = _PRICE_OF_LARGEST if by_price else 0, 4 * len(scopes.items) + 64
    while True:
        found = _greedy(sizes, scopes, stages, layers, seed, float(bound), charge, room)
        if found.steps != _OUT_OF_ROOM:
            return found
        room *= 8  # Its graph has outgrown the room for edges, so it begins again.


@Kernel
def _greedy(
    sizes: Ints,
    scopes: Lists,
    stages: Ints,
    layers: Ints,
    seed: int,
    bound: float,
    charge: int,
    room: int,
) -> Attempt:
    """Eliminate the cheapest variable again and again, with a `charge` for the largest table.

    The seed picks the heuristic: weighted min-fill (Koller and Friedman, 2009), min-fill, or the
    smallest table, also called min-weight (Kjærulff, 1990). Seeds after the first three add noise
    to the scores. Within a stage, variables that need no fill edges go first. The rest go layer by
    layer, unless they need only one.
    """
    count, heuristic = len(sizes), seed % 3
    graph = by_element(empty_graph(sizes, heuristic == WEIGHTED_FILL, room))
    sizes, scopes, stages = by_element(sizes), by_element(scopes), by_element(stages)
    layers, layers_per_stage = by_element(layers), 2 * count + _MOST_EXTRA_LAYERS
    order = np.empty(count, np.int64)
    steps = 100 + count
    for table in range(len(scopes.start) - 1):
        scope = scopes.items[scopes.start[table] : scopes.start[table + 1]]
        if not has_room(graph, len(scope), room):
            return Attempt(order[:0], 0.0, 0.0, False, _OUT_OF_ROOM)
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
            random_state / 2**31 * (1 + seed // 3 % 4) * (0.05 if heuristic == TABLE_SIZE else 0.3)
        )

    scores = by_element(np.full(count, -1.0))
    heap = [(_LAST_TURN, 0.0, -1)]  # (turn, score, variable); this sentinel comes out last
    clique = by_element(np.empty(count, np.int64))
    done, cost, largest = 0, 0.0, 1.0
    while True:
        for v in graph.changed[: take_changes(graph)]:
            # The size of the table breaks ties.
            score = graph.table_bits[v] * 1e-6
            if graph.fill[v] > 0:
                score += noise_factor[v] * (
                    graph.table_bits[v] if heuristic == TABLE_SIZE else graph.fill[v]
                )
            if score != scores[v] and graph.weight[v] > 0 and stages[v] != KEEP:
                scores[v] = score
                turn = stages[v] * layers_per_stage + (layers[v] if graph.fill[v] > 1 else 0)
                heapq.heappush(heap, (turn, score, v))
                steps += 4
        _, score, v = heapq.heappop(heap)
        if v < 0:
            return Attempt(order[:done], cost, largest, True, steps)
        if score != scores[v] or graph.weight[v] == 0:
            continue  # the heap's entry is out of date
        degree, cells = neighbours_left(graph, v, clique), float(sizes[v])
        for other in clique[:degree]:
            cells = min(cells * sizes[other], _NEARLY_INFINITE)
        cost, largest = cost + cells, max(largest, cells)
        if cost + charge * largest >= bound:
            return Attempt(order[:done], cost, largest, False, steps)
        if graph.fill[v] > 0:
            if not has_room(graph, degree, room):
                return Attempt(order[:0], 0.0, 0.0, False, _OUT_OF_ROOM)
            steps += join_all(graph, clique[:degree])
        remove(graph, v, clique[:degree])
        order[done] = v
        done += 1
