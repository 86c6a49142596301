"""Read queries and evidence. Their names are not yet looked up in any model."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

from lark import Tree

from pgm.language.formula import conjuncts, words
from pgm.language.names import Supposed
from pgm.language.reading.expressions import ExpressionReader
from pgm.language.reading.parse import may_be_counterfactual, parse_tree
from pgm.language.reading.trees import Node, kind, parts
from pgm.language.reading.typeset import as_typed
from pgm.language.syntax import Formula, Value, Word
from pgm.text.errors import Error, Place, Source

_P = r"(?:P|p|Pr)\s*\("
_INDEPENDENT = r"[⊥⫫⟂]|_\|_"
_MEASURE = r"(?:E|Var|H|I)\s*\("
_AS_IN_BOOKS = r"(?:(?:E|Var)\[|Cov[(\[])[^\])]*+[\])](?!\s*[=:~<∈]|\s*-[->])"
"""How E[X] and Cov(X, Y) begin. They are no queries of ours, but get the hints of one."""
_ARITHMETIC = re.compile(rf"\s*(?:[-+(.0-9]|(?!factor\b)\w+\(|{_MEASURE})")
"""How arithmetic begins, unlike a command or a statement."""


class Intervention(NamedTuple):
    """The item do(…), which sets a variable. With `chances`, its setting is only the variable."""

    setting: Formula
    chances: Value | None = None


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
    is_plain = re.match(rf"\s*(?:{_P}|{_AS_IN_BOOKS})|.*({_INDEPENDENT})", text) is not None
    return is_plain or (is_calculation(text) and _ARITHMETIC.match(as_typed(text)) is not None)


def is_calculation(text: str) -> bool:
    """Say whether a query asks for more than one P(…) or an independence, without parsing it.

    >>> is_calculation("1 - P(A=T)"), is_calculation("H(A)"), is_calculation("P(H | E)")
    (True, True, False)
    """
    if text.startswith("P(") and text.count("(") == 1 and text.find(")") == len(text) - 1:
        return False  # The commonest query is known without compiling any pattern.
    code = re.sub(r'"(?:[^"\\\n]|\\.)*"|#.*', " ", as_typed(text)).strip()
    if re.search(_INDEPENDENT, code) or not re.search(rf"(?<![^\W0-9])(?:{_P}|{_MEASURE})", code):
        return False
    if not re.match(_P, code):
        return True
    depth = 0
    for bracket in re.finditer(r"[()]", code):
        depth += 1 if bracket[0] == "(" else -1
        if depth == 0:  # This ends the first P(…). An operator follows it, or another P(…).
            return re.match(rf"\s*(?:[+*/^×·⋅÷]|-(?!-)|{_P})", code[bracket.end() :]) is not None
    return False


def read_query(text: str) -> Query:
    """Read one P(…) or an independence. `read_calculation` reads the other queries."""
    reader = QueryReader(text)
    [query] = parts(parse_tree(reader.source, "query"))
    shape = ProbabilityQuery if kind(query) == "probability" else IndependenceQuery
    return shape(*map(reader.items, parts(query)))


def read_items(text: str) -> list[Item]:
    """Read what may follow the bar of a query."""
    reader = QueryReader(text)
    return reader.items(parse_tree(reader.source, "items")) if text.strip() else []


def words_in(item: Item) -> Iterator[Word]:
    """Yield the words of an item that may name variables."""
    if isinstance(item, Likelihood):
        yield item.variable
    else:
        yield from words(item.setting if isinstance(item, Intervention) else item)


def mentions_worlds(argument: object) -> bool:
    """Say, without parsing, whether a query or some evidence may have a counterfactual in it."""
    if isinstance(argument, Evidence):
        return any(isinstance(word.text, Supposed) for item in argument for word in words_in(item))
    return isinstance(argument, str) and may_be_counterfactual(argument)


def is_at_random(item: Item) -> bool:
    """Say whether the item is a do(…) that gives each state a chance."""
    return isinstance(item, Intervention) and item.chances is not None


def single_items(items: Iterable[Item]) -> Iterator[Item]:
    """Yield the items with each outermost "and" taken apart, so that each says one thing."""
    for item in items:
        if isinstance(item, Likelihood) or is_at_random(item):
            yield item
        elif isinstance(item, Intervention):
            yield from map(Intervention, conjuncts(item.setting))
        else:
            yield from conjuncts(item)


def read_formula(text: str) -> Formula:
    reader = QueryReader(text)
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


class QueryReader(ExpressionReader):
    """Reads the lists of items in one query."""

    reads_a_query = True

    def __init__(self, text: str) -> None:
        super().__init__(Source(text))

    def items(self, node: Node) -> list[Item]:
        found: list[Item] = []
        for item in parts(node):
            if kind(item) == "do":
                found += (each for setting in parts(item) for each in self._interventions(setting))
            elif kind(item) == "likelihood":
                for name, weights in map(parts, parts(item)):
                    value, place = self.value(weights), self.place(weights)
                    found += [Likelihood(word, value, place) for word in self.names(name)]
            else:
                found += self.formulas([item])
        return found

    def _interventions(self, setting: Node) -> list[Intervention]:
        if kind(setting) != "at_random":
            return list(map(Intervention, self.formulas([setting])))
        name, chances = parts(setting)
        return [Intervention(word, self.value(chances)) for word in self.names(name)]

    def names(self, node: Node) -> list[Word]:
        """Return the names that one name stands for, in the world that follows it if one does."""
        *own, world = parts(node)
        if kind(world) != "world":
            return super().names(node)
        settings = [
            (variable, self.word(state))
            for name, state in map(parts, parts(world))
            for variable in self.names(name)
        ]
        for word in (word for pair in settings for word in pair):
            if isinstance(word.text, Supposed):
                raise Error("a world sets variables to states, and holds no other.", word.place)
        variables = super().names(Tree("name", own))
        return [Word(Supposed.had(variable, settings), variable.place) for variable in variables]
