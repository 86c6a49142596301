"""The partition function Z: how much it is, and whether it is more than 0."""

from collections.abc import Collection, Sequence

from pgm.inference.conditions import Condition, observed
from pgm.inference.engine import Engine
from pgm.networks.network import Network
from pgm.results.counts import Count, Satisfiability
from pgm.text.errors import Error, listing
from pgm_solvers.ir.factors import AnyFactor, Cells, FactorGraph, Table, is_unknown, is_weighted


def count(
    engine: Engine, given: Sequence[Condition], over: Collection[int] | None, *, exact: bool
) -> Count:
    """Return Z under the evidence, projected onto the variables `over` unless that is None."""
    from pgm_solvers.counting.count import count as solve

    with engine.answering(given, signed=True):
        graph = counted_graph(engine, given, over)
        value, method = solve(graph, observed(given), exact=exact)
    return Count(value, method, bool(graph.projected), tuple(map(str, given)))


def counted_graph(
    engine: Engine, given: Sequence[Condition], over: Collection[int] | None
) -> FactorGraph:
    """Return the factor graph to count, in which the variables outside `over` are hidden."""
    graph = engine.graph(given)
    if over is None:
        return graph
    hidden = frozenset(range(len(graph.sizes))) - set(over)
    factors = tuple(_projected(engine.network, factor, hidden) for factor in graph.factors)
    return FactorGraph(graph.sizes, factors, hidden)


def _projected(network: Network, factor: AnyFactor, hidden: frozenset[int]) -> AnyFactor:
    """Return the factor as a projected count uses it.

    Weights on a hidden variable alone say only which of its states are possible. Weights that join
    it to other variables are an error.
    """
    if hidden.isdisjoint(factor.scope) or is_unknown(factor) or not is_weighted(factor):
        return factor
    if isinstance(factor, Table) and factor.cells and len(factor.scope) == 1:
        return Table(factor.scope, Cells((factor.cells.floats != 0).astype(float)))
    joined = listing([network.variables.shown(variable) for variable in factor.scope])
    raise Error(
        f"a table of weights joins {joined}, so a projected count must keep them all. "
        "To sum variables out, ask P(…)."
    )


def satisfiability(engine: Engine, given: Sequence[Condition]) -> Satisfiability:
    """Find an assignment of nonzero weight that agrees with the evidence, if there is one."""
    from pgm_solvers.counting.sat import satisfy

    names = engine.network.variables
    with engine.answering(given, signed=True):
        states, method = satisfy(engine.graph(given), observed(given))
    if states is None:
        return Satisfiability(None, method)
    chosen = (domain.names[state] for domain, state in zip(names.domains, states, strict=True))
    return Satisfiability(tuple(zip(names.names, chosen, strict=True)), method)
