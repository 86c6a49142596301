"""Shared tables: find the one that a name stands for, and check that its uses agree."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pgm.language.names import Variables, did_you_mean, heading_of, quote, quote_state
from pgm.language.syntax import Computed, Parameter, Row, SharedTable, Whole, Word
from pgm.networks.building.parts import Parts
from pgm.networks.network import Network
from pgm.text.edits import Hint
from pgm.text.errors import Error, Errors, Mismatch, nearest, warn
from pgm_solvers.ir.factors import Table


class _Use(NamedTuple):
    """A table that takes its numbers from a shared one, whose `name` stands after its `=`."""

    name: Word
    table: Table

    def described(self, variables: Variables) -> str:
        """Return the table's heading, and its line if that is known."""
        names = list(map(variables.shown, self.table.scope))
        if self.table.child is None:
            heading = f"factor({', '.join(names)})"
        else:
            heading = heading_of(names[-1], names[:-1])
        return heading + _on_line(self.name)


class Ties:
    """The shared tables of one build, and their uses. Faults are passed to `report`."""

    def __init__(
        self,
        tables: Sequence[SharedTable],
        parameters: Sequence[Parameter],
        variables: Variables,
        parts: Parts,
        report: Callable[[Error], None],
    ) -> None:
        self.variables, self.parts = variables, parts
        self.parameters = {parameter.name.text for parameter in parameters}
        self.tables: dict[str, SharedTable] = {}
        self.uses: dict[str, list[_Use]] = {}
        self._copies: dict[tuple[str, tuple[int, ...]], list[Row]] = {}
        for table in tables:
            if clash := self._clash(table.name):
                report(Error(clash, table.name.place))
            self.tables.setdefault(table.name.text, table)

    def _clash(self, name: Word) -> str | None:
        """Say what else has the name of a shared table, if anything has."""
        shown = quote(name.text)
        if name.text in self.tables:
            where = _on_line(self.tables[name.text].name)
            return f"the table {shown} is already defined{where}. Keep one, or rename one."
        if name.text in self.variables.numbers:
            return f"{shown} is both a table and a variable. Give the table a name of its own."
        if name.text in self.parameters:
            return f"{shown} is both a table and a parameter. Rename one of them."
        return None

    def use(self, name: Word, parents: tuple[int, ...], child: int | None) -> Table:
        """Return the shared table as that of `child` given `parents`, or as a factor."""
        if name.text not in self.tables:
            raise self._not_found(name)
        body, uses = self.tables[name.text].body, self.uses.setdefault(name.text, [])
        use = _Use(name, Table(parents if child is None else (*parents, child), None, child))
        if uses:
            _require_same_form(uses[0], use, self.variables)
        if body is not None:
            # Rows that do not fit would be faulted one by one, and that would hide the cause.
            if uses:
                _require_same_states(uses[0], use, self.variables)
            if isinstance(body, list) and self._names_parents(body, parents):
                # A list of rows is read once for all parents that have the same states. These rows
                # may mean something else to other parents, so each choice of parents gets a list.
                body = self._copies.setdefault((name.text, parents), list(body))
            use = _Use(name, self.parts.table(self.variables, name, parents, child, body))
        uses.append(use)
        return use.table

    def rows_for_utility(self, name: Word) -> list[Row] | Whole | None:
        """Return the rows of a shared table. Nothing fits a utility to data, so it needs no tie."""
        if name.text not in self.tables:
            raise self._not_found(name)
        self.uses.setdefault(name.text, [])
        body = self.tables[name.text].body
        return list(body) if isinstance(body, list) else body  # They may name the variables.

    def _names_parents(self, rows: list[Row], parents: tuple[int, ...]) -> bool:
        """Return whether the meaning of some row may depend on what the parents are called."""
        names = {self.variables.names[parent] for parent in parents}
        return any(
            row.tests or isinstance(row.value, Computed) or names.intersection(row.labels or ())
            for row in rows
        )

    def _not_found(self, name: Word) -> Mismatch:
        from pgm.language.reading.mends.choose import for_name

        shown = quote(name.text)
        if name.text in self.parameters:
            message = f"the parameter {shown} has no value here. Put its let before this table."
            return Mismatch(message, name.place)
        if name.text in self.variables.numbers:
            mend = f"{shown} is a variable, and is not in this heading."
        elif guess := nearest(name.text, [*self.tables, *sorted(self.parameters), "uniform"]):
            mend = did_you_mean(guess, name.text, name.place)
        else:
            mend = f"Define it, with table {shown} = … or let {shown} = …"
        mend = for_name(name.place) or mend
        return Mismatch(Hint(f"no table or parameter named {shown}. {mend}", mend), name.place)

    def warn_of_unused(self) -> None:
        """Warn of each shared table that nothing uses, since its rows are never even checked."""
        for text, (name, _) in self.tables.items():
            if text not in self.uses:
                mend = f"Use it, as in P(…) = {quote(text)}, or remove it."
                warn(f"the table {quote(text)} is never used. {mend}", name.place)

    def tied(self, network: Network) -> Network:
        """Return the finished network with its ties, or raise an error if some uses disagree."""
        if not self.uses:
            return network
        factors = list(network.graph.factors)
        position_of = {id(factor): position for position, factor in enumerate(factors)}
        # A factor with no numbers is left out of the network if another has the same variables.
        kept = {
            name: left
            for name, uses in self.uses.items()
            if (left := [use for use in uses if id(use.table) in position_of])
        }
        shared = {
            name: tuple(sorted(position_of[id(use.table)] for use in uses))
            for name, uses in kept.items()
        }
        network = _with_states_passed_on(replace(network, shared=shared))
        problems = []
        for first, *others in kept.values():
            try:
                for use in others:
                    _require_same_states(first, use, network.variables)
                    _require_same_numbers(first, use, network.variables)
                    position = position_of[id(use.table)]
                    factors[position] = use.table._replace(cells=first.table.cells)
            except Error as error:
                problems.append(error)
        if problems:
            raise Errors(problems)
        return replace(network, graph=network.graph._replace(factors=tuple(factors)))


