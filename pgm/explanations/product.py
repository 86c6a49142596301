"""Write the product that a question sums over as on a blackboard, with nothing simplified."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pgm.explanations.symbols import Symbols
from pgm.inference.answer import Question
from pgm.inference.conditions import Observation, Setting, Weighting, observed
from pgm.inference.engine import Engine
from pgm.networks.network import Network
from pgm.text.errors import Error, TooLarge
from pgm_solvers.ir.factors import AnyFactor, Cells, Clause, Gate, Lookup, Table, Tally
from pgm_solvers.runtime.limits import ZeroWeight

MAX_TABLES = 5000


@dataclass(frozen=True, eq=False)
class Term:
    """A table as it is written: P(Wet=F | Rains), φ₁(A, B) or τ₁(B)."""

    symbol: str
    label: str
    scope: tuple[int, ...]  # ascending, without the variables that are fixed
    factor: AnyFactor | None = None  # None for a table that a step made
    meaning: str = ""  # what a factor's symbol stands for

    @property
    def short(self) -> str:
        """The table's symbol, or its heading without the parents."""
        child, bar, _ = self.symbol.partition(" | ")
        return f"{child} | …)" if bar else child


def factor_symbols(network: Network, *, cpds: bool = False) -> dict[int, str]:
    """Return the symbol of each factor that is not a CPD, by its position in the network's graph.

    Every explanation of the network uses these symbols, whatever its question. With `cpds`, the
    conditional tables get the symbols that are left, for a picture that has no room for P(…).
    """
    symbols = Symbols(network.variables)
    named = _name_factors(network, symbols)
    rest = [at for at in range(len(network.graph.factors)) if cpds and at not in named]
    return named | {at: symbols.for_factor() for at in rest}


def _name_factors(network: Network, symbols: Symbols) -> dict[int, str]:
    return {
        at: symbols.for_clause() if _is_clause(factor) else symbols.for_factor()
        for at, factor in enumerate(network.graph.factors)
        if factor.child is None
    }


def _is_clause(factor: AnyFactor) -> bool:
    """Say whether the factor is a clause, as it is read from a CNF file or from a constraint."""
    if isinstance(factor, Gate) and factor.child is None and factor.totals == (1,):
        return len(factor.parts) == 1 and _is_disjunction(factor.parts[0])
    return isinstance(factor, Clause)


def _is_disjunction(test: Lookup | Tally) -> bool:
    """Say whether the test is a literal, or asks for at least one of some literals."""
    if isinstance(test, Lookup):
        return True
    return test == Tally(test.parts, low=1, high=None) and all(map(_is_disjunction, test.parts))


class Product:
    """The tables whose product answers a question.

    The `terms` are restricted to the states of the `fixed` variables, and their product is summed
    over all but the `kept` variables. Unless it `restricts` them, no variable is fixed, and each
    observation is one more table, of ones and zeros.
    """

    def __init__(self, engine: Engine, question: Question, *, restricts: bool = True) -> None:
        self.network: Network = engine.network
        graph, given = self.network.graph, question.given
        if graph.projected:
            raise Error("explain does not cover formulas with hidden variables. Use count.")
        if len(graph.factors) + len(graph.sizes) > 2 * MAX_TABLES:
            raise TooLarge(f"explain takes models of at most about {MAX_TABLES:,} tables.")
        self.kept = tuple(dict.fromkeys([*question.scope, *question.event_variables]))
        evidence = observed(given)
        if not all(evidence.values()):
            raise ZeroWeight
        known = {v: s[0] for v, s in evidence.items() if len(s) == 1 and v not in self.kept}
        self.fixed = known if restricts else {}
        self.symbols = Symbols(self.network.variables)
        own_symbols = _name_factors(self.network, self.symbols)

        self.settings = {c.variable for c in given if isinstance(c, Setting) and not c.chances}
        texts = {id(c.factor): str(c) for c in given if isinstance(c, Weighting)}
        self._at_random = {
            c.variable: str(c) for c in given if isinstance(c, Setting) and c.chances
        }
        self.terms: list[Term] = []
        # The model's factors keep their positions, since a model that has any allows no do(…).
        for at, factor in enumerate(engine.graph(given).factors):
            if factor.child not in self.settings:
                self._add(factor, texts.get(id(factor), ""), own_symbols.get(at))
        for condition in given:
            if (
                isinstance(condition, Observation | Setting)
                and condition.variable not in self.fixed
                and not (isinstance(condition, Setting) and condition.chances)
            ):
                self._add_indicator(condition.variable, evidence, str(condition))
        covered = {v for term in self.terms for v in _covered(term.factor)}
        for variable in sorted({*range(len(graph.sizes))} - covered - self.fixed.keys()):
            self._add_indicator(variable, {}, "1")
        are_clauses = len(self.terms) == len(graph.factors) and all(map(_is_clause, graph.factors))
        self._counts_clauses = are_clauses and not self.kept

    def _add_indicator(
        self, variable: int, evidence: dict[int, tuple[int, ...]], text: str
    ) -> None:
        """Add a table that is 1 for the states that the evidence allows, and 0 for the others."""
        states = np.arange(self.network.graph.sizes[variable])
        cells = Cells(np.isin(states, evidence.get(variable, states)).astype(float))
        self._add(Table((variable,), cells), text)

    def _add(self, factor: AnyFactor, meaning: str, symbol: str | None = None) -> None:
        scope = tuple(sorted(v for v in factor.scope if v not in self.fixed))
        if factor.child is None:
            term = self.term(symbol or self.symbols.for_factor(), scope)
            meaning = meaning or self.network.meaning(factor)
            self.terms.append(replace(term, factor=factor, meaning=meaning))
        else:
            *parents, child = map(self._argument, factor.scope)
            label = f"P({child} | {', '.join(parents)})" if parents else f"P({child})"
            if factor.child in self._at_random:  # This is not the model's own table.
                label = f"P({child} | {self._at_random[factor.child]})"
            self.terms.append(Term(label, label, scope, factor))

    def _argument(self, variable: int) -> str:
        names = self.network.variables
        if variable in self.fixed:
            return names.equation(variable, self.fixed[variable])
        return names.shown(variable)

    def new_table(self, scope: Sequence[int]) -> Term:
        """Return the table that the next step makes, with a symbol of its own."""
        if self._counts_clauses:
            return self.term(self.symbols.for_partial_count(has_arguments=bool(scope)), scope)
        return self.term(self.symbols.for_new_table(), scope)

    def term(self, symbol: str, scope: Sequence[int]) -> Term:
        """Return a table that is written as this symbol, with its variables in brackets."""
        label = f"{symbol}({self.listed(scope)})" if scope else symbol
        return Term(symbol, label, tuple(scope))

    def listed(self, variables: Sequence[int]) -> str:
        return ", ".join(map(self.network.shown, variables))


def _covered(factor: AnyFactor | None) -> Sequence[int]:
    """Return the variables that the factor gives weights to: a CPD's child, or else its scope."""
    assert factor is not None
    return factor.scope if factor.child is None else [factor.child]
