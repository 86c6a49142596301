"""Read a CSV file, once its header has been found among the first lines.

pyarrow reads the file if it is regular, as `regular_files` defines that, and pandas if it is not.
"""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np
import pandas as pd

from pgm.learning.regular_files import read_regular
from pgm.storage.reading import as_text
from pgm.text.errors import Error, composed, listing, printable, warn
from pgm.text.spreadsheets import from_cell
from pgm_solvers.ir.arithmetic import Array, Flags

_SEPARATORS = ",;\t|"
_HEADER_SEARCH_LINES = 50
"""The number of lines at the top of a file among which the header is sought."""


class Header(NamedTuple):
    """The number of lines above a file's header, and what separates its cells."""

    above: int
    separator: str


def on_one_line(heading: str) -> str:
    """Return a heading with a space for each line break, which a narrow cell may have."""
    return " ".join(line.strip() for line in heading.splitlines())


def folded(name: str) -> str:
    """Return what stays the same however a heading is spaced, capitalised or set in bold."""
    plain = re.sub(r"^(\*\*|`)(.+)\1$", r"\2", on_one_line(composed(name).strip()))
    return printable(from_cell(plain)).casefold()


def read_csv(
    contents: bytes, path: Path, wanted: Collection[str]
) -> tuple[pd.DataFrame, Header, Array]:
    """Read every cell as text, under the header that has the most of any `wanted` names.

    Each column is categorical, and each row is labelled by its number in a spreadsheet. The
    numbers of the blank rows come last, without those of the empty lines that end the file.
    """
    _require_text(path, contents)
    with as_text(contents, path) as text:
        lines = [line[:100_000] for line in itertools.islice(text, 2 * _HEADER_SEARCH_LINES)]
    header = _find_header(lines, set(map(folded, wanted))) if wanted else _first_full_row(lines)
    with _from_header(contents, header, path) as text:
        width = len(next(_records(text, header.separator), []))
    regular = read_regular(contents, header.above, header.separator, width) if width else None
    frame = _read_irregular(contents, header, path) if regular is None else regular
    frame.columns = pd.Index(_first_row(frame))
    frame.index += header.above + 1
    ending = contents[-4096:]
    empty_lines = max(len(ending[len(ending.rstrip()) :].splitlines()) - 1, 0)
    last_written = frame.index[-1] - empty_lines
    frame, blank = _rows_of_data(frame.iloc[1:], path)
    # pandas fills a short row with empty cells, and leaves no other sign of it.
    if regular is None and frame.iloc[:, -1].isin([""]).any():
        with _from_header(contents, header, path) as text:
            _report_short_rows(text, header, frame, path)
    _report_data_above(lines, header, frame, path)
    if b'"' in contents:
        _report_swallowed_rows(header, frame, path)
    return frame, header, blank[blank <= last_written]


def name_rows(labels: Iterable[object], where: object) -> str:
    """Return the words by which a message refers to some rows."""
    names = list(map(str, labels))
    return f"{'rows' if len(names) > 1 else 'row'} {listing(names, most=8)} of {where}"


def _require_text(path: Path, contents: bytes) -> None:
    """Say what a file is if it is another program's, which no change of encoding would mend."""
    if contents.startswith(b"\x1f\x8b"):
        raise Error(f"{path} is gzipped. Unzip it, or give it a name that ends in .gz.")
    is_zipped = contents.startswith(b"PK\3\4")
    if not (is_zipped or contents[:1000].count(b"\0") > 2):
        return
    suffix = path.suffix.lower()
    if suffix == ".xls" or (is_zipped and suffix != ".zip"):
        raise Error(f"{path} is a workbook. Save it as .xlsx, or its sheet as CSV in UTF-8.")
    if contents.startswith(b"PAR1"):
        raise Error(f"{path} is a Parquet file. Give it a name that ends in .parquet.")
    raise Error(f"{path} is not UTF-8 text. Save the table as CSV, with the encoding UTF-8.")


