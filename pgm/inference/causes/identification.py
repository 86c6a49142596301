"""Say whether an effect is identifiable: by which formula and why, or what the obstacle is."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from pgm.graphs.separators import named
from pgm.inference.causes.notation import LatexNotation, Notation
from pgm.inference.causes.questions import EffectQuestion
from pgm.networks.network import Network
from pgm.results.estimands import Estimand
from pgm.text import tex
from pgm.text.errors import Error, listing
from pgm_solvers.graphs import criteria
from pgm_solvers.graphs.estimands import Derivation, derivations
from pgm_solvers.graphs.identification import Hedge, Query
from pgm_solvers.graphs.separation import reach


def ways_to(network: Network, question: EffectQuestion) -> Iterator[Derivation | Hedge]:
    """Yield the formulas for an effect, the plainest first; or else the obstacle to any."""
    below = reach(network.dag.children, question.at_random)
    if affected := below.keys() & set(question.query.given):
        raise Error(
            f"{network.shown(min(affected))} is given, and what is set at random may affect it. "
            "Ask for it before the bar instead, or set one state."
        )
    return derivations(network.dag, network.latent, question.query)


def estimand_of(
    network: Network, question: EffectQuestion, found: Derivation | Hedge, *, advise: bool = True
) -> Estimand:
    """Return a formula or an obstacle in words. With `advise`, say what to do about an obstacle."""
    query, formula = question.query, () if isinstance(found, Hedge) else found.formula or ()
    text = Notation(network, query, formula)
    latex = LatexNotation(network, query, formula, tex.escape)
    if isinstance(found, Hedge):
        reason, hedge = "\n".join(_obstacle(network, found)), named(network, found.whole)
        advice = _advice(network, query) if advise else ""
        return Estimand(text.effect(), None, None, hedge, reason, latex.effect(), advice)
    reason, through = _reason(network, query, found), named(network, found.through)
    if question.at_random:
        reason += (
            f"\nThat is for one state of {names(network, question.at_random)}. For do(…) at "
            "random, weigh each state's answer by its chance."
        )
    if found.formula is None:
        return Estimand(text.effect(), found.method, None, through, reason, latex.effect())
    equation = f"{latex.effect()} = {latex.value()}"
    return Estimand(text.effect(), found.method, text.value(), through, reason, equation)


def names(network: Network, variables: Iterable[int]) -> str:
    """Return the variables' names as a sentence lists them."""
    return listing(list(map(network.shown, variables)), most=8)


def as_set(network: Network, variables: Iterable[int], most: int = 30) -> str:
    """Return the variables' names in braces. A long list is cut, and says so."""
    shown = list(map(network.shown, sorted(variables)))
    if len(shown) > most:
        shown[most - 1 :] = [f"… and {len(shown) - most + 1:,} more"]
    return f"{{{', '.join(shown)}}}"


def _reason(network: Network, query: Query, found: Derivation) -> str:
    outcomes, treatments = names(network, query.outcomes), names(network, query.treatments)
    through = as_set(network, found.through)
    with_given = f", given {names(network, query.given)}" if query.given else ""
    match found.method:
        case "no effect":
            reached = listing([outcomes, *map(network.shown, query.given)], "or", most=8)
            return f"No directed path leads from {treatments} to {reached}, so there is no effect."
        case "no confounding":
            return (
                f"No back-door path from {treatments} to {outcomes} is open{with_given}, so doing "
                "is the same as seeing."
            )
        case "back door":
            return (
                f"By the back door: {through} blocks every path to {outcomes} that begins with an "
                f"arc into {treatments}{with_given}."
            )
        case "front door":
            return (
                f"By the front door: {through} carries all the effect of {treatments} on "
                f"{outcomes}.\nNo back door is open from {treatments} to {through}, and those from "
                f"there to {outcomes} are blocked by {treatments}."
            )
    reason = "By the do-calculus, as the ID algorithm applies it."
    return reason if found.formula else f"{reason} Its formula is too long to write."


def _obstacle(network: Network, hedge: Hedge) -> Iterator[str]:
    """Yield the lines that say why no formula exists."""
    directed = " → ".join(_with_ends(network, hedge.directed))
    confounded = " ↔ ".join(_with_ends(network, hedge.confounded))
    yield "Two models with this graph can agree on all the data, and differ on the effect."
    if unseen := _latent_along(network, hedge.confounded):
        confounded += f", through {names(network, unseen)}"
    yield f"The obstacle is a hedge on {as_set(network, hedge.whole)}. In it, data cannot tell"
    yield f"  the causal path  {directed}"
    yield f"  from the unseen  {confounded}"


def _advice(network: Network, query: Query) -> str:
    found = criteria.instruments(
        network.dag, query.treatments, query.outcomes, network.latent, query.given
    )
    helped = f", which {names(network, found)} may narrow as an instrument" if found else ""
    return f"With data, effect gives bounds{helped}."


def _with_ends(network: Network, path: Sequence[int]) -> list[str]:
    shown = list(map(network.shown, path))
    return shown if len(shown) <= 12 else [*shown[:6], "…", *shown[-6:]]


def _latent_along(network: Network, path: Sequence[int]) -> list[int]:
    """Return the latent variables that are common causes of neighbours on the path."""
    dag = network.dag.without(
        (parent, child)
        for child in (*path, *network.latent)
        for parent in network.dag.parents[child]
        if parent not in network.latent
    )
    above = {variable: reach(dag.parents, [variable]).keys() for variable in path}
    return sorted({cause for one, other in pairwise(path) for cause in above[one] & above[other]})
