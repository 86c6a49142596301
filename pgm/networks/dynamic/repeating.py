"""Check that a network's last steps repeat one another, tie their tables, and keep the fewest."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

from pgm.language.names import Variables, quote
from pgm.language.reading.open_loops import looking_forward
from pgm.language.syntax import Recurring, Statement, Word
from pgm.networks.dynamic.styles import first_regular_step
from pgm.networks.dynamic.unrolling import first_like_the_last, moved, shortened, steps_of, word_for
from pgm.networks.network import Network
from pgm.networks.timeline import Series, Timeline
from pgm.text.errors import Error, Place
from pgm_solvers.ir.factors import Gate, Table


def as_dynamic(
    network: Network,
    series: Sequence[Series],
    table_names: Mapping[int, Word],
    statements: Sequence[Statement],
) -> Network:
    """Return the dynamic network that begins as this one does, which is in order of time.

    `table_names` has each variable's name where its table is given.
    """
    places = {variable: word.place for variable, word in table_names.items()}
    steps = _Steps(network, series, places)
    network = steps.with_one_set_of_roles(steps.with_one_set_of_states(network))
    steps.require_backward(network)
    recurring = [each for each in statements if isinstance(each, Recurring)]
    network = steps.tied(network, {None, *(each.place for each in recurring)})
    lag, fixed = steps.lag_and_fixed_parents(network)
    network = replace(network, time=replace(steps.time, lag=lag, usual=recurring[0].usual_last))
    # The steps that are kept end with two that are alike, and look back only to whole steps.
    last = max(
        steps.first_repeated(network, fixed) + 1,
        first_regular_step(network) + 1,
        steps.first_whole + lag,
        steps.last_singled_out(network, fixed) + lag + 1,
    )
    return shortened(network, min(last, steps.time.last))


class _Steps:
    """The series and the step of each variable of a network that is about to become dynamic."""

    def __init__(
        self, network: Network, series: Sequence[Series], places: Mapping[int, Place | None]
    ) -> None:
        self.places = places
        located = map(Timeline(series, 0, 0, 0).locate, network.variables.names)
        self.located = {variable: found for variable, found in enumerate(located) if found}
        self.variable = {found: variable for variable, found in self.located.items()}
        steps = [step for _, step in self.located.values()]
        self.time = Timeline(tuple(series), min(steps), max(steps), 0)
        self.first_whole = self.time.last
        """The step from which every series is there."""
        while all((number, self.first_whole - 1) in self.variable for number in range(len(series))):
            self.first_whole -= 1
        if self.first_whole == self.time.last:
            raise self._not_alike(network, len(network.variables) - 1)

    def _not_alike(self, network: Network, variable: int) -> Error:
        name = self.time.series[self.located[variable][0]].name
        message = f"the steps of {quote(name)} never come to repeat one another."
        return Error(f"{message} Give its table in a loop with no end.", self.places.get(variable))

    def with_one_set_of_states(self, network: Network) -> Network:
        """Give each series the states of its settled members, or raise an error if they differ."""
        names, settled = network.variables, dict[int, int]()
        for variable, (number, _) in self.located.items():
            first = variable if variable in network.open else settled.setdefault(number, variable)
            if names.domains[variable].names != names.domains[first].names:
                raise Error(
                    f"{names.shown(first)} and {names.shown(variable)} have different states, but "
                    "a variable has the same ones at every step. Give the loop an end.",
                    self.places.get(variable),
                )
        like = {v: settled[number] for v, (number, _) in self.located.items() if number in settled}
        domains = [names.domains[like.get(variable, variable)] for variable in range(len(names))]
        return replace(
            network,
            variables=Variables(names.names, domains),
            graph=network.graph._replace(sizes=tuple(map(len, domains))),
            open=network.open.difference(like),
        )

    def with_one_set_of_roles(self, network: Network) -> Network:
        """Give all the steps of a series each role that any one of them has."""
        for role, cast in network.roles.items():
            series = {self.located[variable][0] for variable in cast & self.located.keys()}
            steps = (variable for variable, (number, _) in self.located.items() if number in series)
            network = network.with_role(role, cast.union(steps))
        return network

    def require_backward(self, network: Network) -> None:
        """Raise an error if some variable depends on a later one, even through a static one."""
        steps, names = steps_of(replace(network, time=self.time)), network.variables.names
        for child in self.located:
            for parent in network.parents(child):
                if steps[parent] > steps[child]:
                    raise looking_forward(names[child], names[parent], self.places.get(child))

    def tied(self, network: Network, in_open_loops: set[Place | None]) -> Network:
        """Make the passes of each open loop share their tables."""
        groups: dict[Hashable, list[int]] = {}
        for variable in self.located:
            if self.places.get(variable) in in_open_loops and (key := self._tie(network, variable)):
                groups.setdefault(key, []).append(variable)
        factors, shared = list(network.graph.factors), dict(network.shared)
        for first, *others in groups.values():
            if not others:
                continue
            number, start = self.located[first]
            end, series = self.located[others[-1]][1], self.time.series[number]
            if end == self.time.last and end - start == len(others):
                name = str(series.lagging())
            elif self.places.get(first):  # Other statements have replaced some of the passes.
                name = word_for(series.at(start), {*shared, *network.variables.names})
            else:
                continue
            shared[name] = tuple(network.positions[variable] for variable in (first, *others))
            if isinstance(table := network.cpds[first], Table):
                for at in shared[name]:
                    factors[at] = Table(factors[at].scope, table.cells, factors[at].child)
        return replace(network, graph=network.graph._replace(factors=tuple(factors)), shared=shared)

    def _tie(self, network: Network, variable: int) -> Hashable:
        """Return a value that variables share if one statement gives their tables, or else None."""
        factor = network.cpds.get(variable)
        if factor is None or isinstance(factor, Gate):
            return None
        if network.positions[variable] in network.shared_names:
            return None
        scope = tuple(self.located[v][0] if v in self.located else -1 - v for v in factor.scope)
        if not isinstance(factor, Table):
            return scope, self.places.get(variable), moved(factor, lambda _: 0)
        # Several `arcs` statements may make up one table that has no numbers.
        return scope if factor.cells is None else (scope, self.places.get(variable) or variable)

    def lag_and_fixed_parents(self, network: Network) -> tuple[int, set[int]]:
        """Return how far the last step looks back, and the parents that every step has."""
        lag, fixed, last = 0, set[int](), self.time.last
        for number in range(len(self.time.series)):
            before, now = (network.parents(self.variable[number, s]) for s in (last - 1, last))
            for earlier, parent in zip(before, now, strict=False):
                if earlier == parent or parent not in self.located:
                    fixed.add(parent)
                else:
                    lag = max(lag, last - self.located[parent][1])
        return lag, fixed

    def first_repeated(self, network: Network, fixed: set[int]) -> int:
        """Return the step from which all are like the last, or raise an error if no other is."""
        firsts = [first_like_the_last(network, n, fixed) for n in range(len(self.time.series))]
        if self.time.last in firsts:
            raise self._not_alike(
                network, self.variable[firsts.index(self.time.last), self.time.last]
            )
        return max(firsts)

    def last_singled_out(self, network: Network, fixed: set[int]) -> int:
        """Return the last step that has a fixed parent, or that something static depends on."""
        factors = (f for f in network.graph.factors if f.child not in self.located)
        variables = fixed.union(*(factor.scope for factor in factors))
        steps = (self.located[variable][1] for variable in variables & self.located.keys())
        return max(steps, default=self.time.first - 1)
