"""Do the server's work in a child process, which can be stopped whatever it is doing.

A few keystrokes turn a loop of ten passes into one of a million, and no thread can be stopped.
"""

import asyncio
import multiprocessing
import signal
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module
from typing import Any, TypeVar

from pgm.text.errors import Error, TimedOut

T = TypeVar("T")

MAX_SECONDS = 10.0
"""The longest that one job may take."""
_PATIENCE = 0.5
"""For how many seconds a job goes on that nobody waits for. A new child takes about as long."""
_GLANCE = 0.05
"""The seconds between two looks at the clock."""


class Worker:
    """A child process that runs one job at a time, and keeps its caches between them."""

    def __init__(self) -> None:
        self._waiter = ThreadPoolExecutor(1)
        self._is_closed = False
        self._start()

    async def run(self, job: Callable[..., T], *arguments: object) -> T:
        """Return what the job returns, or raise an `Error`. Cancelling this gives the job up."""
        given_up = threading.Event()
        try:
            return await asyncio.wrap_future(
                self._waiter.submit(self._run, job, arguments, given_up)
            )
        finally:
            given_up.set()

    def close(self) -> None:
        self._is_closed = True
        self._child.kill()
        self._waiter.shutdown(cancel_futures=True)
        self._child.kill()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, childs_end = context.Pipe()
        self._child = context.Process(target=_serve, args=(childs_end,), daemon=True)
        self._child.start()
        childs_end.close()
        self._is_ready = False

    def _restart(self) -> None:
        self._child.kill()
        self._child.join()
        self._pipe.close()
        if not self._is_closed:
            self._start()

    def _run(self, job: Callable[..., T], arguments: object, given_up: threading.Event) -> Any:
        try:
            if not self._is_ready:  # The time that the child takes to start is not the job's.
                self._is_ready = self._pipe.recv()
            self._pipe.send((job, arguments))
            start = time.monotonic()
            while not self._pipe.poll(_GLANCE):
                if time.monotonic() - start > (_PATIENCE if given_up.is_set() else MAX_SECONDS):
                    self._restart()
                    raise TimedOut(f"this takes more than {MAX_SECONDS:g} seconds to work out.")
            answer, failure = self._pipe.recv()
        except (EOFError, OSError):
            self._restart()
            raise Error("the work on this file was stopped, perhaps for lack of memory.") from None
        if failure:
            raise Error(failure)
        return answer


def _serve(pipe: Any) -> None:
    """Run the jobs that come down the pipe, until the server closes it or ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The server gets it too, and ends this process.
    import_module("pgm.shell.server.answers")
    with suppress(EOFError, OSError):
        pipe.send(True)
        while True:
            job, arguments = pipe.recv()
            pipe.send(_outcome(job, arguments))


def _outcome(job: Callable[..., T], arguments: tuple[object, ...]) -> tuple[T | None, str | None]:
    """Return the job's answer and None, or None and the words for its failure."""
    try:
        return job(*arguments), None
    except Error as error:
        return None, error.message
    except Exception as error:  # The editor keeps standard error as the server's log.
        traceback.print_exc()
        return None, f"pgm failed on this file, with {type(error).__name__}. Its log says more."
