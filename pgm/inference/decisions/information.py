"""The value of information (Howard, 1966): in expected utility, or in bits about a target."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from pgm.inference.conditions import Condition, fixed_by, with_assumptions
from pgm.inference.decisions.solving import Problem
from pgm.inference.engine import Engine
from pgm.networks.network import Network
from pgm.results.diagnosis.gains import Gains
from pgm.text.errors import Error
from pgm_solvers.diagnosis.information import information_about
from pgm_solvers.ir.arithmetic import Array


def in_utility(
    engine: Engine, variables: Sequence[int], given: Sequence[Condition], *, exact: bool
) -> Gains:
    """Solve the diagram again with each variable known at the first decision, and subtract."""
    network = engine.network
    if not network.decisions:
        raise Error(
            "this model has no decision, so knowledge has no worth in utility. For its worth in "
            "bits, name a variable with --target (in Python, target=)."
        )
    problem = Problem(engine, given)
    if not problem.free:
        raise Error("every decision is set, so nothing that is learned could change one.")
    for variable in variables:
        _require_knowable(problem, variable)
    knowable = [v for v in _unknown(network, given) if problem.last_cause[v] is None]
    plan = problem.plan(exact=exact)
    plans = {variable: problem.plan(variable, exact=exact) for variable in variables or knowable}
    without, gains = problem.solved(plan, exact=exact).utility, {}
    nothing = Fraction(0) if exact else 0.0
    for variable, informed in plans.items():
        gains[variable] = nothing
        # What no rule would read cannot help, and needs no arithmetic.
        if informed != plan and any(variable in step.scope for step in informed.steps):
            known = problem.solved(informed, exact=exact).utility
            gain = known.values.item() - without.values.item()
            if gain > known.margins.item() + without.margins.item():
                gains[variable] = gain
    return Gains(
        _best_first(network, list(gains), np.array(list(gains.values()))),
        without.values.item(),
        tuple(map(str, given)),
        decision=network.variables.names[problem.free[0]],
    )


def _require_knowable(problem: Problem, variable: int) -> None:
    """Raise an error unless the variable could be known before the first decision that is left."""
    network = problem.network
    name, cause = network.shown(variable), problem.last_cause[variable]
    if variable in network.utilities or variable in network.decisions:
        kind = "utility" if variable in network.utilities else "decision"
        raise Error(f"{name} is a {kind}. Only a chance variable can be found out.")
    if cause is not None:
        raise Error(
            f"{name} depends on the decision {network.shown(cause)}, so it cannot be known before "
            f"deciding. Set that decision, with --given {network.variables.equation(cause, 0)}."
        )


def in_bits(
    engine: Engine, target: int, variables: Sequence[int], given: Sequence[Condition]
) -> Gains:
    """Return the mutual information of each variable with the target, given the evidence."""
    network = engine.network
    wanted = list(variables) or [v for v in _unknown(network, given) if v != target]
    engine.warn_of_guesswork(given, [target, *wanted])
    # Where all are wanted, the pass is the one that marginals take.
    is_all = not (variables or network.is_influence_diagram)
    only = None if is_all else tuple(sorted({*wanted, target}))
    with engine.answering(given):
        entropy, bits = information_about(*engine.pose(given), target, only)
    bits = bits[wanted if only is None else np.searchsorted(only, wanted)]
    shown = tuple(map(str, with_assumptions(network, given)))
    return Gains(
        _best_first(network, wanted, bits), entropy, shown, network.variables.names[target]
    )


def _unknown(network: Network, given: Sequence[Condition]) -> list[int]:
    """Return the chance variables that are yet to be found out, and could be."""
    left_out = network.latent.union(fixed_by(given))
    return [variable for variable in network.chance if variable not in left_out]


def _best_first(network: Network, variables: Sequence[int], gains: Array) -> dict[str, Any]:
    """Sort by gain. Gains that only rounding parts are made equal, and stay in declared order."""
    order = np.lexsort((np.array(variables), -gains))
    ranked, gains = np.array(variables, np.int64)[order], gains[order]
    if gains.dtype != object and len(gains):
        is_first = np.append(True, gains[1:] < gains[:-1] * (1 - 1e-11))
        ties = np.cumsum(is_first) - 1
        ranked, gains = ranked[np.lexsort((ranked, ties))], gains[is_first][ties]
    names = map(network.variables.names.__getitem__, ranked.tolist())
    return dict(zip(names, gains.tolist(), strict=True))
