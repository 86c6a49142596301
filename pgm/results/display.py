"""Numbers, bars and columns as text and as JSON."""

import math
from collections.abc import Iterable, Sequence
from contextvars import ContextVar
from decimal import MAX_PREC, Context, Decimal
from fractions import Fraction
from itertools import compress, pairwise
from typing import Any

from pgm.results import html
from pgm.storage.tags import tagged
from pgm.text.errors import width
from pgm.text.symbols import printing
from pgm_solvers.ir.arithmetic import DECIMALS, Number

BAR = 20
"""The length in characters of the bar for a probability of 1."""

MAX_ROWS = 200
"""The most rows of a table that are shown."""

BEST_POLICY = "best policy"
"""What stands after the bar of an answer in which the decisions follow their best rules."""

digits: ContextVar[int] = ContextVar("digits", default=4)
"""The number of decimal places in a table. A number on its own gets two more."""


class Result:
    """An answer that prints as text in a terminal, and as HTML in a notebook.

    A command returns one. A subclass defines `__str__` and `to_json`.

    Examples
    --------
    >>> import pgm
    >>> robot = pgm.load("rusty_robot")
    >>> from pgm.plugins import Result
    >>> isinstance(robot.query("Rains"), Result)
    True
    """

    __slots__ = ()

    def to_json(self) -> dict[str, Any]:
        """Return the result as plain dictionaries, lists, strings and numbers."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return html.preformatted(str(self))


@tagged("Report")
class Report(Result):
    """A command's answer that is nothing more than its text and its JSON.

    Parameters
    ----------
    text : str
        What the command prints.
    data : dict
        What it prints with `--json`: plain dictionaries, lists, strings, ints and floats. Give a
        fraction as its text.

    Examples
    --------
    >>> import pgm
    >>> from pgm.plugins import Report
    >>> parents = pgm.load("rusty_robot").parents("Wet")
    >>> report = Report(" and ".join(parents), {"parents": list(parents)})
    >>> report
    Rains and Outside
    >>> report.to_json()
    {'parents': ['Rains', 'Outside']}
    """

    def __init__(self, text: str, data: dict[str, Any]) -> None:
        self._text = text
        self._data = data

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self._text, self._data

    def to_json(self) -> dict[str, Any]:
        """Return the dictionary `data`, with whatever keys it was given."""
        return self._data

    @printing
    def __str__(self) -> str:
        return self._text


@tagged("FileText")
class FileText(Report):
    """A report whose text is the contents of a file, so that it is UTF-8 wherever it is piped.

    Parameters
    ----------
    text, data
        As for `Report`.

    Examples
    --------
    >>> FileText("P(A) = 0.5", {"model": "P(A) = 0.5"})
    P(A) = 0.5
    """

    def contents(self) -> str:
        """Return what a file or a pipe gets, which is the text and the end of its last line."""
        return f"{self}\n"


def exactly(number: int | Fraction) -> str:
    """Return all the digits of an integer or a fraction, however many there are.

    They are printed through Decimal, which is free of Python's limit on printing integers.
    """
    numerator, denominator = (f"{Decimal(part):f}" for part in number.as_integer_ratio())
    return numerator if denominator == "1" else f"{numerator}/{denominator}"


def show_number(number: Number | int, places: int | None = None) -> str:
    """Return a number as text. A small one keeps its significant digits, so only 0 reads as 0.

    >>> show_number(0.65736), show_number(2e-9), show_number(Fraction(1, 3))
    ('0.6574', '2.000e-09', '1/3')
    """
    # Floats come first, since the test for a Fraction takes as long as printing a float.
    if not isinstance(number, float) and isinstance(number, int | Fraction):
        return exactly(number)
    places = digits.get() if places is None else places
    if number == 0 or 10.0 ** -min(places - 1, 3) <= abs(float(number)) < 1e9:
        return f"{number:.{places}f}"
    return f"{number:.{max(places - 1, 0)}e}"


def show_alone(number: Number | int) -> str:
    """Return a number as text, with two more decimal places than it would have in a table."""
    return show_number(number, digits.get() + 2)


def show_rounded(number: float, rounding: str) -> str:
    """Return a bound as text, rounded in the direction in which it stays true.

    >>> show_rounded(0.12349, "ROUND_FLOOR"), show_rounded(0.12341, "ROUND_CEILING")
    ('0.1234', '0.1235')
    """
    if math.isinf(number):
        return str(number)
    place = Decimal(1).scaleb(-digits.get())
    return f"{Decimal(number).quantize(place, rounding, Context(MAX_PREC)):f}"


def show_signed(number: float | Fraction) -> str:
    """Return a number as text, with a plus sign if it is positive.

    >>> show_signed(0.25), show_signed(0.0), show_signed(-math.inf)
    ('+0.2500', '0.0000', '-inf')
    """
    return f"+{show_number(number)}" if number > 0 else show_number(number)


def show_alike(numbers: Sequence[Number], more: int = 0) -> list[str]:
    """Return some numbers as text, without the last decimal places in which all have zeros.

    `more` is added to the usual number of places.

    >>> show_alike([77.0, -2.5]), show_alike([70.0, 2e-9])
    (['77.0', '-2.5'], ['70', '2.000e-09'])
    """
    texts = [show_number(number, digits.get() + more) for number in numbers]
    are_decimal = ["." in text and "e" not in text for text in texts]
    decimals = list(compress(texts, are_decimal))
    zeros = min((len(text) - len(text.rstrip("0")) for text in decimals), default=0)
    pairs = zip(decimals, compress(numbers, are_decimal), strict=True)
    if not all(math.isclose(float(text), number, rel_tol=1e-9) for text, number in pairs):
        zeros = 0  # Without its zeros, a rounded number would look exact.
    return [
        text[: len(text) - zeros].rstrip(".") if is_decimal else text
        for text, is_decimal in zip(texts, are_decimal, strict=True)
    ]


def places_to_part(pairs: Iterable[Sequence[Number]], more: int = 0) -> int:
    """Return how many `more` decimal places than usual it takes to show each pair as different."""
    for one, other in (pair for pair in pairs if pair[0] != pair[1]):
        while (places := digits.get() + more) < 17:
            if show_number(one, places) != show_number(other, places):
                break
            more += 1
    return more


def show_apart(numbers: Sequence[Number], more: int = 0) -> list[str]:
    """Do as `show_alike` does, with enough places that no two neighbours look the same.

    >>> show_apart([0.3, 0.3000001])
    ['0.3000000', '0.3000001']
    """
    return show_alike(numbers, places_to_part(pairwise(numbers), more))


def json_number(number: Number | int | None) -> float | str | None:
    """Return a float, or text for what no JSON number holds: fractions, the very small, and inf."""
    if isinstance(number, int | Fraction):
        return exactly(number)
    is_text = isinstance(number, Decimal) or number in (math.inf, -math.inf)
    return str(number) if is_text else number  # type: ignore[return-value]


def show_count(count: float) -> str:
    """Return a count as text, naming the exponent if it is a large power of two.

    >>> show_count(2**40), show_count(3**100)
    ('1,099,511,627,776 (2^40)', '5.2e+47')
    """
    whole = int(count)
    text = f"{whole:,}" if whole < 10**15 else f"{DECIMALS.create_decimal(whole):.1e}"
    if whole > 10**6 and whole.bit_count() == 1:
        return f"{text} (2^{whole.bit_length() - 1})"
    return text


def show_bytes(count: float) -> str:
    """Return a number of bytes as text, in the largest unit that it fills."""
    units = ["bytes", "KB", "MB", "GB", "TB", "PB"]
    power = min(int(math.log2(max(int(count), 1))) // 10, len(units) - 1)
    return f"{DECIMALS.divide(Decimal(int(count)), 1024**power):.4g} {units[power]}"


def bar(probability: Number) -> str:
    """Return a bar of block characters, with its length rounded to an eighth of a character."""
    whole, eighths = divmod(round(float(probability) * BAR * 8), 8)
    tip = "▏▎▍▌▋▊▉"[eighths - 1] if eighths else ""
    return "█" * whole + tip


def columns(rows: Sequence[Sequence[str]], indent: str = "  ") -> list[str]:
    """Lay out rows of text as lines, with their cells aligned on the left.

    Cells are measured by their width in a terminal, and columns are two spaces apart.

    Parameters
    ----------
    rows : sequence of sequences of str
        The cells of each row. Every row must have the same number of them.
    indent : str, default two spaces
        The text that begins each line.

    Returns
    -------
    list of str
        A line for each row, with no trailing spaces and no newline.

    Examples
    --------
    >>> import pgm
    >>> from pgm.plugins import columns
    >>> robot = pgm.load("rusty_robot")
    >>> rows = [[name, *robot.parents(name)] for name in ("Wet", "Rusty")]
    >>> for line in columns(rows, indent=""):
    ...     print(line)
    Wet    Rains  Outside
    Rusty  Metal  Wet
    """
    by_column = list(zip(*rows, strict=True)) or [("",) * len(rows)]
    # The last column needs no padding, which spares measuring the bars that stand there.
    aligned = [*map(_padded, by_column[:-1]), by_column[-1]]
    return [(indent + "  ".join(row)).rstrip() for row in zip(*aligned, strict=True)]


def _padded(cells: Sequence[str]) -> list[str]:
    """Return the cells with spaces after them, so that all are as wide as the widest."""
    widths = list(map(width, cells))
    widest = max(widths)
    return [cell + " " * (widest - own) for cell, own in zip(cells, widths, strict=True)]
