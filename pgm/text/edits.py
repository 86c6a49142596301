"""Edits to a text, and hints that carry the edits which they describe."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple


class Edit(NamedTuple):
    """New `text` for the characters from `start` up to `end`."""

    start: int
    end: int
    text: str


def applied(text: str, edits: Iterable[Edit], start: int = 0, end: int | None = None) -> str:
    """Return the text, or a part of it, with the edits made. They must be in order.

    >>> applied("P(A) = 0.5  # a coin", [Edit(7, 10, "1/3")])
    'P(A) = 1/3  # a coin'
    """
    pieces: list[str] = []
    for edit in edits:
        pieces += text[start : max(start, edit.start)], edit.text
        start = max(start, edit.end)
    return "".join([*pieces, text[start:end]])


class Mend(NamedTuple):
    """One way to remove a fault: a `title` for a menu, and the edits to its source, in order."""

    title: str
    edits: tuple[Edit, ...]


class Hint(str):
    """Words about a fault, together with the `mends` that they describe.

    A hint that is made from others has all their mends. To a reader it is only text.

    >>> guess = Hint("Did you mean Rains?", Mend("Write Rains", (Edit(8, 13, "Rains"),)))
    >>> Hint(f"no variable named Rians. {guess}", guess).mends
    (Mend(title='Write Rains', edits=(Edit(start=8, end=13, text='Rains'),)),)
    """

    mends: Sequence[Mend]

    def __new__(cls, words: str, *parts: "Mend | str") -> "Hint":
        hint = super().__new__(cls, words)
        hint.mends = tuple(
            mend
            for part in parts
            for mend in ([part] if isinstance(part, Mend) else mends_in(part))
        )
        return hint

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)  # A stored error keeps only its words.


def mends_in(words: object) -> Sequence[Mend]:
    """Return the mends that some words carry, which are none unless they are a `Hint`."""
    return words.mends if isinstance(words, Hint) else ()


def replacement(start: int, end: int, text: str) -> Mend:
    """Return the mend that writes this text in place of the characters from `start` up to `end`."""
    return Mend(f"Write {text}", (Edit(start, end, text),))
