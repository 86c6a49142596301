"""Counting against enumeration, by every route."""

import json
import math
from decimal import Decimal
from fractions import Fraction

import networkx
import numpy as np
import pytest
from enumeration import joint, random_evidence, random_graph, rngs
from hypothesis import given, settings

import pgm
from pgm_solvers.counting import count as counting
from pgm_solvers.counting import ganak, residues, simplify_cnf
from pgm_solvers.counting.choices import exclusive_groups, with_choices
from pgm_solvers.counting.cnf import encode
from pgm_solvers.counting.count import count
from pgm_solvers.exact import solve
from pgm_solvers.exact.layout import Planner
from pgm_solvers.exact.prepare import Findings, Task, job_for
from pgm_solvers.ir import expand
from pgm_solvers.ir.factors import Cells, Clause, FactorGraph, Table
from pgm_solvers.runtime.limits import ZeroWeight


def random_formula(rng):
    """Clauses with equivalences, gates and choices among them; perhaps weighted or projected."""
    size = int(rng.integers(4, 9))

    def literals(count):
        return ((1 + rng.permutation(size)[:count]) * rng.choice([1, -1], count)).tolist()

    clauses = [literals(rng.choice([1, 2, 2, 3, 3, 3, 4])) for _ in range(rng.integers(0, 7))]
    for a, b, c in (literals(3) for _ in range(rng.integers(0, 3))):
        clauses += [
            [[a, -b], [-a, b]],
            [[-a, b], [-a, c], [a, -b, -c]],
            [[-a, -b], [-a, -c], [-b, -c]],
            [[a, b, c], [a, -b, -c], [-a, b, -c], [-a, -b, c]],
        ][rng.integers(4)]
    hidden = frozenset(np.flatnonzero(rng.random(size) < rng.choice([0, 0.4])).tolist())
    weighed = np.flatnonzero(rng.random(size) < rng.choice([0, 0.5])).tolist()
    weights = [Table((v,), Cells(rng.integers(-2, 9, 2) / 4)) for v in weighed if v not in hidden]
    return FactorGraph((2,) * size, (*(Clause(tuple(c)) for c in clauses), *weights), hidden)


@pytest.mark.slow
@settings(max_examples=400)
@given(rngs)
def test_formulas(rng):
    graph = random_formula(rng)
    expected = joint(graph).sum()
    assert count(graph, {}, exact=True).value == expected
    assert float(count(graph, {}).value) == pytest.approx(float(expected), rel=1e-13)


@given(rngs)
def test_long_clauses_and_choices_keep_the_count(tier, monkeypatch, rng):
    monkeypatch.setattr(expand, "SMALL", 8)
    graph = random_formula(rng)
    formula = encode(graph, {}).formula
    for same in (graph, with_choices(formula, exclusive_groups(formula))):
        assert solve.sum_product(Planner(same), Findings(), exact=True).item() == joint(graph).sum()


@given(rngs)
def test_tightening_keeps_every_solution(monkeypatch, rng):
    monkeypatch.setattr(simplify_cnf, "_MANY_CLAUSES", 0)
    graph = random_formula(rng)
    assert np.array_equal(joint(simplify_cnf.tightened(graph)), joint(graph))


@given(rngs)
def test_marginals_of_a_projected_formula(tier, rng):
    graph = random_formula(rng)
    graph = graph._replace(factors=tuple(f for f in graph.factors if isinstance(f, Clause)))
    table = joint(graph)
    if table.sum() == 0:
        with pytest.raises(ZeroWeight):
            solve.marginals(Planner(graph), Findings())
        return
    found = solve.marginals(Planner(graph), Findings())
    for v in set(range(table.ndim)) - graph.projected:
        assert found[2 * v] == pytest.approx(float(table.take(0, v).sum() / table.sum()))


@given(rngs)
def test_any_graph_keeps_its_count_as_a_formula(rng):
    graph = random_graph(rng)
    evidence = random_evidence(rng, graph)
    as_clauses = with_choices(encode(graph, evidence).formula, [])
    expected = joint(graph, evidence).sum()
    assert count(graph, evidence, exact=True).value == expected
    if len(as_clauses.sizes) < 40:
        assert solve.sum_product(Planner(as_clauses), Findings(), exact=True).item() == expected


