"""Errors about the user's input, and the places in it that they point to."""

from __future__ import annotations

import re
import unicodedata
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

from pgm.text.edits import mends_in
from pgm.text.symbols import printing

_CONTROL = "[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]"
_CONTROL_IN_A_LINE = rf"{_CONTROL}(?<!\n)(?<!\r(?=\n))"
_EXCERPT_REACH = 60
"""The most characters that an excerpt shows on either side of its caret."""
WORD = (
    r'"(?:[^"\\\n]|\\.)*+"|[“”„][^“”"\n]*+[“”"]'
    r"|[\w\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0eff]++"
)
"""The pattern of a word, or of a name in quotes."""
_PIECE = (
    r"[-+]?(?:\.?[0-9](?:[eE][-+]|\w|[./](?=[0-9]))*+)%?"
    rf"|(?:P|p|Pr)\(|(?:{WORD})(?:\[[^][\n]*+\])?|\\\w++"
    r"|\[[^][]*+\]|[-<=>]++|\S|"
)
"""What a place can point to: a number, a name with its index, a list, a sign or nothing."""


def printable(text: str) -> str:
    r"""Return the text as one line in which nothing can steer a terminal.

    Parameters
    ----------
    text : str
        Any text, such as a name that the user wrote.

    Examples
    --------
    >>> print(printable("Wet\x1b[2J"))
    Wet\x1b[2J
    """
    return re.sub(_CONTROL, _escaped, text)


def printable_lines(text: str) -> str:
    """Do as `printable` does, but keep the ends of lines."""
    return re.sub(_CONTROL_IN_A_LINE, _escaped, text)


def _escaped(found: re.Match[str]) -> str:
    return found[0].encode("unicode_escape").decode()


def composed(text: str) -> str:
    """Join each accent to its letter, and put ordinary spaces for no-break ones."""
    if text.isascii():
        return text
    return re.sub("[\u00a0\u2007\u202f]", " ", unicodedata.normalize("NFC", text))


def width(text: str) -> int:
    """Return the number of columns that the text takes in a terminal."""
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    # A control character has no width that wcwidth knows. It is shown as an escape.
    return int(wcswidth(printable(text).replace("\t", " ")))


class Source:
    """A text that the user wrote. Its `name` is None if it is not from a file."""

    def __init__(self, text: str, name: str | None = None, first_line: int = 1) -> None:
        self.text = composed(text)
        self.name = name
        self.first_line = first_line

    def __reduce__(self) -> tuple[Any, ...]:
        return Source, (self.text, self.name, self.first_line)

    @cached_property
    def line_starts(self) -> list[int]:
        """The offset at which each line of the text begins."""
        return [0, *(found.end() for found in re.finditer("\n", self.text))]


class Place(NamedTuple):
    """A position in a source, as the number of characters before it."""

    source: Source
    offset: int

    @property
    def line(self) -> int:
        """The number of the line, counted from the source's `first_line`."""
        return self._row + self.source.first_line

    @property
    def column(self) -> int:
        """The number of the column, counted from 1."""
        return self.offset - self.source.line_starts[self._row] + 1

    @property
    def end(self) -> int:
        """The offset at which the name, number, list or sign that begins here ends.

        >>> Place(Source("P(Rain[t-1]) = 1/2"), 2).end
        11
        """
        found = re.compile(_PIECE).match(self.source.text, self.offset)
        return found.end() if found else self.offset

    @property
    def _row(self) -> int:
        """The index of the line in `source.line_starts`."""
        from bisect import bisect_right

        return bisect_right(self.source.line_starts, self.offset) - 1

    def excerpt(self) -> str:
        """Return the line, or the nearby part of a long one, with a caret under this place."""
        text, at = self.source.text, self.offset
        before = text[max(at - self.column + 1, at - _EXCERPT_REACH) : at]
        after = text[at : at + _EXCERPT_REACH].partition("\n")[0].rstrip()
        before, after = (printable(part.replace("\t", " ")) for part in (before, after))
        return f"  {before}{after}\n  {' ' * width(before)}^"


