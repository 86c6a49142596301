"""A network with its prepared questions, and the solvers' refusals put in the user's terms."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from pgm.inference.conditions import (
    Condition,
    Observation,
    Observations,
    Setting,
    Weighting,
    observed,
)
from pgm.inference.routes import Routes
from pgm.language.names import quote_state
from pgm.networks.network import Network, require_no_bidirected
from pgm.networks.transforms import Value, do
from pgm.results.display import show_bytes, show_count
from pgm.text.errors import (
    Error,
    ImpossibleEvidence,
    TimedOut,
    TooLarge,
    Undecided,
    listing,
    plural,
    warn,
)
from pgm_solvers.exact.layout import Planner
from pgm_solvers.exact.prepare import Findings
from pgm_solvers.ir.arithmetic import Weights, nonzero
from pgm_solvers.ir.factors import Clause, FactorGraph, Table
from pgm_solvers.runtime.cache import Cache
from pgm_solvers.runtime.limits import (
    CounterFailed,
    MissingTable,
    OutOfRange,
    OutOfTime,
    OverBudget,
    TooMany,
    ZeroWeight,
    limits,
)

TIMED_OUT = "stopped: the time limit passed before there was an answer."


class Engine:
    """A network with the cache of its prepared questions."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.cache = Cache()
        self.routes = Routes(network)
        """The solvers of the exact questions, which count where a formula is too wide."""

    @cached_property
    def _planner(self) -> Planner:
        """The planner for the model itself, with no factor added or replaced."""
        graph = self.network.graph_as_written
        if Clause in map(type, graph.factors):
            from pgm_solvers.counting.simplify_cnf import tightened

            graph = tightened(graph)
        return Planner(graph, cache=self.cache)

    def graph(self, given: Sequence[Condition], base: FactorGraph | None = None) -> FactorGraph:
        """Return the model's graph, cut by the interventions, with the evidence's factors added.

        Each formula and each likelihood adds a factor. Observations of single variables leave the
        graph as it is.
        """
        graph = base or self.network.graph_as_written
        set_to: dict[int, Setting] = {}
        for setting in (c for c in given if isinstance(c, Setting)):
            if set_to.setdefault(setting.variable, setting) != setting:
                raise Error(f"{set_to[setting.variable]} and {setting} contradict each other.")
        if set_to:
            graph = self._cut({v: setting.value for v, setting in set_to.items()})
        added = (c.factor for c in given if isinstance(c, Weighting))
        return graph._replace(factors=(*graph.factors, *added))

    def _cut(self, settings: dict[int, Value]) -> FactorGraph:
        """Return the graph under some interventions. It is cached, as they are often repeated."""
        key = ("do", frozenset(settings.items()))
        graph: FactorGraph | None = self.cache.get(key)
        if graph is None:
            graph = do(self.network, settings).graph
            cells = sum(graph.sizes[variable] for variable in settings)
            self.cache.put(key, graph, 8 * len(graph.factors) + 16 * cells)
        return graph

    def planner(self, given: Sequence[Condition]) -> Planner:
        """Return a planner for the graph as `given` changes it. They all share one cache."""
        changes, plain = [c for c in given if not isinstance(c, Observation)], self._planner
        if not changes:
            return plain
        variant = tuple(change.key for change in changes)
        return Planner(self.graph(changes, plain.graph), cache=self.cache, variant=variant)

    def pose(self, given: Sequence[Condition]) -> tuple[Planner, Findings]:
        """Split the evidence into what changes the graph, and the values that may vary freely."""
        if isinstance(given, Observations):
            return self._planner, Findings(given.variables, given.states)
        likelihoods, others = [], []
        for condition in given:
            if isinstance(condition, Weighting) and isinstance(condition.factor, Table):
                likelihoods.append(condition.factor)
            else:
                others.append(condition)
        findings = Findings.of(self.network.graph.sizes, observed(given), likelihoods)
        return self.planner(others), findings

    def sum_product(
        self, given: Sequence[Condition], keep: Sequence[int] = (), *, exact: bool
    ) -> Weights:
        """Return the unnormalised P(keep, given), with every other variable summed out."""
        return self.routes.sum_product(*self.pose(given), tuple(keep), exact=exact)

    def partition(self, given: Sequence[Condition], *, exact: bool) -> Weights:
        """Return Z of the model, under the interventions but none of the other evidence."""
        return self.sum_product([c for c in given if isinstance(c, Setting)], exact=exact)

    def warn_of_rounding(self, *, exact: bool) -> None:
        """Warn if an exact answer is wanted of a model whose own numbers are not exact."""
        if exact and self.network.is_rounded:
            warn(
                "the model's numbers are rounded to about 16 digits, since some of them, such as "
                "exp(1), are no fractions. The answer is exact only for the rounded numbers."
            )

    def warn_of_guesswork(self, given: Sequence[Condition], about: Iterable[int] | None) -> None:
        """Warn if an effect on some variables, or on all, rests on what EM could only guess."""
        if self.network.inferred and any(isinstance(each, Setting) for each in given):
            from pgm.inference.causes.guesswork import warn_unless_identified

            warn_unless_identified(self.network, given, about)

    def answering(self, given: Sequence[Condition] = (), *, signed: bool = False) -> "_Answering":
        """Return a context that turns the solvers' exceptions into errors that name things.

        A model with negative weights is refused, unless `signed` says that the task allows them.
        """
        if self.network.is_signed and not signed:
            raise Error("this model has negative weights, so it allows only count and sat.")
        if self.network.bidirected:
            fault = "this model is only a graph, and has no probabilities of its own"
            require_no_bidirected(self.network, fault, "Take an effect from data with `effect`")
        return _Answering(self, given)

    def refusals(self) -> "_Answering":
        """Return the same context for work on the graph alone, which any model allows."""
        return _Answering(self, ())

    def error_for(self, refusal: BaseException, given: Sequence[Condition]) -> Error | None:
        """Return one of the solvers' exceptions in the user's terms, or None for any other."""
        match refusal:
            case ZeroWeight():
                return self._impossible(given)
            case MissingTable(scope=scope, child=None):
                return _needs_factor(self.network, scope)
            case MissingTable(child=int(variable)) if variable in self.network.decisions:
                return undecided(self.network, variable)
            case MissingTable(child=int(variable)):
                heading = self.network.heading(variable)
                mend = "" if variable in self.network.utilities else ", or learn them"
                if mend and self.network.utilities:
                    mend += f". If it is a choice, write: decision {self.network.shown(variable)}"
                return Error(f"this needs {heading}, which has no numbers yet. Give them{mend}.")
            case TooMany(memory=memory):
                return TooLarge(
                    f"so many of the best need about {show_bytes(memory)}; the memory budget is "
                    f"{show_bytes(limits.get().memory)}. Ask for fewer, or raise it with --memory."
                )
            case OverBudget():
                return too_large(refusal)
            case OutOfRange():
                return Error(
                    "estimates need a model with no hidden variables, such as a projected formula "
                    "has, and with numbers between 1e-300 and 1e300. On a model this wide, so do "
                    "bounds and the search for the best assignment. Exact answers and count have "
                    "no such need."
                )
            case OutOfTime():
                return TimedOut(TIMED_OUT)
            case CounterFailed():
                return TooLarge(f"this is too wide to count by elimination, and {refusal}.")
        return None

    def _impossible(self, given: Sequence[Condition]) -> ImpossibleEvidence:
        """Return the error for evidence of probability 0, naming a minimal part that clashes."""
        settings: list[Condition] = [c for c in given if isinstance(c, Setting)]

        def impossible(some: list[Condition]) -> bool:
            try:
                if self.network.is_formula:  # One solution is far easier to find than all of them.
                    from pgm_solvers.counting.sat import satisfy

                    return satisfy(self.graph(settings + some), observed(some)).states is None
                return not nonzero(self.sum_product(settings + some, exact=False)).any()
            except (OverBudget, MissingTable):
                # Nothing is proven, so the clash keeps what is in doubt.
                return False

        if impossible([]):
            return ImpossibleEvidence(
                "the model gives every assignment weight 0: nothing satisfies it."
            )
        candidates: list[Condition] = [c for c in given if not isinstance(c, Setting)]
        clash = [str(c) for c in _minimal_clash([], candidates, impossible)]
        verb = "cannot hold" if len(clash) == 1 else "cannot hold together"
        assumed = [*map(str, settings), *["the best policy"] * self.network.follows_policy]
        under = f" under {listing(assumed)}" if assumed else ""
        return ImpossibleEvidence(f"impossible evidence: {listing(clash)} {verb}{under}.", clash)


