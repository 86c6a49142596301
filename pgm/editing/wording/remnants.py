"""Write what is left of a statement with a list of names, once some of the names are gone."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from pgm.editing.wording.passages import Passage
from pgm.language.formula import show, subject_of
from pgm.language.names import family_of, quote
from pgm.language.reading.statements import extent
from pgm.language.reading.trees import Node, kind, outermost, parts
from pgm.language.syntax import Arc, ArcLook, Bidirected, Constraint, Entry, Statement, Word
from pgm.text.edits import Edit, applied
from pgm.text.runs import runs_of


def remnant(text: str, passage: Passage, kept: Sequence[Statement]) -> list[str]:
    """Return statements that say only the `kept` ones among those of the passage."""
    node, nodes = passage.node, parts(passage.node)

    def with_names(first: Node, last: Node, names: str) -> str:
        edit = Edit(extent(first)[0], extent(last)[1], names)
        return applied(text, [edit], passage.start, passage.end)

    match kind(node):
        case "arcs":
            return [f"arcs {', '.join(map(_arrow, kept))}"]
        case "constraint":
            return [f"constraint {show(s.formula)}" for s in kept if isinstance(s, Constraint)]
        case "layout":
            return [applied(text, _emptied(passage, kept), passage.start, passage.end)]
        case "style" if isinstance(kept[0], ArcLook):
            return [with_names(nodes[1], nodes[-2], ", ".join(map(_arrow, kept)))]
        case "style":
            return [with_names(nodes[1], nodes[-2], ", ".join(_listed(text, passage, kept)))]
        case "decision":
            names = parts(nodes[0])
            return [with_names(names[0], names[-1], ", ".join(_listed(text, passage, kept)))]
        case "var" | "role":
            names = [each for each in nodes if kind(each) == "name"]
            return [with_names(names[0], names[-1], ", ".join(_listed(text, passage, kept)))]
    first = next(outermost(node, "name"))  # A table or a parameter has one name, with ranges in it.
    return [with_names(first, first, name) for name in _listed(text, passage, kept)]


def _arrow(statement: Any) -> str:
    is_directed = isinstance(statement, Arc) or (
        isinstance(statement, ArcLook) and statement.directed
    )
    sign = "<->" if isinstance(statement, Bidirected) else "->" if is_directed else "--"
    return f"{quote(statement[0].text)} {sign} {quote(statement[1].text)}"


def _name(statement: Any) -> Word:
    """Return the name that a statement is about, which is its first field."""
    return subject_of(statement.outcome) if isinstance(statement, Entry) else statement[0]


def _by_offset(statements: Sequence[Statement]) -> dict[int, list[str]]:
    """Return the names of the statements, under the offset of the name or range that gave each."""
    groups = itertools.groupby(map(_name, statements), lambda word: word.place)
    return {place.offset: [word.text for word in words] for place, words in groups if place}


def _name_nodes(passage: Passage) -> dict[int, Node]:
    return {extent(node)[0]: node for node in outermost(passage.node, "name")}


def _listed(text: str, passage: Passage, kept: Sequence[Statement]) -> Iterator[str]:
    """Yield the names that are kept: as written, or with their ranges cut short."""
    every, nodes = _by_offset(passage.statements), _name_nodes(passage)
    for start, names in _by_offset(kept).items():
        if names == every[start]:
            yield text[slice(*extent(nodes[start]))]
            continue
        base, *subscripts = parts(nodes[start])
        # A range that still reaches its end keeps that as written, since it may be a parameter.
        bounds = (parts(each)[1] if kind(each) == "range" else each for each in subscripts)
        lasts = zip(family_of(every[start][-1])[1], bounds, strict=False)
        ends = [{last: text[slice(*extent(bound))]} for last, bound in lasts]
        for ranges in _ranges([family_of(name)[1] for name in names], ends):
            yield f"{base}[{','.join(ranges)}]"


def _ranges(members: Sequence[tuple[int, ...]], ends: Sequence[dict[int, str]]) -> list[list[str]]:
    """Return lists of ranges that stand for these indices, in the same order.

    `ends` has for each position the spelling of the last index.

    >>> _ranges([(1, 2), (2, 1), (2, 2), (3, 1), (3, 2)], [{3: "n"}, {2: "2"}])
    [['1', '2'], ['2..n', '1..2']]
    """
    if not ends:
        return [[]]
    rows = itertools.groupby(members, lambda indices: indices[0])
    inner = [(first, _ranges([each[1:] for each in alike], ends[1:])) for first, alike in rows]
    found: list[list[str]] = []
    for rests, alike in itertools.groupby(inner, lambda pair: pair[1]):
        firsts = [first for first, _ in alike]
        for low, high in runs_of(firsts) if len(rests) == 1 else zip(firsts, firsts, strict=True):
            end = ends[0].get(high, str(high))
            found += ([str(low) if end == str(low) else f"{low}..{end}", *rest] for rest in rests)
    return found


def _emptied(layout: Passage, kept: Sequence[Statement]) -> Iterator[Edit]:
    """Yield the edits that put an empty cell in the place of each variable that is gone."""
    left, nodes = _by_offset(kept), _name_nodes(layout)
    for start, names in _by_offset(layout.statements).items():
        if (staying := set(left.get(start, ()))) != set(names):
            cells = " ".join(quote(name) if name in staying else "." for name in names)
            end = extent(nodes[start])[1]
            yield Edit(start, end, cells.ljust(end - start))
