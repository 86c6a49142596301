"""Read names, values and formulas from a parse tree."""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from lark import Token, Tree

from pgm.language.names import INTEGER, unquoted
from pgm.language.numbers import Written, read_number, read_numbers
from pgm.language.syntax import (
    MAX_STATES,
    MAX_VARIABLES,
    Formula,
    Named,
    Operation,
    Uniform,
    Value,
    Word,
)
from pgm.text.errors import Error, Place, Source, TooLarge, plural

Node: TypeAlias = "Tree[Token] | Token"

MAX_NESTING = 100
"""The greatest depth to which a formula, or loops, may be nested."""
MAX_UNROLLED = 5_000_000
"""The most items that all the loops and ranges of a text may expand to."""
TOO_MANY_ITEMS = f"loops and ranges may expand to at most {MAX_UNROLLED:,} items in all."

_COMPARATORS = {"==": "=", "≠": "!=", "≤": "<=", "≥": ">="}
_OPERATORS = {"iff": "<=>", "implies": "=>", "sum": "+", "minus": "-"}


def parts(node: Node) -> list[Node]:
    """Return the children of a node, which must not be a token."""
    assert isinstance(node, Tree)
    return node.children


def kind(node: Node) -> str:
    """Return the name of the grammar's terminal or rule that made the node."""
    return node.type if isinstance(node, Token) else node.data


