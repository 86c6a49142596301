"""Answer a query that is arithmetic on probabilities, moments and entropies.

The arithmetic is done in fractions, with a margin for what floats may have lost on the way to each
operand. Where a difference cancels, that margin swamps the digits that are left. The query is then
worked again exactly if that is cheap, and otherwise the answer says how few digits it has.
"""

from collections.abc import Callable, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np

from pgm.inference.conditions import Condition
from pgm.inference.engine import Engine
from pgm.inference.quantities.margins import Measured, applied
from pgm.inference.quantities.moments import Rows
from pgm.inference.quantities.operands import Operand, Operands, unit_of
from pgm.inference.quantities.titles import written
from pgm.language.reading.quantities import read_calculation
from pgm.results.quantities import Quantities, Quantity
from pgm.text.errors import Error, TooLarge
from pgm_solvers.ir.arithmetic import DECIMALS, Number, to_decimal
from pgm_solvers.runtime.limits import within

_GOOD_DIGITS = 9
"""With fewer sure digits than this, an answer in floats is worked again."""
_SHOWN_DIGITS = 7
"""With fewer sure digits than this, an answer says how far it may be out."""
_IN_FRACTIONS = 1e5
"""The most products that one job may take when it is worked again."""


class _NearZero(Error):
    """A divisor, or the argument of a logarithm, cannot be told from 0."""


def calculate(
    engine: Engine, query: str, given: Sequence[Condition], *, exact: bool
) -> Quantity | Quantities:
    """Return the value of the query, with `given` added after the bar of each operand."""
    operands = Operands(engine, given)
    found = operands.look_up(read_calculation(query))
    title, scope = written(found), found.scope if isinstance(found, Operand) else ()

    def work(exact: bool) -> Rows:
        return found.rows(exact=exact) if scope else [_value(found, exact=exact)]

    rows = work(True) if exact else _in_floats(work, engine)
    numbers = [Fraction(0) if row is None else _number(row, exact=exact) for row in rows]
    is_rounded = exact and any(row and row.margin for row in rows)
    doubts = [_last_digit(row) for row in rows if row and not row.has_digits(_SHOWN_DIGITS)]
    doubt, notes = max(doubts, default=None), operands.notes()
    if not scope:
        return Quantity(title, numbers[0], unit_of(found), is_rounded, doubt, notes)

    if doubt is not None:
        notes += (f"Some values are good only to within {doubt:.0e}.",)
    elif is_rounded:
        notes += ("The values are rounded.",)
    if is_rounded or not exact:
        numbers = [_rounded(n) if isinstance(n, Fraction) else n for n in numbers]
    shape = [engine.network.graph.sizes[variable] for variable in scope]
    undefined = np.reshape([row is None for row in rows], shape) if None in rows else None
    values = np.array(numbers).reshape(shape)
    return Quantities(title, engine.network.variables, scope, values, undefined, notes)


def _in_floats(work: Callable[[bool], Rows], engine: Engine) -> Rows:
    """Work in floats, and if those lose too many digits, in fractions where that is cheap."""
    try:
        rows = work(False)
    except _NearZero:
        if again := _again(work, engine):
            return again
        raise
    if all(row is None or row.has_digits(_GOOD_DIGITS) for row in rows):
        return rows
    return _again(work, engine) or rows


def _again(work: Callable[[bool], Rows], engine: Engine) -> Rows | None:
    """Work in fractions, or return None if that is costly or would only show the model's noise."""
    if engine.network.is_rounded:
        return None
    try:
        with within(work=_IN_FRACTIONS):
            return work(True)
    except TooLarge:
        return None


def _value(expression: Any, *, exact: bool) -> Measured:
    """Work out an expression whose operands have been looked up, and are each one number."""
    if isinstance(expression, Fraction):
        return Measured.of(expression)
    if isinstance(expression, Operand):
        return expression.number(exact=exact)
    operator, operands, place = expression
    values = [_value(operand, exact=exact) for operand in operands]
    if operator in ("/", "log") and abs(values[0].value) <= values[0].margin:
        action = "divides by" if operator == "/" else "takes the logarithm of"
        if values[0].margin:
            message = f"this {action} {written(operands[0])}, which cannot be told from 0."
            raise _NearZero(message if exact else f"{message} Try --exact.", place)
        raise Error(f"this {action} {written(operands[0])}, which is 0.", place)
    if len(values) > 1:
        return reduce(lambda left, right: applied(operator, [left, right], place), values)
    if abs(values[0].value) <= values[0].margin:  # Noise must not make a root's argument negative.
        values = [Measured(Fraction(0), values[0].margin + abs(values[0].value))]
    return applied(operator, values, place)


def _number(found: Measured, *, exact: bool) -> Number:
    """Return the value as it is reported: exact, or else without the digits that are noise."""
    if exact and not found.margin:
        return found.value
    if found.has_digits(_GOOD_DIGITS):
        return _rounded(found.value)
    step = Fraction(_last_digit(found))
    return _rounded(round(found.value / step) * step)


def _last_digit(found: Measured) -> Decimal:
    """Return a power of ten that is at least twice the margin, so that noise rounds to 0."""
    return DECIMALS.power(10, to_decimal(2 * found.margin).adjusted() + 1)


def _rounded(value: Fraction) -> float | Decimal:
    """Return the nearest float, or a Decimal where a float cannot hold the number."""
    if value == 0 or 1e-300 < abs(value) < 1e300:
        return float(value)
    return to_decimal(value).normalize(DECIMALS)
