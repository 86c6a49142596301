"""Results go to standard output; errors and warnings to standard error."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import click

from pgm.errors import Error, InputWarning
from pgm.results.display import Result

OUT_OF_MEMORY = Error("this machine ran out of memory. Set a lower budget with --memory.")


def show(result: Result, *, as_json: bool) -> None:
    if as_json:
        import json

        click.echo(json.dumps(result.to_json(), allow_nan=False))
    else:
        click.echo(str(result))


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
