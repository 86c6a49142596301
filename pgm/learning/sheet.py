"""Columns of text from a file or a DataFrame, found by name."""

from __future__ import annotations

import math
import os
from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pgm.formats.files import data_files
from pgm.language.intervals import Interval, cuts_of
from pgm.language.names import quote, spell
from pgm.learning.other_tables import PARQUET, WORKBOOKS, as_pandas, read_parquet, workbook_as_csv
from pgm.learning.spellings import EXPORTED_GAPS, MISSING, as_float, with_decimal_point
from pgm.learning.table_files import folded, name_rows, on_one_line, read_csv
from pgm.storage.reading import input_path, read_bytes
from pgm.text.errors import Error, listing
from pgm.text.spreadsheets import from_cell
from pgm_solvers.ir.arithmetic import Array, Floats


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
        codes = (
            self.codes if self.codes.min(initial=0) >= 0 else self.codes % np.int64(len(self.texts))
        )
        return np.bincount(codes, minlength=len(self.texts))


class Numbers(NamedTuple):
    """One column of a sheet, as its different numbers and a code for each row."""

    values: Floats  # in ascending order
    codes: Array  # which of those is in each row, or -1 if none is
    words: dict[str, int]  # each text that is neither a number nor a gap, with its first row

    def tally(self, weights: Floats) -> Floats:
        """Return the weight of the rows that hold each number."""
        return np.asarray(np.bincount(self.codes + 1, weights, len(self.values) + 1)[1:], float)


