"""Make the nodes and edges of a scene, dressed as the model's `style` statements ask."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import combinations
from typing import Literal, NamedTuple

from pgm.drawing.scenes.appearance import PAINTS
from pgm.drawing.scenes.content import Content, Face, Formula, Row, Text, content_of, stack
from pgm.drawing.scenes.scene import Edge, Emphasis, Node
from pgm.drawing.scenes.themes import BODY, NAME, SMALL, THEMES
from pgm.language.maths import as_text, filled_in
from pgm.language.names import family_of
from pgm.language.styles import Label, Maths, NodeStyle, colour_of
from pgm.networks.network import Network
from pgm_solvers.ir.factors import AnyFactor

_MAX_IN_A_CIRCLE = 10
"""The most characters of a formula that fits in a circle, with two for its subscript's brackets."""


class SquareStyle(NamedTuple):
    """How a factor's square shows the styles of the links that it stands for."""

    label: Content | None
    edge_labels: Mapping[int, Content]
    dashed: Collection[int]
    """The variables whose edges to the square are dashed."""


class Dresser:
    """A maker of the nodes of some variables. These are circles if all of their labels are short.

    `counters` has the variables that stand for a whole plate of others, each with its subscript.
    """

    def __init__(
        self, network: Network, shown: Iterable[int], counters: Mapping[int, str] = {}
    ) -> None:
        self.names, self.looks, self.counters = network.variables.names, network.looks, counters
        self.factors, self.latent = network.graph.factors, network.latent
        self.decisions, self.utilities = set(network.decisions), network.utilities
        named = [variable for variable in shown if variable < len(self.names)]
        shaped = (self.style(v).shape or self._shape_of_role(v) or self._is_short(v) for v in named)
        self.is_round = all(shaped)
        pieces = (piece for v in named for piece in (self.style(v).label or Label(())).pieces)
        self.has_formulas = any(isinstance(piece, Maths) for piece in pieces)

    def style(self, variable: int) -> NodeStyle:
        return self.looks.nodes.get(self.names[variable], NodeStyle())

    def _shape_of_role(self, variable: int) -> Literal["square", "diamond"] | None:
        """Return the shape of a decision or a utility, as Howard and Matheson (1984) drew them."""
        if variable in self.decisions:
            return "square"
        return "diamond" if variable in self.utilities else None

    def name(self, variable: int) -> str:
        """Return the variable's name, or that of its family if it stands for a plate."""
        name = self.names[variable]
        return family_of(name)[0] if variable in self.counters else name

    def called(self, variable: int) -> str | Label:
        """Return the variable's label, or its name if it has none or an empty one."""
        label = self.style(variable).label
        return self._label(variable, label) if label and label.pieces else self.name(variable)

    def _is_short(self, variable: int) -> bool:
        """Return whether the variable is shown by something like x, X[3] or a small formula."""
        if (label := self.style(variable).label) is None:
            family, indices = family_of(self.names[variable])
            return len(family) == 1 and len(",".join(map(str, indices))) <= 5
        lengths = (
            len(as_text(piece)) if isinstance(piece, Maths) else 4 * len(piece)
            for piece in label.pieces
        )
        return sum(lengths) <= _MAX_IN_A_CIRCLE

    def _label(self, variable: int, label: Label) -> Label:
        """Return a label for one pass of its loops, or as it was written if it is for a plate."""
        if variable not in self.counters:
            return filled_in(label)
        generic = self.counters[variable].split(",")
        unrolled = tuple(counter for counter in label.counters if str(counter[1]) in generic)
        unrolled = tuple(counter for counter in unrolled if counter[0] not in generic)
        return filled_in(label._replace(counters=unrolled))

    def title(self, variable: int, ink: str, face: Face) -> Content | None:
        """Return the variable's label, or else its name."""
        if (label := self.style(variable).label) is not None:
            return content_of(self._label(variable, label), NAME, ink, face)
        family, indices = family_of(self.names[variable])
        subscript = self.counters.get(variable, ",".join(map(str, indices)))
        is_simple = re.fullmatch("[A-Za-z]_[-,A-Za-z0-9]*", f"{family}_{subscript}")
        if self.is_round and self.has_formulas and is_simple:  # It is set as its neighbours are.
            return Formula(Maths(f"{family}_{{{subscript}}}" if subscript else family), NAME, ink)
        return Text(self.name(variable), NAME, ink, face, self.counters.get(variable, ""))

    def variable(self, variable: int, emphasis: Emphasis) -> Node:
        """Return a node that shows only what the variable is called."""
        style, node = self.style(variable), self._bare(variable, emphasis)
        shape = (
            style.shape or self._shape_of_role(variable) or ("circle" if self.is_round else "box")
        )
        face: Face = "italic" if self.is_round and self._is_short(variable) else "bold"
        if shape == "dot":  # Its label goes beside it.
            title = self.title(variable, "ink", face)
            note = Row((title, node.note), gap=6) if title and node.note else title or node.note
            return node._replace(shape=shape, note=note)
        ink = ink_on(node.fill) if node.fill else PAINTS[emphasis].text
        return node._replace(shape=shape, content=self.title(variable, ink, face))

    def card(
        self, variable: int, emphasis: Emphasis, parts: Sequence[Content], remark: str | None
    ) -> Node:
        """Return a node with a table or bars. With a `remark`, even an empty one, it is headed."""
        node = self._bare(variable, emphasis)
        title = self.title(variable, ink_on(node.fill) if node.fill else "ink", "bold")
        if title and remark is not None:
            title = Row((title, Text(remark, SMALL, "secondary", "italic")), 10, "spread")
        card = node._replace(kind="card", content=stack(title, *parts, gap=4))
        return card._replace(shape="square") if node.is_decision else card

    def _bare(self, variable: int, emphasis: Emphasis) -> Node:
        """Return a node with no content. A colour that means something comes before a fill."""
        style = self.style(variable)
        note = style.note and content_of(self._label(variable, style.note), BODY, "secondary")
        is_free = emphasis == "plain" or (emphasis == "observed" and style.observed)
        return Node(
            "variable",
            emphasis=emphasis,
            name=self.name(variable),
            note=note,
            fill=colour_of(style.fill) if style.fill and is_free else None,
            dashed=variable in self.latent if style.dashed is None else style.dashed,
            is_decision=variable in self.decisions,
        )

    def edge(self, edge: Edge, tail: int, head: int) -> Edge:
        """Return the edge between two variables, with the style that the model gives it."""
        is_dashed = tail in self.latent or head in self.decisions
        edge = edge._replace(dashed=edge.directed and is_dashed)
        if not self.looks.arcs or max(tail, head) >= len(self.names):
            return edge
        style = self.looks.arc(self.names[tail], self.names[head])
        label = style.label and self._label(head if head in self.counters else tail, style.label)
        content = label and content_of(label, BODY, "accent")
        dashed = edge.dashed if style.dashed is None else style.dashed
        return edge._replace(label=content, dashed=dashed, bend=style.bend)

    def square(self, factor: AnyFactor) -> SquareStyle:
        """Return the style of a factor's square.

        Where several arcs meet in it, each keeps its style on the edge from its parent.
        """
        has_several_arcs = factor.child is not None and len(factor.scope) > 2
        labels, edge_labels, dashed = [], {}, set()
        for tail, head in self._links_of(factor) if self.looks.arcs else ():
            styled = self.edge(Edge("", "", False), tail, head)
            if styled.dashed:
                dashed.update([tail] if has_several_arcs else [tail, head])
            if styled.label and has_several_arcs:
                edge_labels[tail] = styled.label
            elif styled.label and styled.label not in labels:
                labels.append(styled.label)
        label = Row(tuple(labels), gap=6) if len(labels) > 1 else next(iter(labels), None)
        return SquareStyle(label, edge_labels, dashed)

    def _links_of(self, factor: AnyFactor) -> Iterator[tuple[int, int]]:
        """Yield the links that a factor stands for. A large one yields to an arc or a pair."""
        if factor.child is not None:
            yield from ((parent, factor.child) for parent in factor.scope[:-1])
            return
        for one, other in combinations(factor.scope, 2):
            if len(factor.scope) == 2 or frozenset((one, other)) not in self._direct_links:
                yield one, other

    @cached_property
    def _direct_links(self) -> set[frozenset[int]]:
        """The pairs of variables that have an arc, or a factor to themselves."""
        direct = (f for f in self.factors if f.child is not None or len(f.scope) == 2)
        return {frozenset(link) for factor in direct for link in self._links_of(factor)}


def factor_node(symbol: str, emphasis: Emphasis = "plain") -> Node:
    """Return a factor's square, which is small if it has no symbol."""
    content = Text(symbol, BODY + 2, "page", "bold") if symbol else None
    return Node("factor", content, emphasis, "square", symbol)


def ink_on(fill: str) -> str:
    """Return a dark ink for a light fill, and a light one for a dark fill."""
    red, green, blue = bytes.fromhex(fill[1:])
    is_light = 0.299 * red + 0.587 * green + 0.114 * blue > 128  # the luma of ITU-R BT.601
    return THEMES["light"].ink if is_light else THEMES["light"].page
