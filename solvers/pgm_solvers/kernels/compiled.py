"""Run a tape in machine code, on floats that share one power of two for each table.

These functions are always compiled. They index with unsigned integers, which spares the test for
a negative index that would stop the loops from being vectorised.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import uint64

from pgm_solvers.arithmetic import Array, Flags, Floats, Ints
from pgm_solvers.flat import Flat
from pgm_solvers.jit import Kernel, helper
from pgm_solvers.schedule import Tape

TILE = 4096
"""A step runs as vector operations on tiles of at most this many cells, or of one longer axis."""

_ENOUGH = 128  # cells in a tile, for the loop over tiles to cost little
_SAFE_BITS = 1000  # products must lie between 2**-1000 and 2**1000
_STRETCH = 5e7  # cells between returns to Python, which then sees Ctrl-C
_MOST_AXES = 64


class Store(NamedTuple):
    """Table t holds `buffer[offset:][:cells] * 2**shifts[t]`."""

    buffer: Floats  # the tape's tables, then three tiles of scratch space
    shifts: Ints
    magnitudes: Floats  # (table, 2): bounds on log2 of the entries other than 0
    modulus: float  # if not 0, the entries are integers modulo this, and need no scaling


@Kernel
def load(tape: Tape, flat: Flat, tables: Ints, allowed: Flags, store: Store) -> None:
    """Copy the allowed entries of the given tables into the buffer, in the tape's axis order."""
    buffer, values = store.buffer, flat.values
    start, items = flat.scopes
    stride_of = np.empty(len(flat.sizes), np.int64)
    cells = np.empty(tape.cells[: tape.one + 1].max(), np.int64)
    for index, table in enumerate(tables):
        cells[0] = flat.first_cell[table]
        stride = 1
        for at in range(start[table + 1] - 1, start[table] - 1, -1):
            variable = items[at]
            stride_of[variable] = stride
            cells[0] += stride * (
                _first_allowed(flat, allowed, variable) - flat.first_state[variable]
            )
            stride *= flat.sizes[variable]
        count = 1
        for at in range(tape.scopes.start[index + 1] - 1, tape.scopes.start[index] - 1, -1):
            variable = tape.variables[tape.scopes.items[at]]
            first, block = _first_allowed(flat, allowed, variable), count
            for state in range(first + 1, flat.first_state[variable + 1]):
                if allowed[state]:
                    shift = (state - first) * stride_of[variable]
                    for cell in range(block):
                        cells[uint64(count + cell)] = cells[uint64(cell)] + shift
                    count += block
        offset = tape.offsets[index]
        for cell in range(count):
            buffer[uint64(offset + cell)] = values[uint64(cells[uint64(cell)])]
        store.magnitudes[index, 0] = flat.magnitudes[table, 0]
        store.magnitudes[index, 1] = flat.magnitudes[table, 1]
    buffer[tape.offsets[tape.one]] = 1.0


@helper
def _first_allowed(flat: Flat, allowed: Flags, variable: int) -> int:
    state: int = flat.first_state[variable]
    while not allowed[state]:
        state += 1
    return state


