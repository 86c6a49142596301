"""Count with Ganak (Sharma et al., 2019), in a child process, as pyganak cannot be interrupted.

Ganak computes with exponents of any size, but takes its weights and gives its answer as floats.
So a weight that is no float is spread over new variables, and the answer is scaled into range.
"""

import math
import os
import sys
import time
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from fractions import Fraction
from importlib.util import find_spec

from pgm_solvers.counting.cnf import Cnf
from pgm_solvers.runtime.limits import CounterFailed, check_time, limits

_MAX_EXPONENT = 1000
"""The exponent e for which floats have all their digits from 2**-e to 2**e."""

_PRECISION_BITS = 128
"""The bits of precision that Ganak is asked for where nothing can cancel."""
_WIDE_DECIMALS = Context(prec=30, Emax=MAX_EMAX, Emin=MIN_EMIN)


def is_installed() -> bool:
    return find_spec("pyganak") is not None


def count(formula: Cnf) -> int | Decimal:
    """Return the model count: an integer, or with weights a Decimal.

    The Decimal is as precise as a product of floats.
    """
    if not is_installed():
        raise CounterFailed("Ganak is not installed for this platform and Python")
    if not all(formula.clauses):
        return Decimal(0) if formula.weights else 0
    return _weighted_count(formula) if formula.weights else int(_Job(formula).run())


def _weighted_count(formula: Cnf) -> Decimal:
    """Return the weighted count, searching for a power of two that scales it into a float."""
    # Negative weights can cancel, so they are made whole numbers, and summed with no rounding.
    signed = any(min(pair) < 0 for pair in formula.weights.values())
    weights, unit = {}, Decimal(1)
    low, high = -1.0, 1.0 + formula.variables - len(formula.hidden) - len(formula.weights)
    for variable, (true, false) in formula.weights.items():
        common = math.lcm(true.denominator, false.denominator) if signed else 1
        weights[variable] = pair = true * common, false * common
        unit = _WIDE_DECIMALS.divide(unit, common)
        if not signed:
            low += _log2(min(pair))
        high += _log2(abs(pair[0]) + abs(pair[1]))
    bits = _PRECISION_BITS + (math.ceil(high) if signed else 0)

    # Unless the count is 0, its log2 is from `low` to `high`. It is most often near the top.
    stride = _MAX_EXPONENT - 1
    while low <= high:
        shift = round(max(high - stride, (low + high) / 2))
        job = _Job(formula, exact=signed)
        for variable, (true, false) in weights.items():
            job.set_weight(variable, true)
            job.set_weight(-variable, false)
        job.set_weight(job.always_true, Fraction(2) ** -shift)
        number = job.run(bits)
        if math.isinf(number):
            low = shift + _MAX_EXPONENT
        elif abs(number) >= sys.float_info.min:
            total = _WIDE_DECIMALS.multiply(Decimal(number), _WIDE_DECIMALS.power(2, shift))
            return _WIDE_DECIMALS.multiply(total.to_integral_value() if signed else total, unit)
        else:
            high = shift - _MAX_EXPONENT
            # A count of 0 looks like an underflow, so the first underflow is checked for that.
            is_first_underflow = stride < _MAX_EXPONENT
            if is_first_underflow and low <= high and not _is_satisfiable(formula):
                break
            stride *= 2
    return Decimal(0)


def _is_satisfiable(formula: Cnf) -> bool:
    """Return whether there is a solution, by counting with every variable hidden."""
    return bool(_Job(formula._replace(hidden=frozenset(range(1, formula.variables + 1)))).run())


def _log2(number: Fraction) -> float:
    """Return log2 of the absolute value, even of a fraction that no float can hold."""
    return math.log2(abs(number.numerator)) - math.log2(number.denominator)


class _Job:
    """A formula for Ganak, whose weights are floats.

    If it is `exact`, the weights that it is given must be dyadic fractions.
    """

    def __init__(self, formula: Cnf, *, exact: bool = False) -> None:
        self.variables = formula.variables
        self.clauses = list(formula.clauses)
        self.hidden = formula.hidden
        self.weights: dict[int, float] = {}
        self.exact = exact
        # This variable carries the scale, and is not hidden even if all the others are.
        self.always_true = self._new_variable()
        self.clauses.append((self.always_true,))

    def _new_variable(self) -> int:
        self.variables += 1
        return self.variables

    def set_weight(self, literal: int, weight: Fraction) -> None:
        """Give a literal its weight, with the help of new variables if one float cannot hold it."""
        pending = [(literal, weight)]
        while pending:
            literal, weight = pending.pop()
            # A weight that is out of range becomes a product, over copies of the literal.
            while abs(exponent := _log2(weight)) > _MAX_EXPONENT:
                copy, part = (
                    self._new_variable(),
                    Fraction(2) ** (_MAX_EXPONENT if exponent > 0 else -_MAX_EXPONENT),
                )
                self.clauses += [(copy, -literal), (-copy, literal)]
                self.weights |= {copy: float(part), -copy: 1.0}
                weight /= part
            # A weight with too many digits becomes a sum, over two cases that exclude each other.
            if self.exact and (rest := weight - Fraction(float(weight))):
                one, other = self._new_variable(), self._new_variable()
                self.clauses += [(-literal, one, other), (-one, -other)]
                self.clauses += [(literal, -one), (literal, -other)]
                pending += [(one, weight - rest), (other, rest)]
                weight = Fraction(1)
            self.weights[literal] = float(weight)
            self.weights.setdefault(-literal, 1.0)

    def run(self, bits: int = _PRECISION_BITS) -> int | float:
        """Return Ganak's count, for which it uses `bits` of precision if there are weights."""
        from pgm_solvers.runtime.children import ChildFailed, child

        check_time()
        shown = [v for v in range(1, self.variables + 1) if v not in self.hidden]
        script = os.path.join(os.path.dirname(__file__), "ganak_child.py")
        try:
            with child(script, self.variables, self.clauses, shown, self.weights, bits) as counter:
                while not counter.is_done(min(limits.get().deadline - time.monotonic(), 1)):
                    check_time()
                number: int | float = counter.answer()
        except ChildFailed as failure:
            raise CounterFailed(f"Ganak {failure}") from None
        return number
