"""Place a junction tree: its cliques, the separator on each edge, and the arrows beside that.

The tree is folded onto a grid, where every edge is level or upright. A clique with more than four
neighbours fits on no grid, so such a tree spreads out in branches from its root.
"""

import itertools
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from pgm.drawing.layout.figure import Placement
from pgm.drawing.layout.folding import Cell, foldings
from pgm.drawing.layout.geometry import Box, Route, line_between
from pgm.drawing.scenes.scene import Arrow, Scene
from pgm_solvers.ir.arithmetic import Floats

_ARROW, _LINK, _GAP = 42, 15, 14
"""The length of an arrow, the least that shows of an edge, and the space between other things."""
_ASIDE = 9
"""The distance of an arrow from its separator."""
_NUMBERED = np.array([29.0, 38.0])
"""What an arrow with its number takes up, above a level edge and beside an upright one."""
_NOTE = 24
"""The height that is left for a note, above a clique and below it."""
_WAYS = {"right": (0, 1), "left": (0, -1), "down": (1, -1), "up": (1, 1)}
"""The axis along which the branches grow in each direction, and its sign."""


class _Edge(NamedTuple):
    """An edge of the tree, by the ids of its three nodes."""

    parent: str
    separator: str
    child: str


def on_a_tree(
    scene: Scene, sizes: Mapping[str, Floats], room: Floats, direction: str | None
) -> Placement:
    """Return the placement that best fills the room, or the one whose branches go that way."""
    tree = _Tree(scene, sizes)
    if direction:
        return tree.in_branches(*_WAYS[direction], both_ways=False)
    ways = [(*_WAYS["left"], True), (*_WAYS["right"], False), (*_WAYS["down"], False)]
    scored = [(tree.in_branches(axis, sign, both_ways=both), 1.1) for axis, sign, both in ways]
    for cells in foldings([(e.parent, e.child) for e in tree.edges], tree.pitch / room):
        scored.append((tree.on_a_grid(tree.from_the_left(cells)), tree.untidiness(cells)))
    return min(scored, key=lambda each: tree.shrinking(each[0], room) * each[1])[0]


def arrow_at(arrow: Arrow, boxes: Mapping[str, Box], label: Floats) -> tuple[Route, Box]:
    """Return an arrow's route, and the place of a label of that size.

    One towards the root goes above its separator or on its left, and one back on the other side.
    """
    box = boxes[arrow.separator]
    along = boxes[arrow.clique].centre - box.centre
    along = along / np.hypot(*along) if along.any() else np.array([1.0, 0.0])
    normal = np.array([-along[1], along[0]])
    normal *= 1 if (normal @ [-0.1, 1] > 0) != arrow.is_outward else -1
    middle = box.centre + normal * (abs(normal) @ box.size / 2 + _ASIDE)
    half = along * _ARROW / (2 if arrow.is_outward else -2)
    beyond = abs(normal) @ (label / 2 + [7, 3])
    return line_between(middle - half, middle + half), Box(middle + normal * beyond, label)


