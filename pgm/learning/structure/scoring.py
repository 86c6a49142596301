"""Score a network's graph on data, with its tables fitted afresh."""

import math
from typing import Any

import numpy as np

from pgm.learning.fitting import Learner, amount
from pgm.text.errors import Error, choose
from pgm_solvers.ir.arithmetic import Floats
from pgm_solvers.structure.independence import n_log_n
from pgm_solvers.structure.scores import SCORES, Rule

TITLES = {"loglik": "Log-likelihood", "bic": "BIC", "aic": "AIC", "bdeu": "BDeu", "k2": "K2"}


def read_rule(score: Any, size: Any) -> Rule:
    """Return the score that has this name. Only `bdeu` takes an equivalent sample size."""
    name = choose("score", str(score).lower(), SCORES)
    if not amount("size", size):
        raise Error("size must be above 0.")
    if size != 1 and name != "bdeu":
        raise Error(f"size is the equivalent sample size of the score bdeu, not of {name}.")
    return Rule(name, float(size))


def free_parameters(learner: Learner) -> int:
    """Return how many numbers are fitted. Each row of a table has one fewer than its states."""
    return sum(math.prod(shape) - math.prod(shape[:-1]) for shape in learner.fitter.shapes)


def score_of(learner: Learner, rule: Rule, observations: float) -> float:
    """Return the score of a learner's graph on its data."""
    fitter, weights = learner.fitter, learner.weights[None]
    if rule.is_bayesian and fitter.needs_em:
        raise Error(
            f"the score {rule.name} has no formula where something is unseen: a gap, a hidden "
            "variable, or a step before the first row. Use bic or aic."
        )
    counts, tables = learner.fit(weights, learner.pseudo_counts(0, 0))
    if fitter.needs_em:
        with learner.engine.answering():
            fit = float(fitter.log_likelihood(weights, tables)[0])
    else:
        fit = math.fsum(_fit_of_table(table, rule) for [table] in fitter.split(counts))
    return fit - rule.penalty(observations) * free_parameters(learner)


def _fit_of_table(counts: Floats, rule: Rule) -> float:
    """Return a table's log-likelihood, or for a Bayesian score its log marginal likelihood."""
    totals = np.atleast_1d(counts.sum(axis=-1))
    if not rule.is_bayesian:
        return float(n_log_n(counts).sum() - n_log_n(totals).sum())
    per_cell = 1.0 if rule.name == "k2" else rule.size / counts.size
    return _log_rising(counts, per_cell) - _log_rising(totals, per_cell * counts.shape[-1])


def _log_rising(counts: Floats, pseudo: float) -> float:
    """Return the sum of ln Γ(a + n) − ln Γ(a) over the counts n, for the pseudo-count a."""
    seen = counts[counts > 0].tolist()
    return math.fsum(math.lgamma(pseudo + count) - math.lgamma(pseudo) for count in seen)
