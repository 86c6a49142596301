"""What is typed on top of a model: which statements it replaces, and which it must restate."""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from pgm.language.styles import Loop
from pgm.language.syntax import (
    Arc,
    Conditional,
    Declaration,
    Definition,
    Levels,
    Link,
    Named,
    Potential,
    Row,
    Statement,
    Whole,
    Word,
)


class Change(NamedTuple):
    """The statements of one entry, and its first line, by which `undo` names it."""

    statements: Sequence[Statement]
    cause: str


def merged(old: Sequence[Statement], changes: Iterable[Sequence[Statement]]) -> list[Statement]:
    """Put each change's statements in the place of those that they replace, or else at the end."""
    slots = [[statement] for statement in old]
    slots_of: dict[Hashable, list[list[Statement]]] = {}
    for slot in slots:
        slots_of.setdefault(_subject(slot[0]), []).append(slot)
    for change in changes:
        replaced = {subject for subject in map(_subject, change) if subject in slots_of}
        for subject in replaced:
            for slot in slots_of[subject]:
                slot.clear()
        for statement in change:
            subject = _subject(statement)
            if subject in replaced:
                slots_of[subject][0].append(statement)
            else:
                slots.append([statement])
                slots_of.setdefault(subject, []).append(slots[-1])
    return [statement for slot in slots for statement in slot]


def overlap(changes: Sequence[Change]) -> bool:
    """Return whether any of the changes replaces a statement of another."""
    subjects = [
        {_subject(each) for each in change.statements if not isinstance(each, Loop)}
        for change in changes
    ]
    return len(set().union(*subjects)) < sum(map(len, subjects))


def reordered(old: Sequence[Statement], new: Iterable[Statement]) -> dict[str, Sequence[Word]]:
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
    states: dict[str, Sequence[Word]],
) -> list[Statement]:
    """Return the tables that give numbers by the order of these `states`, now by their names.

    `labelled` is the `old` model with a label on every row. A table that is `new` is passed over.
    """
    by_order = {_subject(s) for s in old if _goes_by_order(s, states)} - set(map(_subject, new))
    found: list[Statement] = []
    for statement in (s for s in labelled if _subject(s) in by_order):
        match statement:
            case Conditional(child, body=list(rows)) if child.text in states:
                named = [_by_name(row, states[child.text]) for row in rows]
                found.append(statement._replace(body=named))
            case Conditional(child, body=Levels(entries, place)):
                causes = [
                    (cause, _by_name(Row((), value, at), states[child.text]).value, at)
                    for cause, value, at in entries
                ]
                found.append(statement._replace(body=Levels(causes, place)))
            case _:
                found.append(statement)
    return found


def _goes_by_order(statement: Statement, states: dict[str, Sequence[Word]]) -> bool:
    """Return whether a table's numbers would move if these variables' states were reordered."""
    match statement:
        case Conditional(child, parents, Whole()):
            return any(word.text in states for word in (child, *parents))
        case Conditional(child, body=list(rows)) | Potential([child], list(rows)):
            return child.text in states and any(isinstance(row.value, list) for row in rows)
        case Conditional(child, body=Levels()):
            return child.text in states
        case Potential(scope, Whole()):
            return any(word.text in states for word in scope)
    return False


def _by_name(row: Row, states: Sequence[Word]) -> Row:
    if not isinstance(row.value, list):
        return row
    return row._replace(value=Named(tuple(zip(states, row.value, strict=True))))


def _subject(statement: Statement) -> Hashable:
    """Return what a statement is about. It replaces the earlier ones with the same subject."""
    match statement:
        case Declaration(name, states):
            return "var", name.text, states is None
        case Conditional(child=name) | Definition(child=name):
            return "table", name.text
        case Potential(scope):
            return "factor", frozenset(word.text for word in scope)
        case Arc(parent, child):
            return "arc", parent.text, child.text
        case Link(first, second):
            return "link", frozenset((first.text, second.text))
        case Loop():
            return "loop", statement
    return id(statement)  # A style replaces nothing here, since the builder merges them in order.
