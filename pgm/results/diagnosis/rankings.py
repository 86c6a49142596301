"""The k most probable assignments, side by side."""

from dataclasses import dataclass
from typing import Any

from pgm.language.names import quote, quote_state
from pgm.results import html
from pgm.results.display import MAX_ROWS, columns, show_alone
from pgm.results.equality import ComparedByValue
from pgm.results.values import Assignment, circumstances_of
from pgm.storage.tags import tagged
from pgm.text.errors import listing
from pgm.text.symbols import printing

_MAX_COLUMNS = 10
"""The most variables that get a column each. With more, a row lists its differences."""


@tagged("Ranking")
@dataclass(frozen=True, repr=False, eq=False)
class Ranking(ComparedByValue):
    """Assignments of the same variables, the best first. There were `wanted` more, if any are."""

    assignments: tuple[Assignment, ...]
    wanted: int

    def _words(self) -> tuple[Any, ...]:
        return tuple(each._words() for each in self.assignments)

    def _numbers(self) -> list[Any]:
        return [each.probability for each in self.assignments]

    def to_json(self) -> dict[str, Any]:
        explanations = [each.to_json() for each in self.assignments]
        return {"p": [each["p"] for each in explanations], "explanations": explanations}

    def _parts(self, most: int) -> tuple[str, list[list[str]], list[str]]:
        """Return the heading, the rows under their headings, and the remarks."""
        best, cases = self.assignments[0], [each.states for each in self.assignments[:most]]
        setting, title, fixed = circumstances_of(best)
        first = {name: state for name, state in cases[0].items() if name not in fixed}
        varying = [name for name in first if any(case[name] != first[name] for case in cases)]
        varying = list(first) if len(cases) == 1 and len(first) <= _MAX_COLUMNS else varying
        if len(varying) <= _MAX_COLUMNS:
            heads = list(map(quote, varying))
            cells = [[quote_state(case[name]) for name in varying] for case in cases]
            opening, common = "In all of them", [name for name in first if name not in varying]
        else:
            heads, opening, common = (
                ["where it differs from the first"],
                "In the first",
                list(first),
            )
            changes = ([name for name in varying if case[name] != first[name]] for case in cases)
            cells = [[_equations(names, case)] for names, case in zip(changes, cases, strict=True)]
        rows = [["", "probability", *heads]]
        for rank, (each, row) in enumerate(zip(self.assignments, cells, strict=False), 1):
            number = "unknown" if each.probability is None else show_alone(each.probability)
            rows.append([str(rank), number, *row])
        remarks = [f"{opening}: {_equations(common, first)}."] if common else []
        remarks.append(f"Each probability is {title}.")
        if len(self.assignments) < self.wanted:
            remarks.append("No other is possible.")
        count = f"{len(self.assignments):,} " if self.assignments[1:] else ""
        return f"The {count}most probable{setting}", rows, remarks

    @printing
    def __str__(self) -> str:
        heading, rows, remarks = self._parts(len(self.assignments))
        return "\n".join([heading, *columns(rows), *remarks])

    def _repr_html_(self) -> str:
        heading, rows, remarks = self._parts(MAX_ROWS)
        return html.table(rows, heading, heads=1) + "".join(map(html.paragraph, remarks))


def _equations(names: list[str], states: Any) -> str:
    return listing([f"{quote(name)}={quote_state(states[name])}" for name in names], most=100)
