"""The expectation and the variance of a sum of terms, with no joint table of all its variables."""

import itertools
import math
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from typing import TypeAlias

import numpy as np

from pgm.inference.quantities.margins import IN_FLOATS, IN_FUNCTIONS, Measured, as_fractions
from pgm.inference.quantities.terms import Sum
from pgm_solvers.exact.costs import require_table
from pgm_solvers.exact.moments import Summand, variance_of_sum
from pgm_solvers.exact.prepare import Task, prepare
from pgm_solvers.ir.arithmetic import DECIMALS, Array, to_decimal, to_fractions
from pgm_solvers.ir.factors import Cells, Table
from pgm_solvers.planning.schedule import MARGINALS
from pgm_solvers.runtime.limits import OverBudget, ZeroWeight

Rows: TypeAlias = list[Measured | None]
"""A value for each joint state of the variables after the bar, or None where that is impossible."""

_UNDERFLOW = Fraction(1, 10**300)  # A marginal that is below this may have come out as 0.


class Moments:
    """The moments of a sum, given some evidence and each joint state of the `conditions`."""

    def __init__(self, function: Sum, conditions: Sequence[int], *, exact: bool) -> None:
        self._sum, self._conditions, self._exact = function, tuple(conditions), exact
        self._planner, self._findings = function.pose()
        self._routes = function.routes
        self._shape = tuple(self._planner.graph.sizes[variable] for variable in conditions)
        self._in_weights = Fraction(0) if exact else IN_FLOATS
        self._in_values = IN_FUNCTIONS if function.is_rounded else Fraction(0)

    def expectation(self) -> Rows:
        """Add up the expectations of the terms, which is right however they depend on each other.

        Terms of one variable each share a pass for their marginals, if that makes fewer jobs.
        """
        single = [term for term in self._sum.terms if self._is_of_one_variable(term)]
        others = [term for term in self._sum.terms if not self._is_of_one_variable(term)]
        if len(single) <= math.prod(self._shape):
            single, others = [], self._sum.terms
        by_row = [*map(self._cases, others), *(self._from_marginals(single) if single else [])]
        lost = 0 if self._exact else _UNDERFLOW * sum(map(_largest, single))
        rows: Rows = []
        for row in range(math.prod(self._shape)):
            cases = [(weights[row], values[row]) for weights, values in by_row]
            if not cases[0][0].any():
                rows.append(None)
                continue
            mean = self._sum.constant + sum(_average(w, values) for w, values in cases)
            size = sum(_average(w, abs(values)) for w, values in cases)
            rows.append(Measured(mean, size * (self._in_weights + self._in_values) + lost))
        return rows

    def _is_of_one_variable(self, term: Summand) -> bool:
        """Say whether a term reads one of the model's variables.

        A formula's Boolean does not count: in a pass with others it would join up their variables.
        """
        return len(term.scope) == 1 and term.scope[0] < self._sum.model_size

    def variance(self) -> Rows:
        """Return the variance: from its distribution if there is one term, else by elimination."""
        terms = self._sum.terms
        if sum(bool(term.scope) for term in terms) > 1 and not self._planner.graph.projected:
            try:
                return self._variance_by_elimination()
            except OverBudget:
                if (
                    not self._routes.network.is_formula
                ):  # A formula's distribution can come from counts.
                    raise
        scope = sorted({variable for term in terms for variable in term.scope})
        require_table([self._planner.graph.sizes[v] for v in scope], 256)
        whole = Summand(scope, np.asarray(sum(term.aligned(scope) for term in terms)))
        rows: Rows = []
        for weights, values in zip(*self._cases(whole), strict=True):
            if not weights.any():
                rows.append(None)
                continue
            variance = _average(weights, (values - _average(weights, values)) ** 2)
            margin = _spread_by(self._in_values * abs(values).max(), variance)
            rows.append(Measured(variance, variance * self._in_weights + margin))
        return rows

    def _variance_by_elimination(self) -> Rows:
        # A shift leaves the variance as it is, and with a common scale it keeps floats in range.
        varying = (term for term in self._sum.terms if term.scope)
        shifted = [Summand(scope, values - values.flat[0]) for scope, values in varying]
        scale = sum(map(_largest, shifted)) or Fraction(1)
        kind = object if self._exact else np.float64
        terms = [Summand(scope, np.asarray(values / scale, kind)) for scope, values in shifted]
        variances, possible = variance_of_sum(
            self._planner.graph, self._findings, terms, self._conditions, exact=self._exact
        )
        if not possible.any():
            raise ZeroWeight
        moved = scale * self._in_weights + sum(map(_largest, self._sum.terms)) * self._in_values
        found = to_fractions(variances).ravel() * scale**2
        return [
            Measured(v, v * self._in_weights + _spread_by(moved, v)) if can_occur else None
            for v, can_occur in zip(found, possible.flat, strict=True)
        ]

    def _cases(self, term: Summand) -> tuple[Array, Array]:
        """Return the weight and the value of each case of a term, with a row for each condition."""
        keep = tuple(dict.fromkeys([*self._conditions, *term.scope]))
        weights = self._routes.sum_product(self._planner, self._findings, keep, exact=self._exact)
        require_table(weights.shape, 256)
        weights = as_fractions(weights)
        if not weights.any():
            raise ZeroWeight
        rows = math.prod(self._shape)
        values = np.broadcast_to(term.aligned(keep), weights.shape)
        return weights.reshape(rows, -1), values.reshape(rows, -1)

    def _from_marginals(self, terms: Sequence[Summand]) -> list[tuple[Array, Array]]:
        """Return what `_cases` does for terms of one variable each, from one pass for each row."""
        targets = tuple(sorted({term.scope[0] for term in terms}))
        sizes = self._planner.graph.sizes
        ends = list(itertools.accumulate(sizes[variable] for variable in targets))
        passes = np.full((*self._shape, ends[-1]), Fraction(0))
        for states in np.ndindex(self._shape):
            row = (
                Table((variable,), Cells((np.arange(sizes[variable]) == state).astype(float)))
                for variable, state in zip(self._conditions, states, strict=True)
            )
            findings = self._findings._replace(likelihoods=[*self._findings.likelihoods, *row])
            with suppress(ZeroWeight):  # An impossible row keeps its weights of 0.
                question = prepare(self._planner, Task(MARGINALS, targets=targets), findings)
                found = self._routes.posteriors(
                    self._planner, question, findings, exact=self._exact
                )
                passes[states] = to_fractions(found)
        if not passes.any():
            raise ZeroWeight
        by_target = np.split(passes.reshape(-1, ends[-1]), ends[:-1], axis=1)
        marginals = dict(zip(targets, by_target, strict=True))
        return [
            (marginals[variable], np.broadcast_to(values, marginals[variable].shape))
            for [variable], values in terms
        ]


def _average(weights: Array, values: Array) -> Fraction:
    return Fraction((weights * values).sum() / weights.sum())


def _largest(term: Summand) -> Fraction:
    return Fraction(max(map(abs, term.values.flat)))


def _spread_by(shift: Fraction, variance: Fraction) -> Fraction:
    """Return how far a variance can change if no value moves by more than `shift`."""
    return shift * (2 * Fraction(to_decimal(variance).sqrt(DECIMALS)) + shift)
