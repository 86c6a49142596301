"""Read a raw table and what is known of it once, and find a network under any weighting of rows."""

from collections.abc import Iterator
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from pgm.inference.engine import duration
from pgm.language.names import Variables, quote
from pgm.learning.cuts import Bins
from pgm.learning.encode import heading_in, weights_of
from pgm.learning.sheet import Sheet
from pgm.learning.structure.columns import Kept, LeftOut, Survey, heading_named, headings_named
from pgm.learning.structure.knowledge import Reader
from pgm.learning.structure.scoring import read_rule
from pgm.networks.network import Network
from pgm.results.display import show_bytes
from pgm.text.errors import Error, TimedOut, TooLarge, choose, listing, require_whole
from pgm_solvers.ir.arithmetic import Array, Floats
from pgm_solvers.ir.factors import FactorGraph, Table
from pgm_solvers.runtime.limits import OutOfTime, OverBudget, limits
from pgm_solvers.structure import exact
from pgm_solvers.structure.methods import METHODS, Found, Request, graphs
from pgm_solvers.structure.sample import Sample
from pgm_solvers.structure.search import usual_restarts
from pgm_solvers.structure.sets import in_order, members

MAX_VARIABLES = 2000

USUAL_ALPHA = 0.05

_YEAR = 365 * 24 * 3600


class Options(NamedTuple):
    """The arguments of `pgm.discover` that say how the arcs are found, as the user gave them."""

    method: Any = "search"
    score: Any = "bic"
    size: Any = 1
    start: Any = None
    require: Any = ()
    forbid: Any = ()
    tiers: Any = None
    max_parents: Any = None
    target: Any = None
    ignore: Any = ()
    alpha: Any = USUAL_ALPHA
    bins: Any = None
    counts: Any = None
    restarts: Any = None
    seed: Any = 0


class Finding(NamedTuple):
    """A network whose tables are yet to be learned, and all the rows as its states."""

    network: Network
    codes: Array  # (variable, row)
    found: Found  # its graph numbers the variables in the order of their names


class Finder:
    """A table whose columns have been sorted out, and a method of finding arcs between them.

    The solvers get the variables in the order of their names, and so the order of the columns can
    make no difference.
    """

    def __init__(self, data: object, options: Options) -> None:
        _check_method(options)
        rule, bins = read_rule(options.score, options.size), Bins.read(options.bins)
        seed = require_whole("seed", 0 if options.seed is None else options.seed, 0)
        sheet = Sheet(data, ())
        self.source, self.index = str(sheet), sheet.index
        counts = heading_in("counts", options.counts)
        self.weights = weights_of(sheet, counts)
        if not self.weights.any():
            raise Error(f"{sheet} has no rows.")
        if np.count_nonzero(self.weights) > 1 and self.weights.sum() < 1.5:
            raise Error(
                f"the counts add up to {self.weights.sum():g}, but the evidence for an arc depends "
                "on the number of cases. Give counts, and not shares."
            )
        counts, self.target = (
            None if name is None else heading_named(sheet, name)
            for name in (counts, options.target)
        )
        ignored = headings_named(sheet, () if options.ignore is None else options.ignore)
        survey = Survey(sheet, self.weights, bins, self.target)
        self.treatments = survey.treatments(counts, ignored)
        used = [each for each in self.treatments if not isinstance(each, LeftOut)]
        # The outcomes must mean the same under every weighting, so the target is cut only once.
        used = [each.encoded(self.weights) if each.name == self.target else each for each in used]
        self.columns = sorted(used, key=lambda each: each.name)
        self.names = [each.name for each in self.columns]
        left_out = {each.name: each.reason for each in self.treatments if isinstance(each, LeftOut)}
        self._check_variables(left_out)
        reader = Reader(sheet, self.names, left_out)
        knowledge = reader.knowledge(
            options.require, options.forbid, options.tiers, options.max_parents
        )
        self.tiers = reader.tiers
        target = 0 if self.target is None else self.names.index(self.target)
        reader.require_shape(knowledge, options.method, target)
        restarts = usual_restarts(len(used)) if options.restarts is None else options.restarts
        self.request = Request(
            options.method, rule, knowledge, reader.start(options.start, knowledge), target,
            float(options.alpha), require_whole("restarts", restarts, 0), seed,
        )  # fmt: skip

    def _check_variables(self, left_out: dict[str, str]) -> None:
        if self.target is not None and self.target not in self.names:
            reason = left_out.get(self.target, "empty")
            raise Error(f"the target {quote(self.target)} is left out ({reason}).")
        if not self.names:
            reasons = listing([f"{quote(name)} ({why})" for name, why in left_out.items()], most=6)
            raise Error(
                f"no column of {self.source} can be a variable. Left out: {reasons or 'all'}."
            )
        if len(self.names) > MAX_VARIABLES:
            raise TooLarge(
                f"{self.source} has {len(self.names):,} columns to use, and the limit is "
                f"{MAX_VARIABLES:,}."
            )

    def find(self, weights: Floats, *, may_stop: bool = False) -> tuple[Finding, bool]:
        """Cut the numeric columns and find the arcs, by the rows that have weight.

        If the search `may_stop`, Ctrl-C or the time limit gives the best graph so far. Also return
        whether it ran to its end.
        """
        columns, found = [each.encoded(weights) for each in self.columns], None
        sizes = tuple(len(each.domain) for each in columns)
        codes = np.array([each.codes for each in columns], np.min_scalar_type(-max(sizes) - 1))
        try:
            for found in self._graphs(Sample(codes, sizes, weights)):  # noqa: B007 (the last is kept)
                pass
        except (KeyboardInterrupt, TimedOut):
            if found is None or not may_stop:
                raise
            return _finding(columns, codes, found), False
        assert found is not None, "every method yields a graph"
        return _finding(columns, codes, found), True

    def _graphs(self, sample: Sample) -> Iterator[Found]:
        if self.request.method == "exact":
            _require_provable(sample)
        try:
            yield from graphs(sample, self.request)
        except OutOfTime:
            raise TimedOut("stopped: the time limit passed before there was a graph.") from None
        except OverBudget as refusal:
            raise TooLarge(
                f"counting every pair of states needs about {show_bytes(refusal.memory)}. Leave "
                "out some columns, or raise the budget with --memory."
            ) from None

    def known_arcs(self, network: Network) -> list[tuple[str, str]]:
        """Return the arcs of a network that was found which the knowledge does not let turn."""
        names, number = network.variables.names, {name: at for at, name in enumerate(self.names)}
        arcs = ((names[p], names[child]) for child in network.cpds for p in network.parents(child))
        allows = self.request.knowledge.allows
        return [(tail, head) for tail, head in arcs if not allows(number[head], number[tail])]


