"""The textbook core equals enumeration, and the fast engine equals the textbook core."""

from fractions import Fraction

import numpy as np
import pytest
from enumeration import joint, random_graph, random_variables, rngs, summed
from hypothesis import given

from pgm_solvers.exact import solve
from pgm_solvers.exact.layout import Planner
from pgm_solvers.exact.prepare import Findings
from pgm_solvers.ir.arithmetic import Wide, plain
from pgm_solvers.ir.factors import Cells, FactorGraph, Table
from pgm_solvers.textbook.elimination import eliminate, variable_elimination
from pgm_solvers.textbook.factor import Factor, product

both_numbers = pytest.mark.parametrize("exact", [False, True])


def factors_of(graph, *, exact=True):
    """The graph's tables, and a table of ones for each variable, so that each is mentioned."""
    ones = [Factor.exact([v], [1] * size) for v, size in enumerate(graph.sizes)]
    factors = [*(Factor(scope, cells.fractions) for scope, cells, _ in graph.factors), *ones]
    return factors if exact else [Factor(f.scope, Wide.of(f.values)) for f in factors]


def random_question(rng, graph):
    """Some observed states, some other variables to keep, and the rest in any order."""
    evidence = {v: int(rng.integers(graph.sizes[v])) for v in random_variables(rng, graph)}
    keep = tuple(v for v in random_variables(rng, graph) if v not in evidence)
    rest = [v for v in range(len(graph.sizes)) if v not in evidence and v not in keep]
    return evidence, keep, rng.permutation(rest).astype(int).tolist()


def as_sets(evidence):
    return {variable: (state,) for variable, state in evidence.items()}


def assert_same(found, expected, exact):
    if exact:
        assert np.array_equal(found, expected)
    else:
        np.testing.assert_allclose(found, np.asarray(expected, float), rtol=1e-12)


def loopy_graph(rng):
    """Sixteen variables in cycles, with some zeros: too many worlds to enumerate quickly."""
    sizes = tuple(rng.integers(2, 4, 16).tolist())
    scopes = [((v + rng.integers(2, 5)) % 16, v, (v + 1) % 16) for v in range(16)]
    scopes = [tuple(map(int, scope[rng.integers(2) :])) for scope in scopes]
    tables = [rng.choice(30, [sizes[v] for v in scope]).astype(float) for scope in scopes]
    return FactorGraph(sizes, tuple(map(Table, scopes, map(Cells, tables))))


@both_numbers
@given(rngs)
def test_any_order_agrees_with_enumeration(exact, rng):
    graph = random_graph(rng)
    evidence, keep, order = random_question(rng, graph)
    found = variable_elimination(factors_of(graph, exact=exact), order, evidence)
    expected = summed(joint(graph, as_sets(evidence)), keep)
    assert_same(plain(found.aligned(keep)), expected, exact)


@given(rngs)
def test_a_step_keeps_the_sum_and_multiplies_only_what_mentions_the_variable(rng):
    graph = random_graph(rng)
    factors, variable = factors_of(graph), int(rng.integers(len(graph.sizes)))
    step = eliminate(factors, variable)
    others = [v for v in range(len(graph.sizes)) if v != variable]
    after = product([*step.rest, step.summed]).aligned(others)
    assert np.array_equal(after, product(factors).sum_out(variable).aligned(others))
    neighbours = {v for factor in factors if variable in factor.scope for v in factor.scope}
    assert set(step.product.scope) == neighbours


@both_numbers
@given(rngs)
def test_the_engines_tables_are_the_textbooks(tier, exact, rng):
    graph = random_graph(rng)
    evidence, keep, order = random_question(rng, graph)
    expected = variable_elimination(factors_of(graph), order, evidence).aligned(keep)
    found = solve.sum_product(
        Planner(graph), Findings.of(graph.sizes, as_sets(evidence)), keep, exact=exact
    )
    assert_same(plain(found)[0], expected, exact)


@both_numbers
@given(rngs)
def test_the_engines_marginals_are_the_textbooks_on_wider_graphs(tier, exact, rng):
    graph = loopy_graph(rng)
    evidence, _, _ = random_question(rng, graph)
    asked, *_ = (v for v in rng.permutation(16).tolist() if v not in evidence)
    order = [v for v in range(16) if v != asked and v not in evidence]
    weights = variable_elimination(factors_of(graph, exact=False), order, evidence).values
    expected = plain(weights / weights.sum((0,), keepdims=True))
    found = solve.marginals(
        Planner(graph), Findings.of(graph.sizes, as_sets(evidence)), exact=exact
    )
    first = sum(graph.sizes[:asked])
    assert_same(found[first : first + graph.sizes[asked]].astype(float), expected, False)


def test_a_long_product_of_floats_does_not_underflow():
    tiny = Factor([0], Wide.of(np.array([1e-200, 3e-200])))
    total = variable_elimination([tiny] * 3, [0], {}).values.item()
    assert Fraction(total) * 10**600 == pytest.approx(28)


@pytest.mark.parametrize(
    ("order", "evidence", "message"),
    [([], {0: True}, "by its number"), ([0], {0: 1}, "no factor mentions variable 0")],
)
def test_a_students_slip_is_named(order, evidence, message):
    with pytest.raises(ValueError, match=message):
        variable_elimination([Factor.exact([0], [0.2, 0.8])], order, evidence)
