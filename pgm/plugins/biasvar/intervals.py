"""Intervals for cells and answers, which hold even where rows of the tables have little data.

They start from the Bayesian bootstrap (Rubin, 1981), which gives each observation a random weight.
That never shows what the data lack, so three heads would leave no doubt. For the upper end, one
more observation is therefore put where it raises the number most, and for the lower end where it
lowers it most. For one cell this gives the exact interval of Clopper and Pearson (1934). Fay and
Feuer (1997) treat a weighted sum of rates in the same way.

The steps of a sequence need not be independent, so it is whole sequences that get the weights. A
few sequences show too little of how sequences vary, and their draws are stretched to make up.
"""

import math
from collections.abc import Callable
from functools import partial
from statistics import NormalDist

import numpy as np

import pgm
from pgm.plugins.biasvar.quantities import Answer, Layout
from pgm.plugins.biasvar.resampling import (
    MAX_ENTRIES,
    Array,
    Generator,
    effective_sequences,
    quantile,
    replicate,
    seed_sequence,
    split_into_jobs,
    student_quantile,
)

DRAWS = 2000
"""The number of draws behind an interval, where they are cheap."""

OUTWARDS = np.array([[-1], [1]])
"""The direction in which each end widens an interval."""

_CELLS_TO_DRAW, _CELLS_TO_ASK = 2**23, 2**18
"""How many cells in all it is cheap to draw without EM, and to answer a query with."""

_DRAWS_IN_A_TAIL = 5
"""The fewest draws that must be expected beyond each end of an interval."""

_LEAST_GAIN = 0.003
"""EM for a draw needs only a few digits, so it stops when the log-likelihood gains this little."""

_PASSES = 3
"""The most times that slopes are taken, as rows with no data may change one another's effect."""

_TRIALS = 100
"""The number of random ways to fill those rows that are tried as well."""

_LEAST_SEQUENCES = 1.5
"""A row whose steps are worth fewer sequences than this says nothing of how sequences differ."""

_MOST_GROUPS = 256
"""More sequences than this are counted in so many groups, which widens intervals by about 1%."""


class Support:
    """The data behind each cell of the tables. Each array has an entry for each cell."""

    def __init__(self, data: pgm.Data, without_prior: pgm.TableSets, level: float) -> None:
        self.data, self.layout = data, Layout(without_prior)
        self.counts = self.layout.joined(without_prior.counts)[0]
        """The cell's count, which is an expected one where there are gaps."""
        self.in_row = self.layout.over_row(np.add, self.counts)
        """The count of the cell's whole row."""
        self.seen = self.layout.over_row(np.add, self.layout.joined(data.count([data.weights]))[0])
        """The part of that count which was seen, with no gap in the variable or its parents."""
        self.has_gaps = bool((self.in_row != self.seen).any())
        self.worth = np.where(self.seen > 0, self.in_row / np.maximum(self.seen, 1), 1)
        """The number of rows of data that one observation without gaps stands for."""
        self.draws_whole_rows = self.has_gaps or data.lengths is not None
        """Whether a draw must weigh each row of data, because the counts do not say enough."""
        self.stretch = np.ones(self.layout.size)
        """How many times further from the estimate the row's draws are moved."""
        self.in_one_sequence = np.zeros(self.layout.size, bool)
        """Whether the row has several observations, all or nearly all from a single sequence."""
        if data.lengths is not None:
            sequences, repeats = self._sequences_behind_rows()
            self.in_one_sequence = (sequences < _LEAST_SEQUENCES) & (repeats > 0)
            self.stretch += repeats * (_widening(sequences, level) - 1)
        self.is_free = (self.in_row == 0) | self.in_one_sequence
        """Whether the intervals allow for any numbers in the row, as if it had no data."""
        self.smoothed = self.counts * ~self.is_free + 1 / self.layout.states
        """The count, after one more observation has been shared among the cells of each row."""

    def _sequences_behind_rows(self) -> tuple[Array, Array]:
        """Return how many sequences each row's data are worth, and how much they repeat the row.

        If the sequences meet the row n times each, the first is (Σ n)² / Σ n², and the second is
        1 − Σ n / Σ n². That is 0 where none meets it twice, as in a table of the first step. Such
        observations are independent, and need no stretching. A row that is never seen without gaps
        is taken to be met at every step.
        """
        data, layout = self.data, self.layout
        groups = min(len(data), _MOST_GROUPS)
        group_of, squares = np.arange(len(data)) % groups, np.zeros(layout.size)
        for part in split_into_jobs(groups, max(len(data), layout.size)):
            # A sequence that was seen w times adds w × n², which is the square of √w × n.
            weightings = np.equal.outer(part, group_of) * np.sqrt(data.weights)
            in_rows = layout.over_row(np.add, layout.joined(data.count(weightings)))
            squares += (in_rows**2).sum(axis=0)
        squares, is_seen = np.maximum(squares, 1), self.seen > 0
        sequences = np.where(is_seen, self.seen**2 / squares, effective_sequences(data))
        return sequences, np.where(is_seen, 1 - self.seen / squares, self.in_row > 0)

    def drawn_counts(self, count: int, generator: Generator) -> Array:
        """Return the cells' counts in `count` draws of the Bayesian bootstrap.

        Each observation gets an exponential weight, and a sum of those has a gamma distribution.
        """
        if not self.draws_whole_rows:
            return generator.standard_gamma(self.counts, (count, self.layout.size))
        weights = generator.standard_gamma(self.data.weights, (count, len(self.data)))
        if self.has_gaps:
            start = self.layout.sets(np.tile(self.counts + 1 / self.layout.states, (count, 1)))
            sets, _ = self.data.refit(start, weights, least_gain=_LEAST_GAIN)
            counts = self.layout.joined(sets.counts)
        else:
            counts = self.layout.joined(self.data.count(weights))
        return counts if self.data.lengths is None else self._stretched(counts)

    def _stretched(self, counts: Array) -> Array:
        """Move the shares in each drawn row away from the estimate's, and keep the row's total."""
        layout, estimate = self.layout, self.layout.normalised(self.counts)
        shares = estimate + self.stretch * (layout.normalised(counts) - estimate)
        totals = layout.over_row(np.add, counts) * ~self.is_free
        return np.asarray(totals * layout.normalised(np.maximum(shares, 0)))


