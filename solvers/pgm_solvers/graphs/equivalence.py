"""Say which arcs of a DAG its independences direct, and which could as well point the other way.

Two DAGs have the same independences if they have the same links and the same v-structures (Verma
and Pearl, 1990). The CPDAG stands for all such DAGs: a link is an arc if it points the same way in
every one of them, and otherwise an undirected edge.
"""

from collections.abc import Collection, Iterable, Sequence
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
    pattern = _with_v_structures(parents, excused=set())
    for tail, head in known:
        pattern.direct(tail, head)
    pattern.direct_what_follows()
    return pattern


def directed_by_data(parents: Sequence[Sequence[int]], known: Collection[Pair]) -> set[Pair]:
    """Return the arcs of the CPDAG that owe nothing to the `known` ones.

    A v-structure of two known arcs had to be there, and so is no finding.
    """
    pattern = _with_v_structures(parents, excused=set(known))
    pattern.direct_what_follows()
    return set(pattern.arcs).difference(known)


def _with_v_structures(parents: Sequence[Sequence[int]], excused: set[Pair]) -> Pattern:
    """Return a DAG's links, with each v-structure directed unless both its arcs are `excused`."""
    # In this order, one pass of Meek's rules reaches the whole length of a chain.
    order = parents_first(dict(enumerate(parents)))
    pattern = Pattern(len(parents), [(tail, head) for head in order for tail in parents[head]])
    for tail, head in pattern.links:
        apart = (p for p in parents[head] if p != tail and p not in pattern.adjacent[tail])
        if any((tail, head) not in excused or (other, head) not in excused for other in apart):
            pattern.direct(tail, head)
    return pattern
