"""Put notes beside nodes, labels and arrows beside edges, and plates around their members."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, product

import numpy as np

from pgm.drawing.layout.figure import Caption, Diagram, Sizes
from pgm.drawing.layout.geometry import Box, Route, points_on
from pgm.drawing.layout.trees import arrow_at
from pgm.drawing.scenes.content import Content
from pgm.drawing.scenes.scene import Plate, Scene
from pgm_solvers.ir.arithmetic import Array, Floats

_SIDES = np.array(
    [(0, 1), (0, -1), (1, 0), (-1, 0)]
    + [(x * way, y) for x in (0.2, 0.4, 0.6, 0.9) for y in (1, -1) for way in (1, -1)]
)
_CORNERS = np.array([(1, -1), (-1, -1), (1, 1), (-1, 1)])
_PADDING = 12
"""The space between a plate and what it holds. A node gets as much again, for its arrowheads."""
_MISLEADING = 9
"""The cost of a note that seems to be another node's, where each ring further out costs 2."""
_TALL = 50
"""The height above which a note counts as tall."""
_TOGETHER = 30
"""The distance within which the members of two plates count as ending together."""


class Annotator:
    """The diagram of a scene whose nodes and edges have their places.

    `is_cramped` says whether a note or label had to cover something, or to stray from its owner.
    `trespass` is a plate and a node that lies in it but is no member, if there are such.
    """

    def __init__(
        self, scene: Scene, boxes: dict[str, Box], routes: list[Route], sizes: Sizes
    ) -> None:
        self.scene, self.sizes = scene, sizes
        self.diagram = Diagram(boxes, routes, [], {}, [])
        self._add_arrows()
        self.is_cramped = self.plates_touch = False
        self.trespass: tuple[Plate, str] | None = None
        notes = {key: node.note for key, node in scene.nodes.items() if node.note}
        labels = {at: edge.label for at, edge in enumerate(scene.edges) if edge.label}
        if not (notes or labels or scene.plates):
            return
        self.ink = _from_the_left(points_on(route, 4) for route in (*routes, *self.diagram.arrows))
        numbers = (caption.box for caption in self.diagram.captions.values())
        self.taken = np.array([[box.centre, box.size] for box in (*boxes.values(), *numbers)])
        near_rings = 3 if scene.by_hand else 0  # Widening a layout by hand shrinks all its text.
        for key, note in notes.items():
            self._add(
                f"note_{key}", note, _beside_a_node(boxes[key], sizes[note]), near_rings, boxes[key]
            )
        if scene.plates:
            self._add_plates()
        for at, label in labels.items():
            self._add(f"label_{at}", label, _beside_a_route(routes[at], sizes[label]), 3)

    @property
    def faults(self) -> tuple[bool, bool, bool]:
        """What is wrong with the diagram, with the worst first."""
        return self.trespass is not None, self.plates_touch, self.is_cramped

    def _add_arrows(self) -> None:
        """Add the arrows with their labels, for which the layout of a tree has left room."""
        for at, arrow in enumerate(self.scene.arrows):
            route, box = arrow_at(arrow, self.diagram.boxes, self.sizes[arrow.label])
            self.diagram.arrows.append(route)
            self.diagram.captions[f"arrow_{at}"] = Caption(arrow.label, box)

    def _add(
        self,
        key: str,
        content: Content,
        rings: Iterator[Floats],
        near_rings: int = 0,
        owner: Box | None = None,
    ) -> None:
        """Put the content at the first centre that is clear, in the nearest ring that has one.

        It has strayed if that is more than `near_rings` beyond the first. A note would rather stray
        than seem to belong to any node but its `owner`.
        """
        size, best = self.sizes[content], (math.inf, np.zeros(2))
        for ring, centres in enumerate(rings):
            costs = self._covered(centres, size) + 2 * ring
            if owner:
                costs += _MISLEADING * self._is_ambiguous(centres, owner)
            if costs.min() < best[0]:
                best = costs.min(), centres[costs.argmin()]
            if best[0] <= 2 * ring:
                break
        self.is_cramped |= best[0] > 2 * near_rings
        self._keep(key, Caption(content, Box(best[1], size)))

    def _is_ambiguous(self, centres: Floats, owner: Box) -> Array:
        """Say which points are about as near to the centre of another node as to the owner's."""
        reach = 1.2 * np.hypot(*(centres - owner.centre).T)
        nodes = self.taken[: len(self.diagram.boxes), 0]
        nodes = nodes[(abs(nodes - owner.centre) < 2 * reach.max()).all(1)]
        is_near = np.linalg.norm(centres[:, None] - nodes, axis=2) < reach[:, None]
        return np.asarray(is_near.sum(1) > 1)

    def _keep(self, key: str, caption: Caption) -> None:
        self.diagram.captions[key] = caption
        self.taken = np.vstack([self.taken, [[caption.box.centre, caption.box.size]]])

    def _covered(self, centres: Floats, size: Floats) -> Floats:
        """Price what a box would cover at each centre. A node or a note outweighs any line."""
        low, high = centres.min(0) - size / 2 - 2, centres.max(0) + size / 2 + 2
        ink = self.ink[slice(*np.searchsorted(self.ink[:, 0], [low[0], high[0]]))]
        ink = ink[(ink[:, 1] > low[1]) & (ink[:, 1] < high[1])]
        taken = self.taken[
            abs(self.taken[:, 0, 0] - centres[0, 0]) < self.taken[:, 1, 0] + high[0] - low[0]
        ]
        lines = (abs(centres[:, None] - ink) < size / 2 + 2).all(2).sum(1)
        apart = abs(centres[:, None] - taken[:, 0]) - (size + taken[:, 1]) / 2
        return np.asarray(np.minimum(lines, 20) * 7.0 + 1000 * (apart < 1).all(2).sum(1))

    def _with_note(self, node: str) -> list[Box]:
        note = self.diagram.captions.get(f"note_{node}")
        return [self.diagram.boxes[node], *([note.box] if note else [])]

    def _core_of(self, plate: Plate) -> Box:
        """Return the box around a plate's members and their notes."""
        parts = (self._with_note(member) for member in plate.members)
        return Box.around(box for own, *note in parts for box in (own.grown(_PADDING), *note))

    def _add_plates(self) -> None:
        """Add the plates from the inside out, each with its label in a corner."""
        plates = self.scene.plates
        cores = list(map(self._core_of, plates))
        inner = [
            [i for i in range(at) if plates[i].members <= plate.members]
            for at, plate in enumerate(plates)
        ]
        boxes: dict[int, Box] = {}
        # Of two that cross, the flatter comes first, since its label adds to its shorter side.
        for at in sorted(range(len(plates)), key=lambda at: (len(inner[at]), cores[at].size[1])):
            box = Box.around([cores[at], *(boxes[i] for i in inner[at])]).grown(_PADDING)
            others = []
            for i in (i for i, other in enumerate(plates) if _cross(plates[at], other)):
                others.append(boxes.get(i, cores[i].grown(_PADDING)))
                box = _sticking_out(box, others[-1], cores[at], cores[i])
            if label := plates[at].label:
                box = self._labelled(
                    box, f"plate_{at}", label, others, 4 if inner[at] else _PADDING
                )
            boxes[at] = box
        self.diagram.plates.extend(boxes[at] for at in range(len(plates)))
        self._check_plates()
        self.ink = _from_the_left([self.ink, *map(_outline, boxes.values())])

    def _labelled(
        self, box: Box, key: str, label: Content, others: Sequence[Box], overlap: float
    ) -> Box:
        """Return a plate's box with a strip for its label, which goes in the clearest corner.

        The strip may `overlap` the padding by so much.
        """
        size, options = self.sizes[label], []
        box = box._replace(size=np.maximum(box.size, [size[0] + 20, 0]))
        # As a last resort, the plate grows sideways to take the label past an arc in its middle.
        for wider, corner in product((0, max(size[0] + 20 - box.size[0] / 2, 0)), _CORNERS):
            more = np.array([wider, size[1] - overlap + 6])
            larger = Box(box.centre + more * corner / 2, box.size + more)
            place = Box(larger.centre + corner * ((larger.size - size) / 2 - [10, 6]), size)
            cost = self._covered(place.centre[None], size)[0]
            cost += 30 * sum(place.grown(2).overlaps(other) for other in others)
            options.append((cost, larger, place, corner))
        cost, box, place, corner = min(options, key=lambda option: option[0])
        self.is_cramped |= cost > 0
        self._keep(key, Caption(label, place, corner=(int(corner[0]), 0)))
        return box

    def _check_plates(self) -> None:
        """Note whether any plate touches what it should not."""
        pairs = list(zip(self.scene.plates, self.diagram.plates, strict=True))
        for plate, box in pairs:
            for node in (node for node in self.scene.nodes if node not in plate.members):
                own, *note = self._with_note(node)
                if box.overlaps(own):
                    self.trespass = plate, node
                self.plates_touch |= any(box.grown(14).overlaps(part) for part in (own, *note))
        for (one, box), (other, other_box) in combinations(pairs, 2):
            if one.members.isdisjoint(other.members):
                self.plates_touch |= box.grown(10).overlaps(other_box)


