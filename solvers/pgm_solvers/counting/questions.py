"""Probabilities of a formula that costs too much to eliminate, from counts of its solutions.

Each question tries the same ways in turn: a short search, whose circuit gives all the counts at
once; elimination, however long it takes; a long search; and last, one count for each entry of the
answer. If simplifying makes those counts quick, they come straight after the short search.
"""

import logging
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from itertools import product
from typing import Any, Protocol, TypeVar

import numpy as np

from pgm_solvers.counting import ganak
from pgm_solvers.counting.circuit import Circuit, count_down, count_up, node_of, weights_of
from pgm_solvers.counting.cnf import Cnf, Encoding, encode
from pgm_solvers.counting.count import count, is_easy
from pgm_solvers.counting.search import PATIENCE, PRODUCTS_PER_STEP, Search
from pgm_solvers.exact import solve
from pgm_solvers.exact.costs import require_table
from pgm_solvers.exact.layout import Planner
from pgm_solvers.exact.prepare import Findings, Task, prepare
from pgm_solvers.ir.arithmetic import Array, Weights, Wide, zeros
from pgm_solvers.ir.factors import Evidence, FactorGraph
from pgm_solvers.planning.schedule import MARGINALS
from pgm_solvers.runtime.limits import OverBudget, ZeroWeight, limits
from pgm_solvers.runtime.progress import track

T = TypeVar("T")

Entries = Iterator[tuple[tuple[int, ...], Fraction]]
"""Some joint states of a few variables, each with its weight. Those that are left out weigh 0."""

_FEW_COUNTS = 16  # So many quick ones take less time than a search is likely to.
_GLANCE = 3e7  # the steps of search that take about as long as simplifying does
_STEPS_PER_COUNT = 4e9  # that the search may take before Ganak is asked in its place
_FEWEST_STEPS = 1e6  # that a short search is given
_PRODUCTS_PER_CELL = 4  # of an elimination's largest table, at a low guess
_EXACT_SLOWNESS = 300  # how many times longer a product takes in whole numbers than in floats
_BYTES_PER_CLAUSE = 100  # in the key of a cached circuit


def sum_product(
    planner: Planner, findings: Findings, keep: tuple[int, ...], refusal: OverBudget, *, exact: bool
) -> Weights:
    """Do as `solve.sum_product` does, where a quick elimination met with this refusal."""
    shape = [planner.graph.sizes[variable] for variable in keep]
    require_table(shape, 256 if exact else 64)

    def table(counter: _Counter) -> Weights:
        result = zeros((1, *shape), exact=exact)
        for states, weight in counter.entries(keep):
            result[(0, *states)] = weight if exact else Wide.of(np.array(weight))
        return result

    def eliminate(patient: Planner) -> Weights:
        return solve.sum_product(patient, findings, keep, exact=exact)

    return _answer(planner, findings, refusal, table, eliminate, math.prod(shape), exact)


def marginals(
    planner: Planner,
    findings: Findings,
    refusal: OverBudget,
    targets: tuple[int, ...] | None = None,
    *,
    exact: bool,
) -> Array:
    """Do as `solve.marginals` does, for some `targets` or for all the variables."""
    graph = planner.graph
    wanted = range(len(graph.sizes)) if targets is None else targets
    shown = [variable for variable in wanted if variable not in graph.projected]

    def posteriors(counter: _Counter) -> Array:
        rows = {variable: [Fraction(1)] * graph.sizes[variable] for variable in wanted}
        for variable, weights in zip(shown, counter.margins(shown), strict=True):
            if not any(weights):
                raise ZeroWeight
            rows[variable] = weights
        shares = [weight / total for row in rows.values() for total in [sum(row)] for weight in row]
        return np.array(shares, object if exact else np.float64)

    def eliminate(patient: Planner) -> Array:
        question = prepare(patient, Task(MARGINALS, targets=targets), findings)
        return solve.posteriors(question, findings, exact=exact)

    counts = sum(graph.sizes[variable] for variable in shown)
    return _answer(planner, findings, refusal, posteriors, eliminate, counts, exact)


def short_effort(refusal: OverBudget, *, exact: bool = False) -> float:
    """Return the steps that a search may take before the elimination that was refused is tried."""
    products = _PRODUCTS_PER_CELL * refusal.cells * (_EXACT_SLOWNESS if exact else 1)
    steps = min(products, limits.get().work) / PRODUCTS_PER_STEP
    return min(max(steps, _FEWEST_STEPS), PATIENCE)


def announce(plan: str = "its solutions are being searched") -> None:
    """Say that work is beginning whose length cannot be forecast."""
    logging.getLogger("pgm").warning(
        f"This formula is too wide to eliminate, so {plan}. That may take very long; "
        "--timeout sets a limit, and Ctrl-C stops it."
    )


