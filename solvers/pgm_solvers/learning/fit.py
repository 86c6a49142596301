"""Fit conditional tables to rows of data, under many weightings of the rows at once.

All the tables lie end to end in one array, which has a row for each weighting. Tables that have
the same `Cells` are tied: they lie there once, and their counts are pooled (Koller and Friedman,
section 17.5).
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pgm_solvers.exact.batch import GAP, Batch, Variants, distinct
from pgm_solvers.exact.costs import require_table
from pgm_solvers.exact.layout import Planner
from pgm_solvers.execution.run import run
from pgm_solvers.graphs.topological import parents_first
from pgm_solvers.ir.arithmetic import Array, Flags, Floats, Ints, Wide
from pgm_solvers.ir.factors import Cells, Table
from pgm_solvers.ir.flat import starts
from pgm_solvers.planning.schedule import JOINTS
from pgm_solvers.runtime.jit import Kernel, tier
from pgm_solvers.runtime.progress import track

MAX_ROUNDS = 500
"""The most rounds that a fit takes. Each round is three steps of EM."""

TOLERANCE = 1e-9
"""The most that a step may move any probability once EM has converged.

EM also stops when a step gains nothing that floats can show.
"""

BYTES_PER_CELL = 128
"""The memory that a fit takes for each cell of the tables, under each weighting."""

_MIN_PROBABILITY = 1e-20
"""The least probability while EM runs.

