"""A prepared question against enumeration, and the work and memory that it saves."""

import numpy as np
import pytest
from enumeration import joint, random_graph, random_variables, rngs, summed
from hypothesis import given

from pgm_solvers.exact import layout, solve
from pgm_solvers.exact import prepare as preparing
from pgm_solvers.exact.layout import Planner
from pgm_solvers.exact.prepare import Findings, Task, prepare
from pgm_solvers.execution.kernels import arrays
from pgm_solvers.ir.arithmetic import Wide, plain
from pgm_solvers.ir.factors import Cells, FactorGraph, Table
from pgm_solvers.planning.schedule import MARGINALS
from pgm_solvers.runtime.limits import ZeroWeight, within

compiled_only = pytest.mark.parametrize(
    "tier", [pytest.param("numba", marks=pytest.mark.slow)], indirect=True
)


def random_findings(rng, graph, observed, weighted, powers=1):
    """New values, some of them zeros, with the observed variables in any order."""
    observed = tuple(rng.permutation(observed).tolist())
    states = [int(rng.integers(graph.sizes[v])) for v in observed]
    weights = [
        rng.integers(0, 6, graph.sizes[v]) * 10.0 ** rng.integers(-powers, powers) for v in weighted
    ]
    return Findings(observed, states, list(map(Table, zip(weighted), map(Cells, weights))))


def enumerated(graph, findings):
    evidence = {v: (s,) for v, s in zip(findings.observed, findings.states, strict=True)}
    return joint(graph._replace(factors=(*graph.factors, *findings.likelihoods)), evidence)


@pytest.mark.parametrize("powers", [1, 305])
@given(rngs)
def test_marginals_of_any_targets_as_states_and_likelihoods_change(tier, powers, rng):
    graph = random_graph(rng)
    planner, observed = Planner(graph), random_variables(rng, graph)
    weighted, targets = random_variables(rng, graph, 2), random_variables(rng, graph) or None
    for _ in range(5):
        findings = random_findings(rng, graph, observed, weighted, powers)
        table = enumerated(graph, findings)
        try:
            question = prepare(planner, Task(MARGINALS, targets=targets), findings)
            found = solve.posteriors(question, findings)
        except ZeroWeight:
            assert table.sum() == 0
            continue
        expected = [summed(table, (v,)) / table.sum() for v in targets or range(table.ndim)]
        np.testing.assert_allclose(found, np.hstack(expected).astype(float), rtol=1e-12)


@pytest.mark.parametrize("exact", [False, True])
@given(rngs)
def test_tables_as_states_and_likelihoods_change(tier, exact, rng):
    graph = random_graph(rng)
    planner, observed = Planner(graph), random_variables(rng, graph)
    weighted, keep = random_variables(rng, graph, 2), random_variables(rng, graph, 2)
    for _ in range(5):
        findings = random_findings(rng, graph, observed, weighted)
        found = plain(solve.sum_product(planner, findings, keep, exact=exact))[0]
        expected = summed(enumerated(graph, findings), keep)
        np.testing.assert_allclose(
            np.asarray(found, float), np.asarray(expected, float), rtol=1e-12
        )


def sparse_graph(rng, sizes):
    """Tables with many zeros, large enough that steps run in every way and reuse their space."""
    scopes = [tuple(rng.permutation(len(sizes))[: rng.integers(2, 6)].tolist()) for _ in range(7)]
    shapes = [[sizes[v] for v in scope] for scope in scopes]
    values = [rng.random(shape) * (rng.random(shape) < rng.choice([0.3, 1])) for shape in shapes]
    return FactorGraph(sizes, tuple(map(Table, scopes, map(Cells, values))))


@pytest.mark.slow
@given(rngs)
def test_repeats_of_large_sparse_steps(tier, monkeypatch, rng):
    monkeypatch.setattr(arrays, "BLOCK", 2**11)
    graph = sparse_graph(rng, tuple(rng.choice([2, 3, 5, 7, 9], 7).tolist()))
    table = np.ones(graph.sizes)
    for scope, cells, _ in graph.factors:
        table = np.einsum(table, range(7), cells.floats, scope, range(7))
    planner = Planner(graph)
    for state in (0, 1, 0, 1):
        seen = table * (np.arange(graph.sizes[6]) == state)
        if seen.any():
            expected = np.hstack([summed(seen, (v,)) / seen.sum() for v in range(7)])
            found = solve.marginals(planner, Findings((6,), [state]))
            np.testing.assert_allclose(found, expected, rtol=1e-10)


