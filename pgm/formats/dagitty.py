"""Read and write the text of dagitty (Textor and others, 2016): a graph, its marks and places."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
from lark import Token

from pgm.formats.exporting import require_names, require_variables
from pgm.formats.nodes import coordinates
from pgm.language.names import quote
from pgm.language.reading.parse import parse_format
from pgm.language.reading.terms import MAX_NESTING, MAX_UNROLLED
from pgm.language.reading.trees import Node, first_token, kind, parts
from pgm.language.styles import MAX_COORDINATE, Cell, Mark, NodeStyle
from pgm.language.syntax import (
    Arc,
    Bidirected,
    Conditional,
    Declaration,
    NodeLook,
    Role,
    Statement,
    Word,
)
from pgm.networks.network import Network
from pgm.text.errors import Error, Place, Source, TooLarge, listing, nearest, warn

_WORDING = {"ID": "a name", "LBRACE": "'{'", "RBRACE": "'}'", "RSQB": "']'", "EDGE": "an arrow"}
_MARKS: dict[str, Mark] = {
    **dict.fromkeys(["exposure", "source", "e"], "exposure"),
    **dict.fromkeys(["outcome", "target", "o"], "outcome"),
    **dict.fromkeys(["adjusted", "a"], "adjusted"),
}
_LATENT, _SELECTED = ("latent", "l", "unobserved", "u"), ("selected", "s")


def read(source: Source) -> list[Statement]:
    """Return the statements of a graph of the type dag."""
    *heading, body = parts(parse_format(source, "dagitty", ("dagitty",), _WORDING))
    reader = _Reader(source)
    graph_type = next((word for word in heading if str(word).lower() != "strict"), heading[0])
    if str(graph_type).lower() not in ("dag", "digraph"):
        message = f"this graph is of the type {graph_type}, and only a dag can be read."
        raise Error(message, reader.place(graph_type))
    reader.group(body, depth=0)
    return list(reader.statements())


class _Reader:
    """The nodes and edges that have been met so far."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.nodes: dict[str, Word] = {}
        self.edges: list[Arc | Bidirected] = []
        self.latent: dict[str, Word] = {}
        self.marks: dict[str, Mark] = {}
        self.places: dict[str, Cell] = {}

    def place(self, node: Node) -> Place:
        return Place(self.source, first_token(node).start_pos or 0)

    def group(self, group: Node, depth: int) -> list[Word]:
        """Read the statements in braces, and return all the nodes that they name."""
        if depth > MAX_NESTING:
            raise TooLarge(f"braces may be nested at most {MAX_NESTING} deep.")
        named: dict[str, Word] = {}
        for statement in (parts(each) for each in parts(group) if kind(each) == "statement"):
            attributes = parts(statement.pop()) if kind(statement[-1]) == "attributes" else []
            if len(statement) == 1 and statement[0] == "graph":  # These are the graph's own.
                continue
            ends = [self._nodes(end, depth) for end in statement[::2]]
            for arrow, (left, right) in zip(statement[1::2], itertools.pairwise(ends), strict=True):
                self._join(left, arrow, right)
            if len(ends) == 1:
                for name, attribute in itertools.product(ends[0], attributes):
                    self._note(name, *parts(attribute))
            named |= {name.text: name for end in ends for name in end}
        return list(named.values())

    def _nodes(self, end: Node, depth: int) -> list[Word]:
        if not isinstance(end, Token):
            return self.group(end, depth + 1)
        if not (name := Word(_text(end), self.place(end))).text:
            raise Error("a name cannot be empty.", name.place)
        self.nodes.setdefault(name.text, name)
        return [name]

    def _join(self, left: list[Word], arrow: Node, right: list[Word]) -> None:
        if arrow not in ("->", "<-", "<->"):
            message = f"the edge {arrow} leaves a direction open. Write ->, <- or <->."
            raise Error(message, self.place(arrow))
        if len(self.edges) + len(left) * len(right) > MAX_UNROLLED:
            raise TooLarge(f"a graph may have at most {MAX_UNROLLED:,} edges.", self.place(arrow))
        for one, other in itertools.product(left, right):
            ends = (other, one) if arrow == "<-" else (one, other)
            self.edges.append(Bidirected(*ends) if arrow == "<->" else Arc(*ends))

    def _note(self, name: Word, key: Node, value: "Node | None" = None) -> None:
        """Take in one attribute of a node. Those that bear on no answer are passed over."""
        word, place = _text(key), self.place(key)
        if word in _LATENT:
            self.latent[name.text] = name
        elif word in _MARKS:
            if (earlier := self.marks.setdefault(name.text, _MARKS[word])) != _MARKS[word]:
                raise Error(f"{quote(name.text)} is both {earlier} and {_MARKS[word]}.", place)
        elif word in _SELECTED:
            warn(
                f"{quote(name.text)} is marked as selected, which pgm does not model. Every answer "
                "takes the data for a sample of everyone.",
                place,
            )
        elif word == "pos" and value is not None:
            point = coordinates(_text(value))
            if len(point) == 2 and max(map(abs, point)) <= MAX_COORDINATE:
                self.places[name.text] = point[0] + 0.0, point[1] + 0.0
        elif value is None:
            guess = nearest(word, ["latent", "unobserved", "exposure", "outcome", "adjusted"])
            if guess:
                raise Error(f"a node has no mark {word}. Did you mean {guess}?", place)
            warn(f"the mark {word} of {quote(name.text)} is not known, and is left out.", place)

    def statements(self) -> Iterator[Statement]:
        yield from (Declaration(name, None) for name in self.nodes.values())
        yield from self.edges
        joined = {end.text for edge in self.edges for end in edge}
        yield from (
            Conditional(w, [], None) for name, w in self.nodes.items() if name not in joined
        )
        yield from (Role(name, "latent") for name in self.latent.values())
        holders = Counter(self.places.values())
        for name, word in self.nodes.items():
            at = self.places.get(name)
            style = NodeStyle(at=at if at and holders[at] == 1 else None, mark=self.marks.get(name))
            if style != NodeStyle():
                yield NodeLook(word, style)


