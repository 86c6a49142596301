"""Route edges between nodes that have their places: straight if the way is clear, or else round."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice

import numpy as np

from pgm.drawing.layout.geometry import (
    Box,
    Route,
    cross,
    crosses,
    distance_to_segments,
    is_straight,
    line_between,
    points_on,
    segments_of,
)
from pgm.drawing.scenes.scene import Edge
from pgm_solvers.ir.arithmetic import Floats

Detours = Callable[[Mapping[str, Box], Sequence[Edge]], Mapping[tuple[str, str], Route]]
"""A router for the edges that no single bend takes past the nodes."""

GAP = 4
"""The distance by which an arrow stops short of its nodes."""

MAX_BENT = 300
"""The most edges that are bent round nodes. In a picture that needs more, they stay straight."""

_CLEARANCE = 4
_DEPTHS = (20, 32, 46, 56, 66, 80, 105, 135, 175, 230)
"""How far to one side the controls of a bend may lie."""
_COST_OF_CROSSING, _COST_OF_CROWDING, _COST_OF_HITTING = 25, 20, 10_000


class Obstacles:
    """The outlines of some nodes, against which many points can be tested at once."""

    def __init__(self, boxes: Mapping[str, Box]) -> None:
        self.number = {key: number for number, key in enumerate(boxes)}
        self.centres = np.array([box.centre for box in boxes.values()]).reshape(-1, 2)
        self.halves = np.array([box.size / 2 for box in boxes.values()]).reshape(-1, 2)
        self.lefts, self.bottoms = (self.centres - self.halves).T
        self.rights, self.tops = (self.centres + self.halves).T
        self.radii = np.hypot(*self.halves.T)
        self.is_round = np.array([box.is_round for box in boxes.values()], bool)

    def hit_by(self, route: Route, edge: Edge, clearance: float = _CLEARANCE) -> int:
        """Return how many nodes the route comes too near, other than the ends of its edge."""
        (left, bottom), (right, top) = route.min(0) - clearance, route.max(0) + clearance
        near = (self.rights > left) & (self.lefts < right)
        near &= (self.tops > bottom) & (self.bottoms < top)
        near[[self.number[end] for end in (edge.tail, edge.head) if end in self.number]] = False
        if near.sum() > 8:  # Of a long route's box, only a band along its chord matters.
            chord = (route[-1] - route[0]) / max(math.dist(route[0], route[-1]), 1e-9)
            sides, reach = cross(chord, route - route[0]), self.radii + 2 * clearance
            aside = cross(chord, self.centres - route[0])
            near &= (aside + reach > sides.min()) & (aside - reach < sides.max())
        if not near.any():
            return 0
        offsets = abs(points_on(route, 6)[:, None] - self.centres[near]) / (
            self.halves[near] + clearance
        )
        in_ellipse, in_box = (offsets**2).sum(2) < 1, offsets.max(2) < 1
        return int(np.where(self.is_round[near], in_ellipse, in_box).any(0).sum())


def straight(edge: Edge, boxes: Mapping[str, Box]) -> Route:
    tail, head, gap = boxes[edge.tail], boxes[edge.head], GAP if edge.directed else 0
    return line_between(
        tail.border_towards(head.centre, gap), head.border_towards(tail.centre, gap)
    )


def route_edges(
    edges: Sequence[Edge],
    boxes: Mapping[str, Box],
    known: Mapping[tuple[str, str], Route],
    detours: Detours,
) -> list[Route]:
    """Return a route for each edge. A `known` one is kept, unless the edge asks to be bent."""
    obstacles, routes = Obstacles(boxes), []
    blocked: list[int] = []
    for number, edge in enumerate(edges):
        route = known.get((edge.tail, edge.head))
        routes.append(straight(edge, boxes) if route is None else route)
        may_bend = route is None and len(blocked) <= MAX_BENT
        if edge.bend or (may_bend and (edge.bidirected or obstacles.hit_by(routes[-1], edge))):
            blocked.append(number)
    if len(blocked) > MAX_BENT:
        blocked = [number for number in blocked if edges[number].bend]
    if not blocked:
        return routes
    settled = [routes[number] for number in sorted(set(range(len(edges))).difference(blocked))]
    bender, stubborn = _Bender(boxes, obstacles, settled), []
    middle = obstacles.centres.mean(0)

    def turn(number: int) -> tuple[int, float]:
        """Put short edges first, and of those that will bend alike, the most hemmed in."""
        start, *_, end = routes[number]
        return round(math.dist(start, end)), math.dist((start + end) / 2, middle)

    for number in sorted(blocked, key=turn):
        routes[number] = bender.bend(edges[number])
        if obstacles.hit_by(routes[number], edges[number], clearance=1):
            stubborn.append(number)
    found = detours(boxes, [edges[number] for number in stubborn]) if stubborn else {}
    for number in stubborn:
        routes[number] = found.get((edges[number].tail, edges[number].head), routes[number])
    return routes


def _in_segments(route: Route) -> Floats:
    """Return a few points of a route, which are enough to find where it is crossed."""
    if is_straight(route):
        return route[[0, -1]]
    return points_on(route, math.dist(route[0], route[-1]) / 6 + 1)


class _Bender:
    """Bends edges one by one, each so that it clears the nodes and crosses the fewest others."""

    def __init__(self, boxes: Mapping[str, Box], obstacles: Obstacles, routes: list[Route]) -> None:
        self.boxes, self.obstacles = boxes, obstacles
        self.starts, self.ends = segments_of(map(_in_segments, routes))
        self.tips = np.array([route[end] for route in routes for end in (0, -1)]).reshape(-1, 2)
        self.usual: dict[tuple[object, ...], float] = {}
        self.bent: dict[tuple[object, ...], list[Floats]] = {}

    def bend(self, edge: Edge) -> Route:
        """Return the best bend. Edges with the same span bend alike, as the rungs of a ladder."""
        span = self.boxes[edge.head].centre - self.boxes[edge.tail].centre
        kind = (*span.round().tolist(), edge.bend, edge.bidirected)
        depth = self.usual.get(kind)
        if depth is None or self.obstacles.hit_by(self._curve(edge, depth), edge):
            depths = self._clear_depths(edge, span)
            depth = self.usual[kind] = min(depths, key=lambda depth: self._cost(edge, depth))
        elif self._crosses_its_kind(edge, depth, kind) and not edge.bend:
            # In a chain of the second order, the bends take the two sides in turn.
            depth = min(depth, -depth, key=lambda depth: self._cost(edge, depth))
        route = self._curve(edge, depth)
        line = _in_segments(route)
        self.bent.setdefault(kind, []).append(line)
        starts, ends = segments_of([line])
        self.starts, self.ends = np.vstack([self.starts, starts]), np.vstack([self.ends, ends])
        self.tips = np.vstack([self.tips, route[[0, -1]]])
        return route

    def _crosses_its_kind(self, edge: Edge, depth: float, kind: tuple[object, ...]) -> bool:
        a, b = segments_of([_in_segments(self._curve(edge, depth))])
        return bool(crosses(a[:, None], b[:, None], *segments_of(self.bent[kind])).any())

    def _clear_depths(self, edge: Edge, span: Floats) -> Iterator[float]:
        """Yield the depths nearest the natural one that clear the nodes, or else that nearest one.

        A depth is positive to the left. Of two equal bends, the upper or right one comes first.
        """
        sides: Sequence[int] = (1, -1) if (round(span[0]), -span[1]) > (0, 0) else (-1, 1)
        most, natural = 3, self._natural_depth(edge)
        if edge.bend:  # With only one side to choose from, more depths are tried.
            sides, most = (1,) if edge.bend == "left" else (-1,), 6
        for side in sides:
            depths = [side * depth for depth in sorted(_DEPTHS, key=lambda d: abs(d - natural))]
            clear = (d for d in depths if not self.obstacles.hit_by(self._curve(edge, d), edge, 8))
            yield from [*islice(clear, most)] or depths[:1]

    def _natural_depth(self, edge: Edge) -> float:
        """Return the depth that suits an edge's length. A long, flat bend would graze its row.

        A bend that nobody asked for keeps within about half a cell, so that no slide must shift.
        """
        tail, head = self.boxes[edge.tail], self.boxes[edge.head]
        length = math.dist(tail.centre, head.centre)
        if edge.bidirected:  # It must stand well clear of any arc between the same two.
            return min(max(length / 3, 46), 135)
        if edge.bend:
            return min(length / 4, 80)
        return min(length / 6, 1.5 * float(max(tail.size.min(), head.size.min())), 66)

    def _curve(self, edge: Edge, depth: float) -> Route:
        """Return one curve, whose two controls lie `depth` to the left of the line of centres."""
        tail, head = self.boxes[edge.tail], self.boxes[edge.head]
        length = max(math.dist(tail.centre, head.centre), 1)
        along = (head.centre - tail.centre) / length
        aside = np.array([-along[1], along[0]]) * depth
        ahead = along * min(length / 3, max(1.2 * abs(depth), 60))
        controls, ends = [], []
        for box, offset in ((tail, aside + ahead), (head, aside - ahead)):
            ends.append(box.border_towards(box.centre + offset, GAP if edge.directed else 0))
            # A control must lie outside its node, however large that is.
            least = math.dist(ends[-1], box.centre) + 16
            controls.append(box.centre + offset * max(1, least / math.hypot(*offset)))
        return np.array([ends[0], *controls, ends[1]])

    def _cost(self, edge: Edge, depth: float) -> float:
        route = self._curve(edge, depth)
        low, high = route.min(0), route.max(0)
        lows, highs = np.minimum(self.starts, self.ends), np.maximum(self.starts, self.ends)
        near = ((highs >= low) & (lows <= high)).all(1)
        a, b = segments_of([points_on(route, max(15, math.dist(low, high) / 16))])
        crossings = crosses(a[:, None], b[:, None], self.starts[near], self.ends[near]).sum()
        tips = self.tips[((self.tips > low - 15) & (self.tips < high + 15)).all(1)]
        crowding = (distance_to_segments(tips[:, None], a, b).min(1) < 15).sum()
        crowding += 3 * (np.hypot(*(tips - route[-1]).T) < 12).sum()  # Arrowheads would merge.
        return float(
            abs(abs(depth) - self._natural_depth(edge))
            + _COST_OF_CROSSING * crossings
            + _COST_OF_CROWDING * crowding
            + _COST_OF_HITTING * self.obstacles.hit_by(route, edge)
        )
