"""Prepare a question: plan for its shape once, and then let its values vary.

The shape of a question is its task, the variables that are observed and those that have a
likelihood. Its values are the observed states and the likelihoods' numbers.
"""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pgm_solvers.exact.costs import checked_schedule
from pgm_solvers.exact.layout import Planner
from pgm_solvers.execution.drive import forecast
from pgm_solvers.execution.run import Job
from pgm_solvers.ir.arithmetic import Flags, Ints
from pgm_solvers.ir.factors import Cells, Evidence, Table
from pgm_solvers.ir.flat import Flat, states_within, with_last_tables
from pgm_solvers.planning.greedy import KEEP
from pgm_solvers.planning.order import CELLS_PER_STEP, find_order
from pgm_solvers.planning.plan import MAX, Stage, plan_elimination
from pgm_solvers.planning.schedule import DERIVATIVES, FORWARD, MARGINALS, TRACEABLE, Tape
from pgm_solvers.planning.simplify import ANY_STATE, reduced_scopes, simplify
from pgm_solvers.runtime.cache import bytes_in, capacity
from pgm_solvers.runtime.jit import tier
from pgm_solvers.runtime.limits import OverBudget, ZeroWeight, limits

if TYPE_CHECKING:
    from pgm_solvers.execution.repeat import Repeat, Repeater

_EXPECTED_RUNS = 50  # the search for a plan for any values is spread over this many runs
_PLANNING_CELLS, _PLANNING_CELLS_PER_TABLE = 200_000, 2000  # planning's cost, in cells of work
_HOPED_FOR_SAVING = 4  # a repeat may well do this many times less work than its tape
_NANOSECONDS_PER_CELL = 0.5
_BYTES_PER_TABLE = 32  # in the lists of a layout
_ASKED_ONCE = object()


class Task(NamedTuple):
    """A statement of what to do with the variables. Those not listed are summed out first."""

    purpose: int = FORWARD
    keep: tuple[int, ...] = ()
    stages: tuple[Stage, ...] = ()
    targets: tuple[int, ...] | None = None
    """The variables whose marginals are wanted, if those are not all of them."""

    @staticmethod
    def best_of(variables: tuple[int, ...]) -> "Task":
        """Return the task of tracing the best states of these, once the rest are summed out."""
        return Task(TRACEABLE, stages=(Stage(variables, MAX),))

    @property
    def staged(self) -> list[int]:
        """The variables that some stage lists."""
        return [variable for stage in self.stages for variable in stage.variables]


class Findings(NamedTuple):
    """The values of a question: a state for each observed variable, and some likelihoods."""

    observed: tuple[int, ...] = ()
    states: Sequence[int] = ()
    likelihoods: Sequence[Table] = ()
    """Tables of one variable each, which multiply the graph."""

    @staticmethod
    def of(
        sizes: Sequence[int], evidence: Evidence, likelihoods: Sequence[Table] = ()
    ) -> "Findings":
        """Return the evidence as findings. A choice of states is a likelihood of ones and zeros."""
        observed = tuple(variable for variable, states in evidence.items() if len(states) == 1)
        choices = [
            Table((variable,), Cells(np.bincount(states, minlength=sizes[variable]).astype(float)))
            for variable, states in evidence.items()
            if len(states) != 1
        ]
        return Findings(observed, [evidence[v][0] for v in observed], [*likelihoods, *choices])


class _Planned(NamedTuple):
    """A tape, with what it was planned for, and what planning it cost in cells of work."""

    tape: Tape
    key: tuple[bytes, float]  # the variables' sizes, and the budget of the search
    cost: float


