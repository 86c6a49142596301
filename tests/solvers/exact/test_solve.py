"""The exact solvers against enumeration, in both tiers and both kinds of number."""

import numpy as np
import pytest
from enumeration import joint, random_evidence, random_graph, random_variables, rngs, summed
from hypothesis import given

from pgm_solvers.exact import solve
from pgm_solvers.exact.layout import Planner
from pgm_solvers.exact.prepare import Findings
from pgm_solvers.ir.arithmetic import plain
from pgm_solvers.ir.factors import Cells, FactorGraph, Table
from pgm_solvers.ir.flat import Lists
from pgm_solvers.planning import greedy
from pgm_solvers.planning.order import find_order
from pgm_solvers.planning.plan import MAX, SUM, Stage, Staging, plan_elimination
from pgm_solvers.runtime.jit import tier as current
from pgm_solvers.runtime.limits import ZeroWeight, within

both_numbers = pytest.mark.parametrize("exact", [False, True])


def assert_same(found, expected, exact):
    if exact:
        assert np.array_equal(found, expected)
    else:
        np.testing.assert_allclose(found, np.asarray(expected, float), rtol=1e-12)


@both_numbers
@given(rngs)
def test_tables(tier, exact, rng):
    graph = random_graph(rng)
    evidence, keep = random_evidence(rng, graph), random_variables(rng, graph)
    found = solve.sum_product(Planner(graph), Findings.of(graph.sizes, evidence), keep, exact=exact)
    assert_same(plain(found)[0], summed(joint(graph, evidence), keep), exact)


@both_numbers
@given(rngs)
def test_marginals_as_the_observed_values_change(tier, exact, rng):
    graph = random_graph(rng)
    planner, observed = Planner(graph), random_variables(rng, graph)
    for _ in range(4):
        evidence = {v: (int(rng.integers(graph.sizes[v])),) for v in observed}
        table = joint(graph, evidence)
        if table.sum() == 0:
            with pytest.raises(ZeroWeight):
                solve.marginals(planner, Findings.of(graph.sizes, evidence), exact=exact)
            continue
        expected = [summed(table, (v,)) / table.sum() for v in range(table.ndim)]
        assert_same(
            solve.marginals(planner, Findings.of(graph.sizes, evidence), exact=exact),
            np.hstack(expected),
            exact,
        )


@both_numbers
@given(rngs)
def test_most_probable_states(tier, exact, rng):
    graph = random_graph(rng)
    evidence, chosen = random_evidence(rng, graph), random_variables(rng, graph, most=6)
    table = np.asarray(summed(joint(graph, evidence), chosen))
    if table.max() == 0:
        with pytest.raises(ZeroWeight):
            solve.maximise(Planner(graph), Findings.of(graph.sizes, evidence), chosen, exact=exact)
        return
    states, weight = solve.maximise(
        Planner(graph), Findings.of(graph.sizes, evidence), chosen, exact=exact
    )
    assert_same(plain(weight)[0], table.max(), exact)
    assert_same(float(table[tuple(states)]), table.max(), False)


@both_numbers
@given(rngs)
def test_sums_and_maxima_in_any_stages(tier, exact, rng):
    graph = random_graph(rng)
    evidence, order = random_evidence(rng, graph), rng.permutation(len(graph.sizes))
    cuts = np.sort(rng.integers(0, len(order) + 1, 5))
    first, *later, keep = (tuple(part.tolist()) for part in np.split(order, cuts))
    stages = tuple(Stage(variables, rng.choice([SUM, MAX])) for variables in later)
    table = joint(graph, evidence).sum(first, keepdims=True)
    for variables, operator in stages:
        table = (table.sum if operator == SUM else table.max)(variables, keepdims=True)
    planner, findings = Planner(graph), Findings.of(graph.sizes, evidence)
    for _ in range(2):  # The second is a repeat.
        found = solve.sum_product(planner, findings, keep, stages, exact=exact)
        assert_same(plain(found)[0], summed(table, keep), exact)