@contextmanager
def _from_header(contents: bytes, header: Header, path: Path) -> Iterator[TextIO]:
    """Give the file as a stream of text that begins with its header."""
    with as_text(contents, path) as text:
        for _ in range(header.above):
            text.readline()
        yield text


def _read_irregular(contents: bytes, header: Header, path: Path) -> pd.DataFrame:
    """Return the header and the rows below it as categorical columns, or say what is at fault."""
    with _from_header(contents, header, path) as text:
        try:
            return pd.read_csv(
                text, sep=header.separator, header=None, dtype="category", na_filter=False,
                skip_blank_lines=False, skipinitialspace=True,
                thousands="_",  # any will do: with none, pandas 3.1 reads the category 01 as 1
            )  # fmt: skip
        except pd.errors.EmptyDataError:
            raise Error(f"{path} is empty.") from None
        except pd.errors.ParserError as error:
            raise Error(f"cannot read {path}: {_cause(str(error), header.above)}.") from None


def _records(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """Yield the cells of each row, in which a quoted cell may hold a line break."""
    try:
        yield from csv.reader(lines, delimiter=separator, skipinitialspace=True)
    except csv.Error:  # A cell is longer than the csv module allows, so the rest goes unseen.
        return


def _find_header(lines: Sequence[str], wanted: set[str]) -> Header:
    """Return the row and the separator that give the most of the `wanted` names.

    Among equals, a header is as wide as the row below it, and a title is narrower.
    """

    def merit(header: Header) -> tuple[int, bool, int]:
        rows = _records(lines[header.above :], header.separator)
        cells, below = next(rows, []), next(filter(None, rows), [])
        filled = sum(1 for cell in cells if cell.strip())
        return len(wanted.intersection(map(folded, cells))), len(cells) == len(below), filled

    starts = [at for at, line in enumerate(lines[:_HEADER_SEARCH_LINES]) if line.strip()]
    headers = [Header(at, separator) for at in starts for separator in _SEPARATORS]
    return max(headers, key=merit, default=Header(0, ","))


def _first_full_row(lines: Sequence[str]) -> Header:
    """Return the header where no names are known: the first row that is like a row of the table.

    The separator is the one that cuts the most lines into the same number of cells. A title has
    far fewer cells than that, or leaves most of them empty.
    """

    def usual_width(separator: str) -> tuple[int, int]:
        widths = Counter(len(row) for row in _records(lines, separator) if row)
        times, width = max(((n, width) for width, n in widths.items() if width > 1), default=(0, 1))
        return (times, width) if 2 * times > widths[1] else (0, 1)

    separator = max(_SEPARATORS, key=usual_width)
    width, rows = usual_width(separator)[1], list(_records(lines, separator))
    fullest = max((sum(1 for cell in row[:width] if cell.strip()) for row in rows), default=0)
    for at in range(min(len(lines), _HEADER_SEARCH_LINES)):
        cells = [cell.strip() for cell in next(_records(lines[at:], separator), [])]
        # A table's first column often has no heading, where it only labels the rows.
        filled = sum(map(bool, cells)) + (any(cells) and not cells[0])
        if 2 * filled > fullest and not (cells[0].startswith("# ") and len(cells) != width):
            return Header(at, separator)
    return Header(0, separator)


def _first_row(frame: pd.DataFrame) -> list[str]:
    """Return the first cell of each column. `frame.iloc[0]` would compare all their categories."""
    return [str(column.iloc[0]) for _, column in frame.items()]


def _matching(column: "pd.Series[str]", pattern: str) -> Flags:
    """Return for each row whether its cell, without the spaces around it, fits the pattern."""
    texts, compiled = map(str, column.cat.categories.tolist()), re.compile(pattern)
    fits = [compiled.fullmatch(text.strip()) is not None for text in texts]
    return np.array(fits)[column.cat.codes.to_numpy()]


def _rows_of_data(frame: pd.DataFrame, path: Path) -> tuple[pd.DataFrame, Array]:
    """Leave out blank rows, and the ruled line and the closing fence of a table in Markdown.

    Return the other rows, and the numbers of the blank ones.
    """
    is_blank, blank = np.ones(len(frame), np.bool_), np.empty(0, np.int64)
    for _, column in frame.items():
        is_blank &= _matching(column, "")
        if not is_blank.any():
            break
    else:
        frame, blank = frame[~is_blank], frame.index[is_blank].to_numpy()
    first_row = "".join(_first_row(frame)) if len(frame) else ""
    if "---" in first_row and re.fullmatch(r"[-+:\s]*", first_row):
        frame = frame.iloc[1:]
    if len(fences := np.flatnonzero(_matching(frame.iloc[:, 0], r"```+\w*|~~~+"))):
        if len(after := frame.index[fences[0] + 1 :]):
            warn(f"the table ends at a code fence, which leaves out {name_rows(after, path)}.")
        frame, blank = frame.iloc[: fences[0]], blank[blank < frame.index[fences[0]]]
    return frame, blank


def _report_short_rows(
    lines: Iterable[str], header: Header, frame: pd.DataFrame, path: Path
) -> None:
    """Warn of rows with fewer cells than the header, in which a cell may be in the wrong column."""
    width = max((at + 1 for at, heading in enumerate(frame.columns) if heading.strip()), default=0)
    lengths = np.fromiter(map(len, _records(lines, header.separator)), np.int64)
    numbers = np.flatnonzero(lengths < width) + header.above + 1
    if len(short := frame.index[frame.index.isin(numbers)]):
        verb = "have" if len(short) > 1 else "has"
        warn(
            f"{name_rows(short, path)} {verb} fewer cells than the header's {width}. "
            "The last columns are taken as gaps there."
        )


def _report_data_above(
    lines: Sequence[str], header: Header, frame: pd.DataFrame, path: Path
) -> None:
    """Warn of rows of data above the header, as when it has been sorted in among them."""
    columns = [column for _, column in frame.items()]

    def is_data(cells: list[str]) -> bool:
        if len(cells) != len(columns) or {*map(str.strip, cells)} <= {"", *frame.columns}:
            return False
        return all(column.isin([cell]).any() for cell, column in zip(cells, columns, strict=True))

    above = _records(lines[: header.above], header.separator)
    lost = [number for number, cells in enumerate(above, 1) if is_data(cells)]
    if lost:
        warn(f"the header is row {header.above + 1}, which leaves out {name_rows(lost, path)}.")


def _report_swallowed_rows(header: Header, frame: pd.DataFrame, path: Path) -> None:
    """Warn of a cell that holds whole rows, because a stray quotation mark opened it."""
    separators = len(frame.columns) - 1

    def holds_rows(text: object) -> bool:
        lines = str(text).split("\n")[1:]
        counts = [line.count(header.separator) for line in lines if line.strip()]
        if str(text).startswith("\n") and len(counts) == 1:  # Ditto marks in two rows pair up so.
            return counts[0] == separators > 0
        return separators > 0 and len(counts) > 1 and set(counts[:-1]) == {separators}

    for _, column in frame.items():
        swollen = list(filter(holds_rows, column.cat.categories.tolist()))
        if swollen and len(rows := frame.index[column.isin(swollen)]):
            warn(
                f"in {name_rows(rows, path)}, a quoted cell holds lines that look like rows, "
                "which are not counted. Is there a stray quotation mark?"
            )


def _cause(message: str, above: int) -> str:
    """Reword an error from pandas, counting in its row number the lines `above` the header."""
    if found := re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", message):
        expected, line, cells = map(int, found.groups())
        cause = f"row {line + above} has {cells} cells, but the header has {expected}"
        if line == 2 and cells == expected + 1:  # This is how R's write.table leaves row names.
            return f"{cause}. If the first column names the rows, give it a heading too"
        return cause
    if found := re.search(r"EOF inside string starting at row (\d+)", message):
        return f"a quotation mark in row {int(found[1]) + above + 1} is never closed"
    return message.strip().rstrip(".")
