"""`--watch`, which runs a command again whenever the file of its model is saved."""

import functools
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click

from pgm.formats.files import bundled, is_path, locate
from pgm.shell.commands.define import Action
from pgm.shell.commands.host import current_host
from pgm.shell.commands.inputs.arguments import WATCH_KEY, Subject, subject_of
from pgm.shell.output import OUT_OF_MEMORY, complain, note
from pgm.shell.progress import resting
from pgm.storage.reading import STANDARD_INPUT, Stamp, one_command, stamp_of
from pgm.text.errors import Error

_SECONDS_BETWEEN_LOOKS = 0.1

_LOOKS_AT_NOTHING = 10
"""How often a file must be seen gone or empty, before that is no longer taken as half of a save."""


def watch_option(action: Action) -> Action:
    """Add `--watch`, with which a command runs again on every save of its model's file.

    An error is printed, and the command waits for the next save. Only Ctrl-C ends it.

    Parameters
    ----------
    action : callable
        The function of a command that has `subject_argument`, and writes the file that it gets
        from `output_option`. The option does not reach it.

    Returns
    -------
    callable
        The function that the command is to be made from.

    Examples
    --------
    >>> [option.name for option in click.command("c")(watch_option(lambda: None)).params]
    ['watch']
    """

    @click.option(
        "--watch",
        is_flag=True,
        is_eager=True,  # It must be known before the model is loaded, which may fail.
        callback=_will_watch,
        help="Do it again whenever the model's file is saved, until Ctrl-C.",
    )
    @functools.wraps(action)
    def watching(subject: Subject, output: Path | None, watch: bool, **rest: Any) -> Any:
        if not watch:
            return action(subject=subject, output=output, **rest)
        path, read = _source_of(subject.words)
        note(f"Watching {path.name}. Ctrl-C stops.")
        for _ in saves_of(path):
            try:
                with one_command():
                    action(subject=read(), output=output, **rest)
            except (Error, MemoryError) as error:
                complain(error if isinstance(error, Error) else OUT_OF_MEMORY)
                note(f"{time.strftime('%X')}  Left {output} as it was.")
            else:
                note(f"{time.strftime('%X')}  Wrote {output}.")
        return None

    return watching


def _will_watch(context: click.Context, _: click.Parameter, is_asked: bool) -> bool:
    """Say whether to watch. The rest of a script or a notebook would wait for ever."""
    host = current_host()
    if is_asked and host and not host.is_at_prompt:
        note("--watch needs a prompt or a shell, so here this is done once.")
        return False
    context.meta[WATCH_KEY] = is_asked
    return is_asked


def _source_of(words: tuple[str, ...]) -> tuple[Path, Callable[[], Subject]]:
    """Return the file to watch, and a function that reads the command's subject afresh."""
    host, context = current_host(), click.get_current_context()
    if host and host.has_model:
        if host.path is None or host.path in bundled().values():
            raise Error("--watch follows a file of yours. Give the model one: save my_model.bn.")

        def refreshed() -> Subject:
            host.refresh()
            return subject_of(context, words)

        return host.path, refreshed
    if words[0] == "-" or _is_stream(Path(words[0])):
        raise Error("--watch follows a file, and standard input or a pipe can be read only once.")
    if not is_path(words[0]) or (host and len(words) > 1):
        raise Error("--watch follows a model's file, and a formula has none.")
    if (path := locate(words[0])) == bundled().get(words[0]):
        raise Error(
            f"--watch follows a file of yours, and {words[0]} is a bundled model. Copy it first: "
            f"pgm examples {words[0]} > {path.name}"
        )
    return path, lambda: subject_of(context, words)


def _is_stream(path: Path) -> bool:
    is_descriptor = path == STANDARD_INPUT or path.parent == Path("/dev/fd")
    return is_descriptor or path.is_fifo() or path.is_char_device()


def saves_of(path: Path) -> Iterator[None]:
    """Yield at once, and then whenever the file has changed and come to rest.

    It is looked up by name each time, since many editors save by renaming a new file.
    """
    seen = stamp_of(path)
    while True:
        yield
        with resting():
            seen = _next_stamp(path, seen)


def _next_stamp(path: Path, seen: Stamp | None) -> Stamp | None:
    """Wait until the file has another stamp than the one seen, and has kept it for a while."""
    last, looks = seen, 0
    while True:
        time.sleep(_SECONDS_BETWEEN_LOOKS)
        stamp = stamp_of(path)
        last, looks = stamp, looks + 1 if stamp == last else 0
        if stamp != seen and looks >= (1 if stamp and stamp.size else _LOOKS_AT_NOTHING):
            return stamp