A 0 could never recover, and very small numbers would slow the engine.
"""


class Fit(NamedTuple):
    """The result of fitting, with a row of counts and a score for each weighting."""

    counts: Floats  # the count of each cell; an expected one, where rows have gaps
    score: Floats  # what EM maximises: the log-likelihood plus the log of the prior
    converged: bool


class Fitter:
    """An estimator of `tables`, which are among the planner's, from `codes`: (variable, row)."""

    def __init__(self, planner: Planner, tables: Sequence[Table], codes: Array) -> None:
        self.tables, self.codes = tables, np.ascontiguousarray(codes)
        self._scopes: dict[Cells, list[tuple[int, ...]]] = {}  # where each set of numbers is used
        for scope, cells, _ in tables:
            assert cells is not None, "ties are known by their cells"
            self._scopes.setdefault(cells, []).append(scope)
        sizes = planner.graph.sizes
        self.shapes = [tuple(sizes[v] for v in scopes[0]) for scopes in self._scopes.values()]
        self.first_cell = starts([math.prod(shape) for shape in self.shapes])
        rows = [math.prod(shape[:-1]) for shape in self.shapes]
        self._row_lengths = np.repeat([shape[-1] for shape in self.shapes], rows)
        self._row_starts = self._row_lengths.cumsum() - self._row_lengths

        gaps = codes == GAP
        self._has_gaps = gaps.any(axis=1)
        self._informative = _informative_rows(planner, gaps)
        # A row is incomplete if it has a gap in a table that it says something about. Counting
        # alone cannot use such rows. Those that are alike are pooled, and inferred only once.
        self._incomplete = np.zeros(codes.shape[1], np.bool_)
        for scope, _, child in tables:
            self._incomplete |= gaps[list(scope)].any(axis=0) & self._informative[child]
        first, self._pattern_of_row = distinct(codes[:, self._incomplete])
        self._distinct_rows = np.flatnonzero(self._incomplete)[first]
        self._batch = Batch(planner, codes[:, self._distinct_rows], purpose=JOINTS)

    @property
    def needs_em(self) -> bool:
        """Whether some row has gaps that counting alone cannot deal with."""
        return len(self._distinct_rows) > 0

    def split(self, cells: Array) -> list[Array]:
        """Return each table, in its own shape after the axis of weightings."""
        parts = np.split(cells, self.first_cell[1:-1], axis=1)
        return [part.reshape(-1, *shape) for part, shape in zip(parts, self.shapes, strict=True)]

    def normalised(self, cells: Floats) -> Floats:
        """Divide each row of each table by its sum. A row of zeros becomes uniform."""
        totals = np.repeat(np.add.reduceat(cells, self._row_starts, axis=1), self._row_lengths, 1)
        uniform = np.repeat(1 / self._row_lengths, self._row_lengths)
        probabilities = np.tile(uniform, (len(cells), 1))
        np.divide(cells, totals, out=probabilities, where=totals > 0)
        return probabilities

    def count(self, weights: Floats) -> Floats:
        """Return the weight in each cell, of the rows that show all of its table's variables.

        NumPy counts one weighting at a time. Compiled code is faster only where there are many,
        which it adds in one pass. Both add the rows in order, so they give the same sums.
        """
        require_table([len(weights), int(self.first_cell[-1])], 64)
        has_many = len(weights) > 1
        if has_many:
            tier.expect(5e-9 * weights.size * len(self.tables))
        by_row = weights.T.copy() if has_many and tier.compiled else None
        counts = np.zeros((len(weights), self.first_cell[-1]))
        for scopes, shape, begin in zip(
            self._scopes.values(), self.shapes, self.first_cell[:-1], strict=True
        ):
            for scope in scopes:
                cells, size = self._cells_of_rows(scope, shape), math.prod(shape)
                # The rows that have gaps fall in one more cell, which is left out.
                sums = np.zeros((size + 1, len(weights)))
                if by_row is None:
                    for weighting, row_weights in enumerate(weights):
                        sums[:, weighting] = np.bincount(cells, row_weights, size + 1)
                else:
                    _add_rows(sums, cells, by_row)
                counts[:, begin : begin + size] += sums[:size].T
        return counts

    def _cells_of_rows(self, scope: tuple[int, ...], shape: tuple[int, ...]) -> Ints:
        """Return the cell of one table that each row falls in, or the table's size for a gap."""
        size = math.prod(shape)
        # The arithmetic is faster in the narrowest integers that hold both the size and a gap.
        cells: Array = self.codes[scope[0]].astype(np.min_scalar_type(-size - 1))
        for variable, states in zip(scope[1:], shape[1:], strict=True):
            cells *= states
            cells += self.codes[variable]
        if gapped := [v for v in scope if self._has_gaps[v]]:
            cells[self.codes[gapped].min(axis=0) == GAP] = size
        return cells.astype(np.int64)

    def fit(
        self,
        weights: Floats,
        prior: Floats,
        start: Floats | None = None,
        rounds: int = MAX_ROUNDS,
        least_gain: float = 0,
    ) -> Fit:
        """Maximise the likelihood, with `prior` added to each cell's count, in each weighting.

        Complete rows are counted. Gaps call for EM (Dempster, Laird and Rubin, 1977), as Lauritzen
        (1995) applied it to Bayesian networks. It is accelerated by SQUAREM (Varadhan and Roland,
        2008): each round extrapolates along the path of two steps, and keeps the result if it
        scores no worse. A weighting is finished early once a step gains less than `least_gain`.
        """
        if not self.needs_em:
            return Fit(self.count(weights), np.zeros(len(weights)), True)
        require_table([len(weights), len(prior)], BYTES_PER_CELL)
        complete = self.count(weights * ~self._incomplete)
        pooled: Array = np.array(
            [np.bincount(self._pattern_of_row, w[self._incomplete]) for w in weights]
        )
        tables = self.normalised(self.count(weights) + 1 if start is None else start)
        counts, scores = complete.copy(), np.zeros(len(weights))
        active, prior = np.arange(len(weights)), np.broadcast_to(prior, counts.shape)

        def step(tables: Floats) -> tuple[Floats, Floats]:
            """Take one step of EM, and return the new tables and the score of the old ones."""
            expected, score = self._expectation_step(tables, pooled[active])
            counts[active] = complete[active] + expected
            score += ((complete[active] + prior[active]) * np.log(tables)).sum(axis=1)
            improved = self.normalised(counts[active] + prior[active])
            return np.maximum(improved, _MIN_PROBABILITY), score

        for _ in track(range(rounds), rounds, "EM"):
            once, before = step(tables)
            twice, scores[active] = step(once)
            gain = scores[active] - before
            moved = abs(twice - once).max(axis=1) > TOLERANCE
            improving = moved & (gain > np.maximum(1e-16 * abs(before), least_gain))
            active, tables, once, twice = (x[improving] for x in (active, tables, once, twice))
            if not len(active):
                break
            extrapolated, score = step(self.normalised(_extrapolate(tables, once, twice)))
            tables = np.where((score >= scores[active])[:, None], extrapolated, twice)
        else:
            scores[active] = step(tables)[1]
        return Fit(counts, scores, converged=len(active) == 0)

    def log_likelihood(self, weights: Floats, tables: Floats) -> Floats:
        """Return the log-likelihood of each weighting of the rows, under its own tables."""
        tables = np.maximum(tables, _MIN_PROBABILITY)
        if self.needs_em:
            return self.fit(weights, np.zeros(1), tables, rounds=0).score
        return np.asarray((self.count(weights) * np.log(tables)).sum(axis=1))

    def _expectation_step(self, tables: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Return the expected counts of the incomplete rows, and their log-likelihood."""
        variants = dict(zip(self._scopes, self.split(tables), strict=True))
        sets, rows = np.nonzero(weights)
        weights = weights[sets, rows]
        informative = self._informative[:, self._distinct_rows]
        counts, logs = expected_counts(self._batch, variants, sets, rows, weights, informative)
        expected = np.hstack([found.reshape(len(tables), -1) for found in counts])
        return expected, np.bincount(sets, logs * weights, len(tables)).astype(float)


def expected_counts(
    batch: Batch, variants: Variants, sets: Ints, rows: Ints, weights: Floats, informative: Flags
) -> tuple[list[Floats], Floats]:
    """Return the expected counts in each of the variants, and the log-probability of each case.

    A case is a set of tables, a row and a weight. The weight is shared among the cells of each
    table by their posterior probability, if the row is `informative` about the table's variable.
    """
    counts = {cells: np.zeros(values.size) for cells, values in variants.items()}
    logs = np.zeros(len(rows))
    for cases, block in batch.blocks(variants, sets, rows):
        result, values, powers = run(block)
        logs[cases] = result.log()
        tape, weight = block.tape, weights[cases]
        for index, (_, cells, child) in enumerate(block.tables):
            if cells in counts:
                begin = tape.offsets[tape.first_marginal + index]
                at, shape = slice(begin, begin + tape.cells[index]), (-1, len(cases))
                joint = values[at].reshape(shape)
                if len(powers):
                    joint = (Wide(joint, powers[at].reshape(shape)) / result).floats()
                shares = joint * (weight * informative[child, rows[cases]] / joint.sum(axis=0))
                np.add.at(counts[cells], block.places[index].ravel(), shares.ravel())
    return [counts[cells].reshape(values.shape) for cells, values in variants.items()], logs


@Kernel
def _add_rows(counts: Floats, cells: Ints, weights: Floats) -> None:
    """Add each row's weights to the counts of its cell."""
    for row, cell in enumerate(cells):
        for weighting in range(weights.shape[1]):
            counts[cell, weighting] += weights[row, weighting]


def _informative_rows(planner: Planner, gaps: Flags) -> Flags:
    """Return whether each row shows each variable or a descendant of it, as (variable, row).

    A row that shows neither says nothing about that variable's table.
    """
    parents = {f.child: f.scope[:-1] for f in planner.graph.factors if f.child is not None}
    informative = ~gaps
    for child in reversed(list(parents_first(parents, lambda _: None))):
        informative[list(parents[child])] |= informative[child]
    return informative


def _extrapolate(start: Floats, once: Floats, twice: Floats) -> Floats:
    """Return SQUAREM's extrapolation from `start` and the tables after one and two steps of EM.

    No entry falls below a tenth of its value after two steps, so all stay positive.
    """
    change, curvature = once - start, twice - 2 * once + start
    change_norm = np.linalg.norm(change, axis=1, keepdims=True)
    curvature_norm = np.linalg.norm(curvature, axis=1, keepdims=True)
    step_length = np.clip(change_norm / np.maximum(curvature_norm, 1e-300), 1, 1000)
    extrapolated = start + 2 * step_length * change + step_length**2 * curvature
    return np.asarray(np.maximum(extrapolated, twice / 10))
