"""Certain bounds on ln Z, which in a Bayesian network is ln P(evidence)."""

from collections.abc import Sequence

from pgm.inference.conditions import Condition, Setting, observed, with_assumptions
from pgm.inference.engine import Engine
from pgm.results.display import BEST_POLICY
from pgm.results.estimates import Bounds
from pgm.results.tables import Title
from pgm_solvers.approximate.bounds import bounds as solve


def bounds(engine: Engine, given: Sequence[Condition]) -> Bounds:
    """Return bounds on the logarithm of the total weight that agrees with the evidence."""
    with engine.answering(given):
        low, high, limit = solve(engine.planner(given), observed(given))
    texts = tuple(map(str, with_assumptions(engine.network, given)))
    settings = {BEST_POLICY, *(str(each) for each in given if isinstance(each, Setting))}
    title = Title([t for t in texts if t not in settings], [t for t in texts if t in settings])
    is_probability = engine.network.sums_to_one and title.events
    is_probability = is_probability and not any(getattr(c, "likelihood", None) for c in given)
    quantity = str(title) if is_probability else f"Z({', '.join(texts)})" if texts else "Z"
    return Bounds(low, high, limit, quantity, texts)
