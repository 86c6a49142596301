"""Fold a tree onto a small grid, so that the two ends of each edge are in neighbouring cells.

Deciding whether that can be done is NP-complete (Bhatt and Cosmadakis, 1987). So this is a seeded
search with backtracking, which gives up after a fixed number of steps.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from pgm_solvers.ir.arithmetic import Floats

Cell = tuple[int, int]
"""A column, and a row counted from the top."""

MAX_FOLDED = 150
"""The most nodes of a tree that is folded."""
_MOVES = ((1, 0), (-1, 0), (0, 1), (0, -1))
_GRIDS, _FILLED, _ATTEMPTS = 40, 4, 30
"""The most grids that are tried, the most that are filled, and the attempts at each."""
_STEPS_PER_NODE = 6


def foldings(edges: Sequence[tuple[str, str]], cell: Floats) -> Iterator[dict[str, Cell]]:
    """Yield ways to fold a tree, on the grids that best fit a page.

    `cell` is the share of the page's width and of its height that one cell takes.

    >>> next(foldings([("a", "b"), ("b", "c"), ("c", "d")], np.array([0.5, 0.5])))
    {'d': (0, 0), 'c': (1, 0), 'b': (1, 1), 'a': (0, 1)}
    """
    neighbours: dict[str, list[str]] = {}
    for one, other in edges:
        neighbours.setdefault(one, []).append(other)
        neighbours.setdefault(other, []).append(one)
    count = len(neighbours)
    if not 0 < count <= MAX_FOLDED or max(map(len, neighbours.values())) > len(_MOVES):
        return
    search, filled = _Search(neighbours), 0
    for grid in _grids(count, cell)[:_GRIDS]:
        found = [cells for seed in range(_ATTEMPTS) if (cells := search.attempt(grid, seed))]
        yield from found
        if (filled := filled + bool(found)) == _FILLED:
            return


def _grids(count: int, cell: Floats) -> list[Cell]:
    """Return the columns and rows of grids with enough cells, with the largest type first."""
    grids = {
        (math.ceil(count * slack / rows), rows)
        for rows in range(1, count + 1)
        for slack in (1, 1.15, 1.3, 1.5, 1.8, 2.2)
    }
    return sorted(grids, key=lambda grid: (max(*(cell * grid - cell / 3), 1), grid[::-1]))


class _Search:
    """The nodes in the order in which they are placed, each next to its parent.

    It begins at one end of the tree's longest path, and that path goes level wherever it can.
    """

    def __init__(self, neighbours: dict[str, list[str]]) -> None:
        self.neighbours = neighbours
        *_, end = self._parents_from(next(iter(neighbours)))
        self.parents = self._parents_from(end)
        children = {n: [c for c in neighbours[n] if c != self.parents[n]] for n in neighbours}
        depths: dict[str, int] = {}
        for node in reversed(self.parents):
            children[node].sort(key=lambda child: -depths[child])
            depths[node] = 1 + max((depths[child] for child in children[node]), default=0)
        # A node's children are placed together, and then its short branches before its long ones.
        self.order, waiting = [end], [end]
        while waiting:
            own = children[waiting.pop()]
            self.order += own
            waiting += own

    def _parents_from(self, start: str) -> dict[str, str]:
        """Return each node's parent if the tree hangs from `start`, with the furthest last."""
        parents, reached = {start: start}, [start]
        for node in reached:
            children = [child for child in self.neighbours[node] if child not in parents]
            parents |= dict.fromkeys(children, node)
            reached += children
        return parents

    def attempt(self, grid: Cell, seed: int) -> dict[str, Cell] | None:
        """Return a cell for each node, or None. The seed 0 makes no move at random."""
        generator = np.random.default_rng(seed)
        start = (int(generator.integers(min(grid[0], 1 + seed % 2))), seed // 2 % grid[1])
        free = {(column, row) for column in range(grid[0]) for row in range(grid[1])}
        cells: list[Cell] = []
        options, position = [[start]], {node: at for at, node in enumerate(self.order)}
        for _ in range(_STEPS_PER_NODE * len(self.order)):
            if not options[-1]:  # This node has nowhere left to go, so the one before it moves.
                if not cells:
                    return None
                options.pop()
                free.add(cells.pop())
                continue
            cells.append(options[-1].pop(0))
            free.remove(cells[-1])
            if len(cells) == len(self.order):
                return dict(zip(self.order, cells, strict=True))
            node = self.order[len(cells)]
            around = _free_around(cells[position[self.parents[node]]], free)
            needed = len(self.neighbours[node]) - 1
            options.append([cell for cell in around if len(_free_around(cell, free)) >= needed])
            if seed and generator.random() < seed / _ATTEMPTS:
                options[-1].sort(key=lambda _: generator.random())
        return None


def _free_around(cell: Cell, free: set[Cell]) -> list[Cell]:
    return [near for x, y in _MOVES if (near := (cell[0] + x, cell[1] + y)) in free]
