"""Run a tape in machine code, on floats that share one power of two for each table.

These functions are always compiled. They index with unsigned integers, which spares the test for a
negative index that would stop the loops from being vectorised. Their innermost loops are kept free
of branches for the same reason: a test is made outside the loop, or sets its length to 0.

Throughout, a step multiplies tables a and b into table c.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from pgm_solvers.ir.arithmetic import SAFE_BITS, Array, Floats, Ints
from pgm_solvers.planning.schedule import Tape
from pgm_solvers.runtime.jit import Kernel, inner, reordered

PANEL = 2**14
"""The cells of scratch space for each of a step's three tables, unless one axis is longer."""

SHARED = 4e6
"""The fewest products in a step for which threads repay the cost of waking them."""

STRETCH = 1e8
"""The products between returns to Python, which then sees Ctrl-C."""

_SHORT_VECTOR = 24  # a vector operation this long is worth more than a longer one that must gather
_MAX_STRIDE = 2048  # the most cells between an axis's states, for a quick gather along it
_MAX_TILE = 4096  # the most cells in one vector operation
_LONG_VECTOR = 128  # the loops around a vector operation this long cost little
_MIN_MATRIX_WORK = 1000  # the fewest products in a step that is worth running as matrices

# A step's axes are rows of (stride in a, in b, in c, size, counter), innermost first.
SIZE, _COUNTER = 3, 4
MAX_AXES = 64
_signed: Any = np.int64


class Store(NamedTuple):
    """The memory of a run, in which table t is `buffer[offset:][:cells] * 2**shifts[t]`."""

    buffer: Floats  # the tape's tables, then three panels of scratch space for each thread
    shifts: Ints
    magnitudes: Floats  # (table, 2): bounds on log2 of the entries other than 0
    modulus: float  # if not 0, the entries are integers modulo this, and need no scaling
    panel: int  # the number of cells in a panel


@Kernel
def run_stretch(tape: Tape, store: Store, step: int) -> tuple[int, bool]:
    """Run from `step` for a bounded time, and return the next step and whether threads share it.

    The next step is -1 if some table's entries lie too far apart for one power of two.
    """
    axes, places = np.empty((MAX_AXES, 5), np.int64), np.empty((6, store.panel), np.uint64)
    work = 0.0
    while step < len(tape.steps) and work < STRETCH:
        if not keep_in_range(tape, store, step):
            return -1, False
        if tape.work[step] >= SHARED:
            return step, True
        run_step(tape, store, step, 0, 1, tape.length, axes, places)
        work += tape.work[step]
        step += 1
    return step, False


@Kernel
def run_piece(tape: Tape, store: Store, step: int, piece: int, pieces: int, thread: int) -> None:
    """Run one of the `pieces` of a shared step, in the scratch space of `thread`."""
    axes, places = np.empty((MAX_AXES, 5), np.int64), np.empty((6, store.panel), np.uint64)
    run_step(tape, store, step, piece, pieces, tape.length + 3 * store.panel * thread, axes, places)


@inner
def run_step(
    tape: Tape, store: Store, step: int, piece: int, pieces: int,
    scratch: int, axes: Ints, places: Array,
) -> None:  # fmt: skip
    """Run a step or one piece of it, by tiles or by matrices.

    A piece is the step with the output's first axes fixed, which have `pieces` states in all.
    """
    count, offsets = list_axes(tape, step, axes), tape.offsets
    a, b, c = (
        offsets[tape.steps[step, 0]],
        offsets[tape.steps[step, 1]],
        offsets[tape.steps[step, 2]],
    )
    work, maximise, axis = tape.work[step] / pieces, tape.steps[step, 3] != 0, count
    while pieces > 1:
        axis -= 1
        if axes[axis, 2]:
            pieces //= axes[axis, SIZE]
            state, piece, axes[axis, SIZE] = piece // pieces, piece % pieces, 1
            a, b, c = (
                a + state * axes[axis, 0],
                b + state * axes[axis, 1],
                c + state * axes[axis, 2],
            )
    may_use_matrices = work >= _MIN_MATRIX_WORK and not (maximise or store.modulus)
    matrix = _choose_matrix(axes[:count], work) if may_use_matrices else -1
    if matrix < 0:
        _by_tiles(store, (a, b, c), axes[:count], places, maximise, scratch, work)
    else:
        _by_matrices(store, (a, b, c), axes[:count], places, matrix, scratch)


