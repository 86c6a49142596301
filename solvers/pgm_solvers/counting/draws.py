"""Exact draws from the solutions of a formula that costs too much to eliminate.

The formula is simplified as for a count, solutions of its core are drawn, and the variables that
were removed are then worked out from the others. Which way is taken depends only on the formula
and the limits, so a seed always gives the same draws.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from pgm_solvers.counting.choices import with_choices
from pgm_solvers.counting.circuit import Circuit, chances_of, count_up, draw, weights_of
from pgm_solvers.counting.cnf import Cnf, encode
from pgm_solvers.counting.count import CHEAP
from pgm_solvers.counting.questions import announce, short_effort
from pgm_solvers.counting.search import Search
from pgm_solvers.counting.simplify_cnf import Simplifier
from pgm_solvers.exact.layout import Planner
from pgm_solvers.ir.arithmetic import Flags, Ints
from pgm_solvers.ir.factors import Evidence, FactorGraph
from pgm_solvers.runtime.limits import CounterFailed, OverBudget, ZeroWeight, limits, within
from pgm_solvers.sampling.sample import sample, uniform_blocks

_MODEST_SHARE = 1 / 8  # of the memory budget, within which elimination is still the first choice


def sample_solutions(
    graph: FactorGraph,
    evidence: Evidence,
    count: int,
    rng: np.random.Generator,
    refusal: OverBudget,
) -> Iterator[Ints]:
    """Do as `sample` does, where a quick elimination met with this refusal."""
    if refusal.memory <= _MODEST_SHARE * limits.get().memory:
        with suppress(OverBudget):
            return sample(Planner(graph), evidence, count, rng)
    try:
        formula, literals = encode(graph, evidence)
    except OverBudget:
        return sample(Planner(graph), evidence, count, rng)
    simplifier = Simplifier(formula)
    simplifier.narrow()
    core = simplifier.core()

    def states_in(truths: Flags) -> Ints:
        simplifier.complete(truths)
        holds = ([truths[abs(x) - 1] == (x > 0) for x in states] for states in literals)
        return np.array([np.argmax(rows, axis=0) for rows in holds], np.int64)

    with suppress(OverBudget), within(work=CHEAP):
        return map(states_in, _by_elimination(core, count, rng))
    search = Search(core, when_long=announce)
    with suppress(OverBudget):
        if circuit := search.run(short_effort(refusal)):
            return map(states_in, _from_circuit(circuit, core, count, rng))
    with suppress(OverBudget):
        return sample(Planner(graph), evidence, count, rng)
    with suppress(OverBudget):
        return map(states_in, _by_elimination(core, count, rng))
    try:
        circuit = search.run()
    except OverBudget:
        raise CounterFailed(
            "a search of its solutions outgrew the memory budget, which --memory can raise"
        ) from None
    assert circuit is not None
    return map(states_in, _from_circuit(circuit, core, count, rng))


def _by_elimination(formula: Cnf, count: int, rng: np.random.Generator) -> Iterator[Flags]:
    """Return blocks of solutions, each with a truth value for each (variable, draw)."""
    blocks = sample(Planner(with_choices(formula, [])), {}, count, rng)
    return (states == 0 for states in blocks)


def _from_circuit(
    circuit: Circuit, formula: Cnf, count: int, rng: np.random.Generator
) -> Iterator[Flags]:
    """Do the same from the formula's circuit."""
    counts = count_up(circuit, weights_of(formula, exact=False)[0])
    if not counts.total:
        raise ZeroWeight
    chances = chances_of(counts)
    return (draw(circuit, chances, u) for u in uniform_blocks(rng, formula.variables, count))
