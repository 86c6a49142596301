"""Read and write the states that stand for numbers, or for ranges of numbers.

A range is known by its state's name alone, such as "[18, 65)". So it survives every file format and
every pickle, and the names that pandas and R give to the pieces of a cut column are ranges too.
"""

import math
import re
from collections.abc import Sequence
from decimal import Context, Inexact
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from pgm.text.errors import Error, Place

Cut: TypeAlias = Fraction | float
"""A point on the number line. It is a float only if it is infinite."""

MAX_CUT_DIGITS = 300
"""The most digits in a cut point, above or below its fraction bar. Floats can hold all such."""

_DECIMAL = r"[-+]?(?:[0-9]{1,999}(?:\.[0-9]{0,999})?|\.[0-9]{1,999})(?:[eE][-+]?[0-9]{1,3})?"
# These are compiled when first used, since most models have no use for them.
_NUMERAL = rf"({_DECIMAL})(?:\s*/\s*({_DECIMAL}))?"
_INFINITY = r"(?i)[-+]?(?:inf|infinity|∞)"
_INTERVAL = r"([\[(]) *([^ ,]+) *, *([^ ,]+) *([\])])"
_TOO_LONG = 10**MAX_CUT_DIGITS


class Interval(NamedTuple):
    """The numbers between two ends, each of which it may include. It includes no infinite end."""

    low: Cut
    high: Cut
    has_low: bool
    has_high: bool

    def holds(self, number: Cut) -> bool:
        """Return whether the number lies in this interval."""
        is_above_low = number >= self.low if self.has_low else number > self.low
        return is_above_low and (number <= self.high if self.has_high else number < self.high)

    @property
    def start(self) -> tuple[Cut, bool]:
        """A key that sorts disjoint intervals from left to right, with [5, 5] before (5, 6]."""
        return self.low, not self.has_low

    @property
    def midpoint(self) -> Fraction | None:
        """The number halfway between the ends, or None if one of them is infinite."""
        if isinstance(self.low, Fraction) and isinstance(self.high, Fraction):
            return (self.low + self.high) / 2
        return None


def point(number: Fraction) -> Interval:
    """Return the interval that holds this number alone."""
    return Interval(number, number, has_low=True, has_high=True)


def read_numeral(text: str) -> Fraction | None:
    """Return the number that the text spells, or None if it spells none.

    >>> read_numeral("-2.5"), read_numeral("1/3"), read_numeral("2nd")
    (Fraction(-5, 2), Fraction(1, 3), None)
    """
    if not (found := re.fullmatch(_NUMERAL, text)):
        return None
    if found[2] is None:
        return Fraction(text)
    divisor = Fraction(found[2])
    return Fraction(found[1]) / divisor if divisor else None


def read_cut(text: str) -> Cut | None:
    """Do as `read_numeral` does, but read the infinities too."""
    if re.fullmatch(_INFINITY, text):
        return -math.inf if text[0] == "-" else math.inf
    return read_numeral(text)


def read_interval(text: str) -> Interval | None:
    """Return the interval that the text spells, or None unless it spells one that is not empty.

    >>> read_interval("(-Inf,1e+03]")
    Interval(low=-inf, high=Fraction(1000, 1), has_low=False, has_high=True)
    """
    if not (found := re.fullmatch(_INTERVAL, text)):
        return None
    low, high = read_cut(found[2]), read_cut(found[3])
    if low is None or high is None or is_too_long(low) or is_too_long(high):
        return None
    has_low = found[1] == "[" and not isinstance(low, float)
    has_high = found[4] == "]" and not isinstance(high, float)
    is_point = has_low and has_high and low == high
    return Interval(low, high, has_low, has_high) if is_point or low < high else None


def is_too_long(cut: Cut) -> bool:
    """Return whether a number has more digits than a cut point may."""
    return isinstance(cut, Fraction) and max(abs(cut.numerator), cut.denominator) > _TOO_LONG


def read_intervals(names: Sequence[str]) -> tuple[Interval, ...] | None:
    """Return the interval that each name spells, or None unless all do and no two overlap."""
    intervals = []
    for name in names:
        if (interval := read_interval(name)) is None:
            return None
        intervals.append(interval)
    for left, right in pairwise(sorted(intervals, key=lambda interval: interval.start)):
        both_have_end = left.has_high and right.has_low
        if left.high >= right.low if both_have_end else left.high > right.low:
            return None
    return tuple(intervals) or None


def write_cut(cut: Cut) -> str:
    """Return the text that `read_cut` reads as exactly this number: a decimal, if there is one.

    >>> [write_cut(Fraction(text)) for text in ("18", "-5/2", "1/3", "1e-9")]
    ['18', '-2.5', '1/3', '1e-9']
    """
    if isinstance(cut, float):
        return str(cut)
    if cut.denominator == 1 and abs(cut.numerator) < 10**16:
        return str(cut.numerator)
    exactly = Context(prec=MAX_CUT_DIGITS, traps=[Inexact])
    try:
        decimal = exactly.divide(cut.numerator, cut.denominator).normalize(exactly)
    except Inexact:
        return str(cut)
    return format(decimal, "f" if -7 < decimal.adjusted() < 16 else "e").replace("e+", "e")


def cuts_of(intervals: Sequence[Interval]) -> list[Cut]:
    """Return the ends of the intervals, each once, from the lowest to the highest."""
    return sorted(dict.fromkeys(end for each in intervals for end in (each.low, each.high)))


def states_between(cuts: Sequence[Cut], place: Place | None) -> list[str]:
    """Return the states of `ranges(…)`. Each includes its lower end, if that is finite.

    >>> states_between([-math.inf, Fraction(1, 3), Fraction(18), math.inf], None)
    ['(-inf, 1/3)', '[1/3, 18)', '[18, inf)']
    """
    if len(cuts) < 2:
        raise Error(
            "ranges(…) needs at least two cut points, the ends among them, "
            "as in ranges(0, 18, 65, inf).",
            place,
        )
    if any(map(is_too_long, cuts)):
        message = f"a cut point may have at most {MAX_CUT_DIGITS} digits. For no end, write inf."
        raise Error(message, place)
    for low, high in pairwise(cuts):
        if low >= high:
            raise Error(
                f"the cut points must rise, but {write_cut(high)} comes after {write_cut(low)}. "
                "Write each once, from the lowest to the highest.",
                place,
            )
    ends = pairwise(map(write_cut, cuts))
    return [f"{'(' if low == '-inf' else '['}{low}, {high})" for low, high in ends]