class Sheet:
    """A table of data, from a DataFrame or a file.

    `wanted` holds any names by which a file's header is recognised.
    """

    def __init__(self, data: object, wanted: Collection[str]) -> None:
        self.separator = ","
        self.blank: Array = np.empty(0, np.int64)
        """The numbers of a file's blank rows, which are left out."""
        self.has_types = True
        """Whether the columns come with types, so that categories are in the user's own order."""
        data = as_pandas(data)
        if isinstance(data, pd.DataFrame):
            self.path, self.frame, self.index = None, data, data.index
        elif isinstance(data, str | os.PathLike):
            self.path = path = input_path(data)
            if not path.exists() and (name := os.fspath(data)) in data_files():
                raise Error(
                    f"there is no file {name} here. To get a copy of the bundled one, type in the "
                    f"terminal: pgm examples {name} > {name}"
                )
            contents, suffix = read_bytes(path, most=math.inf), path.suffix.lower()
            self.has_types = suffix in PARQUET
            if self.has_types:
                self.frame = read_parquet(contents, path)
            else:
                text = workbook_as_csv(contents, path) if suffix in WORKBOOKS else contents
                self.frame, (_, self.separator), self.blank = read_csv(text, path, wanted)
            self.index = pd.RangeIndex(len(self.frame))
        else:
            raise Error(
                f"data is a DataFrame or the path of a CSV file, not {type(data).__name__}."
            )
        self._wanted = set(wanted)
        self._read_headings()

    def _read_headings(self) -> None:
        self.headings = [from_cell(on_one_line(_clean(name))) for name in self.frame.columns]
        self._with_decimal_commas: set[str] = set()
        self._types = self.frame.dtypes.tolist()
        self._last_read: tuple[int, Array, pd.Index[Any]] | None = None
        self._positions: dict[str, list[int]] = {}
        for position, heading in enumerate(self.headings):
            self._positions.setdefault(folded(heading), []).append(position)

    def rearranged(self, frame: pd.DataFrame) -> Sheet:
        """Return a sheet from the same source that holds this frame, whose index names its rows."""
        sheet = copy(self)
        sheet.frame, sheet.index = frame, frame.index
        sheet._read_headings()
        return sheet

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

    def column(self, name: str, ranges: Sequence[Interval] | None = None) -> Column | None:
        """Return the column of that name, or None if there is none.

        Letter case counts only where it tells two columns or two variables apart. If the column is
        for a variable with `ranges`, the first number between two cut points stands for all the
        others there, so that a million measurements make only a few texts.
        """
        position = self.position(name)
        return None if position is None else self.column_at(position, ranges)

    def position(self, name: str) -> int | None:
        """Return the place among the headings of the column of that name, or None."""
        alike = self._positions.get(folded(name), [])
        found = [at for at in alike if self.headings[at] == name.strip()]
        if not found:
            found = [at for at in alike if self.headings[at] not in self._wanted]
        if len(found) > 1:
            raise Error(f"{self} has {len(found)} columns named {name}. Keep one.")
        return found[0] if found else None

    def texts_at(self, position: int) -> list[str]:
        """Return the different texts in the column at this place, or none if it holds lists."""
        if self.holds_lists(position):
            return []
        column = self.column_at(position)
        pairs = zip(column.texts, column.tally, strict=True)
        return [text for text, rows in pairs if text and rows]

    def holds_lists(self, position: int) -> bool:
        """Return whether the column at this place holds lists or the like, which are no states."""
        try:
            self._factorized(position)
        except Error:
            return True
        return False

    def with_point(self, text: str, heading: str) -> str:
        """Return 0,5 as 0.5, unless commas part the cells.

        The comma of 1,500 may mark thousands. It is taken for a point only in a column where some
        other comma must be one.
        """
        if self.separator == "," or "," not in text:
            return text
        return with_decimal_point(text, is_sure=heading in self._with_decimal_commas)

    def numbers_at(self, position: int) -> Numbers:
        """Return the numbers in the column at this place. Any gap or word has the code -1."""
        codes, values = self._factorized(position)
        floats = self._floats(values, position)
        is_number, words = np.isfinite(floats), {}
        if not is_number.all():
            first_rows = np.full(len(values) + 1, -1)
            first_rows[codes[::-1]] = np.arange(len(codes))[::-1]
            for at in np.flatnonzero(~is_number & (first_rows[:-1] >= 0)).tolist():
                text = _clean(values[at])
                if text not in MISSING and text not in EXPORTED_GAPS:
                    words[text] = int(first_rows[at])
        ranks = np.full(len(values) + 1, -1)
        ascending, ranks[:-1][is_number] = np.unique(floats[is_number], return_inverse=True)
        return Numbers(ascending, ranks[codes], words)

    def is_ordered_at(self, position: int) -> bool:
        """Return whether the column at this place has categories that the user put in order."""
        return self.has_types and isinstance(self._types[position], pd.CategoricalDtype)

    def column_at(self, position: int, ranges: Sequence[Interval] | None = None) -> Column:
        """Return the column that has this place among the headings."""
        codes, values = self._factorized(position)
        if ranges:
            codes, kept = _merge_between_cuts(codes, self._floats(values, position), ranges)
            values = values.take(kept)
        texts = [*map(_clean, values.tolist()), ""]
        return Column(self.headings[position], texts, codes, self.is_ordered_at(position))

    def _factorized(self, position: int) -> tuple[Array, pd.Index[Any]]:
        """Return a code for each row of a column, and the different values that they stand for."""
        if self._last_read and self._last_read[0] == position:
            return self._last_read[1:]
        name, series = self.headings[position], self.frame.iloc[:, position]
        if isinstance(series.dtype, pd.CategoricalDtype):
            codes, values = series.cat.codes.to_numpy(), series.cat.categories
        else:
            try:
                codes, values = pd.factorize(series)
            except (TypeError, NotImplementedError):
                raise Error(f"the column {name} of {self} holds lists, not states.") from None
        # As Python's floats, these would gain false digits.
        if getattr(values.dtype, "numpy_dtype", values.dtype) == np.float32:
            values = pd.Index(np.asarray(values, np.float32).astype(str).astype(float))
        texts = (text for text in map(str, values) if "," in text)
        if self.separator != "," and any(with_decimal_point(text) != text for text in texts):
            self._with_decimal_commas.add(name)
        self._last_read = position, codes, values
        return codes, values

    def _floats(self, values: pd.Index[Any], position: int) -> Floats:
        """Return the float that is nearest to each value, or NaN where that is no number."""
        if values.dtype.kind in "iuf":
            return values.to_numpy(float, na_value=np.nan)
        name, texts = self.headings[position], map(_clean, values.tolist())
        return np.array([as_float(self.with_point(text, name)) for text in texts])


def _merge_between_cuts(
    codes: Array, numbers: Floats, ranges: Sequence[Interval]
) -> tuple[Array, Array]:
    """Give one code to all the numbers that lie between the same two cut points.

    Return the new code of each row, and for each new code the old one of its first row.
    """
    cuts = np.array(cuts_of(ranges), float)
    # A number that rounds to the same float as a cut may lie on either side of it. It keeps a code
    # of its own, as does whatever is no number, and is looked up exactly.
    is_between = np.isfinite(numbers) & ~np.isin(numbers, cuts)
    own = len(cuts) + 1 + np.arange(len(numbers))
    groups = np.where(is_between, np.searchsorted(cuts, numbers), own)
    is_filled = codes >= 0
    filled, merged = codes[is_filled], np.full(len(codes), -1)
    _, firsts, merged[is_filled] = np.unique(groups[filled], return_index=True, return_inverse=True)
    return merged, filled[firsts]


def _clean(value: object) -> str:
    return spell(value).strip()
