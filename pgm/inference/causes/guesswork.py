"""Warn where an effect rests on tables that EM fitted to a variable that it never saw."""

from collections.abc import Iterable, Sequence

from pgm.inference.conditions import Condition, Setting, variables_in
from pgm.inference.conditions import observed as states_left
from pgm.language.names import Symbolic
from pgm.networks.network import Network
from pgm.text.errors import listing, warn
from pgm_solvers.graphs.identification import Identification, Query
from pgm_solvers.graphs.separation import reach


def guessed_for_worlds(network: Network) -> list[int]:
    """Return the variables that EM never saw, and on which another world of the network rests."""
    copies = (v for v, name in enumerate(network.variables.names) if isinstance(name, Symbolic))
    return sorted(network.inferred.intersection(reach(network.dag.parents, copies)))


def guessed_for_effect(
    network: Network, given: Sequence[Condition], about: Iterable[int] | None
) -> list[int]:
    """Return the variables that EM never saw, unless all tables that fit alike agree on an effect.

    The effect is on the variables that it is `about`, or with None on all that were seen.
    """
    unseen, dag = network.inferred, network.dag
    settings = [each for each in given if isinstance(each, Setting)]
    treatments = list(dict.fromkeys(setting.variable for setting in settings))
    mentioned = set(range(len(network.variables))) - unseen if about is None else set(about)
    seen = {v for v, states in states_left(given).items() if len(states) == 1}.difference(
        treatments
    )
    if any(setting.chances for setting in settings):  # The evidence then weighs their states.
        seen = set()
    outcomes = mentioned.union(variables_in(given)).difference(treatments, seen)
    query = Query(sorted(outcomes), treatments, sorted(seen))
    cut = dag.without_arcs_into(treatments)
    if not outcomes or reach(cut.parents, [*outcomes, *seen]).keys().isdisjoint(treatments):
        return []
    if unseen.isdisjoint(query.variables) and not Identification(dag, unseen, query).hedge:
        return []
    return sorted(unseen.intersection(reach(dag.parents, query.variables)))


def warn_unless_identified(
    network: Network, given: Sequence[Condition], about: Iterable[int] | None
) -> None:
    """Warn of such variables, unless the making of a counterfactual's worlds has done so."""
    if not guessed_for_worlds(network) and (unseen := guessed_for_effect(network, given, about)):
        settings = [str(each) for each in given if isinstance(each, Setting)]
        warn(
            f"the effect of {listing(settings, most=4)} is not identified here. These tables were "
            f"fitted with {listing(network.in_brief(unseen), most=5)} never seen, and others may "
            "fit as well and give quite another answer. Use effect, which gives bounds."
        )
