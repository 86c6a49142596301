"""What the graph alone says: separators, the independences that it implies, and NetworkX views.

The test of d-separation itself is in `pgm_solvers.graphs.separation`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Any

from pgm.networks.network import Network, require_distinct
from pgm.text.errors import Error, TooLarge
from pgm_solvers.graphs.separation import markov_blanket, reach

if TYPE_CHECKING:
    import networkx as nx

    from pgm.results.verdicts import Independence

MAX_FOR_LOCAL, MAX_FOR_PAIRS = 3000, 250
"""The most variables for which the local statements, and those about pairs, are listed.

Both lists grow with the square of the number of variables.
"""


def named(network: Network, variables: Iterable[int]) -> tuple[str, ...]:
    """Return the names of the variables, in the order of declaration."""
    return tuple(network.variables.names[v] for v in sorted(variables))


def disjoint(
    network: Network, left: Sequence[int], right: Sequence[int], given: Sequence[int]
) -> tuple[Sequence[int], Sequence[int], Sequence[int]]:
    """Check the three sets of a statement of independence, and return them.

    Neither side may be empty, and no variable may appear twice.
    """
    if not (left and right):
        raise Error("name at least one variable on each side.")
    if overlap := {*left, *right}.intersection(given):
        raise Error(f"{network.shown(next(iter(overlap)))} is both asked about and given.")
    require_distinct(network, [*left, *right, *given])
    return left, right, given


def blanket(network: Network, variable: int) -> list[int]:
    """Return the variable's Markov blanket (Pearl, 1988).

    In a Bayesian network that is its parents, its children and their other parents.
    """
    unnamed = network.graph.projected.union(network.dag.common_causes)
    return markov_blanket(network.dag, variable, unnamed)


def ancestors(network: Network, variable: int) -> set[int]:
    """Return the variables from which a directed path leads to this one, leaving out itself."""
    return reach(network.dag.parents, [variable]).keys() - {variable, *network.dag.common_causes}


def minimal_separator(
    network: Network, left: Sequence[int], right: Sequence[int]
) -> tuple[str, ...] | None:
    """Return a set that d-separates `left` from `right` and has no member to spare, or None.

    It is the nearest to `left`, and has no latent variable. Factors act as observed nodes.
    """
    from pgm_solvers.graphs.minimal_separators import minimal_separators

    unseen, dag = network.latent | network.graph.projected, network.dag
    found = next(minimal_separators(dag, left, right, unseen, dag.factor_at.keys()), None)
    return None if found is None else named(network, found)


def independencies(network: Network, *, pairs: bool) -> Iterator[Independence]:
    """Yield statements of independence that the graph implies.

    They are those of the local Markov property (Lauritzen, Dawid, Larsen and Leimer, 1990): given
    its parents, each variable is independent of its other non-descendants. In a model with factors
    or constraints, each is independent of all the rest given its Markov blanket.

    With `pairs`, yield instead each pair of variables that can be separated, with a minimal
    separator. That is also the list for a model with latent variables or bidirected arcs, since
    data cannot be split by a parent that they never show. It leaves out the latent ones.
    """
    from pgm.results.verdicts import Independence

    everything = [v for v in range(len(network.variables)) if v not in network.latent]
    pairs = pairs or bool(network.latent or network.bidirected)
    if len(everything) > (most := MAX_FOR_PAIRS if pairs else MAX_FOR_LOCAL):
        raise TooLarge(f"this list is made for at most {most:,} variables. Ask X ⊥ Y | Z instead.")
    if pairs:
        for a, b in combinations(everything, 2):
            if (separator := minimal_separator(network, [a], [b])) is not None:
                yield Independence(named(network, [a]), named(network, [b]), separator)
        return
    for variable in everything:
        if network.dag.factor_at:
            given, excluded = blanket(network, variable), {variable}
        else:
            given = list(network.parents(variable))
            excluded = set(reach(network.dag.children, [variable]))
        if others := set(everything).difference(given, excluded):
            yield Independence(*(named(network, part) for part in ([variable], others, given)))


def moral_graph(network: Network) -> nx.Graph[str]:
    """Return the moral graph (Lauritzen and Spiegelhalter, 1988).

    Moralising joins the parents of each child and drops the directions of the arcs. That is the
    same as joining each variable to its Markov blanket.
    """
    import networkx as nx

    names = network.variables.names
    graph: nx.Graph[str] = nx.Graph()
    graph.add_nodes_from(_nodes(network))
    graph.add_edges_from((a, names[b]) for v, a in enumerate(names) for b in blanket(network, v))
    return graph


def to_networkx(network: Network) -> nx.Graph[str]:
    """Return the DAG, or the moral graph if the model has factors or constraints."""
    import networkx as nx

    if network.dag.factor_at:
        return moral_graph(network)
    names = network.variables.names
    graph: nx.DiGraph[str] = nx.DiGraph()
    if network.bidirected:
        graph.graph["bidirected"] = [(names[a], names[b]) for a, b in network.bidirected]
    graph.add_nodes_from(_nodes(network))
    graph.add_edges_from(
        (names[p], name) for v, name in enumerate(names) for p in network.parents(v)
    )
    return graph


def _nodes(network: Network) -> list[tuple[str, dict[str, Any]]]:
    """Return each variable as a NetworkX node, with its states and whether it is latent."""
    pairs = zip(network.variables.names, network.variables.domains, strict=True)
    nodes: list[tuple[str, dict[str, Any]]] = [(name, {"states": d.names}) for name, d in pairs]
    for variable in network.latent:
        nodes[variable][1]["latent"] = True
    return nodes
