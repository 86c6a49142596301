"""Gibbs sampling in several chains, for models whose zeros cannot trap one.

The chains run over the tables that the evidence makes relevant. The rest are drawn forwards.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from pgm_solvers.exact.layout import Planner
from pgm_solvers.exact.prepare import simplified
from pgm_solvers.ir.arithmetic import Array, Flags, Floats, Ints
from pgm_solvers.ir.factors import Evidence
from pgm_solvers.ir.flat import Flat, Lists
from pgm_solvers.runtime.jit import Kernel, by_element, tier
from pgm_solvers.sampling.forward import barren_tables, draw_forward
from pgm_solvers.sampling.sample import uniform_blocks
from pgm_solvers.sampling.weighted import Draws

CHAINS = 8
BATCHES = 6
"""The number of batches in each chain.

Their means are nearly independent, which gives the standard errors.
"""

FEWEST = 10 * CHAINS * BATCHES
"""The fewest samples that may be asked for, which is ten for each batch."""


class Trap(Exception):
    """A refusal to sample, because some zeros could cut the possible assignments apart.

    Its arguments are a pair (table, states) for each table with such a zero.
    """


class Chains:
    """The Markov chains of a Gibbs sampler (Geman and Geman, 1984), given some evidence.

    Making them raises Trap unless they can be shown to reach every possible assignment.
    """

    def __init__(self, planner: Planner, evidence: Evidence) -> None:
        self.tables, self.flat = planner.whole.tables, planner.whole.flat
        self.used, self.allowed = simplified(planner, evidence)
        self.barren = barren_tables(self.tables, self.used)
        scopes = [self.tables[table].scope for table in self.used]
        self.states = {v: self._allowed_states(v) for v in sorted({v for s in scopes for v in s})}
        self.free = np.array([v for v, states in self.states.items() if len(states) > 1], np.int64)
        self.safe = self._safe_states()
        self.frozen = np.ones(len(self.free), np.bool_)
        """The mask of free variables that have stayed in one and the same state in all chains."""

    def _allowed_states(self, variable: int) -> Ints:
        first, last = self.flat.first_state[variable : variable + 2]
        return np.flatnonzero(self.allowed[first:last])

    def _safe_states(self) -> dict[int, int]:
        """Prove that a chain can get from any possible assignment to any other.

        A state is safe if moving to it never makes a possible assignment impossible. Fix variables
        at safe states, one after another. If that leaves no zeros, all assignments meet there.
        Return the states that were fixed, or raise Trap if zeros are left.
        """
        states, safe = dict(self.states), {}

        def support(table: int) -> Array:
            scope, cells, _ = self.tables[table]
            assert cells is not None
            return np.asarray(cells.floats[np.ix_(*(states[v] for v in scope))] > 0)

        def scope(table: int) -> tuple[int, ...]:
            return self.tables[table].scope

        with_zeros = {
            t for t in self.used[self.flat.has_zeros[self.used]].tolist() if not support(t).all()
        }
        pending = sorted({v for table in with_zeros for v in scope(table)})
        while pending:
            variable = pending.pop()
            tables = sorted(with_zeros.intersection(self.flat.holders.at(variable)))
            is_safe = np.full(len(states[variable]), bool(tables) and len(states[variable]) > 1)
            for table in tables:
                rows = np.moveaxis(support(table), scope(table).index(variable), 0)
                is_safe &= (rows == rows.any(0)).reshape(len(rows), -1).all(1)
            if is_safe.any():
                states[variable] = states[variable][[is_safe.argmax()]]
                safe[variable] = int(states[variable][0])
                with_zeros -= {table for table in tables if support(table).all()}
                pending += (v for table in tables if table in with_zeros for v in scope(table))
        if with_zeros:
            zeros = []
            for table in sorted(with_zeros):
                first_zero = zip(scope(table), np.argwhere(~support(table))[0], strict=True)
                zeros.append((table, [states[v][position] for v, position in first_zero]))
            raise Trap(*zeros)
        return safe

    def _starts(self, rng: np.random.Generator) -> Ints:
        """Return a first assignment for each chain, spread out as far as the zeros allow.

        One chain has all the first states, one has all the last, and the others have each state
        about equally often. A variable with a safe state starts there in every chain.
        """
        starts = np.zeros((CHAINS, len(self.flat.sizes)), np.int64)
        for variable, states in self.states.items():
            mixed = rng.permutation(np.resize(rng.permutation(states), CHAINS - 2))
            starts[:, variable] = self.safe.get(variable, [states[0], states[-1], *mixed])
        return starts

    def run(self, count: int, rng: np.random.Generator) -> Iterator[Draws]:
        """Yield about `count` sweeps in all, after a burn-in of a fifth as many again."""
        flat, length = self.flat, -(-count // (CHAINS * BATCHES))
        tier.expect(5e-6 * count * len(flat.scopes.items))
        starts = self._starts(rng)
        origin, tables = starts[0, self.free], self._tables_by_variable()
        self.frozen &= (starts[:, self.free] == origin).all(0)
        for chain, current in enumerate(starts):
            done = -(length * BATCHES // 5)  # The sweeps of the burn-in have negative numbers.
            for uniforms in uniform_blocks(rng, len(flat.sizes), length * BATCHES - done):
                states = np.empty(uniforms.shape, np.int64)
                sweep(flat, self.free, tables, self.allowed, current, uniforms, states)
                draw_forward(flat, self.barren, uniforms, states)
                self.frozen &= (states[self.free] == origin[:, None]).all(1)
                sweeps = done + np.arange(uniforms.shape[-1])
                done, kept = done + len(sweeps), sweeps[sweeps >= 0]
                batches = chain * BATCHES + kept // length
                yield Draws(states[:, sweeps >= 0], np.zeros(len(kept)), batches)

    def _tables_by_variable(self) -> Lists:
        """Return the relevant tables of each free variable."""
        used = set(self.used.tolist())
        return Lists.of([[t for t in self.flat.holders.at(v) if t in used] for v in self.free])


@Kernel
def sweep(
    flat: Flat,
    free: Ints,
    tables: Lists,
    allowed: Flags,
    current: Ints,
    uniforms: Floats,
    out: Ints,
) -> None:
    """Redraw every free variable given the others, once for each column of `out`."""
    flat, free, tables = by_element(flat), by_element(free), by_element(tables)
    allowed, current = by_element(allowed), by_element(current)
    start, items = flat.scopes
    weights = by_element(np.empty(max(flat.sizes)))
    for draw in range(out.shape[1]):
        for index, variable in enumerate(free):
            size = flat.sizes[variable]
            for state in range(size):
                weights[state] = 0.0 if allowed[flat.first_state[variable] + state] else -np.inf
            for table in tables.items[tables.start[index] : tables.start[index + 1]]:
                cell, stride, variable_stride = flat.first_cell[table], 1, 0
                for at in range(start[table + 1] - 1, start[table] - 1, -1):
                    if items[at] == variable:
                        variable_stride = stride
                    else:
                        cell += stride * current[items[at]]
                    stride *= flat.sizes[items[at]]
                for state in range(size):
                    value = flat.values[cell + state * variable_stride]
                    weights[state] += math.log(value) if value > 0 else -np.inf
            largest, total = max(weights[:size]), 0.0
            for state in range(size):
                total += math.exp(weights[state] - largest)
                weights[state] = total
            choice, threshold = 0, uniforms[variable, draw] * total
            for state in range(size - 1):
                choice += weights[state] <= threshold
            current[variable] = choice
        for variable in range(len(current)):
            out[variable, draw] = current[variable]
