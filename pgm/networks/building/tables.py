"""Turn labelled rows into the cells of a table, with every check on the way."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial
from typing import TypeAlias

import numpy as np

from pgm.language.arithmetic import Rounded, as_written
from pgm.language.names import Variables
from pgm.language.numbers import Written
from pgm.language.syntax import Entries, Row, Uniform, Whole, is_one_value
from pgm.networks.building.cases import Cases
from pgm.networks.building.entries import rows_of_entries
from pgm.networks.building.unlabelled import require_clear_matrix, unlabelled
from pgm.networks.building.values import distribution, value_place, warn_of_mass_outside
from pgm.text.edits import Hint
from pgm.text.errors import Error, Mismatch, Place, listing, plural, warn
from pgm_solvers.ir.arithmetic import Array, Ints
from pgm_solvers.ir.factors import Cells

TOLERANCE = 1e-6
"""The furthest from 1 that a row may sum and be rescaled without a word."""
ROUNDED_TOLERANCE = 1e-2
"""The furthest from 1 that a row from another tool may sum and be rescaled with a warning."""
MAX_UTILITY = 1e100
"""The bound on the size of a utility, which leaves floats room for its sums and its squares."""
_SLACK = 1e-12
"""A margin that lets a sum exactly at a tolerance pass, however floats round it."""

Body: TypeAlias = list[Row] | Whole | Entries


class TableReader:
    """A reader of the table of `child` given `parents`, or of a factor if there is no child.

    It passes faults in the rows to `report` and goes on, so that all of them are found at once.
    A table with no child may be that of a `utility` with this name, whose numbers have any sign.
    """

    def __init__(
        self,
        variables: Variables,
        parents: Sequence[int],
        child: int | None,
        report: Callable[[Error], None],
        utility: str | None = None,
    ) -> None:
        self.variables = variables
        self.parents = parents
        self.child = child
        self.report = report
        self.is_utility = utility is not None
        self.name = (utility or "this factor") if child is None else variables.shown(child)
        self.cases = Cases(variables, parents, self.name, report, is_utility=self.is_utility)
        self.shape = self.cases.shape
        self.is_rounded = False
        """Whether some number that has been read is not exact, as exp(1) is not."""
        self._outside: list[tuple[float, str, Place | None]] = []  # what distributions leave out

    def read(self, body: Body, place: Place | None, *, rounded: bool) -> Cells | None:
        """Return the table's cells, which mean nothing if a fault has been reported."""
        if isinstance(body, Whole):
            if body.is_matrix:
                require_clear_matrix(body, self.cases, self.child)
            numbers = self._plain(self._whole(body))
            layout = np.arange(len(numbers)).reshape(self.shape)
            if not body.as_written:
                self._check(numbers, layout, partial(_row_place, body), rounded)
            shape = self.shape if self.child is None else (*self.shape, -1)
            return Cells(numbers.reshape(shape), rows=self.child is not None)
        if isinstance(body, Entries):
            assert self.child is not None
            rows, layout = rows_of_entries(body.entries, self.cases, self.child, place)
        else:
            if body and self.parents and is_one_value(body):
                raise unlabelled(body[0], self.cases, self.child)
            rows, layout = self.cases.worked_out(body, self.cases.layout(body, place))
        if not rows:
            return None
        numbers = self.values(rows, layout, rounded=rounded)
        if self.child is None:
            return Cells(numbers[:, 0], layout=layout)
        return Cells(numbers, layout=layout, rows=True)

    def values(self, rows: list[Row], layout: Ints, *, rounded: bool) -> Array:
        """Return each row's numbers, checked. A valid row stands in for an unreadable one."""
        if (pairs := self._decimal_pairs(rows)) is not None:
            return pairs
        values, faulty = [], set()
        for number, row in enumerate(rows):
            try:
                values.append(self._numbers(row))
            except Error as error:
                if error.place is None or error.place not in faulty:
                    faulty.add(error.place)
                    self.report(self._in_context(error, rows, layout, number))
                stand_in = row._replace(value=1.0 if self.child is None else Uniform())
                values.append(self._numbers(stand_in))
        numbers = self._plain(np.array(values))
        self._check(numbers, layout, lambda row: value_place(rows[row]), rounded)
        if self._outside:
            warn_of_mass_outside(*max(self._outside, key=lambda outside: outside[0]))
        return numbers

    def _in_context(self, error: Error, rows: list[Row], layout: Ints, number: int) -> Error:
        """Return a row's error, with the table or the case where its place does not show that."""
        where = ""
        if error.place is None:
            where = f"in the table of {self.name}: "
        elif sum(value_place(row) == error.place for row in rows) > 1:
            cells = np.flatnonzero(layout == number)
            where = f"where {self.cases.label(cells[0])}: " if cells.size else ""
        return type(error)(Hint(where + error.message, error.args[0]), error.place)

    def _plain(self, numbers: Array) -> Array:
        """Note whether any number is rounded, and return them as if they had been typed."""
        if numbers.dtype != object or Rounded not in map(type, numbers.flat):
            return numbers
        self.is_rounded = True
        typed = [as_written(n) if isinstance(n, Fraction) else n for n in numbers.flat]
        return np.array(typed).reshape(numbers.shape)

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
        shapes = [(*self.shape, states), (rows, states)]
        if numbers.ndim > 1 and numbers.shape not in shapes and not body.is_matrix:
            raise Mismatch(
                f"the table of {self.name} has shape {numbers.shape} where "
                f"{(*self.shape, states)} is needed: an axis for each parent, then the variable."
            )
        return numbers.reshape(states, rows).T if body.child_slowest else numbers.reshape(rows, -1)

    def _numbers(self, row: Row) -> list[Written]:
        """Return the row's number for each state of the child, or its one weight in a factor."""
        if self.child is not None:
            place, note = value_place(row), self._note_outside
            return distribution(row.value, self.variables, self.child, place, note)
        if not isinstance(row.value, float | Fraction):
            raise Error(f"each row of {self.name} is one number.", value_place(row))
        return [row.value]

    def _note_outside(self, share: float, name: str, place: Place | None) -> None:
        self._outside.append((share, name, place))

    def _check(
        self, numbers: Array, layout: Ints, place: Callable[[int], Place | None], rounded: bool
    ) -> None:
        """Report rows with a negative or non-finite entry, or with a sum too far from 1.

        The rows of a factor may have any sum. If the numbers are `rounded`, a small deviation only
        draws a warning.
        """
        floats = Cells(numbers).floats if numbers.dtype == object else numbers
        if self.is_utility:
            sizes = abs(floats[:, 0])
            is_held = (sizes == 0) | ((sizes >= 1 / MAX_UTILITY) & (sizes <= MAX_UTILITY))
            for row in np.flatnonzero(~is_held)[:20].tolist():
                message = "a utility other than 0 must be between 1e-100 and 1e100 in size."
                self.report(Error(message, place(row)))
            return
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
        label = f"the row ({self.cases.label(cells[0])})" if len(cells) == 1 else "this row"
        return f"{label} of {self.name}"


def _row_place(body: Whole, row: int) -> Place | None:
    if body.place is None or body.row_ends is None:
        return body.place
    return body.place._replace(offset=body.place.offset + int(body.row_ends[row]))


def _sum_mend(row: Array) -> str:
    """Return advice for a row that does not sum to 1, or "" if there is none.

    The row may have decimal commas, be in percentages, or have been rounded from simple fractions.
    """
    if len(row) > 1 and row[0] == 0 and row[1] > 1 and not (row % 1).any() and row.sum() != 100:
        return " Write decimals with a point, not a comma: 0.25."
    if row.max() > 100:
        return ""
    if abs(row.sum() - 100) < TOLERANCE:
        return " If these are percentages, write % after each."
    guesses = {number: Fraction(number).limit_denominator(12) for number in row.tolist()}
    changes = [
        f"{guess} for {number:g}"
        for number, guess in guesses.items()
        if guess and 1e-9 < abs(guess - number) < 0.0067
    ]
    exact = sum(guesses[number] for number in row.tolist()) == 1
    return f" Write {listing(changes)}." if changes and exact else ""
