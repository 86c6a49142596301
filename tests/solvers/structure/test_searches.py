"""Every way of finding a graph, against plain enumeration of all the DAGs."""

import itertools
import math
import pickle

import networkx as nx
import numpy as np
import pytest
from graphs import all_dags, arcs_of, family_score, obeys, random_knowledge, random_sample, scorer
from hypothesis import given
from hypothesis import strategies as st

from pgm_solvers.runtime.jit import tier as current
from pgm_solvers.structure import exact, trees
from pgm_solvers.structure.independence import chi_square_tail, g_squared
from pgm_solvers.structure.knowledge import Knowledge
from pgm_solvers.structure.methods import METHODS, Request, graphs
from pgm_solvers.structure.pc import pc
from pgm_solvers.structure.sample import Sample
from pgm_solvers.structure.scores import SCORES, Rule, Scores
from pgm_solvers.structure.search import last, search
from pgm_solvers.structure.sets import members

seeds = st.integers(0, 10**6)
rules = st.sampled_from([*map(Rule, SCORES), Rule("bdeu", 7.5)])


@given(seeds, rules)
def test_family_scores_are_the_textbooks(tier, seed, rule):
    sample = random_sample(seed, count=5)
    scores = Scores(sample, rule, Knowledge.none(5))
    for parents in (0, 0b10, 0b1100, 0b1110):
        own = scores.family(0, parents)
        assert own == pytest.approx(family_score(sample, 0, parents, *rule), abs=1e-5)
        better = {more: score for score, more in scores.additions(0, parents)}
        for other in members(0b11110 & ~parents):
            true = family_score(sample, 0, parents | 1 << other, *rule)
            if abs(true - own) > 1e-5:
                assert better.get(parents | 1 << other) == (
                    pytest.approx(true, abs=1e-5) if true > own else None
                )


@pytest.mark.parametrize("seed", range(4))
def test_many_rows_and_large_tables_are_counted_alike(tier, seed):
    few = random_sample(seed, count=9, rows=400)
    many = Sample(np.tile(few.codes, 50), few.sizes, np.tile(few.weights, 50))
    scores = Scores(many, Rule(), Knowledge.none(9))
    for parents in (0b10, 0b111111110):
        true = family_score(few._replace(weights=50 * few.weights), 0, parents, "bic")
        assert scores.family(0, parents) == pytest.approx(true, abs=1e-2)


def test_more_different_rows_than_one_block_of_bits_holds_are_all_counted(tier):
    codes = np.random.default_rng(0).integers(3, size=(16, 20_000), dtype=np.int8)
    sample = Sample(codes, (3,) * 16, np.ones(20_000))
    scores = Scores(sample, Rule(), Knowledge.none(16))
    for parents in (0, 0b110):
        true = family_score(sample, 0, parents, "bic")
        assert scores.family(0, parents) == pytest.approx(true, abs=1e-4)


@given(seeds, st.sampled_from(["bic", "aic", "bdeu"]))
def test_equivalent_graphs_tie_exactly(tier, seed, name):
    scores = Scores(random_sample(4 * seed), Rule(name), Knowledge.none(4))
    assert scores.total([0, 1, 2, 4]) == scores.total([2, 4, 8, 0]) == scores.total([2, 0, 2, 4])


@given(seeds, rules)
def test_the_exact_search_finds_the_best_of_all_graphs(tier, seed, rule):
    sample, knowledge = random_sample(seed), random_knowledge(seed)
    score, found = scorer(sample, *rule), exact.best_graph(Scores(sample, rule, knowledge))
    assert tuple(found) in all_dags(4)
    assert obeys(found, knowledge)
    best = max(score(graph) for graph in all_dags(4) if obeys(graph, knowledge))
    assert score(found) == pytest.approx(best, abs=1e-5)


def test_the_exact_search_is_the_same_in_many_jobs(tier, monkeypatch):
    scores = Scores(random_sample(5, count=6), Rule(), Knowledge.none(6))
    whole = exact.best_graph(scores)
    monkeypatch.setattr(exact, "_ROWS_IN_A_JOB", 200)
    assert exact.best_graph(scores) == whole


@given(seeds, rules)
def test_a_search_only_climbs_and_keeps_to_the_knowledge(seed, rule):
    sample, knowledge = random_sample(seed), random_knowledge(seed)
    score = scorer(sample, *rule)
    found = list(search(Scores(sample, rule, knowledge), knowledge.required, 4, seed))
    assert all(obeys(graph, knowledge) and tuple(graph) in all_dags(4) for graph in found)
    assert all(after > before - 1e-5 for before, after in itertools.pairwise(map(score, found)))


@pytest.mark.parametrize("seed", range(6))
def test_a_search_reaches_the_optimum_of_small_problems(seed):
    scores = Scores(random_sample(seed, count=7, rows=300), Rule(), Knowledge.none(7))
    assert scores.total(last(search(scores, [0] * 7, 8, 0))) == scores.total(
        exact.best_graph(scores)
    )


@pytest.mark.slow
def test_both_tiers_and_a_worker_find_the_same_graph():
    found = []
    for name in ("numpy", "numba"):
        with current.using(name):
            scores = Scores(random_sample(1, count=12, rows=500), Rule(), Knowledge.none(12))
            found += [
                last(search(each, [0] * 12, 4, 3))
                for each in (scores, pickle.loads(pickle.dumps(scores)))
            ]
    assert found == [found[0]] * 4


