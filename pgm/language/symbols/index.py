"""Where each symbol of a model's text is defined and used, whether or not the model builds."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property

from pgm.language.names import BOOLEAN
from pgm.language.reading.parameters import Parameters
from pgm.language.reading.parse import parse_tree
from pgm.language.reading.reader import StatementReader
from pgm.language.reading.statements import ModelText
from pgm.language.reading.terms import TermReader
from pgm.language.reading.trees import Node, first_token, kind, outermost, parts, statements_in
from pgm.language.symbols.occurrences import (
    Kind,
    Occurrence,
    Symbol,
    Walker,
    base_of,
    subject_in,
)
from pgm.text.errors import Error, Source, TooLarge, gathering_warnings


class Symbols:
    """An index of the names in a parsed text. Nothing is worked out until it is asked for.

    >>> symbols = Symbols(ModelText(Source("var Sky in {Sky, sun}  P(Sky) = {Sky: 1}")))
    >>> [(each.start, each.symbol.kind) for each in symbols.occurrences]
    [(4, 'variable'), (12, 'state'), (17, 'state'), (25, 'variable'), (33, 'state')]
    """

    def __init__(self, text: ModelText) -> None:
        self.source = text.source
        self._text = text
        self._outermost = [*parts(text.tree), *(text.losses.unread if text.losses else ())]

    @cached_property
    def occurrences(self) -> list[Occurrence]:
        """Every name that stands for something, in the order of the text."""
        lets = (each for each in parts(self._text.tree) if kind(each) == "let")
        parameters = {base_of(parts(let)[0]) for let in lets}
        walker = Walker(self._reader(), self._states, self._tables, self._variables, parameters)
        with gathering_warnings():
            walker.block(self._outermost)
        for name, place, _ in self._text.losses.variables if self._text.losses else ():
            assert place is not None
            walker.found.append(Occurrence(place.offset, place.end, Symbol("variable", name), name))
        return sorted(walker.found, key=lambda each: each.start)

    def at(self, offset: int) -> Occurrence | None:
        """Return the occurrence that this offset lies in, or at the end of."""
        before = bisect_right(self.occurrences, offset, key=lambda each: each.start)
        found = self.occurrences[before - 1] if before else None
        return found if found and offset <= found.end else None

    def uses(self, symbol: Symbol) -> list[Occurrence]:
        return [each for each in self.occurrences if each.symbol == symbol]

    @cached_property
    def definitions(self) -> dict[Symbol, Occurrence]:
        """Where each symbol is declared, or else has its table, or else first stands."""
        found: dict[Symbol, Occurrence] = {}
        for each in self.occurrences:
            if each.symbol.kind == "variable" and each.symbol.name not in self._variables:
                continue
            if each.introduces > found.setdefault(each.symbol, each).introduces:
                found[each.symbol] = each
        return found

    def names(self, wanted: Kind) -> list[str]:
        """Return the names of one kind of symbol, in the order of the text."""
        return list(dict.fromkeys(each.name for each in self.definitions if each.kind == wanted))

    def states_of(self, variable: str) -> list[str]:
        """Return the states of a variable or a family, as far as they are declared."""
        if (declaration := self._declarations.get(variable)) is None:
            return list(BOOLEAN.names) if variable in self._variables else []
        try:
            return [word.text for word in self._reader().declared_states(parts(declaration)[-1])]
        except Error:  # It may use a loop's counter.
            return list(self._states[variable])

    def members(self, name: str) -> int:
        """Return how many variables a name stands for as it is written, such as 3 for X[1..3]."""
        if ".." not in name:
            return 1
        try:
            [node] = parts(parse_tree(source := Source(name), "lone_formula"))
            return len(TermReader(source, self._reader().parameters).names(node))
        except Error:  # It may use a loop's counter.
            return 1

    def _reader(self) -> StatementReader:
        try:
            parameters = Parameters(self._text.lets, {})
        except TooLarge:
            parameters = Parameters([], {})
        return StatementReader(self.source, parameters)

    def _statements(self, *rules: str) -> Iterator[Node]:
        for statement in self._outermost:
            within = statements_in(parts(statement)[-1]) if kind(statement) == "for" else ()
            yield from (each for each in (statement, *within) if kind(each) in rules)

    @cached_property
    def _declarations(self) -> dict[str, Node]:
        """The first `var` that gives each variable or family its states."""
        found: dict[str, Node] = {}
        for statement in self._statements("var"):
            *names, last = parts(statement)
            for name in names if kind(last) != "name" else ():
                found.setdefault(base_of(name), statement)
        return found

    @cached_property
    def _states(self) -> dict[str, dict[str, Symbol]]:
        """The states that have names. Variables that are declared together share theirs."""
        found: dict[str, dict[str, Symbol]] = {}
        for statement in self._statements("var"):
            *names, last = parts(statement)
            if kind(last) == "name":
                continue
            variables, scope = list(map(base_of, names)), first_token(statement).start_pos
            own = next((found[each] for each in variables if each in found), {})
            for member in parts(last) if kind(last) == "states" else ():
                if kind(member) == "name":
                    own.setdefault(base_of(member), Symbol("state", base_of(member), scope))
            found |= {variable: own for variable in variables if variable not in found}
        return found

    @cached_property
    def _tables(self) -> dict[str, "Node | None"]:
        """The first statement that uses each shared table, or None if it has no use."""
        found: dict[str, Node | None] = {str(parts(s)[0]): None for s in self._statements("table")}
        for statement in self._statements("conditional", "factor", "utility") if found else ():
            body = parts(statement)[-1]
            if kind(body) == "rows" and (name := base_of(body)) in found and not found[name]:
                found[name] = statement
        return found

    @cached_property
    def _variables(self) -> set[str]:
        """The variables and families that some statement declares."""
        names = {word.text for word in self._text.losses.variables} if self._text.losses else set()
        for statement in self._statements("var", "arcs", "define", "decision", "utility"):
            declaring = parts(statement)[: None if kind(statement) in ("var", "arcs") else 1]
            for part in (each for each in declaring if kind(each) not in ("states", "call")):
                names.update(map(base_of, outermost(part, "name")))
        states = {state for own in self._states.values() for state in own}
        for statement in self._statements("conditional"):
            outcome, parents, body = parts(statement)
            # In P(g1 | i0) = 0.3, the words may be states. A whole table is a variable's.
            is_entry = kind(outcome) != "name" or (parts(parents) and len(parts(body)) == 1)
            if not (is_entry and subject_in(outcome) in states):
                names.add(subject_in(outcome))
        return names

    def owners(self, state: Symbol) -> list[str]:
        """Return the variables and families that have this state."""
        return [name for name, own in self._states.items() if own.get(state.name) == state]
