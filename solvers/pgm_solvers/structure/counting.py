"""Count the joint table of some variables with each of the others in turn, in compiled code.

There are two ways. For a small table, each state has a string of bits that marks its rows, and the
count of a cell is the number of bits that its states' strings have in common. That takes 64 rows at
a time, but once for every cell. For a large table it is quicker to go through the different rows.

Both give a matrix with a row for each cell of the first variables' table, and a column for each
state of every variable. Neither counts a variable's commonest state, since that has all the rest.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy import uint64

from pgm_solvers.ir.arithmetic import Array, Flags, Floats, Ints
from pgm_solvers.ir.flat import starts
from pgm_solvers.runtime.jit import Kernel, inner, unsigned
from pgm_solvers.structure.sample import Sample
from pgm_solvers.structure.sets import members

MAX_COUNTS = 2**22
"""The most entries in the matrix of counts."""

_FEW_ROWS = 2**14
"""The most rows that are counted by their bits with no search for those that are alike."""

_UNIT = 1 / 8
"""The least weight that filling in gaps gives to a row."""

_BLOCK = 256
"""The most words of each string that are compared at a time."""

_COUNTS_PER_PREPARING = 30
"""The number of counts by rows that take as long as making the rows ready for them."""

_WORDS_PER_ENTRY = 6
"""The number of words of bits that can be compared while one entry of a row is counted."""


class _Strings(NamedTuple):
    """The strings of bits. A row is in one run of words for each power of two in its weight."""

    bits: Array  # (state, word)
    first_word: Ints  # of each run
    weights: Floats  # of the rows in each run


class Counter:
    """The rows of a sample that has no gaps, in the forms that are quickest to count.

    Each variable's states are renumbered, so that its commonest is the last.
    """

    def __init__(self, sample: Sample) -> None:
        self.first_state = starts(list(sample.sizes))
        """The column of each variable's first state, in the matrix of counts."""
        self._are_distinct = len(sample.weights) > _FEW_ROWS
        sample = sample.distinct() if self._are_distinct else sample
        codes, self._entries = sample.codes.copy(), 0
        for column, size in zip(codes, sample.sizes, strict=True):
            # Any state would do, so a few rows are guide enough.
            commonest = int(np.bincount(column[:: len(column) // 500 + 1]).argmax())
            is_commonest, is_last = column == commonest, column == size - 1
            column += (is_commonest.view(np.int8) - is_last) * column.dtype.type(
                size - 1 - commonest
            )
            self._entries += len(column) - int(np.count_nonzero(is_commonest))
        self.sample = sample._replace(codes=codes)
        self._runs = _runs_of(sample.weights)
        # Starting a run costs as much as some words do, and starting a row as some entries.
        words = sum(np.count_nonzero(rows) / 64 + 32 for _, rows in self._runs)
        strings = int(self.first_state[-1]) - len(sample.sizes)
        by_rows = _WORDS_PER_ENTRY * (self._entries + 8 * len(sample.weights) + 10_000)
        self._most_cells_by_bits = by_rows / max(words, 1) / max(strings, 1)
        self._time_lost = 0.0  # by counting bits, in counts by rows

    def count(self, base: list[int], added: Ints, cells: int) -> tuple[Floats, Floats]:
        """Return the weight in each cell of `base`, of which it has so many, and the matrix.

        Cells that are empty may be left out. Only the columns of `added` need be right.
        """
        if cells * self.first_state[-1] <= MAX_COUNTS and self._suits_bits(cells, len(added)):
            listed = np.array(base, np.int64)
            return _count_bits(*self._strings, self.first_state, listed, added, cells)
        rows, first_entry, entries = self._rare_states
        cell_of_row, filled = rows.cells(base)
        states = int(self.first_state[-1])
        return _count_rows(cell_of_row, rows.weights, first_entry, entries, filled, states)

    def _suits_bits(self, cells: int, added: int) -> bool:
        """Choose the quicker way. The rows are not made ready until that would have paid off."""
        if not self._runs:
            return False
        slowness = cells * (added + 1) / (len(self.sample.sizes) + 1) / self._most_cells_by_bits
        self._time_lost += max(slowness - 1, 0)
        return slowness < 1 or self._time_lost < _COUNTS_PER_PREPARING

    @cached_property
    def _strings(self) -> _Strings:
        sample, parts = self.sample, []
        for _, rows in self._runs:
            codes = sample.codes if rows.all() else sample.codes.compress(rows, axis=1)
            part = np.zeros((self.first_state[-1], -(-codes.shape[1] // 64) * 8), np.uint8)
            for column, size, first in zip(codes, sample.sizes, self.first_state, strict=False):
                states = np.arange(size, dtype=column.dtype)
                packed = np.packbits(column == states[:, None], axis=1)
                part[first : first + size, : packed.shape[1]] = packed
            parts.append(part.view(np.uint64))
        first_word = starts([part.shape[1] for part in parts])
        return _Strings(np.hstack(parts), first_word, np.array([w for w, _ in self._runs]))

    @cached_property
    def _rare_states(self) -> tuple[Sample, Ints, Array]:
        """The different rows, where the entries of each begin, and those entries: its rare states.

        Rows with equally many entries stand together, so that a processor foresees their ends.
        """
        rows = self.sample if self._are_distinct else self.sample.distinct()
        lengths = (rows.codes < np.array(rows.sizes)[:, None] - 1).sum(axis=0, dtype=np.int16)
        rows = rows.rows(lengths.argsort(kind="stable"))
        by_row = np.ascontiguousarray(rows.codes.T)
        columns = by_row + self.first_state[:-1].astype(np.int32)
        entries = columns[by_row < np.array(rows.sizes) - 1].astype(np.int32, copy=False)
        return rows, np.append(0, np.sort(lengths).cumsum(dtype=np.int64)), entries


def _runs_of(weights: Floats) -> list[tuple[float, Flags]]:
    """Return the powers of two that make up the weights, each with the rows that have it.

    There are none if some weight is no whole number of `_UNIT`.
    """
    if weights.min() == weights.max():
        return [(float(weights[0]), np.ones(len(weights), np.bool_))]
    if (weights % _UNIT).any() or weights.max() > 2**40:
        return []
    units = (weights / _UNIT).astype(np.int64)
    digits = members(int(np.bitwise_or.reduce(units)))
    return [(_UNIT * 2**digit, units & 1 << digit > 0) for digit in digits]


@Kernel
def _count_rows(
    cell_of_row: Array, weights: Floats, first_entry: Ints, entries: Array, cells: int, states: int
) -> tuple[Floats, Floats]:
    totals, counts = np.zeros(cells), np.zeros((cells, states))
    for row in range(len(weights)):
        cell, weight = unsigned(cell_of_row[row]), weights[row]
        totals[cell] += weight
        for entry in range(unsigned(first_entry[row]), unsigned(first_entry[row + 1])):
            counts[cell, unsigned(entries[entry])] += weight
    return totals, counts


@Kernel
def _count_bits(
    bits: Array,
    first_word: Ints,
    weights: Floats,
    first_state: Ints,
    base: Ints,
    added: Ints,
    cells: int,
) -> tuple[Floats, Floats]:
    """Count a block of words at a time, so that the processor's cache holds what is compared."""
    totals, counts = np.zeros(cells), np.zeros((cells, len(bits)))
    rows = np.empty((len(base) + 1, min(_BLOCK, bits.shape[1])), uint64)
    chosen = np.zeros(len(base) + 1, np.int64)
    for run in range(len(weights)):
        for begin in range(first_word[run], first_word[run + 1], _BLOCK):
            end = min(begin + _BLOCK, first_word[run + 1])
            _count_block(
                totals, counts, rows, chosen, bits, begin, end, weights[run], first_state, base,
                added,
            )  # fmt: skip
    return totals, counts


@inner
def _count_block(
    totals: Floats,
    counts: Floats,
    rows: Array,
    chosen: Ints,
    bits: Array,
    begin: int,
    end: int,
    weight: float,
    first_state: Ints,
    base: Ints,
    added: Ints,
) -> None:
    """Visit each filled cell of the table of `base`, depth first, and split it by `added`.

    The string `rows[d]` marks the rows that have the `chosen` states of the first d variables.
    """
    for word in range(end - begin):
        rows[0, word] = 0
        for state in range(first_state[1]):
            rows[0, word] |= bits[state, begin + word]
    depth = np.int64(0)
    while depth >= 0:
        if depth == len(base):
            cell, marked = 0, rows[depth, : end - begin]
            for at in range(len(base)):
                cell = cell * (first_state[base[at] + 1] - first_state[base[at]]) + chosen[at] - 1
            totals[cell] += weight * _in_both(marked, marked)
            for variable in added:
                for state in range(first_state[variable], first_state[variable + 1] - 1):
                    counts[cell, state] += weight * _in_both(marked, bits[state, begin:end])
            depth -= 1
        elif first_state[base[depth]] + chosen[depth] == first_state[base[depth] + 1]:
            chosen[depth] = 0
            depth -= 1
        else:
            string = bits[first_state[base[depth]] + chosen[depth], begin:end]
            chosen[depth] += 1
            if _intersect(rows[depth + 1], rows[depth], string):
                depth += 1


@inner
def _intersect(both: Array, one: Array, other: Array) -> bool:
    """Mark in `both` the rows that two strings mark, and return whether there are any."""
    any_row = uint64(0)
    for word in range(len(other)):
        both[word] = one[word] & other[word]
        any_row |= both[word]
    return bool(any_row)


@inner
def _in_both(one: Array, other: Array) -> uint64:
    """Return the number of rows that two strings both mark."""
    rows = uint64(0)
    for word in range(len(one)):
        rows += _ones(one[word] & other[word])
    return rows


@inner
def _ones(word: uint64) -> uint64:
    """Count the bits that are 1, by adding neighbours. The compiler makes it one instruction."""
    word -= (word >> uint64(1)) & uint64(0x5555555555555555)
    word = (word & uint64(0x3333333333333333)) + ((word >> uint64(2)) & uint64(0x3333333333333333))
    word = (word + (word >> uint64(4))) & uint64(0x0F0F0F0F0F0F0F0F)
    return (word * uint64(0x0101010101010101)) >> uint64(56)
