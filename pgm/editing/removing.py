"""Take variables out of a model."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from pgm.editing.comparing import with_records
from pgm.editing.opening import History
from pgm.editing.rewriting import spliced
from pgm.formats import bn, dynamic_bn
from pgm.language.names import BOOLEAN, family_of
from pgm.language.syntax import Declaration
from pgm.networks.building.builder import build, uncollected
from pgm.networks.building.from_network import statements_of
from pgm.networks.network import Network
from pgm.text.edits import applied
from pgm.text.errors import Error, Source
from pgm_solvers.ir.factors import AnyFactor, Table, is_unknown


@uncollected()
def without(network: Network, history: History, listed: Iterable[str]) -> tuple[Network, History]:
    """Return the network without these variables, and its text if it had one.

    Their tables go, and so does each factor or constraint that has one of them. A table or a
    definition that loses a parent becomes unknown.
    """
    gone = {variable for name in listed for variable in _named(network, name)}
    if not gone:
        return network, history
    if len(gone) == len(network.variables):
        raise Error("a model needs at least one variable, and this would leave none.")
    names = {network.variables.names[variable] for variable in gone}
    statements = [
        each
        for each in statements_of(_cut_loose(network, gone))
        if not (isinstance(each, Declaration) and each.name.text in names)
    ]
    new = with_records(network, build(statements, new=()))
    was_open = {network.variables.names[variable] for variable in network.open}
    new = replace(new, open=frozenset(v for v in new.open if new.variables.names[v] in was_open))
    if not any(isinstance(each, Source) for each in history):
        return new, ()
    change = Source("\n".join(_restated(network, new)))
    if network.time:  # The text is read further than the network goes.
        names |= {family_of(name)[0] for name in names} - {
            *new.variables.families,
            *new.variables.names,
        }
    found = spliced((*history, change), new, names.union(network.shared.keys() - new.shared))
    if found is None or new.row_counts or new.as_written:
        return new, ()
    return new, (Source(applied(found[0].text, found[1]), "<text>"),)


def _named(network: Network, name: str) -> list[int]:
    """Return the variable with this name, or else the members of the family or the series."""
    variables, time = network.variables, network.time
    if members := variables.members(name):
        return members
    if time and isinstance(name, str) and (series := time.named(name)):
        located = enumerate(map(time.locate, variables.names))
        return [variable for variable, found in located if found and found[0] in series]
    if time and isinstance(name, str) and time.locate(name):
        raise time.no_series(name)
    return [variables.find(name)]


def _cut_loose(network: Network, gone: Collection[int]) -> Network:
    """Return the network in which no factor has any of these variables."""
    factors: list[AnyFactor] = []
    positions: dict[int, int] = {}  # the new position of each factor that stays as it is
    for at, factor in enumerate(network.graph.factors):
        scope = tuple(variable for variable in factor.scope if variable not in gone)
        if scope == factor.scope:
            positions[at] = len(factors)
            factors.append(factor)
        elif factor.child is not None and factor.child not in gone:
            factors.append(Table(scope, None, factor.child))
    shared = {
        name: kept
        for name, uses in network.shared.items()
        if (kept := tuple(positions[at] for at in uses if at in positions))
    }
    return replace(
        network,
        graph=network.graph._replace(factors=tuple(factors)),
        formulas={positions[at]: f for at, f in network.formulas.items() if at in positions},
        shared=shared,
        roles={role: cast.difference(gone) for role, cast in network.roles.items()},
        decisions=tuple(decision for decision in network.decisions if decision not in gone),
        utilities=network.utilities.difference(gone),
        bidirected=tuple((a, b) for a, b in network.bidirected if a not in gone and b not in gone),
    )


def _restated(old: Network, new: Network) -> Iterator[str]:
    """Yield the tables that have lost a parent, and the states that the text may no longer give."""
    settled_before, settled = _settled(old), _settled(new)
    declared, cut = [], []
    for variable, name in enumerate(new.variables.names):
        before = old.variables.numbers[name]
        has_lost_a_parent = len(new.parents(variable)) < len(old.parents(before))
        if new.variables.domains[variable].names == BOOLEAN.names:
            would_be_open = before in settled_before and variable not in settled
            needs_states = would_be_open and variable in new.cpds and variable not in new.utilities
        else:  # The states of a sum came from its definition.
            needs_states = has_lost_a_parent and old.positions[before] in old.formulas
        if new.time:
            declared += [variable] if needs_states else []
            cut += [variable] if has_lost_a_parent else []
            continue
        if needs_states:
            yield bn.declaration(new, variable)
        if has_lost_a_parent:
            yield bn.statement(new, new.positions[variable])
    if new.time:
        yield from dynamic_bn.declarations(new, declared)
        yield from dynamic_bn.tables(new, cut)


def _settled(network: Network) -> set[int]:
    """Return the variables in factors that have numbers, whose states data cannot change."""
    return {v for factor in network.graph.factors if not is_unknown(factor) for v in factor.scope}
