"""Take states from several columns at once, for open variables that share a table."""

from collections.abc import Mapping, Sequence

import numpy as np

from pgm.language.names import Domain
from pgm.learning.sheet import Column, Sheet
from pgm.learning.spellings import MISSING
from pgm.learning.states import open_states
from pgm.networks.network import Network


def states_from_data(
    network: Network, sheet: Sheet, columns: Mapping[int, Column]
) -> dict[int, Domain]:
    """Return the states of the open variables that have these columns.

    Variables that shared tables tie together all get the states that any of their columns shows,
    even those of them that have no column.
    """
    group_of = {variable: group for group in network.with_same_states for variable in group}
    domains: dict[int, Domain] = {}
    for variable in columns:
        if variable not in domains:
            group = group_of.get(variable, (variable,))
            column = _pooled([columns[member] for member in group if member in columns])
            domains |= dict.fromkeys(group, open_states(sheet, column))
    return domains


def _pooled(columns: Sequence[Column]) -> Column:
    """Return the columns end to end. An order that the user chose is kept if it suits them all."""
    if len(columns) == 1:
        return columns[0]
    first = max(columns, key=lambda column: len(column.texts) if column.ordered else 0)
    others = [column for column in columns if column is not first]
    texts = dict.fromkeys(text for column in (first, *others) for text in column.texts if text)
    numbers = {text: number for number, text in enumerate(texts)}
    codes = [np.array([numbers.get(text, -1) for text in c.texts])[c.codes] for c in columns]
    ordered = first.ordered and MISSING.union(first.texts).issuperset(texts)
    names = tuple(column.name for column in others)
    return Column(first.name, [*texts, ""], np.concatenate(codes), ordered, names)
