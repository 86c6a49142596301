"""Write files, and never lose one by it. Everything that pgm writes for a user comes this way."""

import itertools
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import IO

from pgm.storage.reading import inputs_at
from pgm.text.errors import Error

_BACKUP = ".bak"

_MAX_LINKS = 40
"""The most symbolic links that are followed in a row, as in Linux."""

_is_off: ContextVar[bool] = ContextVar("is_writing_off", default=False)


@contextmanager
def writing_nothing() -> Iterator[None]:
    """Within the block, drop whatever would be written, and leave every file as it is."""
    token = _is_off.set(True)
    try:
        yield
    finally:
        _is_off.reset(token)


def write_whole(path: Path, chunks: Iterable[str | bytes]) -> None:
    """Write a file whole or not at all, so that a failure never spoils an earlier file.

    Parameters
    ----------
    path : Path
        The file, which is gzipped if its name ends in .gz. A pipe or a device, such as
        /dev/stdout, is written as it stands.
    chunks : iterable of str or bytes
        Its contents, in pieces. Text is written as UTF-8.

    Raises
    ------
    Error
        If the file is read-only, a backup, or an input of the command that is running.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_whole(Path(folder, "coin.bn"), ["P(Heads)", " = 0.5"])
    ...     Path(folder, "coin.bn").read_text()
    'P(Heads) = 0.5'
    """
    write_file(path, chunks)


def write_file(
    path: Path,
    chunks: Iterable[str | bytes],
    model_format: str | None = None,
    *,
    keep_copy: bool = False,
) -> Path | None:
    """Do as `write_whole` does, and return the path of the backup if one is made.

    A file that holds a model may replace an input of the same `model_format`. With `keep_copy`,
    what the file held before is kept as a backup.
    """
    if _is_off.get():
        return None
    path = Path(os.path.expanduser(path))
    require_writable(path, model_format)
    with _reporting(path):
        if (stream := _open_stream(path)) is not None:
            with stream:
                _pour(chunks, stream, path)
            return None
        target = Path(os.path.realpath(path))
        # A name of its own keeps each draft apart from those of other threads and processes.
        draft = target.with_name(f".pgm-{os.urandom(8).hex()}.draft")
        try:
            with draft.open("xb") as file:
                with suppress(OSError):  # The file may be new, or its disk may have no modes.
                    draft.chmod(target.stat().st_mode)
                _pour(chunks, file, path)
                file.flush()
                os.fsync(file.fileno())
            backup = _back_up(path) if keep_copy and target.exists() else None
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    return backup


def require_writable(path: Path, model_format: str | None = None) -> None:
    """Raise an error if writing the file would lose what must be kept, or is sure to fail."""
    if _is_off.get():
        return
    path = Path(os.path.expanduser(path))
    with _reporting(path):
        if not path.absolute().parent.is_dir():
            raise Error(f"cannot write {path}: there is no folder {path.parent}.")
        if not path.is_file():
            return
        for other, its_format in inputs_at(path).items():
            if model_format is None or model_format != its_format:
                which = "it" if other == path.absolute() else f"it is {other.name}, which"
                raise Error(f"cannot write {path}: {which} is an input here. Choose another name.")
        if _descriptor(path) is not None:
            return
        if path.resolve().suffix == _BACKUP:
            raise Error(f"cannot write {path}: it is a backup. Choose another name.")
        # The mode is checked as well, since the system lets its administrator write anything.
        anyone = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH
        if not (path.stat().st_mode & anyone and os.access(path, os.W_OK)):
            raise Error(f"cannot write {path}: it is read-only. Choose another name.")


@contextmanager
def _reporting(path: Path) -> Iterator[None]:
    """Turn a failure of the system into an `Error` that names the file."""
    try:
        yield
    except BrokenPipeError:  # The reader has all that it wants, and the program ends quietly.
        raise
    except OSError as error:
        raise Error(f"cannot write {path}: {error.strerror}.") from None


def _pour(chunks: Iterable[str | bytes], file: IO[bytes], path: Path) -> None:
    """Write the chunks to an open file, through gzip if the name asks for that."""
    import gzip

    encoded = (chunk.encode() if isinstance(chunk, str) else chunk for chunk in chunks)
    if path.suffix.lower() == ".gz":
        with gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0) as zipped:
            zipped.writelines(encoded)
    else:
        file.writelines(encoded)


def _open_stream(path: Path) -> IO[bytes] | None:
    """Open a pipe, a device or one of this process's descriptors. For a file, return None."""
    if (descriptor := _descriptor(path)) is not None:
        return open(descriptor, "wb", closefd=False)
    return path.open("wb") if path.exists() and not path.is_file() else None


def _descriptor(path: Path) -> int | None:
    """Return the number of the open descriptor that a name such as /dev/stdout stands for.

    The file behind it may be a log that the shell is appending to, and must not be replaced.
    """
    for _ in range(_MAX_LINKS):
        if path.name.isdecimal() and os.path.realpath(path.parent) == os.path.realpath("/dev/fd"):
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def _back_up(path: Path) -> Path:
    """Copy the file to the first free name of NAME.bak, NAME.2.bak, …, unless a backup has it."""
    contents = path.read_bytes()
    for number in itertools.count(1):
        count = f".{number}" if number > 1 else ""
        backup = path.with_name(f"{path.name}{count}{_BACKUP}")
        try:
            backup.touch(path.stat().st_mode, exist_ok=False)
        except FileExistsError:
            if backup.is_file() and not backup.is_symlink() and backup.read_bytes() == contents:
                break
        else:
            backup.write_bytes(contents)
            break
    return backup
