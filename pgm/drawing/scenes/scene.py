"""What a picture shows, as plain data, before anything has a size or a place on the page."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pgm.drawing.scenes.content import Content
from pgm.language.styles import Cell, Shape, Side
from pgm.text.errors import TooLarge

MAX_NODES, MAX_EDGES = 2500, 5000

Kind = Literal["variable", "card", "factor", "table", "dots", "clique", "separator"]
"""What a node is.

A card is a variable with its numbers, and a table a factor with its own. Dots stand for the passes
of a loop that are left out. Cliques and separators are the sets of variables of a junction tree.
"""

Emphasis = Literal["plain", "observed", "set", "asked", "focus", "active", "faint", "gone"]
"""The part that a node plays in a picture, which decides how it looks."""

Stroke = Literal[
    "plain", "faint", "active", "opening", "blocked", "cut", "married", "assumed", "causal",
    "needed", "fill-in", "collect", "distribute",
]  # fmt: skip
"""The part that an edge plays in a picture, which decides how it looks."""


class Node(NamedTuple):
    """A node of a scene."""

    kind: Kind
    content: Content | None = None
    emphasis: Emphasis = "plain"
    shape: Shape | Literal["square"] = "box"
    name: str = ""  # that of its variable, its family or its factor
    note: Content | None = None
    fill: str | None = None
    dashed: bool = False
    anchor: str | None = None  # the node whose place it takes, in a later frame
    follows: str | None = None  # for dots, the node from which they lead on
    is_decision: bool = False
    is_root: bool = False

    @property
    def is_factor(self) -> bool:
        return self.kind in ("factor", "table")


class Edge(NamedTuple):
    """An edge of a scene, between the nodes with these ids."""

    tail: str
    head: str
    directed: bool
    stroke: Stroke = "plain"
    label: Content | None = None
    dashed: bool = False
    bend: Side | None = None
    strength: float | None = None  # from 0 to 1, which its thickness shows
    bidirected: bool = False  # whether it has an arrowhead at its tail too, and so is always bent

    @property
    def shapes_layout(self) -> bool:
        """Whether it helps to place the nodes. Any other goes round them once they have places."""
        return not self.bidirected and self.stroke not in ("needed", "fill-in")


class Arrow(NamedTuple):
    """A message of a junction tree, which is drawn beside the node of its separator."""

    separator: str
    clique: str  # the one on the side away from the root
    is_outward: bool  # whether it goes to that clique
    stroke: Stroke
    label: Content

    @property
    def edge(self) -> Edge:
        """An edge that looks like it, between the two unseen points at its ends."""
        key = f"{self.separator}_{'out' if self.is_outward else 'in'}"
        return Edge(f"{key}_tail", f"{key}_head", True, self.stroke)


class Plate(NamedTuple):
    """A box around the nodes that are repeated for each value of an index."""

    counter: str
    members: frozenset[str]
    label: Content | None


@dataclass
class Scene:
    """A graph, and what surrounds it on one page.

    The badge goes at the top right, the panel beside the graph, and the footer under it. The legend
    maps each meaning to the sample that shows it.
    """

    nodes: dict[str, Node] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)
    plates: list[Plate] = field(default_factory=list)
    """The plates, each before any that encloses it."""
    cells: dict[str, Cell] = field(default_factory=dict)
    """The places on a grid of those nodes that have one."""
    by_hand: bool = False
    """Whether the model gave those places. Otherwise they follow from the variables' indices."""
    layered: bool = False
    """Whether a graph with no places is laid out in ranks along its edges, and not by springs."""
    crowded: bool = False
    """Whether the variables' boxes are to be no larger than their names need."""
    is_round: bool = False
    """Whether the variables' names are short enough for circles."""
    root: str | None = None
    """The root, if this is a junction tree. Each of its edges then leads towards that node."""
    arrows: list[Arrow] = field(default_factory=list)
    title: str = ""
    subtitle: Content | None = None
    badge: Content | None = None
    panel: Content | None = None
    footer: Content | None = None
    legend: dict[str, Content] = field(default_factory=dict)

    def neighbours(self) -> dict[str, list[str]]:
        """Return the nodes that share an edge with each node."""
        found: dict[str, list[str]] = {node: [] for node in self.nodes}
        for edge in self.edges:
            found[edge.tail].append(edge.head)
            found[edge.head].append(edge.tail)
        return found


def variable_id(variable: int) -> str:
    """Return the id of a variable's node in a scene."""
    return f"v{variable}"


def require_drawable(
    nodes: int,
    edges: int,
    mend: str = "Draw one neighbourhood with --around VAR, or loops with --plates.",
) -> None:
    """Raise `TooLarge` if a picture would have too many nodes or edges."""
    if nodes > MAX_NODES or edges > MAX_EDGES:
        raise TooLarge(
            f"this picture has {nodes:,} nodes and {edges:,} edges; the limits are {MAX_NODES:,} "
            f"and {MAX_EDGES:,}. {mend}"
        )
