"""Turn labelled rows into the cells of a table, with every check on the way."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial

import numpy as np

from pgm.language.names import BOOLEAN, Variables, quote_state
from pgm.language.numbers import Written
from pgm.language.syntax import Named, Row, Uniform, Value, Whole
from pgm.text.errors import Error, Mismatch, Place, listing, plural, warn
from pgm_solvers.ir.arithmetic import Array, Ints, to_fraction
from pgm_solvers.ir.factors import Cells

TOLERANCE = 1e-6
"""The furthest from 1 that a row may sum and be rescaled without a word."""
ROUNDED_TOLERANCE = 1e-2
"""The furthest from 1 that a row from another tool may sum and be rescaled with a warning."""
_SLACK = 1e-12
"""A margin that lets a sum exactly at a tolerance pass, however floats round it."""


class TableReader:
    """A reader of the table of `child` given `parents`, or of a factor if there is no child.

    It passes faults in the rows to `report` and goes on, so that all of them are found at once.
    """

    def __init__(
        self,
        variables: Variables,
        parents: Sequence[int],
        child: int | None,
        report: Callable[[Error], None],
    ) -> None:
        self.variables = variables
        self.parents = parents
        self.child = child
        self.report = report
        self.domains = [variables.domains[parent] for parent in parents]
        self.shape = tuple(map(len, self.domains))
        self.name = "this factor" if child is None else variables.shown(child)

    def read(self, body: list[Row] | Whole, place: Place | None, *, rounded: bool) -> Cells | None:
        """Return the table's cells, which mean nothing if a fault has been reported."""
        if isinstance(body, Whole):
            numbers = self._whole(body)
            layout = np.arange(len(numbers)).reshape(self.shape)
            if not body.as_written:
                self._check(numbers, layout, partial(_row_place, body), rounded)
            shape = self.shape if self.child is None else (*self.shape, -1)
            return Cells(numbers.reshape(shape), rows=self.child is not None)
        layout = self._layout(body, place)
        if not body:
            return None
        numbers = self.values(body, layout, rounded=rounded)
        if self.child is None:
            return Cells(numbers[:, 0], layout=layout)
        return Cells(numbers, layout=layout, rows=True)

    def values(self, rows: list[Row], layout: Ints, *, rounded: bool) -> Array:
        """Return each row's numbers, checked. A valid row stands in for an unreadable one."""
        if (pairs := self._decimal_pairs(rows)) is not None:
            return pairs
        values = []
        for row in rows:
            try:
                values.append(self._numbers(row))
            except Error as error:
                where = "" if error.place else f"in the table of {self.name}: "
                self.report(type(error)(where + error.message, error.place))
                stand_in = row._replace(value=1.0 if self.child is None else Uniform())
                values.append(self._numbers(stand_in))
        numbers = np.array(values)
        self._check(numbers, layout, lambda row: _value_place(rows[row]), rounded)
        return numbers

    def _decimal_pairs(self, rows: list[Row]) -> Array | None:
        """Return the rows of a Boolean as floats, or None unless each is one short decimal.

        If p has at most 15 decimal places then so has 1 - p, and rounding finds the float that
        stands for it. No fraction is needed to keep such a table exact.
        """
        true = None if self.child is None else self.variables.domains[self.child].true
        pairs = []
        for row in rows:
            p = row.value
            if true is None or type(p) is not float or not 0 <= p <= 1 or round(p, 15) != p:
                return None
            pair = (abs(p), round(1 - p, 15))  # The sign of -0.0 is dropped.
            pairs.append(pair if true == 0 else pair[::-1])
        return np.array(pairs) if pairs else None

    def _whole(self, body: Whole) -> Array:
        """Return the numbers as a matrix, with a row for each configuration of the parents."""
        states = 1 if self.child is None else len(self.variables.domains[self.child])
        numbers, rows = body.numbers, math.prod(self.shape)
        if numbers.size != rows * states:
            raise Mismatch(
                f"the table of {self.name} has {plural(numbers.size, 'number')} where "
                f"{rows * states:,} are needed.",
                body.place,
            )
        if numbers.ndim > 1 and numbers.shape not in ((*self.shape, states), (rows, states)):
            raise Mismatch(
                f"the table of {self.name} has shape {numbers.shape} where "
                f"{(*self.shape, states)} is needed: an axis for each parent, then the variable."
            )
        return numbers.reshape(states, rows).T if body.child_slowest else numbers.reshape(rows, -1)

    def _layout(self, rows: list[Row], place: Place | None) -> Ints:
        """Return the number of the row that covers each configuration of the parents.

        Configurations that are covered twice, or not at all, are reported.
        """
        layout = np.full(self.shape, -1)
        else_row, all_readable = None, True
        for number, row in enumerate(rows):
            try:
                if row.labels is None:
                    if else_row is not None:
                        raise Error(f"{self.name} has a second else row.", row.place)
                    else_row = number
                    continue
                index = self._index(row)
            except Error as error:
                self.report(error)
                all_readable = False
                continue
            earlier = layout[index]
            if (earlier.max() if earlier.ndim else earlier) >= 0:
                self._report_overlap(layout, index, rows, row)
            layout[index] = number
        missing = layout < 0
        if else_row is not None:
            layout[missing] = else_row
        elif all_readable and missing.any():
            gaps = np.flatnonzero(missing)
            shown = [f"({self._label(cell)})" for cell in gaps[:4]]
            more = [f"{len(gaps) - 4:,} more"] if len(gaps) > 4 else []
            mend = "Add the rows, or an else row" if len(gaps) > 1 else "Add it, or an else row"
            message = f"{self.name} has no row for {listing(shown + more)}. {mend}."
            self.report(
                Mismatch(message if self.parents else f"{self.name} has no numbers.", place)
            )
        return layout

    def _index(self, row: Row) -> tuple[int | slice, ...]:
        """Return the index into the layout that a row's labels select. A `*` is a whole axis."""
        labels = row.labels or ()
        places: Sequence[Place | None] = row.places or [row.place] * len(self.parents)
        first = labels[0] if len(labels) == 1 else None
        # A lone label such as TF is short for T, F.
        if first and len(first) == len(self.parents) > 1 and not first.strip("TF"):
            if any(domain.true is None for domain in self.domains):
                message = (
                    f"{first} is short for a row of Booleans only. Write each state, with commas."
                )
                raise Mismatch(message, row.place)
            labels, places = list(first), [places[0]] * len(first)
        if len(labels) != len(self.parents):
            raise Error(self._miscounted(len(labels)), row.place)
        return tuple(
            [
                slice(None) if label is None else self.variables.state(parent, label, place)
                for parent, label, place in zip(self.parents, labels, places, strict=False)
            ]
        )

    def _miscounted(self, labels: int) -> str:
        """Return the message for a row that has the wrong number of labels."""
        names = listing([self.variables.shown(parent) for parent in self.parents])
        if not self.parents:
            return f"{self.name} has no parents, so no rows. Write {{state: number, …}} or a list."
        if labels == 0 and self.child is None and len(self.parents) == 1:
            return f"a factor needs a number for each state of {names}: write a list, as in [2, 1]."
        if labels == 0:
            return (
                f"the rows of {self.name} must be labelled by the states of {names}. "
                "To give them all one value, write else: before it."
            )
        return f"this row has {plural(labels, 'label')}, but needs one for each of {names}."

    def _report_overlap(
        self, layout: Ints, index: tuple[int | slice, ...], rows: list[Row], row: Row
    ) -> None:
        covered = np.zeros(self.shape, np.bool_)
        covered[index] = True
        cell = int(np.flatnonzero(covered & (layout >= 0))[0])
        other = rows[layout.flat[cell]].place
        where = f" on line {other.line}" if other else ""
        message = f"{self.name} already has a row for ({self._label(cell)}){where}."
        self.report(Error(f"{message} Cover each case once; else takes the rest.", row.place))

    def _label(self, cell: int) -> str:
        """Return the parents' states at a flat position of the layout, as in "A=T, B=F"."""
        states = map(int, np.unravel_index(cell, self.shape))
        return ", ".join(map(self.variables.equation, self.parents, states))

    def _numbers(self, row: Row) -> list[Written]:
        """Return the row's number for each state of the child, or its one weight in a factor."""
        if self.child is not None:
            return distribution(row.value, self.variables, self.child, _value_place(row))
        if not isinstance(row.value, float | Fraction):
            raise Error("each row of a factor is one number.", _value_place(row))
        return [row.value]

    def _check(
        self, numbers: Array, layout: Ints, place: Callable[[int], Place | None], rounded: bool
    ) -> None:
        """Report rows with a negative or non-finite entry, or with a sum too far from 1.

        The rows of a factor may have any sum. If the numbers are `rounded`, a small deviation only
        draws a warning.
        """
        floats = Cells(numbers).floats if numbers.dtype == object else numbers
        is_in_range = floats.min() >= 0 and floats.max() < 1e300
        if is_in_range and (self.child is None or abs(floats.sum(axis=1) - 1).max() <= TOLERANCE):
            return
        faulty = np.asarray(~((floats >= 0) & (floats < np.inf)).all(axis=1))
        totals = np.where(faulty[:, None], 0, np.minimum(floats, 1e300)).sum(axis=1)
        deviation = np.abs(totals - 1) - _SLACK if self.child is not None else np.zeros(len(totals))
        limit = ROUNDED_TOLERANCE if rounded else TOLERANCE
        for row in np.flatnonzero(faulty | (deviation > limit))[:20].tolist():
            row_name = self._row_name(layout, row)
            if faulty[row]:
                is_negative = (floats[row] < 0).any()
                kind = "a negative number" if is_negative else "an entry that is not finite"
                self.report(Error(f"{row_name} has {kind}.", place(row)))
            else:
                total = f"{totals[row]:.10g}" if totals[row] < 1e300 else "more than 1e300"
                message = f"{row_name} sums to {total}, not 1.{_sum_mend(floats[row])}"
                self.report(Error(message, place(row)))
        worst = int(deviation.argmax())
        if TOLERANCE < deviation[worst] <= limit:
            message = f"{self._row_name(layout, worst)} sums to {totals[worst]:.10g}"
            warn(f"{message}; rows are rescaled to sum to 1.", place(worst))

    def _row_name(self, layout: Ints, row: int) -> str:
        """Return the words by which a message refers to this row."""
        cells = np.flatnonzero(layout == row)
        if not self.parents:
            return f"P({self.name})"
        label = f"the row ({self._label(cells[0])})" if len(cells) == 1 else "this row"
        return f"{label} of {self.name}"


