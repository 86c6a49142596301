"""Put diagrams on pages. Frames share one page, so nothing moves between them.

The graph keeps its own size. To fit a slide the page grows, and its title, key and panel with it.
"""

from collections.abc import Sequence

import numpy as np

from pgm.drawing.layout.figure import Caption, Placement, Sizes
from pgm.drawing.layout.geometry import Box
from pgm.drawing.scenes.content import Content, Row, Text, stack
from pgm.drawing.scenes.scene import Scene
from pgm.drawing.scenes.themes import SMALL, TITLE
from pgm_solvers.ir.arithmetic import Floats

SLIDE = np.array([720.0, 405.0])
"""The width and height of a slide, in points."""

_CORNERS = {
    "heading": (-1, 1),
    "badge": (1, 1),
    "panel": (1, 1),
    "key": (-1, -1),
    "footer": (0, -1),
}
_SPACE = 28
_USUAL_HEADING, _USUAL_KEY = 62, 26
"""The heights that are left for these around a layout by hand, whether they are there or not."""

_LEAST_GROWTH = 0.9
"""The smallest page, as a part of a slide. It keeps a small graph from being blown up."""

_MAX_GROWTH = 12
"""The largest factor by which the parts around the graph are enlarged."""


def surroundings(scene: Scene) -> dict[str, Content]:
    """Return each part that the scene has around its graph. Its key comes as a row and a column."""
    title = Text(scene.title, TITLE, face="bold") if scene.title else None
    heading = stack(title, scene.subtitle, gap=3, left=True) if title or scene.subtitle else None
    parts = {"heading": heading, "badge": scene.badge, "panel": scene.panel, "footer": scene.footer}
    if scene.legend:
        entries = [
            Row((mark, Text(words, SMALL, "secondary")), 6) for words, mark in scene.legend.items()
        ]
        parts |= {"key": Row(tuple(entries), 18), "column": stack(*entries, gap=8, left=True)}
    return {name: part for name, part in parts.items() if part}


