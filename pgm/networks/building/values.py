"""Turn the value of one row into a number for each state."""

from collections.abc import Callable
from fractions import Fraction

from pgm.language.arithmetic import Rounded
from pgm.language.names import BOOLEAN, Variables, quote_state
from pgm.language.numbers import Written
from pgm.language.syntax import Computed, Distribution, Named, Row, Uniform, Value
from pgm.text.errors import Error, Mismatch, Place, plural, warn
from pgm_solvers.ir.arithmetic import to_fraction

MOST_OUTSIDE = 0.01
"""The largest share of a distribution's mass that may lie outside the states without a warning."""


def warn_of_mass_outside(share: float, name: str, place: Place | None) -> None:
    """Warn if much of a named distribution lies outside the states of the variable `name`."""
    if share > MOST_OUTSIDE:
        warn(
            f"{share:.1%} of this distribution lies outside the states of {name}. "
            "The rest is rescaled to sum to 1.",
            place,
        )


def distribution(
    value: Value,
    variables: Variables,
    variable: int,
    place: Place | None,
    note_outside: Callable[[float, str, Place | None], object] = warn_of_mass_outside,
) -> list[Written]:
    """Return a number for each state of the variable. They need not sum to 1.

    If they are not exact, one at least is `Rounded`. `note_outside` is told what share of a named
    distribution the states leave out.
    """
    assert not isinstance(value, Computed), "This is worked out first, for each case."
    domain = variables.domains[variable]
    if isinstance(value, list):
        if len(value) != len(domain):
            mend = ""
            if max(value, default=0) > 1 and all(number % 1 == 0 for number in value):
                mend = " Write decimals with a point, not a comma: 0.25."
            elif domain is BOOLEAN:
                mend = f" For others, write var {variables.shown(variable)} in {{…}}."
            raise Mismatch(
                f"{plural(len(value), 'number')} for {variables.shown(variable)}, which has "
                f"{plural(len(domain), 'state')}. {domain.described}.{mend}",
                place,
            )
        return value
    if isinstance(value, Uniform):
        return [Fraction(1, len(domain))] * len(domain)
    if isinstance(value, Distribution):
        from pgm.language.distributions import masses  # Few models need it.

        numbers, outside, is_rounded = masses(*value, variables, variable, place)
        note_outside(float(outside), variables.shown(variable), place)
        if is_rounded or Rounded in map(type, value.arguments):
            return [Rounded(to_fraction(numbers[0])), *numbers[1:]]
        return list(numbers)
    if isinstance(value, Named):
        given: dict[int, Written] = {}
        for word, number in value.entries:
            state = variables.state(variable, word.text, word.place)
            if state in given:
                raise Error(f"the state {quote_state(word.text)} is given twice.", word.place)
            given[state] = number
        return [given.get(state, 0.0) for state in range(len(domain))]
    if domain.true is None:
        raise Mismatch(
            f"one number means P(true), but {variables.shown(variable)} is not Boolean. "
            f"Give a list with a number for each state. {domain.described}.",
            place,
        )
    true = probability(value, place)
    true = Rounded(true) if type(value) is Rounded else true
    return [true, 1 - true] if domain.true == 0 else [1 - true, true]


def probability(number: Written, place: Place | None) -> Fraction:
    """Return the number as a fraction, or raise an error unless it lies between 0 and 1."""
    if not 0 <= number <= 1:
        if number < 0:
            fault = "negative"
        elif number > 1:
            fault = "more than 1"
        else:
            fault = "not a number"
        is_percentage = isinstance(number, float) and number.is_integer() and 1 < number <= 100
        mend = f" For {number:g}%, write {number / 100:g} or {number:g}%." if is_percentage else ""
        raise Error(f"this probability is {fault}: it must lie between 0 and 1.{mend}", place)
    return to_fraction(number)


def value_place(row: Row) -> Place | None:
    return row.places[-1] if row.places else row.place
