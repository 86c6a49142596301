"""Write figures as Graphviz graphs in which every position is pinned."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pgm.drawing.graphviz.engines import PLAIN, SHAPES, inches, measure, new_graph, point
from pgm.drawing.graphviz.labels import Labeller, inner_tables
from pgm.drawing.layout.figure import Caption, Figure, margin_of
from pgm.drawing.layout.geometry import Box, Route, shortened
from pgm.drawing.layout.page import SLIDE
from pgm.drawing.scenes.appearance import PLATE_OPACITY, Paint, Pen, paint_of, pen_of
from pgm.drawing.scenes.content import Content
from pgm.drawing.scenes.scene import Edge, Node
from pgm.drawing.scenes.themes import Theme
from pgm_solvers.ir.arithmetic import Floats

_ARROWHEAD = 10
"""The length of an arrowhead, which a pinned spline must leave free."""


def frames_of(figures: Sequence[Figure]) -> list[Any]:
    """Return a `graphviz.Digraph` for each figure."""
    sizes, frames = _sizes_at_scale(figures), []
    for figure in figures:
        scene, diagram, theme = figure.scene, figure.diagram, figure.look.theme
        graph, labeller = _blank_page(figure), Labeller(theme)
        for number, box in enumerate(diagram.plates):
            _add_plate(graph, number, box, theme)
        for key, node in scene.nodes.items():
            if node.kind == "dots":
                _add_dots(graph, key, diagram.boxes[key], diagram.angle_of(key, node), theme)
                continue
            look = _node_attributes(node, diagram.boxes[key], theme, crowded=scene.crowded)
            graph.node(key, f"<{labeller.label(node.content)}>" if node.content else "", **look)
        for key, (content, box, *_) in diagram.captions.items():
            graph.node(key, f"<{labeller.label(content)}>", pos=point(box.centre), **PLAIN)
        for edge, route in zip(scene.edges, diagram.routes, strict=True):
            _add_edge(graph, edge, route, theme)
        for arrow, route in zip(scene.arrows, diagram.arrows, strict=True):
            _add_arrow(graph, arrow.edge, route, theme)
        for key, caption in figure.surroundings.items():
            _add_surrounding(graph, key, caption, sizes[caption.scale], theme)
        frames.append(graph)
    return frames


def _sizes_at_scale(figures: Sequence[Figure]) -> dict[float, dict[Content, Floats]]:
    """Measure the parts around the graphs, and the tables in them, at the scales they are set."""
    parts = dict.fromkeys(
        (caption.scale, part)
        for figure in figures
        for caption in figure.surroundings.values()
        for part in (caption.content, *inner_tables(caption.content))
    )
    labels = [Labeller(Theme(), scale).label(part) for scale, part in parts]
    sizes: dict[float, dict[Content, Floats]] = {}
    for (scale, part), size in zip(parts, measure(labels), strict=True):
        sizes.setdefault(scale, {})[part] = size
    return sizes


def _blank_page(figure: Figure) -> Any:
    """Return a graph with nothing in it but an invisible node, which sets the page's size."""
    look = figure.look
    background = "transparent" if look.transparent else look.theme.page
    page = {"bgcolor": background, "pad": "0", "margin": "0", "outputorder": "edgesfirst"}
    if look.slide:
        page["size"] = "{},{}!".format(*SLIDE / 72)
    graph = new_graph("nop2", look.theme, **page)
    size = inches(figure.page.size)
    graph.node("page", "", pos=point(figure.page.centre), style="invis", penwidth="0", **size)
    return graph


def _add_plate(graph: Any, number: int, box: Box, theme: Theme) -> None:
    """Add a plate as a cluster that has only its box, since clusters with nodes cannot cross."""
    with graph.subgraph(name=f"cluster_plate_{number}") as plate:
        fill = f"{theme.edge}{round(255 * PLATE_OPACITY):02X}"
        bounds = f"{point(box.low)},{point(box.high)}"
        plate.attr(bb=bounds, style="rounded,filled", color=theme.secondary, fillcolor=fill)


