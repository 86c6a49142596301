"""Read and write BIF, the Bayesian Interchange Format.

Fabio Cozman describes it in "The Interchange Format for Bayesian Networks".
"""

import itertools
import math
import re
from collections.abc import Collection, Iterator, Sequence

import numpy as np
from lark import Token

from pgm.formats.nodes import Nodes
from pgm.language.names import quote, quote_state
from pgm.language.numbers import read_floats
from pgm.language.reading.parse import load_grammar, mismatch, run_parser
from pgm.language.syntax import Row, Statement, Whole, Word
from pgm.networks.network import Network
from pgm.text.errors import Error, Place, Source, listing, nearest, plural, warn
from pgm_solvers.ir.arithmetic import Array

_COMMENT = re.compile(r'"[^"]*"|(//[^\n]*|/\*(?s:.*?)(?:\*/|\Z))')
_ROW = re.compile(r'\((?:[^";]++|"[^"]*")*+;')

# A list is split at commas and spaces alike. If that makes too many names, it is split at commas
# alone, as bnlearn and pgmpy have it. The comma in a range such as (0, 5] then splits nothing.
_STATE = re.compile(r'"([^"]*)"|([^\s,]+)')
_SPACED_STATE = re.compile(r'"([^"]*)"|((?!\s)(?:[(\[][^,()\[\]]*+,[^,()\[\]]*+[)\]]|[^,"])++)')
_NAME = re.compile(r'"([^"]*)"|([^\s,()|]+)')
_SPACED_NAME = re.compile(r'"([^"]*)"|([^\s,()|"][^,()|"]*)')

_BLOCKS = ("network", "variable", "probability")
_KEYWORDS = frozenset([*_BLOCKS, "property", "type", "discrete", "table", "default"])
_PORTABLE_NAME = re.compile(r"(?![0-9]+(?:[eE]|$))[A-Za-z0-9_]+")
"""A variable's name that pyAgrum, pgmpy and bnlearn all read, unless it is a keyword."""
_PORTABLE_STATE = re.compile(r"[-+]?[0-9]+|(?:[A-Za-z_]|[0-9]+[A-DF-Za-df-z_])[A-Za-z0-9_.?%-]*")
"""The same for a state."""

_WORDING = {
    "STATES": "the states in braces",
    "SCOPE": "the variables in brackets",
    "ROWS": "a row that ends in ';'",
    "TYPE": "'type discrete [N]'",
    "LBRACE": "'{'",
    "RBRACE": "'}'",
    "VARIABLE": "'variable'",
    "_PROBABILITY": "'probability'",
}


def read(source: Source) -> list[Statement]:
    """Read all the variables of a BIF file, and then its tables."""
    blocks = run_parser(load_grammar("bif"), source, _explain).children
    reader = _Reader(source)
    for kind in ("variable", "probability"):
        for block in blocks:
            if block.data == kind:
                getattr(reader, kind)(*map(_without_comments, block.children))
        reader.nodes.refuse_unsupported()
    if reader.blank:
        names = listing([quote(name.text) for name in reader.blank], most=5)
        message = f"a table of nothing but -1 is taken as unknown, which holds for {names}."
        warn(message, reader.blank[0].place)
    return reader.nodes.statements()


def _explain(place: Place, found: str, expected: Collection[str]) -> str:
    """Return the message for a syntax error. A stray brace most likely follows a misspelt word."""
    if "VARIABLE" not in expected or not found.startswith("{"):
        return f"this is not valid BIF: {mismatch(found, expected, _WORDING)}"
    before = place.source.text[max(place.offset - 200, 0) : place.offset]
    heading = re.split(r"[\n;}]", before.rstrip())[-1]
    word = next(iter(re.findall(r"\w+", heading)), "")
    guess = None if word.lower() in _BLOCKS else nearest(word, _BLOCKS)
    mend = f" Did you mean {guess}, not {word}?" if guess else ""
    headings = "`network NAME`, `variable NAME` or `probability (…)`"
    return f"this is not valid BIF: a block begins with {headings}.{mend}"


def _without_comments(token: Token) -> Token:
    """Turn the token's comments into spaces, so that every place in it stays where it is."""
    if "/" not in token:
        return token
    text = _COMMENT.sub(lambda found: " " * len(found[1]) if found[1] else found[0], token)
    return token.update(value=text)


def _text(found: re.Match[str]) -> str:
    """Return a quoted name as it is, or a bare one with single spaces between its words."""
    quoted, bare = found.groups()
    return quoted if bare is None else " ".join(bare.split())


def _numbers(text: str, place: Place) -> Array:
    """Read a run of numbers. aGrUM allows bars between them as well as commas."""
    return read_floats(text.replace("|", " "), place)


