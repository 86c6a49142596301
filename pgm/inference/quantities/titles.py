"""Write arithmetic out again, as it was understood, for the title of its answer."""

from fractions import Fraction
from typing import Any

from pgm.language.arithmetic import Calculation, Rounded
from pgm.language.formula import show
from pgm.language.names import quote
from pgm.language.syntax import Operation, Word
from pgm.results.display import exactly
from pgm_solvers.ir.arithmetic import DECIMALS, to_decimal

_SUM, _PRODUCT, _POWER, _ATOM = range(4)  # how tightly each binds


def written(expression: Any, within: int = _SUM) -> str:
    """Return the expression as text, in parentheses if it binds more loosely than `within`."""
    text, binding = _written(expression)
    return f"({text})" if binding < within else text


def _written(expression: Any) -> tuple[str, int]:
    match expression:
        case Word():
            return quote(expression.text), _ATOM
        case Operation():
            return show(expression), _SUM
        case Calculation("+", (first, *rest)):
            joined = (_joined(operand, "+", "-", _PRODUCT) for operand in rest)
            return written(first, _PRODUCT) + "".join(joined), _SUM
        case Calculation("*", (first, *rest)):
            joined = (_joined(operand, "*", "/", _POWER) for operand in rest)
            return written(first, _PRODUCT) + "".join(joined), _PRODUCT
        case Calculation("-", (operand,)):
            return f"-{written(operand, _POWER)}", _PRODUCT
        case Calculation("/", (operand,)):
            return f"1 / {written(operand, _POWER)}", _PRODUCT
        case Calculation("^", (base, exponent)):
            return f"{written(base, _ATOM)}^{written(exponent, _ATOM)}", _POWER
        case Calculation(function, operands):
            return f"{function}({', '.join(map(written, operands))})", _ATOM
        case Fraction():
            return _numeral(expression)
    return str(expression), _ATOM


def _joined(operand: Any, sign: str, inverse: str, within: int) -> str:
    """Return a later operand of a sum or a product, with the sign that goes before it."""
    if isinstance(operand, Calculation) and operand.operator == inverse:
        return f" {inverse} {written(operand.operands[0], within)}"
    if isinstance(operand, Fraction) and sign == "+" and operand < 0:
        return f" - {written(type(operand)(-operand), within)}"
    if isinstance(operand, Fraction) and sign == "*" and operand.numerator == 1 != operand:
        return f" / {written(type(operand)(1 / operand), within)}"
    return f" {sign} {written(operand, within)}"


def _numeral(number: Fraction) -> tuple[str, int]:
    """Return a number as a decimal if it has a short one or is rounded, and else as a fraction."""
    decimal = to_decimal(number)
    if decimal != number and not isinstance(number, Rounded):
        return exactly(number), _ATOM if number > 0 and number.denominator == 1 else _PRODUCT
    text = f"{decimal:f}" if abs(decimal.adjusted()) < 10 else f"{decimal.normalize(DECIMALS):e}"
    return text, _ATOM if number >= 0 else _PRODUCT
