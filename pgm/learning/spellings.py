"""What the text of a cell may mean: a gap, a number, or a range that has a place in an order."""

import math
import re
from decimal import Decimal

MISSING = frozenset(["", "?", "NA"])
"""The texts that stand for a gap, unless the variable has such a state."""

EXPORTED_GAPS = frozenset([
    "N/A", "n/a", "N/a", "N.A.", "n.a.", "na", "<NA>", "NaN", "nan", "NAN", "NaT", "NULL", "null",
    "Null", "\\N", "#N/A", "#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!",
    "(blank)", "(null)", "[NULL]", "<null>",
])  # fmt: skip
"""What databases, spreadsheets and other programs write for a gap."""

_NUMBER = re.compile(r"[-+]?(?:[0-9]{1,30}(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?")

_INTERVAL = re.compile(r"[(\[]\s*(-inf|-?[0-9]{1,30}(?:\.[0-9]+)?(?:e[-+]?[0-9]{1,3})?)")
"""The start of an interval such as (0, 5], with its lower bound."""

_RANGE = re.compile(
    r"(?:(?P<below><=?|≤|under|below|less than|up to)|(?P<above>>=?|≥|over|above|more than))?"
    r"\s*[$€£]?"
    r"(?:(?P<grouped>[1-9][0-9]{0,2}(?:,[0-9]{3})+\b)|(?P<plain>-?[0-9]{1,30}(?:[.,][0-9]+)?))"
    r"(?P<thousands>k\b)?"
)
"""The start of a range such as 5-9, <5, 100+ or $10,000 to $20,000, with its first number."""


def as_number(text: str) -> Decimal | None:
    """Return the number that the text is, or None if it is no number."""
    return Decimal(text) if _NUMBER.fullmatch(text) else None


def as_float(text: str) -> float:
    """Return the float that is nearest to the text's number, or NaN if it is no number."""
    return float(text) if _NUMBER.fullmatch(text) else math.nan


def canonical(text: str) -> Decimal | str:
    """Return what stays the same however a state is spelt: 1.0 is 1, and Male is male."""
    number = as_number(text)
    return text.casefold() if number is None else number


def in_full(text: str) -> str:
    """Return Y as yes and N as no, in either case, and any other text as it is."""
    return {"y": "yes", "n": "no"}.get(text.casefold(), text)


def without_point_zero(text: str) -> str:
    """Return a whole number such as 1.0 as 1, and any other text as it is."""
    return re.sub(r"^(-?[0-9]+)\.0*$", r"\1", text)


def with_decimal_point(text: str, *, is_sure: bool = False) -> str:
    """Return 0,5 as 0.5, and any other text as it is. Unless one `is_sure`, 1,500 stays too."""
    if not is_sure and re.fullmatch(r"-?[1-9][0-9]{0,2},[0-9]{3}", text):
        return text
    return re.sub(r"^(-?[0-9]+),([0-9]+)$", r"\1.\2", text)


def are_one_number(spellings: list[str]) -> bool:
    """Return whether spellings of one value differ only as 1 and 1.0 do.

    Any others, such as 250.1 and 250.10, or 01 and 1, may well be different codes.
    """
    with_points = sum("." in text for text in spellings)
    return with_points <= 1 and len(set(map(without_point_zero, spellings))) == 1


def lower_bound(text: str) -> tuple[Decimal, int] | None:
    """Return where a number or a range begins, or None if the text is neither.

    The second part puts "under 5" before 5, and "over 5" after it.
    """
    if (number := as_number(text)) is not None:
        return number, 0
    text = text.casefold().replace("−", "-")
    if found := _INTERVAL.match(text):
        return Decimal(found[1]), 0
    if (found := _RANGE.match(text)) is None:
        return None
    grouped, plain = found["grouped"], found["plain"]
    bound = Decimal(grouped.replace(",", "") if grouped else plain.replace(",", "."))
    if found["thousands"]:
        bound *= 1000
    if found["below"]:
        return bound, -1
    return bound, 1 if found["above"] else 0


def is_range(text: str) -> bool:
    """Return whether the text is a range of numbers, such as 3+ or 5 to 9."""
    joined = re.search(r"[-–+<>≤≥(\[]|\b(to|or|and|under|over|below|above|than)\b", text.casefold())
    return joined is not None and lower_bound(text) is not None


def sort_key(text: str) -> tuple[object, ...]:
    """Return a key that puts numbers and ranges first, by value, and then words.

    >>> sorted(["10-14", "unknown", "100+", "5-9", "<5"], key=sort_key)
    ['<5', '5-9', '10-14', '100+', 'unknown']
    >>> sorted(["Q10", "Q2", "Q1"], key=sort_key)
    ['Q1', 'Q2', 'Q10']
    """
    # Splitting at the runs of digits leaves those at the odd places.
    pieces = re.split(r"([0-9]{1,30})", text)
    natural = [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)]
    bound = lower_bound(text)
    return (1, (), natural, text) if bound is None else (0, bound, natural, text)
