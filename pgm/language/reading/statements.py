"""Read the text of a .bn file into statements."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from lark import Tree

from pgm.language.formula import free_variables
from pgm.language.reading.expressions import MAX_NESTING, Node, kind, parts
from pgm.language.reading.forecast import require_within_limits
from pgm.language.reading.looks import LooksReader
from pgm.language.reading.parse import parse_tree
from pgm.language.syntax import (
    MAX_VARIABLES,
    Arc,
    Causes,
    Conditional,
    Constraint,
    Declaration,
    Definition,
    Fault,
    Formula,
    Potential,
    Row,
    Statement,
    Uniform,
)
from pgm.text.errors import Error, Source, TooLarge

T = TypeVar("T")


def read_statements(source: Source) -> list[Statement]:
    reader, tree = _StatementReader(source), parse_tree(source, "model")
    if ".." in source.text:
        require_within_limits(tree, reader)
    statements = list(reader.block(tree))
    # Loops with nothing in them say nothing.
    return [*statements, *(loop for loop in reader.loops_in(tree) if statements or loop.label)]


def formula_model(formulas: Sequence[Formula], *, hold: bool) -> list[Statement]:
    """Return a model with a fair coin for each variable of the formulas.

    With `hold`, the formulas are also constraints, so they must be true.
    """
    names = {word.text: word for formula in formulas for word in free_variables(formula)}
    coins = [Declaration(name, None) for name in names.values()]
    constraints = [Constraint(formula) for formula in formulas] if hold else []
    return [*coins, *constraints]


class _StatementReader(LooksReader):
    """A reader with a method for each kind of statement, named after its rule in the grammar."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.constants: dict[int, Any] = {}  # what `_once` has read, by the id of the node
        self.faulty: set[int] = set()  # the ids of the statements that could not be read

    def block(self, node: Node) -> Iterator[Statement]:
        """Yield the statements of a file or a loop's body, with a `Fault` for each bad one."""
        for statement in parts(node):
            if id(statement) in self.faulty:  # It failed on an earlier pass of a loop.
                continue
            try:
                yield from getattr(self, f"_{kind(statement)}")(*parts(statement))
            except TooLarge:
                raise
            except Error as error:
                self.faulty.add(id(statement))
                yield Fault(error, lost=kind(statement) not in ("style", "layout"))

    def _once(self, read: Callable[[Node], T], node: Node) -> T:
        """Read the node, or reuse the result from an earlier pass of a loop.

        Every pass shares what does not depend on the loop's counter, tables above all.
        """
        if id(node) in self.constants:
            return self.constants[id(node)]  # type: ignore[no-any-return]
        result = read(node)
        if self.counters and not _has_index(node):
            self.constants[id(node)] = result
        return result

    def _for(self, counter: Node, first: Node, last: Node, body: Node) -> Iterator[Statement]:
        """Unroll a loop: yield the statements of its body for each value of the counter."""
        name, place = str(counter), self.place(counter)
        if name in self.counters:
            raise Error(
                f"an enclosing loop already counts with {name}. Choose another name.", place
            )
        if len(self.counters) >= MAX_NESTING:
            raise TooLarge(f"loops may be nested at most {MAX_NESTING} deep.", place)
        low, high = self.index(first), self.index(last)
        if high < low and not kind(first) == kind(last) == "NUMBER" and self.counters:
            return  # This happens to `for j in i+1..n` on the outer loop's last pass.
        passes = self.span(low, high, first, MAX_VARIABLES)
        self.unroll(len(passes) * max(len(parts(body)), 1), counter)
        self.loop_of[name] = place
        for value in passes:
            self.counters[name] = value
            yield from self.block(body)
        del self.counters[name]

    def _var(self, *nodes: Node) -> Iterator[Statement]:
        *names, last = nodes
        states = self._once(self.states, last) if kind(last) == "states" else None
        for name in self.all_names(names if states else list(nodes)):
            yield Declaration(name, states)

    def _conditional(self, child: Node, parents: Node, body: Node) -> Iterator[Statement]:
        """Yield a table for each child. If its body has a fault, the table is left unknown."""
        parent_names = self.all_names(parts(parents))
        read = {"noisy_or": self._causes, "unknown": lambda _: None}.get(kind(body), self._rows)
        try:
            table: Any = self._once(read, body)
        except TooLarge:
            raise
        except Error as error:
            table = self.constants[id(body)] = None
            yield Fault(error)
        for name in self.names(child):
            yield Conditional(name, parent_names, table)

    def _causes(self, body: Node) -> Causes:
        """Read the arguments of noisy_or(…)."""
        entries = [
            (word, self.number(number), self.place(number))
            for cause, number in map(parts, parts(body))
            for word in (self.names(cause) if kind(cause) == "name" else [self.word(cause)])
        ]
        return Causes(entries, self.place(body))

    def _define(self, child: Node, formula: Node) -> Iterator[Statement]:
        yield Definition(self.word(child), self.formula(formula))

    def _constraint(self, formula: Node) -> Iterator[Statement]:
        yield from map(Constraint, self.formulas([formula]))

    def _factor(self, scope: Node, body: Node) -> Iterator[Statement]:
        yield Potential(self.all_names(parts(scope)), self._once(self._rows, body))

    def _arcs(self, *chains: Node) -> Iterator[Statement]:
        for chain in map(parts, chains):
            yield from (Arc(tail, head) for tail, head, _ in self.links(chain))

    def _rows(self, body: Node) -> list[Row]:
        """Read the body of a table. A value that stands alone becomes a single row."""
        if kind(body) != "rows":
            value = self.value(body)
            return [Row(None if isinstance(value, Uniform) else (), value, self.place(body))]
        return [self._row(*parts(row)) for row in parts(body)]

    def _row(self, *nodes: Node) -> Row:
        *words, value = nodes
        places = [self.place(node) for node in nodes]
        labels = [None if kind(word) == "STAR" else self.word(word).text for word in words]
        return Row(
            None if kind(words[0]) == "ELSE" else labels, self.value(value), places[0], places
        )


def _has_index(node: Node) -> bool:
    """Return whether any name under the node has an index, and so could depend on a counter."""
    return isinstance(node, Tree) and any(len(n.children) > 1 for n in node.find_data("name"))
