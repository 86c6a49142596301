"""Graphs of a fixed shape: the best tree, naive Bayes, and naive Bayes with a tree added."""

import numpy as np

from pgm_solvers.exact.costs import require_table
from pgm_solvers.ir.arithmetic import Floats, Ints
from pgm_solvers.ir.flat import starts
from pgm_solvers.runtime.limits import check_time
from pgm_solvers.structure.independence import n_log_n
from pgm_solvers.structure.knowledge import Knowledge
from pgm_solvers.structure.sample import Sample
from pgm_solvers.structure.sets import Graph, members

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
    # Whole numbers keep the sums exact. The 2 makes a link of no gain better than none, and the 1
    # decides where the root is, since a tree gains the same from any.
    worths = 4 * np.round(gains / max(gains.max(), 1) * 2**44) + 2
    worths = np.vstack([np.where(gains < 0, -np.inf, worths), np.arange(count) == root])
    for child, (must, may) in enumerate(zip(knowledge.required, knowledge.allowed, strict=True)):
        sources = members(must) or [*members(may if knowledge.max_parents else 0), count]
        worths[np.isin(range(count + 1), sources, invert=True), child] = -np.inf
    sources = _best_branching(worths)
    return [0 if source == count else 1 << source for source in sources]


def _best_branching(worths: Floats) -> list[int]:
    """Choose a parent for each variable, so that the worths are greatest and there is no cycle.

    `worths` is (parent, child), and its extra last row is for having no parent. This is the
    algorithm of Chu and Liu (1965) and Edmonds (1967). Each variable takes its best arc. A cycle
    becomes one group, which takes the arc from outside that loses least, in place of its own.
    """
    count = worths.shape[1]
    arcs = np.arange(worths.size).reshape(worths.shape)  # the arc that each entry stands for
    group = np.arange(count + 1)  # the variable that speaks for each variable's group
    taken, source, waiting = [], dict[int, int](), list(range(count))
    while waiting:
        head = waiting.pop()
        source[head] = tail = int(worths[:, head].argmax())
        taken.append((np.flatnonzero(group == head), int(arcs[tail, head])))
        worths[:, head] -= worths[tail, head]
        cycle = [head]
        while (tail := int(group[source[cycle[-1]]])) in source and tail != head:
            cycle.append(tail)
        if tail == head:
            _merge(worths, arcs, cycle)
            _merge(worths.T, arcs.T, cycle)
            worths[head, head] = -np.inf
            group[np.isin(group, cycle)] = head
            del source[head]
            waiting.append(head)
    parents = np.full(count, -1)
    for inside, arc in reversed(taken):  # An arc into a group displaces those into its parts.
        if (parents[inside] < 0).all():
            parents[arc % count] = arc // count
    return list(parents.tolist())


def _merge(worths: Floats, arcs: Ints, cycle: list[int]) -> None:
    """Give the cycle's first member the best entries of all its rows, and empty the other rows."""
    best, columns = np.array(cycle)[worths[cycle].argmax(axis=0)], np.arange(worths.shape[1])
    worths[cycle[0]], arcs[cycle[0]] = worths[best, columns], arcs[best, columns]
    worths[cycle[1:]] = -np.inf
