"""An upper bound on Z, or on the greatest weight, by weighted mini-buckets (Liu and Ihler, 2011).

A bucket whose product would be too large is split (Dechter and Rish, 2003). If the parts f₁ … fₙ
have the weight w = 1/n each, then by Hölder's inequality

    Σₓ f₁ ⋯ fₙ  ≤  (Σₓ f₁^(1/w))^w ⋯ (Σₓ fₙ^(1/w))^w,

so the variable is eliminated from each part alone. As w goes to 0 such a power sum becomes a
maximum. The bound is tight if the parts agree about the variables that they share, so each is first
multiplied by a table that brings it to their geometric mean. That is *moment matching*, and it
leaves their product as it was. All tables here hold logarithms.
"""

import math
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pgm_solvers.approximate.log_tables import add_at, move_to, places_in, power_sum_at
from pgm_solvers.ir.arithmetic import Floats, Ints
from pgm_solvers.ir.flat import Flat, Lists, starts
from pgm_solvers.planning.greedy import FILL, greedy_order
from pgm_solvers.planning.layers import Incidence, sweep
from pgm_solvers.planning.order import MAX_CELLS
from pgm_solvers.runtime.jit import Kernel, by_element, helper, tier
from pgm_solvers.runtime.limits import check_time

_CELLS_PER_CALL = 2**21  # The clock and Ctrl-C are looked at between calls.
_SCRATCH_TABLES = 4  # as large as the largest product, besides the products of one bucket


class MiniBuckets(NamedTuple):
    """A plan in which a bucket may have several parts.

    Tables are numbered with the given ones first, and then the message of each part.
    """

    order: Ints  # the variable of each bucket
    sizes: Ints
    first_part: Ints  # where the parts of each bucket begin
    shared: Lists  # for each bucket, the variables that all its parts have
    products: Lists  # for each part, its variables, with the bucket's own first
    inputs: Lists  # for each part, its tables
    scopes: Lists  # for each table
    offsets: Ints  # where each table begins in the buffer
    cells: Ints  # for each bucket, the cells in all its products
    length: int  # of the buffer

    @property
    def memory(self) -> int:
        """The bytes that running it takes."""
        return 8 * (self.length + (1 + _SCRATCH_TABLES) * int(self.cells.max(initial=0)))

    @property
    def is_exact(self) -> bool:
        """Whether no bucket is split."""
        return bool(self.first_part[-1] == len(self.order))


def order_for(flat: Flat) -> Ints:
    """Return a min-fill order, which splits few buckets. Where that grows huge, a sweep ends it."""
    tier.expect(1e-4 * len(flat.scopes.items))
    stages = np.zeros(len(flat.sizes), np.int64)
    begun = greedy_order(flat.sizes, flat.scopes, stages, FILL, MAX_CELLS)
    if begun.finished:
        return begun.order
    rest = np.setdiff1d(flat.scopes.items, begun.order)
    layers = sweep(Incidence(flat.scopes, flat.holders), seed=0)
    return np.concatenate([begun.order, rest[np.argsort(layers[rest], kind="stable")]])


