"""Answers that are not exact: estimates, with their errors where they have any, and bounds."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import (
    MAX_EMAX,
    MIN_EMIN,
    ROUND_CEILING,
    ROUND_FLOOR,
    ROUND_HALF_EVEN,
    Context,
    Decimal,
)
from typing import Any, NamedTuple

from pgm.language.names import quote, quote_state
from pgm.results import tables
from pgm.results.display import (
    MAX_ROWS,
    bar,
    columns,
    digits,
    json_number,
    show_number,
    show_rounded,
)
from pgm.results.equality import ComparedByValue
from pgm.results.tables import Marginals, Table
from pgm.results.values import Probability
from pgm.storage.tags import tagged
from pgm.text.errors import plural
from pgm.text.symbols import printing
from pgm_solvers.ir.arithmetic import DECIMALS

FEW_SAMPLES = 100
"""The number of effective samples below which the errors are themselves in doubt."""

_HANDFUL = 10

METHOD_NAMES = {
    "rejection": "rejection",
    "likelihood": "likelihood weighting",
    "gibbs": "Gibbs sampling",
    "bp": "loopy belief propagation",
}


@tagged("Diagnostics")
class Diagnostics(NamedTuple):
    """How an estimate was made, and how far it can be trusted. `Estimate` describes the fields."""

    method: str
    samples: int
    effective_samples: float
    r_hat: float | None = None
    converged: bool | None = None
    acceptance_rate: float | None = None

    def lines(self) -> Iterator[str]:
        """Yield the line that is printed under an estimate, and a warning if one is due."""
        facts = [plural(self.samples, "sample"), f"{self.effective_samples:,.0f} effective"]
        if self.acceptance_rate is not None:
            facts.append(f"{100 * self.acceptance_rate:.3g}% accepted")
        if self.r_hat is not None:
            facts.append(f"R-hat {self.r_hat:.3f}")
        yield f"Estimated by {METHOD_NAMES[self.method]}: {', '.join(facts)}."
        if self.converged is False:
            yield "NOT CONVERGED: the chains disagree or are stuck. Do not use these numbers."
        elif self.effective_samples < FEW_SAMPLES:
            advice = " Do not use these numbers." if self.effective_samples < _HANDFUL else ""
            yield f"With so few effective samples, the true errors may be much larger.{advice}"


@tagged("Sweeps")
class Sweeps(NamedTuple):
    """How belief propagation went. `Estimate` describes the fields."""

    iterations: int
    converged: bool
    log_partition: float
    method: str = "bp"

    def lines(self) -> Iterator[str]:
        """Yield the lines that are printed under its estimate."""
        sweeps, bethe = plural(self.iterations, "sweep"), _logarithm(self.log_partition)
        yield f"Approximated by {METHOD_NAMES[self.method]}: {sweeps}, Bethe ln Z {bethe}."
        if self.converged:
            yield "It has no error bar: with loops in the graph, it can converge and be far off."
        else:
            yield (
                "NOT CONVERGED: the messages still change. Do not use these numbers. "
                "More --iterations, or a --damping near 0.5, may help."
            )


@tagged("Estimate")
class Estimate(ComparedByValue):
    """An answer found by sampling or by belief propagation. `Model.estimate` makes one.

    The first four attributes each have the form of the exact answer: a number, a `Table` or
    `Marginals`. Belief propagation has no error bar and draws no samples, so for it those
    attributes are None.

    Attributes
    ----------
    value : float, Table or Marginals
        The estimated probabilities.
    standard_error : float, Table or Marginals
        The standard error of each.
    low, high : float, Table or Marginals
        The bounds of a 95% interval for each.
    method : str
        One of "rejection", "likelihood", "gibbs" and "bp".
    samples : int
        The number of draws that were asked for.
    effective_samples : float
        The effective sample size of the entry that has the smallest.
    r_hat : float or None
        For Gibbs sampling, the statistic R-hat, which is near 1 if the chains agree.
    converged : bool or None
        For Gibbs sampling, whether R-hat is at most 1.05. For belief propagation, whether the
        messages stopped changing.
    acceptance_rate : float or None
        For rejection sampling, the share of the draws that were kept.
    iterations : int or None
        For belief propagation, the number of sweeps, in each of which every message is sent.
    log_partition : float or None
        For belief propagation, the Bethe approximation to ln Z under the evidence.

    Examples
    --------
    >>> import pgm
    >>> robot = pgm.load("rusty_robot")
    >>> guess = robot.estimate("P(Rains=T)", method="likelihood", samples=2000, seed=1)
    >>> round(guess.value, 1), round(guess.standard_error, 2)
    (0.7, 0.01)
    >>> guess.low < guess.value < guess.high
    True
    """

    def __init__(
        self, *parts: Probability | Table | Marginals | Diagnostics | Sweeps | None
    ) -> None:
        self._parts: tuple[Any, ...] = parts[:4]
        assert isinstance(parts[4], Diagnostics | Sweeps)
        self._report = parts[4]

    def __getnewargs__(self) -> tuple[Any, ...]:
        return (*self._parts, self._report)

    def _words(self) -> tuple[Any, ...]:
        return self.method, self.samples

    def _numbers(self) -> list[Any]:
        return list(self._parts)  # Each of these compares its own numbers.

    def _part(self, index: int) -> Any:
        part = self._parts[index]
        return part.value if isinstance(part, Probability) else part

    @property
    def value(self) -> Any:
        """The estimate itself: a number, a `Table` or `Marginals`."""
        return self._part(0)

    @property
    def standard_error(self) -> Any:
        """The standard error of each probability, in the same form as `value`."""
        return self._part(1)

    @property
    def low(self) -> Any:
        """The lower bound of each 95% interval, in the same form as `value`."""
        return self._part(2)

    @property
    def high(self) -> Any:
        """The upper bound of each 95% interval, in the same form as `value`."""
        return self._part(3)

    @property
    def method(self) -> str:
        """The name of the method: "rejection", "likelihood", "gibbs" or "bp"."""
        return self._report.method

    @property
    def samples(self) -> int | None:
        """The number of draws that were asked for."""
        return getattr(self._report, "samples", None)

    @property
    def effective_samples(self) -> float | None:
        """The effective sample size of the entry that has the smallest."""
        return getattr(self._report, "effective_samples", None)

    @property
    def r_hat(self) -> float | None:
        """The R-hat of the Gibbs chains, infinite if they are stuck; None for other methods."""
        return getattr(self._report, "r_hat", None)

    @property
    def converged(self) -> bool | None:
        """Whether the Gibbs chains agree, or the messages have settled; None for other methods."""
        return self._report.converged

    @property
    def acceptance_rate(self) -> float | None:
        """The share of the draws that rejection sampling kept; None for other methods."""
        return getattr(self._report, "acceptance_rate", None)

    @property
    def iterations(self) -> int | None:
        """The number of sweeps that belief propagation made; None for other methods."""
        return getattr(self._report, "iterations", None)

    @property
    def log_partition(self) -> float | None:
        """The Bethe approximation to ln Z under the evidence; None for other methods."""
        return getattr(self._report, "log_partition", None)

    def to_json(self) -> dict[str, Any]:
        """Return a dictionary with the exact answer's keys, and one for each attribute but `value`.

        In a table, `standard_error`, `low` and `high` stand beside each entry's `p`.
        """
        data, *others = (None if part is None else part.to_json() for part in self._parts)
        assert data is not None
        for key, other in zip(("standard_error", "low", "high"), others, strict=True):
            if other is None:
                data[key] = None
            elif "table" in data:
                for entry, beside in zip(data["table"], other["table"], strict=True):
                    entry[key] = beside["p"]
            else:
                data[key] = other["p" if "p" in other else "marginals"]
        r_hat = None if self.r_hat == math.inf else self.r_hat  # JSON has no infinity
        facts = {name: getattr(self, name) for name in (*Diagnostics._fields, *Sweeps._fields)}
        return dict(data | facts | {"r_hat": r_hat})

    @printing
    def __str__(self) -> str:
        value, error, *_ = self._parts
        if isinstance(value, Probability):
            margin = "" if error is None else f" ± {show_number(error.value)}"
            lines = [f"{value.title} ≈ {show_number(value.value)}{margin}"]
        elif isinstance(value, Table):
            rows = list(_rows(value, error, MAX_ROWS))
            if len(value.variables) > 1:
                rows.insert(
                    0, [*map(quote, value.variables), *[""] * (len(rows[0]) - len(value.variables))]
                )
            lines = [value.title, *columns(rows)]
            if (omitted := value.values.size - MAX_ROWS) > 0:
                lines.append(f"  … and {plural(omitted, 'more row')}")
        else:
            rows = [
                [quote(name) if i == 0 else "", *row]
                for name in value
                for i, row in enumerate(_rows(value[name], None if error is None else error[name]))
            ]
            lines = [value.title, *columns(rows)]
        return "\n".join([*lines, *self._report.lines()])


def only(marginals: Estimate, variables: Sequence[int]) -> Estimate:
    """Return the estimated marginals of some variables, or of all if none is listed."""
    parts = (None if part is None else tables.only(part, variables) for part in marginals._parts)
    return Estimate(*parts, marginals._report)


def _rows(value: Table, error: Table | None, most: int | None = None) -> Iterator[list[str]]:
    """Yield the first rows, or all: the states, the estimate, any standard error and a bar."""
    both = (value, value if error is None else error)
    numbers = (table.values.ravel()[:most].tolist() for table in both)
    for states, p, e in zip(itertools.product(*value.states), *numbers, strict=False):
        if error is None:
            cells = ["undefined", ""] if p is None else [f"≈ {show_number(p)}", bar(p)]
        elif p is None:
            cells = ["not drawn", "", ""]
        else:
            cells = [show_number(p), f"± {show_number(e)}", bar(p)]
        yield [*map(quote_state, states), *cells]


@tagged("Bounds")
@dataclass(frozen=True, repr=False, eq=False)
class Bounds(ComparedByValue):
    """Two numbers that certainly hold ln Z between them. `Model.bounds` makes them.

    Attributes
    ----------
    low, high : float
        The bounds. Both are -inf if the evidence is shown to be impossible. Only `low` is, if no
        possible assignment was found in the time.
    limit : str or None
        What kept the tables from being larger: "memory" or "time". It is None if elimination
        fitted, and then the two bounds are one.

    Examples
    --------
    >>> import pgm
    >>> with pgm.limits(memory="64K"):
    ...     bounds = pgm.load("ising", let={"n": 14}).bounds()
    >>> bounds.low < pgm.load("ising", let={"n": 14}).log_partition() < bounds.high, bounds.limit
    (True, 'memory')
    """

    low: float
    """The lower bound on ln Z."""
    high: float
    """The upper bound on ln Z."""
    limit: str | None
    """What kept the bounds apart: "memory", "time", or None if they meet."""
    _quantity: str  # what to call Z
    _given: tuple[str, ...]

    def _words(self) -> tuple[Any, ...]:
        return self.limit, self._quantity, self._given

    def _numbers(self) -> list[Any]:
        return [self.low, self.high]

    def to_json(self) -> dict[str, Any]:
        """Return a dictionary with the keys `given`, `low`, `high` and `limit`."""
        low, high = json_number(self.low), json_number(self.high)
        return {"given": list(self._given), "low": low, "high": high, "limit": self.limit}

    @printing
    def __str__(self) -> str:
        name = self._quantity
        heading = f"Bounds given {', '.join(self._given)}" if self._given else "Bounds"
        if self.high == -math.inf:
            lines = [f"{name} = 0", "No assignment is possible."]
        elif self.limit is None:
            number = _exponential(self.low, ROUND_HALF_EVEN)
            lines = [f"ln {name} = {_logarithm(self.low)}", f"{name} = {number}"]
            lines.append("Elimination fits, so the bounds meet.")
        else:
            low, high = (self.low, ROUND_FLOOR), (self.high, ROUND_CEILING)
            option = {"memory": "--memory", "time": "--timeout"}[self.limit]
            lines = [
                f"{show_rounded(*low)} ≤ ln {name} ≤ {show_rounded(*high)}",
                f"{_exponential(*low)} ≤ {name} ≤ {_exponential(*high)}",
                f"They are certain. More {self.limit}, with {option}, may bring them closer.",
            ]
        return "\n".join([heading, *(f"  {line}" for line in lines[:-1]), lines[-1]])


def _logarithm(value: float) -> str:
    """Return a logarithm to the usual places. One that only rounding keeps from 0 reads as 0."""
    return f"{value:z.{digits.get()}f}"


def _exponential(logarithm: float, rounding: str) -> str:
    """Return the number that has this logarithm, rounded in some direction to a few digits."""
    number = DECIMALS.exp(Decimal(logarithm))
    short = Context(max(digits.get(), 1), rounding, MIN_EMIN, MAX_EMAX).plus(number)
    return f"{short:f}" if -4 < short.adjusted() < digits.get() else f"{short:e}"
