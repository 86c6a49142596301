"""Statements from Python values: arcs, states and tables."""

import numbers
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from pgm.errors import Error
from pgm.structure.names import quote, spell
from pgm.structure.numbers import Written, read_number
from pgm.structure.statements import (
    Conditional,
    Declaration,
    Named,
    Row,
    Statement,
    Value,
    Whole,
    Word,
)


def statements(
    arcs: Any, states: Mapping[str, Iterable[object]], tables: Mapping[str, Any]
) -> Iterator[Statement]:
    parents: dict[str, dict[str, None]] = {}
    if hasattr(arcs, "is_directed"):
        if not arcs.is_directed():
            raise Error("this graph is undirected; a network needs a DiGraph.")
        parents = {str(node): {} for node in arcs}
        arcs = arcs.edges()
    for arc in arcs:
        if isinstance(arc, str) or len(arc) != 2:
            raise Error(f"an arc is a pair (parent, child), not {arc!r}.")
        parent, child = map(str, arc)
        parents.setdefault(parent, {})
        parents.setdefault(child, {})[parent] = None
    domains = {str(name): listed for name, listed in states.items()}
    bodies = {str(name): table for name, table in tables.items()}
    for name in {**parents, **domains, **bodies}:
        if isinstance(domains.get(name), str | set | int):
            raise Error(f"the states of {quote(name)} must be a list of names, in order.")
        listed = [Word(spell(state)) for state in domains[name]] if name in domains else None
        yield Declaration(Word(name), listed)
        above = [Word(parent) for parent in parents.get(name, ())]
        body = _body(bodies[name], name, len(above)) if name in bodies else None
        yield Conditional(Word(name), above, body)


def _body(table: Any, name: str, parents: int) -> list[Row] | Whole:
    if isinstance(table, Mapping) and parents:
        keys = [key if isinstance(key, tuple) else (key,) for key in table]
        rows = zip(keys, table.values(), strict=True)
        return [Row([spell(s) for s in key], _value(row, name), None) for key, row in rows]
    if isinstance(table, Mapping) or not isinstance(table, Iterable) or isinstance(table, str):
        return [Row((), _value(table, name), None)]
    if isinstance(table, np.ndarray) and table.dtype == np.float64:
        return Whole(table.copy(), None)
    cells = np.array(table, object)
    exact = np.array([_number(cell, name) for cell in cells.flat])
    return Whole(exact.reshape(cells.shape), None)


def _value(value: Any, name: str) -> Value:
    if isinstance(value, Mapping):
        return Named(tuple((Word(spell(s)), _number(p, name)) for s, p in value.items()))
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [_number(number, name) for number in value]
    return _number(value, name)


def _number(number: object, name: str) -> Written:
    if isinstance(number, Fraction):
        return number
    if isinstance(number, numbers.Real | Decimal | str) and not isinstance(number, bool):
        written = read_number(str(number), None)
        if abs(written) < np.inf:
            return written
    raise Error(f"the table of {quote(name)} holds {number!r} where a number belongs.")
