"""Make figures of scenes: measure what they hold, place it, and put it on a page."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, groupby
from typing import Any

import numpy as np

from pgm.drawing.arrange import arrange, boxes_at
from pgm.drawing.graphviz import edits, engines
from pgm.drawing.graphviz.frames import frames_of
from pgm.drawing.graphviz.labels import Labeller
from pgm.drawing.layout.annotations import Annotator
from pgm.drawing.layout.figure import Diagram, Figure, Look, Placement, node_sizes
from pgm.drawing.layout.geometry import Box, is_straight, points_on
from pgm.drawing.layout.grid import widened
from pgm.drawing.layout.page import Page, surroundings
from pgm.drawing.layout.routes import Obstacles, route_edges
from pgm.drawing.scenes.content import Content
from pgm.drawing.scenes.scene import Scene, require_drawable
from pgm.language.names import quote
from pgm.language.styles import colour_of
from pgm.text.errors import Error

_WIDENINGS = (1.12, 1.25, 1.4, 1.6, 1.85, 2.2, 3.0)
_EFFORT = 500
"""About the most edges that are routed again in all, in trying for a wider placement."""


class Composition:
    """The figures of one drawing. They share the layout of the first, so nothing moves.

    Where a build goes on from a graph to its junction tree, the frames of the tree share another.
    """

    def __init__(self, scenes: Sequence[Scene], look: Look) -> None:
        self.scenes, self.look, first = scenes, look, scenes[0]
        require_drawable(len(first.nodes), len(first.edges))
        contents = list(dict.fromkeys(part for scene in scenes for part in _contents(scene)))
        labels = list(map(Labeller(look.theme).label, contents))
        self.sizes = dict(zip(contents, engines.measure(labels), strict=True))
        self.nodes = node_sizes(scenes, self.sizes)
        self.runs = [
            list(run) for _, run in groupby(range(len(scenes)), lambda at: scenes[at].root)
        ]
        """The positions of the scenes that share each layout."""
        self.placements, diagrams = zip(*map(self._laid_out, self.runs), strict=True)
        self.figures = self._on_pages(list(chain(*diagrams)))
        self._bodies: list[list[str]] = []

    def _page(self, run: Sequence[int]) -> Page:
        return Page([self.scenes[at] for at in run], self.sizes, slide=self.look.slide)

    def _laid_out(self, run: Sequence[int]) -> tuple[Placement, list[Diagram]]:
        """Return one placement for a run of the scenes, and their diagrams."""
        first = self.scenes[run[0]]
        # A node leaves room for any that will take its place.
        largest = dict(self.nodes[run[0]])
        for at in run:
            for key, node in self.scenes[at].nodes.items():
                place = node.anchor or key
                largest[place] = np.maximum(largest[place], self.nodes[at][key])
        skeleton = replace(first, edges=[edge for edge in first.edges if edge.shapes_layout])
        room = self._page(run).room[:: -1 if self.look.is_upright else 1]
        placement, opening = self._roomy(
            run[0], arrange(skeleton, largest, self.sizes, room, self.look.direction)
        )
        return placement, [opening, *(self._annotated(at, placement).diagram for at in run[1:])]

    def _annotated(self, at: int, placement: Placement) -> Annotator:
        """Route the edges of one of the scenes, and add its notes, labels and plates."""
        scene = self.scenes[at]
        boxes = boxes_at(scene, placement.centres, self.nodes[at])
        routes = route_edges(scene.edges, boxes, placement.routes, engines.detours)
        return Annotator(scene, boxes, routes, self.sizes)

    def _roomy(self, at: int, placement: Placement) -> tuple[Placement, Diagram]:
        """Widen a placement until its notes and plates fit, unless that does not help."""
        best = placement, self._annotated(at, placement)
        for factors in self._widenings(placement):
            if not any(best[1].faults):
                break
            wider = widened(placement, np.array(factors))
            if (attempt := self._annotated(at, wider)).faults < best[1].faults:
                best = wider, attempt
        placement, annotator = best
        if annotator.trespass:
            plate, node = annotator.trespass
            name = self.scenes[at].nodes[node].name
            raise Error(
                f"the layout puts {quote(name) if name else 'a factor'} inside the plate over "
                f"{plate.counter}, of which it is no member. Move it out from between the members."
            )
        return placement, annotator.diagram

    def _widenings(self, placement: Placement) -> list[tuple[float, float]]:
        """Return the factors by which to try parting columns and rows, with the least first."""
        if placement.routes:  # Graphviz has left room already, and its splines would not stretch.
            return []
        ways = [(f, f) for f in _WIDENINGS]
        if not placement.frame:  # The cells of a layout by hand keep their proportions.
            ways = [way for f in _WIDENINGS for way in ((f, 1), (1, f), (f, f))]
        tries = max(_EFFORT // max(len(self.scenes[0].edges), 1), 1)
        return ways if len(ways) <= tries else [(f, f) for f in _WIDENINGS[2::2]][:tries]

    def _on_pages(self, diagrams: Sequence[Diagram]) -> list[Figure]:
        figures = []
        for run, placement in zip(self.runs, self.placements, strict=True):
            page = self._page(run)
            page.fit(Box.around(_bounds(diagrams[at]) for at in run), placement)
            for at in run:
                scene = self.scenes[at]
                figures.append(
                    Figure(scene, diagrams[at], page.box, page.captions(scene), self.look)
                )
        return figures

    def frames(self) -> list[Any]:
        """Return a `graphviz.Digraph` for each figure, which the user may then change."""
        frames = frames_of(self.figures)
        self._bodies = [list(frame.body) for frame in frames]
        return frames

    def settled(self, frames: Sequence[Any]) -> tuple[Any, ...]:
        """Return the user's frames, drawn again around any nodes that were moved in them."""
        pairs = list(zip(frames, self._bodies, strict=False))
        is_kept = all(frame.body[: len(body)] == body for frame, body in pairs)
        if not is_kept or len(frames) != len(self._bodies):  # More was done than to add statements.
            return tuple(map(edits.with_loose_edges, frames))
        if (figures := self._with_moves(frames)) is self.figures:
            return tuple(frames)
        settled = tuple(frame.copy() for frame in frames)
        for copy, body, fresh in zip(settled, self._bodies, frames_of(figures), strict=True):
            copy.body[: len(body)] = fresh.body
        return settled

    def as_edited(self, frames: Sequence[Any]) -> list[Figure]:
        """Return the figures, with the positions and the fills that were given in the frames."""
        figures = list(self._with_moves(frames))
        for at, lines in enumerate(self._additions(frames)):
            nodes = dict(figures[at].scene.nodes)
            for key, fill in edits.fills_in(lines).items():
                if key in nodes:
                    nodes[key] = nodes[key]._replace(fill=_colour_for_tikz(fill))
            figures[at] = figures[at]._replace(scene=replace(figures[at].scene, nodes=nodes))
        return figures

    def _additions(self, frames: Sequence[Any]) -> list[list[str]]:
        """Return the statements that the user has added to each frame."""
        return [frame.body[len(body) :] for frame, body in zip(frames, self._bodies, strict=False)]

    def _with_moves(self, frames: Sequence[Any]) -> list[Figure]:
        """Return the figures with the nodes where the frames have them, and the rest to suit."""
        moves = dict(enumerate(map(edits.positions_in, self._additions(frames))))
        if not any(move.keys() & self.scenes[at].nodes for at, move in moves.items()):
            return self.figures
        return self._on_pages(
            [self._moved(at, moves.get(at, {})) for at in range(len(self.scenes))]
        )

    def _moved(self, at: int, moves: Mapping[str, tuple[float, float]]) -> Diagram:
        """Return a diagram with some nodes moved, and new routes for the edges they touch."""
        scene, old = self.scenes[at], self.figures[at].diagram
        boxes = {
            key: old.boxes[key]._replace(centre=np.array(moves[key]))
            for key in scene.nodes
            if key in moves
        }
        moved = Obstacles(boxes)
        routes = {
            (edge.tail, edge.head): route
            for edge, route in zip(scene.edges, old.routes, strict=True)
            if not (edge.tail in boxes or edge.head in boxes or moved.hit_by(route, edge))
        }
        centres = {key: box.centre for key, box in (old.boxes | boxes).items()}
        return self._annotated(at, Placement(centres, routes)).diagram


def _colour_for_tikz(fill: str) -> str:
    """Return a fill that was given to Graphviz as #RRGGBB. Graphviz knows more names than CSS."""
    try:
        return colour_of(fill)[:7]
    except ValueError:
        raise Error(f"TikZ does not know the fill {fill}. Give it as #RRGGBB.") from None


def _contents(scene: Scene) -> Iterator[Content]:
    """Yield all that the scene has to be measured."""
    for node in scene.nodes.values():
        yield from filter(None, (node.content, node.note))
    yield from (edge.label for edge in scene.edges if edge.label)
    yield from (arrow.label for arrow in scene.arrows)
    yield from (plate.label for plate in scene.plates if plate.label)
    yield from surroundings(scene).values()


def _bounds(diagram: Diagram) -> Box:
    captions = (caption.box for caption in diagram.captions.values())
    curves = (points_on(route, 20) for route in diagram.routes if not is_straight(route))
    return Box.around([*diagram.boxes.values(), *diagram.plates, *captions], curves).grown(2)
