"""Once a command has been silent for a second, show at the terminal that it is working."""

import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from pgm_solvers.runtime.progress import watcher

_SILENT_SECONDS = 1.0


@dataclass
class _Count:
    """How far one loop has come."""

    label: str = "Working"
    total: int | None = None
    done: int = 0


class _Display:
    """The progress bar, which a thread of its own draws whenever nothing has been printed."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.bar: Any = None
        self.has_printed = False
        self.is_resting = False
        self.counts: list[_Count] = []  # outer loops first

    def watch(self, items: Iterable[Any], total: int, label: str) -> Iterator[Any]:
        self.counts.append(count := _Count(label, total))
        try:
            for item in items:
                count.done += 1
                yield item
        finally:
            self.counts = [other for other in self.counts if other is not count]

    def animate(self, ended: threading.Event) -> None:
        while not ended.wait(_SILENT_SECONDS if self.bar is None else 0.1):
            with self.lock:
                if not (self.has_printed or self.is_resting or ended.is_set()):
                    self._draw()
                self.has_printed = False

    def _draw(self) -> None:
        from rich import console, progress

        if self.bar is None:
            parts = ("{task.description}", progress.BarColumn(), progress.TaskProgressColumn())
            self.bar = progress.Progress(
                *parts, progress.TimeElapsedColumn(), console=console.Console(stderr=True),
                transient=True, auto_refresh=False, redirect_stdout=False, redirect_stderr=False,
            )  # fmt: skip
            self.bar.add_task("", total=None)
            self.bar.start()
        count = next((count for count in self.counts if count.total != 1), _Count())
        task = self.bar.tasks[0]
        task.description, task.completed, task.total = count.label, count.done, count.total
        self.bar.refresh()

    def clear(self) -> None:
        with self.lock:
            if self.bar is not None:
                self.bar.stop()
            self.bar, self.has_printed = None, True


_display = _Display()
clear_progress = _display.clear
"""Call this before printing anything."""


@contextmanager
def resting() -> Iterator[None]:
    """Show no progress within the block, in which a command waits and does no work."""
    _display.is_resting = True
    try:
        yield
    finally:
        _display.clear()
        _display.is_resting = False


@contextmanager
def showing_progress() -> Iterator[None]:
    """Show the progress of the block's work, if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield
        return
    ended, token = threading.Event(), watcher.set(_display.watch)
    _display.has_printed, _display.counts = False, []
    threading.Thread(target=_display.animate, args=[ended], daemon=True).start()
    try:
        yield
    finally:
        ended.set()
        _display.clear()
        watcher.reset(token)
