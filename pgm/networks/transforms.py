"""Functions that make one network from another."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from pgm.networks.network import Network
from pgm_solvers.ir.factors import Cells, Table


def do(network: Network, settings: Mapping[int, int | None]) -> Network:
    """Return the Bayesian network in which each of some variables is set to a state.

    An intervention is graph surgery (Pearl, 2009): the variable's table is replaced by one that has
    no parents, and every other table stays as it was, even one that the variable shared. With the
    state None the variable is uniform, so that a question can be put for each of its states.

    Surgery needs rows that sum to 1, so rounded rows no longer count as written.
    """
    graph = network.graph
    factors = list(graph.factors)
    cut = {network.positions[variable] for variable in settings}
    for variable, state in settings.items():
        factors[network.positions[variable]] = _set_to(variable, graph.sizes[variable], state)
    shared = dict(network.shared)
    for name in {network.shared_names[position] for position in network.shared_names.keys() & cut}:
        shared[name] = tuple(position for position in shared[name] if position not in cut)
        if not shared[name]:
            del shared[name]
    names = {network.variables.names[variable] for variable in settings}
    arcs = {arc: style for arc, style in network.looks.arcs.items() if arc[1] not in names}
    return replace(
        network,
        graph=graph._replace(factors=tuple(factors)),
        open=network.open.difference(settings),
        formulas={at: formula for at, formula in network.formulas.items() if at not in cut},
        row_counts={v: rows for v, rows in network.row_counts.items() if v not in settings},
        as_written=frozenset(),
        looks=network.looks._replace(arcs=arcs),
        shared=shared,
    )


def _set_to(variable: int, size: int, state: int | None) -> Table:
    """Return the table of a variable that is set: 1 at its state, or the same at every state."""
    if state is None:
        weights = np.ones(size)
    else:
        weights = np.zeros(size)
        weights[state] = 1
    return Table((variable,), Cells(weights, rows=True), variable)