class _Answering:
    """The context of `Engine.answering`. As a generator it would slow the smallest questions."""

    __slots__ = ("_engine", "_given")

    def __init__(self, engine: Engine, given: Sequence[Condition]) -> None:
        self._engine, self._given = engine, given

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, raised: BaseException | None, __: object) -> None:
        if raised is not None and (error := self._engine.error_for(raised, self._given)):
            raise error from None


def undecided(network: Network, decision: int) -> Undecided:
    """Return the error for a question that cannot be answered until a decision has been taken."""
    return Undecided(
        f"this depends on the decision {network.shown(decision)}, which has no table. Set it, as "
        f"in {network.variables.equation(decision, 0)}; in data, give it a column with no gaps."
    )


def _needs_factor(network: Network, scope: tuple[int, ...]) -> Error:
    """Return the error for a factor that has no numbers, with a statement that would give them."""
    heading, domains = network.meaning(Table(scope, None)), network.variables.domains
    labels = ", ".join(quote_state(domains[variable].names[0]) for variable in scope)
    others = len(network.unknown_factors) - 1
    more = f" The same goes for {plural(others, 'other factor')}." if others else ""
    return Error(
        f"this needs {heading}, which has no numbers yet. "
        f"Give them, as in {heading} = {labels}: 2  else: 1.{more}"
    )