class ExpressionReader:
    """A reader of the expressions in one source.

    Its `counters` hold the values of the enclosing loops' variables.
    """

    def __init__(self, source: Source) -> None:
        self.source = source
        self.counters: dict[str, int] = {}
        self.unrolled = 0  # how many items loops and ranges have made so far

    def place(self, node: Node) -> Place:
        """Return the place of the node's first token."""
        while isinstance(node, Tree):
            node = node.children[0]
        return Place(self.source, node.start_pos or 0)

    def unroll(self, count: int, node: Node) -> None:
        """Account for the names, states and passes that ranges make, before making them."""
        self.unrolled += count
        if self.unrolled > MAX_UNROLLED:
            raise TooLarge(TOO_MANY_ITEMS, self.place(node))

    def index(self, node: Node) -> int:
        """Evaluate an index with the counters as they stand."""
        return int(self.evaluate(node, self.counters))

    def evaluate(self, node: Node, counters: Mapping[str, Any]) -> Any:
        """Add and subtract the whole numbers and the counters of an index, which may be arrays."""
        total = 0
        while isinstance(node, Tree):  # The tree of a sum leans to the left.
            sign = 1 if node.data == "index_plus" else -1
            total = total + sign * self.evaluate(node.children[-1], counters)
            if len(node.children) == 1:
                return total
            node = node.children[0]
        if node in counters:
            return total + counters[node]
        if not INTEGER.fullmatch(node):
            mend = "a whole number, or the variable of a for loop"
            raise Error(f"{node} cannot be an index: that must be {mend}.", self.place(node))
        return total + int(node)

    def span(self, first: int, last: int, node: Node, most: int = MAX_VARIABLES) -> range:
        """Return the range first..last with both ends, unless it is empty or too long."""
        if last < first:
            raise Error(
                f"the range {first}..{last} is empty: it must run upwards.", self.place(node)
            )
        if last - first >= most:
            raise TooLarge(f"a range may have at most {most:,} members.", self.place(node))
        return range(first, last + 1)

    def names(self, node: Node) -> list[Word]:
        """Return the names that one name stands for, which are several if an index is a range."""
        base, *subscripts = parts(node)
        text, place = str(base), self.place(base)
        if kind(base) == "STRING":
            text = unquoted(text)
            if not text:
                raise Error("a name cannot be empty.", place)
        if not subscripts:
            return [Word(text, place)]
        axes = [
            self.span(self.index(parts(s)[0]), self.index(parts(s)[1]), s)
            if kind(s) == "range"
            else (self.index(s),)
            for s in subscripts
        ]
        self.unroll(math.prod(map(len, axes)), node)
        return [Word(f"{text}[{','.join(map(str, at))}]", place) for at in itertools.product(*axes)]

    def all_names(self, nodes: list[Node]) -> list[Word]:
        return [word for node in nodes for word in self.names(node)]

    def links(self, chain: list[Node]) -> Iterator[tuple[Word, Word, str]]:
        """Yield the tail and the head of each link in A -> B <- C, with the kind of its arrow."""
        for at in range(1, len(chain), 2):
            left, right = self.names(chain[at - 1]), self.names(chain[at + 1])
            if len(left) > 1 and len(right) > 1:
                message = "only one end of an arc can be a range. Pair them with a for loop."
                raise Error(message, right[0].place)
            arrow = kind(chain[at])
            for a, b in itertools.product(left, right):
                yield (b, a, arrow) if arrow == "backward" else (a, b, arrow)

    def word(self, node: Node) -> Word:
        """Read one name, or one state."""
        if kind(node) == "name":
            first, *more = self.names(node)
            if more:
                raise Error("a range can only stand in a list of names.", first.place)
            return first
        text = f"-{parts(node)[0]}" if kind(node) == "negative" else str(node)
        return Word(text, self.place(node), literal=True)

    def states(self, node: Node) -> list[Word]:
        """Read the members of {…} or […]."""
        words: list[Word] = []
        for part in parts(node):
            place = self.place(part)
            if kind(part) == "NUMBERS":
                words += [Word(text.strip(), place, True) for text in str(part)[1:-1].split(",")]
            elif kind(part) == "range":
                first, last = (self.word(end).text for end in parts(part))
                if not (INTEGER.fullmatch(first) and INTEGER.fullmatch(last)):
                    raise Error("a range of states runs between whole numbers.", place)
                span = self.span(int(first), int(last), part, MAX_STATES)
                self.unroll(len(span), part)
                words += [Word(str(number), place, True) for number in span]
            else:
                words += self.names(part) if kind(part) == "name" else [self.word(part)]
        return words

    def number(self, node: Node) -> Written:
        word = self.word(node)
        if kind(node) not in ("NUMBER", "negative"):
            raise Error(f"{word.text} is not a number.", word.place)
        return read_number(word.text, word.place)

    def value(self, node: Node) -> Value:
        """Read the value of a row: a number, a list, numbers by state, or `uniform`."""
        match kind(node):
            case "list" if kind(run := parts(node)[0]) == "NUMBERS":
                return read_numbers(str(run)[1:-1], self.place(run))
            case "list":
                return [self.number(part) for part in parts(node)]
            case "named":
                entries = map(parts, parts(node))
                return Named(tuple((self.word(state), self.number(p)) for state, p in entries))
            case "UNIFORM":
                return Uniform()
        return self.number(node)

    def formulas(self, nodes: list[Node], depth: int = 0) -> list[Formula]:
        """Read a list of formulas, and expand its ranges.

        X[1..3] is three names, and X[1..3] = [T, T, F] is three comparisons.
        """
        found: list[Formula] = []
        for node in nodes:
            if kind(node) == "name":
                found += self.names(node)
            elif kind(node) == "compare" and kind(parts(node)[0]) == "name":
                found += self._comparisons(node, depth)
            else:
                found.append(self.formula(node, depth))
        return found

    def _comparisons(self, node: Node, depth: int) -> list[Operation]:
        """Compare each name on the left with the right side, or with its entry in a list there."""
        left, comparator, right = parts(node)
        names, place = self.names(left), self.place(node)
        values: list[Formula]
        if kind(right) == "list":
            values = [*self.states(right)]
        else:
            values = [self.formula(right, depth + 1)] * len(names)
        if len(values) != len(names):
            message = f"{plural(len(values), 'state')} for {plural(len(names), 'variable')}."
            raise Error(message, self.place(right))
        operator = _comparator(comparator)
        return [Operation(operator, pair, place) for pair in zip(names, values, strict=True)]

    def formula(self, node: Node, depth: int = 0) -> Formula:
        """Read one formula, which lies within `depth` operators."""
        if kind(node) == "name" or isinstance(node, Token):
            return self.word(node)
        place, nodes = self.place(node), parts(node)
        if depth > MAX_NESTING:
            raise TooLarge(f"a formula may be nested at most {MAX_NESTING} deep.", place)
        operator = _OPERATORS.get(node.data, str(node.data))
        operands: list[Formula]
        match operator:
            case "list":
                raise Error("a list of states goes with a range: X[1..2] = [T, F].", place)
            case "-" if kind(nodes[0]) == "NUMBER":
                return Word(f"-{nodes[0]}", place, literal=True)
            case "in":
                operands = [self.formula(nodes[0], depth + 1), *self.states(nodes[1])]
            case "count":
                operator = str(nodes[0]).rstrip("(").rstrip()
                operands = self.formulas(nodes[1:], depth + 1)
            case "compare":
                operator = _comparator(nodes[1])
                operands = [self.formula(side, depth + 1) for side in nodes[::2]]
            case _:
                operands = [self.formula(part, depth + 1) for part in nodes]
        return Operation(operator, tuple(operands), place)


def _comparator(node: Node) -> str:
    """Return the standard spelling of a comparison, such as <= for ≤."""
    spelling = str(parts(node)[0])
    return _COMPARATORS.get(spelling, spelling)
