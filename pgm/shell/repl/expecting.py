"""Check an answer against the value that a script expects."""

import re
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from typing import Any, NamedTuple, get_args

from pgm.language.names import Domain, quote_state, unquoted
from pgm.language.numbers import read_number
from pgm.results.display import Result, exactly
from pgm.results.verdicts import Kind
from pgm.shell.output import Answer, say
from pgm.shell.repl.expected import Expected, leaves, read_expected, unreadable
from pgm.text.errors import Error, choose, printable
from pgm_solvers.ir.arithmetic import to_decimal

_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_VALUE = re.compile(rf"({_NUMBER}(?:\s*/\s*{_NUMBER})?)\s*(?:(?:±|\+/?-)\s*({_NUMBER}))?")
_ROUNDING = Fraction(1, 10**12)  # what floats may be out by, relative to the value
_USUAL_FIELDS = ("count", "kind", "table", "p", "satisfiable", "value", "utility")


RunLine = Callable[..., Sequence[Answer]]
"""Takes the line of a query or a command and defaults for its options, and returns its answers."""


class _ByState(dict[str, Any]):
    """The parts of a table, by the states of one of its variables."""

    def __init__(self, variable: str) -> None:
        super().__init__()
        self.variable = variable


class Claim(NamedTuple):
    """What follows `expect`, which is QUERY == VALUE, or FIELD of COMMAND == VALUE."""

    asked: str  # all that stands before ==
    field: str | None
    line: str  # the query or the command
    wanted: str  # all that stands after ==
    expected: Expected


def read_claim(text: str) -> Claim:
    asked, equals, wanted = map(str.strip, text.rpartition("=="))
    if not (asked and equals and wanted):
        raise Error("write expect QUERY == VALUE, as in expect P(Rains=T | Wet=F) == 259/394.")
    named = re.fullmatch(r"(\w+)\s+of\s+(.*)", asked)
    field, line = named.groups() if named else (None, asked)
    return Claim(asked, field, line, wanted, read_expected(wanted))


def check(text: str, run_line: RunLine) -> None:
    """Say that the claim QUERY == VALUE holds, or raise an error that gives the real value."""
    asked, field, line, wanted, expected = read_claim(text)
    results = run_line(line, exact=any(map(_is_exact, leaves(expected))))
    if len(results) != 1 or not isinstance(results[0], Result):
        raise Error(f"{asked} does not give one answer to check.")
    found = _answer(results[0].to_json(), field, wanted)
    if not _agrees(found, expected):
        raise Error(f"expected {asked} == {wanted}, but it is {_described(found, expected)}.")
    say(printable(f"ok: {asked} == {wanted}"))


def require_numbers(expected: Expected) -> None:
    """Raise an error unless each part of the value can be compared with a number."""
    for value in leaves(expected):
        _matches(0, value)


def require_verdict(wanted: str) -> None:
    """Raise an error unless the value is a kind of verdict about an independence."""
    choose("verdict", wanted, get_args(Kind))


def _fields(data: Any) -> Iterator[tuple[str, Any]]:
    """Yield each key of JSON data with its value, the outer ones first."""
    if isinstance(data, dict):
        yield from data.items()
        data = list(data.values())
    if isinstance(data, list):
        for part in data:
            yield from _fields(part)


def _answer(data: dict[str, Any], field: str | None, wanted: str) -> Any:
    """Return what is to be checked: the named field, or else the usual one."""
    if not field and isinstance(data.get("answer"), dict):  # A working is checked by its answer.
        data = data["answer"]
    field = field or next((name for name in _USUAL_FIELDS if name in data), "")
    if not field:
        raise Error("say which part of this answer to check: expect FIELD of COMMAND == VALUE.")
    choose("field", field, dict(_fields(data)))
    found = next(value for name, value in _fields(data) if name == field)
    if field == "kind" and "independent" in data:
        require_verdict(wanted)
    if field != "table":
        return found
    if "conditions" in data:
        return _nested(data["variables"], found)
    if not all(isinstance(entry, dict) and "p" in entry for entry in found):
        return found
    return [entry["p"] for entry in found]


def _nested(variables: Sequence[str], entries: Sequence[dict[str, Any]]) -> Any:
    """Return a table's numbers by the states of its first variable, then of the next."""
    if not variables:
        return entries[0]["p" if "p" in entries[0] else "value"]
    table = _ByState(variables[0])
    for entry in entries:
        table.setdefault(entry["states"][-len(variables)], []).append(entry)
    for state, part in table.items():
        table[state] = _nested(variables[1:], part)
    return table


def _entries(found: Any) -> list[Any]:
    """Return the answer's numbers or words as one list, in the order in which it prints them."""
    if not isinstance(found, dict | list):
        return [found]
    parts = found.values() if isinstance(found, dict) else found
    return [entry for part in parts for entry in _entries(part)]


