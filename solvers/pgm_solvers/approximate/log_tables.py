"""Operations on tables of logarithms, each once in NumPy and once as a loop for the compiler.

A large table meets a small one through `places`: the cell of the small one for each of its own.
"""

import math

import numpy as np

from pgm_solvers.ir.arithmetic import Floats, Ints
from pgm_solvers.runtime.jit import compiled_form_of, helper

_NEGLIGIBLE = -40.0  # A term so many nats below the greatest is lost in rounding the sum.


@helper
def places_in(scope: Ints, variables: Ints, sizes: Ints, cells: int) -> Ints:
    """Return the cell of a table over `scope` for each of the `cells` of one over `variables`.

    >>> places_in(np.array([1]), np.array([0, 1]), np.array([2, 3]), 6).tolist()
    [0, 1, 2, 0, 1, 2]
    """
    places, filled = np.empty(cells, np.int64), 1
    places[0] = 0
    # Each axis, from the innermost, repeats the places so far for each of its later states.
    for variable in variables[::-1]:
        stride, step = 1, 0
        for other in scope[::-1]:
            if other == variable:
                step = stride
                break
            stride *= sizes[other]
        for state in range(1, sizes[variable]):
            _repeat(places[:filled], state * step, places[state * filled : (state + 1) * filled])
        filled *= sizes[variable]
    return places


def _repeat(places: Ints, shift: int, out: Ints) -> None:
    np.add(places, shift, out=out)


@compiled_form_of(_repeat)
def _repeat_one_by_one(places: Ints, shift: int, out: Ints) -> None:
    for cell in range(len(places)):
        out[cell] = places[cell] + shift


def add_at(large: Floats, small: Floats, places: Ints) -> None:
    """Multiply the large table by the small one."""
    large += small[places]


@compiled_form_of(add_at)
def _add_one_by_one(large: Floats, small: Floats, places: Ints) -> None:
    for cell in range(len(large)):
        large[cell] += small[places[cell]]


def power_sum_at(large: Floats, places: Ints, weight: float, small: Floats) -> None:
    """Fill the small table with (Σ large^(1/weight))^weight, or for the weight 0 the maximum."""
    small[:] = -np.inf
    np.maximum.at(small, places, large)
    if weight > 0:
        terms = np.exp((large - np.where(small > -np.inf, small, 0)[places]) / weight)
        small += weight * np.log(np.bincount(places, terms))


@compiled_form_of(power_sum_at)
def _power_sum_one_by_one(large: Floats, places: Ints, weight: float, small: Floats) -> None:
    small[:] = -np.inf
    for cell in range(len(large)):
        small[places[cell]] = max(small[places[cell]], large[cell])
    if weight > 0:
        sums = np.zeros(len(small))
        for cell in range(len(large)):
            below = (large[cell] - small[places[cell]]) / weight  # not a number, if both are zeros
            if below > _NEGLIGIBLE:
                sums[places[cell]] += math.exp(below) if below < 0 else 1.0
        for cell in range(len(small)):
            if sums[cell] > 1:
                small[cell] += weight * math.log(sums[cell])


def move_to(table: Floats, total: Floats, share: float) -> None:
    """Replace a table by what would multiply it into total^share. That is 0 where the total is."""
    table[:] = np.where(total > -np.inf, share * total - table, -np.inf)


@compiled_form_of(move_to)
def _move_one_by_one(table: Floats, total: Floats, share: float) -> None:
    for cell in range(len(table)):
        table[cell] = share * total[cell] - table[cell] if total[cell] > -np.inf else -np.inf
