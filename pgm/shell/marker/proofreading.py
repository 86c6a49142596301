"""Read a script as the REPL would, without running it: find its faults, and what each line is for.

No model is at hand, so a fault that is found here is the script's own, whoever is marked by it.
"""

import os
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

import click

from pgm.api.marking.messages import Outline
from pgm.formats.files import locate
from pgm.language.queries import Evidence, IndependenceQuery, is_calculation, read_query
from pgm.language.reading.quantities import read_calculation
from pgm.shell.commands.define import Command
from pgm.shell.commands.groups import is_ours
from pgm.shell.commands.inputs.arguments import ModelArgument
from pgm.shell.commands.inputs.parameters import TakesModel
from pgm.shell.repl.expected import Expected
from pgm.shell.repl.expecting import read_claim, require_numbers, require_verdict
from pgm.shell.repl.lines import Entry, entries
from pgm.shell.repl.loop import Repl
from pgm.storage.reading import input_path
from pgm.text.errors import Error, Errors, Place, Source

Purpose = Literal["load", "change", "evidence", "check"]

_PURPOSES: dict[str, Purpose] = {
    "load": "load", "reload": "load", "undo": "change", "learn": "change", "set": "change",
    "observe": "evidence", "forget": "evidence", "expect": "check",
}  # fmt: skip
"""Our commands that bear on a check. The others only show or write something, and are skipped."""

_REFUSED = {
    "new": "new would put another model in the place of the file that is being marked.",
    "discover": "discover would put another model in the place of the file that is being marked.",
    "run": "mark does not follow run into another script. Copy that script's lines here.",
}


class Line(NamedTuple):
    """An entry that has to be carried out on each file."""

    entry: Entry
    purpose: Purpose


class Script(NamedTuple):
    """A script that has no fault of its own. A `load` comes before its first check."""

    lines: tuple[Line, ...]
    outline: Outline


def read_script(source: Source) -> Script:
    """Return the lines that matter for marking, or raise an error with every fault."""
    reader, lines = _Proofreader(), []
    for entry in entries(source.text.split("\n")):
        if purpose := reader.purpose_of(entry, source.name):
            lines.append(Line(entry, purpose))
        if reader.ended:
            break
    if reader.faults:
        raise Errors(reader.faults)
    if not reader.claims:
        raise Error(
            f"{source.name} has no expect line, so there is nothing to mark. Add one, as in "
            "expect P(Rains=T | Wet=F) == 259/394."
        )
    while lines[-1].purpose != "check":
        lines.pop()
    first = next(line for line in lines if line.purpose in ("load", "check"))
    if not first.entry.text.lstrip().startswith("load"):
        lines.insert(0, Line(Entry("load FILE", 0), "load"))
    solution = None
    with suppress(Error):  # Whoever marks need not have the solution.
        solution = locate(reader.loaded).absolute() if reader.loaded else None
    claims = _told_apart(reader.claims)
    return Script(tuple(lines), Outline(claims, solution, (*reader.inputs,), (*reader.in_order,)))


def _told_apart(claims: dict[int, str]) -> tuple[str, ...]:
    """Return the claims, and with each that is made more than once, the number of its line."""
    times = Counter(claims.values())
    return tuple(c if times[c] == 1 else f"{c} (line {line})" for line, c in claims.items())


class _Proofreader(Repl):
    """A REPL that parses each entry, and does no more."""

    def __init__(self) -> None:
        super().__init__()
        self._real = self.commands
        self.commands = {name: _without_a_model(each) for name, each in self._real.items()}
        self.faults: list[Error] = []
        self.claims: dict[int, str] = {}
        """The claim of each check, by the number of its line."""
        self.loaded: str | None = None
        self.inputs: list[Path] = []
        self.in_order: list[int] = []
        self._source = Source("")
        self._purpose: Purpose | None = None

    def purpose_of(self, entry: Entry, script: str | None) -> Purpose | None:
        """Return what the entry is for, or None if it bears on no check or has a fault."""
        if self._sound_change(entry, script) is not None:
            return "change"
        self._source, self._purpose = Source(entry.text, script, entry.line), None
        self._attempt(entry, script, echo=False)
        return self._purpose

    def report(self, error: Error, where: str) -> None:
        """Keep each fault, with its place in the script."""
        text = self._source.text
        for problem in error.problems:
            place = problem.place
            if place is None or place.source.text not in text:
                offset = len(text) - len(text.lstrip())
            else:
                offset = text.index(place.source.text) + place.offset
            self.faults.append(Error(problem.message, Place(self._source, offset)))

    def _run_line(self, text: str) -> None:
        with self._parsed(text, {}) as context:
            name, given = str(context.info_name), context.params
            purpose = _PURPOSES.get(name) if is_ours(self._real[name]) else "change"
            if name in _REFUSED and purpose is None:
                raise Error(_REFUSED[name])
            if name in ("set", "quit", "exit"):  # These need no model.
                context.command.invoke(context)
        if name == "expect":
            self._read_check(given["claim"])
        elif name == "load":
            self._read_load(given["path"])
        elif name == "observe":
            Evidence.read(given["evidence"] or "")
        if purpose is not None:
            self._find_inputs(given)
        self._purpose = purpose

    def _read_check(self, text: str) -> None:
        claim = read_claim(text)
        with self._parsed(claim.line, {}) as context:
            name, given = str(context.info_name), context.params
        if name == "mark" or not isinstance(self._real[name], Command):
            raise Error(f"{name} gives no answer about a model, so it cannot be checked.")
        self._find_inputs(given)
        self.claims[self._source.first_line] = text
        if name == "ask":
            query = " ".join(given["subject"])
            parsed = read_calculation(query) if is_calculation(query) else read_query(query)
            if claim.field is None and isinstance(parsed, IndependenceQuery):
                require_verdict(claim.wanted)
            elif claim.field is None:
                require_numbers(claim.expected)
                if _has_a_list(claim.expected):
                    self.in_order.append(self._source.first_line)
        elif name == "count" and claim.field is None:
            require_numbers(claim.expected)

    def _read_load(self, name: str) -> None:
        if self.loaded not in (None, name):
            raise Error(
                f"each file that is marked takes the place of {self.loaded}, so the script cannot "
                "load a second model."
            )
        self.loaded = name

    def _find_inputs(self, given: dict[str, Any]) -> None:
        """List each file that a command's words name, and insist on any file of data."""
        values = [value for name, value in given.items() if name != "output"]
        words = [word for v in values for word in (v if isinstance(v, tuple) else [v])]
        paths = [input_path(word).absolute() for word in words if isinstance(word, str)]
        self.inputs += filter(os.path.isfile, paths)
        data = given.get("data")
        if isinstance(data, str) and Path(data).suffix and not os.path.exists(input_path(data)):
            raise Error(f"there is no file {data}, here or beside the script.")


def _has_a_list(value: Expected) -> bool:
    if isinstance(value, dict):
        return any(map(_has_a_list, value.values()))
    return isinstance(value, list) and len(value) > 1


def _without_a_model(command: click.Command) -> click.Command:
    """Return a command that reads the same words and options, but asks for no model."""
    if not isinstance(command, Command):
        return command
    params = [
        click.Argument([str(each.name)], nargs=-1) if isinstance(each, TakesModel) else each
        for each in command.params
        if not isinstance(each, ModelArgument)
    ]
    return click.Command(command.name, command.context_settings, params=params)