class _Tree:
    """A scene's tree with the sizes of its nodes. Each of its `edges` comes after its parent's."""

    def __init__(self, scene: Scene, sizes: Mapping[str, Floats]) -> None:
        assert scene.root is not None
        self.scene, self.sizes, self.root = scene, sizes, scene.root
        self.edges: list[_Edge] = []
        self.below: dict[str, list[_Edge]] = {}
        neighbours, reached = scene.neighbours(), [(self.root, "")]
        for parent, above in reached:
            separators = (separator for separator in neighbours[parent] if separator != above)
            own = [_Edge(parent, s, c) for s in separators for c in neighbours[s] if c != parent]
            self.below[parent] = own
            self.edges += own
            reached += ((edge.child, edge.separator) for edge in own)

    def _taken(self, separator: str, axis: int) -> Floats:
        """Return what a separator takes up with its arrows, on an edge along that axis."""
        size: Floats = self.sizes[separator] + 2 * _NUMBERED[axis]
        size[axis] = max(self.sizes[separator][axis], _ARROW) + 2 * _LINK
        return size

    def _height_with_note(self, clique: str) -> float:
        return float(self.sizes[clique][1]) + (2 * _NOTE if self.scene.nodes[clique].note else 0)

    @property
    def pitch(self) -> Floats:
        """About how wide a column of a grid would be, and how high a row."""
        cliques = np.mean([self.sizes[clique] for clique in self.below], axis=0)
        between = [[self._taken(e.separator, axis)[axis] for axis in (0, 1)] for e in self.edges]
        return np.asarray(cliques + (np.mean(between, axis=0) if between else 0))

    def shrinking(self, placement: Placement, room: Floats) -> float:
        """Return the factor, at least 1, by which a placement must shrink to fit the room."""
        boxes = (Box(at, self.sizes[key] + [0, 40]) for key, at in placement.centres.items())
        return max(float((Box.around(boxes).size / room).max()), 1)

    def untidiness(self, cells: Mapping[str, Cell]) -> float:
        """Return a little more than 1, for each upright edge and for a root with no free top."""
        upright = [e for e in self.edges if cells[e.parent][0] == cells[e.child][0]]
        ends = [cells[e.child][1] - cells[self.root][1] for e in upright if e.parent == self.root]
        return (
            1 + 0.2 * len(upright) / len(self.edges) + 0.01 * (-1 in ends) + 0.1 * (len(ends) > 1)
        )

    def from_the_left(self, cells: Mapping[str, Cell]) -> Mapping[str, Cell]:
        """Return the cells or their mirror image, so that the first clique is not on the right."""
        last = max(column for column, _ in cells.values())
        if cells[next(iter(self.scene.nodes))][0] <= last / 2:
            return cells
        return {clique: (last - column, row) for clique, (column, row) in cells.items()}

    def on_a_grid(self, cells: Mapping[str, Cell]) -> Placement:
        """Make each column as wide, and each row as high, as what is in it needs."""
        # The cliques are in the even columns and rows, and each separator is between its two.
        spots = {clique: 2 * np.array(cell) for clique, cell in cells.items()}
        taken = {clique: self.sizes[clique] for clique in cells}
        overhanging = {clique: self._height_with_note(clique) for clique in cells}
        for parent, separator, child in self.edges:
            spots[separator] = (spots[parent] + spots[child]) // 2
            taken[separator] = self._taken(separator, axis := int(spots[separator][1] % 2))
            if axis == 0:  # Its arrows may reach into the odd rows, which are empty in its column.
                overhanging[separator] = taken[separator][1]
                taken[separator][1] = 0
        columns, rows = np.max(list(spots.values()), axis=0) + 1
        widths, heights, reach = np.full(columns, 2.0 * _GAP), np.zeros(rows), np.zeros(rows)
        for key, (column, row) in spots.items():
            widths[column] = max(widths[column], taken[key][0])
            heights[row] = max(heights[row], taken[key][1])
            reach[row] = max(reach[row], overhanging.get(key, 0))
        overhang = np.maximum(reach - heights, 0)[::2] / 2
        heights[1::2] = np.maximum(heights[1::2], overhang[:-1] + overhang[1:] + _GAP)
        x, y = (lengths.cumsum() - lengths / 2 for lengths in (widths, heights))
        centres = {key: np.array([x[column], -y[row]]) for key, (column, row) in spots.items()}
        ends = ((edge.tail, edge.head) for edge in self.scene.edges)
        return Placement(centres, {pair: self._straight(centres, *pair) for pair in ends})

    def _straight(self, centres: Mapping[str, Floats], tail: str, head: str) -> Route:
        one, other = (Box(centres[key], self.sizes[key]) for key in (tail, head))
        return line_between(one.border_towards(other.centre), other.border_towards(one.centre))

    def in_branches(self, axis: int, sign: int, *, both_ways: bool) -> Placement:
        """Give each branch a band of its own, and each depth a column.

        A separator is in line with its child, and a curve comes to it from the parent.
        """
        bands = self._bands(axis)
        sides: tuple[list[_Edge], list[_Edge]] = ([], [])
        for edge in self.below[self.root]:
            filled = [sum(bands[each.child] for each in side) for side in sides]
            sides[1 if both_ways and filled[1] < filled[0] else 0].append(edge)
        centres, routes = {self.root: np.zeros(2)}, {}
        for edges, way in zip(sides, (sign, -sign), strict=True):
            ahead, across = way * np.eye(2)[axis], np.array([[0, -1], [1, 0]])[axis]
            depth = self.sizes[self.root][axis] / 2
            while edges:
                offsets = dict(self._offsets(edges, bands))
                spread = max(map(abs, offsets.values()))
                depth += (fan := 24 + 0.15 * spread if spread else 0)
                first = max(self._taken(edge.separator, axis)[axis] for edge in edges)
                second = max(self.sizes[edge.child][axis] for edge in edges)
                for edge in edges:
                    line = across * (centres[edge.parent] @ across + offsets[edge])
                    centres[edge.separator] = line + ahead * (depth + first / 2)
                    centres[edge.child] = line + ahead * (depth + first + second / 2)
                    inner, outer = (edge.separator, edge.parent), (edge.child, edge.separator)
                    routes[outer] = self._straight(centres, *outer)
                    routes[inner] = self._curve(edge, centres, ahead, line + ahead * depth, fan)
                depth += first + second
                edges = [below for edge in edges for below in self.below[edge.child]]
        return Placement(centres, routes)

    def _bands(self, axis: int) -> dict[str, float]:
        """Return how broad the branch that begins at each clique is, across that axis."""
        bands: dict[str, float] = {}
        for _, separator, child in reversed(self.edges):
            own = max(self._taken(separator, axis)[1 - axis], self.sizes[child][1 - axis] + _GAP)
            bands[child] = max(own + 6, sum(bands[edge.child] for edge in self.below[child]))
        return bands

    @staticmethod
    def _offsets(edges: list[_Edge], bands: Mapping[str, float]) -> Iterator[tuple[_Edge, float]]:
        """Yield how far to one side of its parent each edge's child lies."""
        for _, siblings in itertools.groupby(edges, key=lambda edge: edge.parent):
            family = list(siblings)
            breadths = np.array([bands[edge.child] for edge in family])
            yield from zip(family, breadths.cumsum() - (breadths + breadths.sum()) / 2, strict=True)

    def _curve(
        self, edge: _Edge, centres: Mapping[str, Floats], ahead: Floats, turn: Floats, fan: float
    ) -> Route:
        """Return the way from a separator to its parent, which bends from `turn` on."""
        start = centres[edge.separator] - ahead * self.sizes[edge.separator] / 2
        end = centres[edge.parent] + ahead * self.sizes[edge.parent] / 2
        if not fan:
            return line_between(start, end)
        return np.vstack([line_between(start, turn), turn - ahead * fan, end + ahead * fan, end])
