"""Read files, and remember which of them a command has read, so that it cannot write over them."""

import glob
import io
import math
import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

from pgm.text.errors import Error, Source, TooLarge

MAX_BYTES = 2**28
"""The most bytes that a model or a script may hold once it is unzipped."""

_PIECE = 2**20
"""The number of bytes that are read at a time."""

STANDARD_INPUT = Path("/dev/stdin")
"""A name for whatever file stands behind standard input, where the system has one."""

beside: ContextVar[Path | None] = ContextVar("beside", default=None)
"""The folder of the script that is running."""

_inputs: ContextVar[dict[Path, str | None]] = ContextVar("inputs")
"""The files that the running command has read, each with its format if it holds a model."""

_piped: ContextVar[dict[Path, bytes]] = ContextVar("piped")
"""What the running command has read from pipes, which give their contents only once."""


@contextmanager
def one_command() -> Iterator[None]:
    """Remember what is read within the block. A script's inputs count for each of its lines."""
    inputs, piped = _inputs.set(dict(_inputs.get({}))), _piped.set({})
    try:
        yield
    finally:
        _inputs.reset(inputs)
        _piped.reset(piped)


def note_input(path: Path, model_format: str | None = None) -> None:
    """Count the file among the running command's inputs, if a command is running."""
    _inputs.get({}).setdefault(path.absolute(), model_format)


def inputs_at(path: Path) -> dict[Path, str | None]:
    """Return the running command's inputs that are this file, under whatever name."""
    path = Path(os.path.expanduser(path))
    return {
        other: model_format
        for other, model_format in _inputs.get({}).items()
        if other.is_file() and path.is_file() and other.samefile(path)
    }


def input_path(name: str | os.PathLike[str]) -> Path:
    """Return the path to read. What is not in the current folder may be beside the script."""
    path, folder = Path(os.path.expanduser(name)), beside.get()
    if folder and not os.path.exists(path) and os.path.exists(folder / path):
        return folder / path
    return path


def matching_files(pattern: str) -> list[str]:
    """Return the files that a pattern such as *.bn names. The REPL and Windows pass it as typed.

    Parameters
    ----------
    pattern : str
        A pattern, in which ** stands for any folders. It is returned as it is if some file has
        that very name, or if nothing matches it.

    Examples
    --------
    >>> matching_files("no such folder/*.bn")
    ['no such folder/*.bn']
    """
    if os.path.exists(pattern):
        return [pattern]
    return sorted(glob.glob(os.path.expanduser(pattern), recursive=True)) or [pattern]


class Stamp(NamedTuple):
    """What is different about a file after it has been written, or replaced by another."""

    modified: int
    changed: int
    size: int
    inode: int


def stamp_of(path: Path) -> Stamp | None:
    """Return the file's stamp, or None if the file is gone."""
    try:
        status = path.stat()
    except OSError:
        return None
    return Stamp(status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino)


def read_bytes(path: Path, most: float = MAX_BYTES) -> bytes:
    """Return the file's contents, unzipped if its name says so."""
    import zlib

    if path in _piped.get({}):
        return _piped.get()[path]
    note_input(path)
    try:
        with _open(path) as file:
            contents: bytes = file.read() if most == math.inf else _read_at_most(file, most, path)
    except (OSError, EOFError, zlib.error) as error:
        raise Error(f"cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None
    if not path.is_file():
        _piped.get({})[path] = contents
    return contents


def _read_at_most(file: Any, most: float, path: Path) -> bytes:
    """Read in pieces, so that a file of more than `most` bytes cannot fill the memory."""
    contents = io.BytesIO()
    while piece := file.read(_PIECE):
        contents.write(piece)
        if contents.tell() > most:
            raise TooLarge(f"{path} is past the limit of {most:,} bytes.")
    return contents.getvalue()


def _open(path: Path) -> AbstractContextManager[Any]:
    """Open the file for its bytes. The name - stands for standard input."""
    if str(path) == "-" and not path.exists():
        note_input(STANDARD_INPUT)
        return nullcontext(sys.stdin.buffer)
    if path.suffix.lower() == ".gz":
        import gzip

        return gzip.open(path)
    return open(path, "rb")


@contextmanager
def as_text(contents: bytes, path: Path) -> Iterator[io.TextIOWrapper]:
    """Give the contents of the file at `path` as a stream of text, whatever its line ends."""
    try:
        yield io.TextIOWrapper(io.BytesIO(contents), encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise Error(f"{path} is not UTF-8 text. Save it again with the encoding UTF-8.") from None


def read_source(path: Path) -> Source:
    with as_text(read_bytes(path), path) as text:
        return Source(text.read(), str(path))
