"""The kinds of number that a plan runs on, and conversions between them."""

from __future__ import annotations

import math
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]
Number: TypeAlias = float | Fraction | Decimal

DECIMALS = Context(prec=15, Emin=MIN_EMIN, Emax=MAX_EMAX)
"""A context with as many digits as a float is good for, and no practical bound on the exponent."""

SAFE_BITS = 1000
"""Products of plain floats are kept between 2**-1000 and 2**1000."""

_EXPONENT_OF_ZERO = -(2**60)


class Wide:
    """An array of floats with an exponent for each entry, so that nothing under- or overflows.

    It has the few array methods that elimination needs, so the same code runs on exact numbers.

    >>> tiny = Wide.of(np.array(1e-200))
    >>> (tiny * tiny).item()
    Decimal('1E-400')
    """

    __slots__ = ("exponent", "mantissa")

    def __init__(self, mantissa: Array, exponent: Array) -> None:
        self.mantissa = mantissa
        self.exponent = exponent

    @staticmethod
    def of(values: Array, exponent: Array | int = 0) -> Wide:
        """Return the numbers `values * 2**exponent`, from floats or fractions."""
        if values.dtype == object:
            shifts = [v.numerator.bit_length() - v.denominator.bit_length() for v in values.flat]
            floats = [float(v / Fraction(2) ** s) for v, s in zip(values.flat, shifts, strict=True)]
            exponent = exponent + np.reshape(shifts, values.shape)
            values = np.reshape(floats, values.shape)
        mantissa, extra = np.frexp(values)
        total = np.add(extra, exponent, dtype=np.int64)
        return Wide(np.asarray(mantissa), np.where(mantissa == 0, _EXPONENT_OF_ZERO, total))

    @staticmethod
    def one(value: float, exponent: int) -> Wide:
        """Return the single number `value * 2**exponent`, several times more quickly than `of`."""
        mantissa, extra = math.frexp(value)
        return Wide(
            np.array([mantissa]), np.array([exponent + extra if value else _EXPONENT_OF_ZERO])
        )

    @property
    def shape(self) -> tuple[int, ...]:
        return self.mantissa.shape

    def reshape(self, shape: tuple[int, ...]) -> Wide:
        return Wide(self.mantissa.reshape(shape), self.exponent.reshape(shape))

    def transpose(self, axes: list[int]) -> Wide:
        return Wide(self.mantissa.transpose(axes), self.exponent.transpose(axes))

    def __getitem__(self, index: Any) -> Wide:
        return Wide(self.mantissa[index], self.exponent[index])

    def __setitem__(self, index: Any, other: Wide) -> None:
        self.mantissa[index] = other.mantissa
        self.exponent[index] = other.exponent

    def __add__(self, other: Wide) -> Wide:
        both = Wide(
            np.stack([self.mantissa, other.mantissa]), np.stack([self.exponent, other.exponent])
        )
        return both.sum((0,), keepdims=False)

    def __mul__(self, other: Wide) -> Wide:
        return Wide.of(self.mantissa * other.mantissa, self.exponent + other.exponent)

    def __truediv__(self, other: Wide) -> Wide:
        return Wide.of(self.mantissa / other.mantissa, self.exponent - other.exponent)

    def sum(self, axis: tuple[int, ...], keepdims: bool) -> Wide:
        return self._reduce(np.add, axis, keepdims)

    def max(self, axis: tuple[int, ...], keepdims: bool) -> Wide:
        return self._reduce(np.maximum, axis, keepdims)

    def _reduce(self, operation: np.ufunc, axis: tuple[int, ...], keepdims: bool) -> Wide:
        """Sum or maximise along `axis`, after bringing the entries to their greatest exponent."""
        if not axis:
            return self
        top = self.exponent.max(axis, keepdims=True)
        aligned = Wide(self.mantissa, self.exponent - top).floats()
        total = operation.reduce(aligned, axis, keepdims=keepdims)
        return Wide.of(total, top.reshape(total.shape))

    def floats(self) -> Floats:
        """Return the nearest floats."""
        powers = np.minimum(np.maximum(self.exponent, -2000), 2000).astype(np.int32)
        return np.asarray(np.ldexp(self.mantissa, powers))

    def proportions(self) -> Floats:
        """Return each entry over the sum of them all, which must not be 0."""
        aligned = Wide(self.mantissa, self.exponent - self.exponent.max()).floats()
        return np.asarray(aligned / aligned.sum())

    def log(self) -> Floats:
        """Return the natural logarithms, with -inf for 0."""
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.mantissa) + self.exponent * math.log(2))

    def item(self) -> float | Decimal:
        """Return the only entry as a float, or as a Decimal where a float cannot hold it."""
        mantissa, exponent = self.mantissa.item(), self.exponent.item()
        if mantissa == 0 or abs(exponent) < 1000:
            return float(self.floats().item())
        working = Context(prec=30, Emin=MIN_EMIN, Emax=MAX_EMAX)
        return DECIMALS.multiply(Decimal(mantissa), working.power(2, exponent)).normalize(DECIMALS)


Weights: TypeAlias = Any
"""A table of results, which is a `Wide` or an object array of `Fraction`s."""


def zeros(shape: tuple[int, ...], *, exact: bool) -> Weights:
    return np.full(shape, Fraction(0)) if exact else Wide.of(np.zeros(shape))


def nonzero(weights: Weights) -> Flags:
    return np.asarray((weights.mantissa if isinstance(weights, Wide) else weights) != 0)


def plain(weights: Weights) -> Array:
    """Return the weights as an ordinary array of floats or fractions."""
    return weights.floats() if isinstance(weights, Wide) else np.asarray(weights)


def log(number: Number | int) -> float:
    """Return the natural logarithm of a number of any size, or -inf for 0."""
    if number == 0:
        return -math.inf
    if isinstance(number, Decimal):
        return float(number.ln(Context(prec=20)))
    if isinstance(number, Fraction) and not 1e-300 < number < 1e300:
        return math.log(number.numerator) - math.log(number.denominator)
    return math.log(number)


def to_fraction(number: Number | int) -> Fraction:
    """Convert a number to a fraction. A float stands for its shortest decimal, so 0.1 is 1/10."""
    return Fraction(repr(float(number)) if isinstance(number, float) else number)


def to_decimal(number: Number | int, digits: int = 15) -> Decimal:
    context = Context(prec=digits, Emin=MIN_EMIN, Emax=MAX_EMAX)
    if isinstance(number, Fraction):
        return context.divide(number.numerator, number.denominator)
    return context.create_decimal(number)


def to_fractions(values: Array) -> Array:
    """Apply `to_fraction` to an array, converting each distinct value only once."""
    if values.dtype == object:  # A float may equal a fraction here, yet stand for another decimal.
        return np.array(list(map(to_fraction, values.flat)), object).reshape(values.shape)
    distinct = {value: to_fraction(value) for value in set(values.ravel().tolist())}
    return np.array([distinct[v] for v in values.ravel().tolist()], object).reshape(values.shape)


def to_integers(fractions: Array) -> tuple[Array, int]:
    """Return the numerators over one common denominator, and that denominator.

    Integers multiply far faster than fractions.
    """
    denominator = math.lcm(*{value.denominator for value in fractions.flat})
    numerators = [v.numerator * (denominator // v.denominator) for v in fractions.flat]
    return np.array(numerators, object).reshape(fractions.shape), denominator
