"""Read DSC, the format of Microsoft's MSBN, in which bnlearn's repository offers its networks.

Microsoft Research describes it in "Proposal for a Bayesian Network Interchange Format" (1996).
A row of a table is labelled by the numbers of its parents' states, counted from 0.
"""

import itertools
import math
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
from lark import Token

from pgm.formats.nodes import Nodes, coordinates
from pgm.language.names import quote, unquoted
from pgm.language.numbers import read_floats
from pgm.language.reading.parse import load_grammar, mismatch, run_parser
from pgm.language.syntax import Row, Statement, Whole, Word
from pgm.text.errors import Error, Place, Source, listing, nearest, plural, warn

_STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_COMMENT = re.compile(rf"{_STRING}?|(//[^\n]*|/\*(?s:.*?)(?:\*/|\Z))")
_WORD = re.compile(rf'{_STRING}|[^\s,"]+')
_NAME = re.compile(rf'{_STRING}|[^\s,|"][^,|"]*|\|')
"""A name, which may have spaces in it, or the bar of a scope."""
_ROW = re.compile(
    rf'(?=[^\s;])(?:(?:\(((?:[^")]++|{_STRING})*+)\)|(default))\s*+(?:[:=]|is\b)?)?([^;]++)', re.I
)
"""A row's labels, or the word default, or neither; and then its numbers."""

_WORDING = {
    "_NODE": "'node'",
    "_PROBABILITY": "'probability'",
    "NAME": "a name",
    "TYPE": "'type : discrete [N] = { … };'",
    "SCOPE": "the variables in brackets",
    "ROWS": "a row such as '(0, 1) : 0.2, 0.8;'",
    "LBRACE": "'{'",
    "RBRACE": "'}'",
}


def read(source: Source) -> list[Statement]:
    """Read all the nodes of a DSC file, and then its tables."""
    text = _without_comments(source.text)
    blocks = run_parser(load_grammar("dsc"), source, _explain, text=text).children
    reader = _Reader(source)
    for kind in ("node", "probability"):
        for block in blocks:
            if block.data == kind:
                getattr(reader, kind)(*block.children)
        reader.nodes.refuse_unsupported()
    if reader.unlabelled:
        names = listing([quote(name.text) for name in reader.unlabelled], most=5)
        message = f"the rows of {names} all have the label 0, so they are read in order"
        warn(f"{message}, with the last parent changing fastest.", reader.unlabelled[0].place)
    return reader.nodes.statements()


def _without_comments(text: str) -> str:
    """Turn comments into spaces, so that every place in the text stays where it is."""
    if "/" not in text:
        return text
    return _COMMENT.sub(lambda found: " " * len(found[1]) if found[1] else found[0], text)


def _explain(place: Place, found: str, expected: Collection[str]) -> str:
    """Return the message for a syntax error, which shows the rest of the faulty line."""
    line = place.source.text[place.offset : place.offset + 30].partition("\n")[0].rstrip()
    message = f"this is not valid DSC: {mismatch(found and line, expected, _WORDING)}"
    word = re.split(r"\W", line)[0].lower()
    if "_NODE" in expected and (guess := nearest(word, ["node", "probability"])):
        return f"{message} Did you mean {guess}?"
    return message


