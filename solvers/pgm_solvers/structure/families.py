"""The sets of parents that a search has met for each variable, ranked by their scores."""

from bisect import insort
from copy import copy
from typing import TypeAlias

from pgm_solvers.runtime.limits import check_time
from pgm_solvers.structure.scores import Scores
from pgm_solvers.structure.sets import Set, members

Family: TypeAlias = tuple[float, int, Set]
"""A variable's score with its sign turned, its number of parents, and the parents themselves.

Sorting these puts the best first, and of equals the smallest.
"""


class Families:
    """For each variable, the families that have been scored. It grows where a search explores."""

    def __init__(self, scores: Scores) -> None:
        self.scores, self.required = scores, scores.knowledge.required
        self.ranked: list[list[Family]] = [[] for _ in self.required]
        self.mentioned: list[Set] = [0] * len(self.required)
        """The variables that are a parent in any of each variable's families."""
        self._listed: set[tuple[int, Set]] = set()
        self._expanded: set[tuple[int, Set]] = set()
        self._explored: set[tuple[int, Set]] = set()
        for child, parents in enumerate(self.required):
            self.add(child, parents)

    def copy(self) -> "Families":
        """Return families that can grow apart from these. Only the cache of scores is shared."""
        twin = copy(self)
        twin.ranked, twin.mentioned = list(map(list, self.ranked)), list(self.mentioned)
        twin._listed, twin._expanded = set(self._listed), set(self._expanded)
        twin._explored = set(self._explored)
        return twin

    def add(self, child: int, parents: Set, score: float | None = None) -> None:
        """List a family, unless it is listed already."""
        if (child, parents) not in self._listed:
            if score is None:
                score = self.scores.family(child, parents)
            insort(self.ranked[child], (-score, parents.bit_count(), parents))
            self._listed.add((child, parents))
            self.mentioned[child] |= parents

    def best(self, child: int, earlier: Set) -> Family:
        """Return the best listed family whose parents are among `earlier`, as the required are."""
        later = ~earlier
        for family in self.ranked[child]:
            if not family[2] & later:
                return family
        raise AssertionError("a required parent comes after its child")

    def expand(self, child: int, parents: Set) -> None:
        """List each family that has one parent fewer, and each better one that has one more."""
        if (child, parents) in self._expanded:
            return
        check_time()
        self._expanded.add((child, parents))
        for score, more in self.scores.additions(child, parents):
            self.add(child, more, score)
        for parent in members(parents & ~self.required[child]):
            self.add(child, parents ^ (1 << parent))

    def explore(self, child: int, earlier: Set) -> None:
        """List families until no parent more, fewer or swapped betters the best of `earlier`."""
        while (child, parents := self.best(child, earlier)[2]) not in self._explored:
            self.expand(child, parents)
            for parent in members(parents & ~self.required[child]):
                self.expand(child, parents ^ (1 << parent))
            self._explored.add((child, parents))