class Page:
    """A page with a heading and a badge above the graph, a panel on its right, and a key below.

    A footer goes between the graph and the key.

    `room` is the width and height that those leave for the graph, and `shrink` holds the factor
    that fits each of them on a slide.
    """

    def __init__(self, scenes: Sequence[Scene], sizes: Sizes, *, slide: bool) -> None:
        self.slide, self.margin = slide, np.array([36.0, 20.0] if slide else [8.0, 8.0])
        self.sizes = sizes
        self.largest = largest = dict.fromkeys([*_CORNERS, "column"], np.zeros(2))
        for name, part in (item for scene in scenes for item in surroundings(scene).items()):
            largest[name] = np.maximum(largest[name], sizes[part])
        inner = SLIDE - 2 * self.margin
        across = largest["heading"][0] + _with_space(largest["badge"][0], _SPACE)
        self.shrink = dict.fromkeys(_CORNERS, 1.0)
        if slide:
            self.shrink["heading"] = self.shrink["badge"] = inner[0] / max(across, inner[0])
            self.shrink["key"] = inner[0] / max(largest["key"][0], inner[0])
            self.shrink["footer"] = inner[0] / max(largest["footer"][0], inner[0])
        # Type scales only roughly.
        self.across = 1.03 * max(across, largest["key"][0], largest["footer"][0])
        above = max(largest["heading"][1], largest["badge"][1]) * self.shrink["heading"]
        self.above, self.below = _with_space(above, 8), _with_space(largest["key"][1], 8)
        if slide and scenes[0].by_hand:
            self.above, self.below = max(self.above, _USUAL_HEADING), max(self.below, _USUAL_KEY)
        self.under_footer = self.below
        self.below += _with_space(largest["footer"][1] * self.shrink["footer"], 16)
        inner[1] -= self.above + self.below
        if slide:
            self.shrink["panel"] = 1 / max(1, *(largest["panel"] / (inner * [0.5, 1])))
        self.panel = largest["panel"] * self.shrink["panel"]
        self.left, self.right = 0.0, _with_space(self.panel[0], _SPACE)

    @property
    def room(self) -> Floats:
        taken = np.array([self.left + self.right, self.above + self.below])
        return np.asarray(SLIDE - 2 * self.margin - taken)

    def fit(self, graph: Box, placement: Placement) -> None:
        """Grow the page around a graph that takes up this box."""
        least = _LEAST_GROWTH
        if self.slide and placement.frame:
            middle = placement.frame.centre
            reach = np.maximum(abs(graph.low - middle), abs(graph.high - middle))
            # What sticks out of the cells a little, such as a note, may use the margins.
            size = np.maximum(placement.frame.size, 2 * reach - 24 * placement.zoom)
            least = max(least * placement.zoom, (placement.frame.size / self.room).max())
            if (size <= self.room * least + 1e-6).all():
                graph = placement.frame
        elif self.slide:
            self._move_heading_aside(graph)
            self._move_panel_down(graph)
        needed = float((graph.size / self.room).max())
        if self.slide:
            self.growth = max(needed, least)
            room = self.room * self.growth
        else:
            self.growth = min(max(0.7 * needed, 1), _MAX_GROWTH)
            beside = np.array([self.across - self.right, self.panel[1]])
            room = np.maximum(graph.size, beside * self.growth)
        before = self.growth * (self.margin + np.array([self.left, self.below]))
        after = self.growth * (self.margin + np.array([self.right, self.above]))
        self.box = Box.between(graph.centre - room / 2 - before, graph.centre + room / 2 + after)

    def _move_heading_aside(self, graph: Box) -> None:
        """Put the heading and the key on the left of a tall graph, if that leaves it larger."""
        left = max(self.largest["heading"][0], self.largest["column"][0]) + _SPACE
        room = SLIDE - 2 * self.margin - [left, 16]
        is_taken = self.largest["badge"].any() or self.largest["footer"].any()
        if self.right or is_taken or room[0] <= 0:
            return
        if _is_larger_in(graph, room, self.room):
            self.left, self.above, self.below = left, 8, 8

    def _move_panel_down(self, graph: Box) -> None:
        """Put the panel under a long graph, if that leaves it larger."""
        taken = self.panel[1] + 12
        room = self.room + np.array([self.right, -taken])
        if self.right and room[1] > 0 and _is_larger_in(graph, room, self.room):
            self.right, self.below = 0, self.below + taken

    def captions(self, scene: Scene) -> dict[str, Caption]:
        """Return the parts around the scene's graph, each in its corner of the page."""
        parts, found = surroundings(scene), {}
        if self.left and scene.legend:
            parts["key"] = parts["column"]
        for name, corner in ((name, at) for name, at in _CORNERS.items() if name in parts):
            scale = min(self.growth, _MAX_GROWTH) * self.shrink[name]
            size = self.sizes[parts[name]] * scale
            point = self.box.centre + (self.box.size / 2 - self.growth * self.margin) * corner
            if name == "footer":
                point = point + self.growth * np.array([0, self.under_footer + 4])
            if name == "panel":  # Panels of different widths share a centre line.
                point = point - self.growth * np.array([self.panel[0] / 2, self.above])
                corner = (0, 1)
                if not self.right:
                    top = self.box.low[1] + self.growth * (self.margin[1] + self.below - 12)
                    point = np.array([self.box.centre[0], top])
            found[name] = Caption(parts[name], Box(point - size / 2 * corner, size), scale, corner)
        return found


def _is_larger_in(graph: Box, room: Floats, other: Floats) -> bool:
    """Return whether a graph would be set clearly larger in one room than in another."""
    return bool(max((graph.size / room).max(), _LEAST_GROWTH) * 1.12 < (graph.size / other).max())


def _with_space(length: float, space: float) -> float:
    return length + space if length else 0.0
