"""Formulas in the probabilities of observed variables, which simplify themselves as they are made.

A formula is a product of factors, and the empty product is 1. A sum binds its variables, which may
also stand outside it with other values.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import TypeAlias

MAX_SIZE = 50_000
"""The most times that a formula may name a variable."""


class TooLong(Exception):
    """A formula would be longer than `MAX_SIZE`."""


@dataclass(frozen=True)
class Probability:
    """The observed distribution P(head | given)."""

    head: frozenset[int]
    given: frozenset[int] = frozenset()

    @cached_property
    def free(self) -> frozenset[int]:
        return self.head | self.given

    @property
    def size(self) -> int:
        return len(self.head) + len(self.given)


@dataclass(frozen=True)
class Sum:
    """The sum of a product, over all the states of some variables."""

    over: frozenset[int]
    term: "Formula"

    @cached_property
    def free(self) -> frozenset[int]:
        return free_in(self.term) - self.over

    @cached_property
    def size(self) -> int:
        return len(self.over) + size_of(self.term)


@dataclass(frozen=True)
class Quotient:
    """One product over another, which together are a conditional distribution of the `head`."""

    head: frozenset[int]
    numerator: "Formula"
    denominator: "Formula"

    @cached_property
    def free(self) -> frozenset[int]:
        return free_in(self.numerator + self.denominator)

    @cached_property
    def size(self) -> int:
        return size_of(self.numerator + self.denominator)


Factor: TypeAlias = Probability | Sum | Quotient
Formula: TypeAlias = tuple[Factor, ...]


def probability(head: Iterable[int], given: Iterable[int] = ()) -> Formula:
    """Return the formula P(head | given), which is 1 if it has no head."""
    factor = Probability(frozenset(head), frozenset(given))
    return (factor,) if factor.head else ()


def free_in(formula: Iterable[Factor]) -> frozenset[int]:
    """Return the variables on whose states the formula depends."""
    return frozenset[int]().union(*(factor.free for factor in formula))


def named_in(formula: Formula) -> set[int]:
    """Return all the variables of the formula, whether they are summed over or not."""
    named: set[int] = set()
    for factor in formula:
        if isinstance(factor, Probability):
            named |= factor.free
        elif isinstance(factor, Sum):
            named |= named_in(factor.term)
        else:
            named |= named_in(factor.numerator + factor.denominator)
    return named


def size_of(formula: Iterable[Factor]) -> int:
    """Return how many times the formula names a variable, unless that is too many."""
    if (size := sum(factor.size for factor in formula)) > MAX_SIZE:
        raise TooLong
    return size


def conditional(joint: Formula, head: Iterable[int]) -> Formula:
    """Return the distribution of the `head`, given the other variables of a joint distribution."""
    head = frozenset(head)
    return _divided(head, joint, summed(joint, head))


def _divided(head: frozenset[int], numerator: Formula, denominator: Formula) -> Formula:
    """Return the quotient, without the factors that cancel."""
    size_of(numerator + denominator)
    above, below = Counter(numerator), Counter(denominator)
    numerator, denominator = tuple((above - below).elements()), tuple((below - above).elements())
    return (Quotient(head, numerator, denominator),) if denominator else numerator


def cancelled(formula: Formula) -> Formula:
    """Return the product with a in place of (a / b) b, wherever it has that."""
    factors = Counter(formula)
    while True:
        quotients = (each for each in factors if isinstance(each, Quotient))
        if not (found := next((q for q in quotients if Counter(q.denominator) <= factors), None)):
            return tuple(factors.elements())
        factors -= Counter([found, *found.denominator])
        factors.update(found.numerator)


def summed(formula: Formula, variables: Iterable[int]) -> Formula:
    """Return the sum over the variables. Sums that can be done are done, and the rest moved in.

    >>> a, b, c = 0, 1, 2
    >>> chain = probability([a]) + probability([b], [a]) + probability([c], [b])
    >>> summed(chain, [a, c]) == probability([b])
    True
    """
    factors, places = dict(enumerate(formula)), count(len(formula))
    users: dict[int, set[int]] = {variable: set() for variable in variables}
    for place, factor in factors.items():
        for variable in factor.free & users.keys():
            users[variable].add(place)
    waiting = sorted(users)
    while waiting:
        if (variable := waiting.pop()) not in users or len(users[variable]) > 2:
            continue
        if (done := _sum_of([factors[at] for at in users[variable]], variable)) is None:
            continue
        for place in users.pop(variable):
            for other in factors.pop(place).free & users.keys():
                users[other].remove(place)
                waiting.append(other)
        for factor, place in zip(done, places, strict=False):
            factors[place] = factor
            for other in factor.free & users.keys():
                users[other].add(place)
    return _in_separate_sums(factors, users)


def _sum_of(factors: Sequence[Factor], variable: int) -> Formula | None:
    """Return the sum over a variable of all the factors that have it, if that needs no new Σ."""
    alone = frozenset([variable])
    match factors:
        case [Probability(head, given)] if variable in head:
            return probability(head - alone, given)
        case [Quotient(head)] if head == alone:
            return ()
        case [Quotient(head, numerator, denominator)] if variable in head:
            return _divided(head - alone, summed(numerator, alone), denominator)
        case [Sum(over, term)]:
            return summed(term, over | alone)
        case [Probability() as one, Probability() as other]:
            for first, second in ((one, other), (other, one)):
                if first.head == alone and second.given == first.free:  # the chain rule
                    return probability(second.head, first.given)
    return None


def _in_separate_sums(factors: dict[int, Factor], users: dict[int, set[int]]) -> Formula:
    """Give a sum of its own to each group of factors that the summed variables hold together."""
    sums = []
    while users:
        over, places = [next(iter(users))], set[int]()
        found = set(over)
        for variable in over:
            for place in users.pop(variable) - places:
                places.add(place)
                new = (factors[place].free & users.keys()) - found
                found |= new
                over += new
        sums.append(Sum(frozenset(over), tuple(factors.pop(place) for place in sorted(places))))
    return (*factors.values(), *sums)
