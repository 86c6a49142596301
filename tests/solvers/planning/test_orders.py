"""Orders that see the whole graph: sweeps, nested dissection and local search."""

import math

import numpy as np
import pytest
from enumeration import rngs
from hypothesis import given
from wide import grid_edges

import pgm
from pgm.plugins import reports
from pgm_solvers.ir.flat import Lists
from pgm_solvers.planning import layers
from pgm_solvers.planning.greedy import FILL, KEEP, greedy_order
from pgm_solvers.planning.order import find_order
from pgm_solvers.planning.plan import Staging, plan_elimination
from pgm_solvers.planning.reordering import reordered
from pgm_solvers.runtime.jit import tier as current
from pgm_solvers.runtime.limits import OverBudget


def shuffled_grid(n, seed=0):
    rng = np.random.default_rng(seed)
    edges = rng.permutation(rng.permutation(n * n)[np.array(grid_edges(n))])
    return np.full(n * n, 2), Lists.of(edges.tolist()), np.zeros(n * n, np.int64)


def plan_of(sizes, scopes, stages, order):
    staging = Staging.of(len(sizes))._replace(stages=stages)
    return plan_elimination(sizes, scopes, staging, order, np.flatnonzero(stages == KEEP))


@pytest.mark.parametrize(
    "n", [n if n < 11 else pytest.param(n, marks=pytest.mark.slow) for n in range(2, 26)]
)
def test_a_shuffled_and_renamed_grid_has_nearly_its_treewidth(n):
    _, scopes, _ = shuffled_grid(n, seed=n)
    lines = [f"var v{v}" for v in range(n * n)]
    lines += [f"factor(v{a}, v{b}) = FF: 2 TT: 2 else: 1" for a, b in scopes.items.reshape(-1, 2)]
    model = pgm.parse("\n".join(lines))
    [report] = reports.info(model)
    assert n <= report.to_json()["width"] <= n + 1
    assert n <= model.junction_tree().width <= n + 1


@pytest.mark.slow
@pytest.mark.parametrize("n", [18, 20, 25])
def test_a_large_job_finds_the_sweep_unasked(n):
    problem = shuffled_grid(n)
    with current.using("numba"):
        assert plan_of(*problem, find_order(*problem).order).width == n


def test_a_small_job_makes_one_greedy_search():
    problem = shuffled_grid(9)
    assert find_order(*problem).steps == greedy_order(*problem, 0, math.inf).steps


def test_observations_that_hang_from_a_grid_do_not_widen_its_sweep():
    edges = [*grid_edges(10), *((v, 100 + v) for v in range(100))]
    problem = np.full(200, 2), Lists.of(edges), np.zeros(200, np.int64)
    assert plan_of(*problem, find_order(*problem, tries=12).order).width <= 11


def test_a_dissection_ends_with_a_separator():
    edges = [(v, v + 1) for v in range(30)]
    found = layers.dissection(layers.Incidence.of(31, Lists.of(edges)), seed=0, depth=2)
    assert [np.flatnonzero(found == layer).tolist() for layer in (2, 1)] == [[15], [7, 23]]


def test_any_width_can_be_asked_for():
    problem = np.full(70, 2), Lists.of([range(70)]), np.zeros(70, np.int64)
    with pytest.raises(OverBudget):
        find_order(*problem)
    assert find_order(*problem, any_width=True).largest == 2.0**70


@given(rngs)
def test_every_candidate_keeps_to_the_stages_and_knows_its_cost(tier, rng):
    count = int(rng.integers(2, 60))
    sizes, stages = rng.integers(2, 4, count), rng.choice([-1, 0, 0, 0, 0, 1, KEEP], count)
    tables = [rng.permutation(count)[: rng.integers(0, 4)] for _ in range(count)]
    scopes = Lists.of([*tables, *([v] for v in range(count))])
    problem, graph = (sizes, scopes, stages), layers.Incidence.of(count, scopes)
    start = greedy_order(*problem, 2, math.inf)
    improved = reordered(*problem, start, 20_000, seed=0)
    assert improved.cost <= start.price
    assert improved.largest <= start.largest
    views = layers.sweep(graph, 0), layers.sweep(graph, 1), layers.dissection(graph, 1, 2)
    for found in (improved, *(greedy_order(*problem, FILL, math.inf, view) for view in views)):
        assert sorted(found.order) == np.flatnonzero(stages != KEEP).tolist()
        assert (np.diff(stages[found.order]) >= 0).all()
        cells = plan_of(*problem, found.order).cells[:-1]
        assert (found.cost, found.largest) == pytest.approx((cells.sum(), cells.max(initial=1)))


def test_local_search_mends_a_poor_order():
    problem = shuffled_grid(8)
    order = np.arange(64)
    cells = plan_of(*problem, order).cells[:-1]
    start = greedy_order(*problem, 0, math.inf)._replace(
        order=order, cost=cells.sum(), largest=cells.max()
    )
    assert reordered(*problem, start, 100_000, seed=0).cost < start.cost / 20
