"""Choose a block of variables that is narrow enough to eliminate, once the others are held still.

The others are a *cutset* (Bidyuk and Dechter, 2004). Local search holds them at their states, and
mean field holds them at their distributions.
"""

import heapq
import math
from collections.abc import Iterable, Mapping

import numpy as np

from pgm_solvers.ir.arithmetic import Ints
from pgm_solvers.ir.flat import Flat
from pgm_solvers.runtime.limits import check_time

_VARIABLES_BETWEEN_CHECKS = 4096


class Blocks:
    """The source of blocks for some tables."""

    def __init__(self, flat: Flat) -> None:
        self._bits: list[float] = np.log2(flat.sizes).tolist()
        self._neighbours: dict[int, set[int]] = {}
        for table in range(len(flat.magnitudes)):
            for variable in (scope := flat.scopes.at(table)):
                self._neighbours.setdefault(variable, set()).update(scope)

    def within(self, most_cells: int, reluctance: Mapping[int, float]) -> Ints:
        """Return some of the variables that have a `reluctance`, in an order of elimination.

        The variable with the smallest table goes next. If even that has too many cells, one of its
        neighbours is left out of the block: that with the most neighbours for its reluctance.
        """
        graph = {v: (self._neighbours[v] & reluctance.keys()) - {v} for v in reluctance}
        most_bits, order = math.log2(most_cells) + 1e-9, list[int]()
        bits = {v: self._bits_of([v, *graph[v]]) for v in graph}
        heap = [(bits[v], reluctance[v], v) for v in graph]
        heapq.heapify(heap)
        while heap:
            table_bits, _, variable = heapq.heappop(heap)
            if variable not in graph or table_bits != bits[variable]:
                continue  # The heap's entry is out of date.
            if len(graph) % _VARIABLES_BETWEEN_CHECKS == 0:
                check_time()
            if table_bits <= most_bits or not graph[variable]:
                order.append(variable)
                around = graph.pop(variable)
                for other in around:
                    graph[other] |= around
                    graph[other] -= {variable, other}
                    bits[other] = self._bits_of(graph[other]) + self._bits[other]
            else:
                left_out = max(graph[variable], key=lambda v: len(graph[v]) / reluctance[v])
                for other in (around := graph.pop(left_out)):
                    graph[other].discard(left_out)
                    bits[other] -= self._bits[left_out]
            for other in around:
                heapq.heappush(heap, (bits[other], reluctance[other], other))
        return np.array(order, np.int64)

    def _bits_of(self, variables: Iterable[int]) -> float:
        """Return log2 of the number of cells in a table over these variables."""
        return sum(map(self._bits.__getitem__, variables))

    def partition(self, most_cells: int) -> list[Ints]:
        """Return blocks that hold every variable once, each as large as the rest allow."""
        blocks, left = [], dict.fromkeys(sorted(self._neighbours), 1.0)
        while left:
            blocks.append(self.within(most_cells, left))
            for variable in blocks[-1].tolist():
                del left[variable]
        return blocks
