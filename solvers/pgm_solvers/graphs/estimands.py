"""Choose among the formulas for an effect: one that has a name, or else a short one."""

from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from itertools import islice
from typing import Literal, NamedTuple

from pgm_solvers.graphs import criteria
from pgm_solvers.graphs.formulas import Formula, Sum, TooLong, named_in, probability, size_of
from pgm_solvers.graphs.identification import Hedge, Identification, Query
from pgm_solvers.graphs.separation import Dag, reach

Method = Literal["no effect", "no confounding", "back door", "front door", "do-calculus"]

_FEW_ANCESTORS = 60
"""With no more ancestors than this, it costs little to search for a shorter formula."""
_SETS_TO_COMPARE = 50


class Derivation(NamedTuple):
    """A formula for an effect, with the adjustment set or the mediators that its method uses.

    The formula is None if it is too long to write.
    """

    method: Method
    formula: Formula | None
    through: Sequence[int] = ()


def derivations(dag: Dag, unseen: Set[int], query: Query) -> Iterator[Derivation | Hedge]:
    """Yield formulas for the effect, the plainest first; or else the one hedge that rules all out.

    They have the same value if every case is possible, but data may lack the cases for some.
    """
    outcomes, treatments, given = query
    ancestors = reach(dag.without_arcs_into(treatments).parents, [*outcomes, *given])
    if not (treatments := [treatment for treatment in treatments if treatment in ancestors]):
        yield Derivation("no effect", probability(outcomes, given))
        return
    query = Query(outcomes, treatments, given)
    is_small = len(reach(dag.parents, query.variables)) <= _FEW_ANCESTORS
    for adjusted in _back_door_sets(dag, unseen, query, is_small=is_small):
        method: Method = "back door" if adjusted else "no confounding"
        yield Derivation(method, _back_door_formula(query, adjusted), adjusted)
    general = Identification(dag, unseen, query)
    if general.hedge:
        yield general.hedge
        return
    if not given and (mediators := criteria.front_door(dag, treatments, outcomes, unseen)):
        yield Derivation("front door", _front_door_formula(query, mediators), mediators)
    formula = None
    with suppress(TooLong):
        formula = general.formula()
        formula = _shortest(dag, unseen, query, formula) if is_small else formula
    yield Derivation("do-calculus", formula)


def _back_door_sets(
    dag: Dag, unseen: Set[int], query: Query, *, is_small: bool
) -> list[tuple[int, ...]]:
    """Return some minimal back-door sets, the smallest first. One is the nearest to each end."""
    outcomes, treatments, given = query
    criterion = criteria.back_door(dag, treatments, outcomes)
    if not criterion.forbidden.isdisjoint(given):
        return []
    found = set(islice(criterion.minimal_sets(unseen, given), _SETS_TO_COMPARE if is_small else 1))
    if found:
        from_other_end = criterion._replace(treatments=outcomes, outcomes=treatments)
        found.add(next(from_other_end.minimal_sets(unseen, given)))
    return sorted(found, key=lambda members: (len(members), members))


def _back_door_formula(query: Query, adjusted: Sequence[int]) -> Formula:
    """Return Σ_z P(y | x, z) P(z), with what is given after both bars."""
    outcomes, treatments, given = query
    term = probability(outcomes, [*treatments, *given, *adjusted]) + probability(adjusted, given)
    return (Sum(frozenset(adjusted), term),) if adjusted else term


def _front_door_formula(query: Query, mediators: Sequence[int]) -> Formula:
    """Return Σ_m P(m | x) Σ_x′ P(y | x′, m) P(x′)."""
    outcomes, treatments, _ = query
    onward = _back_door_formula(Query(outcomes, mediators), treatments)
    return (Sum(frozenset(mediators), probability(mediators, treatments) + onward),)


def _shortest(dag: Dag, unseen: Set[int], query: Query, formula: Formula) -> Formula:
    """Leave out each variable without which the effect has a formula that is no longer.

    To pretend that a variable is unseen is the pruning of Tikka and Karvanen (2018).
    """
    for variable in sorted(named_in(formula).difference(query.variables)):
        without = Identification(dag, unseen | {variable}, query)
        with suppress(TooLong):
            if not without.hedge and size_of(other := without.formula()) <= size_of(formula):
                formula, unseen = other, unseen | {variable}
    return formula
