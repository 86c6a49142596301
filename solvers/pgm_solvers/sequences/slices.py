"""Plan the elimination of one step at a time, as in the interface algorithm (Murphy, 2002).

The *interface* after a step is those variables so far that later steps depend on, and the *message*
is a table over them. A step multiplies the message by its own tables, and eliminates whatever is
not in the next interface. It is planned as any other question is, so its tables stay apart.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pgm_solvers.exact.costs import checked_schedule
from pgm_solvers.ir.expand import expand
from pgm_solvers.ir.factors import Table
from pgm_solvers.ir.flat import Lists
from pgm_solvers.planning.greedy import KEEP
from pgm_solvers.planning.order import find_order
from pgm_solvers.planning.plan import MAX, Stage, Staging, plan_elimination
from pgm_solvers.planning.schedule import FORWARD, TRACEABLE, Tape
from pgm_solvers.runtime.limits import MissingTable
from pgm_solvers.sequences.chain import Chain, Sequences


class Slice(NamedTuple):
    """The plan of one step.

    The tape's given tables are the incoming message, then `tables`, then an indicator of the
    observed state for each of `gapped`. Its variables are numbered as in `variables`.
    """

    step: int
    incoming: list[int]
    outgoing: list[int]
    tables: list[Table]
    gapped: list[int]
    variables: list[int]
    tape: Tape


class Slicer:
    """A planner of the steps of a chain, for some sequences and the columns that are `targets`.

    With `first_maximised`, the plans find the best path from that step on. It is over the targets
    and the interfaces, since summing out one of those would tie all the steps together.
    """

    def __init__(
        self,
        chain: Chain,
        sequences: Sequences,
        targets: Collection[int] = (),
        first_maximised: int | None = None,
    ) -> None:
        self.chain, self.targets, self.first_maximised = chain, targets, first_maximised
        self.ever_seen, always_seen = sequences.coverage(chain.settled)
        needed = self._with_ancestors({*targets, *np.flatnonzero(self.ever_seen.any(axis=0))})
        factors = [f for f in chain.graph.factors if chain.columns[f.scope[-1]] in needed]
        expansion = expand(chain.graph._replace(factors=tuple(factors)))
        self.sizes = expansion.sizes
        self.tables: dict[int, list[Table]] = {}
        for table, origin in zip(expansion.tables, expansion.origins, strict=True):
            self.tables.setdefault(chain.steps[origin.scope[-1]], []).append(table)

        with_children = {chain.columns[parent] for f in factors for parent in f.scope[:-1]}
        self.sliced: set[int] = set()
        """The variables whose observed states choose a part of each table, in place of an axis."""
        self.unsliced: list[int] = []
        for factor, count in zip(factors, np.diff(expansion.first_table), strict=True):
            variable, column = factor.scope[-1], chain.columns[factor.scope[-1]]
            # At a gap, a table with no other use for its variable sums to 1.
            is_leaf = column not in with_children and count == 1
            if column not in targets and (is_leaf or always_seen[self._cell(variable)]):
                self.sliced.add(variable)
            else:
                self.unsliced.append(variable)

        self.last_use: dict[int, float] = {v: chain.steps[v] for v in self.unsliced}
        for step, tables in self.tables.items():
            for variable in self.last_use.keys() & {v for table in tables for v in table.scope}:
                self.last_use[variable] = max(self.last_use[variable], step)
        moving = {
            c for c, step in zip(chain.columns, chain.steps, strict=True) if step >= chain.settled
        }
        self.static = set(targets) - moving
        """The targets that no later variable takes the place of, which stay in every message."""
        self.last_use |= {v: math.inf for v in self.unsliced if chain.columns[v] in self.static}
        self.maximised = self._maximised()

    def _cell(self, variable: int) -> tuple[int, int]:
        return min(self.chain.steps[variable], self.chain.settled), self.chain.columns[variable]

    def _with_ancestors(self, columns: set[int]) -> set[int]:
        """Return the columns and their ancestors. The tables of any other column sum to 1."""
        of, parents = self.chain.columns, dict[int, set[int]]()
        for factor in self.chain.graph.factors:
            parents.setdefault(of[factor.scope[-1]], set()).update(of[v] for v in factor.scope)
        waiting = list(columns)
        for column in waiting:
            waiting += parents[column] - columns
            columns |= parents[column]
        return columns

    def _maximised(self) -> set[int]:
        """Return the variables of the best path, and keep them until all early ones are summed."""
        if self.first_maximised is None:
            return set()
        steps, columns, last_use = self.chain.steps, self.chain.columns, self.last_use
        early = {
            v
            for v in self.unsliced
            if steps[v] < self.first_maximised and last_use[v] < self.chain.repeated
        }
        maximised = {
            v
            for v in self.unsliced
            if v not in early and (columns[v] in self.targets or last_use[v] > steps[v])
        }
        # Sums and maxima do not commute, so no maximum may be taken before the last of those sums.
        last_sum = max((last_use[v] for v in early), default=0)
        last_use |= {v: max(last_use[v], last_sum) for v in maximised}
        return maximised

    @property
    def has_hidden(self) -> bool:
        """Whether some variable that matters is not observed in any sequence."""
        return not all(self.ever_seen[self._cell(variable)] for variable in self.unsliced)

    def slices(self) -> Iterator[Slice]:
        """Yield the plan of each step, up to the one that is repeated."""
        born: dict[int, list[int]] = {}
        for variable in sorted(self.unsliced, key=self.chain.columns.__getitem__):
            born.setdefault(self.chain.steps[variable], []).append(variable)
        interface: list[int] = []
        for step in range(self.chain.repeated + 1):
            own = born.get(step, [])
            # This order, by step and then by column, makes one step's message fit the next.
            outgoing = [v for v in (*interface, *own) if self.last_use[v] > step]
            gapped = [v for v in own if self.ever_seen[self._cell(v)]]
            yield self._planned(step, interface, outgoing, gapped)
            interface = outgoing

    def _planned(
        self, step: int, incoming: list[int], outgoing: list[int], gapped: list[int]
    ) -> Slice:
        tables = self.tables.get(step, [])
        for scope, cells, child in tables:
            if cells is None:
                raise MissingTable(scope, child)
        scopes = [incoming, *(self.axes(table.scope) for table in tables), *([v] for v in gapped)]
        variables = sorted({variable for scope in scopes for variable in scope})
        number = {variable: at for at, variable in enumerate(variables)}
        lists = Lists.of([[number[v] for v in scope] for scope in scopes])
        sizes = np.array([self.sizes[v] for v in variables], np.int64)
        maximised = tuple(number[v] for v in variables if v in self.maximised)
        staging = Staging.of(len(variables), [Stage(maximised, MAX)])
        kept = np.array([number[v] for v in outgoing], np.int64)
        staging.stages[kept] = KEEP
        order = find_order(sizes, lists, staging.stages, tries=3 if len(variables) > 4 else 1).order
        plan = plan_elimination(sizes, lists, staging, order, kept)
        tape = checked_schedule(plan, TRACEABLE if self.maximised else FORWARD)
        return Slice(step, incoming, outgoing, tables, gapped, variables, tape)

    def axes(self, scope: Sequence[int]) -> list[int]:
        """Return the variables of a scope that stay axes of its table."""
        return [variable for variable in scope if variable not in self.sliced]
