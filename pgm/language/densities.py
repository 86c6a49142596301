"""The floating-point mathematics of the named distributions.

Each function keeps its relative accuracy far into the tails, until floats end near 1e-308.
"""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple, Protocol

import numpy as np

from pgm.language.intervals import Cut, Interval
from pgm_solvers.ir.arithmetic import Array

_NARROW = 1e-5
"""The share of a tail below which a range's mass is not found by subtracting two tails."""
_STIRLING_FROM = 30
"""The least count for which four terms of Stirling's series are as good as floats."""


class Continuous(Protocol):
    """A distribution over the real numbers."""

    def tails(self, cuts: Sequence[Cut]) -> tuple[Array, Array]:
        """Return the mass below each cut, and the mass above it."""

    def density(self, x: Array) -> Array:
        """Return the density at each point."""


class Normal(NamedTuple):
    """The normal distribution, by its mean and standard deviation."""

    mean: Fraction
    deviation: Fraction

    def tails(self, cuts: Sequence[Cut]) -> tuple[Array, Array]:
        return _normal_tails(_floats(cut - self.mean for cut in cuts) / float(self.deviation))

    def density(self, x: Array) -> Array:
        z = (x - float(self.mean)) / float(self.deviation)
        return np.asarray(np.exp(-z * z / 2) / (float(self.deviation) * math.sqrt(math.tau)))


class Lognormal(NamedTuple):
    """The distribution whose logarithm is normal, with this mean and standard deviation."""

    mean: Fraction
    deviation: Fraction

    def tails(self, cuts: Sequence[Cut]) -> tuple[Array, Array]:
        logarithms = np.log(_floats(cuts).clip(min=0))
        return _normal_tails((logarithms - float(self.mean)) / float(self.deviation))

    def density(self, x: Array) -> Array:
        return np.asarray(Normal(*self).density(np.log(x)) / x)


class Exponential(NamedTuple):
    """The exponential distribution, by its rate."""

    rate: Fraction

    def tails(self, cuts: Sequence[Cut]) -> tuple[Array, Array]:
        exponent = -float(self.rate) * _floats(cuts).clip(min=0)
        return -np.expm1(exponent), np.exp(exponent)

    def density(self, x: Array) -> Array:
        return np.asarray(float(self.rate) * np.exp(-float(self.rate) * x))


class Beta(NamedTuple):
    """The beta distribution, whose density is in proportion to x^(a-1) (1-x)^(b-1)."""

    a: Fraction
    b: Fraction

    def tails(self, cuts: Sequence[Cut]) -> tuple[Array, Array]:
        a, b = float(self.a), float(self.b)
        x, y = _floats(cuts).clip(0, 1), _floats(1 - cut for cut in cuts).clip(0, 1)
        # The continued fraction converges quickly left of the peak. Right of it, use the mirror.
        is_left = x < (a + 1) / (a + b + 2)
        tail = np.empty(len(x))
        tail[is_left] = _incomplete_beta(a, b, x[is_left], y[is_left])
        tail[~is_left] = _incomplete_beta(b, a, y[~is_left], x[~is_left])
        return np.where(is_left, tail, 1 - tail), np.where(is_left, 1 - tail, tail)

    def density(self, x: Array) -> Array:
        return np.asarray(_beta_kernel(float(self.a), float(self.b), x, 1 - x) / (x * (1 - x)))


@np.errstate(all="ignore")
def masses_within(law: Continuous, intervals: Sequence[Interval]) -> Array:
    """Return the mass that lies in each interval."""
    lows, highs = [each.low for each in intervals], [each.high for each in intervals]
    (below_low, above_low), (below_high, above_high) = law.tails(lows), law.tails(highs)
    # Subtract within the smaller tail, since 1 - 1e-20 is 1 in floats.
    masses = np.where(below_high < above_low, below_high - below_low, above_low - above_high)
    # The two tails of a narrow range cancel, but its density is nearly level: use Simpson's rule.
    narrow = np.flatnonzero(masses < _NARROW * np.minimum(below_high, above_low)).tolist()
    if narrow:
        low, width = _floats(lows[n] for n in narrow), _floats(highs[n] - lows[n] for n in narrow)
        left, middle, right = (law.density(low + share * width) for share in (0, 0.5, 1))
        is_level = abs(left - middle) + abs(right - middle) < 0.01 * middle
        masses[narrow] = np.where(is_level, width * (left + 4 * middle + right) / 6, masses[narrow])
    return masses.clip(min=0)