class _Reader:
    """A reader with a method for each kind of block, which collects the results in `nodes`."""

    def __init__(self, source: Source) -> None:
        self.source, self.nodes = source, Nodes()
        self.unlabelled: list[Word] = []  # the variables whose rows are all labelled 0

    def place(self, token: Token, within: int = 0) -> Place:
        return Place(self.source, (token.start_pos or 0) + within)

    def words(self, token: Token, pattern: re.Pattern[str]) -> list[Word]:
        """Return the names that the pattern finds between the token's brackets."""
        start = len(re.split(r"[(\[{]", token, maxsplit=1)[0]) + 1
        return [
            Word(unquoted(found[0].strip()), self.place(token, found.start()))
            for found in pattern.finditer(token, start, len(token) - 1)
        ]

    def node(self, written: Token, *attributes: Any) -> None:
        """Declare the node of a `node` block, and note its position."""
        name = Word(unquoted(written.strip()), self.place(written))
        types = [part.children for part in attributes if not isinstance(part, Token)]
        if len(types) != 1:
            message = f"{quote(name.text)} needs one type, and has {len(types)}"
            raise Error(f'{message}. Write type : discrete [2] = {{ "yes", "no" }};', name.place)
        [(heading, count, listed)] = types
        if (kind := re.split(r"\W", heading)[-1]).lower() != "discrete":
            self.nodes.unsupported(name, kind)
            return
        self.nodes.declare(name, self.states(name, count, listed))
        for position in (part for part in attributes if isinstance(part, Token)):
            self.nodes.place(name.text, coordinates(position[:-1].partition("(")[2]))

    def states(self, name: Word, count: Token | None, listed: Token | None) -> list[Word]:
        """Return a node's states. If all their names are empty, they are numbered from 0."""
        if listed is None:
            raise Error(f'{quote(name.text)} lists no states, as in {{ "yes", "no" }}.', name.place)
        states = self.words(listed, _WORD)
        if count is not None and (announced := int(count[1:-1])) != len(states):
            message = f"{quote(name.text)} announces {plural(announced, 'state')}"
            raise Error(f"{message} but lists {len(states)}.", self.place(count))
        if any(state.text for state in states):
            return states
        return [Word(str(number), state.place) for number, state in enumerate(states)]

    def probability(self, scope: Token, *entries: Token) -> None:
        """Add the table of a `probability` block. One with no rows is unknown."""
        words = self.words(scope, _NAME)
        if not words or words[0].text == "|" or (len(words) > 1 and words[1].text != "|"):
            raise Error("a table is for one variable: probability (C | A, B).", self.place(scope))
        child, parents = words[0], words[2:]
        for entry in entries:
            if entry.type == "FUNCTION":
                message = f"the rows of {quote(child.text)} are implied by a function"
                mend = "such as noisy-MAX, which pgm does not read in DSC. List them all."
                raise Error(f"{message} {mend}", self.place(entry))
        body: list[Row] | Whole | None = None
        if entries:
            [rows] = entries  # Rows that follow one another are one token.
            body = self.whole_table(rows, child, parents) or list(self.rows(rows, parents))
        self.nodes.table(child, parents, body)

    def whole_table(self, token: Token, child: Word, parents: Sequence[Word]) -> Whole | None:
        """Read all the rows at once, which is quicker than reading them one by one.

        Return None unless they are complete, well-formed and labelled as in (0, 1).
        """
        *shape, size = self.nodes.sizes([*parents, child])
        rows = list(_ROW.finditer(token))
        if len(rows) != math.prod(shape) or any(row[2] for row in rows):
            return None
        labels = [(row[1] or "").replace(" ", "") for row in rows]
        # GeNIe labels every row (0, 0), and bnlearn reads those in order too.
        is_unlabelled = len(rows) > 1 and all(label and not label.strip("0,") for label in labels)
        written = dict(zip(labels, itertools.count()))
        cases = map(",".join, itertools.product(*(map(str, range(n)) for n in shape)))
        # Large tables repeat their rows, so each different one is read only once.
        distinct: dict[str, int] = {}
        layout = [distinct.setdefault(row[3], len(distinct)) for row in rows]
        try:
            order = range(len(rows)) if is_unlabelled else [written[case] for case in cases]
            # A -1 marks the end of each row. If a row has the wrong length, either the reshaping
            # fails or a mark lands among the probabilities.
            numbers = read_floats(" -1 ".join([*distinct, ""]), None)
            numbers = numbers.reshape(len(distinct), size + 1)[:, :-1]
        except (KeyError, ValueError, Error):
            return None
        if numbers.min(initial=0) < 0:
            return None
        if is_unlabelled:
            self.unlabelled.append(child)
        numbers = numbers.take([layout[row] for row in order], axis=0).ravel()
        return Whole(numbers, self.place(token), row_ends=np.array([rows[r].end() for r in order]))

    def rows(self, token: Token, parents: Sequence[Word]) -> Iterator[Row]:
        """Yield the rows one by one, labelled by the names of the states."""
        for row in _ROW.finditer(token):
            place = self.place(token, row.start())
            labels = _WORD.findall(row[1] or "")
            if len(labels) == len(parents):  # Otherwise the builder reports the row.
                labels = [self.state(*pair, place) for pair in zip(parents, labels, strict=True)]
            yield Row(None if row[2] else labels, read_floats(row[3], place).tolist(), place)

    def state(self, parent: Word, label: str, place: Place) -> str:
        """Return the state that a label stands for. A bare numeral is always a state's number."""
        if not re.fullmatch(r"[-+]?[0-9]{1,18}", label):
            return unquoted(label)
        states = self.nodes.states[parent.text]
        if not 0 <= int(label) < len(states):
            message = f"{quote(parent.text)} has no state number {label}"
            raise Error(f"{message}: its states are numbered from 0 to {len(states) - 1}.", place)
        return states[int(label)].text
