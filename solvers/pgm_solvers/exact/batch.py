"""Run many cases through one plan, as one more kept variable, the innermost.

A case pairs a row of data with a set of tables. A variable that every row observes is sliced out of
the tables. One with gaps stays, and gets a factor of its own.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from pgm_solvers.exact.costs import checked_schedule, require_table
from pgm_solvers.exact.layout import Planner
from pgm_solvers.exact.prepare import Task
from pgm_solvers.execution.kernels.compiled import Store
from pgm_solvers.execution.run import run
from pgm_solvers.ir.arithmetic import Array, Flags, Floats, Ints, Wide
from pgm_solvers.ir.factors import FLOAT_RANGE, Cells, Table
from pgm_solvers.ir.flat import Lists
from pgm_solvers.planning.greedy import KEEP
from pgm_solvers.planning.order import find_order
from pgm_solvers.planning.plan import Staging, plan_elimination
from pgm_solvers.planning.schedule import FORWARD, Tape
from pgm_solvers.runtime.cache import bytes_in
from pgm_solvers.runtime.jit import tier
from pgm_solvers.runtime.limits import OverBudget, check_time, limits

GAP = -1
"""The code of a missing value."""

Variants: TypeAlias = Mapping[Cells, Floats]
"""The arrays that stand in for some of the graph's tables, with a leading axis over the sets."""

_MIN_FREQUENT_ROWS = 512  # this many rows with the same gaps get a plan of their own
_HEAVY = 1e5  # cells for each case, beyond which rows with other gaps are planned apart
_BLOCK_CELLS = 2**20  # a block's tables should stay in the processor's cache
_MIN_CASES, _MAX_CASES = 128, 4096  # bounds on the cases in a block


class _Source(NamedTuple):
    """A table's entries for every set, end to end."""

    values: Array
    stride: int  # the distance in `values` from one set to the next
    magnitudes: tuple[float, float]  # log2 of the least and greatest entries other than 0

    @staticmethod
    def of(cells: Cells, variants: Variants) -> _Source:
        values = variants.get(cells, cells.floats)
        # Passing over the zeros is slow, so it is done only if there are any.
        low = values.min(initial=1.0) or values.min(where=values > 0, initial=1.0)
        high = values.max(initial=1.0)
        if cells not in variants and max(1 / low, high) > FLOAT_RANGE:
            values = cells.fractions
        stride = values[0].size if cells in variants else 0
        return _Source(values.ravel(), stride, (math.log2(low), math.log2(high)))


