"""Find a graph by tests of independence: the PC algorithm (Spirtes and Glymour, 1991).

This is its stable form (Colombo and Maathuis, 2014), whose links do not depend on the order of the
variables.
"""

from collections.abc import Iterator
from itertools import combinations, count
from typing import NamedTuple

from pgm_solvers.graphs.equivalence import Pair, Pattern
from pgm_solvers.graphs.separation import reach
from pgm_solvers.runtime.limits import check_time
from pgm_solvers.runtime.progress import track
from pgm_solvers.structure.independence import g_squared
from pgm_solvers.structure.knowledge import Knowledge
from pgm_solvers.structure.sample import Sample
from pgm_solvers.structure.sets import Graph, set_of


class Separation(NamedTuple):
    """The variables given which a test found two others independent."""

    p_value: float
    given: tuple[int, ...]


class Outcome(NamedTuple):
    """A DAG that agrees with the tests as far as one can, and where it falls short of them."""

    graph: Graph
    doubtful: list[Pair]
    """The arcs that point against some test, for the sake of other tests or of the knowledge."""
    dropped: list[Pair]
    """The arcs that the tests found, but for which the knowledge leaves no room."""


class _Acyclic(Pattern):
    """A pattern that refuses to close a cycle, as tests that contradict each other may ask."""

    def direct(self, tail: int, head: int) -> bool:
        is_edge = head in self.undirected[tail]
        below = reach(list(map(list, self.children)), [head]) if is_edge else {}
        return tail not in below and super().direct(tail, head)


def pc(sample: Sample, knowledge: Knowledge, alpha: float) -> Outcome:
    """Link the variables that no test at the level `alpha` separates, and direct the links."""
    links, separations = skeleton(sample, knowledge, alpha)
    pattern = _Acyclic(len(sample.sizes), links)
    both_ways = [*links, *((other, one) for one, other in links)]
    one_way = [(tail, head) for tail, head in both_ways if not knowledge.allows(head, tail)]
    one_way.sort(key=lambda arc: not knowledge.requires(*arc))
    dropped = [arc for arc in one_way if not pattern.direct(*arc)]
    for tail, head in dropped:  # Its only direction closes a cycle.
        pattern.undirected[tail].remove(head)
        pattern.undirected[head].remove(tail)
    wanted = list(_colliders(pattern, separations))
    for arc in wanted:
        pattern.direct(*arc)
    pattern.direct_what_follows()
    while edges := pattern.edges:
        one, other = edges[0]
        if not pattern.direct(one, other):
            pattern.direct(other, one)
        pattern.direct_what_follows()
    parents = list(map(sorted, pattern.parents))
    doubtful = {(head, tail) for tail, head in set(wanted).difference(pattern.arcs)}
    doubtful.update(_unwanted_colliders(parents, separations))
    dropped += _over_limit(sample, knowledge, parents)
    graph = [set_of(p for p in above if (p, v) not in dropped) for v, above in enumerate(parents)]
    return Outcome(graph, sorted(doubtful.intersection(pattern.arcs).difference(dropped)), dropped)


def skeleton(
    sample: Sample, knowledge: Knowledge, alpha: float
) -> tuple[list[Pair], dict[Pair, Separation]]:
    """Return the pairs that no test separates, and what separates each of the others."""
    pairs = combinations(range(len(sample.sizes)), 2)
    links = [(a, b) for a, b in pairs if knowledge.allows(a, b) or knowledge.allows(b, a)]
    separations: dict[Pair, Separation] = {}
    for size in count():
        # All the tests of one size see the same neighbours, which is what makes it stable.
        adjacent = Pattern(len(sample.sizes), links).adjacent
        if max(map(len, adjacent)) <= size:
            break
        for one, other in track(links, len(links), f"Testing, given {size}"):
            if not (knowledge.requires(one, other) or knowledge.requires(other, one)):
                sides = sorted(adjacent[one] - {other}), sorted(adjacent[other] - {one})
                if found := _separation(sample, (one, other), sides, size, alpha):
                    separations[one, other] = found
        links = [link for link in links if link not in separations]
    return links, separations


def _separation(
    sample: Sample, pair: Pair, sides: tuple[list[int], list[int]], size: int, alpha: float
) -> Separation | None:
    """Return the first set of so many neighbours of either variable that separates the two."""
    tried = set()
    for side in sides:
        for given in combinations(side, size):
            if given not in tried:
                check_time()
                tried.add(given)
                if (p_value := g_squared(sample, *pair, given).p_value) > alpha:
                    return Separation(p_value, given)
    return None


def _colliders(pattern: Pattern, separations: dict[Pair, Separation]) -> Iterator[Pair]:
    """Yield the arcs into each common neighbour that was not needed to separate a pair.

    The pairs that look most independent come first, and so prevail.
    """
    for pair, (_, given) in sorted(separations.items(), key=lambda item: -item[1].p_value):
        one, other = pair
        for middle in sorted((pattern.adjacent[one] & pattern.adjacent[other]).difference(given)):
            yield from ((one, middle), (other, middle))


def _unwanted_colliders(
    parents: list[list[int]], separations: dict[Pair, Separation]
) -> Iterator[Pair]:
    """Yield the arcs into each common child that the tests needed to separate its parents."""
    for child, above in enumerate(parents):
        for pair in combinations(above, 2):
            if pair in separations and child in separations[pair].given:
                yield from ((parent, child) for parent in pair)


def _over_limit(sample: Sample, knowledge: Knowledge, parents: list[list[int]]) -> Iterator[Pair]:
    """Yield the weakest arcs into each variable that has too many."""
    for child, above in enumerate(parents):
        if len(above) > knowledge.max_parents:
            merits = {
                parent: (knowledge.requires(parent, child), g_squared(sample, parent, child, ()))
                for parent in above
            }
            ranked = sorted(above, key=merits.__getitem__, reverse=True)
            yield from ((parent, child) for parent in ranked[knowledge.max_parents :])
