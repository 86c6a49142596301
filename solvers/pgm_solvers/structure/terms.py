"""Count the joint table of a set of variables, and sum it up in one number: its term.

Every score of a family is the term of the family less the term of its parents. A term adds up one
number for each cell, which depends on the cell's count n and on a pseudo-count a:

    n ln n                  with no pseudo-count, for the likelihood
    ln Γ(a + n) − ln Γ(a)   with one, for the marginal likelihood

Each of those numbers is rounded to a multiple of a tiny power of two, so that their sums are exact
in any order. Graphs that should tie then tie exactly, in either tier and on any worker.

Compiled code counts 64 rows at a time. Each state has a string of bits that marks its rows, and the
count of a cell is the number of bits that its states' strings have in common.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy import uint64

from pgm_solvers.ir.arithmetic import Array, Floats, Ints
from pgm_solvers.ir.flat import starts
from pgm_solvers.runtime.jit import Kernel, by_element, inner, tier, unsigned
from pgm_solvers.structure.sample import Sample
from pgm_solvers.structure.sets import Set, members

_BITS_KEPT = 38
"""The precision of a cell's number, in bits below the greatest that a term can be."""

_MAX_TABULATED = 2**14
"""The counts below this have their n ln n worked out beforehand."""

_WORDS_PER_ROW = 16
"""The number of words of bits that compiled code compares while NumPy counts one row."""

_MAX_WEIGHTS = 64
"""The most different weights in rows that are counted by their bits."""


class Prior(NamedTuple):
    """The pseudo-count of a cell: some for itself, and an equal share of some for its table."""

    per_cell: float = 0.0
    per_table: float = 0.0


class _Strings(NamedTuple):
    """The strings of bits, in which rows of one weight stand together in a run of whole words."""

    bits: Array  # (state of any variable, word)
    first_state: Ints  # of each variable, among the rows of `bits`
    first_word: Ints  # of each run
    weights: Floats  # of the rows in each run


class Terms:
    """The terms of the sets of a sample's variables, each counted only once. It has no gaps."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        greatest = (sample.total + 16) * math.log(sample.total + 16)
        self.scale = 2.0 ** (_BITS_KEPT - math.ceil(math.log2(greatest)))
        """Every term is a whole number over this."""
        self._single: dict[tuple[Set, Prior], float] = {}
        self._extended: dict[tuple[Set, Prior], Floats] = {}
        self._everyone = np.arange(len(sample.sizes))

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
        if tier.compiled and cells <= self._most_cells_by_bits:
            listed = np.array(base, np.int64)
            return _terms_by_bits(
                *self._strings, listed, added, prior.per_cell, share, self.scale, tabulated
            )
        cell_of_row, terms = sample.cells(base)[0], np.zeros(len(added))
        for at, variable in enumerate(added.tolist()):
            size = sample.sizes[variable]
            counts = np.bincount(cell_of_row * size + sample.codes[variable], sample.weights)
            pseudo = prior.per_cell + share / size
            terms[at] = _sum_of_terms(
                np.asarray(counts[counts > 0], float), pseudo, self.scale, tabulated
            )
        return terms

    @cached_property
    def _tabulated(self) -> Floats:
        """The number n ln n for each small whole n."""
        table = np.zeros(int(min(self.sample.total + 1, _MAX_TABULATED)))
        _tabulate(table, 0.0, self.scale)
        return table

    @cached_property
    def _weights(self) -> Floats:
        return np.unique(self.sample.weights)

    @cached_property
    def _most_cells_by_bits(self) -> float:
        """The size of a table beyond which comparing strings is slower than counting rows."""
        if len(self._weights) > _MAX_WEIGHTS:
            return 0
        rows, sizes = len(self.sample.weights), self.sample.sizes
        words = rows / 64 + 32 * len(self._weights)  # Starting a run costs as much as some words.
        return _WORDS_PER_ROW * (rows + 2000) / words / max(sum(sizes) / len(sizes) - 1, 1)

    @cached_property
    def _strings(self) -> _Strings:
        sample, runs = self.sample, []
        first_state = starts(list(sample.sizes))
        for weight in self._weights:
            codes = (
                sample.codes[:, sample.weights == weight]
                if len(self._weights) > 1
                else sample.codes
            )
            run = np.zeros((first_state[-1], -(-codes.shape[1] // 64) * 8), np.uint8)
            for column, size, first in zip(codes, sample.sizes, first_state, strict=False):
                states = np.arange(size, dtype=column.dtype)
                packed = np.packbits(column == states[:, None], axis=1)
                run[first : first + size, : packed.shape[1]] = packed
            runs.append(run.view(np.uint64))
        first_word = starts([run.shape[1] for run in runs])
        return _Strings(np.hstack(runs), first_state, first_word, self._weights)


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


@inner
def _ones(word: uint64) -> uint64:
    """Count the bits that are 1, by adding neighbours. The compiler makes it one instruction."""
    word -= (word >> uint64(1)) & uint64(0x5555555555555555)
    word = (word & uint64(0x3333333333333333)) + ((word >> uint64(2)) & uint64(0x3333333333333333))
    word = (word + (word >> uint64(4))) & uint64(0x0F0F0F0F0F0F0F0F)
    return (word * uint64(0x0101010101010101)) >> uint64(56)


@inner
def _weight_in_both(one: Array, other: Array, first_word: Ints, weights: Floats) -> float:
    """Return the weight of the rows that two strings both mark."""
    total = 0.0
    for run in range(len(weights)):
        rows = uint64(0)
        for word in range(unsigned(first_word[run]), unsigned(first_word[run + 1])):
            rows += _ones(one[word] & other[word])
        total += weights[run] * rows
    return total


@Kernel
def _terms_by_bits(
    bits: Array,
    first_state: Ints,
    first_word: Ints,
    weights: Floats,
    base: Ints,
    added: Ints,
    per_cell: float,
    share: float,
    scale: float,
    tabulated: Floats,
) -> Floats:
    """Visit each filled cell of the table of `base`, and split it by each of `added`."""
    terms, depth = np.zeros(len(added)), np.int64(0)
    # The rows of `rows[d]` are those that have the chosen states of the first d variables.
    rows = np.empty((len(base) + 1, bits.shape[1]), uint64)
    chosen = np.zeros(len(base) + 1, np.int64)
    for word in range(bits.shape[1]):
        rows[0, word] = 0
        for state in range(first_state[1]):
            rows[0, word] |= bits[state, word]
    while depth >= 0:
        if depth == len(base):
            cell = rows[depth]
            whole = _weight_in_both(cell, cell, first_word, weights)
            for at in range(len(added)):
                first, end = first_state[added[at]], first_state[added[at] + 1]
                pseudo, rest = per_cell + share / (end - first), whole
                for state in range(first, end - 1):
                    if rest > 0:
                        count = _weight_in_both(cell, bits[state], first_word, weights)
                        terms[at] += looked_up(count, pseudo, scale, tabulated)
                        rest -= count
                terms[at] += looked_up(rest, pseudo, scale, tabulated)
            depth -= 1
        elif first_state[base[depth]] + chosen[depth] == first_state[base[depth] + 1]:
            chosen[depth] = 0
            depth -= 1
        else:
            state = first_state[base[depth]] + chosen[depth]
            chosen[depth] += 1
            any_row = uint64(0)
            for word in range(bits.shape[1]):
                rows[depth + 1, word] = rows[depth, word] & bits[state, word]
                any_row |= rows[depth + 1, word]
            if any_row:
                depth += 1
    return terms