class _Group:
    """The plan for rows in which some variables are `observed`, and of those some are `complete`.

    Its tables are the graph's, the extra ones, the gaps' factors, and a row of ones.
    """

    def __init__(self, batch: Batch, observed: list[int], complete: list[int]) -> None:
        planner, keep = batch.planner, batch.task.keep
        layout, used = planner.lay_out(planner.relevant([*keep, *observed, *batch.weighted]))
        self.sliced = {v for v in complete if v not in keep}
        self.sizes = sizes = np.array(layout.expansion.sizes, np.int64)
        self.gapped = [v for v in observed if v not in self.sliced and sizes[v] > 1]
        self.tables = [*(layout.tables[table] for table in used), *batch.extra]
        free = [[v for v in t.scope if v not in self.sliced and sizes[v] > 1] for t in self.tables]
        self.scopes = [*free, *([v] for v in self.gapped), []]
        self.keep = [v for v in keep if sizes[v] > 1]
        self.purpose = batch.task.purpose
        stages, operators = layout.staging()
        stages[self.keep] = KEEP
        self.staging = Staging(np.append(stages, KEEP), operators)
        self.order = find_order(sizes, Lists.of(self.scopes), stages).order
        self.single = self.tape(1)
        self.layouts = [self._layout(index) for index in range(len(self.tables))]

    @property
    def nbytes(self) -> int:
        return bytes_in(self.single) + sum(200 + offsets.nbytes for offsets, _ in self.layouts)

    @property
    def block(self) -> int:
        """The number of cases to run at once."""
        length, largest = self.single.length, int(self.single.largest)
        cases_that_fit = limits.get().memory // (64 * (length + largest))
        return max(min(max(_BLOCK_CELLS // length, _MIN_CASES), _MAX_CASES, cases_that_fit), 1)

    def tape(self, cases: int) -> Tape:
        """Return a tape for a block of this many cases."""
        axis = len(self.sizes)
        scopes = Lists.of([[*scope, axis] for scope in self.scopes])
        keep = np.array([*self.keep, axis])
        sizes = np.append(self.sizes, cases)
        plan = plan_elimination(sizes, scopes, self.staging, self.order, keep)
        return checked_schedule(plan, self.purpose)

    def _layout(self, index: int) -> tuple[Ints, list[tuple[int, int]]]:
        """Return where a table's entries lie, in tape order, and its sliced variables' strides."""
        scope = self.tables[index].scope
        shape = self.sizes[list(scope)].tolist()
        strides = {v: math.prod(shape[i + 1 :]) for i, v in enumerate(scope)}
        offsets = np.zeros(1, np.int64)
        for v in self.single.variables[self.single.scopes.at(index)[:-1]].tolist():
            steps = np.arange(0, strides[v] * shape[scope.index(v)], strides[v])
            offsets = (offsets[:, None] + steps).ravel()
        return offsets, [(v, stride) for v, stride in strides.items() if v in self.sliced]


class Block:
    """The cases that one run takes."""

    def __init__(
        self, group: _Group, tape: Tape, sources: list[_Source], codes: Ints, sets: Ints
    ) -> None:
        self.tape = tape
        self.tables = group.tables
        self.fits_scaled_floats = all(source.values.dtype != object for source in sources)
        self._group, self._sources, self._codes = group, sources, codes
        self.places: list[Ints] = []
        """The position among all the sets' entries of each (entry, case), for each table."""
        for source, (offsets, sliced) in zip(sources, group.layouts, strict=True):
            first = sets * source.stride
            for variable, stride in sliced:
                first += codes[variable] * stride
            self.places.append(offsets[:, None] + first)

    def given(self, *, exact: bool) -> Iterator[Array]:
        for source, places in zip(self._sources, self.places, strict=True):
            yield source.values.take(places).ravel()
        for variable in self._group.gapped:
            codes, states = self._codes[variable], np.arange(self._group.sizes[variable])
            # This factor is 1 for the observed state, or for every state where there is a gap.
            yield ((states[:, None] == codes) | (codes == GAP)).ravel().astype(np.float64)
        yield np.ones(self._codes.shape[1])

    def magnitudes(self) -> Floats:
        of_ones = [(0.0, 0.0)] * (self.tape.one - len(self._sources))
        return np.array([*(source.magnitudes for source in self._sources), *of_ones])

    def load(self, store: Store) -> None:
        for offset, table in zip(self.tape.offsets, self.given(exact=False), strict=False):
            store.buffer[offset : offset + len(table)] = table
        store.buffer[self.tape.offsets[self.tape.one]] = 1.0
        store.magnitudes[: self.tape.one] = self.magnitudes()


class Batch:
    """The plans for one task on rows of data. `codes` has each variable's state in each row.

    The `extra` tables, of one variable each, weigh on every row.
    """

    def __init__(
        self,
        planner: Planner,
        codes: Array,
        keep: tuple[int, ...] = (),
        *,
        purpose: int = FORWARD,
        extra: Sequence[Table] = (),
    ) -> None:
        self.planner, self.codes, self.extra = planner, codes, extra
        self.task = Task(purpose, keep)
        self.weighted = [table.scope[0] for table in extra]
        self._tapes: dict[tuple[_Group, int], Tape] = {}
        self._groups: list[_Group] = []
        self._group_of = np.zeros(codes.shape[1], np.int64)
        gaps = codes == GAP
        # Rows are of one kind if they have the same gaps. The rare kinds start as one group.
        varying = gaps[gaps.any(axis=1) & ~gaps.all(axis=1)]
        kinds = distinct(np.packbits(varying, axis=0))[1]
        frequent = np.bincount(kinds)[kinds] >= _MIN_FREQUENT_ROWS
        by_kind = np.argsort(kinds, kind="stable")
        for rows in _positions_by_key(np.where(frequent, kinds, -1)[by_kind]):
            self._plan(by_kind[rows], gaps, kinds)

    def _plan(self, rows: Ints, gaps: Flags, kinds: Ints) -> None:
        """Make one plan for the rows, or one for each half if their combined gaps are costly."""
        present = np.unique(kinds[rows])
        try:
            group = self._group(gaps[:, rows])
            if len(present) == 1 or group.single.total <= _HEAVY + 8 * len(group.tables):
                self._group_of[rows] = len(self._groups)
                self._groups.append(group)
                return
        except OverBudget:
            if len(present) == 1:
                raise
        for half in np.array_split(present, 2):
            check_time()
            self._plan(rows[np.isin(kinds[rows], half)], gaps, kinds)

    def _group(self, gaps: Flags) -> _Group:
        """Return the plan for rows with these gaps, from the planner's cache if it is there."""
        is_observed = ~gaps.all(axis=1)
        is_complete = is_observed & ~gaps.any(axis=1)
        shape = (self.task, is_observed.tobytes(), is_complete.tobytes(), tuple(self.extra))
        key = (self.planner.variant, *shape)
        group: _Group | None = self.planner.cache.get(key)
        if group is None:
            observed = np.flatnonzero(is_observed).tolist()
            group = _Group(self, observed, np.flatnonzero(is_complete).tolist())
            self.planner.cache.put(key, group, group.nbytes + 2 * len(gaps))
        return group

    def _tape(self, group: _Group, cases: int) -> Tape:
        """Return the group's tape for this many cases, which EM asks for in every round."""
        if (group, cases) not in self._tapes:
            self._tapes[group, cases] = group.single if cases == 1 else group.tape(cases)
        return self._tapes[group, cases]

    def blocks(self, variants: Variants, sets: Ints, rows: Ints) -> Iterator[tuple[Ints, Block]]:
        """Yield each block, paired with the numbers of the cases in it."""
        sources: dict[Cells | None, _Source] = {}
        groups = self._group_of[rows]
        for cases in _positions_by_key(groups):
            group = self._groups[groups[cases[0]]]
            tier.expect(3e-9 * len(cases) * group.single.total)
            for _, cells, _ in group.tables:
                if cells is not None and cells not in sources:
                    sources[cells] = _Source.of(cells, variants)
            group_sources = [sources[table.cells] for table in group.tables]
            for at in range(0, len(cases), group.block):
                block_cases = cases[at : at + group.block]
                codes = self.codes.take(rows[block_cases], axis=1).astype(np.int64)
                tape = self._tape(group, len(block_cases))
                yield block_cases, Block(group, tape, group_sources, codes, sets[block_cases])

    def sum_product(self, variants: Variants, sets: Ints, rows: Ints) -> Wide:
        """Return, for each case, the weight of its row with each state of the kept variables."""
        shape = (len(rows), *(self.planner.graph.sizes[v] for v in self.task.keep))
        require_table(shape, 48)
        flat = (shape[0], math.prod(shape[1:]))
        weights = Wide(np.empty(flat), np.empty(flat, np.int64))
        for cases, block in self.blocks(variants, sets, rows):
            result = run(block).result.reshape((-1, len(cases)))
            weights[cases] = Wide(result.mantissa.T, result.exponent.T)
        return weights.reshape(shape)


def distinct(codes: Array) -> tuple[Ints, Ints]:
    """Return the position of one column of each kind, and the kind of every column."""
    if not codes.size:
        return np.zeros(min(codes.shape[1], 1), np.int64), np.zeros(codes.shape[1], np.int64)
    columns = np.ascontiguousarray(codes.T).view(f"V{codes.itemsize * len(codes)}")
    _, first, kinds = np.unique(columns.ravel(), return_index=True, return_inverse=True)
    return first, kinds


def _positions_by_key(keys: Ints) -> list[Ints]:
    """Return the positions that hold each distinct key, in ascending order."""
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(keys) else []