def distribution(
    value: Value, variables: Variables, variable: int, place: Place | None
) -> list[Written]:
    """Return a number for each state of the variable. They need not sum to 1."""
    domain = variables.domains[variable]
    if isinstance(value, list):
        if len(value) != len(domain):
            mend = ""
            if max(value, default=0) > 1 and all(number % 1 == 0 for number in value):
                mend = " Write decimals with a point, not a comma: 0.25."
            elif domain is BOOLEAN:
                mend = f" For others, write var {variables.shown(variable)} in {{…}}."
            raise Mismatch(
                f"{plural(len(value), 'number')} for {variables.shown(variable)}, which has "
                f"{plural(len(domain), 'state')}. {domain.described}.{mend}",
                place,
            )
        return value
    if isinstance(value, Uniform):
        return [Fraction(1, len(domain))] * len(domain)
    if isinstance(value, Named):
        given: dict[int, Written] = {}
        for word, number in value.entries:
            state = variables.state(variable, word.text, word.place)
            if state in given:
                raise Error(f"the state {quote_state(word.text)} is given twice.", word.place)
            given[state] = number
        return [given.get(state, 0.0) for state in range(len(domain))]
    if domain.true is None:
        raise Mismatch(
            f"one number means P(true), but {variables.shown(variable)} is not Boolean. "
            f"Give a list with a number for each state. {domain.described}.",
            place,
        )
    true = probability(value, place)
    return [true, 1 - true] if domain.true == 0 else [1 - true, true]


