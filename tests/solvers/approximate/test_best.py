"""The search for the best assignment, against enumeration."""

import math
import time
from fractions import Fraction

import numpy as np
import pytest
from enumeration import random_evidence, rngs
from hypothesis import given, settings
from wide import spin_glass, tangled, weights_of

from pgm_solvers.approximate.best import max_product, noisy_chains, search, toulbar2
from pgm_solvers.approximate.best.explanation import explain
from pgm_solvers.approximate.best.local_search import LocalSearch
from pgm_solvers.approximate.restricted import Restricted, restricted
from pgm_solvers.exact import solve
from pgm_solvers.exact.layout import Planner
from pgm_solvers.exact.prepare import Findings
from pgm_solvers.ir.arithmetic import log
from pgm_solvers.ir.expand import tabulate
from pgm_solvers.ir.factors import Cause, Cells, FactorGraph, NoisyMax, NoisyOr, Table
from pgm_solvers.runtime.limits import ZeroWeight, within

needs_toulbar2 = pytest.mark.skipif(not toulbar2.is_installed(), reason="needs pytoulbar2")


@pytest.fixture
def alone(monkeypatch):
    monkeypatch.setattr(toulbar2, "is_installed", lambda: False)


def soon(seconds=60):
    return time.monotonic() + seconds


def possible(rng):
    while not (table := weights_of(graph := tangled(rng), {})).any():
        pass
    return restricted(Planner(graph), {}), table


@given(rngs)
def test_messages_keep_every_weight_and_lower_the_bound(tier, rng):
    model, table = possible(rng)
    moved = Restricted(model.flat, model.first_state, model.allowed)
    moved.logs = max_product.balanced(model, soon())
    for states in rng.integers(0, model.flat.sizes, (10, table.ndim)):
        assert math.exp(moved.log_weight(states)) == pytest.approx(
            table[tuple(model.original_states(states))]
        )
    before, after = (
        np.maximum.reduceat(each.logs, model.flat.first_cell[:-1]).sum() for each in (model, moved)
    )
    assert math.log(table.max()) - 1e-9 <= after <= before + 1e-9


@given(rngs)
def test_with_room_our_own_search_proves_the_best(tier, alone, rng):
    graph = tangled(rng)
    table = weights_of(graph, evidence := random_evidence(rng, graph))
    if not table.any():
        with pytest.raises(ZeroWeight):
            explain(Planner(graph), evidence, soon())
        return
    best = explain(Planner(graph), evidence, soon())
    assert best.is_proved
    assert table[tuple(best.states)] == pytest.approx(table.max())
    assert best.log_weight == best.log_bound == pytest.approx(math.log(table.max()))


@given(rngs)
def test_with_no_room_the_bound_holds_and_a_proof_is_true(alone, rng):
    model, table = possible(rng)
    with within(memory=1):
        best = search.search(model, soon(0.2))
    assert best.log_weight <= math.log(table.max()) + 1e-9 <= best.log_bound + 2e-9
    assert not best.is_proved or best.log_weight == pytest.approx(math.log(table.max()))


def optimum(graph):
    return log(solve.maximise(Planner(graph), Findings(), tuple(range(len(graph.sizes))))[1].item())


@pytest.mark.slow
def test_local_search_never_loses_and_reaches_the_best(tier):
    model = restricted(Planner(graph := spin_glass(13, 1.5, 0)), {})
    local, states, weights = LocalSearch(model), np.zeros(169, np.int64), []
    best = pytest.approx(optimum(graph))
    while best not in weights and len(weights) < 100:
        weights.append(model.log_weight(states := local.move(states)))
    assert np.diff([-math.inf, *weights]).min() >= -1e-9
    assert weights[-1] == best


def outcome_of(model, to_beat, stop):
    with toulbar2.solving(model, to_beat, search.TOLERANCE, stop) as solver:
        while (outcome := solver.outcome()) is None:
            assert time.monotonic() < stop + 60
            time.sleep(0.01)
    return outcome