class Error(Exception):
    """Raised when something is wrong with a model, a query or a file.

    The message says what is wrong and how to mend it. The other errors of pgm are subclasses of
    this one, so catching it catches them too.

    Attributes
    ----------
    message : str
        What is wrong, without the place. If there are several faults, this is the first.
    place : Place or None
        Where the fault is, with a `line` and a `column` that are counted from 1. It is None if
        the fault lies at no one place in a text.
    problems : sequence of Error
        The separate faults. All those of a model are reported together, in one error.

    Examples
    --------
    >>> import pgm
    >>> try:
    ...     pgm.parse("P(Rains) = 0.7  P(Wet | Rians) = else: 0.5")
    ... except pgm.Error as error:
    ...     print(error.message)
    no variable named Rians. Did you mean Rains?
    """

    def __init__(self, message: str, place: Place | None = None) -> None:
        super().__init__(message, place)
        self.message = str(message)  # If it is a `Hint`, `args` keeps its mends.
        self.place = place

    @property
    def problems(self) -> Sequence[Error]:
        """The separate faults that this error reports."""
        return (self,)

    def describe(self, label: str = "") -> str:
        """Return the message, with the place of the fault and an excerpt that points to it.

        Only the first fault is described. For the others, call this on each of `problems`.

        Parameters
        ----------
        label : str, optional
            Text to put just before the message, such as ``"error: "``. By default there is none.

        Returns
        -------
        str
            The file, line and column, then the label and the message, and below them the faulty
            line over a caret. The position is left out if the text has no name, and the excerpt
            too if the error has no place.

        Examples
        --------
        >>> import pgm
        >>> try:
        ...     pgm.parse("P(Rains) = 1.5")
        ... except pgm.Error as error:
        ...     print(error.describe("error: "))
        <text>:1:12: error: this probability is more than 1: it must lie between 0 and 1.
          P(Rains) = 1.5
                     ^
        """
        message = label + printable(self.message)
        if (place := self.place) is None:
            return message
        if place.source.name is not None:
            message = f"{printable(place.source.name)}:{place.line}:{place.column}: {message}"
        return f"{message}\n{place.excerpt()}"

    def to_json(self) -> dict[str, Any]:
        """Return the message and its place as a dictionary that `json.dumps` accepts.

        Only the first fault is included. For the others, call this on each of `problems`.

        Returns
        -------
        dict
            The key ``"message"`` and, if the error has a place, the keys ``"file"``, ``"line"``
            and ``"column"``. The file is None if the text has no name, as a query has none.

        Examples
        --------
        >>> import pgm
        >>> try:
        ...     pgm.parse("P(Rains) = 1/0")
        ... except pgm.Error as error:
        ...     print(error.to_json())
        {'message': '1/0 divides by zero.', 'file': '<text>', 'line': 1, 'column': 12}
        """
        if (place := self.place) is None:
            return {"message": self.message}
        where = {"file": place.source.name, "line": place.line, "column": place.column}
        return {"message": self.message, **where}

    @printing
    def __str__(self) -> str:
        return "\n".join(problem.describe() for problem in self.problems)


class Mismatch(Error):
    """Raised when a name or a number of states does not fit the declarations.

    A later declaration could mend such a fault.
    """


class Undecided(Error):
    """Raised when a question depends on a decision that is not set.

    Most questions are then asked again, under the best policy.
    """


class Errors(Error):
    """Raised with all the faults of one model."""

    def __init__(self, problems: Sequence[Error]) -> None:
        super().__init__(problems[0].message, problems[0].place)
        self.args = (problems,)

    @property
    def problems(self) -> Sequence[Error]:
        return tuple(self.args[0])


