"""Walk a model's parse tree, and say what each name in it stands for.

Loops are not unrolled: each is looked at in its first pass. So this is quick even where reading is
not, and it goes on past any fault.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple, TypeAlias

from lark import Token, Tree

from pgm.language.names import family_of, unquoted
from pgm.language.reading.reader import StatementReader
from pgm.language.reading.terms import MAX_NESTING
from pgm.language.reading.trees import (
    Node,
    first_token,
    is_plain_name,
    kind,
    outermost,
    parts,
    ungrouped,
)
from pgm.text.errors import Error

Kind: TypeAlias = Literal["variable", "state", "parameter", "table", "counter"]


class Symbol(NamedTuple):
    """Something that has a name. A whole family, such as X[1], X[2], …, is one variable here."""

    kind: Kind
    name: str
    scope: int | None = None
    """Where the `var` or the loop stands that it belongs to, unless it belongs to the model."""


class Occurrence(NamedTuple):
    """A symbol's name where it is written, from `start` up to `end`, without any index."""

    start: int
    end: int
    symbol: Symbol
    member: str
    """Its name with the index, as that is in the first pass of any loops."""
    introduces: int = 0
    """How surely it defines the symbol: 2 in a `var` or a `let`, 1 in its table, 0 in a use."""


class Walker:
    """A walk through statements, with a method for each kind, named after its rule.

    `states` has the states that each variable or family declares, by name. `tables` has the heading
    of the first use of each shared table.
    """

    def __init__(
        self,
        reader: StatementReader,
        states: Mapping[str, Mapping[str, Symbol]],
        tables: Mapping[str, "Node | None"],
        variables: set[str],
        parameters: set[str],
    ) -> None:
        self.reader, self.states, self.tables = reader, states, tables
        self.variables, self.parameters = variables, parameters
        self.found: list[Occurrence] = []
        self._bound: dict[str, Symbol] = {}  # the counters and parameters of the enclosing loops
        self._bare_states = {name: own[name] for own in states.values() for name in own}

    def block(self, statements: Iterable[Node]) -> None:
        for statement in statements:
            getattr(self, f"_{kind(statement)}")(*parts(statement))

    # Statements

    def _for(self, counter: Node, first: Node, last: Node, body: Node) -> None:
        self._formula(first)
        self._formula(last)
        outer, counters, scope = self._bound, self.reader.counters, first_token(counter).start_pos
        if len(counters) >= MAX_NESTING or counter in counters:
            return
        lets = (base_of(parts(each)[0]) for each in parts(body) if kind(each) == "let")
        self._bound = outer | {name: Symbol("parameter", name, scope) for name in lets}
        self._bound[str(counter)] = symbol = Symbol("counter", str(counter), scope)
        self._note(counter, symbol, introduces=2)
        value = 1
        with suppress(Error, RecursionError):
            value = self.reader.index(first)
        self.reader.counters = counters | {str(counter): value}
        self.block(parts(body))
        self._bound, self.reader.counters = outer, counters

    def _let(self, name: Node, expression: Node) -> None:
        symbol = self._bound.get(base_of(name), Symbol("parameter", base_of(name)))
        self._note(name, symbol, introduces=2)
        self._formula(expression)

    def _var(self, *nodes: Node) -> None:
        own = self.states.get(base_of(nodes[0]), {})
        for node in nodes:
            if kind(node) == "name":
                self._variable(node, introduces=2)
                continue
            for member in parts(node):
                if kind(node) == "states" and kind(member) == "name" and base_of(member) in own:
                    self._note(member, own[base_of(member)], introduces=2)
                else:
                    self._formula(member)

    def _conditional(self, outcome: Node, parents: Node, body: Node) -> None:
        for event in (outcome, *parts(parents)):
            if kind(event) != "name":
                self._formula(event)
            elif base_of(event) in self._bare_states and base_of(event) not in self.variables:
                self._note(event, self._bare_states[base_of(event)])
            else:
                self._variable(event, introduces=int(event is outcome))
        self._body(body, subject_in(outcome), parts(parents))

    def _factor(self, scope: Node, body: Node) -> None:
        self._variables(scope)
        self._body(body, None, parts(scope))

    def _utility(self, name: Node, attributes: Node, body: Node) -> None:
        self._variable(name, introduces=1)
        self._factor(attributes, body)

    def _table(self, name: Node, body: Node) -> None:
        self._note(name, Symbol("table", str(name)), introduces=2)
        use = self.tables.get(str(name))
        child = subject_in(parts(use)[0]) if use and kind(use) == "conditional" else None
        self._body(body, child, parts(parts(use)[-2]) if use else None)

    def _define(self, name: Node, formula: Node) -> None:
        self._variable(name, introduces=1)
        self._formula(formula)

    def _constraint(self, formula: Node) -> None:
        self._formula(formula)

    def _decision(self, names: Node, known: Node) -> None:
        for name in parts(names):
            self._variable(name, introduces=1)
        self._variables(known)

    def _style(self, *nodes: Node) -> None:
        for name in (name for target in nodes[1:-1] for name in outermost(target, "name")):
            if is_plain_name(name) and (counter := self._bound.get(str(parts(name)[0]))):
                self._note(name, counter)
            else:
                self._variable(name)
        self._formula(nodes[-1])

    def _variables(self, *nodes: Node) -> None:
        for name in (name for node in nodes for name in outermost(node, "name")):
            self._variable(name)

    _arcs = _role = _layout = _variables

    # Rows and formulas

    def _body(self, body: Node, child: str | None, given: Sequence[Node] | None) -> None:
        """Walk what follows a table's heading. Nothing is `given` to a table that has no use."""
        if kind(body) != "rows":
            self._formula(body, child)
            return
        names = [node for node in given or () if kind(node) == "name"]
        try:
            parents = [word.text for word in self.reader.all_names(names)]
            rows = self.reader.parted(body, None if given is None else parents)
        except (Error, RecursionError):
            self._formula(body, child)
            return
        owners = [family_of(parent)[0] for parent in parents] or [child or ""]
        for labels, cells in rows:
            are_states = all(kind(ungrouped(label)) not in _TESTS for label in labels)
            for at, label in enumerate(map(ungrouped, labels)):
                if are_states and kind(label) == "name":
                    self._state(label, owners[min(at, len(owners) - 1)])
                else:
                    self._formula(label)
            for cell in cells:
                self._formula(cell, child)

    def _formula(self, formula: Node, child: str | None = None) -> None:
        """Walk a formula, arithmetic or a row's value, in which {a: 1} names a state of `child`."""
        waiting = [formula]
        for node in waiting:
            if not isinstance(node, Tree):
                continue
            if node.data == "name":
                self._operand(node)
            elif node.data == "entry" and kind(parts(node)[0]) == "name":
                self._state(parts(node)[0], child or "")
                waiting += parts(node)[1:]
            elif node.data in ("compare", "condition", "in"):
                waiting += self._without_states(node)
            else:
                waiting += node.children

    def _without_states(self, test: Node) -> Iterator[Node]:
        """Note the states in Sky = clear or Sky in {clear, grey}, and yield the other parts."""
        sides = list(map(ungrouped, parts(test)))
        names = [side for side in sides if kind(side) == "name"]
        subject = next((name for name in names if base_of(name) in self.variables), None)
        own = self.states.get(base_of(subject), {}) if subject else {}
        for side in sides:
            is_list = kind(side) in ("states", "list")
            for member in outermost(side, "name") if is_list else [side]:
                if member is not subject and kind(member) == "name" and base_of(member) in own:
                    self._note(member, own[base_of(member)])
                else:
                    yield member

    def _operand(self, name: Node) -> None:
        text, is_quoted = base_of(name), first_token(name).type == "STRING"
        if text in self._bound and not is_quoted:
            self._note(name, self._bound[text])
        elif text in self.parameters and not is_quoted:
            self._note(name, Symbol("parameter", text))
        elif text in self.variables:
            self._variable(name)
        elif text in self.tables:
            self._note(name, Symbol("table", text))
        else:
            self._note(name, self._bare_states.get(text))

    # Names

    def _state(self, name: Node, variable: str) -> None:
        self._note(name, self.states.get(variable, {}).get(base_of(name)))

    def _variable(self, name: Node, introduces: int = 0) -> None:
        self._note(name, Symbol("variable", base_of(name)), introduces)

    def _note(self, name: Node, symbol: Symbol | None, introduces: int = 0) -> None:
        """Note an occurrence of the symbol, if there is one, and then those in the name's index."""
        token, member = first_token(name), base_of(name)
        subscripts = [] if isinstance(name, Token) else parts(name)[1:]
        if subscripts:
            firsts = (parts(each)[0] if kind(each) == "range" else each for each in subscripts)
            with suppress(Error, RecursionError):
                member = f"{member}[{','.join(str(self.reader.index(each)) for each in firsts)}]"
        if symbol and token.start_pos != token.end_pos:
            start, end = token.start_pos or 0, token.end_pos or 0
            self.found.append(Occurrence(start, end, symbol, member, introduces))
        for each in (each for subscript in subscripts for each in _all_names(subscript)):
            number = self._bound.get(text := base_of(each))
            if number is None and text in self.parameters:
                number = Symbol("parameter", text)
            self._note(first_token(each), number)


_TESTS = ("condition", "compare", "in", "not")
"""The kinds of label which show that a row names its parents."""


def _all_names(node: Node) -> Iterable[Node]:
    return node.find_data("name") if isinstance(node, Tree) else ()


def base_of(name: Node) -> str:
    """Return a name without its quotes and its index."""
    return unquoted(str(first_token(name)))


def subject_in(event: Node) -> str:
    """Return the first name in an event such as Wet, not Wet or Sky=clear."""
    return base_of(next(outermost(event, "name"), event))
