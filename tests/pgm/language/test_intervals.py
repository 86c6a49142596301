"""States that stand for numbers, or for ranges of numbers."""

import math
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgm.language.intervals import states_between
from pgm.language.names import Domain, Variables
from pgm.text.errors import Error, Mismatch

NUMBERS = st.fractions(max_denominator=10**9) | st.floats(1e-200, 1e200).map(repr).map(Fraction)


@given(st.sets(NUMBERS, min_size=1, max_size=5))
def test_cuts_are_read_back_from_the_names(numbers):
    cuts = [-math.inf, *sorted(numbers), math.inf]
    intervals = Domain(states_between(cuts, None)).intervals
    assert [interval.low for interval in intervals] == cuts[:-1]
    assert [interval.high for interval in intervals] == cuts[1:]


@pytest.mark.parametrize(
    ("cuts", "message"),
    [
        ([Fraction(1)], "at least two"),
        ([Fraction(2), Fraction(1, 2)], "0.5 comes after 2"),
        ([math.inf, math.inf], "must rise"),
        ([Fraction(0), Fraction(10**5000)], "at most 300 digits"),
    ],
)
def test_bad_cuts_are_refused(cuts, message):
    with pytest.raises(Error, match=message):
        states_between(cuts, None)


@pytest.mark.parametrize(
    ("names", "are_ranges"),
    [
        (["(0, 18]", "(18.0, inf]"], True),
        (["(1e+03, Inf]", "(-Inf,1e+03]"], True),
        (["(5, 6]", "[5, 5]", "[0,5)"], True),
        (["[0, 5]", "[5, 6]"], False),
        (["(0,1)", "(0,2)"], False),
        (["(0,0)", "(0,1)"], False),
        (["[0, 1/0)"], False),
        (["[0, 5)", "other"], False),
    ],
)
def test_only_disjoint_intervals_are_ranges(names, are_ranges):
    assert (Domain(names).intervals is not None) == are_ranges


@pytest.mark.parametrize(
    ("names", "values"),
    [
        (["no", "yes"], "0 1"),
        (["-1", "0.25", "1/3"], "-1 1/4 1/3"),
        (["[0, 1)", "[5, 5]"], "1/2 5"),
    ],
)
def test_states_stand_for_numbers(names, values):
    assert Variables(["X"], [Domain(names)]).values(0) == tuple(map(Fraction, values.split()))


@pytest.mark.parametrize(
    ("names", "reason"), [(["1", "many"], "many is a name"), (["[0, inf)"], "has none")]
)
def test_states_with_no_number_say_why(names, reason):
    with pytest.raises(Mismatch, match=reason):
        Variables(["X"], [Domain(names)]).values(0)
