"""Read numbers exactly, as floats wherever a float's shortest decimal is the number written."""

import re
from fractions import Fraction
from typing import TypeAlias

import numpy as np

from pgm.text.errors import Error, Place
from pgm_solvers.ir.arithmetic import Array

Written: TypeAlias = float | Fraction
"""An exact number. A float stands for its shortest decimal, so 0.1 is 1/10."""

MAX_DIGITS = 4000
LARGEST_EXPONENT = 100_000

_SHORT_DECIMAL = re.compile(r"[0-9]{0,3}\.?[0-9]{1,12}")
_NEEDS_FRACTION = re.compile(r"/|[eE][-+]?[0-9]{3}|[0-9.]{17}|[0-9]{16}")
_LONG_EXPONENT = re.compile(r"e[-+]?0*[1-9][0-9]{2}")
_NUMBER = re.compile(r"[-+]?([0-9]++\.?[0-9]*+|\.[0-9]+)([eE][-+]?[0-9]+)?")
_EXPONENT = re.compile(r"[eE]([-+]?[0-9]+)")


def read_number(text: str, place: Place | None) -> Written:
    """Read a number exactly: as a float if it is a short decimal, and otherwise as a fraction.

    >>> read_number("0.1", None), read_number("1/3", None)
    (0.1, Fraction(1, 3))
    """
    if _SHORT_DECIMAL.fullmatch(text):  # Nearly every number is one.
        return float(text)
    if len(text) > MAX_DIGITS:
        raise Error(f"a number may have at most {MAX_DIGITS:,} digits.", place)
    if any(abs(int(exponent)) > LARGEST_EXPONENT for exponent in _EXPONENT.findall(text)):
        raise Error(f"an exponent may be at most ±{LARGEST_EXPONENT:,}.", place)
    numerator, slash, denominator = text.partition("/")
    try:
        if not _NEEDS_FRACTION.search(text) or (not slash and repr(float(text)) == text):
            return float(text)
        return Fraction(numerator) / Fraction(denominator if slash else 1)
    except ZeroDivisionError:
        raise Error(f"{text} divides by zero.", place) from None
    except ValueError:
        raise Error(f"{text} is not a number.", place) from None


def read_numbers(text: str, place: Place | None) -> list[Written]:
    """Read a well-formed run of numbers, with commas or spaces between them."""
    words = text.replace(",", " ").split()
    if _NEEDS_FRACTION.search(text):
        return [read_number(word, place) for word in words]
    return list(map(float, words))


def read_floats(text: str, place: Place | None) -> Array:
    """Read another tool's numbers as the floats that it held them in.

    They are read exactly only where floats may be unable to hold them.
    """
    words = text.replace(",", " ").split()
    try:
        if not ("_" in text or "0" * 200 in text or _LONG_EXPONENT.search(text.lower())):
            values = np.array(words, np.float64)
            if np.isfinite(values).all():
                return values
    except ValueError:
        pass
    for word in words:
        if not _NUMBER.fullmatch(word):
            raise Error(f"{word[:30]} is not a number.", place)
    return np.array([read_number(word, place) for word in words])
