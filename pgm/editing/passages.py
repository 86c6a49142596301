"""Find where each statement is written, in which pass of which loop."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from pgm.editing.texts import end_of_code
from pgm.language.formula import conjuncts
from pgm.language.reading.parameters import Parameters
from pgm.language.reading.reader import StatementReader
from pgm.language.reading.statements import extent, lets_in, parsed_model
from pgm.language.reading.trees import Node, kind, parts
from pgm.language.syntax import Constraint, Statement
from pgm.text.errors import Place, Source


@dataclass
class Passage:
    """A statement as it is written, from `start` up to `end`, and what it says in one pass."""

    node: Node
    start: int
    end: int
    statements: list[Statement] = field(default_factory=list)
    passes: dict[int, list["Passage"]] = field(default_factory=dict)
    """If it is a loop, the passages of its body for each value of the counter."""

    @property
    def is_loop(self) -> bool:
        return kind(self.node) == "for"

    def within(self) -> Iterator["Passage"]:
        """Yield this passage, and all those of all its passes."""
        yield self
        for body in self.passes.values():
            for passage in body:
                yield from passage.within()


def outlines(sources: Sequence[Source]) -> list[list[Passage]]:
    """Read texts that share their parameters, and return the outermost passages of each."""
    trees = [parsed_model(source, with_extents=True) for source in sources]
    pairs = list(zip(sources, trees, strict=True))
    parameters = Parameters([let for pair in pairs for let in lets_in(*pair)], {})
    return [_Tracer(source, parameters).outline(tree) for source, tree in pairs]


def statement_at(place: Place) -> tuple[int, int] | None:
    """Return the start and the end of the table at a place, unless it stands for several tables."""
    text = place.source.text
    for start, end, is_single in _tables_in(place.source):
        if start <= place.offset < end and is_single:
            return start, end_of_code(text, start, end)
    return None


@lru_cache(maxsize=2)  # A table and the entries that correct it are in two texts.
def _tables_in(source: Source) -> list[tuple[int, int, bool]]:
    nodes = parts(parsed_model(source, with_extents=True))
    return [
        (*extent(node), ".." not in source.text[slice(*extent(parts(node)[0]))])
        for node in nodes
        if kind(node) == "conditional"
    ]


def _taken_apart(statements: list[Statement]) -> list[Statement]:
    """Split each constraint at its outermost "and", as the builder does, so that a part can go."""
    formulas = [each.formula for each in statements if isinstance(each, Constraint)]
    return [Constraint(part) for formula in formulas for part in conjuncts(formula)] or statements


class _Tracer(StatementReader):
    """A reader that notes the passage from which each statement comes."""

    def __init__(self, source: Source, parameters: Parameters) -> None:
        super().__init__(source, parameters)
        self._enclosing: list[Passage] = []
        self._ends: dict[int, int] = {}  # where each statement ends, by where it starts

    def outline(self, tree: Node) -> list[Passage]:
        self._enclosing = [whole := Passage(tree, 0, len(self.source.text))]
        for _ in self.block(parts(tree)):
            pass
        return whole.passes[0]

    def block(self, statements: Sequence[Node]) -> Iterator[Statement]:
        body = self._enclosing[-1].passes[next(reversed(self.counters.values()), 0)] = []
        for node in statements:
            start, end = extent(node)
            if start not in self._ends:
                self._ends[start] = end_of_code(self.source.text, start, end)
            body.append(passage := Passage(node, start, self._ends[start]))
            self._enclosing.append(passage)
            said = list(super().block([node]))
            self._enclosing.pop()
            passage.statements = [] if passage.is_loop else _taken_apart(said)
            yield from said
        body.sort(key=lambda passage: passage.start)  # A loop's parameters are read first.
