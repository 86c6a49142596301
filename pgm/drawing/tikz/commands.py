"""The commands that draw a figure's plates, nodes, edges and captions, and their styles."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from pgm.drawing.layout.figure import Figure
from pgm.drawing.layout.geometry import CORNER, Box, Route, is_straight
from pgm.drawing.layout.routes import GAP, Obstacles, straight
from pgm.drawing.scenes.appearance import PENS, PLATE_OPACITY, Paint, Pen, paint_of, width_for
from pgm.drawing.scenes.content import Formula, Text
from pgm.drawing.scenes.scene import Edge, Node
from pgm.drawing.scenes.themes import BODY, NAME
from pgm.drawing.tikz.content import POINTS_IN_A_CM, Setter, Type, commonest_type, length
from pgm.text.runs import runs_of
from pgm_solvers.ir.arithmetic import Floats

_ANCHORS = {
    (-1, 1): "north west",
    (0, 1): "north",
    (1, 1): "north east",
    (-1, 0): "west",
    (1, 0): "east",
    (-1, -1): "south west",
}
_STRETCHED = ("ellipse", "diamond")
"""The shapes that are made by stretching a circle or a square, so as to need no library of TikZ."""
_NOTE = Type.of(Text("", BODY, "secondary"))


def size_of(figures: Sequence[Figure]) -> Floats:
    """Return the width and the height of a picture that holds the page of any of the figures."""
    return np.asarray(np.max([figure.page.size for figure in figures], axis=0))


class Writer:
    """The commands of one picture, and the styles that they have used."""

    def __init__(self, figures: Sequence[Figure]) -> None:
        self.figures, self.origin = figures, figures[0].page.low
        self.setter = Setter(figures[0].look.theme)
        self.styles: dict[str, str] = {}
        nodes = {key: node for figure in figures for key, node in figure.scene.nodes.items()}
        self.names = _names_of(nodes)
        shapes = Counter(node.shape for node in nodes.values() if node.kind == "variable")
        self.usual_shape = max(shapes, key=shapes.__getitem__, default="box")
        contents = (node.content for node in nodes.values() if node.kind == "variable")
        names = [content for content in contents if isinstance(content, Text | Formula)]
        self.name_type = commonest_type(names or [Text("", NAME)])._replace(ink="ink")

    def body(self) -> list[str]:
        """Return the commands. One that is not in every figure says which overlays have it."""
        first = self.figures[0]
        size = size_of(self.figures)
        is_clear = first.look.transparent or first.look.theme.page == "#FFFFFF"
        fill = "" if is_clear else f"[fill={self.setter.colour('page')}]"
        lines = [rf"\useasboundingbox{fill} (0,0) rectangle {_pair(size)};"]
        for _, run in groupby(enumerate(self.figures, 1), lambda each: each[1].scene.root):
            overlays = dict(run)
            page = next(iter(overlays.values())).page
            scale = float((size / page.size).min())
            self.origin = page.low - [0, size[1] / scale - page.size[1]]
            if scale < 1.005:
                lines += self._overlays(overlays)
                continue
            # These figures have a smaller page than the others, and are enlarged to match.
            lines.append(rf"\begin{{scope}}[scale={scale:.3f}]")
            lines.append(rf"\pgfmathsetmacro{{\fit}}{{\fit*{scale:.3f}}}")
            lines += [*self._overlays(overlays), r"\end{scope}"]
        return lines

    def _overlays(self, figures: dict[int, Figure]) -> Iterator[str]:
        """Yield the commands of some figures that share a page, which are given by number."""
        for layer in (self._plates, self._nodes, self._edges, self._arrows, self._captions):
            shown_in: dict[str, list[int]] = {}
            for number, figure in figures.items():
                for command in dict.fromkeys(layer(figure)):
                    shown_in.setdefault(command, []).append(number)
            for command, numbers in shown_in.items():
                if len(numbers) < len(self.figures):
                    command = rf"\only<{_ranges(numbers)}>{{{command}}}"
                yield command.replace("\n", "\n    ")

    def _at(self, point: Floats) -> str:
        return _pair(point - self.origin)

    def _style(self, name: str, *options: str) -> str:
        """Define a style, unless it is defined already, and return its name."""
        self.styles.setdefault(name, ", ".join(filter(None, options)))
        return name

    def _plates(self, figure: Figure) -> Iterator[str]:
        for box in figure.diagram.plates:
            colours = f"draw={self.setter.colour('secondary')}, fill={self.setter.colour('edge')}"
            style = self._style(
                "plate", colours, f"fill opacity={PLATE_OPACITY}", _width(1), _ROUNDED
            )
            yield rf"\path[{style}] {self._at(box.low)} rectangle {self._at(box.high)};"

    def _nodes(self, figure: Figure) -> Iterator[str]:
        for key, node in figure.scene.nodes.items():
            box = figure.diagram.boxes[key]
            options, type_ = self._node_options(node, box, crowded=figure.scene.crowded)
            text = self.setter.set(node.content, type_) if node.content else ""
            if node.kind == "dots":
                text = r"${\bullet}\,{\bullet}\,{\bullet}$"
                if angle := round(math.degrees(figure.diagram.angle_of(key, node))) % 180:
                    options.append(f"rotate={angle}")
            if node.shape in _STRETCHED:
                options.append(f"label={{[{self.setter.font(type_)}]center:{{{text}}}}}")
                text = ""
            place = f"({self.names[key]}) at {self._at(box.centre)}"
            yield rf"\node[{', '.join(options)}] {place} {{{text}}};"

    def _node_options(self, node: Node, box: Box, *, crowded: bool) -> tuple[list[str], Type]:
        """Return a node's styles and options, and the type in which they leave its text."""
        type_ = self.name_type
        if node.kind == "dots":
            return [
                self._style(
                    "ellipsis", self.setter.font(Type(5, "ink", "regular")), "inner sep=0pt"
                )
            ], type_
        plain = paint_of(node._replace(emphasis="plain", fill=None, dashed=False, is_root=False))
        if node.kind == "variable":
            name = "var" if node.shape == self.usual_shape else f"{node.shape} var"
        else:
            name = "numbers" if node.kind == "table" else node.kind
            size = BODY + 2 if node.kind == "factor" else NAME
            type_ = Type.of(Text("", size, plain.text, "bold"))
        if node.is_decision:
            name = "decision" if node.kind == "variable" else f"decision {name}"
        outline = _outline(node, box, crowded=crowded)
        if node.shape in _STRETCHED:  # Stretches would add up, so each node has its own.
            is_named = node.is_decision or node.kind == "clique"
            name, outline, own = name if is_named else f"{node.shape} var", "", outline
        else:
            own = "" if self.styles.get(name, outline).startswith(outline) else outline
        options = [self._style(name, outline, self._paint(plain), self.setter.font(type_))]
        if own:
            options.append(own)
        paint = paint_of(node._replace(fill=None, dashed=False, is_root=False))
        if paint != plain:
            emphasis = "intervened" if node.emphasis == "set" else node.emphasis
            is_usual = node.kind == "variable" and node.shape != "dot" and not node.is_decision
            style = emphasis if is_usual else f"{emphasis} {name}"
            options.append(self._style(style, self._paint(paint, plain)))
        if node.is_root:
            options.append(self._style("root", _width(paint_of(node).width), "outer sep=0.5pt"))
        if node.fill:
            options.append(f"fill={self.setter.colour(node.fill)}")
        if node.dashed:
            options.append("densely dashed")
        return options, type_._replace(ink=paint.text)

    def _paint(self, paint: Paint, plain: Paint | None = None) -> str:
        """Return the options for a paint, or for the ways in which it differs from a plain one."""
        colour, options = self.setter.colour, []
        if not plain or paint.fill != plain.fill:
            options.append(f"fill={colour(paint.fill)}")
        if not plain or paint.outline != plain.outline:
            options.append(f"draw={colour(paint.outline)}")
        if not plain or paint.width != plain.width:
            options.append(_width(paint.width))
        if plain and paint.text != plain.text:
            options.append(f"text={colour(paint.text)}")
        return ", ".join([*options, "densely dashed"] if paint.dashed else options)

    def _edges(self, figure: Figure) -> Iterator[str]:
        boxes = figure.diagram.boxes
        obstacles = Obstacles(boxes)
        for edge, route in zip(figure.scene.edges, figure.diagram.routes, strict=True):
            is_line = is_straight(route, 4) and not obstacles.hit_by(straight(edge, boxes), edge, 1)
            way = "--" if is_line else self._curve(route, boxes[edge.tail], boxes[edge.head])
            ends = f"({self.names[edge.tail]}) {way} ({self.names[edge.head]})"
            yield rf"\draw[{', '.join(self._edge_options(edge))}] {ends};"

    def _arrows(self, figure: Figure) -> Iterator[str]:
        """Yield each message's arrow, which follows its separator if that is moved."""
        for arrow, route in zip(figure.scene.arrows, figure.diagram.arrows, strict=True):
            centre, name = figure.diagram.boxes[arrow.separator].centre, self.names[arrow.separator]
            style = self._style(f"{arrow.stroke} message", "-latex", self._pen(PENS[arrow.stroke]))
            tail, head = (_pair(end - centre) for end in route[[0, -1]])
            yield rf"\draw[{style}] ({name}.center) +{tail} -- +{head};"

    def _curve(self, route: Route, tail: Box, head: Box) -> str:
        """Return a route's controls. The outer two are relative, so they follow their nodes."""
        points = [self._at(point) for point in route[1:-1]]
        points[0], points[-1] = (
            f"+{_pair(route[1] - tail.centre)}",
            f"+{_pair(route[-2] - head.centre)}",
        )
        curves = (
            f".. controls {points[at]} and {points[at + 1]} .. {''.join(points[at + 2 : at + 3])}"
            for at in range(0, len(points), 3)
        )
        return " ".join(curves).rstrip()

    def _edge_options(self, edge: Edge) -> Iterator[str]:
        if edge.directed:
            gaps = (rf"shorten {end}=\fit*{length(GAP)}" for end in "<>")
            yield self._style("arc", "-latex", self._pen(Pen()), *gaps)
        else:
            yield self._style("link", self._pen(Pen()))
        if edge.stroke != "plain":
            glow = ""
            if edge.stroke == "active":
                glow = f"preaction={{-, draw={self.setter.colour('active_tint')}, {_width(11)}}}"
            yield self._style(f"{edge.stroke} edge", self._pen(PENS[edge.stroke]), glow)
        if edge.strength is not None:
            yield _width(width_for(edge.strength))
        if edge.dashed:
            yield "dashed"
        if edge.bidirected:
            yield "latex-latex"

    def _pen(self, pen: Pen) -> str:
        options = [f"color={self.setter.colour(pen.ink)}", _width(pen.width)]
        if pen.line != "solid":
            options.append(pen.line)
        return ", ".join([*options, "-|"] if pen.is_barred else options)

    def _captions(self, figure: Figure) -> Iterator[str]:
        for key, caption in (figure.diagram.captions | figure.surroundings).items():
            content, box, scale, corner = caption
            options = [self._style("note", self.setter.font(_NOTE), "inner sep=0pt")]
            if corner in _ANCHORS:
                options.append(f"anchor={_ANCHORS[corner]}")
            if abs(scale - 1) > 0.01:
                options.append(f"scale={scale:.2f}")
            place = self._at(box.centre + box.size / 2 * corner)
            if (owner := key.removeprefix("note_")) in figure.diagram.boxes:
                shift = _pair(box.centre - figure.diagram.boxes[owner].centre)
                place = f"([shift={{{shift}}}]{self.names[owner]}.center)"
            yield rf"\node[{', '.join(options)}] at {place} {{{self.setter.set(content, _NOTE)}}};"


