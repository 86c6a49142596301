"""Find a place of a source in the text as the user has it, and the other way round.

Reading drops a byte order mark, unifies the ends of lines and joins accents to their letters, so
the same place has another offset in a file or an editor.
"""

import re
from bisect import bisect_right
from collections import Counter
from functools import cached_property

from pgm.text.edits import Edit
from pgm.text.errors import Place, Source, composed

_LINE_END = re.compile(r"\r\n|\r|\n")
_MARK = "\ufeff"


class Original:
    r"""A `text` as the user has it, and the `source` that reading makes of it.

    >>> original = Original("var A\r\nvar Cafe\u0301, B")
    >>> original.source.text.index("B"), original.offset(16), original.text.index("B")
    (16, 18, 18)
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.source = Source(_LINE_END.sub("\n", text.removeprefix(_MARK)))

    @cached_property
    def line_starts(self) -> list[int]:
        """The offset at which each line of the text begins."""
        return [0, *(found.end() for found in _LINE_END.finditer(self.text))]

    @cached_property
    def usual_line_end(self) -> str:
        [(line_end, _)] = Counter(_LINE_END.findall(self.text)).most_common(1) or [("\n", 0)]
        return line_end

    def line(self, row: int) -> str:
        """Return the line with this index, without its end."""
        start, *end = self.line_starts[row : row + 2]
        return self.text[start : end[0] if end else None].rstrip("\r\n")

    def row_and_column(self, offset: int) -> tuple[int, int]:
        """Return where an offset of the source lies in the text. Both numbers count from 0."""
        place = Place(self.source, offset)
        row, column = place.line - 1, place.column - 1
        mark = self._marks_in(row)
        line = self.line(row)[mark:]
        if composed(line) != line:
            lengths = range(len(line) + 1)
            column = bisect_right(lengths, column, key=lambda n: len(composed(line[:n]))) - 1
        return row, mark + column

    def offset(self, offset: int) -> int:
        """Return the offset in the text of an offset of the source."""
        row, column = self.row_and_column(offset)
        return self.line_starts[row] + column

    def offset_in_source(self, row: int, column: int) -> int:
        """Return the offset in the source of a row and a column of the text."""
        before = self.line(row)[self._marks_in(row) : column]
        return self.source.line_starts[row] + len(composed(before))

    def edit(self, edit: Edit) -> Edit:
        """Return an edit of the source as one of the text."""
        text = edit.text.replace("\n", self.usual_line_end)
        return Edit(self.offset(edit.start), self.offset(edit.end), text)

    def _marks_in(self, row: int) -> int:
        """Return how many byte order marks reading drops from the start of this line."""
        return int(row == 0 and self.text.startswith(_MARK))
