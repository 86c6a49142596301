"""Answers that are one number or one assignment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pgm.language.names import quote, quote_state
from pgm.results.display import columns, json_number, show_alone
from pgm.results.equality import ComparedByValue
from pgm.results.tables import Title
from pgm.storage.tags import tagged
from pgm.text.symbols import printing
from pgm_solvers.ir.arithmetic import Number, log


@tagged("Probability")
@dataclass(frozen=True, repr=False, eq=False)
class Probability(ComparedByValue):
    """The probability of an event, with the query that it answers."""

    title: Title
    value: Number

    def _words(self) -> tuple[Any, ...]:
        return (str(self.title),)

    def _numbers(self) -> list[Any]:
        return [self.value]

    def to_json(self) -> dict[str, Any]:
        logarithm = log(self.value) if self.value else None
        return {"query": str(self.title), "p": json_number(self.value), "log_p": logarithm}

    @printing
    def __str__(self) -> str:
        return f"{self.title} = {show_alone(self.value)}"


@tagged("Assignment")
@dataclass(frozen=True, repr=False, eq=False)
class Assignment(ComparedByValue):
    """The most probable states of some variables. `Model.mpe` and `Model.map` make one.

    Attributes
    ----------
    states : mapping of str to str
        The chosen states and the observed ones, by variable.
    probability : float, Decimal or Fraction
        The joint probability P(states and evidence), which is not divided by P(evidence). It is a
        Fraction with `exact=True`, and otherwise a Decimal only if it is too small for a float.
        A likelihood with a weight above 1 counts as if it were divided by its largest weight.
    log_probability : float
        The natural logarithm of `probability`.

    Examples
    --------
    >>> import pgm
    >>> best = pgm.load("rusty_robot").map("Rains", "Outside", given="Rusty", exact=True)
    >>> best.states
    {'Rains': 'T', 'Outside': 'T', 'Rusty': 'T'}
    >>> best.probability
    Fraction(4599, 50000)
    """

    _states: tuple[tuple[str, str], ...]
    _observed: frozenset[str]
    _given: Sequence[str]
    probability: Number
    """The joint probability P(states and evidence)."""

    @property
    def states(self) -> Mapping[str, str]:
        """The chosen states and the observed ones, by variable."""
        return dict(self._states)

    @property
    def log_probability(self) -> float:
        """The natural logarithm of `probability`."""
        return log(self.probability)

    def _words(self) -> tuple[Any, ...]:
        return self._states, self._observed, tuple(self._given)

    def _numbers(self) -> list[Any]:
        return [self.probability]

    def to_json(self) -> dict[str, Any]:
        """Return a dictionary with the keys `given`, `states`, `p` and `log_p`."""
        return {
            "given": list(self._given),
            "states": self.states,
            "p": json_number(self.probability),
            "log_p": self.log_probability,
        }

    @printing
    def __str__(self) -> str:
        given = f" given {', '.join(self._given)}" if self._given else ""
        rows = [
            [quote(name), quote_state(state), "(given)" if name in self._observed else ""]
            for name, state in self._states
        ]
        together = "these states and the evidence" if self._given else "these states"
        last = f"P({together}) = {show_alone(self.probability)}"
        return "\n".join([f"Most probable{given}", *columns(rows), last])
