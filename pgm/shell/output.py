"""Results go to standard output; errors and warnings to standard error."""

import sys
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from pgm.errors import Error, InputWarning, printable
from pgm.formats.files import write_whole
from pgm.results.display import Result
from pgm_solvers.progress import watcher

OUT_OF_MEMORY = Error("this machine ran out of memory. Set a lower budget with --memory.")


def show(result: Result, *, as_json: bool) -> None:
    if as_json:
        import json

        click.echo(json.dumps(result.to_json(), allow_nan=False))
    else:
        click.echo(str(result))


def emit(chunks: Iterable[str], path: Path | None) -> None:
    """Stream text to a file, or to standard output."""
    if path is not None:
        return write_whole(path, chunks)
    for chunk in chunks:
        if sys.stdout.isatty():
            chunk = "\n".join(map(printable, chunk.split("\n")))
        click.echo(chunk, nl=False, color=True)  # or click would strip what looks like a style
    return None


def complain(error: Error, label: str = "error") -> None:
    for problem in error.problems:
        click.echo(problem.describe(f"{label}: "), err=True)


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Show warnings as one line each, with no Python source."""
    with warnings.catch_warnings():
        warnings.simplefilter("always", InputWarning)
        warnings.showwarning = lambda message, *_, **__: click.echo(f"warning: {message}", err=True)
        yield


@contextmanager
def progress_bars() -> Iterator[None]:
    token = watcher.set(_with_bar)
    try:
        yield
    finally:
        watcher.reset(token)


def _with_bar(items: Iterable[Any], total: int, label: str) -> Iterator[Any]:
    """Once the items have taken half a second, show a bar, if a terminal is there to see it."""
    items, began = iter(items), time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if done < total and time.monotonic() - began > 0.5 and sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import Progress

            with Progress(
                console=Console(stderr=True), transient=True, redirect_stdout=False
            ) as bar:
                yield from bar.track(items, total, completed=done, description=label)
