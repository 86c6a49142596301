"""The forward pass through a dynamic network, as a course works it: predict, weigh and normalise.

The belief that goes from step to step is over the variables that later steps, or the question,
still need (Russell and Norvig, section 14.2).
"""

import itertools
import math
import sys
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from pgm.explanations.arithmetic import figure
from pgm.explanations.document import Block, Grid, Heading, Line, Piece
from pgm.inference import answer
from pgm.inference.answer import Question
from pgm.inference.conditions import (
    Condition,
    Observation,
    Setting,
    fixed_by,
    observed,
    variables_in,
)
from pgm.inference.engine import Engine
from pgm.language.names import heading_of, quote_state
from pgm.results.display import json_number
from pgm.results.tables import Table
from pgm.text.errors import Error, TooLarge
from pgm_solvers.ir.arithmetic import Number, nonzero, plain
from pgm_solvers.runtime.limits import ZeroWeight

MAX_STEPS, MAX_STATES = 200, 64
"""The most steps that are worked, and the most entries in a belief."""


class Step(NamedTuple):
    """One step of the forward pass. Each list of numbers has one for each of `states`."""

    number: int
    seen: Sequence[Condition]
    variables: Sequence[int]
    states: Sequence[tuple[str, ...]]
    predicted: Sequence[Number]
    product: Sequence[Number]
    """The probability of each state together with this step's evidence, given all before it."""

    @property
    def total(self) -> Any:
        """The probability of this step's evidence, given all before it."""
        return sum(self.product)

    @property
    def columns(self) -> dict[str, list[Any]]:
        """The numbers of the working, by name. A step with no evidence has only its belief."""
        if not self.seen:
            return {"belief": list(self.predicted)}
        pairs: list[tuple[Any, Any]] = list(zip(self.product, self.predicted, strict=True))
        return {
            "predicted": list(self.predicted),
            "likelihood": [joint / prior if prior else None for joint, prior in pairs],
            "product": list(self.product),
            "belief": [joint / self.total for joint, _ in pairs],
        }


