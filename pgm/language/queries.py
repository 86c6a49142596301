"""Read queries and evidence. Their names are not yet looked up in any model."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

from pgm.language.formula import conjuncts
from pgm.language.reading.expressions import ExpressionReader
from pgm.language.reading.parse import parse_tree
from pgm.language.reading.trees import Node, kind, parts
from pgm.language.syntax import Formula, Value, Word
from pgm.text.errors import Error, Place, Source


class Intervention(NamedTuple):
    """The item do(…), which sets a variable."""

    setting: Formula


class Likelihood(NamedTuple):
    """The item likelihood(…), which gives a weight to each state of a variable."""

    variable: Word
    weights: Value
    place: Place


Item: TypeAlias = Formula | Intervention | Likelihood
"""One member of a list that stands on either side of a query's bar."""


class Evidence:
    """Evidence that has been read but not looked up, so that it holds for any model by name.

    A command gets one from `given_option`. Pass it as `given` to any function or method that takes
    evidence. It is false if it is empty, and `+` joins two.

    Parameters
    ----------
    items : iterable, optional
        The parsed items. Use `Evidence.read` to get them from text.

    Examples
    --------
    >>> import pgm
    >>> dry = Evidence.read("not Wet")
    >>> pgm.load("rusty_robot").probability("Rains", given=dry, exact=True)
    Fraction(259, 394)
    """

    def __init__(self, items: Iterable[Item] = ()) -> None:
        self._items = tuple(items)

    @staticmethod
    def read(text: str) -> "Evidence":
        """Read evidence from text.

        Parameters
        ----------
        text : str
            What may follow the bar of a query, such as "Wet=F, not Rains".

        Returns
        -------
        Evidence

        Examples
        --------
        >>> len(Evidence.read("Wet=F, not Rains") + Evidence.read("do(Metal=T)"))
        3
        """
        return Evidence(read_items(text))

    def __iter__(self) -> Iterator[Item]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __add__(self, other: "Evidence") -> "Evidence":
        if not isinstance(other, Evidence):
            return NotImplemented
        return Evidence([*self, *other])

    def __getnewargs__(self) -> tuple[tuple[Item, ...]]:
        return (self._items,)


class ProbabilityQuery(NamedTuple):
    """The query P(events | given)."""

    events: list[Item]
    given: list[Item]


class IndependenceQuery(NamedTuple):
    """The query left ⊥ right | given."""

    left: list[Item]
    right: list[Item]
    given: list[Item]


Query: TypeAlias = ProbabilityQuery | IndependenceQuery


def is_query(text: str) -> bool:
    """Say whether the text is meant as a query, whether or not it is a sound one."""
    return re.match(r"\s*P\s*\(|.*([⊥⫫⟂]|_\|_)", text) is not None


def read_query(text: str) -> Query:
    reader = _QueryReader(text)
    [query] = parts(parse_tree(reader.source, "query"))
    shape = ProbabilityQuery if kind(query) == "probability" else IndependenceQuery
    return shape(*map(reader.items, parts(query)))


def read_items(text: str) -> list[Item]:
    """Read what may follow the bar of a query."""
    reader = _QueryReader(text)
    return reader.items(parse_tree(reader.source, "items")) if text.strip() else []


def single_items(items: Iterable[Item]) -> Iterator[Item]:
    """Yield the items with each outermost "and" taken apart, so that each says one thing."""
    for item in items:
        if isinstance(item, Likelihood):
            yield item
        elif isinstance(item, Intervention):
            yield from map(Intervention, conjuncts(item.setting))
        else:
            yield from conjuncts(item)


def read_formula(text: str) -> Formula:
    reader = ExpressionReader(Source(text))
    [formula] = parts(parse_tree(reader.source, "lone_formula"))
    return reader.formula(formula)


def read_names(text: str) -> list[str]:
    """Read the names of variables, with commas between them."""
    names = []
    for item in read_items(text):
        if not isinstance(item, Word):
            raise Error(f"expected the names of variables, but found {text}.")
        names.append(item.text)
    return names


class _QueryReader(ExpressionReader):
    """Reads the lists of items in one query."""

    def __init__(self, text: str) -> None:
        super().__init__(Source(text))

    def items(self, node: Node) -> list[Item]:
        found: list[Item] = []
        for item in parts(node):
            if kind(item) == "do":
                found += map(Intervention, self.formulas(parts(item)))
            elif kind(item) == "likelihood":
                for name, weights in map(parts, parts(item)):
                    value, place = self.value(weights), self.place(weights)
                    found += [Likelihood(word, value, place) for word in self.names(name)]
            else:
                found += self.formulas([item])
        return found
