"""How each part that a node or an edge can play looks, in the names of the theme's colours."""

from typing import Literal, NamedTuple

from pgm.drawing.scenes.content import Swatch
from pgm.drawing.scenes.scene import Edge, Emphasis, Node, Stroke


class Paint(NamedTuple):
    """The colours of a node, and the width of its outline in points."""

    fill: str = "page"
    outline: str = "ink"
    text: str = "ink"
    width: float = 1.5
    dashed: bool = False


class Pen(NamedTuple):
    """The colour of an edge, its width in points, and the form of its line and its arrow."""

    ink: str = "edge"
    width: float = 1.9
    line: Literal["solid", "dashed", "dotted"] = "solid"
    is_barred: bool = False


PAINTS: dict[Emphasis, Paint] = {
    "plain": Paint(),
    "observed": Paint("observed"),
    "set": Paint("observed", width=3),
    "asked": Paint("accent", "accent", "page"),
    "focus": Paint("accent_tint", "accent", width=3),
    "active": Paint("active_tint", "active", width=3),
    "faint": Paint("page", "faint", "edge"),
    "gone": Paint("page", "faint", "faint", dashed=True),
}

DECISION = Paint("accent_tint", "accent", width=2)
SEPARATOR = Paint("panel", "secondary", width=1)
_ROOT_WIDTH = 3.6

PENS: dict[Stroke, Pen] = {
    "plain": Pen(),
    "faint": Pen("faint", 1.4),
    "active": Pen("active", 3.6),
    "opening": Pen("active", 2.4, "dotted"),
    "blocked": Pen("ink", 2.4, "dashed"),
    "cut": Pen("faint", line="dashed", is_barred=True),
    "married": Pen("accent", line="dashed"),
    "assumed": Pen("accent"),
    "causal": Pen("accent", 2.6),
    "needed": Pen("accent"),
    "fill-in": Pen("active", 3, "dotted"),
    "collect": Pen("active"),
    "distribute": Pen("accent", line="dashed"),
}

PLATE_OPACITY = 0.08
"""How much of the edges' colour fills a plate. Where plates overlap, it adds up."""


def paint_of(node: Node) -> Paint:
    """Return how a node is painted, given its kind, its emphasis and its style."""
    if node.kind == "factor" or node.shape == "dot":
        solid = {"active": "active", "faint": "faint", "asked": "accent"}.get(node.emphasis, "ink")
        return Paint(node.fill or solid, node.fill or solid, "page")
    if node.kind == "table":
        return Paint("panel")
    paint = PAINTS[node.emphasis]
    if node.is_decision and node.emphasis == "plain":
        paint = DECISION
    if node.kind == "separator" and node.emphasis == "plain":
        paint = SEPARATOR
    if node.is_root:
        paint = paint._replace(width=_ROOT_WIDTH)
    if node.kind == "card" and node.emphasis == "asked":  # A fill would hide its bars.
        paint = Paint(outline="accent", width=3)
    return paint._replace(fill=node.fill or paint.fill, dashed=node.dashed or paint.dashed)


def pen_of(edge: Edge) -> Pen:
    """Return how an edge is drawn, given its stroke, its strength and its style."""
    pen = PENS[edge.stroke]
    if edge.strength is not None:
        pen = pen._replace(width=width_for(edge.strength))
    return pen._replace(line="dashed") if edge.dashed else pen


def width_for(strength: float) -> float:
    """Return the width in points of an edge whose strength is from 0 to 1."""
    return round(0.4 + 4.6 * strength, 2)


def swatch(emphasis: Emphasis, *, is_round: bool) -> Swatch:
    """Return a sample of the nodes that have this emphasis."""
    paint, (width, height) = PAINTS[emphasis], (14, 14) if is_round else (20, 12)
    return Swatch(width, height, paint.fill, paint.outline, paint.width > 2, is_round)
