"""Read the body of a table: part its cells into rows, and read each row's labels and value."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from lark import Token, Tree

from pgm.language.arithmetic import leaves
from pgm.language.formula import require_one_reading
from pgm.language.names import did_you_mean, quote
from pgm.language.numbers import Written
from pgm.language.reading.expressions import TESTS, ExpressionReader
from pgm.language.reading.trees import (
    Node,
    first_token,
    is_plain_name,
    is_signed,
    kind,
    last_token,
    outermost,
    parts,
    ungrouped,
)
from pgm.language.syntax import Computed, Formula, Operation, Row, Uniform, Value, Whole, Word
from pgm.text.errors import Error, Place, nearest, plural

ROW_FORM = "A row is the parents' states, a colon and a value, as in T, F: 0.9."
_ONE_NUMBER = "Write a decimal with a point, 0.2, and odds of 1:4 as 1/5."
_TESTS = ("condition", "in", "not")
"""The kinds of cell that name a parent, and so can only be labels."""
_OPERATORS = ("PLUS", "MINUS", "TIMES", "OVER", "POWER")
_NEVER_NUMBERS = ("STAR", "TRUE", "FALSE", "ELSE")


class RowCells(NamedTuple):
    """The cells before one row's colon and after it. A value that stands alone has no labels."""

    labels: Sequence[Node]
    value: Sequence[Node]