def _check_method(options: Options) -> None:
    """Refuse an option that the method would not use, since it would seem to have had effect."""
    method, alpha = choose("method", str(options.method), METHODS), options.alpha
    if isinstance(alpha, bool) or not isinstance(alpha, Real) or not 0 < float(alpha) < 1:
        raise Error(f"alpha must lie between 0 and 1, as 0.05 does; not {alpha!r}.")
    if method in ("tan", "naive") and options.target is None:
        raise Error(f"the method {method} needs a target: give --target (in Python, target=).")
    if alpha != USUAL_ALPHA and method != "pc":
        raise Error(f"alpha is the level of the tests of the method pc, and {method} makes none.")
    is_search = method in ("search", "exact")
    for name in ("start", "restarts"):
        if getattr(options, name) is not None and not is_search:
            raise Error(f"{name} is for the method search, not for {method}.")
    if options.score == "loglik" and is_search and options.max_parents is None:
        raise Error("no arc can lower loglik, so it would join every pair. Limit the parents too.")


def _require_provable(sample: Sample) -> None:
    """Refuse an exact search that is too large, and say what it would take."""
    count, (seconds, memory) = len(sample.sizes), exact.forecast(sample)
    if count > exact.MAX_VARIABLES or memory > limits.get().memory:
        time = "millions of years" if seconds > 1e6 * _YEAR else f"about {duration(seconds)}"
        limit = f"the memory budget is {show_bytes(limits.get().memory)}"
        if count > exact.MAX_VARIABLES:
            limit = f"its limit is {exact.MAX_VARIABLES} variables"
        raise TooLarge(
            f"an exact search over {count:,} variables would score 2^{count} sets, which takes "
            f"{time} and {show_bytes(memory)} of memory; {limit}. Use the method search, or "
            "leave out some columns with --ignore."
        )


def _finding(columns: list[Kept], codes: Array, found: Found) -> Finding:
    """Return the network of a graph, with each variable declared after its parents."""
    order = in_order(found.graph)
    place = {variable: at for at, variable in enumerate(order)}
    domains = [columns[variable].domain for variable in order]
    tables = tuple(
        Table((*sorted(place[parent] for parent in members(found.graph[variable])), at), None, at)
        for at, variable in enumerate(order)
    )
    variables = Variables([columns[variable].name for variable in order], domains)
    network = Network(variables, FactorGraph(tuple(map(len, domains)), tables), frozenset())
    return Finding(network, codes[order], found)
