"""Cut a column of numbers into ranges that hold about equally many rows."""

import math
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import pairwise
from numbers import Integral
from typing import NamedTuple, TypeAlias

import numpy as np

from pgm.language.intervals import Cut, is_too_long, read_cut, states_between
from pgm.language.names import Domain, quote, quote_state, spell
from pgm.learning.sheet import Numbers, Sheet
from pgm.text.errors import Error, plural, warn
from pgm_solvers.ir.arithmetic import Floats, log, to_fraction

USUAL_BINS = 4
MAX_BINS = 1000

_CODES_FOR_GAPS = (-99, -999, -9999)

Wish: TypeAlias = int | Domain
"""How one column is to be cut: into so many ranges, or into these. With 0 it is not cut."""


class Bins(NamedTuple):
    """How the user asks for columns to be cut."""

    usual: int | None = None
    """The number of ranges for each numeric column that is not named, if one was given."""
    named: Mapping[str, Wish] = {}

    @staticmethod
    def read(bins: object) -> "Bins":
        """Read a number, or a mapping from columns to numbers or cut points. `*` is any other."""
        if bins is None:
            return Bins()
        wishes = dict(bins) if isinstance(bins, Mapping) else {"*": bins}
        usual = _count(wishes.pop("*"), 2) if "*" in wishes else None
        return Bins(usual, {spell(name): _wish(wish) for name, wish in wishes.items()})


def _count(bins: object, least: int) -> int:
    if (
        isinstance(bins, bool)
        or not isinstance(bins, Integral)
        or not least <= int(bins) <= MAX_BINS
    ):
        raise Error(f"bins must be a whole number from 2 to {MAX_BINS:,}, not {bins!r}.")
    return int(bins)


def _wish(wish: object) -> Wish:
    if isinstance(wish, str) or not isinstance(wish, Iterable):
        return _count(wish, 2 if wish else 0)
    cuts = []
    for text in map(spell, wish):
        if (cut := read_cut(text.strip())) is None:
            raise Error(f"a cut point is a number, inf or -inf, not {quote_state(text)}.")
        cuts.append(cut)
    return Domain(states_between(cuts, None))


def check_numbers(sheet: Sheet, name: str, numbers: Numbers, count: int) -> None:
    """Refuse a column that is to be cut and holds words. Warn if it cannot be cut as asked."""
    if numbers.words:
        text = min(numbers.words, key=numbers.words.__getitem__)
        raise Error(
            f"{sheet.rows([numbers.words[text]])}, column {quote(name)}: {quote_state(text)} is no "
            "number, so the column cannot be cut into ranges. Write numbers with no units and no "
            "marks for thousands, and leave a gap's cell empty."
        )
    where = f"the column {quote(name)} of {sheet}"
    if not len(numbers.values):
        raise Error(f"{where} is empty, so it cannot be cut into ranges.")
    if len(numbers.values) < count:
        ranges = plural(len(numbers.values), "range")
        warn(f"{where} gets only {ranges}, not {count}: it has no more different numbers.")
    if numbers.values[0] in _CODES_FOR_GAPS and numbers.values[1:].min(initial=0) >= 0:
        warn(
            f"in {where}, {numbers.values[0]:.0f} is taken as a number. "
            "If it marks a gap, empty those cells."
        )


def ranges_for(values: Floats, tally: Floats, count: int) -> Domain:
    """Return up to `count` ranges for ascending numbers, of which each has some weight of rows.

    No range is empty. Equal numbers stay together, as do any so tiny or so huge that no cut point
    can part them. The ranges at the ends are unbounded, so that any later number falls in one.

    >>> ranges_for(np.array([0, 0.5, 1.5, 2.5, 3.5]), np.array([8.0, 1, 1, 1, 1]), 3).names
    ('(-inf, 0.2)', '[0.2, 2)', '[2, inf)')
    """
    values, tally = values[tally > 0], tally[tally > 0]
    cuts = [_roundest(values[at - 1], values[at]) for at in _even_parts(tally, count)]
    cuts = [cut for cut in cuts if not is_too_long(cut)]
    return Domain(states_between([-math.inf, *cuts, math.inf], None))


def _even_parts(tally: Floats, count: int) -> list[int]:
    """Return where each part but the first begins.

    Each is as near as it can be to a quantile. Where many rows tie, several quantiles coincide, and
    the heaviest parts that can be halved are halved until there are enough.
    """
    if len(tally) <= count:
        return list(range(1, len(tally)))
    before = np.append(0, tally.cumsum())

    def nearest(weight: float, first: int, end: int) -> int:
        after = int(np.clip(np.searchsorted(before, weight), first + 1, end - 1))
        is_earlier = after > first + 1 and weight - before[after - 1] <= before[after] - weight
        return after - 1 if is_earlier else after

    starts = {nearest(before[-1] * k / count, 0, len(tally)) for k in range(1, count)}
    while len(starts) < count - 1:
        ends = [0, *sorted(starts), len(tally)]
        parts = [(first, end) for first, end in pairwise(ends) if end - first > 1]
        first, end = max(parts, key=lambda part: before[part[1]] - before[part[0]])
        starts.add(nearest((before[first] + before[end]) / 2, first, end))
    return sorted(starts)


def _roundest(below: float, above: float) -> Cut:
    """Return the number with the fewest digits that parts two neighbours.

    It lies strictly between them, so that no rounding can move a number across it. A whole number
    is never rounded, so it may itself begin a range.
    """
    low, high = to_fraction(below), to_fraction(above)
    step = Fraction(10) ** math.ceil(log(high - low) / math.log(10) + 1)
    while True:
        cut = round((low + high) / 2 / step) * step
        for candidate in (cut, cut + step):
            if low < candidate < high or (candidate == high and high.denominator == 1):
                return candidate
        step /= 10


def pooled(columns: Sequence[Numbers], weights: Floats) -> tuple[Floats, Floats]:
    """Return the different numbers of several columns, and the weight of each in them all."""
    values, places = np.unique(np.hstack([each.values for each in columns]), return_inverse=True)
    tally = np.bincount(places, np.hstack([each.tally(weights) for each in columns]))
    return values, np.asarray(tally, float)