def _from_the_left(lines: Iterable[Floats]) -> Floats:
    """Return the points of the lines in order from left to right, so that they can be searched."""
    points = np.vstack([np.empty((0, 2)), *lines])
    return points[points[:, 0].argsort()]


def _cross(one: Plate, other: Plate) -> bool:
    """Return whether two plates share members, and neither holds the other."""
    return one.members & other.members not in (frozenset(), one.members, other.members)


def _sticking_out(box: Box, other: Box, core: Box, other_core: Box) -> Box:
    """Lengthen a plate past one that it crosses, at each end where their members end together.

    The longer of the two sticks out. If they are as long, each sticks out at one end.
    """
    is_longer = core.size > other_core.size + _TOGETHER
    is_as_long = abs(core.size - other_core.size) <= _TOGETHER
    is_first = (core.centre < other_core.centre)[::-1]
    at_low = (is_longer | (is_as_long & ~is_first)) & (abs(core.low - other_core.low) < _TOGETHER)
    at_high = (is_longer | (is_as_long & is_first)) & (abs(core.high - other_core.high) < _TOGETHER)
    past = other.grown(_PADDING + 4)
    low, high = np.where(at_low, past.low, box.low), np.where(at_high, past.high, box.high)
    return Box.between(np.minimum(low, box.low), np.maximum(high, box.high))


