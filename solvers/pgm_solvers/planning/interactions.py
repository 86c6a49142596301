"""The interaction graph of some tables, kept up to date as its variables are eliminated."""

import math
from typing import NamedTuple

import numpy as np

from pgm_solvers.ir.arithmetic import Ints
from pgm_solvers.runtime.jit import by_element, helper, inner

_UNITS_PER_BIT = 1024  # table sizes are kept as integer logarithms, so both tiers agree exactly


class Graph(NamedTuple):
    """The interaction graph, with what eliminating each variable would cost.

    Two variables are neighbours if they share a table. It is all arrays, since compiled code spends
    more time on counting references to lists and sets than on their contents.
    """

    neighbours: Ints  # each variable's list, which may still hold variables that are gone
    first: Ints  # where each of those lists begins
    degree: Ints  # how long it is
    edges: Ints  # a hash table, with 0 in its free slots
    weight: Ints  # 0 once the variable is gone
    neighbour_weight: Ints  # the total weight of its neighbours
    fill: Ints  # weight × weight, summed over the pairs of its neighbours that are not joined
    bits: Ints  # the logarithm of its number of states
    table_bits: Ints  # the logarithm of the cells in the product that eliminating it would make
    changed: Ints  # the variables whose scores are out of date
    has_changed: Ints  # 1 for each of those
    filled: Ints  # how much is in use of `neighbours`, of `edges` and of `changed`


_NEIGHBOURS, _EDGES, _CHANGED = range(3)


@helper
def empty_graph(sizes: Ints, is_weighted: bool, room: int) -> Graph:
    """Return a graph with room for so many edges."""
    count, slots = len(sizes), 1
    while slots < 2 * room:
        slots *= 2
    weight, bits = np.empty(count, np.int64), np.empty(count, np.int64)
    for v, size in enumerate(by_element(sizes)):
        weight[v] = size if is_weighted else 1
        bits[v] = int(math.log2(size) * _UNITS_PER_BIT + 0.5)
    return Graph(
        np.empty(8 * room, np.int64), _zeros(count), _zeros(count), _zeros(slots), weight,
        _zeros(count), _zeros(count), bits, bits.copy(), _zeros(count), _zeros(count), _zeros(3),
    )  # fmt: skip


@helper
def _zeros(count: int) -> Ints:
    return np.zeros(count, np.int64)


@inner
def neighbours_left(graph: Graph, v: int, found: Ints) -> int:
    """Put in `found` the neighbours of a variable that are not gone, and count them."""
    count = 0
    for other in graph.neighbours[graph.first[v] : graph.first[v] + graph.degree[v]]:
        if graph.weight[other] > 0:
            found[count] = other
            count += 1
    return count


@inner
def has_room(graph: Graph, variables: int, room: int) -> bool:
    """Return whether there is room to join this many variables to each other."""
    return bool(graph.filled[_EDGES] + variables * (variables - 1) // 2 <= room)


@inner
def note_change(graph: Graph, v: int) -> None:
    if not graph.has_changed[v]:
        graph.has_changed[v] = 1
        graph.changed[graph.filled[_CHANGED]] = v
        graph.filled[_CHANGED] += 1


@inner
def take_changes(graph: Graph) -> int:
    """Return how many variables stand in `changed`, and begin that list anew."""
    count: int = graph.filled[_CHANGED]
    for v in graph.changed[:count]:
        graph.has_changed[v] = 0
    graph.filled[_CHANGED] = 0
    return count


@inner
def _find_edge(edges: Ints, a: int, b: int) -> tuple[int, int]:
    """Return the number that stands for an edge, and the slot that holds it or is free for it."""
    if a > b:
        a, b = b, a
    # Two large odd multipliers scatter the edges over the slots.
    edge, last = (a << 32) + b, len(edges) - 1
    slot = ((a * 2654435761 + b * 2246822519) >> 8) & last
    while edges[slot] and edges[slot] != edge:
        slot = (slot + 1) & last
    return edge, slot


@inner
def _add_neighbour(graph: Graph, v: int, other: int) -> None:
    """Add to a variable's list. One that is full moves to a new place, with twice the room."""
    neighbours, first, degree = graph.neighbours, graph.first[v], graph.degree[v]
    if degree & (degree - 1) == 0:  # It is 0 or a power of two.
        moved = graph.filled[_NEIGHBOURS]
        graph.filled[_NEIGHBOURS] += max(2 * degree, 1)
        for at in range(degree):
            neighbours[moved + at] = neighbours[first + at]
        graph.first[v] = first = moved
    neighbours[first + degree] = other
    graph.degree[v] += 1


@inner
def join_all(graph: Graph, variables: Ints) -> int:
    """Make the variables neighbours of each other, and return the steps taken."""
    edges, degree, weight, fill = graph.edges, graph.degree, graph.weight, graph.fill
    steps = 0
    for i in range(len(variables)):
        steps += i
        for j in range(i):
            a, b = variables[i], variables[j]
            edge, slot = _find_edge(edges, a, b)
            if edges[slot]:
                continue
            if degree[a] > degree[b]:
                a, b = b, a
            common_weight = 0
            for common in graph.neighbours[graph.first[a] : graph.first[a] + degree[a]]:
                if weight[common] > 0 and edges[_find_edge(edges, common, b)[1]]:
                    common_weight += int(weight[common])
                    fill[common] -= weight[a] * weight[b]
                    note_change(graph, common)
            steps += 4 + int(degree[a])
            edges[slot] = edge
            graph.filled[_EDGES] += 1
            for one, two in ((a, b), (b, a)):
                fill[one] += weight[two] * (graph.neighbour_weight[one] - common_weight)
                graph.neighbour_weight[one] += weight[two]
                graph.table_bits[one] += graph.bits[two]
                _add_neighbour(graph, one, two)
    return steps


@inner
def remove(graph: Graph, v: int, clique: Ints) -> None:
    """Take out a variable whose neighbours are all joined."""
    weight, neighbour_weight = graph.weight, graph.neighbour_weight
    for other in clique:
        unjoined_weight = (
            neighbour_weight[other] - weight[v] - (neighbour_weight[v] - weight[other])
        )
        graph.fill[other] -= weight[v] * unjoined_weight
        neighbour_weight[other] -= weight[v]
        graph.table_bits[other] -= graph.bits[v]
        note_change(graph, other)
    weight[v] = 0
