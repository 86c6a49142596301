"""Read the parse tree of a .bn file into statements."""

import math
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any, TypeVar

from pgm.language.formula import subject_of
from pgm.language.intervals import states_between
from pgm.language.names import quote
from pgm.language.reading.looks import LooksReader
from pgm.language.reading.parameters import Parameters
from pgm.language.reading.rows import RowCells, names_in
from pgm.language.reading.terms import MAX_NESTING, kept
from pgm.language.reading.trees import (
    Node,
    first_token,
    is_plain_name,
    is_signed,
    kind,
    outermost,
    parts,
)
from pgm.language.syntax import (
    MAX_VARIABLES,
    Arc,
    Bidirected,
    Causes,
    Conditional,
    Constraint,
    Decision,
    Declaration,
    Definition,
    Entry,
    Fault,
    Formula,
    Levels,
    Link,
    Parameter,
    Potential,
    Recurring,
    Role,
    Row,
    SharedTable,
    Statement,
    Utility,
    Value,
    Whole,
    Word,
    is_one_value,
)
from pgm.text.edits import Edit, Hint, Mend, replacement
from pgm.text.errors import Error, Place, Source, TooLarge, warn

if TYPE_CHECKING:
    from pgm.language.reading.open_loops import OpenLoop

T = TypeVar("T")
_INFINITY = ("inf", "Inf", "infinity", "∞")
_JOINING: dict[str, type[Link | Bidirected]] = {"undirected": Link, "bidirected": Bidirected}