def _outline(box: Box) -> Floats:
    """Return points all round a box."""
    corners = box.centre + box.size / 2 * np.array([(1, 1), (1, -1), (-1, -1), (-1, 1), (1, 1)])
    count = int(box.size.max() / 4)
    return np.asarray(np.linspace(corners[:-1], corners[1:], count).reshape(-1, 2))


def _beside_a_node(box: Box, size: Floats) -> Iterator[Floats]:
    """Yield rings of centres for a note, with the one above the node first.

    A note of several lines, such as a table, is tried at the sides first, since slides are wide.
    """
    sides = np.vstack([_SIDES[2:4], _SIDES[:2], _SIDES[4:]]) if size[1] > _TALL else _SIDES
    for gap in (4, 12, 24, 40, 70, 120):
        yield box.centre + sides * ((box.size + size) / 2 + gap)


def _beside_a_route(route: Route, size: Floats) -> Iterator[Floats]:
    """Yield rings of centres for a label, with the one above or right of the middle first."""
    points = points_on(route, 2)
    places = [round(share * (len(points) - 2)) for share in (0.5, 0.38, 0.62)]
    along = points[np.add(places, 1)] - points[places]
    normals = along[:, ::-1] * [-1, 1] / np.maximum(np.hypot(*along.T), 1e-9)[:, None]
    normals *= np.where(normals @ [0.1, 1] < 0, -1, 1)[:, None]
    middles = (points[np.add(places, 1)] + points[places]) / 2
    for gap in (6, 14, 22, 29, 44, 70, 110):
        offsets = normals * (abs(normals) @ size / 2 + gap)[:, None]
        yield np.stack([middles + offsets, middles - offsets], axis=1).reshape(-1, 2)
