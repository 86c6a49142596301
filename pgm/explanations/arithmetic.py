"""Run an elimination on the textbook's factors, and record the numbers of each step."""

import itertools
import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from pgm.explanations.product import Product, Term
from pgm.explanations.steps import Elimination, Step
from pgm.language.names import quote_state
from pgm.networks.network import Network
from pgm.results.display import digits, exactly, json_number
from pgm_solvers.ir.arithmetic import Number, Wide
from pgm_solvers.ir.expand import tabulate
from pgm_solvers.runtime.limits import MissingTable, check_time, require_memory
from pgm_solvers.textbook.elimination import eliminate
from pgm_solvers.textbook.factor import Factor, product

MAX_ENTRIES = 32
"""The most entries of each table that are kept to be shown."""


class Shown(NamedTuple):
    """The first entries of some tables, spread over the same variables."""

    variables: list[str]
    states: list[tuple[str, ...]]  # the joint state of each entry
    tables: list[tuple[str, list[Number]]]  # each table's label and entries
    cells: int  # how many entries there are in all

    def to_json(self) -> dict[str, Any]:
        """Return the last of the tables."""
        values = list(map(json_number, self.tables[-1][1]))
        return {"variables": self.variables, "values": values, "cells": self.cells}


def figure(number: Number | None) -> str:
    """Return an entry of a table as text.

    >>> figure(0.18000000000000002), figure(Fraction(24))
    ('0.18', '24')
    """
    if isinstance(number, Fraction):
        return exactly(number)
    return "undefined" if number is None else f"{number:.{digits.get() + 2}g}"


def require_room(cells: int, *, exact: bool) -> None:
    """Raise `OverBudget` unless the textbook's factors can hold so many entries."""
    require_memory(cells, cells * (4000 if exact else 100))


def factor_of(term: Term, whole: Product, *, exact: bool) -> Factor:
    """Return one of a product's tables as a factor, restricted to the variables that it fixes."""
    assert term.factor is not None
    scope, cells, child = tabulate(term.factor, whole.network.graph.sizes)
    if cells is None:
        raise MissingTable(scope, child)
    values = cells.fractions if exact or cells.written.dtype == object else cells.floats
    factor = Factor(scope, values).restrict({v: whole.fixed[v] for v in scope if v in whole.fixed})
    return factor if exact else Factor(factor.scope, Wide.of(factor.values))


def side_by_side(
    network: Network, scope: Sequence[int], tables: Sequence[tuple[str, Factor]]
) -> Shown:
    """Return the first entries of some factors, each with its label, spread over a scope."""
    names, sizes = network.variables, [network.graph.sizes[variable] for variable in scope]
    cells = itertools.islice(itertools.product(*map(range, sizes)), MAX_ENTRIES)
    assignments = [dict(zip(scope, cell, strict=True)) for cell in cells]

    def entries(factor: Factor) -> list[Number]:
        indices = (tuple(states[v] for v in factor.scope) for states in assignments)
        return [factor.values[(*index, ...)].item() for index in indices]

    states = [
        tuple(quote_state(names.domains[v].names[state]) for v, state in assignment.items())
        for assignment in assignments
    ]
    numbers = [(label, entries(factor)) for label, factor in tables]
    return Shown([*map(names.shown, scope)], states, numbers, math.prod(sizes))


class Arithmetic:
    """The numbers of an elimination, with every product made in full.

    `given` shows the model's tables, `steps` the product and the new table of each step, and `last`
    the product of what is left at the end. `total` is the sum of that product.
    """

    def __init__(self, work: Elimination, *, exact: bool) -> None:
        self.work, self.exact = work, exact
        require_room(work.cells(work.largest), exact=exact)
        self._factors = {term: factor_of(term, work.product, exact=exact) for term in work.terms}
        self.given = [self._show(term.scope, [term]) for term in work.terms]
        self.steps = [self._run(step) for step in work.steps]
        joint = product([self._factors[term] for term in work.leftovers])
        self.last = self._show(sorted(work.product.kept), work.leftovers, joint)
        self.total: Number = joint.sum_out(*joint.scope).values.item()

    def _run(self, step: Step) -> tuple[Shown, Shown]:
        """Replace the step's inputs by its output, and return its product and that output."""
        check_time()
        inputs = [self._factors[term] for term in step.inputs]
        if len(step.variables) == 1:
            multiplied, summed, _ = eliminate(inputs, step.variables[0])
        else:  # The last step may sum all the remaining variables out of one product.
            multiplied = product(inputs)
            summed = multiplied.sum_out(*step.variables)
        self._factors[step.output] = summed
        before = self._show(step.scope, step.inputs, multiplied)
        for term in step.inputs:
            del self._factors[term]
        return before, self._show(step.output.scope, [step.output])

    def _show(
        self, scope: Sequence[int], terms: Sequence[Term], multiplied: Factor | None = None
    ) -> Shown:
        """Return the first entries of some terms, and of their product unless there is just one."""
        tables = [(term.label, self._factors[term]) for term in terms]
        if multiplied is not None and len(terms) != 1:
            tables.append(("product", multiplied))
        return side_by_side(self.work.product.network, scope, tables)
