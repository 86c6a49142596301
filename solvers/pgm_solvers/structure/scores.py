"""Score a graph on complete data. Each score is a sum over the families, and higher is better.

`loglik` is the log-likelihood of the best tables. `bic` (Schwarz, 1978) takes ½ ln n from that for
each free parameter, and `aic` (Akaike, 1974) takes 1. `bdeu` (Buntine, 1991) and `k2` (Cooper and
Herskovits, 1992) are the logarithm of the marginal likelihood, with the tables integrated out.
"""

import math
from typing import NamedTuple

import numpy as np

from pgm_solvers.structure.knowledge import Knowledge
from pgm_solvers.structure.sample import Sample
from pgm_solvers.structure.sets import Graph, Set, members
from pgm_solvers.structure.terms import Prior, Terms

SCORES = ("loglik", "bic", "aic", "bdeu", "k2")

MAX_TABLE = 2**16
"""The most cells in a table that a search will propose."""


class Rule(NamedTuple):
    """A score by its name, with the equivalent sample size that `bdeu` takes."""

    name: str = "bic"
    size: float = 1.0

    @property
    def is_bayesian(self) -> bool:
        return self.name in ("bdeu", "k2")

    def penalty(self, observations: float) -> float:
        """Return what each free parameter costs."""
        if self.name == "bic":
            return math.log(max(observations, 1)) / 2
        return 1.0 if self.name == "aic" else 0.0

    def priors(self, states: int) -> tuple[Prior, Prior]:
        """Return the priors of a family's term and of its parents', for a child of this size."""
        if self.name == "k2":
            return Prior(per_cell=1.0), Prior(per_cell=float(states))
        prior = Prior(per_table=float(self.size) if self.name == "bdeu" else 0.0)
        return prior, prior


class Scores:
    """The scores of families under one rule, and the parents that would raise them."""

    def __init__(self, sample: Sample, rule: Rule, knowledge: Knowledge) -> None:
        self.sample, self.rule, self.knowledge = sample, rule, knowledge
        self.terms = Terms(sample)
        self.penalty = round(rule.penalty(sample.total) * self.terms.scale) / self.terms.scale
        self._sizes = np.array(sample.sizes, float)
        self._priors = list(map(rule.priors, sample.sizes))
        self._families: dict[tuple[int, Set], float] = {}
        self._additions: dict[tuple[int, Set], list[tuple[float, Set]]] = {}

    def __reduce__(self) -> tuple[type["Scores"], tuple[Sample, Rule, Knowledge]]:
        return Scores, (self.sample, self.rule, self.knowledge)

    def total(self, graph: Graph) -> float:
        return sum(self.family(child, parents) for child, parents in enumerate(graph))

    def family(self, child: int, parents: Set) -> float:
        """Return the score of one variable with these parents."""
        if (key := (child, parents)) not in self._families:
            of_family, of_parents = self._priors[child]
            fit = self.terms.of(parents | 1 << child, of_family) - self.terms.of(
                parents, of_parents
            )
            self._families[key] = fit - self.penalty * self._parameters(child, parents)
        return self._families[key]

    def _parameters(self, child: int, parents: Set) -> int:
        return (self.sample.sizes[child] - 1) * self.sample.combinations(members(parents))

    def additions(self, child: int, parents: Set) -> list[tuple[float, Set]]:
        """Return the score and the parents of each better family that has one more parent."""
        if (key := (child, parents)) not in self._additions:
            self._additions[key] = self._better_by_one(child, parents)
        return self._additions[key]

    def _better_by_one(self, child: int, parents: Set) -> list[tuple[float, Set]]:
        candidates = self.knowledge.allowed[child] & ~parents
        if not candidates or parents.bit_count() >= self.knowledge.max_parents:
            return []
        now, size = self.family(child, parents), self.sample.sizes[child]
        rows = self.sample.combinations(members(parents))
        cost = self.penalty * (size - 1) * rows
        if -2 * cost <= now:  # A parent at least doubles the cost, and no fit is above 0.
            return []
        of_family, of_parents = self._priors[child]
        fits = self.terms.extended(parents | 1 << child, of_family)
        scores = fits - self.terms.extended(parents, of_parents) - cost * self._sizes
        better = (scores > now).nonzero()[0]
        return [
            (score, parents | 1 << other)
            for other, score in zip(better.tolist(), scores[better].tolist(), strict=True)
            if candidates >> other & 1 and size * rows * self.sample.sizes[other] <= MAX_TABLE
        ]