def _width(points: float) -> str:
    return rf"line width=\fit*{length(points)}"


_ROUNDED = rf"rounded corners=\fit*{length(CORNER * 2 / 3)}"


def _outline(node: Node, box: Box, *, crowded: bool) -> str:
    """Return the options for a node's shape and size. A box grows to fit its text."""
    width, height = map(length, box.size)
    if node.shape in ("circle", "dot"):
        return f"circle, minimum size={width}, inner sep=0pt"
    stretch = f"inner sep=0pt, xscale={box.size[0] / box.size[1]:.2f}"
    if node.shape == "ellipse":
        return f"circle, minimum size={height}, {stretch}"
    if node.shape == "diamond":
        return f"minimum size={length(box.size[1] / math.sqrt(2))}, {stretch}, rotate=45"
    if node.kind == "factor":
        return f"minimum size={height}, inner sep=2pt"
    if node.kind == "table":
        return "inner sep=1pt"
    corners = "sharp corners" if node.shape == "square" else _ROUNDED
    if node.kind in ("clique", "separator"):
        return f"{corners}, minimum width={width}, minimum height={height}, inner sep=1pt"
    if node.kind == "card":
        return f"{corners}, inner sep=4pt"
    least = length(min(box.size[0], 43 if crowded else 104))
    # The depth keeps names with and without descenders on one baseline.
    text = "inner xsep=3pt, inner ysep=0pt, text height=1.6ex, text depth=0.2ex"
    return f"{corners}, minimum width={least}, minimum height={height}, {text}"


def _pair(point: Floats) -> str:
    """Return a point in centimetres."""
    x, y = (round(value / POINTS_IN_A_CM, 2) + 0.0 for value in point.tolist())
    return f"({x:g},{y:g})"


def _names_of(nodes: dict[str, Node]) -> dict[str, str]:
    """Name each node after its variable, as X-1-2 for X[1,2], or else by its id."""
    names: dict[str, str] = {}
    taken = set(nodes)
    for key, node in nodes.items():
        spelt = node.name.translate(str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789"))
        spelt = spelt.replace("φ", "phi").replace("τ", "tau")
        name = "-".join(re.findall("[A-Za-z0-9]+", spelt))[:40]
        names[key] = key if not name or name in taken else name
        taken.add(name)
    return names


def _ranges(numbers: Sequence[int]) -> str:
    """Return ascending numbers as an overlay specification.

    >>> _ranges([1, 2, 3, 5])
    '1-3,5'
    """
    runs = runs_of(numbers)
    return ",".join(f"{first}-{last}" if first < last else str(first) for first, last in runs)
