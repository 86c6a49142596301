"""Estimate an effect from data by its formula, or bound it where there is no formula."""

import math
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import islice

import numpy as np

from pgm.inference.causes.identification import estimand_of, names, ways_to
from pgm.inference.causes.questions import EffectQuestion
from pgm.inference.conditions import Given
from pgm.inference.engine import TIMED_OUT
from pgm.learning.causes.caveats import coarseness
from pgm.learning.causes.entries import Entries, read_effects
from pgm.learning.encode import encode, heading_in, report_unused_counts
from pgm.learning.sheet import Sheet
from pgm.networks.network import Network
from pgm.results.display import show_count
from pgm.results.effects import Effect, Interval
from pgm.results.tables import Table, Title
from pgm.text.errors import Error, InputWarning, Mismatch, TimedOut, TooLarge, listing, warn
from pgm_solvers.effects.bounds import instrumental_bounds, natural_bounds
from pgm_solvers.effects.evaluation import Evaluation, Range, Weighted
from pgm_solvers.graphs import criteria
from pgm_solvers.graphs.estimands import Derivation
from pgm_solvers.graphs.formulas import Formula, named_in, probability
from pgm_solvers.graphs.identification import Hedge
from pgm_solvers.graphs.separation import reach
from pgm_solvers.ir.arithmetic import Array, Floats, to_fractions
from pgm_solvers.runtime.limits import OutOfTime, OverBudget
from pgm_solvers.structure.sample import Sample

_FORMULAS_TO_TRY = 8
"""The most formulas that are tried, in search of one for which the data have every case."""
_FEW_CASES = 512
"""If the variables have no more joint states than this, each is a case, seen or not."""
_ROUNDING = 1e-12


def estimator_for(
    network: Network,
    data: object,
    text: str | None,
    given: Given,
    *,
    counts: str | None,
    hidden: Collection[int],
    bins: object,
) -> "Estimator":
    """Return the estimator with the plainest formula for which the data have all the cases."""
    network = network.with_role("latent", network.latent.union(hidden))
    questions, counts = read_effects(network, text, given), heading_in("counts", counts)
    sheet = Sheet(data, [*network.variables.names, counts or ""])
    absent = {v for v, name in enumerate(network.variables.names) if sheet.position(name) is None}
    # What has no column is unseen. If the effect needs it, reading the rows will say so.
    as_seen = network.with_role(
        "latent", network.latent | (absent - {*questions[0].query.variables})
    )
    ways = ways_to(as_seen, questions[0])
    if isinstance(way := next(ways), Hedge) and as_seen.latent != network.latent:
        way = next(ways_to(network, questions[0]))
    first = Estimator(network, questions, way, sheet, counts, bins)
    for way in () if first.has_value else islice(ways, _FORMULAS_TO_TRY):
        with suppress(Error), warnings.catch_warnings(action="ignore", category=InputWarning):
            if (other := Estimator(network, questions, way, sheet, counts, bins)).has_value:
                return other
    return first


@contextmanager
def _within_limits() -> Iterator[None]:
    """Put the solvers' refusals in the user's terms."""
    try:
        yield
    except OutOfTime:
        raise TimedOut(TIMED_OUT) from None
    except OverBudget as table:
        raise TooLarge(
            f"this effect needs a table of {show_count(table.cells)} cells, which is over the "
            "memory budget, and more than data could fill. Give its variables fewer states."
        ) from None


@contextmanager
def _naming_open_states(network: Network, variables: Sequence[int]) -> Iterator[None]:
    """Add to a complaint about a state that the states came from the data, if any did."""
    try:
        yield
    except Mismatch as error:
        if network.open.isdisjoint(variables):
            raise
        mend = "A variable with no var has just the states that the data show."
        raise Error(f"{error.message} {mend}", error.place) from None