class Prepared:
    """A question of one shape, which can be asked with any findings of that shape.

    At first each job is planned for its own values, which may rule out many states. Once it has
    been generalised, one plan serves all values, if that is the cheaper way. Threads may share it.
    """

    def __init__(self, planner: Planner, task: Task, findings: Findings) -> None:
        self.task, self.observed = task, findings.observed
        self.tier: str | None = None
        """The tier for which it has been generalised, if any."""
        self._weighted = [table.scope[0] for table in findings.likelihoods]
        needed = None
        if task.purpose != MARGINALS or task.targets is not None:
            named = (task.keep, task.staged, task.targets or (), self.observed, self._weighted)
            needed = set().union(*named)
        # Ties and draws depend on how the variables are numbered, so a traceback has them all.
        self.layout, self._used = planner.lay_out(
            planner.relevant(needed), findings.likelihoods, in_full=task.purpose == TRACEABLE
        )
        self._is_layout_shared = planner.keeps(self.layout)
        self._search_budget = planner.search_budget
        self._first_likelihoods = findings.likelihoods
        self._last: _Planned | None = None
        self._general: Job | None = None
        self.repeater: Repeater | None = None
        """What answers it in one compiled call, if anything does."""

    @property
    def nbytes(self) -> int:
        """The memory that it alone keeps in use."""
        tape = self._general.tape if self._general else self._last
        total = bytes_in(tape) + self._used.nbytes + int(self.layout.flat.first_state[-1])
        if not self._is_layout_shared:
            total += bytes_in(self.layout.flat) + _BYTES_PER_TABLE * len(self.layout.tables)
        return total + (self.repeater.nbytes if self.repeater else 0)

    def repeat(self, findings: Findings) -> "Repeat | None":
        """Answer in one compiled call, or return None if these values need a job."""
        if self.repeater is None:
            return None
        return self.repeater.run(self._states(findings), findings.likelihoods)

    def allowed_states(self, variable: int) -> Ints:
        """Return the states of an unobserved variable that a repeat runs over."""
        assert self._general is not None
        return self._general.states(variable)

    def _states(self, findings: Findings) -> Ints:
        """Return the observed states, in the order of this question's own variables."""
        if findings.observed == self.observed:
            return np.array(findings.states, np.int64)
        state_of = dict(zip(findings.observed, findings.states, strict=True))
        return np.array([state_of[variable] for variable in self.observed], np.int64)

    def job(self, findings: Findings) -> Job:
        """Return a job for these values. Raise ZeroWeight if they are plainly impossible."""
        flat, tables = self._tables(findings.likelihoods)
        states = self._states(findings)
        if (general := self._general) is not None:
            allowed = general.allowed.copy()
            for variable, state in zip(self.observed, states.tolist(), strict=True):
                first, last = flat.first_state[variable : variable + 2].tolist()
                allowed[first:last] = False
                allowed[first + state] = True
            return Job(general.tape, flat, tables, self._used, allowed)
        allowed, sizes = self._simplify(flat, states)
        key, last = (sizes.tobytes(), min(self._search_budget, limits.get().work)), self._last
        if last is None or last.key != key:
            self._last = last = self._plan(sizes, key[1], runs=1)
        return Job(last.tape, flat, tables, self._used, allowed)

    def generalise(self, findings: Findings) -> None:
        """Plan for any values, and keep that plan if it beats planning afresh for such values.

        A traceback is always planned for its values, so that ties fall the same way whatever was
        asked before.
        """
        self.tier, example = None, self.job(findings)
        assert self._last is not None
        if self.task.purpose != TRACEABLE and self.nbytes <= capacity():
            to_beat = self._last.cost + example.tape.total
            general = self._plan_for_any_values(example.tape, to_beat)
            if general and general.tape.total <= to_beat * _HOPED_FOR_SAVING:
                repeater, cost = self._make_repeater(general), general.tape.total
                if repeater:
                    cost = repeater.program.nanoseconds / _NANOSECONDS_PER_CELL
                if cost <= to_beat:
                    self._general, self.repeater, self._last = general, repeater, None
        self.tier = tier.name

    def _plan_for_any_values(self, example: Tape, to_beat: float) -> Job | None:
        """Return a job in which the findings rule out nothing, or None if that is far too large."""
        sizes = self.layout.graph.sizes
        flat, tables = self._tables([Table((v,), Cells(np.ones(sizes[v]))) for v in self._weighted])
        allowed, counts = self._simplify(flat, np.full(len(self.observed), ANY_STATE))
        budget = min(to_beat, self._search_budget, limits.get().work)
        try:
            # A long search is itself slow in plain Python, so it is left for the compiled tier.
            tape = self._plan(counts, budget, _EXPECTED_RUNS if tier.compiled else 1).tape
        except OverBudget:
            return None
        if forecast(tape) > max(limits.get().memory, forecast(example)):  # It would need slices.
            return None
        # A state that zeros rule out may still be observed, and then the weight comes to 0.
        for variable in self.observed:
            allowed[flat.first_state[variable] : flat.first_state[variable + 1]] = True
        return Job(tape, flat, tables, self._used, allowed)

    def _make_repeater(self, job: Job) -> "Repeater | None":
        """Return a repeater for the job, where one fits in half of the cache."""
        has_fixed_places = set(self.observed).isdisjoint([*self.task.keep, *self._weighted])
        is_plain = self.task.purpose in (FORWARD, MARGINALS) and job.fits_scaled_floats
        if not (tier.compiled and is_plain and has_fixed_places):
            return None
        from pgm_solvers.execution.repeat import Repeater
        from pgm_solvers.execution.specialise import specialise

        targets: Sequence[int] = ()
        if self.task.purpose == MARGINALS:
            targets = self.task.targets or range(len(self.layout.graph.sizes))
        program = specialise(job, self.observed, len(self._weighted), targets, capacity() // 2)
        return Repeater(program) if program else None

    def _tables(self, likelihoods: Sequence[Table]) -> tuple[Flat, Sequence[Table]]:
        """Return the layout's tables, flat and as they are, with these likelihoods for its own."""
        flat, tables = self.layout.flat, self.layout.tables
        if not likelihoods or likelihoods is self._first_likelihoods:
            return flat, tables
        return with_last_tables(flat, likelihoods), [*tables[: -len(likelihoods)], *likelihoods]

    def _simplify(self, flat: Flat, states: Ints) -> tuple[Flags, Ints]:
        """Return the states that the evidence and the zeros allow, and each variable's count."""
        tier.expect(2e-5 * len(self._used))
        observed = np.array(self.observed, np.int64)
        allowed = np.ones(flat.first_state[-1], np.bool_)
        # An entry that is 0 has a derivative too, so then the zeros must rule out nothing.
        tables = self._used[:0] if self.task.purpose == DERIVATIVES else self._used
        is_possible, sizes = simplify(flat, tables, allowed, observed, states)
        if not is_possible:
            raise ZeroWeight
        return allowed, sizes

    def _plan(self, sizes: Ints, search_budget: float, runs: int) -> _Planned:
        """Search for an order that suits this many runs, and make a tape of it."""
        task = self.task
        tier.expect(6e-5 * len(self._used))
        keep = np.array([v for v in task.keep if sizes[v] > 1], np.int64)
        staging = self.layout.staging(task.stages)
        stages = staging.stages
        stages[keep] = KEEP
        scopes = reduced_scopes(self.layout.flat, self._used, sizes)
        passes = 1 if task.purpose in (FORWARD, TRACEABLE) else 2
        search = find_order(sizes, scopes, stages, search_budget=search_budget, runs=runs * passes)
        plan = plan_elimination(sizes, scopes, staging, search.order, keep)
        cost = _PLANNING_CELLS + _PLANNING_CELLS_PER_TABLE * len(self._used)
        cost += search.steps * CELLS_PER_STEP
        tape = checked_schedule(plan, task.purpose)
        return _Planned(tape, (sizes.tobytes(), search_budget), cost)


def prepare(planner: Planner, task: Task, findings: Findings) -> Prepared:
    """Return the question of this shape, from the planner's cache if it is there.

    Most questions are asked only once, so the first time the cache notes nothing but that. The
    second time, the question is generalised and kept.
    """
    key = _shape(planner, task, findings)
    known = planner.cache.get(key)
    if isinstance(known, Prepared) and known.tier == tier.name:
        return known
    question = Prepared(planner, task, findings)
    key_bytes = 64 * (len(findings.observed) + len(findings.likelihoods) + len(task.staged))
    if known is not None:
        question.generalise(findings)
        if planner.cache.put(key, question, key_bytes + question.nbytes):
            return question
    planner.cache.put(key, _ASKED_ONCE, key_bytes)
    return question


def prepared_already(planner: Planner, task: Task, findings: Findings) -> Prepared | None:
    """Return the question of this shape if it is in the planner's cache, and otherwise None."""
    known = planner.cache.get(_shape(planner, task, findings))
    return known if isinstance(known, Prepared) else None


def _shape(planner: Planner, task: Task, findings: Findings) -> Hashable:
    weighted = tuple([table.scope for table in findings.likelihoods])
    return planner.variant, task, frozenset(findings.observed), weighted


def job_for(planner: Planner, task: Task, evidence: Evidence) -> Job:
    """Return a job for the task. Raise ZeroWeight if the evidence is plainly impossible."""
    findings = Findings.of(planner.graph.sizes, evidence)
    return prepare(planner, task, findings).job(findings)


def simplified(planner: Planner, evidence: Evidence) -> tuple[Ints, Flags]:
    """Return the relevant tables of the whole layout, and the states that are not ruled out.

    Raise ZeroWeight if the evidence is plainly impossible.
    """
    layout, used = planner.lay_out(planner.relevant(evidence), in_full=True)
    return used, narrowed(layout.flat, used, evidence)[0]


def narrowed(flat: Flat, tables: Ints, evidence: Evidence) -> tuple[Flags, Ints]:
    """Return the states that the evidence and these tables' zeros leave, and each variable's count.

    Raise ZeroWeight if they leave nothing.
    """
    if not all(evidence.values()):
        raise ZeroWeight
    allowed, nothing = states_within(flat, evidence), tables[:0]
    is_possible, sizes = simplify(flat, tables, allowed, nothing, nothing)
    if not is_possible:
        raise ZeroWeight
    return allowed, sizes
