"""Find rows that are not data: units, totals, footnotes, the header over again, and typos.

A variable with declared states refuses such a row. One that takes its states from the data would
gain a state from it, with no other sign.
"""

import re
from collections.abc import Sequence

import numpy as np

from pgm.language.names import quote, quote_state
from pgm.learning.sheet import Column, Sheet
from pgm.learning.spellings import EXPORTED_GAPS, MISSING, as_number, is_range
from pgm.text.errors import listing, warn
from pgm_solvers.ir.arithmetic import Flags, Floats

_EDGE = 3
"""The number of rows at the top, and at the bottom, in which notes are looked for."""

_MIN_ROWS = 4
"""The fewest rows between those for them to show what a row of data is like."""

_TOTALS = ("total", "grand total", "subtotal", "sum", "all", "(all)")
"""What programs call the margins of a table of counts."""

_MAX_COMMON = 20
"""The number of a column's commonest texts with which a rare one is compared."""


def report_strays(sheet: Sheet, columns: Sequence[Column]) -> None:
    """Warn of each row that stands out in the columns from which states are taken."""
    columns = [column for column in columns if not column.ordered]
    if not columns:
        return
    strays = {*_headers(sheet, columns), *_notes(sheet, columns)}
    for column in columns:
        strays.update(_words_among_numbers(column))
        _report_typos(sheet, column)
    if rows := sorted(strays):
        texts = (column.texts[column.codes[row]] for row in rows[:8] for column in columns)
        shown = listing(list(dict.fromkeys(map(quote_state, filter(None, texts)))), most=6)
        verb = "are" if len(rows) > 1 else "is"
        warn(
            f"{sheet.rows(rows)} {verb} unlike the rest, and read as data all the same: {shown}. "
            "Delete any row of units, totals or notes; or declare the states with var."
        )


def report_margins(sheet: Sheet, columns: Sequence[Column], weights: Floats) -> None:
    """Warn of a table of counts that has its own totals among its rows."""
    for column in columns:
        sums = np.bincount(column.codes % len(column.texts), weights, len(column.texts))
        for at, text in enumerate(column.texts):
            if text.casefold() in _TOTALS and sums[at] and np.isclose(2 * sums[at], sums.sum()):
                warn(
                    f"in {sheet.name_column(column)}, the rows of {quote_state(text)} add up to "
                    "all the others, and are counted as well. If they are totals, delete them."
                )
                return


def _report_typos(sheet: Sheet, column: Column) -> None:
    """Warn of a text that stands once, and is a slip of the finger away from a common one."""
    tally = np.where(_is_gap(column), 0, column.tally)
    common = [column.texts[at] for at in np.argsort(-tally)[:_MAX_COMMON] if tally[at] > _MIN_ROWS]
    for at in np.flatnonzero(tally == 1).tolist():
        text = column.texts[at]
        if meant := next((other for other in common if _is_slip(text, other)), None):
            warn(
                f"{sheet.rows(np.flatnonzero(column.codes == at))}, column {quote(column.name)}: "
                f"{quote_state(text)} is taken as a state of its own. Is it {quote_state(meant)}?"
            )
            return


def _is_slip(typed: str, meant: str) -> bool:
    """Return whether two words differ only in spaces and stops, or by one letter added or swapped.

    Short codes, capitals and numbers differ that little on purpose, and so do not count.
    """
    if typed.casefold() == meant.casefold() or meant.isupper() or not meant[-1].islower():
        return False
    short, long = sorted(
        (re.sub(r"[\s._-]", "", word.casefold()) for word in (typed, meant)), key=len
    )
    if len(long) < 3 or not long.isalpha() or typed[0].casefold() != meant[0].casefold():
        return False
    places = range(len(long))
    dropped = (long[:at] + long[at + 1 :] for at in places)
    swapped = (long[:at] + long[at : at + 2][::-1] + long[at + 2 :] for at in places)
    return short in dropped or short in swapped


def _headers(sheet: Sheet, columns: Sequence[Column]) -> list[int]:
    """Return the rows that repeat the header, as where files have been joined."""
    repeats = np.ones(len(sheet.frame), np.bool_)
    for column in columns:
        is_heading = np.array([text.lstrip("\ufeff") == column.name for text in column.texts])
        # A text that fills many rows is a state, even if it is the variable's name as well.
        if not 0 < column.tally[is_heading].sum() <= max(len(repeats) / 10, 1):
            return []
        repeats &= is_heading[column.codes]
    return np.flatnonzero(repeats).tolist()


def _is_gap(column: Column) -> Flags:
    return np.array([text in MISSING or text in EXPORTED_GAPS for text in column.texts])


def _words_among_numbers(column: Column) -> list[int]:
    """Return the rows of words that each stand once, in a column that is otherwise numbers."""
    tally = np.where(_is_gap(column), 0, column.tally)
    is_number = np.array([as_number(text.replace(",", ".")) is not None for text in column.texts])
    is_word = (tally > 0) & ~is_number & ~np.array(list(map(is_range, column.texts)))
    if not is_word.any() or tally[is_word].max() > 1 or tally[is_number].sum() <= is_word.sum():
        return []
    return np.flatnonzero(is_word[column.codes]).tolist()


def _notes(sheet: Sheet, columns: Sequence[Column]) -> list[int]:
    """Return the first and last rows that share no text with any other, if the others all do.

    One rare state proves nothing, so such a row needs two, or the rest of its cells empty, or to
    read as a note.
    """
    count = len(sheet.frame)
    rare = [(column.tally == 1) & ~_is_gap(column) for column in columns]
    if count < 2 + _MIN_ROWS or not any(flags.any() for flags in rare):
        return []
    new = np.array([flags[column.codes] for flags, column in zip(rare, columns, strict=True)])
    gaps = np.array([_is_gap(column)[column.codes] for column in columns])
    alone = np.flatnonzero(new.any(axis=0) & (new | gaps).all(axis=0))
    at_edges = (alone < _EDGE) | (alone >= count - _EDGE)
    if not at_edges.all() or count - len(alone) < _MIN_ROWS:
        return []
    return [row for row in alone.tolist() if new[:, row].sum() > 1 or _is_note(sheet, row)]


def _is_note(sheet: Sheet, row: int) -> bool:
    """Return whether the row is one cell in a wider table, or begins as a total or a note does."""
    cells = [text for cell in sheet.frame.iloc[row].dropna() if (text := str(cell).strip())]
    openings = ("total", "grand total", "sum:", "source:", "note:", "#", "*", "(")
    return len(cells) == 1 < len(sheet.headings) or cells[0].casefold().startswith(openings)
