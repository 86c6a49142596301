"""Columns of text from a CSV file or a DataFrame, found by name."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pgm.language.names import quote, spell
from pgm.learning.table_files import folded, name_rows, read_csv
from pgm.storage.reading import input_path
from pgm.text.errors import Error, listing
from pgm.text.spreadsheets import from_cell
from pgm_solvers.ir.arithmetic import Array


@dataclass(frozen=True, eq=False)
class Column:
    """One column of a sheet, as its different texts and a code for each row."""

    name: str
    texts: list[str]  # the different values, the last of which is "" for an empty cell
    codes: Array  # which of those is in each row
    ordered: bool  # whether the user chose that order
    pooled_with: tuple[str, ...] = ()  # the other columns whose rows it holds too

    @cached_property
    def tally(self) -> Array:
        """The number of rows that hold each text."""
        # An empty cell has the code -1, and its count belongs last.
        return np.roll(np.bincount(self.codes + 1, minlength=len(self.texts)), -1)


class Sheet:
    """A table of data, from a DataFrame or a CSV file.

    `wanted` holds the names by which a file's header is recognised.
    """

    def __init__(self, data: object, wanted: Collection[str]) -> None:
        self.separator = ","
        if isinstance(data, pd.DataFrame):
            self.path, self.frame, self.index = None, data, data.index
        elif isinstance(data, str | os.PathLike):
            self.path = input_path(data)
            self.frame, (_, self.separator) = read_csv(self.path, wanted)
            self.index = pd.RangeIndex(len(self.frame))
        else:
            raise Error(
                f"data is a DataFrame or the path of a CSV file, not {type(data).__name__}."
            )
        self.headings = [from_cell(_clean(name)) for name in self.frame.columns]
        self._positions: dict[str, list[int]] = {}
        for position, heading in enumerate(self.headings):
            self._positions.setdefault(folded(heading), []).append(position)
        self._wanted = set(wanted)

    def __str__(self) -> str:
        return str(self.path or "the data")

    def rows(self, positions: Sequence[int] | Array) -> str:
        """Name some rows as the user knows them: by spreadsheet number, or by DataFrame index."""
        return name_rows(self.frame.index[np.asarray(positions)], self)

    def name_column(self, column: Column) -> str:
        """Return the words by which a message refers to a column."""
        others = listing(list(map(quote, column.pooled_with)), most=4)
        pooled = f" (pooled with {others})" if others else ""
        return f"the column {quote(column.name)} of {self}{pooled}"

    def column(self, name: str) -> Column | None:
        """Return the column of that name, or None if there is none.

        Letter case counts only where it tells two columns or two variables apart.
        """
        alike = self._positions.get(folded(name), [])
        found = [at for at in alike if self.headings[at] == name.strip()]
        if not found:
            found = [at for at in alike if self.headings[at] not in self._wanted]
        if len(found) > 1:
            raise Error(f"{self} has {len(found)} columns named {name}. Keep one.")
        return self._column_at(found[0]) if found else None

    def texts_at(self, position: int) -> list[str]:
        """Return the different texts in the column at this place, or none if it holds lists."""
        try:
            column = self._column_at(position)
        except Error:
            return []
        pairs = zip(column.texts, column.tally, strict=True)
        return [text for text, rows in pairs if text and rows]

    def _column_at(self, position: int) -> Column:
        """Return the column that has this place among the headings."""
        name, series = self.headings[position], self.frame.iloc[:, position]
        if categorical := isinstance(series.dtype, pd.CategoricalDtype):
            codes, values = series.cat.codes.to_numpy(), series.cat.categories
        else:
            try:
                codes, values = pd.factorize(series)
            except TypeError:
                raise Error(f"the column {name} of {self} holds lists, not states.") from None
        if values.dtype == np.float32:  # As Python's floats, these would gain false digits.
            values = pd.Index(np.asarray(values).astype(str).astype(float))
        texts = [*map(_clean, values.tolist()), ""]
        return Column(name, texts, codes, categorical and self.path is None)


def _clean(value: object) -> str:
    return spell(value).strip()
