"""Look up variables and states by name, and write their names as the language does."""

from __future__ import annotations

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise, starmap
from typing import Any, Protocol

from pgm.language.intervals import (
    Cut,
    Interval,
    cuts_of,
    point,
    read_cut,
    read_interval,
    read_intervals,
    read_numeral,
)
from pgm.text.edits import Edit, Hint, Mend, replacement
from pgm.text.errors import WORD, Error, Mismatch, Place, composed, listing, nearest, printable

KEYWORDS = frozenset(
    "var in for arcs define constraint else uniform leak true false not and or xor".split()  # noqa: SIM905
)
INTEGER = re.compile(r"-?[0-9]{1,15}")

_TRUTH = dict.fromkeys(["t", "true", "yes", "1"], True) | dict.fromkeys(
    ["f", "false", "no", "0"], False
)
_PLAIN = re.compile(r"(?P<base>[^\W0-9]\w*)(\[(0|-?[1-9][0-9]{0,8})(,(0|-?[1-9][0-9]{0,8}))*\])?")
_INDEXED = re.compile(r"(.+)\[((?:(?:0|-?[1-9][0-9]{0,14})(?:,(?!\])|(?=\])))+)\]")
_PLAIN_STATE = re.compile(r"[0-9]\w*|-?[0-9]+(\.[0-9]+)?|true|false")
_OPENS_A_LINE = r"(?m)^(?:(?:P|p|Pr|factor)\s*\(|(?:for|var|decision|utility)\s)"
_REACH = 5_000
"""How many characters before a fault are searched for the start of its statement."""


class Symbolic(str):
    """A name with a loop's counter in its index, such as X[t-1], which is typed as it stands."""

    __slots__ = ()


class _Word(Protocol):
    """What is needed here of a `Word`."""

    @property
    def text(self) -> str: ...
    @property
    def place(self) -> Place | None: ...


class Supposed(Symbolic):
    """The name Y[X=x] of a counterfactual: what a variable would have been, had some been set."""

    variable: _Word
    settings: Sequence[tuple[_Word, _Word]]

    @staticmethod
    def had(variable: _Word, settings: Sequence[tuple[_Word, _Word]]) -> Supposed:
        """Return the name of the variable in the world where each other one has its state."""
        name = Supposed(quote(variable.text) + _world(settings))
        name.variable, name.settings = variable, settings
        return name

    def of(self, other: str) -> Symbolic:
        """Return the name that another variable has in this world."""
        return Symbolic(quote(other) + _world(self.settings))

    def looked_up(self, variables: Variables) -> tuple[int, dict[int, int]]:
        """Return the number of the variable, and the state of each one that its world sets."""
        states: dict[int, int] = {}
        for name, state in self.settings:
            if (number := variables.find(name.text, name.place)) in states:
                raise Error(f"{quote(name.text)} is set twice in one world.", name.place)
            states[number] = variables.state(number, state.text, state.place)
        return variables.find(self.variable.text, self.variable.place), states


def _world(settings: Sequence[tuple[_Word, _Word]]) -> str:
    return f"[{', '.join(f'{quote(v.text)}={quote_state(state.text)}' for v, state in settings)}]"


def quote(name: str) -> str:
    """Return a variable's name as it must be typed.

    >>> print(quote("X[3]"), quote("light rain"), quote("for"))
    X[3] "light rain" "for"
    """
    plain = _PLAIN.fullmatch(name)
    if (plain and plain["base"] not in KEYWORDS) or isinstance(name, Symbolic):
        return name
    return printable(in_quotes(name))


def in_quotes(text: str) -> str:
    """Return the text in double quotes, whether or not it needs them."""
    return '"{}"'.format(text.replace("\\", "\\\\").replace('"', '\\"'))


def heading_of(outcome: str, given: Iterable[str]) -> str:
    """Return the heading of a table, from the text on either side of its bar.

    >>> heading_of("Wet", ["Rains", "Hose=T"]), heading_of("Wet", [])
    ('P(Wet | Rains, Hose=T)', 'P(Wet)')
    """
    conditions = ", ".join(given)
    return f"P({outcome} | {conditions})" if conditions else f"P({outcome})"


