"""Look up the operands of a calculation in a model."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

from pgm.inference.answer import Question, probability
from pgm.inference.bare_states import spelled_out
from pgm.inference.conditions import Condition, Setting, split_items, variables_in
from pgm.inference.engine import Engine
from pgm.inference.quantities.information import Joint
from pgm.inference.quantities.margins import IN_FLOATS, Measured
from pgm.inference.quantities.moments import Moments, Rows
from pgm.inference.quantities.terms import Sum, with_leaves
from pgm.inference.quantities.titles import written
from pgm.language.arithmetic import Calculation, Rounded
from pgm.language.formula import show
from pgm.language.queries import Item, ProbabilityQuery
from pgm.language.reading.quantities import Measure
from pgm.language.syntax import Word
from pgm.networks.network import require_distinct
from pgm.text.errors import Error, listing
from pgm_solvers.ir.arithmetic import to_fraction


class Operand(NamedTuple):
    """One P(…), E(…), Var(…), H(…) or I(…), looked up and ready to be worked out."""

    title: str
    rows: Callable[..., Rows]
    """Takes the keyword `exact`, and gives a value for each joint state of `scope`."""
    scope: Sequence[int] = ()
    """The variables that range over their states, and so make the answer a table."""
    unit: str = ""

    def number(self, *, exact: bool) -> Measured:
        """Return the value of an operand that is no table."""
        [value] = self.rows(exact=exact)
        assert value is not None  # Impossible evidence is an error.
        return value

    def __str__(self) -> str:
        return self.title


class Operands:
    """The operands of one query. Each takes the evidence in `given` beside its own."""

    def __init__(self, engine: Engine, given: Sequence[Condition]) -> None:
        self._engine, self._network, self._given = engine, engine.network, given
        self._midpoints: dict[int, None] = {}

    def look_up(self, expression: Any) -> Any:
        """Return the expression with an `Operand` for each leaf. Only a lone one may be a table."""
        if isinstance(expression, Measure) and expression.symbol != "P":
            return self._operand(expression)
        return with_leaves(expression, self._number)

    def notes(self) -> tuple[str, ...]:
        """Return what a reader must know of how the operands were understood."""
        names = listing(list(map(self._network.shown, self._midpoints)), most=6)
        return (f"Each range of {names} counts as its midpoint.",) if names else ()

    def _number(self, leaf: Any) -> Operand:
        """Look up a leaf that must be one number."""
        if not isinstance(leaf, Measure):
            formula = spelled_out(leaf, self._network.variables)
            if isinstance(formula, Word):
                self._network.variables.find(formula.text, formula.place)
            mend = f"{'E' if isinstance(formula, Word) else 'P'}({show(formula)})"
            raise Error(f"{show(formula)} is not one number. Did you mean {mend}?", leaf.place)
        operand = self._operand(leaf)
        if operand.scope:
            names = self._network.variables
            states = [names.equation(v, names.domains[v].true or 0) for v in operand.scope]
            raise Error(
                f"{operand.title} is a table, and arithmetic needs one number. "
                f"Give each variable a state, as in {listing(states)}.",
                leaf.place,
            )
        return operand

    def _operand(self, measure: Measure) -> Operand:
        if measure.symbol == "P":
            operand = self._probability(measure)
        else:
            conditions, evidence = split_items(self._network, measure.given)
            require_distinct(self._network, conditions)
            look_up = self._moment if measure.symbol in ("E", "Var") else self._information
            operand = look_up(measure, conditions, [*evidence, *self._given])
        return operand._replace(rows=cache(operand.rows))

    def _probability(self, measure: Measure) -> Operand:
        query = ProbabilityQuery(measure.subjects[0], measure.given)
        question = Question.of(self._network, query, self._given)

        def rows(*, exact: bool) -> Rows:
            value = to_fraction(probability(self._engine, question, exact=exact).value)
            return [Measured(value) if exact else Measured(value, value * IN_FLOATS)]

        return Operand(str(question.title), rows, (*question.targets, *question.conditions))

    def _moment(self, measure: Measure, conditions: list[int], given: list[Condition]) -> Operand:
        def look_up(leaf: Any) -> Any:
            if isinstance(leaf, Measure):
                return self._number(leaf)
            return spelled_out(leaf, self._network.variables)

        subject = with_leaves(measure.subjects[0], look_up)

        def rows(*, exact: bool) -> Rows:
            def known(leaf: Any) -> Any:
                """Work out an operand within this one, as E(X) is in E((X - E(X))^2)."""
                if not isinstance(leaf, Operand):
                    return leaf
                value, margin = leaf.number(exact=exact)
                return Rounded(value) if margin else value

            expression = with_leaves(subject, known)
            with self._engine.answering(given):
                function = Sum(self._engine, expression, conditions, given)
                self._midpoints |= dict.fromkeys(function.midpoints)
                moments = Moments(function, conditions, exact=exact)
                return moments.expectation() if measure.symbol == "E" else moments.variance()

        return Operand(self._title(measure, written(subject), conditions, given), rows, conditions)

    def _information(
        self, measure: Measure, conditions: list[int], given: list[Condition]
    ) -> Operand:
        for setting in given:
            if isinstance(setting, Setting) and setting.state is None:
                example = self._network.variables.equation(setting.variable, 0)
                raise Error(
                    f"{measure.symbol}(…) averages over what follows the bar, and {setting} has no "
                    f"probabilities to average by. Set a state, as in do({example}).",
                    measure.place,
                )
        sides = [self._variables(measure, items) for items in measure.subjects]

        def rows(*, exact: bool) -> Rows:
            variables = [variable for side in (*sides, conditions) for variable in side]
            joint = Joint(self._engine, variables, given, exact=exact)
            if measure.symbol == "H":
                return [joint.entropy(sides[0], conditions)]
            return [joint.information(sides[0], sides[1], conditions)]

        subject = "; ".join(", ".join(map(self._network.shown, side)) for side in sides)
        return Operand(self._title(measure, subject, conditions, given), rows, unit="bits")

    def _variables(self, measure: Measure, items: list[Item]) -> list[int]:
        """Look up the variables whose entropy or information is asked for."""
        variables, events = split_items(self._network, items)
        if events:
            names = listing([self._network.shown(v) for v in dict.fromkeys(variables_in(events))])
            raise Error(
                f"{measure.symbol}(…) is about variables, but {events[0]} is not one. "
                f"Name {names or 'a variable'} alone, or put this after the bar.",
                measure.place,
            )
        require_distinct(self._network, variables)
        return variables

    def _title(
        self, measure: Measure, subject: str, conditions: list[int], given: list[Condition]
    ) -> str:
        after = Question(self._network, conditions=conditions, given=given).title.given
        bar = f" | {', '.join(map(str, after))}" if after else ""
        return f"{measure.symbol}({subject}{bar})"


def unit_of(expression: Any) -> str:
    """Return "bits" for an entropy or an information, or for sums and differences of those."""
    if isinstance(expression, Calculation) and expression.operator in ("+", "-", "min", "max"):
        units = set(map(unit_of, expression.operands))
        return units.pop() if len(units) == 1 else ""
    return expression.unit if isinstance(expression, Operand) else ""
