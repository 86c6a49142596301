"""Answers that are numbers other than probabilities: expectations, entropies and calculations."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any

from pgm.language.names import Variables, quote_state
from pgm.results import html
from pgm.results.display import MAX_ROWS, json_number, show_alone, show_number
from pgm.results.equality import ComparedByValue
from pgm.results.tables import Table
from pgm.storage.tags import tagged
from pgm.text.errors import plural
from pgm.text.symbols import for_print, printing
from pgm_solvers.ir.arithmetic import Array, Flags, Number


@tagged("Quantity")
@dataclass(frozen=True, repr=False, eq=False)
class Quantity(ComparedByValue):
    """A number, with the query that it answers and what must be said of it."""

    title: str
    value: Number
    unit: str = ""
    is_rounded: bool = False
    """Whether an exact answer was asked for, and the value is only close to it."""
    within: Decimal | None = None
    """How far the value may be out, where cancelling has left it only a few digits."""
    notes: tuple[str, ...] = ()

    def _words(self) -> tuple[Any, ...]:
        return self.title, self.unit, self.is_rounded, self.notes

    def _numbers(self) -> list[Any]:
        return [self.value]

    def to_json(self) -> dict[str, Any]:
        return {
            "query": self.title,
            "value": json_number(self.value),
            "unit": self.unit or None,
            "exact": isinstance(self.value, Fraction),
            "within": json_number(self.within),
            "notes": list(self.notes),
        }

    @printing
    def __str__(self) -> str:
        number = show_alone(self.value) if self.within is None else _digits_left(self.value)
        unit = "bit" if self.unit == "bits" and number == "1" else self.unit
        remark = "(rounded)" if self.is_rounded else ""
        if self.within is not None:
            remark = f"(to within {self.within:.0e})"
        answer = " ".join(filter(None, [self.title, "=", number, unit, remark]))
        return "\n".join([answer, *(f"  {note}" for note in self.notes)])


def _digits_left(value: Number) -> str:
    """Return a number that has been cut to its good digits, with no zeros to pad it."""
    return f"{Decimal(str(value)).normalize():g}"


@tagged("Quantities")
class Quantities(Table):
    """A table with a number for each joint state of some variables, as E(X | Y) has."""

    __slots__ = ("_notes",)

    def __init__(
        self,
        title: Any,
        names: Variables,
        scope: Sequence[int],
        values: Array,
        undefined: Flags | None = None,
        notes: tuple[str, ...] = (),
    ) -> None:
        super().__init__(title, names, scope, values, len(scope), undefined)
        self._notes = notes

    def __reduce__(self) -> tuple[Any, ...]:
        parts = (self._title, self._names, self._scope, self._values)
        return Quantities, (*parts, self._undefined, self._notes)

    def to_json(self) -> dict[str, Any]:
        """Return a dictionary as for any table, with `value` in the place of `p`, and `notes`."""
        data = super().to_json()
        entries = [{"states": entry["states"], "value": entry["p"]} for entry in data["table"]]
        return data | {"table": entries, "notes": list(self._notes)}

    def lines(self) -> list[str]:
        """Return the lines that are printed under the table's title, its notes among them."""
        return [*super().lines(), *(for_print(f"  {note}") for note in self._notes)]

    def _repr_html_(self) -> str:
        return super()._repr_html_() + "".join(map(html.paragraph, self._notes))

    def _rows(self) -> tuple[list[list[str]], str]:
        """Return a row for each entry. It has no bar, since it is no probability."""
        values = self.values.ravel()
        entries = zip(itertools.product(*self.states), values[:MAX_ROWS].tolist(), strict=False)
        rows = [
            [*map(quote_state, states), "undefined" if value is None else show_number(value)]
            for states, value in entries
        ]
        omitted = len(values) - MAX_ROWS
        note = f"… and {plural(omitted, 'more row')}" if omitted > 0 else ""
        return [[*map(self._names.shown, self._scope), ""], *rows], note
