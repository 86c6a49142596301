"""The named distributions give each state its mass."""

import math
from fractions import Fraction

import numpy as np
import pytest

from pgm.language.distributions import masses
from pgm.language.intervals import read_cut, states_between
from pgm.language.names import Domain, Variables
from pgm.text.errors import Error


def ranges(cuts):
    return states_between([read_cut(cut) for cut in cuts.split()], None)


def masses_of(call, states):
    name, *arguments = call.split()
    variables = Variables(["X"], [Domain(list(map(str, states)))])
    return masses(name, list(map(Fraction, arguments)), variables, 0, None)


@pytest.fixture
def stats():
    return pytest.importorskip("scipy.stats")


@pytest.mark.parametrize(
    ("call", "cuts", "reference"),
    [
        ("normal 128 16", "-inf -400 0 120 140 300 700 inf", lambda s: s.norm(128, 16)),
        ("normal 0 1", "20 21 22", lambda s: s.norm()),
        ("lognormal 1 0.5", "0 0.001 1 3 1e4 inf", lambda s: s.lognorm(0.5, scale=math.e)),
        ("exponential 1/4", "0 1e-30 1 10 2000 inf", lambda s: s.expon(scale=4)),
        ("beta 2 5", "0 1e-40 0.1 0.5 0.9990234375 1", lambda s: s.beta(2, 5)),
        ("beta 0.5 0.5", "0 1e-9 0.5 0.75 1", lambda s: s.beta(0.5, 0.5)),
        ("beta 0.01 300", "0 1e-9 0.001 0.01 0.5 1", lambda s: s.beta(0.01, 300)),
        ("beta 3e6 1e6", "0 0.745 0.7499 0.75 0.7501 0.755 1", lambda s: s.beta(3e6, 1e6)),
        ("uniform 1 9", "0 2 5 inf", lambda s: s.uniform(1, 8)),
    ],
)
def test_ranges_get_their_mass_far_into_the_tails(stats, call, cuts, reference):
    law, points = reference(stats), np.array(cuts.split(), float)
    below, above = law.cdf(points), law.sf(points)
    expected = np.where(below[1:] < 0.5, np.diff(below), -np.diff(above))
    found = masses_of(call, ranges(cuts))
    assert expected.min() > 0
    np.testing.assert_allclose(np.array(found.numbers, float), expected / expected.sum(), rtol=1e-9)
    assert found.outside == pytest.approx(1 - expected.sum(), abs=1e-12)


@pytest.mark.parametrize(
    ("call", "states", "reference"),
    [
        ("binomial 10 0.9", range(-1, 13), lambda s: s.binom(10, 0.9)),
        ("binomial 5000 0.001", range(-1, 100), lambda s: s.binom(5000, 0.001)),
        ("binomial 1e9 1/2", range(499_900_000, 500_100_000, 997), lambda s: s.binom(10**9, 0.5)),
        ("poisson 3", range(-2, 150), lambda s: s.poisson(3)),
        ("poisson 800", range(500, 1200), lambda s: s.poisson(800)),
        ("geometric 1/6", range(1, 20), lambda s: s.geom(1 / 6)),
        ("geometric 1/6 1", range(20), lambda s: s.geom(1 / 6)),
        ("geometric 0.001 0", range(-1, 5000), lambda s: s.geom(0.001, loc=-1)),
        ("uniform 2 5", range(5), lambda s: s.randint(2, 6)),
        ("bernoulli 0.3", range(3), lambda s: s.bernoulli(0.3)),
    ],
)
def test_integers_get_their_mass(stats, call, states, reference):
    expected, found = reference(stats).pmf(states), masses_of(call, states)
    np.testing.assert_allclose(np.array(found.numbers, float), expected / expected.sum(), rtol=1e-9)
    assert found.outside == pytest.approx(1 - expected.sum(), abs=1e-11)


@pytest.mark.parametrize(
    ("call", "cuts", "mass"),
    [
        ("normal 0 1", "-inf 0 1e-20 inf", 1e-20 / math.sqrt(math.tau)),
        ("lognormal 0 1", "-1 1 1.000000000001 inf", 1e-12 / math.sqrt(math.tau)),
        ("exponential 2", "-inf 1 1.000000000001 inf", 2e-12 * math.exp(-2)),
        ("beta 2 2", "-inf 0.5 0.500000000001 inf", 1.5e-12),
    ],
)
def test_a_narrow_range_is_not_lost_by_subtraction(call, cuts, mass):
    assert masses_of(call, ranges(cuts)).numbers[1] == pytest.approx(mass, rel=1e-10, abs=0)


@pytest.mark.parametrize(
    ("call", "states", "numbers"),
    [
        ("binomial 3 1/3", [3, 2, 1, 0], "1/27 6/27 12/27 8/27"),
        ("binomial 1e9 1", [0, 10**9], "0 1"),
        ("geometric 1/2", [1, 2, 3], "4/7 2/7 1/7"),
        ("geometric 1 0", [0, 10**14], "1 0"),
        ("poisson 0", [0, 1], "1 0"),
        ("bernoulli 1/3", ["no", "yes"], "2/3 1/3"),
        ("uniform 0 1", ranges("-inf 1/3 2 inf"), "1/3 2/3 0"),
    ],
)
def test_rational_masses_are_exact(call, states, numbers):
    found = masses_of(call, states)
    assert found.numbers == list(map(Fraction, numbers.split()))
    assert not found.is_rounded


def test_fractions_that_would_be_too_long_are_rounded():
    assert masses_of("binomial 1e9 1e-9", range(20)).is_rounded
    assert masses_of("geometric 1/2", range(1, 20_000)).is_rounded


@pytest.mark.parametrize(
    ("call", "states", "message"),
    [
        ("normal 0", ranges("0 1"), "takes 2 numbers, not 1.*not the variance"),
        ("normal 0 0", ranges("0 1"), "standard deviation of normal must be more than 0, not 0"),
        ("normal 1e400 1", ranges("0 1"), "between 1e-300 and 1e300"),
        ("normal 100 1", ranges("0 1"), r"all the mass of normal\(100, 1\) lies outside"),
        ("normal 0 1", range(3), r"Write var X in ranges\("),
        ("exponential -2", ranges("0 1"), "mean is 1/rate"),
        ("uniform 2 2", ranges("0 5"), "a below b"),
        ("uniform 0.5 2", range(3), "needs whole numbers"),
        ("binomial 0.5 10", range(3), "number of trials of binomial must be a whole number"),
        ("binomial 2 0.5", [5, 6], "all the mass"),
        ("binomial 2 0.5", ["1", "01"], "the same number"),
        ("poisson 2", ranges("0 1"), "needs states that are whole numbers"),
        ("geometric 0.5", range(3), r"write geometric\(p, 0\)"),
        ("geometric 0.5 2", range(3), "must be 0 or 1"),
    ],
)
def test_faults_name_the_convention(call, states, message):
    with pytest.raises(Error, match=message):
        masses_of(call, states)
