"""Search for the graph with the highest score.

1. Add the best arc again and again, as hill climbing does.
2. Put the variables in an order that suits that graph, and climb among orders.
3. Kick the order, by moving a few linked variables elsewhere, and climb again. Keep the result if
   it is no worse. This is iterated local search (Lourenço, Martin and Stützle, 2003).

The first arcs can point either way for the same score, and much follows from how they fall. So most
restarts begin again at step 1. They are independent jobs, and the best parts of their graphs are
joined.
"""

import heapq
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from random import Random

from pgm_solvers.graphs.topological import parents_first
from pgm_solvers.runtime.jobs import run_jobs
from pgm_solvers.runtime.progress import track
from pgm_solvers.structure.families import Families
from pgm_solvers.structure.orders import Order
from pgm_solvers.structure.scores import Scores
from pgm_solvers.structure.sets import Graph, Set, in_order, members, set_of

_KICKS_IN_A_RESTART = 10
_RESTARTS_IN_A_ROUND = 4
"""The number of restarts that can run at once. The last of them kicks the best order so far."""

_MAX_KICKED = 8
"""The most variables that one kick moves."""


def usual_restarts(variables: int) -> int:
    """Return the number of restarts for so many variables: one for every five, from 8 to 32."""
    return min(max(variables // 5, 8), 32)


def search(scores: Scores, start: Graph, restarts: int, seed: int) -> Iterator[Graph]:
    """Yield better and better graphs, so that whoever stops the search has the best so far.

    `start` must be a graph that the knowledge allows.
    """
    random, families = Random(seed), Families(scores)
    for graph in _add_arcs(families, start, random):
        yield graph
    order = Order(families, in_order(graph))
    yield order.graph
    yield from order.climb(set_of(order.variables), random)
    yield (graph := order.graph)
    rounds = range(0, restarts, _RESTARTS_IN_A_ROUND)
    for done in track(rounds, len(rounds), "Searching"):
        beginnings = [*[None] * (_RESTARTS_IN_A_ROUND - 1), order.variables][: restarts - done]
        jobs = [(variables, random.getrandbits(64)) for variables in beginnings]
        for found in run_jobs(partial(_restart, families), jobs, "Restarts"):
            yield (graph := _best_of_both(scores, graph, found))
        for child, parents in enumerate(graph):
            families.add(child, parents)
        order = Order(families, in_order(graph))
        yield from order.climb(set_of(order.variables), random)
        yield (graph := order.graph)


def _add_arcs(families: Families, start: Graph, random: Random) -> Iterator[Graph]:
    """Yield `start`, and the graph after each addition of an arc that raises the score most."""
    scores, graph = families.scores, list(start)
    yield list(graph)
    descendants = [1 << variable for variable in range(len(graph))]  # Each counts as its own.
    for child in reversed(in_order(graph)):
        for parent in members(graph[child]):
            descendants[parent] |= descendants[child]
    # An offer is a loss, a number that breaks ties, a child, and its parents after and before.
    offers: list[tuple[float, float, int, Set, Set]] = []

    def offer(child: int) -> None:
        families.add(child, graph[child])
        families.expand(child, graph[child])
        now = scores.family(child, graph[child])
        for score, parents in scores.additions(child, graph[child]):
            heapq.heappush(offers, (now - score, random.random(), child, parents, graph[child]))

    for child in range(len(graph)):
        offer(child)
    while offers:
        _, _, child, after, before = heapq.heappop(offers)
        if before == graph[child] and not after & descendants[child]:
            graph[child] = after
            for variable, below in enumerate(descendants):
                if below & after:
                    descendants[variable] |= descendants[child]
            yield list(graph)
            offer(child)


def _restart(families: Families, job: tuple[list[int] | None, int]) -> Graph:
    """Return the best graph that a run of kicks reaches, from some order or else from no arcs."""
    variables, seed = job
    random, families = Random(seed), families.copy()
    if variables is None:
        variables = in_order(last(_add_arcs(families, families.required, random)))
    best = Order(families, variables)
    best.settle(set_of(variables), random)
    for kick in range(_KICKS_IN_A_RESTART):
        graph = best.graph
        group = _linked_group(graph, random)
        if kick % 2:  # As it comes, the group has all its arcs pointing away from its first member.
            random.shuffle(group)
        order = Order(families, _moved(best.variables, group, families.required, random))
        order.look_around(thoroughly=False)
        unsettled = set_of(group)
        for child, (before, after) in enumerate(zip(graph, order.graph, strict=True)):
            if before != after:
                unsettled |= 1 << child | before ^ after
        order.settle(unsettled, random)
        if order.score >= best.score:
            best = order
    return best.graph


def last(graphs: Iterable[Graph]) -> Graph:
    """Run a search to its end, and return its best graph."""
    return deque(graphs, maxlen=1)[0]


def _linked_group(graph: Graph, random: Random) -> list[int]:
    """Return a variable at random and a few more, each linked to one that comes before it."""
    group, neighbours = [random.randrange(len(graph))], 0
    for _ in range(random.randrange(1, _MAX_KICKED)):
        children = (child for child, parents in enumerate(graph) if parents >> group[-1] & 1)
        neighbours = (neighbours | graph[group[-1]] | set_of(children)) & ~set_of(group)
        if neighbours:
            group.append(random.choice(members(neighbours)))
    return group


def _moved(variables: list[int], group: list[int], required: Graph, random: Random) -> list[int]:
    """Return the order with the group in a random place, and required parents still first."""
    rest = [variable for variable in variables if variable not in group]
    place = random.randint(0, len(rest))
    order = rest[:place] + group + rest[place:]
    return parents_first({v: members(required[v]) for v in order}) if any(required) else order


def _best_of_both(scores: Scores, ours: Graph, theirs: Graph) -> Graph:
    """Return our graph, with their families in each region where those are better.

    A region is a set of linked variables whose parents differ. Taking it must make no cycle.
    """
    best = ours
    for region in _regions(ours, theirs):
        mixed = [theirs[v] if region >> v & 1 else parents for v, parents in enumerate(best)]
        cycles: list[list[int]] = []
        if scores.total(mixed) > scores.total(best):
            parents_first(dict(enumerate(map(members, mixed))), cycles.append)
            best = best if cycles else mixed
    return theirs if scores.total(theirs) > scores.total(best) else best


def _regions(ours: Graph, theirs: Graph) -> list[Set]:
    """Return the ends of the arcs that only one graph has, in the groups that those arcs link."""
    regions: list[Set] = []
    for child, (one, other) in enumerate(zip(ours, theirs, strict=True)):
        if one != other:
            region = 1 << child | one ^ other
            touching = [each for each in regions if each & region]
            regions = [each for each in regions if not each & region]
            regions.append(region | sum(touching))
    return regions
