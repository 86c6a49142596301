"""The child processes that mark files, and the watch on their time and their memory.

A child runs `pgm.shell.marker`. It is kept from one file to the next, unless it has to be killed.
The limits are held from outside, so they hold whatever the child is doing.
"""

import os
import pickle
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

import psutil

from pgm.api.marking.messages import Finished, Key, News, Outline
from pgm.results.display import show_bytes
from pgm.text.errors import Error

_PROGRAM = "from pgm.shell.cli import serve_marking; serve_marking()"

_SETTINGS = {"PGM_TIER": "numpy", "OPENBLAS_NUM_THREADS": "1"}
"""A child never compiles or loads compiled code, so no mark depends on what a cache holds."""

_SECONDS_BETWEEN_LOOKS = 0.02
_SECONDS_BETWEEN_SEARCHES = 0.5  # for the child's own children, which takes far longer than a look

_SHARE_LEFT_OVER = 1 / 4
"""A child is replaced if it keeps more of the limit than this, which the next file would lack."""


class Stopped(Exception):
    """The child must be killed. The argument says why, as in "the time limit passed"."""


class Child:
    """A process that has read the script, and marks one file at a time."""

    def __init__(self, key: Key, is_cancelled: threading.Event) -> None:
        self._key, self._is_cancelled = key, is_cancelled
        self._process = Popen(
            [sys.executable, "-P", "-c", _PROGRAM],
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
            env=os.environ | _SETTINGS | {"PYTHONPATH": _module_path()},
        )
        self._family = [psutil.Process(self._process.pid)]
        self._next_search = 0.0
        self._fresh_bytes = 0
        # Windows cannot wait on a pipe for a limited time, so a thread does the waiting.
        self._inbox: SimpleQueue[Any] = SimpleQueue()
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def outline(self) -> Outline:
        """Hand over the script, and wait until the child has read it. Raise any fault in it."""
        self._send(os.getpid())
        self._send(self._key)
        try:
            while (answer := self._next_message()) is None:
                pass
        except Stopped:
            raise Error("the process that marks the files could not be started.") from None
        if isinstance(answer, Error):
            raise answer
        assert isinstance(answer, Outline)
        self._find_family()
        self._fresh_bytes = self._bytes_gained()
        return answer

    def news_of(self, path: Path, seconds: float) -> Iterator[News]:
        """Have a file marked, and yield the news of it. Raise `Stopped` at either limit."""
        deadline = time.monotonic() + seconds
        self._send(path)
        while not isinstance(news := self._next_message(), Finished):
            if news is not None:
                yield news
            if time.monotonic() > deadline and self._inbox.empty():
                raise Stopped(f"the time limit of {seconds:g} s passed")
            if self._bytes_gained() > self._key.memory:
                raise Stopped(f"the memory limit of {show_bytes(self._key.memory)} was reached")

    @property
    def is_bloated(self) -> bool:
        """Whether the files so far have left it with too much memory to take another."""
        return self._bytes_gained() > _SHARE_LEFT_OVER * self._key.memory

    def kill(self) -> None:
        """End the process, and any solver that it has started."""
        self._find_family()
        for member in self._family:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        self._listener.join()
        with suppress(OSError), self._process:  # This closes the pipes, and leaves no zombie.
            pass

    def _send(self, message: object) -> None:
        assert self._process.stdin
        with suppress(OSError):  # If the child has died, the listener says so.
            pickle.dump(message, self._process.stdin)
            self._process.stdin.flush()

    def _listen(self) -> None:
        assert self._process.stdout
        try:
            with suppress(EOFError, pickle.UnpicklingError):
                while True:
                    self._inbox.put(pickle.load(self._process.stdout))
        finally:
            self._inbox.put(Stopped("the process crashed or was killed"))

    def _next_message(self) -> Any:
        """Return what the child says next, or None if it says nothing for a moment."""
        if self._is_cancelled.is_set():
            raise Stopped("marking was cancelled")
        try:
            message = self._inbox.get(timeout=_SECONDS_BETWEEN_LOOKS)
        except Empty:
            return None
        if isinstance(message, Stopped):
            raise message
        return message

    def _find_family(self) -> None:
        """List the process with its descendants. On Windows, Python itself may be one of them."""
        with suppress(psutil.NoSuchProcess):
            self._family[1:] = self._family[0].children(recursive=True)
        self._next_search = time.monotonic() + _SECONDS_BETWEEN_SEARCHES

    def _bytes_gained(self) -> int:
        """Return how much more memory the family has in use than before its first file."""
        if time.monotonic() > self._next_search:
            self._find_family()
        resident = 0
        for member in self._family:
            with suppress(psutil.Error):  # It has just ended.
                resident += member.memory_info().rss
        return resident - self._fresh_bytes


def _module_path() -> str:
    """Return where the child finds modules: where we do, but not among the students' files."""
    here, ours = Path.cwd(), Path(__file__).parents[3]
    folders = (Path(entry).absolute() for entry in sys.path)
    return os.pathsep.join(str(folder) for folder in folders if folder != here or folder == ours)
