"""Views of a whole graph that guide a greedy order: sweeps across it, and nested dissection.

A greedy search starts in many places at once, and pays dearly where those regions meet. Each
function here sorts the variables into layers, and the search then finishes one before the next.
"""

from typing import NamedTuple

import numpy as np

from pgm_solvers.ir.arithmetic import Flags, Ints
from pgm_solvers.ir.flat import Lists, array_starts
from pgm_solvers.runtime.jit import Kernel, by_element

_SMALLEST_PART = 12  # a part with fewer variables than this is not dissected


class Incidence(NamedTuple):
    """The variables of each table, and the tables of each variable."""

    scopes: Lists
    holders: Lists

    @staticmethod
    def of(count: int, scopes: Lists) -> "Incidence":
        tables = np.repeat(np.arange(len(scopes.start) - 1), np.diff(scopes.start))
        first = array_starts(np.bincount(scopes.items, minlength=count))
        return Incidence(scopes, Lists(first, tables[np.argsort(scopes.items, kind="stable")]))

    @property
    def variable_count(self) -> int:
        """The number of variables."""
        return len(self.holders.start) - 1


class Search(NamedTuple):
    """What a breadth-first search finds. Where it may not go, the distance and part are -1."""

    visited: Ints  # the variables, in the order in which they were reached
    distance: Ints  # for each variable, from the start of its connected part
    part: Ints  # for each variable, the number of that part


def sweep(graph: Incidence, seed: int) -> Ints:
    """Return layers that cross each connected part from one end to the other.

    An even seed gives the distance from one end (Cuthill and McKee, 1969). An odd one subtracts
    the distance from the other end (Sloan, 1986), which keeps the front straight as it arrives.

    >>> sweep(Incidence.of(4, Lists.of([(2, 0), (0, 3), (3, 1)])), 0).tolist()
    [2, 0, 3, 1]
    """
    everything = np.ones(graph.variable_count, np.bool_)
    outwards = _from_an_end(graph, everything, seed)
    if seed % 2 == 0:
        return outwards.distance
    back = breadth_first(graph, everything, outwards.visited[::-1].copy())
    return np.asarray(outwards.distance - back.distance + back.distance.max(initial=0))


def dissection(graph: Incidence, seed: int, depth: int) -> Ints:
    """Return layers by nested dissection (George, 1973), in which each separator follows its parts.

    Each connected part is cut in two at the level of a breadth-first search that is smallest for
    what it separates (George and Liu, 1978), and so on to some `depth`.
    """
    layers, is_left = (
        np.zeros(graph.variable_count, np.int64),
        np.ones(graph.variable_count, np.bool_),
    )
    for layer in range(depth, 0, -1):
        search = _from_an_end(graph, is_left, seed)
        ends = array_starts(np.bincount(search.part[search.visited]))
        for part in np.flatnonzero(np.diff(ends) >= _SMALLEST_PART).tolist():
            members = search.visited[ends[part] : ends[part + 1]]
            widths = np.bincount(search.distance[members])
            before, after = widths.cumsum() - widths, len(members) - widths.cumsum()
            level = (np.minimum(before, after) / widths).argmax()
            separator = members[search.distance[members] == level]
            layers[separator], is_left[separator] = layer, False
    return layers


def _from_an_end(graph: Incidence, is_open: Flags, seed: int) -> Search:
    """Search each part from the variable that is furthest from some other one."""
    # A prime scatters the first starts.
    starts = np.roll(np.arange(graph.variable_count), -seed * 7919)
    search = breadth_first(graph, is_open, starts)
    return breadth_first(graph, is_open, search.visited[::-1].copy())


@Kernel
def breadth_first(graph: Incidence, is_open: Flags, starts: Ints) -> Search:
    """Search through the open variables, from the first of `starts` in each connected part."""
    found = np.empty(len(is_open), np.int64)
    distances, parts = np.full(len(is_open), -1), np.full(len(is_open), -1)
    queue, distance, part = by_element(found), by_element(distances), by_element(parts)
    (scopes, holders), is_open = by_element(graph), by_element(is_open)
    is_crossed = by_element(np.zeros(len(scopes.start), np.bool_))
    done = reached = part_count = 0
    for start in by_element(starts):
        if not is_open[start] or part[start] >= 0:
            continue
        queue[reached], distance[start], part[start] = start, 0, part_count
        reached += 1
        while done < reached:
            variable = queue[done]
            done += 1
            for table in holders.items[holders.start[variable] : holders.start[variable + 1]]:
                if is_crossed[table]:
                    continue
                is_crossed[table] = True
                for other in scopes.items[scopes.start[table] : scopes.start[table + 1]]:
                    if is_open[other] and part[other] < 0:
                        queue[reached] = other
                        distance[other], part[other] = distance[variable] + 1, part_count
                        reached += 1
        part_count += 1
    return Search(found[:reached], distances, parts)
