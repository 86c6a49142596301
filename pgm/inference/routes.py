"""The way to an exact answer: by elimination, or for a wide formula by counting its solutions."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial

import numpy as np

from pgm.networks.network import Network
from pgm_solvers.exact import solve
from pgm_solvers.exact.layout import Planner
from pgm_solvers.exact.prepare import Findings, Prepared
from pgm_solvers.ir.arithmetic import Array, Ints, Weights
from pgm_solvers.ir.factors import Evidence
from pgm_solvers.runtime.limits import OverBudget, within

QUICK = 3e8
"""The most multiplications for which a formula is eliminated without a look at other ways."""

QUICK_IF_EXACT = 3e6
"""The same, for multiplications of whole numbers."""


class Routes:
    """The exact questions, for one model and for the graphs that evidence makes of it.

    Counting gains by what constraints rule out. A model that is held together by tables of weights
    gives it nothing to gain by, and so is eliminated or refused.
    """

    def __init__(self, network: Network) -> None:
        self.network = network

    def sum_product(
        self,
        planner: Planner,
        findings: Findings,
        keep: tuple[int, ...] = (),
        *,
        exact: bool = False,
    ) -> Weights:
        """Return the unnormalised P(keep, findings)."""
        if not self.network.is_formula:
            return solve.sum_product(planner, findings, keep, exact=exact)
        try:
            with _quickly(exact):
                return solve.sum_product(planner, findings, keep, exact=exact)
        except OverBudget as refusal:
            from pgm_solvers.counting import questions

            return questions.sum_product(planner, findings, keep, refusal, exact=exact)

    def marginals(self, planner: Planner, findings: Findings, *, exact: bool = False) -> Array:
        """Return the posterior probability of every state of every variable, end to end."""
        eliminate = partial(solve.marginals, planner)
        return self._posteriors(eliminate, planner, findings, None, exact)

    def posteriors(
        self, planner: Planner, question: Prepared, findings: Findings, *, exact: bool = False
    ) -> Array:
        """Do as `marginals` does, for the targets of a question that has been prepared."""
        eliminate = partial(solve.posteriors, question)
        return self._posteriors(eliminate, planner, findings, question.task.targets, exact)

    def _posteriors(
        self,
        eliminate: Callable[..., Array],
        planner: Planner,
        findings: Findings,
        targets: tuple[int, ...] | None,
        exact: bool,
    ) -> Array:
        if not self.network.is_formula:
            return eliminate(findings, exact=exact)
        try:
            with _quickly(exact):
                return eliminate(findings, exact=exact)
        except OverBudget as refusal:
            from pgm_solvers.counting import questions

            return questions.marginals(planner, findings, refusal, targets, exact=exact)

    def sample(
        self, planner: Planner, evidence: Evidence, count: int, rng: np.random.Generator
    ) -> Iterator[Ints]:
        """Return blocks of independent draws from the posterior, each as (variable, draw)."""
        from pgm_solvers.sampling.sample import sample

        if not self.network.is_formula:
            return sample(planner, evidence, count, rng)
        try:
            with _quickly(exact=False):
                return sample(planner, evidence, count, rng)
        except OverBudget as refusal:
            from pgm_solvers.counting.draws import sample_solutions

            return sample_solutions(planner.graph, evidence, count, rng, refusal)


def _quickly(exact: bool) -> AbstractContextManager[None]:
    """Return a context in which an elimination that is not quick is refused."""
    return within(work=QUICK_IF_EXACT if exact else QUICK)
