"""Sets of variables as integers, in which bit v says whether the variable v is a member.

A search looks up and compares millions of such sets, and integers are the quickest at both.
"""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from pgm_solvers.graphs.topological import parents_first

Set: TypeAlias = int

Graph: TypeAlias = Sequence[Set]
"""The parents of each variable."""


def set_of(variables: Iterable[int]) -> Set:
    """Return the set of these variables, which must all differ.

    >>> bin(set_of([0, 3]))
    '0b1001'
    """
    return sum(1 << variable for variable in variables)


def members(variables: Set) -> list[int]:
    """Return the variables of a set, in ascending order.

    >>> members(0b1001)
    [0, 3]
    """
    found = []
    while variables:
        lowest = variables & -variables
        found.append(lowest.bit_length() - 1)
        variables ^= lowest
    return found


def in_order(graph: Graph) -> list[int]:
    """Return the variables, with each one after all its parents."""
    return parents_first(dict(enumerate(map(members, graph))))
