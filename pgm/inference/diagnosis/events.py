"""The event of a query as one more variable, so that a pass can weigh it and its opposite."""

from collections.abc import Callable, Sequence

from pgm.inference.answer import Question
from pgm.inference.conditions import Condition, Observation, Setting, Weighting, observed
from pgm.inference.engine import Engine
from pgm.language.queries import ProbabilityQuery, is_calculation, mentions_worlds, read_query
from pgm.networks.network import Network
from pgm.text.errors import Error
from pgm_solvers.exact.layout import Planner
from pgm_solvers.exact.prepare import Findings
from pgm_solvers.ir.arithmetic import Weights
from pgm_solvers.ir.factors import FactorGraph, Gate, Tally, Term
from pgm_solvers.ir.terms import is_in, scope_of


def one_probability(network: Network, text: str, given: Sequence[Condition], task: str) -> Question:
    """Read a query that must be one probability. A Boolean on its own is taken to be true."""
    query = None if not isinstance(text, str) or is_calculation(text) else read_query(text)
    if not isinstance(query, ProbabilityQuery) or mentions_worlds(text):
        mend = " With --vary it takes any number." if task == "sensitivity" else ""
        raise Error(
            f"{task} takes one probability, such as P(Ill=T | Test=T), with no arithmetic and no "
            f"counterfactual.{mend}"
        )
    asked = Question.of(network, query, given)

    def as_true(variable: int) -> Observation:
        names = network.variables
        if (true := names.domains[variable].true) is None:
            message = f"{task} is about one number, so {names.shown(variable)} needs a state"
            raise Error(f"{message}, as in {names.equation(variable, 0)}.")
        return Observation(names, variable, (true,))

    # A lone do(X), or a lone decision, is among the conditions too.
    set_to = {each.variable for each in asked.given if isinstance(each, Setting) and each.ranges}
    evidence: list[Condition] = [as_true(v) for v in asked.conditions if v not in set_to]
    for each in asked.given:
        if isinstance(each, Setting) and each.ranges:
            each = each._replace(value=as_true(each.variable).states[0])
        evidence.append(each)
    return Question(network, events=[*map(as_true, asked.targets), *asked.events], given=evidence)


class Event:
    """The event of a question, as a Boolean that is added to the graph. Its state 0 is true."""

    def __init__(
        self,
        engine: Engine,
        question: Question,
        rewritten: Callable[[FactorGraph], FactorGraph] | None = None,
    ) -> None:
        """Take the events. The graph may be `rewritten` before the Boolean is added."""
        if engine.network.graph.projected:
            raise Error("this needs a model with no hidden variables, and this one is projected.")
        self._engine, self._rewritten = engine, rewritten
        tests = tuple(self._test(event) for event in question.events)
        self._holds = Tally(tests, len(tests))

    def _test(self, event: Condition) -> Term:
        if isinstance(event, Observation):
            return is_in(event.variable, len(event.names.domains[event.variable]), event.states)
        assert isinstance(event, Weighting)
        assert isinstance(event.factor, Gate)
        return event.factor.parts[0]

    def pose(self, given: Sequence[Condition]) -> tuple[Planner, Findings, int]:
        """Do as `Engine.pose` does, and give the number of the event's variable too."""
        engine, changes = self._engine, [c for c in given if not isinstance(c, Observation)]
        if self._rewritten:
            graph = self._rewritten(engine.graph(changes, engine.network.graph))
        else:
            graph = engine.graph(changes)
        event = len(graph.sizes)
        gate = Gate((*scope_of([self._holds]), event), (self._holds,), (1, 0), event)
        graph = FactorGraph((*graph.sizes, 2), (*graph.factors, gate))
        variant = (gate, self._rewritten, *(change.key for change in changes))
        planner = Planner(graph, cache=engine.cache, variant=variant)
        return planner, Findings.of(graph.sizes, observed(given)), event

    def weights(self, given: Sequence[Condition], *, exact: bool) -> Weights:
        """Return the weight of the evidence with the event, and that without it."""
        planner, findings, event = self.pose(given)
        return self._engine.routes.sum_product(planner, findings, (event,), exact=exact)[0]
