"""Run a script on one student's file, and go on after whatever fails."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from pgm.api.marking.messages import Checked, News, Reached, Unreadable
from pgm.api.model import Model
from pgm.editing.opening import Let
from pgm.language.queries import Evidence, single_items, words_in
from pgm.shell.marker.proofreading import Line, Script
from pgm.shell.output import Answer
from pgm.shell.repl.loop import Repl
from pgm.text.errors import Error, plural


class Sitting(Repl):
    """A fresh REPL in which `load` always means one file, and no answer is shown.

    A line that fails does not end it. But the checks that rest on that line fail too, since they
    would be asked of another model or under other evidence, and might pass by chance.
    """

    def __init__(self, script: Script, path: Path) -> None:
        super().__init__()
        self.settings["seed"] = 0  # A mark must not depend on luck.
        self._script, self._path = script, path
        self._was_read = False
        self._fault: str | None = None  # of the line that is being carried out
        self._attempted: list[set[str]] = []  # the names in each item of that line's evidence
        self._unchanged: str | None = None  # why the model is not as the script would have it
        self._unobserved: list[tuple[set[str], str]] = []  # the names in lost evidence, and why

    def news(self) -> Iterator[News]:
        """Carry out the script, and say how it goes."""
        for line in self._script.lines:
            at_line = f"at line {line.entry.line} of the script"
            yield Reached("while the file was being read" if line.purpose == "load" else at_line)
            if line.purpose == "check":
                lost = next((why for _, why in self._unobserved), None)
                yield Checked(self._unchanged or lost or self._fault_in(line))
            elif line.purpose == "load":
                fault = self._fault_in(line)
                self._unchanged = fault if self._was_read else self._unchanged or fault
            elif fault := self._fault_in(line):
                why = f"{at_line}, {fault}"
                if line.purpose == "evidence":
                    self._unobserved += [(names, why) for names in self._attempted]
                else:
                    self._unchanged = self._unchanged or why
        if self._unchanged and not self._was_read:
            yield Unreadable(self._unchanged)

    def _fault_in(self, line: Line) -> str | None:
        """Carry out a line, and return why it failed, if it did."""
        self._fault, self._attempted = None, [set()]
        try:
            went_well = self._attempt(line.entry, "the script", echo=False)
        except Exception as fault:  # A bug, ours or a plug-in's, must not stop the other checks.
            return f"the program failed ({fault!r})."
        return None if went_well else self._fault or "the command failed."

    def report(self, error: Error, where: str) -> None:
        """Keep the first fault, with its line if it lies in the student's file."""
        place, others = error.place, len(error.problems) - 1
        is_in_file = place is not None and place.source.name == os.fspath(self._path)
        line = f"line {place.line}: " if place and is_in_file else ""
        self._fault = line + error.message + (f" ({plural(others, 'more error')})" * (others > 0))

    def present(self, answers: Iterable[Answer], *, as_json: bool) -> None:
        """Let the command do its work, and show nothing."""
        for _ in answers:
            pass

    def load(self, name: str | Path, let: Let | None = None) -> Model:
        """Load the student's file, whatever is named. Only an ordinary file is opened."""
        if os.path.isdir(self._path):
            raise Error("this is a folder, not a file.")
        if not os.path.exists(self._path):
            raise Error("there is no such file.")
        if not os.path.isfile(self._path):
            raise Error("this is a pipe or a device, not a file.")
        if os.path.getsize(self._path) == 0:
            raise Error("the file is empty.")
        try:
            model = super().load(self._path, let)
        except Error:
            if self.path and not self.has_model:  # It is sound, but has only parameters or styles.
                raise Error("the file holds no model: it declares no variables.") from None
            raise
        self._was_read = True
        return model

    def adopt(self, model: Model, path: Path | None, *, afresh: bool = False) -> None:
        """Take the model, which is not saved, and so stays with the student's file."""
        super().adopt(model, None, afresh=afresh)

    def observe(self, text: str) -> None:
        items = single_items(Evidence.read(text))
        self._attempted = [{word.text for word in words_in(item)} for item in items]
        super().observe(text)

    def forget(self, words: tuple[str, ...]) -> None:
        """Drop facts, and with them the evidence that could not be observed."""
        names = {name for word in words for name in word.split(",")} - {""}
        lost = {name for its_names, _ in self._unobserved for name in its_names}
        lost -= {name for fact in self.facts for name in fact.names}
        self._unobserved = [each for each in self._unobserved if names and not each[0] & names]
        if not names & lost:
            super().forget(words)
        elif names - lost:
            super().forget(tuple(names - lost))
