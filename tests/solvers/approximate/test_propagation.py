"""Belief propagation: exact on trees, and with loops at the fixed point of the textbook."""

import math
from contextlib import suppress

import numpy as np
import pytest
from enumeration import random_evidence, rngs
from hypothesis import given
from wide import spin_glass, tangled, weights_of

from pgm_solvers.approximate.propagation import Schedule, propagate
from pgm_solvers.approximate.restricted import restricted
from pgm_solvers.exact import solve
from pgm_solvers.exact.layout import Planner
from pgm_solvers.exact.prepare import Findings
from pgm_solvers.ir.factors import Cells, FactorGraph, Table
from pgm_solvers.runtime.limits import ZeroWeight


def run(graph, evidence=None, **options):
    return propagate(restricted(Planner(graph), evidence or {}), Schedule(**options))


def forest(rng):
    """Each factor has one old variable at most, so there is no loop."""
    sizes, factors = [2], []
    for _ in range(rng.integers(1, 6)):
        new = rng.integers(1, 4, rng.integers(0, 3)).tolist()
        old = rng.integers(0, len(sizes), int(rng.random() < 0.8)).tolist()
        scope = rng.permutation([*old, *range(len(sizes), len(sizes) + len(new))]).astype(int)
        sizes += new
        shape = [sizes[v] for v in scope]
        values = np.exp(rng.normal(0, 4, shape)) * (rng.random(shape) > 0.15)
        factors.append(Table(tuple(scope.tolist()), Cells(np.asarray(values))))
    return FactorGraph(tuple(sizes), tuple(factors))


def marginals_of(table):
    axes = range(table.ndim)
    return np.concatenate([np.einsum(table, list(axes), [v]) for v in axes]) / table.sum()


@pytest.mark.parametrize("options", [{}, {"flooding": True}, {"damping": 0.5}])
@given(rngs)
def test_on_a_tree_beliefs_are_marginals_and_bethe_is_exact(tier, options, rng):
    graph = forest(rng)
    table = weights_of(graph, evidence := random_evidence(rng, graph))
    if not table.any():
        with pytest.raises(ZeroWeight):
            run(graph, evidence, **options)
        return
    found = run(graph, evidence, **options)
    assert found.converged
    assert options or found.sweeps <= 3
    np.testing.assert_allclose(found.values, marginals_of(table), atol=1e-8)
    assert ((found.values == 0) == (marginals_of(table) == 0)).all()
    assert found.log_partition == pytest.approx(math.log(table.sum()), abs=1e-7)


def textbook_beliefs(graph, sweeps=400):
    """Damped flooding on plain probabilities, with the Bethe value from the beliefs' entropies."""
    tables = [(f.scope, f.cells.floats) for f in graph.factors]
    sent = {(t, v): np.ones(graph.sizes[v]) for t, (scope, _) in enumerate(tables) for v in scope}

    def belief(v, without=None):
        messages = [m for (t, w), m in sent.items() if w == v and t != without]
        product = np.prod([np.ones(graph.sizes[v]), *messages], axis=0)
        return product / product.sum()

    def with_messages(t, without=None):
        scope, values = tables[t]
        others = [x for v in scope if v != without for x in (belief(v, t), [v])]
        return np.einsum(
            values, list(scope), *others, list(scope) if without is None else [without]
        )

    for _ in range(sweeps):
        fresh = {(t, v): with_messages(t, v) for t, v in sent}
        sent = {key: (sent[key] + new / new.sum()) / 2 for key, new in fresh.items()}
    beliefs = [belief(v) for v in range(len(graph.sizes))]
    bethe = sum((sum(w == v for _, w in sent) - 1) * b @ np.log(b) for v, b in enumerate(beliefs))
    for t, (_, values) in enumerate(tables):
        joint = with_messages(t) / with_messages(t).sum()
        bethe += (joint * np.log(values / joint)).sum()
    return np.concatenate(beliefs), bethe


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_with_loops_it_reaches_the_textbook_fixed_point(tier, seed):
    graph = tangled(np.random.default_rng(seed), zeros=0)
    weak = [Table(f.scope, Cells(np.asarray(f.cells.floats**0.4))) for f in graph.factors]
    found = run(graph := graph._replace(factors=tuple(weak)))
    beliefs, bethe = textbook_beliefs(graph, sweeps=120)
    np.testing.assert_allclose(found.values, beliefs, atol=1e-8)
    assert found.log_partition == pytest.approx(bethe, abs=1e-7)


