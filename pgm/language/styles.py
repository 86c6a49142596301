"""What `style` and `layout` can say about a node, an arc or a plate."""

from typing import Literal, NamedTuple

Shape = Literal["circle", "ellipse", "box", "diamond", "dot"]
Mark = Literal["exposure", "outcome", "adjusted"]
Side = Literal["left", "right"]

Cell = tuple[float, float]
"""A place on the grid of a layout: its column, and its row counted downwards."""

MAX_COORDINATE = 10_000
"""The furthest that a column or a row may be from 0."""


class Maths(NamedTuple):
    """A formula that has been checked, as it stands between the dollar signs."""

    source: str


class Label(NamedTuple):
    """Text and mathematics, side by side on one line."""

    pieces: tuple[str | Maths, ...]
    counters: tuple[tuple[str, int], ...] = ()
    """The counter and the value of each loop that the label is in, with the outermost first."""


class NodeStyle(NamedTuple):
    """How a variable is drawn. Whatever is None is left to the picture."""

    label: Label | None = None
    note: Label | None = None
    shape: Shape | None = None
    fill: str | None = None  # the name of a colour, or #RRGGBB
    observed: bool | None = None
    dashed: bool | None = None
    at: Cell | None = None
    mark: Mark | None = None  # its part in a study of some effect


class ArcStyle(NamedTuple):
    """How an arc is drawn. It bends to that side of someone who walks along it."""

    label: Label | None = None
    dashed: bool | None = None
    bend: Side | None = None

    def reversed(self) -> "ArcStyle":
        """Return the style that gives the same curve when it is walked from the other end."""
        if self.bend is None:
            return self
        return self._replace(bend="left" if self.bend == "right" else "right")


class Loop(NamedTuple):
    """A for loop as it was written, from which a plate is drawn."""

    counter: str
    indices: tuple[tuple[str, int], ...]
    """Each family that the counter indexes, with the position of that index, counted from 0."""
    label: Label | None = None


def colour_names() -> list[str]:
    """Return the names that CSS has for colours."""
    from PIL import ImageColor

    return list(ImageColor.colormap)


def colour_of(fill: str) -> str:
    """Return a fill that has been checked as #RRGGBB.

    >>> colour_of("gold"), colour_of("#ffcc00")
    ('#FFD700', '#FFCC00')
    """
    if fill.startswith("#"):
        return fill.upper()
    from PIL import ImageColor

    return "#{:02X}{:02X}{:02X}".format(*ImageColor.getrgb(fill))
