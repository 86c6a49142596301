"""Answers found by sampling, with their errors."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pgm.language.names import quote, quote_state
from pgm.results import tables
from pgm.results.display import MAX_ROWS, bar, columns, show_number
from pgm.results.equality import ComparedByValue
from pgm.results.tables import Marginals, Table
from pgm.results.values import Probability
from pgm.storage.tags import tagged
from pgm.text.errors import plural
from pgm.text.symbols import printing

FEW_SAMPLES = 100
"""The number of effective samples below which the errors are themselves in doubt."""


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
        name = {"likelihood": "likelihood weighting", "gibbs": "Gibbs sampling"}
        facts = [plural(self.samples, "sample"), f"{self.effective_samples:,.0f} effective"]
        if self.acceptance_rate is not None:
            facts.append(f"{100 * self.acceptance_rate:.3g}% accepted")
        if self.r_hat is not None:
            facts.append(f"R-hat {self.r_hat:.3f}")
        yield f"Estimated by {name.get(self.method, self.method)}: {', '.join(facts)}."
        if self.converged is False:
            yield "NOT CONVERGED: the chains disagree or are stuck. Do not use these numbers."
        elif self.effective_samples < FEW_SAMPLES:
            yield "With so few effective samples, the true errors may be much larger."


@tagged("Estimate")
class Estimate(ComparedByValue):
    """An answer found by sampling, with its error. `Model.estimate` makes one.

    The first four attributes each have the form of the exact answer: a number, a `Table` or
    `Marginals`.

    Attributes
    ----------
    value : float, Table or Marginals
        The estimated probabilities.
    standard_error : float, Table or Marginals
        The standard error of each.
    low, high : float, Table or Marginals
        The bounds of a 95% interval for each.
    method : str
        The sampler: "rejection", "likelihood" or "gibbs".
    samples : int
        The number of draws that were asked for.
    effective_samples : float
        The effective sample size of the entry that has the smallest.
    r_hat : float or None
        For Gibbs sampling, the statistic R-hat, which is near 1 if the chains agree.
    converged : bool or None
        For Gibbs sampling, whether R-hat is at most 1.05.
    acceptance_rate : float or None
        For rejection sampling, the share of the draws that were kept.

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

    def __init__(self, *parts: Probability | Table | Marginals | Diagnostics) -> None:
        self._parts: tuple[Any, ...] = parts[:4]
        assert isinstance(parts[4], Diagnostics)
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
        """The name of the sampler: "rejection", "likelihood" or "gibbs"."""
        return self._report.method

    @property
    def samples(self) -> int:
        """The number of draws that were asked for."""
        return self._report.samples

    @property
    def effective_samples(self) -> float:
        """The effective sample size of the entry that has the smallest."""
        return self._report.effective_samples

    @property
    def r_hat(self) -> float | None:
        """The R-hat of the Gibbs chains, infinite if they are stuck; None for other methods."""
        return self._report.r_hat

    @property
    def converged(self) -> bool | None:
        """Whether the Gibbs chains agree, judged by R-hat; None for other methods."""
        return self._report.converged

    @property
    def acceptance_rate(self) -> float | None:
        """The share of the draws that rejection sampling kept; None for other methods."""
        return self._report.acceptance_rate

    def to_json(self) -> dict[str, Any]:
        """Return a dictionary with the exact answer's keys, and one for each attribute but `value`.

        In a table, `standard_error`, `low` and `high` stand beside each entry's `p`.
        """
        data, *others = (part.to_json() for part in self._parts)
        for key, other in zip(("standard_error", "low", "high"), others, strict=True):
            if "table" in data:
                for entry, beside in zip(data["table"], other["table"], strict=True):
                    entry[key] = beside["p"]
            else:
                data[key] = other["p" if "p" in other else "marginals"]
        r_hat = None if self.r_hat == math.inf else self.r_hat  # JSON has no infinity
        return dict(data | self._report._replace(r_hat=r_hat)._asdict())

    @printing
    def __str__(self) -> str:
        value, error, *_ = self._parts
        if isinstance(value, Probability):
            lines = [f"{value.title} ≈ {show_number(value.value)} ± {show_number(error.value)}"]
        elif isinstance(value, Table):
            rows = list(_rows(value, error, MAX_ROWS))
            if len(value.variables) > 1:
                rows.insert(0, [*map(quote, value.variables), "", "", ""])
            lines = [value.title, *columns(rows)]
            if (omitted := value.values.size - MAX_ROWS) > 0:
                lines.append(f"  … and {plural(omitted, 'more row')}")
        else:
            rows = [
                [quote(name) if i == 0 else "", *row]
                for name in value
                for i, row in enumerate(_rows(value[name], error[name]))
            ]
            lines = [value.title, *columns(rows)]
        return "\n".join([*lines, *self._report.lines()])


def only(marginals: Estimate, variables: Sequence[int]) -> Estimate:
    """Return the estimated marginals of some variables, or of all if none is listed."""
    return Estimate(*(tables.only(part, variables) for part in marginals._parts), marginals._report)


def _rows(value: Table, error: Table, most: int | None = None) -> Iterator[list[str]]:
    """Yield the first rows, or all: the states, the estimate, its standard error and a bar."""
    numbers = (table.values.ravel()[:most].tolist() for table in (value, error))
    for states, p, e in zip(itertools.product(*value.states), *numbers, strict=False):
        if p is None:
            cells = ["not drawn", "", ""]
        else:
            cells = [show_number(p), f"± {show_number(e)}", bar(p)]
        yield [*map(quote_state, states), *cells]
