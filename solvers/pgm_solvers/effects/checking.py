"""Test on data the independences that a graph implies."""

from collections.abc import Sequence

import numpy as np

from pgm_solvers.exact.costs import require_table
from pgm_solvers.structure.independence import Test, contingency
from pgm_solvers.structure.sample import Sample


def check(sample: Sample, one: int, other: int, given: Sequence[int]) -> tuple[Test, float]:
    """Test independence within each group of rows that agree on the `given`, and add up.

    Degrees of freedom count only the states that a group shows. With few rows to a cell, G² and
    Pearson's X² each raise false alarms, but in different tables. So the smaller is taken.

    Return the test, and the number of rows that it had.
    """
    part = sample.showing([one, other, *given])
    groups, count = part.cells(range(2, len(part.sizes)))
    shape = (count, *part.sizes[:2])
    require_table(shape, 64)
    seen = contingency(part, groups, count)
    rows, columns = seen.sum(axis=2, keepdims=True), seen.sum(axis=1, keepdims=True)
    totals = rows.sum(axis=1, keepdims=True)
    expected = rows * columns / np.where(totals > 0, totals, 1)
    ratios = np.divide(seen, expected, out=np.ones(shape), where=expected > 0)
    g_squared = 2 * (seen * np.log(np.where(seen > 0, ratios, 1))).sum()
    # In a group of n rows, the mean of X² is n / (n − 1) times its degrees of freedom.
    x_squared = (expected * (ratios - 1) ** 2 * (1 - 1 / np.maximum(totals, 1))).sum()
    shown = [np.maximum((margin > 0).sum(axis=(1, 2)) - 1, 0) for margin in (rows, columns)]
    return Test(max(float(min(g_squared, x_squared)), 0), int(shown[0] @ shown[1])), part.total


def holm(p_values: Sequence[float]) -> list[float]:
    """Return ascending p-values corrected for their number, by the method of Holm (1979).

    If all the hypotheses hold, the chance that any corrected value is below α is at most α.

    >>> holm([0.01, 0.012, 0.5])
    [0.03, 0.03, 0.5]
    """
    scaled = np.array(p_values) * np.arange(len(p_values), 0, -1)
    return list(np.minimum(np.maximum.accumulate(scaled), 1).tolist())
