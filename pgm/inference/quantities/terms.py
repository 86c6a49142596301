"""Take a function of the variables apart into a sum of terms, each a table over a few of them."""

import itertools
import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from pgm.inference.conditions import Condition, variables_in
from pgm.inference.engine import Engine
from pgm.language.arithmetic import Calculation, Rounded, evaluate, leaves
from pgm.language.formula import Interpreter, show
from pgm.language.syntax import Formula, Word
from pgm.networks.utilities import UtilityCells
from pgm.text.errors import Error, Place, TooLarge, listing
from pgm_solvers.exact.layout import Planner
from pgm_solvers.exact.moments import Summand
from pgm_solvers.exact.prepare import Findings
from pgm_solvers.ir.arithmetic import Array, nonzero
from pgm_solvers.ir.factors import Gate, Lookup, Table
from pgm_solvers.ir.terms import scope_of
from pgm_solvers.runtime.limits import check_time

MAX_CASES = 1_000_000
"""The most joint states that the variables of one term may have, where it has several."""


class Sum:
    """A function of the variables, as a `constant` plus some `terms`.

    A formula over several variables is read through a new Boolean that it defines, so that a long
    one becomes a chain of small tables as it does in a model.
    """

    def __init__(
        self, engine: Engine, expression: Any, conditions: Sequence[int], given: Sequence[Condition]
    ) -> None:
        """Take the expression apart. The `conditions` and `given` stand after the bar."""
        self._engine, self._network, self._given = engine, engine.network, given
        self._tests: list[Gate] = []
        self._leaves: dict[str, Summand] = {}
        self._linear: dict[int, Array] = {}  # what each state of a variable adds
        self.model_size = len(self._network.graph.sizes)
        """How many variables the model has. The new Booleans are numbered from here."""
        self.constant = Fraction(0)
        self.terms: list[Summand] = []
        self.routes = engine.routes
        self.is_rounded = False
        """Whether any of its numbers came through a function such as log."""
        self.midpoints: list[int] = []
        """The variables whose ranges count as their midpoints."""
        for coefficient, part in _summands(expression, Fraction(1)):
            self._add(coefficient, part)
        self._open_definitions({*conditions, *variables_in(given)})
        self.terms += [Summand([variable], values) for variable, values in self._linear.items()]
        if not self.terms:  # A constant too is asked of the model, whose evidence must be possible.
            self.terms.append(Summand([], np.array(Fraction(0))))

    def pose(self) -> tuple[Planner, Findings]:
        """Return what `Engine.pose` does, with the Booleans that stand for formulas added."""
        planner, findings = self._engine.pose(self._given)
        if not self._tests:
            return planner, findings
        graph = planner.graph
        sizes, factors = graph.sizes + (2,) * len(self._tests), (*graph.factors, *self._tests)
        return Planner(graph._replace(sizes=sizes, factors=factors)), findings

    def _add(self, coefficient: Fraction, part: Any) -> None:
        """Tabulate one summand over the variables that it reads."""
        check_time()
        tables = list(map(self._table, leaves(part)))
        sizes = {table.scope[0]: len(table.values) for table in tables}
        if len(sizes) > 1 and math.prod(sizes.values()) > MAX_CASES:
            read = listing(list(map(self._network.shown, sizes)), most=4)
            raise TooLarge(
                f"this term needs the joint table of {read}, and may have at most {MAX_CASES:,} "
                "cases. Multiply it out, or define a variable for a sum within it.",
                part.place,
            )
        scope = list(sizes)
        product = Calculation("*", (coefficient, part), getattr(part, "place", None))
        try:
            values = evaluate(product, lambda leaf: self._table(leaf).aligned(scope))
        except Error:
            values = self._where_possible(product, scope)
        is_rounded = Rounded in map(type, np.ravel(values))
        self.is_rounded |= is_rounded
        if len(scope) == 1 and not is_rounded:
            self._add_linear(scope[0], values)
        elif scope or is_rounded:  # Rounded terms stay apart, so that it shows if they cancel.
            self.terms.append(Summand(scope, np.asarray(values)))
        else:
            self.constant += values

    def _where_possible(self, term: Calculation, scope: list[int]) -> Any:
        """Tabulate a term in the cases that can occur, which lets E(1/X | X > 0) have a value."""
        possible = nonzero(self.routes.sum_product(*self.pose(), tuple(scope)))[0]
        values = np.full(possible.shape, Fraction(0))
        for case in np.argwhere(possible).tolist():
            values[tuple(case)] = self._value_at(term, dict(zip(scope, case, strict=True)))
        return values[()]

    def _value_at(self, term: Calculation, states: dict[int, int]) -> Any:
        """Return a term's value in one case, or raise an error that names the case."""

        def value_of(leaf: Formula) -> Any:
            [variable], values = self._table(leaf)
            return values[states[variable]]

        try:
            return evaluate(term, value_of)
        except Error as error:
            names = self._network.variables
            case = [names.equation(v, state) for v, state in states.items() if v < len(names)]
            where = f" That happens where {listing(case)}." if case else ""
            raise type(error)(error.message + where, error.place) from None

    def _add_linear(self, variable: int, values: Array) -> None:
        self._linear[variable] = self._linear.get(variable, 0) + values

    def _table(self, leaf: Formula) -> Summand:
        """Return the value of a variable or a formula, as a table over one variable."""
        if (text := show(leaf)) not in self._leaves:
            self._leaves[text] = self._look_up(leaf)
        return self._leaves[text]

    def _look_up(self, leaf: Formula) -> Summand:
        names = self._network.variables
        if isinstance(leaf, Word):
            variable = names.find(leaf.text, leaf.place)
            if names.domains[variable].intervals:
                self.midpoints.append(variable)
                return _over(variable, self._midpoints(variable, leaf.place))
            return _over(variable, names.values(variable, leaf.place))
        test = Interpreter(names).test(leaf)
        if isinstance(test, Lookup):
            return _over(test.variable, test.values)
        boolean = self.model_size + len(self._tests)
        self._tests.append(Gate((*scope_of([test]), boolean), (test,), (0, 1), boolean))
        return _over(boolean, [0, 1])

    def _midpoints(self, variable: int, place: Place | None) -> Sequence[Fraction]:
        """Return each range's midpoint. An unbounded one has none, and so must not occur."""
        names = self._network.variables
        midpoints = [interval.midpoint for interval in names.domains[variable].intervals or ()]
        bounded = [midpoint for midpoint in midpoints if midpoint is not None]
        if 0 < len(bounded) < len(midpoints):
            possible = nonzero(self.routes.sum_product(*self.pose(), (variable,)))[0]
            if None not in itertools.compress(midpoints, possible):
                # Any value will do where the weight is 0. One like the others costs no digits.
                return [bounded[0] if midpoint is None else midpoint for midpoint in midpoints]
        return names.values(variable, place)

    def _open_definitions(self, fixed: Collection[int]) -> None:
        """Put its parts in the place of each utility, and of each variable defined as a sum.

        The distribution of a total of many dice is far more work than their marginals are. But
        one that is `fixed`, or on which the evidence depends, must be worked out in any case.
        """
        planner, _ = self._engine.pose(self._given)
        relevant = set(planner.relevant(fixed))
        kept = {*fixed, *(f.child for at, f in enumerate(planner.graph.factors) if at in relevant)}
        waiting = list(self._linear)
        while waiting:
            opened = [part for v in waiting if v not in kept for part in self._open(v)]
            waiting = list(dict.fromkeys(opened))

    def _open(self, variable: int) -> list[int]:
        """Open one definition, if its term is a line in its total, and return its variables."""
        gate = self._network.cpds.get(variable)
        cells = gate.cells if isinstance(gate, Table) else None
        if gate and isinstance(cells, UtilityCells) and variable in self._linear:
            values = np.asarray(self._linear.pop(variable)[cells.states], object)
            self.terms.append(Summand(gate.scope[:-1], values))
            return []
        if not (isinstance(gate, Gate) and variable in self._linear and len(gate.totals) > 1):
            return []
        parts = [part for part in gate.parts if isinstance(part, Lookup)]
        values, totals = self._linear[variable], np.array(gate.totals, object)
        slope = (values[1] - values[0]) / (totals[1] - totals[0])
        intercept = values[0] - slope * totals[0]
        if len(parts) < len(gate.parts) or (values != intercept + slope * totals).any():
            return []
        del self._linear[variable]
        self.constant += intercept
        for part in parts:
            self._add_linear(part.variable, slope * np.array(part.values, object))
        return [part.variable for part in parts]


