"""pyarrow reads regular files and no others, and finds in them the cells that pandas does."""

from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

import pgm
from pgm.learning import regular_files
from pgm.learning.regular_files import read_regular
from pgm.learning.table_files import Header, _read_irregular


def in_pieces_of(size):
    return mock.patch.multiple(regular_files, _PIECE=size, _PIECE_PER_COLUMN=0)


def cells_and_categories(frame):
    return [(column.tolist(), column.cat.categories.tolist()) for _, column in frame.items()]


def assert_as_pandas_reads(frame, contents, above=0):
    expected = _read_irregular(contents, Header(above, ","), Path("rows.csv"))
    assert cells_and_categories(frame) == cells_and_categories(expected)


@pytest.mark.parametrize("size", [1, 4, 1000])
@pytest.mark.parametrize(
    ("text", "above"),
    [
        ("A,B\ny,01\nx,1", 0),
        ("A,A\nNA,\n\n,é \n\n", 0),
        ("\ufeffA,B\r\nx,y\r\n\r\nx,y\r\n", 0),
        ("A,B\rx,y\rx,y\r", 0),
        ('"A",""\n"a, ""b""",5"\n', 0),
        ('\ufeff"Title\r\n\rA,B\nx,y\n', 2),
        pytest.param("A,B\nx," + "y" * 2**20 + "\n", 0, id="long cell"),
    ],
)
def test_a_regular_file_has_the_cells_that_pandas_finds(text, above, size):
    with in_pieces_of(size):
        frame = read_regular(text.encode(), above, ",", 2)
    assert_as_pandas_reads(frame, text.encode(), above)


@pytest.mark.parametrize("size", [1, 4, 1000])
@pytest.mark.parametrize(
    "rows",
    [
        b"x\n",
        b"x,y,z\n",
        b"x, y\n",
        b'x, "y"\n',
        b'x,"y\nx,y"\n',
        b'x,"y\rx,y"\n',
        b'x,"y\n',
        b'x,"y',
        b"x,y\0z\n",
        b"x,\xe9\n",
        "\ufeffA,B\n".encode(),
    ],
)
def test_an_irregular_file_is_left_to_pandas(rows, size):
    with in_pieces_of(size):
        assert read_regular(b"A,B\nx,y\n" + rows, 0, ",", 2) is None


@given(st.lists(st.text('xxy"", \r\n', max_size=3), max_size=6), st.integers(1, 30))
def test_the_readers_never_disagree(cells, size):
    contents = ("A,B" + "".join(f"\n{cell},{cell[::-1]}" for cell in cells)).encode()
    with in_pieces_of(size):
        frame = read_regular(contents, 0, ",", 2)
    if frame is not None:
        assert_as_pandas_reads(frame, contents)


@pytest.mark.parametrize("count", [126, 127, 128, 255, 256, 257])
@pytest.mark.parametrize("size", [100, 10_000])
def test_codes_are_wide_enough_for_the_texts(count, size):
    contents = "\n".join(map(str, range(count))).encode()
    with in_pieces_of(size):
        assert_as_pandas_reads(read_regular(contents, 0, ",", 1), contents)


def test_learning_from_a_regular_file_does_not_call_on_pandas_reader(tmp_path, monkeypatch):
    monkeypatch.delattr("pandas.read_csv")
    (path := tmp_path / "rows.csv").write_text('Title\n"A";"B;C"\nx;\n\ny;1\nx;2\n')
    assert pgm.encode(pgm.parse("P(A) = ?"), path).codes.tolist() == [[0], [1], [0]]
