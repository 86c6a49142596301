"""What to adjust for, by name: the minimal sets, and why a given set serves or fails."""

from collections.abc import Iterator, Sequence
from itertools import islice

from pgm.graphs.paths import Paths
from pgm.graphs.separators import named
from pgm.inference.causes.identification import as_set, names
from pgm.inference.causes.questions import require_apart, require_causal, require_seen
from pgm.networks.network import Network, require_distinct
from pgm.results.display import Report
from pgm.results.estimands import Adjustment
from pgm.text.errors import Error, TooLarge, listing, plural
from pgm_solvers.graphs import criteria
from pgm_solvers.graphs.identification import Query
from pgm_solvers.graphs.separation import Path, find_active_path, reach

MAX_SETS, _MAX_VISITS = 100_000, 5_000_000
"""The most sets in a whole list; and the most of those times the nodes that each search visits."""

_MAX_TO_SPARE = 50
"""The most members of a set that are tried, one by one, for whether it needs them."""


class Adjuster:
    """The question what to adjust for, to get the total or the direct effect of some variables."""

    def __init__(
        self, network: Network, exposures: Sequence[int], outcomes: Sequence[int], *, direct: bool
    ) -> None:
        require_causal(network)
        if not (exposures and outcomes):
            raise Error("name an exposure and an outcome: the cause, and what it may affect.")
        require_apart(network, Query(outcomes, exposures))
        self.network, self.exposures, self.outcomes = network, exposures, outcomes
        self.direct = direct
        criterion = criteria.direct_effect if direct else criteria.total_effect
        self.criterion = criterion(network.dag, exposures, outcomes)
        self.effect = (
            f"the {'direct' if direct else 'total'} effect of {names(network, exposures)} on "
            f"{names(network, outcomes)}"
        )

    def minimal_sets(self, limit: int | None) -> tuple[list[tuple[int, ...]], bool]:
        """Return the minimal sets, the smallest first, and whether the `limit` left any out."""
        ancestors = reach(self.network.dag.parents, [*self.exposures, *self.outcomes])
        most = limit or min(MAX_SETS, max(_MAX_VISITS // len(ancestors), 100))
        found = list(islice(self.criterion.minimal_sets(self.network.latent), most + 1))
        if limit is None and len(found) > most:
            raise TooLarge(
                f"{self.effect} has more than {most:,} minimal adjustment sets. Ask for some of "
                "them, with limit=."
            )
        return sorted(found[:most], key=lambda members: (len(members), members)), len(found) > most

    def instruments(self) -> list[int]:
        network = self.network
        return criteria.instruments(network.dag, self.exposures, self.outcomes, network.latent)

    def report(self, limit: int) -> Report:
        """Report some or all of the minimal sets, or why there is none, and the instruments."""
        network, (sets, is_cut) = self.network, self.minimal_sets(limit)
        if not sets:
            lines = list(self._why_none())
        elif sets == [()]:
            open_path = "no other path" if self.direct else "no back-door path"
            lines = [f"Nothing needs adjusting for {self.effect}: {open_path} is open."]
        else:
            which = "any one of these minimal sets" if len(sets) > 1 else "this minimal set"
            lines = [f"For {self.effect}, adjust for {which}:"]
            lines += [f"  {as_set(network, members, most=200)}" for members in sets]
            if is_cut:
                lines.append(f"The list is cut after {plural(limit, 'set')}. --limit shows more.")
        lines += filter(None, [self._remark(), self._on_the_marked_set()])
        if instruments := self.instruments():
            word = "Instruments" if len(instruments) > 1 else "An instrument"
            lines.append(f"{word}: {names(network, instruments)}.")
        data = {
            "exposure": list(named(network, self.exposures)),
            "outcome": list(named(network, self.outcomes)),
            "direct": self.direct,
            "adjustable": bool(sets),
            "sets": [list(named(network, members)) for members in sets],
            "complete": not is_cut,
            "instruments": list(named(network, instruments)),
        }
        return Report("\n".join(lines), data)

    def _remark(self) -> str:
        """Say so if the graph leaves no room for the effect at all."""
        dag = self.network.dag
        if self.direct and any(t in dag.parents[o] for t in self.exposures for o in self.outcomes):
            return ""
        if not self.direct and criteria.mediators(dag, self.exposures, self.outcomes):
            return ""
        lacking = "such arc" if self.direct else "causal path"
        return f"By the graph that effect is nil: there is no {lacking}."

    def _on_the_marked_set(self) -> str:
        """Give the verdict on the set that is marked as adjusted, if it is for this effect."""
        network, ends = self.network, [{*self.exposures}, {*self.outcomes}]
        members = network.marked("adjusted")
        if not members or ends != [{*network.marked(mark)} for mark in ("exposure", "outcome")]:
            return ""
        serves = network.latent.isdisjoint(members) and self.check(members)
        verdict = "serves" if serves else "does not serve; --check says why"
        return f"The set that is marked as adjusted, {as_set(network, members)}, {verdict}."

    def everything_allowed(self) -> list[int]:
        """Return the set that serves if any does: all the ancestors that may be adjusted for."""
        network, ends = self.network, [*self.exposures, *self.outcomes]
        barred = {*ends, *self.criterion.forbidden, *network.latent, *network.dag.common_causes}
        return sorted(reach(self.criterion.dag.parents, ends).keys() - barred)

    def _why_none(self) -> Iterator[str]:
        network, paths = self.network, self.paths(self.everything_allowed())
        assert paths.active is not None
        yield f"No set will do for {self.effect}."
        if colliders := paths.colliders(paths.active):
            yield (
                f"Adjusting for all that may be leaves {paths.text(paths.active)} open at "
                f"{names(network, colliders)}, and adjusting for less leaves another path open."
            )
        else:
            yield f"{paths.text(paths.active)} is open, and nothing on it may be adjusted for."
        if network.latent and (members := next(self.criterion.minimal_sets(set()), None)):
            unseen = names(network, sorted(network.latent.intersection(members)))
            yield f"If data showed {unseen}, then {as_set(network, members)} would do."
        if not self.direct:
            yield "The effect may have another formula all the same: try identify."

    def paths(self, members: Sequence[int]) -> Paths:
        """Return the paths that a set has to block, as it leaves them."""
        dag, given = self.criterion.dag, set(members)
        return Paths(self.network, self.exposures, self.outcomes, given, dag, "adjusted for")

    def check(self, members: Sequence[int]) -> Adjustment:
        """Say whether a set serves, and why."""
        network = self.network
        require_seen(network, members, "it cannot be adjusted for")
        require_distinct(network, members)
        for role, ends in (("exposure", self.exposures), ("outcome", self.outcomes)):
            for member in (member for member in members if member in ends):
                raise Error(f"{network.shown(member)} is the {role}, and so is in no set for it.")
        path: Path = ()
        forbidden = [member for member in members if member in self.criterion.forbidden]
        reasons = [self._why_forbidden(member) for member in forbidden[:3]]
        paths = self.paths(members)
        if paths.active:
            path = paths.active
            reasons.append(f"{paths.text(path)} is open: {paths.why_active(path)}.")
        serves = not reasons
        verdict = "serves" if serves else "does not serve"
        subject = f"Adjusting for {as_set(network, members) if members else 'nothing'}"
        lines = [f"{subject} {verdict} for {self.effect}.", *reasons]
        lines += self._why_enough(paths, members) if serves else ()
        return Adjustment(
            named(network, members),
            serves,
            tuple(network.variables.names[v] for v in path if v < len(network.variables)),
            named(network, forbidden),
            "\n".join(lines),
        )

    def route_to(self, member: int) -> Path:
        """Return a shortest directed path to a forbidden variable, from what makes it so."""
        dag = self.network.dag
        if self.direct:
            sources = set(self.outcomes)
        else:
            dag = dag.without_arcs_into(self.exposures)
            sources = criteria.mediators(dag, self.exposures, self.outcomes)
        nearness = {node: rank for rank, node in enumerate(reach(dag.children, sorted(sources)))}
        path = [member]
        while path[-1] not in sources:
            above = (parent for parent in dag.parents[path[-1]] if parent in nearness)
            path.append(min(above, key=nearness.__getitem__))
        return tuple(reversed(path))

    def _why_forbidden(self, member: int) -> str:
        source, name = self.route_to(member)[0], self.network.shown(member)
        if source == member:
            return f"{name} lies on a causal path, so adjusting for it hides part of the effect."
        role = "the outcome" if source in self.outcomes else "which lies on a causal path"
        return f"{name} descends from {self.network.shown(source)}, {role}, and so brings in bias."

    def _why_enough(self, paths: Paths, members: Sequence[int]) -> Iterator[str]:
        """Yield a sentence on each of a few blocked paths, and one on any member to spare."""
        blocked, is_complete = paths.blocked()
        if is_complete and not blocked:
            yield "There is no other path to block."
        for path in blocked:
            yield f"{paths.text(path)} is blocked at {paths.why_blocked(path)}."
        if not is_complete:
            yield "Every other path that could mislead is blocked too."

        def is_spare(member: int) -> bool:
            rest = [other for other in members if other != member]
            return not find_active_path(self.criterion.dag, self.exposures, self.outcomes, rest)

        if spare := list(map(self.network.shown, filter(is_spare, members[:_MAX_TO_SPARE]))):
            yield f"It would serve without {listing(spare, 'or', most=8)}."