@inner
def keep_in_range(tape: Tape, store: Store, step: int) -> bool:
    """Bound the step's products, rescaling its inputs if that keeps them in range.

    Return False if they cannot be kept in range.
    """
    a, b, c = tape.steps[step, 0], tape.steps[step, 1], tape.steps[step, 2]
    magnitudes, growth = store.magnitudes, math.log2(tape.work[step] / tape.cells[c])
    for attempt in range(2):
        low = magnitudes[a, 0] + magnitudes[b, 0]
        high = magnitudes[a, 1] + magnitudes[b, 1] + growth
        if store.modulus or (low > -SAFE_BITS and high < SAFE_BITS):
            magnitudes[c, 0], magnitudes[c, 1] = low, high
            store.shifts[c] = store.shifts[a] + store.shifts[b]
            return True
        if not attempt:
            rescale(tape, store, a)
            rescale(tape, store, b)
    return False


@inner
def rescale(tape: Tape, store: Store, table: int) -> None:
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


@inner
def list_axes(tape: Tape, step: int, axes: Ints) -> int:
    """Fill in a row of `axes` for each axis of the step, innermost first, and count them."""
    a, b, c = tape.steps[step, 0], tape.steps[step, 1], tape.steps[step, 2]
    start, items = tape.scopes
    i, j, k = start[a + 1] - 1, start[b + 1] - 1, start[c + 1] - 1
    cells_a = cells_b = cells_c = 1
    for count in range(MAX_AXES):
        axis_a = items[i] if i >= start[a] else -1
        axis_b = items[j] if j >= start[b] else -1
        axis_c = items[k] if k >= start[c] else -1
        axis = max(axis_a, axis_b, axis_c)
        if axis < 0:
            return count
        size = axes[count, SIZE] = tape.sizes[axis]
        axes[count, 0] = axes[count, 1] = axes[count, 2] = axes[count, _COUNTER] = 0
        if axis_a == axis:
            axes[count, 0], cells_a, i = cells_a, cells_a * size, i - 1
        if axis_b == axis:
            axes[count, 1], cells_b, j = cells_b, cells_b * size, j - 1
        if axis_c == axis:
            axes[count, 2], cells_c, k = cells_c, cells_c * size, k - 1
    return MAX_AXES


@inner
def _extend(places: Array, row: int, count: int, size: int, stride: int) -> None:
    """Repeat the first `count` places of a row for each further state of an axis."""
    for cell in range(count, count * size):
        places[row, uint64(cell)] = places[row, uint64(cell - count)] + stride


@inner
def _gather(buffer: Floats, target: int, source: int, places: Array, row: int, count: int) -> None:
    """Copy `count` cells, at the offsets `places[row]` from `source`, to a run at `target`."""
    for cell in range(uint64(count)):
        buffer[uint64(target) + cell] = buffer[uint64(source) + places[row, cell]]


@inner
def advance(axes: Ints, count: int, a: int, b: int, c: int) -> tuple[int, int, int, bool]:
    """Return the next place in each table, over the first `count` axes, and whether there is none.

    The axes' counters turn like the wheels of an odometer.
    """
    for row in range(count):
        axes[row, _COUNTER] += 1
        move = 1 if axes[row, _COUNTER] < axes[row, SIZE] else 1 - axes[row, SIZE]
        a, b, c = a + move * axes[row, 0], b + move * axes[row, 1], c + move * axes[row, 2]
        if axes[row, _COUNTER] < axes[row, SIZE]:
            return a, b, c, False
        axes[row, _COUNTER] = 0
    return a, b, c, True


