"""Estimates by sampling. They are made only when asked for by name."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pgm.inference.answer import Question
from pgm.inference.conditions import (
    Condition,
    Observation,
    Weighting,
    fixed_by,
    observed,
    with_assumptions,
)
from pgm.inference.engine import Engine
from pgm.inference.sampling import generator
from pgm.results.estimates import Diagnostics, Estimate
from pgm.results.tables import Marginals, Table
from pgm.results.values import Probability
from pgm.text.errors import Error, listing, require_whole
from pgm_solvers.exact.costs import require_table
from pgm_solvers.exact.layout import Planner
from pgm_solvers.exact.prepare import simplified
from pgm_solvers.ir.arithmetic import Flags, Floats, Ints
from pgm_solvers.ir.factors import Gate
from pgm_solvers.ir.flat import starts
from pgm_solvers.ir.terms import evaluate
from pgm_solvers.runtime.limits import OutOfRange
from pgm_solvers.sampling import gibbs, weighted
from pgm_solvers.sampling.estimate import Counter, Frequencies

METHODS = ("rejection", "likelihood", "gibbs")
MAX_R_HAT = 1.05
"""The largest R-hat at which Gibbs chains count as converged."""

_BATCHES = gibbs.CHAINS * gibbs.BATCHES


class Sampler(NamedTuple):
    """A choice of how to sample: one of `METHODS`, the number of draws, and a seed."""

    method: str
    samples: int
    seed: int | None


Watcher = Callable[[weighted.Draws, Ints], None]
"""A watcher is shown each block of draws, with the cells that they fall in."""


def estimate(
    engine: Engine, question: Question, sampler: Sampler, watch: Watcher | None = None
) -> Estimate:
    """Estimate the answer to a question, by counting the draws that fall in each of its cells."""
    engine.warn_of_guesswork(question.given, question.variables)
    scope, conditions = question.scope, len(question.conditions)
    shape = [engine.network.graph.sizes[variable] for variable in scope]
    with engine.answering():
        require_table(shape, 2000)
    rows, across = int(np.prod(shape[:conditions])), int(np.prod(shape[conditions:]))

    def cells(draws: weighted.Draws) -> Ints:
        """Return the cell in which each draw falls.

        Each row of the table has one more cell, for the draws in which the events fail.
        """
        states = draws.states
        # A leading axis of length 1 gives each draw an index even if the scope is empty.
        index = np.ravel_multi_index((np.zeros_like(states[0]), *states[list(scope)]), (1, *shape))
        row, column = np.divmod(index, across)
        is_met = np.ones(len(row), np.bool_)
        for event in question.events:
            is_met &= holds(event, states)
        found = np.asarray(row * (across + 1) + np.where(is_met, column, across))[None]
        if watch is not None:
            watch(draws, found)
        return found

    lengths = np.full(rows, across + 1)
    frequencies, diagnostics = _run(engine, question.given, sampler, lengths, cells)
    undefined = frequencies.effective[:: across + 1].reshape(shape[:conditions]) == 0

    def as_result(values: Floats) -> Probability | Table:
        """Drop the extra cell of each row, and give the rest the form of the exact answer."""
        values = values.reshape(rows, -1)[:, :-1].reshape(shape)
        if not scope:
            return Probability(question.title, float(values))
        undefined_rows = undefined if undefined.any() else None
        return Table(
            question.title, engine.network.variables, scope, values, conditions, undefined_rows
        )

    return Estimate(*map(as_result, frequencies[:4]), diagnostics)


def estimate_marginals(engine: Engine, given: Sequence[Condition], sampler: Sampler) -> Estimate:
    """Estimate the posterior of every variable. That of an observed variable has no error."""
    engine.warn_of_guesswork(given, None)
    sizes = np.array(engine.network.graph.sizes)
    first = starts(sizes)
    frequencies, diagnostics = _run(
        engine, given, sampler, sizes, lambda draws: draws.states[: len(sizes)] + first[:-1, None]
    )
    value, error, low, high, _ = frequencies
    for variable in fixed_by(given):
        known = slice(first[variable], first[variable + 1])
        error[known], low[known], high[known] = 0, value[known], value[known]
    shown = with_assumptions(engine.network, given)
    parts = (Marginals(engine.network.variables, values, shown) for values in frequencies[:4])
    return Estimate(*parts, diagnostics)


def holds(event: Condition, states: Ints) -> Flags:
    """Return a flag for each draw, which says whether the event holds in it."""
    if isinstance(event, Observation):
        return np.isin(states[event.variable], event.states)
    assert isinstance(event, Weighting)
    assert isinstance(event.factor, Gate)
    return np.isin(evaluate(event.factor.parts, states.__getitem__), event.factor.totals)


def _run(
    engine: Engine,
    given: Sequence[Condition],
    sampler: Sampler,
    lengths: Ints,
    cells: Callable[[weighted.Draws], Ints],
) -> tuple[Frequencies, Diagnostics]:
    """Run the sampler, and return the frequency of each cell with the run's diagnostics.

    The cells come in rows of these `lengths`, and `cells` maps draws to the cells they fall in.
    """
    method, samples, seed = sampler
    require_whole("samples", samples, gibbs.FEWEST if method == "gibbs" else 1)
    rng, evidence = generator(seed), observed(given)
    with engine.answering(given):
        planner = engine.planner(given)
        if planner.graph.projected or planner.whole.flat.needs_wide_floats.any():
            raise OutOfRange
        # Simplifying raises an error that names a clash in the evidence, if it is plain at once.
        simplified(planner, evidence)
        if method == "gibbs":
            return _gibbs(engine, planner, given, samples, rng, Counter(lengths, _BATCHES), cells)
        counter, accepted = Counter(lengths), 0
        propose = weighted.rejection if method == "rejection" else weighted.likelihood
        for draws in propose(planner, evidence, samples, rng):
            counter.add(draws, cells(draws))
            accepted += len(draws.logs)
    if not counter.sums.any() and not given:
        raise Error(
            f"none of {samples:,} draws was accepted, since the factors give nearly all "
            "assignments little weight. Try --method gibbs or bp."
        )
    if not counter.sums.any():
        raise Error(
            f"none of {samples:,} draws fitted the evidence, which is impossible or very unlikely. "
            "Raise --samples, or try another --method."
        )
    frequencies = counter.frequencies()
    rate = accepted / samples if method == "rejection" else None
    effective = _least_effective(frequencies)
    return frequencies, Diagnostics(method, samples, effective, acceptance_rate=rate)


def _gibbs(
    engine: Engine,
    planner: Planner,
    given: Sequence[Condition],
    samples: int,
    rng: np.random.Generator,
    counter: Counter,
    cells: Callable[[weighted.Draws], Ints],
) -> tuple[Frequencies, Diagnostics]:
    """Run the Gibbs chains, and judge by R-hat whether they have converged."""
    try:
        chains = gibbs.Chains(planner, observed(given))
    except gibbs.Trap as trap:
        zeros = list(
            dict.fromkeys(_describe_zero(engine, planner, given, *zero) for zero in trap.args)
        )
        raise Error(
            f"Gibbs sampling could be trapped by zeros: {listing(zeros, most=4)}. "
            "Use --method likelihood, or the exact answer."
        ) from None
    first = planner.whole.flat.first_state
    # R-hat is taken over every variable, since a chain may be stuck far from the query.
    everything = Counter(planner.whole.flat.sizes, _BATCHES)
    for draws in chains.run(samples, rng):
        counter.add(draws, cells(draws))
        everything.add(draws, draws.states + first[:-1, None])
    frequencies = counter.frequencies()
    r_hat = np.inf if chains.frozen.any() else everything.r_hat()
    effective = _least_effective(frequencies)
    return frequencies, Diagnostics("gibbs", samples, effective, r_hat, r_hat <= MAX_R_HAT)


def _describe_zero(
    engine: Engine, planner: Planner, given: Sequence[Condition], table: int, states: list[int]
) -> str:
    """Say which factor or piece of evidence a zero in one of the planner's tables comes from."""
    network, scope = engine.network, planner.whole.tables[table].scope
    factor = planner.whole.expansion.origins[table]
    texts = (str(c) for c in given if isinstance(c, Weighting) and c.factor is factor)
    name = next(texts, None) or network.describe(factor)
    if max(scope) >= len(network.variables):
        return f"{name} has zeros"
    return f"{name} is 0 at {', '.join(map(network.variables.equation, scope, states))}"


def _least_effective(frequencies: Frequencies) -> float:
    """Return the least effective sample size among the cells whose rows were drawn."""
    return float(frequencies.effective[frequencies.effective > 0].min())
