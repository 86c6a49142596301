"""Read a model so that it can be edited later, at no more cost than keeping its text."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TypeAlias

from pgm.formats.files import extension, holds_text, read_file
from pgm.language.reading.statements import ModelText
from pgm.language.syntax import Statement
from pgm.networks.building.builder import build
from pgm.networks.building.texts.analysis import analyse, read_whole
from pgm.networks.network import Network
from pgm.storage.reading import as_text, note_input, read_bytes
from pgm.text.errors import Error, InputWarning, Source

History: TypeAlias = tuple[Source | Network, ...]
"""The text that a model was read from, or a network that had none, and then each change's text."""

Let: TypeAlias = Mapping[str, object]
"""Other values for some parameters: numbers, or the text of arithmetic."""


class Opened(NamedTuple):
    """A file's statements. If it is in our own language, also its text and its bytes."""

    statements: Sequence[Statement]
    text: ModelText | None = None
    contents: bytes | None = None


def open_file(path: Path, let: Let | None = None) -> Opened:
    """Read a model's file in any format."""
    if not holds_text(path):
        return Opened(_in_another_format(path, let))
    source, contents = _text_of(path)
    text = ModelText(source, resumes=True)
    return Opened(read_whole(text, checked(let)), text, contents)


def model_in_file(path: Path, let: Let | None = None) -> tuple[Network, History]:
    """Return the model in a file of any format, or raise one error with all its faults."""
    if not holds_text(path):
        return build(_in_another_format(path, let)), ()
    return model_in_text(_text_of(path)[0], let)


def model_in_text(source: Source, let: Let | None = None) -> tuple[Network, History]:
    """Return the model in a text of our own language, or raise one error with all its faults."""
    network = analyse(source, checked(let), with_symbols=False).sound_network()
    return network, (source, *as_change(let))


def _in_another_format(path: Path, let: Let | None) -> list[Statement]:
    statements = read_file(path)
    if checked(let):
        form = extension(path)
        raise Error(f"{path} has no parameters to set: a {form} file has none, only a .bn file.")
    return statements


def _text_of(path: Path) -> tuple[Source, bytes]:
    note_input(path, ".bn")
    with as_text(contents := read_bytes(path), path) as stream:
        return Source(stream.read(), str(path)), contents


@contextmanager
def quietly() -> Iterator[None]:
    """Read a text again without repeating the warnings of the first time."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InputWarning)
        yield


def checked(let: Let | None) -> Let:
    if not isinstance(let, Mapping | None):
        raise Error(f'let takes values by name, as in {{"J": 1}}, not {let!r}.')
    return let or {}


def as_change(let: Let | None) -> tuple[Source, ...]:
    """Return the text that gives parameters these values, or nothing if there are none."""
    lines = [f"let {name} = {value}" for name, value in checked(let).items()]
    return (Source("\n".join(lines), "<let>"),) if lines else ()
