"""A junction tree, by the names of its variables."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pgm.language.names import quote
from pgm.results.display import Result
from pgm.storage.tags import tagged
from pgm.text.errors import plural
from pgm.text.symbols import printing

MAX_NAMES = 12
"""The most variables of a clique that are printed."""
_MAX_EDGES = 40


@tagged("JunctionTree")
@dataclass(frozen=True, repr=False)
class JunctionTree(Result):
    """The cliques of a triangulated moral graph, in a tree. `Model.junction_tree` makes one.

    Each table of the model fits in a clique, and the cliques that hold any one variable are
    connected. Separate parts of a model are joined by edges whose separators are empty.

    Attributes
    ----------
    cliques : tuple of tuples of str
        The variables of each clique, in declared order. The last clique is the root.
    edges : tuple of pairs of int
        The position of each clique but the root, and that of its neighbour towards the root.
    order : tuple of str
        The order of elimination that triangulated the graph.
    separators : tuple of tuples of str
        For each edge, the variables that its two cliques share.
    width : int
        The number of variables in the largest clique, less one.

    Examples
    --------
    >>> import pgm
    >>> tree = pgm.parse("arcs A -> B -> C <- D").junction_tree()
    >>> tree.cliques, tree.edges, tree.width
    ((('A', 'B'), ('B', 'C', 'D')), ((0, 1),), 2)
    >>> tree
    A junction tree of 2 cliques, of width 2
      {A, B} --[B]-- {B, C, D}
    """

    cliques: tuple[tuple[str, ...], ...]
    edges: tuple[tuple[int, int], ...]
    order: tuple[str, ...]

    @property
    def separators(self) -> tuple[tuple[str, ...], ...]:
        """For each edge, the variables that its two cliques share."""
        ends = ((self.cliques[one], set(self.cliques[other])) for one, other in self.edges)
        return tuple(tuple(name for name in one if name in other) for one, other in ends)

    @property
    def width(self) -> int:
        """The number of variables in the largest clique, less one."""
        return max(map(len, self.cliques), default=1) - 1

    def to_json(self) -> dict[str, Any]:
        """Return a dictionary of the `order`, `cliques`, `edges`, `separators` and `width`."""
        nested = {k: list(map(list, getattr(self, k))) for k in ("cliques", "edges", "separators")}
        return {"order": list(self.order), **nested, "width": self.width}

    @printing
    def __str__(self) -> str:
        lines = [f"A junction tree of {plural(len(self.cliques), 'clique')}, of width {self.width}"]
        if len(self.cliques) == 1:
            lines.append(as_set(self.cliques[0]))
        for (one, other), shared in zip(self.edges[:_MAX_EDGES], self.separators, strict=False):
            between = f"--[{in_brief(shared)}]--"
            lines.append(f"{as_set(self.cliques[one])} {between} {as_set(self.cliques[other])}")
        if len(self.edges) > _MAX_EDGES:
            more = plural(len(self.edges) - _MAX_EDGES, "more edge")
            lines.append(f"… and {more}, which the JSON lists")
        return "\n  ".join(lines)


def in_brief(names: Sequence[str]) -> str:
    """Return the names as they are typed, with a count for the last if they are many."""
    if len(names) <= MAX_NAMES:
        return ", ".join(map(quote, names))
    return f"{in_brief(names[: MAX_NAMES - 1])}, … {len(names) - MAX_NAMES + 1:,} more"


def as_set(names: Sequence[str]) -> str:
    """Return the names in braces.

    >>> as_set(["Rains", "wet grass"])
    '{Rains, "wet grass"}'
    """
    return f"{{{in_brief(names)}}}"