@inner
def _by_tiles(
    store: Store,
    at: tuple[int, int, int],
    axes: Ints,
    places: Array,
    maximise: bool,
    scratch: int,
    work: float,
) -> None:
    """Compute c = Σ a × b, or the maximum, over the axes that c lacks.

    The innermost axes make a tile. A table that has all of them is used where it lies. One that
    lacks some is spread over a scratch tile, and the outer loops are ordered so that this happens
    as seldom as possible. Rows 0, 1 and 2 of `places` say where the tile's cells lie in a, b and c.
    """
    buffer, modulus = store.buffer, store.modulus
    tile, cells, outer = 1, 1, 0
    enough = min(max(math.sqrt(work) / 2, 16), 512)  # memory is slow to reach in short runs
    run = 1  # cells in a row of the tile that go to the same cell of c
    whole_a = whole_b = whole_c = True  # whether the tile is contiguous in each table
    places[0, 0] = places[1, 0] = places[2, 0] = 0
    for axis in range(len(axes)):
        a, b, c, size = axes[axis, 0], axes[axis, 1], axes[axis, 2], axes[axis, SIZE]
        if size == 1:
            continue
        cells *= size if c else 1
        needs_gather = (whole_a and not a) or (whole_b and not b) or (whole_c and not c)
        is_wanted = tile < (enough if needs_gather else 4 * enough)
        if outer == 0 and is_wanted and (tile == 1 or tile * size <= _MAX_TILE):
            run *= size if run == tile and not c else 1
            for table in range(3):
                _extend(places, table, tile, size, axes[axis, table])
            whole_a, whole_b, whole_c = (
                whole_a and a == tile,
                whole_b and b == tile,
                whole_c and c == tile,
            )
            tile *= size
            continue
        row, outer = outer, outer + 1
        # An insertion sort puts outermost the axes that cost most to move along. The cost counts 1
        # for each input that must then be gathered again, and 2 if c must be written back. Adding
        # the truth values does that without branches.
        cost = (a > 0 and not whole_a) + (b > 0 and not whole_b) + 2 * (c > 0 and not whole_c)
        while row > 0 and cost < axes[row - 1, _COUNTER]:
            for column in range(5):
                axes[row, column] = axes[row - 1, column]
            row -= 1
        axes[row, 0], axes[row, 1], axes[row, 2], axes[row, SIZE] = a, b, c, size
        axes[row, _COUNTER] = cost
    axes[:outer, _COUNTER] = 0

    a, b, c = at
    buffer[c : c + cells] = 0.0
    buffer[scratch + 2 * tile : scratch + (2 if whole_c else 3) * tile] = 0.0
    # An input is gathered again only when its place has changed since the last tile.
    last_a, last_b, done = -1, -1, False
    while not done:
        if not whole_a and last_a != a:
            _gather(buffer, scratch, a, places, 0, tile)
        if not whole_b and last_b != b:
            _gather(buffer, scratch + tile, b, places, 1, tile)
        x = uint64(a if whole_a else scratch)
        y = uint64(b if whole_b else scratch + tile)
        z = uint64(c if whole_c else scratch + 2 * tile)
        if maximise:
            for n in range(uint64(tile)):
                buffer[z + n] = max(buffer[z + n], buffer[x + n] * buffer[y + n])
        elif modulus:
            for n in range(uint64(tile)):
                buffer[z + n] = _residue(buffer[z + n] + buffer[x + n] * buffer[y + n], modulus)
        else:
            for n in range(uint64(tile)):
                buffer[z + n] += buffer[x + n] * buffer[y + n]
        last_a, last_b, last_c = a, b, c
        a, b, c, done = advance(axes, outer, a, b, c)
        if not whole_c and (last_c != c or done):
            for cell in range(0, tile, run):
                target = uint64(last_c) + places[2, uint64(cell)]
                total = buffer[target]
                for n in range(z + uint64(cell), z + uint64(cell + run)):
                    total = max(total, buffer[n]) if maximise else total + buffer[n]
                buffer[target] = _residue(total, modulus) if modulus else total
            buffer[scratch + 2 * tile : scratch + 3 * tile] = 0.0


