"""The exact questions. Each is one way to run a plan."""

from fractions import Fraction

import numpy as np

from pgm_solvers.arithmetic import Array, Ints, Weights, Wide, nonzero, zeros
from pgm_solvers.ir import Evidence
from pgm_solvers.limits import ZeroWeight
from pgm_solvers.plan import SUM
from pgm_solvers.prepare import Planner, Task, require_table
from pgm_solvers.run import run
from pgm_solvers.schedule import MARGINALS, TRACEABLE
from pgm_solvers.traceback import best_states


def weigh(
    planner: Planner, evidence: Evidence, keep: tuple[int, ...] = (), *, exact: bool = False
) -> Weights:
    """The product of the factors, summed over all but `keep` where it agrees with the evidence.

    The result has a leading axis of length 1, so that Z too is an array.
    """
    shape = [planner.graph.sizes[variable] for variable in keep]
    require_table(shape, 8)
    try:
        job = planner.prepare(Task(keep=keep), evidence)
    except ZeroWeight:
        return zeros((1, *shape), exact=exact)
    if not keep:
        return run(job, exact=exact).result
    require_table(shape, 64)  # the table is copied as it is spread over all states and normalised
    result = run(job, exact=exact).result
    states = [np.zeros(1, np.int64), *(job.states(variable) for variable in keep)]
    table = zeros((1, *shape), exact=exact)
    table[np.ix_(*states)] = result.reshape(tuple(map(len, states)))
    return table


def marginals(planner: Planner, evidence: Evidence, *, exact: bool = False) -> Array:
    """The posterior probability of every state of every variable, end to end."""
    job = planner.prepare(Task(MARGINALS), evidence)
    result, values, powers = run(job, exact=exact)
    if not nonzero(result).all():
        raise ZeroWeight
    tape, flat = job.tape, job.flat
    weights = job.allowed * np.array(Fraction(1) if exact else 1.0)
    if tape.first_marginal < len(tape.cells):
        place = slice(tape.offsets[tape.first_marginal], tape.offsets[-1] + tape.cells[-1])
        found = values[place]
        if len(powers):
            found = (Wide(found, powers[place]) / result).floats()
        uncertain = np.zeros(len(flat.sizes), np.bool_)
        uncertain[tape.variables[tape.stages == SUM]] = True
        weights[job.allowed & np.repeat(uncertain, flat.sizes)] *= found
    totals = np.add.reduceat(weights, flat.first_state[:-1])
    return np.asarray(weights / np.repeat(totals, flat.sizes))


def maximise(
    planner: Planner, evidence: Evidence, variables: tuple[int, ...], *, exact: bool = False
) -> tuple[Ints, Weights]:
    """The best states of `variables` once the rest are summed out, and their weight."""
    job = planner.prepare(Task(TRACEABLE, maximise=variables), evidence)
    outcome = run(job, exact=exact)
    if not nonzero(outcome.result).all():
        raise ZeroWeight
    return best_states(job, outcome)[list(variables)], outcome.result
