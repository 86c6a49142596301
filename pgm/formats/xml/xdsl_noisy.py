"""Read GeNIe's noisy-MAX nodes (Díez, 1993; Srinivas, 1993).

Each cause acts alone, as does the leak, and the child takes the earliest state of any. The
parameters have a row for each state of each parent, and then one for the leak. The rows are in
the order of `strengths`, or of the states if that is left out.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from pgm.formats.nodes import Nodes
from pgm.formats.xml.xdsl_nodes import Node
from pgm.language.names import quote
from pgm.language.syntax import MAX_CELLS, Formula, Levels, Named, Operation, Whole
from pgm.networks.building.tables import ROUNDED_TOLERANCE, TOLERANCE
from pgm.text.errors import Error, listing, plural, warn
from pgm_solvers.ir.arithmetic import Floats
from pgm_solvers.ir.factors import Cells


def turn_wide_nodes(by_id: Mapping[str, Node]) -> None:
    """Reverse the states of noisy-MAX nodes, if that alone keeps the tables within the limit.

    A node keeps the file's order of states where it can, even at the cost of a full table.
    """
    noisy = [node for node in by_id.values() if node.element.tag == "noisymax"]
    full = [node for node in noisy if not node.has_levels_in_order]

    def cells(node: Node) -> int:
        parents = (by_id[id_.text] for id_ in node.parent_ids if id_.text in by_id)
        return math.prod(len(each.states) for each in (*parents, node))

    if sum(map(cells, full)) <= MAX_CELLS:
        return
    if turned := [node for node in full if node.domain.true is None and len(node.states) > 1]:
        for node in turned:
            node.order = sorted(node.order, reverse=True)
        names = listing([quote(node.name.text) for node in turned], most=5)
        message = f"full tables would be too large, so the states of {names} are read in reverse"
        warn(f"{message}: noisy_max has them from lowest to highest.", turned[0].name.place)


def read_noisy_max(node: Node, parents: Sequence[Node], nodes: Nodes) -> Levels | Whole:
    """Return the node's causes, or else its full table with all states in the file's order."""
    if node.has_levels_in_order:
        matrices, leak = _parameters(node, parents)
        # Rows that are rounded further are rescaled as any table's are, with a warning.
        if abs(np.vstack([*matrices, leak]).sum(axis=1) - 1).max() < TOLERANCE:
            return _levels(node, parents, matrices, leak)
    nodes.reserve(node.name, math.prod(len(each.states) for each in (*parents, node)))
    return Whole(_full_table(*_parameters(node, parents)), node.element.one("parameters").place)


def _parameters(node: Node, parents: Sequence[Node]) -> tuple[list[Floats], Floats]:
    """Return a matrix for each parent, with a row for each of its states; and the leak's row."""
    element, name = node.element, quote(node.name.text)
    listed, shape, size = (
        element.one("parameters"),
        [len(p.states) for p in parents],
        len(node.states),
    )
    numbers, needed = Cells(listed.numbers).floats, (sum(shape) + 1) * size
    if len(numbers) != needed or not size:
        found = plural(len(numbers), "parameter")
        raise Error(f"{name} has {found} where {needed:,} are needed.", listed.place)
    rows = numbers.reshape(-1, size)
    if not (
        0 <= rows.min() <= rows.max() <= 2 and abs(rows.sum(axis=1) - 1).max() <= ROUNDED_TOLERANCE
    ):
        raise Error(f"a row of {name}'s parameters is no distribution.", listed.place)
    strengths = np.array([state for states in shape for state in range(states)])
    if element.all("strengths"):
        strengths = element.one("strengths").numbers
    matrices, first = [], 0
    for states in shape:
        order = strengths[first : first + states]
        if len(strengths) != sum(shape) or sorted(order) != list(range(states)):
            message = f"the strengths of {name} must list each parent's states once."
            raise Error(message, element.one("strengths").place)
        matrices.append(rows[first + np.argsort(order)])
        first += states
    return matrices, rows[-1]


def _levels(node: Node, parents: Sequence[Node], matrices: list[Floats], leak: Floats) -> Levels:
    """Return a cause for each state that has an effect, and at least one for each parent."""
    causes: list[tuple[Formula | None, Floats]] = []
    for parent, matrix in zip(parents, matrices, strict=True):
        active = [place for place in parent.order if matrix[place, :-1].any()]
        for place in active or parent.order[:1]:
            causes.append((Operation("in", (parent.name, parent.states[place])), matrix[place]))
    where = node.element.one("parameters").place
    entries = [
        (test, Named(tuple(zip(node.states, row.tolist(), strict=True))), where)
        for test, row in [*causes, (None, leak)]
    ]
    return Levels(entries, where)


def _full_table(matrices: list[Floats], leak: Floats) -> Floats:
    """Return all the numbers of the table, with the last parent changing fastest."""
    # The child is in state k or a later one only if every cause's effect is. So the probabilities
    # of these tails multiply, and the difference of two neighbouring tails is that of one state.
    product = leak[::-1].cumsum()[None, ::-1]
    for matrix in matrices:
        tails = matrix[:, ::-1].cumsum(axis=1)[:, ::-1]
        product = (product[:, None] * tails).reshape(-1, len(leak))
    return np.ravel(product - np.pad(product[:, 1:], ((0, 0), (0, 1))))