def _widening(sequences: Array, level: float) -> Array:
    """Return the factors by which draws from these numbers of sequences are too narrow.

    The draws from g sequences show (g − 1)/(g + 1) of the variance. That variance is itself an
    estimate, so the margin is Student's, with g − 1 degrees of freedom, and not the normal one.

    >>> _widening(np.array([5, 10, 40]), 0.95).round(2).tolist()
    [1.73, 1.28, 1.06]
    """
    numbers, place = np.unique(
        np.maximum(sequences, _LEAST_SEQUENCES).round(1), return_inverse=True
    )
    t = np.array([student_quantile(level, max(number - 1, 1)) for number in numbers])
    z = NormalDist().inv_cdf((1 + level) / 2)
    return np.asarray((t / z * np.sqrt((numbers + 1) / (numbers - 1)))[place])


def of_cells(support: Support, level: float, replicates: int, seed: int | None) -> Array:
    """Return the lower and the upper ends of the cells' intervals, as two rows."""
    job, cheap = partial(_drawn_cells, support), _CELLS_TO_DRAW // support.layout.size
    return _ends(_draws(job, support, cheap, level, replicates, seed), level)


def _drawn_cells(support: Support, count: int, generator: Generator) -> Array:
    """Return (draw, end, cell), with one more observation outside the cell or inside it."""
    layout, counts = support.layout, support.drawn_counts(count, generator)
    extra = support.worth * generator.exponential(size=(count, 1))
    total = layout.over_row(np.add, counts) + extra
    lower = np.where(layout.states > 1, counts, total)  # A row of one cell has no outside.
    return np.stack([lower / total, (counts + extra) / total], axis=1)


