"""Answer an editor's questions about a document, as plain values in the editor's own positions.

These functions run in the workers. Those that build the model share one analysis of each text, and
those that need only its names share one parse.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from pgm.editing.respelling import respelt
from pgm.language.reading.statements import ModelText
from pgm.language.symbols import completions as completing
from pgm.language.symbols.index import Symbols
from pgm.language.symbols.occurrences import Occurrence
from pgm.networks.building.builder import uncollected
from pgm.networks.building.texts.analysis import Analysis, Diagnostic, analyse, as_diagnostic
from pgm.shell.server.hovering import description
from pgm.shell.server.positions import Document, Position, Positions, Span
from pgm.text.edits import Edit
from pgm.text.errors import Error

Change = tuple[Span, str]
"""A part of a document, and the text to put there."""


class Fix(NamedTuple):
    """A mend, as changes to the document."""

    title: str
    changes: list[Change]


class Finding(NamedTuple):
    """A diagnostic, with the part of the document to underline."""

    span: Span
    severity: str
    message: str
    fixes: list[Fix]


# What needs the model to be built


@lru_cache(maxsize=1)
def _analysed(document: Document) -> tuple[Positions, Analysis]:
    positions = Positions(document)
    return positions, analyse(positions.source)


def faults(document: Document) -> list[Finding]:
    """Return all the errors and warnings."""
    positions, analysis = _analysed(document)
    return [_finding(positions, diagnostic) for diagnostic in analysis.diagnostics]


def hover(document: Document, position: Position) -> tuple[Span, str] | None:
    """Return the name at a position, and Markdown about it."""
    positions, (network, _, symbols, _) = _analysed(document)
    if symbols is None or (found := symbols.at(positions.offset_at(position))) is None:
        return None
    text = description(symbols, found, network)
    return (positions.span(found.start, found.end), text) if text else None


def rename(document: Document, position: Position, name: str) -> list[Change]:
    """Return the changes that rename the symbol at a position, or raise the reason not to."""
    positions, (network, _, symbols, _) = _analysed(document)
    if symbols is None or (found := symbols.at(positions.offset_at(position))) is None:
        raise Error("there is no variable, state, parameter or table here to rename.")
    if network is None:
        raise Error("mend the errors first: only then can every use of a name be found.")
    return _changes(positions, respelt(network, symbols, found.symbol, name))


# What needs only the names


@lru_cache(maxsize=1)
@uncollected()
def _parsed(document: Document) -> tuple[Positions, ModelText, Symbols]:
    positions = Positions(document)
    text = ModelText(positions.source, resumes=True)
    return positions, text, Symbols(text)


def syntax_errors(document: Document) -> list[Finding]:
    """Return the faults that are known before any loop is unrolled."""
    positions, text, _ = _parsed(document)
    errors = text.losses.errors if text.losses else ()
    return [_finding(positions, as_diagnostic(error)) for error in errors]


def completions(document: Document, position: Position) -> tuple[Span, completing.Completions]:
    """Return what could be typed at a position, and the part that it would replace."""
    positions, _, symbols = _parsed(document)
    found = completing.completions(symbols, positions.offset_at(position))
    return positions.span(found.start, found.end), found


def definition(document: Document, position: Position) -> Span | None:
    """Return where the symbol at a position is defined."""
    positions, _, symbols = _parsed(document)
    found = symbols.at(positions.offset_at(position))
    target = found and symbols.definitions.get(found.symbol)
    return positions.span(target.start, target.end) if target else None


def references(document: Document, position: Position, with_definition: bool) -> list[Span]:
    """Return all the places at which the symbol at a position stands."""
    positions, _, symbols = _parsed(document)
    if (found := symbols.at(positions.offset_at(position))) is None:
        return []
    left_out = None if with_definition else symbols.definitions.get(found.symbol)
    uses = (each for each in symbols.uses(found.symbol) if each is not left_out)
    return [positions.span(each.start, each.end) for each in uses]


def name_at(document: Document, position: Position) -> Span | None:
    """Return the whole of the name at a position, with any quotes but without its index."""
    positions, _, symbols = _parsed(document)
    found = symbols.at(positions.offset_at(position))
    return positions.span(found.start, found.end) if found else None


def outline(document: Document) -> list[tuple[Span, Occurrence]]:
    """Return the definition of each variable, parameter and shared table."""
    positions, _, symbols = _parsed(document)
    found = (each for symbol, each in symbols.definitions.items() if symbol.scope is None)
    in_order = sorted(found, key=lambda each: each.start)
    return [(positions.span(each.start, each.end), each) for each in in_order]


def _finding(positions: Positions, diagnostic: Diagnostic) -> Finding:
    """Underline what the fault points to, or all that its mend rewrites around that."""
    severity, message, place, mends = diagnostic
    if place is None or place.source is not positions.source:
        return Finding(((0, 0), (0, 0)), severity, message, [])
    start, end = place.offset, place.end
    for edit in mends[0].edits if mends else ():
        if edit.start <= start <= edit.end:
            start, end = edit.start, edit.end
    if start == end:  # Something is missing here, so the character before it takes the line.
        start -= place.column > 1
    fixes = [Fix(mend.title, _changes(positions, mend.edits)) for mend in mends]
    return Finding(positions.span(start, end), severity, message, fixes)


def _changes(positions: Positions, edits: Iterable[Edit]) -> list[Change]:
    return [(positions.span(each.start, each.end), positions.edit(each).text) for each in edits]
