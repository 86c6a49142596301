"""The slow, obvious solver that the others are tested against, and random graphs to try them on."""

import itertools
import math
from fractions import Fraction

import numpy as np
from hypothesis import strategies as st

from pgm_solvers.ir.factors import (
    Cells,
    Clause,
    FactorGraph,
    Gate,
    Lookup,
    NoisyMax,
    NoisyOr,
    Table,
)


def value(term, world):
    if isinstance(term, Lookup):
        return term.values[world[term.variable]]
    total = sum(value(part, world) for part in term.parts)
    total = total % 2 if term.parity else total
    inside = (term.low is None or total >= term.low) and (term.high is None or total <= term.high)
    return int(inside != term.negated)


def weight(factor, world):
    match factor:
        case Table(scope, cells):
            return cells.fractions[tuple(world[v] for v in scope)]
        case Clause(literals):
            return int(any((world[abs(lit) - 1] == 0) == (lit > 0) for lit in literals))
        case Gate(_, parts, totals, child):
            total = sum(value(part, world) for part in parts)
            return int(total in totals if child is None else total == totals[world[child]])
        case NoisyOr(scope, true, strengths, leak, child):
            causes = zip(scope, true, strengths, strict=False)
            off = (1 - leak) * math.prod(1 - p for v, on, p in causes if world[v] == on)
            return 1 - off if world[child] == true[-1] else off
        case NoisyMax(scope, causes, leak, levels, child):
            present = zip(scope, causes, strict=False)
            rows = [leak, *(c.chances for v, own in present for c in own if world[v] in c.states)]
            return sum(
                math.prod(row[level] for row, level in zip(rows, drawn, strict=True))
                for drawn in itertools.product(range(len(levels)), repeat=len(rows))
                if levels[max(drawn)] == world[child]
            )
    raise TypeError(factor)


def joint(graph, evidence=None):
    """The exact weight of every world, with an axis for each variable.

    A hidden variable's axis has length 1, and holds the weight of any state that fits.
    """
    table = np.full(graph.sizes, Fraction(0))
    allowed = [(evidence or {}).get(v, range(size)) for v, size in enumerate(graph.sizes)]
    for world in itertools.product(*allowed):
        table[world] = Fraction(math.prod(weight(factor, world) for factor in graph.factors))
    for axis in graph.projected:
        table = np.take_along_axis(table, abs(table).argmax(axis, keepdims=True), axis)
    return table


def summed(table, keep):
    """Sum out all but `keep`, whose axes come in that order."""
    rest = [axis for axis in range(table.ndim) if axis not in keep]
    moved = table.transpose([*keep, *rest])
    return moved.reshape(*moved.shape[: len(keep)], -1).sum(-1)


def joint_of(model):
    """The same for a `pgm.Model`."""
    return joint(model._network.graph)


rngs = st.integers(0, 2**32).map(np.random.default_rng)


def random_graph(rng, *, directed=None, zeros=0.25):
    """Up to six variables, with conditional tables, plain factors or both."""
    sizes = tuple(rng.choice([1, 2, 2, 2, 3, 3], rng.integers(1, 7)).tolist())

    def numbers(scope):
        shape = [sizes[v] for v in scope]
        return np.asarray(rng.integers(1, 9, shape) * (rng.random(shape) > zeros), float)

    factors = []
    order = rng.permutation(len(sizes)).tolist()
    for at, child in enumerate(order):
        if directed or (directed is None and rng.random() < 0.7):
            scope = (*rng.permutation(order[:at])[: rng.integers(0, 4)].tolist(), child)
            rows = numbers(scope)
            rows[..., 0] += rows.sum(-1) == 0
            factors.append(Table(scope, Cells(rows, rows=True), child))
    for _ in range(0 if directed else rng.integers(0, 4)):
        scope = tuple(rng.permutation(len(sizes))[: rng.integers(1, 4)].tolist())
        factors.append(Table(scope, Cells(numbers(scope))))
    return FactorGraph(sizes, tuple(factors))


def random_variables(rng, graph, most=3):
    return tuple(rng.permutation(len(graph.sizes))[: rng.integers(0, most + 1)].tolist())


def random_evidence(rng, graph):
    """Mostly single states, and sometimes sets of them."""
    return {
        v: tuple(sorted(set(rng.integers(0, graph.sizes[v], rng.choice([1, 1, 2])).tolist())))
        for v in random_variables(rng, graph)
    }
