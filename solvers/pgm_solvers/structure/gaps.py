"""Fill the gaps in data, so that a search can use every row: structural EM (Friedman, 1998).

Each row that has gaps is copied several times, and the copies share its weight. Their gaps are
drawn from the current graph, by Gibbs sampling, while its tables are estimated from the rows as
filled. A search on those rows then gives a better graph, which fills the gaps better. This assumes
that whether a cell is missing does not depend on its own value.
"""

import math

import numpy as np

from pgm_solvers.exact.batch import GAP
from pgm_solvers.ir.arithmetic import Floats, Ints
from pgm_solvers.runtime.limits import check_time
from pgm_solvers.structure.sample import Sample
from pgm_solvers.structure.sets import Graph, members

_MAX_COPIES = 8
_ENOUGH_ROWS = 2**16
"""There are fewer copies of each observation once the copies would number more than this."""

_MAX_ROWS = 2**22
"""There is less than one copy of each observation only if they would number more than this."""

_SWEEPS = 8
"""The number of times that every gap is drawn again for each new graph."""

_PSEUDO_COUNT = 0.05
"""What is added to each cell, so that no state is ever ruled out."""


class Filling:
    """A sample with its gaps filled, at first from each variable's own frequencies."""

    def __init__(self, sample: Sample, seed: int) -> None:
        self._generator = np.random.default_rng(seed)
        copies = _copies(sample)
        rows = np.repeat(np.arange(len(copies)), copies)
        self._sample = Sample(sample.codes[:, rows], sample.sizes, (sample.weights / copies)[rows])
        self._gaps = {v: np.flatnonzero(codes == GAP) for v, codes in enumerate(self._sample.codes)}
        for variable, gaps in self._gaps.items():
            seen = sample.showing([variable])
            counts = np.bincount(seen.codes[0], seen.weights, seen.sizes[0]) + _PSEUDO_COUNT
            self._draw(variable, np.repeat(np.log(counts)[:, None], len(gaps), axis=1))

    def refill(self, graph: Graph) -> Sample:
        """Draw the gaps again as this graph predicts them, and return the rows as they are then."""
        sample = self._sample
        families = [[*members(parents), child] for child, parents in enumerate(graph)]
        families = [each for each in families if any(len(self._gaps[v]) for v in each)]
        cells = [self._cells(family) for family in families]
        for _ in range(_SWEEPS):
            tables = list(map(self._log_table, families, cells))
            for variable, gaps in self._gaps.items():
                check_time()
                if len(gaps):
                    uses = zip(families, cells, tables, strict=True)
                    self._redraw(variable, [use for use in uses if variable in use[0]])
        return sample._replace(codes=sample.codes.copy())

    def _cells(self, family: list[int]) -> Ints:
        """Return the cell of a family's table that each row is in."""
        shape = [self._sample.sizes[variable] for variable in family]
        return np.asarray(np.ravel_multi_index(tuple(self._sample.codes[family]), shape))

    def _log_table(self, family: list[int], cells: Ints) -> Floats:
        """Return the logarithm of each probability in a family's table, as the rows are now."""
        sample = self._sample
        counts = np.bincount(cells, sample.weights, sample.combinations(family)) + _PSEUDO_COUNT
        rows = counts.reshape(-1, sample.sizes[family[-1]])
        return np.asarray(np.log(rows / rows.sum(axis=1, keepdims=True)).ravel())

    def _redraw(self, variable: int, uses: list[tuple[list[int], Ints, Floats]]) -> None:
        """Draw a variable's gaps given its Markov blanket, and move those rows to new cells."""
        sample, gaps = self._sample, self._gaps[variable]
        before = sample.codes[variable, gaps].astype(np.int64)
        changes = np.arange(sample.sizes[variable])[:, None] - before
        logs = np.zeros(changes.shape)
        strides = [sample.combinations(family[family.index(variable) + 1 :]) for family, *_ in uses]
        for (_, cells, table), stride in zip(uses, strides, strict=True):
            logs += table[cells[gaps] + changes * stride]
        moved = self._draw(variable, logs) - before
        for (_, cells, _), stride in zip(uses, strides, strict=True):
            cells[gaps] += moved * stride

    def _draw(self, variable: int, logs: Floats) -> Ints:
        """Fill a variable's gaps, given the log-odds of its states there as (state, gap)."""
        running = np.exp(logs - logs.max(axis=0)).cumsum(axis=0)
        states = (running[:-1] < self._generator.random(logs.shape[1]) * running[-1]).sum(axis=0)
        self._sample.codes[variable, self._gaps[variable]] = states
        return np.asarray(states)


def _copies(sample: Sample) -> Ints:
    """Return the number of copies of each row. A power of two keeps their weights exact."""
    has_gaps = (sample.codes == GAP).any(axis=0)
    observations = float(sample.weights[has_gaps].sum())
    each = min(max(_ENOUGH_ROWS / observations, 1), _MAX_ROWS / observations, _MAX_COPIES)
    copies = np.ceil(sample.weights * 2.0 ** math.floor(math.log2(each)))
    return np.where(has_gaps, copies, 1).astype(np.int64)
