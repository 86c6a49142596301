"""Compare a variable with a number, where its states are decimals or ranges."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import groupby
from operator import eq, ge, gt, le, lt
from typing import TypeAlias

from pgm.language.intervals import Interval, cuts_of, write_cut
from pgm.language.names import INTEGER, Variables
from pgm.language.syntax import Word
from pgm.text.errors import Mismatch, Place, listing

Exact: TypeAlias = int | Fraction
"""A number in a formula. Whole ones stay integers, which are far quicker to add."""

_TESTS = {"=": eq, "!=": eq, "<": lt, "<=": le, ">": gt, ">=": ge}
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
"""Each comparison as it reads with its two sides exchanged."""
_OTHER_END = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_MOST_CUTS_SHOWN = 12


def states_where(
    variables: Variables,
    variable: int,
    coefficient: int,
    operator: str,
    number: Exact,
    place: Place | None,
) -> list[int]:
    """Return the states in which `coefficient * variable OPERATOR number`. Here != is as =.

    A range is equal to each number in it. It is above or below a number only if all of it is, so a
    comparison that would split a range is an error.
    """
    domain, bound = variables.domains[variable], Fraction(number, coefficient)
    if coefficient < 0:
        operator = MIRRORED.get(operator, operator)
    test = _TESTS[operator]
    if domain.intervals is None:
        values = variables.values(variable, place)
        return [state for state, value in enumerate(values) if test(value, bound)]
    holding = domain.holding(bound)
    if test is eq:
        if holding is None:
            raise domain.outside(write_cut(bound), variables.names[variable], place)
        return [holding]
    if holding is not None and _splits(domain.intervals[holding], operator, bound):
        raise _split(variables, variable, holding, operator, bound, place)
    # No range is split, so any number inside one speaks for all of it.
    return [state for state, each in enumerate(domain.intervals) if test(_inside(each), bound)]


def require_whole_ranges(variables: Variables, variable: int, members: Sequence[Word]) -> None:
    """Raise an error if a run such as 10..20, in `Age in {…}`, stops part of the way into a range.

    A number stands for all of its range, but whoever writes a run means those numbers alone.
    """
    domain, name = variables.domains[variable], variables.shown(variable)
    # The members of a run are the words that share one place in the text.
    for place, words in groupby(members, lambda word: word.place):
        run = [int(word.text) for word in words if INTEGER.fullmatch(word.text)]
        if place is None or len(run) < 2:
            continue
        for end, beyond in (run[0], run[0] - 1), (run[-1], run[-1] + 1):
            state = domain.holding(Fraction(end))
            if state is not None and state == domain.holding(Fraction(beyond)):
                raise Mismatch(
                    f"{run[0]}..{run[-1]} splits the range {domain.names[state]} of {name}. "
                    f"Its ranges are {listing(domain.names)}.",
                    place,
                )


def _splits(interval: Interval, operator: str, bound: Fraction) -> bool:
    """Return whether a comparison with a number in the interval is true of only a part of it."""
    return interval.low < bound if operator in ("<", ">=") else bound < interval.high


def _inside(interval: Interval) -> Fraction:
    """Return some number that the interval holds."""
    if (midpoint := interval.midpoint) is not None:
        return midpoint
    if isinstance(interval.low, Fraction):
        return interval.low + 1
    return interval.high - 1 if isinstance(interval.high, Fraction) else Fraction()


def _split(
    variables: Variables,
    variable: int,
    state: int,
    operator: str,
    bound: Fraction,
    place: Place | None,
) -> Mismatch:
    """Return the error for a comparison that splits a range."""
    domain, name, number = variables.domains[variable], variables.shown(variable), write_cut(bound)
    fault = f"{name} {operator} {number} splits the range {domain.names[state]}"
    cuts = [cut for cut in cuts_of(domain.intervals or ()) if isinstance(cut, Fraction)]
    if bound in cuts:
        mend = f"Write {name} {_OTHER_END[operator]} {number}"
        return Mismatch(f"{fault}, which holds {number} itself. {mend}.", place)
    nearest = sorted(sorted(cuts, key=lambda cut: abs(cut - bound))[:_MOST_CUTS_SHOWN])
    which = "cut points" if nearest == cuts else "nearest cut points"
    known = f" The {which} of {name} are {listing(list(map(write_cut, nearest)))}." if cuts else ""
    mend = f"Compare it with one of those, or add {number}" if cuts else f"Add {number}"
    return Mismatch(f"{fault}.{known} {mend} to its ranges(…).", place)