def plan_mini_buckets(flat: Flat, order: Ints, most_cells: int, *, keep: bool) -> MiniBuckets:
    """Split each bucket into parts whose products have at most so many cells, where they can.

    A message's place in the buffer is used again once it has been read, unless they are to `keep`.
    """
    sizes, turn = flat.sizes.tolist(), {variable: at for at, variable in enumerate(order.tolist())}
    start, items = flat.scopes.start.tolist(), flat.scopes.items.tolist()
    scopes = [items[begin:end] for begin, end in pairwise(start)]
    *offsets, length = flat.first_cell.tolist()
    cells, given = np.diff(flat.first_cell).tolist(), len(scopes)
    buckets: list[list[int]] = [[] for _ in turn]
    for table, scope in enumerate(scopes):
        if scope:
            buckets[min(map(turn.__getitem__, scope))].append(table)

    splits: list[list[_Part]] = []
    products, free_places = [], defaultdict[int, list[int]](list)
    for variable, bucket in zip(turn, buckets, strict=True):
        bucket.sort(key=cells.__getitem__, reverse=True)
        splits.append(_split(bucket, scopes, sizes, most_cells))
        for table in [] if keep else bucket:
            if table >= given:
                free_places[cells[table]].append(offsets[table])
        for part in splits[-1]:
            products.append(sorted(part.variables, key=turn.__getitem__))
            scopes.append(scope := products[-1][1:])
            cells.append(part.cells // sizes[variable])
            if scope and free_places[cells[-1]]:
                offsets.append(free_places[cells[-1]].pop())
            else:
                offsets.append(length)
                length += cells[-1]
            if scope:
                buckets[turn[scope[0]]].append(len(scopes) - 1)
    shared = [sorted(set.intersection(*(part.variables for part in parts))) for parts in splits]
    return MiniBuckets(
        order, flat.sizes, starts(map(len, splits)), Lists.of(shared), Lists.of(products),
        Lists.of([part.tables for parts in splits for part in parts]), Lists.of(scopes),
        np.array(offsets, np.int64),
        np.array([sum(part.cells for part in parts) for parts in splits], np.int64), length,
    )  # fmt: skip


class _Part(NamedTuple):
    tables: list[int]
    variables: set[int]
    cells: int


def _split(
    tables: list[int], scopes: list[list[int]], sizes: list[int], most_cells: int
) -> list[_Part]:
    """Put each table in turn with the part that it enlarges least, or else in a new one."""
    parts: list[_Part] = []
    for table in tables:
        scope, best, least = scopes[table], -1, math.inf
        for at, part in enumerate(parts):
            growth = math.prod([sizes[v] for v in scope if v not in part.variables])
            if growth < least and (growth == 1 or growth * part.cells <= most_cells):
                best, least = at, growth
        if best < 0:
            parts.append(_Part([table], set(scope), math.prod([sizes[v] for v in scope])))
        else:
            members, variables, cells = parts[best]
            members.append(table)
            variables.update(scope)
            parts[best] = _Part(members, variables, cells * int(least))
    return parts


def upper_bound(plan: MiniBuckets, logs: Floats, *, maximise: bool) -> tuple[float, Floats]:
    """Return a bound on ln Z, or on the greatest log weight, and the buffer with the messages."""
    tier.expect(2e-4 * len(plan.order) + 1e-7 * plan.cells.sum())
    buffer = np.empty(plan.length)
    buffer[: len(logs)] = logs
    calls = plan.cells.cumsum() // _CELLS_PER_CALL
    cuts = [0, *(np.flatnonzero(np.diff(calls)) + 1).tolist(), len(plan.order)]
    with np.errstate(divide="ignore", invalid="ignore"):
        for first, last in pairwise(cuts):
            check_time()
            _eliminate(plan, buffer, first, last, 0.0 if maximise else 1.0)
    constants = plan.offsets[np.diff(plan.scopes.start) == 0]
    return math.fsum(buffer[constants].tolist()), buffer


@Kernel
def _eliminate(plan: MiniBuckets, buffer: Floats, first: int, last: int, weight: float) -> None:
    """Send the messages of some buckets. The parts of each share the `weight` equally."""
    given = len(plan.offsets) - plan.first_part[-1]
    for bucket in range(first, last):
        parts = range(plan.first_part[bucket], plan.first_part[bucket + 1])
        products = [_product(plan, buffer, part) for part in parts]
        if len(products) > 1:
            _match_moments(plan, bucket, products, weight / len(products))
        for at, product in enumerate(products):
            part = plan.first_part[bucket] + at
            variables, offset = _at(plan.products, part), plan.offsets[given + part]
            message = buffer[offset : offset + len(product) // plan.sizes[variables[0]]]
            places = places_in(variables[1:], variables, plan.sizes, len(product))
            power_sum_at(product, places, weight / len(products), message)


@helper
def _at(lists: Lists, index: int) -> Ints:
    return lists.items[lists.start[index] : lists.start[index + 1]]


@helper
def _product(plan: MiniBuckets, buffer: Floats, part: int) -> Floats:
    variables, cells = _at(plan.products, part), 1
    for variable in variables:
        cells *= plan.sizes[variable]
    product = np.zeros(cells)
    for table in _at(plan.inputs, part):
        places = places_in(_at(plan.scopes, table), variables, plan.sizes, cells)
        add_at(product, buffer[plan.offsets[table] :], places)
    return product


@helper
def _match_moments(plan: MiniBuckets, bucket: int, products: list[Floats], weight: float) -> None:
    """Make the parts agree on the variables that they all have, and keep their product."""
    shared, cells = _at(plan.shared, bucket), 1
    for variable in shared:
        cells *= plan.sizes[variable]
    mean, marginals = np.zeros(cells), np.empty((len(products), cells))
    for at, product in enumerate(products):
        variables = _at(plan.products, plan.first_part[bucket] + at)
        places = places_in(shared, variables, plan.sizes, len(product))
        power_sum_at(product, places, weight, marginals[at])
        add_at(mean, marginals[at], np.arange(cells))
    for at, product in enumerate(products):
        variables = _at(plan.products, plan.first_part[bucket] + at)
        move_to(marginals[at], mean, 1 / len(products))
        add_at(product, marginals[at], places_in(shared, variables, plan.sizes, len(product)))


@Kernel
def best_guess(plan: MiniBuckets, buffer: Floats) -> Ints:
    """Give each variable, from the last, the state that the tables of its bucket like best."""
    found = np.zeros(len(plan.sizes), np.int64)
    states, sizes, buffer = by_element(found), by_element(plan.sizes), by_element(buffer)
    inputs, scopes = by_element(plan.inputs), by_element(plan.scopes)
    for bucket in range(len(plan.order) - 1, -1, -1):
        variable, best, greatest = plan.order[bucket], 0, -np.inf
        first, last = plan.first_part[bucket], plan.first_part[bucket + 1]
        for state in range(sizes[variable]):
            states[variable], total = state, 0.0
            for table in inputs.items[inputs.start[first] : inputs.start[last]]:
                cell = 0
                for other in _at(scopes, table):
                    cell = cell * sizes[other] + states[other]
                total += buffer[plan.offsets[table] + cell]
            if total > greatest:
                best, greatest = state, total
        states[variable] = best
    return found
