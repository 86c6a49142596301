"""Rows of data, and the tables of counts that they give."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pgm_solvers.exact.batch import GAP
from pgm_solvers.ir.arithmetic import Array, Floats


class Sample(NamedTuple):
    """Weighted rows of the states of some variables."""

    codes: Array  # (variable, row), with GAP where a row does not show a variable
    sizes: tuple[int, ...]
    weights: Floats

    @property
    def total(self) -> float:
        """The number of observations."""
        return float(self.weights.sum())

    @property
    def has_gaps(self) -> bool:
        return bool(self.codes.min(initial=0) == GAP)

    def rows(self, chosen: Array) -> "Sample":
        """Return the sample of the rows that have these positions or flags."""
        return Sample(np.ascontiguousarray(self.codes[:, chosen]), self.sizes, self.weights[chosen])

    def showing(self, variables: Sequence[int]) -> "Sample":
        """Return the sample of these variables alone, in the rows that show them all."""
        sizes = tuple(self.sizes[variable] for variable in variables)
        part = Sample(self.codes[list(variables)], sizes, self.weights)
        return part.rows((part.codes != GAP).all(axis=0)) if part.has_gaps else part

    def cells(self, variables: Sequence[int]) -> tuple[Array, int]:
        """Return the cell of the variables' joint table that each row is in, and the table's size.

        A table with more cells than there are rows is mostly empty. Only its filled cells are then
        numbered, so that no array grows longer than the data. The rows must have no gaps.
        """
        is_small = self.combinations(variables) < 2**31  # Narrow integers are quicker.
        cells: Array = np.zeros(len(self.weights), np.int32 if is_small else np.int64)
        count = 1
        for variable in variables:
            if count * self.sizes[variable] >= 2**63:
                filled, cells = np.unique(cells, return_inverse=True)
                count = len(filled)
            cells *= self.sizes[variable]
            cells += self.codes[variable]
            count *= self.sizes[variable]
        if count > len(cells):
            filled, cells = np.unique(cells, return_inverse=True)
            count = len(filled)
        return cells.astype(np.int32, copy=False), count

    def distinct(self) -> "Sample":
        """Return the sample in which each row stands once, with the weight of all its likes."""
        kinds, count = self.cells(range(len(self.sizes)))
        examples = np.full(count, -1)
        examples[kinds] = np.arange(len(kinds))
        weights = np.asarray(np.bincount(kinds, self.weights, count), float)
        return self.rows(examples[examples >= 0])._replace(weights=weights[examples >= 0])

    def combinations(self, variables: Sequence[int]) -> int:
        """Return the number of cells in the variables' joint table, empty ones included."""
        return math.prod(self.sizes[variable] for variable in variables)
