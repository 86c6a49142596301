"""Estimates by loopy belief propagation. They are made only when asked for by name."""

import math
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from pgm.inference.answer import Question
from pgm.inference.approximations.samplers import holds
from pgm.inference.conditions import Condition, Observation, observed, with_assumptions
from pgm.inference.engine import Engine
from pgm.results.estimates import Estimate, Sweeps
from pgm.results.tables import Marginals, Table
from pgm.results.values import Probability
from pgm.text.errors import TooLarge
from pgm_solvers.approximate.propagation import Beliefs, Schedule, propagate
from pgm_solvers.approximate.restricted import restricted
from pgm_solvers.exact.costs import require_table
from pgm_solvers.ir.arithmetic import Floats
from pgm_solvers.ir.factors import Evidence
from pgm_solvers.runtime.limits import ZeroWeight

MAX_RUNS = 1000
"""The most joint states at which variables are held for one question, with a run for each."""


def believed_marginals(engine: Engine, given: Sequence[Condition], schedule: Schedule) -> Estimate:
    """Return the belief about every variable."""
    engine.warn_of_guesswork(given, None)
    network = engine.network
    with engine.answering(given):
        runs = _Runs(engine, given, None, schedule)
    values = runs.first.values[: sum(network.graph.sizes)]
    return runs.estimate(Marginals(network.variables, values, with_assumptions(network, given)))


def believed(engine: Engine, question: Question, schedule: Schedule) -> Estimate:
    """Estimate the answer to a question.

    One run gives a belief about each variable alone. A joint belief comes from the chain rule: hold
    the first variable at each of its states, run again for the next, and so on.
    """
    engine.warn_of_guesswork(question.given, question.variables)
    sizes, conditions, targets = engine.network.graph.sizes, question.conditions, question.targets
    asked = list(dict.fromkeys([*targets, *question.event_variables]))
    wanted = observed([event for event in question.events if isinstance(event, Observation)])
    held = [*conditions, *asked[:-1]]
    if (count := math.prod(len(wanted.get(v, range(sizes[v]))) for v in held)) > MAX_RUNS:
        raise TooLarge(
            f"belief propagation would need a run for each of {count:,} joint states, and "
            f"{MAX_RUNS:,} is the most. Ask about fewer variables at once, or use --method gibbs."
        )
    shape = [sizes[variable] for variable in question.scope]
    with engine.answering(question.given):
        require_table(shape, 64)
        runs = _Runs(engine, question.given, list(question.variables), schedule)
        values, totals = np.zeros(shape), np.zeros(shape[: len(conditions)])
        for row in product(*(range(sizes[variable]) for variable in conditions)):
            for states, chance in runs.cases(
                dict(zip(conditions, row, strict=True)), asked, wanted
            ):
                totals[row] += chance
                if states is not None and _all_hold(question.events, states, len(sizes)):
                    values[(*row, *(states[variable] for variable in targets))] += chance
        if not totals.any():
            raise ZeroWeight
    values /= np.where(totals > 0, totals, 1).reshape(totals.shape + (1,) * len(targets))
    if not question.scope:
        return runs.estimate(Probability(question.title, float(values)))
    names, undefined = engine.network.variables, None if totals.all() else totals == 0
    return runs.estimate(
        Table(question.title, names, question.scope, values, len(conditions), undefined)
    )


def _all_hold(events: Sequence[Condition], states: dict[int, int], count: int) -> bool:
    column = np.zeros((count, 1), np.int64)
    column[list(states), 0] = list(states.values())
    return all(holds(event, column)[0] for event in events)


class _Runs:
    """Belief propagation under some evidence, and again with more variables held."""

    def __init__(
        self,
        engine: Engine,
        given: Sequence[Condition],
        needed: Sequence[int] | None,
        schedule: Schedule,
    ) -> None:
        self._planner, self._evidence = engine.planner(given), observed(given)
        self._needed, self._schedule = needed, schedule
        self._first_state = np.cumsum([0, *engine.network.graph.sizes])
        self._sweeps, self._converged = 0, True
        self.first = self._run({})

    def _run(self, held: dict[int, int]) -> Beliefs:
        if any(state not in self._evidence.get(v, [state]) for v, state in held.items()):
            raise ZeroWeight
        evidence = {**self._evidence, **{variable: (state,) for variable, state in held.items()}}
        beliefs = propagate(restricted(self._planner, evidence, self._needed), self._schedule)
        self._sweeps = max(self._sweeps, beliefs.sweeps)
        self._converged &= beliefs.converged
        return beliefs

    def _belief(self, variable: int, held: dict[int, int]) -> Floats:
        """Return the belief about a variable, which is all zeros if what is held is impossible."""
        try:
            values = (self._run(held) if held else self.first).values
        except ZeroWeight:
            values = np.zeros(self._first_state[-1])
        return values[self._first_state[variable] : self._first_state[variable + 1]]

    def cases(
        self, held: dict[int, int], variables: Sequence[int], wanted: Evidence
    ) -> Iterator[tuple[dict[int, int] | None, float]]:
        """Yield the joint states of some variables, with their beliefs given what is `held`.

        Those in which a variable is in no `wanted` state are not gone into, and stand as None.
        """
        pending = [(held, 0, 1.0)]
        while pending:
            states, done, chance = pending.pop()
            if done == len(variables):
                yield states, chance
                continue
            belief = self._belief(variable := variables[done], states)
            for state in np.flatnonzero(belief).tolist():
                if state in wanted.get(variable, [state]):
                    pending.append(({**states, variable: state}, done + 1, chance * belief[state]))
                else:
                    yield None, chance * belief[state]

    def estimate(self, value: Probability | Table | Marginals) -> Estimate:
        """Return the value, with the report on all the runs that went into it."""
        report = Sweeps(self._sweeps, self._converged, self.first.log_partition)
        return Estimate(value, None, None, None, report)