class RowReader(ExpressionReader):
    """A reader of the bodies of tables.

    Its methods take the names of a table's `parents`, which are None for a shared table.
    """

    # Parting the cells

    def parted(self, body: Node, parents: Sequence[str] | None) -> list[RowCells]:
        """Part the cells between each two colons into a value and the labels of the next row."""
        runs = [_untupled(parts(run)) for run in parts(body)[:-1]]
        last = parts(parts(body)[-1])
        if not runs:
            return [RowCells((), last)]
        labels: Sequence[Node] = runs[0]
        width = len(parents) if parents is not None else _width(labels)
        first = labels
        rows = []
        for run in runs[1:]:
            value, following = self._part(run, max(width, 1), first, parents or ())
            rows.append(RowCells(labels, value))
            labels = following
        return [*rows, RowCells(labels, last)]

    def _part(
        self, run: list[Node], width: int, first: Sequence[Node], parents: Sequence[str]
    ) -> tuple[Sequence[Node], Sequence[Node]]:
        """Return the value at the start of a run and the labels at its end.

        A row has `width` labels, unless it names its parents or is short. The labels of the table's
        `first` row show how this table is written.
        """
        if any(is_named := list(map(_names_a_parent, run))):
            start = is_named.index(True)
            if start == 0 and (halves := _lower_end_apart(run[0])):
                return [halves[0]], [halves[1], *run[1:]]
            while start > 1 and is_plain_name(run[start - 1]) and _text(run[start - 1]) in parents:
                start -= 1
        elif kind(run[-1]) == "ELSE" or (_is_short(first, width) and _is_short(run[-1:], width)):
            start = len(run) - 1
        else:
            start = max(len(run) - width, 0)
            if start != 1:
                start = self._as_spaced(run, start, first, parents)
            if kind(run[start]) == "arithmetic" and (halves := _last_term_apart(run[start])):
                return [*run[:start], halves[0]], [halves[1], *run[start + 1 :]]
            start = max(start, 1) if len(run) > 1 else start
        if start == 0:
            raise self.fault("the row before this one has no value.", run[0], ROW_FORM)
        return run[:start], run[start:]

    def _as_spaced(
        self, run: list[Node], start: int, first: Sequence[Node], parents: Sequence[str]
    ) -> int:
        """Return where the commas show the labels to begin, which by their count is at `start`.

        Then a row with too many labels, or too few, can be reported as such.
        """
        while start > 1 and self._is_surplus_label(run[start - 1], run[start], parents):
            start -= 1
        if len(first) > 1 and not self._are_joined(first[0], first[1]):
            return start
        later = range(len(run) - 1, start, -1)
        return next((at for at in later if not self._are_joined(run[at - 1], run[at])), start)

    def _are_joined(self, before: Node, after: Node) -> bool:
        """Return whether there is a comma between two cells."""
        return "," in self.between(before, after)

    def _is_surplus_label(self, cell: Node, following: Node, parents: Sequence[str]) -> bool:
        """Return whether a cell is one label too many, since it cannot be a number."""
        if is_plain_name(cell):
            is_number = _text(cell) in parents or self.number_named(_text(cell)) is not None
        else:
            is_number = kind(cell) not in _NEVER_NUMBERS
        return not is_number and self._are_joined(cell, following)

    # Reading them

    def body(self, rows: list[RowCells], parents: Sequence[str] | None) -> list[Row] | Whole:
        """Read a table's rows. A value that stands alone becomes a single row, or a matrix."""
        if not rows[0].labels:
            cells = rows[0].value
            if matrix := _matrix_rows(cells):
                return self._matrix(matrix)
            value = self._value(cells, parents)
            is_for_all = isinstance(value, Uniform | Computed)
            return [Row(None if is_for_all else (), value, self.place(cells[0]), names=parents)]
        if parents is not None and not parents and not _has_else(rows):
            return [self._states_as_rows(rows)]
        found = [self._row(labels, value, parents) for labels, value in rows]
        self._require_alike(rows)
        return found

    def _row(
        self, labels: Sequence[Node], cells: Sequence[Node], parents: Sequence[str] | None
    ) -> Row:
        tokens = [first_token(cell) for cell in (*labels, cells[0])]
        places = [Place(self.source, token.start_pos or 0) for token in tokens]
        states: list[str | None] | None
        tests: Sequence[Formula] = ()
        if all(map(_is_one_word, labels)):  # Nearly every row is so, and is read most quickly.
            states = [token.value for token in tokens[:-1]]
        elif kind(labels[0]) == "ELSE" and len(labels) == 1:
            states = None
        elif any(map(_is_test, labels)):
            for label in filter(is_plain_name, labels):
                require_one_reading(_text(label), self.place(label))
            states, tests = [], [test for label in labels for test in self.tests(label, parents)]
        else:
            states = [None if kind(label) == "STAR" else self._state(label) for label in labels]
        return Row(states, self._value(cells, parents), places[0], places, tests, parents)

    def _state(self, cell: Node) -> str:
        if kind(cell) == "ELSE":
            raise Error(
                "else stands alone before its colon. For any state, write *.", self.place(cell)
            )
        return self.word(ungrouped(cell)).text

    def tests(self, cell: Node, parents: Sequence[str] | None = None) -> list[Formula]:
        """Read a label that names its parent, as do Smart=T, not Smart, -smart and 0 < X < 5."""
        place = self.place(cell)
        if is_signed(cell) and kind(name := parts(cell)[1]) == "name":
            return [self._signed(word, parts(cell)[0], parents) for word in self.names(name)]
        if kind(cell) == "not" and kind(name := parts(cell)[0]) == "name":
            return [Operation("not", (word,), place) for word in self.names(name)]
        if kind(cell) == "condition":
            return [*self.chain(cell)]
        if kind(cell) not in ("name", "group", "compare", "in", "not"):
            mend = "Name the parent in each label of the row, as in A=T, or in none."
            raise self.fault("this row names some of its parents, and not this one.", cell, mend)
        return self.formulas([cell])

    def _signed(self, word: Word, sign: Node, parents: Sequence[str] | None) -> Formula:
        """Return the test for +r or -r, which say that the parent r, or R, is true or false."""
        alike = [name for name in parents or () if name.casefold() == word.text.casefold()]
        word = word._replace(text=alike[0]) if len(alike) == 1 else word
        return word if kind(sign) == "PLUS" else Operation("not", (word,), word.place)

    def _value(self, cells: Sequence[Node], parents: Sequence[str] | None) -> Value:
        if len(cells) > 1:
            self._require_one_statement(cells, parents)
        return self._checked(self.row_value(cells), parents)

    def _checked(self, value: Value, parents: Sequence[str] | None) -> Value:
        """Return the value, once it is known that each name in it is a parent."""
        if isinstance(value, Computed) and parents is not None:
            for leaf in (leaf for term in value.terms for leaf in leaves(term)):
                if isinstance(leaf, Word) and leaf.text not in parents:
                    fault = "is not a number, a parameter or a variable that this table is given"
                    raise self.undefined(leaf, fault, *parents, "uniform")
        return value

    def _require_one_statement(self, cells: Sequence[Node], parents: Sequence[str] | None) -> None:
        """Raise an error at a cell that cannot go on with a list of numbers.

        It is a row that lacks its colon, or a statement that is not one of ours.
        """
        for cell in cells[1:]:
            is_unknown = (
                is_plain_name(cell)
                and self.number_named(_text(cell)) is None
                and parents is not None
                and _text(cell) not in parents
            )
            if is_unknown or kind(cell) in (*_NEVER_NUMBERS, *_TESTS):
                raise self.stray(cell)
        if kind(cells[0]) in _NEVER_NUMBERS:
            raise self.stray(cells[0])

    def stray(self, cell: Node) -> Error:
        """Return the error for a cell that has no place in its table."""
        token = first_token(cell)
        guess = nearest(str(token), [*self.local, *self.parameters])
        mend = did_you_mean(quote(guess), str(token), self.place(cell)) if guess else ROW_FORM
        return self.fault(f"unexpected '{token[:30]}'.", cell, mend)

    def _require_alike(self, rows: list[RowCells]) -> None:
        """Raise an error if one number stands among rows of several that have no brackets.

        By itself it would mean P(true), but here it is more likely a row that lacks a number.
        """
        if (longest := max(len(row.value) for row in rows)) == 1:
            return
        for labels, cells in rows:
            is_list = kind(cells[0]) in ("list", "tuple", "named", "ANGLED", "UNIFORM", "call")
            if len(cells) == 1 and not is_list:
                start, end = first_token(labels[0]).start_pos, last_token(labels[-1]).end_pos
                row = " ".join(self.source.text[start:end].split())
                message = f"the row ({row}) has 1 number, where another has {longest}."
                self._refuse_statement(max(rows, key=lambda other: len(other.value)).labels[-1])
                raise self.fault(message, cells[0], "Give each row a number for each state.")

    def _refuse_statement(self, label: Node) -> None:
        """Raise an error if what was taken for a row is a statement, as is Die: 1, 2, 3."""
        from pgm.language.reading.mends.choose import as_statement

        if as_statement(self.place(label)):
            raise self.stray(label)

    def _states_as_rows(self, rows: list[RowCells]) -> Row:
        """Read P(Sky) = clear: 0.2  grey: 0.8, whose labels are the variable's own states."""
        for labels, cells in rows:
            if len(labels) > 1 or len(cells) > 1 or kind(labels[0]) in (*_TESTS, "STAR"):
                self._refuse_statement(labels[-1])
                message = "this table has no parents, so it has no rows."
                mend = "Write {state: number, …} or a list."
                raise self.fault(message, labels[-1], mend)
        [label], [number] = rows[0]
        if len(rows) == 1 and kind(label) == "NUMBER" and self.between(label, number) == ":":
            raise Error(f"a probability has no colon. {_ONE_NUMBER}", self.place(label))
        states = [self.word(labels[0]) for labels, _ in rows]
        value = self.by_state(states, [cells[0] for _, cells in rows])
        return Row((), self._checked(value, ()), states[0].place)

    def _matrix(self, rows: list[Sequence[Node]]) -> Whole:
        numbers: list[list[Written]] = []
        for cells in rows:
            value = self.row_value(cells)
            row = [value] if not isinstance(value, list | tuple | Uniform) else value
            if not isinstance(row, list):
                raise self.fault(
                    "a matrix holds only numbers.", cells[0], "Label each row instead."
                )
            if numbers and len(row) != len(numbers[0]):
                count = plural(len(row), "number")
                message = (
                    f"this row of the matrix has {count}, and the first has {len(numbers[0])}."
                )
                raise self.fault(message, cells[0])
            numbers.append(row)
        place = self.place(rows[0][0])
        offsets = np.array([self.place(cells[0]).offset - place.offset for cells in rows])
        return Whole(np.array(numbers), place, row_ends=offsets, is_matrix=True)


