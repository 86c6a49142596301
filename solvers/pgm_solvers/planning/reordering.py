"""Improve an elimination order by local search: take out a part of it, and order that afresh.

Each bucket sends its output to a later one, so the buckets form a tree. The variables of a
connected part of it can go in any order, and no bucket outside changes. So a small greedy search
can try many orders where the large tables are, in the time that one search of the whole takes.
"""

import math
import random

import numpy as np

from pgm_solvers.ir.arithmetic import Ints
from pgm_solvers.ir.flat import Lists
from pgm_solvers.planning.greedy import KEEP, Attempt, greedy_order
from pgm_solvers.planning.plan import Plan, Staging, plan_elimination

_FEWEST_BUCKETS, _MOST_BUCKETS = 40, 300
_STEPS_PER_PART, _STEPS_PER_BUCKET = 4000, 30  # for the Python around each small search
_NOISY_SEEDS = range(3, 2**20)


def reordered(
    sizes: Ints, scopes: Lists, stages: Ints, start: Attempt, budget: int, *, seed: int
) -> Attempt:
    """Return an order that is no dearer and no wider than `start`, after about `budget` steps."""
    if len(start.order) < 2:
        return start._replace(steps=budget)
    rng = random.Random(seed)
    staging = Staging.of(len(sizes))._replace(stages=stages)
    kept = np.flatnonzero(stages == KEEP)
    best, steps, tree = start, 0, None
    while steps < budget:
        if tree is None:
            tree = _Tree(plan_elimination(sizes, scopes, staging, best.order, kept))
            steps += len(tree.plan.scopes.items) // 2
        part = tree.random_part(rng)
        found = tree.order_afresh(part, rng.choice(_NOISY_SEEDS), best.largest)
        steps += found.steps + _STEPS_PER_PART + _STEPS_PER_BUCKET * len(part)
        if found.finished:
            best, tree = found, None
    return best._replace(steps=steps)


class _Tree:
    """The buckets of a plan, each joined to the one of its stage that takes its output."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._cells = plan.cells[:-1]
        self._given = len(plan.scopes.start) - len(plan.cells)
        self._first_input, self._inputs = plan.inputs.start.tolist(), plan.inputs.items.tolist()
        self._stages = [*plan.stages[: len(self._cells)].tolist(), KEEP]
        self._parents = np.empty(len(self._inputs), np.int64)
        self._parents[plan.inputs.items] = np.repeat(
            np.arange(len(plan.cells)), np.diff(plan.inputs.start)
        )

    def random_part(self, rng: random.Random) -> Ints:
        """Return a connected set of buckets, in order, around one that is chosen by its cost."""
        running = self._cells.cumsum()
        centre = int(np.searchsorted(running, rng.random() * running[-1]))
        wanted = _FEWEST_BUCKETS * (_MOST_BUCKETS / _FEWEST_BUCKETS) ** rng.random()
        part, edge, met = list[int](), [centre], {centre}
        while edge and len(part) < wanted:
            part.append(edge.pop(int(rng.random() * len(edge))))
            for other in self._neighbours(part[-1]):
                if other not in met and self._stages[other] == self._stages[centre]:
                    met.add(other)
                    edge.append(other)
        return np.sort(part)

    def _neighbours(self, bucket: int) -> list[int]:
        inputs = self._inputs[self._first_input[bucket] : self._first_input[bucket + 1]]
        children = [table - self._given for table in inputs if table >= self._given]
        return [*children, self._parents.item(self._given + bucket)]

    def order_afresh(self, part: Ints, seed: int, most_cells: float) -> Attempt:
        """Return the whole order with the part in a new one. If worse, it is not `finished`."""
        plan = self.plan
        inputs = plan.inputs.take(part).items
        is_inside = np.zeros(len(self._parents), np.bool_)
        is_inside[self._given + part] = True
        scopes = plan.scopes.take(inputs[~is_inside[inputs]])
        axes, renumbered = np.unique(scopes.items, return_inverse=True)
        stages = np.full(len(axes), KEEP)
        stages[np.searchsorted(axes, part)] = 0
        before = Attempt(part, self._cells[part].sum(), self._cells[part].max(), True, 0)
        # An order that ties is a new place to start.
        bound = math.nextafter(before.price, math.inf)
        scopes = Lists(scopes.start, renumbered)
        found = greedy_order(plan.sizes[axes], scopes, stages, seed, bound, by_price=True)
        if not found.finished or found.largest > most_cells:
            return found._replace(finished=False)
        # All that feeds the part comes before its last bucket, so the part goes there.
        others = np.delete(np.arange(len(self._cells)), part)
        order = np.insert(others, np.searchsorted(others, part[-1]), axes[found.order])
        rest = self._cells[others]
        cost, largest = found.cost + rest.sum(), max(found.largest, rest.max(initial=1))
        return Attempt(plan.variables[order], float(cost), float(largest), True, found.steps)
