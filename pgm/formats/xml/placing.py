"""Give every node a position, since Weka and GeNIe put those that have none in one heap."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from pgm.formats.nodes import UNITS_IN_A_CELL
from pgm.language.styles import Cell
from pgm.networks.network import Network
from pgm_solvers.graphs.topological import parents_first

_PITCH = 1.5
"""The columns from one node to the next, where the model does not place them."""
_MIN_BREADTH = 8
"""The nodes that a row may always hold. A larger network has broader rows."""


class Positions(NamedTuple):
    """Points on a page, in the file's units, with y running downwards."""

    nodes: list[tuple[float, float]]
    origin: tuple[int, int]
    """The point at which column 0 and row 0 of the model's layout lie."""


def positions(network: Network, margin: int) -> Positions:
    """Return a point for each variable, none of them nearer than `margin` to the left or the top.

    Variables with a place keep it. The others stand in rows below them.
    """
    styles = (network.looks.nodes.get(name) for name in network.variables.names)
    cells = {v: style.at for v, style in enumerate(styles) if style and style.at}
    left = min((column for column, _ in cells.values()), default=0.5)
    top = max((row + 1 for _, row in cells.values()), default=0.5)
    free = [v for v in range(len(network.variables)) if v not in cells]
    for v, (column, row) in _in_rows({v: network.parents(v) for v in free}).items():
        cells[v] = left + column, top + row
    columns, rows = zip(*cells.values(), strict=True)
    x, y = (max(0, math.ceil(margin - min(axis) * UNITS_IN_A_CELL)) for axis in (columns, rows))
    points = [
        (x + column * UNITS_IN_A_CELL, y + row * UNITS_IN_A_CELL)
        for _, (column, row) in sorted(cells.items())
    ]
    return Positions(points, (x, y))


def _in_rows(parents: Mapping[int, Sequence[int]]) -> dict[int, Cell]:
    """Return a cell for each key of `parents`, below its parents and near their mean column.

    This is one downward sweep of the barycentre method (Sugiyama, Tagawa and Toda, 1981).

    >>> _in_rows({0: [], 1: [], 2: [0, 1]})
    {0: (0.0, 0), 1: (1.5, 0), 2: (0.75, 1)}
    """
    breadth = max(_MIN_BREADTH, 2 * math.isqrt(len(parents)))
    columns: dict[int, float] = {}
    rows: list[list[int]] = []

    def pull(v: int) -> float:
        return fmean([columns[parent] for parent in parents[v] if parent in columns] or [0])

    for layer in _layers(parents):
        layer.sort(key=pull)
        for start in range(0, len(layer), breadth):
            row = layer[start : start + breadth]
            # Rows are centred. One as long as the last steps aside, so that an arc which skips it
            # does not run through its nodes.
            first = -(len(row) - 1) / 2
            if rows and (first - columns[rows[-1][0]]) % 1 == 0:
                first += 0.5
            columns |= {v: first + number for number, v in enumerate(row)}
            rows.append(row)
    least = min(columns.values(), default=0)
    return {v: ((columns[v] - least) * _PITCH, y) for y, row in enumerate(rows) for v in row}


def _layers(parents: Mapping[int, Sequence[int]]) -> list[list[int]]:
    """Return the nodes in layers, so that arcs run downwards. A root is just above a child."""
    depth: dict[int, int] = {}
    below = defaultdict(list)  # the depths of each node's children
    for v in parents_first(parents):
        depth[v] = 1 + max((depth.get(parent, -1) for parent in parents[v]), default=-1)
        for parent in parents[v]:
            below[parent].append(depth[v])
    layers = defaultdict(list)
    for v in parents:
        layers[depth[v] or min(below[v], default=1) - 1].append(v)
    return [layers[number] for number in sorted(layers)]
