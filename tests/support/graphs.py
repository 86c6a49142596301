"""All DAGs, and their scores by the textbook's formulas, to check the searches against."""

import itertools
import math
from collections import Counter
from functools import cache

import numpy as np

from pgm_solvers.structure.knowledge import Knowledge
from pgm_solvers.structure.sample import Sample
from pgm_solvers.structure.sets import members


@cache
def all_dags(count):
    """Each DAG as a tuple of sets of parents."""
    found = set()
    for order in itertools.permutations(range(count)):
        pairs = list(itertools.combinations(order, 2))
        for chosen in itertools.product([0, 1], repeat=len(pairs)):
            graph = [0] * count
            for parent, child in itertools.compress(pairs, chosen):
                graph[child] |= 1 << parent
            found.add(tuple(graph))
    return sorted(found)


def arcs_of(graph):
    return {(parent, child) for child, parents in enumerate(graph) for parent in members(parents)}


def family_score(sample, child, parents, name, size=1):
    cells, rows = Counter(), Counter()
    for row, weight in zip(sample.codes.T.tolist(), sample.weights.tolist(), strict=True):
        given = tuple(row[parent] for parent in members(parents))
        cells[given, row[child]] += weight
        rows[given] += weight
    states, lines = sample.sizes[child], math.prod(sample.sizes[p] for p in members(parents))
    if name in ("bdeu", "k2"):
        a = 1 if name == "k2" else size / states / lines
        return sum(math.lgamma(a + n) - math.lgamma(a) for n in cells.values()) - sum(
            math.lgamma(a * states + n) - math.lgamma(a * states) for n in rows.values()
        )
    fit = sum(n * math.log(n / rows[given]) for (given, _), n in cells.items() if n)
    cost = {"loglik": 0, "aic": 1, "bic": math.log(sample.weights.sum()) / 2}[name]
    return fit - cost * lines * (states - 1)


def scorer(sample, name, size=1):
    family = cache(lambda child, parents: family_score(sample, child, parents, name, size))
    return lambda graph: sum(itertools.starmap(family, enumerate(graph)))


def random_sample(seed, count=4, rows=120):
    """Rows in which each variable often follows two earlier ones, with varied kinds of weight."""
    generator = np.random.default_rng(seed)
    sizes = tuple(generator.choice([1, 2, 2, 2, 3, 3, 4], count).tolist())
    codes = np.array([generator.integers(size, size=rows) for size in sizes], np.int8)
    order = generator.permutation(count)
    for at, child in enumerate(order[1:], 1):
        one, other = codes[generator.choice(order[:at], 2)]
        follows = generator.random(rows) < generator.uniform(0, 0.9)
        codes[child, follows] = (np.maximum(one, other) % sizes[child])[follows]
    whole = generator.integers(1, 9, rows)
    weights = [np.ones(rows), whole * 1.0, whole / 8, generator.uniform(0.5, 3, rows)][seed % 4]
    return Sample(codes, sizes, weights)


def random_knowledge(seed, count=4):
    generator = np.random.default_rng(seed)
    required, allowed, _ = Knowledge.none(count)
    for parent, child in generator.integers(count, size=(generator.integers(4), 2)).tolist():
        allowed[child] &= ~(1 << parent)
    if generator.random() < 0.5:
        parent, child = generator.permutation(count)[:2].tolist()
        required[child] |= 1 << parent
        allowed[child] |= 1 << parent
    return Knowledge(required, allowed, int(generator.integers(1, count)))


def obeys(graph, knowledge):
    return all(
        parents & must == must
        and not parents & ~may
        and parents.bit_count() <= knowledge.max_parents
        for parents, must, may in zip(graph, knowledge.required, knowledge.allowed, strict=True)
    )
