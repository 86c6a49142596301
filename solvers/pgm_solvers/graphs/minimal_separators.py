"""List the minimal d-separators of two sets, with polynomial delay between one and the next.

A minimal d-separator is a minimal cut of the moral graph of the ancestors (Tian, Paz and Pearl,
1998). The cuts are listed by Takata's (2010) backtracking, as van der Zander, Liśkiewicz and Textor
(2019) propose: begin with the cut nearest to one side, and let that side take its members in turn.
"""

from collections.abc import Collection, Container, Iterable, Iterator, Set
from functools import cache

from pgm_solvers.graphs.separation import Dag, reach
from pgm_solvers.runtime.limits import check_time

_Branch = tuple[Set[int], Set[int]]
"""A cut that may have members to spare, and those of its members that have to stay."""


class _MoralGraph:
    """The moral graph of some nodes' ancestors. It is searched by families, and never built."""

    def __init__(self, dag: Dag, nodes: Iterable[int]) -> None:
        self.dag, self.nodes = dag, reach(dag.parents, nodes).keys()

    def border(self, starts: Iterable[int], stops: Container[int]) -> set[int]:
        """Return the `stops` that can be reached from the starts without passing another."""
        inside, met, searched = list(starts), set(), set()
        seen = set(inside)
        for node in inside:
            for child in (node, *self.dag.children[node]):
                if child in searched or child not in self.nodes:
                    continue
                searched.add(child)
                for member in (child, *self.dag.parents[child]):
                    if member not in seen:
                        seen.add(member)
                        if member in stops:
                            met.add(member)
                        else:
                            inside.append(member)
        return met


def minimal_separators(
    dag: Dag,
    left: Collection[int],
    right: Collection[int],
    barred: Container[int] = (),
    given: Collection[int] = (),
) -> Iterator[tuple[int, ...]]:
    """Yield each set that, with `given`, d-separates the two sides and has no member to spare.

    No set has a `barred` node, or one that stands for a bidirected arc. The first is the nearest
    to `left`, and takes linear time.

    >>> chain = Dag.of_parents([(), (0,), (1,), (2,)], {}, range(0))
    >>> list(minimal_separators(chain, [0], [3]))
    [(1,), (2,)]
    """
    moral = _MoralGraph(dag, [*left, *right, *given])
    usable = {node for node in moral.nodes if node not in barred and node not in dag.common_causes}
    stops = usable.difference(left).union(right, given)

    @cache
    def cut_beyond(*nodes: int) -> Set[int] | None:
        """Return the nearest nodes that could cut these off, or None if the right is reached."""
        border = moral.border(nodes, stops)
        return border if border.isdisjoint(right) else None

    def branches(cut: Set[int], staying: Set[int]) -> Iterator[_Branch]:
        """Move each member to the left in turn. In later branches it stays, so none comes twice."""
        for member in sorted(cut - staying):
            if (beyond := cut_beyond(member)) is not None:
                yield (cut - {member}) | beyond, staying
            staying = staying | {member}

    nearest = cut_beyond(*left)
    first: list[_Branch] = [] if nearest is None else [(nearest, frozenset())]
    pending = [iter(first)]
    while pending:
        if (branch := next(pending[-1], None)) is None:
            pending.pop()
            continue
        check_time()
        loose, staying = branch
        cut = moral.border(right, {*loose, *given}).difference(given)
        if staying <= cut:
            yield tuple(sorted(cut))
            pending.append(branches(cut, staying))