def test_a_variable_with_many_states_as_a_formula():
    formula = encode(FactorGraph((40,), ()), {0: tuple(range(3, 40))}).formula
    assert solve.sum_product(Planner(with_choices(formula, [])), Findings()).item() == 37


@given(rngs)
def test_handing_over_to_the_search(tier, monkeypatch, rng):
    monkeypatch.setattr(counting, "AFFORDABLE", -1)
    monkeypatch.setattr(counting, "CHEAP", -1)
    graph = random_formula(rng)
    expected = joint(graph).sum()
    found = count(graph, {}, exact=True)
    assert found.value == expected
    if expected and Clause in map(type, graph.factors):
        assert found.method == "search"
    assert float(count(graph, {}).value) == pytest.approx(float(expected), rel=1e-13)


@given(rngs)
def test_the_cycles_of_implications_are_those_that_networkx_finds(rng):
    graph = networkx.DiGraph(rng.integers(1, 13, (rng.integers(1, 25), 2)).tolist())
    found = simplify_cnf._cycles(graph, lambda node: list(graph[node]))
    expected = (c for c in networkx.strongly_connected_components(graph) if len(c) > 1)
    assert sorted(map(sorted, found)) == sorted(map(sorted, expected))


def test_one_very_long_clause():
    assert count(FactorGraph((2,) * 300, (Clause(tuple(range(1, 301))),)), {}).value == 2**300 - 1


@pytest.mark.slow
@pytest.mark.skipif(not ganak.is_installed(), reason="pyganak is not installed")
@settings(max_examples=25)
@given(rngs)
def test_handing_over_to_ganak(monkeypatch, rng):
    monkeypatch.setattr(counting, "AFFORDABLE", -1)
    monkeypatch.setattr(counting, "PATIENCE", 0)
    graph = random_formula(rng)
    assert float(count(graph, {}).value) == pytest.approx(float(joint(graph).sum()), abs=1e-12)


def test_residues_recombine_to_the_exact_count(tier, monkeypatch):
    """Independent sets of a 9 × 30 grid, against a transfer matrix in Python's integers."""
    cell = np.arange(1, 271).reshape(30, 9)
    pairs = [*zip(cell[1:].flat, cell[:-1].flat, strict=True)]
    pairs += zip(cell[:, 1:].flat, cell[:, :-1].flat, strict=True)
    graph = FactorGraph((2,) * 270, tuple(Clause((-int(a), -int(b))) for a, b in pairs))
    ways = {row: 1 for row in range(2**9) if not row & row >> 1}
    for _ in range(29):
        ways = {row: sum(n for last, n in ways.items() if not row & last) for row in ways}
    primes, run_modulo = [], residues.run_modulo
    monkeypatch.setattr(residues, "run_modulo", lambda j, p: primes.append(p) or run_modulo(j, p))
    assert residues.count_solutions(job_for(Planner(graph), Task(), {})) == sum(ways.values())
    assert len(primes) > 1 or tier == "numpy"


@pytest.mark.parametrize("weight", [Fraction(1, 10**30), Fraction(10**30)])
def test_weighted_counts_leave_the_range_of_floats(tier, weight):
    weights = [Table((v,), Cells(np.array([weight, weight]))) for v in range(40)]
    chain = [Clause((v, v + 1)) for v in range(1, 40)]
    solutions = round(((1 + math.sqrt(5)) / 2) ** 42 / math.sqrt(5))  # a Fibonacci number
    found = count(FactorGraph((2,) * 40, (*chain, *weights)), {}).value
    assert float(Fraction(found) / weight**40) == pytest.approx(solutions, rel=1e-13)


def test_weights_that_cancel_give_exactly_zero():
    weights = [Table((v,), Cells(np.array(w))) for v, w in enumerate([[0.1, 0.2], [3, -1.0]])]
    assert count(FactorGraph((2, 2), (Clause((1, -2)), *weights)), {}).value == 0


def test_the_corpus(corpus, recwarn):
    for case in json.loads((corpus / "cnf" / "answers.json").read_text()):
        with pgm.limits(timeout=60):
            found = pgm.load(corpus / "cnf" / case["file"]).count()
        if "w" in case["kind"]:
            assert float(found / Decimal(case["count"])) == pytest.approx(1, rel=1e-9), case["file"]
        else:
            assert found == int(case["count"]), case["file"]
