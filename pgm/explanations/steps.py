"""Plan the product as the engine would, and read the buckets as steps."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pgm.explanations.product import Product, Term
from pgm.networks.network import require_distinct
from pgm.text.errors import Error
from pgm_solvers.graphs.separation import reach
from pgm_solvers.graphs.topological import parents_first
from pgm_solvers.ir.flat import Lists
from pgm_solvers.planning.greedy import KEEP
from pgm_solvers.planning.order import find_order
from pgm_solvers.planning.plan import Plan, Staging, plan_elimination


class Step(NamedTuple):
    """One step: `inputs` multiply to a table over `scope`, and `variables` are summed out."""

    variables: tuple[int, ...]
    inputs: tuple[Term, ...]
    scope: tuple[int, ...]
    output: Term


class Elimination:
    """The steps of variable elimination on a product, without their numbers.

    The variables in `first` go in that order, then those whose sums are 1, and then the rest in a
    good order. A whole `order`, if there is one, is used in place of that search.

    Each sum is a step, with two exceptions. A sum that is 1 is struck out, unless `keep_barren`
    is true. And with `merge_last_sums`, the sums that remain share one step as soon as a product
    spans all their variables.
    """

    def __init__(
        self,
        product: Product,
        first: Sequence[int],
        order: Sequence[int] = (),
        *,
        keep_barren: bool = False,
        merge_last_sums: bool = False,
    ) -> None:
        self.product = product
        self.sizes = np.array(product.network.graph.sizes, np.int64)
        require_distinct(product.network, first)
        for variable in first:
            self._require_summed(variable)
        self.order = list(order) or self._order(first)
        self.nested = self._plan(product.terms, self.order)
        """The plan with every table in it."""
        self.ones = self._find_sums_to_one(self.nested)
        """The variables whose sums are 1, each with the position of its table."""
        self.sums_to_one = {} if keep_barren else self.ones
        """Those of them that are struck out, and so have no step."""
        dropped = set(self.sums_to_one.values())
        self.terms = [term for index, term in enumerate(product.terms) if index not in dropped]
        self.plan = self._plan(self.terms, [v for v in self.order if v not in self.sums_to_one])
        may_merge = set(self.order) - set(first) if merge_last_sums else set()
        self.steps, self.leftovers = self._steps(may_merge)

    def _require_summed(self, variable: int) -> None:
        """Raise an error if the user's order has a variable that is not summed out."""
        product = self.product
        if variable in product.kept:
            role = "asked about"
        elif variable in product.fixed:
            role = "set" if variable in product.settings else "given"
        else:
            return
        name = product.network.shown(variable)
        raise Error(f"{name} is {role}, so it is not summed out. Leave it out of the order.")

    def _order(self, first: Sequence[int]) -> list[int]:
        """Return `first`, the barren variables from the leaves up, and a good order of the rest.

        A variable is barren if nothing that is asked or known descends from it (Shachter, 1986).
        """
        product, dag = self.product, self.product.network.dag
        potentials = (t for t in product.terms if t.factor and t.factor.child is None)
        needed = reach(
            dag.parents, [*product.kept, *product.fixed, *(v for t in potentials for v in t.scope)]
        )
        barren = {v: dag.parents[v] for v in range(len(self.sizes)) if v not in needed}
        leaves_up = [v for v in reversed(parents_first(barren)) if v not in first]
        # Where the user's order has not used them, the barren tables are gone before the search.
        terms = [t for t in product.terms if first or not (t.factor and t.factor.child in barren)]
        return self._search(terms, [*first, *leaves_up])

    def _search(self, terms: Sequence[Term], first: Sequence[int]) -> list[int]:
        """Return `first`, and then a good order for the other variables that are summed out."""
        stages = np.full(len(self.sizes), len(self.sizes))
        stages[list(first)] = range(len(first))
        stages[list(self.product.kept)] = KEEP
        scopes = Lists.of([term.scope for term in terms])
        found = find_order(self.sizes, scopes, stages, tries=12, search_budget=1e8).order.tolist()
        return list(dict.fromkeys([*first, *found]))

    def _plan(self, terms: Sequence[Term], order: Sequence[int]) -> Plan:
        scopes = Lists.of([term.scope for term in terms])
        arrays = (np.array(part, np.int64) for part in (order, self.product.kept))
        return plan_elimination(self.sizes, scopes, Staging.of(len(self.sizes)), *arrays)

    def _find_sums_to_one(self, plan: Plan) -> dict[int, int]:
        """Find each variable whose bucket holds only its CPD, beside earlier sums that are 1."""
        cpds = {t.factor.child: index for index, t in enumerate(self.product.terms) if t.factor}
        ones, found = set(), {}
        for variable, inputs, output, _ in plan.buckets():
            if [table for table in inputs if table not in ones] == [cpds.get(variable)]:
                found[variable] = cpds[variable]
                ones.add(output)
        return found

    def _steps(self, may_merge: set[int]) -> tuple[list[Step], list[Term]]:
        """Return the steps, and the tables that are left after them.

        A step takes just the tables that mention a variable which it sums out.
        """
        live = dict(enumerate(self.terms))
        buckets, steps = list(self.plan.buckets()), []
        for at, (variable, inputs, output, scope) in enumerate(buckets):
            variables = {variable}
            spans_the_rest = len(scope) + 1 == len(buckets) - at + len(self.product.kept)
            is_last = spans_the_rest and variable in may_merge
            if is_last:
                variables = {bucket.variable for bucket in buckets[at:]}
                inputs = [table for table, term in live.items() if variables & set(term.scope)]
                scope = list(self.product.kept)
            terms = tuple(live.pop(table) for table in sorted(inputs))
            live[output] = self.product.new_table(sorted(scope))
            whole = tuple(sorted({*variables, *scope}))
            steps.append(Step(tuple(sorted(variables)), terms, whole, live[output]))
            if is_last:
                break
        return steps, list(live.values())

    @property
    def sums(self) -> int:
        """The number of variables that the steps sum out."""
        return sum(len(step.variables) for step in self.steps)

    def cells(self, scope: Sequence[int]) -> int:
        return math.prod(int(self.sizes[variable]) for variable in scope)

    @property
    def largest(self) -> tuple[int, ...]:
        """The variables of the largest table."""
        return max([self.product.kept, *(step.scope for step in self.steps)], key=self.cells)

    @property
    def width(self) -> int:
        return max(len(self.product.kept) - 1, self.plan.width)

    def free_width(self) -> int:
        """Return the width of a good order for the same tables, with no variable put first."""
        plan = self._plan(self.terms, self._search(self.terms, ()))
        return max(len(self.product.kept) - 1, plan.width)
