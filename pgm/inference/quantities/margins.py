"""Numbers that know how far rounding may have moved them, and arithmetic that keeps track of it."""

from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pgm.language.arithmetic import Calculation, Rounded, evaluate
from pgm.results.equality import TOLERANCE
from pgm.text.errors import Error, Place
from pgm_solvers.ir.arithmetic import Array, Weights, Wide, to_decimal, to_fraction

IN_FLOATS = to_fraction(TOLERANCE)
"""The most by which a probability that was found in floats is out, relative to its size."""
IN_FUNCTIONS = Fraction(1, 10**15)
"""The same for the value of a function such as log."""


class Measured(NamedTuple):
    """A value that lies within `margin` of the true one. With no margin it is exact."""

    value: Fraction
    margin: Fraction = Fraction(0)

    @staticmethod
    def of(number: Fraction) -> "Measured":
        """Return a result of arithmetic, which has a margin if it is rounded."""
        margin = abs(number) * IN_FUNCTIONS if isinstance(number, Rounded) else Fraction(0)
        return Measured(Fraction(number), margin)

    def has_digits(self, count: int) -> bool:
        """Say whether this many significant digits of the value can be trusted."""
        return bool(self.margin * 10**count <= abs(self.value))


def applied(operator: str, operands: Sequence[Measured], place: Place | None) -> Measured:
    """Apply an operator, and find its margin by moving each operand to the ends of its own."""

    def at(values: Sequence[Fraction]) -> Fraction:
        result: Fraction = evaluate(Calculation(operator, tuple(values), place), Fraction)
        return result

    values = [operand.value for operand in operands]
    result, margin = Measured.of(at(values))
    for index, (value, own) in enumerate(operands):
        changes = [Fraction(0)]
        for end in (value - own, value + own) if own else ():
            with suppress(Error):  # A square root has no value at an end below 0.
                changes.append(abs(at([*values[:index], end, *values[index + 1 :]]) - result))
        margin += max(changes)
    return Measured(result, Fraction(to_decimal(margin, 6)))


def as_fractions(weights: Weights) -> Array:
    """Return the weights as fractions, which neither round any further nor underflow."""
    if not isinstance(weights, Wide):
        return np.asarray(weights)
    # Only their ratios are wanted, so the largest is brought near to 1.
    powers = (weights.exponent - weights.exponent.max()).ravel().tolist()
    pairs = zip(weights.mantissa.ravel().tolist(), powers, strict=True)
    fractions = [Fraction(m) * Fraction(2) ** power if m else Fraction(0) for m, power in pairs]
    return np.array(fractions, object).reshape(weights.shape)
