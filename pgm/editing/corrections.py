"""Put entries such as P(Wet=T | Rains=T) = 0.8 into a table that was given whole."""

import re
from collections.abc import Sequence

import numpy as np

from pgm.editing.events import Events
from pgm.editing.wording.passages import wording_at
from pgm.editing.wording.texts import COUNT, end_of_code, end_of_rows
from pgm.formats import bn
from pgm.language.names import Domain, quote, quote_state
from pgm.language.reading.statements import read_statements
from pgm.language.syntax import (
    Computed,
    Conditional,
    Definition,
    Entry,
    Row,
    Statement,
    Whole,
    Word,
)
from pgm.networks.building.cases import Cases
from pgm.networks.network import Network
from pgm.text.edits import Edit, applied
from pgm.text.errors import Error, Place, Source, listing

Case = tuple[int, ...]
"""A state of each parent."""


def corrected(
    table: Statement,
    entries: Sequence[Entry],
    events: Events,
    network: Network,
    *,
    has_text: bool,
) -> tuple[str, bool]:
    """Return the table with new values in the entries' rows, and whether it keeps its wording.

    The `network` has the table as it was. If it `has_text` in which each of those rows is written
    by itself, all else stays as it is there. Otherwise the table is written out in numbers.
    """
    assert isinstance(table, Conditional | Definition)
    child = network.variables.numbers[table.child.text]
    _require_rows(table, network.heading(child), entries[0].outcome.place)
    by_case: dict[Case, list[Entry]] = {}
    for entry in entries:
        by_case.setdefault(_case(entry, events, network, child), []).append(entry)
    if has_text and (text := _in_place(table, by_case, events, network)):
        return text, True
    [written_out] = read_statements(Source(bn.statement(network, network.positions[child])))
    text = _in_place(written_out, by_case, events, network)
    assert text is not None
    return text, False


def _require_rows(table: Conditional | Definition, heading: str, place: Place | None) -> None:
    afresh = f"To give it entry by entry, begin with `{heading} = ?`."
    if isinstance(table, Conditional) and isinstance(table.body, Word):
        name = quote(table.body.text)
        message = (
            f"{heading} is the shared table {name}. For all its uses, give table {name} again."
        )
        raise Error(f"{message} {afresh}", place)
    if not (isinstance(table, Conditional) and isinstance(table.body, list | Whole)):
        raise Error(f"{heading} is given by a rule, so it has no row to change. {afresh}", place)


def _case(entry: Entry, events: Events, network: Network, child: int) -> Case:
    """Return the one row of the table that an entry is about."""
    variables, parents = network.variables, network.parents(child)
    given = dict(events.of(entry).case)
    names = [variables.names[parent] for parent in parents]
    is_one_value = len(entry.rows) == 1 and not isinstance(entry.rows[0].value, Computed)
    if is_one_value and given.keys() == set(names):
        case = [_only(given[variables.names[p]], variables.domains[p]) for p in parents]
        if None not in case:
            return tuple(state for state in case if state is not None)
    needed = f"one state of {listing(list(map(quote, names)))}" if names else "nothing"
    raise Error(
        f"{network.heading(child)} is a whole table, and an entry can change one row of it. Name "
        f"{needed} after the bar, or begin afresh with `P({variables.shown(child)}) = ?`.",
        entry.outcome.place,
    )


def _only(states: frozenset[object], domain: Domain) -> int | None:
    """Return the number of the state if there is just one, and the variable has it."""
    return domain.numbers.get(str(next(iter(states)))) if len(states) == 1 else None


def _in_place(
    table: Statement, by_case: dict[Case, list[Entry]], events: Events, network: Network
) -> str | None:
    """Return the table's own text with the rows changed, or None if it has no room for them."""
    if not isinstance(table, Conditional) or not isinstance(table.body, list):
        return None
    rows, place, variables = table.body, table.child.place, network.variables
    if place is None or (wording := wording_at(place)) is None or wording.varies:
        return None
    child, text = variables.numbers[table.child.text], place.source.text
    parents = network.parents(child)
    if (parents and not rows[0].places) or len(parents) != len(table.parents):
        return None
    layout = Cases(variables, parents, "", lambda _: None).layout(rows, None)
    starts = [*(_offset(row.place) for row in rows), wording.end]
    edits = []
    for case, entries in by_case.items():
        row = rows[number := int(layout[case])]
        value = _value(entries, events, variables.domains[child], row)
        if np.count_nonzero(layout == number) == 1:
            start = _value_start(row, text)
            end = end_of_code(text, start, starts[number + 1])
            count = COUNT.match(text, end)  # The new number does not come from the data.
            edits.append(Edit(start, count.end() if count else end, value))
        elif row.labels is None:
            states = (variables.domains[p].names[s] for p, s in zip(parents, case, strict=True))
            gap = re.search(r"\s*\Z", text[wording.start : starts[number]])
            line = f"{', '.join(map(quote_state, states))}: {value}{gap[0] if gap else ' '}"
            edits.append(Edit(starts[number], starts[number], line))
        else:
            return None
    end = end_of_rows(text, wording.start, wording.end)
    if wording.is_alone:
        return applied(text, sorted(edits), wording.start, end)
    gap = re.findall(r"\s*\Z", text[wording.start : wording.body])[0]
    return f"{network.heading(child)} ={gap}{applied(text, sorted(edits), wording.body, end)}"


def _offset(place: Place | None) -> int:
    assert place is not None
    return place.offset


def _value_start(row: Row, text: str) -> int:
    """Return where a row's value begins: at any brackets or signs before its first word."""
    start = _offset(row.places[-1] if row.places else row.place)
    return start - len(re.findall(r"[\[({][\[({\s]*\Z|\Z", text[max(start - 200, 0) : start])[0])


def _value(entries: Sequence[Entry], events: Events, domain: Domain, old: Row) -> str:
    """Return the value of a row that these entries give. One state may take the remainder."""
    child, place = quote(events.of(entries[0]).child), entries[-1].outcome.place
    given: dict[int, str] = {}
    for entry in entries:
        states = events.of(entry).states
        if states == frozenset(domain.names) and len(entries) == 1:
            return _as_typed(entry)
        if (state := _only(states, domain)) is None:
            raise Error(f"an entry is for one state of {child}. {domain.described}.", place)
        if state in given:
            raise Error("this entry is given twice. Keep one.", place)
        given[state] = _as_typed(entry)
    if len(given) < len(domain) - 1:
        raise Error(
            f"the other states of {child} would have to change too, and nothing says how. Give the "
            f"whole row, as a list, with no state of {child} in the heading.",
            place,
        )
    terms = (text if re.fullmatch(r"[\w.%/]+", text) else f"({text})" for text in given.values())
    remainder = " - ".join(["1", *terms])
    if domain.true is not None and len(given) == 1 and not isinstance(old.value, list):
        return given.get(domain.true, remainder)
    return f"[{', '.join(given.get(state, remainder) for state in range(len(domain)))}]"


def _as_typed(entry: Entry) -> str:
    """Return an entry's value with its parameters, or its numbers if it uses a counter."""
    [row], place = entry.rows, entry.outcome.place
    if place is None or (wording := wording_at(place)) is None or wording.varies:
        return bn.value_text(row.value)
    text = place.source.text[wording.body : wording.end].lstrip()
    is_bare_list = isinstance(row.value, list) and text[0] not in "[(<⟨"
    return f"[{text}]" if is_bare_list else text
