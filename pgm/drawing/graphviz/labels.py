"""Set content as Graphviz's HTML-like labels. Users' text enters them through `_escaped` alone."""

import html
import itertools
import math
import re
from collections.abc import Iterable, Iterator

from pgm.drawing.graphviz.formulas import room_for
from pgm.drawing.layout.figure import Sizes
from pgm.drawing.scenes.content import (
    BAR,
    Bar,
    Bars,
    Content,
    Formula,
    Grid,
    Patch,
    Row,
    Stack,
    Swatch,
    Text,
    Tile,
)
from pgm.drawing.scenes.themes import BOLD, ITALIC, REGULAR, Theme
from pgm.language.maths import as_text
from pgm.text.errors import printable

_FACES = {"regular": REGULAR, "bold": BOLD, "italic": ITALIC}


def inner_tables(content: Content) -> Iterator[Content]:
    """Yield the tables within some content, which Graphviz would stretch to fill their cells."""
    match content:
        case Row(parts) | Stack(parts):
            inside = parts
        case Patch(part):
            inside = (part,)
        case _:
            return
    for part in inside:
        if isinstance(part, Row | Stack | Patch | Grid):
            yield part
        yield from inner_tables(part)


class Labeller:
    """A writer of labels in one theme, at one scale. Tables that have a `fixed` size keep it."""

    def __init__(self, theme: Theme, scale: float = 1, fixed: Sizes | None = None) -> None:
        self.theme, self.scale, self.fixed = theme, scale, fixed or {}

    def label(self, content: Content, **alignment: object) -> str:
        """Return the label for some content. A table of fixed size must align itself."""
        size = {}
        if content in self.fixed:
            size = _fixed(*map(math.ceil, self.fixed[content])) | alignment
        match content:
            case Text():
                return self._text(content)
            case Formula():
                return _table([_row(self._cell(content))])
            case Grid():
                return _table(self._grid(content), **size)
            case Bars(bars, ink, height):
                return _table(self._bar_line(bar, ink, height) for bar in bars)
            case Swatch():
                return self._swatch(content)
            case Tile(symbol):
                side = self._length(24)
                square = self._cell(symbol, bgcolor=self.theme.ink, width=side, height=side)
                return _table([_row(square)])
            case Row():
                return _table([_row(*self._cells_of(content))], **size)
            case Stack(parts, gap, align):
                rows = (_row(self._cell(part, align=align)) for part in parts)
                between = _row(self._space(1, gap)) if gap else ""
                return _table([between.join(rows)], **size)
            case Patch(part, fill, padding):
                look = {"bgcolor": self.theme.colour(fill), "cellpadding": self._length(padding)}
                return _table([_row(self._cell(part))], style="rounded", **look, **size)

    def _length(self, points: float) -> int:
        """Scale a length. Graphviz takes only whole numbers."""
        return max(round(points * self.scale), 1)

    def _space(self, width: float, height: float, **attributes: object) -> str:
        """Return an empty cell of exactly that size."""
        return _cell("", cellpadding=0, **_fixed(*map(self._length, (width, height))), **attributes)

    def _text(self, text: Text) -> str:
        """Return text in a font. The face gives the weight, since <b> would shift the baseline."""
        size, colour = round(text.size * self.scale, 2), self.theme.colour(text.ink)
        lowered = f'<font point-size="{0.85 * size:.2f}"><sub>{{}}</sub></font>'
        runs = (lowered.format(_escaped(run)) if low else _escaped(run) for run, low in text.runs)
        font = f'point-size="{size:g}" color="{colour}" face="{_FACES[text.face]}"'
        return f"<font {font}>{''.join(runs) or ' '}</font>"

    def _cell(self, content: Content, **attributes: object) -> str:
        """Return a cell. That of a formula holds plain text, and has the source as its title."""
        if not isinstance(content, Formula):
            alignment = {name: way for name, way in attributes.items() if "align" in name}
            return _cell(self.label(content, **alignment), **attributes)
        width, height = room_for(content.maths, round(content.size * self.scale, 2))
        stand_in = self._text(Text(as_text(content.maths), content.size, content.ink, "italic"))
        source = f"${_escaped(content.maths.source)}$"
        return _cell(stand_in, title=source, **attributes | {"width": width, "height": height})

    def _cells_of(self, row: Row) -> Iterator[str]:
        for number, part in enumerate(row.parts):
            if number and row.gap:
                yield self._space(row.gap, 1)
            if row.align == "spread":
                yield self._cell(part, align="right" if number else "left")
            else:
                yield self._cell(part, **({"valign": "top"} if row.align == "top" else {}))

    def _grid(self, grid: Grid) -> Iterator[str]:
        """Yield the rows of a table. Its rule is one cell, since <hr/> breaks at each column."""
        least = {"width": self._length(16), "height": self._length(17)}
        for line in (grid.heads, *grid.rows):
            yield _row(self._space(10, 1).join(self._cell(text, **least) for text in line))
            if line is grid.heads:
                span = 2 * len(line) - 1
                yield _row(_cell("", colspan=span, height=1, bgcolor=self.theme.faint))

    def _bar_line(self, bar: Bar, ink: str, height: int) -> str:
        return _row(
            self._cell(bar.state, align="left", height=height),
            self._space(6, 1),
            _cell(self._bar(bar, self.theme.colour(ink)), width=BAR),
            self._space(6, 1),
            self._cell(bar.figure, align="right", width=34),
        )

    def _bar(self, bar: Bar, colour: str) -> str:
        """Return one bar as three rows of blocks. Only the tick shows in the outer two."""
        filled = max(round(bar.probability * BAR), 1) if bar.probability > 0 else 0
        tick = range(0)
        if bar.prior is not None:
            start = min(max(round(bar.prior * BAR) - 1, 0), BAR - 2)
            tick = range(start, start + 2)
        outer, middle, theme = [], [], self.theme
        runs = itertools.groupby((x in tick, x < filled) for x in range(BAR))
        for (is_tick, is_filled), run in runs:
            width = len(list(run))
            if is_tick:
                outer.append(self._space(width, 3, bgcolor=theme.ink))
                middle.append(self._space(width, 10, bgcolor=theme.ink))
            else:
                outer.append(self._space(width, 3))
                middle.append(self._space(width, 10, bgcolor=colour if is_filled else theme.track))
        return _table([_row(*outer), _row(*middle), _row(*outer)], **_fixed(BAR, 16))

    def _swatch(self, swatch: Swatch) -> str:
        """Return a block of colour. Tables cannot be round, so a round one has rounded corners."""
        if swatch.is_round and not swatch.outline:
            return self._text(Text("•", 2.5 * swatch.width, swatch.fill))
        if swatch.is_diamond:
            return self._text(Text("◇", 1.25 * swatch.width, swatch.outline or swatch.fill))
        if swatch.is_dashed:
            return self._dashed_box(swatch)
        look: dict[str, object] = {"bgcolor": self.theme.colour(swatch.fill)}
        if swatch.outline:
            look |= {
                "border": 2 if swatch.is_bold else 1,
                "color": self.theme.colour(swatch.outline),
            }
        if swatch.is_round:
            look["style"] = "rounded"
        size = _fixed(self._length(swatch.width), self._length(swatch.height))
        return _table([_row(_cell("", border=0, **_fixed(1, 1)))], **look, **size)

    def _dashed_box(self, swatch: Swatch) -> str:
        """Return an outline made of cells. For a dashed table, Graphviz writes garbage as JSON."""
        ink = {"bgcolor": self.theme.colour(swatch.outline or swatch.fill)}
        across, down = (swatch.width - 2) / 5, (swatch.height - 2) / 3
        widths, heights = [1, *[across] * 5, 1], [1, *[down] * 3, 1]
        pattern = ["xx x xx", "x     x", "       ", "x     x", "xx x xx"]
        rows = []
        for line, height in zip(pattern, heights, strict=True):
            cells = zip(line, widths, strict=True)
            rows.append(
                _row(*(self._space(w, height, **(ink if c == "x" else {})) for c, w in cells))
            )
        return _table(rows)


def _escaped(words: str) -> str:
    safe = html.escape(printable(words)).replace("\\", "\\\\")
    safe = re.sub("[\ud800-\udfff\ufffe\uffff]", "\ufffd", safe)
    return safe.replace("]", "&#93;")  # Graphviz hands "]]" to its XML parser as the end of CDATA


def _attributes(given: dict[str, object]) -> str:
    return "".join(f' {key}="{value}"' for key, value in given.items())


def _cell(content: str, /, **attributes: object) -> str:
    return f"<td{_attributes(attributes)}>{content}</td>"


def _fixed(width: int, height: int) -> dict[str, object]:
    """Return the attributes of a cell or table that is not stretched to fit its neighbours."""
    return {"width": width, "height": height, "fixedsize": "true"}


def _row(*cells: str) -> str:
    return f"<tr>{''.join(cells)}</tr>"


def _table(rows: Iterable[str], **attributes: object) -> str:
    """Return a table of rows, with no border or spacing unless the attributes ask for them."""
    plain: dict[str, object] = {"border": 0, "cellspacing": 0, "cellpadding": 0}
    return f"<table{_attributes(plain | attributes)}>{''.join(rows)}</table>"
