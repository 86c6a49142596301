"""What data say of an effect, and of the graph by which it is found."""

import itertools
from dataclasses import dataclass
from typing import Any, NamedTuple

from pgm.language.names import quote, quote_state
from pgm.results.display import MAX_ROWS, columns, json_number, show_alone, show_number
from pgm.results.equality import ComparedByValue
from pgm.results.estimands import Estimand
from pgm.results.tables import Table
from pgm.results.verdicts import Independence
from pgm.storage.tags import tagged
from pgm.text.errors import plural
from pgm.text.symbols import printing

_MAX_TESTS = 20
"""The most tests of a graph that are printed."""
_ROWS_FOR_A_DEGREE = 5
"""With fewer rows than this to each degree of freedom, a test can detect very little."""


@tagged("EffectInterval")
class Interval(NamedTuple):
    """A confidence interval: its level, and its two ends as numbers or as tables."""

    level: float
    low: Any
    high: Any


@tagged("Effect")
@dataclass(frozen=True, repr=False, eq=False)
class Effect(ComparedByValue):
    """An effect, as data show it. `pgm.effect` makes one.

    Each answer in it is a number; or a `Table`, if a variable of the query has no state.

    Attributes
    ----------
    query : str
        The query as it was understood.
    estimand : Estimand
        The formula that was used, or the obstacle to any.
    identifiable : bool
        Whether there is a formula.
    value : number, Table or None
        The formula's value. It is None if there is no formula, or the data lack a case for it.
    bounds : pair
        The least and the greatest that the effect can be, if the data's frequencies are the true
        ones. Where there is a value, both are that.
    naive : number, Table or None
        The answer with do(…) read as seeing. It is from all the rows that show the query's
        variables, and is None if none has the case.
    rows : float
        The number of rows that were used.
    notes : tuple of str
        What a reader must know besides: where the bounds come from, and what the data lack.
    interval : named tuple or None
        The `level`, `low` and `high` of a confidence interval, if `biasvar.effect` has added one.

    Examples
    --------
    >>> import pandas as pd, pgm
    >>> rows = pd.DataFrame({"X": list("TTFF"), "Y": list("TFTF"), "n": [3, 1, 2, 4]})
    >>> bow = pgm.parse("arcs X -> Y, X <-> Y")
    >>> effect = pgm.effect(bow, rows, "P(Y=T | do(X=T))", counts="n")
    >>> effect.identifiable, effect.value, effect.bounds, effect.naive
    (False, None, (0.3, 0.9), 0.75)
    """

    query: str
    estimand: Estimand
    _has_value: bool
    _low: Any
    _high: Any
    _seeing: str  # the query with do(…) read as seeing
    naive: Any
    rows: float
    notes: tuple[str, ...]
    interval: Interval | None = None

    @property
    def identifiable(self) -> bool:
        """Whether the effect has a formula."""
        return self.estimand.identifiable

    @property
    def value(self) -> Any:
        """The formula's value on the data, or None."""
        return self._low if self._has_value else None

    @property
    def bounds(self) -> tuple[Any, Any]:
        """The least and the greatest that the effect can be."""
        return self._low, self._high

    def _columns(self) -> dict[str, list[Any]]:
        """Return each answer as a list of its entries, under its heading."""
        answers = (
            {"value": self._low} if self._has_value else {"low": self._low, "high": self._high}
        )
        if self.interval:
            share = f"{self.interval.level * 100:g}%"
            answers |= {f"{share} from": self.interval.low, "to": self.interval.high}
        return {
            heading: _entries(each) for heading, each in (answers | {"naive": self.naive}).items()
        }

    def _words(self) -> tuple[Any, ...]:
        return self.query, self.estimand, self.notes, self.rows, *self._columns()

    def _numbers(self) -> list[Any]:
        return [number for column in self._columns().values() for number in column]

    def to_json(self) -> dict[str, Any]:
        """Return a dictionary with a key for each attribute.

        A table is a list of numbers, and `entries` then gives the states that each is for.
        """

        def plain(answer: Any) -> Any:
            numbers = list(map(json_number, _entries(answer)))
            return numbers if isinstance(answer, Table) else numbers[0]

        data = {
            "query": self.query,
            "identifiable": self.identifiable,
            "value": plain(self.value),
            "bounds": list(map(plain, self.bounds)),
            "naive": plain(self.naive),
            "interval": self.interval and list(map(plain, self.interval[1:])),
            "level": self.interval and self.interval.level,
            "rows": self.rows,
            "notes": list(self.notes),
            "estimand": self.estimand.to_json(),
        }
        if isinstance(table := self._low, Table):
            cases = itertools.product(*table.states)
            data["entries"] = [dict(zip(table.variables, case, strict=True)) for case in cases]
        return data

    @printing
    def __str__(self) -> str:
        answer = self._as_table(self._low) if isinstance(self._low, Table) else self._as_number()
        source = f"From {self.rows:,.15g} rows."
        if self.rows <= 1 or self.rows % 1:
            source = f"From rows whose counts add up to {self.rows:,.6g}."
        return "\n".join([*answer, str(self.estimand), *self.notes, source])

    def _as_number(self) -> list[str]:
        low, high = map(show_alone, self.bounds)
        lines = [f"{self.query} = {low}"]
        if not self._has_value:
            why = "the data lack a case for it" if self.identifiable else "it is not identified"
            lines = [f"{self.query} lies between {low} and {high}: {why}."]
        rows = []
        if self.interval:
            level, *ends = self.interval
            rows.append([f"{level * 100:g}% interval", " to ".join(map(show_alone, ends))])
        naive = "is undefined" if self.naive is None else f"= {show_alone(self.naive)}"
        return lines + columns([*rows, ["naive", f"{self._seeing} {naive}"]])

    def _as_table(self, table: Table) -> list[str]:
        answers = self._columns()
        cases = itertools.islice(itertools.product(*table.states), MAX_ROWS)
        rows = [
            [*map(quote_state, case), *("undefined" if n is None else show_number(n) for n in row)]
            for case, *row in zip(cases, *answers.values(), strict=False)
        ]
        heading = self.query if self._has_value else f"{self.query} has only bounds"
        lines = [heading, *columns([[*map(quote, table.variables), *answers], *rows])]
        left_out = table.values.size - len(rows)
        return [*lines, f"  … and {left_out:,} more, which the JSON lists"] if left_out else lines


