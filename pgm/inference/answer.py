"""Probabilities, tables, marginals and the most probable states."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from fractions import Fraction
from typing import Any

import numpy as np

from pgm.inference.conditions import (
    Condition,
    Setting,
    Weighting,
    fixed_by,
    split_given,
    split_items,
    variables_in,
    with_assumptions,
)
from pgm.inference.engine import Engine
from pgm.language.queries import Intervention, Likelihood, ProbabilityQuery
from pgm.networks.network import Network, require_distinct
from pgm.results.equality import agree
from pgm.results.tables import Marginals, Name, Table, Title
from pgm.results.values import Assignment, Probability
from pgm.text.errors import Error
from pgm_solvers.exact import solve
from pgm_solvers.ir.arithmetic import Ints, Number, Weights, Wide, log, nonzero, plain
from pgm_solvers.ir.expand import tabulate
from pgm_solvers.ir.factors import Cells
from pgm_solvers.ir.factors import Table as TableFactor
from pgm_solvers.runtime.limits import MissingTable, OverBudget, ZeroWeight


class Question:
    """The query P(targets, events | conditions, given), looked up in a network.

    `targets` and `conditions` are variables, which range over their states and are the axes of the
    answer. `events` and `given` are fixed.
    """

    def __init__(
        self,
        network: Network,
        targets: Sequence[int] = (),
        events: Sequence[Condition] = (),
        conditions: Sequence[int] = (),
        given: Sequence[Condition] = (),
    ) -> None:
        self.network = network
        self.targets, self.events, self.conditions, self.given = targets, events, conditions, given
        self.scope = (*conditions, *targets)
        require_distinct(network, self.scope)
        for event in events:
            if isinstance(event, Setting):
                raise Error("do(…) is not an event: pass it as given.")
            if isinstance(event, Weighting) and event.likelihood:
                raise Error("likelihood(…) is not an event: pass it as given.")

    @property
    def title(self) -> Title:
        """The query as it was understood."""
        names, given = self.network.variables.names, with_assumptions(self.network, self.given)
        if self.conditions:
            intervened = {c.variable for c in given if isinstance(c, Setting) and c.ranges}
            ranging = (Name(names[v]) for v in self.conditions if v not in intervened)
            return Title(self._events_shown(), [*ranging, *given])
        return Title(self._events_shown(), given)

    def _events_shown(self) -> list[object]:
        return [*(Name(self.network.variables.names[v]) for v in self.targets), *self.events]

    def __reduce__(self) -> tuple[Any, ...]:
        return Question, (self.network, self.targets, self.events, self.conditions, self.given)

    @property
    def event_variables(self) -> list[int]:
        """The variables that the events mention."""
        return variables_in(self.events)

    @property
    def variables(self) -> Iterator[int]:
        """The variables that range over their states, and then those of the events."""
        yield from self.scope
        yield from self.event_variables

    @staticmethod
    def of(network: Network, query: ProbabilityQuery, given: Sequence[Condition]) -> "Question":
        """Look up a parsed query in the network, and add `given` to its evidence."""
        if any(isinstance(item, Intervention | Likelihood) for item in query.events):
            raise Error("do(…) and likelihood(…) belong after the bar.")
        conditions, evidence = split_given(network, query.given)
        return Question(
            network, *split_items(network, query.events), conditions, [*evidence, *given]
        )


def answer(engine: Engine, question: Question, *, exact: bool) -> Probability | Table:
    """Return a table if any variable of the question ranges over its states, or else a number."""
    if question.scope:
        return table(engine, question, exact=exact)
    return probability(engine, question, exact=exact)


def probability(engine: Engine, question: Question, *, exact: bool) -> Probability:
    """Return P(events | given), for a question in which no variable ranges over its states."""
    engine.warn_of_guesswork(question.given, question.variables)
    with engine.answering(question.given):
        joint, total = joint_and_total(engine, question, exact=exact)
        return Probability(question.title, _as_probability(joint / total))


def table(engine: Engine, question: Question, *, exact: bool) -> Table:
    """Return the question's table. A row whose condition is impossible is marked as undefined."""
    engine.warn_of_guesswork(question.given, question.variables)
    if not (exact or question.conditions or question.events):
        return _posterior(engine, question)
    with engine.answering(question.given):
        joint, total = joint_and_total(engine, question, exact=exact)
    undefined = ~nonzero(total)
    count, rows = len(question.conditions), None
    if count and undefined.any():
        # An impossible row is divided by 1, since its total is 0.
        total[undefined] = Fraction(1) if exact else Wide.of(np.ones(1))
        rows = undefined.reshape(total.shape[1 : 1 + count])
    values = plain(joint / total)[0]
    values = values if exact else np.minimum(values, 1.0)
    return Table(question.title, engine.network.variables, question.scope, values, count, rows)


def _posterior(engine: Engine, question: Question) -> Table:
    """Return the table of a question that needs only one sum-product to be normalised."""
    with engine.answering(question.given):
        joint: Wide = engine.sum_product(question.given, question.scope, exact=False)
        if not np.count_nonzero(joint.mantissa):
            raise ZeroWeight
    return Table(question.title, engine.network.variables, question.scope, joint.proportions()[0])