@np.errstate(all="ignore")
def log_poisson(count: Array | float, mean: Array | float) -> Array:
    """Return log(mean^count e^-mean / count!), for counts from 0 that need not be whole.

    The three terms are huge for a large count, and nearly cancel. So this takes the peak, where the
    mean equals the count, and subtracts the drop from there (Loader, 2000).
    """
    count = np.atleast_1d(np.asarray(count, float))
    excess = count - mean
    is_near = abs(excess) < mean / 2
    log_ratio = np.where(is_near, np.log1p(excess / mean), np.log(count) - np.log(mean))
    drop = np.where(count > 0, count * log_ratio, 0) - excess
    series = np.polyval([-1 / 1680, 1 / 1260, -1 / 360, 1 / 12], count**-2) / count
    peak = -np.log(math.tau * count) / 2 - series
    is_small = count < _STIRLING_FROM
    peak[is_small] = [k * math.log(k or 1) - k - math.lgamma(k + 1) for k in count[is_small]]
    return np.asarray(peak - drop)


def log_binomial(
    successes: Array | float, failures: Array | float, p: Array | float, q: Array | float
) -> Array:
    """Return the log probability of so many successes and failures, where q is 1 - p.

    Two Poisson counts are binomial, given their sum.
    """
    trials = successes + failures
    both = log_poisson(successes, trials * p) + log_poisson(failures, trials * q)
    return np.asarray(both - log_poisson(trials, trials))


def _normal_tails(z: Array) -> tuple[Array, Array]:
    """Return the mass of the standard normal below each point, and that above it."""
    smaller = _floats(map(math.erfc, (abs(z) / math.sqrt(2)).tolist())) / 2
    return np.where(z < 0, smaller, 1 - smaller), np.where(z < 0, 1 - smaller, smaller)


def _beta_kernel(a: float, b: float, x: Array, y: Array) -> Array:
    """Return x^a y^b / B(a, b), where y is 1 - x."""
    return np.asarray(np.exp(log_binomial(a, b, x, y)) * (a / (a + b) * b))


def _incomplete_beta(a: float, b: float, x: Array, y: Array) -> Array:
    """Return the mass of beta(a, b) below each x, which lies left of the peak. Here y is 1 - x.

    It is x^a y^b / (a B(a, b)), divided by the continued fraction 1 + d₁/(1 + d₂/(1 + …)) of DLMF
    8.17.22. Lentz's method finds that by the ratios of successive numerators and denominators.
    """
    mass = _beta_kernel(a, b, x, y) / a
    unsettled = np.flatnonzero(mass)
    numerators, denominators = np.ones(len(unsettled)), np.full(len(unsettled), np.inf)
    term = 0
    while len(unsettled):
        term += 1
        m = term // 2
        top = -(a + m) * (a + b + m) if term % 2 else m * (b - m)
        d = x[unsettled] * (top / (a + (term - 1)) / (a + term))
        numerators, denominators = 1 + d / numerators, 1 + d / denominators
        change = numerators / denominators
        mass[unsettled] /= change
        # An even term can be tiny long before the end, so only an odd one shows that it has come.
        if term % 2:
            goes_on = abs(change - 1) > 1e-15
            unsettled = unsettled[goes_on]
            numerators, denominators = numerators[goes_on], denominators[goes_on]
    return mass.clip(max=1)


def _floats(numbers: Iterable[Cut]) -> Array:
    return np.fromiter(map(float, numbers), float)
