"""Add statements to a model, or put them in the place of others."""

import re
from collections.abc import Iterator

from pgm.editing.drafts import Draft, Part
from pgm.editing.opening import History, Let, as_change
from pgm.editing.rewriting import spliced
from pgm.editing.wording.texts import without_comments
from pgm.language.names import family_of, quote
from pgm.language.reading.statements import ModelText, read_together
from pgm.language.syntax import Parameter, SharedTable, Statement
from pgm.networks.building.builder import uncollected
from pgm.networks.network import Network
from pgm.text.edits import applied
from pgm.text.errors import Source, nearest, warn

_LONGEST_HISTORY = 50
"""The most changes that are kept apart. Each update reads them all, so more are made one text."""


@uncollected()
def updated(network: Network, history: History, change: Source) -> tuple[Network, History]:
    """Return the network with the statements of the change, and its longer history."""
    return _extended(Draft([Part(origin) for origin in history or (network,)]), change)


def _extended(old: Draft, change: Source) -> tuple[Network, History]:
    draft, _, warnings = old.extended([Part(change)])
    new = draft.build(new=draft.since(len(old.parts)))
    for message in warnings:
        warn(message)
    _warn_of_unused(draft, old)
    return new, draft.history if len(draft.parts) <= _LONGEST_HISTORY else _short(draft, new)


def _short(draft: Draft, network: Network) -> History:
    """Return the history as one text, unless that would lose what only a network can say."""
    has_records = network.row_counts or network.as_written or network.is_signed
    if has_records or (found := spliced(draft.history, network)) is None:
        return draft.history
    source, edits = found
    return (Source(applied(source.text, edits), "<text>"),)


@uncollected()
def with_parameters(network: Network, history: History, let: Let) -> tuple[Network, History]:
    """Return the network with other values for some of its parameters, which it must have."""
    old = Draft([Part(origin) for origin in history or (network,)])
    # Reading with these values refuses a name that is no parameter.
    read_together([part.content for part in old.parts if isinstance(part.content, ModelText)], let)
    return _extended(old, *as_change(let))


def _warn_of_unused(draft: Draft, old: Draft) -> None:
    """Warn of a new parameter or shared table that nothing uses, since it may be misspelt."""
    known = {each.name.text for each in _definitions(old.statements)}
    for name, _ in _definitions(draft.since(len(old.parts))):
        if name.text in known:
            continue
        texts = (without_comments(each.text) for each in draft.history if isinstance(each, Source))
        word = re.compile(rf"\b{re.escape(family_of(name.text)[0])}\b")
        if sum(len(word.findall(text)) for text in texts) == 1:
            guess = nearest(name.text, sorted(known))
            mend = f" Did you mean {quote(guess)}?" if guess else ""
            warn(f"{quote(name.text)} is never used, so it changes nothing.{mend}", name.place)


def _definitions(statements: list[Statement]) -> Iterator[Parameter | SharedTable]:
    return (each for each in statements if isinstance(each, Parameter | SharedTable))