def _answer(
    planner: Planner,
    findings: Findings,
    refusal: OverBudget,
    read: Callable[["_Counter"], T],
    eliminate: Callable[[Planner], T],
    counts: int,
    exact: bool,
) -> T:
    """Return an answer that can be `read` from so many counts, or that `eliminate` can give."""
    graph = planner.graph._replace(factors=(*planner.graph.factors, *findings.likelihoods))
    evidence = {v: (state,) for v, state in zip(findings.observed, findings.states, strict=True)}
    # A planner of its own keeps this from counting as the second time that the question is asked.
    patient = Planner(planner.graph, cache=planner.cache, variant=(planner.variant, "patient"))
    try:
        encoding = encode(graph, evidence)
    except OverBudget:
        return eliminate(patient)
    searches, effort = _Searches(planner, encoding.formula), short_effort(refusal, exact=exact)
    if circuit := searches.attempt(min(effort, _GLANCE)):
        return read(_FromCircuit(circuit, encoding, exact))
    if limits.get().work < math.inf:  # Whoever asks wants an answer only if it is quick.
        return eliminate(patient)

    are_counts_quick = refusal.memory > limits.get().memory and is_easy(encoding.formula)
    if are_counts_quick and counts <= _FEW_COUNTS:
        return read(_OneByOne(graph, evidence, exact))
    if not (circuit := searches.attempt(effort)) and not are_counts_quick:
        with suppress(OverBudget):
            return eliminate(patient)
        ganak_can_count = ganak.is_installed() and not (exact and encoding.formula.weights)
        circuit = searches.attempt(counts * _STEPS_PER_COUNT if ganak_can_count else math.inf)
    if circuit:
        return read(_FromCircuit(circuit, encoding, exact))
    del searches  # Its cache of components may fill much of the memory.
    times = "once" if counts == 1 else f"up to {counts:,} times"
    announce(f"its solutions are being counted {times}")
    return read(_OneByOne(graph, evidence, exact))


class _Searches:
    """The attempts at a formula's circuit. The planner's cache keeps what they come to."""

    def __init__(self, planner: Planner, formula: Cnf) -> None:
        self._cache, self._formula = planner.cache, formula
        self._key = ("circuit", formula.variables, tuple(formula.clauses), formula.hidden)
        self._search: Search | None = None

    def attempt(self, steps: float) -> Circuit | None:
        """Return the circuit if it is known, or if a search finds it within so many steps."""
        known = self._cache.get(self._key)  # the circuit, or the steps that were not enough
        if isinstance(known, Circuit):
            return known
        if known is not None and known >= steps:
            return None
        self._search = self._search or Search(self._formula, when_long=announce)
        circuit = self._search.attempt(steps)
        nbytes = _BYTES_PER_CLAUSE * len(self._formula.clauses) + (circuit.nbytes if circuit else 0)
        self._cache.put(self._key, circuit or self._search.steps, nbytes)
        return circuit


class _Counter(Protocol):
    """A way to weigh the solutions in which some variables have given states."""

    def entries(self, keep: Sequence[int]) -> Entries:
        """Yield the joint states of these variables, with their weights."""

    def margins(self, variables: Sequence[int]) -> Iterator[list[Fraction]]:
        """Yield the weights of the states of each variable in turn."""


class _FromCircuit:
    """Counts by passes over a circuit. A state is fixed by giving its negation the weight 0."""

    def __init__(self, circuit: Circuit, encoding: Encoding, exact: bool) -> None:
        self._circuit = circuit
        self._literals = [list(map(node_of, states)) for states in encoding.literals]
        self._weights, self._unit = weights_of(encoding.formula, exact=exact)

    def entries(self, keep: Sequence[int]) -> Entries:
        if not keep:
            yield (), self._unit * Fraction(count_up(self._circuit, self._weights).total)
            return
        # Each pass extends a possible case by one variable, so impossible ones cost nothing.
        cases: dict[tuple[int, ...], Fraction] = {(): Fraction(1)}
        for variable in keep:
            longer: dict[tuple[int, ...], Fraction] = {}
            for case in track(cases, len(cases), "Counting"):
                weights = self._weights.copy()
                for fixed, state in zip(keep, case, strict=False):
                    weights[self._literals[fixed][state] ^ 1] = 0
                [row] = self._rows(weights, [variable])
                longer |= {(*case, state): weight for state, weight in enumerate(row) if weight}
            cases = longer
        yield from cases.items()

    def margins(self, variables: Sequence[int]) -> Iterator[list[Fraction]]:
        return self._rows(self._weights, variables)

    def _rows(self, weights: list[Any], variables: Sequence[int]) -> Iterator[list[Fraction]]:
        """Yield the weights of each variable's states, from one pass up and one down."""
        wanted = np.zeros(len(weights), np.bool_)
        wanted[[literal for v in variables for literal in self._literals[v]]] = True
        flows = count_down(self._circuit, count_up(self._circuit, weights), wanted)
        for variable in variables:
            yield [self._unit * Fraction(flows[literal]) for literal in self._literals[variable]]


class _OneByOne:
    """Counts by `count`, which simplifies the formula afresh for each."""

    def __init__(self, graph: FactorGraph, evidence: Evidence, exact: bool) -> None:
        self._graph, self._evidence, self._exact = graph, evidence, exact

    def entries(self, keep: Sequence[int]) -> Entries:
        choices = [self._states(variable) for variable in keep]
        for states in track(product(*choices), math.prod(map(len, choices)), "Counting"):
            yield states, Fraction(self._count(dict(zip(keep, states, strict=True))))

    def margins(self, variables: Sequence[int]) -> Iterator[list[Fraction]]:
        total = self._count({})
        for variable in track(variables, len(variables), "Counting"):
            row = [Fraction(0)] * self._graph.sizes[variable]
            *others, last = self._states(variable)
            for state in others:
                row[state] = Fraction(self._count({variable: state}))
            if isinstance(total, Decimal):  # A difference of rounded counts could lose every digit.
                row[last] = Fraction(self._count({variable: last}))
            else:
                row[last] = total - sum(row, Fraction(0))
            yield row

    def _states(self, variable: int) -> Sequence[int]:
        return self._evidence.get(variable, range(self._graph.sizes[variable]))

    def _count(self, states: Mapping[int, int]) -> int | Decimal | Fraction:
        fixed = {variable: (state,) for variable, state in states.items()}
        return count(self._graph, {**self._evidence, **fixed}, exact=self._exact).value