@given(seeds)
def test_the_tree_is_the_likeliest(seed):
    sample, knowledge = random_sample(seed), random_knowledge(seed)._replace(max_parents=1)
    score, found = scorer(sample, "loglik"), trees.chow_liu(sample, knowledge, seed % 4)
    assert obeys(found, knowledge)
    best = max(score(graph) for graph in all_dags(4) if obeys(graph, knowledge))
    assert score(found) == pytest.approx(best, abs=1e-5)


@given(seeds)
def test_larger_branchings_are_as_good_as_those_of_networkx(seed):
    generator = np.random.default_rng(seed)
    gains = generator.integers(-3, 9, (12, 12)) * (1.0 - np.eye(12))
    found = trees.best_tree(gains, Knowledge.none(12), 0)
    best = nx.maximum_branching(nx.from_numpy_array(gains, create_using=nx.DiGraph))
    assert nx.is_branching(nx.DiGraph(arcs_of(found)))
    assert sum(gains[arc] for arc in arcs_of(found)) == best.size("weight")


def test_a_tree_points_away_from_its_root():
    sample = random_sample(4, count=8)
    for root in range(8):
        found = trees.chow_liu(sample, Knowledge.none(8), root)
        assert [variable for variable, parents in enumerate(found) if not parents] == [root]


@given(seeds)
def test_the_augmented_tree_is_the_likeliest(seed):
    sample, target = random_sample(seed), seed % 4
    shape = Knowledge.none(4)._replace(
        required=[(v != target) << target for v in range(4)], max_parents=2
    )
    score, found = scorer(sample, "loglik"), trees.tree_augmented(sample, Knowledge.none(4), target)
    assert obeys(found, shape)
    assert len(arcs_of(found)) == 5
    assert score(found) == pytest.approx(
        max(score(g) for g in all_dags(4) if obeys(g, shape)), abs=1e-5
    )


@given(seeds)
def test_g_squared_is_twice_the_gain_in_log_likelihood_on_the_rows_that_show_it(seed):
    sample = random_sample(seed)
    gain = family_score(sample, 0, 0b1110, "loglik") - family_score(sample, 0, 0b1100, "loglik")
    blanked = np.where(np.arange(4)[:, None] == seed % 4, -1, sample.codes).astype(np.int8)
    more = Sample(np.hstack([sample.codes, blanked]), sample.sizes, np.tile(sample.weights, 2))
    a, b, c, d = sample.sizes
    assert g_squared(more, 0, 1, [2, 3]) == (
        pytest.approx(2 * gain, abs=1e-8),
        (a - 1) * (b - 1) * c * d,
    )


@pytest.mark.parametrize("freedom", [1, 2, 3, 8, 51, 2000])
def test_the_tail_of_chi_square_is_the_integral_of_its_density(freedom):
    statistic = freedom + math.sqrt(2 * freedom)
    points = np.linspace(statistic, statistic + 60 + 40 * math.sqrt(freedom), 100_001)
    logs = (freedom / 2 - 1) * np.log(points / 2) - points / 2 - math.lgamma(freedom / 2)
    assert chi_square_tail(statistic, freedom) == pytest.approx(
        np.trapezoid(np.exp(logs), points) / 2, 1e-5
    )


def exact_frequencies(graph, seed):
    """Every row of a random network over four Booleans, weighted by its probability.

    The lines of a table are well apart, since an arc that changes nothing cannot be found.
    """
    generator, codes = np.random.default_rng(seed), np.indices([2] * 4, np.int8).reshape(4, -1)
    weights = np.full(16, 1e9)
    for child, parents in enumerate(graph):
        levels = generator.permutation(np.linspace(0.1, 0.9, 16)) + generator.uniform(0, 0.02, 16)
        chances = levels[np.arange(16) & int(f"{parents:04b}"[::-1], 2)]
        weights *= np.where(codes[child], chances, 1 - chances)
    return Sample(codes, (2,) * 4, weights)


def equivalence_class(graph):
    arcs = arcs_of(graph)
    links = set(map(frozenset, arcs))
    return links, {
        (a, c, b) for a, c in arcs for b, d in arcs if c == d and a < b and {a, b} not in links
    }


def test_with_endless_data_pc_finds_an_equivalent_of_every_graph():
    for seed, graph in enumerate(all_dags(4)):
        found = pc(exact_frequencies(graph, seed), Knowledge.none(4), 0.5)
        assert equivalence_class(found.graph) == equivalence_class(graph)
        assert not found.doubtful


@given(seeds, st.sampled_from(METHODS), st.booleans())
def test_every_method_gives_a_dag_that_the_knowledge_allows(seed, method, has_gaps):
    sample, knowledge = random_sample(seed), random_knowledge(seed)
    sample.codes[np.random.default_rng(seed).random(sample.codes.shape) < 0.2 * has_gaps] = -1
    target = knowledge.required.index(0)
    request = Request(method, Rule(), knowledge, knowledge.required, target, 0.3, 1, seed)
    for found in graphs(sample, request):
        assert tuple(found.graph) in all_dags(4)
        assert obeys(found.graph, knowledge)
