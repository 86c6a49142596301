"""Which of a network's arcs its independences direct, by name."""

from collections.abc import Iterable, Sequence

from pgm.networks.network import Network, require_no_bidirected
from pgm.results.cpdags import Cpdag, Link
from pgm.text.errors import Error
from pgm_solvers.graphs import equivalence
from pgm_solvers.graphs.equivalence import Pair


def cpdag(network: Network, known: Iterable[Sequence[str]] = ()) -> Cpdag:
    """Return the network's CPDAG, in which the `known` arcs are directed too."""
    if network.dag.factor_at:
        raise Error("a CPDAG is for a Bayesian network, and this has factors or constraints.")
    require_no_bidirected(network, "this graph has no CPDAG")
    parents, names = network.dag.parents, network.variables.names
    given = [arc_of(network, arc) for arc in known]
    pattern = equivalence.cpdag(parents, given)

    def named(pairs: Iterable[Pair]) -> list[Link]:
        return [(names[one], names[other]) for one, other in pairs]

    edges = [(min(ends), max(ends)) for ends in named(pattern.edges)]
    assumed = named(
        set(pattern.arcs) - equivalence.directed_by_data(parents, given) if given else ()
    )
    return Cpdag(tuple(sorted(named(pattern.arcs))), tuple(sorted(edges)), tuple(sorted(assumed)))


def arc_of(network: Network, arc: Sequence[str]) -> Pair:
    """Return the numbers of a parent and its child, or raise an error if there is no such arc."""
    if isinstance(arc, str) or len(arc) != 2:
        raise Error(f"an arc is a pair (parent, child), not {arc!r}.")
    tail, head = map(network.variables.find, arc)
    if tail not in network.parents(head):
        raise Error(f"the model has no arc {network.shown(tail)} -> {network.shown(head)}.")
    return tail, head
