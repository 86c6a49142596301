"""The marks of a class, as text, HTML, CSV, JSON and a table of pandas."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from pgm.results import html
from pgm.results.display import MAX_ROWS, Result, bar, columns
from pgm.storage.tags import tagged
from pgm.text.errors import plural, printable
from pgm.text.spreadsheets import csv_line
from pgm.text.symbols import printing

if TYPE_CHECKING:
    import pandas as pd


@tagged("MarksRow")
class Row(NamedTuple):
    """How one file did."""

    file: str
    faults: tuple[str | None, ...]
    """For each check, None if it passed, and otherwise why it did not."""
    reason: str | None
    """Why the file could not be marked to the end, if it could not."""

    @property
    def passed(self) -> int:
        """The number of checks that passed."""
        return self.faults.count(None)


@tagged("Marks")
@dataclass(frozen=True, repr=False)
class Marks(Result):
    """Which checks of a script each file has passed. `pgm.mark` gives them.

    Attributes
    ----------
    checks : tuple of str
        The claim of each `expect` line.
    rows : tuple
        A row for each file. It has `file`, the name; `passed`, a count; `faults`, which for each
        check is None or why it failed; and `reason`, which is None unless the file could not be
        marked to the end.

    Examples
    --------
    See `pgm.mark`.
    """

    checks: tuple[str, ...]
    rows: tuple[Row, ...]

    def to_json(self) -> dict[str, Any]:
        """Return the `checks`, and in `files` how each file did."""
        files = [
            {
                "file": row.file,
                "passed": row.passed,
                "total": len(self.checks),
                "checks": [fault is None for fault in row.faults],
                "faults": list(row.faults),
                "reason": row.reason,
            }
            for row in self.rows
        ]
        return {"checks": list(self.checks), "files": files}

    def to_pandas(self) -> pd.DataFrame:
        """Return a table with a row for each file, and the columns of the CSV file."""
        import pandas as pd

        heads, *rows = self._sheet()
        return pd.DataFrame(rows, columns=heads)

    def to_csv(self) -> str:
        """Return the text of a CSV file that is safe to open in a spreadsheet."""
        return "".join(csv_line(printable(str(cell)) for cell in row) for row in self._sheet())

    def summary(self) -> str:
        """Return the lines that say how the class did as a whole, and in each check."""
        return "\n".join([self._heading(), *columns(self._by_check()), *self._remarks()])

    def _sheet(self) -> list[list[Any]]:
        sheet: list[list[Any]] = [["file", "passed", "total", *self.checks, "reason", "feedback"]]
        for row in self.rows:
            points = [int(fault is None) for fault in row.faults]
            words = [row.reason or "", " ".join(_feedback(row))]
            sheet.append([row.file, row.passed, len(self.checks), *points, *words])
        return sheet

    def _heading(self) -> str:
        perfect = sum(row.passed == len(self.checks) for row in self.rows)
        unfinished = sum(row.reason is not None for row in self.rows)
        heading = f"{plural(len(self.rows), 'file')}: {perfect:,} passed every check"
        return heading + (f", and {unfinished:,} could not be fully marked." if unfinished else ".")

    def _by_check(self) -> list[list[str]]:
        table = [["check", "expects", "passed", ""]]
        for number, claim in enumerate(self.checks):
            passes = sum(row.faults[number] is None for row in self.rows)
            share = bar(passes / len(self.rows))
            table.append([str(number + 1), printable(claim), f"{passes}/{len(self.rows)}", share])
        return table

    def _remarks(self) -> list[str]:
        """Point out each check that nobody passed, since the fault may then be the script's."""
        remarks = []
        for number in range(len(self.checks)):
            faults = Counter(r.faults[number] for r in self.rows if not _is_unreached(r, number))
            if faults.total() > 1 and None not in faults:
                [(fault, count)] = faults.most_common(1)
                remarks.append(f"No file passed check {number + 1}. In {count:,} of them: {fault}")
        return remarks

    def _by_file(self, most: int) -> list[list[str]]:
        table = [["file", "passed", "failed", "why"]]
        for row in self.rows[:most]:
            failed = [str(number) for number, fault in enumerate(row.faults, 1) if fault]
            listed = ",".join(failed) if row.passed else "all"
            why = row.reason or next(filter(None, row.faults), "")
            table.append([printable(row.file), f"{row.passed}/{len(self.checks)}", listed, why])
        return table

    @printing
    def __str__(self) -> str:
        return "\n".join([self.summary(), "", *columns(self._by_file(len(self.rows)))])

    def _repr_html_(self) -> str:
        parts = [html.table(self._by_check(), self._heading(), heads=1)]
        parts += [*map(html.paragraph, self._remarks()), html.table(self._by_file(MAX_ROWS), "", 1)]
        if (hidden := len(self.rows) - MAX_ROWS) > 0:
            parts.append(html.paragraph(f"… and {plural(hidden, 'more file')}; see to_pandas()."))
        return "".join(parts)


def _is_unreached(row: Row, check: int) -> bool:
    """Say whether a check failed only because the file could not be marked that far."""
    return row.reason is not None and row.faults[check] == row.reason


def _feedback(row: Row) -> list[str]:
    """Return a sentence for each check that was tried and failed."""
    return [
        f"Check {number + 1}: {fault}"
        for number, fault in enumerate(row.faults)
        if fault and not _is_unreached(row, number)
    ]
