"""Put a graph's tables where the compiled steps expect them."""

import numpy as np
from numpy import uint64

from pgm_solvers.ir.arithmetic import Flags, Floats, Ints
from pgm_solvers.ir.flat import Flat, Lists
from pgm_solvers.runtime.jit import Kernel, inner

_BLOCK = 512  # the most cells whose places are listed at once, unless one axis is longer


@Kernel
def copy_tables(
    flat: Flat, tables: Ints, allowed: Flags, scopes: Lists, variables: Ints, offsets: Ints,
    buffer: Floats,
) -> None:  # fmt: skip
    """Copy the allowed entries of some tables to these offsets in the buffer.

    A copy has the axes in `scopes`, along which lie `variables`. Any other variable of its table is
    fixed at its first allowed state.
    """
    start, items = flat.scopes
    stride_of = np.empty(len(flat.sizes), np.int64)
    most_cells = 1
    for table in tables:
        most_cells = max(most_cells, flat.first_cell[table + 1] - flat.first_cell[table])
    # A copy is made block by block. `within` lists where the entries of a block lie, which is the
    # same for them all, and `blocks` where each begins. Both grow by an axis at a time.
    within, blocks = np.empty(most_cells, np.int64), np.empty(most_cells, np.int64)
    for index, table in enumerate(tables):
        within[0], blocks[0], stride = 0, flat.first_cell[table], 1
        for at in range(start[table + 1] - 1, start[table] - 1, -1):
            variable = items[at]
            stride_of[variable] = stride
            skipped = _first_allowed(flat, allowed, variable) - flat.first_state[variable]
            blocks[0] += stride * skipped
            stride *= flat.sizes[variable]
        length = count = 1
        for at in range(scopes.start[index + 1] - 1, scopes.start[index] - 1, -1):
            variable = variables[scopes.items[at]]
            if length == 1 or (count == 1 and length * flat.sizes[variable] <= _BLOCK):
                length = _add_axis(flat, allowed, variable, stride_of[variable], within, length)
            else:
                count = _add_axis(flat, allowed, variable, stride_of[variable], blocks, count)
        for block in range(count):
            source, target = uint64(blocks[block]), uint64(offsets[index] + block * length)
            for cell in range(uint64(length)):
                buffer[target + cell] = flat.values[source + uint64(within[cell])]


@inner
def _add_axis(
    flat: Flat, allowed: Flags, variable: int, stride: int, places: Ints, count: int
) -> int:
    """Repeat the first `count` places for each further allowed state, and count them all."""
    first, block = _first_allowed(flat, allowed, variable), count
    for state in range(first + 1, flat.first_state[variable + 1]):
        if allowed[state]:
            for cell in range(block):
                places[uint64(count + cell)] = places[uint64(cell)] + (state - first) * stride
            count += block
    return count


@inner
def _first_allowed(flat: Flat, allowed: Flags, variable: int) -> int:
    state: int = flat.first_state[variable]
    while not allowed[state]:
        state += 1
    return state
