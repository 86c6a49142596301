"""Decide whether an effect follows from the observed distribution: the ID and IDC algorithms.

They are those of Shpitser and Pearl (2006a, 2006b), who proved that they fail only where two models
can agree on the data and differ on the effect. The recursion is arranged as in Tian and Pearl
(2002). There Q[S] is the distribution of a set S when all other observed variables are set.
"""

from collections.abc import Iterator, Sequence, Set
from functools import cache
from itertools import groupby
from typing import NamedTuple

from pgm_solvers.graphs.criteria import can_be_set_instead
from pgm_solvers.graphs.formulas import (
    Factor,
    Formula,
    cancelled,
    conditional,
    free_in,
    probability,
    size_of,
    summed,
)
from pgm_solvers.graphs.projection import Projection
from pgm_solvers.graphs.separation import Dag
from pgm_solvers.runtime.limits import check_time


class Query(NamedTuple):
    """The query P(outcomes | do(treatments), given), for all states of its variables."""

    outcomes: Sequence[int]
    treatments: Sequence[int]
    given: Sequence[int] = ()

    @property
    def variables(self) -> tuple[int, ...]:
        return (*self.outcomes, *self.treatments, *self.given)


class Hedge(NamedTuple):
    """The proof that an effect is not identifiable.

    All of `whole` is one district, and leads by arcs within it to `part`, which is needed on its
    own. But `whole` has a treatment and `part` has none. The two paths lead from that treatment to
    the same member of the part, one by arcs and the other by shared causes.
    """

    part: frozenset[int]
    whole: frozenset[int]
    directed: tuple[int, ...]
    confounded: tuple[int, ...]


class _Step(NamedTuple):
    """A step from Q of one district to that of a smaller: sum down to `ancestors`, then divide."""

    ancestors: Set[int]
    district: Set[int]


class Identification:
    """The verdict on a query. If there is no `hedge`, its `formula` can be asked for."""

    def __init__(self, dag: Dag, unseen: Set[int], query: Query) -> None:
        self.query = query
        self._treatments, self._given = _with_seen_as_set(dag, query)
        self._targets = [*query.outcomes, *self._given]
        self._graph = graph = Projection(dag, unseen, self._targets)
        everything = graph.rank.keys()
        self._needed = graph.ancestors(self._targets, everything - set(self._treatments)).keys()
        self._wholes = {v: whole for whole in graph.districts(everything) for v in whole}
        self._steps: dict[frozenset[int], list[_Step]] = {}
        self.hedge: Hedge | None = None
        for part in graph.districts(self._needed):
            if hedge := self._narrow_to(part):
                self.hedge = hedge
                break

    def _narrow_to(self, part: frozenset[int]) -> Hedge | None:
        """Find the steps from the part's whole district to the part itself, or else a hedge."""
        check_time()
        steps = self._steps[part] = []
        whole: Set[int] = self._wholes[min(part)]
        while len(whole) > len(part):
            onward = self._graph.ancestors(sorted(part), whole)
            if len(onward) == len(whole):
                treatment = next(variable for variable in onward if variable in self._treatments)
                directed = _path(onward, treatment)
                confounded = _path(self._graph.district(directed[-1:], whole), treatment)
                return Hedge(part, frozenset(whole), directed, confounded)
            whole = self._graph.district(part, onward).keys()
            steps.append(_Step(onward.keys(), whole))
        return None

    def formula(self) -> Formula:
        """Return the effect as a formula in the observed distribution, or raise `TooLong`."""
        assert self.hedge is None
        of_whole = cache(self._observed_q)
        factors: list[Factor] = []
        for part, steps in self._steps.items():
            check_time()
            whole: Set[int] = self._wholes[min(part)]
            q = of_whole(whole)
            for ancestors, district in steps:
                q = self._q_of_district(summed(q, whole - ancestors), ancestors, district)
                whole = district
            factors += q
        size_of(factors)
        joint = summed(cancelled(tuple(factors)), self._needed - set(self._targets))
        formula = conditional(joint, self.query.outcomes) if self._given else joint
        # Any other variable that is left gives the same value in every state, so take the mean.
        idle = free_in(formula).difference(self.query.variables)
        return summed(formula + probability(idle), idle) if idle else formula

    def _observed_q(self, district: frozenset[int]) -> Formula:
        """Return Q of a district of the whole graph (Tian and Pearl, 2002, Corollary 1).

        Of all that comes before it, a variable depends only on its district so far, and on that
        district's parents.
        """
        graph, earlier, factors = self._graph, set[int](), list[Factor]()
        for variable in graph.in_order(district):
            joined = graph.district([variable], earlier).keys()
            given = set(joined).union(*(graph.parents[member] for member in joined))
            factors += probability([variable], given - {variable})
            earlier.add(variable)
            if len(given) * len(factors) > 1000:  # Only then can it be growing too long.
                size_of(factors)
        return tuple(factors)

    def _q_of_district(self, q: Formula, variables: Set[int], district: Set[int]) -> Formula:
        """Return Q of a district of some variables, from their own Q (Tian, 2002, Lemma 11).

        It is the product of each member's distribution given all the variables before it.
        """
        if len(district) == len(variables):
            return q
        factors: list[Factor] = []
        for run, is_member in self._runs_backwards(variables, district):
            if is_member:
                factors += conditional(q, run)
            q = summed(q, run)
        return tuple(factors)

    def _runs_backwards(
        self, variables: Set[int], district: Set[int]
    ) -> Iterator[tuple[list[int], bool]]:
        """Yield the variables, children first, in runs that are in the district or outside it."""
        backwards = reversed(self._graph.in_order(variables))
        for is_member, run in groupby(backwards, district.__contains__):
            yield list(run), is_member


def _with_seen_as_set(dag: Dag, query: Query) -> tuple[list[int], list[int]]:
    """Return the treatments and the given, once all of those that can be treatments are (IDC).

    The order in which they are tried makes no difference (Shpitser and Pearl, 2006b, Theorem 6).
    """
    treatments, given = list(query.treatments), list(query.given)
    for seen in query.given:
        if can_be_set_instead(dag, seen, query.outcomes, treatments, given):
            given.remove(seen)
            treatments.append(seen)
    return treatments, given


def _path(onward: dict[int, int], start: int) -> tuple[int, ...]:
    """Follow the next steps from the start, as far as a variable that is its own."""
    path = [start]
    while onward[path[-1]] != path[-1]:
        path.append(onward[path[-1]])
    return tuple(path)