def of_answer(
    support: Support, answer: Answer, plain: Array, level: float, replicates: int, seed: int | None
) -> Array:
    """Return the lower and the upper ends for each entry of an answer, as two rows.

    `plain` is the answer that the data give with no prior.
    """
    layout, size = support.layout, len(plain)
    if 2 * size * layout.size > MAX_ENTRIES:
        raise pgm.TooLarge("this answer has too many numbers for intervals. Ask for part of it.")
    # Each end of each entry has its own plan: the lower ends first, and then the upper ones.
    entries, signs = np.tile(np.arange(size), 2), np.repeat([-1, 1], size)
    parts = split_into_jobs(2 * size, layout.size, most=2 * size)
    plans = [_plan(support, answer, entries[part], signs[part], seed) for part in parts]
    chances, missed = map(np.concatenate, zip(*plans, strict=True))
    job = partial(_drawn_answers, support, answer, chances)
    cheap = _CELLS_TO_ASK // (size * max(layout.size, size))
    draws = _draws(job, support, cheap, level, replicates, seed)
    middles, ends = widened(draws, level, missed.reshape(2, size))
    ends = np.clip(ends, 0, 1)
    # With a hidden variable, EM may stop anywhere on a ridge, and that is no drift.
    is_seen = np.add.reduceat(support.seen, layout.first_of_table).all()
    return _without_drift(ends, middles, plain) if is_seen else np.asarray(ends)


def widened(draws: Array, level: float, missed: Array) -> tuple[Array, Array]:
    """Return the middle of each end's draws, and that end, with the variance that they miss.

    That variance is added to the square of each margin.
    """
    middles, z = np.median(draws, axis=0), NormalDist().inv_cdf((1 + level) / 2)
    margins = np.sqrt((_ends(draws, level) - middles) ** 2 + z**2 * missed)
    return middles, middles + OUTWARDS * margins


def _without_drift(ends: Array, middles: Array, plain: Array) -> Array:
    """Move an end outwards if even the middle of its own draws falls short of the estimate.

    In a product of many cells, the draws tend below the estimate by as much as the estimate tends
    below the truth. So the drift is made up twice, in log-odds, as in the basic bootstrap interval.
    Part of it is hidden by the extra observation, which sets the two middles apart.
    """

    def log_odds(probabilities: Array) -> Array:
        return np.asarray(np.log(probabilities) - np.log1p(-probabilities))

    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        drift = OUTWARDS * (log_odds(plain) - log_odds(middles))
        hidden = np.fmin(abs(np.diff(log_odds(middles), axis=0)) / 2, drift)
        moved = 1 / (1 + np.exp(-(log_odds(ends) + OUTWARDS * (2 * drift + hidden))))
    return np.where(np.isfinite(drift) & (drift > 0), moved, ends)


def _plan(
    support: Support, answer: Answer, entries: Array, signs: Array, seed: int | None
) -> tuple[Array, Array]:
    """Return for each end the chance that each cell gets one more observation, and what is missed.

    A row with no data gets one for certain, in the state that moves the answer furthest. So does a
    row whose data are all from one sequence.
    """
    layout, is_empty = support.layout, support.is_free
    smoothed = np.tile(support.smoothed, (len(entries), 1))
    counts = smoothed
    for _ in range(_PASSES):
        slopes = signs[:, None] * answer.slopes(layout.sets(counts), entries)
        is_best = _first_greatest(slopes, layout.first_of_row, layout.row_of)
        before, counts = counts, smoothed + 100 * (is_best & is_empty)
        if (counts == before).all():
            break
    # One more observation in a cell moves the answer by about this much.
    gains = slopes - layout.over_row(np.add, layout.normalised(smoothed) * slopes)
    moves = np.maximum(gains, 0) * ~is_empty * support.worth / (support.in_row + support.worth)
    moves *= _first_greatest(moves, layout.first_of_table, layout.table_of)
    # Each table may need its own, as when the answer is a product of two cells that were never
    # seen. Their errors are independent, so the chances are scaled to add up in squares to 1.
    chances = moves / np.maximum(np.linalg.norm(moves, axis=1, keepdims=True), 1e-300)
    filled = _furthest(support, answer, entries, signs, is_best & is_empty, seed)
    return chances + filled, _missed_variance(support, slopes)


def _furthest(
    support: Support,
    answer: Answer,
    entries: Array,
    signs: Array,
    by_slope: Array,
    seed: int | None,
) -> Array:
    """Mark for each end the state that each row with no data takes.

    The slopes choose well, unless rows act only together, as in P(B xor C). Then they are all 0 at
    even odds, so some random choices are tried too.
    """
    layout, is_empty = support.layout, support.is_free
    if len(np.unique(layout.table_of[is_empty])) < 2:
        return by_slope
    luck = np.random.default_rng(seed_sequence(seed)).random((_TRIALS, layout.size))
    at_random = _first_greatest(luck, layout.first_of_row, layout.row_of) & is_empty
    choices = np.vstack([by_slope, at_random])
    values = answer.values(layout.sets(np.where(is_empty, choices, support.smoothed)))
    reach, ends = signs * values[:, entries], np.arange(len(entries))  # (choice, end)
    best = reach[len(ends) :].argmax(axis=0) + len(ends)
    is_further = reach[best, ends] > reach[ends, ends] + 1e-9 * abs(reach[ends, ends])
    return np.asarray(choices[np.where(is_further, best, ends)])


