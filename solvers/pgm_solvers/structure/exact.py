"""Find the best of all graphs, by dynamic programming over sets (Silander and Myllymäki, 2006).

Every DAG has a sink, which is no variable's parent. So the best DAG on a set of variables is some
sink with its best parents among the rest, on top of the best DAG on the rest. An array over all the
sets has each one at the index that is its integer.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from pgm_solvers.ir.arithmetic import Array, Floats, Ints
from pgm_solvers.runtime.jit import Kernel, by_element, compiled_form_of, tier, unsigned
from pgm_solvers.runtime.jobs import run_jobs
from pgm_solvers.runtime.limits import check_time
from pgm_solvers.runtime.progress import track
from pgm_solvers.structure.sample import Sample
from pgm_solvers.structure.scores import MAX_TABLE, Scores
from pgm_solvers.structure.sets import Graph, Set, members
from pgm_solvers.structure.terms import Prior, cell_term, looked_up

MAX_VARIABLES = 22

_SECONDS_PER_ROW = 2e-9
"""The time that compiled code takes to count one row for one set."""

_ROWS_IN_A_JOB = 2**26
"""About the most rows that one job counts, over all its sets."""


class Forecast(NamedTuple):
    """The most that a proof will take. Large tables are skipped, so it is often quicker."""

    seconds: float
    memory: float


def forecast(sample: Sample) -> Forecast:
    variables = len(sample.sizes)
    rows = len((sample if sample.has_gaps else sample.distinct()).weights)
    sets = 2.0 ** min(variables, 900)
    return Forecast(sets * (rows + variables**2) * _SECONDS_PER_ROW, sets * (4 * variables + 80))


def best_graph(scores: Scores) -> Graph:
    """Return a graph that no other beats, among those that the knowledge allows."""
    count = len(scores.sample.sizes)
    cells, sizes = np.ones(1), np.zeros(1, np.int8)  # of each set's table, and of the set itself
    for states in scores.sample.sizes:
        cells, sizes = np.append(cells, cells * states), np.append(sizes, sizes + 1)
    terms = _all_terms(scores)
    family_scores = partial(_family_scores, scores, terms, cells, sizes)
    best_among = [_best_of_subsets(family_scores(child)) for child in range(count)]
    sinks = _best_sinks(best_among, sizes)
    graph, rest = [0] * count, (1 << count) - 1
    while rest:
        sink = int(sinks[rest])
        rest ^= 1 << sink
        parents, found = _without(sink, np.arange(len(cells))), family_scores(sink)
        tied = parents[(found == best_among[sink][_index(rest, sink)]) & (parents & ~rest == 0)]
        graph[sink] = int(tied[sizes[tied].argmin()])
    return graph


def _without(variable: int, values: Array) -> Array:
    """Return the values of the sets that lack a variable."""
    return values.reshape(-1, 2, 1 << variable)[:, 0].ravel()


def _with(variable: int, values: Array) -> Array:
    """Return the values of the same sets, each with the variable added."""
    return values.reshape(-1, 2, 1 << variable)[:, 1].ravel()


def _index(sets: Array | Set, variable: int) -> Array:
    """Return the place of each set among those that lack a variable."""
    return np.asarray(sets >> (variable + 1) << variable | sets & ((1 << variable) - 1))


def _family_scores(
    scores: Scores, terms: dict[Prior, Floats], cells: Floats, sizes: Array, child: int
) -> Floats:
    """Return a variable's score with each set of the others as its parents, or −∞ if ruled out."""
    check_time()
    knowledge, states = scores.knowledge, scores.sample.sizes[child]
    of_family, of_parents = scores.rule.priors(states)
    parents, required = _without(child, np.arange(len(cells))), knowledge.required[child]
    found = _with(child, terms[of_family]) - _without(child, terms[of_parents])
    found -= scores.penalty * (states - 1) * cells[parents]
    is_allowed = (parents & required == required) & (parents & ~knowledge.allowed[child] == 0)
    is_allowed &= (sizes[parents] <= knowledge.max_parents) & ~np.isnan(found)
    found[~is_allowed] = -np.inf
    found[_index(required, child)] = scores.family(child, required)
    return np.asarray(found)


def _best_of_subsets(values: Floats) -> Floats:
    """Give each set the greatest value of any of its subsets, in place."""
    for variable in range(len(values).bit_length() - 1):
        pairs = values.reshape(-1, 2, 1 << variable)
        np.maximum(pairs[:, 1], pairs[:, 0], out=pairs[:, 1])
    return values


def _best_sinks(best_among: list[Floats], sizes: Array) -> Array:
    """Return the sink of the best DAG on each set, working up from the smallest sets."""
    best, sinks = np.full(len(sizes), -np.inf), np.zeros(len(sizes), np.int8)
    best[0] = 0
    for size in track(range(len(best_among)), len(best_among), "Ordering"):
        check_time()
        sets = np.flatnonzero(sizes == size)
        for sink, with_parents in enumerate(best_among):
            rest = sets[sets >> sink & 1 == 0]
            whole, score = rest | 1 << sink, best[rest] + with_parents[_index(rest, sink)]
            is_better = score > best[whole]
            best[whole[is_better]], sinks[whole[is_better]] = score[is_better], sink
    return sinks


