"""Decide for each column of a raw table whether to keep it, cut it into ranges, or leave it out."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple, TypeAlias

import numpy as np

from pgm.language.names import Domain, quote, spell
from pgm.language.queries import read_names
from pgm.learning.cuts import USUAL_BINS, Bins, Wish, check_numbers, ranges_for
from pgm.learning.encode import COUNT_HEADINGS, columns_of, suggest_counts
from pgm.learning.sheet import Column, Numbers, Sheet
from pgm.learning.spellings import EXPORTED_GAPS, MISSING, as_number
from pgm.learning.states import (
    MAX_INTEGERS,
    most_decimals,
    open_states,
    report_thousands,
    states_of,
)
from pgm.learning.strays import report_margins, report_strays
from pgm.text.errors import Error, nearest, warn
from pgm_solvers.exact.batch import GAP
from pgm_solvers.ir.arithmetic import Array, Floats

_FEW = 12
"""The most different whole numbers that are kept as states, and the most texts that always are."""

_MAX_STATES = 200
"""The most different texts in a column that is kept without being asked for."""

_MIN_ROWS_OF_LABELS = 6
"""The fewest rows whose texts must all differ for them to be taken as labels."""

_NAMES_A_LABEL = re.compile(
    r"(?i:(^|[^a-z])(id|uuid|key|zip|zipcode|postcode|phone)$|^(id|uuid)[^a-z])|[a-z]I[dD]$"
)
_ROW_LABELS = re.compile(r"|Unnamed: [0-9]+|rownames")
"""The headings that pandas and R give to a column which only labels the rows."""

_DATE = re.compile(
    r"[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}\b|([0-9]+ days )?[0-9]{1,2}:[0-9]{2}\b"
)
_AMOUNT = re.compile(r"[-+]?[$€£¥]?\s*[-+]?[0-9][0-9.,' ]*\s*([$€£¥%]|°?[A-Za-z]{1,5})?")


class Kept(NamedTuple):
    """A column whose texts are states, or whose numbers lie in ranges that the user chose."""

    name: str
    domain: Domain
    codes: Array
    is_cut: bool = False

    def encoded(self, weights: Floats) -> "Kept":
        return self


class Numeric(NamedTuple):
    """A column of numbers, whose ranges depend on which rows count."""

    name: str
    numbers: Numbers
    ranges: int

    def encoded(self, weights: Floats) -> Kept:
        """Cut the column by the rows that have weight, and put every row in its range."""
        domain = ranges_for(self.numbers.values, self.numbers.tally(weights), self.ranges)
        inner = [float(interval.low) for interval in domain.intervals or ()][1:]
        states = np.append(np.searchsorted(inner, self.numbers.values, "right"), GAP)
        return Kept(self.name, domain, states[self.numbers.codes], is_cut=True)


class LeftOut(NamedTuple):
    """A column that becomes no variable, and why. It is `chosen` if the user said so."""

    name: str
    reason: str
    chosen: bool = False


Treatment: TypeAlias = Kept | Numeric | LeftOut


def heading_named(sheet: Sheet, name: object) -> str:
    """Return the heading of the column that a name stands for, or raise an error."""
    if (text := spell(name)) in sheet.headings:
        return text
    if (position := sheet.position(text)) is None:
        guess = nearest(text, sheet.headings)
        mend = f"Did you mean {quote(guess)}?" if guess else columns_of(sheet)
        raise Error(f"{sheet} has no column {quote(text)}. {mend}")
    return sheet.headings[position]


def headings_named(sheet: Sheet, names: object) -> list[str]:
    """Return the headings that a name, a list of names, or text such as "A, B" stands for."""
    if isinstance(names, Iterable) and not isinstance(names, str):
        return [heading for each in names for heading in headings_named(sheet, each)]
    if not isinstance(names, str) or names in sheet.headings or sheet.position(names) is not None:
        return [heading_named(sheet, names)]
    parts = read_names(names) if re.search(r'["\[]', names) else names.split(",")
    return [heading_named(sheet, part.strip()) for part in parts]


class Survey:
    """What is to be done with the columns of a sheet, whose rows have these weights."""

    def __init__(self, sheet: Sheet, weights: Floats, bins: Bins, target: str | None) -> None:
        self.sheet, self.weights, self.target, self.usual = sheet, weights, target, bins.usual
        self.wishes = {heading_named(sheet, name): wish for name, wish in bins.named.items()}
        self._texts: list[Column] = []  # the columns whose words have become states

    def treatments(self, counts: str | None, ignored: Collection[str]) -> list[Treatment]:
        """Return the treatment of each column in turn, and warn of what looks amiss in them."""
        sheet, found = self.sheet, list[Treatment]()
        for position, name in enumerate(sheet.headings):
            if name == counts:
                found.append(LeftOut(name, "it holds the counts", chosen=True))
            elif name in ignored:
                found.append(LeftOut(name, "ignored", chosen=True))
            elif not _ROW_LABELS.fullmatch(name) or (name and name in self.wishes):
                sheet.position(name)  # This refuses two columns of one name.
                found.append(self._treat(position, name))
                if counts is None and name.casefold() in COUNT_HEADINGS:
                    self._doubt_counts(position)
            elif sheet.texts_at(position):
                found.append(LeftOut(name, "labels of the rows" if name else "it has no heading"))
        report_strays(sheet, self._texts)
        if counts is not None:
            report_margins(sheet, self._texts, self.weights)
        self._doubt_header(found)
        return found

    def _treat(self, position: int, name: str) -> Treatment:
        sheet, wish = self.sheet, self.wishes.get(name)
        if isinstance(wish, Domain):
            column = sheet.column_at(position, wish.intervals)
            return Kept(name, wish, states_of(sheet, column, wish)[column.codes], is_cut=True)
        if wish == 0:
            return self._kept(sheet.column_at(position))
        if sheet.holds_lists(position):
            return LeftOut(name, "it holds lists")
        numbers = sheet.numbers_at(position)
        if wish is None and self._are_identifiers(name, numbers):
            return LeftOut(name, "an identifier")
        if count := self._ranges_wanted(position, numbers, wish):
            check_numbers(sheet, name, numbers, count)
            if sheet.separator == ";":
                report_thousands(sheet, sheet.column_at(position))
            return Numeric(name, numbers, count)
        column = sheet.column_at(position)
        reason = self._reason_against(column)
        return LeftOut(name, reason) if reason else self._kept(column)

    def _kept(self, column: Column) -> Kept:
        if not all(as_number(text) is not None for text in column.texts if text):
            self._texts.append(column)
        domain = open_states(self.sheet, column, has_model=False)
        return Kept(column.name, domain, states_of(self.sheet, column, domain)[column.codes])

    def _are_identifiers(self, name: str, numbers: Numbers) -> bool:
        """Return whether whole numbers only label the rows, by their heading or by counting up."""
        values = numbers.values
        if name == self.target or len(values) < _MIN_ROWS_OF_LABELS or (values % 1).any():
            return False
        all_differ = len(values) == len(numbers.codes) and self.weights.max() == 1
        if _NAMES_A_LABEL.search(name):
            return all_differ or len(values) > MAX_INTEGERS
        counts_up = values[-1] - values[0] < 1.05 * len(values)
        return all_differ and counts_up and len(values) > MAX_INTEGERS and self.usual is None

    def _ranges_wanted(self, position: int, numbers: Numbers, wish: Wish | None) -> int:
        """Return the number of ranges that a column is to be cut into, or 0."""
        if isinstance(wish, int):
            return wish
        tally = numbers.tally(self.weights)
        values, is_target = numbers.values[tally > 0], self.sheet.headings[position] == self.target
        if self.sheet.is_ordered_at(position) or len(numbers.words) > min(_FEW, len(values) / 4):
            return 0
        most = _FEW if not is_target else MAX_INTEGERS
        most_states = most_decimals(tally.sum()) if (values % 1).any() else most
        if self.usual is not None and not is_target:
            most_states = self.usual
        return (self.usual or USUAL_BINS) if len(values) > most_states else 0

    def _reason_against(self, column: Column) -> str | None:
        """Say why the texts of a column cannot be states, if they cannot."""
        weights = np.bincount(column.codes % np.int64(len(column.texts)), self.weights)
        seen = {
            text: weight
            for text, weight in zip(column.texts, weights.tolist(), strict=False)
            if weight and text not in MISSING and text not in EXPORTED_GAPS
        }
        count, rows = len(seen), sum(seen.values())
        if not seen:
            return "empty"
        all_differ = count >= rows >= _MIN_ROWS_OF_LABELS
        is_too_many = count > _MAX_STATES or (count > _FEW and count > rows / 2)
        is_numeric = all(as_number(text) is not None for text in seen)
        is_label = count > MAX_INTEGERS and _NAMES_A_LABEL.search(column.name)
        if column.name == self.target or is_numeric:
            return None
        texts = list(seen)[:1000]
        kind = _kind_of_measurement(texts) if count > _FEW or all_differ else None
        if kind is None and (all_differ or is_too_many or is_label):
            kind = "an identifier" if count > 0.9 * rows or is_label else "too many states"
            kind = "free text" if sum(text.count(" ") for text in texts) >= 2 * len(texts) else kind
        return kind and f"{kind}, with {count:,} different values"

    def _doubt_counts(self, position: int) -> None:
        numbers = self.sheet.numbers_at(position)
        if len(numbers.values) and numbers.values[0] >= 0 and not numbers.words:
            suggest_counts(self.sheet.headings[position])

    def _doubt_header(self, found: list[Treatment]) -> None:
        """Warn if the row that was taken as a file's header looks like data."""
        sheet = self.sheet
        if sheet.has_types:
            return

        def is_data(each: Treatment) -> bool:
            if isinstance(each, Kept) and not each.is_cut:
                return each.name in each.domain.numbers
            return as_number(each.name) is not None

        if 2 * sum(map(is_data, found)) > len(found):
            warn(
                f"row {sheet.frame.index[0] - 1} of {sheet} is taken as the header, but looks like "
                "data. Give every column a heading, in one row."
            )


def _kind_of_measurement(texts: list[str]) -> str | None:
    """Say what texts are if they measure something, which as states they no longer would."""
    for kind, matches in (
        ("dates or times", _DATE.match),
        ("numbers with units or marks for thousands", _AMOUNT.fullmatch),
    ):
        if sum(matches(text) is not None for text in texts) > 0.9 * len(texts):
            return kind
    return None
