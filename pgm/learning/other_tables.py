"""Read tables that are not CSV, each through its own library: Parquet, workbooks and Polars."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from pgm.language.names import quote
from pgm.text.errors import Error, listing, warn

PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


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
    with _reading(path, "a workbook"), pd.ExcelFile(io.BytesIO(contents)) as book:
        names = [name for name in book.sheet_names if len(book.parse(name, header=None, nrows=99))]
        if not names:
            raise Error(f"{path} is empty.")
        cells: Any = book.parse(names[0], header=None, dtype=object, keep_default_na=False)
    if others := [quote(str(name)) for name in names[1:]]:
        warn(
            f"only the sheet {quote(str(names[0]))} of {path} is read, not {listing(others, 'or')}."
        )
    return str(cells.to_csv(header=False, index=False)).encode()


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[None]:
    """Turn whatever a library raises over a file into an error that names the file."""
    try:
        yield
    except (Error, MemoryError):
        raise
    except ImportError as error:
        mend = "Install pgm-dsl[excel]" if "openpyxl" in str(error) else "Save it as .xlsx"
        raise Error(f"no library here reads {path}. {mend}, or save its sheet as CSV.") from None
    except Exception as error:
        raise Error(f"cannot read {path} as {kind}: {str(error).rstrip('.')}.") from None
