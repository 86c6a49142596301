"""The Bayesian Interchange Format."""

import re
from collections.abc import Collection, Iterator
from functools import cache

import numpy as np
from lark import Lark, Token, Tree

from pgm.errors import Error, Place, Source, plural
from pgm.language.parse import load_grammar, mismatch, run_parser
from pgm.structure.names import quote
from pgm.structure.numbers import Written, read_numbers
from pgm.structure.statements import Conditional, Declaration, Fault, Row, Statement, Whole, Word

_LABEL = re.compile(r'"([^"]*)"|([^\s,]+)')
_WORDING = {
    "LSQB": "'[', as in 'type discrete [2]'",
    "SEMICOLON": "';'",
    "LBRACE": "'{'",
    "RBRACE": "'}'",
    "RPAR": "')'",
    "NUMBERS": "a number",
    "LABELS": "a row",
    "TYPE": "'type discrete'",
    "VARIABLE": "'variable'",
    "PROBABILITY": "'probability'",
}


@cache
def _parser() -> Lark:
    return load_grammar("bif")


def _explain(place: Place, found: str, expected: Collection[str]) -> str:
    return f"this is not valid BIF: {mismatch(found, expected, _WORDING)}"


def read(source: Source) -> list[Statement]:
    reader = _Reader(source)
    blocks = run_parser(_parser(), source, _explain).children
    declarations = [reader.variable(*b.children) for b in blocks if b.data == "variable"]
    tables = [reader.probability(b.children) for b in blocks if b.data == "probability"]
    declared = {declaration.name.text for declaration in declarations}
    faults = [
        Fault(Error(f"{quote(name.text)} has a table but no variable block.", name.place))
        for name in (table.child for table in tables if table.child.text not in declared)
    ]
    tables = [t if t.child.text in declared else t._replace(body=None) for t in tables]
    tabled = {table.child.text for table in tables}
    unknown = [Conditional(name, (), None) for name, _ in declarations if name.text not in tabled]
    return [*declarations, *tables, *unknown, *faults]


class _Reader:
    def __init__(self, source: Source) -> None:
        self.source = source

    def place(self, token: Token) -> Place:
        return Place(self.source, token.start_pos or 0)

    def word(self, token: Token) -> Word:
        return Word(token[1:-1] if token.type == "STRING" else str(token), self.place(token))

    def variable(self, token: Token, declared: Tree[Token]) -> Declaration:
        name = self.word(token)
        kind, count, *states = map(self.word, _tokens(declared))
        if kind.text.lower() != "discrete":
            raise Error(
                f"{quote(name.text)} is {kind.text}; variables must be discrete.", kind.place
            )
        if int(count.text) != len(states):
            message = f"{quote(name.text)} announces {plural(int(count.text), 'state')}"
            raise Error(f"{message} but lists {len(states)}.", count.place)
        return Declaration(name, states)

    def probability(self, parts: list[Token | Tree[Token]]) -> Conditional:
        tokens = [part for part in parts if isinstance(part, Token)]
        entries = [part for part in parts if isinstance(part, Tree)]
        child, *parents = map(self.word, tokens)
        for token in (token for token in tokens if token.type == "FUNCTION"):
            message = f"the rows of {quote(child.text)} are implied by a function such as noisy-MAX"
            raise Error(f"{message}, which BIF does not define. List them all.", self.place(token))
        if any(entry.data == "table" for entry in entries):
            if len(entries) > 1:
                raise Error(f"{quote(child.text)} has a table and more rows besides.", child.place)
            runs = _tokens(entries[0])
            whole = Whole(np.array(self.numbers(runs)), self.place(runs[0]), child_slowest=True)
            return Conditional(child, parents, whole, rounded=True)
        return Conditional(child, parents, list(self.rows(entries)) or None, rounded=True)

    def rows(self, entries: list[Tree[Token]]) -> Iterator[Row]:
        for entry in entries:
            first, *runs = _tokens(entry)
            if entry.data == "default":
                yield Row(None, self.numbers([first, *runs]), self.place(first))
            else:
                labels = [quoted or bare for quoted, bare in _LABEL.findall(first[1:-1])]
                yield Row(labels, self.numbers(runs), self.place(first))

    def numbers(self, runs: list[Token]) -> list[Written]:
        return read_numbers(" ".join(runs), self.place(runs[0]))


def _tokens(tree: Tree[Token]) -> list[Token]:
    return [child for child in tree.children if isinstance(child, Token)]