@given(rngs)
def test_zeros_never_rule_out_what_is_possible(tier, rng):
    table = weights_of(graph := tangled(rng, zeros=0.1), {})
    if table.any():
        found = run(graph, most_sweeps=4)
        assert (found.values[marginals_of(table) > 0] > 0).all()
        assert math.isfinite(found.log_partition)


def test_taking_turns_converges_where_flooding_does_not(tier):
    # Four spins that would all disagree make flooding swing to and fro, damped or not.
    apart = Cells(np.array([[1.0, 20], [20, 1]]))
    pairs = [Table((a, b), apart) for b in range(4) for a in range(b)]
    graph = FactorGraph((2,) * 4, (*pairs, Table((0,), Cells(np.array([1.0, 1.2])))))
    flooded = run(graph, flooding=True, damping=0, most_sweeps=300)
    assert (flooded.converged, flooded.sweeps) == (False, 300)
    assert run(graph).converged


@pytest.mark.slow
def test_the_default_converges_on_more_spin_glasses_than_flooding():
    graphs = [spin_glass(5, 2, seed) for seed in range(20)]
    plain = sum(run(graph, flooding=True, damping=0).converged for graph in graphs)
    assert sum(run(graph).converged for graph in graphs) > plain


def test_a_thousand_messages_to_one_variable_do_not_underflow(tier):
    for_it, against = Cells(np.array([1, 1e-3])), Cells(np.array([1e-3, 1]))
    tables = [Table((0,), cells) for cells in [for_it] * 501 + [against] * 500]
    found = run(FactorGraph((2,), tuple(tables)))
    np.testing.assert_allclose(found.values, [1000 / 1001, 1 / 1001])
    assert found.log_partition == pytest.approx(500 * math.log(1e-3) + math.log(1.001))


@pytest.mark.parametrize("options", [{}, {"flooding": True}, {"damping": 0.5}])
def test_overwhelming_evidence_on_each_side_of_a_copy_is_weighed(tier, options):
    for_it, against = Cells(np.array([1, 1e-100])), Cells(np.array([1e-100, 1]))
    tables = [Table((0,), for_it)] * 9 + [Table((2,), against)] * 9
    tables += [Table((0, 1), Cells(np.eye(2))), Table((1, 2), Cells(np.diag([1.0, 3])))]
    found = run(FactorGraph((2, 2, 2), tuple(tables)), **options)
    assert found.converged
    np.testing.assert_allclose(found.values, [0.25, 0.75] * 3, atol=1e-8)
    assert found.log_partition == pytest.approx(900 * math.log(0.1) + math.log(4))


@pytest.mark.parametrize("options", [{}, {"flooding": True}, {"damping": 0.5}])
@given(rngs)
def test_a_tree_is_solved_however_far_apart_its_numbers_are(tier, options, rng):
    graph = forest(rng)
    steep = [Table(f.scope, Cells(np.asarray(f.cells.floats**35))) for f in graph.factors]
    steep += [Table((v,), Cells(10 ** rng.uniform(-290, 0, n))) for v, n in enumerate(graph.sizes)]
    steep += [Table((v,), Cells(10 ** rng.uniform(-290, 0, n))) for v, n in enumerate(graph.sizes)]
    graph = graph._replace(factors=tuple(steep))
    with suppress(ZeroWeight):
        exact = solve.marginals(Planner(graph), Findings())
        np.testing.assert_allclose(run(graph, **options).values, exact, atol=1e-7)
