"""The REPL's model: the statements of a file, and of what was typed since."""

from collections.abc import Hashable, Sequence
from pathlib import Path

from pgm.errors import Error, Mismatch
from pgm.formats.files import locate, read_file
from pgm.model import Model
from pgm.structure.builder import build
from pgm.structure.statements import Arc, Conditional, Declaration, Definition, Potential, Statement


class Workspace:
    def __init__(self) -> None:
        self.path: Path | None = None
        self._versions: list[list[Statement]] = [[]]  # as loaded, then after each change
        self._model: Model | None = None

    @property
    def name(self) -> str:
        return self.path.name.split(".")[0] if self.path else "pgm"

    @property
    def changes(self) -> int:
        return len(self._versions) - 1

    @property
    def is_empty(self) -> bool:
        return not self._versions[-1]

    def model(self) -> Model:
        if self.is_empty:
            raise Error("there is no model yet. Type one, or load one: load rusty_robot.")
        self._model = self._model or Model(build(self._versions[-1]))
        return self._model

    def load(self, name: str | Path) -> Model:
        path = locate(name)
        statements = read_file(path)
        self._model = Model(build(statements))
        self.path, self._versions = path, [statements]
        return self._model

    def extend(self, new: Sequence[Statement]) -> Error | None:
        """Add statements, each in the place of the one that it replaces.

        A fault that later statements could mend is returned, and the change is kept. Any other is
        raised, and nothing changes.
        """
        waiting: dict[Hashable, list[Statement]] = {}
        for statement in new:
            waiting.setdefault(_subject(statement), []).append(statement)
        replaced = set(waiting)
        merged: list[Statement] = []
        for old in self._versions[-1]:
            subject = _subject(old)
            merged += waiting.pop(subject, []) if subject in replaced else [old]
        merged += [statement for statement in new if _subject(statement) in waiting]
        try:
            self._model, fault = Model(build(merged)), None
        except Error as error:
            if not all(isinstance(problem, Mismatch) for problem in error.problems):
                raise
            self._model, fault = None, error
        self._versions.append(merged)
        return fault

    def undo(self) -> None:
        if not self.changes:
            raise Error("there is nothing to undo.")
        self._versions.pop()
        self._model = None


def _subject(statement: Statement) -> Hashable:
    """A new statement replaces the earlier ones with the same subject."""
    match statement:
        case Declaration(name, states):
            return "var", name.text, states is None
        case Conditional(child=name) | Definition(child=name):
            return "table", name.text
        case Potential(scope):
            return "factor", frozenset(word.text for word in scope)
        case Arc(parent, child):
            return "arc", parent.text, child.text
    return id(statement)
