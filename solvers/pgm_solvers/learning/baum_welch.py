"""Fit the tables of a dynamic network to sequences.

Where steps are hidden, this is the Baum-Welch algorithm (Baum, Petrie, Soules and Weiss, 1970): EM,
with its expected counts from the forward-backward algorithm.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from pgm_solvers.exact.costs import require_table
from pgm_solvers.ir.arithmetic import Floats, Ints
from pgm_solvers.ir.factors import Table
from pgm_solvers.ir.flat import runs
from pgm_solvers.learning.em import Fitter
from pgm_solvers.runtime.jit import tier
from pgm_solvers.sequences.chain import Chain, Sequences
from pgm_solvers.sequences.passes import Tracker
from pgm_solvers.sequences.slices import Slicer

_USUAL_STEPS = 200  # of EM, for the forecast of whether compiling pays


class SequenceFitter(Fitter):
    """An estimator of `tables`, which are among the chain's. Each sequence has one weight."""

    def __init__(self, chain: Chain, tables: Sequence[Table], sequences: Sequences) -> None:
        super().__init__(tables, chain.graph.sizes)
        self.chain, self.sequences = chain, sequences
        slicer = Slicer(chain, sequences)
        self.needs_em, self.has_hidden = bool(slicer.unsliced), slicer.has_hidden
        self._first_cell_of = dict(zip(self._scopes, self.first_cell.tolist(), strict=False))

    @cached_property
    def _tracker(self) -> Tracker:
        tracker = Tracker(self.chain, self.sequences, "counts")
        tier.expect(_USUAL_STEPS * tracker.plain_seconds)
        return tracker

    def count(self, weights: Floats) -> Floats:
        cells = int(self.first_cell[-1])
        require_table([len(weights), cells], 64)
        sequence, cell, times = self._sightings
        return np.array(
            [np.bincount(cell, each[sequence] * times, cells) for each in weights], float
        )

    @cached_property
    def _sightings(self) -> tuple[Ints, Ints, Ints]:
        """Each sequence and cell for which some step shows all the variables, and how many do."""
        cells = int(self.first_cell[-1])
        found = [np.unique(s * cells + cell, return_counts=True) for s, cell in self._cells_seen()]
        keys, times = map(np.concatenate, zip(*found, strict=True))
        return *np.divmod(keys, cells), times

    def _cells_seen(self) -> Iterator[tuple[Ints, Ints]]:
        """Yield, for each table of each step, the sequences and the cells that their rows show."""
        chain, codes, starts = self.chain, self.sequences.codes, self.sequences.starts[:-1]
        for table in chain.graph.factors:
            step = chain.steps[table.scope[-1]]
            if not isinstance(table, Table) or table.cells is None or step > chain.repeated:
                continue
            if table.cells not in self._first_cell_of:  # It is not being learned.
                continue
            uses = np.clip(self.sequences.lengths - step, 0, None if step == chain.repeated else 1)
            rows, sequence = runs(starts + step, uses), np.repeat(np.arange(len(uses)), uses)
            cell, is_seen = np.zeros(len(rows), np.int64), np.ones(len(rows), np.bool_)
            for variable in table.scope:
                when = chain.when(variable, step)
                own_rows = rows - when if when >= 0 else starts[sequence] - 1 - when
                states = codes[own_rows, chain.columns[variable]]
                cell, is_seen = cell * chain.graph.sizes[variable] + states, is_seen & (states >= 0)
            yield sequence[is_seen], cell[is_seen] + self._first_cell_of[table.cells]

    def _set_apart(self, weights: Floats) -> tuple[Floats, Floats]:
        return np.zeros((len(weights), self.first_cell[-1])), weights

    def _expectation_step(self, tables: Floats, weights: Floats) -> tuple[Floats, Floats]:
        expected, scores = np.zeros_like(tables), np.zeros(len(tables))
        split, places = self.split(tables), self._tracker.assembly.place_of
        for at, own_weights in enumerate(weights):
            variants = {cells: sets[at] for cells, sets in zip(self._scopes, split, strict=True)}
            logs, counts = self._tracker.run(variants, own_weights)
            scores[at] = logs @ own_weights
            for cells in variants.keys() & places.keys():
                first, size = self._first_cell_of[cells], variants[cells].size
                expected[at, first : first + size] = counts[places[cells] : places[cells] + size]
        return expected, scores
