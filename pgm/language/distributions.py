"""The named distributions, and the mass that each gives to the states of a variable."""

import math
import sys
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple, TypeAlias

import numpy as np

from pgm.language import densities
from pgm.language.intervals import Interval, write_cut
from pgm.language.names import BOOLEAN, Domain, Variables, declaring
from pgm.language.numbers import Written
from pgm.text.errors import Error, Mismatch, Place, choose, plural
from pgm_solvers.ir.arithmetic import Array

MAX_EXACT_DIGITS = 1500
"""The most digits in the denominator of an exact mass. Past that, the masses are rounded."""
MAX_EXACT_DIGITS_IN_ALL = 2_000_000
"""The same for all the states together."""

Shares: TypeAlias = list[Fraction] | Array
"""The mass of each state before it is rescaled, as exact fractions or as an array of floats."""


class Masses(NamedTuple):
    """What a distribution gives to the states of a variable."""

    numbers: list[Written]
    """A number for each state. They sum to 1."""
    outside: float
    """The share of the mass that lay outside the states, and was rescaled away."""
    is_rounded: bool
    """Whether the numbers are floats that are near the truth, and not exact fractions."""


class Argument(NamedTuple):
    """An argument of a distribution: its name, and what it must be, in words and as a test."""

    name: str
    must_be: str = "a number"
    allows: Callable[[Fraction], bool] = lambda _: True


class Distribution(NamedTuple):
    """A family of distributions.

    It serves ranges, or integers, or both. Each function takes the states and then the arguments.
    """

    arguments: tuple[Argument, ...]
    convention: str
    """A sentence that says how it is written, and what its arguments mean."""
    over_ranges: Callable[..., Shares] | None = None
    over_integers: Callable[..., Shares] | None = None
    optional: int = 0
    """How many of the last arguments may be left out."""


def masses(
    name: str,
    arguments: Sequence[Fraction],
    variables: Variables,
    variable: int,
    place: Place | None,
) -> Masses:
    """Return the probability that the named distribution gives to each state of the variable.

    >>> heads = Variables(["Heads"], [Domain(["0", "1"])])
    >>> masses("binomial", [Fraction(2), Fraction(1, 2)], heads, 0, None)
    Masses(numbers=[Fraction(1, 3), Fraction(2, 3)], outside=0.25, is_rounded=False)
    """
    domain, shown = variables.domains[variable], variables.shown(variable)
    try:
        _check(choose("distribution", name, DISTRIBUTIONS), arguments)
        shares = _shares(name, arguments, domain, shown, place)
    except Error as error:
        raise type(error)(error.args[0], place) from None
    if isinstance(shares, list):
        if inside := sum(filter(None, shares), Fraction()):
            numbers: list[Written] = [share / inside if share else share for share in shares]
            return Masses(numbers, float(1 - inside), False)
    else:
        # Floats below the least normal one have lost most of their digits.
        shares[shares < sys.float_info.min] = 0
        if total := float(shares.sum()):
            return Masses((shares / total).tolist(), max(1 - total, 0.0), True)
    raise Mismatch(
        f"all the mass of {name}({', '.join(map(_briefly, arguments))}) lies outside the states "
        f"of {shown}. {domain.described}. {DISTRIBUTIONS[name].convention}",
        place,
    )


def _check(name: str, arguments: Sequence[Fraction]) -> None:
    """Raise an error unless there are the right number of arguments, and each is in its range."""
    family = DISTRIBUTIONS[name]
    needed = len(family.arguments) - family.optional
    if not needed <= len(arguments) <= len(family.arguments):
        raise Error(
            f"{name} takes {plural(needed, 'number')}, not {len(arguments)}. {family.convention}"
        )
    for argument, number in zip(family.arguments, arguments, strict=False):
        if number and not 1e-300 <= abs(number) <= 1e300:
            raise Error(f"{argument.name} of {name} must lie between 1e-300 and 1e300 in size.")
        if not argument.allows(number):
            raise Error(
                f"{argument.name} of {name} must be {argument.must_be}, not {_briefly(number)}. "
                f"{family.convention}"
            )


