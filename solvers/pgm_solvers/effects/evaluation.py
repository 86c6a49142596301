"""Evaluate a formula on data, by the engine, for many weightings of the rows at once.

The formula's tables are the factors of a graph, and its sums are that graph's sum-product. Where no
row has the case after a bar, the probability may be anything from 0 to 1. So every table is a range
from `low` to `high`, and the value is known where the two ends meet.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pgm_solvers.exact import solve
from pgm_solvers.exact.costs import require_table
from pgm_solvers.exact.layout import Planner
from pgm_solvers.exact.prepare import Findings
from pgm_solvers.graphs.formulas import Formula, Probability, Quotient, Sum
from pgm_solvers.ir.arithmetic import Array, plain
from pgm_solvers.ir.factors import Cells, Evidence, FactorGraph, Table

Case = tuple[tuple[int, int], ...]
"""Some variables, each with a state."""

_WEIGHTING = 0
"""The variable of the graph that runs over the weightings."""


class Range(NamedTuple):
    """The least and the greatest that some numbers can be. Known ones are the same array."""

    low: Array
    high: Array


class Weighted(NamedTuple):
    """Rows without gaps, under several weightings. Weights that are Fractions give exact values."""

    codes: Mapping[int, Array]  # the state in each row, by variable
    sizes: Sequence[int]
    weights: Array  # (weighting, row)

    @property
    def exact(self) -> bool:
        return self.weights.dtype == object

    def counts(self, variables: Sequence[int]) -> Array:
        """Return the table of counts, with an axis for the weighting and for each variable."""
        shape = [len(self.weights), *(self.sizes[variable] for variable in variables)]
        require_table(shape, 512 if self.exact else 64)
        cells = np.arange(len(self.weights))[:, None] + np.zeros(self.weights.shape, np.int64)
        for variable in variables:
            cells = cells * self.sizes[variable] + self.codes[variable]
        counts: Array = np.full(math.prod(shape), Fraction(0) if self.exact else 0.0)
        np.add.at(counts, cells.ravel(), self.weights.ravel())
        return np.asarray(counts.reshape(shape))


def share(part: Array, whole: Array, otherwise: int) -> Array:
    """Return part / whole, or `otherwise` where the whole is 0."""
    is_empty = whole == 0
    shares: Array = np.where(is_empty, part * 0 + otherwise, part / (whole + is_empty))
    return shares


class _Leaf(NamedTuple):
    """A table of a formula, with its variables and the graph's variable for each."""

    factor: Probability | Quotient
    variables: tuple[int, ...]
    scope: tuple[int, ...]
    numbers: Range


class Evaluation:
    """A formula as a factor graph. Its values have an axis for the weighting, then for `free`."""

    def __init__(self, formula: Formula, free: Sequence[int], rows: Weighted) -> None:
        self._rows, self._sizes = rows, [len(rows.weights)]
        self._free = {variable: self._new_copy(variable) for variable in free}
        self._leaves = list(self._leaves_of(formula, self._free))

    def _new_copy(self, variable: int) -> int:
        """Add a variable to the graph. A variable of the formula gets one for each sum over it."""
        self._sizes.append(self._rows.sizes[variable])
        return len(self._sizes) - 1

    def _leaves_of(self, formula: Formula, copies: Mapping[int, int]) -> Iterator[_Leaf]:
        for factor in formula:
            if isinstance(factor, Sum):
                bound = {variable: self._new_copy(variable) for variable in sorted(factor.over)}
                yield from self._leaves_of(factor.term, {**copies, **bound})
                continue
            variables = (*sorted(factor.free - factor.head), *sorted(factor.head))
            scope = (_WEIGHTING, *(copies[variable] for variable in variables))
            yield _Leaf(factor, variables, scope, self._numbers(factor, variables))

    def _numbers(self, factor: Probability | Quotient, variables: Sequence[int]) -> Range:
        if isinstance(factor, Probability):
            counts = self._rows.counts(variables)
            totals = counts.sum(axis=tuple(range(-len(factor.head), 0)), keepdims=True)
            above, below = Range(counts, counts), Range(totals, totals)
        else:
            above = Evaluation(factor.numerator, variables, self._rows).values()
            below = Evaluation(factor.denominator, variables, self._rows).values()
        low = share(above.low, below.high, 0)
        if above.low is above.high and below.low is below.high and np.all(below.low != 0):
            return Range(low, low)
        return Range(low, np.minimum(share(above.high, below.low, 1), low * 0 + 1))

    def values(self) -> Range:
        """Return the formula's value for each weighting and each state of its free variables."""
        keep = (_WEIGHTING, *self._free.values())
        low = self._sum_product([leaf.numbers.low for leaf in self._leaves], keep, {})
        if all(leaf.numbers.low is leaf.numbers.high for leaf in self._leaves):
            return Range(low, low)
        return Range(low, self._sum_product([leaf.numbers.high for leaf in self._leaves], keep, {}))

    def lacking_cases(self, asked: Evidence) -> Iterator[Case]:
        """Yield each case that no row has, and that bears on the value for the states asked."""
        asked = {variable: asked[variable] for variable in self._free if variable in asked}
        evidence = {self._free[variable]: states for variable, states in asked.items()}
        highs = [leaf.numbers.high for leaf in self._leaves]
        for factor, variables, scope, (low, high) in self._leaves:
            if low is high:
                continue
            matters = ((self._sum_product(highs, scope, evidence) != 0) & (low != high))[0]
            if isinstance(factor, Probability):
                cases = matters.any(axis=tuple(range(-len(factor.head), 0)))
                for states in np.argwhere(cases).tolist():
                    yield tuple(zip(variables, states, strict=False))
            elif matters.any():
                along = (tuple(np.unique(states).tolist()) for states in np.nonzero(matters))
                within = dict(zip(variables, along, strict=True))
                for part in (factor.numerator, factor.denominator):
                    yield from Evaluation(part, variables, self._rows).lacking_cases(within)

    def _sum_product(
        self, numbers: Sequence[Array], keep: tuple[int, ...], evidence: Evidence
    ) -> Array:
        pairs = zip(self._leaves, numbers, strict=True)
        tables = tuple(Table(leaf.scope, Cells(cells)) for leaf, cells in pairs)
        graph = FactorGraph(tuple(self._sizes), tables)
        findings = Findings.of(graph.sizes, evidence, [])
        found = solve.sum_product(Planner(graph), findings, keep, exact=self._rows.exact)
        return np.asarray(plain(found)[0])
