"""Models with loops that are still small enough to enumerate, or to eliminate."""

import itertools

import numpy as np

from pgm_solvers.ir.factors import Cells, FactorGraph, Table


def tangled(rng, *, zeros=None):
    """Up to eleven variables, with enough factors that small tables cannot eliminate them."""
    sizes = tuple(rng.choice([1, 2, 2, 2, 2, 3], rng.integers(6, 12)).tolist())
    zeros = rng.choice([0, 0, 0.08]) if zeros is None else zeros
    factors = []
    for _ in range(3 * len(sizes)):
        scope = tuple(rng.permutation(len(sizes))[: rng.choice([0, 1, 2, 2, 2, 2, 3])].tolist())
        shape = [sizes[v] for v in scope]
        is_kept = (rng.random(shape) >= zeros) | (np.prod(shape) < 4)
        factors.append(Table(scope, Cells(np.asarray(np.exp(rng.normal(size=shape)) * is_kept))))
    return FactorGraph(sizes, tuple(factors))


def weights_of(graph, evidence):
    """The weight of every world of a graph of tables, as floats."""
    operands = [np.ones(graph.sizes), list(range(len(graph.sizes)))]
    for variable, states in evidence.items():
        operands[0] *= np.isin(np.indices(graph.sizes)[variable], states)
    for scope, cells, _ in graph.factors:
        operands[0] = np.einsum(*operands, cells.floats, list(scope), operands[1])
    return operands[0]


def grid_edges(n):
    cells = itertools.product(range(n), repeat=2)
    pairs = (((i, j), other) for i, j in cells for other in ((i + 1, j), (i, j + 1)))
    return [(i * n + j, k * n + m) for (i, j), (k, m) in pairs if max(k, m) < n]


def spin_glass(n, coupling, seed):
    """A frustrated n × n Ising grid, with fields."""
    rng, signs = np.random.default_rng(seed), np.array([1, -1])
    fields = [Table((v,), Cells(np.exp(rng.uniform(-0.5, 0.5) * signs))) for v in range(n * n)]
    pairs = [
        Table(edge, Cells(np.exp(rng.uniform(-coupling, coupling) * np.outer(signs, signs))))
        for edge in grid_edges(n)
    ]
    return FactorGraph((2,) * (n * n), (*fields, *pairs))
