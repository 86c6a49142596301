"""How large a model is, and what it costs to solve."""

import math
from collections import Counter

from pgm.inference.engine import Engine
from pgm.results.display import Report, columns, json_number, show_bytes, show_count
from pgm.structure.network import Network
from pgm_solvers.ir import Factor, NoisyOr, Table
from pgm_solvers.limits import OverBudget
from pgm_solvers.prepare import forecast


def summary(engine: Engine) -> Report:
    network, graph = engine.network, engine.network.graph
    arcs = sum(len(network.parents(variable)) for variable in network.own)
    free = sum(_free_parameters(network, factor) for factor in graph.factors)
    repeats = Counter(map(len, network.variables.domains))
    joint = math.prod(size**times for size, times in repeats.items()) - 1
    unknown = [network.variables.names[v] for v in network.unknown]
    kind = "Bayesian network" if network.is_bayesian else "factor graph"
    data: dict[str, object] = {
        "kind": kind,
        "variables": len(network.variables),
        "arcs": arcs,
        "factors": len(graph.factors),
        "free_parameters": free if free < 2**53 else json_number(free),
        "joint_parameters": joint if joint < 2**53 else json_number(joint),
        "unknown_tables": unknown,
    }
    rows = [
        ["variables", f"{len(network.variables):,}"],
        ["arcs", f"{arcs:,}"] if network.is_bayesian else ["factors", f"{len(graph.factors):,}"],
        ["free parameters", f"{show_count(free)}, where the full joint has {show_count(joint)}"],
    ]
    if unknown:
        rows.append(["tables without numbers", f"{len(unknown):,}"])
    try:
        cost = forecast(engine.planner([]))
    except OverBudget as plan:
        rows.append(
            ["largest table", f"{'more than ' * plan.at_least}{show_count(plan.cells)} cells"]
        )
        data |= dict.fromkeys(["width", "largest_table", "cells", "memory"])
    else:
        data |= cost._asdict()
        rows += [
            ["width", f"{cost.width} (an upper bound on the treewidth)"],
            ["largest table", f"{show_count(cost.largest_table)} cells"],
            [
                "all marginals",
                f"{show_count(cost.cells)} products in {show_bytes(cost.memory)}, at most",
            ],
        ]
    return Report("\n".join([kind[0].upper() + kind[1:], *columns(rows)]), data)


def _free_parameters(network: Network, factor: Factor) -> int:
    if isinstance(factor, NoisyOr):
        return len(factor.strengths) + (factor.leak != 0)
    if not isinstance(factor, Table):
        return 0
    sizes = [network.graph.sizes[variable] for variable in factor.scope]
    return math.prod(sizes) - (1 if factor.child is None else math.prod(sizes[:-1]))