class ForwardPass:
    """The working of a query on an unrolled network, whose variables have these `steps`."""

    def __init__(
        self, engine: Engine, question: Question, steps: Sequence[int], *, exact: bool
    ) -> None:
        self.engine, self.network, self.question = engine, engine.network, question
        self.step_of, self.exact = steps, exact
        asked = [*question.targets, *question.event_variables]
        if not asked or question.conditions or not self.network.is_bayesian:
            raise Error(
                "the forward pass is for a Bayesian network and a query with a state for each "
                "variable after the bar, such as P(Rain[2] | Umbrella[1..2] = [T, F])."
            )
        if (count := max(steps) - min(steps) + 1) > MAX_STEPS:
            raise TooLarge(
                f"a forward pass is worked for at most {MAX_STEPS} steps, and this has {count:,}. "
                "For the beliefs alone, use track --method filter."
            )
        self.evidence = list(question.given)
        self.asks_for_likelihood = not (question.targets or question.given) and all(
            isinstance(event, Observation) for event in question.events
        )
        """Whether the answer is the probability of a sequence, which the pass takes as evidence."""
        if self.asks_for_likelihood:
            self.evidence, last = list(question.events), max(steps[v] for v in asked)
            asked = [p for v in asked if steps[v] == last for p in self.network.parents(v)]
        self._set = {each.variable for each in self.evidence if isinstance(each, Setting)}
        self._last_use = self._last_uses(asked)
        self.outcome = answer.answer(engine, question, exact=exact)
        self.steps = list(map(self._worked, range(min(steps), max(steps) + 1)))

    def _step_of(self, condition: Condition) -> float:
        """Return the step at which a condition comes in. An intervention holds from the start."""
        steps = [self.step_of[variable] for variable in variables_in([condition])]
        return -math.inf if isinstance(condition, Setting) else max(steps, default=-math.inf)

    def _parents(self, variable: int) -> Sequence[int]:
        """Return a variable's parents, of which an intervention leaves it none."""
        return () if variable in self._set else self.network.parents(variable)

    def _last_uses(self, asked: Sequence[int]) -> dict[int, float]:
        """Return the last step that needs each variable which matters to the question."""
        uses: dict[int, float] = dict.fromkeys(asked, math.inf)
        for condition in self.evidence:
            for variable in variables_in([condition]):
                uses[variable] = max(uses.get(variable, -math.inf), self._step_of(condition))
        waiting = list(uses)
        for child in waiting:
            for parent in self._parents(child):
                waiting += [] if parent in uses else [parent]
                uses[parent] = max(uses.get(parent, -math.inf), self.step_of[child])
        return uses

    def _worked(self, number: int) -> Step:
        given, domains = self.evidence, self.network.variables.domains
        before = [condition for condition in given if self._step_of(condition) < number]
        seen = [condition for condition in given if self._step_of(condition) == number]
        known = fixed_by([*before, *seen])
        uses = sorted(self._last_use.items())
        kept = [v for v, last in uses if self.step_of[v] <= number < last and v not in known]
        if (cells := math.prod(len(domains[variable]) for variable in kept)) > MAX_STATES:
            raise TooLarge(
                f"the belief at step {number} has {cells:,} entries, and a forward pass shows at "
                f"most {MAX_STATES}. For the beliefs alone, use track --method filter."
            )
        with self.engine.answering([*before, *seen]):
            prior = self.engine.sum_product(before, kept, exact=self.exact)
            joint = self.engine.sum_product([*before, *seen], kept, exact=self.exact)
            if not nonzero(joint).any():
                raise ZeroWeight
        total = prior.sum(tuple(range(1, len(prior.shape))), keepdims=True)
        states = list(itertools.product(*(domains[variable].names for variable in kept)))
        predicted, product = (plain(each / total).ravel().tolist() for each in (prior, joint))
        return Step(number, seen, kept, states, predicted, product)

    def title(self, step: Step) -> str:
        settings = (each for each in self.evidence if isinstance(each, Setting))
        own = [each for each in settings if self.step_of[each.variable] == step.number]
        seen = ", ".join(map(str, (*own, *step.seen)))
        return f"Step {step.number}: {seen or 'nothing is observed'}"

    def _belief(self, word: str, variables: Sequence[int]) -> Piece:
        return Piece("term", f"{word}({', '.join(map(self.network.shown, variables))})")

    def prediction(self, step: Step) -> Line:
        """Return the sum that carries the belief of the step before on to this one."""
        earlier = next(
            (each.variables for each in self.steps if each.number == step.number - 1), ()
        )
        needed = list(step.variables)
        for child in needed:
            if self.step_of[child] == step.number:
                needed += (parent for parent in self._parents(child) if parent not in needed)
        own = sorted(v for v in needed if self.step_of[v] == step.number and v not in self._set)
        summed = [self.network.shown(v) for v in (*earlier, *own) if v not in step.variables]
        return Line([
            self._belief("predicted" if step.seen else "belief", step.variables),
            Piece("sign", "="),
            *([Piece("sum", ", ".join(summed))] if summed else []),
            *(Piece("term", self._table_at(step, variable)) for variable in own),
            *([self._belief("belief", earlier)] if earlier else []),
        ])  # fmt: skip

    def _table_at(self, step: Step, variable: int) -> str:
        """Return the heading of a variable's table, with the states that earlier steps fixed."""
        network, parents = self.network, self.network.parents(variable)
        before = observed([each for each in self.evidence if self._step_of(each) < step.number])
        known = {v: network.variables.equation(v, s[0]) for v, s in before.items() if len(s) == 1}
        if known.keys().isdisjoint(parents):
            return network.meaning(network.cpds[variable])
        given = [known.get(parent, network.shown(parent)) for parent in parents]
        return heading_of(network.shown(variable), given)

    def update(self, step: Step) -> Line:
        """Return the product of the prediction and the likelihood, divided by its sum."""
        seen = set(variables_in(step.seen))
        parents = {parent for variable in seen for parent in self.network.parents(variable)}
        is_screened_off = parents <= seen.union(step.variables) and seen.isdisjoint(
            parent for variable in step.variables for parent in self.network.parents(variable)
        )
        given = [*map(self.network.shown, step.variables)]
        given += [] if is_screened_off else ["the evidence before"]
        return Line([
            self._belief("belief", step.variables),
            Piece("sign", "="),
            Piece("term", heading_of(", ".join(map(str, step.seen)), given)),
            self._belief("predicted", step.variables),
            Piece("sign", "/"),
            Piece("term", f"({figure(step.total)})" if self.exact else figure(step.total)),
        ])  # fmt: skip

    def without_belief(self, step: Step) -> str:
        """Return what there is to say of a step that leaves nothing unknown for later ones."""
        likelihood = f" Given the steps before, this has probability {figure(step.total)}."
        return f"Nothing unknown is passed on.{likelihood if step.seen else ''}"

    def _likelihood(self) -> Iterator[Block]:
        """Yield the probability of all the evidence, as the product of the steps' sums."""
        totals = [step.total for step in self.steps if step.seen]
        if len(totals) > 1 and all(isinstance(c, Observation | Setting) for c in self.evidence):
            product: Any = math.prod(totals)
            if product < sys.float_info.min and not self.exact:
                product = math.prod(map(Decimal, totals))
            yield "The sums multiply to the probability of the evidence:"
            yield f"{' × '.join(map(figure, totals))} = {figure(product)}"

    def blocks(self) -> Iterator[Block]:
        """Yield the working as a document."""
        yield Heading(f"The forward pass for {self.question.title}")
        yield "Each step predicts from the belief before it, multiplies by the likelihood of what"
        yield "is observed, and divides by the sum."
        for step in self.steps:
            yield Heading(self.title(step))
            if not step.variables:
                yield self.without_belief(step)
                continue
            yield self.prediction(step)
            if step.seen:
                yield self.update(step)
            keys = zip(step.variables, zip(*step.states, strict=True), strict=True)
            rows = [[self.network.shown(v), *map(quote_state, states)] for v, states in keys]
            rows += [[name, *map(figure, numbers)] for name, numbers in step.columns.items()]
            yield Grid(rows, len(step.variables))
        yield Heading("The answer")
        yield from self._likelihood()
        if not isinstance(self.outcome, Table):
            yield f"{self.question.title} = {figure(self.outcome.value)}"
            return
        states = zip(*itertools.product(*self.outcome.states), strict=True)
        keys = zip(self.question.targets, states, strict=True)
        rows = [[self.network.shown(v), *map(quote_state, own)] for v, own in keys]
        yield Grid([*rows, ["P", *map(figure, self.outcome.values.ravel().tolist())]], len(rows))

    def to_json(self) -> dict[str, Any]:
        steps = [
            {
                "step": step.number,
                "observed": list(map(str, step.seen)),
                "variables": [self.network.variables.names[v] for v in step.variables],
                "states": list(map(list, step.states)),
                "total": json_number(step.total),
            }
            | {name: list(map(json_number, numbers)) for name, numbers in step.columns.items()}
            for step in self.steps
        ]
        return {"query": str(self.question.title), "steps": steps, "answer": self.outcome.to_json()}
