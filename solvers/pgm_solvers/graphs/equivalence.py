"""Say which arcs of a DAG its independences direct, and which could as well point the other way.

Two DAGs have the same independences if they have the same links and the same v-structures (Verma
and Pearl, 1990). The CPDAG stands for all such DAGs: a link is an arc if it points the same way in
every one of them, and otherwise an undirected edge.
"""

from collections.abc import Iterable, Sequence
from itertools import combinations

from pgm_solvers.graphs.topological import parents_first

Pair = tuple[int, int]


class Pattern:
    """A graph whose links all begin as undirected edges, and can be directed one by one."""

    def __init__(self, count: int, links: Iterable[Pair]) -> None:
        self.links = list(links)
        self.adjacent: list[set[int]] = [set() for _ in range(count)]
        for one, other in self.links:
            self.adjacent[one].add(other)
            self.adjacent[other].add(one)
        self.undirected = [set(others) for others in self.adjacent]
        self.parents: list[set[int]] = [set() for _ in range(count)]
        self.children: list[set[int]] = [set() for _ in range(count)]

    @property
    def arcs(self) -> list[Pair]:
        return sorted((tail, head) for head, tails in enumerate(self.parents) for tail in tails)

    @property
    def edges(self) -> list[Pair]:
        return [(one, other) for one, other in self.links if other in self.undirected[one]]

    def direct(self, tail: int, head: int) -> bool:
        """Make an edge an arc. Return whether it was still an edge."""
        if head not in self.undirected[tail]:
            return False
        self.undirected[tail].remove(head)
        self.undirected[head].remove(tail)
        self.parents[head].add(tail)
        self.children[tail].add(head)
        return True

    def direct_what_follows(self) -> None:
        """Direct every edge that the arcs force, by Meek's (1995) four rules."""
        has_changed = True
        while has_changed:
            has_changed = False
            for one, other in self.edges:
                for tail, head in ((one, other), (other, one)):
                    if self._is_forced(tail, head) and self.direct(tail, head):
                        has_changed = True

    def _is_forced(self, tail: int, head: int) -> bool:
        """Return whether an arc from `head` to `tail` would bring a cycle or a v-structure."""
        parents, adjacent = self.parents, self.adjacent
        if not parents[tail] <= adjacent[head] or self.children[tail] & parents[head]:
            return True
        beside = parents[head] & self.undirected[tail]
        if any(one not in adjacent[other] for one, other in combinations(beside, 2)):
            return True
        return any(
            (parents[middle] & self.undirected[tail]) - adjacent[head]
            for middle in parents[head] & adjacent[tail]
        )


def cpdag(parents: Sequence[Sequence[int]], known: Iterable[Pair] = ()) -> Pattern:
    """Return the CPDAG of a DAG, with its `known` arcs directed too, and what follows from them.

    >>> chain, collider = [[], [0], [1]], [[], [0, 2], []]
    >>> cpdag(chain).edges, cpdag(collider).arcs, cpdag(chain, known=[(0, 1)]).arcs
    ([(0, 1), (1, 2)], [(0, 1), (2, 1)], [(0, 1), (1, 2)])
    """
    # In this order, one pass of the rules reaches the whole length of a chain.
    order = parents_first(dict(enumerate(parents)))
    pattern = Pattern(len(parents), [(tail, head) for head in order for tail in parents[head]])
    for tail, head in pattern.links:
        if any(other != tail and other not in pattern.adjacent[tail] for other in parents[head]):
            pattern.direct(tail, head)
    for tail, head in known:
        pattern.direct(tail, head)
    pattern.direct_what_follows()
    return pattern
