"""Read a DataFrame or a CSV file as sequences of a dynamic network's states.

Usually a row is a step, and a column a series, such as Rain. If the columns are single steps, such
as Rain[3], then a row is a whole sequence, as `sample` writes it.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from pgm.language.names import quote
from pgm.learning.encode import Rows, encode, heading_in, with_states
from pgm.learning.sequences.doubts import (
    doubt_one_sequence,
    doubt_order,
    doubt_origin,
    likely_labels,
)
from pgm.learning.sequences.order import Order, order_of, with_index_as_columns
from pgm.learning.sequences.records import Columns, Records
from pgm.learning.sheet import Sheet
from pgm.networks.network import Network
from pgm.results.display import show_bytes
from pgm.text.errors import Error, TooLarge, listing, warn
from pgm_solvers.exact.batch import GAP
from pgm_solvers.ir.arithmetic import Array, Floats, Ints
from pgm_solvers.ir.factors import AnyFactor, FactorGraph, Gate, Table
from pgm_solvers.ir.flat import array_starts
from pgm_solvers.runtime.limits import limits

_BYTES_PER_CODE = 8


class Request(NamedTuple):
    """How data are to be read. The first three are the headings of columns."""

    sequence: object = None
    time: object = None
    counts: object = None
    ignored: Collection[int] = ()
    """The columns that are not read, even if the data have them."""
    optional: Collection[int] = ()
    """The columns that nobody need be told are missing."""
    required: Collection[int] = ()
    through: int | None = None
    """A step that every sequence is to reach, with gaps if need be."""
    ahead: int = 0
    """How many steps to add after the last row of each sequence."""
    bins: object = None
    """How the numbers of open series are cut into ranges."""


class Reading(NamedTuple):
    """Sequences, with the network whose open states they have settled."""

    columns: Columns
    records: Records
    weights: Floats  # of each sequence
    first_row: int  # the first step, from 0, at which all of the data's series exist
    in_data: list[int]  # the columns that were read


def read_sequences(columns: Columns, data: object, request: Request) -> Reading:
    """Read the data, or raise an error that names the row at fault."""
    options = zip(request._fields[:3], request, strict=False)
    sequence, time, counts = (heading_in(option, value) for option, value in options)
    labels = [heading for heading in (sequence, time) if heading is not None]
    names = columns.variables.names
    if len(labels) > len(set(labels)) or set(labels).intersection(names):
        raise Error("the sequences and the times each need a column that is no variable's.")
    wanted = [*names, *columns.network.variables.names, *labels, counts or ""]
    sheet = Sheet(with_index_as_columns(data), wanted)
    if not len(sheet.frame):
        raise Error(f"{sheet} has no rows.")
    order = None
    if all(sheet.position(name) is None for name in names[: columns.width]):
        sheet, order = _a_step_a_row(sheet, columns, sequence, time)
    elif single := [quote(heading) for heading in sheet.headings if columns.time.locate(heading)]:
        warn(
            f"a row is a step here, so {listing(single, most=4)} cannot be read. Put what is known "
            "of one step in that step's row, under the name of its series."
        )
    absent = {column for column, name in enumerate(names) if sheet.position(name) is None}
    unseen = {*request.ignored, *(columns.of_variable[v] for v in columns.network.latent)}
    ignored = unseen | absent.intersection(request.optional)
    if len(ignored) == len(names):
        ignored = unseen
    unused = likely_labels(sheet, {*names, *labels})
    rows = encode(
        _flat(columns), sheet, counts=counts, ignored=ignored, required=request.required,
        labels=[*labels, *unused], bins=request.bins,
    )  # fmt: skip
    in_data = [column for column in range(len(names)) if column not in absent | ignored]
    series = [column for column in in_data if column < columns.width]
    first_row = int(columns.exists[:, series].all(axis=1).argmax())
    if order is None:
        order = order_of(sheet, sequence, time, columns.time.first + first_row)
        if sequence is None:
            doubt_one_sequence(sheet, {*names, *labels, counts or ""})
        if time is None:
            doubt_order(sheet, order, unused)
    records, weights = _Placing(columns, rows, order, request).records(in_data, counts)
    if time is not None:
        doubt_origin(order, columns.time.first + first_row)
    domains = rows.network.variables.domains
    settled = {
        v: domains[c] for v, c in enumerate(columns.of_variable) if c not in rows.network.open
    }
    if from_data := {v: settled[v] for v in columns.network.open.intersection(settled)}:
        columns = Columns(with_states(columns.network, from_data))
    return Reading(columns, records, weights, first_row, in_data)


def _flat(columns: Columns) -> Network:
    """Return a network with one variable for each column, by which their cells can be read.

    It keeps only what that takes: which are defined, which are open, and which must agree.
    """
    network, names = columns.network, columns.variables
    factors: list[AnyFactor] = [
        Gate((column,), (), (), column)
        if isinstance(network.cpds.get(variable), Gate)
        else Table((column,), None, column)
        for column, variable in enumerate(columns.typical)
    ]
    groups = (sorted({columns.of_variable[v] for v in group}) for group in network.with_same_states)
    return Network(
        names,
        FactorGraph(tuple(map(len, names.domains)), tuple(factors)),
        frozenset(columns.of_variable[variable] for variable in network.open),
        shared={str(number): tuple(group) for number, group in enumerate(groups)},
    )


def _a_step_a_row(
    sheet: Sheet, columns: Columns, sequence: str | None, time: str | None
) -> tuple[Sheet, Order | None]:
    """Turn a sheet with a column for each step into one with a row for each. Leave any other."""
    located = {
        at: found for at, h in enumerate(sheet.headings) if (found := columns.time.locate(h))
    }
    if not located:
        return sheet, None
    if time is not None:
        heading = quote(sheet.headings[next(iter(located))])
        raise Error(f"columns such as {heading} say their own times, so leave out --time.")
    first, last = (end(step for _, step in located.values()) for end in (min, max))
    count, length = len(sheet.frame), last - first + 1
    _require_room(count * length, len(columns.variables))
    of_row, step_of_row = np.divmod(np.arange(count * length), length)
    others = [at for at in range(len(sheet.headings)) if at not in located]
    frame = sheet.frame.iloc[of_row, others].copy()
    for number in sorted({series for series, _ in located.values()}):
        members = {step: at for at, (series, step) in located.items() if series == number}
        for step in members:
            sheet.position(columns.time.series[number].at(step))  # This refuses one that is twice.
        stacked = pd.concat([sheet.frame.iloc[:, at] for at in members.values()]).array
        block = np.full(length, -1)
        block[np.array(list(members)) - first] = np.arange(len(members))
        cells = np.where(block[step_of_row] < 0, -1, block[step_of_row] * count + of_row)
        frame[columns.time.series[number].name] = stacked.take(cells, allow_fill=True)
    labels = sheet.index.rename("sequence")
    if sequence is not None:
        named = order_of(sheet, sequence, None, 0).labels
        if named is None or len(named) < count:
            raise Error(
                f"each row of {sheet} is a whole sequence, so each needs a name of its own."
            )
        labels = named
    spans = np.tile([first, last + 1], (count, 1))
    return sheet.rearranged(frame), Order(labels, spans, of_row, first + step_of_row)


def _require_room(rows: int, width: int) -> None:
    if (needed := rows * (width + 1) * _BYTES_PER_CODE) > limits.get().memory:
        raise TooLarge(
            f"with their gaps, these sequences have {rows:,} steps, which need about "
            f"{show_bytes(needed)}. A time is the index of a step, so count from the model's "
            "first; or raise the budget with --memory."
        )


class _Placing:
    """The rows of a sheet, on their way into sequences that all begin at the first step."""

    def __init__(self, columns: Columns, rows: Rows, order: Order, request: Request) -> None:
        self.columns, self.rows, self.order = columns, rows, order
        first = columns.time.first
        self.spans = order.spans - first
        if order.steps is not None and order.steps.min() < first:
            row = int(order.steps.argmin())
            message = f"{rows.sheet.rows([row])} is at step {order.steps[row]}"
            mend = "Shift the times, or start the model sooner."
            raise Error(f"{message}, but the model's first is {first}. {mend}")
        self.spans[:, 1] += request.ahead
        if request.through is not None:
            self.spans[:, 1] = np.maximum(self.spans[:, 1], request.through - first + 1)

    def records(self, in_data: list[int], counts: str | None) -> tuple[Records, Floats]:
        """Return the sequences, and the weight of each."""
        columns, order, read = self.columns, self.order, self.rows.codes
        static = {c: columns.steps[columns.typical[c]] for c in in_data if c >= columns.width}
        # A sequence goes on, unobserved, until all that its static variables depend on is there.
        lengths = np.maximum(self.spans[:, 1], max(static.values(), default=0) + 1)
        _require_room(sum(lengths.tolist()), len(read))
        starts = array_starts(lengths)
        codes = np.full((starts[-1], len(read)), GAP, np.int32)
        places: slice | Ints = slice(self.spans[0, 0], self.spans[0, 0] + read.shape[1])
        if order.sequence is not None and order.steps is not None:
            places = starts[order.sequence] + order.steps - columns.time.first
        records = Records(codes, starts, self.spans, order.labels)
        for column in in_data:
            if column in static:
                name = columns.variables.names[column]
                codes[starts[:-1] + static[column], column] = self._one_each(read[column], name)
            else:
                codes[places, column] = read[column]
                self._require_variables(records, column)
        if counts is None:
            return records, np.ones(len(lengths))
        return records, self._one_each(self.rows.weights, counts)

    def _one_each(self, values: Array, heading: str) -> Array:
        """Return the one value that each sequence has in a column, or a gap where it has none."""
        sequence = self.order.sequence
        sequence = np.zeros(len(values), np.int64) if sequence is None else sequence
        found, filled = np.full(len(self.spans), GAP, values.dtype), np.flatnonzero(values >= 0)
        found[sequence[filled][::-1]] = values[filled][::-1]
        if len(other := filled[values[filled] != found[sequence[filled]]]):
            raise Error(
                f"{self.rows.sheet.rows(other[:1])}, column {quote(heading)}: this differs from "
                f"an earlier row of its sequence, but {quote(heading)} cannot change with time."
            )
        return found

    def _require_variables(self, records: Records, column: int) -> None:
        """Raise an error if a series is observed at a step at which the model does not have it."""
        time = self.columns.time
        for step in np.flatnonzero(~self.columns.exists[:, column]).tolist():
            reaching = np.flatnonzero(np.diff(records.starts) > step)
            seen = reaching[records.codes[records.starts[reaching] + step, column] >= 0]
            if len(seen):
                series, index = time.series[column], time.first + step
                raise Error(
                    f"{records.describe(seen[0])} shows {quote(series.name)} at step {index}, but "
                    f"the model has no {quote(series.at(index))}. Shift the times, or start its "
                    "loop sooner."
                )


def without_unobserved_ends(records: Records) -> Records:
    """Return the sequences without the gaps that end them, which say nothing about any table."""
    rows, firsts = np.arange(len(records.codes)), records.starts[:-1]
    if (records.codes[records.starts[1:] - 1].max(axis=1) >= 0).all():
        return records
    seen = np.where(records.codes.max(axis=1) >= 0, rows, -1)
    ends = np.maximum(np.maximum.reduceat(seen, firsts), firsts) + 1
    kept = rows < np.repeat(ends, np.diff(records.starts))
    spans = np.minimum(records.spans, (ends - firsts)[:, None])
    starts = array_starts(ends - firsts)
    return replace(records, codes=records.codes[kept], starts=starts, spans=spans)
