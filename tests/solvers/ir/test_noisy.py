"""A noisy-MAX, as one table and as a chain, against every way that its draws can fall."""

from fractions import Fraction
from unittest.mock import patch

import numpy as np
import pytest
from enumeration import joint, random_evidence, rngs, summed
from hypothesis import given, settings

from pgm_solvers.counting.count import count
from pgm_solvers.exact import solve
from pgm_solvers.exact.layout import Planner
from pgm_solvers.exact.prepare import Findings
from pgm_solvers.ir import expand
from pgm_solvers.ir.arithmetic import plain
from pgm_solvers.ir.factors import Cause, Cells, FactorGraph, NoisyMax, NoisyOr, Table
from pgm_solvers.runtime.limits import OverBudget, within


def random_chances(rng, levels):
    weights = rng.integers(0, 4, levels)
    weights[0] += weights.sum() == 0
    return tuple(Fraction(int(weight), int(weights.sum())) for weight in weights)


def random_noisy_graph(rng):
    """Up to three parents with tables of their own, and their noisy-MAX."""
    sizes = tuple(rng.integers(1, 4, rng.integers(1, 5)).tolist())
    child, causes = len(sizes) - 1, []
    for size in sizes[:-1]:
        rows = rng.integers(0, 3, size)  # Row 2 is for the states that are no cause.
        groups = [tuple(np.flatnonzero(rows == row).tolist()) for row in (0, 1)]
        causes.append(tuple(Cause(g, random_chances(rng, sizes[child])) for g in groups if g))
    levels = tuple(rng.permutation(sizes[child]).tolist())
    leak = random_chances(rng, sizes[child])
    priors = [Table((v,), Cells(np.array(random_chances(rng, sizes[v]))), v) for v in range(child)]
    factor = NoisyMax(tuple(range(len(sizes))), tuple(causes), leak, levels, child)
    return FactorGraph(sizes, (*priors, factor))


@pytest.mark.parametrize("most_axes", [0, 16], ids=["chain", "table"])
@settings(max_examples=30)
@given(rngs)
def test_sums_and_counts(most_axes, rng):
    graph = random_noisy_graph(rng)
    evidence, keep = random_evidence(rng, graph), tuple(range(len(graph.sizes)))
    expected = joint(graph, evidence)
    with patch.object(expand, "_MAX_AXES", most_axes):
        findings = Findings.of(graph.sizes, evidence)
        found = solve.sum_product(Planner(graph), findings, keep, exact=True)
        assert count(graph, evidence, exact=True)[0] == expected.sum()
    assert np.array_equal(plain(found)[0], summed(expected, keep))


@given(rngs)
def test_a_noisy_or_with_its_true_states_anywhere(rng):
    true, strengths = tuple(rng.integers(0, 2, 4).tolist()), random_chances(rng, 4)
    graph = FactorGraph((2,) * 4, (NoisyOr((0, 1, 2, 3), true, strengths[1:], strengths[0], 3),))
    assert np.array_equal(expand.tabulate(*graph.factors, graph.sizes)[1].fractions, joint(graph))
    with patch.object(expand, "_MAX_AXES", 0):
        findings = Findings.of(graph.sizes, {})
        found = solve.sum_product(Planner(graph), findings, (0, 1, 2, 3), exact=True)
    assert np.array_equal(plain(found)[0], joint(graph))


def even_graph(parents, levels):
    even = (Fraction(1, levels),) * levels
    causes = ((Cause((0,), even),),) * parents
    factor = NoisyMax(tuple(range(parents + 1)), causes, even, tuple(range(levels)), parents)
    return FactorGraph((*[2] * parents, levels), (factor,))


@pytest.mark.parametrize(
    ("parents", "levels", "cells"), [(200, 3, 3 + 200 * 3 * 2 * 3), (2, 100, 2 * 2 * 100)]
)
def test_the_smaller_of_the_chain_and_the_table_is_made(parents, levels, cells):
    tables = expand.expand(even_graph(parents, levels)).tables
    assert sum(table.cells.floats.size for table in tables) == cells


def test_links_that_are_over_the_budget_are_not_made():
    with within(memory=10**6), pytest.raises(OverBudget):
        expand.expand(even_graph(30, 2000))
