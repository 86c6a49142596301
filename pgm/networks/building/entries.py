"""Gather a table that is given one entry a statement, as on a blackboard."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction

import numpy as np

from pgm.language.arithmetic import Rounded
from pgm.language.formula import Interpreter, subject_of, with_numbers
from pgm.language.names import BOOLEAN, Domain, declaring, heading_of, quote, quote_state
from pgm.language.numbers import Written
from pgm.language.reading.terms import kept
from pgm.language.syntax import (
    Arc,
    Conditional,
    Declaration,
    Definition,
    Entries,
    Entry,
    Fault,
    Formula,
    Operation,
    Row,
    Statement,
    Uniform,
    Word,
    is_one_value,
)
from pgm.networks.building.cases import Cases, as_equation
from pgm.networks.building.unlabelled import unlabelled
from pgm.networks.building.values import probability, value_place
from pgm.text.edits import Hint, replacement
from pgm.text.errors import Error, Mismatch, Place, listing
from pgm_solvers.ir.arithmetic import Ints
from pgm_solvers.ir.terms import scope_of, total


def gathered(statements: Sequence[Statement]) -> Sequence[Statement]:
    """Return the statements with each variable's entries made one table, where the first stood."""
    kinds = set(map(type, statements))
    if Fault in kinds:
        statements = list(_without_broken_tables(statements))
    if Entry not in kinds:
        return statements
    owners = owners_of_states(statements)
    statements = [spelt_out(s, owners) if isinstance(s, Entry) else s for s in statements]
    entries: dict[str, list[Entry]] = {
        subject_of(s.outcome).text: [] for s in statements if isinstance(s, Entry)
    }
    kept_statements: list[Statement | list[Entry]] = []
    for statement in statements:
        match statement:
            case Conditional(child, parents, list(rows)) if child.text in entries:
                statement = Entry(child, parents, rows)  # as in P(A) = 0.2  P(not A) = 0.8
        if not isinstance(statement, Entry):
            kept_statements.append(statement)
            continue
        if not (own := entries[subject_of(statement.outcome).text]):
            kept_statements.append(own)
        own.append(statement)
    return [_table(each) if isinstance(each, list) else each for each in kept_statements]


def _without_broken_tables(statements: Sequence[Statement]) -> Iterator[Statement]:
    """Leave out the other entries of a table if one could not be read, lest it be missed too."""
    unread = {s.child.text: s for s in statements if isinstance(s, Conditional) and s.body is None}
    for statement in statements:
        match statement:
            case Entry(outcome) if subject_of(outcome).text in unread:
                continue
            case Conditional(child, _, None) if unread[child.text] is not statement:
                continue
        yield statement


def owners_of_states(statements: Sequence[Statement]) -> dict[str, list[str]]:
    """Return the variables that have each state whose name is no variable's."""
    owners: dict[str, dict[str, None]] = {}
    variables: set[str] = set()
    for statement in statements:
        match statement:
            case Declaration(name, states):
                variables.add(name.text)
                for state in states or ():
                    owners.setdefault(state.text, {})[name.text] = None
            case Conditional(child=name) | Definition(child=name):
                variables.add(name.text)
            case Arc(parent, child):
                variables.update((parent.text, child.text))
    return {state: list(names) for state, names in owners.items() if state not in variables}


def states_as_variables(
    tables: Sequence[Conditional], variables: Mapping[str, Domain]
) -> Iterator[Mismatch]:
    """Yield a doubt for each table whose Boolean is named as a state of just one of these."""
    names = {table.child.text for table in tables}
    shared = {domain: names & domain.numbers.keys() for domain in set(variables.values())}
    owners: dict[str, list[str]] = {}
    for name, domain in variables.items():
        for state in shared[domain]:
            owners.setdefault(state, []).append(quote(name))
    for child, parents, *_ in tables:
        if len(owners.get(child.text, ())) == 1:
            [owner], state, given = owners[child.text], quote(child.text), " | …" * bool(parents)
            message = (
                f"this makes a new variable named {state}. "
                f"For the state of {owner}, write `P({owner}={state}{given}) = …`."
            )
            if place := child.place:
                message = Hint(message, replacement(place.offset, place.end, f"{owner}={state}"))
            yield Mismatch(message, place)


def spelt_out(entry: Entry, owners: dict[str, list[str]]) -> Entry:
    """Read a word that is a state of exactly one variable as that, as in P(g1 | i0) = 0.3."""

    def test(event: Formula) -> Formula:
        if not isinstance(event, Word) or len(owners.get(event.text, ())) != 1:
            return event
        return Operation("in", (Word(owners[event.text][0], event.place), event), event.place)

    return Entry(test(entry.outcome), list(map(test, entry.given)), entry.rows)


def _table(entries: list[Entry]) -> Conditional:
    """Return the table whose parents are all the variables that any of its entries is given."""
    parents: dict[str, Word] = {}
    for word in (subject_of(event) for entry in entries for event in entry.given):
        parents.setdefault(word.text, word)
    return Conditional(subject_of(entries[0].outcome), list(parents.values()), Entries(entries))


