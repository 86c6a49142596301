"""Choose where the nodes of a scene go.

A junction tree has a layout of its own, and a scene with cells or plates goes on a grid. For any
other, Graphviz offers several seeded layouts and the best is taken. If that has a crossing and the
graph is small and planar, it is drawn again.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from pgm.drawing.graphviz import engines
from pgm.drawing.layout import springs
from pgm.drawing.layout.figure import Placement, Sizes
from pgm.drawing.layout.geometry import Box, crosses, points_on, segments_of
from pgm.drawing.layout.grid import on_a_grid, widened
from pgm.drawing.layout.planar import MAX_PLANAR, planar_centres
from pgm.drawing.layout.routes import Obstacles, straight
from pgm.drawing.layout.trees import on_a_tree
from pgm.drawing.scenes.scene import Edge, Scene
from pgm_solvers.ir.arithmetic import Floats

_SEEDS = 12
_MAX_RETRIED, _MAX_TURNED = 120, 400
"""The most nodes for which several seeds are tried, and for which two directions are."""
_MAX_SCORED = 400
"""The most edges whose crossings are counted."""


def arrange(
    scene: Scene, nodes: Mapping[str, Floats], sizes: Sizes, room: Floats, direction: str | None
) -> Placement:
    """Return the placement of nodes of these sizes that best fills a `room` of that shape."""
    if scene.root:
        return on_a_tree(scene, nodes, room, direction)
    if scene.cells or scene.plates:
        return _with_rows_apart(scene, nodes, on_a_grid(scene, nodes, direction), direction)
    if not scene.nodes:
        return Placement({})
    count = len(scene.nodes)
    seeds = range(_SEEDS if 3 < count <= _MAX_RETRIED else 1)
    skeleton, links = springs.skeleton_of(scene)
    if scene.layered:
        ways = ["right", "down"] if count < _MAX_TURNED else ["right"]
        tries = [(way, seed) for seed in seeds for way in ([direction] if direction else ways)]
        placements = engines.in_ranks(scene, nodes, sizes, tries)
    else:
        loose = engines.on_springs(skeleton, nodes, links, seeds)
        squared = [springs.squared(centres, skeleton.edges) for centres in loose]
        if room[0] < 1.5 * room[1]:  # Beside a panel, a graph may fit better on its end.
            squared += [{key: -at[::-1] for key, at in found.items()} for found in squared]
        placements = _finished(scene, nodes, links, squared)
    if len(placements) == 1:
        return placements[0]
    scores = [_Score(scene, nodes, placement, room) for placement in placements]
    is_small = len(skeleton.nodes) <= MAX_PLANAR
    best = min(scores, key=lambda score: (is_small and score.crossings > 0, score.penalty))
    is_free = not (direction and scene.layered)  # Arcs that were told where to point may cross.
    if is_small and best.crossings and is_free and (centres := planar_centres(skeleton)):
        if not scene.layered:
            centres = springs.squared(centres, skeleton.edges)
        return _uncrossed(scene, nodes, links, centres)
    return best.placement


def _with_rows_apart(
    scene: Scene, nodes: Mapping[str, Floats], placement: Placement, direction: str | None
) -> Placement:
    """Part a ladder's rows so that slanting edges go straight, and its columns if rungs bend."""
    if scene.by_hand or len(scene.edges) > _MAX_SCORED:
        return placement
    across, down = (1, 0) if direction in ("down", "up") else (0, 1)
    spans = [abs(placement.centres[e.tail] - placement.centres[e.head]) for e in scene.edges]
    slanting = [edge for edge, span in zip(scene.edges, spans, strict=True) if span.min() > 1]
    rungs = [edge for edge, span in zip(scene.edges, spans, strict=True) if span[across] <= 1]
    factors = np.ones(2)
    if not _is_clear(scene, nodes, placement.centres, rungs):
        factors[across] = 1.3
    for factor in (1, 1.3, 1.7, 2.2, 3):
        factors[down] = factor
        if _is_clear(scene, nodes, widened(placement, factors).centres, slanting):
            return widened(placement, factors)
    factors[down] = 1
    return widened(placement, factors)


def _is_clear(
    scene: Scene, nodes: Mapping[str, Floats], centres: Mapping[str, Floats], edges: Sequence[Edge]
) -> bool:
    """Return whether these edges can all go straight."""
    boxes = boxes_at(scene, centres, nodes)
    obstacles = Obstacles(boxes)
    return not any(obstacles.hit_by(straight(edge, boxes), edge, 6) for edge in edges)


def _finished(
    scene: Scene,
    nodes: Mapping[str, Floats],
    links: springs.Links,
    layouts: Sequence[Mapping[str, Floats]],
) -> list[Placement]:
    """Put the factors back on layouts of a skeleton, and part the nodes that are too near."""
    whole = (springs.with_factors(centres, links) for centres in layouts)
    return engines.pushed_apart(scene, nodes, [springs.parted(c, nodes, most=1.4) for c in whole])


def _uncrossed(
    scene: Scene, nodes: Mapping[str, Floats], links: springs.Links, centres: Mapping[str, Floats]
) -> Placement:
    """Enlarge a planar drawing until its straight edges clear the nodes, which keeps it planar."""
    unit = np.median([nodes[key] for key in centres], axis=0) + 50
    centres = springs.with_factors({key: at * unit for key, at in centres.items()}, links)
    centres = springs.parted(centres, nodes, most=8)
    for _ in range(20):
        if _is_clear(scene, nodes, centres, scene.edges):
            break
        centres = {key: 1.1 * centre for key, centre in centres.items()}
    return Placement(centres)


def boxes_at(
    scene: Scene, centres: Mapping[str, Floats], nodes: Mapping[str, Floats]
) -> dict[str, Box]:
    """Return the outline of each node of the scene. One with an anchor takes that one's centre."""
    return {
        key: Box(centres[key if key in centres else node.anchor or key], nodes[key], node.shape)
        for key, node in scene.nodes.items()
    }


class _Score:
    """A placement's faults: small text, crossings, long edges and edges under nodes."""

    def __init__(
        self, scene: Scene, nodes: Mapping[str, Floats], placement: Placement, room: Floats
    ) -> None:
        self.placement, edges = placement, scene.edges
        boxes = boxes_at(scene, placement.centres, nodes)
        known = placement.routes
        routes = [known[e.tail, e.head] if e[:2] in known else straight(e, boxes) for e in edges]
        # A few segments to each edge are enough to find the crossings.
        lines = [points_on(route, math.dist(route[0], route[-1]) / 3 + 1) for route in routes]
        shrinking = max((Box.around(boxes.values(), lines).size / room).max(), 1)
        self.crossings, self.penalty = 0, float(shrinking)
        if not 0 < len(edges) <= _MAX_SCORED:
            return
        a, b = segments_of(lines)
        obstacles = Obstacles(boxes)
        pairs = zip(edges, routes, strict=True)
        covered = sum(obstacles.hit_by(route, e) for e, route in pairs if e[:2] not in known)
        self.crossings = int(crosses(a[:, None], b[:, None], a, b).sum() // 2) + covered
        length = np.hypot(*(b - a).T).sum() / len(edges) if len(boxes) > engines.CROWDED else 1
        clutter = (2 * self.crossings + 4 * covered) / len(edges)
        self.penalty = round(float(shrinking * (1 + clutter) * length**0.15), 2)
