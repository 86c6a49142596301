"""Unroll a dynamic network: copy its last step again and again, or leave out its later steps."""

import re
from collections.abc import Callable, Collection, Container, Mapping
from dataclasses import replace

from pgm.language.names import Symbolic, Variables
from pgm.language.syntax import MAX_VARIABLES, Formula, Word
from pgm.networks.dynamic.styles import looks_through
from pgm.networks.network import Network
from pgm.networks.timeline import Timeline
from pgm.text.errors import Error, TooLarge
from pgm_solvers.graphs.topological import parents_first
from pgm_solvers.ir.factors import AnyFactor, Clause, Gate, Lookup, Table, Term


def timeline_of(network: Network, purpose: str) -> Timeline:
    """Return the timeline of a network, or raise an error that says what needs one."""
    if network.time is None:
        has_steps = network.cut_after is not None
        cause = "has been unrolled already" if has_steps else "has none"
        raise Error(
            f"{purpose} needs a loop with no end, as in `for t in 1.. {{ … }}`, and this model "
            f"{cause}."
        )
    return network.time


def unroll(network: Network, last: int) -> Network:
    """Return the ordinary network that a dynamic one comes to, through the step `last`.

    The passes of its loops go on sharing their tables, under names that can be typed.
    """
    time = timeline_of(network, "unrolling")
    if last < time.first:
        raise Error(f"the first step is {time.first}, so the last cannot be {last}.")
    if last < (needed := least_step(network)):
        raise Error(
            f"something outside the loops depends on step {needed}, so the last cannot be {last}."
        )
    network = lengthened(network, last) if last > time.last else shortened(network, last)
    shared: dict[str, tuple[int, ...]] = {}
    for name, uses in network.shared.items():
        if not is_of_a_loop(name):
            shared[name] = uses
        elif len(uses) > 1 and isinstance(network.graph.factors[uses[0]], Table):
            shared[word_for(name, {*shared, *network.shared, *_statics(network)})] = uses
    return replace(network, shared=shared, time=None, cut_after=last)


def _statics(network: Network) -> list[str]:
    return [name for name in network.variables.names if "[" not in name]


def is_of_a_loop(name: str) -> bool:
    """Return whether a shared table is one that an open loop implies, such as Rain[t]."""
    return name.endswith("]")


def word_for(name: str, taken: Collection[str]) -> str:
    """Return a word like the name, which is none of those that are taken.

    >>> word_for("Rain[t]", {"Rain_t"})
    'Rain_t_'
    """
    word = re.sub(r"\W+", "_", name).removesuffix("_")
    word = word if word[:1].isalpha() else f"T{word}"
    while word in taken:
        word += "_"
    return word


def steps_of(network: Network) -> list[int]:
    """Return the step of each variable. A static one has its latest parent's, or the first."""
    assert network.time is not None
    located = list(map(network.time.locate, network.variables.names))
    steps = [found[1] if found else network.time.first for found in located]
    static = {v: network.parents(v) for v, found in enumerate(located) if not found}
    for variable in (v for v in parents_first(static) if v in static):
        steps[variable] = max((steps[p] for p in static[variable]), default=network.time.first)
    return steps


def least_step(network: Network) -> int:
    """Return the last step that anything static depends on, which no unrolling can leave out."""
    time, names = timeline_of(network, "unrolling"), network.variables.names
    static = (
        f for f in network.graph.factors if f.child is None or not time.locate(names[f.child])
    )
    located = (time.locate(names[variable]) for factor in static for variable in factor.scope)
    return max((found[1] for found in located if found), default=time.first)


def last_step_of(network: Network) -> range:
    """Return the variables of the last step that the network holds, one for each series."""
    assert network.time is not None
    return range(len(network.variables))[-len(network.time.series) :]


def first_moving(network: Network) -> int:
    """Return the first of the variables that move along when the last step is copied."""
    assert network.time is not None
    return len(network.variables) - (network.time.lag + 1) * len(network.time.series)


def first_like_the_last(network: Network, series: int, fixed: Container[int]) -> int:
    """Return the step from which a series repeats its last table, whose `fixed` parents stay."""
    time, names = timeline_of(network, "unrolling"), network.variables
    model = names.numbers[time.series[series].at(time.last)]

    def is_alike(step: int) -> bool:
        def back(variable: int) -> int:
            found = None if variable in fixed else time.locate(names.names[variable])
            if found is None:
                return variable
            return names.numbers.get(time.series[found[0]].at(found[1] + step - time.last), -1)

        own = back(model)
        if own not in network.cpds or model not in network.cpds:
            return own >= 0 and own not in network.cpds and model not in network.cpds
        ties = {network.shared_names.get(network.positions[v]) for v in (own, model)}
        return len(ties) == 1 and moved(network.cpds[model], back) == network.cpds[own]

    step = time.last
    while is_alike(step - 1):
        step -= 1
    return step


