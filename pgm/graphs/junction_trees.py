"""Read a junction tree off the buckets of an elimination.

A bucket's variables form a clique, and its output goes on to a later bucket. Joining each bucket to
that one gives a tree with the running intersection property: the cliques that hold any one variable
are connected (Koller and Friedman, 2009, chapter 10).
"""

import math
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import pairwise

from pgm.graphs.triangulation import Triangulation
from pgm.networks.network import Network, require_distinct, require_no_bidirected
from pgm.results.junction_trees import JunctionTree
from pgm.text.errors import Error
from pgm_solvers.ir.factors import FactorGraph

Clique = tuple[int, ...]


class CliqueTree:
    """The maximal cliques of a triangulation, joined in a tree whose root is at its centre.

    The cliques are numbered in the order in which they send towards the root, so that each comes
    before its parent, and the root is the last.

    >>> tree = CliqueTree(Triangulation([2] * 4, [(0, 1), (1, 2), (2, 3)], first=[0, 1, 2, 3]))
    >>> tree.cliques, tree.parents
    ([(0, 1), (2, 3), (1, 2)], [2, 2])
    >>> tree.schedule
    [(0, 2), (1, 2), (2, 0), (2, 1)]
    """

    def __init__(self, triangulation: Triangulation) -> None:
        self.triangulation = triangulation
        cliques, neighbours = _maximal_cliques(triangulation)
        upwards = list(_depth_first(neighbours, _centre(neighbours)))[::-1] if cliques else []
        number = {clique: at for at, (clique, _) in enumerate(upwards)}
        self.cliques = [cliques[clique] for clique, _ in upwards]
        self.parents = [number[parent] for _, parent in upwards[:-1]]
        """The next clique towards the root, for each but the root."""
        self.root = len(self.cliques) - 1
        self.neighbours = [sorted(number[n] for n in neighbours[clique]) for clique, _ in upwards]

    def separator(self, one: int, other: int) -> Clique:
        """Return the variables that two cliques share."""
        return tuple(sorted(set(self.cliques[one]).intersection(self.cliques[other])))

    def cells(self, clique: int) -> int:
        """Return the number of entries in a table over a clique."""
        return math.prod(self.triangulation.sizes[variable] for variable in self.cliques[clique])

    @cached_property
    def schedule(self) -> list[tuple[int, int]]:
        """The sender and the receiver of each message: first towards the root, and then back."""
        if not self.parents:
            return []
        downwards = _depth_first([own[::-1] for own in self.neighbours], self.root)
        distribute = [(parent, clique) for clique, parent in downwards if clique != self.root]
        return [*enumerate(self.parents), *distribute]

    @cached_property
    def _cliques_with(self) -> list[set[int]]:
        found: list[set[int]] = [set() for _ in self.triangulation.sizes]
        for at, clique in enumerate(self.cliques):
            for variable in clique:
                found[variable].add(at)
        return found

    def holding(self, variables: Collection[int]) -> set[int]:
        """Return the cliques that hold all of these variables. For none, that is the root."""
        each = sorted((self._cliques_with[variable] for variable in variables), key=len)
        return set.intersection(*each) if each else {self.root}

    def home(self, variables: Collection[int]) -> int:
        """Return the smallest clique that holds these variables. There must be one."""
        return min(self.holding(variables), key=lambda clique: (self.cells(clique), clique))


def _maximal_cliques(triangulation: Triangulation) -> tuple[list[Clique], list[list[int]]]:
    """Return the maximal cliques in the order in which they form, and the neighbours of each.

    A bucket is no maximal clique if one of the outputs that it receives has all of its variables.
    It is then merged into the clique from which that output came.
    """
    cliques: list[Clique] = []
    edges: list[tuple[int, int]] = []
    # For each output, this has the clique that made it, and its count of variables.
    outputs: dict[int, tuple[int, int]] = {}
    for variable, inputs, output, scope in triangulation.buckets:
        received = [outputs.pop(table) for table in inputs if table in outputs]
        own = min((c for c, count in received if count > len(scope)), default=len(cliques))
        if own == len(cliques):
            cliques.append(tuple(sorted([variable, *scope])))
        edges += ((clique, own) for clique, _ in received if clique != own)
        outputs[output] = own, len(scope)
    # One output is left for each separate part of the graph. Empty separators join those parts.
    edges += pairwise(clique for clique, _ in outputs.values())
    neighbours: list[list[int]] = [[] for _ in cliques]
    for one, other in edges:
        neighbours[one].append(other)
        neighbours[other].append(one)
    return cliques, [sorted(own) for own in neighbours]


def _centre(neighbours: Sequence[Sequence[int]]) -> int:
    """Return the node that is left last when a tree's leaves are plucked, layer after layer."""
    degrees = list(map(len, neighbours))
    plucked = [node for node, degree in enumerate(degrees) if degree <= 1]
    for leaf in plucked:
        for node in neighbours[leaf]:
            degrees[node] -= 1
            if degrees[node] == 1:
                plucked.append(node)
    return plucked[-1]


def _depth_first(neighbours: Sequence[Sequence[int]], root: int) -> Iterator[tuple[int, int]]:
    """Yield each node of a tree with its parent, taking the last of a node's children first."""
    waiting = [(root, root)]
    while waiting:
        node, parent = waiting.pop()
        yield node, parent
        waiting += ((child, node) for child in neighbours[node] if child != parent)


def clique_tree(
    network: Network,
    graph: FactorGraph,
    first: Sequence[int],
    together: Sequence[Sequence[int]] = (),
) -> CliqueTree:
    """Return a junction tree for the network's graph, or for what an intervention leaves of it.

    The variables in `first` are eliminated first. Each set in `together` lies within one clique:
    if the graph's own tree has no such clique, the set is joined up before triangulating.
    """
    require_no_bidirected(network, "there is no moral graph to triangulate")
    require_distinct(network, first)
    if len(graph.sizes) > len(network.variables):
        raise Error("this formula has hidden variables with no names, which no clique could list.")
    scopes = [factor.scope for factor in graph.factors]
    tree = CliqueTree(Triangulation(graph.sizes, scopes, first))
    if all(map(tree.holding, together)):
        return tree
    return CliqueTree(Triangulation(graph.sizes, [*scopes, *together], first))


def by_name(network: Network, tree: CliqueTree) -> JunctionTree:
    """Return the tree with the names of its variables."""
    names = network.variables.names
    return JunctionTree(
        tuple(tuple(names[variable] for variable in clique) for clique in tree.cliques),
        tuple(enumerate(tree.parents)),
        tuple(names[variable] for variable in tree.triangulation.order),
    )
