"""A checked model: names on top of a factor graph."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from pgm.structure.names import Variables
from pgm.structure.statements import Formula
from pgm_solvers.ir import Factor, FactorGraph, is_unknown


@dataclass(frozen=True, eq=False)
class Network:
    variables: Variables
    graph: FactorGraph
    open: frozenset[int]
    """Variables whose states are yet to be taken from data. Until then they stand as Booleans."""
    is_signed: bool = False
    """Whether it has negative weights, and so is no distribution."""
    formulas: Mapping[int, Formula] = field(default_factory=dict)
    """What was written for each definition and constraint, by its position in `graph.factors`."""

    @cached_property
    def own(self) -> dict[int, Factor]:
        """The factor that gives each variable's distribution, where it has one."""
        return {factor.child: factor for factor in self.graph.factors if factor.child is not None}

    def parents(self, variable: int) -> tuple[int, ...]:
        return self.own[variable].scope[:-1] if variable in self.own else ()

    @cached_property
    def is_bayesian(self) -> bool:
        """Whether it is one conditional table for each variable and nothing else, so that Z = 1."""
        return len(self.own) == len(self.variables) == len(self.graph.factors)

    @cached_property
    def unknown(self) -> list[int]:
        """The variables whose tables have no numbers."""
        return [variable for variable, factor in self.own.items() if is_unknown(factor)]

    def heading(self, variable: int) -> str:
        """P(Wet | Rains, Outside), for the variable Wet."""
        parents = ", ".join(map(self.variables.shown, self.parents(variable)))
        return f"P({self.variables.shown(variable)}{' | ' if parents else ''}{parents})"
