"""Look into a parse tree, and bracket its arithmetic."""

import re
from collections.abc import Iterator
from typing import TypeAlias

from lark import Token, Tree

Node: TypeAlias = "Tree[Token] | Token"


def parts(node: Node) -> list[Node]:
    """Return the children of a node, which must not be a token."""
    assert isinstance(node, Tree)
    return node.children


def kind(node: Node) -> str:
    """Return the name of the grammar's terminal or rule that made the node."""
    return node.type if isinstance(node, Token) else node.data


def first_token(node: Node) -> Token:
    while isinstance(node, Tree):
        node = node.children[0]
    return node


def last_token(node: Node) -> Token:
    while isinstance(node, Tree):
        node = node.children[-1]
    return node


def ungrouped(node: Node) -> Node:
    """Return the node without the parentheses around it."""
    while kind(node) == "group":
        [node] = parts(node)
    return node


def is_plain_name(node: Node) -> bool:
    """Return whether the node is a name with no index."""
    return isinstance(node, Tree) and node.data == "name" and len(node.children) == 1


def is_range(node: Node) -> bool:
    return isinstance(node, Tree) and node.data == "range"


def is_signed(node: Node) -> bool:
    """Return whether the node is one operand with a sign before it, such as -1."""
    return isinstance(node, Tree) and node.data == "arithmetic" and len(node.children) == 2


def outermost(node: Node, rule: str) -> Iterator[Node]:
    """Yield, in order, the nodes of this rule that lie within no other such node."""
    waiting = [node]
    while waiting:
        if isinstance(node := waiting.pop(), Tree):
            if node.data == rule:
                yield node
            else:
                waiting += reversed(node.children)


def statements_in(block: Node) -> Iterator[Node]:
    """Yield the statements of a model in order, with those of each loop after the loop itself."""
    waiting = parts(block)[::-1]
    while waiting:
        yield (statement := waiting.pop())
        if kind(statement) == "for":
            waiting += reversed(parts(parts(statement)[-1]))


def grouped(arithmetic: Node) -> Node:
    """Bracket a flat run of operands and operators as algebra does.

    The result is made of the nodes `sum`, `product` and `power`, and of `minus` and `reciprocal`,
    which hold their operator and then their operand. So a - b / c is a + (-(b * (/c))).
    """
    return _Bracketing(list(_without_fractions(parts(arithmetic)))).sum()


def _without_fractions(run: list[Node]) -> Iterator[Node]:
    """Take apart each fraction that is one token, where an operator beside it binds first.

    Thus 3/2^2 is 3/4, and x/2/3 is x/6.
    """
    operator = ""
    for at, node in enumerate(run):
        following = kind(run[at + 1]) if at + 1 < len(run) else ""
        binds_first = operator in ("OVER", "POWER") or following == "POWER"
        if binds_first and isinstance(node, Token) and node.type == "NUMBER":
            for piece in re.finditer(r"/|[^/\s]+", node):
                start, end = ((node.start_pos or 0) + offset for offset in piece.span())
                yield Token("OVER" if piece[0] == "/" else "NUMBER", piece[0], start, end_pos=end)
        else:
            yield node
        is_sign = kind(node) == "MINUS" and operator in ("OVER", "POWER")
        operator = operator if is_sign else kind(node)


class _Bracketing:
    """A recursive descent through a run, with a method for each level of binding."""

    def __init__(self, run: list[Node]) -> None:
        self.waiting = run[::-1]

    def take(self, *operators: str) -> "Node | None":
        """Remove and return the next node, if it is one of these operators."""
        return self.waiting.pop() if self.waiting and kind(self.waiting[-1]) in operators else None

    def sum(self) -> Node:
        self.take("PLUS")
        terms = [self.product()]
        while operator := self.take("PLUS", "MINUS"):
            term = self.product()
            terms.append(Tree("minus", [operator, term]) if kind(operator) == "MINUS" else term)
        return Tree("sum", terms) if len(terms) > 1 else terms[0]

    def product(self) -> Node:
        factors = [self.signed_power()]
        while operator := self.take("TIMES", "OVER"):
            factor = self.signed_power()
            divides = kind(operator) == "OVER"
            factors.append(Tree("reciprocal", [operator, factor]) if divides else factor)
        return Tree("product", factors) if len(factors) > 1 else factors[0]

    def signed_power(self) -> Node:
        """Read a^b^c, in which each operand may have a sign, and bracket it from the right."""
        operands = [(self.take("MINUS"), self.waiting.pop())]
        while self.take("POWER"):
            operands.append((self.take("MINUS"), self.waiting.pop()))
        tower: list[Node] = []
        for sign, base in reversed(operands):
            power = Tree("power", [base, *tower]) if tower else base
            tower = [Tree("minus", [sign, power]) if sign else power]
        return tower[0]
