"""Share the files among several children, and turn the news of each file into its row."""

import os
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Self

from pgm.api.marking.children import Child, Stopped
from pgm.api.marking.marks import Row
from pgm.api.marking.messages import Checked, Key, Outline, Reached, Unreadable
from pgm.text.errors import cut_short, printable
from pgm_solvers.runtime.progress import track

_MAX_REASON = 300
"""The most characters of a reason. A student's names may be of any length."""


class Examiners:
    """Up to `jobs` children, each of which a thread watches. None outlives the `with` block."""

    def __init__(self, key: Key, seconds: float, jobs: int) -> None:
        self._key, self._seconds = key, seconds
        self._threads = ThreadPoolExecutor(jobs)
        self._is_cancelled = threading.Event()
        self._idle: list[tuple[Child, Outline]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._is_cancelled.set()  # Each thread that is at work then kills its own child.
        self._threads.shutdown(cancel_futures=True)
        for child, _outline in self._idle:
            child.kill()

    def outline(self) -> Outline:
        """Have the script read, and raise any fault in it."""
        # Only the main thread gets Ctrl-C, so no other can lose a child that it has just started.
        self._threads.submit(lambda: self._idle.append(self._free_child())).result()
        return self._idle[0][1]

    def mark(self, files: Mapping[str, Path]) -> tuple[Row, ...]:
        """Return the row of each file, in their order. They are given by their names."""
        rows = [self._threads.submit(self._row, name, path) for name, path in files.items()]
        for row in track(as_completed(rows), len(rows), "Marking"):
            row.result()  # If no child can be started, that is said at once.
        return tuple(row.result() for row in rows)

    def _free_child(self) -> tuple[Child, Outline]:
        """Take a child that is idle, or else start one."""
        try:
            return self._idle.pop()
        except IndexError:
            child = Child(self._key, self._is_cancelled)
        try:
            return child, child.outline()
        except BaseException:
            child.kill()
            raise

    def _row(self, name: str, path: Path) -> Row:
        child, outline = self._free_child()
        faults: list[str | None] = []
        where, reason, can_go_on = "before the file was read", None, False
        try:
            for news in child.news_of(path, self._seconds):
                match news:
                    case Reached():
                        where = news.where
                    case Checked():
                        faults.append(news.fault and _shown(news.fault, name, path))
                    case Unreadable():
                        reason = _shown(news.reason, name, path)
            can_go_on = not child.is_bloated
        except Stopped as stopped:
            reason = f"{stopped} {where}."
        finally:
            if can_go_on:
                self._idle.append((child, outline))
            else:
                child.kill()
        unreached = [reason] * (len(outline.checks) - len(faults))
        return Row(_as_text(name), (*faults, *unreached), reason)


def _shown(reason: str, name: str, path: Path) -> str:
    """Return a reason as one short line, which calls the file what the user called it."""
    return cut_short(printable(_as_text(reason.replace(os.fspath(path), name))), _MAX_REASON)


def _as_text(name: str) -> str:
    """Escape any bytes of a file's name that are not UTF-8, and so could not be written."""
    return name.encode(errors="backslashreplace").decode()
