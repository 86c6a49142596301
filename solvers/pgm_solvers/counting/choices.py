"""Merge literals that exclude each other into one variable with a state for each.

A choice of one among k then costs a table k + 1 states, and not 2**k.
"""

import math
from collections import defaultdict
from fractions import Fraction

import numpy as np

from pgm_solvers.counting.cnf import Cnf
from pgm_solvers.ir.factors import AnyFactor, Cells, Clause, FactorGraph, Table, Tally
from pgm_solvers.ir.terms import constraint, is_in


def exclusive_groups(formula: Cnf) -> list[list[int]]:
    """Return greedy cliques of three or more literals, no two of which can both hold."""
    excludes: defaultdict[int, set[int]] = defaultdict(set)
    for clause in formula.clauses:
        if len(clause) == 2 and formula.hidden.isdisjoint(map(abs, clause)):
            a, b = clause
            excludes[-a].add(-b)
            excludes[-b].add(-a)
    # A clause of such literals says "exactly one", which is surely a choice. Try those first.
    seeds = sorted((c for c in formula.clauses if len(c) > 2), key=len, reverse=True)
    seeds += [(x, *sorted(excludes[x])) for x in sorted(excludes, key=lambda x: -len(excludes[x]))]
    taken: set[int] = set()
    groups = []
    for seed in seeds:
        group: list[int] = []
        for literal in seed:
            if abs(literal) not in taken and excludes[literal].issuperset(group):
                group.append(literal)
        if len(group) > 2:
            groups.append(group)
            taken.update(map(abs, group))
    return groups


def with_choices(formula: Cnf, groups: list[list[int]]) -> FactorGraph:
    """Return a graph with the formula's count, in which each group is one variable.

    A group has a state for each of its literals, and a last one which says that none of them holds.
    """
    grouped = {abs(literal) for group in groups for literal in group}
    groups = groups + [[v] for v in range(1, formula.variables + 1) if v not in grouped]
    sizes = tuple(len(group) + 1 for group in groups)
    meaning: dict[int, tuple[int, set[int]]] = {}  # each literal's variable and states
    for variable, group in enumerate(groups):
        for state, literal in enumerate(group):
            meaning[literal] = variable, {state}
            meaning[-literal] = variable, set(range(sizes[variable])) - {state}
    renumbered = {x: (v + 1) * (1 if x > 0 else -1) for x, (v, _) in meaning.items()}

    factors: list[AnyFactor] = []
    for clause in formula.clauses:
        if grouped.isdisjoint(variables := set(map(abs, clause))) and len(variables) == len(clause):
            factors.append(Clause(tuple(map(renumbered.__getitem__, clause))))
            continue
        allowed: defaultdict[int, set[int]] = defaultdict(set)
        for variable, states in map(meaning.__getitem__, clause):
            allowed[variable] |= states
        if all(len(states) < sizes[variable] for variable, states in allowed.items()):
            tests = tuple(is_in(v, sizes[v], states) for v, states in allowed.items())
            factors.append(constraint(Tally(tests, 1)))

    def weight(literal: int) -> Fraction:
        if_true, if_false = formula.weights.get(abs(literal), (1, 1))
        return Fraction(if_false if literal < 0 else if_true)

    for variable, group in enumerate(groups):
        if any(abs(literal) in formula.weights for literal in group):
            weights = [
                math.prod(weight(x if x == chosen else -x) for x in group)
                for chosen in [*group, None]
            ]
            factors.append(Table((variable,), Cells(np.array(weights))))
    hidden = frozenset(meaning[variable][0] for variable in formula.hidden)
    return FactorGraph(sizes, tuple(factors), hidden)