def _shares(
    name: str, arguments: Sequence[Fraction], domain: Domain, shown: str, place: Place | None
) -> Shares:
    """Return the mass of each state, or raise an error if the states are of the wrong kind."""
    family = DISTRIBUTIONS[name]
    if family.over_ranges and domain.intervals:
        return family.over_ranges(domain.intervals, *arguments)
    integers = domain.integers
    if name == "bernoulli" and domain.true is not None:
        integers = (1, 0) if domain.true == 0 else (0, 1)
    if family.over_integers and integers:
        if len(set(integers)) < len(integers):
            raise Mismatch(f"two states of {shown} are the same number. {domain.described}.")
        return family.over_integers(integers, *arguments)
    if family.over_ranges:
        kind, states = "ranges", "ranges(…), with the cut points in the parentheses"
    else:
        kind, states = "whole numbers", "{0, 1}" if name == "bernoulli" else "{0..10}, or the like"
    mend, declaration = "Write", ""
    if name == "uniform" and all(end.denominator == 1 for end in arguments):
        kind, whole = "whole numbers or ranges", "..".join(map(str, arguments))
        declaration = f"var {shown} in {{{whole}}}"
        mend = f"For whole numbers, declare `{declaration}`. For ranges, write"
    message = (
        f"{name}(…) needs states that are {kind}, and those of {shown} are not. "
        f"{domain.described}. {mend} var {shown} in {states}."
    )
    is_undeclared = declaration and domain is BOOLEAN
    raise Mismatch(declaring(message, declaration, place) if is_undeclared else message)


def _briefly(number: Fraction) -> str:
    """Return a number for a message: exactly if that is short, and otherwise rounded."""
    is_short = max(abs(number.numerator), number.denominator) < 10**16
    return write_cut(number) if is_short else f"{float(number):.15g}"


def _continuous(law: Callable[..., densities.Continuous]) -> Callable[..., Shares]:
    return lambda intervals, *arguments: densities.masses_within(law(*arguments), intervals)


def _uniform_over_ranges(intervals: Sequence[Interval], a: Fraction, b: Fraction) -> Shares:
    if a >= b:
        raise Error(f"uniform(a, b) needs a below b, but they are {_briefly(a)} and {_briefly(b)}.")
    overlaps = (min(interval.high, b) - max(interval.low, a) for interval in intervals)
    return [Fraction(max(overlap, 0)) / (b - a) for overlap in overlaps]


def _uniform_over_integers(states: Sequence[int], a: Fraction, b: Fraction) -> Shares:
    if a > b or a.denominator > 1 or b.denominator > 1:
        raise Error(
            "over whole numbers, uniform(a, b) needs whole numbers with a at most b, "
            f"but they are {_briefly(a)} and {_briefly(b)}."
        )
    support, each, none = range(int(a), int(b) + 1), 1 / (b - a + 1), Fraction()
    return [each if k in support else none for k in states]


def _bernoulli(states: Sequence[int], p: Fraction) -> Shares:
    shares = {1: p, 0: 1 - p}
    return [shares.get(k, Fraction()) for k in states]


def _binomial(states: Sequence[int], trials: Fraction, p: Fraction) -> Shares:
    n, q = int(trials), 1 - p
    if p in (0, 1):
        certain = n if p else 0
        return [Fraction(k == certain) for k in states]
    if _is_cheap(p, n, states):
        return [
            math.comb(n, k) * p**k * q ** (n - k) if 0 <= k <= n else Fraction() for k in states
        ]
    k = np.array(states, float)
    possible = k.clip(0, n)
    logarithms = densities.log_binomial(possible, n - possible, float(p), float(q))
    return np.where(k == possible, np.exp(logarithms), 0)


def _poisson(states: Sequence[int], mean: Fraction) -> Shares:
    if mean == 0:
        return [Fraction(k == 0) for k in states]
    k = np.array(states, float)
    return np.where(k >= 0, np.exp(densities.log_poisson(k.clip(min=0), float(mean))), 0)


