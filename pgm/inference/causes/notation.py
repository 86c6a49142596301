"""Write the formula for an effect as the books do, in text or in LaTeX."""

import re
from collections import Counter
from collections.abc import Callable, Mapping

from pgm.language.names import family_of
from pgm.networks.network import Network
from pgm_solvers.graphs.formulas import Factor, Formula, Probability, Quotient, Sum, named_in
from pgm_solvers.graphs.identification import Query
from pgm_solvers.graphs.topological import parents_first

_LETTER = re.compile(r"([A-Za-z])([0-9]*)")

Primes = Mapping[int, int]
"""How many values of each variable are in use. A sum over it again gives the next one a prime."""


class Notation:
    """A writer of one query's formula as plain text.

    Where every name is a capital letter, its value is the small one: P(y | do(x)).
    """

    bar, gap, prime, do = " | ", " ", "′", "do"
    divides_inline = True

    def __init__(self, network: Network, query: Query, formula: Formula) -> None:
        self.network, self.query, self.formula = network, query, formula
        named = sorted(named_in(formula).union(query.variables))
        families = (family_of(network.variables.names[variable])[0] for variable in named)
        self.is_small = all(_LETTER.fullmatch(name) and name.isupper() for name in families)
        order = parents_first(dict(enumerate(network.dag.parents)))
        self._rank = {variable: rank for rank, variable in enumerate(order)}
        self._primes = Counter(query.variables)
        self._names = {variable: self.name(variable) for variable in named}

    def name(self, variable: int) -> str:
        shown = self.network.shown(variable)
        return shown.lower() if self.is_small else shown

    def summation(self, over: str) -> str:
        return f"Σ_{{{over}}}" if "," in over else f"Σ_{over}"

    def bracketed(self, text: str) -> str:
        return f"[{text}]"

    def fraction(self, numerator: str, denominator: str) -> str:
        return f"[{numerator}] / [{denominator}]"

    def effect(self) -> str:
        """Return the left side, P(y | do(x))."""
        outcomes, treatments, given = (", ".join(map(self.name, part)) for part in self.query)
        return f"P({outcomes}{self.bar}{self.do}({treatments}){given and ', '}{given})"

    def value(self) -> str:
        """Return the right side."""
        return self._product(self.formula, self._primes)

    def _product(self, formula: Formula, primes: Primes) -> str:
        """Write effects before their causes, and sums last, so that the last needs no brackets."""
        factors = sorted(formula, key=self._place)
        texts = [self._factor(factor, primes) for factor in factors]
        for at, factor in enumerate(factors[:-1]):
            if isinstance(factor, Sum) or (isinstance(factor, Quotient) and self.divides_inline):
                texts[at] = self.bracketed(texts[at])
        return self.gap.join(texts) or "1"

    def _place(self, factor: Factor) -> tuple[int, int]:
        if isinstance(factor, Sum):
            return 2, -max(map(self._rank.__getitem__, factor.over))
        is_outcome = not factor.head.isdisjoint(self.query.outcomes)
        latest = len(self._rank) if is_outcome else max(map(self._rank.__getitem__, factor.head))
        return int(isinstance(factor, Quotient)), -latest

    def _factor(self, factor: Factor, primes: Primes) -> str:
        if isinstance(factor, Probability):
            head, given = (", ".join(self._values(v, primes)) for v in (factor.head, factor.given))
            return f"P({head}{given and self.bar}{given})"
        if isinstance(factor, Quotient):
            parts = (self._product(part, primes) for part in (factor.numerator, factor.denominator))
            return self.fraction(*parts)
        inner = {**primes, **{variable: primes.get(variable, 0) + 1 for variable in factor.over}}
        over = self.summation(",".join(self._values(factor.over, inner)))
        return f"{over} {self._product(factor.term, inner)}"

    def _values(self, variables: frozenset[int], primes: Primes) -> list[str]:
        """Name some variables: the treatments first, and then in the order of their declaration."""
        treatments = variables.intersection(self.query.treatments)
        ordered = sorted(treatments) + sorted(variables - treatments)
        return [self._names[variable] + self.prime * (primes[variable] - 1) for variable in ordered]


class LatexNotation(Notation):
    r"""A writer of the same as mathematics. `escape` makes a name fit to stand in \text{…}."""

    bar, gap, prime, do = r" \mid ", r" \, ", "'", r"\mathrm{do}"
    divides_inline = False

    def __init__(
        self, network: Network, query: Query, formula: Formula, escape: Callable[[str], str]
    ) -> None:
        self._escape = escape
        super().__init__(network, query, formula)

    def name(self, variable: int) -> str:
        family, indices = family_of(self.network.variables.names[variable])
        subscripts = list(map(str, indices))
        if (letter := _LETTER.fullmatch(family)) and not (letter[2] and indices):
            base = letter[1].lower() if self.is_small else letter[1]
            subscripts += filter(None, [letter[2]])
        else:
            base = rf"\text{{{self._escape(family)}}}"
        return f"{base}_{{{','.join(subscripts)}}}" if subscripts else base

    def summation(self, over: str) -> str:
        return rf"\sum_{{{over}}}"

    def bracketed(self, text: str) -> str:
        return rf"\left[ {text} \right]"

    def fraction(self, numerator: str, denominator: str) -> str:
        return rf"\frac{{{numerator}}}{{{denominator}}}"
