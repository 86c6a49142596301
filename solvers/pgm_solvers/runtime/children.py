"""Run another project's solver in a child process, where it can be stopped and can crash alone."""

import contextlib
import os
import pickle
import sys
from collections.abc import Iterator
from selectors import EVENT_READ, DefaultSelector
from subprocess import DEVNULL, PIPE, Popen
from typing import Any


class ChildFailed(Exception):
    """A child gave no answer. The argument says what happened to it."""


class Child:
    """A process that is working out one answer."""

    def __init__(self, process: Popen[bytes]) -> None:
        self._process = process

    def is_done(self, seconds: float = 0) -> bool:
        """Return whether it has answered or died, after waiting at most so long for that."""
        assert self._process.stdout
        with DefaultSelector() as selector:
            selector.register(self._process.stdout, EVENT_READ)
            return bool(selector.select(seconds))

    def answer(self) -> Any:
        """Wait for the answer. Raise ChildFailed if there is none."""
        assert self._process.stdout
        pickled = self._process.stdout.read()
        if self._process.wait() != 0:
            raise ChildFailed("crashed or was killed, perhaps for lack of memory")
        return pickle.loads(pickled)


@contextlib.contextmanager
def child(script: str, *arguments: object) -> Iterator[Child]:
    """Start a process that calls a script's function `answer`. It is killed when the block ends."""
    program = [sys.executable, "-S", "-P", os.path.join(os.path.dirname(__file__), "child.py")]
    try:
        process = Popen(program, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
    except OSError as error:
        raise ChildFailed(f"could not be started ({error.strerror})") from None
    with contextlib.suppress(BrokenPipeError), process:
        try:
            assert process.stdin
            with contextlib.suppress(BrokenPipeError):  # Its death is reported with its answer.
                pickle.dump((sys.path, script, arguments), process.stdin)
                process.stdin.flush()  # The pipe stays open: the system closes it however we end.
            yield Child(process)
        finally:
            process.kill()
            process.wait()
