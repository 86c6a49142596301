"""Refuse numbers whose order alone would have to say which case each is for, and show the labels.

Books differ over that order: some count from false, and some put the parents along the top.
"""

import itertools
import math
import re
from collections.abc import Sequence

from pgm.language.names import BOOLEAN, quote_state
from pgm.language.numbers import Written
from pgm.language.syntax import Row, Whole
from pgm.networks.building.cases import Cases
from pgm.networks.building.values import value_place
from pgm.text.edits import Hint, Mend, replacement
from pgm.text.errors import Error, Mismatch, Place, listing, plural

_MOST_SHOWN = 64
"""The most numbers that a message writes out."""
_PLAIN_LIST = r"[\[<⟨][\d.,/\s]*+[\]>⟩]"
"""A list with no parameter and no comment in it, so that writing it anew loses nothing."""
_PLAIN_ROWS = r"(?:\[[\d.,/\s]*+\][,\s]*+)++\]"
"""The rest of such a matrix, from its first row, which is where its faults are placed."""
_PLAIN_HEADING = r"\b(?:P|p|Pr)\([^][()]*+\)\s*+=\s*+$"
"""A heading with no index, which therefore is the same in every pass of a loop."""


def require_clear_matrix(matrix: Whole, cases: Cases, child: int | None) -> None:
    """Raise an error unless the matrix has a row for each declared state of one variable."""
    numbers, place = matrix.numbers, matrix.place
    if len(cases.shape) > (2 if child is None else 1) or BOOLEAN in cases.domains:
        why = "a matrix is for one parent, whose states are declared."
        if child is None:
            kind = "utility" if cases.is_utility else "factor"
            why = f"a matrix is for a {kind} of two variables, whose states are declared."
        raise _needs_labels(why, numbers.ravel().tolist(), cases, child, place)
    columns = cases.shape[-1] if child is None else len(cases.variables.domains[child])
    rows = math.prod(cases.shape[:-1] if child is None else cases.shape)
    if child is not None and numbers.T.shape == (rows, columns):
        sums_to_one = [all(abs(numbers.sum(axis) - 1) < 0.011) for axis in (0, 1)]
        if sums_to_one == [True, False]:
            turned = ", ".join(map(_list, numbers.T.tolist()))
            mend = f"Write [{turned}]." if numbers.size <= _MOST_SHOWN else "Turn it round."
            message = "this matrix looks transposed: its columns sum to 1, and its rows do not."
            fits = numbers.size <= _MOST_SHOWN and "…" not in turned
            mends = _in_place_of_list(place, "", f"[{turned}]") if place and fits else []
            raise Error(Hint(f"{message} {mend}", *mends), place)
    if numbers.shape != (rows, columns):
        found = f"{plural(len(numbers), 'row')} of {plural(numbers.shape[1], 'number')}"
        first = f", one for each state of {_names(cases)[0]}" if cases.parents else ""
        message = f"this matrix has {found}, but {cases.name} needs {plural(rows, 'row')}"
        raise Mismatch(f"{message} of {columns:,}{first}.", place)


def unlabelled(row: Row, cases: Cases, child: int | None, heading: str = "") -> Error:
    """Return the error for a table with parents whose body is one value, with no label.

    The mend has the table's own `heading`, if that says more than its variables.
    """
    names, place = listing(_names(cases)), value_place(row)
    if child is None and len(cases.parents) == 1:
        kind = "utility" if cases.is_utility else "factor"
        message = f"a {kind} needs a number for each state of {names}: write a list, as in [2, 1]."
        return Error(message, place)
    why = f"the rows of {cases.name} must be labelled by the states of {names}."
    if place and (
        hint := _colon_missing(place)
    ):  # The labels may be there, and lack only their colons.
        return Error(Hint(f"{why} {hint}", hint), place)
    numbers = row.value if isinstance(row.value, list) else []
    return _needs_labels(why, numbers, cases, child, place, heading)


def _colon_missing(place: Place) -> str:
    from pgm.language.reading.mends.line import Line
    from pgm.language.reading.mends.tables import row_without_colon

    return row_without_colon(Line(place))


def _needs_labels(
    why: str,
    numbers: Sequence[Written],
    cases: Cases,
    child: int | None,
    place: Place | None,
    heading: str = "",
) -> Error:
    """Return an error that writes out the labelled rows, if the numbers just fill them."""
    count = math.prod(cases.shape)
    domain = None if child is None else cases.variables.domains[child]
    widths = [1] if domain is None else [len(domain)]
    if domain is not None and domain.true is not None:
        widths.append(1)
    width = len(numbers) // count
    if width not in widths or width * count != len(numbers):
        return Error(f"{why} To give them all one value, write else: before it.", place)
    values = (numbers[at : at + width] for at in range(0, min(len(numbers), _MOST_SHOWN), width))
    # A table of weights is nearly always printed from false to true.
    order = -1 if child is None else 1
    states = [d.names[::order] if d is BOOLEAN else d.names for d in cases.domains]
    comma = "" if all(d is BOOLEAN for d in cases.domains) else ", "
    labels = (comma.join(map(quote_state, case)) for case in itertools.product(*states))
    rows = " ".join(
        f"{label}: {_list(value) if width > 1 else _numeral(value[0])}"
        for label, value in zip(labels, values, strict=False)
    )
    more = " …" if len(numbers) > _MOST_SHOWN else ""
    *given, own = [*_names(cases), cases.name]
    opening = f"utility {own}" if cases.is_utility else "factor"
    usual = f"{opening}({', '.join(given)})" if child is None else f"P({own} | {', '.join(given)})"
    mend = f"Label each row, as in `{heading or usual} = {rows}{more}`, and check the order."
    message = f"{why} {mend}"
    if place and "…" not in rows + more:
        message = Hint(message, *_in_place_of_list(place, heading, rows))
    return Mismatch(message, place) if BOOLEAN in cases.domains else Error(message, place)


def _in_place_of_list(place: Place, heading: str, rows: str) -> list[Mend]:
    """Return the mend that writes the rows, and any new heading, for the list or matrix here."""
    text = place.source.text
    before = text[: place.offset].rstrip()
    is_matrix = before.endswith("[")
    start = len(before) - 1 if is_matrix else place.offset
    written = re.compile(_PLAIN_ROWS if is_matrix else _PLAIN_LIST).match(text, place.offset)
    if not written:
        return []
    if not heading:
        return [replacement(start, written.end(), rows)]
    old = re.compile(_PLAIN_HEADING).search(text, place.offset - place.column + 1, start)
    return [replacement(old.start(), written.end(), f"{heading} = {rows}")] if old else []


def _names(cases: Cases) -> list[str]:
    return list(map(cases.variables.shown, cases.parents))


def _list(numbers: Sequence[Written]) -> str:
    return f"[{', '.join(map(_numeral, numbers))}]"


def _numeral(number: Written) -> str:
    if isinstance(number, float):
        return repr(number).removesuffix(".0")
    return str(number) if max(number.as_integer_ratio(), key=abs).bit_length() < 200 else "…"
