"""Read what the user knows of the arcs, and refuse it where it contradicts itself."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations, pairwise, product
from typing import Any

from pgm.language.names import quote, unquoted
from pgm.learning.sheet import Sheet
from pgm.learning.structure.columns import heading_named, headings_named
from pgm.text.errors import Error, listing, plural, require_whole
from pgm_solvers.graphs.equivalence import Pair
from pgm_solvers.graphs.topological import parents_first
from pgm_solvers.structure.knowledge import Knowledge
from pgm_solvers.structure.sets import Graph, members

Arc = tuple[str, str]

_FORWARDS, _BACKWARDS, _BOTH = ("->", "→"), ("<-", "←"), ("--", "<->", "–")
_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*"|\[[^\]]*\]|<->|->|<-|--|[→←–,])')


def _chains(text: str) -> Iterator[list[str]]:
    """Yield each part between commas as its names, with the arrows between them."""
    chain = [""]
    for piece in [*_TOKEN.split(text), ","]:
        if piece == ",":
            yield [unquoted(each.strip()) for each in chain]
            chain = [""]
        elif piece in _FORWARDS + _BACKWARDS + _BOTH:
            chain += [piece, ""]
        else:
            chain[-1] += piece


def _arcs_in_text(text: str, *, must_point: bool) -> Iterator[Arc]:
    """Yield the arcs of text such as "A -> B <- C, D -- E". An edge stands for both its arcs."""
    chains = list(_chains(text))
    if [len(chain) for chain in chains] == [1, 1]:
        chains = [[chains[0][0], "->", chains[1][0]]]
    for chain in chains if text.strip() else ():
        if len(chain) == 1 or not all(chain):
            mend = " Put it in quotes." if len(chains) == 1 else ""
            raise Error(f"write an arc as 'A -> B', not as {text}.{mend}")
        for left, arrow, right in zip(chain[::2], chain[1::2], chain[2::2], strict=False):
            if arrow in _BOTH and must_point:
                raise Error(f"{left} {arrow} {right} needs a direction here. Write -> or <-.")
            if arrow not in _BACKWARDS:
                yield left, right
            if arrow not in _FORWARDS:
                yield right, left


def _arcs_in(arcs: Any, *, must_point: bool) -> Iterator[tuple[object, object]]:
    """Yield the arcs of some text, of pairs, of a list of either, or of a NetworkX DiGraph."""
    arcs = arcs.edges if hasattr(arcs, "is_directed") else arcs
    if not isinstance(arcs, Iterable) or (isinstance(arcs, Mapping) and not hasattr(arcs, "data")):
        raise Error(f"arcs are a list of pairs (parent, child), not {arcs!r}.")
    for arc in [arcs] if isinstance(arcs, str) else arcs:
        if isinstance(arc, str):
            yield from _arcs_in_text(arc, must_point=must_point)
        elif isinstance(arc, Sequence) and len(arc) == 2:
            yield arc[0], arc[1]
        else:
            raise Error(f"an arc is a pair (parent, child), not {arc!r}.")


class Reader:
    """A reader of arcs between the columns of a sheet, of which `names` are the variables."""

    def __init__(self, sheet: Sheet, names: Sequence[str], left_out: Mapping[str, str]) -> None:
        self.sheet, self.names, self.left_out = sheet, names, left_out
        self.numbers = {name: number for number, name in enumerate(names)}
        self.tiers: list[list[int]] = []
        """The variables of each tier, once `knowledge` has read them."""

    def shown(self, *variables: int) -> str:
        """Return an arc, or a chain of them, as it is typed."""
        return " -> ".join(quote(self.names[variable]) for variable in variables)

    def knowledge(self, require: Any, forbid: Any, tiers: Any, max_parents: Any) -> Knowledge:
        """Return what these say together, or raise an error that names the arcs at fault."""
        count = len(self.names)
        most = count if max_parents is None else require_whole("max_parents", max_parents, 0)
        required, forbidden = self._pairs(require, needed=True), self._pairs(forbid, needed=False)
        self.tiers = self._tiers(tiers)
        backwards = {
            arc for early, late in combinations(self.tiers, 2) for arc in product(late, early)
        }
        for clashing, fault in (
            (forbidden, "both required and forbidden"),
            (backwards, "required, but would point from a later tier to an earlier one"),
        ):
            if arcs := [self.shown(*arc) for arc in sorted(required & clashing)]:
                raise Error(f"{listing(arcs)} {'are' if len(arcs) > 1 else 'is'} {fault}.")
        graph = self._graph(required, most, "the required arcs")
        allowed = list(Knowledge.none(count).allowed)
        for parent, child in forbidden | backwards:
            allowed[child] &= ~(1 << parent)
        return Knowledge(graph, allowed, most)

    def start(self, arcs: Any, knowledge: Knowledge) -> Graph:
        """Return the graph from which a search begins: these arcs, and the required ones."""
        pairs = self._pairs(arcs, needed=True)
        if refused := [self.shown(*arc) for arc in sorted(pairs) if not knowledge.allows(*arc)]:
            raise Error(
                f"the starting graph has {listing(refused)}, against what is required, forbidden "
                "or in tiers."
            )
        pairs |= {(p, v) for v, parents in enumerate(knowledge.required) for p in members(parents)}
        return self._graph(pairs, knowledge.max_parents, "the starting and the required arcs")

    def require_shape(self, knowledge: Knowledge, method: str, target: int) -> None:
        """Refuse required arcs that a tree, or a classifier, has no room for."""
        for child, parents in enumerate(knowledge.required):
            if method in ("tan", "naive"):
                parents &= ~(1 << target)
            is_root = child == target and method in ("tan", "naive")
            if (is_root and parents) or (parents.bit_count() > 1 and method in ("tree", "tan")):
                arcs = listing([self.shown(parent, child) for parent in members(parents)])
                besides = " besides the target" if method == "tan" else ""
                room = "no parent" if is_root else f"one parent{besides}"
                raise Error(
                    f"the method {method} gives {self.shown(child)} {room}, so it cannot have "
                    f"{arcs}. Use the method search."
                )

    def _pairs(self, arcs: Any, *, needed: bool) -> set[Pair]:
        """Return arcs by their numbers. Unless they are `needed`, their columns may be left out."""
        pairs: set[Pair] = set()
        for ends in _arcs_in(() if arcs is None else arcs, must_point=needed):
            tails, heads = (self._variables(end, needed=needed) for end in ends)
            if "*" not in ends and tails == heads != [] and needed:
                raise Error(f"{self.shown(*tails, *heads)} is a cycle.")
            pairs.update((tail, head) for tail, head in product(tails, heads) if tail != head)
        return pairs

    def _variables(self, name: object, *, needed: bool) -> list[int]:
        """Return the variable with this name, or for * all of them, or for one left out none."""
        if name == "*" and "*" not in self.sheet.headings:
            return list(range(len(self.names)))
        if (heading := heading_named(self.sheet, name)) in self.numbers:
            return [self.numbers[heading]]
        if needed:
            reason = self.left_out.get(heading, "empty")
            raise Error(f"an arc needs {quote(heading)}, but that column is left out ({reason}).")
        return []

    def _tiers(self, tiers: Any) -> list[list[int]]:
        """Return the variables of each tier. A tier of * has all that no other has."""
        if not isinstance(tiers, Sequence | None):
            raise Error(f"tiers are a list of lists of columns, the earliest first; not {tiers!r}.")
        parts: list[Any] = []
        for tier in [tiers] if isinstance(tiers, str) else tiers or ():
            is_several = isinstance(tier, str) and self.sheet.position(tier) is None
            parts += map(str.strip, re.split(r"->|[<;]", tier)) if is_several else [tier]
        if len(parts) == 1 and isinstance(parts[0], str):
            raise Error("one tier orders nothing. Put < between tiers, as in 'Age, Sex < *'.")
        is_rest = [isinstance(part, str | list | tuple) and list(part) == ["*"] for part in parts]
        named = [
            [] if rest else headings_named(self.sheet, part)
            for part, rest in zip(parts, is_rest, strict=True)
        ]
        listed = [name for tier in named for name in set(tier)]
        for one, other in pairwise(sorted(listed + ["*"] * sum(is_rest))):
            if one == other:
                raise Error(f"{one} is in two tiers.")
        if any(is_rest):
            named[is_rest.index(True)] = [name for name in self.names if name not in listed]
        return [[self.numbers[name] for name in tier if name in self.numbers] for tier in named]

    def _graph(self, pairs: set[Pair], most: int, what: str) -> Graph:
        """Return arcs as a graph, unless they make a cycle or give a variable too many parents."""
        graph = [0] * len(self.names)
        for parent, child in pairs:
            graph[child] |= 1 << parent
        cycles: list[list[int]] = []
        parents_first(dict(enumerate(map(members, graph))), cycles.append)
        if cycles:
            raise Error(f"{what} make a cycle: {self.shown(*cycles[0])}.")
        for child, parents in enumerate(graph):
            if parents.bit_count() > most:
                arcs = listing([self.shown(parent, child) for parent in members(parents)])
                raise Error(
                    f"{what} give {self.shown(child)} {plural(parents.bit_count(), 'parent')}, "
                    f"and the limit is {most}: {arcs}."
                )
        return graph
