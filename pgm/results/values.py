"""Answers that are one number or one assignment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING
from typing import Any

from pgm.language.names import quote, quote_state
from pgm.results.display import BEST_POLICY, columns, json_number, show_alone, show_rounded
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
        The chosen states, and those that were observed or set, by variable.
    probability : float, Decimal or Fraction
        The joint probability P(states and evidence), which is not divided by P(evidence). Under an
        intervention it is P(states and evidence | do(…)). It is a Fraction with `exact=True`, and
        otherwise a Decimal only if it is too small for a float.
        A likelihood with a weight above 1 counts as if it were divided by its largest weight.
        It is None for a model with factors whose Z is too wide to compute.
    log_probability : float or None
        The natural logarithm of `probability`.
    log_weight : float
        The natural logarithm of the product of the tables, before it is divided by Z. In a Bayesian
        network that is `log_probability`.
    optimal : bool
        Whether it is proved that no other states are more probable.
    log_bound : float
        A number that no other states' `log_weight` is above. If `optimal`, it is this one's.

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
    _observed: frozenset[str]  # the variables that have only one state left, the set ones included
    _given: Sequence[str]  # the text of each piece of evidence and of each intervention
    probability: Number | None
    """The joint probability P(states and evidence), or None if Z is out of reach."""
    _last_step: int | None = None  # how far a dynamic network was unrolled, if these are all of it
    _rank: int = 1  # its place among the most probable
    _log_weight: float | None = None  # None in the pickles of version 0.1.0
    _log_bound: float | None = None  # None if this is proved to be the best

    @property
    def states(self) -> Mapping[str, str]:
        """The chosen states, and those that were observed or set, by variable."""
        return dict(self._states)

    @property
    def log_probability(self) -> float | None:
        """The natural logarithm of `probability`, or None if that is."""
        return None if self.probability is None else log(self.probability)

    @property
    def log_weight(self) -> float:
        """The natural logarithm of the product of the tables, before it is divided by Z."""
        return log(self.probability or 0) if self._log_weight is None else self._log_weight

    @property
    def optimal(self) -> bool:
        """Whether it is proved that no other states are more probable."""
        return self._log_bound is None

    @property
    def log_bound(self) -> float:
        """A number that no other states' `log_weight` is above."""
        return self.log_weight if self._log_bound is None else self._log_bound

    @property
    def _interventions(self) -> dict[str, str]:
        """The text of the intervention on each variable that was set.

        It is looked for in `_given`, where the pickles of every version have it.
        """
        given = set(self._given)
        fixed = ((name, state) for name, state in self._states if name in self._observed)
        texts = {name: f"do({quote(name)}={quote_state(state)})" for name, state in fixed}
        return {name: text for name, text in texts.items() if text in given}

    def _words(self) -> tuple[Any, ...]:
        return self._states, self._observed, tuple(self._given), self.optimal

    def _numbers(self) -> list[Any]:
        return [self.probability, self.log_weight if self.probability is None else None]

    def to_json(self) -> dict[str, Any]:
        """Return a dictionary with the keys `given`, `set`, `states`, `p` and `log_p`.

        It also has `log_weight`, `optimal` and `log_bound`, and for a dynamic network `last_step`.
        """
        return {
            "given": list(self._given),
            "set": list(self._interventions),
            "states": self.states,
            "p": json_number(self.probability),
            "log_p": self.log_probability,
            "log_weight": self.log_weight,
            "optimal": self.optimal,
            "log_bound": self.log_bound,
            **({} if self._last_step is None else {"last_step": self._last_step}),
        }

    @printing
    def __str__(self) -> str:
        circumstances, title, marks = circumstances_of(self)
        rows = [[quote(n), quote_state(state), marks.get(n, "")] for n, state in self._states]
        if self.probability is None:
            weight = show_alone(self.log_weight)
            last = [
                f"ln weight = {weight}. The probability needs Z, which is too wide: see bounds."
            ]
        else:
            last = [f"{title} = {show_alone(self.probability)}"]
        opening = "Most probable" if self._rank == 1 else f"Number {self._rank:,} by probability"
        if self._rank == 1 and not self.optimal:
            opening = "The best found"
            gap = show_rounded(self.log_bound - self.log_weight, ROUND_CEILING)
            last.append(f"NOT PROVED: another could be more probable, by up to {gap} in ln weight.")
        elif self.probability is None:
            last.append("It is proved that no other is more probable.")
        return "\n".join([f"{opening}{circumstances}", *columns(rows), *last])


def circumstances_of(best: Assignment) -> tuple[str, Title, dict[str, str]]:
    """Return what follows "most probable", what the probability is of, and the variables' marks."""
    interventions = best._interventions
    settings = [*interventions.values(), *{BEST_POLICY}.intersection(best._given)]
    evidence = [text for text in best._given if text not in settings]
    words = "" if best._last_step is None else f" through step {best._last_step}"
    if evidence:
        words += f" given {', '.join(evidence)}"
    if settings:
        words += f" under {', '.join(settings)}"
    title = Title(["these states and the evidence" if evidence else "these states"], settings)
    marks = dict.fromkeys(best._observed, "(given)") | dict.fromkeys(interventions, "(set)")
    return words, title, marks
