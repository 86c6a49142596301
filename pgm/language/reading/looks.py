"""Read what a model's text says about its pictures: its styles, its layouts and its loops."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any, get_args

from lark import Tree

from pgm.language.names import did_you_mean, quote, unquoted
from pgm.language.reading.rows import RowReader
from pgm.language.reading.terms import MAX_NESTING, Numbers
from pgm.language.reading.trees import Node, kind, parts
from pgm.language.styles import (
    MAX_COORDINATE,
    ArcStyle,
    Cell,
    Label,
    Loop,
    Mark,
    Maths,
    NodeStyle,
    Shape,
    Side,
    colour_names,
)
from pgm.language.syntax import ArcLook, Look, NodeLook, Word
from pgm.text.edits import Hint
from pgm.text.errors import Error, Place, Source, listing, nearest, printable, warn

PROPERTIES = {"a node": NodeStyle._fields, "an arc": ArcStyle._fields, "a plate": ("label",)}
"""The properties that a style may give to each kind of thing."""
CHOICES: dict[str, Sequence[str]] = {
    "shape": get_args(Shape),
    "bend": get_args(Side),
    "observed": ("true", "false"),
    "dashed": ("true", "false"),
    "mark": get_args(Mark),
}
"""The values of each property that has only a few."""

# These are the words that other tools have for our properties and values.
_ELSEWHERE = {
    **dict.fromkeys(["color", "colour", "fillcolor", "background"], "fill"),
    **dict.fromkeys(["pos", "position", "x", "y"], "at"),
    **dict.fromkeys(["square", "rectangle", "rect"], "box"),
    **dict.fromkeys(["text", "name", "title"], "label"),
    "shaded": "observed", "dotted": "dashed", "oval": "ellipse", "point": "dot",
    "none": "white", "transparent": "white",
    "yes": "true", "t": "true", "no": "false", "f": "false",
}  # fmt: skip
_TOO_FAR = f"a column or a row must lie between -{MAX_COORDINATE:,} and {MAX_COORDINATE:,}."


class LooksReader(RowReader):
    """A reader of style and layout statements. Each method is named after its grammar rule."""

    def __init__(self, source: Source, parameters: Numbers) -> None:
        super().__init__(source, parameters)
        self.loop_of: dict[str, Place] = {}
        """Where each counter was last introduced, which tells its loop from any other."""
        self._plate_labels: dict[Place, Label] = {}

    def loops_in(self, block: Node, depth: int = 0) -> Iterator[Loop]:
        """Yield the loops in the order in which they open, once the block has been read."""
        for statement in parts(block):
            if kind(statement) == "for" and depth < MAX_NESTING:
                counter, _, _, body = parts(statement)
                indices = tuple(dict.fromkeys(self._indexed_by(str(counter), body)))
                yield Loop(str(counter), indices, self._plate_labels.get(self.place(counter)))
                yield from self.loops_in(body, depth + 1)

    def _layout(self, _: Node, *rows: Node) -> Iterator[Look]:
        seen: set[str] = set()
        for row, cells in enumerate(map(parts, rows)):
            names: list[Word | None] = []
            for cell in cells:
                names += self.names(cell) if kind(cell) == "name" else [None]
            self._doubt_line_breaks(cells)
            for column, name in enumerate(names):
                if name is None:
                    continue
                if name.text in seen:
                    message = f"{quote(name.text)} is in this layout twice. Keep one."
                    raise Error(message, name.place)
                if max(column, row) > MAX_COORDINATE:
                    raise Error(f"this layout is too large: {_TOO_FAR}", name.place)
                seen.add(name.text)
                yield NodeLook(name, NodeStyle(at=(float(column), float(row))))

    def _doubt_line_breaks(self, cells: list[Node]) -> None:
        """Warn of a row that runs over several lines, which is likely to lack a semicolon."""
        for before, after in itertools.pairwise(map(self.place, cells)):
            if before.line != after.line:
                message = "this row of the layout goes on in the next line. To end it, add ;"
                warn(f"{message} after its last cell.", before)
                return

    def _style(self, _: Node, *nodes: Node) -> Iterator[Look]:
        *targets, properties = nodes
        chains = [parts(target) for target in targets]
        if any(len(chain) > 1 for chain in chains):
            style = ArcStyle(**self._properties(properties, "an arc"))
            for chain in chains:
                yield from self._arc_looks(chain, style)
            return
        for [name] in chains:
            base, *subscripts = parts(name)
            if not subscripts and kind(base) != "STRING" and base in self.counters:
                if label := self._properties(properties, "a plate").get("label"):
                    self._plate_labels[self.loop_of[str(base)]] = Label(label.pieces)
            else:
                node_style = NodeStyle(**self._properties(properties, "a node"))
                yield from (NodeLook(word, node_style) for word in self.names(name))

    def _arc_looks(self, chain: list[Node], style: ArcStyle) -> Iterator[ArcLook]:
        if len(chain) == 1:
            message = "a style is for nodes or for arcs. Give each arc both ends: A -> C, B -> C."
            raise Error(message, self.place(chain[0]))
        for tail, head, arrow in self.links(chain):
            if arrow == "bidirected":
                message = "an arc <-> takes no style. To style the common cause, give it a name:"
                raise Error(f"{message} latent U, with an arc to each end.", tail.place)
            yield ArcLook(tail, head, style, directed=arrow != "undirected")

    def _properties(self, node: Node, owner: str) -> dict[str, Any]:
        """Read the properties in braces, which must be ones that this kind of thing has."""
        values: dict[str, Any] = {}
        for key, value in map(parts, parts(node)):
            name = str(key)
            if name not in PROPERTIES[owner]:
                raise Error(_no_property(name, owner, self.place(key)), self.place(key))
            if name in values:
                raise Error(f"{name} is given twice in this style. Keep one.", self.place(key))
            match name:
                case "label" | "note":
                    values[name] = self._label(name, value)
                case "at":
                    values[name] = self._cell(value)
                case "fill":
                    values[name] = self._colour(value)
                case _:
                    choice = self._choice(name, value)
                    values[name] = {"true": True, "false": False}.get(choice, choice)
        return values

    def _label(self, name: str, node: Node) -> Label:
        """Read quoted text and mathematics, side by side."""
        if kind(node) != "text":
            example = self._spelling(node) or "text"
            message = f'a {name} is text in quotes, or mathematics: "{example}" or ${example}$.'
            raise Error(message, self.place(node))
        pieces: list[str | Maths] = []
        for piece in parts(node):
            place, text = self.place(piece), str(piece)
            if kind(piece) == "MATHS":
                from pgm.language.maths import read_maths  # Few models need its grammar.

                pieces.append(read_maths(text[1:-1], Place(self.source, place.offset + 1)))
            elif printable(text) != text:
                raise Error(f"this {name} has a control character in it. Remove that.", place)
            elif text != '""':
                pieces.append(unquoted(text))
        return Label(tuple(pieces), tuple(self.counters.items()))

    def _spelling(self, node: Node) -> str:
        """Return a value that is one word, with or without quotes. For any other, return ""."""
        if kind(node) == "text":
            return unquoted(str(parts(node)[0])) if len(parts(node)) == 1 else ""
        return "" if kind(node) == "point" else self.word(node).text

    def _choice(self, name: str, node: Node) -> str:
        if (word := self._spelling(node)) in CHOICES[name]:
            return word
        given = f", not {word}" if word else ""
        mend = _suggestion(word, CHOICES[name], self.place(node))
        message = f"{name} is {listing(CHOICES[name], 'or')}{given}.{mend}"
        raise Error(Hint(message, mend), self.place(node))

    def _colour(self, node: Node) -> str:
        word = self._spelling(node)
        if re.fullmatch("#[0-9A-Fa-f]{6}", word):
            return word
        if word.lower() in (names := colour_names()):
            return word.lower()
        mend = ' Give a name from CSS, such as gold, or "#RRGGBB".'
        if re.fullmatch("#[0-9A-Fa-f]{3}", word):
            mend = f' Write all six digits: "#{"".join(digit * 2 for digit in word[1:])}".'
        elif re.fullmatch("[0-9A-Fa-f]{6}", word):
            meant = did_you_mean(f'"#{word}"', word, self.place(node))
            mend = Hint(f" {meant}", meant)
        else:
            mend = _suggestion(word, names, self.place(node)) or mend
        raise Error(Hint(f"{word or 'this'} is not a colour.{mend}", mend), self.place(node))

    def _cell(self, node: Node) -> Cell:
        if kind(node) != "point":
            raise Error("a place is written at: (column, row).", self.place(node))
        column, row = map(self._coordinate, parts(node))
        return column, row

    def _coordinate(self, node: Node) -> float:
        """Work out a column or a row exactly, so that equal places compare equal."""
        clock, self.clock = self.clock, None  # A place may depend on the step, as no table may.
        try:
            total = self.constant(node, "a column or a row")
        finally:
            self.clock = clock
        if abs(total) > MAX_COORDINATE:
            raise Error(f"this is too far away: {_TOO_FAR}", self.place(node))
        return float(total)

    def _indexed_by(self, counter: str, body: Node) -> Iterator[tuple[str, int]]:
        """Yield each family and position whose index is the counter, give or take a number."""
        waiting = [body]
        while waiting:
            node = waiting.pop()
            if kind(node) == "name":
                base, *subscripts = parts(node)
                for position, index in enumerate(subscripts):
                    form = None if kind(index) == "range" else self.linear(index)
                    if form and form.multiples == {counter: 1}:
                        yield unquoted(str(base)), position
            elif isinstance(node, Tree) and node.data not in ("states", "rows", "list", "let"):
                waiting += reversed(node.children)  # Those others name states and numbers.


def _no_property(name: str, owner: str, place: Place) -> str:
    """Return the message for a property that this kind of thing does not have."""
    known = PROPERTIES[owner]
    if owner == "a plate":
        return f"a plate has only a label, and no {name}. For a variable, put its name in quotes."
    if owner == "a node" and name in PROPERTIES["an arc"]:
        return f"{name} is for an arc, not a node. Name the arc: style A -> B {{ … }}."
    if name in PROPERTIES["a node"]:
        return f"{name} is for a node, not an arc. An arc has {listing(known)}."
    mend = _suggestion(name, known, place)
    return Hint(f"{owner} has no property {name}.{mend} It has {listing(known)}.", mend)


def _suggestion(word: str, known: Sequence[str], place: Place) -> str:
    """Return a sentence that offers the likeliest of the known words, or else nothing."""
    synonym = _ELSEWHERE.get(word.lower())
    guess = synonym if synonym in known else nearest(word, known)
    meant = did_you_mean(guess, word, place) if guess else ""
    return meant and Hint(f" {meant}", meant)