class Estimator:
    """One formula for an effect, or the obstacle to any, with the rows that it needs.

    Rows that are alike in the variables that matter make one *case*, whose weight is their number.
    """

    def __init__(
        self,
        network: Network,
        questions: Sequence[EffectQuestion],
        way: Derivation | Hedge,
        sheet: Sheet,
        counts: str | None,
        bins: object,
    ) -> None:
        self.query = query = questions[0].query
        self.estimand = estimand_of(network, questions[0], way, advise=False)
        self.notes: list[str] = []
        self.formula: Formula | None = None
        self.instruments: list[int] = []
        if isinstance(way, Hedge):
            self.instruments = self._instruments(network, sheet)
        elif way.formula is None:
            raise TooLarge(f"{self.estimand.query} has a formula, but it is too long to evaluate.")
        else:
            self.formula = way.formula
        needed = sorted({*query.variables, *self.instruments, *named_in(self.formula or ())})
        ignored = set(range(len(network.variables))).difference(needed)
        rows = encode(network, sheet, counts=counts, ignored=ignored, required=needed, bins=bins)
        if counts is None:
            report_unused_counts(rows)
        self.network, everything = rows.network, Sample(rows.codes, (), rows.weights)
        everything = everything._replace(sizes=self.network.graph.sizes)
        complete = everything.showing(needed)
        if not complete.total:
            raise Error(f"no row of {sheet} shows {names(network, needed)} without a gap.")
        if complete.total < everything.total:
            self.notes.append(
                f"Rows with a gap are left out, {everything.total - complete.total:,.15g} in all. "
                "That is sound only if the gaps have nothing to do with the states."
            )
        held_fixed = named_in(self.formula or ()).difference(query.outcomes, query.treatments)
        self.notes += coarseness(self.network, sorted(held_fixed), "confounding may remain")
        self._naive_cases = _as_cases(everything.showing(query.variables))
        cases = _as_cases(complete)
        self._codes, self.weights = dict(zip(needed, cases.codes, strict=True)), cases.weights
        with _within_limits(), _naming_open_states(network, query.variables):
            self.entries = Entries(self.network, questions)
        if self.instruments and not self._are_instruments_possible():
            self.instruments = []

    def _instruments(self, network: Network, sheet: Sheet) -> list[int]:
        """Return the instruments that the data show. None helps if what is given is affected."""
        outcomes, treatments, given = self.query
        affected = reach(network.dag.children, treatments).keys()
        if not affected.isdisjoint(given):
            return []
        found = criteria.instruments(network.dag, treatments, outcomes, network.latent, given)
        found = [variable for variable in found if variable not in affected]
        if absent := [v for v in found if sheet.position(network.variables.names[v]) is None]:
            self.notes.append(f"A column for {names(network, absent)} might narrow the bounds.")
        return [variable for variable in found if variable not in absent]

    def _are_instruments_possible(self) -> bool:
        """Say whether the data meet Pearl's (1995) instrumental inequality, and warn if not."""
        with _within_limits():
            low, high = self._bounds(self._weighted(self.weights[None]))
        if (low <= high + _ROUNDING).all():
            return True
        listed = names(self.network, self.instruments)
        warn(
            f"the data contradict the graph, by which {listed} would be an instrument. With few "
            "rows that may be chance."
        )
        self.notes.append(f"The bounds do without {listed}, which fails as an instrument here.")
        return False

    @property
    def size(self) -> int:
        """About how many numbers one weighting of the cases works on."""
        sizes = self.network.graph.sizes
        return max(len(self.weights), min(math.prod(sizes[v] for v in self._codes), 2**20))

    def _weighted(self, weightings: Array) -> Weighted:
        return Weighted(self._codes, self.network.graph.sizes, weightings)

    def ranges(self, weightings: Array) -> Range:
        """Return the least and the greatest that each entry can be, under each weighting."""
        rows = self._weighted(weightings)
        with _within_limits():
            if self.formula is None:
                return self.entries.of_contexts(self._bounds(rows))
            return self._evaluated(self.formula, rows)

    @cached_property
    def _on_the_data(self) -> Range:
        return self.ranges(self.weights[None])

    @property
    def has_value(self) -> bool:
        """Whether there is a formula, and the data have all the cases that it needs."""
        low, high = self._on_the_data
        return self.formula is not None and bool((high - low <= _ROUNDING).all())

    def _evaluation(self, formula: Formula, rows: Weighted) -> Evaluation:
        return Evaluation(formula, [*self.entries.context, *self.query.outcomes], rows)

    def _evaluated(self, formula: Formula, rows: Weighted) -> Range:
        table = self._evaluation(formula, rows).values()
        low = table.low.reshape(len(rows.weights), self.entries.contexts.shape[1], -1)
        high = low if table.high is table.low else table.high.reshape(low.shape)
        return self.entries.of_table(Range(low, high))

    def _bounds(self, rows: Weighted) -> Range:
        """Return bounds on each event, with an axis for the weighting and one for the context."""
        outcomes, treatments, given = self.query
        affected = reach(self.network.dag.children, treatments)
        groups = [[v for v in given if v not in affected], treatments]
        groups += [[v for v in given if v in affected], outcomes]
        shape = [len(rows.weights), *(math.prod(rows.sizes[v] for v in group) for group in groups)]
        variables = [variable for group in groups for variable in group]
        if self.instruments:  # Each state of each instrument gives a group with the same effect.
            tables = (rows.counts([each, *variables]).swapaxes(0, 1) for each in self.instruments)
            counts = np.concatenate(list(tables)).reshape(-1, *shape[:3], shape[4])
        else:
            counts = rows.counts(variables).reshape(shape)
        method = instrumental_bounds if self.instruments else natural_bounds
        ends = method(counts.sum(axis=-1, keepdims=True), self.entries.of_events(counts))
        axes = variables[: -len(outcomes)]
        order = [0, *(1 + axes.index(variable) for variable in self.entries.context), 1 + len(axes)]
        sizes = (shape[0], *(rows.sizes[variable] for variable in axes), len(self.entries.events))
        low, high = (end.reshape(sizes).transpose(order) for end in ends)
        return Range(*(end.reshape(sizes[0], -1, sizes[-1]) for end in (low, high)))

    def effect(self, *, exact: bool, interval: tuple[float, Floats, Floats] | None) -> Effect:
        """Return the answer on the data as they are. An interval is a level and its two ends."""
        weights = to_fractions(self.weights[None]) if exact else self.weights[None]
        [low], [high] = self.ranges(weights) if exact else self._on_the_data
        with _within_limits():
            [naive], [at_most] = self._naive(exact=exact)
            notes = [*self._explanation(), *self.notes]
        titles = self.entries.titles
        ends = None
        if interval is not None:
            ends = Interval(interval[0], *(self._shaped(end, titles) for end in interval[1:]))
        return Effect(
            " - ".join(map(str, titles)),
            self.estimand,
            self.has_value,
            self._shaped(low, titles),
            self._shaped(low if self.has_value else np.maximum(low, high), titles),
            " - ".join(map(str, self.entries.seeing)),
            self._shaped(naive, self.entries.seeing, at_most - naive > _ROUNDING),
            float(self.weights.sum()),
            tuple(notes),
            ends,
        )

    def _naive(self, *, exact: bool) -> Range:
        """Return the answer with do(…) read as seeing, from all the rows that show the query."""
        cases = self._naive_cases
        codes = dict(zip(self.query.variables, cases.codes, strict=True))
        weights = to_fractions(cases.weights[None]) if exact else cases.weights[None]
        seeing = probability(self.query.outcomes, self.entries.context)
        return self._evaluated(seeing, Weighted(codes, self.network.graph.sizes, weights))

    def _shaped(
        self, entries: Array, titles: list[Title], undefined: Array | None = None
    ) -> object:
        """Return a number, or a table if any variable ranges over its states."""
        scope, conditions = self.entries.scope, len(self.entries.conditions)
        if entries.dtype != object:  # Rounding must not take a probability past its ends.
            entries = np.clip(entries, 1 - len(titles), 1) + 0.0
        has_gaps = undefined is not None and undefined.any()
        if not scope:
            return None if has_gaps else entries.item(0)
        shape = [self.network.graph.sizes[variable] for variable in scope]
        rows = None
        if undefined is not None and has_gaps:
            rows = np.asarray(undefined.reshape(*shape[:conditions], -1).any(axis=-1))
        variables = self.network.variables.subset(scope)
        axes = tuple(range(len(scope)))
        return Table(titles[0], variables, axes, entries.reshape(shape), conditions, rows)

    def _explanation(self) -> Iterator[str]:
        """Yield the sentence that says where the bounds come from, if there is no value."""
        if self.instruments:
            through = names(self.network, self.instruments)
            yield f"The bounds are Balke and Pearl's, with {through} as an instrument."
        elif self.formula is None:
            yield "The bounds are Manski's: those who were not so treated might have done anything."
        elif not self.has_value:
            evaluation = self._evaluation(self.formula, self._weighted(self.weights[None]))
            cases = list(
                islice(dict.fromkeys(evaluation.lacking_cases(self.entries.asked)), 10_000)
            )
            equation = self.network.variables.equation
            shown = [", ".join(equation(*pair) for pair in case) for case in cases[:5]]
            lacking = listing([f"({case})" for case in shown] + [""] * len(cases[5:]), "or", most=5)
            yield f"No row has {lacking}." if cases else "The formula divides by 0 on these rows."
            yield "The formula needs that, so the bounds allow for whatever might happen there."


def _as_cases(rows: Sample) -> Sample:
    """Return rows that are alike as one. Fractions are left apart, since floats would round."""
    if (rows.weights != rows.weights.round()).any():
        return rows
    if (count := math.prod(rows.sizes)) > _FEW_CASES:
        return rows.rows(rows.weights > 0).distinct()
    cells = np.ravel_multi_index(tuple(rows.codes), rows.sizes)
    weights = np.asarray(np.bincount(cells, rows.weights, count), float)
    return Sample(np.indices(rows.sizes).reshape(-1, count), rows.sizes, weights)
