"""How an estimate of one probability settles as the draws come in."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from pgm.inference.answer import Question, probability
from pgm.inference.engine import Engine
from pgm.text.errors import TooLarge
from pgm_solvers.ir.arithmetic import Flags, Floats, Ints
from pgm_solvers.runtime.limits import within
from pgm_solvers.sampling import gibbs
from pgm_solvers.sampling.estimate import Counter
from pgm_solvers.sampling.weighted import Draws

BYTES_PER_DRAW = 100
_POINTS = 120
_FEWEST = 10
_EXACT_WORK = 4e9  # The exact answer is left out if it takes more multiplications than this.
_HOLDS, _FAILS = range(2)  # the two cells of a question that has only events


class Curve(NamedTuple):
    """The estimate after each of some numbers of draws, with its 95% interval.

    All three are NaN until a draw has fitted the evidence.
    """

    draws: Ints
    value: Floats
    low: Floats
    high: Floats


class Record:
    """The cell and the weight of each draw, in the order in which they were made."""

    def __init__(self) -> None:
        self._cells: list[Ints] = []
        self._logs: list[Floats] = []

    def add(self, draws: Draws, cells: Ints) -> None:
        """Note a block of draws. One that was rejected has the weight 0."""
        kept = np.ones(len(draws.logs), np.bool_) if draws.kept is None else draws.kept
        self._cells.append(np.full(len(kept), _FAILS))
        self._logs.append(np.full(len(kept), -np.inf))
        self._cells[-1][kept], self._logs[-1][kept] = cells[0], draws.logs

    def chains(self) -> Flags:
        """Return whether the event holds, for each Gibbs chain and each sweep after its burn-in."""
        return np.asarray(np.concatenate(self._cells).reshape(gibbs.CHAINS, -1) == _HOLDS)

    def curve(self) -> Curve:
        """Return the estimates that independent draws would have given, had they stopped sooner."""
        cells, logs = np.concatenate(self._cells), np.concatenate(self._logs)
        counts = _spread(min(_FEWEST, len(cells)), len(cells))
        counter, points = Counter(np.array([2])), []
        for begin, end in zip([0, *counts], counts, strict=False):
            counter.add(Draws(cells[None, begin:end], logs[begin:end]), cells[None, begin:end])
            points.append(_point(counter))
        return Curve(counts, *np.transpose(points))

    def curve_of_chains(self) -> Curve:
        """Return the estimates that the Gibbs chains would have given, had they been shorter."""
        cells, batches = np.where(self.chains(), _HOLDS, _FAILS), gibbs.CHAINS * gibbs.BATCHES
        lengths, points = _spread(1, cells.size // batches), []
        for length in lengths.tolist():
            so_far = cells[:, : length * gibbs.BATCHES].reshape(1, -1)
            counter = Counter(np.array([2]), batches)
            counter.add(
                Draws(so_far, np.zeros(so_far.size), np.arange(so_far.size) // length), so_far
            )
            points.append(_point(counter))
        return Curve(lengths * batches, *np.transpose(points))


def _spread(first: int, last: int) -> Ints:
    """Return whole numbers that lie evenly on a logarithmic axis."""
    return np.unique(np.geomspace(first, last, _POINTS).round().astype(np.int64))


def _point(counter: Counter) -> tuple[float, float, float]:
    if not counter.sums.any():
        return np.nan, np.nan, np.nan
    found = counter.frequencies()
    return found.value[_HOLDS], found.low[_HOLDS], found.high[_HOLDS]


def exact_if_quick(engine: Engine, question: Question) -> float | None:
    """Return the exact answer, to draw the estimates against, or None if it is out of reach."""
    with suppress(TooLarge), within(work=_EXACT_WORK):
        return float(probability(engine, question, exact=False).value)
    return None
