"""Make a formula narrower, keeping its solutions or only their count."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import cache

import numpy as np

from pgm_solvers.counting.cnf import Cnf
from pgm_solvers.ir.arithmetic import Flags
from pgm_solvers.ir.factors import Clause, FactorGraph
from pgm_solvers.runtime.limits import ZeroWeight, check_time

Literals = frozenset[int]

_MANY_CLAUSES = 50
"""The fewest clauses that `tightened` simplifies."""

_MAX_RESOLVENTS = 256
"""The most resolvents that are tried for one variable."""

_MAX_TRUTH_TABLE_VARIABLES = 10
"""The most variables for which a definition is found by trying every assignment."""

_BACKBONE_EFFORT = 3_000_000
"""The budget of a whole search for the backbone, in propagations and literals read."""


def tightened(graph: FactorGraph) -> FactorGraph:
    """Return the same distribution, with the graph's clauses simplified if there are many."""
    clauses = [factor.literals for factor in graph.factors if isinstance(factor, Clause)]
    if len(clauses) < _MANY_CLAUSES:
        return graph
    hidden = frozenset(variable + 1 for variable in graph.projected)
    try:
        simplifier = Simplifier(Cnf(len(graph.sizes), clauses, {}, hidden))
        simplifier.fix_backbone()
        simplifier.tighten()
        clauses = simplifier.equivalent_clauses()
    except ZeroWeight:
        clauses = [()]
    others = (factor for factor in graph.factors if not isinstance(factor, Clause))
    return graph._replace(factors=(*others, *map(Clause, clauses)))


def simplified(formula: Cnf) -> tuple[Cnf, Fraction]:
    """Return a narrower formula, and the factor by which to multiply its count."""
    simplifier = Simplifier(formula)
    simplifier.narrow()
    return simplifier.remainder()


