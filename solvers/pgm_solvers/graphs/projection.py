"""The graph of the observed variables alone: the latent projection of Verma and Pearl (1990)."""

from collections.abc import Container, Iterable, Iterator, Set

from pgm_solvers.graphs.separation import Dag, reach
from pgm_solvers.graphs.topological import parents_first


class Projection:
    """The observed ancestors of some nodes, with arcs that skip whatever is unseen between them.

    Two of them are confounded if they have a member of `causes` in common. That stands for the
    bidirected arc, of which one unseen cause with many children would need very many.
    """

    def __init__(self, dag: Dag, unseen: Set[int], nodes: Iterable[int]) -> None:
        ancestors = sorted(reach(dag.parents, nodes))
        self.parents: dict[int, set[int]] = {}
        self.causes: dict[int, set[int]] = {}
        self.rank: dict[int, int] = {}
        """The position of each observed variable in an order that has parents first."""
        self._affected: dict[int, list[int]] = {}
        for node in parents_first({node: dag.parents[node] for node in ancestors}):
            parents, causes = self.parents[node], self.causes[node] = set(), set()
            for parent in dag.parents[node]:
                if parent in self.rank:
                    parents.add(parent)
                else:
                    parents |= self.parents[parent]
                    causes |= self.causes[parent] or {parent}
            if node not in unseen and node not in dag.common_causes:
                self.rank[node] = len(self.rank)
                for cause in causes:
                    self._affected.setdefault(cause, []).append(node)

    def in_order(self, variables: Iterable[int]) -> list[int]:
        """Return the variables with parents first."""
        return sorted(variables, key=self.rank.__getitem__)

    def ancestors(self, variables: Iterable[int], within: Container[int]) -> dict[int, int]:
        """Map the variables, and their ancestors by paths `within` a set, each to a next step."""
        found = {variable: variable for variable in variables}
        queue = list(found)
        for variable in queue:
            for parent in sorted(self.parents[variable]):
                if parent in within and parent not in found:
                    found[parent] = variable
                    queue.append(parent)
        return found

    def district(self, variables: Iterable[int], within: Container[int]) -> dict[int, int]:
        """Map all that bidirected paths `within` a set join to the variables, each to a next step.

        A district is what Tian and Pearl (2002) call a c-component.
        """
        found = {variable: variable for variable in variables}
        queue, followed = list(found), set[int]()
        for variable in queue:
            for cause in sorted(self.causes[variable] - followed):
                followed.add(cause)
                for other in self._affected[cause]:
                    if other in within and other not in found:
                        found[other] = variable
                        queue.append(other)
        return found

    def districts(self, variables: Set[int]) -> Iterator[frozenset[int]]:
        """Yield the districts into which some variables fall."""
        placed: set[int] = set()
        for variable in self.in_order(variables):
            if variable not in placed:
                yield (district := frozenset(self.district([variable], variables)))
                placed |= district
