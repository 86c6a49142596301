"""The search and its circuit, against enumeration."""

import math
import time
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from enumeration import rngs
from hypothesis import given

from pgm_solvers.counting import search
from pgm_solvers.counting.circuit import chances_of, count_down, count_up, draw, weights_of
from pgm_solvers.counting.cnf import Cnf
from pgm_solvers.counting.search import Search
from pgm_solvers.counting.simplify_cnf import Simplifier
from pgm_solvers.runtime.jit import tier as tiers
from pgm_solvers.runtime.limits import OutOfTime, OverBudget, ZeroWeight, within


def random_clauses(rng, variables, count, lengths=(2, 3, 3, 3, 4)):
    picks = (rng.permutation(variables)[: rng.choice(lengths)] for _ in range(count))
    return [tuple((pick * rng.choice([1, -1], len(pick))).tolist()) for pick in picks]


def clustered(rng):
    """Clusters that are barely satisfiable, and that fall apart once a few hubs have been set."""
    hubs, clauses = np.arange(1, 4), []
    for cluster in (np.arange(4, 8), np.arange(8, 12), np.arange(12, 16)):
        for clause in random_clauses(rng, cluster, rng.integers(4, 22), (2, 3, 3)):
            clauses.append(clause + random_clauses(rng, hubs, 1, (0, 1, 1, 2))[0])
    clauses += random_clauses(rng, np.arange(1, 17), rng.integers(0, 3), (1, 2, 3))
    hidden = frozenset((1 + np.flatnonzero(rng.random(16) < rng.choice([0, 0.4]))).tolist())
    weighed = {*rng.integers(1, 17, rng.choice([0, 4])).tolist()} - hidden
    weights = {v: tuple(Fraction(int(n), 7) for n in rng.integers(1, 9, 2)) for v in weighed}
    return Cnf(16, clauses, weights, hidden)


def satisfies(truths, clauses):
    holds = np.ones(truths.shape[1], bool)
    for clause in clauses:
        holds &= np.any([truths[abs(x) - 1] == (x > 0) for x in clause], axis=0)
    return holds


def solutions(formula):
    """Every solution as a column, in which the hidden variables are false."""
    truths = np.arange(2**formula.variables) >> np.arange(formula.variables)[:, None] & 1 == 1
    truths = truths[:, satisfies(truths, formula.clauses)]
    truths[[variable - 1 for variable in formula.hidden]] = False
    return np.unique(truths, axis=1)


def weight(formula, truths):
    return math.prod(pair[not truths[v - 1]] for v, pair in formula.weights.items())


def pigeons(count, holes):
    rows = np.arange(1, count * holes + 1).reshape(count, holes)
    apart = [(-a, -b) for line in (*rows, *rows.T) for a, b in combinations(line.tolist(), 2)]
    return Cnf(count * holes, [*map(tuple, rows.tolist()), *apart], {})


def total(circuit):
    return count_up(circuit, [1] * 2 * circuit.variables).total


@given(rngs)
def test_counts_and_marginals(tier, rng):
    formula = clustered(rng)
    worlds, circuit = solutions(formula), Search(formula).run()
    expected = np.array([weight(formula, world) for world in worlds.T], object)
    for exact in (True, False):
        weights, unit = weights_of(formula, exact=exact)
        counts = count_up(circuit, weights)
        flows = count_down(circuit, counts, np.ones(32, bool))
        pairs = [(counts.total, expected.sum())]
        for v in {*range(16)} - {variable - 1 for variable in formula.hidden}:
            pairs.append((flows[2 * v], expected[worlds[v]].sum()))
            pairs.append((flows[2 * v + 1], expected[~worlds[v]].sum()))
        for found, truth in pairs:
            assert abs(unit * Fraction(found) - truth) <= (0 if exact else truth / 10**25)


@given(rngs)
def test_pausing_and_forgetting_keep_the_count(tier, monkeypatch, rng):
    monkeypatch.setattr(search, "_FEWEST_LEARNT", 16)
    formula = Cnf(16, random_clauses(rng, np.arange(1, 17), 150, (4,)), {})
    running = Search(formula)
    while (circuit := running.run(running.steps + 200)) is None:
        pass
    assert total(circuit) == solutions(formula).shape[1]


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        (Cnf(0, [], {}), 1),
        (Cnf(0, [()], {}), 0),
        (Cnf(2, [(1,), (-1,)], {}), 0),
        (Cnf(2, [(1,), (-1, 2), (-1, -2)], {}), 0),
        (Cnf(3, [(1, -1), (2, 2), (2, 3, 2)], {}), 4),
        (Cnf(2, [(1, 2)], {}, frozenset({1, 2})), 1),
        (Cnf(3000, [(1, 2)], {}), 3 * 2**2998),
        (pigeons(5, 4), 0),
        (pigeons(4, 6), 360),
    ],
    ids=range(9),
)
def test_edge_cases(tier, formula, expected):
    assert total(Search(formula).run()) == expected


@given(rngs)
def test_draws_are_solutions_in_proportion_to_their_weights(tier, rng):
    formula = clustered(rng)
    worlds = solutions(formula)
    if not worlds.size:
        return
    circuit = Search(formula).run()
    chances = chances_of(count_up(circuit, weights_of(formula, exact=False)[0]))
    truths = draw(circuit, chances, rng.random((16, 1000)))
    assert {*map(bytes, truths.T)} <= {*map(bytes, worlds.T)}
    weights = np.array([float(weight(formula, world)) for world in worlds.T])
    assert truths.mean(axis=1) == pytest.approx(worlds @ weights / weights.sum(), abs=0.07)


@given(rngs)
def test_the_solutions_of_the_core_complete_to_the_formulas(rng):
    clauses = random_clauses(rng, np.arange(1, 11), 4)
    for a, b, c in random_clauses(rng, np.arange(1, 11), 4, (3,)):
        clauses += [(-a, b), (a, -b)] if rng.random() < 0.3 else [(-a, b), (-a, c), (a, -b, -c)]
    formula = Cnf(10, clauses, {}, frozenset(rng.integers(1, 11, rng.choice([0, 3])).tolist()))
    try:
        simplifier = Simplifier(formula)
        simplifier.narrow()
    except ZeroWeight:
        assert not solutions(formula).size
        return
    truths = solutions(simplifier.core())
    simplifier.complete(truths)
    truths[[variable - 1 for variable in formula.hidden]] = False
    assert sorted(map(bytes, truths.T)) == sorted(map(bytes, solutions(formula).T))


@pytest.mark.slow
def test_both_tiers_make_the_same_circuit():
    formula = Cnf(40, random_clauses(np.random.default_rng(0), np.arange(1, 41), 150, (3,)), {})
    with tiers.using("numpy"):
        plain = Search(formula).run()
    with tiers.using("numba"):
        compiled = Search(formula).run()
    assert total(plain) > 0
    assert all(map(np.array_equal, plain, compiled))


@pytest.mark.slow
def test_the_limits_stop_it():
    formula = Cnf(300, random_clauses(np.random.default_rng(0), np.arange(1, 301), 600, (3,)), {})
    assert Search(formula).run(1000) is None
    with within(deadline=time.monotonic() + 0.05), pytest.raises(OutOfTime):
        Search(formula).run()
    with within(memory=2**16), pytest.raises(OverBudget):
        Search(formula).run()