def _is_blank(body: list[Row] | Whole) -> bool:
    """Return whether every number is -1, which is how exercises in learning leave a table open."""
    if isinstance(body, Whole):
        return bool(body.numbers.size and body.numbers[0] == -1 and (body.numbers == -1).all())
    return all(isinstance(row.value, list) and set(row.value) == {-1} for row in body)


class _Reader:
    """A reader with a method for each kind of block, which collects the results in `nodes`."""

    def __init__(self, source: Source) -> None:
        self.source, self.nodes = source, Nodes()
        self.blank: list[Word] = []  # the variables whose tables are left open with -1
        self.has_spaced_names = False  # whether a variable's name has spaces but no quotes

    def place(self, token: Token, within: int = 0) -> Place:
        return Place(self.source, (token.start_pos or 0) + within)

    def words(self, token: Token, pattern: re.Pattern[str], end: int) -> list[Word]:
        """Return the names that the pattern finds between the token's first bracket and `end`."""
        found, start = pattern.finditer(token, 1, end), token.start_pos or 0
        return [Word(_text(word), Place(self.source, start + word.start())) for word in found]

    def variable(self, heading: Token, type_: Token, listed: Token) -> None:
        """Declare the node of a `variable` block."""
        written = heading[len("variable") : -1].strip()
        text = written.strip('"') if written.startswith('"') else " ".join(written.split())
        self.has_spaced_names |= " " in text and not written.startswith('"')
        name = Word(text, self.place(heading, heading.index(written, len("variable"))))
        _, kind, *count = re.findall(r"\w+", type_)
        if kind.lower() != "discrete":
            self.nodes.unsupported(name, kind)
            return
        announced, end = int(count[0]) if count else None, listed.rfind("}")
        states = self.words(listed, _STATE, end)
        if len(states) != announced and ("," in listed or announced == 1):
            states = self.words(listed, _SPACED_STATE, end)
        if announced not in (None, len(states)):
            message = f"{quote(name.text)} announces {plural(int(count[0]), 'state')}"
            raise Error(f"{message} but lists {len(states)}.", self.place(type_))
        self.nodes.declare(name, states)

    def scope(self, token: Token) -> list[Word]:
        """Return the child and then the parents that a `probability` block names."""
        if not (words := self.words(token, _NAME, len(token))):
            raise Error("this table names no variable.", self.place(token))
        if self.has_spaced_names:
            spaced = self.words(token, _SPACED_NAME, len(token))
            if "|" in token or all(word.text in self.nodes.states for word in spaced):
                words = spaced
        bars = (found.start() for found in re.finditer(r'"[^"]*"|\|', token) if found[0] == "|")
        second = words[1].place if len(words) > 1 else None
        if second and second.offset < self.place(token, next(bars, 0)).offset:
            raise Error("a table is for one variable: probability (C | A, B).", second)
        return words

    def probability(self, scope: Token, *entries: Token) -> None:
        """Add the table of a `probability` block."""
        child, *parents = words = self.scope(scope)
        kinds = [entry.type for entry in entries]
        if "FUNCTION" in kinds:
            message = f"the rows of {quote(child.text)} are implied by a function such as noisy-MAX"
            place = self.place(entries[kinds.index("FUNCTION")])
            raise Error(f"{message}, which BIF does not define. List them all.", place)
        body: list[Row] | Whole | None = None
        if kinds == ["TABLE"]:
            place = self.place(entries[0])
            body = Whole(_numbers(entries[0][5:-1], place), place, child_slowest=True)
        elif "TABLE" in kinds:
            raise Error(f"{quote(child.text)} has a table and more rows besides.", child.place)
        elif kinds == ["ROWS"]:
            body = self.whole_table(entries[0], words)
        if body is None and (rows := list(self.rows(entries, parents))):
            body = rows
        if body is not None and _is_blank(body):
            self.blank.append(child)
            body = None
        self.nodes.table(child, parents, body)

    def whole_table(self, token: Token, scope: Sequence[Word]) -> Whole | None:
        """Read all the rows at once, which is quicker than reading them one by one.

        Return None unless they are complete, well-formed and labelled as in (a, b).
        """
        size, *shape = (len(self.nodes.states.get(word.text, ())) for word in scope)
        texts = token.split(";")[:-1]
        if '"' in token or len(texts) != math.prod(shape) or token.count(")") != len(texts):
            return None
        parts = token.replace(")", ";").split(";")
        states = ([state.text for state in self.nodes.states[word.text]] for word in scope[1:])
        written = dict(zip(map(str.strip, parts[:-1:2]), itertools.count()))
        # Large tables repeat their rows, so each different one is read only once.
        distinct: dict[str, int] = {}
        layout = [distinct.setdefault(text, len(distinct)) for text in parts[1::2]]
        try:
            order = [written["(" + label] for label in map(", ".join, itertools.product(*states))]
            # A -1 marks the end of each row. If a row has the wrong length, either the reshaping
            # fails or a mark lands among the probabilities.
            numbers = read_floats(" -1 ".join([*distinct, ""]), None)
            numbers = numbers.reshape(len(distinct), size + 1)[:, :-1]
        except (KeyError, ValueError, Error):
            return None
        if len({*order}) != len(texts) or numbers.min(initial=0) < 0:
            return None
        ends = list(itertools.accumulate(map(len, texts)))
        numbers = numbers.take([layout[row] for row in order], axis=0).ravel()
        return Whole(numbers, self.place(token), row_ends=np.array([ends[r] + r for r in order]))

    def rows(self, entries: Sequence[Token], parents: Sequence[Word]) -> Iterator[Row]:
        """Yield the labelled and default rows one by one."""
        known = [{state.text for state in self.nodes.states.get(p.text, ())} for p in parents]
        for entry in entries:
            if entry.type == "DEFAULT":
                place = self.place(entry)
                yield Row(None, _numbers(entry[7:-1], place).tolist(), place)
                continue
            for row in _ROW.finditer(entry):
                labels, _, numbers = row[0][1:-1].rpartition(")")
                place = self.place(entry, row.start())
                yield Row(_labels(labels, known), _numbers(numbers, place).tolist(), place)


