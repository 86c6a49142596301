"""Rejection sampling and likelihood weighting: draw forwards, and weigh by the evidence."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pgm_solvers.exact.layout import Planner
from pgm_solvers.ir.arithmetic import Flags, Floats, Ints
from pgm_solvers.ir.factors import Cells, Evidence, Table
from pgm_solvers.ir.flat import Flat, flatten, states_within
from pgm_solvers.runtime.jit import tier
from pgm_solvers.sampling.forward import draw_weighted, in_drawing_order
from pgm_solvers.sampling.sample import uniform_blocks


class Draws(NamedTuple):
    """A block of draws, with their weights."""

    states: Ints  # a row a variable, a column a draw
    logs: Floats  # the logarithm of each draw's weight
    batches: Ints | None = None  # where draws are not independent, the batch of each
    kept: Flags | None = None  # where some were rejected, which of those proposed these are


def likelihood(
    planner: Planner, evidence: Evidence, count: int, rng: np.random.Generator
) -> Iterator[Draws]:
    """Yield `count` draws in blocks, by likelihood weighting.

    Each draw is made to agree with the evidence, and is weighted by the probability of doing so
    (Fung and Chang, 1989; Shachter and Peot, 1989).
    """
    flat, order = _proposal(planner)
    allowed = states_within(flat, evidence)
    tier.expect(2e-6 * len(order) * count)
    for uniforms in uniform_blocks(rng, len(flat.sizes), count):
        states = np.empty(uniforms.shape, np.int64)
        yield Draws(states, draw_weighted(flat, order, allowed, uniforms, states))


def rejection(
    planner: Planner, evidence: Evidence, count: int, rng: np.random.Generator
) -> Iterator[Draws]:
    """Yield those of `count` forward draws that agree with the evidence (Henrion, 1988).

    A factor that is not a conditional table accepts a draw with the probability of its entry over
    its largest entry, which is rejection sampling in general (von Neumann, 1951).
    """
    factors = (t.cells.floats for t in planner.whole.tables if t.child is None and t.cells)
    log_bound = sum(np.log(values.max()) for values in factors)
    for states, logs, *_ in likelihood(planner, {}, count, rng):
        kept = rng.random(len(logs)) < np.exp(logs - log_bound)
        for variable, allowed in evidence.items():
            kept &= np.isin(states[variable], allowed)
        yield Draws(states[:, kept], np.zeros(kept.sum()), kept=kept)


def _proposal(planner: Planner) -> tuple[Flat, Ints]:
    """Return the tables to draw from, and their order.

    A variable with no conditional table is given a uniform one. Weighing reads a table along its
    last variable, so a constant is spread over the states of variable 0.
    """
    sizes = planner.whole.flat.sizes.tolist()
    without_table = np.flatnonzero(planner.whole.flat.cpd_table < 0).tolist()
    uniform = (Table((v,), Cells(np.ones(sizes[v]), rows=True), v) for v in without_table)
    tables = [*planner.whole.tables, *uniform]
    for index, (scope, cells, _) in enumerate(tables):
        if cells and sizes and not scope:
            tables[index] = Table((0,), Cells(np.full(sizes[0], cells.floats)))
    return flatten(sizes, tables), in_drawing_order(tables, np.arange(len(tables)))
