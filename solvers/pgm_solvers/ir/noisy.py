"""The numbers of a noisy-MAX, as one table or as the links of a chain.

A noisy-OR is the noisy-MAX whose two levels are false and true, so the same code serves both.
"""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from pgm_solvers.ir.arithmetic import Array
from pgm_solvers.ir.factors import Cause, NoisyMax, NoisyOr

_ZERO, _ONE = Fraction(0), Fraction(1)


def as_noisy_max(factor: NoisyOr | NoisyMax) -> NoisyMax:
    """Return the noisy-MAX that has the same table as the factor."""
    if isinstance(factor, NoisyMax):
        return factor
    *parents_true, true = factor.true
    causes = tuple(
        (Cause((state,), (1 - strength, strength)),)
        for state, strength in zip(parents_true, factor.strengths, strict=True)
    )
    leak = (1 - factor.leak, factor.leak)
    return NoisyMax(factor.scope, causes, leak, (1 - true, true), factor.child)


def no_effect(levels: int) -> tuple[Fraction, ...]:
    """Return the chances of a draw that always gives the lowest of so many levels."""
    return (_ONE, *[_ZERO] * (levels - 1))


def draws(factor: NoisyMax, sizes: Sequence[int]) -> list[Array]:
    """Return a matrix for each parent: the chance that each of its states draws each level."""
    matrices = []
    for parent, causes in zip(factor.scope[:-1], factor.causes, strict=True):
        matrix = np.array([no_effect(len(factor.levels))] * sizes[parent])
        for cause in causes:
            matrix[list(cause.states)] = cause.chances
        matrices.append(matrix)
    return matrices


def full_table(factor: NoisyMax, sizes: Sequence[int]) -> Array:
    """Return P(child | parents), with an axis for each variable of the scope.

    The highest draw is at most some level only if every draw is. So those chances multiply, and
    the difference between two neighbouring products is the chance of one level.
    """
    # The top level is left out of the products, since no draw can be above it.
    at_most = np.array(factor.leak)[:-1].cumsum()
    for matrix in draws(factor, sizes):
        at_most = at_most[..., None, :] * matrix[:, :-1].cumsum(axis=1)
    return by_state(np.diff(at_most, prepend=np.array(_ZERO), append=np.array(_ONE)), factor.levels)


def link_table(matrix: Array) -> Array:
    """Return P(the higher of the two levels | a level, the state of a parent that draws another).

    `matrix` holds the parent's `draws`. The level stays as it was unless the draw is above it.
    """
    levels = np.arange(matrix.shape[1])
    before, after = levels[:, None, None], levels
    stays = np.where(after == before, matrix.cumsum(axis=1), np.array(_ZERO))
    return np.where(after > before, matrix, stays)


def by_state(table: Array, levels: Sequence[int]) -> Array:
    """Put the last axis, which runs from the lowest level up, in the order of the states.

    `levels` gives the state that stands for each level.
    """
    return table[..., np.argsort(levels)]
