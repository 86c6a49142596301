"""Draw exactly: trace back through the plan for the evidence, then draw the rest forwards."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from pgm_solvers.exact.layout import Planner
from pgm_solvers.exact.prepare import Task, job_for
from pgm_solvers.execution.run import run
from pgm_solvers.execution.traceback import random_states
from pgm_solvers.ir.arithmetic import Floats, Ints, nonzero
from pgm_solvers.ir.factors import Evidence
from pgm_solvers.planning.schedule import TRACEABLE
from pgm_solvers.runtime.jit import tier
from pgm_solvers.runtime.limits import ZeroWeight, check_time
from pgm_solvers.runtime.progress import track
from pgm_solvers.sampling.forward import barren_tables, draw_forward

BLOCK = 2**18
"""The rough number of states in a block of draws. Changing it changes what a seed gives."""


def uniform_blocks(rng: np.random.Generator, variables: int, count: int) -> Iterator[Floats]:
    """Yield blocks of uniform numbers for `count` draws in all, each as (variable, draw)."""
    step = max(BLOCK // max(variables, 1), 16)
    for done in track(range(0, count, step), -(-count // step), "Sampling"):
        check_time()
        yield rng.random((variables, min(step, count - done)))


def sample(
    planner: Planner, evidence: Evidence, count: int, rng: np.random.Generator
) -> Iterator[Ints]:
    """Return blocks of independent draws from the posterior, each as (variable, draw).

    After elimination, each variable is drawn given those that were eliminated later, as in random
    propagation (Dawid, 1992). Whatever can fail does so before the first block.
    """
    job = job_for(planner, Task(TRACEABLE), evidence)
    barren = barren_tables(job.tables, job.used)
    outcome = run(job)
    if not nonzero(outcome.result).all():
        raise ZeroWeight

    # Tracing back is a loop over the draws, but NumPy draws forwards all at once.
    tier.expect(count * (3e-6 * len(job.used) + 2e-8 * len(barren)))

    def draw(uniforms: Floats) -> Ints:
        if len(job.used):
            states = random_states(job, outcome, uniforms)
        else:
            states = np.empty(uniforms.shape, np.int64)
        draw_forward(job.flat, barren, uniforms, states)
        return states[: len(planner.graph.sizes)]

    return map(draw, uniform_blocks(rng, len(job.flat.sizes), count))
