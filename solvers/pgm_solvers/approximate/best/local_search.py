"""Improve an assignment by large-neighbourhood search (Shaw, 1998), with fresh starts.

Each move holds a few variables still, and finds the best states of all the others by elimination.
When that brings no gain, simulated annealing (Geman and Geman, 1984) finds another good assignment.
The next move frees the variables on which the two differ, and so can take the best parts of each.
"""

import numpy as np

from pgm_solvers.approximate.blocks import Blocks
from pgm_solvers.approximate.restricted import Restricted, job_on, tape_along
from pgm_solvers.execution.run import run
from pgm_solvers.execution.traceback import best_states
from pgm_solvers.ir.arithmetic import Floats, Ints
from pgm_solvers.planning.plan import MAX
from pgm_solvers.planning.schedule import TRACEABLE
from pgm_solvers.planning.simplify import reduced_scopes
from pgm_solvers.runtime.jit import tier
from pgm_solvers.runtime.limits import OverBudget, check_time
from pgm_solvers.sampling import gibbs

_FIRST_CELLS, _MOST_CELLS = 2**10, 2**16
_PATIENCE = 8  # the moves without a gain after which the tables may be twice as large
_TEMPERATURES = np.geomspace(1, 0.05, 12)  # in units of how much a variable's tables vary
_MOST_SWEEPS = 25  # at each temperature
_READINGS = {"numba": 300_000, "numpy": 10_000}  # of a table at each temperature, at most
_LOWEST = -600.0


class LocalSearch:
    """A series of moves, whose neighbourhoods grow while they bring no gain."""

    def __init__(self, model: Restricted) -> None:
        self._model, self._blocks = model, Blocks(model.flat)
        self._rng = np.random.default_rng(0)
        self._cells, self._most_cells, self._failures = _FIRST_CELLS, _MOST_CELLS, 0
        self._held_for = np.zeros(len(model.flat.sizes))  # the moves since each was last free

    def move(self, states: Ints) -> Ints:
        """Return an assignment that is at least as good as this one, which must be possible."""
        model = self._model
        reluctance = (1 + self._held_for) * self._rng.uniform(1, 3, len(states))
        start = states
        if self._failures % 2:
            other = self._annealed(states)
            reluctance[other != states] *= 100
            start = max(states, other, key=model.log_weight)
        found = self._best_near(start, reluctance)
        has_gained = model.log_weight(found) > model.log_weight(states) + model.margin
        self._failures = 0 if has_gained else self._failures + 1
        if self._failures == _PATIENCE:
            self._cells, self._failures = min(2 * self._cells, self._most_cells), 0
        return found

    def _best_near(self, states: Ints, reluctance: Floats) -> Ints:
        """Return the best that keeps these states outside a block. The reluctant go inside it."""
        flat, variables = self._model.flat, self._model.variables
        by_variable = dict(zip(variables.tolist(), reluctance[variables].tolist(), strict=True))
        block = self._blocks.within(self._cells, by_variable)
        self._held_for += 1
        self._held_for[block] = 0
        sizes = np.ones_like(flat.sizes)
        sizes[block] = flat.sizes[block]
        allowed = np.repeat(sizes > 1, flat.sizes)
        allowed[flat.first_state[:-1] + states] = True
        scopes = reduced_scopes(flat, np.arange(len(flat.magnitudes)), sizes)
        try:
            job = job_on(tape_along(block, sizes, scopes, MAX, TRACEABLE), flat, allowed)
            return best_states(job, run(job))
        except OverBudget:
            self._cells = self._most_cells = max(self._cells // 2, 1)
            return states

    def _annealed(self, states: Ints) -> Ints:
        """Return where Gibbs sampling leads from these states, as it goes from hot to cold."""
        flat, logs, free = self._model.flat, self._model.logs, self._model.variables
        counts, is_possible = np.diff(flat.first_cell), logs > -np.inf
        logs = logs - np.repeat(np.maximum.reduceat(logs, flat.first_cell[:-1]), counts)
        spreads = np.minimum.reduceat(np.where(is_possible, logs, 0), flat.first_cell[:-1])
        unit = np.sqrt((spreads[flat.holders.items] ** 2).sum() / len(free)) / 2 or 1.0
        sweeps = min(1 + _READINGS[tier.name] // len(flat.scopes.items), _MOST_SWEEPS)
        current, tables = states.copy(), flat.holders.take(free)
        allowed = np.ones(flat.first_state[-1], np.bool_)
        history = np.empty((len(states), sweeps), np.int64)
        for temperature in unit * _TEMPERATURES:
            check_time()
            heated = flat._replace(
                values=is_possible * np.exp(np.maximum(logs / temperature, _LOWEST))
            )
            uniforms = self._rng.random(history.shape)
            gibbs.sweep(heated, free, tables, allowed, current, uniforms, history)
        return current