def rows_of_entries(
    entries: Sequence[Entry], cases: Cases, child: int, place: Place | None
) -> tuple[list[Row], Ints]:
    """Return the rows that the entries make, and the number of the row for each case."""
    table = _Gathering(cases, child)
    table.require_declared(entries)
    for entry in entries:
        table.add(entry)
    return table.finished(place)


class _Gathering:
    """A table that is being filled in. Each cell holds the number of the row that gives it."""

    def __init__(self, cases: Cases, child: int) -> None:
        self.cases, self.child, self.variables = cases, child, cases.variables
        self.domain = self.variables.domains[child]
        self.given_by = np.full((*cases.shape, len(self.domain)), -1)
        self.rows: list[Row] = []

    def require_declared(self, entries: Sequence[Entry]) -> None:
        """Raise an error if the entries name states, and the variable was not declared with any."""
        tests = (entry.outcome for entry in entries if isinstance(entry.outcome, Operation))
        sides = (test.operands[1] for test in tests if test.operator == "=")
        states = {side.text: side for side in sides if isinstance(side, Word)}
        unknown = [word for word in states.values() if BOOLEAN.get(word.text) is None]
        if self.domain is BOOLEAN and unknown and len(states) > 1:
            name, listed = self.cases.name, ", ".join(map(quote_state, states))
            message = f"the states of {name} are not declared. Write `var {name} in {{{listed}}}`"
            words, place = f"{message}, with any others that it has.", unknown[0].place
            raise Mismatch(declaring(words, f"var {name} in {{{listed}}}", place), place)

    def add(self, entry: Entry) -> None:
        """Fill in the cells that an entry gives."""
        variables, first = self.variables, entry.rows[0]
        if len(entry.rows) == 1 and not first.places and isinstance(first.value, Uniform):
            entry = entry._replace(rows=[first._replace(labels=())])
        # A parent that stands alone is true, unless the entry has rows or arithmetic for it.
        alone = [variables.numbers[event.text] for event in entry.given if isinstance(event, Word)]
        ranging = [] if is_one_value(entry.rows) else alone
        own = Cases(variables, ranging, self.cases.name, self.cases.report)
        if alone and not ranging and self._lacks_labels(first, alone):
            raise self._unlabelled(entry, alone)
        rows, layout = own.worked_out(entry.rows, own.layout(entry.rows, first.place))
        axes = self._axes(entry, ranging)
        # Turn the layout of the entry's own rows to the order of the table's axes.
        order = [ranging.index(parent) for parent in self.cases.parents if parent in ranging]
        shape = [len(states) if p in ranging else 1 for p, states in axes.items()]
        layout = layout.transpose(order).reshape([*shape, 1])
        index = np.ix_(*axes.values(), self._outcomes(entry, rows))
        self._require_new(index, entry)
        self.given_by[index] = np.maximum(layout, 0) + len(self.rows)
        self.rows += rows

    def _lacks_labels(self, row: Row, alone: Sequence[int]) -> bool:
        """Return whether one value cannot be for the case in which these parents are true."""
        domains = [self.variables.domains[parent] for parent in alone]
        whole = math.prod(map(len, domains)) * len(self.domain)
        fills_the_table = isinstance(row.value, list) and len(row.value) == whole
        return fills_the_table or any(domain.true is None for domain in domains)

    def _unlabelled(self, entry: Entry, alone: Sequence[int]) -> Error:
        """Return the error for an entry whose parents stand `alone`, and whose rows lack labels."""
        variables, [row] = self.variables, entry.rows
        sizes = [len(variables.domains[parent]) for parent in alone]
        # In P(Crowd | Seals, Tide) = [0.9, 0.6, 0.3], the numbers are too few unless Seals is true.
        if isinstance(row.value, list) and len(row.value) % math.prod(sizes):
            alone = [parent for parent in alone if variables.domains[parent].true is None]
        axes, given = self._axes(entry, alone), []
        for parent in dict.fromkeys(variables.numbers[subject_of(e).text] for e in entry.given):
            name, names = variables.shown(parent), variables.domains[parent].names
            listed = ", ".join(quote_state(names[state]) for state in axes[parent])
            test = f"={listed}" if len(axes[parent]) == 1 else f" in {{{listed}}}"
            given.append(name if parent in alone else name + test)
        outcome = self.cases.name
        if not isinstance(entry.outcome, Word):
            outcome = variables.equation(self.child, self._outcomes(entry, [])[0])
        own = Cases(variables, alone, self.cases.name, self.cases.report)
        return unlabelled(row, own, self.child, heading_of(outcome, given))

    def _axes(self, entry: Entry, ranging: Sequence[int]) -> dict[int, Ints]:
        """Return the states of each parent that an entry is about."""
        axes = {p: np.arange(len(self.variables.domains[p])) for p in self.cases.parents}
        seen: dict[int, Formula] = {}
        for event in entry.given:
            word = subject_of(event)
            parent = self.variables.numbers[word.text]
            if parent not in ranging:
                states = self._states(event, parent)
                axes[parent] = np.intersect1d(axes[parent], states) if parent in seen else states
            if parent in seen and not (_is_bound(event) and _is_bound(seen[parent])):
                raise Error(f"{quote(word.text)} is listed twice.", word.place)
            seen[parent] = event
        return axes

    def _states(self, event: Formula, variable: int) -> Ints:
        """Return the states of the variable in which a test of it holds."""
        event = with_numbers(event, self.variables)
        if equation := as_equation(event, self.variables):
            return np.array(equation[1:])
        term = Interpreter(self.variables).test(event)
        if scope_of([term]) != (variable,):
            raise Error(
                "a heading compares a variable with a state, not with another.", event.place
            )
        return np.flatnonzero(total([term], [variable]))

    def _outcomes(self, entry: Entry, rows: list[Row]) -> Ints:
        """Return the one state of the child that an entry gives, or all if it gives whole rows."""
        lists = [row for row in rows if not isinstance(row.value, float | Fraction)]
        if isinstance(entry.outcome, Word) and (lists or self.domain.true is None):
            return np.arange(len(self.domain))
        if lists:
            message = "this heading names one state, so its value is one number."
            raise Error(message, value_place(lists[0]))
        if len(states := self._states(entry.outcome, self.child)) != 1:
            message = (
                f"an entry is for one state of {self.cases.name}, and this fits {len(states)}."
            )
            raise Error(message, entry.outcome.place)
        return states

    def _require_new(self, index: tuple[Ints, ...], entry: Entry) -> None:
        if (taken := np.argwhere(self.given_by[index] >= 0)).size:
            *case, state = (int(axis.flat[at]) for axis, at in zip(index, taken[0], strict=True))
            other = self.rows[self.given_by[(*case, state)]].place
            where = f" on line {other.line}" if other else ""
            message = f"{self._heading(case, state)} is already given{where}. Keep one."
            raise Error(message, entry.outcome.place)

    def _heading(self, case: Sequence[int], state: int | None) -> str:
        """Return the heading of one entry, or of a whole row if there is no state."""
        outcome = self.cases.name if state is None else self.variables.equation(self.child, state)
        return heading_of(outcome, map(self.variables.equation, self.cases.parents, case))

    def finished(self, place: Place | None) -> tuple[list[Row], Ints]:
        """Return a row for each distinct way in which the cases are filled in, and their layout."""
        cells = self.given_by.reshape(-1, len(self.domain))
        if gaps := list(itertools.islice(self._gaps(cells), 5)):
            self._refuse_gaps(gaps, cells, place)
        distinct, layout = np.unique(cells, axis=0, return_inverse=True)
        return list(map(self._row, distinct.tolist())), layout.reshape(self.cases.shape)

    def _gaps(self, cells: Ints) -> Iterator[int]:
        """Yield each case that lacks more than one entry, or has none."""
        missing = (cells < 0).sum(axis=1)
        yield from np.flatnonzero((missing > 1) | (missing == len(self.domain))).tolist()

    def _refuse_gaps(self, gaps: list[int], cells: Ints, place: Place | None) -> None:
        case = list(map(int, np.unravel_index(gaps[0], self.cases.shape)))
        missing = np.flatnonzero(cells[gaps[0]] < 0).tolist()
        if len(missing) < len(self.domain):
            states = listing([quote_state(self.domain.names[state]) for state in missing])
            raise Mismatch(
                f"{self._heading(case, None)} has no entry for {states}, and only one state may be "
                f"left out. Add `{self._heading(case, missing[0])} = …`.",
                place,
            )
        rows = [f"({self.cases.label(gap)})" for gap in gaps[:4]] + ["others" for _ in gaps[4:]]
        more = ", and so on" if len(gaps) > 1 else ""
        mend = f"Add `{self._heading(case, self.domain.true)} = …`{more}."
        raise Mismatch(f"{self.cases.name} has no row for {listing(rows)}. {mend}", place)

    def _row(self, given_by: list[int]) -> Row:
        """Return the row that these entries make. A state that has none takes the remainder."""
        first = self.rows[max(given_by)]
        if len(given_by) > 1 and len(set(given_by)) == 1:
            return first
        numbers: dict[int, Fraction] = {}
        for row in (row for row in given_by if row >= 0):
            value = self.rows[row].value
            if not isinstance(value, float | Fraction):  # The child has one state.
                return first
            number = probability(value, value_place(self.rows[row]))
            numbers[row] = Rounded(number) if isinstance(value, Rounded) else number
        remainder = max(1 - sum(numbers.values()), Fraction(0))
        values: list[Written] = [kept(numbers.get(row, Fraction(remainder))) for row in given_by]
        return first._replace(value=values)


def _is_bound(event: Formula) -> bool:
    """Return whether the event is a test such as Age >= 18, of which a parent may have two."""
    return isinstance(event, Operation) and event.operator in ("<", "<=", ">", ">=", "!=")