def _entries(answer: Any) -> list[Any]:
    return list(answer.values.ravel().tolist()) if isinstance(answer, Table) else [answer]


@tagged("IndependenceCheck")
class IndependenceCheck(NamedTuple):
    """The test of one independence on data."""

    independence: Independence
    statistic: float
    freedom: int
    rows: float
    p: float
    corrected: float


@tagged("GraphCheck")
@dataclass(frozen=True, repr=False, eq=False)
class GraphCheck(ComparedByValue):
    """The independences that a graph implies, tested on data. `pgm.falsify` makes one.

    Attributes
    ----------
    tests : tuple of named tuples
        The tests, the worst first. Each has its `independence`, `statistic`, degrees of `freedom`,
        number of `rows`, `p` value, and that value `corrected` for the number of tests.
    alpha : float
        The level of significance.
    rejected : tuple of Independence
        Those whose corrected p value is below `alpha`. Each speaks against the graph.
    notes : tuple of str
        What else in the data could bring about a rejection: gaps, and numbers cut into ranges.

    Examples
    --------
    >>> import pandas as pd, pgm
    >>> rows = pd.DataFrame({"A": list("TF") * 20, "B": list("TF") * 20})
    >>> pgm.falsify(pgm.parse("P(A) = ?  P(B) = ?"), rows).rejected
    (A ⊥ B,)
    """

    tests: tuple[IndependenceCheck, ...]
    alpha: float
    notes: tuple[str, ...] = ()

    @property
    def rejected(self) -> tuple[Independence, ...]:
        """The independences that the data speak against."""
        return tuple(test.independence for test in self.tests if test.corrected < self.alpha)

    def _words(self) -> tuple[Any, ...]:
        return self.alpha, *((test.independence, test.freedom) for test in self.tests)

    def _numbers(self) -> list[Any]:
        return [test.statistic for test in self.tests]

    def to_json(self) -> dict[str, Any]:
        """Return a dictionary with a key for each attribute. `rejected` is a count there."""
        tests = [t._asdict() | {"independence": t.independence.to_json()} for t in self.tests]
        verdict = {"alpha": self.alpha, "rejected": len(self.rejected)}
        return verdict | {"tests": tests, "notes": list(self.notes)}

    @printing
    def __str__(self) -> str:
        if not self.tests:
            return "The graph implies no independence that data could show, so there is no test."
        total, rejected = plural(len(self.tests), "independence"), len(self.rejected)
        verdict = f"The data reject {f'{rejected:,}' if rejected else 'none'} of the {total}"
        if len(self.tests) == 1:
            verdict = f"The data {'reject' if rejected else 'do not reject'} the one independence"
        rows = [["", "χ²", "df", "p", "corrected", ""]]
        for test in self.tests[:_MAX_TESTS]:
            chances = ("<1e-300" if p < 1e-300 else show_number(p) for p in test[-2:])
            remark = "rejected" if test.corrected < self.alpha else ""
            remark = remark or ("too few rows" if _is_weak(test) else "")
            figures = f"{test.statistic:,.1f}", f"{test.freedom:,}"
            rows.append([str(test.independence), *figures, *chances, remark])
        lines = [f"{verdict} that the graph implies, at the level {self.alpha:g}.", *columns(rows)]
        if left_out := len(self.tests[_MAX_TESTS:]):
            lines.append(f"  … and {left_out:,} more that fit better, which the JSON lists")
        lines.append("The correction for the number of tests is Holm's.")
        if weak := sum(map(_is_weak, self.tests)):
            lines.append(
                f"The rows are too few or too alike to tell much in {plural(weak, 'test')}."
            )
        if rejected:
            lines.append(
                "A rejection points to a missing arc, or to a common cause that is unseen."
            )
        else:
            lines.append("That is no proof of the graph: others imply the same, or less.")
        return "\n".join([*lines, *self.notes])


def _is_weak(test: IndependenceCheck) -> bool:
    return not test.freedom or test.rows < _ROWS_FOR_A_DEGREE * test.freedom
