"""Mini-buckets above Z and mean field below it, against enumeration."""

import math
import tracemalloc

import numpy as np
import pytest
from enumeration import joint, random_evidence, random_graph, rngs
from hypothesis import given
from wide import spin_glass, tangled, weights_of

from pgm_solvers.approximate import mean_field
from pgm_solvers.approximate.blocks import Blocks
from pgm_solvers.approximate.bounds import bounds
from pgm_solvers.approximate.mini_buckets import (
    best_guess,
    order_for,
    plan_mini_buckets,
    upper_bound,
)
from pgm_solvers.approximate.restricted import restricted
from pgm_solvers.exact.layout import Planner
from pgm_solvers.runtime.limits import within


def possible(rng):
    """Return a model under evidence that something satisfies, and the weights of its worlds."""
    while True:
        graph = tangled(rng)
        table = weights_of(graph, evidence := random_evidence(rng, graph))
        if table.any():
            return restricted(Planner(graph), evidence), table


@pytest.mark.parametrize("maximise", [False, True])
@given(rngs)
def test_mini_buckets_are_above_and_exact_unless_split(tier, maximise, rng):
    model, table = possible(rng)
    truth, order = math.log(table.max() if maximise else table.sum()), order_for(model.flat)
    for cells in (1, 8, 32, table.size):
        plan = plan_mini_buckets(model.flat, order, cells, keep=maximise)
        bound, buffer = upper_bound(plan, model.logs, maximise=maximise)
        assert truth - model.margin <= bound < math.inf
    assert plan.is_exact
    assert bound == pytest.approx(truth, abs=model.margin)
    if maximise:
        best = model.original_states(best_guess(plan, buffer))
        assert table[tuple(best)] == pytest.approx(table.max())


@given(rngs)
def test_mean_field_rises_from_its_start_and_stays_below(tier, rng):
    model, table = possible(rng)
    plan = plan_mini_buckets(model.flat, order_for(model.flat), table.size, keep=True)
    start = best_guess(plan, upper_bound(plan, model.logs, maximise=True)[1])
    for cells in (1, 8, table.size):
        partition = Blocks(model.flat).partition(cells)
        assert sorted(v for block in partition for v in block) == model.variables.tolist()
        found = [math.log(table.max()), *mean_field.lower_bounds(model, partition, [start])]
        assert np.diff([*found, math.log(table.sum())]).min() >= -model.margin
    assert found[-1] == pytest.approx(math.log(table.sum()), abs=1e-9)


@pytest.mark.parametrize("memory", [1, 2000, 10**6])
@given(rngs)
def test_the_bounds_hold_under_any_budget(tier, memory, rng):
    graph = tangled(rng) if rng.random() < 0.6 else random_graph(rng)
    evidence = random_evidence(rng, graph)
    total = weights_of(graph, evidence).sum()
    with within(memory=memory):
        low, high, limit = bounds(Planner(graph), evidence)
    if not total:
        assert low == high == -math.inf
    elif limit is None:
        assert low == high == pytest.approx(math.log(total), abs=1e-9)
    else:
        assert memory < 10**6
        assert -math.inf < low <= math.log(total) + 1e-15
        assert math.log(total) - 1e-15 <= high < math.inf


@given(rngs)
def test_the_probability_of_evidence_is_at_most_one(rng):
    graph = random_graph(rng, directed=True)
    total = joint(graph, evidence := random_evidence(rng, graph)).sum()
    with within(memory=1):
        low, high, _ = bounds(Planner(graph), evidence)
    assert math.exp(low) - 1e-12 <= total <= math.exp(high) + 1e-12
    assert high <= 1e-12


@pytest.mark.slow
def test_they_tighten_with_memory_and_meet_when_elimination_fits():
    planner, found = Planner(spin_glass(16, 1, 0)), []
    for memory in (2**12, 2**18, 2**20, 2**24):
        with within(memory=memory):
            found.append(bounds(planner, {}))
    lows, highs, limits = zip(*found, strict=True)
    assert limits == ("memory", "memory", "memory", None)
    assert (np.diff(lows) > 0).all()
    assert (np.diff(highs) < 0).all()
    assert lows[-1] == highs[-1]


@pytest.mark.slow
def test_mini_buckets_take_no_more_memory_than_they_forecast(tier):
    model = restricted(Planner(spin_glass(20, 1, 0)), {})
    plan = plan_mini_buckets(model.flat, order_for(model.flat), 2**16, keep=False)
    upper_bound(plan, model.logs, maximise=False)
    tracemalloc.start()
    upper_bound(plan, model.logs, maximise=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak <= plan.memory
