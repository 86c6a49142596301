"""What the REPL remembers between entries: the model, the evidence and the settings."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from pgm.api.editing import facts_of, has_all
from pgm.api.functions import size
from pgm.api.model import Model
from pgm.editing.opening import Let
from pgm.inference.facts import Fact
from pgm.language.names import family_of
from pgm.language.queries import Evidence
from pgm.shell.commands.host import Host
from pgm.shell.commands.inputs.arguments import names_in
from pgm.shell.output import note
from pgm.shell.repl.workspace import Workspace
from pgm.storage.reading import inputs_at
from pgm.text.errors import Error, ImpossibleEvidence, choose
from pgm_solvers.runtime.limits import within

SETTINGS = {"exact": False, "digits": 4, "seed": None, "memory": None}
SWITCHES = {"on": True, "off": False, "true": True, "false": False, "yes": True, "no": False}

_CHECKING_BUDGET = 1e8
"""The most multiplications spent on finding at once that what is observed is impossible."""


class Session(Host):
    """The state of one REPL, script or notebook, which its commands read and change."""

    def __init__(self, commands: Mapping[str, click.Command]) -> None:
        self.commands = commands
        self.workspace = Workspace()
        self.facts: list[Fact] = []
        self.settings: dict[str, Any] = dict(SETTINGS)
        self.waiting: Error | None = None
        """The fault in the model that later statements must mend."""
        self.ended = False

    @property
    def has_model(self) -> bool:
        return not self.workspace.is_empty

    def model(self) -> Model:
        return self.workspace.model()

    @property
    def path(self) -> Path | None:
        return self.workspace.path

    def refresh(self) -> bool:
        return self.workspace.refresh()

    def load(self, name: str | Path, let: Let | None = None) -> Model:
        """Make a file or a bundled model the current one."""
        return self.workspace.load(name, let)

    @property
    def evidence(self) -> Evidence:
        return Evidence(fact.item for fact in self.facts)

    def adopt(self, model: Model, path: Path | None, *, afresh: bool = False) -> None:
        self.workspace.adopt(model, afresh=afresh)
        self.drop_facts([fact for fact in self.facts if not has_all(model, fact.names)])
        if path is not None:
            _, backup = self.workspace.save(path, keep_copy=bool(inputs_at(path)))
            if backup:
                note(f"What {path} held is in {backup.name}.")

    def drop_facts(self, lost: list[Fact]) -> None:
        """Stop observing facts that belonged to an earlier model, and say so if there are any."""
        if lost:
            note(f"No longer observed: {', '.join(fact.shown for fact in lost)}.")
            self.facts = [fact for fact in self.facts if fact not in lost]

    @property
    def in_view(self) -> str:
        """The evidence as the prompt shows it."""
        return ", ".join(fact.shown for fact in self.facts)

    def observe(self, text: str) -> None:
        """Add evidence in the place of what was known of the same variables, if it is possible."""
        model = self.model()
        new = facts_of(model, Evidence.read(text))
        repeated = {fact.unambiguous for fact in new}
        replaced = {fact.names for fact in new if fact.is_replaceable}
        kept = [
            fact
            for fact in self.facts
            if fact.unambiguous not in repeated
            and not (fact.is_replaceable and fact.names in replaced)
        ]
        evidence = Evidence(fact.item for fact in kept + new)
        facts_of(model, evidence)  # An edit to the model may have spoilt an earlier fact.
        try:
            with within(work=_CHECKING_BUDGET):
                model.probability("true", evidence)
        except ImpossibleEvidence:
            raise
        except Error:  # It is too costly, or has no numbers yet. A query will say so if need be.
            pass
        self.facts = kept + new

    def forget(self, words: tuple[str, ...]) -> None:
        """Drop the facts that mention these variables, or with none named, every fact."""
        observed = {name for fact in self.facts for name in fact.names}
        names = {word.strip(",") for word in words} - {""}
        # An observed variable can be forgotten even if the model has since lost it.
        if not names <= observed:
            names = {*names_in(self.model(), words)}
        for family in names - observed:
            if members := {name for name in observed if family_of(name)[0] == family}:
                names = names - {family} | members
        if unobserved := sorted(names - observed):
            self.model().states(unobserved[0])  # If there is no such variable, this says so.
            raise Error(f"{unobserved[0]} is not observed.")
        self.facts = [fact for fact in self.facts if names and not fact.names & names]

    def set(self, name: str, text: str | None) -> None:
        """Change a setting to the value that the text gives."""
        word = (text or "").lower()
        value: Any = None
        if choose("setting", name, SETTINGS) == "exact":
            value = SWITCHES[choose("switch", word or "on", SWITCHES)]
        elif name == "memory" and word not in ("off", "none"):
            value = text if size(word or "nothing") else 0
        elif name == "digits":
            value = _whole(name, word, 1, 15)
        elif word not in ("off", "none"):
            value = _whole(name, word, 0, 10**18)
        self.settings[name] = value


def _whole(name: str, word: str, least: int, most: int) -> int:
    if not (re.fullmatch("[0-9]{1,19}", word) and least <= int(word) <= most):
        raise Error(f"{name} takes a whole number from {least} to {most:,}.")
    return int(word)