def joint_and_total(engine: Engine, question: Question, *, exact: bool) -> tuple[Weights, Weights]:
    """Return the numerator and the denominator of the conditional probability.

    Neither is normalised. The denominator has axes of length 1 for the targets.
    """
    joint = engine.sum_product([*question.given, *question.events], question.scope, exact=exact)
    summed = tuple(range(1 + len(question.conditions), len(joint.shape)))
    if question.events:
        total = engine.sum_product(question.given, question.conditions, exact=exact)
        total = total.reshape(total.shape + (1,) * len(summed))
    else:
        total = joint.sum(summed, keepdims=True)
    if not nonzero(total).any():
        raise ZeroWeight
    return joint, total


def _as_probability(ratio: Weights) -> Number:
    """Return the only entry of `ratio`, capped at 1, which a rounded float may exceed."""
    number: Number = ratio.item()
    return min(number, 1.0) if isinstance(number, float) else number


def cpd(engine: Engine, variable: int, *, exact: bool) -> Table:
    """Return the variable's conditional probability table, as the model gives it."""
    network, names = engine.network, engine.network.variables
    if variable in network.utilities or variable in network.decisions:
        name, is_utility = names.shown(variable), variable in network.utilities
        kind, mend = ("utility", f"show {name}") if is_utility else ("decision", "decide")
        raise Error(f"{name} is a {kind}, so it has no table of probabilities. Use {mend}.")
    if variable not in network.cpds:
        raise Error(f"{names.shown(variable)} has no table of its own: it is not given by P(…).")
    with engine.answering():
        scope, cells, _ = tabulate(network.cpds[variable], network.graph.sizes)
        if cells is None:
            raise MissingTable(scope, variable)
    title = Question(network, [variable], conditions=scope[:-1]).title
    return Table(title, names, scope, cells.fractions if exact else cells.floats, len(scope) - 1)


def marginals(engine: Engine, given: Sequence[Condition], *, exact: bool) -> Marginals:
    """Return the posterior of every variable."""
    engine.warn_of_guesswork(given, None)
    with engine.answering(given):
        values = engine.routes.marginals(*engine.pose(given), exact=exact)
    return Marginals(engine.network.variables, values, with_assumptions(engine.network, given))


def most_probable(
    engine: Engine, variables: Sequence[int], given: Sequence[Condition], *, exact: bool
) -> Assignment:
    """Return the jointly most probable states of `variables`, with the others summed out.

    That is the MAP assignment, or the most probable explanation (MPE) if they are all the
    variables. Those that the evidence fixes are included in the answer.
    """
    return ranked(engine, variables, given, 1, exact=exact)[0]


def ranked(
    engine: Engine, variables: Sequence[int], given: Sequence[Condition], k: int, *, exact: bool
) -> tuple[Assignment, ...]:
    """Do as `most_probable` does for the k best, or for fewer if no more are possible."""
    network = engine.network
    require_distinct(network, variables)
    chosen = tuple(sorted({*variables, *fixed_by(given)}))
    is_mpe = k == 1 and len(chosen) == len(network.variables)
    engine.warn_of_guesswork(given, chosen)
    with engine.answering(given):
        planner, findings = engine.pose([at_most_one(condition) for condition in given])
        if k == 1:
            found = [solve.maximise(planner, findings, chosen, exact=exact)]
        else:
            from pgm_solvers.exact.ranking import best_assignments

            found = list(best_assignments(planner, findings, chosen, k, exact=exact))
        total = None
        # The best states can be easier to find than Z, which the evidence does not narrow.
        if not network.sums_to_one:
            with suppress(OverBudget) if is_mpe else nullcontext():
                total = engine.partition(given, exact=exact)
    return assignments(engine, variables, given, found, total)


def assignments(
    engine: Engine,
    variables: Sequence[int],
    given: Sequence[Condition],
    found: Sequence[tuple[Ints, Weights]],
    total: Weights | None,
) -> tuple[Assignment, ...]:
    """Put names on the best states and their weights. `total` is Z, if it is known and is not 1."""
    network, names, fixed = engine.network, engine.network.variables, fixed_by(given)
    chosen = sorted({*variables, *fixed})
    observed_names = frozenset(names.names[variable] for variable in fixed)
    texts = tuple(map(str, with_assumptions(network, given)))
    last_step = network.cut_after if len(variables) == len(names) else None
    logs = [log(weight.item()) for _, weight in found]

    def assignment(rank: int, states: Ints, weight: Weights) -> Assignment:
        pairs = zip(chosen, states.tolist(), strict=True)
        named = tuple((names.names[v], names.domains[v].names[state]) for v, state in pairs)
        probability = None
        if network.sums_to_one or total is not None:
            probability = _as_probability(weight if total is None else weight / total)
        ties_with_first = rank == 1 or agree(weight.item(), found[0][1].item())
        bound = None if ties_with_first else logs[0]
        return Assignment(
            named, observed_names, texts, probability, last_step, rank, logs[rank - 1], bound
        )

    return tuple(assignment(rank, *each) for rank, each in enumerate(found, 1))


def at_most_one(condition: Condition) -> Condition:
    """Scale down a likelihood with a weight above 1, so that it is the chance of some evidence."""
    if isinstance(condition, Weighting) and (weights := condition.likelihood) and max(weights) > 1:
        cells = Cells(np.array(weights) / max(weights))
        return condition._replace(factor=TableFactor(condition.factor.scope, cells))
    return condition
