"""Fit the tables of a dynamic network to sequences."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from pgm.learning.fitting import Learner, blank, learnable
from pgm.learning.sequences.reading import (
    Reading,
    Request,
    read_sequences,
    without_unobserved_ends,
)
from pgm.learning.sequences.records import Columns, Records
from pgm.learning.sequences.tracking import log_likelihood_of
from pgm.networks.network import Network
from pgm.text.errors import warn
from pgm_solvers.exact.batch import GAP
from pgm_solvers.ir.arithmetic import Array, Floats
from pgm_solvers.ir.expand import tabulate
from pgm_solvers.learning.baum_welch import SequenceFitter
from pgm_solvers.learning.em import Fitter
from pgm_solvers.sequences.passes import Tracker

_STAYING = 0.9


def read_for_learning(
    network: Network, data: object, hidden: Sequence[str], request: Request
) -> Reading:
    """Read the sequences, and refuse them if the model's definitions rule out any."""
    columns = Columns(network)
    variables = learnable(network)
    ignored = [column for name in hidden for column in columns.named(name)]
    required = {columns.of_variable[variable] for variable in variables}
    # A defined series may begin with a table, and still needs no column.
    required -= {c for c, variable in enumerate(columns.typical) if variable not in variables}
    reading = read_sequences(columns, data, request._replace(ignored=ignored, required=required))
    columns, records = reading.columns, without_unobserved_ends(reading.records)
    if len(variables) < len(network.variables):
        _require_possible(columns, blank(columns.network), records, reading.weights)
    _doubt_spacing(columns, records)
    return reading._replace(records=records)


def _require_possible(
    columns: Columns, network: Network, records: Records, weights: Floats
) -> None:
    with records.answering(columns):
        Tracker(columns.chain(network), records.sequences, "likelihood").run(weights=weights)


def _shares_in_a_row(columns: Columns, records: Records) -> dict[int, float]:
    """Return for each series that the data show the share of its moves that have both ends seen."""
    moves, shares = len(records.codes) - len(records.spans), {}
    for column in range(columns.width if moves and columns.time.lag else 0):
        if (is_seen := records.codes[:, column] >= 0).any():
            both = is_seen[1:] & is_seen[:-1]
            both[records.starts[1:-1] - 1] = False
            shares[column] = int(both.sum()) / moves
    return shares


def _doubt_spacing(columns: Columns, records: Records) -> None:
    """Warn if no two steps in a row are seen, as when weekly visits have their days as times."""
    shares = _shares_in_a_row(columns, records)
    if not shares or any(shares.values()):
        return
    if (records.codes[:, list(shares)] >= 0).sum(axis=0).max() > len(records.spans):
        warn(
            "no series is seen at two steps in a row, so other tables may fit the data as well as "
            "these. If a step is one visit, number the visits in place of the days."
        )


def first_steps(columns: Columns, records: Records) -> Array:
    """Return the states of the variables that the network holds, as (sequence, variable)."""
    steps = np.array(columns.steps)
    is_there = steps < np.diff(records.starts)[:, None]
    rows = np.where(is_there, records.starts[:-1, None] + steps, 0)
    return np.where(is_there, records.codes[rows, columns.of_variable], GAP)


def describe_fit(
    network: Network, records: Records, weights: Floats
) -> tuple[float, set[int], dict[str, Any]]:
    """Return the log-likelihood, the variables that no sequence shows, and the size of the data."""
    columns = Columns(network)
    is_seen, (firsts, ends) = records.codes.max(axis=0) >= 0, records.spans.T
    never_seen = {
        variable
        for variable, column in enumerate(columns.of_variable)
        if not is_seen[column]
        or (column < columns.width and columns.steps[variable] < firsts.min())
    }
    size = {"rows": float(weights @ (ends - firsts)), "sequences": float(weights.sum())}
    return log_likelihood_of(columns, records, weights), never_seen, size


class SequenceLearner(Learner):
    """A dynamic network and some sequences, to which its tables can be fitted under any prior."""

    trial_rounds = 20
    """A chain's hidden states take longer to sort themselves out than those of single rows."""

    def __init__(
        self,
        network: Network,
        records: Records,
        weights: Floats,
        seed: int,
        kept: Collection[int] = (),
    ) -> None:
        super().__init__(network, records.codes, weights, seed, kept)
        self.records, self.columns = records, Columns(network)

    def impossible(self) -> Array:
        """Raise the error that names the step, if no numbers could allow some sequence."""
        _require_possible(self.columns, self.engine.network, self.records, self.weights)
        return np.empty(0, np.int64)

    def _never_seen(self) -> set[int]:
        is_seen = self.records.codes.max(axis=0) >= 0
        return {v for v, column in enumerate(self.columns.of_variable) if not is_seen[column]}

    @cached_property
    def fitter(self) -> Fitter:
        """The solver that counts and runs Baum-Welch for these tables and sequences."""
        network = self.engine.network
        tables = [tabulate(network.cpds[v], network.graph.sizes) for v in self.variables]
        with self.records.answering(self.columns):
            return SequenceFitter(self.columns.chain(network), tables, self.records.sequences)

    @cached_property
    def _needs_several_starts(self) -> bool:
        if self.fitter.has_hidden:
            return True
        return min(_shares_in_a_row(self.columns, self.records).values(), default=1) < 0.5

    def _several_starts(self, restarts: int) -> Floats:
        """Return starts for EM, in the first of which each series tends to stay as it is.

        Across long gaps, a chain that mixes quickly looks the same whatever its table is, and so
        EM finds no slope to climb from there. A hidden series keeps any numbers that it has, since
        they give its states their meaning.
        """
        fitter, network, column_of = self.fitter, self.network, self.columns.of_variable
        starts = super()._several_starts(restarts)
        if not fitter.has_hidden:
            counted = fitter.normalised(fitter.count(self.weights[None]) + 1)
            starts = np.vstack([counted, counted, starts])
        for (child, *_), [table] in zip(self.users.values(), fitter.split(starts[:1]), strict=True):
            parents = network.parents(child)
            own = [parent for parent in parents if column_of[parent] == column_of[child]]
            if own and (child in network.unknown or not fitter.has_hidden):
                states = np.indices(table.shape, sparse=True)
                stays = states[parents.index(max(own))] == states[-1]
                table[...] = _STAYING * stays + (1 - _STAYING) * table
        return starts