def shortened(network: Network, last: int) -> Network:
    """Return the network without its steps after `last`, which nothing static may depend on."""
    time, names = timeline_of(network, "unrolling"), network.variables
    count = sum((time.locate(name) or (0, last))[1] <= last for name in names.names)
    kept = [at for at, factor in enumerate(network.graph.factors) if (factor.child or 0) < count]
    positions = {old: new for new, old in enumerate(kept)}
    shared = {
        name: tuple(positions[at] for at in uses if at in positions)
        for name, uses in network.shared.items()
        if uses[0] in positions
    }
    factors = tuple(network.graph.factors[at] for at in kept)
    return replace(
        network,
        variables=names.subset(range(count)),
        graph=network.graph._replace(sizes=network.graph.sizes[:count], factors=factors),
        open=frozenset(variable for variable in network.open if variable < count),
        formulas={positions[at]: f for at, f in network.formulas.items() if at in positions},
        row_counts={v: rows for v, rows in network.row_counts.items() if v < count},
        looks=looks_through(network, last),
        shared=shared,
        roles={
            role: staying
            for role, cast in network.roles.items()
            if (staying := frozenset(variable for variable in cast if variable < count))
        },
        time=replace(time, last=last),
    )


def lengthened(network: Network, last: int) -> Network:
    """Return the network with copies of its last step, through the step `last`."""
    time, old = timeline_of(network, "unrolling"), network.variables
    width, copies, moving = len(time.series), last - time.last, first_moving(network)
    if len(old) + copies * width > MAX_VARIABLES:
        raise TooLarge(
            f"{last - time.first + 1:,} steps are too many to unroll: a model may have at most "
            f"{MAX_VARIABLES:,} variables. Follow a long sequence with track, and find where it "
            "ends up with stationary."
        )
    models = last_step_of(network)
    names = [series.at(step) for step in range(time.last + 1, last + 1) for series in time.series]
    variables = Variables([*old.names, *names], old.domains + old.domains[-width:] * copies)

    # Conditional tables come first, in the order of their variables.
    end, tables = len(network.cpds), [network.positions[v] for v in models if v in network.cpds]
    added = copies * len(tables)
    factors = list(network.graph.factors[:end])
    formulas = {at + added * (at >= end): formula for at, formula in network.formulas.items()}
    for distance in range(width, width * copies + 1, width):

        def along(variable: int, distance: int = distance) -> int:
            return variable + distance if variable >= moving else variable

        for position in tables:
            factor = network.graph.factors[position]
            if position in network.formulas:
                new_names = {old.names[v]: variables.names[along(v)] for v in factor.scope}
                formulas[len(factors)] = with_names(network.formulas[position], new_names)
            factors.append(moved(factor, along))

    shared = {
        name: [at + added * (at >= end) for at in uses] for name, uses in network.shared.items()
    }
    for number, position in enumerate(tables):
        if position in network.shared_names:
            shared[network.shared_names[position]] += range(end + number, end + added, len(tables))
    row_counts, still_open = dict(network.row_counts), set(network.open)
    roles = dict(network.roles)
    for model in models:
        later = range(model + width, len(variables), width)
        if model in row_counts:
            row_counts |= dict.fromkeys(later, row_counts[model])
        if model in still_open:
            still_open.update(later)
        roles |= {role: cast.union(later) for role, cast in roles.items() if model in cast}
    sizes, others = network.graph.sizes, network.graph.factors[end:]
    return replace(
        network,
        variables=variables,
        graph=network.graph._replace(
            sizes=sizes + sizes[-width:] * copies, factors=(*factors, *others)
        ),
        open=frozenset(still_open),
        formulas=formulas,
        row_counts=row_counts,
        roles=roles,
        looks=looks_through(network, last),
        shared={name: tuple(sorted(uses)) for name, uses in shared.items()},
        time=replace(time, last=last),
    )


def at_any_step(network: Network) -> Network:
    """Return the network with its last step called t, and those that it looks back to t-1 and on.

    That is for writing the last step as the body of a loop.
    """
    time, old, moving = timeline_of(network, "a loop"), network.variables, first_moving(network)
    lags = range(time.lag, -1, -1)
    symbols: list[Symbolic] = [series.lagging(lag) for lag in lags for series in time.series]
    new_names = dict(zip(old.names[moving:], symbols, strict=True))
    return replace(
        with_named_tables_only(network),
        variables=Variables([*old.names[:moving], *symbols], old.domains),
        formulas={at: with_names(formula, new_names) for at, formula in network.formulas.items()},
        time=None,
    )


def with_named_tables_only(network: Network) -> Network:
    """Return the network without the ties that its open loops imply, which no statement names."""
    shared = {name: uses for name, uses in network.shared.items() if not is_of_a_loop(name)}
    return replace(network, shared=shared)


def with_names(formula: Formula, new_names: Mapping[str, str]) -> Formula:
    """Return the formula with other names for some of its variables."""
    if isinstance(formula, Word):
        return formula._replace(text=new_names.get(formula.text, formula.text))
    return formula._replace(operands=tuple(with_names(f, new_names) for f in formula.operands))


def moved(factor: AnyFactor, new: Callable[[int], int]) -> AnyFactor:
    """Return a conditional distribution in which `new` has renumbered the variables."""
    assert not isinstance(factor, Clause), "a clause is no conditional distribution"
    scope = tuple(map(new, factor.scope))
    if isinstance(factor, Table):
        return Table(scope, factor.cells, scope[-1])
    if isinstance(factor, Gate):
        parts = tuple(_moved_term(part, new) for part in factor.parts)
        return Gate(scope, parts, factor.totals, scope[-1])
    return factor._replace(scope=scope, child=scope[-1])


def _moved_term(term: Term, new: Callable[[int], int]) -> Term:
    if isinstance(term, Lookup):
        return Lookup(new(term.variable), term.values)
    return term._replace(parts=tuple(_moved_term(part, new) for part in term.parts))
