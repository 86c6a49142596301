"""What a command may know of the REPL or the notebook that runs it."""

import os
from abc import ABC, abstractmethod
from pathlib import Path

import click

from pgm.api.functions import save
from pgm.api.model import Model
from pgm.language.queries import Evidence


class Host(ABC):
    """A session with a current model and evidence. On the command line there is none."""

    shows_pictures = False
    """Whether a command may return a drawing, as in a notebook."""

    is_at_prompt = False
    """Whether the command was typed at a terminal, so that it may run until Ctrl-C."""

    @property
    @abstractmethod
    def path(self) -> Path | None:
        """The file of the current model, if it has one."""

    @abstractmethod
    def refresh(self) -> bool:
        """Take in any edit to that file, and say whether there was one. Raise any fault in it."""

    @property
    @abstractmethod
    def has_model(self) -> bool:
        """Whether any model has been loaded or typed."""

    @abstractmethod
    def model(self) -> Model:
        """Return the current model, or raise an error that says why there is none."""

    @property
    @abstractmethod
    def evidence(self) -> Evidence:
        """What has been observed."""

    @abstractmethod
    def adopt(self, model: Model, path: Path | None, *, afresh: bool = False) -> None:
        """Make the model the current one, and save it if there is a path."""


def current_host() -> Host | None:
    context = click.get_current_context(silent=True)
    return None if context is None else context.find_object(Host)  # type: ignore[type-abstract]


def adopt(
    model: Model, path: str | os.PathLike[str] | None = None, *, afresh: bool = False
) -> None:
    """Hand over a model that a command has made. In the REPL it becomes the current one.

    What was observed of variables that it lacks is forgotten, with a note.

    Parameters
    ----------
    model : Model
        The new model.
    path : str or path-like, optional
        A file to save it in as well. In the REPL, a .bn file becomes the model's own.
    afresh : bool, default False
        Whether it is a new model, and not a change to the current one, whose file it would keep.

    Examples
    --------
    >>> import pathlib, tempfile, pgm
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     adopt(pgm.parse("P(Coin) = 1/2"), path := pathlib.Path(folder, "coin.bn"))
    ...     pgm.load(path)
    <pgm.Model of 1 variable: Coin>
    """
    if (host := current_host()) is not None:
        host.adopt(model, None if path is None else Path(path), afresh=afresh)
    elif path is not None:
        save(model, path)
