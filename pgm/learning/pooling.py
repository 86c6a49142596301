"""Give open variables their states or ranges. Those that share a table pool their columns."""

from collections.abc import Mapping, Sequence

import numpy as np

from pgm.language.names import Domain
from pgm.learning.cuts import Bins, Wish, check_numbers, pooled, ranges_for
from pgm.learning.sheet import Column, Sheet
from pgm.learning.spellings import MISSING
from pgm.learning.states import open_states
from pgm.networks.network import Network
from pgm.text.errors import Error
from pgm_solvers.ir.arithmetic import Floats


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


def ranges_from_data(
    network: Network, sheet: Sheet, variables: Sequence[int], bins: Bins, weights: Floats
) -> dict[int, Domain]:
    """Return ranges for those of these variables that are open, and that `bins` asks to have cut.

    Its usual number applies to each numeric column that has more different numbers than that.
    """
    names, wishes = network.variables, dict[int, Wish]()
    for name, wish in bins.named.items():
        if (variable := names.find(name)) not in network.open:
            raise Error(f"{names.shown(variable)} has its states already, so bins cannot cut it.")
        wishes[variable] = wish
    places = {v: at for v in variables if (at := sheet.position(names.names[v])) is not None}
    group_of = {variable: group for group in network.with_same_states for variable in group}
    domains: dict[int, Domain] = {}
    for group in dict.fromkeys(group_of.get(v, (v,)) for v in places if v in network.open):
        named = next((wishes[v] for v in group if v in wishes), None)
        count = bins.usual if named is None else named
        if isinstance(count, Domain):
            domains |= dict.fromkeys(group, count)
        elif count:
            columns = {v: sheet.numbers_at(places[v]) for v in group if v in places}
            values, tally = pooled(list(columns.values()), weights)
            words = {word for numbers in columns.values() for word in numbers.words}
            is_ordered = any(sheet.is_ordered_at(places[v]) for v in columns)
            if named or (len(values) > max(count, len(words)) and not is_ordered):
                for variable, numbers in columns.items():
                    check_numbers(
                        sheet, names.names[variable], numbers._replace(values=values), count
                    )
                domains |= dict.fromkeys(group, ranges_for(values, tally, count))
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
