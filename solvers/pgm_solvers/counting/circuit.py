"""A circuit that holds all of a formula's solutions, and the passes that count and draw them.

It is a smooth decision-DNNF (Darwiche and Marquis, 2002). A decision has two branches, which share
no solution, so their counts add. A branch is a list of parts, which share no variable, so their
counts multiply. Each solution meets exactly one literal of each variable that is not hidden.
"""

import math
from collections.abc import Iterator, Sequence
from decimal import MAX_EMAX, MIN_EMIN, Context, localcontext
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from pgm_solvers.counting.cnf import Cnf
from pgm_solvers.ir.arithmetic import Array, Flags, Floats, Ints, to_decimal
from pgm_solvers.runtime.jit import Kernel, by_element, tier
from pgm_solvers.runtime.limits import check_time

_BRANCHES_PER_BLOCK = 2**14
_DECIMALS = Context(prec=30, Emin=MIN_EMIN, Emax=MAX_EMAX)


class Circuit(NamedTuple):
    """Nodes, each numbered after its parts: the literals, then "false", and then the decisions.

    With n variables, literal 2v says that v is true, 2v + 1 that it is false, and node 2n is
    "false". Decision d is node 2n + 1 + d, and has the branches 2d and 2d + 1. The root is last.
    """

    variables: int
    start: Ints  # where each branch begins in `parts`
    parts: Array

    @property
    def nbytes(self) -> int:
        return self.start.nbytes + self.parts.nbytes


class Counts(NamedTuple):
    """The weighted count of each node and of each branch, as integers or as Decimals."""

    nodes: list[Any]
    branches: list[Any]

    @property
    def total(self) -> Any:
        return self.nodes[-1]


def node_of(literal: int) -> int:
    """Return the number that a literal of DIMACS has in a circuit."""
    return 2 * abs(literal) - 2 + (literal < 0)


def weights_of(formula: Cnf, *, exact: bool) -> tuple[list[Any], Fraction]:
    """Return a weight for each literal, and the factor that a count by those weights lacks.

    The weights are Decimals of 30 digits. They are whole numbers if they must be `exact`, or if
    some are negative and so could cancel.
    """
    exact = exact or any(min(pair) < 0 for pair in formula.weights.values())
    weights: list[Any] = [1] * (2 * formula.variables)
    denominator = 1
    for variable, pair in formula.weights.items():
        common = math.lcm(*(weight.denominator for weight in pair)) if exact else 1
        denominator *= common
        for literal, weight in zip((variable, -variable), pair, strict=True):
            weights[node_of(literal)] = int(weight * common) if exact else to_decimal(weight, 30)
    return weights, Fraction(1, denominator)


def count_up(circuit: Circuit, weights: Sequence[Any]) -> Counts:
    """Count the solutions of every node, from the weights of the literals up to the root."""
    nodes, branches = [*weights, 0], []
    # Most parts are literals that weigh 1, and it saves much time to leave those out.
    matters = np.ones(len(nodes) + len(circuit.start) // 2, np.bool_)
    matters[: len(weights)] = [weight != 1 for weight in weights]
    for block in _blocks(circuit):
        with localcontext(_DECIMALS):
            for parts in _parts_of(circuit, block, matters):
                branches.append(math.prod(map(nodes.__getitem__, parts)))
                if len(branches) % 2 == 0:
                    nodes.append(branches[-2] + branches[-1])
    return Counts(nodes, branches)


def count_down(circuit: Circuit, counts: Counts, wanted: Flags) -> list[Any]:
    """Return, for each literal that is `wanted`, the weight of the solutions in which it holds.

    The root's weight flows down, and each decision divides what reaches it between its branches,
    in proportion to their counts. This is the backward pass of Darwiche (2003).
    """
    literals = 2 * circuit.variables
    matters = np.ones(len(counts.nodes), np.bool_)
    matters[:literals] = wanted
    flows: list[Any] = [0] * (len(counts.nodes) - 1) + [counts.total]
    is_whole = isinstance(counts.total, int)
    for block in reversed(list(_blocks(circuit))):
        parts = _parts_of(circuit, block, matters)
        with localcontext(_DECIMALS):
            for branch in reversed(block):
                node = literals + 1 + branch // 2
                if flow := flows[node] * counts.branches[branch]:
                    flow = flow // counts.nodes[node] if is_whole else flow / counts.nodes[node]
                    for part in parts[branch - block.start]:
                        flows[part] += flow
    return flows[:literals]


def _blocks(circuit: Circuit) -> Iterator[range]:
    """Yield the branches in runs that are short enough to hold as lists."""
    branches = range(len(circuit.start) - 1)
    return (branches[at : at + _BRANCHES_PER_BLOCK] for at in branches[::_BRANCHES_PER_BLOCK])


def _parts_of(circuit: Circuit, block: range, matters: Flags) -> list[list[int]]:
    """Return the parts that matter, for each branch in a run."""
    check_time()
    start = circuit.start[block.start : block.stop + 1]
    parts = circuit.parts[start[0] : start[-1]]
    places = np.flatnonzero(matters[parts])
    kept = parts[places].tolist()
    return [kept[a:b] for a, b in pairwise(np.searchsorted(places, start - start[0]).tolist())]


def chances_of(counts: Counts) -> Floats:
    """Return, for each decision, the share of its count that its first branch has."""
    pairs = zip(counts.branches[::2], counts.branches[1::2], strict=True)
    with localcontext(_DECIMALS):
        return np.array([float(a / (a + b)) if a else 0.0 for a, b in pairs])


def draw(circuit: Circuit, chances: Floats, uniforms: Floats) -> Flags:
    """Return truth values as (variable, draw), given a uniform number for each (variable, draw).

    Each draw walks down from the root, and takes each branch with its chance (Sharma, Gupta, Roy
    and Meel, 2018).
    """
    tier.expect(5e-7 * uniforms.size)
    holds = np.zeros((2 * circuit.variables + 1, uniforms.shape[1]), np.bool_)
    _walk(circuit.start, circuit.parts, chances, uniforms, holds)
    return holds[:-1:2]


@Kernel
def _walk(start: Ints, parts: Array, chances: Floats, uniforms: Floats, holds: Flags) -> None:
    """Mark the literals that each draw meets."""
    leaves, draws = holds.shape
    start, parts, chances = by_element(start), by_element(parts), by_element(chances)
    pending = by_element(np.empty(leaves, np.int64))
    for column in range(draws):
        pending[0], waiting, tosses = len(chances) - 1, 1, 0
        while waiting:
            waiting -= 1
            decision = pending[waiting]
            is_first = chances[decision] == 1
            if 0 < chances[decision] < 1:
                is_first = uniforms[tosses, column] < chances[decision]
                tosses += 1
            branch = 2 * decision + (0 if is_first else 1)
            for part in parts[start[branch] : start[branch + 1]]:
                if part < leaves:
                    holds[part, column] = True
                else:
                    pending[waiting] = part - leaves
                    waiting += 1
