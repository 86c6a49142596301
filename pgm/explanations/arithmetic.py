"""Run an elimination on the textbook's factors, and record the numbers of each step."""

import itertools
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from pgm.explanations.product import Term
from pgm.explanations.steps import Elimination, Step
from pgm.language.names import quote_state
from pgm.results.display import digits, exactly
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


def figure(number: Number | None) -> str:
    """Return an entry of a table as text.

    >>> figure(0.18000000000000002), figure(Fraction(24))
    ('0.18', '24')
    """
    if isinstance(number, Fraction):
        return exactly(number)
    return "undefined" if number is None else f"{number:.{digits.get() + 2}g}"


class Arithmetic:
    """The numbers of an elimination, with every product made in full.

    `given` shows the model's tables, `steps` the product and the new table of each step, and `last`
    the product of what is left at the end. `total` is the sum of that product.
    """

    def __init__(self, work: Elimination, *, exact: bool) -> None:
        self.work, self.exact = work, exact
        largest = work.cells(work.largest)
        require_memory(largest, largest * (4000 if exact else 100))
        self._factors = {term: self._restricted(term) for term in work.terms}
        self.given = [self._show(term.scope, [term]) for term in work.terms]
        self.steps = [self._run(step) for step in work.steps]
        joint = product([self._factors[term] for term in work.leftovers])
        self.last = self._show(sorted(work.product.kept), work.leftovers, joint)
        self.total: Number = joint.sum_out(*joint.scope).values.item()

    def _restricted(self, term: Term) -> Factor:
        """Return one of the model's tables as a factor, restricted to the evidence."""
        assert term.factor is not None
        scope, cells, child = tabulate(term.factor, self.work.product.network.graph.sizes)
        if cells is None:
            raise MissingTable(scope, child)
        values = cells.fractions if self.exact or cells.written.dtype == object else cells.floats
        fixed = self.work.product.fixed
        factor = Factor(scope, values).restrict({v: fixed[v] for v in scope if v in fixed})
        return factor if self.exact else Factor(factor.scope, Wide.of(factor.values))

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
        names = self.work.product.network.variables
        ranges = (range(len(names.domains[variable])) for variable in scope)
        cells = list(itertools.islice(itertools.product(*ranges), MAX_ENTRIES))
        assignments = [dict(zip(scope, cell, strict=True)) for cell in cells]

        def entries(factor: Factor) -> list[Number]:
            indices = (tuple(states[v] for v in factor.scope) for states in assignments)
            return [factor.values[(*index, ...)].item() for index in indices]

        tables = [(term.label, entries(self._factors[term])) for term in terms]
        if multiplied is not None and len(terms) != 1:
            tables.append(("product", entries(multiplied)))
        states = [
            tuple(quote_state(names.domains[v].names[state]) for v, state in assignment.items())
            for assignment in assignments
        ]
        return Shown([*map(names.shown, scope)], states, tables, self.work.cells(scope))