def _agrees(found: Any, expected: Expected) -> bool:
    """Say whether the answer has the expected value. Every part is read, even after a mismatch."""
    if isinstance(expected, dict):
        verdicts = [_agrees(*pair) for pair in _paired_by_name(found, expected)]
        return all(verdicts)
    if expected == []:  # A list of no sets is not a list of the empty set.
        return bool(found in ([], {}))
    values: list[Expected] = expected if isinstance(expected, list) else [expected]
    if all(isinstance(value, str) for value in values):
        parts = _entries(found)
        # A value too many is still read, in the way that the answer's last one would be.
        verdicts = list(map(_matches, [*parts, *parts[-1:] * len(values)], leaves(values)))
    elif isinstance(found, dict | list):
        parts = list(found.values()) if isinstance(found, dict) else found
        verdicts = list(map(_agrees, parts, values))
    else:
        return len(values) == 1 and _agrees(found, values[0])
    return len(parts) == len(values) and all(verdicts)


def _paired_by_name(found: Any, expected: dict[str, Expected]) -> Iterator[tuple[Any, Expected]]:
    """Yield each part of the answer with the value that is expected of it.

    As in a model file, a Boolean's states answer to any spelling, and one that is left out gets 0.
    """
    if not isinstance(found, dict):
        raise unreadable("{…}", "the parts of this answer have no names")
    names = Domain(list(found))
    values: dict[int, Expected] = {}
    for name, value in expected.items():
        if isinstance(found, _ByState):
            number = names.find(name, found.variable)
        elif (known := names.get(name)) is not None:
            number = known
        else:
            number = names.numbers[choose("part", name, found)]
        if number in values:
            raise Error(f"{quote_state(names.names[number])} is given twice.")
        values[number] = value
    for number, (name, part) in enumerate(found.items()):
        if number in values:
            yield part, values[number]
        elif all(map(_is_number, _entries(part))):
            yield part, ["0"] * len(_entries(part))
        else:
            raise Error(f"give a value for {quote_state(name)} too.")


def _is_number(found: Any) -> bool:
    return bool(_VALUE.fullmatch(str(found)))


def _is_exact(value: str) -> bool:
    """Say whether the value is a fraction or an integer with no margin, and so must be exact."""
    parts = _VALUE.fullmatch(value)
    return bool(parts and not parts[2] and ("/" in value or parts[1].lstrip("+-").isdigit()))


def _exact(text: str) -> Fraction:
    numerator, _, denominator = text.partition("/")
    return Fraction(Decimal(numerator)) / Fraction(Decimal(denominator or 1))


def _matches(found: Any, value: str) -> bool:
    """Say whether one number or word of the answer is as expected."""
    parts = _VALUE.fullmatch(value)
    word = unquoted(value).lower()
    if isinstance(found, bool) and word not in ("true", "false"):
        raise unreadable(value, "this answer is true or false")
    is_numeral = value.startswith('"') and _VALUE.fullmatch(word)  # a state such as "1"
    if _is_number(found) and not (parts or is_numeral or word == "undefined"):
        raise unreadable(value, "it is not a number")
    if isinstance(found, str) and Domain([found]).get(unquoted(value)) is not None:
        return True  # It is that very state, or a range that holds that number.
    if parts is None or not _is_number(found):
        return _shown(found).lower() in (word, value.strip('"').lower())
    for text in (parts[1], parts[2] or "0"):  # Reading refuses a number that is past a limit.
        read_number(text[:100] if text.isdigit() else text, None)
    answer, wanted = _exact(str(found)), _exact(parts[1])
    if _is_exact(value):
        rounding = abs(wanted) * _ROUNDING if isinstance(found, float) else 0
        return abs(answer - wanted) <= rounding
    last_digit = (
        Fraction(10) ** int(Decimal(parts[1]).as_tuple().exponent) if "/" not in parts[1] else 0
    )
    margin = _exact(parts[2]) if parts[2] else Fraction(last_digit, 2)
    return abs(answer - wanted) <= margin + min(abs(wanted) * _ROUNDING, margin)


def _described(found: Any, expected: Expected) -> str:
    """Return the answer for a message, by name if that is how it was expected."""
    if not _entries(found):
        return str(found)
    if isinstance(found, dict) and isinstance(expected, dict):
        parts = [
            f"{quote_state(k)}: {_described(v, expected)}" for k, v in islice(found.items(), 21)
        ]
        opening, closing = "{", "}"
    else:
        parts = list(map(_shown, _entries(found)[:21]))
        opening, closing = ("", "") if len(parts) == 1 else ("[", "]")
    if len(parts) > 20:
        parts[20] = "…"
    return opening + ", ".join(parts) + closing


def _shown(found: Any) -> str:
    if isinstance(found, str) and "/" in found and _VALUE.fullmatch(found):
        return f"{exactly(_exact(found))[:200]} ({to_decimal(_exact(found), 7)})"
    return "undefined" if found is None else str(found)
