"""Run a tape in NumPy, on scaled floats, on `Wide` floats or on Python's integers."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from string import ascii_letters

import numpy as np

from pgm_solvers.ir.arithmetic import SAFE_BITS, Array, Floats, Weights
from pgm_solvers.planning.schedule import Tape
from pgm_solvers.runtime.limits import check_time
from pgm_solvers.runtime.progress import track

BLOCK = 2**19
"""The most products that are made at once on scaled floats, unless one axis is longer."""

_MIN_EINSUM_WORK = 2**10  # the fewest products for which einsum repays the cost of calling it


def _steps(tape: Tape) -> Iterator[tuple[list[int], list[slice], list[list[int]], tuple[int, ...]]]:
    """Yield each step, with its three tables' places and shapes, and the axes that it eliminates.

    The shapes have the same axes, of length 1 where a table lacks them. Neighbours that belong to
    the same tables are merged, which leaves NumPy fewer and longer loops.
    """
    sizes, offsets, cells = tape.sizes.tolist(), tape.offsets.tolist(), tape.cells.tolist()
    items = tape.scopes.items.tolist()
    scopes = [items[begin:end] for begin, end in pairwise(tape.scopes.start.tolist())]
    for step in track(tape.steps.tolist(), len(tape.steps), "Eliminating"):
        check_time()
        in_a, in_b, in_c = scopes[step[0]], scopes[step[1]], scopes[step[2]]
        shape_a, shape_b, shape_c, last = [1], [1], [1], None
        eliminated = []
        for axis in sorted({*in_a, *in_b, *in_c}):
            owners = has_a, has_b, has_c = axis in in_a, axis in in_b, axis in in_c
            if owners != last:
                if not has_c:
                    eliminated.append(len(shape_c))
                shape_a.append(1)
                shape_b.append(1)
                shape_c.append(1)
                last = owners
            if has_a:
                shape_a[-1] *= sizes[axis]
            if has_b:
                shape_b[-1] *= sizes[axis]
            if has_c:
                shape_c[-1] *= sizes[axis]
        places = [slice(offsets[table], offsets[table] + cells[table]) for table in step[:3]]
        yield step, places, [shape_a, shape_b, shape_c], tuple(eliminated)


def put_tables(tape: Tape, buffer: Weights, tables: Iterable[Weights]) -> None:
    """Put the given tables, the constant 1 last, into the buffer."""
    for offset, table in zip(tape.offsets.tolist(), tables, strict=False):
        buffer[offset : offset + table.shape[0]] = table


def run_steps(tape: Tape, buffer: Weights) -> None:
    """Run every step on numbers that cannot leave their range."""
    for (_, _, _, maximise), (a, b, c), (shape_a, shape_b, shape_c), eliminated in _steps(tape):
        product = buffer[a].reshape(shape_a) * buffer[b].reshape(shape_b)
        eliminate = product.max if maximise else product.sum
        buffer[c].reshape(shape_c)[...] = eliminate(eliminated, keepdims=True)


def run_scaled(tape: Tape, buffer: Floats, magnitudes: list[list[float]]) -> int | None:
    """Run every step with a power of two for each table, and return that of the result.

    `magnitudes` bounds log2 of each table's entries other than 0, as in a compiled run. Return None
    if some table's entries lie too far apart for one power.
    """
    shifts = [0] * len(magnitudes)
    works, cells = tape.work.tolist(), tape.cells.tolist()
    for work, ((a, b, c, maximise), places, shapes, eliminated) in zip(
        works, _steps(tape), strict=True
    ):
        x, y, z = [
            buffer[place].reshape(shape) for place, shape in zip(places, shapes, strict=True)
        ]
        for attempt in range(2):
            low = magnitudes[a][0] + magnitudes[b][0]
            high = magnitudes[a][1] + magnitudes[b][1] + math.log2(work / cells[c])
            if low > -SAFE_BITS and high < SAFE_BITS:
                break
            if attempt:
                return None
            for table, values in ((a, x), (b, y)):
                shift, magnitudes[table] = _rescale(values)
                shifts[table] += shift
        magnitudes[c], shifts[c] = [low, high], shifts[a] + shifts[b]
        if work > BLOCK:
            _in_blocks(x, y, z, eliminated, maximise)
        else:
            z[...] = _eliminate(x, y, eliminated, maximise, work)
    return shifts[tape.result]


def _rescale(values: Floats) -> tuple[int, list[float]]:
    """Centre a table's magnitudes on 1, and return the power of two and the new magnitudes."""
    if (most := values.max()) == 0:
        return 0, [0.0, 0.0]
    low, high = math.log2(values.min(where=values > 0, initial=most)), math.log2(most)
    shift = int((low + high) / 2)
    values *= math.ldexp(1.0, -shift)
    return shift, [low - shift, high - shift]


def _in_blocks(a: Floats, b: Floats, c: Floats, eliminated: tuple[int, ...], maximise: int) -> None:
    """Run a large step a block at a time, which bounds NumPy's own memory and lets Ctrl-C in."""
    c[...] = 0
    pending = [(a, b, c)]
    while pending:
        a, b, c = tables = pending.pop()
        shape = np.broadcast_shapes(a.shape, b.shape, c.shape)
        if (work := math.prod(shape)) <= BLOCK:
            check_time()
            combine = np.maximum if maximise else np.add
            combine(c, _eliminate(a, b, eliminated, maximise, work), out=c)
            continue
        # The largest table is halved along its first axis, so that no part of it is read twice.
        largest = max(tables, key=np.size)
        axis = next(axis for axis, size in enumerate(largest.shape) if size > 1)
        for half in (slice(shape[axis] // 2, None), slice(shape[axis] // 2)):
            index = (*[slice(None)] * axis, half)
            a, b, c = (table[index] if table.shape[axis] > 1 else table for table in tables)
            pending.append((a, b, c))


def _eliminate(a: Floats, b: Floats, axes: tuple[int, ...], maximise: int, work: float) -> Array:
    """Multiply two tables, and sum or maximise over some axes, which are left with length 1."""
    if not axes:
        return a * b
    if maximise or work < _MIN_EINSUM_WORK:
        reduction = np.maximum if maximise else np.add
        return np.asarray(reduction.reduce(a * b, axes, keepdims=True))
    # einsum sums as it multiplies, so the product is never written to memory.
    joint = np.broadcast_shapes(a.shape, b.shape)
    shape = [1 if axis in axes else size for axis, size in enumerate(joint)]
    subscripts = f"{_letters(a.shape)},{_letters(b.shape)}->{_letters(shape)}"
    return np.reshape(np.einsum(subscripts, a.squeeze(), b.squeeze()), shape)


def _letters(shape: Sequence[int]) -> str:
    """Name by its position each axis that is longer than 1."""
    return "".join(ascii_letters[axis] for axis, size in enumerate(shape) if size > 1)