def _with_states_passed_on(network: Network) -> Network:
    """Give each open variable the states of one that is tied to it and has some."""
    domains, settled = list(network.variables.domains), set()
    for group in network.with_same_states:
        if closed := [variable for variable in group if variable not in network.open]:
            for variable in network.open.intersection(group):
                domains[variable] = domains[closed[0]]
                settled.add(variable)
    sizes = (*map(len, domains), *network.graph.sizes[len(domains) :])
    return replace(
        network,
        variables=Variables(network.variables.names, domains),
        graph=network.graph._replace(sizes=sizes),
        open=network.open - settled,
    )


def _cannot_share(first: _Use, use: _Use, variables: Variables) -> str:
    both = f"{first.described(variables)} and {use.described(variables)}"
    return f"{both} cannot share {quote(use.name.text)}"


def _require_same_form(first: _Use, use: _Use, variables: Variables) -> None:
    """Raise an error unless both are factors or both are P(…), over as many variables."""
    if (first.table.child is None) != (use.table.child is None):
        why = "only the rows of a P(…) sum to 1"
    elif len(first.table.scope) != len(use.table.scope):
        counted = "variables" if use.table.child is None else "parents"
        why = f"they have different numbers of {counted}"
    else:
        return
    mend = "Give one of them a table of its own."
    raise Error(f"{_cannot_share(first, use, variables)}: {why}. {mend}", use.name.place)


def _require_same_states(first: _Use, use: _Use, variables: Variables) -> None:
    """Raise an error unless the variables in each position have the same states, in one order."""
    for pair in zip(first.table.scope, use.table.scope, strict=True):
        one, other = (variables.domains[variable].names for variable in pair)
        if one != other:
            have = " but ".join(
                f"{variables.shown(variable)} has {{{_listed(states)}}}"
                for variable, states in zip(pair, (one, other), strict=True)
            )
            raise Mismatch(
                f"{_cannot_share(first, use, variables)}: {have}. "
                "Declare both with the same states, in the same order.",
                use.name.place,
            )


def _require_same_numbers(first: _Use, use: _Use, variables: Variables) -> None:
    """Raise an error if rows that name the parents come to other numbers in this use."""
    one, other = first.table.cells, use.table.cells
    if one and other and one is not other and not np.array_equal(one.fractions, other.fractions):
        raise Error(
            f"{_cannot_share(first, use, variables)}: its rows name the parents, and so come to "
            "different numbers in the two. List the parents in the same order.",
            use.name.place,
        )


def _listed(states: Sequence[str]) -> str:
    return ", ".join([*map(quote_state, states[:12]), *(["…"] if states[12:] else [])])


def _on_line(word: Word) -> str:
    return f" on line {word.place.line}" if word.place else ""