@compiled_only
def test_a_repeat_whose_steps_are_shared_among_threads(tier):
    rng, size = np.random.default_rng(0), 170
    a, b, c = rng.random((size, size, 2)), rng.random((size, size)), rng.random((size, size))
    tables = map(Table, [(0, 1, 3), (1, 2), (0, 2)], map(Cells, [a, b, c]))
    planner = Planner(FactorGraph((size, size, size, 2), tuple(tables)))
    for state in (0, 1, 0, 1):
        findings = Findings((3,), [state])
        question = prepare(planner, Task(MARGINALS), findings)
        weights = np.einsum("ij,jk,ik->i", a[..., state], b, c)
        found = solve.posteriors(question, findings)[:size]
        np.testing.assert_allclose(found, weights / weights.sum(), rtol=1e-10)
    assert question.repeat(findings).tape.largest >= 4e6


def chain(length, size=2):
    """A chain in which no two tables share their numbers."""
    rng = np.random.default_rng(1)
    scopes = [(0,), *((v - 1, v) for v in range(1, length))]
    cells = [Cells(0.1 + rng.random([size] * len(scope)), rows=True) for scope in scopes]
    return FactorGraph((size,) * length, tuple(map(Table, scopes, cells, range(length))))


def test_a_repeat_keeps_a_weight_too_small_for_floats(tier):
    graph, rng = chain(1500), np.random.default_rng(2)
    planner, observed = Planner(graph), tuple(range(1500))
    for _ in range(3):
        states = rng.integers(2, size=1500).tolist()
        entries = [
            cells.floats[tuple(states[v] for v in scope)] for scope, cells, _ in graph.factors
        ]
        found = solve.sum_product(planner, Findings(observed, states))
        assert isinstance(found, Wide)
        assert found.log().item() == pytest.approx(np.log(entries).sum(), rel=1e-12)


@pytest.fixture
def calls(monkeypatch):
    """Count the searches for an order, the simplifications and the layouts."""
    counts = dict.fromkeys(["find_order", "simplify", "flatten"], 0)

    def count(module, name):
        function = getattr(module, name)

        def counted(*arguments, **keywords):
            counts[name] += 1
            return function(*arguments, **keywords)

        monkeypatch.setattr(module, name, counted)

    for module, name in ((preparing, "find_order"), (preparing, "simplify"), (layout, "flatten")):
        count(module, name)
    return counts


def test_many_questions_in_turn_are_each_planned_for_good(tier, calls):
    graph, rng = chain(40), np.random.default_rng(3)
    planner = Planner(graph)

    def ask_all():
        for v in range(39):
            solve.marginals(planner, random_findings(rng, graph, (v,), ()))
            likelihood = Table((v + 1,), Cells(0.1 + rng.random(2)))
            solve.sum_product(planner, Findings(likelihoods=[likelihood]), (v,))

    ask_all()
    ask_all()
    before = dict(calls)
    ask_all()
    assert calls == before
    assert all(before.values())


@compiled_only
def test_work_that_the_values_do_not_reach_is_done_once(tier):
    planner, findings = Planner(chain(100)), Findings((99,), [0])
    question = [prepare(planner, Task(), findings) for _ in range(2)][-1]
    assert len(question.repeat(findings).tape.steps) < len(question.job(findings).tape.steps)


@compiled_only
def test_an_answer_is_worked_out_again_though_nothing_varies(tier):
    planner, findings = Planner(chain(10)), Findings()
    question = [prepare(planner, Task(MARGINALS), findings) for _ in range(2)][-1]
    assert len(question.repeat(findings).tape.steps) == len(question.job(findings).tape.steps)


def test_a_first_question_touches_only_the_tables_that_it_needs():
    graph = chain(50)
    solve.sum_product(Planner(graph), Findings((1,), [0]), (2,))
    assert ["floats" in vars(table.cells) for table in graph.factors] == [True] * 3 + [False] * 47


def test_the_cache_takes_at_most_an_eighth_of_the_budget(tier):
    graph = chain(30, size=12)
    planner, sizes = Planner(graph), []
    with within(memory=2**22):
        for v in [*range(30)] * 3:
            for state in range(2):
                found = solve.marginals(planner, Findings((v,), [state]))
                assert found[12 * v + state] == 1
            sizes.append(planner.cache.nbytes)
    assert 2**18 < max(sizes) <= 2**19
