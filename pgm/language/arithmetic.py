"""Work out arithmetic on fractions: exactly where that can be done, and saying where it cannot."""

import math
import operator
from collections.abc import Callable, Hashable, Iterator
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from fractions import Fraction
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from pgm.language.numbers import LARGEST_EXPONENT, Written
from pgm.text.errors import Error, Place, TooLarge
from pgm_solvers.ir.arithmetic import to_decimal, to_fraction

MAX_EXACT_DIGITS = 10_000
"""The most digits in the numerator or denominator of a result. One with more is rounded."""

_BITS_IN_A_DIGIT = math.log2(10)
_WORKING = Context(prec=50, Emin=MIN_EMIN, Emax=MAX_EMAX)
"""Enough digits that a logarithm, times any exponent allowed, is still good to a float's 17."""
_OUT_OF_RANGE = f"this number is too {{}}: its size must lie within 1e±{LARGEST_EXPONENT:,}."


class Rounded(Fraction):
    """A number that is only close to the true one, as exp(1) is. So is all that comes of it."""

    __slots__ = ()


class Calculation(NamedTuple):
    """An operator or a function, applied to operands.

    `+` and `*` take any number of operands. `-` and `/` take one, and give its negative and its
    reciprocal. An operand is a fraction, a calculation, or a leaf of any other kind, such as a
    variable's name.
    """

    operator: str
    operands: tuple[Any, ...]
    place: Place | None = None


def evaluate(expression: Any, value_of: Callable[[Any], Any]) -> Any:
    """Return the value of an expression, where `value_of` gives that of each leaf.

    A value is a fraction, or an array of them with one for each case.

    >>> one_less_p = Calculation("+", (Fraction(1), Calculation("-", ("p",))))
    >>> evaluate(one_less_p, {"p": Fraction(1, 10)}.get)
    Fraction(9, 10)
    """
    if isinstance(expression, Fraction):
        return expression
    if not isinstance(expression, Calculation):
        return value_of(expression)
    step = partial(_step, expression.operator, expression.place)
    operands = (evaluate(operand, value_of) for operand in expression.operands)
    if expression.operator in _OF_ONE_NUMBER:
        return step(*operands)
    return reduce(step, operands)


def leaves(expression: Any) -> Iterator[Any]:
    """Yield the leaves of an expression that are not numbers."""
    if isinstance(expression, Calculation):
        for operand in expression.operands:
            yield from leaves(operand)
    elif not isinstance(expression, Fraction):
        yield expression


def as_written(number: Fraction) -> Written:
    """Return the number as a reader gives it: as a float, if it is that float's shortest decimal.

    >>> as_written(Fraction(9, 10)), as_written(Fraction(1, 3))
    (0.9, Fraction(1, 3))
    """
    if _fits_a_float(number) and to_fraction(float(number)) == number:
        return float(number)
    return Fraction(number)


def _fits_a_float(number: Fraction) -> bool:
    """Return whether the number is 0, or of a size between about 1e-300 and 1e300."""
    return abs(number.numerator.bit_length() - number.denominator.bit_length()) < 995


def _step(name: str, place: Place | None, *operands: Any) -> Any:
    """Apply one operator to fractions, or to each case of arrays of them."""
    if not any(isinstance(operand, np.ndarray) for operand in operands):
        return _apply(name, place, *operands)
    # Most tables have far fewer distinct numbers than cases, so each is worked out once.
    results: dict[Hashable, Fraction] = {}

    def once(*numbers: Fraction) -> Fraction:
        key = tuple([(number.as_integer_ratio(), type(number)) for number in numbers])
        if key not in results:
            results[key] = _apply(name, place, *numbers)
        return results[key]

    return np.frompyfunc(once, len(operands), 1)(*operands)


def _apply(name: str, place: Place | None, *operands: Fraction) -> Fraction:
    try:
        result = _within_limits(_OPERATIONS[name](*operands))
    except ZeroDivisionError:
        raise Error("this divides by zero.", place) from None
    except Error as error:
        raise type(error)(error.message, place) from None
    return Rounded(result) if Rounded in map(type, operands) else result


def _within_limits(number: Fraction) -> Fraction:
    """Return the number, rounded if it has too many digits, unless it is too large or too small."""
    above, below = number.numerator.bit_length(), number.denominator.bit_length()
    if max(above, below) <= MAX_EXACT_DIGITS * _BITS_IN_A_DIGIT:
        return number
    _require_in_range(Fraction((above - below) * math.log(2)))
    rounded = _rounded(_decimal(number))
    return number if rounded == number else rounded


