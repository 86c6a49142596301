"""Read tables that are not CSV, each through its own library: Parquet, workbooks and Polars."""

import csv
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from pgm.language.names import quote
from pgm.text.errors import Error, listing, warn

PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm")


def as_pandas(data: Any) -> Any:
    """Return a frame of Polars or a table of Arrow as a DataFrame, and anything else as it is."""
    library = type(data).__module__.partition(".")[0]
    if library == "polars" and hasattr(data, "lazy"):
        return data.lazy().collect().to_pandas()
    return data.to_pandas() if library == "pyarrow" and hasattr(data, "column_names") else data


def read_parquet(contents: bytes, path: Path) -> pd.DataFrame:
    """Return a Parquet file's columns with their types, and its rows numbered from 1."""
    import pyarrow as pa
    from pyarrow import parquet

    with _reading(path, "Parquet"):
        # With threads, pyarrow might still hold Python's bytes at exit, and abort.
        table = parquet.ParquetFile(pa.BufferReader(contents)).read(use_threads=False)
        frame: pd.DataFrame = table.to_pandas(use_threads=False)
    named = [name for name in frame.index.names if name is not None and name not in frame]
    frame = frame.reset_index(named) if named else frame
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


def workbook_as_csv(contents: bytes, path: Path) -> bytes:
    """Return the first sheet that has any cells as CSV, to be read by the rules of CSV."""
    try:
        import openpyxl
    except ImportError:
        raise Error(f"{path} is a workbook. Install pgm-dsl[excel], or save it as CSV.") from None
    with _reading(path, "a workbook"), warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(io.BytesIO(contents), data_only=True)
    filled = [sheet for sheet in book.worksheets if any(map(any, sheet.values))]
    if not filled:
        raise Error(f"{path} is empty.")
    first, *others = (quote(sheet.title) for sheet in filled)
    if others:
        warn(f"only the sheet {first} of {path} is read, not {listing(others, 'or')}.")
    rows = list(map(list, filled[0].values))
    for merged in filled[0].merged_cells.ranges:  # A cell that spans rows speaks for them all.
        top, *below = rows[merged.min_row - 1 : merged.max_row]
        for row in below:
            row[merged.min_col - 1] = top[merged.min_col - 1]
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue().encode()


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[None]:
    """Turn whatever a library raises over a file into an error that names the file."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise Error(f"cannot read {path} as {kind}: {str(error).rstrip('.')}.") from None
