"""A Boolean's rows stay exact, whether floats or fractions hold them."""

from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import pgm

DECIMALS = st.integers(0, 20).flatmap(lambda places: st.decimals(0, 1, places=places))


@given(DECIMALS, st.sampled_from(["T, F", "F, T"]))
@example(Decimal("1e-15"), "T, F")
@example(Decimal("1e-16"), "T, F")
@example(Decimal("0.999999999999999"), "F, T")
@example(Decimal("0.30000000000000004"), "T, F")
def test_the_complement_of_a_decimal_is_exact(p, states):
    model = pgm.parse(f"var A in {{{states}}}  P(A) = {p:f}")
    exact, rounded = model.table("A", exact=True), model.table("A")
    assert (exact["T"], exact["F"]) == (Fraction(p), 1 - Fraction(p))
    assert (rounded["T"], rounded["F"]) == (float(p), float(1 - p))


def test_minus_zero_is_zero():
    assert "-" not in str(pgm.parse("P(A) = -0.0").table("A"))


def test_loading_decimals_makes_no_fraction(monkeypatch):
    monkeypatch.setattr(Fraction, "__new__", lambda *_, **__: pytest.fail("made a fraction"))
    pgm.parse("P(A) = 0.3  P(B | A) = T: 0.9  F: 0.25  P(C | B) = else: [0.2, 0.8]")
