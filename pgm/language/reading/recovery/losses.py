"""What a text has lost to its syntax errors, and which of its other faults follow from that."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from lark import Token, Tree

from pgm.language.names import unquoted
from pgm.language.reading.tokens import UNKNOWN
from pgm.language.reading.trees import Node, first_token, kind, outermost, parts, statements_in
from pgm.language.syntax import Declaration, Fault, Statement, Word
from pgm.text.edits import mends_in
from pgm.text.errors import Error, Mismatch, Place, Source

_NAMES = ("NAME", "STRING", "NUMERAL")
_DECLARE_NOTHING = ("CONSTRAINT", "STYLE", "LAYOUT")
_GIVE_NO_STATES = ("_P", "_FACTOR", "ARCS", "ROLE", "_DECISION", "_UTILITY", "_TABLE")


@dataclass(eq=False)
class Losses:
    """The syntax `errors` of a source, whose `tree` holds the statements that can be read.

    The tokens of each statement that could not be parsed are `lost`. The loops whose heading or
    closing brace is faulty are `unread`. After too many errors, the text `is_cut_short`.
    """

    source: Source
    tree: Node
    errors: Sequence[Error]
    lost: Sequence[Sequence[Token]]
    unread: Sequence[Node]
    is_cut_short: bool

    def statements(self) -> list[Statement]:
        """Return a fault for each error, and declare each variable that lost its statement."""
        faults = [Fault(error, lost=True, explains=self.explains) for error in self.errors]
        return [*faults, *(Declaration(name, None) for name in self.variables)]

    @cached_property
    def variables(self) -> list[Word]:
        """The plain names that stand straight after P(, var or define in the lost statements."""
        openings = (tokens[:3] for tokens in self.lost if len(tokens) > 1)
        return [
            Word(unquoted(str(name)), Place(self.source, name.start_pos or 0))
            for opener, name, *following in openings
            if opener.type in ("_P", "VAR", "DEFINE") and name.type in ("NAME", "STRING")
            if following in (["|"], [")"], ["="], ["in"]) and unquoted(name) not in self._owners
        ]

    def explains(self, error: Error) -> bool:
        """Say whether the error might go, if the syntax errors were mended."""
        if error in self.errors:
            return False
        if self.is_cut_short or error.place is None or error.place.source is not self.source:
            return True
        offset = error.place.offset
        edits = (edit for e in self.errors for mend in mends_in(e.args[0]) for edit in mend.edits)
        if any(edit.start <= offset < edit.end for edit in edits):
            return True
        written = self.source.text[offset : error.place.end]
        if {unquoted(written), unquoted(written.partition("[")[0])} & self._maybe_declared:
            return True
        if not (before := bisect_right(self._statements, offset, key=_start)):
            return False
        statement = self._statements[before - 1]
        is_in_heading = kind(statement) != "for" and offset < _start(parts(statement)[-1])
        if is_in_heading and _subject(statement) in self._with_unknown_tables:
            return True
        return isinstance(error, Mismatch) and bool(_heading(statement) & self._with_unknown_states)

    @cached_property
    def _statements(self) -> list[Node]:
        return list(statements_in(self.tree))

    @cached_property
    def _owners(self) -> dict[str, list[Node]]:
        """The declarations that list each state."""
        owners: dict[str, list[Node]] = {}
        for statement in self._statements:
            if kind(statement) == "var" and kind(states := parts(statement)[-1]) == "states":
                for state in _words([states]):
                    owners.setdefault(state, []).append(statement)
        return owners

    @cached_property
    def _maybe_declared(self) -> set[str]:
        """The names that the lost statements may have declared, or given a table or a value."""
        names = {name for tokens in self.lost for name in _names(_declaring(tokens))}
        for statement in (each for loop in self.unread for each in _within(loop)):
            names |= _heading(statement)
        # P(g1) = 0.3 is a part of the table of the variable that has the state g1.
        subjects = _names(tokens[1] for tokens in self.lost if len(tokens) > 1)
        owners = {id(each): each for name in subjects for each in self._owners.get(name, ())}
        return names | _words(owners.values())

    @cached_property
    def _with_unknown_tables(self) -> set[str]:
        """The names that may have lost an entry of their table, or a parameter that it uses."""
        starts = (tokens[1:2] if "let" in tokens[:1] else tokens[:1] for tokens in self.lost)
        parameters = {name for start in starts for name in _names(start)}
        tables = (each for each in self._statements if parameters and kind(each) != "for")
        using = {_subject(each) for each in tables if _words([each]) & parameters}
        return self._maybe_declared | using

    @cached_property
    def _with_unknown_states(self) -> set[str]:
        """The names whose states the lost statements may decide, and the tables that they use."""
        lost = (tokens for tokens in self.lost if tokens and not self._gives_no_states(tokens))
        names = {name for tokens in lost for name in _names(tokens)}
        # Only its use in an open loop gives a family the states of its bare name.
        names |= _names(tokens[1] for tokens in self.lost if "[" in tokens[2:3])
        unread = (each for loop in self.unread for each in _within(loop))
        names |= _words(each for each in unread if kind(each) in ("var", "define", "let"))
        # A sum has its states from its terms, and a shared table from the variables that use it.
        heirs: dict[str, set[str]] = {}
        for statement in self._statements:
            last = parts(statement)[-1]
            if kind(statement) in ("define", "let"):
                for word in _words([last]):
                    heirs.setdefault(word, set()).add(_subject(statement))
            elif kind(statement) == "var" and kind(last) != "name":
                for word in _words(outermost(last, "range")):
                    heirs.setdefault(word, set()).update(_words(parts(statement)[:-1]))
            elif kind(last) == "rows" and len(parts(last)) == 1 and (tables := _words([last])):
                for word in _heading(statement):
                    heirs.setdefault(word, set()).update(tables)
        waiting = list(names)
        for name in waiting:
            waiting += (new := heirs.get(name, set()) - names)
            names |= new
        return names

    def _gives_no_states(self, tokens: Sequence[Token]) -> bool:
        """Say whether some lost tokens are plainly just a table, or the like, with no var after."""
        is_one = not any(token.type in ("VAR", "DEFINE", UNKNOWN) and token[1:] for token in tokens)
        return is_one and tokens[0].type in (*_GIVE_NO_STATES, *_DECLARE_NOTHING)


def _declaring(tokens: Sequence[Token]) -> Sequence[Token]:
    """Return a lost statement's tokens, without those that surely declare nothing."""
    if not tokens or tokens[0].type != "_P" or "|" not in tokens:
        return tokens
    bar = tokens.index("|")
    parents = takewhile(lambda token: token.type in _NAMES or token == ",", tokens[bar + 1 :])
    end = bar + 1 + len(list(parents))
    return [*tokens[:bar], *tokens[end:]]


def _within(loop: Node) -> Iterator[Node]:
    return statements_in(parts(loop)[-1])


def _start(node: Node) -> int:
    """Return where a node's first token stands. One that has none, as ? has not, gives 0."""
    while isinstance(node, Tree) and node.children:
        node = node.children[0]
    return 0 if isinstance(node, Tree) else node.start_pos or 0


def _subject(statement: Node) -> str:
    """Return the first name in a statement, which in most is the one that it is about."""
    first = parts(statement)[0]
    return unquoted(first_token(next(outermost(first, "name"), first)))


def _heading(statement: Node) -> set[str]:
    """Return the words of a statement, but for those in a table's rows or a loop's body."""
    return _words(part for part in parts(statement) if kind(part) not in ("rows", "model"))


def _words(nodes: Iterable[Node]) -> set[str]:
    tokens, waiting = [], list(nodes)
    for node in waiting:
        if isinstance(node, Tree):
            waiting += node.children
        else:
            tokens.append(node)
    return _names(tokens)


def _names(tokens: Iterable[Token]) -> set[str]:
    """Return the names among some tokens, with any words after a quote that is left open."""
    names = set()
    for token in tokens:
        if token.type in _NAMES:
            names.add(unquoted(token))
        elif token.type == UNKNOWN:
            names.update(re.findall(r"\w+", token))
    return names