def probability(number: Written, place: Place | None) -> Fraction:
    """Return the number as a fraction, or raise an error unless it lies between 0 and 1."""
    if not 0 <= number <= 1:
        if number < 0:
            fault = "negative"
        elif number > 1:
            fault = "more than 1"
        else:
            fault = "not a number"
        is_percentage = isinstance(number, float) and number.is_integer() and 1 < number <= 100
        mend = f" For {number:g}%, write {number / 100:g}." if is_percentage else ""
        raise Error(f"this probability is {fault}: it must lie between 0 and 1.{mend}", place)
    return to_fraction(number)


def _row_place(body: Whole, row: int) -> Place | None:
    if body.place is None or body.row_ends is None:
        return body.place
    return body.place._replace(offset=body.place.offset + int(body.row_ends[row]))


def _value_place(row: Row) -> Place | None:
    return row.places[-1] if row.places else row.place


def _sum_mend(row: Array) -> str:
    """Return advice for a row that does not sum to 1, or "" if there is none.

    The row may have decimal commas, be in percentages, or have been rounded from simple fractions.
    """
    if len(row) > 1 and row[0] == 0 and row[1] > 1 and not (row % 1).any() and row.sum() != 100:
        return " Write decimals with a point, not a comma: 0.25."
    if row.max() > 100:
        return ""
    if abs(row.sum() - 100) < TOLERANCE:
        return " If these are percentages, divide them by 100."
    guesses = {number: Fraction(number).limit_denominator(12) for number in row.tolist()}
    changes = [
        f"{guess} for {number:g}"
        for number, guess in guesses.items()
        if guess and 1e-9 < abs(guess - number) < 0.0067
    ]
    exact = sum(guesses[number] for number in row.tolist()) == 1
    return f" Write {listing(changes)}." if changes and exact else ""
