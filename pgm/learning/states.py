"""Match the texts of a column to a variable's states, or take its states from them."""

import re
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal

import numpy as np

from pgm.language.names import BOOLEAN, Domain, quote, quote_state
from pgm.learning.sheet import Column, Sheet
from pgm.learning.spellings import (
    EXPORTED_GAPS,
    MISSING,
    are_one_number,
    as_number,
    canonical,
    in_full,
    sort_key,
    without_point_zero,
)
from pgm.text.errors import Error, listing, plural, warn
from pgm.text.spreadsheets import as_cell, from_cell
from pgm_solvers.exact.batch import GAP
from pgm_solvers.ir.arithmetic import Array

MAX_INTEGERS = 30
"""The most different whole numbers in a column that is not taken as continuous."""

_MAX_DECIMALS = 10
"""The most different numbers in such a column if there are decimals among them."""

_PERHAPS_GAPS = frozenset([".", "-", "--", "–", "—", "??", "missing", "-99", "-999", "-9999"])
"""What people type for a gap, and could as well be a state."""

_REGIONS = frozenset(["EU", "US", "SA", "ZA", "APAC", "EMEA", "LATAM"])
"""Codes beside which NA may be North America or Namibia."""


def open_states(sheet: Sheet, column: Column, *, has_model: bool = True) -> Domain:
    """Return the states that a column shows, for a variable that declares none.

    With no model in which to declare them, whoever calls has decided that they are states.
    """
    frequencies: Counter[str] = Counter()
    for text, rows in zip(column.texts, column.tally.tolist(), strict=True):
        if text not in MISSING and (rows or column.ordered):
            frequencies[from_cell(text)] += rows
    where = sheet.name_column(column)
    declare = (
        f"declare them: var {quote(column.name)} in {{…}}" if has_model else "edit those cells"
    )
    if not column.ordered and (gaps := sorted(EXPORTED_GAPS.intersection(frequencies))):
        verb = "are taken as gaps" if len(gaps) > 1 else "is taken as a gap"
        warn(f"in {where}, {listing(gaps)} {verb}. To choose the states, {declare}.")
        frequencies = Counter({text: n for text, n in frequencies.items() if text not in gaps})
    if not frequencies:
        raise Error(
            f"{where} is empty, so it shows no states. Name it with --hidden, and {declare}."
        )
    if "NA" in column.texts and _REGIONS.intersection(frequencies):
        warn(f"in {where}, NA is taken as a gap. To choose the states, {declare}.")
    if column.ordered:
        return Domain(list(frequencies))
    if has_model and _is_continuous(frequencies):
        raise Error(
            f"{where} looks continuous: it holds {len(frequencies):,} different numbers. "
            f"Cut it into ranges, with var {quote(column.name)} in ranges(…) or by learning with "
            f"--bins; or if those are its states, {declare}."
        )
    if _are_mixed_truths(set(map(without_point_zero, frequencies))):
        return BOOLEAN
    doubtful = [text for text in frequencies if text.casefold() in _PERHAPS_GAPS]
    if doubtful and "+" not in frequencies:
        mend = f"If it marks a gap, empty those cells; to choose the states, {declare}"
        warn(f"in {where}, {quote_state(doubtful[0])} is taken as a state. {mend}.")
    states = []
    for spellings in _by_meaning(sorted(frequencies, key=lambda text: (-frequencies[text], text))):
        usual, is_number = spellings[0], as_number(spellings[0]) is not None
        if len(spellings) == 1 or (is_number and are_one_number(spellings)):
            states.append(without_point_zero(usual))
            continue
        # Case tells short codes apart, as in the genotypes AA, Aa and aa. So do zeros.
        are_distinct = is_number or len(usual) <= 2
        states += spellings if are_distinct else [usual]
        kind = "different states" if are_distinct else "one state"
        both = listing(spellings)
        warn(f"in {where}, {both} are taken as {kind}. To choose the states, {declare}.")
    return Domain(sorted(states, key=sort_key))


def _are_mixed_truths(texts: set[str]) -> bool:
    """Say whether the texts are all true or false, in more than one spelling, as Yes, Y and no are.

    Among other letters, as in the codes t, f, y and n, a y or an n is only a letter.
    """
    folded = {text.casefold() for text in texts}
    are_answers = folded <= {"y", "n"} or not folded.isdisjoint(["yes", "no"])
    words = map(in_full, texts) if are_answers else texts
    return len(texts) > 2 and set(map(BOOLEAN.get, words)) == {0, 1}


def _by_meaning(texts: Iterable[str]) -> Iterable[list[str]]:
    """Group the texts that are one number, or one word in different cases."""
    groups: dict[object, list[str]] = {}
    for text in texts:
        groups.setdefault(canonical(text), []).append(text)
    return groups.values()


