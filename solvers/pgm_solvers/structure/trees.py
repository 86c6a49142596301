"""Graphs of a fixed shape: the best tree, naive Bayes, and naive Bayes with a tree added."""

import numpy as np

from pgm_solvers.exact.costs import require_table
from pgm_solvers.ir.arithmetic import Floats
from pgm_solvers.ir.flat import starts
from pgm_solvers.runtime.limits import check_time
from pgm_solvers.structure.independence import n_log_n
from pgm_solvers.structure.knowledge import Knowledge
from pgm_solvers.structure.sample import Sample
from pgm_solvers.structure.sets import Graph

_ENTRIES_AT_ONCE = 2**21


def chow_liu(sample: Sample, knowledge: Knowledge, root: int) -> Graph:
    """Return the tree with the highest likelihood (Chow and Liu, 1968)."""
    return best_tree(pair_gains(sample), knowledge, root)


def naive_bayes(knowledge: Knowledge, target: int) -> Graph:
    """Return the required arcs, and one from the target to each variable that has room for it."""
    graph = list(knowledge.required)
    for child, parents in enumerate(graph):
        if knowledge.allows(target, child) and parents.bit_count() < knowledge.max_parents:
            graph[child] |= 1 << target
    return graph


def tree_augmented(sample: Sample, knowledge: Knowledge, target: int) -> Graph:
    """Return naive Bayes, with the tree that adds the most to it (Friedman and others, 1997)."""
    naive, others = naive_bayes(knowledge, target), ~(1 << target)
    classes = (sample.rows(sample.codes[target] == state) for state in range(sample.sizes[target]))
    gains = np.asarray(sum(map(pair_gains, classes)))
    required = [parents & others for parents in knowledge.required]
    allowed = [
        may & others if child != target and parents.bit_count() < knowledge.max_parents else must
        for child, (parents, may, must) in enumerate(
            zip(naive, knowledge.allowed, required, strict=True)
        )
    ]
    tree = best_tree(gains, Knowledge(required, allowed, 1), int(target == 0))
    return [one | other for one, other in zip(naive, tree, strict=True)]


def pair_gains(sample: Sample) -> Floats:
    """Return what linking each pair adds to the log-likelihood of the rows that show both.

    That is their mutual information times the number of those rows. With a column of 0s and 1s for
    each state, one product of matrices counts every pair.
    """
    first_state = starts(list(sample.sizes))
    states, firsts = int(first_state[-1]), first_state[:-1]
    require_table([states, states], 40)
    variable_of = np.repeat(np.arange(len(firsts)), sample.sizes)
    state_of = (np.arange(states) - firsts[variable_of]).astype(sample.codes.dtype)
    counts, step = np.zeros((states, states)), max(_ENTRIES_AT_ONCE // states, 256)
    for at in range(0, len(sample.weights), step):
        check_time()
        marks = (sample.codes[variable_of, at : at + step] == state_of[:, None]).astype(float)
        counts += (marks * sample.weights[at : at + step]) @ marks.T
    margins = np.add.reduceat(counts, firsts, axis=1)
    of_pairs = np.add.reduceat(np.add.reduceat(n_log_n(counts), firsts), firsts, axis=1)
    of_margins = np.add.reduceat(n_log_n(margins), firsts)
    gains = of_pairs - of_margins - of_margins.T + n_log_n(np.add.reduceat(margins, firsts))
    return np.asarray(np.maximum((gains + gains.T) / 2, 0).round(7))


def best_tree(gains: Floats, knowledge: Knowledge, root: int) -> Graph:
    """Return the arcs that gain the most in all, with at most one into each variable.

    A pair whose gain is below 0 is not linked, so there may be several trees.
    """
    count = len(gains)
    if not knowledge.max_parents:
        return [0] * count
    is_allowed = np.array([[may >> v & 1 for may in knowledge.allowed] for v in range(count)], bool)
    if any(knowledge.required) or (is_allowed != is_allowed.T).any():
        return _best_branching(gains, knowledge)
    gains = np.where(is_allowed, gains, -1.0)
    # This is Prim's algorithm: the tree grows from the root by its best link to the rest.
    graph, best, source = [0] * count, np.full(count, -1.0), np.zeros(count, np.int64)
    is_outside, newest = np.ones(count, bool), root % count
    for _ in range(count - 1):
        is_outside[newest] = False
        is_better = gains[newest] > best
        best[is_better], source[is_better] = gains[newest, is_better], newest
        newest = int(np.where(is_outside, best, -np.inf).argmax())
        if best[newest] >= 0:
            graph[newest] = 1 << int(source[newest])
    return graph


def _best_branching(gains: Floats, knowledge: Knowledge) -> Graph:
    """Do the same where the knowledge directs some links, by Edmonds' (1967) algorithm."""
    import networkx as nx

    arcs: nx.DiGraph[int] = nx.DiGraph()
    overwhelming = abs(gains).sum() + len(gains)
    for parent, child in np.ndindex(gains.shape):
        if knowledge.requires(parent, child):
            arcs.add_edge(parent, child, weight=overwhelming)
        elif knowledge.allows(parent, child) and not knowledge.required[child]:
            arcs.add_edge(parent, child, weight=gains[parent, child] + 1e-8)
    graph = list(knowledge.required)
    for parent, child in nx.maximum_branching(arcs).edges:
        graph[child] |= 1 << parent
    return graph