class ImpossibleEvidence(Error):
    """Raised when the evidence has probability 0, so that nothing can be conditioned on it.

    Attributes
    ----------
    clash : tuple of str
        A minimal part of the evidence that is impossible, with one string for each observation.
        It is empty if no observation is singled out, as when nothing satisfies the model.

    Examples
    --------
    >>> import pgm
    >>> robot = pgm.load("rusty_robot")
    >>> try:
    ...     robot.marginals("Rusty, Rains, not Metal")
    ... except pgm.ImpossibleEvidence as error:
    ...     print(error.message)
    ...     print(error.clash)
    impossible evidence: Rusty=T and Metal=F cannot hold together.
    ('Rusty=T', 'Metal=F')
    """

    def __init__(self, message: str, clash: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.clash = tuple(clash or ())  # A pickle passes None here, and then sets the clash.


class TooLarge(Error):
    """Raised when a job, or the input, is past a limit.

    The limit on a job's memory can be set with `pgm.limits`. Those on the input, such as the number
    of states in a range, are fixed.

    Examples
    --------
    >>> import pgm
    >>> try:
    ...     pgm.parse("var Ticket in {1..5000000}")
    ... except pgm.TooLarge as error:
    ...     print(error.message)
    a range may have at most 1,000,000 members.
    """


class TimedOut(Error):
    """Raised when the time limit passes before there is an answer.

    There is no time limit unless one is set, as with `pgm.limits`.

    Examples
    --------
    >>> import pgm
    >>> robot = pgm.load("rusty_robot")
    >>> try:
    ...     with pgm.limits(timeout=0):
    ...         robot.marginals()
    ... except pgm.TimedOut as error:
    ...     print(error.message)
    stopped: the time limit passed before there was an answer.
    """


class Undetermined(Error):
    """Raised when a model's tables do not fix the answer to a counterfactual question.

    Attributes
    ----------
    bounds : pair of numbers, or None
        The least and the greatest that the answer can be, if it is one number and they are known.

    Examples
    --------
    >>> import pgm
    >>> model = pgm.parse("P(X) = 1/2  P(Y | X) = T: 17/25  F: 1/5")
    >>> try:
    ...     model.ask("P(Y[X=F]=T | X=T, Y=T)", exact=True)
    ... except pgm.Undetermined as error:
    ...     print(*error.bounds)
    0 5/17
    """

    bounds: tuple[Any, Any] | None = None


class InputWarning(UserWarning):
    """Issued when the input was read, but something in it is doubtful.

    The work goes on. Python's `warnings` module can silence the warning, or turn it into an
    exception as it does here.

    Examples
    --------
    >>> import pgm
    >>> import warnings
    >>> import pandas as pd
    >>> model = pgm.parse("P(Rains) = ?")
    >>> days = pd.DataFrame({"Rains": ["T", "F"], "n": [7, 3]})
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", pgm.InputWarning)
    ...     try:
    ...         pgm.learn(model, days)
    ...     except pgm.InputWarning as warning:
    ...         print(warning)
    each row counts once. If n says how often, add --counts n (in Python, counts='n').
    """


Doubts = list[tuple[str, Place | None]]
"""The message and the place of each of some warnings."""

_doubts: ContextVar[Doubts | None] = ContextVar("doubts", default=None)


@contextmanager
def gathering_warnings() -> Iterator[Doubts]:
    """Give a list that gets whatever is passed to `warn` within the block. None of it is issued."""
    doubts: Doubts = []
    outer = _doubts.set(doubts)
    try:
        yield doubts
    finally:
        _doubts.reset(outer)


def warn(message: str, place: Place | None = None) -> None:
    """Issue an `InputWarning`, which begins with the file and line if they are known."""
    if (doubts := _doubts.get()) is not None:
        doubts.append((message, place))
        return
    where = f"{place.source.name}:{place.line}: " if place and place.source.name else ""
    warnings.warn(printable(where + message), InputWarning, stacklevel=2)


def once_for_each_passage(problems: Sequence[Error]) -> list[Error]:
    """Leave out the faults in lines that the mend of another writes anew, as a pasted table."""
    kept = list(problems)
    for problem in problems:
        mends, place = mends_in(problem.args[0]), problem.place
        if not mends or place is None or problem not in kept:
            continue
        source = place.source
        passages = [range(a, b) for a, b, _ in mends[0].edits if "\n" in source.text[a:b]]
        kept = [
            other
            for other in kept
            if other is problem
            or not (other.place and other.place.source is source)
            or not any(other.place.offset in passage for passage in passages)
        ]
    return kept


def nearest(word: str, known: Collection[str]) -> str | None:
    """Return the known word that was most likely meant, or None if none is close."""
    import difflib

    folded = {name.casefold(): name for name in known}
    if len(folded) > 2000:  # Comparing is slow, so keep only the words that could be close.
        letters = set(word.casefold())
        folded = dict(sorted(folded.items(), key=lambda f: len(letters ^ set(f[0])))[:2000])
    matches = difflib.get_close_matches(word.casefold(), folded, n=1)
    return folded[matches[0]] if matches else None


def choose(what: str, word: str, known: Collection[str]) -> str:
    """Return the word if it is a known one, or else raise an error that lists the choices.

    Parameters
    ----------
    what : str
        The kind of thing that the word names, such as "theme".
    word : str
        What the user wrote.
    known : collection of str
        The choices.

    Examples
    --------
    >>> choose("theme", "dusk", ["light", "dark"])
    Traceback (most recent call last):
    pgm.text.errors.Error: no theme named dusk. Choose light or dark.
    """
    if word not in known:
        raise Error(f"no {what} named {word}. Choose {listing(list(known), 'or')}.")
    return word


def cut_short(words: str, most: int) -> str:
    """Cut text to at most `most` characters, ending it with an ellipsis if any are lost."""
    return words if len(words) <= most else words[: most - 1] + "…"


def listing(items: Sequence[str], last: str = "and", most: int = 12) -> str:
    """Join the items as a sentence would, and cut a list of more than `most` short.

    >>> listing(["a", "b", "c"])
    'a, b and c'
    """
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1:,} more"]
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else "".join(items)


def plural(count: int, noun: str) -> str:
    """Return the count and the noun, which takes an s unless the count is 1.

    Parameters
    ----------
    count : int
        How many there are.
    noun : str
        What they are, in the singular.

    Examples
    --------
    >>> plural(1, "row"), plural(2500, "row")
    ('1 row', '2,500 rows')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def require_whole(what: str, number: Any, least: int | None) -> int:
    """Return the number as an int, or raise an error unless it is whole and at least `least`."""
    is_whole = isinstance(number, Integral) and not isinstance(number, bool)
    if not is_whole or (least is not None and int(number) < least):
        bound = "" if least is None else f" of at least {least:,}"
        raise Error(f"{what} must be a whole number{bound}, not {number!r}.")
    return int(number)
