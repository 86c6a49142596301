"""Certain bounds on ln Z, which in a Bayesian network is ln P(evidence)."""

from collections.abc import Sequence

from pgm.inference.conditions import Condition, Setting, Weighting, observed, with_assumptions
from pgm.inference.engine import Engine
from pgm.results.estimates import Bounds
from pgm_solvers.approximate.bounds import bounds as solve


def bounds(engine: Engine, given: Sequence[Condition]) -> Bounds:
    """Return bounds on the logarithm of the total weight that agrees with the evidence."""
    with engine.answering(given):
        low, high, limit = solve(engine.planner(given), observed(given))
    has_likelihood = any(isinstance(each, Weighting) and each.likelihood for each in given)
    has_evidence = not all(isinstance(each, Setting) for each in given)
    is_probability = engine.network.sums_to_one and has_evidence and not has_likelihood
    texts = tuple(map(str, with_assumptions(engine.network, given)))
    return Bounds(low, high, limit, "P(evidence)" if is_probability else "Z", texts)
