"""Count the joint table of a set of variables, and sum it up in one number: its term.

Every score of a family is the term of the family less the term of its parents. A term adds up one
number for each cell, which depends on the cell's count n and on a pseudo-count a:

    n ln n                  with no pseudo-count, for the likelihood
    ln Γ(a + n) − ln Γ(a)   with one, for the marginal likelihood

Each of those numbers is rounded to a multiple of a tiny power of two, so that their sums are exact
in any order. Graphs that should tie then tie exactly, in either tier and on any worker.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pgm_solvers.ir.arithmetic import Floats, Ints
from pgm_solvers.runtime.jit import Kernel, by_element, inner, tier, unsigned
from pgm_solvers.structure.counting import MAX_COUNTS, Counter
from pgm_solvers.structure.sample import Sample
from pgm_solvers.structure.sets import Set, members

_BITS_KEPT = 38
"""The precision of a cell's number, in bits below the greatest that a term can be."""

_MAX_TABULATED = 2**14
"""The counts below this have their n ln n worked out beforehand."""


class Prior(NamedTuple):
    """The pseudo-count of a cell: some for itself, and an equal share of some for its table."""

    per_cell: float = 0.0
    per_table: float = 0.0


class Terms:
    """The terms of the sets of a sample's variables, each counted only once. It has no gaps."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        greatest = (sample.total + 16) * math.log(sample.total + 16)
        self.scale = 2.0 ** (_BITS_KEPT - math.ceil(math.log2(greatest)))
        """Every term is a whole number over this."""
        self._single: dict[tuple[Set, Prior], float] = {}
        self._extended: dict[tuple[Set, Prior], Floats] = {}
        self._everyone, self._states = np.arange(len(sample.sizes)), sum(sample.sizes)

    def __reduce__(self) -> tuple[type["Terms"], tuple[Sample]]:
        return Terms, (self.sample,)  # A worker counts again sooner than it reads the caches.

    def of(self, variables: Set, prior: Prior) -> float:
        """Return the term of a set."""
        if (key := (variables, prior)) not in self._single:
            self._single[key] = self._find(variables, prior)
        return self._single[key]

    def _find(self, variables: Set, prior: Prior) -> float:
        listed = members(variables)
        for variable in listed:
            if (known := self._extended.get((variables ^ (1 << variable), prior))) is not None:
                return float(known[variable])
        if not listed:
            return cell_term(self.sample.total, sum(prior), self.scale)
        if len(listed) == 1:  # Every variable will be asked for, and one count serves them all.
            return float(self.extended(0, prior)[listed[0]])
        return float(self._count(listed[:-1], np.array(listed[-1:]), prior)[0])

    def extended(self, variables: Set, prior: Prior) -> Floats:
        """Return for each variable outside a set the term of the set with that one added."""
        if (key := (variables, prior)) not in self._extended:
            self._extended[key] = self._count(members(variables), self._everyone, prior)
        return self._extended[key]

    def _count(self, base: list[int], added: Ints, prior: Prior) -> Floats:
        """Return the term of the variables of `base` together with each of `added` in turn."""
        sample, cells = self.sample, self.sample.combinations(base)
        rows, share = len(sample.weights), prior.per_table / cells
        tabulated = self._tabulated[:0] if any(prior) else self._tabulated
        tier.expect((2e-5 + 4e-9 * rows) * len(added))
        if tier.compiled and min(cells, rows) * self._states <= MAX_COUNTS:
            totals, counts = self._counter.count(base, added, cells)
            first_state, per_cell = self._counter.first_state, prior.per_cell
            return _terms_of(
                totals, counts, first_state, added, per_cell, share, self.scale, tabulated
            )
        cell_of_row, terms = sample.cells(base)[0].astype(np.int64), np.zeros(len(added))
        for at, variable in enumerate(added.tolist()):
            size = sample.sizes[variable]
            found = np.bincount(cell_of_row * size + sample.codes[variable], sample.weights)
            pseudo = prior.per_cell + share / size
            terms[at] = _sum_of_terms(
                np.asarray(found[found > 0], float), pseudo, self.scale, tabulated
            )
        return terms

    @cached_property
    def _tabulated(self) -> Floats:
        """The number n ln n for each small whole n."""
        table = np.zeros(int(min(self.sample.total + 1, _MAX_TABULATED)))
        _tabulate(table, 0.0, self.scale)
        return table

    @cached_property
    def _counter(self) -> Counter:
        return Counter(self.sample)


@inner
def cell_term(count: float, pseudo: float, scale: float) -> float:
    """Return what one cell adds to a term, as a whole number over `scale`."""
    if count <= 0:
        return 0.0
    if pseudo == 0:
        exact = count * math.log(count)
    else:
        exact = math.lgamma(pseudo + count) - math.lgamma(pseudo)
    return math.floor(exact * scale + 0.5) / scale


@inner
def looked_up(count: float, pseudo: float, scale: float, tabulated: Floats) -> float:
    """Return `cell_term`, from a table if that has it."""
    whole = int(count)
    if whole == count and 0 <= whole < len(tabulated):
        return float(tabulated[unsigned(whole)])
    return cell_term(count, pseudo, scale)


@Kernel
def _tabulate(table: Floats, pseudo: float, scale: float) -> None:
    for count in range(len(table)):
        table[count] = cell_term(float(count), pseudo, scale)


@Kernel
def _sum_of_terms(counts: Floats, pseudo: float, scale: float, tabulated: Floats) -> float:
    total = 0.0
    for count in by_element(counts):
        total += looked_up(count, pseudo, scale, tabulated)
    return total


@Kernel
def _terms_of(
    totals: Floats,
    counts: Floats,
    first_state: Ints,
    added: Ints,
    per_cell: float,
    share: float,
    scale: float,
    tabulated: Floats,
) -> Floats:
    """Return a term for each variable of `added`, from what a `Counter` has counted."""
    terms = np.zeros(len(added))
    for cell in range(len(totals)):
        for at in range(len(added) if totals[cell] else 0):
            first, end = first_state[added[at]], first_state[added[at] + 1]
            pseudo, rest = per_cell + share / (end - first), totals[cell]
            for state in range(first, end - 1):
                terms[at] += looked_up(counts[cell, state], pseudo, scale, tabulated)
                rest -= counts[cell, state]
            terms[at] += looked_up(rest, pseudo, scale, tabulated)
    return terms