def _largest_useful_table(scores: Scores) -> float:
    """Return a size of table above which no family can be the best.

    No fit is above 0. So a family whose penalty alone is worse than the whole score of the required
    parents loses to those (de Campos and Ji, 2011).
    """
    if not scores.penalty:
        return MAX_TABLE
    useful = [
        -scores.family(child, required) / scores.penalty * states / (states - 1)
        for child, required in enumerate(scores.knowledge.required)
        if (states := scores.sample.sizes[child]) > 1
    ]
    return min(max(useful, default=1), MAX_TABLE)


def _all_terms(scores: Scores) -> dict[Prior, Floats]:
    """Return the term of every set under each prior, or NaN where its table is of no use."""
    sample = scores.sample.distinct()
    sample, rows = sample._replace(codes=sample.codes.astype(np.int32)), len(sample.weights)
    priors = sorted({prior for states in sample.sizes for prior in scores.rule.priors(states)})
    # The sets of one job agree on all the variables but the first few.
    few = min(len(sample.sizes), max(_ROWS_IN_A_JOB // rows, 1).bit_length(), 14)
    limits = _largest_useful_table(scores), scores.knowledge.max_parents + 1
    tier.expect(4e-7 * rows * 2 ** len(sample.sizes))
    job = partial(_terms_above, sample, np.array(priors), scores.terms.scale, few, *limits)
    parts = []
    for part in run_jobs(job, range(0, 1 << len(sample.sizes), 1 << few), "Counting"):
        check_time()
        parts.append(part)
    return dict(zip(priors, np.hstack(parts), strict=True))


def _terms_above(
    sample: Sample,
    priors: Floats,
    scale: float,
    few: int,
    most_cells: float,
    most_members: int,
    base: Set,
) -> Floats:
    """Return the terms of the sets that add any of the first `few` variables to `base`."""
    terms, listed = np.full((len(priors), 1 << few), np.nan), members(base)
    cells, spare = sample.combinations(listed), most_members - len(listed)
    if cells <= most_cells and spare >= 0:
        cell_of_row = np.zeros((few + 1, len(sample.weights)), np.int32)
        cell_of_row[0] = sample.cells(listed)[0]
        sizes = np.array(sample.sizes[:few], np.int64)
        _visit_sets(
            terms, cell_of_row, sample.codes, sizes, sample.weights, priors, scale,
            float(cells), float(most_cells), spare,
        )  # fmt: skip
    return terms


@Kernel
def _visit_sets(
    terms: Floats,
    cell_of_row: Array,
    codes: Array,
    sizes: Ints,
    weights: Floats,
    priors: Floats,
    scale: float,
    base_cells: float,
    most_cells: float,
    most_members: int,
) -> None:
    """Fill in the terms. A set's cells are those of the set without its lowest member, split.

    The sets are visited in ascending order. So `cell_of_row[k]`, which is for the last set that had
    k members, is always the one to split.
    """
    counts, tabulated = np.zeros(int(most_cells) + 1), np.zeros(16)
    for variables in range(terms.shape[1]):
        cells, depth, lowest = base_cells, 0, 0
        for variable in range(len(sizes) - 1, -1, -1):
            if variables >> variable & 1:
                cells, depth, lowest = cells * sizes[variable], depth + 1, variable
        if cells > most_cells or depth > most_members:
            continue
        if depth:
            _split(cell_of_row[depth], cell_of_row[depth - 1], codes[lowest], sizes[lowest])
        filled = _count_rows(counts, cell_of_row[depth], weights, int(cells))
        for at in range(len(priors)):
            pseudo, term = priors[at, 0] + priors[at, 1] / cells, 0.0
            for count in range(len(tabulated)):
                tabulated[count] = cell_term(float(count), pseudo, scale)
            for weight in by_element(counts[:filled]):
                term += looked_up(weight, pseudo, scale, tabulated)
            terms[at, variables] = term


def _split(after: Array, before: Array, states: Array, size: int) -> None:
    """Give each row its cell in a table that has one more variable."""
    after[:] = before * size + states


@compiled_form_of(_split)
def _split_in_place(after: Array, before: Array, states: Array, size: int) -> None:
    for row in range(len(after)):
        after[row] = before[row] * size + states[row]


def _count_rows(counts: Floats, cell_of_row: Array, weights: Floats, cells: int) -> int:
    """Put the weights of the cells that are not empty at the start of `counts`. Say how many."""
    found = np.bincount(cell_of_row, weights)
    found = found[found > 0]
    counts[: len(found)] = found
    return len(found)


@compiled_form_of(_count_rows)
def _count_rows_in_place(counts: Floats, cell_of_row: Array, weights: Floats, cells: int) -> int:
    for cell in range(cells):
        counts[cell] = 0
    for row in range(len(weights)):
        counts[unsigned(cell_of_row[row])] += weights[row]
    filled = 0
    for cell in range(cells):
        counts[unsigned(filled)] = counts[cell]
        filled += counts[cell] > 0
    return filled
