"""Find the variables that run through time, give each its states, and put them in order."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence

from pgm.language.names import BOOLEAN, Domain, did_you_mean, family_of, quote
from pgm.language.reading.open_loops import names_in
from pgm.language.syntax import (
    Arc,
    Conditional,
    Declaration,
    Definition,
    Link,
    Recurring,
    Statement,
    Word,
)
from pgm.networks.timeline import Series, series_and_step
from pgm.text.edits import Hint
from pgm.text.errors import Error, Mismatch, nearest

Declared = Mapping[str, Domain | None]
"""The variables in the order of their declaration, with None where no states are given."""


def in_order_of_time(
    declared: Declared, statements: Sequence[Statement], report: Callable[[Error], None]
) -> tuple[list[Series], dict[str, Domain | None]]:
    """Return the series, and all the variables: the static ones first, and then step by step.

    A series has the same states at every step, so they may be declared for any one of its steps or
    for its bare name, which is then no variable. Faults are passed to `report`.
    """
    calendar = _Calendar(declared, statements, report)
    series = calendar.series()
    states = {each: calendar.states(each) for each in series}
    calendar.report_missing_steps(series)
    bare = calendar.bare_names(series)
    numbers = {each: number for number, each in enumerate(series)}
    in_time = sorted(
        (step, numbers[each], name)
        for name, (each, step) in calendar.members.items()
        if each in numbers
    )
    timed = {name: states[series[number]] for _, number, name in in_time}
    static = {n: domain for n, domain in declared.items() if n not in timed and n not in bare}
    return series, static | timed


class _Calendar:
    """The declared members of the families that open loops index, each with its series and step."""

    def __init__(
        self, declared: Declared, statements: Sequence[Statement], report: Callable[[Error], None]
    ) -> None:
        self.declared, self.statements, self.report = declared, statements, report
        self.positions: dict[str, int] = {}
        for name in (s for s in statements if isinstance(s, Recurring) and not s.is_in_a_style):
            if self.positions.setdefault(name.family, name.position) != name.position:
                message = f"another index of {quote(name.family)} counts the steps already."
                report(Error(f"{message} Only one may.", name.place))
        self.members = {name: found for name in declared if (found := self._split(name))}
        self.names: dict[Series, list[str]] = {}
        for member, (series, _) in self.members.items():
            self.names.setdefault(series, []).append(member)
        self.words = {s.name.text: s.name for s in statements if isinstance(s, Declaration)}

    def _split(self, name: str) -> tuple[Series, int] | None:
        position = self.positions.get(family_of(name)[0])
        return None if position is None else series_and_step(name, position)

    def series(self) -> list[Series]:
        """Return the series that reach the last step, in the order of their declaration."""
        last = max((step for _, step in self.members.values()), default=None)
        endless = [series for series, step in self.members.values() if step == last]
        ranks = {name: rank for rank, name in enumerate(self.declared)}
        return sorted(endless, key=lambda series: min(map(ranks.__getitem__, self._all(series))))

    def _all(self, series: Series) -> list[str]:
        """Return the declared names that stand for a series, or for one of its steps."""
        bare = [series.family] if series.family in self.declared else []
        return [*bare, *self.names[series]]

    def states(self, series: Series) -> Domain | None:
        """Return the states that are declared for a series, and report any others."""
        given = {name: domain for name in self._all(series) if (domain := self.declared[name])}
        first = next(iter(given), None)
        for name, domain in given.items():
            if first and domain.names != given[first].names:
                self.report(
                    Error(
                        f"{quote(first)} and {quote(name)} are declared with different states, "
                        "but a variable has the same ones at every step.",
                        self.words[name].place,
                    )
                )
                break
        return given[first] if first else None

    def bare_names(self, series: Sequence[Series]) -> set[str]:
        """Return the names that only give a series its states, and report those that do more."""
        bare = {each.family for each in series}
        for statement in self.statements:
            if isinstance(statement, Conditional | Definition | Arc | Link):
                given = names_in(statement)[: 2 if isinstance(statement, Arc | Link) else 1]
                for word in (word for word in given if word.text in bare):
                    bare.remove(word.text)
                    self.report(self._needs_index(word, series))
        return bare

    def _needs_index(self, word: Word, series: Sequence[Series]) -> Error:
        meant = next(each for each in series if word.text == each.family)
        first = min(self.members[name][1] for name in self.names[meant])
        example = quote(meant.at(first - 1 if self._is_missed(meant.at(first - 1)) else first))
        message = f"{quote(word.text)} runs through time, so it needs an index, as in {example}."
        return Error(message, word.place)

    def _is_missed(self, name: str) -> bool:
        return any(word.text == name for each in self.statements for word in names_in(each))

    def report_missing_steps(self, series: Sequence[Series]) -> None:
        """Report each parent that belongs in time, but is not given at its step or has no index."""
        endless = {each.family: each for each in series}
        tables = [s for s in self.statements if isinstance(s, Conditional | Definition)]
        times_given = Counter(table.child.text for table in tables)
        for table in tables:
            child, *parents = names_in(table)
            is_in_time = isinstance(table, Conditional) and child.text in self.members
            for parent in parents:
                if is_in_time and parent.text in endless:
                    is_own = parent.text == family_of(child.text)[0]
                    meant = endless[parent.text].lagging(int(is_own))
                    message = f"{quote(parent.text)} runs through time, so it needs an index"
                    self.report(Mismatch(f"{message}, as in {meant}.", parent.place))
                elif parent.text not in self.declared and (found := self._split(parent.text)):
                    mend = self._mend_for_step(*found, is_twice=times_given[child.text] > 1)
                    message = f"{quote(child.text)} depends on {quote(parent.text)}"
                    guess = _guess_for(parent, endless)
                    words = f"{message}, which is not given. {mend} {guess}".rstrip()
                    self.report(Mismatch(Hint(words, guess), parent.place))

    def _mend_for_step(self, series: Series, step: int, *, is_twice: bool) -> str:
        """Return the advice for a step that is missing. Its child may have two tables."""
        steps = [self.members[name][1] for name in self.names.get(series, ())]
        if step > max(steps, default=step - 1):
            return f"Give {series.lagging()} a table in a loop with no end, or check its name."
        if is_twice:
            return "Start the loop later."
        if min(steps) < step:
            return "Give it a table, or start the loop sooner."
        is_boolean = (self.states(series) or BOOLEAN).true is not None
        start = f"P({quote(series.at(step))}) = {'0.5' if is_boolean else 'uniform'}"
        return f"Say how the chain begins, as in `{start}`, or start the loop later."


def _guess_for(parent: Word, families: Collection[str]) -> str:
    """Return a hint if the parent's family is a misspelling of one of these, or else ""."""
    family = family_of(parent.text)[0]
    if family in families or not (meant := nearest(family, families)):
        return ""
    return did_you_mean(quote(meant + parent.text[len(family) :]), parent.text, parent.place)
