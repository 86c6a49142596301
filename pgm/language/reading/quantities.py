"""Read a query that asks for a number: arithmetic on P(…), E(…), Var(…), H(…) and I(…)."""

import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from lark import Tree

from pgm.language.arithmetic import FUNCTIONS, Calculation, Rounded, leaves
from pgm.language.queries import Item, QueryReader
from pgm.language.reading.parse import load_grammar, run_parser, syntax_message
from pgm.language.reading.tokens import Tokeniser
from pgm.language.reading.trees import Node, kind, parts, ungrouped
from pgm.language.reading.typeset import as_typed
from pgm.text.errors import Error, Place

_GRAMMAR = ("query", "formula", "arithmetic", "names", "quantities", "counterfactuals")
_MEASURES = ("probability", "moment", "entropy", "information")
_ARITHMETIC = ("calculation", "arithmetic", "group", "call", "moment")
"""The rules in which a measure may stand."""

# Each pattern is matched against the query, with ‸ at the fault.
_MENDS = (
    (r"\bI\s*\([^;()]*‸", "Put ; between the two sides, as in I(A; B)."),
    (r"\b(E|Var)\s*\([^|()]*‸,", "This takes one quantity, such as A + B or A * B."),
    (r"\bH\s*\([^()]*‸;", "Put commas between the variables, as in H(A, B)."),
    (r"(\)|\b[0-9.]+)(\s*‸(\w*\s*\(|[0-9])|\w+‸\()", "For a product, write * between the two."),
    (
        r"\)\s*‸(==?|[<>≤≥])",
        "A query gives a number and compares nothing. In a script, use expect.",
    ),
)


class Measure(NamedTuple):
    """One P(…), E(…), Var(…), H(…) or I(…), whose names are not yet looked up."""

    symbol: str
    subjects: list[Any]
    """Before the bar: arithmetic for E and Var, two lists of items for I, and otherwise one."""
    given: list[Item]
    place: Place


def read_calculation(text: str) -> Any:
    """Return the query as arithmetic, with a `Measure` for each of its measures."""
    reader = _CalculationReader(text)
    parser = load_grammar(*_GRAMMAR, starts=("calculation",), lexer=Tokeniser)
    tree = run_parser(parser, reader.source, _explain, text=as_typed(reader.source.text))
    reader.refuse_misplaced(tree)
    return reader.expression(parts(tree)[0])


def items_in(expression: Any) -> Iterator[Item]:
    """Yield all that the arithmetic says of variables, on either side of any bar."""
    for leaf in leaves(expression):
        if not isinstance(leaf, Measure):
            yield leaf
            continue
        for subject in leaf.subjects:
            yield from subject if isinstance(subject, list) else items_in(subject)
        yield from leaf.given


class _CalculationReader(QueryReader):
    """A reader of arithmetic, to which a measure is one more kind of operand."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._plain = QueryReader(text)  # for names, events and evidence

    def expression(self, node: Node, depth: int = 0) -> Any:
        """Read arithmetic. A number such as log(2) stays as it is, for the answer's title."""
        node = ungrouped(node)
        if kind(node) == "name":
            return self._plain.expression(node, depth)
        found = super().expression(node, depth)
        if isinstance(found, Rounded) and kind(node) == "call":
            name, *arguments = parts(node)
            operands = tuple(self.expression(argument, depth + 1) for argument in arguments)
            return Calculation(str(name), operands, self.place(node))
        return found

    def leaf(self, node: Node, depth: int) -> Any:
        if kind(node) not in _MEASURES:
            return self._plain.leaf(node, depth)
        *before, given = parts(node)
        symbol = "P" if kind(node) == "probability" else str(before.pop(0)).rstrip("(").rstrip()
        subjects: list[Any] = [
            self.expression(part, depth + 1) if kind(node) == "moment" else self._plain.items(part)
            for part in before
        ]
        return Measure(symbol, subjects, self._plain.items(given), self.place(node))

    def callable_names(self) -> list[str]:
        return [*FUNCTIONS, "P", "E", "Var", "H", "I"]

    def refuse_misplaced(self, tree: Node) -> None:
        """Raise an error for a measure within an event, a condition or an index."""
        waiting = [(tree, True)]
        while waiting:
            node, may_be_measure = waiting.pop()
            if kind(node) in _MEASURES and not may_be_measure:
                message = "this cannot stand within an event. Ask for it first, and use its value."
                raise Error(message, self.place(node))
            if isinstance(node, Tree):
                within = may_be_measure and node.data in _ARITHMETIC
                waiting += ((child, within) for child in node.children)


def _explain(place: Place, found: str, expected: Collection[str]) -> str:
    """Return the message for a syntax error, with a mend of its own where one fits."""
    text, at = place.source.text, place.offset
    line = f"{text[max(at - 200, 0) : at]}‸{text[at : at + 200]}"
    mend = next((mend for pattern, mend in _MENDS if re.search(pattern, line)), "")
    if mend and found:
        return f"unexpected '{found[:30]}'. {mend}"
    return syntax_message(place, found, expected)