class StatementReader(LooksReader):
    """A reader with a method for each kind of statement, named after its rule in the grammar.

    Open loops are read as far as the step `horizon`, or for one pass if that is None.
    """

    parameters: Parameters

    def __init__(self, source: Source, parameters: Parameters, horizon: int | None = None) -> None:
        super().__init__(source, parameters)
        self.horizon = horizon
        self.recurring: list[Recurring] = []
        self._open_loop: OpenLoop | None = None
        self.defined: dict[str, Place | None] = {}  # where this text defines each parameter
        self.faulty: set[int] = set()  # the ids of the nodes that could not be read
        self._known: dict[Hashable, Any] = {}  # what earlier passes of a loop have worked out
        self._shared: dict[int, object] = {}  # each shared table's rows, by the id of their node

    def block(self, statements: Sequence[Node]) -> Iterator[Statement]:
        """Yield the statements of a file or a loop's body, with a `Fault` for each bad one."""
        for statement in statements:
            if id(statement) in self.faulty:  # It failed on an earlier pass of a loop.
                continue
            try:
                said = getattr(self, f"_{kind(statement)}")(*parts(statement))
                yield from self._open_loop.checked(said) if self._open_loop else said
            except TooLarge:
                raise
            except Error as error:
                self.faulty.add(id(statement))
                yield Fault(error, lost=kind(statement) not in ("style", "layout", "let"))

    # Loops

    def _for(self, counter: Node, first: Node, last: Node, body: Node) -> Iterator[Statement]:
        """Unroll a loop: yield the statements of its body for each value of the counter."""
        name, place = str(counter), self.place(counter)
        if name in self.counters:
            raise Error(
                f"an enclosing loop already counts with {name}. Choose another name.", place
            )
        if self.number_named(name) is not None:
            raise Error(f"{name} is a parameter, so it cannot count. Choose another name.", place)
        if len(self.counters) >= MAX_NESTING:
            raise TooLarge(f"loops may be nested at most {MAX_NESTING} deep.", place)
        self.loop_of[name] = place
        if kind(last) == "endless":
            yield from self._without_end(counter, first, body)
            return
        if kind(last) == "NUMERAL" or is_plain_name(last):
            self._refuse_infinite_end(last)
        low, high = (self.index(end, "an end of a range") for end in (first, last))
        # A loop may run out: j in i+1..3 on an outer loop's last pass, or 2..n where n is 1.
        is_literal = kind(first) == kind(last) == "NUMBER"
        if high < low and not is_literal and (self.counters or kind(last) != "NUMBER"):
            return
        yield from self._passes(counter, self.span(low, high, first, MAX_VARIABLES), body)

    def _passes(self, counter: Node, values: range, body: Node) -> Iterator[Statement]:
        name, outer = str(counter), self.local
        self.unroll(len(values) * max(len(parts(body)), 1), counter)
        lets_first = sorted(parts(body), key=lambda statement: kind(statement) != "let")
        for value in values:
            self.counters[name], self.local = value, dict(outer)
            yield from self.block(lets_first)
        self.counters.pop(name, None)
        self.local = outer

    def _without_end(self, counter: Node, first: Node, body: Node) -> Iterator[Statement]:
        """Yield the statements of an open loop's first pass, and of the others to the horizon."""
        from pgm.language.reading.open_loops import OpenLoop

        if self._open_loop:
            message = "this loop lies in another that has no end, and a model has one time."
            raise Error(f"{message} Give one of them an end.", self.place(counter))
        start = self.index(first, "an end of a range")
        loop = OpenLoop(self, str(counter), body, self.horizon)
        self.recurring += loop.names.values()
        self._open_loop, self.clock = loop, str(counter)
        try:
            yield from self._passes(counter, range(start, start + 1), body)
            yield from self._passes(counter, loop.later_passes(start), body)
        finally:
            self._open_loop = self.clock = None

    def _refuse_infinite_end(self, last: Node) -> None:
        word = str(first_token(last))
        if word in _INFINITY and self.number_named(word) is None:
            message = (
                f"for a loop with no end, leave out {word}: write `..` in place of `..{word}`."
            )
            place = self.place(last)
            mend = Mend(f"Leave out {word}", (Edit(place.offset, place.offset + len(word), ""),))
            raise Error(Hint(message, mend), place)

    def _once(self, key: Hashable, read: Callable[[], T]) -> T:
        """Read something, or reuse what an earlier pass of a loop read under the same key."""
        if not self.counters:
            return read()
        if key not in self._known:
            self._known[key] = read()
        return self._known[key]  # type: ignore[no-any-return]

    def _meaning(
        self, key: Hashable, names: Iterable[tuple[Node, bool]], parents: Sequence[str] = ()
    ) -> Hashable:
        """Return the key, and with it what some names stand for in this pass.

        Each name comes with whether it is a state. Any other is a number, or a parent, which goes
        by its position. Passes with the same meanings can share what was read, tables above all.
        """
        if not self.counters:
            return key
        plain, indexed = self._once(("names", key), lambda: _plain_and_indexed(names))
        if not plain and not indexed:
            return key
        bound = {**self.counters, **self.local}
        numbers = [(number, type(number)) for name, number in bound.items() if name in plain]
        positions = [(name, at) for at, name in enumerate(parents) if name in plain]
        members = [
            parents.index(text) if text in parents and not is_state else (text, bound.get(text))
            for name, is_state in indexed
            for text, _, _ in self.names(name)
        ]
        return key, *numbers, *positions, *members

    def _once_alike(self, node: Node, read: Callable[[Node], T]) -> T:
        """Read a node, or reuse what was read in an earlier pass in which it meant the same."""
        names = ((name, True) for name in outermost(node, "name"))
        return self._once(self._meaning(id(node), names), lambda: read(node))

    # Parameters and variables

    def _let(self, name: Node, expression: Node) -> Iterator[Statement]:
        if kind(parts(name)[0]) == "STRING":
            raise Error("a parameter's name is a word, with no quotes.", self.place(name))
        for word in self.names(name):
            is_taken = self.counters and self.number_named(word.text) is not None
            if is_taken or word.text in self.defined:
                earlier = self.defined.get(word.text)
                where = f" on line {earlier.line}" if earlier else ""
                raise Error(f"{quote(word.text)} is already defined{where}. Keep one.", word.place)
            if self.counters:
                self.local[word.text] = self.constant(expression)
            else:
                self.defined[word.text] = word.place
                yield Parameter(word, kept(self.parameters.in_force(word.text)))

    def _var(self, *nodes: Node) -> Iterator[Statement]:
        *names, last = nodes
        states = None
        if kind(last) != "name":
            states = self._once_alike(last, self.declared_states)
        for name in self.all_names(names if states else list(nodes)):
            yield Declaration(name, states)

    def declared_states(self, node: Node) -> list[Word]:
        """Read what follows the word in of a declaration."""
        return self.states(node) if kind(node) == "states" else self._ranges(node)

    def _ranges(self, call: Node) -> list[Word]:
        """Read the states of ranges(0, 18, 65, inf)."""
        word, *cuts = parts(call)
        place = self.place(word)
        if word != "ranges":
            forms = "Write {sunny, cloudy} for names, {1..6} for integers, or ranges(0, 18, inf)."
            raise Error(f"{word}(…) gives no states. {forms}", place)
        return [Word(state, place) for state in states_between(list(map(self._cut, cuts)), place)]

    def _cut(self, node: Node) -> Fraction | float:
        sign, size = parts(node) if is_signed(node) else ("+", node)
        name = str(parts(size)[0]) if is_plain_name(size) else str(size)
        if name in _INFINITY and self.number_named(name) is None:
            return math.inf if sign == "+" else -math.inf
        return self.constant(node, "a cut point")

    # Tables

    def _conditional(self, outcome: Node, parents: Node, body: Node) -> Iterator[Statement]:
        """Yield a table for each child, or an entry of one if the heading names any state."""
        variables = [node for node in parts(parents) if kind(node) == "name"]
        given = self.all_names(variables)
        table = yield from self._body(body, given)
        has_states = kind(outcome) != "name" or len(variables) < len(parts(parents))
        # P(Wet | Rains) = 0.9 is about one case, in which Rains is true.
        is_one_case = given and isinstance(table, list) and is_one_value(table)
        if not (has_states or is_one_case):
            for child in self.names(outcome):
                yield Conditional(child, given, table)
            return
        if isinstance(table, Word):
            raise self.undefined(table, "is no parameter, and an entry cannot be a shared table")
        outcomes, conditions = self._events([outcome]), self._events(parts(parents))
        if isinstance(table, list):
            yield from (Entry(event, conditions, table) for event in outcomes)
        elif id(body) in self.faulty:  # The variable is still declared, for the other statements.
            given = list(map(subject_of, conditions))
            yield from (Conditional(subject_of(event), given, None) for event in outcomes)
        else:
            tests = (event for event in (*outcomes, *conditions) if not isinstance(event, Word))
            message = "this is for a whole table, so its heading names variables and no states."
            raise Error(message, next(tests, outcomes[0]).place)

    def _events(self, nodes: list[Node]) -> list[Formula]:
        """Read what stands on one side of a heading's bar: variables, and tests of them."""
        found: list[Formula] = []
        for node in nodes:
            found += self.names(node) if kind(node) == "name" else self.tests(node)
        return found

    def _factor(self, scope: Node, body: Node) -> Iterator[Statement]:
        names = self.all_names(parts(scope))
        table = yield from self._body(body, names)
        if id(body) not in self.faulty:
            yield Potential(names, table)

    def _table(self, name: Node, body: Node) -> Iterator[Statement]:
        table = yield from self._body(body, None)
        word = Word(str(name), self.place(name))
        if isinstance(table, Word):
            raise self.undefined(table, "is not a number, nor the name of a parameter")
        # Every pass of a loop may define the one table, so long as it reads the same.
        if id(body) not in self._shared:
            self._shared[id(body)] = table
            yield SharedTable(word, table)
        elif self._shared[id(body)] is not table and id(body) not in self.faulty:
            message = f"{word.text} would differ from pass to pass. Define it outside the loop."
            raise Error(message, word.place)

    def _body(self, body: Node, given: Sequence[Word] | None) -> Generator[Fault, None, Any]:
        """Return what follows a table's heading. If that has a fault, yield it and return None."""
        if kind(body) == "unknown" or id(body) in self.faulty:
            return None
        try:
            if kind(body) == "rows":
                return self._rows(body, None if given is None else [word.text for word in given])
            if kind(body) == "noisy_or":
                return self._once_alike(body, self._causes)
            return self._once_alike(body, self._levels)
        except TooLarge:
            raise
        except Error as error:
            self.faulty.add(id(body))
            yield Fault(error)
            return None

    def _rows(self, body: Node, parents: list[str] | None) -> list[Row] | Whole | Word:
        """Read a table's rows, or the name of the shared table that has them."""
        if not self.counters:
            return self._rows_or_name(self.parted(body, parents), parents)
        key = id(body), None if parents is None else len(parents)
        if key in self._known:  # Nothing in it differs from pass to pass.
            return self._known[key]  # type: ignore[no-any-return]
        rows = self._once(("cells", key), lambda: self.parted(body, parents))
        meaning = self._meaning(key, names_in(rows), parents or ())
        return self._once(meaning, lambda: self._rows_or_name(rows, parents))

    def _rows_or_name(
        self, rows: list[RowCells], parents: list[str] | None
    ) -> list[Row] | Whole | Word:
        if self.counters and parents:
            self._require_distinct(rows, parents)
        labels, [cell, *more] = rows[0]
        if labels and first_token(labels[0]).type == "MINUS":
            self._doubt_minus(self.place(labels[0]))
        if not labels and not more and is_plain_name(cell):
            word = self.expression(cell)
            if isinstance(word, Word) and word.text not in (parents or ()):
                return word
        return self.body(rows, parents)

    def _doubt_minus(self, place: Place) -> None:
        """Warn of P(C | X) - 1: 0.7, whose minus is the key beside the equals sign."""
        text, at = self.source.text, place.offset
        if text.startswith("- ", at) and text[max(at - 20, 0) : at].rstrip(" ").endswith(")"):
            message = "this minus makes the first label negative. Did you mean =?"
            warn(Hint(message, replacement(at, at + 1, "=")), place)

    def _require_distinct(self, rows: list[RowCells], parents: list[str]) -> None:
        """Raise an error if a value names a parent that is also a number in this loop."""
        if both := {*self.counters, *self.local}.intersection(parents):
            cells = (cell for row in rows for cell in row.value if kind(cell) != "named")
            for name in (name for cell in cells for name in outermost(cell, "name")):
                if is_plain_name(name) and (word := parts(name)[0]) in both:
                    message = f"{word} is both a variable and a number of this loop."
                    raise Error(f"{message} Rename one of them.", self.place(name))

    def _causes(self, body: Node) -> Causes:
        """Read the arguments of noisy_or(…)."""
        entries = []
        for cause, number in map(parts, parts(body)):
            if kind(cause) not in ("name", "LEAK"):
                message = "a cause of noisy_or is a parent's name. For its states, use noisy_max."
                raise Error(message, self.place(cause))
            words = self.names(cause) if kind(cause) == "name" else [self.word(cause)]
            entries += [(word, self.number(number), self.place(number)) for word in words]
        return Causes(entries, self.place(body))

    def _levels(self, body: Node) -> Levels:
        """Read the arguments of noisy_max(…)."""
        entries: list[tuple[Formula | None, Value, Place]] = []
        for cause, levels in map(parts, parts(body)):
            tests = [None] if kind(cause) == "LEAK" else self._events([cause])
            value = self.row_value([levels])
            entries += [(test, value, self.place(levels)) for test in tests]
        return Levels(entries, self.place(body))

    # Logic and structure

    def _define(self, child: Node, formula: Node) -> Iterator[Statement]:
        yield Definition(self.word(child), self.formula(formula))

    def _constraint(self, formula: Node) -> Iterator[Statement]:
        yield from map(Constraint, self.formulas([formula]))

    def _arcs(self, *chains: Node) -> Iterator[Statement]:
        for chain in map(parts, chains):
            for tail, head, arrow in self.links(chain):
                yield _JOINING.get(arrow, Arc)(tail, head)

    def _role(self, role: Node, *names: Node) -> Iterator[Statement]:
        yield from (Role(name, str(role)) for name in self.all_names(list(names)))

    # Decisions

    def _decision(self, names: Node, known: Node) -> Iterator[Statement]:
        seen = self.all_names(parts(known))
        yield from (Decision(name, seen) for name in self.all_names(parts(names)))

    def _utility(self, name: Node, attributes: Node, body: Node) -> Iterator[Statement]:
        scope = self.all_names(parts(attributes))
        table = yield from self._body(body, scope)
        yield from (Utility(word, scope, table) for word in self.names(name))


def _plain_and_indexed(
    names: Iterable[tuple[Node, bool]],
) -> tuple[set[str], list[tuple[Node, bool]]]:
    """Return the text of the names with no index, and then the others, each spelling once."""
    distinct = dict.fromkeys(names)
    plain = {str(parts(name)[0]).strip('"') for name, _ in distinct if is_plain_name(name)}
    return plain, [(name, is_state) for name, is_state in distinct if not is_plain_name(name)]
