"""Compute Z exactly, after simplifying: by elimination, or else by search, or else by Ganak."""

import math
import operator
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from functools import partial
from typing import NamedTuple

from pgm_solvers.counting import ganak
from pgm_solvers.counting.choices import exclusive_groups, with_choices
from pgm_solvers.counting.circuit import Circuit, count_up, weights_of
from pgm_solvers.counting.cnf import Cnf, encode
from pgm_solvers.counting.residues import count_solutions
from pgm_solvers.counting.search import PATIENCE, PRODUCTS_PER_STEP, Search, rough_order
from pgm_solvers.counting.simplify_cnf import simplified
from pgm_solvers.exact.layout import Planner
from pgm_solvers.exact.prepare import Task, job_for
from pgm_solvers.exact.slicing import in_slices
from pgm_solvers.execution.drive import forecast
from pgm_solvers.execution.run import Job, last_table
from pgm_solvers.ir.arithmetic import DECIMALS, to_decimal
from pgm_solvers.ir.factors import (
    Clause,
    Evidence,
    FactorGraph,
    is_formula,
    is_weighted,
    without_constants,
)
from pgm_solvers.runtime.limits import OverBudget, ZeroWeight, check_time, limits

CHEAP = 3e7
"""The most multiplications at which it does not pay to simplify or search any further."""

AFFORDABLE = 1e9
"""The most multiplications, in one pass, at which elimination is a better bet than Ganak."""

_PROMISING = 1e11
"""The most multiplications that a longer search for an order might make affordable."""


class Count(NamedTuple):
    """A model count, and the method that found it."""

    value: int | Decimal | Fraction
    method: str  # "elimination", "search" or "ganak"


class _Route(NamedTuple):
    """One way to count by elimination: the count is `factor` times that of `graph`."""

    graph: FactorGraph
    evidence: Evidence
    factor: Fraction
    job: Job | OverBudget

    @property
    def cost(self) -> float:
        """The number of multiplications, or infinity if the route is out of reach."""
        if isinstance(self.job, OverBudget):
            return math.inf
        fits = forecast(self.job.tape) <= limits.get().memory
        return self.job.tape.total if fits or self.job.tape.total < _PROMISING else math.inf


def count(graph: FactorGraph, evidence: Evidence, *, exact: bool = False) -> Count:
    """Return the sum of the weights of the assignments that agree with the evidence.

    The value is an integer if the graph has no weights, other than a whole number that multiplies
    them all. Otherwise it is a Decimal of 15 digits, or a Fraction if `exact` is true.
    """
    graph, constant = without_constants(graph)
    weighted = any(map(is_weighted, graph.factors))
    try:
        value, method = _count(graph, evidence, weighted, exact)
    except ZeroWeight:
        value, method = Fraction(0), "elimination"
    if constant != 1:
        value = _times(constant, value)
    if not weighted and constant.denominator == 1 and constant >= 0:
        return Count(int(value), method)
    return Count(Fraction(value) if exact else to_decimal(value).normalize(DECIMALS), method)


def _count(
    graph: FactorGraph, evidence: Evidence, weighted: bool, exact: bool
) -> tuple[Fraction | Decimal, str]:
    """Return the count and the name of the method, which is chosen by forecasts of cost."""
    routes = []
    if not any(isinstance(factor, Clause) for factor in graph.factors):
        routes.append(
            _route(graph, evidence, Fraction(1), search_budget=math.inf if weighted else CHEAP)
        )
        # As clauses, weighted tables would only grow.
        if routes[0].cost <= CHEAP or (weighted and routes[0].cost < math.inf):
            return _eliminate(routes[0], exact), "elimination"

    formula, factor = simplified(encode(graph, evidence).formula)
    # Nothing forecasts what a search costs, so it gets a share of the time of the alternative. It
    # goes first, since to plan the elimination of a wide formula often takes longer.
    search = None
    if (rough := _rough_cost(formula)) > CHEAP:
        search = Search(formula)
        if circuit := search.attempt(min(rough, AFFORDABLE) / PRODUCTS_PER_STEP / 2):
            return _times(factor, _total(circuit, formula, exact)), "search"

    for candidate in _graphs(formula):
        routes.append(_route(candidate, {}, factor, search_budget=CHEAP))
        if routes[-1].cost <= CHEAP:
            break
    best = min(routes, key=lambda route: route.cost)
    if CHEAP < best.cost < _PROMISING:
        replanned = _route(best.graph, best.evidence, best.factor, search_budget=AFFORDABLE / 4)
        best = min(best, replanned, key=lambda route: route.cost)
    is_worth_more = best.cost > AFFORDABLE and is_formula(graph)
    if search and is_worth_more and (circuit := search.attempt(PATIENCE)):
        return _times(factor, _total(circuit, formula, exact)), "search"
    del search  # Its cache may fill much of the memory.

    must_eliminate = exact and bool(formula.weights)  # Ganak's weights are floats
    if (
        best.cost <= AFFORDABLE
        or must_eliminate
        or (best.cost < math.inf and not ganak.is_installed())
    ):
        try:
            return _eliminate(best, exact), "elimination"
        except OverBudget:
            if must_eliminate:
                raise
    return _times(factor, ganak.count(formula)), "ganak"


def is_easy(formula: Cnf) -> bool:
    """Return whether the formula is cheap to eliminate once it has been simplified."""
    try:
        return _rough_cost(simplified(formula)[0]) <= CHEAP
    except ZeroWeight:
        return True


def _rough_cost(formula: Cnf) -> float:
    """Return a quick guess at the multiplications that would eliminate the formula."""
    order = rough_order(formula)
    return order.cost if order else math.inf


def _graphs(formula: Cnf) -> Iterator[FactorGraph]:
    """Yield the formula as a graph, and then again with its exclusive literals merged, if any."""
    yield with_choices(formula, [])
    if groups := exclusive_groups(formula):
        yield with_choices(formula, groups)


def _total(circuit: Circuit, formula: Cnf, exact: bool) -> Fraction | Decimal:
    """Return the count of a formula, from its circuit."""
    weights, unit = weights_of(formula, exact=exact)
    return _times(unit, count_up(circuit, weights).total)


def _route(
    graph: FactorGraph, evidence: Evidence, factor: Fraction, *, search_budget: float
) -> _Route:
    """Plan an elimination. If it is over the budget, the route holds the refusal as its job."""
    check_time()
    try:
        return _Route(
            graph, evidence, factor, job_for(Planner(graph, search_budget), Task(), evidence)
        )
    except OverBudget as refusal:
        return _Route(graph, evidence, factor, refusal)


def _eliminate(route: _Route, exact: bool) -> Fraction | Decimal:
    """Return the count by running the route's job, in slices if memory requires it."""
    if isinstance(job := route.job, OverBudget):
        raise job
    if not any(map(is_weighted, route.graph.factors)):
        return route.factor * int(in_slices(job, count_solutions, operator.add))
    # Floats could cancel to nothing but rounding, so negative weights are always summed exactly.
    exact = exact or bool((job.flat.values < 0).any())
    result = in_slices(job, partial(last_table, exact=exact), operator.add, exact=exact)
    return _times(route.factor, result.item())


def _times(factor: Fraction, number: int | float | Fraction | Decimal) -> Fraction | Decimal:
    """Return the product, which is exact if `number` is, and a Decimal otherwise."""
    if isinstance(number, int | Fraction):
        return factor * number
    return DECIMALS.multiply(to_decimal(factor, digits=30), Decimal(number))
