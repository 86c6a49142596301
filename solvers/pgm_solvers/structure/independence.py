"""Test on data whether two variables are independent given others, by the likelihood ratio G²."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pgm_solvers.ir.arithmetic import Array, Floats
from pgm_solvers.structure.sample import Sample


class Test(NamedTuple):
    """A statistic such as G², and its degrees of freedom."""

    statistic: float
    freedom: int

    @property
    def p_value(self) -> float:
        """The chance of so large a statistic if the variables are independent."""
        return chi_square_tail(self.statistic, self.freedom)


def g_squared(sample: Sample, one: int, other: int, given: Sequence[int]) -> Test:
    """Test independence on the rows that show all these variables. Empty cells count as degrees."""
    part = sample.showing([one, other, *given])
    (states, other_states), rest = part.sizes[:2], range(2, len(part.sizes))
    table = contingency(part, *part.cells(rest))
    gain = n_log_n(table).sum() + n_log_n(table.sum(axis=(1, 2))).sum()
    gain -= n_log_n(table.sum(axis=1)).sum() + n_log_n(table.sum(axis=2)).sum()
    freedom = (states - 1) * (other_states - 1) * part.combinations(rest)
    return Test(max(2 * float(gain), 0.0), freedom)


def contingency(part: Sample, groups: Array, count: int) -> Floats:
    """Return the counts of the first two variables, in each of `count` groups of the rows."""
    states, other_states = part.sizes[:2]
    cells = (groups.astype(np.int64) * states + part.codes[0]) * other_states + part.codes[1]
    counts = np.bincount(cells, part.weights, count * states * other_states)
    return np.asarray(counts, float).reshape(count, states, other_states)


def n_log_n(counts: Floats) -> Floats:
    """Return n ln n for each count, which is 0 where the count is."""
    return np.asarray(counts * np.log(np.where(counts > 0, counts, 1.0)))


def chi_square_tail(statistic: float, freedom: int) -> float:
    """Return the chance that χ² with these degrees of freedom is at least the statistic.

    Two more degrees add one term of a Poisson series (Abramowitz and Stegun, 26.4.8).

    >>> round(chi_square_tail(3.841459, 1), 6), round(chi_square_tail(18.307038, 10), 6)
    (0.05, 0.05)
    """
    half = statistic / 2
    if not (half > 0 and freedom) or freedom > statistic + 20 * math.sqrt(statistic) + 200:
        return 1.0
    tail = math.erfc(math.sqrt(half)) if freedom % 2 else 0.0
    for degrees in range(freedom % 2, freedom, 2):
        power = degrees / 2
        tail += math.exp(power * math.log(half) - half - math.lgamma(power + 1))
    return min(tail, 1.0)
