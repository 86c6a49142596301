"""Read a regular CSV file with pyarrow, which is faster than pandas but can do less.

A file is regular if each line is empty or is one row as wide as the header, and each cell is UTF-8
text with no NUL in it and no space or byte order mark at its start. The two readers find the same
cells in such a file. pyarrow cannot fill a short row or skip spaces, and does not notice a
quotation that is never closed.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from pgm_solvers.ir.arithmetic import Array
from pgm_solvers.runtime.limits import limits

_PIECE = 2**22
"""The fewest bytes in a piece of the file. Pieces bound the memory, and threads can share them."""

_PIECE_PER_COLUMN = 2**12
"""The fewest bytes in a piece for each column, since a column has a fixed cost in every piece."""

_LINE_END = re.compile(rb"\r\n?|\n")
_IRREGULAR_CELL = re.compile("^[ \ufeff]|[\0\r\n]")


class _Irregular(Exception):
    """A piece of the file is not regular."""


class _Part(NamedTuple):
    """The cells of one column in one piece, as their different texts and a code for each cell."""

    texts: list[str]
    codes: Array


def read_regular(contents: bytes, above: int, separator: str, width: int) -> pd.DataFrame | None:
    """Return a file's rows as `width` categorical columns, or None if they are not regular.

    The first `above` lines are skipped. An empty line gives a row of empty cells.
    """
    start = len(BOM_UTF8) if contents.startswith(BOM_UTF8) else 0
    for _ in range(above):
        start = _next_line(contents, start)
    pieces = _cut(contents, start, max(_PIECE, _PIECE_PER_COLUMN * width))
    with ThreadPoolExecutor(limits.get().threads) as pool:
        try:
            parts = list(pool.map(partial(_parse, separator=separator, width=width), pieces))
        except (_Irregular, pa.ArrowInvalid):
            return None
        columns = pool.map(_join, zip(*parts, strict=True))
        return pd.DataFrame(dict(enumerate(columns)), copy=False)


def _next_line(contents: bytes, position: int) -> int:
    """Return where the first line after this position begins, or else where the contents end."""
    found = _LINE_END.search(contents, position)
    return found.end() if found else len(contents)


def _cut(contents: bytes, start: int, size: int) -> Iterator[memoryview]:
    """Yield the contents from `start` on, in pieces of whole lines and of about `size` bytes."""
    while start < len(contents):
        end = _next_line(contents, start + size)
        yield memoryview(contents)[start:end]
        start = end


def _parse(piece: memoryview, separator: str, width: int) -> list[_Part]:
    """Return each column's part of a piece. pyarrow refuses any row that is not `width` wide."""
    if bytes(piece[: len(BOM_UTF8)]) == BOM_UTF8:  # pyarrow would drop this one unseen.
        raise _Irregular
    # pyarrow gets a copy of its own. If it still held Python's bytes at exit, it could abort.
    stream = pa.BufferOutputStream()
    stream.write(piece)
    if piece[-1] not in b"\r\n":  # Now any quotation that a line leaves open holds a line break.
        stream.write(b"\n")
    lines, names = stream.getvalue(), list(map(str, range(width)))
    types = dict.fromkeys(names, pa.dictionary(pa.int32(), pa.string()))
    table = csv.read_csv(
        pa.BufferReader(lines),
        csv.ReadOptions(column_names=names, block_size=len(lines), use_threads=False),
        csv.ParseOptions(delimiter=separator, newlines_in_values=True, ignore_empty_lines=False),
        csv.ConvertOptions(column_types=types, check_utf8=False),
    )
    return [_part(column.combine_chunks()) for column in table.columns]


def _part(cells: pa.DictionaryArray) -> _Part:
    """Check each different text among the cells, and return them with the narrowest codes."""
    cells.dictionary.validate(full=True)  # This raises ArrowInvalid for what is not UTF-8.
    texts = cells.dictionary.to_numpy(zero_copy_only=False).tolist()
    if any(map(_IRREGULAR_CELL.search, texts)):
        raise _Irregular
    return _Part(texts, cells.indices.to_numpy().astype(np.min_scalar_type(len(texts))))


def _join(parts: Sequence[_Part]) -> "pd.Categorical[str]":
    """Return a whole column, with its categories sorted as pandas sorts them."""
    texts = sorted({text for part in parts for text in part.texts})
    numbers = {text: number for number, text in enumerate(texts)}
    dtype = np.min_scalar_type(-len(texts))
    codes = [
        np.array([numbers[text] for text in part.texts], dtype).take(part.codes) for part in parts
    ]
    return pd.Categorical.from_codes(np.concatenate(codes), pd.Index(texts))