def _is_continuous(frequencies: Counter[str]) -> bool:
    """Return whether nearly all the texts are numbers, and too many different ones to be states."""
    values = [canonical(text.replace(",", ".")) for text in frequencies]
    numbers = {value for value in values if isinstance(value, Decimal)}
    if len(numbers) < 0.9 * len(set(values)):
        return False
    are_whole = all(number == number.to_integral_value() for number in numbers)
    return len(numbers) > (MAX_INTEGERS if are_whole else most_decimals(frequencies.total()))


def most_decimals(rows: float) -> float:
    """Return the most different numbers, with decimals among them, that can be states."""
    return min(_MAX_DECIMALS, max(rows * 0.75, 4))


def states_of(
    sheet: Sheet, column: Column, domain: Domain, strangers: list[str] | None = None
) -> Array:
    """Return the state that each of the column's texts stands for, or GAP.

    A text that is no state is an error, unless there is a list of `strangers` to put it in.
    """
    exact = domain.numbers | {as_cell(name): state for name, state in domain.numbers.items()}
    alike: dict[object, list[int]] = {}
    for name, state in exact.items():
        alike.setdefault(canonical(name.strip()), []).append(state)
    states, tally = np.full(len(column.texts), GAP), column.tally
    unknown = []
    for at in np.flatnonzero(tally).tolist():
        text = column.texts[at]
        if text in MISSING and text not in exact:
            continue
        found = exact[text] if text in exact else domain.get(without_point_zero(text))
        spelt = sheet.with_point(text, column.name)
        if found is None and domain.true is not None:
            found = domain.get(in_full(text))
        if found is None and domain.intervals:
            found = domain.get(spelt)
        close = alike.get(canonical(spelt), []) if found is None else [found]
        if len(close) == 1:
            states[at] = close[0]
        elif text not in EXPORTED_GAPS:
            unknown.append(at)
    if strangers is not None:
        strangers += [column.texts[at] for at in unknown]
    elif unknown:
        raise _unknown_state(sheet, column, domain, unknown)
    if domain.intervals:
        report_thousands(sheet, column)
    else:
        _report_merged_codes(sheet, column, domain, states)
    lost = [name for name in ("None", "NA") if name in domain.numbers and name not in column.texts]
    if lost and tally[-1] and sheet.path is None:
        warn(
            f"the column {quote(column.name)} has {plural(tally[-1], 'gap')} and never the state "
            f"{lost[0]}. pandas reads that word as a gap, unless it has keep_default_na=False."
        )
    return states


def report_thousands(sheet: Sheet, column: Column) -> None:
    """Warn where the points in a column of numbers may mark thousands, and not decimals."""
    # Where commas mark decimals, a semicolon parts the cells and a point marks thousands.
    dotted = [text for text in column.texts if "." in text and as_number(text) is not None]
    is_grouped = all(re.fullmatch(r"[1-9][0-9]{0,2}\.[0-9]{3}", text) for text in dotted)
    if dotted and is_grouped and sheet.separator == ";":
        warn(
            f"in {sheet.name_column(column)}, the point in {dotted[0]} is read as a decimal point. "
            "If it marks thousands, leave it out."
        )


def _report_merged_codes(sheet: Sheet, column: Column, domain: Domain, states: Array) -> None:
    """Warn where codes such as 250.1 and 250.10 both stand in a column, and are one state."""
    numbers: dict[int, set[str]] = {}
    for text, state in zip(column.texts, states.tolist(), strict=True):
        if state != GAP and as_number(text) is not None:
            numbers.setdefault(state, set()).add(text)
    for state, spellings in numbers.items():
        if not are_one_number(texts := sorted(spellings)):
            warn(
                f"in {sheet.name_column(column)}, {listing(texts)} are taken as the one state "
                f"{quote_state(domain.names[state])}. If they differ, declare each of them."
            )


def _unknown_state(sheet: Sheet, column: Column, domain: Domain, unknown: Iterable[int]) -> Error:
    """Return the error for the first row that holds one of the `unknown` texts."""
    rows = np.flatnonzero(np.isin(column.codes, list(unknown)))
    text = column.texts[column.codes[rows[0]]]
    try:
        domain.find(sheet.with_point(text, column.name) if domain.intervals else text, column.name)
        cause = f"{quote_state(text)} could be several states."
    except Error as error:
        cause = error.message
    failing = Counter(column.texts[code] for code in column.codes[rows[:1000]])
    if not domain.intervals and _is_continuous(failing):
        declare = f"var {quote(column.name)} in ranges(…)"
        cause += f" The column looks continuous: cut it into ranges, with {declare}."
    more = f" {plural(len(rows) - 1, 'more row')} of it also fail." if len(rows) > 2 else ""
    return Error(f"{sheet.rows(rows[:1])}, column {quote(column.name)}: {cause}{more}")
