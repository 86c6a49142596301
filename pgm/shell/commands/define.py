"""Define a command. It returns its answers, and whoever ran it decides how they are shown."""

import functools
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from typing import Any

import click

from pgm.api.functions import limits
from pgm.results.display import Report, Result
from pgm.shell.commands.host import current_host
from pgm.shell.commands.inputs.parameters import add_model_options
from pgm.shell.output import Answer, show
from pgm.shell.progress import showing_progress
from pgm.shell.workers import workers

Action = Callable[..., Answer | Iterable[Answer] | None]
"""The function behind a command, which returns one answer, several or none."""

COMMANDS: dict[str, click.Command] = {}

LATER = frozenset(
    [
        "compile", "track", "stationary", "discover", "adjust", "identify", "effect", "falsify",
        "decide", "voi", "sensitivity", "why", "compare", "bounds", "mark", "lsp",
    ]
)  # fmt: skip
"""The commands that are newer than the first release. A plug-in that has such a name keeps it."""


class Command(click.Command):
    """A click command whose answers can be had as values."""

    action: Action

    def answers(self, arguments: dict[str, Any]) -> Generator[Answer, None, None]:
        """Run the action within the limits that the options set, and yield its answers."""
        arguments = {name: value for name, value in arguments.items() if name != "as_json"}
        budget = {name: arguments.pop(name, None) for name in ("memory", "timeout")}
        jobs, scheduler = (arguments.pop(name, None) for name in ("jobs", "scheduler"))
        with limits(**budget), workers(jobs, scheduler), showing_progress():
            answers = self.action(**arguments)
            if isinstance(answers, str):
                yield Report(answers, {"text": answers})
            elif isinstance(answers, Iterable) and not isinstance(answers, Result):
                yield from answers
            elif answers is not None:
                yield answers


def documented(docstring: str, decorator: Callable[[Action], Action]) -> Callable[[Action], Action]:
    """Return one of click's decorators, with a docstring for `help` to show."""
    decorator.__doc__ = docstring
    return decorator


def answers_of(context: click.Context) -> Generator[Answer, None, None]:
    """Run the command that has been parsed into this context, and yield its answers."""
    if not isinstance(context.command, Command):
        context.command.invoke(context)
        return
    try:
        yield from context.command.answers(context.params)
    except click.UsageError as error:
        error.ctx = error.ctx or context  # This lets the message point to the command's help.
        raise


def command(name: str, *, json: bool = True) -> Callable[[Action], click.Command]:
    """Return a decorator that registers a command for the shell, the REPL and scripts.

    The decorated function takes the command's arguments, and returns or yields its results. It runs
    within the limits that `--memory`, `--timeout`, `--jobs` and `--scheduler` set, if it has them.
    If it takes a model, it gets `--let` and `--steps`, and its function sees only the model that
    results.

    Parameters
    ----------
    name : str
        What the user types.
    json : bool, default True
        Whether to add the option `--json`, which prints each result's `to_json()`.

    Returns
    -------
    callable
        A decorator, to go above those of the arguments and options. It gives a `click.Command`.

    Examples
    --------
    >>> from pgm import plugins
    >>> @plugins.command("size")  # doctest: +SKIP
    ... @plugins.model_argument
    ... def size(model):
    ...     count = len(model.variables)
    ...     return plugins.Report(f"{count} variables", {"variables": count})
    """

    def register(action: Action) -> click.Command:
        @functools.wraps(action)
        def print_answers(*, as_json: bool = False, **arguments: Any) -> None:
            with closing(made.answers(arguments)) as answers:
                show(answers, as_json=as_json, in_repl=current_host() is not None)

        made = click.command(name, cls=Command)(print_answers)
        made.action = action
        if json:
            made.params.append(
                click.Option(["--json", "as_json"], is_flag=True, help="Print JSON.")
            )
        add_model_options(made)
        module = action.__module__
        if module.startswith("pgm.shell.") or (module.startswith("pgm.") and name in LATER):
            COMMANDS.setdefault(name, made)  # A plug-in may have been imported first.
        else:
            COMMANDS[name] = made
        return made

    return register