def _text(token: Node) -> str:
    """Return a name or a value without its quotes. A backslash hides a quote or a line break."""
    if not (text := str(token)).startswith('"'):
        return text
    return re.sub(r'\\(?:(")|\n)', lambda found: found[1] or "", text[1:-1])


def write(network: Network) -> Iterator[str]:
    """Yield the graph as dagitty writes it. Its text has no states and no tables."""
    if not network.is_bayesian:
        raise Error("dagitty holds only arcs, and no link, factor or constraint. Save this as .bn.")
    require_variables(network, "dagitty")
    require_names(network, "dagitty", lambda name: name != "graph" and "\\" not in name, bool)
    _warn_of_losses(network)
    names = [_written(name) for name in network.variables.names]
    yield "dag {\n"
    for variable, name in enumerate(network.variables.names):
        style = network.looks.nodes.get(name, NodeStyle())
        attributes = [style.mark, "latent" if variable in network.latent else None]
        if style.at:  # dagitty reads no exponents.
            point = (np.format_float_positional(number, min_digits=3) for number in style.at)
            attributes.append(f'pos="{",".join(point)}"')
        listed = ",".join(filter(None, attributes))
        yield f"{names[variable]} [{listed}]\n" if listed else f"{names[variable]}\n"
    for child, name in enumerate(names):
        yield from (f"{names[parent]} -> {name}\n" for parent in network.parents(child))
    yield from (f"{names[one]} <-> {names[other]}\n" for one, other in network.bidirected)
    yield "}\n"


def _written(name: str) -> str:
    return (
        name if re.fullmatch(r"[0-9A-Za-z_.]+", name) else '"{}"'.format(name.replace('"', '\\"'))
    )


def _warn_of_losses(network: Network) -> None:
    styles = network.looks.nodes.values()
    has_styles = any(style != NodeStyle(at=style.at, mark=style.mark) for style in styles)
    losses = {
        "tables": len(network.unknown) < len(network.cpds),
        "states": len(network.open) < len(network.variables),
        "styles": has_styles or network.looks.arcs,
    }
    if lost := [what for what, is_lost in losses.items() if is_lost]:
        warn(f"dagitty holds only a graph, so the {listing(lost)} are left out. .bn keeps them.")
