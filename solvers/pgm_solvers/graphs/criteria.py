"""The graphical criteria for a causal effect: adjustment, the front door, and instruments."""

from collections.abc import Collection, Iterator, Sequence, Set
from typing import NamedTuple

from pgm_solvers.graphs.minimal_separators import minimal_separators
from pgm_solvers.graphs.separation import Dag, connected, find_active_path, reach


class Criterion(NamedTuple):
    """A set meets it if it has nothing `forbidden`, and d-separates cause from effect in `dag`."""

    treatments: Sequence[int]
    outcomes: Sequence[int]
    dag: Dag
    forbidden: Set[int]

    def minimal_sets(
        self, unseen: Set[int], given: Collection[int] = ()
    ) -> Iterator[tuple[int, ...]]:
        """Yield each set that meets it together with `given`, and has no member to spare."""
        barred = self.forbidden | unseen
        return minimal_separators(self.dag, self.treatments, self.outcomes, barred, given)


def mediators(dag: Dag, treatments: Collection[int], outcomes: Collection[int]) -> set[int]:
    """Return the nodes, outcomes too, on directed paths that leave the treatments for good."""
    cut = dag.without_arcs_into(treatments)
    on_paths = reach(cut.children, treatments).keys() & reach(cut.parents, outcomes).keys()
    return on_paths.difference(treatments)


def total_effect(dag: Dag, treatments: Sequence[int], outcomes: Sequence[int]) -> Criterion:
    """Return the adjustment criterion of Shpitser, VanderWeele and Robins (2010).

    Every set that gives the total effect in all models with this graph meets it, and no other set
    does. Its graph lacks the first arc of each causal path (van der Zander and others, 2019).
    """
    on_paths = mediators(dag, treatments, outcomes)
    first_arcs = ((t, child) for t in treatments for child in dag.children[t] if child in on_paths)
    below = reach(dag.without_arcs_into(treatments).children, on_paths)
    return Criterion(treatments, outcomes, dag.without(first_arcs), below.keys())


def direct_effect(dag: Dag, treatments: Sequence[int], outcomes: Sequence[int]) -> Criterion:
    """Return Pearl's single-door criterion (Causality, Theorem 5.3.1)."""
    direct = ((treatment, outcome) for treatment in treatments for outcome in outcomes)
    below = reach(dag.children, outcomes)
    return Criterion(treatments, outcomes, dag.without(direct), below.keys())


def back_door(dag: Dag, treatments: Sequence[int], outcomes: Sequence[int]) -> Criterion:
    """Return Pearl's back-door criterion (Causality, Definition 3.3.1)."""
    below = reach(dag.children, treatments)
    return Criterion(treatments, outcomes, dag.without_arcs_from(treatments), below.keys())


def front_door(
    dag: Dag, treatments: Sequence[int], outcomes: Sequence[int], unseen: Set[int]
) -> tuple[int, ...] | None:
    """Return a set that meets Pearl's front-door criterion (Definition 3.3.3), or None.

    The set lies across every causal path, no back door is open from the treatments to it, and the
    treatments block its own back doors to the outcomes. The largest such set is found by striking
    out what cannot be in any (Jeong, Tian and Bareinboim, 2022), and then smaller ones are tried.
    """

    def by_back_doors(members: Set[int]) -> Set[int]:
        return members & connected(dag.without_arcs_from(members), outcomes, treatments)

    def last_before_outcomes(members: Set[int]) -> Set[int]:
        return reach(dag.without_arcs_into(members).parents, outcomes).keys()

    largest = reach(dag.parents, outcomes).keys() - {*outcomes, *unseen, *dag.common_causes}
    largest -= connected(dag.without_arcs_from(treatments), treatments)
    while last_before_outcomes(largest).isdisjoint(treatments):
        if not (struck := by_back_doors(largest)):
            last = largest & last_before_outcomes(largest)
            on_paths = last & reach(dag.children, treatments).keys()
            found = next(each for each in (on_paths, last, largest) if not by_back_doors(each))
            return tuple(sorted(found))
        largest -= struck
    return None


def instruments(
    dag: Dag,
    treatments: Sequence[int],
    outcomes: Sequence[int],
    unseen: Set[int],
    given: Collection[int] = (),
) -> list[int]:
    """Return the nodes that go with the treatments, and reach the outcomes only by way of them.

    Each is d-connected to a treatment, and d-separated from the outcomes once the arcs into the
    treatments are removed (Pearl, Causality, Definition 7.4.1).
    """
    excluded = connected(dag.without_arcs_into(treatments), outcomes, given)
    excluded |= {*treatments, *given, *unseen, *dag.common_causes}
    return sorted(connected(dag, treatments, given) - excluded)


def can_be_set_instead(
    dag: Dag, seen: int, outcomes: Sequence[int], treatments: Sequence[int], given: Sequence[int]
) -> bool:
    """Say whether seeing a variable tells as much as setting it, by rule 2 of the do-calculus."""
    cut = dag.without_arcs_into(treatments).without_arcs_from([seen])
    others = [*treatments, *(variable for variable in given if variable != seen)]
    return find_active_path(cut, [seen], outcomes, others) is None