def _labels(text: str, known: Sequence[Collection[str]]) -> Sequence[str | None]:
    """Return a row's labels, given each parent's states. aGrUM's `*`, for any state, is None."""
    labels = [bare or quoted for quoted, bare in _STATE.findall(text)]
    if len(labels) > len(known):
        labels = list(map(_text, _SPACED_STATE.finditer(text)))
    if "*" not in labels or len(labels) != len(known):
        return labels
    pairs = zip(labels, known, strict=True)
    return [None if label == "*" and label not in states else label for label, states in pairs]


def write(network: Network) -> Iterator[str]:
    """Yield the text of a BIF file, in pieces."""
    from pgm.formats.exporting import plain_tables, require_bayesian, require_names, rows_of

    require_bayesian(network, "BIF")
    require_names(network, "BIF", _can_be_quoted, _can_be_quoted)
    tables = plain_tables(network, "BIF")
    _warn_of_names(network)
    names = list(map(_word, network.variables.names))
    states = [list(map(_word, domain.names)) for domain in network.variables.domains]
    yield "network unknown {\n}\n"
    for name, domain in zip(names, states, strict=True):
        listed = ", ".join(domain)
        yield f"variable {name} {{\n  type discrete [ {len(domain)} ] {{ {listed} }};\n}}\n"
    for (*parents, child), values in tables:
        given = " | " + ", ".join(names[parent] for parent in parents) if parents else ""
        yield f"probability ( {names[child]}{given} ) {{\n"
        if values is not None:
            labels = (
                f"({', '.join(row)})" for row in itertools.product(*(states[v] for v in parents))
            )
            rows = zip(labels if parents else ["table"], rows_of(values, ", "), strict=True)
            yield "".join(f"  {label} {numbers};\n" for label, numbers in rows)
        yield "}\n"


def _warn_of_names(network: Network) -> None:
    """Warn of the names that pgm reads back, but other tools do not."""
    variables = network.variables
    states = dict.fromkeys(state for domain in variables.domains for state in domain.names)
    parts = []
    for noun, names, portable, shown in (
        ("variable", variables.names, _PORTABLE_NAME, quote),
        ("state", states, _PORTABLE_STATE, quote_state),
    ):
        if odd := [
            shown(name) for name in names if name in _KEYWORDS or not portable.fullmatch(name)
        ]:
            parts.append(f"the {noun}{'s' if len(odd) > 1 else ''} {listing(odd)}")
    if parts:
        warn(
            f"other tools, such as pyAgrum and bnlearn, may not read {', or '.join(parts)}. The "
            "names are kept. For those tools, use ASCII letters, digits and _, and no word of BIF."
        )


def _can_be_quoted(name: str) -> bool:
    return '"' not in name


def _word(name: str) -> str:
    """Return the name as BIF needs it: bare if that is safe, and otherwise in quotes."""
    is_bare = re.fullmatch(r"(?:[\w<>=+.?%-]|/(?!/))+", name)
    return name if is_bare else f'"{name}"'
