"""Write a page's diagram: its nodes as HTML, over an SVG of the edges for each layout."""

from collections.abc import Iterator, Sequence

import numpy as np

from pgm.drawing.html.board import Board
from pgm.drawing.html.content import as_html, colour, element, escaped
from pgm.drawing.layout.figure import Figure
from pgm.drawing.layout.geometry import Box, Route, shortened
from pgm.drawing.scenes import cards
from pgm.drawing.scenes.appearance import paint_of, pen_of
from pgm.drawing.scenes.scene import Edge, Node
from pgm.drawing.scenes.styling import ink_on
from pgm_solvers.ir.arithmetic import Floats

_ARROWHEAD = 12
_DASHES = {"solid": None, "dashed": "5 3", "dotted": "1 4"}
_DIAMOND = (
    '<svg viewBox="0 0 2 2" preserveAspectRatio="none" aria-hidden="true">'
    '<polygon points="1,0 2,1 1,2 0,1"/></svg>'
)


class Canvas:
    """A writer of one board in its layouts. The style sheet moves each part to the one in use."""

    def __init__(self, board: Board, figures: Sequence[Figure]) -> None:
        self.board, self.figures = board, figures

    def parts(self) -> Iterator[str]:
        """Yield the edges, the nodes and the notes."""
        for number, figure in enumerate(self.figures):
            yield self._edges(figure, number)
        for key, node in self.board.scene.nodes.items():
            place = self._place([figure.diagram.boxes[key] for figure in self.figures])
            yield self._node(key, node, place)
        for key, caption in self.figures[0].diagram.captions.items():
            place = self._place([figure.diagram.captions[key].box for figure in self.figures])
            yield element("div", as_html(caption.content), class_="placed", style=place)

    def _place(self, boxes: Sequence[Box]) -> str:
        """Return the style that gives something its size, and its corner in each layout."""
        style = "width:{:.1f}px;height:{:.1f}px".format(*boxes[0].size)
        for number, (box, figure) in enumerate(zip(boxes, self.figures, strict=True)):
            x, y = _on_page(box.centre, figure) - box.size / 2
            style += f";--x{number}:{x:.1f}px;--y{number}:{y:.1f}px"
        return style

    def _node(self, key: str, node: Node, place: str) -> str:
        if node.kind == "dots":
            angles = (figure.diagram.angle_of(key, node) for figure in self.figures)
            turns = "".join(f";--turn{n}:{-angle:.3f}rad" for n, angle in enumerate(angles))
            return element("div", "· · ·", class_="placed dots", style=place + turns)
        paint = paint_of(node)
        style = f"{place};--fill:{colour(paint.fill)};--outline:{colour(paint.outline)}"
        if node.fill:
            style += f";--text:{ink_on(node.fill)}"
        classes = f"placed {node.shape}" + (" dashed" if paint.dashed else "")
        if key in self.board.factors:
            return self._factor(self.board.factors[key], node, classes, style)
        variable = self.board.variables[key]
        if variable in self.board.network.utilities:
            inside = [_DIAMOND, self._name(variable), element("output", title="Its expectation")]
            return element("div", inside, id=key, class_=f"{classes} utility", style=style)
        inside = [self._name(variable), element("div", self._states(variable), class_="states")]
        return element(
            "div",
            inside,
            id=key,
            class_=f"{classes} card",
            style=style,
            role="group",
            aria_label=self.board.network.variables.names[variable],
        )

    def _factor(self, position: int, node: Node, classes: str, style: str) -> str:
        """Return a factor's square, which is a button that shows its table."""
        network = self.board.network
        return element(
            "button",
            as_html(node.content) if node.content else "",
            class_=f"{classes} factor",
            style=style,
            data_factor=position,
            title=network.meaning(network.graph.factors[position]),
        )

    def _name(self, variable: int) -> str:
        """Return a node's heading, which is a button that shows its table."""
        name = self.board.network.variables.names[variable]
        title = element("span", as_html(self.board.titles[variable]))
        return element("button", title, class_="name", title=f"Show the table of {name}")

    def _states(self, variable: int) -> Iterator[str]:
        """Yield a button for each state, with the probability that the page opens on."""
        names = self.board.network.variables
        name = names.names[variable]
        posterior = self.board.posteriors[name].values.tolist()
        for state, p in zip(names.domains[variable].names, posterior, strict=True):
            parts = [
                element("span", escaped(state), class_="label"),
                element("span", element("i"), class_="bar", style=f"background-size:{p:.1%}"),
                element("b", escaped(cards.share(p))),
            ]
            yield element(
                "button",
                parts,
                data_variable=name,
                data_state=state,
                data_p=p,
                aria_pressed="false",
            )

    def _edges(self, figure: Figure, number: int) -> str:
        """Return the SVG of one layout's edges, which also tells the script that layout's size."""
        routes = (_on_page(route, figure) for route in figure.diagram.routes)
        width, height = figure.page.size.round().astype(int)
        return element(
            "svg",
            map(_edge, figure.scene.edges, routes),
            class_=f"edges layout{number}",
            width=width,
            height=height,
            aria_hidden="true",
        )


def _on_page(points: Floats, figure: Figure) -> Floats:
    """Measure points from the top left corner of the page, with y growing downwards."""
    return np.asarray((points - [figure.page.low[0], figure.page.high[1]]) * [1, -1])


def _edge(edge: Edge, route: Route) -> str:
    """Return an edge. An arc has both an arrowhead and a bar, which shows once it has been cut."""
    pen = pen_of(edge)
    shaft = shortened(route, _ARROWHEAD) if edge.directed else route
    path = f"M{_points(shaft[:1])}C{_points(shaft[1:])}"
    parts = [element("path", d=path, stroke_dasharray=_DASHES[pen.line])]
    if edge.directed:
        base, tip = shaft[-1], route[-1]
        across = (tip - base)[::-1] * [1, -1]
        parts.append(
            element("polygon", points=_points([tip, base + across / 3, base - across / 3]))
        )
        parts.append(element("polyline", points=_points([base + across / 2, base - across / 2])))
    return element(
        "g",
        parts,
        class_="cut" if pen.is_barred else None,
        data_head=edge.head if edge.directed else None,
        style=f"--pen:{colour(pen.ink)};stroke-width:{pen.width:g}",
    )


def _points(points: Floats | Sequence[Floats]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
