"""Turn offsets of a source into an editor's lines and characters, and back."""

from typing import NamedTuple, TypeAlias

from pgm.text.originals import Original

Position: TypeAlias = tuple[int, int]
"""A line, and the number of code units before the position in that line. Both count from 0."""
Span: TypeAlias = tuple[Position, Position]

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
"""For each of the protocol's encodings, Python's name for it and the bytes in a code unit."""


class Document(NamedTuple):
    """A text as the editor has it, and the `encoding` in whose code units the editor counts."""

    text: str
    encoding: str = "utf-16"


class Positions(Original):
    r"""A document, with the source that is read from it.

    >>> Positions(Document("var A\r\nvar 𝑋, B")).position(13)
    (1, 8)
    """

    def __init__(self, document: Document) -> None:
        super().__init__(document.text)
        self._codec, self._unit = _CODECS[document.encoding]

    def position(self, offset: int) -> Position:
        row, column = self.row_and_column(offset)
        return row, len(self._encoded(self.line(row)[:column])) // self._unit

    def span(self, start: int, end: int) -> Span:
        return self.position(start), self.position(end)

    def offset_at(self, position: Position) -> int:
        """Return the offset in the source. A position past the end of its line is that end."""
        row, units = position
        if row >= len(self.line_starts):
            return len(self.source.text)
        before = self._encoded(self.line(row))[: units * self._unit]
        return self.offset_in_source(row, len(before.decode(self._codec, "ignore")))

    def _encoded(self, text: str) -> bytes:
        return text.encode(self._codec, "replace")  # Half of a surrogate pair is one unit.