@pytest.mark.slow
@needs_toulbar2
@settings(max_examples=20)
@given(rngs)
def test_toulbar2_finds_a_better_assignment_or_proves_that_there_is_none(rng):
    model, table = possible(rng)
    best, worst = np.log([table.max(), table[table > 0].min()])
    for to_beat in (worst - 1, best):
        states, bound = outcome_of(model, to_beat, soon())
        assert best - 1e-10 <= bound <= best + search.TOLERANCE
        assert (to_beat == best and states is None) or model.log_weight(states) == pytest.approx(
            best
        )


@pytest.mark.slow
@needs_toulbar2
def test_toulbar2_out_of_time_gives_a_bound_and_no_proof():
    model = restricted(Planner(graph := spin_glass(18, 3, 0)), {})
    best = optimum(graph)
    assert outcome_of(model, best - 1e-3, soon(0.5)).log_bound > best + 1


@pytest.mark.slow
@needs_toulbar2
def test_the_search_goes_on_if_toulbar2_dies(monkeypatch, tmp_path, caplog):
    (tmp_path / "pytoulbar2.py").write_text("import os; os.abort()")
    monkeypatch.syspath_prepend(tmp_path)
    with within(memory=2**19):
        best = search.search(restricted(Planner(spin_glass(18, 3, 0)), {}), soon(3))
    assert best.states is not None
    assert not best.is_proved
    assert "toulbar2 crashed" in caplog.text


def noisy_graph(rng):
    """Six parents with priors, and a noisy-OR or a noisy-MAX of three levels."""
    sizes, count = [2, 2, 2, 2, 2, 3], int(rng.integers(2, 4))
    priors = [Table((v,), Cells(rng.random(size), rows=True), v) for v, size in enumerate(sizes)]

    def chances():
        row = rng.choice([0, 1, 2, 7], count) + np.eye(count, dtype=int)[rng.integers(count)]
        return tuple(Fraction(int(x), int(row.sum())) for x in row)

    if count == 2:
        strengths = tuple(chances()[0] for _ in sizes)
        factor = NoisyOr(tuple(range(7)), (0,) * 7, strengths, chances()[0] / 8, 6)
    else:
        causes = tuple(tuple(Cause((s,), chances()) for s in range(1, size)) for size in sizes)
        factor = NoisyMax(tuple(range(7)), causes, chances(), tuple(rng.permutation(3).tolist()), 6)
    return FactorGraph((*sizes, count), (*priors, factor))


@pytest.mark.parametrize("most_states", [3, 512])
@settings(max_examples=12)
@given(rngs)
def test_a_chain_for_a_noisy_factor_gives_the_best(alone, monkeypatch, most_states, rng):
    monkeypatch.setattr(noisy_chains, "_SMALL", 0)
    monkeypatch.setattr(noisy_chains, "_MOST_STATES", most_states)
    graph = noisy_graph(rng)
    evidence = {0: (int(rng.integers(2)),)} if rng.random() < 0.3 else {}
    if rng.random() < 0.8:
        evidence[6] = (int(rng.integers(graph.sizes[6])),)
    noisy_table = tabulate(graph.factors[6], graph.sizes)
    table = weights_of(graph._replace(factors=(*graph.factors[:6], noisy_table)), evidence)

    relaxed = Planner(noisy_chains.for_maximum(graph, evidence))
    findings = Findings.of(relaxed.graph.sizes, evidence)
    above = solve.sum_product(relaxed, findings, tuple(range(7))).floats()[0]
    assert (above >= table * (1 - 1e-12)).all()
    if most_states == 512:
        np.testing.assert_allclose(above, table, atol=1e-13)
    if table.any():
        best = explain(Planner(graph), evidence, soon())
        assert best.is_proved
        assert table[tuple(best.states)] == pytest.approx(table.max())
