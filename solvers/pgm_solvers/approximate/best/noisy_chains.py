"""Write a large noisy-OR or noisy-MAX as a chain of tables whose links may be maximised over.

The usual chain has links that are drawn at random, and so must be summed out before any parent is
maximised. That builds the whole table. But the child depends on its parents only through some sums:
-ln P(child is at most some level) has a term for each parent. Here each link holds those sums so
far, and is a function of the parents. If the sums take too many values, near ones share a state,
and the last table gives the most that any of them could. The chain then bounds the factor above.
"""

import math
from collections.abc import Sequence

import numpy as np

from pgm_solvers.approximate import effort
from pgm_solvers.ir import noisy
from pgm_solvers.ir.arithmetic import Array, Floats, Ints
from pgm_solvers.ir.expand import tabulate
from pgm_solvers.ir.factors import AnyFactor, Cells, Evidence, FactorGraph, NoisyMax, NoisyOr, Table
from pgm_solvers.runtime.limits import limits

_SMALL = 2**12  # A factor with at most this many cells becomes one table.
_MOST_CELLS = 2**23  # in all the chains
_BYTES_PER_CELL = 64
_FEWEST_STATES, _MOST_STATES = 4, 512  # of a link
_FINEST = 1e-13  # Sums whose logarithms are this near differ only by rounding.
_NEVER = 1e4  # This stands for -ln 0. The exponential of its negative is 0 too.


def for_maximum(graph: FactorGraph, evidence: Evidence) -> FactorGraph:
    """Return a graph in which no variable has to be summed out. Any new ones come last.

    Each assignment that agrees with the evidence extends to just one whose weight is no less.
    """
    sizes, factors, large = list(graph.sizes), list[AnyFactor](), list[NoisyMax]()
    for factor in graph.factors:
        if not isinstance(factor, NoisyOr | NoisyMax):
            factors.append(factor)
        elif evidence.get(factor.child) == noisy.as_noisy_max(factor).levels[:1]:
            factors.append(factor)  # Every link of the usual chain must be at its lowest too.
        elif math.prod(sizes[variable] for variable in factor.scope) <= _SMALL:
            with effort.roomy():
                factors.append(tabulate(factor, sizes))
        else:
            large.append(noisy.as_noisy_max(factor))
    parents_states = sum(sizes[parent] for factor in large for parent in factor.scope[:-1])
    cells = min(_MOST_CELLS, limits.get().memory // _BYTES_PER_CELL)
    most_states = min(
        max(math.isqrt(cells // max(parents_states, 1)), _FEWEST_STATES), _MOST_STATES
    )
    for factor in large:
        factors += _chain(factor, evidence, sizes, most_states)
    return FactorGraph(tuple(sizes), tuple(factors))


def _chain(factor: NoisyMax, evidence: Evidence, sizes: list[int], most_states: int) -> list[Table]:
    """Return the tables of one chain, and add its links to `sizes`."""
    *parents, child = factor.scope
    low = high = leak = _terms(np.array([factor.leak]))
    previous: tuple[int, ...] = ()
    tables = []
    for parent, draws in zip(parents, noisy.draws(factor, sizes), strict=True):
        terms = _terms(draws)
        # For the lowest level the chances simply multiply, so the chain is not needed.
        lowest = np.ones((len(terms), len(factor.levels)))
        lowest[:, factor.levels[0]] = np.exp(-terms[:, 0])
        tables.append(Table((parent, child), Cells(lowest)))

        states = list(evidence.get(parent, range(sizes[parent])))
        lows, highs = (ends[:, None] + terms[states] for ends in (low, high))
        groups = _groups(highs.reshape(-1, terms.shape[1]), most_states).reshape(highs.shape[:2])
        link = np.zeros((len(low), sizes[parent], count := int(groups.max()) + 1))
        link[np.arange(len(low))[:, None], states, groups] = 1
        low, high = np.full((count, terms.shape[1]), np.inf), np.zeros((count, terms.shape[1]))
        np.minimum.at(low, groups, lows)
        np.maximum.at(high, groups, highs)
        tables.append(Table((*previous, parent, len(sizes)), Cells(link if previous else link[0])))
        previous = (len(sizes),)
        sizes.append(count)

    # The chance of a level is that of being at most at it, less that of being below it.
    at_most = np.column_stack([low[:, 1:], np.zeros(len(low))])
    above_lowest = np.exp(-at_most) * -np.expm1(np.minimum(at_most - high, 0))
    last = np.column_stack([np.full(len(low), math.exp(-leak[0, 0])), above_lowest])
    return [*tables, Table((*previous, child), Cells(noisy.by_state(last, factor.levels)))]


def _terms(draws: Array) -> Floats:
    """Return -ln P(the draw is at most each level but the top), for each row of chances."""
    at_most = draws[:, :-1].cumsum(axis=1)
    chance, rest = at_most.astype(float), (1 - at_most).astype(float)
    with np.errstate(divide="ignore"):
        terms = np.where(rest < 0.5, -np.log1p(-rest), -np.log(chance))
    return np.asarray(np.minimum(terms, _NEVER))


def _groups(sums: Floats, most: int) -> Ints:
    """Return a group for each row, so that near rows share one and there are at most so many."""
    # Beyond this, an exponential is 0. Below it, ratios matter: a small sum is a small chance.
    places = np.log(np.clip(sums, math.ulp(0), _NEVER))
    widths: Sequence[float] = [_FINEST, *np.geomspace(1e-4, 1e4, 60)]
    for width in widths:
        distinct, groups = np.unique(np.round(places / width), axis=0, return_inverse=True)
        if len(distinct) <= most:
            break
    return np.asarray(groups.ravel())
