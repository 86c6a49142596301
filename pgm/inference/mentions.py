"""Find how far a dynamic network must be unrolled for a question: to the last step it mentions."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from pgm.language.names import Supposed
from pgm.language.queries import Evidence, read_names, words_in
from pgm.language.reading.typeset import as_typed
from pgm.networks.dynamic.unrolling import least_step, timeline_of
from pgm.networks.network import Network
from pgm.text.errors import Error, composed

_INDEXED = re.compile(
    r'(?:"(?:[^"\\]|\\.)*+"|(?<![\w\u0300-\u0eff])[\w\u0300-\u0eff]++)\s*\[[^\]]*+\]'
)


def last_needed(
    network: Network, arguments: Iterable[object], beyond: int = 0, usual: int | None = None
) -> int:
    """Return the last step that a question needs, which is so many `beyond` the last it mentions.

    Its arguments may be names, queries and evidence, in any of their forms. If they mention no
    step, it is the `usual` one, or else the model's own.
    """
    time = timeline_of(network, "unrolling")
    steps = []
    for name in _names_in(arguments):
        if found := time.locate(name):
            # A step that its series lacks is best reported beside some that it has.
            is_missing = found[1] < time.last and name not in network.variables.numbers
            steps.append(time.last if is_missing else found[1] + beyond)
    if usual is None:
        usual = time.last if time.usual is None else time.usual
    return max(max(steps, default=usual), least_step(network))


def _names_in(argument: object) -> Iterator[str]:
    """Yield all that could be the name of a variable with an index."""
    if isinstance(argument, str):
        yield (text := composed(argument))
        for indexed in _INDEXED.findall(as_typed(text)):
            yield from _members(indexed)
    elif isinstance(argument, Evidence):
        for name, *_ in (word for item in argument for word in words_in(item)):
            if isinstance(name, Supposed):
                yield from (word.text for word in (name.variable, *(v for v, _ in name.settings)))
            yield name
    elif isinstance(argument, Mapping) or hasattr(argument, "items"):
        yield from (composed(str(name)) for name, _ in argument.items())
    elif isinstance(argument, Iterable):
        for part in argument:
            yield from _names_in(part)


def _members(indexed: str) -> list[str]:
    """Return the names that one with an index stands for. Any fault is left for the question."""
    with suppress(Error):
        return read_names(indexed)
    return []