def _first_greatest(values: Array, firsts: Array, group_of: Array) -> Array:
    """Mark the greatest in each group of cells; of those that only rounding parts, the first."""
    greatest = np.maximum.reduceat(values, firsts, axis=1)[:, group_of]
    rounding = 1e-9 * abs(values).max(axis=1, keepdims=True)
    places = np.arange(values.shape[1])
    candidates = np.where(values >= greatest - rounding, places, len(places))
    return np.asarray(places == np.minimum.reduceat(candidates, firsts, axis=1)[:, group_of])


def _missed_variance(support: Support, slopes: Array) -> Array:
    """Return the variance of the answer that the Bayesian bootstrap misses in small rows.

    If n observations have the sample variance s², their mean has about s²/n. The draws show less
    than that by 2s²/(n(n + 1)), which matters when the answer sums over many small rows. A row of
    one observation has no s², and borrows that of its whole table. The extra observation makes up
    for one row, so the row that misses most is left out.

    In sequences this serves the rows that each meets only once. For the others it is next to
    nothing, and their draws are stretched instead.
    """
    layout, n = support.layout, support.seen
    pooled = {
        name: np.broadcast_to(table.reshape(-1, table.shape[-1]).sum(axis=0), table.shape)
        for name, table in layout.split(support.counts[None]).items()
    }
    shares = layout.normalised(np.where(n > 1, support.counts, layout.joined(pooled)))
    deviations = slopes - layout.over_row(np.add, shares * slopes)
    sample_variance = layout.over_row(np.add, shares * deviations**2) * n / np.maximum(n - 1, 1)
    by_row = (2 * sample_variance / np.maximum(n * (n + 1), 1))[:, layout.first_of_row]
    return np.asarray(by_row.sum(axis=1) - by_row.max(axis=1))


def _drawn_answers(
    support: Support, answer: Answer, chances: Array, count: int, generator: Generator
) -> Array:
    """Return (draw, end, entry), with the extra observations that each end's `chances` call for."""
    layout, counts = support.layout, support.drawn_counts(count, generator)
    shape, size = (count, len(layout.shapes)), len(chances) // 2
    luck = generator.random(shape)[:, layout.table_of]
    extra = generator.exponential(size=shape)[:, layout.table_of] * support.worth
    found = []
    for ends in split_into_jobs(len(chances), count * max(layout.size, size)):
        more = counts + extra * (luck < chances[ends, None])  # (end, draw, cell)
        values = answer.values(layout.sets(more.reshape(-1, layout.size)))
        by_end = values.reshape(len(ends), count, size)
        found.append(by_end[np.arange(len(ends)), :, np.array(ends) % size])
    return np.concatenate(found).T.reshape(count, 2, size)


def _draws(
    job: Callable[[int, Generator], Array],
    support: Support,
    cheap: int,
    level: float,
    replicates: int,
    seed: int | None,
) -> Array:
    """Run a job on as many draws as the level needs, as there are replicates, or as are cheap."""
    count = max(replicates, least_draws(level))
    if support.has_gaps:
        found = replicate(job, count, max(len(support.data), support.layout.size), seed)
    else:
        weighed = len(support.data) if support.draws_whole_rows else 1
        count = max(count, min(DRAWS, cheap, _CELLS_TO_DRAW // weighed))
        found = replicate(job, count, max(weighed, support.layout.size), seed, most=DRAWS)
    return np.concatenate(list(found))


def least_draws(level: float) -> int:
    """Return how many draws it takes to find the ends of an interval at this level."""
    return min(math.ceil(2 * _DRAWS_IN_A_TAIL / (1 - level) - 1e-6), 10**7)


def _ends(draws: Array, level: float) -> Array:
    """Return the lower quantile of the draws for the lower end, and the upper one of the others."""
    tail = (1 - level) / 2
    return np.array([quantile(draws[:, 0], tail), quantile(draws[:, 1], 1 - tail)])