def names_in(rows: list[RowCells]) -> Iterator[tuple[Node, bool]]:
    """Yield each name that could mean something else in another pass, and whether it is a state."""
    for labels, cells in rows:
        if any(map(_is_test, labels)):
            cells = [*labels, *cells]
        else:
            names = (name for label in labels for name in outermost(label, "name"))
            yield from ((name, True) for name in names if not is_plain_name(name))
        for cell in cells:
            for name in outermost(cell, "name"):
                yield name, kind(cell) == "named" and not is_plain_name(name)


def _text(name: Node) -> str:
    return str(parts(name)[0])


def _is_one_word(cell: Node) -> bool:
    """Return whether the cell is a name or a number, with no quotes, sign or index."""
    if isinstance(cell, Tree) and cell.data == "name" and len(cell.children) == 1:
        cell = cell.children[0]
    return isinstance(cell, Token) and cell.type in ("NAME", "NUMBER")


def _names_a_parent(cell: Node) -> bool:
    """Return whether the cell is a comparison, or any formula in parentheses."""
    if not isinstance(cell, Tree):
        return False
    return kind(ungrouped(cell)) in TESTS if cell.data == "group" else cell.data in _TESTS


def _is_test(label: Node) -> bool:
    return _names_a_parent(label) or (is_signed(label) and kind(parts(label)[1]) == "name")