def test_slices_do_not_carry_a_sum_past_a_maximum():
    rng = np.random.default_rng(0)
    pairs = [(a, b) for b in range(14) for a in range(b)]
    graph = FactorGraph((2,) * 14, tuple(Table(pair, Cells(rng.random((2, 2)))) for pair in pairs))
    stages = Stage((4, 5), MAX), Stage(tuple(range(6, 14)), SUM)
    whole = solve.sum_product(Planner(graph), Findings(), (), stages).item()
    with within(memory=60_000):
        sliced = solve.sum_product(Planner(graph), Findings(), (), stages).item()
    assert sliced == pytest.approx(whole, rel=1e-12)


def dense_graph(rng, power=1):
    """Tables large enough that a step takes many tiles."""
    sizes = tuple(rng.choice([2, 3, 5, 7, 9], 7).tolist())
    scopes = [tuple(rng.permutation(7)[: rng.integers(2, 6)].tolist()) for _ in range(6)]
    cells = [(0.1 + rng.random([sizes[v] for v in scope])) ** power for scope in scopes]
    return FactorGraph(sizes, tuple(map(Table, scopes, map(Cells, cells))))


@pytest.mark.slow
@given(rngs)
def test_large_steps(tier, rng):
    graph = dense_graph(rng)
    table = np.ones(graph.sizes)
    for scope, cells, _ in graph.factors:
        table = np.einsum(table, range(7), cells.floats, scope, range(7))
    planner = Planner(graph)
    expected = [summed(table, (v,)) / table.sum() for v in range(7)]
    np.testing.assert_allclose(
        solve.marginals(planner, Findings()), np.hstack(expected), rtol=1e-10
    )
    states, weight = solve.maximise(planner, Findings(), tuple(range(7)))
    assert weight.item() == pytest.approx(table.max()) == table[tuple(states)]


@given(rngs)
def test_entries_that_span_hundreds_of_orders_of_magnitude(tier, rng):
    graph = random_graph(rng, directed=False)
    spread = [
        Table(scope, Cells(cells.floats * 10.0 ** rng.integers(-290, 290, cells.floats.shape)))
        for scope, cells, _ in graph.factors * 3
    ]
    graph = graph._replace(factors=tuple(spread))
    table = joint(graph)
    if table.sum() > 0:
        expected = np.hstack([summed(table, (v,)) / table.sum() for v in range(table.ndim)])
        found = solve.marginals(Planner(graph), Findings())
        np.testing.assert_allclose(found, expected.astype(float), rtol=1e-11, atol=1e-300)
        states, _ = solve.maximise(Planner(graph), Findings(), tuple(range(table.ndim)))
        assert table[tuple(states)] / table.max() == pytest.approx(1)


@pytest.mark.slow
def test_both_tiers_make_the_same_plan():
    rng = np.random.default_rng(0)
    scopes = Lists.of([rng.permutation(40)[:3] for _ in range(45)])
    sizes, plans = rng.integers(2, 5, 40), []
    for name in ("numpy", "numba"):
        with current.using(name):
            staging = Staging.of(40)
            best = find_order(sizes, scopes, staging.stages, search_budget=0, tries=9).order
            plans.append(list(plan_elimination(sizes, scopes, staging, best, best[:0]).buckets()))
    assert plans[0] == plans[1]


def test_a_search_that_outgrows_its_room_finds_the_same_order(tier, monkeypatch):
    grid = [(v, w) for v in range(144) for w in (v + 1, v + 12) if w < 144]
    arguments = (np.full(144, 2), Lists.of(grid), Staging.of(144).stages)
    expected, search, rooms = find_order(*arguments, search_budget=0), greedy._greedy, []

    def in_less_room(*arguments):
        rooms.append(arguments[-1] // 60)
        return search(*arguments[:-1], rooms[-1])

    monkeypatch.setattr(greedy, "_greedy", in_less_room)
    found = find_order(*arguments, search_budget=0)
    assert len(rooms) > 2
    assert (found.order.tolist(), found.steps) == (expected.order.tolist(), expected.steps)