def _over(variable: int, values: Iterable[Fraction | int]) -> Summand:
    return Summand([variable], np.array(list(map(Fraction, values)), object))


def _summands(expression: Any, coefficient: Fraction) -> Iterator[tuple[Fraction, Any]]:
    """Yield each part of a sum with its coefficient. A number times a sum is multiplied out."""
    match expression:
        case Calculation("+", operands):
            for operand in operands:
                yield from _summands(operand, coefficient)
        case Calculation("-", (operand,), place):
            yield from _summands(Calculation("*", (Fraction(-1), operand), place), coefficient)
        case Calculation("*", operands, place) if len(varying := _varying(operands)) == 1:
            numbers = [operand for operand in operands if operand is not varying[0]]
            scale = evaluate(Calculation("*", (coefficient, *numbers), place), Fraction)
            yield from _summands(varying[0], scale)
        case _:
            yield coefficient, expression


def _varying(operands: tuple[Any, ...]) -> list[Any]:
    """Return the operands that depend on some variable."""
    return [operand for operand in operands if any(True for _ in leaves(operand))]


def with_leaves(expression: Any, replaced: Callable[[Any], Any]) -> Any:
    """Return the expression with each leaf that is no number put through `replaced`."""
    if isinstance(expression, Calculation):
        operands = tuple(with_leaves(operand, replaced) for operand in expression.operands)
        return expression._replace(operands=operands)
    return expression if isinstance(expression, Fraction) else replaced(expression)