@inner
def _residue(integer: float, modulus: float) -> float:
    """Return the residue nearest to 0."""
    return integer - modulus * float(np.rint(integer * (1 / modulus)))


@inner
def _choose_matrix(axes: Ints, work: float) -> int:
    """Return the table that is best taken as the matrix, or -1 if tiles should be quicker.

    Costs are nanoseconds, as measured: for a product, for a cell moved, and for a loop begun.
    """
    common = 1
    for axis in range(len(axes)):
        if not (axes[axis, 0] and axes[axis, 1] and axes[axis, 2]):
            break
        common *= axes[axis, SIZE]
    best, least = -1, work * (0.4 if common >= _SHORT_VECTOR else 1.2)
    for table in range(3):
        row_length = one = other = 1.0
        for axis in range(len(axes)):
            size = axes[axis, SIZE]
            row_length *= size if _runs_along(axes, axis, table) else 1
            one *= size if axes[axis, (table + 1) % 3] else 1
            other *= size if axes[axis, (table + 2) % 3] else 1
        cost = 0.1 * work + 0.4 * (one + other) + 12 * work / row_length
        if cost < least:
            best, least = table, cost
    return best


@inner
def _runs_along(axes: Ints, axis: int, matrix: int) -> bool:
    """Return whether rows can run along the axis when table `matrix` is the matrix.

    Only the other two tables may have the axis, and it must be near enough to the inside to stay in
    the cache.
    """
    one, other = axes[axis, (matrix + 1) % 3], axes[axis, (matrix + 2) % 3]
    is_near = 0 < one <= _MAX_STRIDE and 0 < other <= _MAX_STRIDE and axes[axis, SIZE] <= _MAX_TILE
    return bool(is_near and axes[axis, matrix] == 0)


