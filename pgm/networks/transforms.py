"""Functions that make one network from another."""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from typing import TypeAlias

import numpy as np

from pgm.networks.network import Network
from pgm_solvers.ir.factors import Cells, Table

Value: TypeAlias = int | tuple[Fraction, ...] | None
"""What a variable is set to: a state, a chance for each state, or each state in turn."""


def do(network: Network, settings: Mapping[int, Value]) -> Network:
    """Return the Bayesian network in which each of some variables is set.

    An intervention is graph surgery (Pearl, 2009): the variable's table is replaced by one that has
    no parents, and every other table stays as it was, even one that the variable shared. With the
    state None the variable is uniform, so that a question can be put for each of its states.

    Surgery needs rows that sum to 1, so rounded rows no longer count as written.
    """
    graph = network.graph
    factors = list(graph.factors)
    cut = {network.positions[variable] for variable in settings}
    for variable, state in settings.items():
        factors[network.positions[variable]] = set_to(variable, graph.sizes[variable], state)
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
        bidirected=tuple(pair for pair in network.bidirected if settings.keys().isdisjoint(pair)),
    )


def set_to(variable: int, size: int, state: Value) -> Table:
    """Return the table of a variable that is set: 1 at its state, its chances, or all the same."""
    if state is None:
        weights = np.ones(size)
    elif isinstance(state, tuple):
        weights = np.array(state)
    else:
        weights = np.zeros(size)
        weights[state] = 1
    return Table((variable,), Cells(weights, rows=True), variable)
