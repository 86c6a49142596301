"""Run a tape in NumPy, on scaled floats, on `Wide` floats or on Python's integers."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, count, pairwise
from string import ascii_letters
from typing import NamedTuple

import numpy as np

from pgm_solvers.ir.arithmetic import SAFE_BITS, Array, Floats, Ints, Weights
from pgm_solvers.planning.schedule import Tape
from pgm_solvers.runtime.limits import check_time
from pgm_solvers.runtime.progress import track

BLOCK = 2**19
"""The most products that are made at once on scaled floats, unless one axis is longer."""

_MIN_EINSUM_WORK = 2**11  # the fewest products for which einsum repays the cost of calling it


class _Step(NamedTuple):
    """A step's tables a, b and c, as views with the same axes, of length 1 where they lack one."""

    a: Weights
    b: Weights
    c: Weights
    eliminated: tuple[int, ...]  # the axes that c lacks


def _steps(tape: Tape, buffer: Weights) -> Iterator[_Step]:
    """Yield each step in turn, and report the progress."""
    first_axis, lengths, owners = _merged_axes(tape)
    in_a, in_b, in_c = (np.where(owners & 1 << table, lengths, 1).tolist() for table in range(3))
    begins = tape.offsets[tape.steps[:, :3]]
    places = np.hstack([begins, begins + tape.cells[tape.steps[:, :3]]]).tolist()
    is_eliminated = ((owners > 0) & (owners < 1 << 2)).tolist()
    steps = track(zip(places, pairwise(first_axis), strict=True), len(places), "Eliminating")
    for (a, b, c, end_a, end_b, end_c), (first, last) in steps:
        check_time()
        yield _Step(
            buffer[a:end_a].reshape(in_a[first:last]),
            buffer[b:end_b].reshape(in_b[first:last]),
            buffer[c:end_c].reshape(in_c[first:last]),
            tuple(compress(count(), is_eliminated[first:last])),
        )


def _merged_axes(tape: Tape) -> tuple[list[int], Ints, Ints]:
    """Return where each step's axes begin in a list of them all, and their lengths and owners.

    An axis's owners are a bit for each of a, b and c that has it. Neighbours with the same owners
    are merged, which leaves NumPy fewer and longer loops. Every step has a first axis that no table
    owns, so that none has a view with no axes.
    """
    steps, sizes = np.arange(len(tape.steps)), np.append(1, tape.sizes)
    # A key stands for a step and one of its axes, and sorts by the one and then the other.
    keys, bits = [steps * len(sizes)], [np.zeros_like(steps)]
    for role in range(3):
        scopes = tape.scopes.take(tape.steps[:, role])
        keys.append(np.repeat(keys[0], np.diff(scopes.start)) + scopes.items + 1)
        bits.append(np.full(len(scopes.items), 1 << role))
    distinct, which = np.unique(np.concatenate(keys), return_inverse=True)
    owners = np.bincount(which, np.concatenate(bits)).astype(np.int64)
    firsts = np.flatnonzero((np.diff(owners, prepend=-1) != 0) | (owners == 0))
    lengths = np.multiply.reduceat(sizes[distinct % len(sizes)], firsts)
    return [*np.flatnonzero(owners[firsts] == 0).tolist(), len(firsts)], lengths, owners[firsts]


def put_tables(tape: Tape, buffer: Weights, tables: Iterable[Weights]) -> None:
    """Put the given tables, the constant 1 last, into the buffer."""
    for offset, table in zip(tape.offsets.tolist(), tables, strict=False):
        buffer[offset : offset + table.shape[0]] = table


def run_steps(tape: Tape, buffer: Weights) -> None:
    """Run every step on numbers that cannot leave their range."""
    maxima = tape.steps[:, 3].tolist()
    for (a, b, c, eliminated), maximise in zip(_steps(tape, buffer), maxima, strict=True):
        product = a * b
        eliminate = product.max if maximise else product.sum
        c[...] = eliminate(eliminated, keepdims=True)


def run_scaled(tape: Tape, buffer: Floats, magnitudes: list[list[float]]) -> int | None:
    """Run every step with a power of two for each table, and return that of the result.

    `magnitudes` bounds log2 of each table's entries other than 0, as in a compiled run. Return None
    if some table's entries lie too far apart for one power.
    """
    shifts = [0] * len(magnitudes)
    growths = np.log2(tape.work / tape.cells[tape.steps[:, 2]]).tolist()
    steps = zip(_steps(tape, buffer), tape.steps.tolist(), tape.work.tolist(), growths, strict=True)
    for step, (a, b, c, maximise), work, growth in steps:
        for attempt in range(2):
            (low_a, high_a), (low_b, high_b) = magnitudes[a], magnitudes[b]
            low, high = low_a + low_b, high_a + high_b + growth
            if low > -SAFE_BITS and high < SAFE_BITS:
                break
            if attempt:
                return None
            for table, values in ((a, step.a), (b, step.b)):
                shift, magnitudes[table] = _rescale(values)
                shifts[table] += shift
        magnitudes[c], shifts[c] = [low, high], shifts[a] + shifts[b]
        if work > BLOCK:
            _in_blocks(*step, maximise)
        else:
            step.c[...] = _eliminate(step.a, step.b, step.eliminated, maximise, work)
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
        reduced: Array = reduction.reduce(a * b, axes, keepdims=True)
        return reduced
    # einsum sums as it multiplies, so the product is never written to memory.
    shape = [1 if axis in axes else size for axis, size in enumerate(map(max, a.shape, b.shape))]
    subscripts = f"{_letters(a.shape)},{_letters(b.shape)}->{_letters(shape)}"
    return np.reshape(np.einsum(subscripts, a.squeeze(), b.squeeze()), shape)


def _letters(shape: Sequence[int]) -> str:
    """Name by its position each axis that is longer than 1."""
    return "".join(ascii_letters[axis] for axis, size in enumerate(shape) if size > 1)
