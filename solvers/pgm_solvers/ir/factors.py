"""The factor graph. Variables and their states are numbered from 0."""

from __future__ import annotations

import math
from collections.abc import Mapping
from fractions import Fraction
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pgm_solvers.ir.arithmetic import Array, Floats, Ints, to_fractions

FLOAT_RANGE = 1e300
"""Entries outside 1/FLOAT_RANGE..FLOAT_RANGE are read from a table's exact values."""

_CONSTRAINTS_PER_TABLE = 4
"""The fewest constraints that a formula has for each table that joins variables."""


class Cells:
    """The numbers of a table as they were written, which many tables may share.

    With `rows`, each run along the last axis is divided by its sum. With a `layout`, the table
    is `written[layout]`, so a row that stands for many is converted only once.
    """

    def __init__(self, written: Array, layout: Ints | None = None, rows: bool = False) -> None:
        self.written = written
        self.layout = layout
        self.rows = rows

    def __reduce__(self) -> tuple[Any, ...]:
        return Cells, (self.written, self.layout, self.rows)

    @cached_property
    def floats(self) -> Floats:
        """The nearest floats, held within range so that only a true zero is 0."""
        if self.written.dtype != object:
            return self._arranged(self.written.astype(np.float64, order="C"))
        floats = np.array([_within_range(number) for number in self.written.flat])
        return self._arranged(floats.reshape(self.written.shape))

    @cached_property
    def fractions(self) -> Array:
        """The exact values."""
        return self._arranged(to_fractions(self.written))

    @cached_property
    def is_weighted(self) -> bool:
        """Whether any entry is neither 0 nor 1."""
        values = self.fractions if self.written.dtype == object else self.floats
        return bool(((values != 0) & (values != 1)).any())

    def _arranged(self, values: Array) -> Array:
        """Normalise the rows and apply the layout, where asked, and make the array read-only."""
        if self.rows:
            totals = values.sum(-1, keepdims=True)
            if values.dtype != object:  # a sum that only rounding keeps from 1 changes nothing
                totals[abs(totals - 1) <= 2**-52 * values.shape[-1]] = 1
            values /= totals
        if self.layout is not None:
            values = np.asarray(values[self.layout], order="C")
        values.flags.writeable = False
        return values


def _within_range(number: float | Fraction) -> float:
    """Convert to a float, clamped just outside FLOAT_RANGE so that it cannot under- or overflow."""
    try:
        size = abs(float(number))
    except OverflowError:
        size = math.inf
    size = min(max(size, 0.1 / FLOAT_RANGE), 10 * FLOAT_RANGE) if number else 0.0
    return -size if number < 0 else size


class Table(NamedTuple):
    """A number for each configuration of `scope`; `cells` is None while they are unknown.

    A conditional table sums to 1 over `child`, which comes last in its scope.
    """

    scope: tuple[int, ...]
    cells: Cells | None
    child: int | None = None


class Lookup(NamedTuple):
    """An integer for each state of a variable. In a test they are 1 for true and 0 for false."""

    variable: int
    values: tuple[int, ...]


class Tally(NamedTuple):
    """A test of whether `parts` add up to between `low` and `high`; None is no bound.

    Every connective is one: "or" is at least 1, "and" is all of them, and "xor" is at least 1
    once the sum is taken modulo 2, which `parity` asks for.
    """

    parts: tuple[Term, ...]
    low: int | None
    high: int | None = None
    parity: bool = False
    negated: bool = False


Term: TypeAlias = Lookup | Tally


class Gate(NamedTuple):
    """A deterministic factor that sets `child` to the state s where `parts` add up to `totals[s]`.

    Without a child it is a constraint: 1 where they add up to one of `totals`, and 0 elsewhere.
    """

    scope: tuple[int, ...]
    parts: tuple[Term, ...]
    totals: tuple[int, ...]
    child: int | None = None


class NoisyOr(NamedTuple):
    """Each parent that is true, and the leak, makes `child` true with its own probability."""

    scope: tuple[int, ...]
    true: tuple[int, ...]  # the true state of each variable in scope
    strengths: tuple[Fraction, ...]
    leak: Fraction
    child: int


class Cause(NamedTuple):
    """Some states of a parent, and the chance that they draw each level, from the lowest up."""

    states: tuple[int, ...]
    chances: tuple[Fraction, ...]


class NoisyMax(NamedTuple):
    """Each parent, and the leak, draws a level by itself, and `child` takes the highest.

    A parent whose state is in none of its causes draws the lowest level.
    """

    scope: tuple[int, ...]
    causes: tuple[tuple[Cause, ...], ...]  # for each parent
    leak: tuple[Fraction, ...]  # the chance of each level, from the lowest up
    levels: tuple[int, ...]  # the child's states, from the lowest up
    child: int

    @property
    def has_leak(self) -> bool:
        """Whether the child can be above its lowest level with no cause present."""
        return any(self.leak[1:])


class Clause(NamedTuple):
    """At least one literal holds: v + 1 says that variable v is in state 0, -(v + 1) in state 1."""

    literals: tuple[int, ...]
    child: None = None

    @property
    def scope(self) -> tuple[int, ...]:
        return tuple(abs(literal) - 1 for literal in self.literals)


AnyFactor: TypeAlias = Table | Gate | NoisyOr | NoisyMax | Clause


class FactorGraph(NamedTuple):
    """The product of `factors`, over variables with `sizes` states.

    The `projected` variables are not counted: it only matters whether some states of theirs fit.
    """

    sizes: tuple[int, ...]
    factors: tuple[AnyFactor, ...]
    projected: frozenset[int] = frozenset()


Evidence: TypeAlias = Mapping[int, tuple[int, ...]]
"""The states that some variables are confined to."""


def is_unknown(factor: AnyFactor) -> bool:
    """Return whether the factor is a table that has no numbers yet."""
    return isinstance(factor, Table) and factor.cells is None


def without_constants(graph: FactorGraph) -> tuple[FactorGraph, Fraction]:
    """Return the graph without its tables of no variables, and the product of those."""
    kept, product = [], Fraction(1)
    for factor in graph.factors:
        if isinstance(factor, Table) and factor.cells and not factor.scope:
            product *= factor.cells.fractions.item()
        else:
            kept.append(factor)
    return graph._replace(factors=tuple(kept)), product


def is_weighted(factor: AnyFactor) -> bool:
    """Return whether the factor can be anything but 0 or 1."""
    if isinstance(factor, Table):
        return factor.cells is None or factor.cells.is_weighted
    return isinstance(factor, NoisyOr | NoisyMax)


def is_formula(graph: FactorGraph) -> bool:
    """Return whether nearly all the factors that join variables are constraints.

    Factors of zeros and ones count as constraints only in a graph that has no weights.
    """
    kinds = list(map(type, graph.factors))
    most = (kinds.count(Clause) + kinds.count(Gate)) // _CONSTRAINTS_PER_TABLE
    tables = (f for f in graph.factors if not isinstance(f, Clause | Gate) and len(f.scope) > 1)
    if (one_too_many := next(islice(tables, most, None), None)) is None:
        return not any(map(is_unknown, graph.factors))
    return one_too_many.child is None and not any(map(is_weighted, graph.factors))
