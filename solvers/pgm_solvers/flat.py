"""Tables laid end to end in a few arrays, which is the form that kernels read."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from pgm_solvers.arithmetic import Flags, Floats, Ints
from pgm_solvers.ir import FLOAT_RANGE, Table


class Lists(NamedTuple):
    """Lists of integers: list i is `items[start[i]:start[i + 1]]`."""

    start: Ints
    items: Ints

    @staticmethod
    def of(lists: Sequence[Sequence[int]]) -> "Lists":
        items = np.fromiter(chain.from_iterable(lists), np.int64)
        return Lists(starts([len(one) for one in lists]), items)

    def at(self, index: int) -> list[int]:
        items: list[int] = self.items[self.start[index] : self.start[index + 1]].tolist()
        return items

    def inverted(self, count: int) -> "Lists":
        """For each of `count` items, the lists that hold it."""
        owners = np.repeat(np.arange(len(self.start) - 1), np.diff(self.start))
        by_item = np.argsort(self.items, kind="stable")
        return Lists(starts(np.bincount(self.items, minlength=count)), owners[by_item])


def starts(lengths: Sequence[int] | Ints) -> Ints:
    """Where each run begins when they are laid end to end, and where the last one ends."""
    result = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=result[1:])
    return result


class Flat(NamedTuple):
    # For each variable:
    sizes: Ints
    first_state: Ints  # where its states begin, in an array over all states
    own_table: Ints  # the table that is normalised over it, or -1
    holders: Lists  # the tables that mention it
    # For each table:
    scopes: Lists
    first_cell: Ints  # where its entries begin in `values`; an unknown table has none
    conditional: Flags
    has_zeros: Flags
    delicate: Flags  # it has entries that are negative or beyond the range of floats
    magnitudes: Floats  # (table, 2): log2 of its least and greatest entries other than 0
    values: Floats


def flatten(sizes: Sequence[int], tables: Sequence[Table]) -> Flat:
    arrays = [np.empty(0) if t.cells is None else t.cells.floats.ravel() for t in tables]
    first_cell = starts([len(array) for array in arrays])
    values = np.concatenate([*arrays, [1.0]])  # the extra entry keeps `reduceat` in bounds
    size = np.abs(values)
    least = np.minimum.reduceat(values, first_cell)[:-1]
    low = np.minimum.reduceat(np.where(size == 0, 1.0, size), first_cell)[:-1]
    high = np.maximum(np.maximum.reduceat(size, first_cell)[:-1], low)
    children = np.array([-1 if t.child is None else t.child for t in tables], np.int64)
    own_table = np.full(len(sizes), -1)
    own_table[children[children >= 0]] = np.flatnonzero(children >= 0)
    scopes = Lists.of([table.scope for table in tables])
    return Flat(
        sizes=np.array(sizes, np.int64),
        first_state=starts(sizes),
        own_table=own_table,
        holders=scopes.inverted(len(sizes)),
        scopes=scopes,
        first_cell=first_cell,
        conditional=children >= 0,
        has_zeros=least <= 0,
        delicate=(least < 0) | (low < 1 / FLOAT_RANGE) | (high > FLOAT_RANGE),
        magnitudes=np.log2(np.stack([low, high], axis=1)),
        values=values,
    )
