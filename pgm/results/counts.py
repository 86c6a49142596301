"""The answers of `count` and `sat`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any

from pgm.language.names import quote, quote_state
from pgm.results.display import Result, columns, exactly
from pgm.results.equality import ComparedByValue
from pgm.storage.tags import tagged
from pgm.text.symbols import printing
from pgm_solvers.ir.arithmetic import log

_METHODS = {
    "elimination": "variable elimination",
    "search": "a search that caches components",
    "ganak": "Ganak, whose cache trusts hashes: there is a very small chance of error",
    "glucose": "the SAT solver Glucose",
}


@tagged("Count")
@dataclass(frozen=True, repr=False, eq=False)
class Count(ComparedByValue):
    """The partition function Z: the number of solutions, or the sum of their weights.

    A projected count tells solutions apart by only some of their variables.
    """

    value: int | Decimal | Fraction
    method: str
    is_projected: bool
    given: tuple[str, ...]

    @property
    def is_weighted(self) -> bool:
        return not isinstance(self.value, int)

    @property
    def text(self) -> str:
        """The value as text, with all its digits."""
        if not isinstance(self.value, Decimal):
            return exactly(self.value)
        return f"{self.value:f}" if -5 < self.value.adjusted() < 15 else f"{self.value:e}"

    @property
    def log10(self) -> float:
        """The base-10 logarithm of the absolute value."""
        value = self.value
        # The built-in abs() would round a Decimal to the range of the current context.
        size = value.copy_abs() if isinstance(value, Decimal) else abs(Fraction(value))
        return log(size) / math.log(10)

    def _words(self) -> tuple[Any, ...]:
        return self.method, self.is_projected, self.given

    def _numbers(self) -> list[Any]:
        return [self.value]

    def to_json(self) -> dict[str, Any]:
        return {
            "count": self.text,
            "log10": self.log10 if self.value else None,
            "weighted": self.is_weighted,
            "projected": self.is_projected,
            "given": list(self.given),
            "method": self.method,
        }

    @printing
    def __str__(self) -> str:
        what = "weighted count" if self.is_weighted else "count of solutions"
        given = f" with {', '.join(self.given)}" if self.given else ""
        projected = "projected " if self.is_projected else ""
        return f"{self.text}\n  the {projected}{what}{given}, by {_METHODS[self.method]}"

    def for_competition(self, *, satisfiable: bool) -> str:
        """Return the output lines of the Model Counting Competition's format, version 1.1."""
        notation = {int: "arb int", Fraction: "arb frac", Decimal: "double prec-sci"}
        value = f"{self.value:e}" if isinstance(self.value, Decimal) else self.text
        projected = "p" if self.is_projected else ""
        weighted = "w" if self.is_weighted else ""
        sign = "neg" if self.value < 0 else ""
        return "\n".join(
            [
                f"c o counted by {_METHODS[self.method]}",
                "s SATISFIABLE" if satisfiable else "s UNSATISFIABLE",
                f"c s type {projected}{weighted}mc",
                f"c s {sign}log10-estimate {self.log10:.15g}",
                f"c s exact {notation[type(self.value)]} {value}",
            ]
        )


@tagged("Satisfiability")
@dataclass(frozen=True, repr=False)
class Satisfiability(Result):
    """The answer of `Model.sat`, which is true if some assignment has a weight other than 0.

    Attributes
    ----------
    witness : mapping of str to str, or None
        The state of each variable in one such assignment, or None if there is none.
    method : str
        How the answer was found: "elimination", or "glucose" for the SAT solver.

    Examples
    --------
    >>> import pgm
    >>> robot = pgm.load("rusty_robot")
    >>> robot.sat("Rusty").witness["Metal"]
    'T'
    >>> bool(robot.sat("Rusty, not Metal"))
    False
    """

    _witness: tuple[tuple[str, str], ...] | None
    method: str

    @property
    def witness(self) -> Mapping[str, str] | None:
        """The state of each variable in one satisfying assignment, or None if there is none."""
        return None if self._witness is None else dict(self._witness)

    def __bool__(self) -> bool:
        return self._witness is not None

    def to_json(self) -> dict[str, Any]:
        """Return a dictionary with the keys `satisfiable`, `witness` and `method`."""
        return {"satisfiable": bool(self), "witness": self.witness, "method": self.method}

    @printing
    def __str__(self) -> str:
        if self._witness is None:
            return f"Unsatisfiable, by {_METHODS[self.method]}."
        rows = [[quote(name), quote_state(state)] for name, state in self._witness]
        return "\n".join([f"Satisfiable, by {_METHODS[self.method]}. A witness:", *columns(rows)])