def _has_else(rows: list[RowCells]) -> bool:
    return any(kind(labels[0]) == "ELSE" for labels, _ in rows)


def _is_short(labels: Sequence[Node], width: int) -> bool:
    """Return whether the labels are one word such as TF, which is short for T, F."""
    if width < 2 or len(labels) != 1 or not is_plain_name(labels[0]):
        return False
    return len(word := _text(labels[0])) == width and not word.strip("TF")


def _width(labels: Sequence[Node]) -> int:
    """Return how many parents a table has, to judge by the labels of one row."""
    letters = len(first_token(labels[0]))
    return letters if _is_short(labels, letters) else len(labels)


def _untupled(run: list[Node]) -> list[Node]:
    """Take the parentheses from around the labels that end a run, as in (T, F): 0.9."""
    return [*run[:-1], *parts(run[-1])] if kind(run[-1]) == "tuple" else run


def _last_term_apart(arithmetic: Node) -> tuple[Node, Node] | None:
    """Split 0.5 -1 into the value 0.5 and the label -1. Return None if it ends in no such term."""
    *rest, sign, last = parts(arithmetic)
    if not rest or kind(sign) not in ("PLUS", "MINUS") or kind(rest[-1]) in _OPERATORS:
        return None
    return Tree("arithmetic", rest) if len(rest) > 1 else rest[0], Tree("arithmetic", [sign, last])


def _lower_end_apart(cell: Node) -> tuple[Node, Node] | None:
    """Split 0.5 -1 < X into the value 0.5 and the label -1 < X, or return None."""
    first, *rest = parts(cell)
    halves = kind(cell) == "condition" and kind(first) == "arithmetic" and _last_term_apart(first)
    return (halves[0], Tree("condition", [halves[1], *rest])) if halves else None


def _matrix_rows(cells: Sequence[Node]) -> list[Sequence[Node]]:
    """Return the cells of each innermost row of a matrix, or no rows if this is not one."""
    rows: list[Sequence[Node]] = []
    waiting, is_nested = [cells], False
    while waiting:
        cells = waiting.pop()
        if len(cells) > 1 and all(kind(cell) in ("list", "tuple") for cell in cells):
            waiting += ([cell] for cell in reversed(cells))
            is_nested = True
        elif len(cells) == 1 and kind(cells[0]) == "list" and _holds_rows(cells[0]):
            waiting += map(parts, reversed(parts(cells[0])))
            is_nested = True
        else:
            rows.append(cells)
    return rows if is_nested else []


def _holds_rows(outer: Node) -> bool:
    """Return whether a list holds lists, or has semicolons between rows of several numbers."""
    if kind(parts(outer)[0]) == "NUMBERS":
        return False
    rows = list(map(parts, parts(outer)))
    if all(kind(cell) == "list" for row in rows for cell in row):
        return True
    return len(rows) > 1 and any(len(row) > 1 for row in rows)
