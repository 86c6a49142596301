"""Triangulate a graph by eliminating its variables, as the engine would plan it."""

from collections.abc import Sequence
from functools import cached_property
from itertools import combinations

import numpy as np

from pgm_solvers.ir.flat import Lists
from pgm_solvers.planning.order import find_order
from pgm_solvers.planning.plan import Staging, plan_elimination

Link = tuple[int, int]
"""Two variables that are joined, with the lower number first."""


class Triangulation:
    """The elimination of every variable from the graph that joins any two in one of the `scopes`.

    Eliminating a variable joins its remaining neighbours to each other. The links that this adds
    are the fill-in, and with them every cycle of four or more has a chord (Rose, 1970).

    The variables in `first` go in that order, and the rest in the best order that is found.

    >>> square = Triangulation([2, 2, 2, 2], [(0, 1), (1, 2), (2, 3), (3, 0)], first=[0])
    >>> square.fill_in[0], square.width
    ([(1, 3)], 2)
    """

    def __init__(
        self, sizes: Sequence[int], scopes: Sequence[Sequence[int]], first: Sequence[int] = ()
    ) -> None:
        self.sizes, self.scopes = sizes, scopes
        count, states = len(sizes), np.array(sizes, np.int64)
        # A variable that is in no table must have a bucket too.
        tables = Lists.of([*scopes, *((variable,) for variable in range(count))])
        order = np.array(first, np.int64)
        if len(first) < count:
            stages = np.full(count, count)
            stages[order] = range(len(first))
            order = find_order(
                states, tables, stages, tries=12, search_budget=1e8, any_width=True
            ).order
        self.plan = plan_elimination(states, tables, Staging.of(count), order, order[:0])
        """The plan, whose tables are the `scopes` and then one for each variable alone."""
        self.buckets = list(self.plan.buckets())
        """A bucket for each variable in turn. Its scope is the neighbours that remain by then."""

    @property
    def order(self) -> list[int]:
        return [bucket.variable for bucket in self.buckets]

    @property
    def width(self) -> int:
        """The most neighbours that any variable has when it is eliminated."""
        return max((len(bucket.scope) for bucket in self.buckets), default=0)

    @cached_property
    def fill_in(self) -> dict[int, list[Link]]:
        """The links that each variable's elimination adds, with the variables in their order."""
        joined: list[set[int]] = [set() for _ in self.sizes]
        for scope in self.scopes:
            for variable in scope:
                joined[variable].update(scope)
        added: dict[int, list[Link]] = {}
        for variable, _, _, neighbours in self.buckets:
            pairs = combinations(sorted(neighbours), 2)
            added[variable] = [(a, b) for a, b in pairs if b not in joined[a]]
            for a, b in added[variable]:
                joined[a].add(b)
        return added
