"""Read numbers exactly, as floats wherever a float's shortest decimal is the number written."""

import re
from fractions import Fraction
from typing import TypeAlias

from pgm.errors import Error, Place

Written: TypeAlias = float | Fraction

MOST_DIGITS = 4000
LARGEST_EXPONENT = 100_000

_NEEDS_FRACTION = re.compile(r"/|[eE][-+]?[0-9]{3}|[0-9.]{17}|[0-9]{16}")
_EXPONENT = re.compile(r"[eE]([-+]?[0-9]+)")


def read_number(text: str, place: Place | None) -> Written:
    """
    >>> read_number("0.1", None), read_number("1/3", None)
    (0.1, Fraction(1, 3))
    """
    if len(text) > MOST_DIGITS:
        raise Error(f"a number may have at most {MOST_DIGITS:,} digits.", place)
    if any(abs(int(exponent)) > LARGEST_EXPONENT for exponent in _EXPONENT.findall(text)):
        raise Error(f"an exponent may be at most ±{LARGEST_EXPONENT:,}.", place)
    numerator, slash, denominator = text.partition("/")
    try:
        if not _NEEDS_FRACTION.search(text):
            return float(text)
        return Fraction(numerator) / Fraction(denominator if slash else 1)
    except ZeroDivisionError:
        raise Error(f"{text} divides by zero.", place) from None
    except ValueError:
        raise Error(f"{text} is not a number.", place) from None


def read_numbers(text: str, place: Place | None) -> list[Written]:
    """The numbers of a well-formed run, with commas or spaces between them."""
    words = text.replace(",", " ").split()
    if _NEEDS_FRACTION.search(text):
        return [read_number(word, place) for word in words]
    return list(map(float, words))
