"""What is known of the arcs before the data are seen."""

from typing import NamedTuple

from pgm_solvers.structure.sets import Graph


class Knowledge(NamedTuple):
    """The parents that each variable must have and may have, and the most that any may have.

    The required arcs are among the allowed ones, make no cycle, and keep to the limit.
    """

    required: Graph
    allowed: Graph
    max_parents: int

    @staticmethod
    def none(count: int) -> "Knowledge":
        """Return the knowledge that allows every DAG on so many variables."""
        everyone = (1 << count) - 1
        return Knowledge([0] * count, [everyone ^ (1 << v) for v in range(count)], count)

    def allows(self, parent: int, child: int) -> bool:
        """Return whether the arc is allowed, and the opposite one is not required."""
        return bool(self.allowed[child] >> parent & 1) and not self.requires(child, parent)

    def requires(self, parent: int, child: int) -> bool:
        return bool(self.required[child] >> parent & 1)