def _geometric(states: Sequence[int], p: Fraction, start: Fraction | None = None) -> Shares:
    # Books differ on where it starts. Without a state 0, both readings rescale to the same table.
    if start is None and 0 in states:
        raise Mismatch(
            "geometric(p) counts the trials up to the first success, from 1, but here there is a "
            "state 0. To count the failures before it, from 0, write geometric(p, 0). To count "
            "trials and give 0 nothing, write geometric(p, 1)."
        )
    first = 1 if start is None else int(start)
    if p == 1 or _is_cheap(p, max(states), states):
        return [p * (1 - p) ** (k - first) if k >= first else Fraction() for k in states]
    failures = np.array(states, float) - first
    log_q = math.log1p(-p) if p < 0.5 else math.log(max(float(1 - p), sys.float_info.min))
    return np.where(failures >= 0, float(p) * np.exp(failures.clip(min=0) * log_q), 0)


def _is_cheap(p: Fraction, power: int, states: Sequence[int]) -> bool:
    """Return whether each state can afford a fraction as long as this power of p."""
    digits = max(power, 1) * math.log10(p.denominator)
    return digits <= MAX_EXACT_DIGITS and digits * len(states) <= MAX_EXACT_DIGITS_IN_ALL


def _positive(name: str) -> Argument:
    return Argument(name, "more than 0", lambda number: number > 0)


def _shape(name: str) -> Argument:
    return Argument(name, "between 1e-6 and 1e9", lambda a: Fraction(1, 10**6) <= a <= 10**9)


_CHANCE = Argument("the probability", "between 0 and 1", lambda p: 0 <= p <= 1)
_TRIALS = Argument(
    "the number of trials",
    "a whole number from 0 to 1e15",
    lambda n: n.denominator == 1 and 0 <= n <= 10**15,
)

DISTRIBUTIONS: Mapping[str, Distribution] = {
    "normal": Distribution(
        (Argument("the mean"), _positive("the standard deviation")),
        "Write normal(mean, standard deviation): the second is not the variance.",
        over_ranges=_continuous(densities.Normal),
    ),
    "lognormal": Distribution(
        (Argument("the mean"), _positive("the standard deviation")),
        "Write lognormal(mean, standard deviation), both of the natural logarithm.",
        over_ranges=_continuous(densities.Lognormal),
    ),
    "exponential": Distribution(
        (_positive("the rate"),),
        "Write exponential(rate), whose mean is 1/rate.",
        over_ranges=_continuous(densities.Exponential),
    ),
    "beta": Distribution(
        (_shape("the first shape"), _shape("the second shape")),
        "Write beta(a, b), which lies between 0 and 1 and has the mean a/(a + b).",
        over_ranges=_continuous(densities.Beta),
    ),
    "uniform": Distribution(
        (Argument("the lower end"), Argument("the upper end")),
        "Write uniform(a, b) with the two ends, or uniform alone to give every state the same.",
        over_ranges=_uniform_over_ranges,
        over_integers=_uniform_over_integers,
    ),
    "bernoulli": Distribution(
        (_CHANCE,),
        "Write bernoulli(p), where p is the probability of 1, or of true.",
        over_integers=_bernoulli,
    ),
    "binomial": Distribution(
        (_TRIALS, _CHANCE),
        "Write binomial(n, p), which counts the successes in n trials.",
        over_integers=_binomial,
    ),
    "poisson": Distribution(
        (Argument("the mean", "at least 0", lambda mean: mean >= 0),),
        "Write poisson(mean).",
        over_integers=_poisson,
    ),
    "geometric": Distribution(
        (
            Argument("the probability", "more than 0 and at most 1", lambda p: 0 < p <= 1),
            Argument("the start", "0 or 1", lambda start: start in (0, 1)),
        ),
        "Write geometric(p) to count the trials up to the first success, from 1, "
        "or geometric(p, 0) to count the failures before it.",
        over_integers=_geometric,
        optional=1,
    ),
}
"""The distributions that a row may name."""
