"""A checked model: names on top of a factor graph."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING

from pgm.language.formula import in_symbols, show
from pgm.language.names import Symbolic, Variables, heading_of, quote
from pgm.language.styles import Mark
from pgm.language.syntax import Formula
from pgm.networks.looks import Looks
from pgm.networks.utilities import UtilityCells
from pgm.text.errors import Error
from pgm_solvers.graphs.separation import Dag
from pgm_solvers.ir.arithmetic import Floats
from pgm_solvers.ir.factors import (
    AnyFactor,
    Cells,
    Clause,
    FactorGraph,
    Gate,
    Table,
    is_formula,
    is_unknown,
)

if TYPE_CHECKING:
    from pgm.networks.timeline import Timeline


@dataclass(frozen=True, eq=False)
class Network:
    """A model that has passed every check: a factor graph, and the names of its variables."""

    variables: Variables
    graph: FactorGraph
    open: frozenset[int]
    """The variables whose states are yet to be taken from data. Until then they are Booleans."""
    is_signed: bool = False
    """Whether the network has negative weights, and so is no distribution."""
    formulas: Mapping[int, Formula] = field(default_factory=dict)
    """The formula of each definition and constraint, by its position in `graph.factors`."""
    row_counts: Mapping[int, Floats] = field(default_factory=dict)
    """The number of rows of data behind each row of a table, for each table that was learned."""
    as_written: frozenset[int] = frozenset()
    """The variables whose rounded rows count as written, as in UAI. `graph` has them rescaled."""
    looks: Looks = field(default_factory=Looks)
    """How the model asks to be drawn."""
    is_rounded: bool = False
    """Whether some of its numbers are only close to those written, as exp(1) is."""
    shared: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """The uses of each shared table, by their positions in `graph.factors`, in ascending order.

    They are tables over variables with the same states, and they have one `Cells` or none. The
    passes of an open loop share their table too, or their noisy-OR, under a name such as X[t].
    """
    time: "Timeline | None" = None
    """How a dynamic network goes on for ever, after the steps that `graph` holds."""
    cut_after: int | None = None
    """The last step, if this is a dynamic network that has been unrolled."""
    roles: Mapping[str, frozenset[int]] = field(default_factory=dict)
    """The variables that have each role. A role that none has is left out."""
    bidirected: tuple[tuple[int, int], ...] = ()
    """The pairs that share an unnamed cause, in ascending order. No table allows for it."""
    decisions: tuple[int, ...] = ()
    """The variables that are chosen, in the order in which they are.

    The parents of one are what it is said to know. Its table has no numbers, unless it is set or
    the network `follows_policy`.
    """
    utilities: frozenset[int] = frozenset()
    """The variables whose sum is to be made large. Their tables have `UtilityCells`, or none."""
    follows_policy: bool = False
    """Whether the rules of the best policy have been made the tables of the decisions."""

    @property
    def is_influence_diagram(self) -> bool:
        return bool(self.decisions or self.utilities)

    @property
    def is_undecided(self) -> bool:
        """Whether it has decisions, and they do not yet follow a policy."""
        return bool(self.decisions) and not self.follows_policy

    @cached_property
    def chance(self) -> list[int]:
        """The variables that are neither decisions nor utilities."""
        others = self.utilities.union(self.decisions)
        return [variable for variable in range(len(self.variables)) if variable not in others]

    def utility_of(self, variable: int) -> Cells | None:
        """Return a utility's value for each configuration of its parents, if it has numbers."""
        table = self.cpds.get(variable)
        cells = table.cells if isinstance(table, Table) else None
        return cells.values if isinstance(cells, UtilityCells) else None

    def utility_table(self, variable: int) -> Table:
        """Return those values as a table over the parents, with no axis for the utility itself."""
        return Table(self.parents(variable), self.utility_of(variable))

    @property
    def latent(self) -> frozenset[int]:
        """The variables that data never show."""
        return self.roles.get("latent", frozenset())

    @property
    def inferred(self) -> frozenset[int]:
        """The variables that were never seen in the data to which EM fitted their tables."""
        return self.roles.get("inferred", frozenset())

    @property
    def has_worlds(self) -> bool:
        """Whether it was made for one counterfactual question, and holds only with its evidence."""
        return any(isinstance(name, Symbolic) for name in self.variables.names)

    def with_role(self, role: str, variables: Iterable[int]) -> "Network":
        """Return the network in which just these variables have the role."""
        roles = {**self.roles, role: frozenset(variables)}
        return replace(self, roles={name: cast for name, cast in roles.items() if cast})

    def marked(self, mark: Mark) -> list[int]:
        """Return the variables whose style gives them this mark."""
        styles = self.looks.nodes.items()
        return sorted(self.variables.numbers[name] for name, style in styles if style.mark == mark)

    @cached_property
    def graph_as_written(self) -> FactorGraph:
        """The graph in which each table that counts as written is a factor with those numbers."""
        if not self.as_written:
            return self.graph
        factors = (
            Table(factor.scope, Cells(factor.cells.written))
            if factor.child in self.as_written and isinstance(factor, Table) and factor.cells
            else factor
            for factor in self.graph.factors
        )
        return self.graph._replace(factors=tuple(factors))

    @cached_property
    def cpds(self) -> dict[int, AnyFactor]:
        """The factor that gives each variable's distribution, where it has one."""
        return {factor.child: factor for factor in self.graph.factors if factor.child is not None}

    @cached_property
    def positions(self) -> dict[int, int]:
        """The position in `graph.factors` of each variable's distribution, where it has one."""
        return {f.child: at for at, f in enumerate(self.graph.factors) if f.child is not None}

    @cached_property
    def shared_names(self) -> dict[int, str]:
        """The name of the shared table at each position in `graph.factors` that uses one."""
        return {position: name for name, uses in self.shared.items() for position in uses}

    @cached_property
    def repeats(self) -> frozenset[int]:
        """The positions of the tables that only repeat the numbers of an earlier, tied one."""
        return frozenset(position for uses in self.shared.values() for position in uses[1:])

    @cached_property
    def with_same_states(self) -> list[tuple[int, ...]]:
        """The groups of variables that shared tables oblige to have the same states."""
        group_of: dict[int, set[int]] = {}
        for uses in self.shared.values():
            for alike in zip(*(self.graph.factors[at].scope for at in uses), strict=True):
                largest = max((group_of.setdefault(v, {v}) for v in alike), key=len)
                for variable in alike:
                    if (group := group_of[variable]) is not largest:
                        largest |= group
                        group_of |= dict.fromkeys(group, largest)
        distinct = {id(group): group for group in group_of.values()}
        return sorted(tuple(sorted(group)) for group in distinct.values())

    def factors_about(self, variable: int) -> list[int]:
        """Return the positions of a variable's CPD, and of the factors and constraints on it."""
        return [
            position
            for position, factor in enumerate(self.graph.factors)
            if factor.child == variable or (factor.child is None and variable in factor.scope)
        ]

    def parents(self, variable: int) -> tuple[int, ...]:
        return self.cpds[variable].scope[:-1] if variable in self.cpds else ()

    @cached_property
    def is_bayesian(self) -> bool:
        """Whether the factors are exactly one conditional table for each variable."""
        return len(self.cpds) == len(self.variables) == len(self.graph.factors)

    @cached_property
    def is_formula(self) -> bool:
        """Whether the model is made of constraints, so that its solutions can be counted."""
        return is_formula(self.graph_as_written)

    @property
    def sums_to_one(self) -> bool:
        """Whether Z is known to be 1, so that no answer needs dividing by it."""
        return self.is_bayesian and not self.as_written

    @cached_property
    def unknown(self) -> list[int]:
        """The variables whose tables lack their numbers. A decision needs none."""
        decisions = set(self.decisions)
        return [v for v, factor in self.cpds.items() if is_unknown(factor) and v not in decisions]

    @cached_property
    def unknown_factors(self) -> list[AnyFactor]:
        """The undirected factors that have no numbers."""
        return [f for f in self.graph.factors if f.child is None and is_unknown(f)]

    @cached_property
    def dag(self) -> Dag:
        """The graph, in which a decision with no rule yet depends on all that it remembers."""
        factors, known = list(self.graph.factors), dict[int, None]()
        for decision in self.decisions:
            known |= dict.fromkeys(self.parents(decision))
            if is_unknown(self.cpds[decision]):
                factors[self.positions[decision]] = Table((*known, decision), None, decision)
            known[decision] = None
        return Dag.of(self.graph._replace(factors=tuple(factors)), self.bidirected)

    def shown(self, variable: int) -> str:
        """Return the variable's name as it must be typed, or "(hidden)" if it has no name."""
        return self.variables.shown(variable) if variable < len(self.variables) else "(hidden)"

    def in_brief(self, variables: Sequence[int]) -> list[str]:
        """Return the variables' names, with one name for a series of which several are there."""
        names, time = [self.variables.names[variable] for variable in variables], self.time
        located = [time.locate(name) if time else None for name in names]
        steps = Counter(found[0] for found in located if found)
        brief = (
            time.series[found[0]].name if time and found and steps[found[0]] > 1 else name
            for name, found in zip(names, located, strict=True)
        )
        return list(map(quote, dict.fromkeys(brief)))

    def meaning(self, factor: AnyFactor) -> str:
        """Return the formula that a factor stands for, or else the heading of its table."""
        if isinstance(factor, Clause):
            literals = (
                f"¬{self.shown(-literal - 1)}" if literal < 0 else self.shown(literal - 1)
                for literal in factor.literals
            )
            return " ∨ ".join(literals) or "false"
        if isinstance(factor, Gate) and factor in self._formula_of:
            formula = in_symbols(show(self._formula_of[factor]))
            return formula if factor.child is None else f"{self.shown(factor.child)} = {formula}"
        if factor.child is not None:
            return self.heading(factor.child)
        return f"factor({', '.join(map(self.shown, factor.scope))})"

    def describe(self, factor: AnyFactor) -> str:
        """Return the factor's meaning in a form that can stand in a sentence."""
        text = self.meaning(factor)
        return f"({text})" if isinstance(factor, Clause | Gate) else text

    @cached_property
    def _formula_of(self) -> dict[AnyFactor, Formula]:
        return {self.graph.factors[index]: formula for index, formula in self.formulas.items()}

    def heading(self, variable: int) -> str:
        """Return the heading of the variable's table, such as P(Wet | Rains, Outside)."""
        name, *parents = map(self.variables.shown, (variable, *self.parents(variable)))
        if variable in self.utilities:
            return f"utility {name}({', '.join(parents)})"
        if variable in self.decisions and is_unknown(self.cpds[variable]):
            return f"decision {name} | {', '.join(parents)}".removesuffix(" | ")
        return heading_of(name, parents)


def require_no_bidirected(network: Network, fault: str, mend: str = "") -> None:
    """Raise an error if the network has an arc <->. The `fault` says what cannot be done then."""
    if network.bidirected:
        one, other = map(network.shown, network.bidirected[0])
        taken = network.variables.numbers.keys() | network.variables.families
        cause = next(name for n in count(1) if (name := f"U{n}" if n > 1 else "U") not in taken)
        named = (
            f"take that arc out (of the file, or with undo) and name their common cause: latent "
            f"{cause}  arcs {one} <- {cause} -> {other}"
        )
        advice = f"{mend}, or {named}" if mend else f"Instead, {named}"
        raise Error(f"with the arc {one} <-> {other}, {fault}. {advice}")


def require_distinct(network: Network, variables: Sequence[int]) -> None:
    """Raise an error if a variable is listed twice."""
    if len(set(variables)) < len(variables):
        [(repeated, _)] = Counter(variables).most_common(1)
        raise Error(f"{network.variables.shown(repeated)} is listed twice.")
