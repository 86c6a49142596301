"""Test a graph against data, by each independence that it implies among the observed variables."""

from collections.abc import Collection

from pgm.graphs.separators import independencies
from pgm.inference.engine import Engine
from pgm.learning.causes.caveats import coarseness
from pgm.learning.encode import encode, report_unused_counts
from pgm.networks.network import Network
from pgm.results.effects import GraphCheck, IndependenceCheck
from pgm.text.errors import Error
from pgm_solvers.effects.checking import check, holm
from pgm_solvers.ir.factors import Gate
from pgm_solvers.runtime.limits import check_time
from pgm_solvers.structure.sample import Sample


def falsify(
    network: Network,
    data: object,
    alpha: float,
    *,
    counts: str | None,
    hidden: Collection[int],
    bins: object,
) -> GraphCheck:
    """Test each pair that observed variables can separate, given a minimal set that does."""
    if isinstance(alpha, bool) or not isinstance(alpha, float | int) or not 0 < alpha < 1:
        raise Error(f"alpha must lie between 0 and 1, as 0.05 does; not {alpha!r}.")
    everything = range(len(network.variables))
    required = {v for v in everything if not isinstance(network.cpds.get(v), Gate)}
    rows = encode(network, data, counts=counts, ignored=hidden, required=required, bins=bins)
    if counts is None:
        report_unused_counts(rows)
    unseen = (variable for variable in everything if (rows.codes[variable] < 0).all())
    network, numbers = rows.network.with_role("latent", unseen), network.variables.numbers
    sample = Sample(rows.codes, network.graph.sizes[: len(everything)], rows.weights)
    found, held_fixed = [], set()
    with Engine(network).refusals():
        for claim in independencies(network, pairs=True):
            check_time()
            one, other, *given = (numbers[n] for n in (*claim.left, *claim.right, *claim.given))
            test, tested = check(sample, one, other, given)
            held_fixed.update(given)
            found.append((test.p_value, test, tested, claim))
    # Chances too small for a float are told apart by the statistic beyond what is expected of it.
    found.sort(key=lambda each: (each[0], each[1].freedom - each[1].statistic))
    corrected = holm([p_value for p_value, *_ in found])
    tests = (
        IndependenceCheck(claim, test.statistic, test.freedom, tested, p_value, after)
        for (p_value, test, tested, claim), after in zip(found, corrected, strict=True)
    )
    notes = coarseness(network, sorted(held_fixed), "a true graph may be rejected")
    if lost := max((round(sample.total - tested, 6) for _, _, tested, _ in found), default=0):
        notes.append(
            f"A test leaves out the rows with a gap in its variables, up to {lost:,.15g} of "
            f"{sample.total:,.15g}. If gaps depend on the states, a true graph may be rejected."
        )
    return GraphCheck(tuple(tests), float(alpha), tuple(notes))
