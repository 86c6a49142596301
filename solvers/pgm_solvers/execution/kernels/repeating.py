"""Run a prepared tape in one call, from the observed states to the posteriors.

Besides the two ways of `compiled.py`, a step may here run from a list of its products. That suits a
tiny step, whose loops cost more than its arithmetic, and a sparse one, most of whose products are 0
or are never used. The lists together are an arithmetic circuit (Darwiche, 2003).
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from pgm_solvers.execution.kernels import compiled
from pgm_solvers.execution.kernels.compiled import MAX_AXES, SHARED, SIZE, STRETCH, Store
from pgm_solvers.ir.arithmetic import Array, Flags, Floats, Ints
from pgm_solvers.ir.flat import Lists
from pgm_solvers.planning.schedule import Tape
from pgm_solvers.runtime.jit import Kernel, inner

NOWHERE = -1
"""The place of a number that is 0 or is not wanted, and the start of a list that was not made."""

# These are nanoseconds, fitted to where each way is the quicker.
_STEP_COST, _DENSE_PRODUCT_COST, _LISTED_PRODUCT_COST, _CLEARING_COST = 800, 0.3, 0.9, 0.1


class Inputs(NamedTuple):
    """The tables that a repeat starts from, which are ready to be copied into its buffer.

    A table that mentions observed variables is saved once for each of their joint states.
    """

    tables: Ints
    first_saved: Ints  # where each table's versions begin in `saved`
    chosen_by: Lists  # for each table, the positions of its variables among the observed ones
    observed_sizes: Ints
    saved: Floats
    likelihoods: Ints  # the tables that the caller's weights fill
    weight_places: Ints  # where each of those weights goes in the buffer


class Products(NamedTuple):
    """The products that listed steps make."""

    spans: Ints  # (step, 2): the rows of `cells` for each step
    cells: Array  # (product, 3): the cells of a, b and c


class Outputs(NamedTuple):
    """Where the weights of the wanted posteriors lie, once the tape has run."""

    places: Ints  # the place in the buffer of each state's weight
    first_state: Ints  # where each variable's states begin in `places`
    observed_at: Ints  # the same for each observed variable, if it is wanted


@Kernel
def repeat_stretch(
    tape: Tape, inputs: Inputs, products: Products, outputs: Outputs,
    states: Ints, weights: Floats, posteriors: Floats, store: Store, step: int,
) -> tuple[int, bool]:  # fmt: skip
    """Run as `run_stretch` does, but load the tables first, and fill in `posteriors` at the end."""
    if step == 0:
        _load(tape, inputs, states, weights, store)
    axes, places = np.empty((MAX_AXES, 5), np.int64), np.empty((6, store.panel), np.uint64)
    work = 0.0
    while step < len(tape.steps):
        if work >= STRETCH:
            return step, False
        if not compiled.keep_in_range(tape, store, step):
            return -1, False
        if products.spans[step, 0] != NOWHERE:
            _by_list(tape, products, store.buffer, step)
        elif tape.work[step] < SHARED:
            compiled.run_step(tape, store, step, 0, 1, tape.length, axes, places)
        else:
            return step, True
        work += tape.work[step]
        step += 1
    _normalise(outputs, states, store.buffer, posteriors)
    return step, False


@inner
def _load(tape: Tape, inputs: Inputs, states: Ints, weights: Floats, store: Store) -> None:
    """Copy in the version of each table that the states choose, and the likelihoods."""
    buffer, saved = store.buffer, inputs.saved
    start, positions = inputs.chosen_by
    for index in range(len(inputs.tables)):
        table, version = inputs.tables[index], 0
        for at in range(start[index], start[index + 1]):
            version = version * inputs.observed_sizes[positions[at]] + states[positions[at]]
        source = uint64(inputs.first_saved[index] + version * tape.cells[table])
        target = uint64(tape.offsets[table])
        for cell in range(uint64(tape.cells[table])):
            buffer[target + cell] = saved[source + cell]
    for index in range(len(weights)):
        if inputs.weight_places[index] != NOWHERE:
            buffer[inputs.weight_places[index]] = weights[index]
    for index in range(len(inputs.likelihoods)):
        compiled.rescale(tape, store, inputs.likelihoods[index])


@inner
def _by_list(tape: Tape, products: Products, buffer: Floats, step: int) -> None:
    """Compute c from the step's listed products. Its other cells are 0."""
    output, cells = tape.steps[step, 2], products.cells
    a, b = uint64(tape.offsets[tape.steps[step, 0]]), uint64(tape.offsets[tape.steps[step, 1]])
    c = uint64(tape.offsets[output])
    for cell in range(uint64(tape.cells[output])):
        buffer[c + cell] = 0.0
    for n in range(uint64(products.spans[step, 0]), uint64(products.spans[step, 1])):
        buffer[c + cells[n, 2]] += buffer[a + cells[n, 0]] * buffer[b + cells[n, 1]]


@inner
def _normalise(outputs: Outputs, states: Ints, buffer: Floats, posteriors: Floats) -> None:
    """Gather each variable's weights, and divide them by their sum."""
    places, first_state, observed_at = outputs
    for state in range(len(places)):
        posteriors[state] = 0.0 if places[state] == NOWHERE else buffer[uint64(places[state])]
    for index in range(len(observed_at)):
        if observed_at[index] != NOWHERE:
            posteriors[observed_at[index] + states[index]] = 1.0
    for variable in range(len(first_state) - 1):
        first, last, total = uint64(first_state[variable]), uint64(first_state[variable + 1]), 0.0
        for state in range(first, last):
            total += posteriors[state]
        for state in range(first, last):
            posteriors[state] /= total


