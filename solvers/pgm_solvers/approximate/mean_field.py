"""A lower bound on Z, by structured mean field (Saul and Jordan, 1996).

For any distribution q, Jensen's inequality gives

    ln Z  ≥  Σ_f E_q[ln f] + H(q).

Here q is a product with a factor for each block of variables, which the exact engine can solve.
Given the other blocks, the best factor for one is proportional to exp Σ_f E[ln f], with the mean
taken over those others. So each block in turn is solved for such tables, and the bound only rises.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from pgm_solvers.approximate.restricted import Restricted, axes_of, job_on, tape_along
from pgm_solvers.diagnosis.backward import by_entry
from pgm_solvers.ir.arithmetic import Floats, Ints
from pgm_solvers.ir.flat import array_starts, flat_of, runs
from pgm_solvers.planning.plan import SUM
from pgm_solvers.planning.schedule import JOINTS
from pgm_solvers.planning.simplify import reduced_scopes
from pgm_solvers.runtime.limits import check_time

_MOST_SWEEPS = 30
_LEAST_GAIN = 1e-5  # for each variable, in nats; a sweep that gains less is the last
_LOWEST = -200.0  # Any tables give a valid q, so theirs are kept well within the range of floats.


def lower_bounds(
    model: Restricted, partition: Sequence[Ints], starts: Sequence[Ints | None]
) -> Iterator[float]:
    """Yield higher and higher bounds on ln Z, from each start in turn.

    Each block of the `partition` lists its variables in an order of elimination. At a start, all of
    q is on one possible assignment; or for None it is uniform, which needs a model with no zeros.
    """
    # An entry's probability under q has a factor for each block that its table touches. Those
    # factors stand in one column, in any rows.
    rows = int(np.diff(model.flat.scopes.start).max(initial=0))
    chances = np.ones((min(rows, len(partition)), len(model.logs)))
    next_row = np.zeros(len(model.logs), np.int64)
    blocks = [_Block(model, order, next_row) for order in partition]
    for start in starts:
        for block in blocks:
            block.begin(chances, start)
        bound = -math.inf
        for _ in range(_MOST_SWEEPS):
            for block in blocks:
                check_time()
                block.update(chances)
            is_possible = chances.all(axis=0)
            energy = chances.prod(axis=0)[is_possible] @ model.logs[is_possible]
            before, bound = bound, float(energy) + sum(block.entropy for block in blocks)
            yield bound
            if not bound > before + _LEAST_GAIN * len(model.variables):
                break


class _Block:
    """One factor of q. It has a table over its own variables for each table that mentions them."""

    def __init__(self, model: Restricted, order: Ints, next_row: Ints) -> None:
        flat = self._model_flat = model.flat
        self._sizes = np.ones_like(flat.sizes)
        self._sizes[order] = flat.sizes[order]
        self._tables = np.unique(flat.holders.take(order).items)
        self._scopes = reduced_scopes(flat, self._tables, self._sizes)
        self._tape = tape_along(order, self._sizes, self._scopes, SUM, JOINTS)
        self._first_cell = array_starts(self._tape.cells[: self._tape.one])

        counts = np.diff(flat.first_cell)[self._tables]
        self._entries = runs(flat.first_cell[self._tables], counts)
        self._logs, self._rows = model.logs[self._entries], next_row[self._entries]
        next_row[self._entries] += 1
        self._places = np.repeat(self._first_cell[:-1], counts)
        """The cell of its own tables in which each of those entries of the model falls."""
        stride = np.ones(len(self._entries), np.int64)
        for entries, variables, states in axes_of(flat, self._tables):
            self._places[entries] += stride[entries] * (states % self._sizes[variables])
            stride[entries] *= self._sizes[variables]
        self.entropy = 0.0

    def begin(self, chances: Floats, start: Ints | None) -> None:
        """Put all of the block's probability on an assignment's states, or spread it evenly."""
        own = np.ones(len(self._entries))
        for entries, variables, states in axes_of(self._model_flat, self._tables):
            if start is None:
                own[entries] /= self._sizes[variables]
            else:
                own[entries] *= (states == start[variables]) | (self._sizes[variables] == 1)
        chances[self._rows, self._entries] = own

    def update(self, chances: Floats) -> None:
        """Make this factor the best one for the others as they are."""
        chances[self._rows, self._entries] = 1
        others = chances[:, self._entries]
        is_zero = self._logs == -np.inf
        logs = np.bincount(self._places, others.prod(axis=0) * np.where(is_zero, 0, self._logs))
        # A state is ruled out if, with any that the others allow, it would meet a zero.
        is_ruled_out = np.bincount(self._places, is_zero & others.all(axis=0)) > 0
        tops = np.maximum.reduceat(np.where(is_ruled_out, -np.inf, logs), self._first_cell[:-1])
        logs = np.clip(logs - np.repeat(tops, np.diff(self._first_cell)), _LOWEST, 0)

        flat = flat_of(self._sizes, self._scopes, np.where(is_ruled_out, 0, np.exp(logs)))
        total, joints = by_entry(job_on(self._tape, flat, np.ones(flat.first_state[-1], np.bool_)))
        chances[self._rows, self._entries] = joints[self._places]
        self.entropy = float(total.log().item() - joints @ logs)