def member_of(family: str, subscripts: Iterable[str | int]) -> str:
    """Return a member of a family as it must be typed.

    >>> member_of("X", [2, "t-1"]), member_of("light rain", ["t"])
    ('X[2,t-1]', '"light rain"[t]')
    """
    base = in_quotes(family) if "[" in family else quote(family)
    return f"{base}[{','.join(map(str, subscripts))}]"


def family_of(name: str) -> tuple[str, tuple[int, ...]]:
    """Split a name into its family and its indices, of which it may have none.

    >>> family_of("X[2,-1]"), family_of("Wet")
    (('X', (2, -1)), ('Wet', ()))
    """
    found = _INDEXED.fullmatch(name)
    return (found[1], tuple(map(int, found[2].split(",")))) if found else (name, ())


def unquoted(text: str) -> str:
    """Return the name inside double quotes, or the text as it is if it is not quoted."""
    found = re.fullmatch(r'"((?:[^"\\]|\\.)*)"', text)
    return re.sub(r'\\(["\\])', r"\1", found[1]) if found else text


@lru_cache(maxsize=1024)  # Many variables have the same states.
def quote_state(name: str) -> str:
    """Return a state's name as it must be typed. Numerals, true and false need no quotes."""
    return name if _PLAIN_STATE.fullmatch(name) else quote(name)


def did_you_mean(meant: str, typed: str, place: Place | None) -> Hint:
    """Return the hint to write `meant`, which has any quotes that it needs, for the name `typed`.

    It has a mend if that name stands at the place. In X[t], only the family's name is replaced.
    """
    words = f"Did you mean {meant}?"
    if place is None or not (found := re.compile(WORD).match(place.source.text, place.offset)):
        return Hint(words)
    if unquoted(place.source.text[place.offset : place.end]) == typed:
        return Hint(words, replacement(place.offset, place.end, meant))
    (family, indices), (meant_family, meant_indices) = family_of(typed), family_of(unquoted(meant))
    if indices and indices == meant_indices and unquoted(found[0]) == family:
        return Hint(words, replacement(*found.span(), quote(meant_family)))
    return Hint(words)


def declaring(words: str, declaration: str, place: Place | None) -> Hint:
    """Return the words, with a mend that puts the declaration above the statement at the place.

    A name with an index gets none, since it may be only the first of those that a loop makes.
    """
    if place is None or "[" in declaration:
        return Hint(words)
    first = max(place.offset - _REACH, 0)
    openers = re.compile(_OPENS_A_LINE).finditer(place.source.text, first, place.offset)
    start = max((found.start() for found in openers), default=None)
    if start is None:
        return Hint(words)
    return Hint(words, Mend(f"Declare {declaration}", (Edit(start, start, f"{declaration}\n"),)))


def spell(state: object) -> str:
    """Return the name that a Python value stands for.

    A value is never an index: 1 is the state named 1.
    """
    return composed(str(int(state) if isinstance(state, float) and state.is_integer() else state))