def _require_in_range(logarithm: Fraction) -> None:
    """Raise an error unless a number with this natural logarithm is of a size that is allowed."""
    if abs(logarithm) > (LARGEST_EXPONENT + 1) * math.log(10):
        raise TooLarge(_OUT_OF_RANGE.format("large" if logarithm > 0 else "small"))


def _decimal(number: Fraction) -> Decimal:
    """Return the number to the working digits.

    Only its leading bits are converted, since a whole conversion takes quadratic time.
    """
    above, below = number.as_integer_ratio()
    first, second = (max(part.bit_length() - 200, 0) for part in (above, below))
    ratio = _WORKING.divide(above >> first, below >> second)
    return _WORKING.multiply(ratio, _WORKING.power(2, first - second))


def _rounded(number: Decimal) -> Rounded:
    """Return the number to a float's digits, whether or not a float can hold its exponent."""
    if abs(number.adjusted()) < 300:
        return Rounded(to_fraction(float(number)))
    return Rounded(to_decimal(number, 17))


def _exp(power: Fraction) -> Fraction:
    if power == 0:
        return Fraction(1)
    if abs(power) < 700:
        return Rounded(to_fraction(math.exp(power)))
    return _precise_exp(power)


def _precise_exp(power: Fraction) -> Rounded:
    _require_in_range(power)
    return _rounded(_decimal(power).exp(_WORKING))


def _precise_log(number: Fraction) -> Fraction:
    if number <= 0:
        raise Error("only a number above 0 has a logarithm.")
    if abs(number - 1) < 1e-25:  # The digits that matter would be lost beside the 1.
        return number - 1
    return Fraction(_decimal(number).ln(_WORKING))


def _log(number: Fraction) -> Fraction:
    return Fraction(0) if number == 1 else _rounded(_decimal(_precise_log(number)))


def _sigmoid(score: Fraction) -> Fraction:
    """Return 1 / (1 + exp(-score)), in such a way that 1 less it keeps its digits too."""
    if score == 0:
        return Fraction(1, 2)
    odds = _exp(-abs(score))
    smaller = Rounded(to_fraction(float(odds / (1 + odds)))) if _fits_a_float(odds) else odds
    return smaller if score < 0 else Rounded(1 - smaller)


def _power(base: Fraction, exponent: Fraction) -> Fraction:
    """Return the power. Its size is checked first, so that 9^9^9 is refused at once."""
    is_whole = exponent.denominator == 1
    if base < 0 and not is_whole:
        raise Error("a negative number has no root, and no power that is not whole.")
    if base == 0 and exponent < 0:
        raise ZeroDivisionError
    if base == 0:
        return Fraction(exponent == 0)
    sign = -1 if base < 0 and exponent % 2 else 1
    if abs(base) == 1:
        return Fraction(sign)
    if (root := _exact_root(abs(base), exponent.denominator)) is not None:
        bits = math.log2(max(root.numerator, root.denominator))
        if abs(exponent.numerator) <= MAX_EXACT_DIGITS * _BITS_IN_A_DIGIT / bits:
            return sign * root**exponent.numerator
    return Rounded(sign * _precise_exp(exponent * _precise_log(abs(base))))


def _exact_root(number: Fraction, degree: int) -> Fraction | None:
    """Return the root of a positive number if a guess in floats finds it to be a fraction."""
    if degree == 1:
        return number
    if degree > 64 or max(number.numerator, number.denominator) > 1e300:
        return None
    above, below = (round(part ** (1 / degree)) for part in number.as_integer_ratio())
    return Fraction(above, below) if Fraction(above, below) ** degree == number else None


_OF_ONE_NUMBER: dict[str, Callable[..., Fraction]] = {
    "-": operator.neg,
    "/": lambda number: 1 / number,
    "exp": _exp,
    "log": _log,
    "sqrt": lambda number: _power(number, Fraction(1, 2)),
    "sigmoid": _sigmoid,
    "abs": abs,
}
_OF_TWO_NUMBERS: dict[str, Callable[..., Fraction]] = {
    "+": operator.add,
    "*": operator.mul,
    "^": _power,
    "min": min,
    "max": max,
}
_OPERATIONS = _OF_ONE_NUMBER | _OF_TWO_NUMBERS

FUNCTIONS = tuple(name for name in _OPERATIONS if name.isalpha())
"""The names of the functions. All take one number, but for min and max, which take several."""