@Kernel
def run_stretch(tape: Tape, store: Store, step: int) -> int:
    """Run from `step` for a bounded time, and return the next step.

    Returns -1 if some table's entries lie too far apart to share one power of two.
    """
    buffer, shifts, magnitudes, modulus = store
    loops = np.empty((_MOST_AXES, 5), np.int64)
    spread = np.empty((3, (len(buffer) - tape.length) // 3), np.uint32)
    work = 0.0
    while step < len(tape.steps) and work < _STRETCH:
        a, b, c = tape.steps[step, 0], tape.steps[step, 1], tape.steps[step, 2]
        growth = math.log2(tape.work[step] / tape.cells[c])
        for attempt in range(2):
            low = magnitudes[a, 0] + magnitudes[b, 0]
            high = magnitudes[a, 1] + magnitudes[b, 1] + growth
            if modulus or (low > -_SAFE_BITS and high < _SAFE_BITS):
                break
            if attempt:
                return -1
            _rescale(tape, store, a)
            _rescale(tape, store, b)
        magnitudes[c, 0], magnitudes[c, 1] = low, high
        shifts[c] = shifts[a] + shifts[b]
        _contract(tape, buffer, modulus, step, loops, spread)
        work += tape.work[step]
        step += 1
    return step


@helper
def _rescale(tape: Tape, store: Store, table: int) -> None:
    """Replace a table's bounds by its true magnitudes, and centre those on 1."""
    values = store.buffer[tape.offsets[table] : tape.offsets[table] + tape.cells[table]]
    least, most = np.inf, 0.0
    for value in values:
        most = max(most, value)
        least = min(least, value if value > 0 else np.inf)
    low, high = (math.log2(least), math.log2(most)) if most > 0 else (0.0, 0.0)
    shift = int((low + high) / 2)
    factor = math.ldexp(1.0, -shift)
    for cell in range(len(values)):
        values[cell] *= factor
    store.shifts[table] += shift
    store.magnitudes[table, 0], store.magnitudes[table, 1] = low - shift, high - shift


@helper
def _contract(
    tape: Tape, buffer: Floats, modulus: float, step: int, loops: Ints, spread: Array
) -> None:
    """c = Σ a × b, or the maximum, over the axes that c lacks.

    The innermost axes make a tile. A table that has all of them is used where it lies. One that
    lacks some is spread over a scratch tile, and the outer loops are ordered so that this
    happens as seldom as possible.
    """
    a, b, c = tape.steps[step, 0], tape.steps[step, 1], tape.steps[step, 2]
    maximise = tape.steps[step, 3] != 0
    start, items = tape.scopes

    # One row of `loops` for each axis outside the tile: its strides in a, b and c, size, count.
    i, j, k = start[a + 1] - 1, start[b + 1] - 1, start[c + 1] - 1
    cells_a = cells_b = cells_c = tile = 1
    whole_a = whole_b = whole_c = True
    outer = 0
    spread[0, 0] = spread[1, 0] = spread[2, 0] = 0
    while True:
        axis_a = items[i] if i >= start[a] else -1
        axis_b = items[j] if j >= start[b] else -1
        axis_c = items[k] if k >= start[c] else -1
        axis = max(axis_a, axis_b, axis_c)
        if axis < 0:
            break
        size = tape.sizes[axis]
        stride_a = stride_b = stride_c = 0
        if axis_a == axis:
            stride_a, cells_a, i = cells_a, cells_a * size, i - 1
        if axis_b == axis:
            stride_b, cells_b, j = cells_b, cells_b * size, j - 1
        if axis_c == axis:
            stride_c, cells_c, k = cells_c, cells_c * size, k - 1
        if outer == 0 and tile < _ENOUGH and (tile == 1 or tile * size <= TILE):
            for cell in range(tile, tile * size):
                here, before = uint64(cell), uint64(cell - tile)
                spread[0, here] = spread[0, before] + stride_a
                spread[1, here] = spread[1, before] + stride_b
                spread[2, here] = spread[2, before] + stride_c
            tile *= size
            whole_a, whole_b, whole_c = cells_a == tile, cells_b == tile, cells_c == tile
            continue
        row = outer
        outer += 1
        price = _price(stride_a, stride_b, stride_c, whole_a, whole_b, whole_c)
        while row > 0 and price < _price(
            loops[row - 1, 0], loops[row - 1, 1], loops[row - 1, 2], whole_a, whole_b, whole_c
        ):
            for column in range(5):
                loops[row, column] = loops[row - 1, column]
            row -= 1
        loops[row, 0], loops[row, 1], loops[row, 2] = stride_a, stride_b, stride_c
        loops[row, 3], loops[row, 4] = size, 0

    at_a, at_b, at_c = tape.offsets[a], tape.offsets[b], tape.offsets[c]
    tile_a = tape.length
    tile_b, tile_c = tile_a + tile, tile_a + 2 * tile
    for cell in range(cells_c):
        buffer[uint64(at_c + cell)] = 0.0
    for cell in range(0 if whole_c else tile):
        buffer[uint64(tile_c + cell)] = 0.0
    held_a = held_b = -1
    while True:
        if not whole_a and held_a != at_a:
            held_a = at_a
            for cell in range(tile):
                buffer[uint64(tile_a + cell)] = buffer[uint64(at_a) + spread[0, uint64(cell)]]
        if not whole_b and held_b != at_b:
            held_b = at_b
            for cell in range(tile):
                buffer[uint64(tile_b + cell)] = buffer[uint64(at_b) + spread[1, uint64(cell)]]
        x = uint64(at_a if whole_a else tile_a)
        y = uint64(at_b if whole_b else tile_b)
        z = uint64(at_c if whole_c else tile_c)
        if maximise:
            for n in range(uint64(tile)):
                buffer[z + n] = max(buffer[z + n], buffer[x + n] * buffer[y + n])
        elif modulus:
            for n in range(uint64(tile)):
                buffer[z + n] = _reduced(buffer[z + n] + buffer[x + n] * buffer[y + n], modulus)
        else:
            for n in range(uint64(tile)):
                buffer[z + n] += buffer[x + n] * buffer[y + n]

        held_c, row = at_c, 0
        while row < outer:
            loops[row, 4] += 1
            move = 1 if loops[row, 4] < loops[row, 3] else 1 - loops[row, 3]
            at_a += move * loops[row, 0]
            at_b += move * loops[row, 1]
            at_c += move * loops[row, 2]
            if move == 1:
                break
            loops[row, 4] = 0
            row += 1
        if not whole_c and (held_c != at_c or row == outer):
            for n in range(uint64(tile)):
                target = uint64(held_c) + spread[2, n]
                old, new = buffer[target], buffer[z + n]
                total = _reduced(old + new, modulus) if modulus else old + new
                buffer[target] = max(old, new) if maximise else total
                buffer[z + n] = 0.0
        if row == outer:
            return


@helper
def _reduced(integer: float, modulus: float) -> float:
    """The residue nearest to 0."""
    return integer - modulus * float(np.rint(integer * (1 / modulus)))


@helper
def _price(a: int, b: int, c: int, whole_a: bool, whole_b: bool, whole_c: bool) -> int:
    """The spreading and gathering caused by a move along an axis with these strides."""
    return (a > 0 and not whole_a) + (b > 0 and not whole_b) + 2 * (c > 0 and not whole_c)