def too_large(plan: OverBudget) -> TooLarge:
    """Return the error for a plan that is over the memory budget, with what the user can do."""
    cells, memory = show_count(plan.cells), show_bytes(plan.memory)
    if plan.at_least:
        needs = f"more than {cells} cells, and more than {memory}"
    else:
        needs = f"{cells} cells, and about {memory}"
    sliced = ""
    if plan.seconds > 60:
        time = duration(plan.seconds)
        sliced = f" In slices it would take over {time}; --timeout can allow that."
    return TooLarge(
        f"this needs a table of {needs} in all; the memory budget is "
        f"{show_bytes(limits.get().memory)}.{sliced} Ask about fewer variables, or raise the "
        "budget with --memory. On a model of any width, ask and marginals can estimate, with "
        "--method bp, or with --method rejection, likelihood or gibbs; bounds gives certain bounds "
        "on Z; and mpe --best-effort searches for the best assignment."
    )


def duration(seconds: float) -> str:
    """Return a time in words, in the largest unit of which it has at least two."""
    for unit, length in (("years", 365 * 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return plural(math.ceil(seconds), "second")


def _minimal_clash(
    kept: list[Condition],
    candidates: list[Condition],
    impossible: Callable[[list[Condition]], bool],
) -> list[Condition]:
    """Return a minimal part of `candidates` that is impossible together with `kept`.

    `kept` alone must be possible. The search halves the candidates as QuickXplain does (Junker,
    2004), which takes about log n tests for each member of the clash.
    """
    if len(candidates) <= 1:
        return candidates
    first, second = candidates[: len(candidates) // 2], candidates[len(candidates) // 2 :]
    if impossible(kept + first):
        return _minimal_clash(kept, first, impossible)
    second = _minimal_clash(kept + first, second, impossible)
    if impossible(kept + second):
        return second
    return _minimal_clash(kept + second, first, impossible) + second