class Domain:
    """The states of a variable, in order."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = tuple(names)
        self.numbers = {name: number for number, name in enumerate(self.names)}
        truths = [_TRUTH.get(name.lower()) for name in self.names[:3]]
        self.true = truths.index(True) if truths in ([True, False], [False, True]) else None
        """The number of the true state, or None if the variable is not Boolean."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Domain, (self.names,)

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def integers(self) -> tuple[int, ...] | None:
        """The states as integers, or None unless all of them are whole numbers."""
        return tuple(map(int, self.names)) if all(map(INTEGER.fullmatch, self.names)) else None

    @cached_property
    def intervals(self) -> tuple[Interval, ...] | None:
        """The states as ranges, or None unless all of them are written as disjoint intervals."""
        return read_intervals(self.names)

    @cached_property
    def values(self) -> tuple[Fraction, ...] | None:
        """The number that each state stands for in arithmetic, or None if any has none.

        A numeral stands for its number, a Boolean for 1 or 0, and a bounded range for its midpoint.
        """
        if self.true is not None:
            return Fraction(self.true == 0), Fraction(self.true == 1)
        if self.integers is not None:
            return tuple(map(Fraction, self.integers))
        midpoints = (interval.midpoint for interval in self.intervals or ())
        values = []
        for value in midpoints if self.intervals else map(read_numeral, self.names):
            if value is None:
                return None
            values.append(value)
        return tuple(values)

    def get(self, name: str) -> int | None:
        """Return the number of the state that the name stands for, or None.

        A range answers to each number in it, and to any spelling of its interval.

        >>> ages = Domain(["(0, 18]", "(18, 65]"])
        >>> ages.get("18"), ages.get("(18.0,65.0]"), ages.get("70")
        (0, 1, None)
        """
        state = self.named(name)
        if state is not None or self.intervals is None:
            return state
        if (number := read_numeral(name)) is not None:
            return self.holding(number)
        if (interval := read_interval(name)) is None:
            return None
        state = self._last_from(interval)
        return state if self.intervals[state] == interval else None

    def holding(self, number: Fraction) -> int | None:
        """Return the range that holds the number, or None. The states must be ranges."""
        assert self.intervals is not None
        state = self._last_from(point(number))
        return state if self.intervals[state].holds(number) else None

    def _last_from(self, interval: Interval) -> int:
        """Return the last range that starts no later than the interval, or any if none does."""
        starts, states = self._from_left
        return states[bisect_right(starts, interval.start) - 1]

    @cached_property
    def _from_left(self) -> tuple[list[tuple[Cut, bool]], list[int]]:
        """The start of each range and its state, in their order on the number line."""
        starts = [interval.start for interval in self.intervals or ()]
        states = sorted(range(len(starts)), key=starts.__getitem__)
        return [starts[state] for state in states], states

    def named(self, name: str) -> int | None:
        """Return the state that has this name, or None. A Boolean's answer to any spelling."""
        if name in self.numbers:
            return self.numbers[name]
        name = composed(name)
        if name in self.numbers:
            return self.numbers[name]
        if self.true is None or (truth := _TRUTH.get(name.lower())) is None:
            return None
        return self.true if truth else 1 - self.true

    def find(self, name: str, variable: str, place: Place | None = None) -> int:
        """Return the state's number, or raise an error that suggests the nearest state."""
        if (number := self.get(name)) is not None:
            return number
        if self.intervals and read_cut(name) is not None:
            raise self.outside(name, variable, place)
        guess = nearest(name, self.names)
        if guess is None and self.true is not None and (spelling := nearest(name, _TRUTH)):
            guess = self.names[self.find(spelling, variable)]
        fault = f"{quote(variable)} has no state {quote_state(name)}."
        if guess is None:
            raise Mismatch(f"{fault} {self.described}.", place)
        mend = did_you_mean(quote_state(guess), name, place)
        raise Mismatch(Hint(f"{fault} {mend} {self.described}.", mend), place)

    def outside(self, number: str, variable: str, place: Place | None) -> Mismatch:
        """Return the error for a number that lies in none of the ranges."""
        message = f"no range of {quote(variable)} holds {number}."
        is_end = read_numeral(number) in cuts_of(self.intervals or ())
        mend = " A round bracket leaves its end out." if is_end else ""
        return Mismatch(f"{message} Its ranges are {listing(self.names)}.{mend}", place)

    @property
    def described(self) -> str:
        """A sentence for error messages that lists the states. It has no full stop."""
        return f"Its states are {listing([quote_state(name) for name in self.names])}"


BOOLEAN = Domain(["T", "F"])


