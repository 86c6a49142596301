"""The commands by the job that they serve, as `pgm --help` and the REPL's `help` list them."""

import inspect
import sys
from collections.abc import Mapping

import click

GROUPS = {
    "Write and check a model": ("examples", "check", "show", "info", "convert", "lsp"),
    "Ask": (
        "ask", "marginals", "mpe", "map", "sample", "count", "sat", "bounds", "independencies",
    ),
    "Show the working, and draw": ("explain", "draw"),
    "Learn from data": ("learn", "discover", "predict", "score", "crossval", "biasvar"),
    "Find causes and effects": ("adjust", "identify", "effect", "falsify"),
    "Decide and diagnose": ("decide", "voi", "why", "sensitivity", "compare"),
    "Follow a process through time": ("track", "stationary"),
    "Teach and mark": ("run", "expect", "mark"),
    "Work in a session": (
        "repl", "load", "new", "reload", "save", "undo", "observe", "forget", "set", "more",
        "help", "quit",
    ),
    "Set up": ("compile",),
}  # fmt: skip
"""Our own commands, of the shell and of the REPL, in the order in which they are listed."""

OTHERS = "From plug-ins"


def is_ours(command: click.Command) -> bool:
    """Say whether pgm itself defines the command. A plug-in's may have the name of one of ours."""
    return command.callback is not None and (
        inspect.unwrap(command.callback).__module__.startswith("pgm.")
    )


def write_groups(commands: Mapping[str, click.Command], formatter: click.HelpFormatter) -> None:
    """Write a heading for each job, and under it each command with the first sentence of its help.

    A sentence that is too long for the line goes on below it, and is never cut short.
    """
    named = {str(command.name): command for command in commands.values() if not command.hidden}
    ours = {name for name, command in named.items() if is_ours(command)}
    groups = {job: [name for name in names if name in ours] for job, names in GROUPS.items()}
    groups[OTHERS] = sorted(named.keys() - {name for names in groups.values() for name in names})
    widest = max(map(len, ours))
    for job, names in groups.items():
        if names:
            with formatter.section(job):
                formatter.write_dl(
                    [(n.ljust(widest), named[n].get_short_help_str(sys.maxsize)) for n in names]
                )