@inner
def _by_matrices(
    store: Store, at: tuple[int, int, int], axes: Ints, places: Array, z: int, scratch: int
) -> None:
    """Run the step as many products of small matrices, which stay in the cache.

    Tables x and y are cut into rows, along axes that table z lacks. For p rows of x and q rows of
    y, z is then a p by q matrix. If z is the output it is x yᵀ, and otherwise y is zᵀ x.

    `places[0]` and `places[1]` say where a row's cells lie in x and in y. `places[2]` and
    `places[3]` give the offsets in x and in z for each of the p rows, and `places[4]` and
    `places[5]` those in y and in z for each of the q rows.
    """
    buffer, (x, y) = store.buffer, (0, 1) if z == 2 else (1 - z, 2)
    rows = 1
    for axis in range(len(axes)):
        rows *= axes[axis, SIZE] if axes[axis, y] == 0 else 1
    tile, longest = 1, min(max(4096 // rows, _LONG_VECTOR), 1024)
    whole_x = whole_y = True  # whether a row is contiguous in each table
    places[:, 0] = 0
    for axis in range(len(axes)):
        size, still_x, still_y = axes[axis, SIZE], axes[axis, x] == tile, axes[axis, y] == tile
        if _runs_along(axes, axis, z) and tile * size <= (
            _MAX_TILE if tile < _SHORT_VECTOR else longest
        ):
            if tile >= 64 and (whole_x > still_x or whole_y > still_y):
                break
            _extend(places, 0, tile, size, axes[axis, x])
            _extend(places, 1, tile, size, axes[axis, y])
            whole_x, whole_y, tile = whole_x and still_x, whole_y and still_y, tile * size
            axes[axis, SIZE] = 1
    p, q, outer, summed = 1, 1, 0, 0
    for axis in range(len(axes)):
        size, in_x, in_y = axes[axis, SIZE], axes[axis, x] > 0, axes[axis, y] > 0
        fits = (z < 2 or axes[axis, z] > 0) and in_x != in_y
        if fits and (p if in_x else q) * size * tile <= store.panel:
            _extend(places, 2 if in_x else 4, p if in_x else q, size, axes[axis, x if in_x else y])
            _extend(places, 3 if in_x else 5, p if in_x else q, size, axes[axis, z])
            p, q = (p * size, q) if in_x else (p, q * size)
        elif size > 1:
            summed = summed if axes[axis, 2] else outer + 1
            for column in range(5):
                axes[outer, column] = axes[axis, column]
            outer += 1

    spare, done = scratch + store.panel, False
    while not done:
        first = True  # whether these cells of the output are new
        for axis in range(summed):
            first &= axes[axis, 2] > 0 or axes[axis, _COUNTER] == 0
        for i in range(0 if whole_x else p):
            _gather(buffer, scratch + i * tile, at[x] + _signed(places[2, i]), places, 0, tile)
        panel = (at[x], 0) if whole_x else (scratch, tile)
        for j in range(q):
            row, matrix = at[y] + _signed(places[4, j]), at[z] + _signed(places[5, j])
            if not whole_y and (z == 2 or not first):
                _gather(buffer, spare, row, places, 1, tile)
            if z == 2:
                _dots(buffer, places, panel, p, row if whole_y else spare, matrix, tile, first)
                continue
            _combine(buffer, places, panel, p, row if whole_y else spare, matrix, tile, first)
            for cell in range(uint64(0 if whole_y else tile)):
                buffer[uint64(row) + places[1, cell]] = buffer[uint64(spare) + cell]
        a, b, c, done = advance(axes, outer, at[0], at[1], at[2])
        at = (a, b, c)


@inner
def _row(places: Array, panel: tuple[int, int], i: int) -> np.uint64:
    """Return where row i of x begins.

    `panel` is an offset and the length of the rows gathered there. A length of 0 says that the rows
    are read from x itself.
    """
    return uint64(panel[0] + (i * panel[1] if panel[1] else _signed(places[2, i])))


@reordered
def _dots(
    buffer: Floats, places: Array, panel: tuple[int, int], p: int,
    row: int, matrix: int, tile: int, first: bool,
) -> None:  # fmt: skip
    """Compute a column of the matrix, from each row of x times one row of y."""
    for i in range(p):
        x, y, total = _row(places, panel, i), uint64(row), 0.0
        for n in range(uint64(tile)):
            total += buffer[x + n] * buffer[y + n]
        cell = uint64(matrix) + places[3, i]
        buffer[cell] = total if first else buffer[cell] + total


@reordered
def _combine(
    buffer: Floats, places: Array, panel: tuple[int, int], p: int,
    row: int, matrix: int, tile: int, first: bool,
) -> None:  # fmt: skip
    """Compute a row of y from the rows of x, two at a time. Zeros in the matrix cost nothing."""
    y, pending_row, pending_weight = uint64(row), uint64(0), 0.0
    for n in range(uint64(tile if first else 0)):
        buffer[y + n] = 0.0
    for i in range(p):
        x, weight = _row(places, panel, i), buffer[uint64(matrix) + places[3, i]]
        if weight and pending_weight:
            for n in range(uint64(tile)):
                buffer[y + n] += pending_weight * buffer[pending_row + n] + weight * buffer[x + n]
            pending_weight = 0.0
        elif weight:
            pending_row, pending_weight = x, weight
    for n in range(uint64(tile if pending_weight else 0)):
        buffer[y + n] += pending_weight * buffer[pending_row + n]
