"""What a node, a note or a panel holds, as plain data that any renderer can set.

An `ink` or a `fill` is the name of one of the theme's colours, or else a colour as #RRGGBB. Sizes
and gaps are in points.
"""

import re
from dataclasses import dataclass
from typing import Literal, TypeAlias

from pgm.drawing.scenes.themes import BODY
from pgm.language.styles import Label, Maths

Face = Literal["regular", "bold", "italic"]

_INDEX = re.compile(r"(?<=\w)\[(-?[0-9]+(?:,-?[0-9]+)*)\]")


@dataclass(frozen=True)
class Text:
    """Words on one line. Unless they are `verbatim`, the index of X[3] is set as a subscript."""

    words: str
    size: float = BODY
    ink: str = "ink"
    face: Face = "regular"
    subscript: str = ""
    verbatim: bool = False

    @property
    def runs(self) -> list[tuple[str, bool]]:
        """The pieces of the text, each with whether it is a subscript.

        >>> Text("P(X[1])").runs
        [('P(X', False), ('1', True), (')', False)]
        """
        pieces = [self.words] if self.verbatim else _INDEX.split(self.words)
        pieces.append(self.subscript)
        pieces[1::2] = [index.replace("-", "−") for index in pieces[1::2]]
        return [(piece, number % 2 == 1) for number, piece in enumerate(pieces) if piece]


@dataclass(frozen=True)
class Formula:
    """Mathematics on one line."""

    maths: Maths
    size: float = BODY
    ink: str = "ink"


@dataclass(frozen=True)
class Grid:
    """A table, with a rule under its first row."""

    heads: tuple["Content", ...]
    rows: tuple[tuple["Content", ...], ...]


@dataclass(frozen=True)
class Bar:
    """The probability of one state, with its prior if that is to be ticked."""

    state: Text
    figure: Text
    probability: float
    prior: float | None


@dataclass(frozen=True)
class Bars:
    """A bar for each of some states."""

    bars: tuple[Bar, ...]
    ink: str
    row_height: int = 18


@dataclass(frozen=True)
class Swatch:
    """A sample of a colour, for a key."""

    width: int
    height: int
    fill: str
    outline: str | None = None
    is_bold: bool = False
    is_round: bool = False
    is_dashed: bool = False
    is_diamond: bool = False


@dataclass(frozen=True)
class Tile:
    """A factor's symbol on a dark square, for a key."""

    symbol: Text


@dataclass(frozen=True)
class Row:
    """Parts side by side. If they are `spread`, the first and the last go to the far ends."""

    parts: tuple["Content", ...]
    gap: int = 0
    align: Literal["middle", "top", "spread"] = "middle"


@dataclass(frozen=True)
class Stack:
    """Parts one above another."""

    parts: tuple["Content", ...]
    gap: int = 0
    align: Literal["center", "left"] = "center"


@dataclass(frozen=True)
class Patch:
    """A part on a patch of colour."""

    part: "Content"
    fill: str = "panel"
    padding: int = 6


Content: TypeAlias = Text | Formula | Grid | Bars | Swatch | Tile | Row | Stack | Patch

BAR = 72
"""The length of the bar for a probability of 1."""


def stack(*parts: Content | None, gap: int = 0, left: bool = False) -> Content:
    """Put the parts that are not None one above another."""
    present = tuple(part for part in parts if part is not None)
    return present[0] if len(present) == 1 else Stack(present, gap, "left" if left else "center")


def content_of(label: Label, size: float, ink: str, face: Face = "regular") -> Content | None:
    """Return what shows a label, or None if it is empty."""
    parts = tuple(
        Formula(piece, size, ink)
        if isinstance(piece, Maths)
        else Text(piece, size, ink, face, verbatim=True)
        for piece in label.pieces
        if piece != ""
    )
    if len(parts) > 1:
        return Row(parts)
    return parts[0] if parts else None