@Kernel
def list_products(
    tape: Tape, inputs: Inputs, wanted: Flags, first_flag: Ints, most_work: int, cells: Array
) -> tuple[Ints, int, float]:
    """List in `cells` the products of the steps that run sooner so, for as long as there is room.

    A pass forwards finds the cells that can be other than 0, and a pass backwards those that the
    `wanted` tables use. Only steps of up to `most_work` products are examined, and their tables
    have a flag for each cell, from `first_flag` on. Return each step's span of the list, the length
    of the list, and the forecast for a run in nanoseconds.
    """
    nonzero = np.ones(first_flag[-1], np.bool_)
    for index in range(len(inputs.tables)):
        table = inputs.tables[index]
        first, count = first_flag[table], first_flag[table + 1] - first_flag[table]
        _fill(nonzero, first_flag, table, False)
        for version in range(
            inputs.first_saved[index], inputs.first_saved[index + 1], tape.cells[table]
        ):
            for cell in range(count):
                nonzero[first + cell] |= inputs.saved[version + cell] != 0
    used = np.ones(first_flag[-1], np.bool_)
    axes = np.empty((MAX_AXES, 5), np.int64)
    found = np.empty((most_work + 1, 3), np.uint32)
    for step in range(len(tape.steps)):
        if _may_list(tape, step, most_work):
            count, c = (
                _find(tape, step, first_flag, nonzero, used, axes, found),
                tape.steps[step, 2],
            )
            _fill(nonzero, first_flag, c, False)
            for n in range(count):
                nonzero[first_flag[c] + found[n, 2]] = True

    for table in range(len(wanted)):
        _fill(used, first_flag, table, wanted[table])
    spans = np.full((len(tape.steps), 2), NOWHERE)
    listed, cost = 0, 0.0
    for step in range(len(tape.steps) - 1, -1, -1):
        a, b, c = tape.steps[step, 0], tape.steps[step, 1], tape.steps[step, 2]
        dense_cost = _STEP_COST + _DENSE_PRODUCT_COST * tape.work[step]
        if not _may_list(tape, step, most_work):
            _fill(used, first_flag, a, True)
            _fill(used, first_flag, b, True)
            cost += dense_cost
            continue
        count = _find(tape, step, first_flag, nonzero, used, axes, found)
        for n in range(count):
            used[first_flag[a] + found[n, 0]] = used[first_flag[b] + found[n, 1]] = True
        listed_cost = _LISTED_PRODUCT_COST * count + _CLEARING_COST * tape.cells[c]
        if listed_cost >= dense_cost or listed + count > len(cells):
            cost += dense_cost
            continue
        spans[step, 0], spans[step, 1] = listed, listed + count
        for n in range(count):
            for column in range(3):
                cells[listed + n, column] = found[n, column]
        listed, cost = listed + count, cost + listed_cost
    return spans, listed, cost


@inner
def _may_list(tape: Tape, step: int, most_work: int) -> bool:
    """Return whether the step is a sum of few enough products."""
    return bool(tape.work[step] <= most_work and not tape.steps[step, 3])


@inner
def _fill(flags: Flags, first_flag: Ints, table: int, value: bool) -> None:
    for cell in range(first_flag[table], first_flag[table + 1]):
        flags[uint64(cell)] = value


@inner
def _find(
    tape: Tape, step: int, first_flag: Ints, nonzero: Flags, used: Flags, axes: Ints, found: Array
) -> int:
    """Put in `found` the step's products that can be other than 0 and are used, and count them."""
    rank = compiled.list_axes(tape, step, axes)
    # The inner loop runs along the longest axis of c. Neighbours in the list then add to different
    # cells, so that none has to wait for the one before.
    inner_axis, size, stride_a, stride_b, stride_c = -1, 1, 0, 0, 0
    for axis in range(rank):
        if axes[axis, 2] and axes[axis, SIZE] > size:
            inner_axis, size = axis, axes[axis, SIZE]
            stride_a, stride_b, stride_c = axes[axis, 0], axes[axis, 1], axes[axis, 2]
    if inner_axis >= 0:
        axes[inner_axis, SIZE] = 1
    flags_a, flags_b = first_flag[tape.steps[step, 0]], first_flag[tape.steps[step, 1]]
    flags_c = first_flag[tape.steps[step, 2]]
    count, a, b, c, done = 0, 0, 0, 0, False
    while not done:
        for state in range(size):
            i, j, k = a + state * stride_a, b + state * stride_b, c + state * stride_c
            # Every product is written, and the next overwrites one that is not to be kept. That
            # avoids a branch which the processor could not predict.
            found[uint64(count), 0], found[uint64(count), 1], found[uint64(count), 2] = i, j, k
            is_nonzero = nonzero[uint64(flags_a + i)] & nonzero[uint64(flags_b + j)]
            count += is_nonzero & used[uint64(flags_c + k)]
        a, b, c, done = compiled.advance(axes, rank, a, b, c)
    return count
