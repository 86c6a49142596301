"""The REPL's model: the statements of a file, and of what was typed since."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pgm.api.editing import change_between, file_contents, history_of_model, with_history
from pgm.api.model import Model
from pgm.editing.drafts import Draft, Part
from pgm.editing.opening import Let, as_change, open_file, quietly
from pgm.formats.files import bundled, extension, locate
from pgm.language.syntax import Look, Parameter, SharedTable, Statement
from pgm.networks.building.builder import build
from pgm.networks.building.parts import Made
from pgm.shell.output import note
from pgm.storage.reading import stamp_of
from pgm.storage.writing import write_file
from pgm.text.errors import Error, Mismatch, Source, warn


class Change(NamedTuple):
    """The statements of one entry, and its first line, by which `undo` names it."""

    part: Part
    cause: str


class _Typed(NamedTuple):
    """The last of `number` changes, and those before it, which earlier versions share."""

    parts: Sequence[Part]
    earlier: "_Typed | None"
    number: int


class _Version(NamedTuple):
    """The model at one point: what was `stored` in a file, and each change typed on top of it."""

    path: Path | None = None
    stamp: object = None  # the file's times and size when it was read
    stored: Sequence[Part] = (Part(Source("")),)
    contents: bytes | None = None  # the bytes that were read, if they are in our own language
    let: Let | None = None  # the parameters that were set when it was loaded
    typed: _Typed | None = None
    cause: str = ""  # the entry that made it
    is_fresh: bool = True  # whether it began a model, as load does, and did not change one
    saved: int = 0  # how many of its changes a later version has saved
    behind: int = 0  # how many changes that later version had beyond these

    @property
    def changes(self) -> int:
        return (self.typed.number if self.typed else 0) - self.saved + self.behind

    @property
    def is_outdated(self) -> bool:
        """Whether a later version was saved, and someone else has then changed the file."""
        return bool(self.behind and self.path and _stamp(self.path) not in (self.stamp, "gone"))

    def typed_since(self, number: int) -> list[Sequence[Part]]:
        """Return the parts of each change after the first `number`."""
        changes, typed = [], self.typed
        while typed and typed.number > number:
            changes.append(typed.parts)
            typed = typed.earlier
        return changes[::-1]

    def draft(self) -> Draft:
        return Draft([*self.stored, *(part for parts in self.typed_since(0) for part in parts)])

    def with_change(self, parts: Sequence[Part]) -> "_Version":
        typed = _Typed(parts, self.typed, self.typed.number + 1 if self.typed else 1)
        return self._replace(typed=typed, is_fresh=False)


class Workspace:
    """The current model, with the earlier versions that `undo` goes back through."""

    def __init__(self) -> None:
        self._versions = [_Version()]  # The last is the current one.
        self._draft = _Version().draft()
        self._model: Model | None = None
        self._made: Made = {}  # the parts of the last build, which the next one reuses
        self._waiting = 0  # how many parts have been typed since the model last had no fault
        self._broken: object = None  # the stamp of an edit that could not be read
        self._written: dict[Path, object] = {}  # the stamp of each file as it was saved here
        self.cause = ""
        """The entry that is being carried out."""
        self.held: Let = {}
        """Values that hold over every definition of these parameters, loaded or typed."""
        self.seen: set[str] = set()
        """The names of all the parameters that have been defined while any were held."""

    @property
    def path(self) -> Path | None:
        return self._versions[-1].path

    @property
    def name(self) -> str:
        return self.path.name.split(".")[0] if self.path else "pgm"

    @property
    def changes(self) -> int:
        """How many entries have changed the model since it was loaded or saved."""
        return self._versions[-1].changes

    @property
    def statements(self) -> Sequence[Statement]:
        return self._draft.statements

    @property
    def is_empty(self) -> bool:
        """Whether nothing has been said of any variable."""
        if self._model is not None and self._model.variables:
            return False
        return all(isinstance(each, Look | Parameter | SharedTable) for each in self.statements)

    @property
    def variables(self) -> tuple[str, ...]:
        """The model's variables, of which there are none while it cannot be built."""
        try:
            return self.model().variables
        except Error:
            return ()

    @property
    def known_variables(self) -> tuple[str, ...]:
        """The model's variables if it has been built already, which this does not cause."""
        return self._model.variables if self._model else ()

    def model(self) -> Model:
        if self.is_empty:
            raise Error("there is no model yet. Type one, or load one: load rusty_robot.")
        if self._model is None:
            self._model = self._built(self._draft, _last(self._draft, self._waiting))
        return self._model

    def _built(self, draft: Draft, new: Sequence[Statement] | None) -> Model:
        return Model(draft.build(self._made, new), draft.history)

    def load(self, name: str | Path, let: Let | None = None) -> Model:
        version = self._read(locate(name).absolute(), let)
        draft = version.draft()
        self._become(version, draft, self._built(draft, None))
        return self.model()

    def clear(self) -> None:
        self._become(_Version(), _Version().draft(), None)

    def _read(self, path: Path, let: Let | None = None) -> _Version:
        stamp = _stamp(path)
        statements, text, contents = open_file(path, let)
        if text is None:
            return _Version(path, stamp, [Part(build(statements, self._made), statements)])
        changes = as_change({**(let or {}), **self._held_in(statements)})
        return _Version(path, stamp, [Part(text.source, text), *map(Part, changes)], contents, let)

    def _held_in(self, statements: Sequence[Statement]) -> Let:
        """Return the held values of the parameters that the statements define."""
        names = [s.name.text for s in statements if isinstance(s, Parameter)] if self.held else []
        self.seen.update(names)
        return {name: self.held[name] for name in names if name in self.held}

    def refresh(self) -> bool:
        """Take in the file if it has changed, beneath what was typed, and say whether it had.

        An edit that cannot be read is raised once, and is a warning from then on.
        """
        old = self._versions[-1]
        if old.path is None or old.path.is_fifo() or (stamp := _stamp(old.path)) == old.stamp:
            return False
        if stamp == self._broken:
            warn(f"{old.path.name} still cannot be read, so this is the last good model.")
            return False
        self._broken = stamp
        new = self._read(old.path, old.let)
        for parts in old.typed_since(old.saved):
            new = new.with_change(parts)
        new, draft = self._corrected(new)
        try:
            model = self._built(draft, draft.readings[0])
        except Error:
            if not new.typed:
                raise
            # The file may have a style for an arc that a table typed here has dropped.
            model = self._built(draft, ())
            Draft(new.stored).build(new=None)
        self._become(new._replace(is_fresh=old.is_fresh), draft, model, in_place=True)
        if old.behind:
            warn(f"{old.path.name} was edited after it was saved, so what undo took back is back.")
        return True

    def _corrected(self, version: _Version) -> tuple[_Version, Draft]:
        """Put typed entries into their rows, where an edit to the file has made a table whole."""
        draft = version.draft()
        if corrections := draft.extended([], self._made).draft.parts[len(draft.parts) :]:
            draft = (version := version.with_change(corrections)).draft()
        return version, draft

    def hold(self) -> None:
        """Give their held values to the parameters that the model has already."""
        for source in as_change(self._held_in(self.statements)):
            self.extend([Change(Part(source), self.cause)])

    def can_take_together(self, changes: Sequence[Change]) -> bool:
        """Say whether building the model once for all the changes is as good as once for each."""
        parts = [change.part for change in changes]
        return len(parts) == 1 or (
            self._draft.can_take_together(parts) and not self._holding(parts)
        )

    def _holding(self, parts: Sequence[Part]) -> list[Part]:
        """Return what gives back their held values to the parameters that the parts define."""
        new = _last(Draft([*self._draft.parts, *parts]), len(parts)) if self.held else []
        return list(map(Part, as_change(self._held_in(new))))

    def extend(self, changes: Sequence[Change]) -> Error | None:
        """Add the changes' statements, each in the place of the one that it replaces.

        The model is built once, so these must be changes that it `can_take_together`. A fault that
        later statements could mend is returned, and the changes are kept. Any other is raised, and
        nothing changes. An earlier style whose variable or arc goes is no fault, and is left out.
        """
        parts = [change.part for change in changes]
        draft, notes, warnings = self._draft.extended(
            [*parts, *self._holding(parts)], self._made, len(self._versions[-1].stored)
        )
        added = draft.parts[len(self._draft.parts) :]
        waiting = self._waiting + len(added)
        try:
            model, fault = self._built(draft, _last(draft, waiting)), None
        except Error as error:
            if not all(isinstance(problem, Mismatch) for problem in error.problems):
                raise
            model, fault = None, error
        for change in changes:
            self.cause = change.cause
            own = added[len(parts) - 1 :] if change is changes[-1] else [change.part]
            self._become(self._versions[-1].with_change(own), draft, model)
        self._waiting = waiting if fault else 0
        for message in notes:
            note(message)
        for message in warnings:
            note(message[0].upper() + message[1:])
        return fault

    def excuse_looks(self) -> bool:
        """Stop waiting if only styles and layouts are at fault, and say whether that was so."""
        waiting, self._waiting = self._waiting, 0
        if self.variables:
            return True
        self._waiting = waiting
        return False

    def adopt(self, model: Model, *, afresh: bool = False) -> None:
        """Take a model as if it had been typed: on top of the current one, or `afresh`."""
        if afresh or self.is_empty:
            old = _Version() if afresh else self._versions[-1]
            parts = list(map(Part, history_of_model(model)))
            version = old._replace(stored=parts, contents=None, typed=None, saved=0).with_change([])
        else:
            before = self.model() if self.variables else None
            change = change_between(before, model, self._draft.with_counts())
            version = self._versions[-1].with_change([Part(change)])
            if isinstance(change, Source):
                model = with_history(model, version.draft().history)
        self._become(version, version.draft(), model)

    def save(self, path: Path | None, *, keep_copy: bool = False) -> tuple[Path, Path | None]:
        """Write the model, and return the path and any backup's. A .bn file becomes its own.

        A file that someone else wrote is kept in a backup, since a statement that is replaced is
        gone from it. With `keep_copy`, so is what was saved from here.
        """
        if path is None and (self.path is None or self.path in bundled().values()):
            raise Error("this model has no file of yours yet. Name one: save my_model.bn.")
        path, model = Path(os.path.expanduser(path or self.path or "")).absolute(), self.model()
        version = self._versions[-1]
        chunks = file_contents(model, path, self._draft.history, version.contents)
        is_unchanged = (path, _stamp(path), chunks) == (
            self.path,
            version.stamp,
            [version.contents],
        )
        keep_copy |= self._written.get(path) != _stamp(path)
        backup = write_file(path, chunks, extension(path), keep_copy=keep_copy and not is_unchanged)
        if not is_unchanged or path in self._written:
            self._written[path] = _stamp(path)
        if path.is_file() and (extension(path) == ".bn" or path == self.path):
            self._belong_to(path, model)
        return path, backup

    def _belong_to(self, path: Path, model: Model) -> None:
        """Make the file that has been saved the model's own, as far back as the model goes."""
        last = self._versions[-1]
        with quietly():
            saved = self._read(path)._replace(is_fresh=last.is_fresh)
        draft = saved.draft()
        self._become(saved, draft, with_history(model, draft.history), in_place=True)
        versions, at = self._versions, len(self._versions) - 1
        while at > 0 and not versions[at].is_fresh:
            at -= 1
            version = versions[at]
            if version.stamp != last.stamp:  # The file has been edited since, and that must stay.
                if version.behind:  # It has no text with that edit, so undo will not go back to it.
                    break
                version = version._replace(stored=last.stored, contents=last.contents)
            typed = version.typed
            versions[at] = version._replace(
                path=path,
                stamp=saved.stamp,
                saved=typed.number if typed else 0,
                behind=len(versions) - 1 - at,
            )

    def undo(self) -> str:
        """Take back the last change, and return the entry that made it."""
        if len(self._versions) == 1 or (len(self._versions) == 2 and self._versions[1].is_fresh):
            raise Error("there is nothing to undo.")
        earlier, undone = self._versions[-2:]
        if not undone.is_fresh and earlier.is_outdated:
            raise Error(
                f"the file has been edited since it was saved, and taking back `{undone.cause}` "
                "would lose that edit. Type what you want in its place."
            )
        self._draft = earlier.draft()
        with suppress(Error):  # Building will say so, and a further undo may mend it.
            earlier, self._draft = self._corrected(earlier)
        self._versions[-2:] = [earlier]
        self._model, self._broken, self._waiting = None, None, 0
        return undone.cause

    def _become(
        self, version: _Version, draft: Draft, model: Model | None, *, in_place: bool = False
    ) -> None:
        """Make a version the current one. If it is `in_place`, `undo` does not count it."""
        cause = self._versions.pop().cause if in_place else self.cause
        self._versions.append(version._replace(cause=cause))
        self._draft, self._model, self._waiting = draft, model, 0


def _last(draft: Draft, count: int) -> list[Statement]:
    """Return the statements of the last `count` parts."""
    return draft.since(len(draft.parts) - count)


def _stamp(path: Path) -> object:
    return stamp_of(path) or "gone"
