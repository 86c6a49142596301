"""Counterfactuals as a transform: the actual world and those that might have been, in one network.

This is the twin network of Balke and Pearl (1994), for any number of worlds. A variable is copied
only where a change reaches it, so the worlds share all their other causes.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from pgm.language.names import Domain, Supposed, Symbolic, Variables
from pgm.networks.dynamic.unrolling import moved, with_names
from pgm.networks.network import Network
from pgm.networks.transforms import set_to
from pgm_solvers.graphs.separation import reach
from pgm_solvers.graphs.topological import parents_first
from pgm_solvers.ir.factors import (
    AnyFactor,
    Cells,
    FactorGraph,
    Gate,
    Lookup,
    NoisyMax,
    NoisyOr,
    Table,
    Tally,
    Term,
)
from pgm_solvers.ir.noisy import as_noisy_max
from pgm_solvers.ir.terms import is_in


class Worlds:
    """A Bayesian network to which counterfactual variables are added. Its own keep their numbers.

    It is right only together with the evidence that some actual variables are in the `known`
    states: to suppose what is so anyway changes nothing. The `cut` variables are set by do(…) in
    every world.
    """

    def __init__(
        self, network: Network, known: Mapping[int, int], cut: Collection[int] = ()
    ) -> None:
        self._actual, self._dag = network, network.dag.without_arcs_into(cut)
        self._names, self._domains = list(network.variables.names), [*network.variables.domains]
        self._factors = [network.cpds[variable] for variable in range(len(self._names))]
        self._known, self._cut = dict(known), cut
        self._numbers = dict(network.variables.numbers)
        self._original: dict[int, int] = {}  # the variable that each copy is of
        self._copies: dict[tuple[int, object], int] = {}
        self._copies |= {(variable, state): variable for variable, state in known.items()}

    def add(self, name: Supposed) -> int:
        """Add the variable that this name stands for, with all that it depends on."""
        if name in self._numbers:
            return self._numbers[name]
        variable, settings = name.looked_up(self._actual.variables)
        dag = self._dag.without_arcs_into(settings)
        changed = reach(dag.children, settings).keys() & reach(dag.parents, [variable]).keys()
        here: dict[int, int] = {}  # the copy that this world has of each variable
        for each in parents_first({v: dag.parents[v] for v in sorted(changed)}):
            called = name.of(self._actual.variables.names[each])
            if each in settings:
                here[each] = self._constant(each, settings[each], called)
            else:
                here[each] = self._copy(each, here, called)
        if name not in self._numbers:  # It is a variable that has another name already.
            same = here.get(variable, variable)
            states = tuple(range(len(self._domains[same])))
            new = len(self._names)
            gate = Gate((same, new), (Lookup(same, states),), states, new)
            self._new(name, self._domains[same], gate)
        return self._numbers[name]

    def tied_to_actual(self, names: Iterable[Supposed]) -> Network:
        """Return the network in which each Y[X=x] equals Y wherever X is x in fact.

        Copies that draw their own luck do not. Each world must set just one variable.
        """
        for name in names:
            self._tie(name)
        del self.network
        return self.network

    def _tie(self, name: Supposed) -> None:
        variable, settings = name.looked_up(self._actual.variables)
        [(cause, state)], copy = settings.items(), self._numbers.pop(name)
        self._names[copy] = Symbolic(f"{name}′")
        self._numbers[self._names[copy]] = copy
        domain, new = self._domains[variable], len(self._names)
        same = np.eye(len(domain))
        rows = np.empty((len(self._domains[cause]), len(domain), *same.shape))
        rows[:], rows[state] = same, same[:, None]
        self._new(name, domain, Table((cause, variable, copy, new), Cells(rows, rows=True), new))

    def _new(self, name: str, domain: Domain, factor: AnyFactor) -> int:
        self._numbers[name] = len(self._names)
        self._names.append(name)
        self._domains.append(domain)
        self._factors.append(factor)
        return self._numbers[name]

    def _constant(self, variable: int, state: int, name: str) -> int:
        """Return a variable that is sure to be in this state."""
        if (variable, state) not in self._copies:
            domain = self._domains[variable]
            new = self._new(name, domain, set_to(len(self._names), len(domain), state))
            self._copies[variable, state], self._known[new] = new, state
        return self._copies[variable, state]

    def _copy(self, variable: int, here: Mapping[int, int], name: str) -> int:
        """Return the variable with these copies for its parents. With the same ones it is one."""
        actual = self._actual.parents(variable)
        if (parents := tuple(here.get(parent, parent) for parent in actual)) == actual:
            return variable
        if (variable, parents) not in self._copies:
            self._bring_out_noise(variable)
            new = self._copies[variable, parents] = len(self._names)
            copies = {**dict(zip(actual, parents, strict=True)), variable: new}
            factor = moved(self._factors[variable], lambda old: copies.get(old, old))
            self._original[self._new(name, self._domains[variable], factor)] = variable
        return self._copies[variable, parents]

    def _bring_out_noise(self, child: int) -> None:
        """Make each draw of a noisy-OR a variable, so that it comes out the same in every world.

        A noisy-MAX is treated alike, unless a parent draws differently in different states. Its
        numbers then do not say how those draws go together.
        """
        if not isinstance(factor := self._factors[child], NoisyOr | NoisyMax):
            return
        scope, causes, leak, levels, _ = as_noisy_max(factor)
        if any(len(own) > 1 for own in causes):
            return
        shown = self._actual.variables.shown
        sources: list[tuple[str, list[Term], object]] = [("leak", [], leak)]
        for parent, own in zip(scope, causes, strict=False):
            size = len(self._domains[parent])
            sources += [(shown(parent), [is_in(parent, size, c.states)], c.chances) for c in own]
        domain = Domain([self._domains[child].names[state] for state in levels])
        draws: dict[int, list[Term]] = {}  # each draw, with the test of whether it counts
        for source, is_present, chances in sources:
            new, name = len(self._names), Symbolic(f"{shown(child)}~{source}")
            self._new(name, domain, Table((new,), Cells(np.array(chances), rows=True), new))
            draws[new] = is_present

        def reaches(level: int) -> Term:
            high = range(level, len(levels))
            ways = ([*tests, is_in(draw, len(levels), high)] for draw, tests in draws.items())
            return Tally(tuple(Tally(tuple(way), len(way)) for way in ways), 1)

        parts, totals = tuple(map(reaches, range(1, len(levels)))), np.argsort(levels).tolist()
        self._factors[child] = Gate((*scope[:-1], *draws, child), parts, tuple(totals), child)

    def undetermined(self, needed: Iterable[int]) -> list[int]:
        """Return the variables that are drawn at random in two worlds, among these ancestors.

        A table says how likely each draw is, but not how the two go together.
        """
        dag = self.network.dag.without_arcs_into(self._cut)
        copies: dict[int, list[int]] = {}
        for copy in reach(dag.parents, needed):
            copies.setdefault(self._original.get(copy, copy), []).append(copy)
        repeated = sorted(variable for variable, own in copies.items() if len(own) > 1)
        return [v for v in repeated if sum(map(self._is_random, copies[v])) > 1]

    def _is_random(self, variable: int) -> bool:
        """Say whether chance has a part in a variable, where its parents are as they are known."""
        factor = self._factors[variable]
        if not isinstance(factor, Table) or factor.cells is None:
            return isinstance(factor, NoisyOr | NoisyMax)
        rows = factor.cells.floats[
            tuple(self._known.get(p, slice(None)) for p in factor.scope[:-1])
        ]
        return bool((np.count_nonzero(rows, axis=-1) > 1).any())

    @cached_property
    def network(self) -> Network:
        """The network of all the worlds. `add` may not be called once it has been asked for."""
        actual, names = self._actual, self._names
        formulas = dict(actual.formulas)
        for copy, variable in self._original.items():
            if variable in actual.formulas:
                pairs = zip(actual.cpds[variable].scope, self._factors[copy].scope, strict=True)
                new_names = {names[old]: names[new] for old, new in pairs}
                formulas[copy] = with_names(actual.formulas[variable], new_names)
        return replace(
            actual,
            variables=Variables(names, self._domains),
            graph=FactorGraph(tuple(map(len, self._domains)), tuple(self._factors)),
            formulas=formulas,
            as_written=frozenset(),
            shared={},
        )
