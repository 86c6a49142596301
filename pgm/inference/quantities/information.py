"""Entropy and mutual information, in bits (Shannon, 1948)."""

import math
from collections.abc import Sequence
from decimal import MAX_EMAX, MIN_EMIN, Context
from fractions import Fraction

import numpy as np

from pgm.inference.conditions import Condition
from pgm.inference.engine import Engine
from pgm.inference.quantities.margins import IN_FLOATS, IN_FUNCTIONS, Measured
from pgm_solvers.ir.arithmetic import Array, Weights, nonzero, to_decimal, to_fraction
from pgm_solvers.runtime.limits import ZeroWeight, check_time

_WORKING = Context(prec=50, Emin=MIN_EMIN, Emax=MAX_EMAX)
_LN_2 = Fraction(_WORKING.ln(2))


class Joint:
    """The joint distribution of some variables, at each of its cases that can occur.

    Leaving out the others is the convention that 0 log 0 is 0.
    """

    def __init__(
        self, engine: Engine, variables: Sequence[int], given: Sequence[Condition], *, exact: bool
    ) -> None:
        self._scope, self._exact = list(dict.fromkeys(variables)), exact
        with engine.answering(given):
            self._weights = engine.sum_product(given, self._scope, exact=exact)
            if not nonzero(self._weights).any():
                raise ZeroWeight
        self._cases = np.nonzero(nonzero(self._weights))

    def entropy(self, x: Sequence[int], z: Sequence[int]) -> Measured:
        """Return H(X | Z), which is the average of log P(z) / P(x, z)."""
        return self._average_log(self._weight(*z) / self._weight(*x, *z))

    def information(self, x: Sequence[int], y: Sequence[int], z: Sequence[int]) -> Measured:
        """Return I(X; Y | Z), which is the average of log P(x, y, z) P(z) / P(x, z) P(y, z)."""
        together = self._weight(*x, *y, *z) * self._weight(*z)
        return self._average_log(together / (self._weight(*x, *z) * self._weight(*y, *z)))

    def _weight(self, *variables: int) -> Weights:
        """Return for each case the weight of the states that these variables have in it."""
        others = tuple(1 + at for at, v in enumerate(self._scope) if v not in variables)
        marginal = self._weights.sum(others, keepdims=True)
        index = (
            0 * states if axis in others else states for axis, states in enumerate(self._cases)
        )
        return marginal[tuple(index)]

    def _average_log(self, ratios: Weights) -> Measured:
        """Return the average of the logarithms of a ratio for each case. It is never negative."""
        probabilities = self._weight(*self._scope) / self._weight()
        if self._exact:
            return _in_fractions(probabilities, ratios)
        bits = to_fraction(max(float(probabilities.floats() @ ratios.log()) / math.log(2), 0.0))
        # A relative error in a ratio is an absolute one in its logarithm.
        return Measured(bits, IN_FLOATS * (1 + bits))


def _in_fractions(probabilities: Array, ratios: Array) -> Measured:
    """Average the logarithms, exactly if each ratio is a power of 2, as it is for fair coins."""
    probability_of: dict[Fraction, Fraction] = {}
    for probability, ratio in zip(probabilities, ratios, strict=True):
        probability_of[ratio] = probability_of.get(ratio, 0) + probability
    if all((ratio.numerator * ratio.denominator).bit_count() == 1 for ratio in probability_of):
        terms = (p * _whole_log(ratio) for ratio, p in probability_of.items())
        return Measured(sum(terms, Fraction(0)))
    bits = (
        sum((p * _natural_log(ratio) for ratio, p in probability_of.items()), Fraction(0)) / _LN_2
    )
    return Measured(bits, bits * IN_FUNCTIONS)


def _whole_log(power_of_two: Fraction) -> int:
    return power_of_two.numerator.bit_length() - power_of_two.denominator.bit_length()


def _natural_log(ratio: Fraction) -> Fraction:
    """Return the logarithm to enough digits that a small information survives their cancelling.

    Where the ratios are 1 + d, the logarithms are about d, and their average only about d².
    """
    check_time()
    d = ratio - 1
    if abs(d) < 1e-12:
        return d - d**2 / 2 + d**3 / 3
    return Fraction(_WORKING.ln(to_decimal(ratio, _WORKING.prec)))
