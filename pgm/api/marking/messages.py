"""What passes between `mark` and its children, as pickles on their standard input and output.

A child is sent its parent's process id and a `Key`, and answers with an `Outline` or an `Error`.
Then it is sent the path of one file at a time, and answers with some `News` and then `Finished`.
"""

from pathlib import Path
from typing import NamedTuple, TypeAlias

from pgm.text.errors import Source


class Key(NamedTuple):
    """A script, the folder in which it lies, and the memory that each file may take."""

    script: Source
    folder: Path
    memory: int


class Outline(NamedTuple):
    """What a sound script holds."""

    checks: tuple[str, ...]
    """The claim of each `expect` line. No two are alike."""
    solution: Path | None
    """The model that it loads, if it loads one and that can be found."""
    inputs: tuple[Path, ...]
    """The other files that its lines may read."""
    in_order: tuple[int, ...]
    """The lines whose checks list probabilities, and so depend on the order of a file's states."""


class Reached(NamedTuple):
    """The child is beginning a piece of work. It is named as in "at line 3 of the script"."""

    where: str


class Checked(NamedTuple):
    """The next check has passed, or has failed for this reason."""

    fault: str | None


class Unreadable(NamedTuple):
    """The file could not be loaded at all."""

    reason: str


News: TypeAlias = Reached | Checked | Unreadable


class Finished:
    """The child is ready for another file."""