class Variables:
    """The variables of a model, numbered in the order of their declaration."""

    missed: set[Place] | None = None
    """While a model is built, where a name was not found. Every pass of a loop may miss it there,
    but only the first miss is shown, and so only that is worth a search for the nearest name."""

    def __init__(self, names: Sequence[str], domains: Sequence[Domain]) -> None:
        self.names = tuple(names)
        self.domains = list(domains)
        self.numbers = {name: number for number, name in enumerate(self.names)}

    def __reduce__(self) -> tuple[Any, ...]:
        return Variables, (self.names, self.domains)

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def spans(self) -> list[slice]:
        """The slice that each variable's states take when all the states are laid end to end."""
        return list(starmap(slice, pairwise(accumulate(map(len, self.domains), initial=0))))

    @cached_property
    def families(self) -> dict[str, dict[str, tuple[int, ...]]]:
        """The members of each family, such as X[1] and X[2] for X, each with its indices."""
        families: dict[str, dict[str, tuple[int, ...]]] = {}
        for name in self.names:
            family, indices = family_of(name)
            if indices:
                families.setdefault(family, {})[name] = indices
        return families

    def find_all(self, name: str) -> list[int]:
        """Return the members of the family with this name, or else the one variable that has it."""
        return self.members(name) or [self.find(name)]

    def members(self, name: object) -> list[int]:
        """Return the members of the family with this name, unless a variable has the name."""
        if not isinstance(name, str) or name in self.numbers:
            return []
        return [self.numbers[member] for member in self.families.get(name, ())]

    def subset(self, variables: Sequence[int]) -> Variables:
        """Return some of the variables, numbered anew in this order."""
        return Variables([self.names[v] for v in variables], [self.domains[v] for v in variables])

    def find(self, name: str, place: Place | None = None, otherwise: str = "") -> int:
        """Return the variable's number, or raise an error that suggests the nearest name.

        If no name is close, the error ends with the advice in `otherwise`.
        """
        if not isinstance(name, str | int):
            raise Error(f"a variable is named by one string, not by a {type(name).__name__}.")
        if name in self.numbers:
            return self.numbers[name]
        if isinstance(name, str) and composed(name) in self.numbers:
            return self.numbers[composed(name)]
        if isinstance(name, Supposed):
            message = (
                f"the counterfactual {name} can stand only in a query: P(…), E(…) and the like."
            )
            raise Error(message, place)
        if str(name) in self.numbers:
            raise Error(f'a variable is named by a string: write "{name}", not {name}.')
        if self.missed is not None and place:
            if place in self.missed:
                raise Mismatch(f"no variable named {quote(str(name))}.", place)
            self.missed.add(place)
        guess = nearest(str(name), self.names)
        mend = otherwise
        if guess:
            meant = did_you_mean(quote(guess), str(name), place)
            mend = Hint(f" {meant}", meant)
        if family := [quote(n) for n in self.names if n.startswith(f"{name}[")]:
            mend = f" It needs an index, as in {family[0]}."
            indices = [each for each, *more in self.families.get(name, {}).values() if not more]
            if len(indices) > 1 and self.missed is None:
                several = member_of(name, [f"{min(indices)}..{max(indices)}"])
                mend += f" For several, write {several}."
        elif (base := str(name).rstrip("⁰¹²³⁴⁵⁶⁷⁸⁹")) in self.numbers:
            power = unicodedata.normalize("NFKC", name.removeprefix(base))
            mend = f" For a power, write `{quote(base)}^{power}` in place of `{name}`."
        elif guess and "[" in guess and str(name).startswith(guess[: guess.index("[") + 1]):
            mend = f" Check the index: {self._extent(str(name), guess[: guess.index('[') + 1])}."
        raise Mismatch(Hint(f"no variable named {quote(str(name))}.{mend}", mend), place)

    def _extent(self, name: str, prefix: str) -> str:
        """Say which members there are of the family that lacks this one."""
        members = [each for each in self.names if each.startswith(prefix)]
        first, last, asked = quote(members[0]), quote(members[-1]), family_of(name)[1]
        if len(members) == 1:
            return f"there is {first}"
        # The steps of a dynamic network have a first, but no last.
        is_before = len(asked) == 1 and all(asked < family_of(each)[1] for each in members)
        return f"they begin with {first}" if is_before else f"there are {first} to {last}"

    def state(self, variable: int, name: str, place: Place | None = None) -> int:
        """Return the number of the variable's state that has this name."""
        return self.domains[variable].find(name, self.names[variable], place)

    def values(self, variable: int, place: Place | None = None) -> tuple[Fraction, ...]:
        """Return the number that each state stands for, or raise an error that says why not."""
        domain, name = self.domains[variable], self.shown(variable)
        if domain.values is not None:
            return domain.values
        for state, interval in zip(domain.names, domain.intervals or (), strict=False):
            if interval.midpoint is None:
                raise Mismatch(
                    f"{name} cannot be used as a number: a range stands for its midpoint, and "
                    f"{state} has none. Give that range a finite end.",
                    place,
                )
        state = next(state for state in domain.names if read_numeral(state) is None)
        raise Mismatch(
            f"{name} cannot be used as a number, since its state {quote_state(state)} is a name. "
            "Only numerals, Booleans and bounded ranges stand for numbers.",
            place,
        )

    def shown(self, variable: int) -> str:
        """Return the variable's name as it must be typed."""
        return quote(self.names[variable])

    def equation(self, variable: int, state: int) -> str:
        """Return the text that gives the variable this state, such as Wet=T."""
        return f"{self.shown(variable)}={quote_state(self.domains[variable].names[state])}"
