"""Describe a model's variables and factors to the page's script, by name."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

from pgm.drawing.html.content import as_html, element
from pgm.drawing.html.program import Program
from pgm.drawing.scenes import cards
from pgm.language.names import quote_state
from pgm.networks.network import Network
from pgm.text.errors import printable
from pgm_solvers.ir.factors import NoisyMax, NoisyOr, Table

MAX_SLIDERS = 64
"""The most numbers in a table that has sliders."""


def variables_of(network: Network, program: Program) -> Iterator[dict[str, Any]]:
    """Yield what `browser/model.js` calls a Variable, for each that has a name."""
    names = network.variables
    for variable, domain in enumerate(names.domains):
        is_utility = variable in network.utilities
        can_be_set = network.is_bayesian and not is_utility
        yield {
            "name": printable(names.shown(variable)),
            "states": [printable(quote_state(state)) for state in domain.names],
            "cause": program.tables_of(network.positions[variable])[-1] if can_be_set else None,
            "isDecision": variable in network.decisions,
            "values": list(map(float, names.values(variable))) if is_utility else None,
        }


def factors_of(network: Network, program: Program) -> Iterator[dict[str, Any]]:
    """Yield what `browser/model.js` calls a Factor, for each of the model's own."""
    headings = Counter[str]()
    for position, factor in enumerate(program.factors):
        is_own = factor is network.graph.factors[position]
        heading = network.meaning(factor) if is_own else f"do({network.shown(factor.scope[-1])})"
        headings[heading] += 1
        if headings[heading] > 1:  # The address tells factors apart by their headings.
            heading += f" ({headings[heading]})"
        tables = program.tables_of(position)
        is_listed = len(tables) == 1 and factor.scope and factor.child not in network.utilities
        yield {
            "heading": printable(heading),
            "scope": factor.scope,
            "child": factor.child,
            "table": tables[0] if is_listed else None,
            "sharedWith": _first_use(network, position) if is_own else position,
            "hasSliders": is_own and _has_sliders(network, position),
        }


def _first_use(network: Network, position: int) -> int:
    """Return the first factor that shares this one's table, since a slider moves them together."""
    name = network.shared_names.get(position)
    return position if name is None else network.shared[name][0]


def _has_sliders(network: Network, position: int) -> bool:
    """Say whether a factor is a small table. With other numbers, a policy might not be the best."""
    factor, sizes = network.graph.factors[position], network.graph.sizes
    is_small = math.prod(sizes[variable] for variable in factor.scope) <= MAX_SLIDERS
    has_rows = isinstance(factor, Table) and factor.child not in network.utilities
    return has_rows and is_small and not network.decisions


def summaries(network: Network) -> Iterator[str]:
    """Yield a template for each utility and each noisy cause, with its numbers as typed."""
    for position, factor in enumerate(network.graph.factors):
        if isinstance(factor, NoisyOr | NoisyMax) or factor.child in network.utilities:
            numbers = cards.numbers(network, factor, network.variables.names.__getitem__)
            yield element("template", as_html(numbers), id=f"summary{position}")