def _add_dots(graph: Any, key: str, box: Box, angle: float, theme: Theme) -> None:
    """Add three dots in a line."""
    step = 9 * np.array([np.cos(angle), np.sin(angle)])
    look = {"shape": "point", "width": "0.04", "style": "filled", "fillcolor": theme.ink}
    for name, steps in ((key, 0), (f"{key}_before", -1), (f"{key}_after", 1)):
        graph.node(name, "", pos=point(box.centre + steps * step), **look)


def _node_attributes(node: Node, box: Box, theme: Theme, *, crowded: bool) -> dict[str, str]:
    """Return a node's place and size, and the attributes by which it differs from a plain one."""
    attributes = {"pos": point(box.centre), **inches(box.size)}
    paint, plain = paint_of(node), Paint()
    if node.shape in ("box", "square"):
        attributes["margin"] = "{:.3f},{:.3f}".format(
            *(length / 72 for length in margin_of(node, crowded=crowded))
        )
    else:
        attributes |= {"shape": SHAPES.get(node.shape, node.shape), "fixedsize": "shape"}
    if node.shape != "box" or paint.dashed:
        styles = ["rounded", "filled"] if node.shape == "box" else ["filled"]
        attributes["style"] = ",".join([*styles, "dashed"] if paint.dashed else styles)
    if paint.fill != plain.fill:
        attributes["fillcolor"] = theme.colour(paint.fill)
    if paint.outline != plain.outline:
        attributes["color"] = theme.colour(paint.outline)
    if paint.width != plain.width:
        attributes["penwidth"] = f"{paint.width:g}"
    return attributes


def _add_edge(graph: Any, edge: Edge, route: Route, theme: Theme) -> None:
    """Add an edge along its route. An active one has a glow under it."""
    pen, plain = pen_of(edge), Pen()
    head = _ARROWHEAD + pen.width
    if pen.is_barred:  # A bar is shorter than an arrowhead, and its corners need more room.
        route, head = shortened(route, 3), head / 2
    shaft = shortened(route, head) if edge.directed else route
    line = " ".join(map(point, shortened(shaft[::-1], head)[::-1] if edge.bidirected else shaft))
    if edge.stroke == "active":
        glow = {"color": theme.active_tint, "penwidth": "11"}
        graph.edge(edge.tail, edge.head, pos=line, dir="none", **glow)
    look = (
        {"pos": f"e,{point(route[-1])} {line}"} if edge.directed else {"pos": line, "dir": "none"}
    )
    if edge.bidirected:
        look = {"pos": f"s,{point(route[0])} e,{point(route[-1])} {line}", "dir": "both"}
    if pen.ink != plain.ink:
        look["color"] = theme.colour(pen.ink)
    if pen.width != plain.width:
        look["penwidth"] = f"{pen.width:g}"
    if pen.line != plain.line:
        look["style"] = pen.line
    if pen.is_barred:
        look["arrowhead"] = "tee"
    graph.edge(edge.tail, edge.head, **look)


def _add_arrow(graph: Any, edge: Edge, route: Route, theme: Theme) -> None:
    """Add an arrow that touches no node, as an edge between two unseen points."""
    for key, end in ((edge.tail, route[0]), (edge.head, route[-1])):
        graph.node(key, "", pos=point(end), shape="point", width="0.01", style="invis")
    _add_edge(graph, edge, route, theme)


def _add_surrounding(
    graph: Any, key: str, caption: Caption, sizes: dict[Content, Floats], theme: Theme
) -> None:
    """Add a part of the page, held by its corner. The tables in it keep their own sizes."""
    content, box, scale, corner = caption
    label = Labeller(theme, scale, {part: sizes[part] for part in inner_tables(content)})
    centre = box.centre + (box.size - sizes[content]) / 2 * corner
    graph.node(key, f"<{label.label(content)}>", pos=point(centre), **PLAIN)
