"""A figure is a scene in which everything has its size and its place. Renderers draw figures."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from pgm.drawing.layout.geometry import Box, Route
from pgm.drawing.scenes.content import Content
from pgm.drawing.scenes.scene import Node, Scene
from pgm.drawing.scenes.themes import Theme
from pgm_solvers.ir.arithmetic import Floats

Sizes: TypeAlias = Mapping[Content, Floats]
"""The width and height of each piece of content, as it will be set."""

_SMALLEST_CIRCLE = 46
_DOT, _DOTS = (8, 8), (28, 28)
_MARGINS = {
    "card": (8, 6),
    "factor": (5, 0),
    "table": (2, 2),
    "clique": (12, 5),
    "separator": (6, 2),
}


class Look(NamedTuple):
    """The options that say how a picture looks, as opposed to what it shows."""

    theme: Theme
    title: str | None = None
    direction: str | None = None
    slide: bool = False
    transparent: bool = False
    subtitle: str | None = None
    no_caption: bool = False
    is_upright: bool = False  # whether the layout is to suit a phone, and not a slide


class Placement(NamedTuple):
    """Where a layout puts the nodes, and the routes of those edges for which it has one."""

    centres: dict[str, Floats]
    routes: Mapping[tuple[str, str], Route] = {}
    frame: Box | None = None
    """For a layout by hand, the cells of its grid, which always take the same part of a slide."""
    zoom: float = 1
    """The factor by which those cells had to grow to hold their nodes."""


class Caption(NamedTuple):
    """Content that is in no node: a note, a label, or a part of the page around the graph."""

    content: Content
    box: Box
    scale: float = 1
    corner: tuple[int, int] = (0, 0)
    """The corner that stays put if a renderer's type is another size. (-1, 1) is the top left."""


class Diagram(NamedTuple):
    """The graph of a scene as it is drawn. Routes, plates and arrows are in the scene's order."""

    boxes: dict[str, Box]
    routes: list[Route]
    plates: list[Box]
    captions: dict[str, Caption]
    arrows: list[Route]

    def angle_of(self, key: str, dots: Node) -> float:
        """Return the direction in which some dots lead on, in radians."""
        x, y = self.boxes[key].centre - self.boxes[dots.follows or key].centre
        return math.atan2(y, x)


class Figure(NamedTuple):
    """One page."""

    scene: Scene
    diagram: Diagram
    page: Box
    surroundings: dict[str, Caption]
    look: Look


def margin_of(node: Node, *, crowded: bool) -> tuple[float, float]:
    """Return the space that a node leaves beside its content, and above and below it."""
    if node.kind == "variable":
        return (8.5, 0) if crowded else (14.5, 3.5)
    return _MARGINS.get(node.kind, (0, 0))


def node_sizes(scenes: Sequence[Scene], sizes: Sizes) -> list[dict[str, Floats]]:
    """Return the size of each node of each scene. All the circles are as large as the largest."""
    found = [
        {key: _size_of(node, sizes, scene) for key, node in scene.nodes.items()} for scene in scenes
    ]
    circles = [
        (own, key)
        for own, scene in zip(found, scenes, strict=True)
        for key, node in scene.nodes.items()
        if node.shape == "circle"
    ]
    # One long name in a circle of its own would otherwise blow up all the short ones.
    alike = [(own, key) for own, key in circles if own[key][0] <= 2 * _SMALLEST_CIRCLE]
    largest = np.max([np.zeros(2), *(own[key] for own, key in alike)], axis=0)
    for own, key in alike:
        own[key] = largest
    return found


def _size_of(node: Node, sizes: Sizes, scene: Scene) -> Floats:
    """Return the size of the outline that holds the node's content."""
    width, height = sizes[node.content] if node.content else (0, 0)
    if node.kind == "dots" or node.shape == "dot":
        return np.array(_DOTS if node.kind == "dots" else _DOT, float)
    if node.shape == "circle":  # The corners of a line of type are blank.
        return np.full(2, max(math.ceil(math.hypot(width, 0.6 * height)) + 13.0, _SMALLEST_CIRCLE))
    if node.shape == "ellipse":
        return np.array([max(1.2 * width + 24, 64), max(1.4 * height + 6, 42)], float)
    if node.shape == "diamond":
        return np.array([max(1.4 * width + 36, 64), max(2.2 * height + 6, 58)], float)
    least, crowded = (0, 0), scene.crowded
    if node.kind == "factor":
        least = (30, 30) if node.content else (14, 14)
    elif node.kind == "separator":
        least = (36, 24)
    elif node.kind == "variable":
        least = (43, 27) if crowded else (104, 42)
        if scene.is_round:  # A box among circles is a square.
            least = (_SMALLEST_CIRCLE, _SMALLEST_CIRCLE)
    return np.maximum(
        np.add((width, height), np.multiply(2.0, margin_of(node, crowded=crowded))), least
    )
