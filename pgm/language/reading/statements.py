"""Read the text of a .bn file into statements, alone or together with other texts."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from lark import Token, Tree, UnexpectedCharacters, UnexpectedToken

from pgm.language.formula import free_variables
from pgm.language.names import quote
from pgm.language.reading.parameters import Consulted, Let, Parameters
from pgm.language.reading.parse import model_parser, parse_tree
from pgm.language.reading.reader import StatementReader
from pgm.language.reading.trees import Node, kind, parts
from pgm.language.reading.typeset import as_typed
from pgm.language.syntax import Constraint, Declaration, Fault, Formula, Parameter, Statement
from pgm.text.errors import Source, gathering_warnings, warn

if TYPE_CHECKING:
    from pgm.language.reading.recovery.losses import Losses


class ModelText:
    """A parsed text, which can be read again when a parameter changes.

    A syntax error is raised at once, unless the parser `resumes` after each. Then they are among
    the statements, as faults, and the `losses` say what could not be parsed.
    """

    def __init__(self, source: Source, *, resumes: bool = False) -> None:
        self.source = source
        self.losses: Losses | None = None
        if resumes:
            self.tree, self.losses = _parsed_past_faults(source)
        else:
            self.tree = parsed_model(source)
        self.lets = lets_in(source, self.tree)
        self.has_open_loop = has_open_loop(self.tree)
        self._last_read: dict[bool, tuple[Consulted, int | None, list[Statement]]] = {}

    def read(self, parameters: Parameters, horizon: int | None = None) -> list[Statement]:
        """Return the statements, which are those of last time unless a parameter has changed.

        Open loops are read through the step `horizon`, or for one pass if that is None.
        """
        horizon = horizon if self.has_open_loop else None
        last = self._last_read.get(horizon is None)
        if last is None or last[1] != horizon or not parameters.agree_with(last[0]):
            parameters.consulted = {}
            statements = self._statements(StatementReader(self.source, parameters, horizon))
            last = self._last_read[horizon is None] = {**parameters.consulted}, horizon, statements
        return last[2]

    def _statements(self, reader: StatementReader) -> list[Statement]:
        if ".." in self.source.text:
            from pgm.language.reading.forecast import require_within_limits

            require_within_limits(self.tree, reader)
        statements = list(reader.block(parts(self.tree)))
        # Loops with nothing in them say nothing.
        loops = [loop for loop in reader.loops_in(self.tree) if statements or loop.label]
        lost = self.losses.statements() if self.losses else []
        return [*statements, *loops, *reader.recurring, *lost]

    def read_alone(self, let: Mapping[str, object]) -> list[Statement]:
        """Read it as a whole model. `let` gives other values to some of its parameters."""
        parameters = Parameters(self.lets, let)
        statements = self.read(parameters, horizon_of([self], parameters))
        # A use may lie in a statement that has a fault, or in a definition that was overridden.
        if self.lets and not let and not any(isinstance(each, Fault) for each in statements):
            for each in statements:
                if isinstance(each, Parameter) and each.name.text not in parameters.used:
                    warn(f"the parameter {quote(each.name.text)} is never used.", each.name.place)
        return statements


def read_statements(source: Source) -> list[Statement]:
    """Read a whole model."""
    return ModelText(source).read_alone({})


def read_together(
    texts: Sequence[ModelText], let: Mapping[str, object] | None = None
) -> list[list[Statement]]:
    """Read texts that share their parameters. A later text's `let` overrides an earlier one's."""
    parameters = Parameters([each for text in texts for each in text.lets], let or {})
    horizon = horizon_of(texts, parameters)
    return [text.read(parameters, horizon) for text in texts]


def horizon_of(texts: Sequence[ModelText], parameters: Parameters) -> int | None:
    """Return the step through which the texts' open loops must be read, if they have any."""
    if not any(text.has_open_loop for text in texts):
        return None
    from pgm.language.reading.open_loops import horizon_for

    statements = [s for text in texts if not text.has_open_loop for s in text.read(parameters)]
    with gathering_warnings():  # They will come again.
        statements += [s for text in texts if text.has_open_loop for s in text.read(parameters)]
    return horizon_for(statements)


def has_open_loop(block: Node) -> bool:
    """Return whether a model's tree has a loop with no end, at any depth."""
    blocks = [block]
    for each in blocks:
        for loop in (parts(statement) for statement in parts(each) if kind(statement) == "for"):
            if kind(loop[2]) == "endless":
                return True
            blocks.append(loop[3])
    return False


def formula_model(formulas: Sequence[Formula], *, hold: bool) -> list[Statement]:
    """Return a model with a fair coin for each variable of the formulas.

    With `hold`, the formulas are also constraints, so they must be true.
    """
    names = {word.text: word for formula in formulas for word in free_variables(formula)}
    coins = [Declaration(name, None) for name in names.values()]
    constraints = [Constraint(formula) for formula in formulas] if hold else []
    return [*coins, *constraints]


def lets_in(source: Source, tree: Node) -> list[Let]:
    """Return the definitions of parameters that stand outside all loops."""
    return [Let(source, *parts(each)) for each in parts(tree) if kind(each) == "let"]


def extent(node: Node) -> tuple[int, int]:
    """Return where a node begins and ends, in a tree that was parsed with its extents."""
    where = node if isinstance(node, Token) else node.meta
    return where.start_pos or 0, where.end_pos or 0


def parsed_model(source: Source, *, with_extents: bool = False) -> Node:
    """Return a model's tree, or raise its first syntax error."""
    tree = parse_tree(source, "model", with_extents=with_extents)
    return _with_lets_apart(tree, with_extents=with_extents)


def _parsed_past_faults(source: Source) -> "tuple[Node, Losses | None]":
    """Return the tree of those statements that can be parsed, and the losses if there are any."""
    text = as_typed(source.text)
    parser = model_parser(text)
    try:
        return _with_lets_apart(parser.parse(text, "model")), None
    except (UnexpectedCharacters, UnexpectedToken) as failure:
        from pgm.language.reading.recovery.resuming import resumed

        tree, losses = resumed(failure, parser, source, text)
        return _with_lets_apart(tree), losses


def _with_lets_apart(tree: Node, *, with_extents: bool = False) -> Node:
    """Make each parameter a statement of its own, and return the tree.

    After a table, `p = 0.1` could begin a row, as in `Die = 1: 0.5`. So the parser leaves it among
    the table's cells, and only now is it known that no colon follows.
    """
    blocks = [tree]
    for block in blocks:
        statements: list[Node] = []
        for statement in parts(block):
            last = parts(statement)[-1]
            statements.append(statement)
            if kind(last) == "model":
                blocks.append(last)
            elif kind(last) == "rows" and _is_let((cells := parts(parts(last)[-1]))[-1]):
                statements += _take_lets(cells)
                if with_extents and isinstance(statement, Tree):
                    statement.meta.end_pos = extent(cells[-1])[1]
        parts(block)[:] = statements
    return tree


def _is_let(cell: Node) -> bool:
    if kind(cell) != "condition":
        return False
    name, comparator, *values = parts(cell)
    return kind(name) == "name" and parts(comparator) == ["="] and len(values) == 1


def _take_lets(cells: list[Node]) -> list[Node]:
    """Remove the definitions from the end of a table's cells, and return them as statements."""
    lets: list[Node] = []
    while len(cells) > 1 and _is_let(cells[-1]):
        cell = cells.pop()
        assert isinstance(cell, Tree)
        lets.append(Tree("let", cell.children[::2], cell.meta))
    return lets[::-1]