class Simplifier:
    """A set of clauses that is simplified in place.

    Every method raises ZeroWeight on finding that there is no solution.
    """

    def __init__(self, formula: Cnf) -> None:
        self.formula = formula
        # A dictionary whose values are None serves as a set that keeps its order.
        self.clauses: dict[Literals, None] = {}
        self.occurrences: defaultdict[int, dict[Literals, None]] = defaultdict(dict)  # by literal
        self.fixed: dict[int, int] = {}  # variable: the literal that holds
        self.equivalent: dict[int, int] = {}  # variable: the literal that it equals
        # For each variable that was merged or resolved away, in that order, the clauses that had it
        # as a positive literal. It is true exactly where one of them needs it to be.
        self.removed: dict[int, list[Literals]] = {}
        self.weights = dict(formula.weights)
        self._units: list[int] = []
        self._unchecked: list[Literals] = []  # clauses that may yet subsume others
        self._new_pairs: list[Literals] = []  # clauses of two literals that may yet close a cycle
        self._add_all(map(frozenset, formula.clauses))

    def narrow(self) -> None:
        """Do all that keeps the count."""
        for step in (
            self.tighten,
            self.eliminate_variables,
            self.fix_backbone,
            self.tighten,
            self.eliminate_variables,
        ):
            check_time()
            step()

    def tighten(self) -> None:
        """Propagate units, merge equivalent literals and subsume, which keeps the solutions."""
        self._subsume()
        while self._merge_equivalents():
            self._subsume()

    def equivalent_clauses(self) -> list[tuple[int, ...]]:
        """Return clauses with the original's solutions, provided no variable was eliminated."""
        links = [pair for v, lit in self.equivalent.items() for pair in ((v, -lit), (-v, lit))]
        return [*((lit,) for lit in self.fixed.values()), *links, *map(_ordered, self.clauses)]

    def core(self) -> Cnf:
        """Return a formula with the same variables, in which those that were removed are false.

        Its solutions weigh what the original's do, and `complete` turns them into those.
        """
        units = [(literal,) for literal in (*self.fixed.values(), *(-v for v in self.removed))]
        clauses = [*units, *map(_ordered, self.clauses)]
        return self.formula._replace(clauses=clauses, weights=self.weights)

    def complete(self, truths: Flags) -> None:
        """Set the removed variables in some solutions of the core, given as (variable, draw)."""
        for variable, clauses in reversed(self.removed.items()):
            truths[variable - 1] = False
            for clause in clauses:
                are_false = [truths[abs(x) - 1] != (x > 0) for x in clause if x != variable]
                truths[variable - 1] |= np.all(are_false, axis=0)

    def remainder(self) -> tuple[Cnf, Fraction]:
        """Return a formula over the variables still in use, and the factor that its count lacks."""
        used = sorted({abs(literal) for literal, clauses in self.occurrences.items() if clauses})
        numbers = {variable: number for number, variable in enumerate(used, 1)}
        hidden, weights = self.formula.hidden, self.weights
        free = {*range(1, self.formula.variables + 1)}.difference(
            used, self.fixed, self.removed, hidden
        )
        factors: list[Fraction] = []
        for variable, literal in self.fixed.items():
            if variable in weights:
                if_true, if_false = weights[variable]
                factors.append(if_true if literal > 0 else if_false)
        factors += (weights[v][0] + weights[v][1] for v in free if v in weights)
        rest = Cnf(
            len(used),
            [_ordered(numbers[x] if x > 0 else -numbers[-x] for x in c) for c in self.clauses],
            {numbers[v]: pair for v, pair in weights.items() if v in numbers},
            frozenset(numbers[v] for v in hidden if v in numbers),
        )
        numerator = math.prod(factor.numerator for factor in factors)
        denominator = math.prod(factor.denominator for factor in factors)
        # Each free variable that has no weights doubles the count.
        return rest, Fraction(numerator << len(free - weights.keys()), denominator)

    def fix_backbone(self) -> None:
        """Fix the literals that hold in every solution, as far as a budget allows.

        A SAT solver tests one candidate at a time, and each solution that it finds rules out
        others. Janota, Lynce and Marques-Silva (2015) describe this iterative algorithm.
        """
        from pysat.solvers import Glucose4

        with Glucose4(bootstrap_with=map(list, self.clauses)) as solver:

            def solvable(*assumptions: int) -> bool | None:
                solver.prop_budget(_BACKBONE_EFFORT // 4)
                return solver.solve_limited(list(assumptions))  # type: ignore[no-any-return]

            if (verdict := solvable()) is False:
                raise ZeroWeight
            # A literal that no clause has can always be made false.
            first_model = solver.get_model() if verdict else []
            candidates = {lit for lit in first_model if self.occurrences[lit]}
            literals_read = 0
            for literal in sorted(candidates, key=abs):
                check_time()
                if literal not in candidates:
                    continue
                if solver.accum_stats()["propagations"] + literals_read > _BACKBONE_EFFORT:
                    break
                verdict = solvable(-literal)
                if verdict:
                    model = solver.get_model()
                    candidates.intersection_update(model)
                    solver.set_phases([-lit for lit in candidates])
                    literals_read += len(model)
                elif verdict is False:
                    candidates.remove(literal)
                    solver.add_clause([literal])
                    self._units.append(literal)
        self._propagate_units()

    def eliminate_variables(self) -> None:
        """Resolve away variables that do not affect the count, where that widens no clause.

        This is bounded variable elimination (Eén and Biere, 2005). It keeps the count for a hidden
        variable, and for an unweighted one that is defined by others that are not hidden (Lagniez,
        Lonca and Marquis, 2016).
        """
        pending = dict.fromkeys(range(1, self.formula.variables + 1))
        while pending:
            variable = pending.popitem()[0]
            old = [*self.occurrences[variable], *self.occurrences[-variable]]
            if not old or variable in self.weights:
                continue
            new = self._resolvents(variable)
            if new is None:
                continue
            neighbours = sorted({abs(literal) for clause in old for literal in clause} - {variable})
            hidden = self.formula.hidden
            if variable in hidden or (
                hidden.isdisjoint(neighbours)
                and _unsatisfiable([clause - {variable, -variable} for clause in old], neighbours)
            ):
                self.removed[variable] = list(self.occurrences[variable])
                for clause in old:
                    self._remove(clause)
                self._add_all(new)
                pending.update(dict.fromkeys(neighbours))

    def _resolvents(self, variable: int) -> list[Literals] | None:
        """Return what the variable's clauses say of the others, or None if that is no simpler."""
        positive, negative = self.occurrences[variable], self.occurrences[-variable]
        if len(positive) * len(negative) > _MAX_RESOLVENTS:
            return None
        found: dict[Literals, None] = {}
        for one in positive:
            opposite = {-literal for literal in one if literal != variable}
            for other in negative:
                if opposite.isdisjoint(other):
                    resolvent = (one | other) - {variable, -variable}
                    if len(resolvent) > max(len(one), len(other)):
                        return None
                    found[resolvent] = None
        return list(found) if len(found) < len(positive) + len(negative) else None

    def _add_all(self, clauses: Iterable[Literals]) -> None:
        """Add clauses, and propagate the units."""
        for clause in clauses:
            self._add(clause)
        self._propagate_units()

    def _propagate_units(self) -> None:
        """Fix each unit's literal, drop the clauses that it satisfies, and shorten the others."""
        while self._units:
            literal = self._units.pop()
            if self.fixed.setdefault(abs(literal), literal) != literal:
                raise ZeroWeight
            for clause in list(self.occurrences[literal]):
                self._remove(clause)
            for clause in list(self.occurrences[-literal]):
                self._remove(clause)
                self._add(clause - {-literal})

    def _add(self, clause: Literals) -> None:
        """Add a clause unless it is known or always true. A unit is queued for propagation."""
        if not clause:
            raise ZeroWeight
        if len(clause) == 1:
            self._units.extend(clause)
        elif clause not in self.clauses and len(set(map(abs, clause))) == len(clause):
            self.clauses[clause] = None
            self._unchecked.append(clause)
            if len(clause) == 2:
                self._new_pairs.append(clause)
            for literal in clause:
                self.occurrences[literal][clause] = None

    def _remove(self, clause: Literals) -> None:
        del self.clauses[clause]
        for literal in clause:
            del self.occurrences[literal][clause]

    def _subsume(self) -> None:
        """Drop the clauses that contain another, and shorten those that would but for one sign.

        These are subsumption and self-subsuming resolution (Eén and Biere, 2005).
        """
        occurrences = self.occurrences
        while self._unchecked:
            clause = self._unchecked.pop()
            if clause not in self.clauses:
                continue
            rarest = min(clause, key=lambda lit: len(occurrences[lit]) + len(occurrences[-lit]))
            shorter = []
            for other in [*occurrences[rarest], *occurrences[-rarest]]:
                missing = clause - other
                if not missing and len(other) > len(clause):
                    self._remove(other)
                elif len(missing) == 1 and (flipped := -min(missing)) in other:
                    self._remove(other)
                    shorter.append(other - {flipped})
            self._add_all(shorter)

    def _merge_equivalents(self) -> bool:
        """Replace the literals on each cycle of implications by one, and return whether any were.

        The cycles are the strongly connected components of the implication graph of the binary
        clauses (Aspvall, Plass and Tarjan, 1979).
        """

        def implied_by(literal: int) -> list[int]:
            pairs = (clause for clause in self.occurrences[-literal] if len(clause) == 2)
            return [a if b == -literal else b for a, b in pairs]

        # Any new cycle runs through a new clause, and so does the cycle of its negations.
        starts = [x for pair in self._new_pairs if pair in self.clauses for x in pair]
        self._new_pairs = []
        equal: dict[int, int] = {}
        for cycle in _cycles(starts, implied_by):
            kept = min(cycle, key=lambda lit: (abs(lit) in self.formula.hidden, abs(lit)))
            if -kept in cycle:
                raise ZeroWeight
            equal |= {literal: kept for literal in cycle if literal != kept}
        for variable, literal in sorted(equal.items()):
            if variable > 0:
                self.equivalent[variable] = literal
                self.removed[variable] = [frozenset((variable, -literal))]
                self._move_weight(variable, literal)
        old = {clause: None for literal in sorted(equal) for clause in self.occurrences[literal]}
        for clause in old:
            self._remove(clause)
        self._add_all(frozenset(equal.get(lit, lit) for lit in clause) for clause in old)
        return bool(equal)

    def _move_weight(self, variable: int, literal: int) -> None:
        """Multiply a variable's weights into those of the literal that replaces it."""
        if variable in self.weights:
            if_true, if_false = self.weights.pop(variable)
            if literal < 0:
                if_true, if_false = if_false, if_true
            old_true, old_false = self.weights.get(abs(literal), (1, 1))
            self.weights[abs(literal)] = (old_true * if_true, old_false * if_false)


def _ordered(literals: Iterable[int]) -> tuple[int, ...]:
    return tuple(sorted(literals, key=abs))


def _cycles(starts: Iterable[int], following: Callable[[int], list[int]]) -> Iterator[list[int]]:
    """Yield each strongly connected component, of more than one node, that `starts` lead to.

    This is the algorithm of Tarjan (1972), with a stack in the place of recursion.
    """
    unplaced: list[int] = []  # the nodes whose components are not yet whole
    lowest: dict[int, float] = {0: -1}  # the first place among those that each node leads back to
    path = [(0, -1, iter(starts))]  # Node 0, which is no literal, leads to all the starts.
    while path:
        node, place, successors = path[-1]
        for successor in successors:
            if successor not in lowest:
                lowest[successor] = len(unplaced)
                path.append((successor, len(unplaced), iter(following(successor))))
                unplaced.append(successor)
                break
            lowest[node] = min(lowest[node], lowest[successor])
        else:
            path.pop()
            if lowest[node] < place:
                lowest[path[-1][0]] = min(lowest[path[-1][0]], lowest[node])
                continue
            component, unplaced[place:] = unplaced[place:], []
            lowest.update(dict.fromkeys(component, math.inf))
            if len(component) > 1:
                yield component


def _unsatisfiable(clauses: list[Literals], variables: list[int]) -> bool:
    """Return whether it is easy to show that no assignment satisfies the clauses."""
    if len(variables) > _MAX_TRUTH_TABLE_VARIABLES:
        # This finds a wide "and" or "or", in which the units falsify the long clause.
        false = {-min(clause) for clause in clauses if len(clause) == 1}
        return any(clause <= false for clause in clauses)
    columns = dict(zip(variables, _truth_table(len(variables)), strict=True))
    solutions = (1 << 2 ** len(variables)) - 1  # a bit for each assignment
    for clause in clauses:
        satisfied = 0
        for literal in clause:
            satisfied |= columns[literal] if literal > 0 else ~columns[-literal]
        solutions &= satisfied
    return not solutions


@cache
def _truth_table(count: int) -> list[int]:
    """Return the columns of a truth table over `count` variables, as the bits of integers."""
    return [sum(1 << row for row in range(2**count) if row >> i & 1) for i in range(count)]
