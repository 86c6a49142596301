"""Keep each number with its state, when the states are declared again in another order."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from pgm.editing.changes import subject_of_statement
from pgm.formats.bn import value_text
from pgm.language.formula import show
from pgm.language.names import quote, quote_state
from pgm.language.syntax import (
    Computed,
    Conditional,
    Declaration,
    Entries,
    Levels,
    Named,
    Potential,
    Row,
    SharedTable,
    Statement,
    Value,
    Whole,
    Word,
)
from pgm.networks.building.entries import gathered
from pgm.text.errors import Error

Orders = Mapping[str, Sequence[Word]]
"""The states of some variables, in the order that they had."""


def reordered(old: Sequence[Statement], new: Iterable[Statement]) -> Orders:
    """Return the old states of each variable that is declared again with them in another order."""
    declared = {s.name.text: s.states for s in new if isinstance(s, Declaration) and s.states}
    found = {}
    for statement in old if declared else ():
        if isinstance(statement, Declaration) and statement.states:
            name, states = statement.name.text, statement.states
            before, after = ([w.text for w in words] for words in (states, declared.get(name, ())))
            if before != after and sorted(before) == sorted(after):
                found[name] = states
    return found


def restated(
    old: Sequence[Statement],
    labelled: Iterable[Statement],
    new: Sequence[Statement],
    orders: Orders,
) -> Iterator[tuple[Hashable, str]]:
    """Yield the subject and a new text of each table that gives its numbers by these orders.

    `labelled` is the `old` model with a label on every row. A table that is `new` is passed over.
    """
    shared = {s.name.text: s for s in old if isinstance(s, SharedTable)}
    users: dict[str, str] = {}  # a reordered variable that uses each shared table
    by_order = set()
    for table in (s for s in gathered(old) if isinstance(s, Conditional | Potential)):
        written: Statement = table
        if isinstance(table.body, Word) and (name := table.body.text) in shared:
            written, table = shared[name], table._replace(body=shared[name].body)
            if isinstance(table, Conditional) and table.child.text in orders:
                users[name] = table.child.text
        if _goes_by_order(table, orders):
            by_order.add(subject_of_statement(written))
    by_order -= set(map(subject_of_statement, new))
    for statement in labelled:
        if (subject := subject_of_statement(statement)) in by_order:
            yield subject, _text(statement, orders, users)


def _goes_by_order(statement: Statement, orders: Orders) -> bool:
    """Return whether a table's numbers would move if these variables' states were reordered."""
    match statement:
        case Conditional(child, parents, Whole()):
            return any(word.text in orders for word in (child, *parents))
        case Conditional(child, body=list(rows)) | Potential([child], list(rows)):
            return child.text in orders and _has_lists(rows)
        case Conditional(child, body=Levels()):
            return child.text in orders
        case Conditional(child, body=Entries(entries)):
            return child.text in orders and any(_has_lists(entry.rows) for entry in entries)
        case Potential(scope, Whole()):
            return any(word.text in orders for word in scope)
    return False


def _has_lists(rows: Sequence[Row]) -> bool:
    values = (row.value for row in rows)
    return any(isinstance(v, list) or (isinstance(v, Computed) and v.terms[1:]) for v in values)


def _text(statement: Any, orders: Orders, users: Mapping[str, str]) -> str:
    """Return a table's statement, with each list of numbers written by the states' names."""
    match statement:
        case Conditional(child, parents):
            given = ", ".join(quote(parent.text) for parent in parents)
            heading = f"P({quote(child.text)}{' | ' if given else ''}{given})"
            states = orders.get(child.text)
        case Potential(scope):
            heading = f"factor({', '.join(quote(word.text) for word in scope)})"
            states = orders.get(scope[0].text)
        case _:
            heading = f"table {statement.name.text}"
            states = orders.get(users.get(statement.name.text, ""))
    if isinstance(statement.body, Levels):
        causes = (
            f"{'leak' if cause is None else show(cause)}: {_by_name(value, states, heading)}"
            for cause, value, _ in statement.body.entries
        )
        return f"{heading} = noisy_max({', '.join(causes)})"
    if not isinstance(statement.body, list):
        raise _too_soon(heading)
    rows = (f"{_labels(row)}{_by_name(row.value, states, heading)}" for row in statement.body)
    return f"{heading} ={''.join(rows)}"


def _labels(row: Row) -> str:
    if row.labels is None:
        return "\n  else: "
    states = ("*" if label is None else quote_state(label) for label in row.labels)
    labels = ", ".join([*states, *(f"({show(test)})" for test in row.tests)])
    return f"\n  {labels}: " if labels else " "


def _by_name(value: Value, states: Sequence[Word] | None, heading: str) -> str:
    if isinstance(value, Computed) or (states and isinstance(value, list) and value[len(states) :]):
        raise _too_soon(heading)
    if states and isinstance(value, list) and len(value) == len(states):
        value = Named(tuple(zip(states, value, strict=True)))
    return value_text(value)


def _too_soon(heading: str) -> Error:
    return Error(
        f"{heading} gives its numbers in the old order of the states, and the model is incomplete. "
        "Complete it first, or give that table again on the same line."
    )
