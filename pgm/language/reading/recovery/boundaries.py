"""Tell where a statement ends that cannot be parsed, and where the next one begins.

Line breaks carry no meaning in the grammar, but people do begin a statement on a new line, and
indent what goes on from the line before.
"""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import islice

from lark import Token

from pgm.language.reading.unreserved import OPENERS
from pgm.text.errors import Place, Source

END = "$END"
"""The type of the token after the last."""

_LOOKAHEAD = 200
"""The most tokens of a line that are looked at, to tell whether it is a row."""
_GOES_ON = {",", "(", "[", "|", "=", ":", "+", "-", "*", "/", "->", "<-", "and", "or", "xor"}
"""A line that ends in one of these, or begins with one, is joined to its neighbour."""
_CLOSERS = {")", "]", "}"}


class Tokens:
    """The tokens of a source, which are cut only as far as they are asked for."""

    def __init__(self, stream: Iterator[Token], source: Source) -> None:
        self._stream, self._source = stream, source
        self._cut: list[Token] = []

    def __getitem__(self, at: int) -> Token:
        if at >= len(self._cut):
            self._cut += islice(self._stream, at + _LOOKAHEAD - len(self._cut))
        if at < len(self._cut):
            return self._cut[at]
        end = self._cut[-1].end_pos if self._cut else 0
        return Token(END, "", end, end_pos=end)

    def between(self, first: int, end: int) -> list[Token]:
        """Return the tokens from `first` up to `end`, or as many of them as there are."""
        self[end]
        return self._cut[first:end]

    def index(self, offset: int) -> int:
        """Return the index of the first token that begins at this offset or later."""
        beyond = 1
        while self.start(beyond) < offset and self[beyond].type != END:
            beyond *= 2
        return bisect_left(self._cut, offset, key=lambda token: token.start_pos or 0)

    def start(self, at: int) -> int:
        return self[at].start_pos or 0

    def place(self, at: int) -> Place:
        return Place(self._source, self.start(at))

    def gap(self, at: int) -> str:
        """Return the spaces and comments before a token."""
        return self._source.text[self[at - 1].end_pos if at else 0 : self.start(at)]

    def begins_a_line(self, at: int) -> bool:
        return at == 0 or "\n" in self.gap(at)

    def opens_a_statement(self, at: int) -> bool:
        """Say whether a word such as var stands here, and apart from what comes before it."""
        if self[at].type not in OPENERS:
            return False
        return (
            self.begins_a_line(at) or self[at - 1] == ";" or self.gap(at).startswith(("  ", "\t"))
        )

    def closes_a_loop(self, at: int, line: int) -> bool:
        """Say whether this brace stands where one would that closes a loop from the given line."""
        is_last = self.begins_a_line(at + 1) or self[at + 1].type in {*OPENERS, END, "RBRACE"}
        return self.begins_a_line(at) or (is_last and self.place(at).line == line)

    def defines_a_parameter(self, at: int) -> bool:
        """Say whether a line such as p = 0.1 begins here, and not a row such as T = 0.1."""
        is_equated = self[at].type == "NAME" and self[at + 1] == "=" and self[at].strip("TF") != ""
        return is_equated and self.begins_a_line(at) and ":" not in self._line_from(at)

    def begins_afresh(self, at: int, statement: int) -> bool:
        """Say whether a line begins here that is no part of the one at the index `statement`."""
        if not self.begins_a_line(at) or self[at] in _CLOSERS:
            return False
        is_comment = self[at] == "/" and self[at + 1] in ("/", "*")
        if not is_comment and (self[at - 1] in _GOES_ON or self[at] in _GOES_ON):
            return False
        return self.place(at).column <= self.place(statement).column and not self._is_row(at)

    def _is_row(self, at: int) -> bool:
        """Say whether this line looks like a table's row, with or without its colon."""
        line = self._line_from(at)
        if line[0] in ("/", "%"):  # These begin the comments of other languages.
            return False
        if [token.type for token in line[:2]] == ["NAME", "NAME"] and (
            line[0] == "let" or "=" in line[2:3]
        ):  # This is a faulty statement, such as let p 0.2 or tabel S = T: 0.1.
            return False
        has_numbers = any(token.type in ("NUMBER", "NUMBERS", "ANGLED") for token in line)
        return ":" in line or (has_numbers and "(" not in line[1:2] and "~" not in line)

    def _line_from(self, at: int) -> list[Token]:
        later = range(at + 1, at + _LOOKAHEAD)
        ends = (each for each in later if self.begins_a_line(each) or self[each].type == END)
        return self.between(at, next(ends, later.stop))


def nesting(token: Token) -> int:
    """Return 1 for a token that opens a bracket of any kind, -1 for one that closes it, or 0."""
    if token.type in ("STRING", "MATHS"):
        return 0
    return token.endswith(("(", "[", "{")) - (token in _CLOSERS)


def braces(tokens: list[Token]) -> int:
    """Return how many more braces these tokens open than they close."""
    return tokens.count("{") - tokens.count("}")  # type: ignore[arg-type]
