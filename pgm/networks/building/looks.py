"""Check styles and layouts against a model's variables and arcs, and merge them into its looks."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TypeVar

from pgm.language.names import Variables, did_you_mean, family_of, quote
from pgm.language.reading.terms import MAX_UNROLLED, TOO_MANY_ITEMS
from pgm.language.styles import ArcStyle, Cell, Label, Loop, NodeStyle
from pgm.language.syntax import ArcLook, Look, NodeLook, Statement, Word
from pgm.networks.looks import Looks, counters_of
from pgm.text.edits import Hint
from pgm.text.errors import Error, Mismatch, Place, TooLarge, nearest
from pgm_solvers.ir.factors import AnyFactor

Style = TypeVar("Style", NodeStyle, ArcStyle)

_UNDECLARED = " A style or a layout declares no variable: use var, arcs or a table."


class LooksBuilder:
    """The looks that the statements so far give. Faults in them are passed to `report`.

    If `factors` is None, no arc is checked. If the `new` statements are given, the faults of any
    other are forgiven.
    """

    def __init__(
        self,
        variables: Variables,
        factors: Sequence[AnyFactor] | None,
        report: Callable[[Error], None],
        new: Sequence[Statement] | None,
    ) -> None:
        self.variables, self.factors, self.report = variables, factors, report
        self.new = None if new is None else set(map(id, new))
        self.nodes: dict[str, NodeStyle] = {}
        self.arcs: dict[tuple[str, str], ArcStyle] = {}
        self.families: dict[str, Cell] = {}
        self.loops: list[Loop] = []
        self._placed_by: dict[str, NodeLook] = {}  # what last placed each node, in that order
        self._counters: dict[str, dict[str, int]] = {}  # `counters_of` each family so far
        self._unknown: set[Place | None] = set()  # where names have been reported
        self._expanded = 0  # how many nodes and arcs the bare names of families have stood for

    def build(self, statements: Sequence[Look]) -> Looks:
        self.loops = _loops([each for each in statements if isinstance(each, Loop)])
        for statement in statements:
            if isinstance(statement, NodeLook):
                self._node(statement)
            elif isinstance(statement, ArcLook):
                self._arc(statement)
        self._check_places()
        nodes = {name: style for name, style in self.nodes.items() if style != NodeStyle()}
        arcs = {ends: style for ends, style in self.arcs.items() if style != ArcStyle()}
        return Looks(nodes, arcs, self.families, tuple(self.loops))

    def _is_new(self, statement: Look) -> bool:
        return self.new is None or id(statement) in self.new

    # Names

    def _named(self, word: Word, statement: Look) -> Sequence[str]:
        """Return the variable, or the family's members, with this name, or else report a fault."""
        if word.text in self.variables.numbers:
            return [word.text]
        if members := self.variables.families.get(word.text):
            self._count(len(members), word)
            return list(members)
        # A suggestion takes time, so a name in a loop or a range gets one only once.
        if self._is_new(statement) and word.place not in self._unknown:
            self._unknown.add(word.place)
            self._report_unknown(word)
        return []

    def _report_unknown(self, word: Word) -> None:
        if any(loop.counter == word.text for loop in self.loops):
            message = f"no variable named {word.text}. To label its plate, style it in its loop."
            self.report(Mismatch(message, word.place))
            return
        bare_names = [family_of(name)[0] for name in self.variables.names]
        if "[" not in word.text and (guess := nearest(word.text, bare_names)):
            mend = did_you_mean(quote(guess), word.text, word.place)
            message = Hint(f"no variable named {quote(word.text)}. {mend}", mend)
            self.report(Mismatch(message, word.place))
            return
        try:
            self.variables.find(word.text, word.place, _UNDECLARED)
        except Mismatch as error:
            self.report(error)

    def _count(self, items: int, word: Word) -> None:
        self._expanded += items
        if self._expanded > MAX_UNROLLED:
            raise TooLarge(TOO_MANY_ITEMS, word.place)

    def _counted(self, label: Label | None, word: Word, member: str) -> Label | None:
        """Give a label the counters of a member, if the word is the bare name of its family."""
        if label is None or word.text == member:
            return label
        if word.text not in self._counters:
            self._counters[word.text] = counters_of(word.text, self.loops)
        _, indices = family_of(member)
        positions = self._counters[word.text].items()
        values = {counter: indices[at] for counter, at in positions if at < len(indices)}
        return label._replace(counters=tuple((dict(label.counters) | values).items()))

    # Nodes

    def _node(self, statement: NodeLook) -> None:
        word, style = statement
        if not (members := self._named(word, statement)):
            return
        if style.at is not None:
            self._placed_by.pop(word.text, None)
            self._placed_by[word.text] = statement
            if word.text not in self.variables.numbers:
                self.families[word.text] = style.at
                style = style._replace(at=None)
        for member in members:
            own = style
            if member != word.text:
                label, note = (self._counted(x, word, member) for x in (style.label, style.note))
                own = style._replace(label=label, note=note)
            self.nodes[member] = _overridden(self.nodes.get(member), own)

    def _check_places(self) -> None:
        """Report two nodes that end up in one place, and so allow them to swap places on the way.

        A family may share a place with a member of one, since no picture shows both.
        """
        holders: dict[tuple[str, Cell | None], str] = {}
        for name, statement in self._placed_by.items():
            cell = statement.style.at
            pictures = ["plates"] if name in self.families else ["unrolled"]
            if name not in self.families and not family_of(name)[1]:
                pictures.append("plates")
            for other in {holders[p, cell]: None for p in pictures if (p, cell) in holders}:
                if self._is_new(statement):
                    where = "({:g}, {:g})".format(*cell or ())
                    message = f"{quote(other)} and {quote(name)} are both at {where}. Move one."
                    self.report(Error(message, statement.name.place))
                elif self.families.pop(other, None) is None and other in self.nodes:
                    self.nodes[other] = self.nodes[other]._replace(at=None)
            holders |= {(picture, cell): name for picture in pictures}

    # Arcs

    @cached_property
    def _parents(self) -> dict[str, set[str]]:
        names = self.variables.names
        tables = (factor.scope for factor in self.factors or () if factor.child is not None)
        return {names[scope[-1]]: {names[v] for v in scope[:-1]} for scope in tables}

    @cached_property
    def _scopes(self) -> dict[str, list[set[str]]]:
        """The variables of each undirected factor, listed under each of them."""
        names = self.variables.names
        scopes: dict[str, list[set[str]]] = {}
        for factor in self.factors or ():
            if factor.child is None:
                scope = {names[variable] for variable in factor.scope if variable < len(names)}
                for name in scope:
                    scopes.setdefault(name, []).append(scope)
        return scopes

    def _is_arc(self, tail: str, head: str) -> bool:
        return tail in self._parents.get(head, ())

    def _joined(
        self, tails: set[str], heads: set[str], *, directed: bool
    ) -> Iterator[tuple[str, str]]:
        """Yield each pair of a tail and a head that an arc or a factor joins."""
        for head in self._in_order(heads):
            found = tails & self._parents.get(head, set())
            for scope in self._scopes.get(head, ()):
                found |= tails & scope
            yield from ((tail, head) for tail in self._in_order(found - {head}))
        for tail in () if directed else self._in_order(tails):
            found = heads & self._parents.get(tail, set())
            yield from ((tail, head) for head in self._in_order(found))

    def _in_order(self, names: set[str]) -> list[str]:
        return sorted(names, key=self.variables.numbers.__getitem__)

    def _arc(self, look: ArcLook) -> None:
        tails, heads = (set(self._named(end, look)) for end in (look.tail, look.head))
        pairs = list(self._joined(tails, heads, directed=look.directed))
        if tails and heads and not pairs and self.factors is not None and self._is_new(look):
            is_reversed = any(self._joined(heads, tails, directed=True))
            self.report(_no_arc(look, is_reversed=is_reversed))
        for tail, head in pairs:
            label = self._counted(self._counted(look.style.label, look.tail, tail), look.head, head)
            style = look.style._replace(label=label)
            # An arc is kept under its own direction, and a link under the one first written.
            if self._is_arc(head, tail):
                is_backwards = not look.directed
            else:
                is_backwards = (head, tail) in self.arcs and not self._is_arc(tail, head)
            if is_backwards:
                tail, head, style = head, tail, style.reversed()
            self.arcs[tail, head] = _overridden(self.arcs.get((tail, head)), style)


def _no_arc(look: ArcLook, *, is_reversed: bool) -> Mismatch:
    tail, head = quote(look.tail.text), quote(look.head.text)
    mend = "A style adds no arc: give it with arcs, or in a table."
    if is_reversed:
        mend = f"It runs the other way: write {head} -> {tail}."
    return Mismatch(f"there is no arc from {tail} to {head}. {mend}", look.tail.place)


def _overridden(old: Style | None, new: Style) -> Style:
    """Return the old style with each property that the new one gives."""
    if old is None:
        return new
    given = {name: value for name, value in new._asdict().items() if value is not None}
    return old._replace(**given)


def _loops(statements: Sequence[Loop]) -> list[Loop]:
    """Return the loops, in which a later label for a plate has replaced an earlier one.

    A loop that indexes nothing, and is there only for its label, stands for all with its counter.
    """
    loops: list[Loop] = []
    general: dict[str, Label] = {}
    for counter, indices, label in statements:
        for at, earlier in enumerate(loops if label else ()):
            if earlier.counter == counter and (not indices or set(indices) & set(earlier.indices)):
                loops[at] = earlier._replace(label=label)
        if label and not indices:
            general[counter] = label
        loops.append(Loop(counter, indices, label or general.get(counter)))
    return loops
