"""Why a path is active or blocked, in words.

The rules are those of d-separation (Pearl, 1988). A collider blocks a path unless it or one of its
descendants is observed. Any other node blocks a path if it is observed. A factor that is no
conditional table acts as an observed child of its variables.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from pgm.networks.network import Network
from pgm.text.errors import listing
from pgm_solvers.graphs.separation import Dag, Path, find_active_path, openers, some_paths

MAX_PATHS = 3
"""The most blocked paths that are explained."""

_MAX_LINKS = 24
"""The most links of one path that are written out. A longer path loses its middle."""


class Paths:
    """The paths between two sets of variables, when some others are observed.

    `active` is a shortest active path, or None if the sets are d-separated. `opened` maps each node
    that is open as a collider to the nearest observed node at or below it. A `dag` takes the
    place of the network's own, which it is with some arcs left out. The explanations say that a
    given node is `known_as`: observed, or adjusted for.
    """

    def __init__(
        self,
        network: Network,
        left: Sequence[int],
        right: Sequence[int],
        given: Collection[int],
        dag: Dag | None = None,
        known_as: str = "observed",
    ) -> None:
        self.network, self.dag, self.known_as = network, dag or network.dag, known_as
        self.left, self.right, self.given = left, right, given
        self.opened = openers(self.dag, given)
        self.active = find_active_path(self.dag, left, right, given)

    def blocked(self) -> tuple[list[Path], bool]:
        """Return the first few paths, and whether they are all. Ask only if no path is active."""
        return some_paths(self.dag, self.left, self.right, MAX_PATHS)

    def colliders(self, path: Path) -> list[int]:
        """Return the variables at which two arcs of the path meet head to head."""
        triples = zip(path, path[1:], path[2:], strict=False)
        meetings = (triple[1] for triple in triples if self.dag.is_collider(*triple))
        return [node for node in meetings if node not in self.dag.factor_at]

    def blocker(self, path: Path) -> int:
        """Return the first node that blocks the path."""
        colliders = set(self.colliders(path))

        def blocks(node: int) -> bool:
            if node in colliders:
                return node not in self.opened
            return node in self.given

        return next(filter(blocks, path[1:-1]))

    def name(self, node: int) -> str:
        """Return a variable's name, or a factor's description."""
        if node in self.dag.factor_at:
            return self.network.describe(self.network.graph.factors[self.dag.factor_at[node]])
        return self.network.shown(node)

    def text(self, path: Path) -> str:
        """Write the path as A → B ← C, with a dash between two variables that share a factor."""
        links = [
            f" {self._arrow(a, b)} {self.name(b)}"
            for a, b in pairwise(path)
            if b not in self.dag.factor_at and b not in self.dag.common_causes
        ]
        if len(links) > _MAX_LINKS:
            links[_MAX_LINKS // 2 : -_MAX_LINKS // 2] = [" …"]
        return self.name(path[0]) + "".join(links)

    def _arrow(self, before: int, after: int) -> str:
        if before in self.dag.factor_at:
            return "—"
        if before in self.dag.common_causes:
            return "↔"
        return "→" if before in self.dag.parents[after] else "←"

    def why_active(self, path: Path) -> str:
        """Say what opens each collider of an active path, or else why nothing blocks it."""
        if reasons := [self._why_open(node) for node in self.colliders(path)]:
            return listing(reasons)
        if len(path) == 3 and path[1] in self.dag.common_causes:
            return "they share an unnamed cause"
        if sum(node not in self.dag.factor_at for node in path) > 2:
            if self.network.cpds:
                return f"nothing on it is {self.known_as}, and it has no collider"
            return f"nothing on it is {self.known_as}"
        return "they share a factor" if len(path) > 2 else "it is a single arc"

    def _why_open(self, collider: int) -> str:
        name, opener = self.name(collider), self.opened[collider]
        if opener == collider:
            return f"the collider {name} is {self.known_as}"
        if opener in self.dag.factor_at:
            return f"the collider {name} is opened by {self.name(opener)}, which acts as evidence"
        descendant = "observed descendant" if self.known_as == "observed" else "descendant"
        return f"the collider {name} is opened by its {descendant} {self.name(opener)}"

    def why_blocked(self, path: Path) -> str:
        """Name the node that blocks the path, and say why it does."""
        if (node := self.blocker(path)) in self.given:
            return f"{self.name(node)}, which is {self.known_as}"
        return f"the collider {self.name(node)}: neither it nor any descendant is {self.known_as}"

    def reasons(self) -> Iterator[str]:
        """Yield a sentence about the active path, or else one about each of a few blocked paths."""
        if (path := self.active) is not None:
            yield f"{self.text(path)} is active: {self.why_active(path)}."
            return
        paths, complete = self.blocked()
        if not paths:
            yield "No path joins them."
        for path in paths:
            yield f"{self.text(path)} is blocked at {self.why_blocked(path)}."
        if not complete:
            yield "Every other path is blocked too."
