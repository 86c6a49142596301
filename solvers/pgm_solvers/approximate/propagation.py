"""Loopy belief propagation (Pearl, 1988; Murphy, Weiss and Jordan, 1999).

Messages are passed as if the factor graph were a tree, until they stop changing. On a tree the
beliefs are then the marginals. With loops they are an approximation whose error is unknown.
"""

from typing import NamedTuple

import numpy as np

from pgm_solvers.approximate.factor_messages import Messages, send, uniform_messages, work_out
from pgm_solvers.approximate.restricted import Restricted
from pgm_solvers.ir.arithmetic import Floats, Ints
from pgm_solvers.runtime.jit import Kernel, by_element, tier
from pgm_solvers.runtime.limits import check_time

TOLERANCE = 1e-10
"""The messages have converged once a whole sweep would move no belief by more than this."""

UNDAMPED_SWEEPS, DAMPING = 30, 0.3
"""Unless a damping is chosen, there is none for so many sweeps, and after them this much."""

_STILL = 1e-6  # Without its damping, a fixed point may be unstable, and so may move a little.
_CELLS_PER_CALL = 2**20  # The clock and Ctrl-C are looked at between calls.
_PLAIN_SECONDS_PER_CELL = 3e-6
_USUAL_SWEEPS = 50


class Schedule(NamedTuple):
    """How the messages are sent.

    In a sweep every table sends its messages once. With `flooding` they all do so at the same time.
    Otherwise they take turns, inwards to a root and then outwards, and each uses the newest.
    """

    most_sweeps: int = 1000
    damping: float | None = None
    flooding: bool = False


class Beliefs(NamedTuple):
    """What belief propagation ends with."""

    values: Floats  # for each state of each variable, as they were before any was ruled out
    log_partition: float
    sweeps: int
    residual: float  # the most that a belief would have moved in the last sweep

    @property
    def converged(self) -> bool:
        return self.residual <= TOLERANCE


def propagate(model: Restricted, schedule: Schedule) -> Beliefs:
    """Pass messages, from uniform ones, until they converge or the sweeps run out."""
    flat = model.flat
    cells = len(flat.values) + len(flat.scopes.items) + 1
    tier.expect(_PLAIN_SECONDS_PER_CELL * cells * min(schedule.most_sweeps, _USUAL_SWEEPS))
    graph, log_scale = uniform_messages(flat, model.logs)
    inwards, done, residual = _inwards(model), 0, np.inf
    while done < schedule.most_sweeps and residual > TOLERANCE:
        check_time()
        until = min(done + 1 + _CELLS_PER_CALL // cells, schedule.most_sweeps)
        if (damping := schedule.damping) is None:
            damping = 0 if done < UNDAMPED_SWEEPS else DAMPING
            until = min(until, UNDAMPED_SWEEPS) if done < UNDAMPED_SWEEPS else until
        done, residual = _sweep(graph, inwards, done, until, float(damping), schedule.flooding)
        if residual <= TOLERANCE and (damping or schedule.flooding):
            residual = _checked(graph, inwards, residual)

    first = flat.first_state[:-1]
    log_sums = np.logaddexp.reduceat(graph.totals, first)
    values = np.zeros(len(model.allowed))
    values[model.allowed] = np.exp(graph.totals - np.repeat(log_sums, flat.sizes))
    # This form of the Bethe approximation (Yedidia, Freeman and Weiss, 2005) counts each variable
    # once for each of its tables, and so takes it away again for all but one.
    surplus = np.maximum(np.diff(flat.holders.start) - 1, 0)
    bethe = log_scale + _log_sums_of_tables(graph) - surplus @ log_sums
    return Beliefs(values, float(bethe), done, residual)


def _checked(graph: Messages, inwards: Ints, residual: float) -> float:
    """Return the residual, or a larger one if plain sweeps in and out would still move a belief.

    Slow messages can look settled while overwhelming evidence is still on its way.
    """
    plain = graph._replace(sent=graph.sent.copy(), totals=graph.totals.copy())
    moved = max(_sweep(plain, inwards, done, done + 1, 0.0, False)[1] for done in range(2))
    return residual if moved <= _STILL else moved


def _inwards(model: Restricted) -> Ints:
    """Return the tables that have variables, with those furthest from a root first."""
    flat, turn = model.flat, np.zeros_like(model.flat.sizes)
    turn[model.outwards] = np.arange(len(model.outwards))
    tables = np.flatnonzero(np.diff(flat.scopes.start))
    nearest = np.minimum.reduceat(turn[flat.scopes.items], flat.scopes.start[tables])
    return tables[np.argsort(-nearest, kind="stable")]


@Kernel
def _sweep(
    graph: Messages, inwards: Ints, done: int, until: int, damping: float, flooding: bool
) -> tuple[int, float]:
    """Sweep until convergence, or until so many sweeps are done. Return those and the residual."""
    graph, inwards, residual = by_element(graph), by_element(inwards), np.inf
    while done < until and residual > TOLERANCE:
        residual = 0.0
        if flooding:
            for table in inwards:
                work_out(graph, table)
        for turn in range(len(inwards)):
            table = inwards[turn if done % 2 == 0 else len(inwards) - 1 - turn]
            if not flooding:
                work_out(graph, table)
            for edge in range(graph.scopes.start[table], graph.scopes.start[table + 1]):
                residual = max(residual, send(graph, edge, damping))
        done += 1
    return done, residual


@Kernel
def _log_sums_of_tables(graph: Messages) -> float:
    graph, total = by_element(graph), 0.0
    for table in range(len(graph.first_cell) - 1):
        total += work_out(graph, table)
    return total
