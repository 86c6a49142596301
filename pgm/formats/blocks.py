"""Read named blocks of fields, of which Hugin's and Netica's files are both made."""

import re
from collections.abc import Iterator
from typing import Any

from pgm.language.numbers import read_floats
from pgm.language.reading.parse import parse_format
from pgm.language.syntax import Word
from pgm.text.errors import Error, Place, Source
from pgm_solvers.ir.arithmetic import Array

_WORDING = {"SEMICOLON": "';'", "EQUAL": "'='", "LBRACE": "'{'", "RBRACE": "'}'", "NAME": "a name"}
_WORD = re.compile(r"[(\[][-+.\w]++;[-+.\w]++[)\[\]]|[^\s,()|]+|\|")
"""A range such as [0;1.5[, any other word, or the bar of a scope."""
_COMMENT = re.compile(r"(?:%|//)[^\n]*|/\*(?s:.*?)\*/")
_ESCAPE = re.compile(r'\\(["\\])|\\\n\s*')
"""An escaped character, or the backslash with which Netica continues a string on the next line."""


class Block:
    """A block of the form `head (scope) { field = value; … }`, which may hold other blocks."""

    def __init__(self, source: Source, tree: Any) -> None:
        self.source = source
        head, *self._parts = tree.children
        self.head = [
            word for token in head.children if token.type != "SCOPE" for word in self._words(token)
        ]
        """The words before the brackets."""
        self.scope = [
            word for token in head.children if token.type == "SCOPE" for word in self._words(token)
        ]
        """The words within the brackets."""
        self.kind = self.head[0].text.lower()
        self.fields: dict[str, list[Any]] = {}
        """The name and then the value's pieces, for each time that a field is given."""
        for part in self._parts:
            if part.data == "field":
                self.fields.setdefault(part.children[0].lower(), []).append(part.children)

    @staticmethod
    def all_in(source: Source, form: str) -> list["Block"]:
        """Parse a file in the format `form`, and return its outermost blocks."""
        trees = parse_format(source, form, ("blocks", form.lower()), _WORDING).children
        return [Block(source, tree) for tree in trees]

    def blocks(self) -> list["Block"]:
        """Return the blocks that lie directly within this one."""
        return [Block(self.source, part) for part in self._parts if part.data == "block"]

    def place(self, field: str) -> Place:
        """Return the place where the field is last given."""
        return Place(self.source, self.fields[field][-1][0].start_pos)

    def words(self, field: str) -> list[Word]:
        """Return the field's words, without the brackets and commas; none if it is absent."""
        return [word for token in self._value(field) for word in self._words(token)]

    def text(self, field: str) -> str:
        return " ".join(word.text for word in self.words(field))

    def flat(self, field: str) -> str:
        """Return the field's value as one text, with spaces for its brackets."""
        return " ".join(self._value(field)).replace("(", " ").replace(")", " ")

    def remark(self, field: str) -> str:
        """Return the value of a field that the model can do without, or "" if it is faulty."""
        try:
            return self.flat(field)
        except Error:
            return ""

    def numbers(self, field: str) -> Array:
        """Return the field's numbers as a flat array, however they are bracketed."""
        return read_floats(self.flat(field), self.place(field))

    def _value(self, field: str) -> list[Any]:
        """Return the tokens of a field's value, and refuse one that is repeated or not plain."""
        if field not in self.fields:
            return []
        (_, *pieces), *repeats = self.fields[field]
        if repeats or not all(isinstance(piece, str) for piece in pieces):
            raise Error(f"{field} must be given once, as a plain value.", self.place(field))
        return list(pieces)

    def _words(self, token: Any) -> Iterator[Word]:
        if token.type == "STRING":
            text = _ESCAPE.sub(r"\1", token[1:-1]) if "\\" in token else token[1:-1]
            yield Word(text, Place(self.source, token.start_pos))
            return
        text = token
        if token.type == "SCOPE":  # Comments become spaces, so that every word keeps its place.
            text = _COMMENT.sub(lambda found: " " * len(found[0]), token)
        for found in _WORD.finditer(text):
            yield Word(found[0], Place(self.source, token.start_pos + found.start()))
