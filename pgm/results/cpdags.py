"""A graph's arcs, sorted by whether data could tell which way they point."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pgm.language.names import quote
from pgm.results.display import Result
from pgm.storage.tags import tagged
from pgm.text.errors import plural, width
from pgm.text.symbols import printing

Link = tuple[str, str]

NO_PROOF = "An arc is no proof of cause"

_LINE = 100
_MAX_LINES = 12
"""The most lines of one list of links that are printed."""


@tagged("Cpdag")
@dataclass(frozen=True, repr=False)
class Cpdag(Result):
    """All the DAGs that have the same independences as a model's. `Model.cpdag` makes one.

    No data can tell those DAGs apart, unless they come from an experiment.

    Attributes
    ----------
    arcs : tuple of pairs
        Each parent and child that are so in all those DAGs.
    edges : tuple of pairs
        The links that point one way in some of them, and the other way in others.
    assumed : tuple of pairs
        Those of the `arcs` that were given as known, or that follow only with the help of such.

    Examples
    --------
    >>> import pgm
    >>> cpdag = pgm.parse("arcs A -> B -> C <- D").cpdag()
    >>> cpdag.arcs, cpdag.edges
    ((('B', 'C'), ('D', 'C')), (('A', 'B'),))
    """

    arcs: tuple[Link, ...]
    edges: tuple[Link, ...]
    assumed: tuple[Link, ...] = ()

    def to_json(self) -> dict[str, Any]:
        """Return a dictionary with the keys `arcs`, `edges` and `assumed`."""
        return {key: list(map(list, getattr(self, key))) for key in ("arcs", "edges", "assumed")}

    @printing
    def __str__(self) -> str:
        if not (self.arcs or self.edges):
            return "There are no arcs."
        assumed = set(self.assumed)
        compelled = as_arcs(arc for arc in self.arcs if arc not in assumed)
        edges = [f"{quote(one)} -- {quote(other)}" for one, other in self.edges]
        lines = []
        for links, heading in (
            (compelled, "The data direct {}, which every equivalent graph has too:"),
            (as_arcs(self.assumed), "What was given as known directs {}:"),
            (edges, "The data do not direct {}, which may point either way:"),
        ):
            if links:
                lines += [heading.format(plural(len(links), "arc")), *_in_lines(links)]
        lines.append(f"{NO_PROOF}: something unseen may drive both its ends.")
        return "\n".join(lines)


def as_arcs(arcs: Iterable[Link]) -> list[str]:
    """Return each arc as it is typed."""
    return [f"{quote(tail)} -> {quote(head)}" for tail, head in arcs]


def _in_lines(links: Sequence[str]) -> Iterator[str]:
    """Yield the links with commas between them, in a limited number of indented lines."""
    line, lines = "", 0
    for at, link in enumerate(links):
        if line and width(f"  {line}, {link},") > _LINE:
            yield f"  {line},"
            line, lines = "", lines + 1
        if lines == _MAX_LINES:
            line = f"… and {len(links) - at:,} more, which the JSON lists"
            break
        line = f"{line}, {link}" if line else link
    yield f"  {line}"
